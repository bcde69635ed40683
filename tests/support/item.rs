//! What the toolkit says about its items. An `id` is an item's number or `REPO#REF`.

use std::fmt::Display;
use std::ops::Deref;
use std::path::PathBuf;

use super::{Machine, Value, list, text};

/// An item as `status --json` or `show --json` gives it.
#[derive(Clone, Debug, PartialEq)]
pub struct Item(pub Value);

impl Deref for Item {
    type Target = Value;

    fn deref(&self) -> &Value {
        &self.0
    }
}

impl Item {
    /// `REPO#REF`.
    pub fn name(&self) -> String {
        format!("{}#{}", text(&self["repo_key"]), text(&self["ref"]))
    }

    /// The hold of a queued item, else the state.
    pub fn standing(&self) -> &str {
        self["hold"].as_str().unwrap_or(text(&self["state"]))
    }

    #[track_caller]
    pub fn branch(&self) -> &str {
        text(&self["branch"])
    }

    #[track_caller]
    pub fn worktree(&self) -> PathBuf {
        text(&self["worktree_path"]).into()
    }

    #[track_caller]
    pub fn failure(&self) -> &str {
        text(&self["failure_reason"])
    }

    pub fn sessions(&self) -> &[Value] {
        list(&self["sessions"])
    }
}

impl Machine {
    pub fn items(&self) -> Vec<Item> {
        list(&self.json("status --all")["items"]).iter().cloned().map(Item).collect()
    }

    #[track_caller]
    pub fn item(&self, id: impl Display) -> Item {
        Item(self.json(format!("show {id}")))
    }

    /// [`Item::standing`], or `unknown` when there is no such item.
    pub fn standing(&self, id: impl Display) -> String {
        let shown = self.cli(format!("show {id} --json")).output();
        if shown.code == Some(3) { "unknown".into() } else { Item(shown.json()).standing().into() }
    }

    /// Ticks until the item has this state or hold.
    #[track_caller]
    pub fn reach(&self, id: impl Display, standing: &str) -> Item {
        self.tick_until(&format!("{id} is {standing}"), || self.standing(&id) == standing);
        self.item(id)
    }

    /// The audit log, through `log` with these filters.
    pub fn log(&self, filters: impl Display) -> Vec<Value> {
        let lines = self.ok(format!("log --json {filters}"));
        lines.lines().map(|line| serde_json::from_str(line).unwrap()).collect()
    }

    /// The events and outcomes of one action.
    pub fn records(&self, action: &str) -> Vec<Value> {
        let mut log = self.log("");
        log.retain(|record| record["action"] == action && record["kind"] != "intent");
        log
    }

    /// The kinds of the open anomalies.
    pub fn anomalies(&self) -> Vec<String> {
        let open = self.json("anomalies");
        list(&open["anomalies"]).iter().map(|anomaly| text(&anomaly["kind"]).to_owned()).collect()
    }
}
