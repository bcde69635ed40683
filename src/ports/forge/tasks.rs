//! What makes an issue a task, whichever forge it is on.

use super::api::Api;
use crate::model::task::{Provenance, Task, asks_for_manual_merge};
use crate::model::{backlog, dependencies};

impl Api<'_> {
    /// Adds what follows from the text, and from who wrote it.
    pub fn judged(&self, repo_key: &str, task: Task, provenance: Provenance) -> Task {
        let settings = self.account.settings;
        let mut tags = backlog::tags_in(&task.body);
        tags.manual_merge = asks_for_manual_merge(&task.title)
            || asks_for_manual_merge(&task.body)
            || task.labels.iter().any(|label| asks_for_manual_merge(label));
        Task {
            eligibility: provenance.eligibility(&task.labels, &settings.label, &settings.author),
            dependencies: dependencies::named_in(&task.body, repo_key, &self.ports.config.sites()),
            tags,
            ..task
        }
    }
}

pub fn sort_oldest_first(tasks: &mut [Task]) {
    tasks.sort_by_key(|task| (task.opened_at, task.reference.len(), task.reference.clone()));
}
