//! Unattended mode. `ra-build pipeline` takes one attempt at one item through its phases, inside an
//! ordinary session. It calls agents, and leaves the judging to `gate` and the delivery to `land`.
//!
//! Each phase ends by saving which comes next, and can be done again from its start, so a killed
//! pipeline loses one phase at most. The pipeline moves its item itself; a session that ends with
//! its item still active was killed.

mod ask;
pub mod combined_review;
mod deliver;
mod ending;
mod evidence;
pub mod race;
mod review;
mod roles;
mod words;

use std::time::Instant;

use anyhow::{Context, Result, anyhow};
use serde_json::json;

use self::ending::Ending;
use self::race::InLane;
use super::agents::Caller;
use super::workspace::Workspace;
use super::{Ctx, runs, sessions};
use crate::audit::Record;
use crate::model::build::cycle::{Cycle, CycleStart};
use crate::model::build::role_prompts::TaskPrompts;
use crate::model::build::{Attempt, Complaint, Mode, Phase, Profile, change};
use crate::model::follow::Feedback;
use crate::model::hold::Hold;
use crate::model::id::{ItemId, SessionId};
use crate::model::item::State;
use crate::model::item::change::BuildChange;
use crate::model::time::Time;
use crate::store::sessions::Session;
use crate::sys::{env, files, process};

/// A phase gives the next one, or ends the session. With `?`, an error ends it too.
type PhaseResult<T = Phase> = Result<T, Ending>;

struct Pipeline<'a> {
    ctx: &'a Ctx,
    workspace: Workspace<'a>,
    attempt: Attempt,
    prompts: TaskPrompts,
    session_id: SessionId,
    started_at: Time,
    lane: Option<InLane>,
}

/// `show` is given a line for each thing that happens.
pub fn pipeline(ctx: &Ctx, id: ItemId, show: &dyn Fn(&str)) -> Result<()> {
    let ctx = &ctx.about(&ctx.store.item(id)?);
    process::adopt_orphans()?;
    let mut pipeline = Pipeline::open(ctx, id, show)?;
    let ending = pipeline.run();
    pipeline.end(ending)
}

