//! Pushing an item's branch for a pull request. The push is under a lease, so it only ever replaces
//! what we pushed ourselves.

use anyhow::Result;
use serde_json::json;

use super::{
    Landed, Outcome, Request, Target, description, note_delivery, rebase, sign_if_gated,
    stop_at_branch,
};
use crate::audit::Record;
use crate::model::build::Proof;
use crate::model::item::change::BuildChange;
use crate::model::message::NewPull;
use crate::ops::workspace::Workspace;
use crate::ports::Reach;
use crate::ports::git::Moved;

pub fn publish(workspace: &mut Workspace, proof: &mut Proof, request: &Request) -> Result<Outcome> {
    workspace.check_integrity()?;
    let Some(head) = sign_if_gated(workspace, proof)? else { return Ok(Outcome::NeedsGating) };
    match push(workspace, &head)? {
        Some(Moved::Yes) => {}
        None => return stop_at_branch(workspace),
        Some(Moved::Stale) if request.target == Target::RebaseOfOpenPull => {
            return Ok(Outcome::Overtaken);
        }
        Some(Moved::Stale) => return take_up_pushes(workspace),
        Some(Moved::Refused(why)) => return Ok(Outcome::Refused(why)),
        Some(Moved::NotNow(why)) => return Ok(Outcome::NotNow(why)),
    }
    workspace.change_item(BuildChange::RemoteBranchAt(Some(head.clone())))?;
    note_delivery(workspace, head.clone())?;

    let Workspace { repo, item, checkout, .. } = &*workspace;
    let needs_pull = repo.has_forge() && request.target == Target::Configured;
    let body = description::body(workspace, request)?;
    let pull_to_open = needs_pull.then(|| {
        Box::new(NewPull {
            repo_key: repo.key.clone(),
            branch: checkout.branch.clone(),
            fork_owner: repo.fork_owner().map(String::from),
            head,
            base: workspace.base().into(),
            title: description::title(item),
            body,
        })
    });
    let reason = format!("its work has passed, and is pushed to {}", checkout.branch);
    Ok(Outcome::Landed(Landed::Published { reason, pull_to_open }))
}

/// `None` in a rehearsal.
fn push(workspace: &Workspace, head: &str) -> Result<Option<Moved>> {
    let Workspace { ctx, item, checkout, git, .. } = workspace;
    let record = Record::new("git.push").item(item.id).target(&checkout.branch);
    ctx.ports.effect(Reach::Outward, record.with(json!({"commit": head})), |_| {
        let name = format!("refs/heads/{}", checkout.branch);
        git.at_push_remote().push(&name, Some(head), item.build.pushed.as_deref())
    })
}

/// Someone else has pushed to the branch, or deleted it. Our commits go on top of theirs.
fn take_up_pushes(workspace: &mut Workspace) -> Result<Outcome> {
    let git = workspace.git.at_push_remote();
    let branch = &workspace.checkout.branch;
    let theirs = match git.fetch(branch) {
        Ok(true) => Some(git.base_commit(branch)?),
        Ok(false) => None,
        Err(error) => return Ok(Outcome::NotNow(format!("{error:#}"))),
    };
    if theirs == workspace.item.build.pushed {
        return Ok(Outcome::Refused(format!("the remote will not move {branch}")));
    }
    let what = "commits that someone else pushed to its branch";
    if let Some(theirs) = &theirs
        && !git.is_ancestor(theirs, &workspace.tip()?)?
        && let Some(conflict) = rebase(workspace, theirs, what)?
    {
        return Ok(Outcome::Rejected(conflict));
    }
    workspace.change_item(BuildChange::RemoteBranchAt(theirs))?;
    Ok(Outcome::NeedsGating)
}
