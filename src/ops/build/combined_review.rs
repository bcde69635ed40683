//! The review with which a `go` of several items ends. Each item was reviewed alone; this looks at
//! their changes together. They have been delivered by then, so it undoes nothing and only reports.

use anyhow::Result;
use serde_json::json;

use crate::audit::Record;
use crate::model::build::ReviewPolicy;
use crate::model::build::evidence::Evidence;
use crate::model::build::role_prompts::{RolePrompts, TaskPrompts};
use crate::model::build::run::{CombinedReview, CombinedVerdict};
use crate::model::build::verdict::Verdict;
use crate::model::build::words::Dialogue;
use crate::model::id::RunId;
use crate::model::item::Item;
use crate::model::prompt::fence;
use crate::model::repo::Repo;
use crate::ops::agents::{self, ReviewRequest, Reviewed};
use crate::ops::integrity::seal;
use crate::ops::{Ctx, runs};
use crate::ports::git::Git;
use crate::sys::random;

/// Reviews all that the run delivered to a repository, if that is more than one item.
pub fn review(ctx: &Ctx, repo: &Repo, run_id: &RunId, delivered: &[Item]) -> Result<()> {
    let items: Vec<&Item> = delivered
        .iter()
        .filter(|item| item.repo_key == repo.key && item.build.delivered.is_some())
        .collect();
    let [first, _, ..] = items[..] else { return Ok(()) };
    let policy = first.build.review_policy(ctx.config.of(&repo.key).build.review);
    if policy == ReviewPolicy::Off {
        return Ok(());
    }
    let git = ctx.ports.git(repo);
    let is_compromised = seal::check(ctx, repo, &git)?.is_some();
    if is_compromised {
        return Ok(());
    }
    let request = ReviewRequest {
        repo,
        reference: "combined",
        builder: first.build.builder.as_deref(),
        policy: Some(policy),
        run_id: Some(run_id),
        prompt: &prompt(&git, &items)?,
        read: Verdict::of_review,
    };
    let review = match agents::review_at_base(ctx, &request)? {
        Some(Reviewed { agent, verdict }) => without_secrets(ctx, agent, verdict),
        None => CombinedReview {
            agent: None,
            verdict: CombinedVerdict::Unreadable,
            findings: Vec::new(),
        },
    };
    let record = Record::new("build.combined_review")
        .entity("run", run_id.as_str())
        .with(json!({"verdict": review.verdict}));
    ctx.log.event(record)?;
    runs::update(ctx, run_id, |run| run.note_review(review))
}

fn prompt(git: &Git, items: &[&Item]) -> Result<String> {
    let nonce = random::hex()?;
    let mut diff = String::new();
    for range in items.iter().flat_map(|item| &item.build.delivered) {
        diff += &git.diff(&range.from, &range.to)?;
        diff.push('\n');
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
    let dialogue = &Dialogue::default();
    let prompts = RolePrompts { prompts: &prompts, plan: None, dialogue, nonce: &nonce };
    Ok(prompts.review(&diff, &Evidence::default()))
}

/// A reviewer's answer as it may be stored and shown. Its findings can quote a secret.
fn without_secrets(ctx: &Ctx, agent: String, answer: Verdict) -> CombinedReview {
    let verdict = if answer.blocks() { CombinedVerdict::Block } else { CombinedVerdict::Ship };
    let findings = answer.rewritten(|text| ctx.log.scrub(text)).findings;
    CombinedReview { agent: Some(agent), verdict, findings }
}
