//! Checks and reviews: what the batched query asks of them, and how its answer is read. A word that
//! we do not know is undecided, and never a pass.

use serde_json::Value;

use super::graphql::{nodes, text_of};
use crate::model::follow::{Check, CheckState, PullStatus, Review};

pub(super) const CHECKS: &str = "oid statusCheckRollup{state contexts(first:100){totalCount \
                                 nodes{...on CheckRun{name status conclusion databaseId} ...on \
                                 StatusContext{context state description}}}}";

pub(super) fn pull_status_fields() -> String {
    format!(
        "number state mergeable isDraft baseRefName baseRef{{target{{oid ...on \
         Commit{{statusCheckRollup{{state}}}}}}}} headRefOid \
         commits(last:1){{nodes{{commit{{{CHECKS}}}}}}} reviews(last:100){{nodes{{fullDatabaseId \
         state body author{{login __typename}}}}}}"
    )
}

fn check_state(name: &Value) -> CheckState {
    match name.as_str().unwrap_or_default() {
        "SUCCESS" | "NEUTRAL" | "SKIPPED" => CheckState::Passed,
        "FAILURE" | "ERROR" | "TIMED_OUT" | "STARTUP_FAILURE" => CheckState::Failed,
        _ => CheckState::Undecided,
    }
}

pub(super) fn checks_of(commit: &Value) -> Vec<Check> {
    let rollup = &commit["statusCheckRollup"];
    let check = |node: &Value| match node["context"].as_str() {
        Some(name) => Check {
            name: name.into(),
            state: check_state(&node["state"]),
            job: None,
            summary: text_of(&node["description"]),
        },
        None => Check {
            name: text_of(&node["name"]),
            state: check_state(&node["conclusion"]),
            job: node["databaseId"].as_u64(),
            summary: String::new(),
        },
    };
    let mut checks: Vec<Check> = nodes(&rollup["contexts"]).map(check).collect();
    // Those that we were not shown count as GitHub sums them up.
    if rollup.is_object() && rollup["contexts"]["totalCount"].as_u64() != Some(checks.len() as u64)
    {
        checks.push(Check {
            name: "other checks".into(),
            state: check_state(&rollup["state"]),
            ..Check::default()
        });
    }
    checks
}

/// Reads either API's form of a review. They differ in where its id and its author are.
pub(super) fn review_of(node: &Value, id: String, author: &Value) -> Review {
    let login = text_of(&author["login"]);
    let is_bot =
        author["__typename"] == "Bot" || author["type"] == "Bot" || login.ends_with("[bot]");
    let approves = match node["state"].as_str() {
        Some("APPROVED") => Some(true),
        Some("CHANGES_REQUESTED") => Some(false),
        _ => None,
    };
    Review {
        id,
        author: login,
        is_bot,
        approves,
        is_dismissed: node["state"] == "DISMISSED",
        body: text_of(&node["body"]),
    }
}

/// `None` unless it is open.
pub(super) fn pull_status_of(pull: &Value) -> Option<PullStatus> {
    if pull["state"] != "OPEN" {
        return None;
    }
    let head = text_of(&pull["headRefOid"]);
    let base = &pull["baseRef"]["target"];
    let commit = &pull["commits"]["nodes"][0]["commit"];
    // Just after a push, the last commit can lag behind the head. Its checks say nothing then.
    let checks = if commit["oid"] == head { checks_of(commit) } else { vec![Check::default()] };
    let is_mergeable = match pull["mergeable"].as_str() {
        Some("MERGEABLE") => Some(true),
        Some("CONFLICTING") => Some(false),
        _ => None,
    };
    let review = |node: &Value| review_of(node, text_of(&node["fullDatabaseId"]), &node["author"]);
    Some(PullStatus {
        number: pull["number"].as_u64()?,
        head,
        base: text_of(&pull["baseRefName"]),
        base_head: text_of(&base["oid"]),
        base_has_checks: base["statusCheckRollup"].is_object(),
        is_draft: pull["isDraft"] == true,
        is_mergeable,
        checks,
        reviews: nodes(&pull["reviews"]).map(review).collect(),
    })
}
