//! Chooses records from the lines of the log.
//!
//! For speed, a line is parsed only when its bytes could match. That first look may let through a
//! line that does not match, but must never turn away one that does.

use std::borrow::Cow;

use memchr::memmem::Finder;
use serde::Deserialize;
use serde_json::Value;

use crate::model::id::ItemId;
use crate::model::time::Time;

#[derive(Clone, Default)]
pub struct Filter {
    pub since: Option<Time>,
    pub until: Option<Time>,
    pub item: Option<ItemId>,
    /// A prefix of the action's name.
    pub action: Option<String>,
    pub outcome: Option<String>,
    pub component: Option<String>,
    pub only_failures: bool,
    pub include_simulated: bool,
}

/// A record as it was stored, by this program or by the Python one.
#[derive(Deserialize)]
pub struct Entry<'a> {
    pub ts: Time,
    #[serde(borrow)]
    pub action: Cow<'a, str>,
    #[serde(borrow, default)]
    pub component: Cow<'a, str>,
    #[serde(borrow, default)]
    pub kind: Cow<'a, str>,
    #[serde(borrow, default)]
    pub outcome: Cow<'a, str>,
    pub entity_type: Option<String>,
    #[serde(default)]
    pub entity_id: Value,
    pub target: Option<String>,
    pub action_id: Option<String>,
    dry_run: Option<bool>,
    simulated: Option<bool>,
    #[serde(default)]
    pub detail: Value,
    /// The line itself.
    #[serde(skip)]
    pub line: &'a str,
}

impl Entry<'_> {
    pub fn is_simulated(&self) -> bool {
        self.dry_run == Some(true) || self.simulated == Some(true)
    }

    /// Whether it tells of an error of ours, or of an agent, a gate or an item that failed.
    fn is_failure(&self) -> bool {
        let has_failed = match &*self.action {
            "build.strike" | "build.failure" => true,
            "build.call" => !self.detail["failure"].is_null(),
            "build.gate" => self.detail["passed"] == false,
            "state.work_item" => self.detail["to"] == "failed",
            "state.session" => self.detail["to"] == "exited_error",
            _ => false,
        };
        has_failed || self.outcome == "error"
    }

    /// The item that the record is about, or on whose behalf it was written.
    pub fn item(&self) -> Option<ItemId> {
        let id = if self.entity_type.as_deref() == Some("work_item") {
            &self.entity_id
        } else {
            &self.detail["item_id"]
        };
        id.as_i64().map(ItemId).or_else(|| id.as_str()?.parse().ok())
    }
}

/// What one line is to a filter.
pub enum Sifted<'a> {
    Match(Box<Entry<'a>>),
    /// A record from before `since`.
    Earlier,
    Other,
    Damaged,
}

/// A filter, ready to be put to many lines.
pub struct Sieve<'a> {
    pub filter: &'a Filter,
    /// The item's number, which a matching line holds as a whole value.
    number: Option<Finder<'static>>,
    /// Words that a matching line holds.
    words: Vec<Finder<'a>>,
}

impl<'a> Sieve<'a> {
    pub fn new(filter: &'a Filter) -> Sieve<'a> {
        let words = [&filter.action, &filter.outcome, &filter.component].into_iter().flatten();
        Sieve {
            filter,
            number: filter.item.map(|id| Finder::new(&id.to_string()).into_owned()),
            words: words.filter(|word| word.is_ascii()).map(Finder::new).collect(),
        }
    }

    pub fn sift<'l>(&self, line: &'l [u8]) -> Sifted<'l> {
        let line = line.strip_prefix("\u{feff}".as_bytes()).unwrap_or(line).trim_ascii();
        if line.is_empty() {
            return Sifted::Other;
        }
        let Ok(text) = str::from_utf8(line) else { return Sifted::Damaged };
        if !text.starts_with('{') || !text.ends_with('}') {
            return Sifted::Damaged;
        }
        if !self.could_match(line) {
            return if self.is_earlier(text) { Sifted::Earlier } else { Sifted::Other };
        }
        match serde_json::from_str::<Entry>(text) {
            Err(_) => Sifted::Damaged,
            Ok(entry) if self.filter.since.is_some_and(|since| entry.ts < since) => Sifted::Earlier,
            Ok(entry) if self.matches(&entry) => {
                Sifted::Match(Box::new(Entry { line: text, ..entry }))
            }
            Ok(_) => Sifted::Other,
        }
    }

    fn could_match(&self, line: &[u8]) -> bool {
        self.number.as_ref().is_none_or(|number| holds_whole_value(line, number))
            && self.words.iter().all(|word| word.find(line).is_some())
    }

    /// Reads the time where writers put it, first, without parsing the rest.
    fn is_earlier(&self, line: &str) -> bool {
        let time = || Time::parse(line.strip_prefix("{\"ts\":")?.split('"').nth(1)?);
        self.filter.since.is_some_and(|since| time().is_some_and(|time| time < since))
    }

    fn matches(&self, entry: &Entry) -> bool {
        let filter = self.filter;
        filter.until.is_none_or(|until| entry.ts <= until)
            && filter.item.is_none_or(|id| entry.item() == Some(id))
            && filter.action.as_ref().is_none_or(|prefix| entry.action.starts_with(prefix))
            && filter.outcome.as_ref().is_none_or(|outcome| entry.outcome == *outcome)
            && filter.component.as_ref().is_none_or(|component| entry.component == *component)
            && (!filter.only_failures || entry.is_failure())
            && (filter.include_simulated || !entry.is_simulated())
    }
}

/// Whether the line holds the number as a whole JSON value, quoted or not.
fn holds_whole_value(line: &[u8], number: &Finder) -> bool {
    number.find_iter(line).any(|start| {
        let before = line[..start].last();
        let after = line.get(start + number.needle().len());
        matches!(before, Some(b':' | b' ' | b'"'))
            && matches!(after, Some(b',' | b'}' | b'"' | b' '))
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_number_is_found_only_as_a_whole_value() {
        let holds = |line: &str| holds_whole_value(line.as_bytes(), &Finder::new("12"));
        for line in [r#"{"id":12}"#, r#"{"id": 12, "a":1}"#, r#"{"a":120,"id":"12"}"#] {
            assert!(holds(line), "{line}");
        }
        for line in [r#"{"id":112}"#, r#"{"id":123}"#, r#"{"ts":"10:12:00"}"#, "12"] {
            assert!(!holds(line), "{line}");
        }
    }
}
