//! Queries to the GraphQL API. What does not exist is null. Any other error fails the whole read,
//! so that a part is never taken for the answer. Only a batch may lose one repository alone.

use std::collections::HashMap;

use anyhow::{Context, Result, anyhow};
use serde_json::{Value, json};

use super::GitHub;
use super::status::{CHECK_RUNS, CHECKS_SUMMARY};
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

/// The answer to a query with one alias for each repository.
pub struct Batch {
    pub data: Value,
    /// By alias, where the token may not read the repository, as when it is behind SSO.
    pub denials: HashMap<String, Denied>,
}

impl GitHub<'_> {
    /// The query's data. `topic` names it in errors and in the log.
    pub(super) fn query(&self, topic: &str, query: &str, variables: Value) -> Result<Value> {
        let (data, errors) = self.exchange(topic, query, variables, true)?;
        self.fail_on(topic, &errors)?;
        Ok(data)
    }

    pub(super) fn query_batch(&self, topic: &str, query: &str) -> Result<Batch> {
        let (data, errors) = self.exchange(topic, query, json!({}), true)?;
        let mut denials = HashMap::new();
        let mut others = Vec::new();
        for error in errors {
            match error["path"][0].as_str() {
                Some(alias) if error["type"] == "FORBIDDEN" => {
                    denials.insert(alias.to_owned(), Denied(message_of(&error)));
                }
                _ => others.push(error),
            }
        }
        self.fail_on(topic, &others)?;
        Ok(Batch { data, denials })
    }

    /// A refusal is an error in GitHub's words.
    pub(super) fn mutate(&self, topic: &str, mutation: &str, variables: Value) -> Result<()> {
        self.api.connection.wait_to_write(self.api.dialect.between_writes);
        match self.exchange(topic, mutation, variables, false)?.1.first() {
            Some(error) => Err(anyhow!("GitHub answered: {}", message_of(error))),
            None => Ok(()),
        }
    }

    /// Gives the data, and the errors that count.
    fn exchange(
        &self,
        topic: &str,
        query: &str,
        variables: Value,
        is_read: bool,
    ) -> Result<(Value, Vec<Value>)> {
        let client = &self.api.connection.query_client;
        let url = format!("{}/graphql", self.api.base.trim_end_matches("/v3"));
        let body = json!({"query": query, "variables": variables}).to_string();
        let call = Call { method: "POST", url: &url, headers: Vec::new(), body, is_read };
        let reply = self.api.send_by(client, call)?.checked().with_context(|| failed(topic))?;
        let mut document = Value::Object(reply.json().with_context(|| failed(topic))?);

        let errors = if is_read {
            errors_that_count(&mut document)
        } else {
            elements(&document["errors"]).cloned().collect()
        };
        if errors.iter().any(is_rate_limit) {
            return Err(client.rest(&reply, self.api.log())?);
        }
        Ok((document["data"].take(), errors))
    }

    fn fail_on(&self, topic: &str, errors: &[Value]) -> Result<()> {
        let Some(first) = errors.first() else { return Ok(()) };
        let message = message_of(first);
        let error = if is_denial(first) { anyhow!(Denied(message)) } else { anyhow!(message) };
        let error = error.context(failed(topic));
        let detail = json!({"type": first["type"], "count": errors.len()});
        self.api.log().error(self.api.record(&format!("{topic}.partial")).with(detail), &error)?;
        Err(error)
    }
}

fn failed(topic: &str) -> String {
    format!("GitHub could not answer about {}", topic.replace('_', " "))
}

fn message_of(error: &Value) -> String {
    error["message"].as_str().unwrap_or("it sent an error").to_owned()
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

/// A fine-grained token may not read checks one by one, and the rest of the answer stands. Where it
/// may not read their summary either, that is made undecided in the document.
fn errors_that_count(document: &mut Value) -> Vec<Value> {
    let Value::Array(all) = document["errors"].take() else { return Vec::new() };
    let mut errors = Vec::new();
    for error in all {
        let is_merely_absent = error["type"] == "NOT_FOUND" && depth(&error) <= 3;
        if let Some(pointer) = forbidden_at(&error, CHECKS_SUMMARY)
            && let Some(summary) = document.pointer_mut(&pointer)
        {
            *summary = json!({"state": "UNREADABLE"});
        } else if !is_merely_absent && forbidden_at(&error, CHECK_RUNS).is_none() {
            errors.push(error);
        }
    }
    errors
}

/// Where in the document the field with this alias is, if the error forbids it or a part of it.
fn forbidden_at(error: &Value, alias: &str) -> Option<String> {
    if error["type"] != "FORBIDDEN" {
        return None;
    }
    let path: Vec<String> =
        elements(&error["path"]).map(|step| step.to_string().replace('"', "")).collect();
    let end = path.iter().position(|step| step == alias)?;
    Some(format!("/data/{}", path[..=end].join("/")))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_missing_issue_and_forbidden_checks_spoil_no_answer_but_anything_else_does() {
        let other = json!({"type": "FORBIDDEN", "path": ["s1"]});
        let mut document = json!({
            "data": {"s0": {"nodes": [{CHECKS_SUMMARY: null, CHECK_RUNS: null}]}},
            "errors": [
                {"type": "NOT_FOUND", "path": ["s0", "issue"]},
                {"type": "FORBIDDEN", "path": ["s0", "nodes", 0, CHECK_RUNS, "contexts"]},
                {"type": "FORBIDDEN", "path": ["s0", "nodes", 0, CHECKS_SUMMARY]},
                other,
            ],
        });
        assert_eq!(errors_that_count(&mut document), [other]);
        assert_eq!(document["data"]["s0"]["nodes"][0][CHECKS_SUMMARY]["state"], "UNREADABLE");
    }
}
