//! How a pipeline's session ends, and what that makes of its item.

use anyhow::Result;
use serde_json::json;

use super::{Pipeline, breaker, made, runs};
use crate::audit::Record;
use crate::model::backoff::Backoff;
use crate::model::build::blame::{Cause, Class};
use crate::model::build::cycle::Outcome;
use crate::model::build::verdict::Story;
use crate::model::build::{Attempt, Complaint, MOST_SPLITS, Phase};
use crate::model::fault::Fault;
use crate::model::item::{HoldReason, Item, State};
use crate::model::message::Message;
use crate::model::names::Named;
use crate::model::queue::Hold;
use crate::model::text;
use crate::model::time::Time;
use crate::ops::cleanup::rescue;
use crate::ops::{Ctx, follow};
use crate::store::sessions::Session;

/// How often a pipeline that finishes no phase is started again after a kill.
const MOST_KILLS: usize = 3;

pub enum Ending {
    Merged(String),
    /// With the pull request that is to be opened.
    Published(String, Option<Box<Message>>),
    /// The item's own failure.
    Strike(Complaint),
    Split(Vec<Story>),
    /// A failure that is not the item's. Its work is kept, and it is tried again.
    OutsideFailure(Cause, String),
    Wait(HoldReason),
    Compromised(String),
}

impl<E: Into<anyhow::Error>> From<E> for Ending {
    fn from(error: E) -> Ending {
        let error = error.into();
        match Fault::of(&error) {
            Some(fault) if fault.cause == crate::model::fault::Code::Compromised => {
                Ending::Compromised(fault.message.clone())
            }
            _ => Ending::OutsideFailure(Cause::Internal, format!("{error:#}")),
        }
    }
}

/// Where an ending leaves the item.
struct Landing {
    state: State,
    phase: Phase,
    reason: String,
}

fn landing(state: State, phase: Phase, reason: impl Into<String>) -> Result<Landing> {
    Ok(Landing { state, phase, reason: reason.into() })
}

/// An item whose pull request is open never goes back into the queue: it waits beside that.
fn resting_place(item: &Item, state: State) -> State {
    if state == State::Ready && item.follow_up.pending.is_some() {
        State::AwaitingReview
    } else {
        state
    }
}

