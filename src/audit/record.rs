//! A record on its way to the log, and its redaction.

use std::fmt::Display;

use serde_json::{Map, Value, json};

use super::Log;
use crate::model::item::ItemId;
use crate::model::secrets::{REDACTED, is_secret_name};
use crate::model::text;

/// Keeps any record well under what a reader accepts.
const LONGEST_VALUE: usize = 8000;

pub struct Record {
    action: String,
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
        self.entity("work_item", id)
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

    pub(super) fn line(
        &self,
        mut line: Value,
        outcome: &str,
        action_id: Option<&str>,
        log: &Log,
    ) -> Value {
        line["action"] = json!(self.action);
        line["outcome"] = json!(outcome);
        if let Some((kind, id)) = &self.entity {
            line["entity_type"] = json!(kind);
            line["entity_id"] = id.clone();
        }
        let optional = [
            ("target", json!(self.target)),
            ("action_id", json!(action_id)),
            ("simulated", json!(log.simulated.then_some(true))),
        ];
        for (name, value) in optional.into_iter().filter(|(_, value)| !value.is_null()) {
            line[name] = value;
        }
        line["detail"] = json!(self.detail);
        if let Some(item) = log.item.filter(|_| !matches!(self.entity, Some(("work_item", _)))) {
            line["detail"]["item_id"] = json!(item);
        }
        redact(&mut line, log);
        line
    }
}

fn redact(value: &mut Value, log: &Log) {
    match value {
        Value::String(string) => *string = text::head(&log.scrub(string), LONGEST_VALUE).into(),
        Value::Array(values) => values.iter_mut().for_each(|value| redact(value, log)),
        Value::Object(fields) => {
            for (name, value) in fields {
                if is_secret_name(name) { *value = json!(REDACTED) } else { redact(value, log) }
            }
        }
        _ => {}
    }
}
