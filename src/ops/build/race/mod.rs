//! `go --race`: an item is built several ways at once, each in a lane. The first lane to pass all
//! that is asked goes on to delivery, or else the best to its repairs. The others' work is saved.

mod lane;

use std::process::{Child, Command, Stdio};
use std::time::Duration;

use anyhow::Result;

pub(super) use self::lane::InLane;
use self::lane::LaneResult;
pub use self::lane::lane;
use super::ending::Ending;
use super::{PhaseResult, Pipeline};
use crate::model::build::cycle::Cycle;
use crate::model::build::words::{Speech, WordsKind};
use crate::model::build::{Phase, Role};
use crate::model::hold::Hold;
use crate::model::item::change::DialogueChange;
use crate::model::names::Named;
use crate::model::race::{self, Lane, Race, Standing};
use crate::model::trouble::{Cause, Part, Problem};
use crate::ops::queue;
use crate::ops::workspace::destroy::{self, Owner, Target};
use crate::schedule::agents::Assignment;
use crate::sys::process::{Process, ProcessSet};
use crate::sys::{env, files, process, wait};

pub const MOST_LANES: usize = 8;

struct RunningLane {
    number: u32,
    child: Child,
}

/// How the lanes' processes ended.
#[derive(Default)]
struct Finish {
    winner: Option<u32>,
    /// Those that were ended because it had won.
    stopped: Vec<u32>,
}

/// Returns once every lane has ended, or been ended.
fn wait_for_winner(mut running: Vec<RunningLane>) -> Result<Finish> {
    let mut finish = Finish::default();
    wait::until(Duration::MAX, || {
        for index in (0..running.len()).rev() {
            let Some(status) = running[index].child.try_wait()? else { continue };
            let ended = running.remove(index);
            if status.success() {
                finish.winner = Some(ended.number);
                break;
            }
        }
        anyhow::Ok((finish.winner.is_some() || running.is_empty()).then_some(()))
    })?;
    let mut losers = ProcessSet::default();
    for lane in running {
        finish.stopped.push(lane.number);
        losers.roots.push(Process::of(lane.child.id())?);
    }
    losers.end()?;
    Ok(finish)
}