impl Pipeline<'_> {
    pub(super) fn end(&mut self, ending: Ending) -> Result<()> {
        let ctx = self.ctx;
        let mut failed_tip = None;
        if matches!(ending, Ending::Strike(_) | Ending::Split(_)) {
            self.rescue()?;
            match &self.item.build.pushed {
                Some(pushed) if self.attempt.feedback.is_some() => self.put_back(pushed)?,
                _ => failed_tip = self.git.tip(&self.checkout.branch)?,
            }
        }
        let Landing { phase, reason, .. } = ctx.store.write(|| {
            self.item =
                ctx.store.update_item(self.item.id, |item| item.build.failed_tip = failed_tip)?;
            let landing = self.land(ending)?;
            // Its source may have finished it meanwhile.
            if self.item.state == State::Active {
                ctx.advance(&self.item, resting_place(&self.item, landing.state), &landing.reason)?;
            }
            Ok(landing)
        })?;
        (self.show)(&format!("== {phase}: {reason}"));
        runs::enter(ctx, &self.item, phase, Some(&reason))?;
        runs::finish_if_over(ctx, &self.item)
    }

    pub(super) fn rescue(&self) -> Result<()> {
        let clone = self.ctx.ports.git(&self.repo);
        rescue::save(
            self.ctx,
            &clone,
            Some(&self.item),
            &self.checkout,
            &clone.survey(&self.checkout.path)?,
            true,
        )
    }

    fn change_item(&mut self, change: impl FnOnce(&mut Item)) -> Result<()> {
        self.item = self.ctx.store.update_item(self.item.id, change)?;
        Ok(())
    }

    /// Closes the cycle. What is `kept` of the attempt is where the next cycle begins.
    fn close_cycle(
        &mut self,
        outcome: Outcome,
        blame: Option<(Class, &str)>,
        kept: Option<Attempt>,
    ) -> Result<()> {
        if self.attempt.feedback.is_some() {
            return self.change_item(|item| {
                item.follow_up.pending.take_if(|_| kept.is_none());
                item.build.attempt = kept;
            });
        }
        self.update_cycle(|cycle| {
            (cycle.ended_at, cycle.outcome) = (Some(Time::now()), Some(outcome));
            (cycle.class, cycle.cause) =
                blame.map(|(class, cause)| (class, cause.to_owned())).unzip();
        })?;
        self.change_item(|item| {
            item.build.attempt = kept.map(|attempt| Attempt { cycle_id: 0, ..attempt })
        })
    }

    fn land(&mut self, ending: Ending) -> Result<Landing> {
        let ctx = self.ctx;
        match ending {
            Ending::Merged(reason) => {
                self.succeed(Outcome::Delivered)?;
                self.change_item(|item| {
                    item.checkout.iter_mut().for_each(|checkout| checkout.landed = true)
                })?;
                if let Some(number) = self.item.issue_number() {
                    ctx.store.post(
                        Some(self.item.id),
                        Message::CloseIssue { repo_key: self.repo.key.clone(), number },
                    )?;
                }
                landing(State::Done, Phase::Merged, reason)
            }
            Ending::Published(reason, pull) => {
                self.succeed(Outcome::Published)?;
                pull.into_iter().try_for_each(|pull| ctx.store.post(Some(self.item.id), *pull))?;
                landing(State::AwaitingReview, Phase::Published, reason)
            }
            Ending::Strike(Complaint { summary, .. }) if self.attempt.feedback.is_some() => {
                self.close_cycle(Outcome::Published, None, None)?;
                follow::give_up(ctx, &self.item, &format!("its fix did not pass: {summary}"))?;
                landing(
                    State::AwaitingReview,
                    Phase::Published,
                    format!("its fix did not pass, and was not pushed: {summary}"),
                )
            }
            Ending::Strike(complaint) => self.strike(complaint),
            Ending::Split(_) if self.item.build.splits >= MOST_SPLITS => {
                self.close_cycle(Outcome::Blocked, Some((Class::Item, "too_big")), None)?;
                landing(
                    State::Failed,
                    Phase::Failed,
                    "the agent finds it too big, though it comes from two splits already; rewrite \
                     it by hand",
                )
            }
            Ending::Split(stories) => {
                let children = made::children(ctx, &self.item, &stories, &self.prompts.wanted)?;
                self.close_cycle(
                    Outcome::Blocked,
                    Some((Class::Item, "too_big")),
                    Some(Attempt { phase: Phase::Merging, ..Attempt::default() }),
                )?;
                self.change_item(|item| item.build.children = children.clone())?;
                landing(
                    State::Ready,
                    Phase::Blocked,
                    format!("it is too big, and is split into {}", children.join(", ")),
                )
            }
            Ending::OutsideFailure(cause, reason) => {
                self.close_cycle(
                    Outcome::Failed,
                    Some((cause.class(), cause.name())),
                    Some(self.attempt.clone()),
                )?;
                self.back_off(None)?;
                breaker::outside_failure(ctx, &self.item, cause, &reason)?;
                landing(
                    State::Ready,
                    Phase::Paused,
                    format!(
                        "it failed through no fault of its own ({}, {cause}): {reason}",
                        cause.class()
                    ),
                )
            }
            Ending::Wait(setback) => {
                // The queue works out the other holds afresh each time.
                if setback.hold == Hold::Unreachable {
                    self.back_off(Some(HoldReason {
                        reason: ctx.log.scrub(&setback.reason),
                        ..setback.clone()
                    }))?;
                }
                landing(State::Ready, Phase::Paused, setback.reason)
            }
            Ending::Compromised(reason) => {
                self.update_cycle(|cycle| cycle.alerts.push("compromised".into()))?;
                self.close_cycle(Outcome::Blocked, Some((Class::Env, "compromised")), None)?;
                super::integrity::raise(ctx, &self.repo, &reason)?;
                runs::update(ctx, &self.item, |run| run.compromised = Some(reason.clone()))?;
                landing(State::Failed, Phase::Failed, format!("compromised: {reason}"))
            }
        }
    }

    fn succeed(&mut self, outcome: Outcome) -> Result<()> {
        self.close_cycle(outcome, None, None)?;
        self.change_item(|item| {
            (item.build.outside_failures, item.build.previous_failure) = (0, None)
        })?;
        breaker::delivery(self.ctx)
    }

    fn back_off(&mut self, setback: Option<HoldReason>) -> Result<()> {
        self.change_item(|item| {
            item.build.outside_failures += 1;
            (item.setback, item.backoff) = (
                setback,
                (0..item.build.outside_failures)
                    .fold(Backoff::default(), |backoff, _| backoff.after_failure(Time::now())),
            );
        })
    }

    fn strike(&mut self, complaint: Complaint) -> Result<Landing> {
        let outcome =
            if complaint.cause == "no_change" { Outcome::IdleNoWork } else { Outcome::Failed };
        self.close_cycle(outcome, Some((Class::Item, &complaint.cause)), None)?;
        let reason = format!("{}\n{}", complaint.summary, text::tail(&complaint.evidence, 600))
            .trim()
            .to_owned();
        self.change_item(|item| {
            (item.build.strikes, item.build.outside_failures, item.build.previous_failure) =
                (item.build.strikes + 1, 0, Some(complaint))
        })?;
        let strikes = self.item.build.strikes;
        let most = *self.settings.build.strikes;
        let record = Record::new("build.strike")
            .item(self.item.id)
            .with(json!({"strikes": strikes, "class": Class::Item, "reason": reason}));
        self.ctx.log.event(record)?;
        runs::strike(self.ctx, &self.item, &reason)?;
        if strikes < most {
            return landing(
                State::Ready,
                Phase::Pending,
                format!("strike {strikes} of {most}: {reason}"),
            );
        }
        breaker::failure(self.ctx, &self.item)?;
        landing(State::Failed, Phase::Failed, format!("strike {strikes} of {most}: {reason}"))
    }
}

