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

use crate::ops::gate;
use crate::ops::workspace::Workspace;
use crate::ports::git::{Author, BaseMove, Moved};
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
    if proof.unmarked.is_some()
        && let Some(delivered) = &workspace.item.build.delivered
        && workspace.git.is_ancestor(&delivered.to, &old)?
    {
        return Ok(Some(merged(&base, &delivered.to)));
    }
    take_off_mark(workspace, proof)?;
    let tip = workspace.tip()?;
    let was_rebased_by_us = proof.unmarked.take().as_ref() == Some(&tip);
    // An item that was split has no work, and was never gated.
    if proof.gated.as_ref().is_some_and(|gated| *gated != tip) && !was_rebased_by_us {
        return Ok(Some(Outcome::NeedsGating));
    }

    let new = match prove_on_top(workspace, proof, request, &old)? {
        Ok(new) => new,
        Err(complaint) => return Ok(Some(Outcome::Rejected(complaint))),
    };
    workspace
        .change_item(BuildChange::Delivering(CommitRange { from: old.clone(), to: new.clone() }))?;
    let record = Record::new("git.merge").item(workspace.item.id).target(&base);
    let record = record.with(json!({"from": old, "to": new}));
    let backlog = workspace.ctx.config.backlog(&workspace.repo);
    let wanted = BaseMove { base: &base, from: &old, to: &new, backlog };
    let moved =
        workspace.ctx.ports.effect(Reach::Outward, record, |_| workspace.git.move_base(wanted));
    // While it waits, a person may add commits, which must not go on top of the mark.
    if !matches!(moved, Ok(None | Some(Moved::Yes))) {
        take_off_mark(workspace, proof)?;
    }
    Ok(match moved? {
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
    if !git.is_ancestor(base_commit, &workspace.tip()?)?
        && let Some(conflict) =
            rebase(workspace, base_commit, &format!("the base, {}", workspace.base()))?
    {
        return Ok(Err(conflict));
    }
    let tip = workspace.tip()?;
    if request.was_repaired && git.count(&[&format!("{base_commit}..{tip}")])? > 1 {
        workspace.reset_to(&tip)?;
        workspace.squash(&[base_commit.into()])?;
    }
    let unsigned = workspace.tip()?;
    proof.unmarked = Some(unsigned.clone());
    let unmarked = workspace.sign()?;
    proof.unmarked = Some(unmarked.clone());
    proof.marked = commit_closing_edit(workspace, &unmarked)?;
    workspace.save_proof(proof)?;

    let is_proven = proof.marked.is_none() && proof.gated == Some(unsigned);
    let new = proof.marked.clone().unwrap_or(unmarked);
    if is_proven || workspace.settings().build.gates.is_empty() {
        return Ok(Ok(new));
    }
    workspace.reset_to(&new)?;
    let Some(complaint) = gate::run_commands(workspace, &new, proof)? else { return Ok(Ok(new)) };
    take_off_mark(workspace, proof)?;
    proof.unmarked = None;
    let summary = format!("on top of the newest {}, {}", workspace.base(), complaint.summary);
    Ok(Err(Complaint { summary, ..complaint }))
}

/// The commit that closes the item's task, if its tracker needs one. It is made on top of the base,
/// where no other item's edit of the same file can conflict.
fn commit_closing_edit(workspace: &Workspace, parent: &str) -> Result<Option<String>> {
    let Workspace { ctx, repo, item, git, .. } = workspace;
    let Some(edit) = tracker::of(item.source).closing_edit(&ctx.ports, repo, item, parent)? else {
        return Ok(None);
    };
    let files = [(git.through_links(&edit.path)?, edit.content.as_bytes())];
    match git.commit_files(Author::User, Some(parent), &files, &edit.message)? {
        Some(commit) => Ok(Some(git.signed(&commit, &[parent.into()])?)),
        None => Ok(None),
    }
}

/// Takes that commit off the branch, unless someone has built on it. It is made anew for each try.
fn take_off_mark(workspace: &Workspace, proof: &mut Proof) -> Result<()> {
    if let (Some(marked), Some(unmarked)) = (proof.marked.take(), &proof.unmarked)
        && workspace.tip()? == marked
    {
        workspace.replace_tip(&marked, unmarked)?;
    }
    Ok(())
}
