//! The review with which a `go` of several items ends.

use anyhow::Result;
use serde_json::{Value, json};

use super::{call, runs};
use crate::audit::Record;
use crate::model::build::ReviewPolicy;
use crate::model::build::role_prompts::{RolePrompts, TaskPrompts};
use crate::model::build::verdict::Verdict;
use crate::model::item::Item;
use crate::model::prompt::fence;
use crate::model::repo::Repo;
use crate::ops::Ctx;
use crate::sys::random;

/// One review of all that the run delivered to a repository. It undoes nothing: the user is told.
pub fn review(ctx: &Ctx, repo: &Repo, run_id: &str, delivered: &[Item]) -> Result<()> {
    let items: Vec<&Item> = delivered
        .iter()
        .filter(|item| item.repo_key == repo.key && item.build.delivered.is_some())
        .collect();
    let [first, _, ..] = items[..] else { return Ok(()) };
    let git = ctx.ports.git(repo);
    if ctx.config.of(&repo.key).build.review == ReviewPolicy::Off
        || super::integrity::check(ctx, repo, &git)?.is_some()
    {
        return Ok(());
    }
    let (nonce, mut diff) = (random::hex()?, String::new());
    for (from, to) in items.iter().flat_map(|item| &item.build.delivered) {
        diff += &(git.diff(from, to)? + "\n");
    }
    let titles: String =
        items.iter().map(|item| format!("{}: {}\n", item.reference, item.title)).collect();
    let prompts = TaskPrompts {
        wanted: format!(
            "# The tasks\n\nEach was built alone. Look for what goes wrong when they meet.\n\n{}",
            fence(&titles, &nonce)
        ),
        ..TaskPrompts::default()
    };
    let prompt = RolePrompts { prompts: &prompts, plan: None, nonce: &nonce }.review(&diff);
    let subject = Item { id: 0, reference: "combined".into(), ..first.clone() };
    let review = match call::review_at_base(ctx, repo, &subject, &prompt, Verdict::of_review)? {
        Some((agent, verdict)) => {
            json!({
                "agent": agent,
                "verdict": if verdict.blocks() { "block" } else { "ship" },
                "findings": verdict.findings,
            })
        }
        None => json!({"verdict": "unreadable", "findings": []}),
    };
    let record = Record::new("build.combined_review")
        .entity("run", run_id)
        .with(json!({ "verdict": review["verdict"]}));
    ctx.log.event(record)?;
    let review: Value = serde_json::from_str(&ctx.log.scrub(&review.to_string()))?;
    runs::update(ctx, &subject, |run| {
        if run.review.is_null() || review["verdict"] != "ship" {
            run.review = review;
        }
    })
}