/// What becomes of an item whose pipeline ended without moving it, given what its exit would mean.
pub fn after_kill(
    ctx: &Ctx,
    item: &Item,
    session: &Session,
    (state, reason): (State, String),
) -> Result<(State, String)> {
    // Below no-remote a rehearsal runs nothing in the pipeline's place.
    if state == State::AwaitingReview {
        return Ok((state, reason));
    }
    let item = ctx.store.update_item(item.id, |item| item.build.kills += 1)?;
    let goes_on = session.stop_reason.is_none() && item.build.kills <= MOST_KILLS;
    if !goes_on
        && let Some(attempt) = item
            .build
            .attempt
            .as_ref()
            .filter(|attempt| attempt.cycle_id != 0 && attempt.feedback.is_none())
    {
        let outcome = if session.stop_reason.is_some() {
            Outcome::AbortedNoDelivery
        } else {
            Outcome::OrphanTimeout
        };
        ctx.store.update_cycle(attempt.cycle_id, |cycle| {
            (cycle.ended_at, cycle.outcome) = (Some(Time::now()), Some(outcome))
        })?;
        ctx.store.update_item(item.id, |item| {
            (item.build.attempt, item.build.kills) =
                (Some(Attempt { cycle_id: 0, ..attempt.clone() }), 0)
        })?;
    }
    runs::enter(
        ctx,
        &item,
        if goes_on || state == State::Interrupted { Phase::Paused } else { Phase::Failed },
        Some(&reason),
    )?;
    Ok(if goes_on {
        (
            resting_place(&item, State::Ready),
            format!(
                "its pipeline was cut short ({reason}), and goes on from its last finished phase"
            ),
        )
    } else {
        (state, reason)
    })
}
