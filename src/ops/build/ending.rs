//! How a pipeline's session ends, and what that makes of its item. All of it is one transaction.
//! Work that is given up is saved to a rescue before that.

use anyhow::Result;
use serde_json::json;

use super::Pipeline;
use crate::audit::Record;
use crate::model::build::blame::Class;
use crate::model::build::cycle::Outcome;
use crate::model::build::verdict::Story;
use crate::model::build::words::Speech;
use crate::model::build::{Complaint, ComplaintKind, MOST_SPLITS, Obstacle, Phase};
use crate::model::fault::{Code, Fault};
use crate::model::hold::HoldReason;
use crate::model::item::State;
use crate::model::item::change::BuildChange;
use crate::model::message::NoticeKind;
use crate::model::names::Named;
use crate::model::text;
use crate::model::time::Time;
use crate::model::trouble::{Blame, Cause, Part, Problem};
use crate::ops::intake::made;
use crate::ops::integrity::seal;
use crate::ops::land::{self, Landed};
use crate::ops::sessions::shown;
use crate::ops::trouble::streak::{self, Verdict};
use crate::ops::trouble::{self, breaker, disk};
use crate::ops::{lifecycle, reply, runs};

const EVIDENCE_IN_A_REASON: usize = 600;
/// An item that alone meets this many problems in a row is their cause.
const MOST_PROBLEMS: usize = 3;

pub enum Ending {
    Landed(Landed),
    /// The item's own failure.
    Strike(Complaint),
    /// The builder finds it too big.
    Split(Vec<Story>),
    /// An agent has words for the user. Its work is kept.
    Spoke(Speech),
    /// A failure that may not be the item's. Its work is kept, and it is tried again.
    Problem(Problem),
    /// The same, in our own share of the work.
    Error(anyhow::Error),
    /// Nothing has failed, but it cannot go on yet.
    Wait(HoldReason),
    /// Its work is finished, and cannot land until the user acts.
    Blocked(Obstacle, String),
    Compromised(String),
}

impl<E: Into<anyhow::Error>> From<E> for Ending {
    fn from(error: E) -> Ending {
        let error = error.into();
        match Fault::of(&error) {
            Some(fault) if fault.cause == Code::Compromised => {
                Ending::Compromised(fault.message.clone())
            }
            _ => Ending::Error(error),
        }
    }
}

/// Where an ending leaves the item, and the phase that it then shows.
struct Conclusion {
    state: State,
    phase: Phase,
    reason: String,
}

impl Conclusion {
    fn failed(reason: String) -> Conclusion {
        Conclusion { state: State::Failed, phase: Phase::Failed, reason }
    }
}

