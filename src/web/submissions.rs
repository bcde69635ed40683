//! What became of the last forms that were sent. A form that is sent twice is acted on once, and the
//! page that follows it tells how it went, even if that is known only later.
//!
//! They are kept in memory, since the log has the lasting record.

use std::collections::VecDeque;
use std::sync::{Mutex, MutexGuard, PoisonError};

use serde::Serialize;

const REMEMBERED: usize = 200;

#[derive(Clone, Serialize)]
#[serde(tag = "state", rename_all = "snake_case")]
pub enum Progress {
    UnderWay,
    Done {
        messages: Vec<String>,
    },
    Failed {
        error: String,
        /// What the user had typed.
        text: Option<String>,
    },
}

#[derive(Clone)]
pub struct Submission {
    pub progress: Progress,
    /// The address of the page that follows it.
    pub next: String,
}

/// Each with its id, oldest first.
#[derive(Default)]
pub struct Submissions(Mutex<VecDeque<(String, Submission)>>);

impl Submissions {
    fn all(&self) -> MutexGuard<'_, VecDeque<(String, Submission)>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// False if one with this id has come before.
    pub fn begin(&self, id: &str, next: &str) -> bool {
        let mut all = self.all();
        if all.iter().any(|(known, _)| known == id) {
            return false;
        }
        if all.len() == REMEMBERED {
            all.pop_front();
        }
        all.push_back((id.into(), Submission { progress: Progress::UnderWay, next: next.into() }));
        true
    }

    pub fn update(&self, id: &str, change: impl FnOnce(&mut Submission)) {
        if let Some((_, submission)) = self.all().iter_mut().find(|(known, _)| known == id) {
            change(submission);
        }
    }

    pub fn find(&self, id: &str) -> Option<Submission> {
        self.all().iter().find(|(known, _)| known == id).map(|(_, found)| found.clone())
    }
}
