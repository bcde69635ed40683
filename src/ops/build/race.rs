//! `go --race`: an item is built several ways at once, each lane a process in a worktree of its
//! own. The first to pass the gates goes on to review and delivery, and the others' work is saved.

use std::process::{Child, Command, Stdio};
use std::time::Duration;

use anyhow::Result;

use super::ending::Ending;
use super::{Pipeline, Step};
use crate::model::build::blame::Cause;
use crate::model::build::{Phase, Role};
use crate::model::item::{Checkout, ItemId};
use crate::model::names::Named;
use crate::ops::Ctx;
use crate::ops::cleanup::rescue;
use crate::ops::dispatch::steps;
use crate::sys::process::{Process, ProcessSet};
use crate::sys::{env, files, process, wait};

pub const MOST_LANES: usize = 8;

impl Pipeline<'_> {
    fn lane(&self, number: usize) -> Checkout {
        let path = self
            .checkout
            .path
            .with_file_name(format!(".{}.lane-{number}.tmp", files::name(&self.checkout.path)));
        Checkout {
            path,
            branch: format!("{}.lane-{number}", self.checkout.branch),
            ..self.checkout.clone()
        }
    }

    pub(super) fn race(&mut self) -> Step {
        let lanes = self.item.build.run.as_ref().map_or(1, |run| run.lanes);
        let clone = self.ctx.ports.git(&self.repo);
        self.clear_lanes(None)?;
        let mut running = (0..lanes)
            .map(|number| Ok((number, self.start_lane(number)?)))
            .collect::<Result<Vec<_>>>()?;
        let winner = wait::until(Duration::MAX, || {
            for index in (0..running.len()).rev() {
                if let Some(status) = running[index].1.try_wait()? {
                    let (number, _) = running.remove(index);
                    if status.success() {
                        return anyhow::Ok(Some(Some(number)));
                    }
                }
            }
            Ok(running.is_empty().then_some(None))
        })?;
        ProcessSet {
            roots: running
                .iter()
                .map(|(_, child)| Process::of(child.id()))
                .collect::<Result<_, _>>()?,
            ..ProcessSet::default()
        }
        .end()?;
        self.check_integrity()?;
        // With no winner, any lane's work is the place to begin repairs.
        let mut tips = Vec::new();
        for number in winner.flatten().into_iter().chain(0..lanes) {
            tips.extend(
                clone
                    .tip(&self.lane(number).branch)?
                    .filter(|tip| *tip != self.checkout.base_commit)
                    .map(|tip| (number, tip)),
            );
        }
        if let Some((number, tip)) = tips.first() {
            self.put_back(tip)?;
            let builder = self.lane_agent(*number)?;
            self.update_cycle(|cycle| cycle.agent = builder.clone().unwrap_or_default())?;
            self.item = self.ctx.store.update_item(self.item.id, |item| {
                item.build.builder = builder.or(item.build.builder.take())
            })?;
        }
        self.clear_lanes(tips.first().map(|(number, _)| *number))?;
        let has_answered = self.ctx.store.calls_of(self.item.id)?.iter().any(|call| {
            call.cycle_id == Some(self.attempt.cycle_id)
                && call.result.as_deref() == Some("finished")
        });
        if tips.is_empty() && !has_answered {
            Err(Ending::OutsideFailure(Cause::AgentFailed, "every lane's agent failed".into()))
        } else {
            Ok(Phase::Gating)
        }
    }

    fn lane_agent(&self, number: usize) -> Result<Option<String>> {
        let roster = self.ctx.view().roster()?;
        let mut cast = self.ctx.view().cast(&self.item, Role::Build)?;
        cast.retain(|agent| roster.suspension(&agent.name).is_none());
        Ok(cast.into_iter().map(|agent| agent.name).cycle().nth(number))
    }

    fn start_lane(&self, number: usize) -> Result<Child> {
        let mut command = Command::new(env::sibling("ra-build")?);
        command
            .args([
                "lane",
                &self.item.id.to_string(),
                &number.to_string(),
                "--effect-level",
                self.item.level.name(),
                "--config",
            ])
            .arg(&self.ctx.config.file);
        Ok(process::detach(&mut command).stdin(Stdio::null()).spawn()?)
    }

    fn clear_lanes(&self, taken: Option<usize>) -> Result<()> {
        let clone = self.ctx.ports.git(&self.repo);
        for (number, lane) in (0..MOST_LANES)
            .map(|number| (number, self.lane(number)))
            .filter(|(_, lane)| lane.path.exists())
        {
            if taken != Some(number) && !clone.is_half_made(&lane.path)? {
                rescue::save(self.ctx, &clone, None, &lane, &clone.survey(&lane.path)?, true)?;
            }
            clone.remove_worktree(&lane.path)?;
            clone
                .tip(&lane.branch)?
                .iter()
                .try_for_each(|tip| clone.delete_branch(&lane.branch, tip))?;
        }
        Ok(())
    }

    fn run_lane(&mut self, number: usize) -> Step<bool> {
        let Some(agent) = self.lane_agent(number)? else { return Ok(false) };
        let lane = Checkout { base_commit: self.git.head()?, ..self.lane(number) };
        self.prompts.prompt = self
            .prompts
            .prompt
            .replace(&format!("`{}`", self.checkout.branch), &format!("`{}`", lane.branch));
        self.ctx.ports.git(&self.repo).add_worktree(&lane, true)?;
        steps::run(self.ctx, &self.repo, &self.item, &lane)?;
        (self.git, self.checkout) = (self.git.within(&lane.path), lane);
        self.attempt.provided = self.git.ignored()?;
        let called = self.stage().call(Role::Build, &agent, &self.build_brief()?)?;
        self.check_integrity()?;
        self.commit_leftovers()?;
        if called.result.failure.is_some() {
            return Ok(false);
        }
        self.stage().accept(&called, "finished")?;
        let change = self.change()?;
        Ok(!change.paths.is_empty()
            && self.forbidden_paths(&change).is_none()
            && self.run_gates(&self.git.head()?)?.is_none())
    }
}

/// One lane's whole work. Says whether it passed the gates.
pub fn lane(ctx: &Ctx, id: ItemId, number: usize, show: &dyn Fn(&str)) -> Result<bool> {
    let ctx = &ctx.about(&ctx.store.item(id)?);
    let show = |line: &str| show(&format!("[lane {number}] {line}"));
    Pipeline::open(ctx, id, &show)?.run_lane(number).or_else(|ending| match ending {
        Ending::OutsideFailure(_, reason) | Ending::Compromised(reason) => {
            Err(anyhow::anyhow!(reason))
        }
        _ => Ok(false),
    })
}
