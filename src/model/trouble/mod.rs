//! A trouble: something outside the work that stops it.
//!
//! It holds the work that needs its subject, and nothing else. When its next try is due, one pass
//! or one item tries for all. Only a success of that same subject lifts it.

mod cause;
mod streak;
mod subject;

use std::fmt;
use std::time::Duration;

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

pub use self::cause::{Blame, Cause};
pub use self::streak::Streak;
pub use self::subject::{Part, Scope, Subject};
use super::backoff::Backoff;
use super::hold::{Hold, HoldReason};
use super::id::ItemId;
use super::message::NoticeKind;
use super::text;
use super::time::{DAY, MINUTE, Time, brief};

/// The wait for a limit that names no end.
const SLOW_PROBE: Duration = Duration::from_secs(30 * MINUTE.as_secs());
/// No limit lasts longer, so a later end was misread, or comes from a wrong clock.
const LONGEST_LIMIT: Duration = Duration::from_secs(8 * DAY.as_secs());
const LONGEST_IN_A_LINE: usize = 500;
/// How many items that failed as probes give way to the next one.
pub const PROBES_REMEMBERED: usize = 4;

/// One failure of a subject. As an error, it keeps its subject wherever it is passed to.
#[derive(Clone, Debug)]
pub struct Problem {
    pub subject: Subject,
    pub cause: Cause,
    pub message: String,
    pub remedy: String,
    /// When a limit ends, if we were told.
    pub resets_at: Option<Time>,
}

impl Problem {
    pub fn new(subject: Subject, cause: Cause, message: impl Into<String>) -> Problem {
        let remedy = cause.remedy().into();
        Problem { subject, cause, message: message.into(), remedy, resets_at: None }
    }

    /// The problem behind this error, with all of the error's words as its message.
    pub fn behind(error: &anyhow::Error) -> Option<Problem> {
        let problem: &Problem = error.downcast_ref()?;
        Some(Problem { message: format!("{error:#}"), ..problem.clone() })
    }

    /// The same, or else a problem of this subject and cause.
    pub fn of(error: &anyhow::Error, subject: Subject, cause: Cause) -> Problem {
        Problem::behind(error).unwrap_or_else(|| Problem::new(subject, cause, format!("{error:#}")))
    }

    pub fn for_the_log(&self) -> Value {
        json!({"class": self.cause.class(), "cause": self.cause, "reason": self.message})
    }
}

impl fmt::Display for Problem {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(&self.message)
    }
}

impl std::error::Error for Problem {}

/// An item that is queued again when its trouble lifts, unless it has changed since.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct FailedItem {
    pub id: ItemId,
    pub at: Time,
}

impl FailedItem {
    pub fn now(id: ItemId) -> FailedItem {
        FailedItem { id, at: Time::now() }
    }
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Trouble {
    pub subject: Subject,
    pub cause: Cause,
    pub message: String,
    pub remedy: String,
    pub since: Time,
    /// It doubles as a try begins, so that a try which is killed counts too.
    backoff: Backoff,
    /// No try comes before this.
    not_before: Option<Time>,
    failed_at_ms: i64,
    /// The item that is trying it now.
    pub probe: Option<ItemId>,
    /// The last few items that met it, oldest first.
    pub met_by: Vec<ItemId>,
    pub failed: Vec<FailedItem>,
    /// How the user was told of it, and so will be of its end.
    pub told_as: Option<NoticeKind>,
}

impl Trouble {
    pub fn new(problem: Problem, now: Time) -> Trouble {
        let mut trouble = Trouble {
            subject: problem.subject.clone(),
            cause: problem.cause,
            message: String::new(),
            remedy: String::new(),
            since: now,
            backoff: Backoff::after_failures(1, now),
            not_before: None,
            failed_at_ms: now.0,
            probe: None,
            met_by: Vec::new(),
            failed: Vec::new(),
            told_as: None,
        };
        trouble.fail_again(problem, None, now);
        trouble
    }

    /// Failures of work that was under way at the same time do not lengthen the wait.
    pub fn fail_again(&mut self, problem: Problem, item: Option<ItemId>, now: Time) {
        let reset = problem.resets_at.filter(|at| *at > now && *at < now + LONGEST_LIMIT);
        self.not_before = reset.or(problem.cause.is_slow_to_probe().then(|| now + SLOW_PROBE));
        self.backoff = Backoff::after_failures(self.backoff.failures, now);
        self.failed_at_ms = now.0;
        self.subject = problem.subject;
        self.cause = problem.cause;
        self.message = problem.message;
        self.remedy = problem.remedy;
        let Some(item) = item else { return };
        self.probe.take_if(|probe| *probe == item);
        self.met_by.retain(|known| *known != item);
        self.met_by.push(item);
        if self.met_by.len() > PROBES_REMEMBERED {
            self.met_by.remove(0);
        }
    }

    /// `probe` is the item that tries, or `None` for a pass.
    pub fn begin_try(&mut self, probe: Option<ItemId>, now: Time) {
        self.backoff = self.backoff.after_failure(now);
        self.not_before = None;
        self.probe = probe.or(self.probe);
    }

    /// For a person who has mended something, or wants to know now.
    pub fn make_due(&mut self, now: Time) {
        self.backoff = Backoff::after_failures(0, now);
        self.not_before = None;
    }

    /// Whether its end queues this item again.
    pub fn has_failed(&self, item: ItemId) -> bool {
        self.failed.iter().any(|failed| failed.id == item)
    }

    /// Whether it ends at a time of its own, which no person can bring forward.
    pub fn is_limit(&self) -> bool {
        matches!(self.cause, Cause::UsageLimit | Cause::Unavailable | Cause::RateLimit)
    }

