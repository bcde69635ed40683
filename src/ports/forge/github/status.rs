//! Checks and reviews: what the batched query asks of them, and how its answer is read. A word that
//! we do not know is undecided, and never a pass.

use serde_json::Value;

use super::User;
use super::graphql::nodes;
use super::threads::{WRITERS, is_draft, is_edited_by_another};
use crate::model::follow::{
    Check, CheckState, MergeMethod, MergeQueue, PullStatus, Review, Ruling,
};
use crate::model::task::asks_for_manual_merge;
use crate::ports::forge::api::text_of;

/// The aliases of a commit's rollup. It is asked for twice, so that a token which may not read the
/// runs still gets their summary.
pub(super) const CHECKS_SUMMARY: &str = "checksSummary";
pub(super) const CHECK_RUNS: &str = "checkRuns";

const METHODS: [(MergeMethod, &str); 3] = [
    (MergeMethod::Squash, "squashMergeAllowed"),
    (MergeMethod::Merge, "mergeCommitAllowed"),
    (MergeMethod::Rebase, "rebaseMergeAllowed"),
];

pub(super) fn checks_fields() -> String {
    format!(
        "oid {CHECKS_SUMMARY}:statusCheckRollup{{state}} \
         {CHECK_RUNS}:statusCheckRollup{{contexts(first:100){{totalCount nodes{{\
         ...on CheckRun{{name conclusion databaseId startedAt \
         checkSuite{{workflowRun{{event workflow{{name}}}}}}}} \
         ...on StatusContext{{context state description}}}}}}}}"
    )
}

pub(super) fn pull_status_fields() -> String {
    let checks = checks_fields();
    let methods = METHODS.map(|(_, field)| field).join(" ");
    format!(
        "id mergeable mergeStateStatus reviewDecision isDraft baseRefName \
         title body labels(first:100){{nodes{{name}}}} \
         isMergeQueueEnabled isInMergeQueue settings:repository{{{methods}}} \
         removals:timelineItems(last:1,itemTypes:[REMOVED_FROM_MERGE_QUEUE_EVENT])\
         {{nodes{{...on RemovedFromMergeQueueEvent{{reason}}}}}} \
         baseRef{{target{{oid ...on Commit{{{CHECKS_SUMMARY}:statusCheckRollup{{state}}}}}}}} \
         commits(last:1){{nodes{{commit{{{checks}}}}}}} \
         reviews(last:100){{nodes{{fullDatabaseId state body {WRITERS}}}}}"
    )
}

fn check(name: String, conclusion: &Value) -> Check {
    let conclusion = text_of(conclusion);
    let state = match conclusion.as_str() {
        "SUCCESS" => CheckState::Passed,
        "NEUTRAL" | "SKIPPED" => CheckState::Skipped,
        "FAILURE" | "ERROR" | "TIMED_OUT" | "STARTUP_FAILURE" => CheckState::Failed,
        "CANCELLED" | "ACTION_REQUIRED" | "STALE" => CheckState::Stalled,
        _ => CheckState::Undecided,
    };
    Check { name, state, conclusion, ..Check::default() }
}

fn check_of(run: &Value) -> Check {
    match run["context"].as_str() {
        Some(name) => {
            Check { summary: text_of(&run["description"]), ..check(name.into(), &run["state"]) }
        }
        None => Check {
            job: run["databaseId"].as_u64(),
            ..check(text_of(&run["name"]), &run["conclusion"])
        },
    }
}

/// Two runs are of one check if they share their name, their workflow and its event.
fn identity(run: &Value) -> [&Value; 3] {
    [&run["context"], &run["name"], &run["checkSuite"]["workflowRun"]]
}

/// Ids rise, and decide where a run has not started, or both started in the same second.
fn is_newer(run: &Value, than: &Value) -> bool {
    match (run["startedAt"].as_str(), than["startedAt"].as_str()) {
        (Some(own), Some(other)) if own != other => own > other,
        _ => run["databaseId"].as_u64() > than["databaseId"].as_u64(),
    }
}

