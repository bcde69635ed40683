//! Unattended mode. `ra-build pipeline` takes one attempt at one item through its phases, inside an
//! ordinary session. Only gates, an independent review and git count as proof.
//!
//! Each phase ends by saving which comes next, and can be done again from its start, so a killed
//! pipeline loses one phase at most. The pipeline moves its item itself; a session that ends with
//! its item still active was killed.

pub mod backlog;
mod breaker;
pub(super) mod call;
mod deliver;
pub(super) mod ending;
mod gates;
pub mod go;
pub(super) mod integrity;
pub mod made;
pub mod race;
mod roles;
pub(super) mod runs;
mod together;

use std::time::Instant;

use anyhow::{Context, Result};
use serde_json::json;

use self::call::Stage;
use self::ending::Ending;
use super::Ctx;
use crate::audit::Record;
use crate::config::Settings;
use crate::model::build::cycle::Cycle;
use crate::model::build::role_prompts::TaskPrompts;
use crate::model::build::{Attempt, Complaint, Mode, Phase, Profile, change};
use crate::model::follow::Feedback;
use crate::model::item::{Checkout, HoldReason, Item, ItemId, State};
use crate::model::queue::Hold;
use crate::model::repo::Repo;
use crate::model::time::Time;
use crate::ports::git::Git;
use crate::store::sessions::Session;
use crate::sys::{env, files, process};

/// A phase gives the next one, or ends the session.
type Step<T = Phase> = Result<T, Ending>;

struct Pipeline<'a> {
    ctx: &'a Ctx,
    settings: &'a Settings,
    repo: Repo,
    /// As it was when last saved.
    item: Item,
    attempt: Attempt,
    checkout: Checkout,
    /// In the worktree.
    git: Git,
    prompts: TaskPrompts,
    session_id: String,
    show: &'a dyn Fn(&str),
}

/// `show` is given a line for each thing that happens.
pub fn pipeline(ctx: &Ctx, id: ItemId, show: &dyn Fn(&str)) -> Result<()> {
    let ctx = &ctx.about(&ctx.store.item(id)?);
    process::adopt_orphans()?;
    let mut pipeline = Pipeline::open(ctx, id, show)?;
    let ending = match pipeline.run() {
        Err(ending) => ending,
        Ok(never) => match never {},
    };
    pipeline.end(ending)
}