    pub fn next_try(&self) -> Time {
        self.not_before.unwrap_or(self.backoff.failed_at() + self.backoff.delay())
    }

    /// A failure in the future means that the clock went back, which must not stall anything.
    pub fn is_due(&self, now: Time) -> bool {
        now < self.backoff.failed_at() || now >= self.next_try()
    }

    /// Whether its last failure came before `time`, so that a success since then disproves it.
    pub fn predates(&self, time: Time, now: Time) -> bool {
        self.failed_at_ms <= time.0 || self.failed_at_ms > now.0
    }

    /// Whether some item may try it now, for all that wait.
    pub fn wants_a_probe(&self, now: Time) -> bool {
        self.subject.part.is_probed_by_items() && self.probe.is_none() && self.is_due(now)
    }

    /// Whether this item may. One that may be the cause gives the others a head start.
    pub fn admits(&self, item: ItemId, now: Time) -> bool {
        let may_be_cause = self.subject.part.is_probed_in_turn()
            && self.met_by.contains(&item)
            && !self.is_limit();
        let head_start = if may_be_cause { self.backoff.delay() } else { Duration::ZERO };
        let is_its_turn = now >= self.next_try() + head_start || now < self.backoff.failed_at();
        self.wants_a_probe(now) && is_its_turn
    }

    /// Whether it makes the machine unhealthy, and the user is told.
    pub fn is_alarming(&self, max_age: Duration, now: Time) -> bool {
        self.cause.needs_person() || now.since(self.since) >= max_age
    }

    /// How long it is between two tries at present.
    pub fn wait(&self) -> Duration {
        self.next_try().since(self.backoff.failed_at())
    }

    /// What it is about, and what is wrong, on one line.
    pub fn summary(&self) -> String {
        let message = text::one_line(text::head(&self.message, LONGEST_IN_A_LINE));
        format!("{} ({}): {}", self.subject.name, self.cause, message.trim_end_matches('.'))
    }

    /// All that the user needs to know of it, on one line.
    pub fn described(&self, now: Time) -> String {
        let age = brief(now.since(self.since));
        let mut line = format!("Trouble for {age} with {}. {}", self.summary(), self.remedy);
        let has_next_try = self.cause != Cause::WebhookGone && self.subject.part != Part::Program;
        if has_next_try && !self.is_due(now) {
            line += &format!(" It is tried again in {}.", brief(self.next_try().since(now)));
        }
        line
    }

    pub fn hold(&self) -> HoldReason {
        if self.subject.part.scope() == Scope::Agent {
            let Trouble { subject: Subject { name, .. }, cause, message, .. } = self;
            let until = self.next_try().local();
            return Hold::NoAgent
                .because(format!("{name} is suspended until {until} ({cause}: {message})"));
        }
        let hold = match self.cause {
            Cause::BaseMissing | Cause::Push | Cause::DiskFull => Hold::Trouble,
            _ if self.subject.part.must_be_reached() => Hold::Unreachable,
            _ => Hold::Trouble,
        };
        hold.because(format!("{}. {}", self.summary(), self.remedy))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const START: Time = Time(1_000_000_000);

    fn problem(part: Part, cause: Cause) -> Problem {
        Problem::new(part.of("acme/shop"), cause, "down")
    }

    fn after(seconds: u64) -> Time {
        START + Duration::from_secs(seconds)
    }

    #[test]
    fn tries_double_the_wait_and_failures_at_the_same_time_do_not() {
        let outage = problem(Part::Remote, Cause::Unreachable);
        let mut trouble = Trouble::new(outage.clone(), START);
        for seconds in [1, 2, 4, 8, 16, 32, 64, 128, 256, 300, 300] {
            assert_eq!(trouble.wait().as_secs(), seconds);
            let now = trouble.next_try();
            assert!(trouble.is_due(now) && !trouble.is_due(Time(now.0 - 1)));
            trouble.begin_try(None, now);
            for item in 1..5 {
                trouble.fail_again(outage.clone(), Some(ItemId(item)), now);
            }
        }
        assert_eq!(trouble.since, START);
        assert!(trouble.is_due(START), "the clock went back");
    }

    #[test]
    fn a_limit_is_probed_when_it_resets_or_else_in_half_an_hour() {
        let next_try = |resets_at| {
            Trouble::new(Problem { resets_at, ..problem(Part::Agent, Cause::UsageLimit) }, START)
                .next_try()
        };
        assert_eq!(next_try(Some(after(90))), after(90));
        for unbelievable in [None, Some(Time(5)), Some(START + 9 * DAY)] {
            assert_eq!(next_try(unbelievable), after(1800));
        }
    }

    #[test]
    fn one_item_probes_at_a_time_and_the_right_one() {
        let (met, other) = (ItemId(1), ItemId(2));
        let admitted = |part, seconds| {
            let mut trouble = Trouble::new(problem(part, Cause::Internal), START);
            trouble.fail_again(problem(part, Cause::Internal), Some(met), START);
            let admitted = [met, other].map(|item| trouble.admits(item, after(seconds)));
            trouble.begin_try(Some(ItemId(3)), after(seconds));
            assert!(!trouble.admits(met, after(9999)) && !trouble.admits(other, after(9999)));
            admitted
        };
        assert_eq!(admitted(Part::Remote, 0), [false, false]);
        assert_eq!(admitted(Part::Remote, 1), [true, true]);
        assert_eq!(admitted(Part::Forge, 1), [false, false]);
        assert_eq!(admitted(Part::Preparation, 1), [false, true]);
        assert_eq!(admitted(Part::Preparation, 2), [true, true]);
    }
}
