//! What makes an issue a task, whichever forge it is on.

use anyhow::Result;
use serde::de::DeserializeOwned;
use serde_json::Value;

use super::api::Api;
use crate::audit::Record;
use crate::model::task::{Provenance, Task, asks_for_manual_merge};
use crate::model::{backlog, dependencies};

impl Api<'_> {
    /// Adds what follows from the issue's text, and from who wrote it.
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

    /// The tasks of a list's entries, oldest first. An entry that cannot be read is logged and left
    /// out. `task_of` is given each issue with its entry.
    pub fn tasks_in<'a, Issue: DeserializeOwned>(
        &self,
        repo_key: &str,
        entries: impl IntoIterator<Item = &'a Value>,
        task_of: impl Fn(Issue, &Value) -> Result<Task>,
    ) -> Result<Vec<Task>> {
        let mut tasks = Vec::new();
        for entry in entries {
            match Issue::deserialize(entry) {
                Ok(issue) => tasks.push(task_of(issue, entry)?),
                Err(error) => {
                    let name = format!("{repo_key}#{}", entry["number"]);
                    self.log().error(Record::new("poll.rejected").target(name), &error.into())?;
                }
            }
        }
        tasks.sort_by_key(|task| (task.opened_at, task.reference.len(), task.reference.clone()));
        Ok(tasks)
    }
}