impl Pipeline<'_> {
    pub(super) fn end(&mut self, ending: Ending) -> Result<()> {
        let ctx = self.ctx;
        let gives_up_work = matches!(ending, Ending::Strike(_) | Ending::Split(_));
        let failed_tip = if gives_up_work { self.give_up_work()? } else { None };
        let Conclusion { phase, reason, .. } = ctx.store.write(|| {
            self.workspace.item = ctx.store.item(self.workspace.item.id)?;
            let conclusion = self.conclude(ending, failed_tip)?;
            // Its tracker may have finished it meanwhile.
            if self.workspace.item.state == State::Active {
                lifecycle::advance(
                    ctx,
                    &self.workspace.item,
                    conclusion.state,
                    &conclusion.reason,
                )?;
            }
            let item = ctx.store.item(self.workspace.item.id)?;
            let has_late_message = item.build.dialogue.unread() > 0 && item.build.attempt.is_none();
            if item.state == State::AwaitingReview && has_late_message {
                reply::wake(ctx, &item)?;
            }
            Ok(conclusion)
        })?;
        if let Some(question) = ctx.store.item(self.workspace.item.id)?.question()
            && lifecycle::is_notified(ctx, NoticeKind::NeedsInput)
        {
            shown::note(ctx, self.workspace.item.id, question)?;
        }
        self.show(&format!("== {phase}: {reason}"));
        runs::enter(ctx, &self.workspace.item, phase, Some(&reason))?;
        runs::finish_if_over(ctx, &self.workspace.item)
    }

    /// Saves the work. Gives the branch's tip, if the next attempt is to discard the checkout.
    fn give_up_work(&self) -> Result<Option<String>> {
        let workspace = &self.workspace;
        workspace.rescue()?;
        if let Some(pushed) = &workspace.item.build.pushed
            && self.is_follow_up()
        {
            workspace.reset_to(pushed)?;
            return Ok(None);
        }
        workspace.git.tip(&workspace.checkout.branch)
    }

    fn conclude(&mut self, ending: Ending, failed_tip: Option<String>) -> Result<Conclusion> {
        let pipeline = Part::Pipeline.of(&self.workspace.repo.key);
        let is_over = matches!(
            ending,
            Ending::Landed(_)
                | Ending::Strike(_)
                | Ending::Split(_)
                | Ending::Compromised(_)
                | Ending::Spoke(Speech::Report(_))
        );
        if is_over {
            streak::note_success(self.ctx, &pipeline, self.started_at)?;
            self.workspace.change_item(BuildChange::AttemptEnded { failed_tip })?;
        }
        match ending {
            Ending::Landed(landed) => self.landed(landed),
            Ending::Strike(complaint) if self.is_follow_up() => self.fix_failed(&complaint),
            Ending::Strike(complaint) => self.struck(complaint),
            Ending::Split(stories) => self.split(&stories),
            Ending::Spoke(speech) => self.spoke(&speech),
            Ending::Problem(problem) => self.met(problem),
            Ending::Error(error) => self.met(Problem::of(&error, pipeline, Cause::Internal)),
            // The queue works out its hold afresh.
            Ending::Wait(wait) => Ok(self.queued_again(Phase::Paused, wait.reason)),
            Ending::Blocked(obstacle, why) => self.blocked(obstacle, &why),
            Ending::Compromised(reason) => self.compromised(reason),
        }
    }

    fn landed(&mut self, landed: Landed) -> Result<Conclusion> {
        let (outcome, phase) = match landed {
            Landed::Merged { .. } => (Outcome::Delivered, Phase::Merged),
            Landed::Published { .. } => (Outcome::Published, Phase::Published),
        };
        self.close_cycle(outcome, None)?;
        if self.is_follow_up() {
            self.store_evidence()?;
        }
        self.workspace.change_item(BuildChange::Succeeded)?;
        breaker::count_delivery(self.ctx)?;
        trouble::lift(self.ctx, &Part::Delivery.of(&self.workspace.repo.key))?;
        let (state, reason) = land::record(self.ctx, &self.workspace.item, landed)?;
        Ok(Conclusion { state, phase, reason })
    }

    /// The pull request stays as it was, so it costs no strike.
    fn fix_failed(&self, complaint: &Complaint) -> Result<Conclusion> {
        let summary = &complaint.summary;
        let why = format!("its fix did not pass: {summary}");
        lifecycle::leave_to_user(self.ctx, &self.workspace.item, &why)?;
        let reason = format!("its fix did not pass, and was not pushed: {summary}");
        Ok(Conclusion { state: State::AwaitingReview, phase: Phase::Published, reason })
    }

    fn struck(&mut self, complaint: Complaint) -> Result<Conclusion> {
        let outcome = if complaint.kind == ComplaintKind::NoChange {
            Outcome::IdleNoWork
        } else {
            Outcome::Failed
        };
        self.close_cycle(outcome, Some((Class::Item, complaint.kind.name())))?;
        let evidence = text::tail(&complaint.evidence, EVIDENCE_IN_A_REASON);
        let why = format!("{}\n{evidence}", complaint.summary).trim().to_owned();
        self.workspace.change_item(BuildChange::Struck(complaint))?;

        let item = &self.workspace.item;
        let strikes = item.build.strikes;
        let detail = json!({"strikes": strikes, "class": Class::Item, "reason": why});
        self.ctx.log.event(Record::new("build.strike").item(item.id).with(detail))?;
        runs::note_strike(self.ctx, item, &why)?;
        let most = *self.workspace.settings().build.strikes;
        let reason = format!("strike {strikes} of {most}: {why}");
        if strikes < most {
            return Ok(self.queued_again(Phase::Pending, reason));
        }
        breaker::count_failed_item(self.ctx, item)?;
        Ok(Conclusion::failed(reason))
    }

    fn split(&mut self, stories: &[Story]) -> Result<Conclusion> {
        self.close_cycle(Outcome::Blocked, Some((Class::Item, "too_big")))?;
        if self.workspace.item.build.splits >= MOST_SPLITS {
            let reason = "the agent finds it too big, though it comes from two splits already; \
                          rewrite it by hand";
            return Ok(Conclusion::failed(reason.into()));
        }
        let children =
            made::children(self.ctx, &self.workspace.item, stories, &self.prompts.wanted)?;
        let titles = stories.iter().map(|story| text::one_line(&story.title));
        let parts: Vec<String> =
            children.iter().zip(titles).map(|(child, title)| format!("{child} {title}")).collect();
        lifecycle::comments::post_split(self.ctx, &self.workspace.item, &parts)?;
        let reason = format!("it is too big, and is split into {}", children.join(", "));
        self.workspace.change_item(BuildChange::Split { children })?;
        Ok(self.queued_again(Phase::Blocked, reason))
    }

    /// A question leaves the attempt and its cycle open. A report is their result.
    fn spoke(&mut self, speech: &Speech) -> Result<Conclusion> {
        self.workspace.change_item(BuildChange::PhaseFinished)?;
        let item = &self.workspace.item;
        let reason = match item.state {
            State::Active => lifecycle::speak(self.ctx, item, speech)?,
            state => format!("it is {state} already, so nobody is told what its agent said"),
        };
        if let Speech::Question(_) = speech {
            return Ok(self.queued_again(Phase::Paused, reason));
        }
        self.close_cycle(Outcome::Published, None)?;
        self.workspace.change_item(BuildChange::Succeeded)?;
        Ok(Conclusion { state: State::AwaitingReview, phase: Phase::Published, reason })
    }

    /// Behind a trouble the attempt simply waits, and its cycle stays open.
    fn met(&mut self, problem: Problem) -> Result<Conclusion> {
        let ctx = self.ctx;
        let problem = disk::explaining(ctx, &self.workspace.repo.key, &problem)?.unwrap_or(problem);
        let Problem { cause, message, .. } = &problem;
        let class = cause.class();
        ctx.log.event(Record::new("build.failure").with(problem.for_the_log()))?;
        let reason = format!("it failed through no fault of its own ({class}, {cause}): {message}");
        if streak::judge(ctx, &self.workspace.item, &problem)? == Verdict::Trouble {
            return Ok(self.queued_again(Phase::Paused, reason));
        }

        self.close_cycle(Outcome::Failed, Some((class, cause.name())))?;
        self.save()?;
        self.workspace.change_item(BuildChange::AttemptCarriedOver)?;
        self.workspace.change_item(BuildChange::FailedFromOutside)?;
        if self.workspace.item.build.outside_failures < MOST_PROBLEMS {
            return Ok(self.queued_again(Phase::Paused, reason));
        }
        self.give_up_after(&problem)
    }

    /// Its work stays in its worktree, for a retry to go on with.
    fn give_up_after(&self, problem: &Problem) -> Result<Conclusion> {
        let item = &self.workspace.item;
        if problem.cause.blame() == Blame::Work {
            breaker::count_failed_item(self.ctx, item)?;
        } else {
            streak::note_failed(self.ctx, item, &problem.subject)?;
        }
        let Problem { cause, message, .. } = problem;
        Ok(Conclusion::failed(format!(
            "it has failed {MOST_PROBLEMS} times in a row ({cause}): {message}\n{}",
            cause.remedy()
        )))
    }

    fn blocked(&mut self, obstacle: Obstacle, why: &str) -> Result<Conclusion> {
        let why = self.ctx.log.scrub(why);
        let reason = format!("its work is finished, but {why}");
        self.workspace.change_item(BuildChange::Blocked(obstacle, why))?;
        lifecycle::notify_about(self.ctx, &self.workspace.item, NoticeKind::NeedsInput, &reason)?;
        Ok(self.queued_again(Phase::Paused, reason))
    }

    fn compromised(&self, reason: String) -> Result<Conclusion> {
        let word = Code::Compromised.name();
        self.update_cycle(|cycle| cycle.alerts.push(word.into()))?;
        self.close_cycle(Outcome::Blocked, Some((Class::Env, word)))?;
        seal::mark_compromised(self.ctx, &self.workspace.repo, &reason)?;
        if let Some(run_id) = self.workspace.item.run_id() {
            runs::update(self.ctx, run_id, |run| run.compromised = Some(reason.clone()))?;
        }
        Ok(Conclusion::failed(format!("compromised: {reason}")))
    }

    fn queued_again(&self, phase: Phase, reason: String) -> Conclusion {
        Conclusion { state: lifecycle::waiting_state(&self.workspace.item), phase, reason }
    }

    /// Whether this attempt answers feedback on a pull request that is open already.
    pub(super) fn is_follow_up(&self) -> bool {
        self.attempt.feedback.is_some()
    }

    /// `blame` is whose fault a failure was, and its cause in one word. A follow-up leaves alone
    /// the cycle that it borrowed.
    fn close_cycle(&self, outcome: Outcome, blame: Option<(Class, &str)>) -> Result<()> {
        if self.is_follow_up() {
            return Ok(());
        }
        self.update_cycle(|cycle| {
            cycle.end(outcome, Time::now());
            cycle.class = blame.map(|(class, _)| class);
            cycle.cause = blame.map(|(_, cause)| cause.into());
        })
    }
}