impl<'a> Pipeline<'a> {
    fn open(ctx: &'a Ctx, id: ItemId, show: &'a dyn Fn(&str)) -> Result<Pipeline<'a>> {
        let own = env::var(Session::MARK);
        let session =
            ctx.store.open_session_of(id)?.filter(|session| Some(&session.id) == own.as_ref());
        let session = session.ok_or_else(|| {
            misuse!("a pipeline runs inside its item's session; `robot-army go` starts one")
        })?;
        // That this runs is all the confirmation that the session needs.
        super::reconcile::sessions::activate(ctx, &session)?;
        let item = ctx.store.item(id)?;
        let repo = ctx.store.repo(&item.repo_key)?;
        let checkout = item.checkout.clone().context("the item has no checkout")?;
        let prompts = files::read(&ctx.config.state.session(&session.id).task())?
            .context("the session has no task")?;
        Ok(Pipeline {
            ctx,
            settings: ctx.config.of(&repo.key),
            git: ctx.ports.git(&repo).within(&checkout.path),
            attempt: item.build.attempt.clone().unwrap_or_default(),
            prompts: serde_json::from_slice(&prompts)?,
            session_id: session.id,
            repo,
            item,
            checkout,
            show,
        })
    }

    fn run(&mut self) -> Step<std::convert::Infallible> {
        self.git.seal()?;
        self.check_integrity()?;
        // By then all of the agent's work is committed. Aborting would leave the files that the
        // rebase had written but not yet indexed, and they would block every later one.
        if self.attempt.phase == Phase::Merging && self.git.rebase_states()?.next().is_some() {
            self.git.clean(&self.brought())?;
        }
        self.git.recover(&self.checkout.branch)?;
        if self.attempt.cycle_id == 0 {
            self.begin()?;
        }
        loop {
            let (phase, start) = (self.attempt.phase, Instant::now());
            self.item = runs::enter(self.ctx, &self.item, phase, None)?;
            if self.item.state != State::Active {
                let reason = format!(
                    "it is {} already, so nothing more is built or delivered",
                    self.item.state
                );
                return Err(Ending::Wait(HoldReason { hold: Hold::NotLabelled, reason }));
            }
            (self.show)(&format!("== {phase}"));
            let next = match phase {
                Phase::Pending => self.catch_up(),
                Phase::Designing => self.design(),
                Phase::Gating => self.gate(),
                Phase::Reviewing => self.review(),
                Phase::Fixing => self.fix(),
                Phase::Merging => self.deliver(),
                _ => self.build(),
            };
            self.ctx.store.write(|| {
                self.update_cycle(|cycle| {
                    cycle.phases.push((phase, start.elapsed().as_millis() as u64))
                })?;
                if let Ok(next) = next {
                    self.attempt.phase = next;
                    self.item =
                        self.ctx.store.update_item(self.item.id, |item| item.build.kills = 0)?;
                }
                self.save()
            })?;
            next?;
        }
    }

    fn begin(&mut self) -> Result<()> {
        if let Some(feedback) = self.item.follow_up.pending.clone() {
            return self.begin_follow_up(feedback);
        }
        let build = &self.item.build;
        let configured = self.settings.build.profile;
        let (profile, reason) =
            match change::reason_to_design(build.strikes, self.item.tags.estimate_minutes) {
                Some(reason) if configured == Profile::Auto => (Profile::Designed, reason),
                _ => (configured, "it is configured".into()),
            };
        if self.attempt.phase == Phase::Pending {
            self.attempt.phase =
                if profile == Profile::Designed { Phase::Designing } else { Phase::Building };
        }
        if !self.settings.build.gates.is_empty() {
            self.attempt.provided = self.git.ignored()?;
        }
        self.ctx.store.write(|| {
            let run_id = self.item.build.run.as_ref().map(|run| run.id.clone());
            let agent = self.item.build.builder.clone().unwrap_or_default();
            self.attempt.cycle_id = self.ctx.store.add_cycle(Cycle {
                mode: Mode::Unattended,
                run_id,
                agent,
                ..Cycle::of(&self.item, Time::now())
            })?;
            if profile != Profile::Auto {
                self.choose_profile(profile, reason)?;
            }
            self.save()
        })
    }

    /// It is one more repair of the cycle that opened the pull request.
    fn begin_follow_up(&mut self, feedback: Feedback) -> Result<()> {
        let last = self.ctx.store.cycles_of(self.item.id)?.pop().map(|cycle| cycle.id);
        let cycle_id =
            last.map_or_else(|| self.ctx.store.add_cycle(Cycle::of(&self.item, Time::now())), Ok)?;
        let provided = self.git.ignored()?;
        let is_rework = !feedback.is_rebase;
        self.attempt = Attempt {
            cycle_id,
            profile: Profile::Standard,
            provided,
            feedback: Some(feedback),
            ..Attempt::default()
        };
        self.update_cycle(|cycle| cycle.was_reworked |= is_rework)?;
        self.save()
    }

    fn choose_profile(&mut self, profile: Profile, reason: String) -> Result<()> {
        self.attempt.profile = profile;
        let record = Record::new("build.profile")
            .item(self.item.id)
            .with(json!({"profile": profile, "reason": reason}));
        self.ctx.log.event(record)?;
        self.update_cycle(|cycle| {
            (cycle.profile, cycle.profile_reason) = (Some(profile), Some(reason))
        })
    }

    fn save(&mut self) -> Result<()> {
        self.item = self
            .ctx
            .store
            .update_item(self.item.id, |item| item.build.attempt = Some(self.attempt.clone()))?;
        Ok(())
    }

    fn update_cycle(&self, change: impl FnOnce(&mut Cycle)) -> Result<()> {
        if self.attempt.cycle_id == 0 {
            Ok(())
        } else {
            self.ctx.store.update_cycle(self.attempt.cycle_id, change)
        }
    }

    fn base(&self) -> &str {
        self.ctx.config.base(&self.repo).0
    }

    /// The paths that `post_create` steps brought from the clone, which are not the agent's work.
    fn brought(&self) -> Vec<&'a str> {
        self.ctx
            .config
            .post_create(&self.repo.key)
            .iter()
            .filter_map(|step| step.action.brings())
            .collect()
    }

    fn put_back(&self, commit: &str) -> Result<()> {
        self.git.put_back(&self.checkout.branch, commit, &self.brought())
    }

    fn stage(&self) -> Stage<'_> {
        Stage {
            ctx: self.ctx,
            repo: &self.repo,
            item: &self.item,
            checkout: &self.checkout,
            cycle_id: Some(self.attempt.cycle_id).filter(|id| *id != 0),
            session_id: &self.session_id,
            show: self.show,
        }
    }

    /// Sends the work back to be fixed or, when that has been tried enough, ends the attempt.
    fn complain(&mut self, complaint: Complaint) -> Step {
        let complaint =
            Complaint { evidence: self.ctx.log.scrub(&complaint.evidence), ..complaint };
        (self.show)(&complaint.summary);
        if self.attempt.complain(
            complaint.clone(),
            &self.git.tree()?,
            *self.settings.build.repair_rounds,
        ) {
            Ok(Phase::Fixing)
        } else {
            Err(Ending::Strike(complaint))
        }
    }

    fn check_integrity(&self) -> Step<()> {
        integrity::check(self.ctx, &self.repo, &self.git)?
            .map_or(Ok(()), |reason| Err(Ending::Compromised(reason)))
    }
}
