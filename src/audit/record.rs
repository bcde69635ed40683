//! A record on its way to the log, and the line that it becomes.
//!
//! No line holds a secret: every string is scrubbed, and a field named like a secret is blanked.

use std::fmt::Display;

use serde_json::{Map, Value, json};

use super::Log;
use crate::model::id::{ItemId, SessionId};
use crate::model::secrets::{REDACTED, is_secret_name};
use crate::model::text;
use crate::model::time::Time;

/// Keeps any record well under what a reader accepts.
const LONGEST_VALUE: usize = 8000;

names! { RecordKind { Event = "event", Intent = "intent", Outcome = "outcome" } }
names! { Outcome { Ok = "ok", Error = "error", Pending = "pending" } }

#[derive(Clone)]
pub struct Record {
    action: String,
    /// The type and the id of what the record is about.
    entity: Option<(&'static str, Value)>,
    target: Option<String>,
    detail: Map<String, Value>,
    pub(super) refusal_is_an_answer: bool,
}

impl Record {
    pub fn new(action: impl Into<String>) -> Record {
        Record {
            action: action.into(),
            entity: None,
            target: None,
            detail: Map::new(),
            refusal_is_an_answer: false,
        }
    }

    pub fn entity(self, kind: &'static str, id: impl Into<Value>) -> Record {
        Record { entity: Some((kind, id.into())), ..self }
    }

    pub fn item(self, id: ItemId) -> Record {
        self.entity("work_item", id.0)
    }

    pub fn session(self, id: &SessionId) -> Record {
        self.entity("session", id.as_str())
    }

    pub fn repo(self, key: &str) -> Record {
        self.entity("repo", key)
    }

    pub fn target(self, target: impl Display) -> Record {
        Record { target: Some(target.to_string()), ..self }
    }

    /// Adds an object's fields to the detail.
    pub fn with(mut self, detail: Value) -> Record {
        if let Value::Object(fields) = detail {
            self.detail.extend(fields);
        }
        self
    }

    /// A guard that says no to this action has done its job, so the outcome is still `ok`.
    pub fn guarded(self) -> Record {
        Record { refusal_is_an_answer: true, ..self }
    }

    /// The record as it is written now. `ts` must come first, where readers look for it.
    pub(super) fn line(
        &self,
        kind: RecordKind,
        outcome: Outcome,
        action_id: Option<&str>,
        log: &Log,
    ) -> Value {
        let mut line = json!({
            "ts": Time::now(),
            "component": log.component,
            "kind": kind,
            "action": self.action,
            "outcome": outcome,
        });
        if let Some((kind, id)) = &self.entity {
            line["entity_type"] = json!(kind);
            line["entity_id"] = id.clone();
        }
        if let Some(target) = &self.target {
            line["target"] = json!(target);
        }
        if let Some(id) = action_id {
            line["action_id"] = json!(id);
        }
        if log.simulated {
            line["simulated"] = json!(true);
        }
        line["detail"] = json!(self.detail);
        let names_an_item = matches!(self.entity, Some(("work_item", _)));
        if let Some(item) = log.item
            && !names_an_item
        {
            line["detail"]["item_id"] = json!(item);
        }
        redact(&mut line, log);
        line
    }
}

fn redact(value: &mut Value, log: &Log) {
    match value {
        Value::String(string) => *string = text::head(&log.scrub(string), LONGEST_VALUE).into(),
        Value::Array(values) => {
            for value in values {
                redact(value, log);
            }
        }
        Value::Object(fields) => {
            for (name, value) in fields {
                if is_secret_name(name) { *value = json!(REDACTED) } else { redact(value, log) }
            }
        }
        _ => {}
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::audit::Component;

    fn line_of(record: Record) -> Value {
        let log = Log::new("unused".into(), Component::Cli);
        log.secrets.borrow_mut().add("hunter2-hunter2");
        record.line(RecordKind::Intent, Outcome::Pending, Some("a1"), &log)
    }

    #[test]
    fn a_line_opens_with_its_time() {
        let line = line_of(Record::new("git.fetch").repo("me/app").target("origin/main"));
        let expected = format!(
            concat!(
                r#"{{"ts":{},"component":"cli","kind":"intent","action":"git.fetch","#,
                r#""outcome":"pending","entity_type":"repo","entity_id":"me/app","#,
                r#""target":"origin/main","action_id":"a1","detail":{{}}}}"#
            ),
            line["ts"]
        );
        assert_eq!(line.to_string(), expected);
    }

    #[test]
    fn secrets_are_redacted_by_value_and_by_name_at_any_depth() {
        let detail = json!({"steps": [{"said": "use hunter2-hunter2", "Api-Key": [1], "n": 2}]});
        let line = line_of(Record::new("x").target("hunter2-hunter2").with(detail));
        assert_eq!(line["target"], REDACTED);
        assert_eq!(
            line["detail"]["steps"][0],
            json!({"said": "use <redacted>", "Api-Key": REDACTED, "n": 2})
        );
    }

    #[test]
    fn a_long_value_is_cut_only_after_it_is_scrubbed() {
        let padding = "x".repeat(LONGEST_VALUE - 4);
        let line = line_of(Record::new("x").target(format!("{padding}hunter2-hunter2")));
        assert_eq!(line["target"], format!("{padding}<red"));
    }
}
