//! Judges whether the passes are being run, from the heartbeat and the locks.
//!
//! They are run either by `robot-army run`, which holds a lock and puts its pid in the heartbeat,
//! or by timers, which do neither.

use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::level::Level;
use super::time::{Time, brief};
use super::trouble::Trouble;

names! {
    /// In the order of `run --once`.
    Pass { Poll = "poll", Reconcile = "reconcile", Dispatch = "dispatch", Cleanup = "cleanup" }
}

impl Pass {
    pub fn binary(self) -> String {
        format!("ra-{self}")
    }
}

/// `heartbeat.json`.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Heartbeat {
    pub ts: Time,
    /// That of `robot-army run`. A pass that a timer or a person started gives none.
    pub pid: Option<u32>,
    #[serde(default)]
    pub effect_level: Level,
    /// `robot-army run` was asked to stop, and did.
    #[serde(default)]
    pub stopped: bool,
}

impl Heartbeat {
    /// Whether the `robot-army run` that took its lock at `start` wrote this.
    fn is_from_run_begun_at(&self, start: Time) -> bool {
        // A heartbeat holds whole seconds.
        self.pid.is_some() && self.ts.0 >= start.0 - 1000
    }
}

names! {
    Verdict {
        Ok = "ok",
        NeverStarted = "never started",
        Starting = "starting",
        Died = "died",
        Hung = "hung",
        Stale = "stale",
        Unreadable = "unreadable",
        /// The passes are being run, but a trouble needs a person or has lasted.
        Trouble = "trouble",
    }
}

/// The facts that health is judged from.
pub struct Vitals {
    pub now: Time,
    pub max_age: Duration,
    /// The heartbeat if there is one, or why it cannot be read.
    pub heartbeat: Result<Option<Heartbeat>, String>,
    /// Since when `robot-army run` has held its lock.
    pub running_since: Option<Time>,
    /// The pass that has held its lock longest, and since when.
    pub oldest_pass: Option<(String, Time)>,
    pub troubles: Vec<Trouble>,
    pub is_paused: bool,
}

#[derive(Serialize)]
pub struct Health {
    pub healthy: bool,
    pub verdict: Verdict,
    pub reason: String,
}

impl Health {
    /// Whether the passes are being run, whatever they meet.
    pub fn is_running(&self) -> bool {
        matches!(self.verdict, Verdict::Ok | Verdict::Trouble)
    }
}

impl Vitals {
    pub fn judge(&self) -> Health {
        let (mut verdict, mut reason) = self.verdict();
        let alarming = self.troubles.iter().filter(|it| it.is_alarming(self.max_age, self.now));
        let alarming: Vec<String> = alarming.map(Trouble::summary).collect();
        if verdict == Verdict::Ok && !alarming.is_empty() {
            verdict = Verdict::Trouble;
            reason = format!("{}; `robot-army status` says what to do", alarming.join("; "));
        }
        if self.is_paused {
            reason += "; dispatch is paused until `robot-army unpause`";
        }
        Health { healthy: verdict == Verdict::Ok, verdict, reason }
    }

    fn verdict(&self) -> (Verdict, String) {
        let beat = match &self.heartbeat {
            Ok(beat) => beat.as_ref(),
            Err(why) => {
                let reason = format!("heartbeat.json cannot be read ({why}); check state_dir");
                return (Verdict::Unreadable, reason);
            }
        };
        if let Some(reason) = self.hung_pass(beat) {
            return (Verdict::Hung, reason);
        }
        if let Some(since) = self.running_since {
            let has_beaten = beat.is_some_and(|beat| beat.is_from_run_begun_at(since));
            if !has_beaten && !self.is_old(since) {
                return (Verdict::Starting, "robot-army run has no heartbeat yet".into());
            }
            if beat.is_none_or(|beat| self.is_old(beat.ts)) {
                let reason = "robot-army run is there, but its heartbeat has ceased; restart it";
                return (Verdict::Hung, reason.into());
            }
        }
        let Some(beat) = beat else {
            let reason = "no dispatch has run yet; start `robot-army run`, or the timers of \
                      `robot-army units`";
            return (Verdict::NeverStarted, reason.into());
        };
        self.verdict_on(beat)
    }

    /// Which pass has hung and for how long, in words, if one has.
    fn hung_pass(&self, beat: Option<&Heartbeat>) -> Option<String> {
        let (pass, since) = self.oldest_pass.as_ref()?;
        let holds_up_timers =
            self.running_since.is_none() && beat.is_some_and(|beat| self.are_timers_silent(beat));
        if !self.is_old(*since) && !holds_up_timers {
            return None;
        }
        let age = self.age(*since);
        Some(format!("{pass} has been at work for {age}; see `robot-army log --unpaired`"))
    }

    /// The verdict when nothing has hung and nothing is starting.
    fn verdict_on(&self, beat: &Heartbeat) -> (Verdict, String) {
        const ADVICE: &str = "check the timers, or start `robot-army run`";
        let age = self.age(beat.ts);
        if self.running_since.is_none() && beat.pid.is_some() {
            let how = if beat.stopped { "was stopped" } else { "was last heard" };
            (Verdict::Died, format!("robot-army run {how} {age} ago, and is gone; start it again"))
        } else if beat.ts > self.now + self.max_age {
            (Verdict::Stale, format!("no pass has run since the clock went back; {ADVICE}"))
        } else if self.are_timers_silent(beat) {
            (Verdict::Stale, format!("no pass has run for {age}; {ADVICE}"))
        } else {
            (Verdict::Ok, format!("the last heartbeat was {age} ago"))
        }
    }

    fn are_timers_silent(&self, beat: &Heartbeat) -> bool {
        beat.pid.is_none() && self.is_old(beat.ts)
    }

    fn is_old(&self, time: Time) -> bool {
        self.now.since(time) > self.max_age
    }

    fn age(&self, time: Time) -> String {
        brief(self.now.since(time))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_verdict_has_its_own_signs() {
        let at = |seconds_ago: i64| Time(1_000_000 - seconds_ago * 1000);
        let beat = |ago, pid| {
            Ok(Some(Heartbeat { ts: at(ago), pid, effect_level: Level::Live, stopped: false }))
        };
        for (heartbeat, running, pass, verdict) in [
            (Ok(None), None, None, Verdict::NeverStarted),
            (Err("torn".into()), None, None, Verdict::Unreadable),
            (beat(500, Some(1)), Some(2), None, Verdict::Starting),
            (beat(2, Some(1)), Some(500), Some(1), Verdict::Ok),
            (beat(200, Some(1)), Some(500), None, Verdict::Hung),
            (beat(2, Some(1)), Some(500), Some(200), Verdict::Hung),
            (beat(2, Some(1)), None, None, Verdict::Died),
            (beat(2, None), None, None, Verdict::Ok),
            (beat(200, None), None, None, Verdict::Stale),
            (beat(200, None), None, Some(199), Verdict::Hung),
        ] {
            let oldest_pass = pass.map(|ago| ("poll".into(), at(ago)));
            let vitals = Vitals {
                now: at(0),
                max_age: Duration::from_secs(180),
                heartbeat,
                running_since: running.map(at),
                oldest_pass,
                troubles: Vec::new(),
                is_paused: false,
            };
            assert_eq!(vitals.judge().verdict, verdict);
        }
    }
}