/// The newest run of each check. Earlier ones stay on the commit for good.
pub(super) fn checks_of(commit: &Value) -> Vec<Check> {
    let contexts = &commit[CHECK_RUNS]["contexts"];
    let runs: Vec<&Value> = nodes(contexts).filter(|run| run.is_object()).collect();
    let is_replaced = |run: &Value| {
        runs.iter().any(|other| identity(other) == identity(run) && is_newer(other, run))
    };
    let mut checks: Vec<Check> =
        runs.iter().filter(|run| !is_replaced(run)).map(|run| check_of(run)).collect();
    // Those that we were not shown count as GitHub sums them up.
    let summary = &commit[CHECKS_SUMMARY];
    if summary.is_object() && contexts["totalCount"].as_u64() != Some(runs.len() as u64) {
        checks.push(check("other checks".into(), &summary["state"]));
    }
    checks
}

/// Reads either API's form of a review. They differ in where its id and its author are.
pub(super) fn review_of(node: &Value, id: String, author: &Value) -> Review {
    let author = User::of(author);
    let approves = match node["state"].as_str() {
        Some("APPROVED") => Some(true),
        Some("CHANGES_REQUESTED") => Some(false),
        _ => None,
    };
    Review {
        id,
        author: author.name(),
        is_bot: author.is_bot(),
        approves,
        is_dismissed: node["state"] == "DISMISSED",
        is_edited_by_another: is_edited_by_another(node),
        body: text_of(&node["body"]),
    }
}

/// `UNSTABLE` only means that some run has not passed, and the checks themselves tell us more.
fn ruling_of(pull: &Value) -> Ruling {
    let status = text_of(&pull["mergeStateStatus"]);
    let meaning = match (status.as_str(), pull["reviewDecision"].as_str()) {
        ("CLEAN" | "HAS_HOOKS" | "UNSTABLE", _) => return Ruling::Allowed,
        ("UNKNOWN" | "", _) => return Ruling::Unknown,
        ("BEHIND", _) => "its branch must first be brought up to date with the base",
        ("BLOCKED", Some("REVIEW_REQUIRED")) => "a review is required",
        _ => "the rules of its base do not allow the merge",
    };
    Ruling::Forbidden(format!("GitHub says {status}: {meaning}"))
}

fn queue_of(pull: &Value) -> MergeQueue {
    if pull["isInMergeQueue"] == true {
        MergeQueue::Inside
    } else if pull["isMergeQueueEnabled"] == true {
        let reason = pull["removals"]["nodes"][0]["reason"].as_str();
        MergeQueue::Outside { removed_for: reason.map(String::from) }
    } else {
        MergeQueue::NotRequired
    }
}

fn methods_of(settings: &Value) -> Vec<MergeMethod> {
    let allowed = METHODS.into_iter().filter(|(_, field)| settings[field] != false);
    allowed.map(|(method, _)| method).collect()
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
    let labels = nodes(&pull["labels"]).map(|label| &label["name"]);
    let mut texts = [&pull["title"], &pull["body"]].into_iter().chain(labels).map(text_of);
    Some(PullStatus {
        asks_for_manual_merge: texts.any(|text| asks_for_manual_merge(&text)),
        number: pull["number"].as_u64()?,
        id: text_of(&pull["id"]),
        branch: text_of(&pull["headRefName"]),
        head,
        base: text_of(&pull["baseRefName"]),
        base_head: text_of(&base["oid"]),
        base_has_checks: base[CHECKS_SUMMARY].is_object(),
        is_draft: pull["isDraft"] == true,
        is_mergeable,
        ruling: ruling_of(pull),
        queue: queue_of(pull),
        methods: methods_of(&pull["settings"]),
        checks,
        reviews: nodes(&pull["reviews"]).filter(|node| !is_draft(node)).map(review).collect(),
    })
}