impl Pipeline<'_> {
    pub(super) fn race(&mut self, count: usize) -> PhaseResult {
        self.clear_lanes()?;
        let lanes = self.line_up(count)?;
        let Some(first_agent) = lanes.first().map(|lane| lane.agent.clone()) else {
            return Err(Ending::Wait(Hold::NoAgent.because("no agent can build now")));
        };
        let messages = self.workspace.item.build.dialogue.messages.len();
        let said_before = self.ctx.store.words_of(self.workspace.item.id)?.len();
        let race = self.run_lanes(lanes)?;
        let next = match race.taken.and_then(|number| race.lane(number)) {
            Some(lane) => Some(self.take_over(lane)?),
            None => None,
        };
        for line in race.lines() {
            self.show(&line);
        }
        self.update_cycle(|cycle| cycle.race = Some(race))?;
        self.clear_lanes()?;

        if next.is_none() && !self.has_any_lane_answered()? {
            let reason = "every lane's agent failed";
            let subject = Part::Agent.of(first_agent);
            return Err(Ending::Problem(Problem::new(subject, Cause::AgentFailed, reason)));
        }
        self.workspace.change_item(DialogueChange::Read(messages))?;
        if let Some(next) = next {
            return next;
        }
        let mut said =
            self.ctx.store.words_of(self.workspace.item.id)?.into_iter().skip(said_before);
        match said.find(|words| words.kind == WordsKind::Report) {
            Some(report) => Err(Ending::Spoke(Speech::Report(report.text))),
            None => Ok(Phase::Gating),
        }
    }

    /// The builders that have no trouble, or one that this item probes, take the lanes in turn.
    fn line_up(&self, count: usize) -> Result<Vec<Lane>> {
        let agents = queue::agent_load(self.ctx)?;
        let item = &self.workspace.item;
        let mut builders = agents.candidates(&self.ctx.config, Assignment::of(item), Role::Build);
        builders.retain(|agent| {
            agents.trouble_of(&agent.name).is_none_or(|trouble| trouble.probe == Some(item.id))
        });
        let mut lanes = Vec::new();
        for (number, agent) in (0..).zip(builders.into_iter().cycle().take(count)) {
            lanes.push(Lane { number, agent: agent.name, standing: Standing::Undecided });
        }
        Ok(lanes)
    }

    fn run_lanes(&self, mut lanes: Vec<Lane>) -> Result<Race> {
        // Each lane finds its agent there.
        self.update_cycle(|cycle| cycle.race = Some(Race::of(lanes.clone())))?;
        let mut running = Vec::new();
        for &Lane { number, .. } in &lanes {
            running.push(RunningLane { number, child: self.start_lane(number)? });
        }
        let finish = wait_for_winner(running)?;
        self.workspace.check_integrity()?;
        for lane in &mut lanes {
            lane.standing = self.standing_of(lane.number, &finish)?;
        }
        Ok(Race::of(lanes))
    }

    fn start_lane(&self, number: u32) -> Result<Child> {
        let item = &self.workspace.item;
        let mut command = Command::new(env::sibling("ra-build")?);
        command.args(["lane", &item.id.to_string(), &number.to_string()]);
        command.args(["--effect-level", item.level.name()]);
        command.arg("--config").arg(&self.ctx.config.file);
        Ok(process::detach(&mut command).stdin(Stdio::null()).spawn()?)
    }

    fn standing_of(&self, number: u32, finish: &Finish) -> Result<Standing> {
        Ok(match self.result_of(number)?.map(|result| result.standing) {
            // It passed too, a moment later.
            Some(Standing::Won) if finish.winner.is_some_and(|winner| winner != number) => {
                Standing::Stopped
            }
            Some(standing) => standing,
            None if finish.stopped.contains(&number) => Standing::Stopped,
            None if self.work_of(number)?.is_some() => Standing::Unfinished,
            None => Standing::NoWork,
        })
    }

    /// `None` for a lane whose work was not judged.
    fn result_of(&self, number: u32) -> Result<Option<LaneResult>> {
        let file = self.ctx.config.state.session(&self.session_id).lane_result(number);
        Ok(files::read(&file)?.map(|bytes| serde_json::from_slice(&bytes)).transpose()?)
    }

    /// The lane's last commit, if it has made any.
    fn work_of(&self, number: u32) -> Result<Option<String>> {
        let own = &self.workspace.checkout;
        let tip = self.workspace.git.tip(&race::checkout_of(own, number).branch)?;
        Ok(tip.filter(|tip| *tip != own.base_commit))
    }

    /// Makes the lane's work, and all that is known of it, the item's own. Gives what comes next.
    fn take_over(&mut self, lane: &Lane) -> Result<PhaseResult> {
        if let Some(tip) = self.work_of(lane.number)? {
            self.workspace.reset_to(&tip)?;
        }
        self.change_builder(lane.agent.clone())?;
        let Some(LaneResult { mut attempt, strike, cycle, .. }) = self.result_of(lane.number)?
        else {
            return Ok(Ok(Phase::Gating));
        };
        self.update_cycle(|own| *own = Cycle { level: own.level, ..cycle })?;
        // These are paths of the item's own worktree.
        attempt.proof.provided = self.attempt.proof.provided.clone();
        self.attempt = attempt;
        self.keep_evidence()?;
        Ok(match strike {
            Some(complaint) => Err(Ending::Strike(complaint)),
            None => Ok(self.attempt.phase),
        })
    }

    fn has_any_lane_answered(&self) -> Result<bool> {
        let calls = self.ctx.store.calls_of(self.workspace.item.id)?;
        Ok(calls
            .iter()
            .any(|call| call.cycle_id == self.attempt.cycle_id && call.is_finished_build()))
    }

    /// Removes every lane. The work of each is saved, unless the item's branch has it.
    fn clear_lanes(&self) -> Result<()> {
        let repo = &self.workspace.repo;
        let owner = Owner::Lane(&self.workspace.item);
        for number in (0..).take(MOST_LANES) {
            files::remove(&self.ctx.config.state.session(&self.session_id).lane_result(number))?;
            let checkout = &race::checkout_of(&self.workspace.checkout, number);
            if checkout.path.exists() {
                destroy::discard(self.ctx, Target { repo, owner, checkout })?;
            }
        }
        Ok(())
    }
}
