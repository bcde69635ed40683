//! Merging an item's work into the base. The base only ever moves, by compare-and-set, to a commit
//! whose tree has passed the gates.
//!
//! Items wait in the merge queue, and each is gated on top of those ahead while it waits. A verdict
//! counts only once they have all landed. Until then it costs the item nothing, and moves no branch.

mod candidate;

use anyhow::Result;
use serde_json::json;

use self::candidate::{Candidate, Footing, Plan};
use super::{Landed, Outcome, Request, stop_at_branch};
use crate::audit::Record;
use crate::model::build::{CommitRange, Complaint, Proof};
use crate::model::item::change::BuildChange;
use crate::model::merge_queue::{Gates, Stage};
use crate::ops::gate;
use crate::ops::merge_queue::{self, Place};
use crate::ops::workspace::Workspace;
use crate::ports::Reach;
use crate::ports::git::{BaseMove, Moved};
use crate::sys::lock::Lock;

/// How often someone outside the queue may move the base under a merge, before that waits for a
/// quieter moment.
const MOST_RACES: usize = 5;

enum Round {
    Over(Outcome),
    /// One who was ahead has not landed as it was built on.
    QueueChanged,
    BaseMoved,
}

/// What became of the work on top of one commit.
enum Verdict {
    Conflicts,
    Failed(Candidate, Complaint),
    Passed(Candidate),
}

pub fn merge(workspace: &mut Workspace, proof: &mut Proof, request: &Request) -> Result<Outcome> {
    workspace.check_integrity()?;
    if let Some(outcome) = settle_earlier_try(workspace, proof)? {
        return Ok(outcome);
    }
    let outcome = go_through_queue(workspace, proof, request);
    if outcome.is_ok() || workspace.check_integrity().is_ok() {
        workspace.leave_candidate()?;
    }
    outcome
}

/// One that was killed may have moved the base already.
fn settle_earlier_try(workspace: &Workspace, proof: &mut Proof) -> Result<Option<Outcome>> {
    let Some(unmarked) = &proof.unmarked else { return Ok(None) };
    if let Some(delivered) = &workspace.item.build.delivered {
        let base_commit = match fetch_base(workspace)? {
            Ok(commit) => commit,
            Err(not_now) => return Ok(Some(not_now)),
        };
        if workspace.git.is_ancestor(&delivered.to, &base_commit)? {
            return Ok(Some(merged(workspace.base(), &delivered.to)));
        }
    }
    if let Some(marked) = proof.marked.take()
        && workspace.tip()? == marked
    {
        workspace.replace_tip(&marked, unmarked)?;
    }
    Ok(None)
}

fn go_through_queue(
    workspace: &mut Workspace,
    proof: &mut Proof,
    request: &Request,
) -> Result<Outcome> {
    let place = merge_queue::join(workspace.ctx, &workspace.item)?;
    let mut races = 0;
    while races < MOST_RACES {
        match try_once(workspace, proof, request, &place)? {
            Round::Over(outcome) => return Ok(outcome),
            Round::QueueChanged => note(workspace, "what was ahead of it has changed")?,
            Round::BaseMoved => {
                note(workspace, "the base has moved")?;
                races += 1;
            }
        }
        place.announce(&Stage::Preparing)?;
        workspace.leave_candidate()?;
    }
    Ok(Outcome::NotNow(format!("{} keeps moving", workspace.base())))
}

fn note(workspace: &Workspace, why: &str) -> Result<()> {
    (workspace.show)(&format!("{why}, so it is put on top again"));
    let record = Record::new("merge.again").item(workspace.item.id);
    workspace.ctx.log.event(record.with(json!({"reason": why})))
}

fn try_once(
    workspace: &mut Workspace,
    proof: &mut Proof,
    request: &Request,
    place: &Place,
) -> Result<Round> {
    let ahead = place.foundation()?;
    workspace.check_integrity()?;
    let is_first = ahead.is_none();
    let onto = match ahead.map_or_else(|| fetch_base(workspace), |commit| Ok(Ok(commit)))? {
        Ok(commit) => commit,
        Err(not_now) => return Ok(Round::Over(not_now)),
    };
    if !is_first {
        (workspace.show)("it waits to merge, on top of those ahead of it in the queue");
        let record = Record::new("merge.queued").item(workspace.item.id);
        workspace.ctx.log.event(record.with(json!({"onto": onto})))?;
    }
    let mut tip = workspace.tip()?;
    // An item that was split has no work, and was never gated.
    let is_gated = proof.gated.as_ref().is_none_or(|gated| *gated == tip);
    if !is_gated && proof.unmarked.as_ref() != Some(&tip) {
        return Ok(Round::Over(Outcome::NeedsGating));
    }
    let footing = Footing::of(workspace, &tip, &onto)?;
    if let Footing::Elsewhere { dropped } = &footing {
        workspace.reset_to(&tip)?;
        if let Some(flat) = workspace.flatten_merges(&onto, dropped.as_deref())? {
            tip = flat;
            proof.unmarked = Some(tip.clone());
        }
    }

    let plan = Plan { tip: &tip, onto: &onto, footing: &footing, as_one: request.was_repaired };
    let verdict = judge(workspace, proof, place, &plan)?;
    if !is_first {
        if !place.wait_for_turn(&onto)? {
            return Ok(Round::QueueChanged);
        }
        workspace.check_integrity()?;
        match fetch_base(workspace)? {
            Ok(base_commit) if base_commit == onto => {}
            Ok(_) => return Ok(Round::QueueChanged),
            Err(not_now) => return Ok(Round::Over(not_now)),
        }
    }
    // A person may have committed while it waited.
    if workspace.tip()? != tip {
        return Ok(Round::Over(Outcome::NeedsGating));
    }
    act_on(verdict, workspace, proof, &tip, onto)
}