impl<'a> Pipeline<'a> {
    fn open(ctx: &'a Ctx, id: ItemId, show: &'a dyn Fn(&str)) -> Result<Pipeline<'a>> {
        let own = env::var(Session::MARK).map(SessionId);
        let session = match ctx.store.open_session_of(id)? {
            Some(session) if Some(&session.id) == own.as_ref() => session,
            _ => {
                return Err(misuse!(
                    "a pipeline runs inside its item's session; `robot-army go` starts one"
                ));
            }
        };
        // That this runs is all the confirmation that the session needs.
        sessions::activate(ctx, &session)?;
        let workspace = Workspace::open(ctx, ctx.store.item(id)?, Some(session.id.clone()), show)?;
        let prompts = files::read(&ctx.config.state.session(&session.id).task())?;
        let prompts = prompts.context("the session has no task")?;
        Ok(Pipeline {
            ctx,
            attempt: workspace.item.build.attempt.clone().unwrap_or_default(),
            workspace,
            prompts: serde_json::from_slice(&prompts)?,
            session_id: session.id,
            started_at: Time::now(),
            lane: None,
        })
    }

    fn run(&mut self) -> Ending {
        if let Err(error) = self.get_ready() {
            return error.into();
        }
        loop {
            if let Err(ending) = self.run_phase() {
                return ending;
            }
        }
    }

    /// Clears up after a pipeline that was killed, and begins a cycle if none is open.
    fn get_ready(&mut self) -> Result<()> {
        let workspace = &self.workspace;
        workspace.recover()?;
        if self.attempt.cycle_id.is_some() {
            return Ok(());
        }
        match workspace.item.follow_up.pending.clone() {
            Some(feedback) => self.begin_follow_up(feedback),
            None => self.begin_cycle(),
        }
    }

    fn run_phase(&mut self) -> PhaseResult<()> {
        let phase = self.attempt.phase;
        let start = Instant::now();
        self.workspace.item = runs::enter(self.ctx, &self.workspace.item, phase, None)?;
        let state = self.workspace.item.state;
        if state != State::Active {
            let reason = format!("it is {state} already, so nothing more is built or delivered");
            return Err(Ending::Wait(Hold::NotLabelled.because(reason)));
        }
        if self.workspace.item.build.must_read_before(phase) {
            self.attempt.complaint = Some(Complaint::unread_message());
            self.attempt.phase = Phase::Fixing;
            return Ok(self.save()?);
        }
        self.show(&format!("== {phase}"));
        let next = match phase {
            Phase::Pending => self.catch_up(),
            Phase::Designing => self.design(),
            Phase::Gating => self.gate(),
            Phase::Reviewing => self.review(),
            Phase::Fixing => self.fix(),
            Phase::Merging => self.land(),
            Phase::Building => self.build(),
            Phase::Merged | Phase::Published | Phase::Failed | Phase::Blocked | Phase::Paused => {
                Err(anyhow!("its attempt is saved as {phase}, which is no phase to go on from")
                    .into())
            }
        };
        self.ctx.store.write(|| {
            let ms = start.elapsed().as_millis() as u64;
            self.update_cycle(|cycle| cycle.phases.push((phase, ms)))?;
            if let Ok(next) = next {
                self.attempt.phase = next;
                self.workspace.change_item(BuildChange::PhaseFinished)?;
            }
            self.save()
        })?;
        next?;
        Ok(())
    }

    fn begin_cycle(&mut self) -> Result<()> {
        let item = self.workspace.item.clone();
        let settings = &self.workspace.settings().build;
        let (profile, reason) =
            match change::reason_to_design(item.build.strikes, item.tags.estimate_minutes) {
                Some(reason) if settings.profile == Profile::Auto => (Profile::Designed, reason),
                _ => (settings.profile, "it is configured".into()),
            };
        if self.attempt.phase == Phase::Pending {
            self.attempt.plan = item.build.dialogue.approved_plan.clone();
            let needs_plan = profile == Profile::Designed || self.needs_approval();
            let is_planned = !needs_plan || self.attempt.plan.is_some();
            self.attempt.phase = if is_planned { Phase::Building } else { Phase::Designing };
        }
        if !settings.gates.is_empty() {
            self.attempt.proof.provided = self.workspace.git.ignored()?;
        }
        self.ctx.store.write(|| {
            let start = CycleStart {
                mode: Mode::Unattended,
                run_id: item.run_id().cloned(),
                agent: item.build.builder.clone().unwrap_or_default(),
                at: Time::now(),
            };
            self.attempt.cycle_id = Some(self.ctx.store.add_cycle(&item, start)?);
            if profile != Profile::Auto {
                self.attempt.profile = profile;
                self.note_profile(profile, reason)?;
            }
            self.save()
        })
    }

    /// Whether nothing is built until the user has approved a plan.
    fn needs_approval(&self) -> bool {
        self.workspace.settings().build.approve_plan || self.workspace.item.tags.approve_plan
    }

    /// It is one more repair of the cycle that opened the pull request.
    fn begin_follow_up(&mut self, feedback: Feedback) -> Result<()> {
        let item = &self.workspace.item;
        let cycle_id = match self.ctx.store.cycles_of(item.id)?.pop() {
            Some(last) => last.id,
            None => {
                let start = CycleStart {
                    mode: Mode::Interactive,
                    run_id: None,
                    agent: String::new(),
                    at: Time::now(),
                };
                self.ctx.store.add_cycle(item, start)?
            }
        };
        let is_rework = !feedback.is_rebase;
        self.attempt = Attempt {
            cycle_id: Some(cycle_id),
            profile: Profile::Standard,
            feedback: Some(feedback),
            evidence: item.build.evidence.as_deref().cloned(),
            ..Attempt::default()
        };
        self.attempt.proof.provided = self.workspace.git.ignored()?;
        self.update_cycle(|cycle| cycle.was_reworked |= is_rework)?;
        self.save()
    }

    fn note_profile(&self, profile: Profile, reason: String) -> Result<()> {
        let detail = json!({"profile": profile, "reason": reason});
        self.ctx
            .log
            .event(Record::new("build.profile").item(self.workspace.item.id).with(detail))?;
        self.update_cycle(|cycle| {
            cycle.profile = Some(profile);
            cycle.profile_reason = Some(reason);
        })
    }

    /// Sends the work back to be fixed or, when that has been tried enough, ends the attempt.
    fn send_back(&mut self, mut complaint: Complaint) -> PhaseResult {
        complaint.evidence = self.ctx.log.scrub(&complaint.evidence);
        self.show(&complaint.summary);
        let tree = self.workspace.git.tree()?;
        let rounds = *self.workspace.settings().build.repair_rounds;
        if self.attempt.complain(complaint.clone(), &tree, rounds) {
            Ok(Phase::Fixing)
        } else {
            Err(Ending::Strike(complaint))
        }
    }

    fn save(&mut self) -> Result<()> {
        self.workspace.change_item(BuildChange::AttemptSaved(Box::new(self.attempt.clone())))
    }

    fn update_cycle(&self, change: impl FnOnce(&mut Cycle)) -> Result<()> {
        if let Some(lane) = &self.lane {
            change(&mut lane.cycle.borrow_mut());
            return Ok(());
        }
        match self.attempt.cycle_id {
            Some(id) => self.ctx.store.update_cycle(id, change),
            None => Ok(()),
        }
    }

    fn caller(&self) -> Caller<'_> {
        let workspace = &self.workspace;
        Caller {
            ctx: self.ctx,
            place: workspace.place(),
            session_id: &self.session_id,
            cycle_id: self.attempt.cycle_id,
            run_id: workspace.item.run_id(),
            lane: self.lane.as_ref().map(|lane| lane.number),
            strikes: workspace.item.build.strikes,
            show: workspace.show,
        }
    }

    fn show(&self, line: &str) {
        (self.workspace.show)(line);
    }
}
