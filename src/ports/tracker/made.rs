//! Items that we made ourselves. Each is its own task, so there is nothing to list or to close.

use anyhow::Result;

use super::{Depth, Edit, Intake, Rules, Tracker};
use crate::model::item::Item;
use crate::model::message::Message;
use crate::model::repo::Repo;
use crate::model::task::Task;
use crate::ports::Ports;

pub struct Made;

impl Tracker for Made {
    fn rules(&self) -> Rules {
        Rules {
            shows_ineligible: false,
            lets_operator_waive: false,
            has_admission: false,
            lists_everything: true,
            why_gone: "it is no longer in state.db",
        }
    }

    fn list(&self, _: &Ports, _: &[Repo], _: Depth, _: &dyn Intake) -> Result<()> {
        Ok(())
    }

    fn read(
        &self,
        ports: &Ports,
        repo: &Repo,
        reference: &str,
        _: Option<&str>,
    ) -> Result<Option<Task>> {
        let Some(item) = ports.store.find_item(&repo.key, reference)? else { return Ok(None) };
        Ok(Some(Task {
            reference: item.reference,
            title: item.title,
            body: item.text.unwrap_or_default(),
            url: item.url,
            tags: item.tags,
            dependencies: item.dependencies,
            ..Task::default()
        }))
    }

    fn comment(&self, _: &Item, _: String) -> Option<Message> {
        None
    }

    fn closing_message(&self, _: &Item) -> Option<Message> {
        None
    }

    fn closing_edit(&self, _: &Ports, _: &Repo, _: &Item, _: &str) -> Result<Option<Edit>> {
        Ok(None)
    }
}
