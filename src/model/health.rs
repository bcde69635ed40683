//! Whether the passes are being run, judged from the heartbeat and the locks.

use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::level::Level;
use super::time::{Time, brief};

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

names! {
    Verdict {
        Ok = "ok",
        NeverStarted = "never started",
        Starting = "starting",
        Died = "died",
        Hung = "hung",
        Stale = "stale",
        Unreadable = "unreadable",
    }
}

pub struct Vitals {
    pub now: Time,
    pub max_age: Duration,
    /// The heartbeat if there is one, or why it cannot be read.
    pub heartbeat: Result<Option<Heartbeat>, String>,
    /// Since when `robot-army run` has held its lock.
    pub running_since: Option<Time>,
    /// The pass that has held its lock longest, and since when.
    pub oldest_pass: Option<(String, Time)>,
}

#[derive(Serialize)]
pub struct Health {
    pub healthy: bool,
    pub verdict: Verdict,
    pub reason: String,
}

impl Vitals {
    pub fn judge(&self) -> Health {
        let (verdict, reason) = self.verdict();
        Health { healthy: verdict == Verdict::Ok, verdict, reason }
    }

    fn verdict(&self) -> (Verdict, String) {
        let is_old = |time| self.now.since(time) > self.max_age;
        let age = |time| brief(self.now.since(time));
        let beat = match &self.heartbeat {
            Ok(beat) => beat.as_ref(),
            Err(why) => {
                return (
                    Verdict::Unreadable,
                    format!("heartbeat.json cannot be read ({why}); check state_dir"),
                );
            }
        };
        // A heartbeat holds whole seconds.
        let is_since = |since: Time| {
            beat.is_some_and(|beat| beat.pid.is_some() && beat.ts.0 >= since.0 - 1000)
        };
        let is_silent = beat.is_some_and(|beat| beat.pid.is_none() && is_old(beat.ts));
        match (self.running_since, beat, &self.oldest_pass) {
            (.., Some((pass, since)))
                if is_old(*since) || (is_silent && self.running_since.is_none()) =>
            {
                (
                    Verdict::Hung,
                    format!(
                        "{pass} has been at work for {}; see `robot-army log --unpaired`",
                        age(*since)
                    ),
                )
            }
            (Some(since), ..) if !is_since(since) && !is_old(since) => {
                (Verdict::Starting, "robot-army run has no heartbeat yet".into())
            }
            (Some(_), beat, _) if beat.is_none_or(|beat| is_old(beat.ts)) => (
                Verdict::Hung,
                "robot-army run is there, but its heartbeat has ceased; restart it".into(),
            ),
            (_, None, _) => (
                Verdict::NeverStarted,
                "no dispatch has run yet; start `robot-army run`, or the timers of `robot-army \
                 units`"
                    .into(),
            ),
            (None, Some(beat), _) if beat.pid.is_some() => {
                let how = if beat.stopped { "was stopped" } else { "was last heard" };
                (
                    Verdict::Died,
                    format!(
                        "robot-army run {how} {} ago, and is gone; start it again",
                        age(beat.ts)
                    ),
                )
            }
            (_, Some(beat), _) if beat.ts > self.now + self.max_age => (
                Verdict::Stale,
                "no pass has run since the clock went back; check the timers, or start \
                 `robot-army run`"
                    .into(),
            ),
            (_, Some(beat), _) if is_silent => (
                Verdict::Stale,
                format!(
                    "no pass has run for {}; check the timers, or start `robot-army run`",
                    age(beat.ts)
                ),
            ),
            (_, Some(beat), _) => {
                (Verdict::Ok, format!("the last heartbeat was {} ago", age(beat.ts)))
            }
        }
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
            };
            assert_eq!(vitals.judge().verdict, verdict);
        }
    }
}
