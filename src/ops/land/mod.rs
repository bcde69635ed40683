//! Landing an item's work: as a pull request, on the base, or no further than its branch.
//!
//! It needs a workspace and nothing else, so a pipeline and a verb can both call it. It calls no
//! agent. Only a commit that has passed the gates is pushed or merged, and a landing that is killed
//! can be called again.

pub mod description;
mod merge;
mod publish;
pub mod pull;

use anyhow::Result;

use super::Ctx;
use super::workspace::Workspace;
use crate::model::backoff::Backoff;
use crate::model::build::evidence::Evidence;
use crate::model::build::restraint::Restraint;
use crate::model::build::{CommitRange, Complaint, Deliver, Obstacle, Profile, Proof};
use crate::model::fault::Code;
use crate::model::item::change::{BuildChange, CheckoutChange};
use crate::model::item::{Item, State};
use crate::model::message::{Message, NewPull};
use crate::ports::tracker;

pub struct Request<'a> {
    pub target: Target,
    /// Some of its commits failed the gates, so the base is to get them all as one.
    pub was_repaired: bool,
    /// `None` for an item that was split, which has no work.
    pub evidence: Option<&'a Evidence>,
    /// What a new pull request says of a review that the evidence lacks.
    pub review: Option<&'a str>,
    /// What it says in place of that.
    pub profile: Profile,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Target {
    /// Wherever the repository's `deliver` says.
    Configured,
    /// The base, whatever that says.
    Base,
    /// The pull request that is open already.
    OpenPull,
    /// The same, with work that is only a rebase of what was there.
    RebaseOfOpenPull,
}

pub enum Outcome {
    /// Pass this to `record`.
    Landed(Landed),
    /// The branch is at a commit that has not passed the gates.
    NeedsGating,
    /// Someone has pushed to the pull request, so its rebase must begin again.
    Overtaken,
    /// It conflicts, or it fails the gates on top of the base. The branch holds the work still.
    Rejected(Complaint),
    /// The remote's rules say no.
    Refused(String),
    /// It cannot be done until the user acts.
    Blocked(Obstacle, String),
    /// It cannot be done now, and may be later.
    NotNow(String),
}

pub enum Landed {
    Merged {
        reason: String,
    },
    /// It waits for a person, on its branch or in a pull request.
    Published {
        reason: String,
        pull_to_open: Option<Box<NewPull>>,
    },
}

pub fn land(workspace: &mut Workspace, proof: &mut Proof, request: &Request) -> Result<Outcome> {
    match deliver(workspace, proof, request) {
        Err(error) if Code::CannotSign.is_behind(&error) => {
            Ok(Outcome::Blocked(Obstacle::Signing(Backoff::default()), error.to_string()))
        }
        Err(error) if Code::BaseBlocked.is_behind(&error) => {
            Ok(Outcome::Blocked(Obstacle::Checkout, error.to_string()))
        }
        Ok(Outcome::Landed(Landed::Published { mut reason, pull_to_open })) => {
            if let Some(restraint) = request.restraint(&workspace.item) {
                let id = workspace.item.id;
                reason += &format!(", but {restraint}; `robot-army land {id}` merges it");
            }
            Ok(Outcome::Landed(Landed::Published { reason, pull_to_open }))
        }
        outcome => outcome,
    }
}

impl Request<'_> {
    fn restraint(&self, item: &Item) -> Option<Restraint> {
        Restraint::of(self.evidence?.unreviewed(), item.tags.manual_merge)
    }
}

fn deliver(workspace: &mut Workspace, proof: &mut Proof, request: &Request) -> Result<Outcome> {
    match request.target {
        Target::Base => return merge::merge(workspace, proof, request),
        Target::OpenPull | Target::RebaseOfOpenPull => {
            return publish::publish(workspace, proof, request);
        }
        Target::Configured => {}
    }
    let usual = if workspace.repo.has_forge() { Deliver::Pr } else { Deliver::Merge };
    let was_split = !workspace.item.build.children.is_empty();
    match workspace.settings().build.deliver.unwrap_or(usual) {
        // One that was split still has its row to be marked.
        Deliver::Merge if was_split || request.restraint(&workspace.item).is_none() => {
            merge::merge(workspace, proof, request)
        }
        Deliver::Pr | Deliver::Branch if was_split => Ok(Outcome::Landed(Landed::Merged {
            reason: "all of its smaller stories are done".into(),
        })),
        Deliver::Pr => publish::publish(workspace, proof, request),
        Deliver::Branch | Deliver::Merge => match sign_if_gated(workspace, proof)? {
            Some(_) => stop_at_branch(workspace),
            None => Ok(Outcome::NeedsGating),
        },
    }
}

/// The branch's tip, signed if the user wants that. `None` if it has not passed the gates.
fn sign_if_gated(workspace: &Workspace, proof: &mut Proof) -> Result<Option<String>> {
    if proof.gated != Some(workspace.tip()?) {
        return Ok(None);
    }
    // Signing changes no file.
    proof.gated = Some(workspace.sign()?);
    Ok(proof.gated.clone())
}

/// Stores what follows from a landing, and gives the state in which it leaves the item, and why.
/// Call it inside the transaction that moves the item there.
pub fn record(ctx: &Ctx, item: &Item, landed: Landed) -> Result<(State, String)> {
    match landed {
        Landed::Merged { reason } => {
            ctx.store.change_item(item.id, CheckoutChange::Landed)?;
            if let Some(message) = tracker::of(item.source).closing_message(item) {
                ctx.store.post(Some(item.id), message)?;
            }
            Ok((State::Done, reason))
        }
        Landed::Published { reason, pull_to_open } => {
            if let Some(pull) = pull_to_open {
                ctx.store.post(Some(item.id), Message::OpenPull(*pull))?;
            }
            Ok((State::AwaitingReview, reason))
        }
    }
}

/// A rehearsal stops here too, whatever it was to do.
fn stop_at_branch(workspace: &mut Workspace) -> Result<Outcome> {
    let head = workspace.tip()?;
    note_delivery(workspace, head)?;
    let reason = format!("its work has passed, and is on {}", workspace.checkout.branch);
    Ok(Outcome::Landed(Landed::Published { reason, pull_to_open: None }))
}

fn note_delivery(workspace: &mut Workspace, head: String) -> Result<()> {
    let from = workspace.git.base_commit(workspace.base())?;
    workspace.change_item(BuildChange::Delivering(CommitRange { from, to: head }))
}

/// Rebases the branch onto a commit, which `what` names for the reader. If that conflicts, the work
/// is as it was.
pub fn rebase(workspace: &Workspace, onto: &str, what: &str) -> Result<Option<Complaint>> {
    let is_rebased = workspace.rebase(onto)?;
    Ok((!is_rebased).then(|| Complaint::conflict(onto.into(), what)))
}
