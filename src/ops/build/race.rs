//! `go --race`: an item is built several ways at once, each lane a process in a worktree of its
//! own. The first to pass the gates goes on to review and delivery, and the others' work is saved.

use std::process::{Child, Command, Stdio};
use std::time::Duration;

use anyhow::Result;

use super::ending::Ending;
use super::{PhaseResult, Pipeline};
use crate::model::build::cycle::AgentCall;
use crate::model::build::words::{Speech, WordsKind};
use crate::model::build::{Phase, Role};
use crate::model::hold::Hold;
use crate::model::id::ItemId;
use crate::model::item::Checkout;
use crate::model::item::change::DialogueChange;
use crate::model::names::Named;
use crate::model::trouble::{Cause, Part, Problem};
use crate::ops::workspace::destroy::{self, Owner, Target};
use crate::ops::workspace::steps;
use crate::ops::{Ctx, gate, queue};
use crate::schedule::agents::Assignment;
use crate::sys::process::{Process, ProcessSet};
use crate::sys::{env, files, process, wait};

pub const MOST_LANES: usize = 8;

/// One lane's whole work. Says whether it passed the gates.
pub fn lane(ctx: &Ctx, id: ItemId, number: usize, show: &dyn Fn(&str)) -> Result<bool> {
    let ctx = &ctx.about(&ctx.store.item(id)?);
    let show = |line: &str| show(&format!("[lane {number}] {line}"));
    Pipeline::open(ctx, id, &show)?.run_lane(number)
}

struct RunningLane {
    number: usize,
    child: Child,
}

/// The first lane to pass, once all the others have been ended. `None` if none passes.
fn wait_for_winner(mut running: Vec<RunningLane>) -> Result<Option<usize>> {
    let mut winner = None;
    wait::until(Duration::MAX, || {
        for index in (0..running.len()).rev() {
            let Some(status) = running[index].child.try_wait()? else { continue };
            let ended = running.remove(index);
            if status.success() {
                winner = Some(ended.number);
                break;
            }
        }
        anyhow::Ok((winner.is_some() || running.is_empty()).then_some(()))
    })?;
    let mut losers = ProcessSet::default();
    for lane in running {
        losers.roots.push(Process::of(lane.child.id())?);
    }
    losers.end()?;
    Ok(winner)
}

