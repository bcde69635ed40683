//! One request at a time to a remote or a forge, so that one which has fallen silent holds up a
//! single process. The others give up as soon as that request has been under way for too long.

use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::Result;

use crate::config::Config;
use crate::config::state_dir::StateDir;
use crate::model::text;
use crate::model::time::{Time, brief};
use crate::model::trouble::{Cause, Problem, Subject};
use crate::sys::lock::Lock;
use crate::sys::{files, wait};

const PREFIX: &str = "request-";
/// A tick may be shorter than an ordinary request.
const LEAST_PATIENCE: Duration = Duration::from_secs(5);

#[derive(Clone)]
pub struct RequestLock {
    subject: Subject,
    file: PathBuf,
    patience: Duration,
}

impl RequestLock {
    pub fn new(config: &Config, subject: Subject) -> RequestLock {
        RequestLock {
            patience: patience(config),
            ..RequestLock::without_config(&config.state, subject)
        }
    }

    pub fn without_config(state: &StateDir, subject: Subject) -> RequestLock {
        let file = state.lock(format_args!("{PREFIX}{}", text::digest(subject.to_string())));
        RequestLock { subject, file, patience: LEAST_PATIENCE }
    }

    /// Hold it for the length of one request. The error is a `Problem` if the subject is silent.
    pub fn take(&self) -> Result<Lock> {
        self.wait_for(&self.file)
    }

    /// Takes a lock whose owner may be stuck in a request, and fails in the same way.
    pub fn wait_for(&self, file: &Path) -> Result<Lock> {
        loop {
            if let Some(lock) = wait::until(Duration::from_millis(100), || Lock::try_take(file))? {
                return Ok(lock);
            }
            if let Some(age) = age_of(&self.file)?.filter(|age| *age >= self.patience) {
                let Subject { part, name } = &self.subject;
                let message =
                    format!("a request to {name} ({part}) has had no answer for {}", brief(age));
                return Err(Problem::new(self.subject.clone(), Cause::NoAnswer, message).into());
            }
        }
    }
}

/// How long a request may be under way before its subject counts as silent.
fn patience(config: &Config) -> Duration {
    LEAST_PATIENCE.max(*config.daemon.tick_seconds)
}

/// The files of all the request locks.
pub fn all(config: &Config) -> Result<Vec<PathBuf>> {
    let mut locks = files::list(&config.state.locks())?;
    locks.retain(|file| files::name(file).starts_with(PREFIX));
    Ok(locks)
}

/// Whether the owner of this lock has been waiting for an answer for too long.
pub fn is_overdue(config: &Config, lock: &Path) -> Result<bool> {
    Ok(age_of(lock)? >= Some(patience(config)))
}

fn age_of(file: &Path) -> Result<Option<Duration>> {
    Ok(Lock::held_since(file)?.map(|since| Time::now().since(since.into())))
}
