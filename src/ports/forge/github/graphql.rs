//! Queries to the GraphQL API. What does not exist is null. Any other error fails the whole read,
//! so that a part is never taken for the answer.

use anyhow::{Context, Result, anyhow};
use serde_json::{Value, json};

use super::GitHub;
use crate::audit::Record;
use crate::model::repo;
use crate::ports::forge::Denied;
use crate::ports::http::Call;

/// A repository's part of a query, under an alias.
pub fn repository(alias: &str, key: &str, fields: &str) -> String {
    let (owner, name) = repo::owner_and_name(key);
    format!("{alias}:repository(owner:{},name:{}){{{fields}}}", json!(owner), json!(name))
}

/// The elements of a list, or none if it is null.
pub fn elements(list: &Value) -> impl Iterator<Item = &Value> {
    list.as_array().into_iter().flatten()
}

pub fn nodes(connection: &Value) -> impl Iterator<Item = &Value> {
    elements(&connection["nodes"])
}

/// A string's text, or none if it is null.
pub fn text_of(value: &Value) -> String {
    value.as_str().unwrap_or_default().into()
}

impl GitHub<'_> {
    /// The query's data. `topic` names it in errors and in the log.
    pub(super) fn query(&self, topic: &str, query: &str, variables: Value) -> Result<Value> {
        let url = format!("{}/graphql", self.settings.api_base.trim_end_matches("/v3"));
        let body = json!({"query": query, "variables": variables}).to_string();
        let call = Call { method: "POST", url: &url, headers: Vec::new(), body, is_read: true };
        let failed = || format!("GitHub could not answer about {}", topic.replace('_', " "));
        let reply = self.send(call)?.checked().with_context(failed)?;
        let mut document = Value::Object(reply.json().with_context(failed)?);

        let errors = errors_that_count(&mut document);
        if errors.iter().any(is_rate_limit) {
            return Err(self.connection.client.rest(&reply, self.log)?);
        }
        let Some(first) = errors.first() else { return Ok(document["data"].take()) };
        let message = first["message"].as_str().unwrap_or("it sent an error").to_owned();
        let error = if is_denial(first) { anyhow!(Denied(message)) } else { anyhow!(message) };
        let error = error.context(failed());
        let detail = json!({"type": first["type"], "count": errors.len()});
        self.log.error(Record::new(format!("github.{topic}.partial")).with(detail), &error)?;
        Err(error)
    }
}

fn depth(error: &Value) -> usize {
    elements(&error["path"]).count()
}

fn is_rate_limit(error: &Value) -> bool {
    error["type"] == "RATE_LIMITED" || error["type"] == "RATE_LIMIT"
}

fn is_denial(error: &Value) -> bool {
    error["type"] == "INSUFFICIENT_SCOPES" || (error["type"] == "FORBIDDEN" && depth(error) <= 2)
}

/// A fine-grained token may not read checks. Those are made undecided in the document, and the rest
/// of the answer stands.
fn errors_that_count(document: &mut Value) -> Vec<Value> {
    let Value::Array(all) = document["errors"].take() else { return Vec::new() };
    let mut errors = Vec::new();
    for error in all {
        let is_merely_absent = error["type"] == "NOT_FOUND" && depth(&error) <= 3;
        if let Some(pointer) = forbidden_checks(&error)
            && let Some(checks) = document.pointer_mut(&pointer)
        {
            *checks = json!({"state": "UNREADABLE"});
        } else if !is_merely_absent {
            errors.push(error);
        }
    }
    errors
}

/// Where in the document the checks are that this error says we may not read.
fn forbidden_checks(error: &Value) -> Option<String> {
    if error["type"] != "FORBIDDEN" {
        return None;
    }
    let path: Vec<String> =
        elements(&error["path"]).map(|step| step.to_string().replace('"', "")).collect();
    let end = path.iter().position(|step| step == "statusCheckRollup")?;
    Some(format!("/data/{}", path[..=end].join("/")))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_missing_issue_and_forbidden_checks_spoil_no_answer_but_anything_else_does() {
        let other = json!({"type": "FORBIDDEN", "path": ["s1"]});
        let mut document = json!({
            "data": {"s0": {"nodes": [{"statusCheckRollup": null}]}},
            "errors": [
                {"type": "NOT_FOUND", "path": ["s0", "issue"]},
                {"type": "FORBIDDEN", "path": ["s0", "nodes", 0, "statusCheckRollup", "contexts"]},
                other,
            ],
        });
        assert_eq!(errors_that_count(&mut document), [other]);
        assert_eq!(document["data"]["s0"]["nodes"][0]["statusCheckRollup"]["state"], "UNREADABLE");
    }
}