impl Pipeline<'_> {
    pub(super) fn race(&mut self, lanes: usize) -> PhaseResult {
        self.clear_lanes()?;
        let messages = self.workspace.item.build.dialogue.messages.len();
        let said_before = self.ctx.store.words_of(self.workspace.item.id)?.len();
        let mut running = Vec::new();
        for number in 0..lanes {
            running.push(RunningLane { number, child: self.start_lane(number)? });
        }
        let winner = wait_for_winner(running)?;
        self.workspace.check_integrity()?;

        // With no winner, any lane's work is the place to begin repairs.
        let taken = self.take_first_with_work(winner.into_iter().chain(0..lanes))?;
        self.clear_lanes()?;
        if taken.is_none() && !self.has_any_lane_answered()? {
            let Some(agent) = self.lane_agent(0)? else {
                return Err(Ending::Wait(Hold::NoAgent.because("no agent can build now")));
            };
            let reason = "every lane's agent failed";
            return Err(Ending::Problem(Problem::new(
                Part::Agent.of(agent),
                Cause::AgentFailed,
                reason,
            )));
        }
        self.workspace.change_item(DialogueChange::Read(messages))?;
        let mut said =
            self.ctx.store.words_of(self.workspace.item.id)?.into_iter().skip(said_before);
        match said.find(|words| words.kind == WordsKind::Report) {
            Some(report) if taken.is_none() => Err(Ending::Spoke(Speech::Report(report.text))),
            _ => Ok(Phase::Gating),
        }
    }

    /// Makes the work of the first of these lanes that has any the item's own. Gives that lane.
    fn take_first_with_work(
        &mut self,
        lanes: impl Iterator<Item = usize>,
    ) -> Result<Option<usize>> {
        for number in lanes {
            let Some(tip) = self.workspace.git.tip(&self.lane_checkout(number).branch)? else {
                continue;
            };
            if tip == self.workspace.checkout.base_commit {
                continue;
            }
            self.workspace.reset_to(&tip)?;
            if let Some(agent) = self.lane_agent(number)? {
                self.change_builder(agent)?;
            }
            return Ok(Some(number));
        }
        Ok(None)
    }

    fn has_any_lane_answered(&self) -> Result<bool> {
        let calls = self.ctx.store.calls_of(self.workspace.item.id)?;
        Ok(calls
            .iter()
            .any(|call| call.cycle_id == self.attempt.cycle_id && call.is_finished_build()))
    }

    fn lane_checkout(&self, number: usize) -> Checkout {
        let own = &self.workspace.checkout;
        let name = format!(".{}.lane-{number}.tmp", files::name(&own.path));
        let branch = format!("{}.lane-{number}", own.branch);
        Checkout { path: own.path.with_file_name(name), branch, ..own.clone() }
    }

    /// The builders that have no trouble, or one that this item probes, take the lanes in turn.
    fn lane_agent(&self, number: usize) -> Result<Option<String>> {
        let agents = queue::agent_load(self.ctx)?;
        let item = &self.workspace.item;
        let work = Assignment::of(item);
        let mut builders = agents.candidates(&self.ctx.config, work, Role::Build);
        builders.retain(|agent| {
            agents.trouble_of(&agent.name).is_none_or(|trouble| trouble.probe == Some(item.id))
        });
        Ok(builders.into_iter().cycle().nth(number).map(|agent| agent.name))
    }

    fn start_lane(&self, number: usize) -> Result<Child> {
        let item = &self.workspace.item;
        let mut command = Command::new(env::sibling("ra-build")?);
        command.args(["lane", &item.id.to_string(), &number.to_string()]);
        command.args(["--effect-level", item.level.name()]);
        command.arg("--config").arg(&self.ctx.config.file);
        Ok(process::detach(&mut command).stdin(Stdio::null()).spawn()?)
    }

    /// Removes every lane. The work of each is saved, unless the item's branch has it.
    fn clear_lanes(&self) -> Result<()> {
        let repo = &self.workspace.repo;
        let owner = Owner::Lane(&self.workspace.item);
        for number in 0..MOST_LANES {
            let lane = self.lane_checkout(number);
            if !lane.path.exists() {
                continue;
            }
            destroy::discard(self.ctx, Target { repo, owner, checkout: &lane })?;
        }
        Ok(())
    }

    /// Says whether the lane's work passed the gates.
    fn run_lane(&mut self, number: usize) -> Result<bool> {
        let Some(agent) = self.lane_agent(number)? else { return Ok(false) };
        self.move_into_lane(number)?;
        // No lane could wait for an answer while the others go on.
        let called = self.caller().call(Role::Build, &agent, &self.build_prompt(false)?)?;
        self.workspace.check_integrity()?;
        self.workspace.commit_leftovers()?;
        if called.result.failure.is_some() {
            self.keep_last_words(&called, WordsKind::Unused)?;
            return Ok(false);
        }
        self.caller().accept(&called, AgentCall::FINISHED)?;
        if self.keep_builders_words(&called)?.is_some() {
            return Ok(false);
        }
        let work = gate::inspect(&self.workspace)?;
        if work.change.paths.is_empty() {
            return Ok(false);
        }
        Ok(gate::judge(&self.workspace, &work, &mut self.attempt.proof)?.is_none())
    }

    /// Makes the lane's worktree, and this process's workspace that one.
    fn move_into_lane(&mut self, number: usize) -> Result<()> {
        let lane =
            Checkout { base_commit: self.workspace.git.head()?, ..self.lane_checkout(number) };
        let workspace = &mut self.workspace;
        let own_branch = format!("`{}`", workspace.checkout.branch);
        self.prompts.prompt =
            self.prompts.prompt.replace(&own_branch, &format!("`{}`", lane.branch));
        self.ctx.ports.git(&workspace.repo).add_worktree(&lane, true)?;
        steps::post_create(self.ctx, &workspace.repo, &workspace.item, &lane)?;
        workspace.git = workspace.git.within(&lane.path);
        workspace.checkout = lane;
        self.attempt.proof.provided = workspace.git.ignored()?;
        Ok(())
    }
}
