//! Committing, gating and delivering a worktree for `land`. What does not land is put back as it
//! was, uncommitted files included. After a kill it is all on the branch, and `land` goes on.

use anyhow::Result;

use crate::model::build::evidence::Evidence;
use crate::model::build::{Complaint, Profile, Proof};
use crate::model::item::change::BuildChange;
use crate::model::item::{Item, State};
use crate::model::text;
use crate::ops::integrity::seal;
use crate::ops::land::{self, Landed, Outcome, Request, Target};
use crate::ops::workspace::{Workspace, candidate};
use crate::ops::{gate, judge, lifecycle};

/// How often others may push to its branch while it is being gated.
const MOST_ROUNDS: usize = 5;
/// In characters. All of a gate's output has been shown already.
const EVIDENCE_IN_AN_ERROR: usize = 1500;

/// The worktree before the landing began.
struct Before {
    tip: String,
    /// The tree of its index.
    staged: String,
    /// The tip once what was left had been committed.
    with_leftovers: String,
    pushed: Option<String>,
}

pub fn deliver(workspace: &mut Workspace, target: Target) -> Result<()> {
    let mut evidence = workspace.item.build.evidence.clone().unwrap_or_default();
    let landed = gate_and_land(workspace, target, &mut evidence)?;
    let ctx = workspace.ctx;
    ctx.store.write(|| {
        workspace.change_item(BuildChange::LandedByHand)?;
        if let Some(last) = ctx.store.cycles_of(workspace.item.id)?.pop() {
            ctx.store.update_cycle(last.id, |cycle| cycle.evidence = Some(*evidence.clone()))?;
        }
        workspace.change_item(BuildChange::Judged(evidence))?;
        let item = &workspace.item;
        let (state, reason) = land::record(ctx, item, landed)?;
        // An agent that is still there goes on beside its pull request.
        let stays = state == State::AwaitingReview && item.state == State::Active;
        if stays || state == item.state || item.state.is_finished() {
            ctx.tell(format!("{item}: {reason}"));
        } else {
            lifecycle::advance(ctx, item, state, &reason)?;
        }
        Ok(())
    })
}

/// The error of a landing that a check has stopped. It says how to send the work back.
pub fn not_landed(item: &Item, why: &str, evidence: &str) -> anyhow::Error {
    let why = why.trim_end_matches(" Look at:").trim_end_matches('.');
    let message = format!("It could not land: {why}. Mend that.");
    let say = text::command_line(&["robot-army", "say", &item.id.to_string(), &message]);
    let evidence = text::tail(evidence.trim_end(), EVIDENCE_IN_AN_ERROR);
    let evidence: String = evidence.lines().map(|line| format!("  {line}\n")).collect();
    fault!(
        CheckFailed,
        NotLanded,
        "{item} has not landed: {why}.\n{evidence}To send it back: {say}"
    )
}

fn gate_and_land(
    workspace: &mut Workspace,
    target: Target,
    evidence: &mut Evidence,
) -> Result<Landed> {
    candidate::clear_up(workspace.ctx, &workspace.item)?;
    let mut proof = first_proof(workspace)?;
    workspace.save_proof(&proof)?;
    workspace.recover()?;
    let (before, landed) = match commit_leftovers(workspace) {
        Ok(before) => (Some(before), try_to_land(workspace, &mut proof, target, evidence)),
        Err(error) => (None, Err(error)),
    };
    if landed.is_err() && workspace.check_integrity().is_ok() {
        if let Some(before) = &before {
            put_back(workspace, before)?;
        }
        workspace.change_item(BuildChange::LandingGivenUp)?;
    }
    seal::release(workspace.ctx, &workspace.repo.key)?;
    landed
}

/// The person has seen the worktree, so its ignored files are theirs, and the gates may use them.
fn first_proof(workspace: &Workspace) -> Result<Proof> {
    match &workspace.item.build.landing {
        Some(of_killed_landing) => Ok(of_killed_landing.clone()),
        None => Ok(Proof { provided: workspace.git.ignored()?, ..Proof::default() }),
    }
}

fn commit_leftovers(workspace: &Workspace) -> Result<Before> {
    workspace.return_to_branch()?;
    let tip = workspace.tip()?;
    if !workspace.git.unresolved()?.is_empty() {
        return Err(not_landed(&workspace.item, "its worktree has unresolved conflicts", ""));
    }
    let staged = workspace.git.staged_tree()?;
    workspace.commit_leftovers()?;
    let pushed = workspace.item.build.pushed.clone();
    Ok(Before { tip, staged, with_leftovers: workspace.tip()?, pushed })
}

fn try_to_land(
    workspace: &mut Workspace,
    proof: &mut Proof,
    target: Target,
    evidence: &mut Evidence,
) -> Result<Landed> {
    let mut needs_gating = proof.gated.is_none();
    if !needs_gating {
        // The landing that was killed did not keep its evidence.
        evidence.gates = judge::gate_results(workspace, None);
        evidence.tests = judge::tests(workspace, &workspace.change()?)?;
    }
    for _ in 0..MOST_ROUNDS {
        if needs_gating {
            pass_gates(workspace, proof, evidence)?;
        }
        let request = Request {
            target,
            was_repaired: false,
            evidence: Some(evidence),
            review: None,
            profile: Profile::Standard,
        };
        let item = workspace.item.clone();
        match land::land(workspace, proof, &request)? {
            Outcome::Landed(landed) => return Ok(landed),
            Outcome::NeedsGating | Outcome::Overtaken => needs_gating = true,
            Outcome::Rejected(complaint) => return Err(rejected(&item, &complaint)),
            Outcome::Blocked(_, why) => refuse!(Blocked, "{item} has not landed: {why}"),
            Outcome::Refused(why) | Outcome::NotNow(why) => {
                return Err(fault!(Failed, NotLanded, "{item} has not landed: {why}"));
            }
        }
    }
    refuse!(BranchMoved, "the branch of {} keeps moving; land it again later", workspace.item)
}

fn pass_gates(workspace: &Workspace, proof: &mut Proof, evidence: &mut Evidence) -> Result<()> {
    let work = gate::inspect(workspace)?;
    if !workspace.item.build.has_judged(&work.head) {
        evidence.forget_earlier_work();
    }
    let earlier_proof = evidence.proof;
    if let Some(complaint) = judge::gate(workspace, &work, proof, evidence)? {
        return Err(rejected(&workspace.item, &complaint));
    }
    evidence.proof = earlier_proof;
    Ok(())
}

fn rejected(item: &Item, complaint: &Complaint) -> anyhow::Error {
    not_landed(item, &complaint.summary, &complaint.evidence)
}

fn put_back(workspace: &mut Workspace, before: &Before) -> Result<()> {
    // First, or a later push could overwrite commits that the branch no longer holds.
    workspace.change_item(BuildChange::RemoteBranchAt(before.pushed.clone()))?;
    if workspace.tip()? != before.with_leftovers {
        workspace.reset_to(&before.with_leftovers)?;
    }
    if before.with_leftovers != before.tip {
        workspace.git.uncommit(
            &workspace.checkout.branch,
            &before.with_leftovers,
            &before.staged,
        )?;
    }
    Ok(())
}
