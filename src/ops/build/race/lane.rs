//! One lane of a race: a process that builds the item in a worktree of its own, and has the work
//! judged by the pipeline's own phases.
//!
//! All lanes share one item and one cycle, so each changes only its own copies of them. It leaves
//! those in a file, for the race to take up.

use std::cell::RefCell;

use anyhow::{Context, Result};
use serde::{Deserialize, Serialize};

use crate::model::build::cycle::{AgentCall, Cycle};
use crate::model::build::words::WordsKind;
use crate::model::build::{Attempt, Complaint, Phase, Role};
use crate::model::id::ItemId;
use crate::model::race::{self, Standing};
use crate::ops::Ctx;
use crate::ops::build::Pipeline;
use crate::ops::build::ending::Ending;
use crate::ops::workspace::steps;
use crate::sys::files;

/// What a pipeline has that is a lane.
pub struct InLane {
    pub number: u32,
    pub cycle: RefCell<Cycle>,
}

/// Where a lane has left things.
#[derive(Serialize, Deserialize)]
pub struct LaneResult {
    pub standing: Standing,
    /// Its phase is the one to go on from.
    pub attempt: Attempt,
    /// The complaint, if no repair is allowed.
    pub strike: Option<Complaint>,
    pub cycle: Cycle,
}

/// One lane's whole work. Says whether it passed all that is asked.
pub fn lane(ctx: &Ctx, id: ItemId, number: u32, show: &dyn Fn(&str)) -> Result<bool> {
    let ctx = &ctx.about(&ctx.store.item(id)?);
    let show = |line: &str| show(&format!("[lane {number}] {line}"));
    let mut pipeline = Pipeline::open(ctx, id, &show)?;
    let agent = pipeline.move_into_lane(number)?;
    if !pipeline.build_in_lane(&agent)? {
        return Ok(false);
    }
    let result = pipeline.judge_in_lane()?;
    let file = ctx.config.state.session(&pipeline.session_id).lane_result(number);
    files::replace(&file, serde_json::to_vec(&result)?)?;
    Ok(result.standing == Standing::Won)
}

impl Pipeline<'_> {
    /// Makes the lane's worktree, and this process's workspace that one. Gives the lane's agent.
    fn move_into_lane(&mut self, number: u32) -> Result<String> {
        let cycle_id = self.attempt.cycle_id.context("no race is under way")?;
        let cycle = self.ctx.store.find_cycle(cycle_id)?.context("the race has no cycle")?;
        let lane = cycle.race.as_ref().and_then(|race| race.lane(number));
        let agent = lane.context("the race has no such lane")?.agent.clone();
        self.lane = Some(InLane { number, cycle: RefCell::new(cycle) });
        self.workspace.is_lane = true;
        self.change_builder(agent.clone())?;

        let workspace = &mut self.workspace;
        let mut checkout = race::checkout_of(&workspace.checkout, number);
        checkout.base_commit = workspace.git.head()?;
        let own_branch = format!("`{}`", workspace.checkout.branch);
        self.prompts.prompt =
            self.prompts.prompt.replace(&own_branch, &format!("`{}`", checkout.branch));
        self.ctx.ports.git(&workspace.repo).add_worktree(&checkout, true)?;
        steps::post_create(self.ctx, &workspace.repo, &workspace.item, &checkout)?;
        workspace.git = workspace.git.within(&checkout.path);
        workspace.checkout = checkout;
        self.attempt.proof.provided = workspace.git.ignored()?;
        Ok(agent)
    }

    /// Says whether there is finished work to judge.
    fn build_in_lane(&mut self, agent: &str) -> Result<bool> {
        // No lane could wait for an answer while the others go on.
        let called = self.caller().call(Role::Build, agent, &self.build_prompt(false)?)?;
        self.workspace.check_integrity()?;
        self.workspace.save_vanished_stashes()?;
        self.workspace.commit_leftovers()?;
        if called.result.failure.is_some() {
            self.keep_last_words(&called, WordsKind::Unused)?;
            return Ok(false);
        }
        self.caller().accept(&called, AgentCall::FINISHED)?;
        let statement = self.keep_builders_words(&called)?;
        Ok(statement.is_none() && !self.workspace.change()?.paths.is_empty())
    }

    /// Goes through the gates and the review, and stops short of any repair.
    fn judge_in_lane(&mut self) -> Result<LaneResult> {
        self.attempt.phase = Phase::Gating;
        let mut strike = None;
        let standing = loop {
            let (next, if_sent_back, if_cut_short) = match self.attempt.phase {
                Phase::Gating => (self.gate(), Standing::FailedGates, Standing::Unfinished),
                Phase::Reviewing => (self.review(), Standing::Blocked, Standing::Unreviewed),
                _ => break Standing::Won,
            };
            match next {
                Ok(Phase::Fixing) => {
                    self.attempt.phase = Phase::Fixing;
                    break if_sent_back;
                }
                Ok(next) => self.attempt.phase = next,
                Err(Ending::Strike(complaint)) => {
                    strike = Some(complaint);
                    break if_sent_back;
                }
                // If this work is taken, the phase is done again, and what stops it is told then.
                Err(_) => break if_cut_short,
            }
        };
        let evidence = &self.attempt.evidence;
        let lane = self.lane.as_ref().context("this is no lane")?;
        Ok(LaneResult {
            standing: evidence.as_ref().map_or(standing, |evidence| standing.given(evidence)),
            attempt: self.attempt.clone(),
            strike,
            cycle: lane.cycle.borrow().clone(),
        })
    }
}