/// The base's commit now, or the outcome of a merge that cannot learn it.
fn fetch_base(workspace: &Workspace) -> Result<Result<String, Outcome>> {
    if let Err(error) = workspace.git.fetch_quietly(workspace.base()) {
        return Ok(Err(Outcome::NotNow(format!("{error:#}"))));
    }
    Ok(Ok(workspace.git.base_commit(workspace.base())?))
}

fn judge(workspace: &Workspace, proof: &mut Proof, place: &Place, plan: &Plan) -> Result<Verdict> {
    let onto = plan.onto;
    let Some(candidate) = candidate::build(workspace, plan)? else {
        place.announce(&Stage::Conflicts { onto: onto.into() })?;
        workspace.leave_candidate()?;
        return Ok(Verdict::Conflicts);
    };
    let commit = candidate.commit.clone();
    let built = |gates| Stage::Built { onto: onto.into(), commit: commit.clone(), gates };
    place.announce(&built(Gates::Running))?;
    let (gates, verdict) = match gate::run_on(workspace, &commit, proof)? {
        Some(complaint) => (Gates::Failed, Verdict::Failed(candidate, complaint)),
        None => (Gates::Passed, Verdict::Passed(candidate)),
    };
    place.announce(&built(gates))?;
    Ok(verdict)
}

/// The item is first, and `base_commit` is what the verdict was reached on.
fn act_on(
    verdict: Verdict,
    workspace: &mut Workspace,
    proof: &mut Proof,
    tip: &str,
    base_commit: String,
) -> Result<Round> {
    let base = workspace.base().to_owned();
    let complaint = match verdict {
        Verdict::Conflicts => Complaint::conflict(base_commit, &format!("the base, {base}")),
        Verdict::Failed(candidate, complaint) => {
            // Its agent must see what the gates saw.
            workspace.reset_to(&candidate.work)?;
            proof.unmarked = None;
            let summary = format!("on top of the newest {base}, {}", complaint.summary);
            Complaint { summary, ..complaint }
        }
        Verdict::Passed(Candidate { work, commit }) => {
            proof.unmarked = Some(work.clone());
            workspace.ctx.store.write(|| {
                workspace.save_proof(proof)?;
                let range = CommitRange { from: base_commit.clone(), to: commit.clone() };
                workspace.change_item(BuildChange::Delivering(range))
            })?;
            if work != tip {
                workspace.reset_to(&work)?;
            }
            return move_base(workspace, &base_commit, &commit);
        }
    };
    Ok(Round::Over(Outcome::Rejected(complaint)))
}

fn move_base(workspace: &mut Workspace, from: &str, to: &str) -> Result<Round> {
    let ctx = workspace.ctx;
    let base = workspace.base().to_owned();
    let _alone = Lock::take(&ctx.config.state.merge_lock(&workspace.repo.key))?;
    let record = Record::new("git.merge").item(workspace.item.id).target(&base);
    let record = record.with(json!({"from": from, "to": to}));
    let wanted = BaseMove { base: &base, from, to, backlog: ctx.config.backlog(&workspace.repo) };
    let moved = ctx.ports.effect(Reach::Outward, record, |_| workspace.git.move_base(wanted))?;
    Ok(Round::Over(match moved {
        Some(Moved::Stale) => return Ok(Round::BaseMoved),
        None => stop_at_branch(workspace)?,
        Some(Moved::Yes) => merged(&base, to),
        Some(Moved::Refused(why)) => Outcome::Refused(why),
        Some(Moved::NotNow(why)) => Outcome::NotNow(why),
    }))
}

fn merged(base: &str, commit: &str) -> Outcome {
    Outcome::Landed(Landed::Merged { reason: format!("it is merged into {base} as {commit:.12}") })
}
