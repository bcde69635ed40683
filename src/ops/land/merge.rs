//! Merging an item's work into the base. The base only ever moves, by compare-and-set, to a commit
//! on which the gates have passed.
//!
//! One item of a repository merges at a time, so that the gates see what the base will hold.

use anyhow::Result;
use serde_json::json;

use super::{Landed, Outcome, Request, rebase, stop_at_branch};
use crate::audit::Record;
use crate::model::build::{CommitRange, Complaint, Proof};
use crate::model::item::change::BuildChange;
use crate::model::text;
use crate::ops::gate;
use crate::ops::workspace::Workspace;
use crate::ports::git::Moved;
use crate::ports::{Reach, tracker};
use crate::sys::lock::Lock;

/// How often the base may move under a merge before it waits for a quieter moment.
const MOST_RACES: usize = 5;

pub fn merge(workspace: &mut Workspace, proof: &mut Proof, request: &Request) -> Result<Outcome> {
    let _alone = Lock::take(&workspace.ctx.config.state.merge_lock(&workspace.repo.key))?;
    for _ in 0..MOST_RACES {
        if let Some(outcome) = try_once(workspace, proof, request)? {
            return Ok(outcome);
        }
    }
    Ok(Outcome::NotNow(format!("{} keeps moving", workspace.base())))
}

/// `None` if the base moved meanwhile.
fn try_once(
    workspace: &mut Workspace,
    proof: &mut Proof,
    request: &Request,
) -> Result<Option<Outcome>> {
    let base = workspace.base().to_owned();
    workspace.check_integrity()?;
    if let Err(error) = workspace.git.fetch_quietly(&base) {
        return Ok(Some(Outcome::NotNow(format!("{error:#}"))));
    }
    let old = workspace.git.base_commit(&base)?;

    // An earlier try got as far as marking the row, and may have got further.
    if let Some(unmarked) = proof.unmarked.take() {
        if let Some(delivered) = &workspace.item.build.delivered
            && workspace.git.is_ancestor(&delivered.to, &old)?
        {
            return Ok(Some(merged(&base, &delivered.to)));
        }
        workspace.reset_to(&unmarked)?;
    }

    let new = match prove_on_top(workspace, proof, request, &old)? {
        Ok(new) => new,
        Err(complaint) => return Ok(Some(Outcome::Rejected(complaint))),
    };
    workspace
        .change_item(BuildChange::Delivering(CommitRange { from: old.clone(), to: new.clone() }))?;
    let record = Record::new("git.merge").item(workspace.item.id).target(&base);
    let record = record.with(json!({"from": old, "to": new}));
    let moved = workspace
        .ctx
        .ports
        .effect(Reach::Outward, record, |_| workspace.git.move_base(&base, &old, &new))?;
    Ok(match moved {
        None => Some(stop_at_branch(workspace)?),
        Some(Moved::Yes) => Some(merged(&base, &new)),
        Some(Moved::Stale) => None,
        Some(Moved::Refused(why)) => Some(Outcome::Refused(why)),
        Some(Moved::NotNow(why)) => Some(Outcome::NotNow(why)),
    })
}

fn merged(base: &str, commit: &str) -> Outcome {
    Outcome::Landed(Landed::Merged { reason: format!("it is merged into {base} as {commit:.12}") })
}

/// Puts the work on top of the base's commit, closes its task there, and has the gates pass on
/// that. Gives the commit that the base may move to.
fn prove_on_top(
    workspace: &mut Workspace,
    proof: &mut Proof,
    request: &Request,
    base_commit: &str,
) -> Result<Result<String, Complaint>> {
    let git = workspace.git.clone();
    if !git.is_ancestor(base_commit, "HEAD")?
        && let Some(conflict) = rebase(workspace, proof, base_commit, "the base")?
    {
        return Ok(Err(conflict));
    }
    if request.was_repaired && git.count(&[&format!("{base_commit}..HEAD")])? > 1 {
        git.squash(base_commit, &text::one_line(&workspace.item.title))?;
    }
    let unmarked = git.head()?;
    proof.unmarked = Some(unmarked.clone());
    workspace.change_item(BuildChange::ProofSaved(proof.clone()))?;

    let new = commit_closing_edit(workspace)?.unwrap_or(unmarked.clone());
    if proof.gated.as_ref() == Some(&new) {
        return Ok(Ok(new));
    }
    let Some(complaint) = gate::run_commands(workspace, &new, proof)? else { return Ok(Ok(new)) };
    workspace.reset_to(&unmarked)?;
    proof.unmarked = None;
    let summary = format!("on top of the newest {}, {}", workspace.base(), complaint.summary);
    Ok(Err(Complaint { summary, ..complaint }))
}

/// It is made on top of the base, where no other item's edit of the same file can conflict. Gives
/// its commit, if the item's tracker needs one.
fn commit_closing_edit(workspace: &Workspace) -> Result<Option<String>> {
    let Workspace { ctx, repo, item, checkout, git, .. } = workspace;
    let Some(edit) =
        tracker::of(item.source).closing_edit(&ctx.ports, repo, item, &checkout.path)?
    else {
        return Ok(None);
    };
    git.commit_text(&edit.path, &edit.content, &edit.message)?;
    Ok(Some(git.head()?))
}
