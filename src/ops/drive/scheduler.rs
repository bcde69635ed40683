//! `robot-army run`: starts each pass on its schedule. It opens no database and owns no session.

use std::os::unix::process::ExitStatusExt;
use std::process::{Child, Command, Stdio};
use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use serde_json::{Value, json};

use crate::audit::{Component, Log, Record};
use crate::config::Config;
use crate::model::health::{Heartbeat, Pass};
use crate::model::level::Level;
use crate::model::message::NoticeKind;
use crate::model::names::Named;
use crate::model::time::Time;
use crate::ops::context::UNDER_RUN;
use crate::ports;
use crate::sys::lock::Lock;
use crate::sys::signals::{STOPS, Signal, Signals};
use crate::sys::{env, files};

/// How often ended sessions are looked for.
const CHECK_EVERY: Duration = Duration::from_secs(1);
/// How many copies of one pass may be waiting for answers at once.
const MOST_COPIES: usize = 16;

fn command(config: &Config, level: Level, pass: Pass) -> Result<Command> {
    let mut command = Command::new(env::sibling(&pass.binary())?);
    command
        .arg("--config")
        .arg(&config.file)
        .args(["--effect-level", level.name()])
        .stdin(Stdio::null());
    // A dispatch always follows, and one delivery a cycle is what max_per_cycle counts.
    if pass == Pass::Reconcile {
        command.arg("--no-outbox");
    }
    Ok(command)
}

fn missing(pass: Pass) -> String {
    format!("cannot start {}, which belongs beside robot-army; install again", pass.binary())
}

/// What to do first, while no repository is onboarded. A child reads that, since the database would
/// stay in our memory. Whatever keeps it from answering is for the passes to report, and may mend.
pub fn first_step(config: &Config) -> Option<String> {
    let mut command = Command::new(env::sibling("ra-status").ok()?);
    command.arg("first-step").arg("--config").arg(&config.file);
    let answer = command.output().ok().filter(|answer| answer.status.success())?;
    let step = String::from_utf8_lossy(&answer.stdout).trim().to_owned();
    (!step.is_empty()).then_some(step)
}

/// Runs each pass once, in order. Gives the highest exit code and, if asked, each pass's document.
pub fn once(config: &Config, level: Level, as_json: bool) -> Result<(u8, Value)> {
    let mut highest = 0;
    let mut documents = json!({});
    for &pass in Pass::ALL {
        let mut command = command(config, level, pass)?;
        if as_json {
            command.arg("--json").stdout(Stdio::piped());
        }
        let output = command.spawn().with_context(|| missing(pass))?.wait_with_output()?;
        highest = highest.max(output.status.code().unwrap_or(1) as u8);
        documents[pass.name()] = serde_json::from_slice(&output.stdout).unwrap_or_default();
    }
    Ok((highest, documents))
}

struct Running {
    pass: Pass,
    child: Child,
    since: Instant,
}

/// Each pass reads the config afresh, so an edit can break all of them.
#[derive(PartialEq)]
enum ConfigState {
    Good,
    /// A pass has failed since it was last read.
    InDoubt,
    /// The user has been told of this error.
    Bad(String),
}

struct Scheduler<'a> {
    config: &'a Config,
    config_state: ConfigState,
    level: Level,
    log: Log,
    children: Vec<Running>,
    /// When each pass is next wanted, in the order of `Pass::ALL`.
    due: [Instant; 4],
    last_check: Instant,
    next_beat: Instant,
}

/// Runs until it is told to stop. Passes that are under way finish by themselves.
pub fn run(config: &Config, level: Level, complain: &dyn Fn(&anyhow::Error)) -> Result<()> {
    let lock_file = config.state.lock("run");
    let Some(mut lock) = Lock::try_take(&lock_file)? else {
        refuse!(
            AlreadyRunning,
            "robot-army run is already running on {}; `robot-army status` shows its work",
            config.state.0.display()
        );
    };
    let signals = Signals::catch(&[&STOPS[..], &[Signal::SIGCHLD]].concat())?;
    let mut log = Log::new(config.state.logs(), Component::Daemon);
    log.simulated = level.is_simulated();
    let delivery = if log.simulated { "local" } else { "push" };
    let record = Record::new("daemon.start")
        .with(json!({"pid": std::process::id(), "effect_level": level, "delivery": delivery}));
    log.event(record)?;
    let now = Instant::now();
    let mut scheduler = Scheduler {
        config,
        config_state: ConfigState::Good,
        level,
        log,
        children: Vec::new(),
        due: [now; 4],
        last_check: now,
        next_beat: now,
    };
    loop {
        if let Some(signal) = signals.take_stop() {
            scheduler.beat(true)?;
            return scheduler
                .log
                .event(Record::new("daemon.stop").with(json!({"signal": signal.as_str()})));
        }
        if !lock_file.exists() {
            drop(lock);
            lock = Lock::try_take(&lock_file)?
                .context("the state folder was replaced, and another robot-army run has it now")?;
        }
        // A full disk or an upgrade in progress passes; stopping for it would be for good.
        if let Err(error) = scheduler.step() {
            complain(&error);
        }
        signals.nap(scheduler.time_until_due())?;
    }
}

impl Scheduler<'_> {
    fn time_until_due(&self) -> Duration {
        let now = Instant::now();
        let ahead = self.due.into_iter().chain([self.next_beat]).filter(|due| *due > now);
        ahead.map(|due| due - now).fold(CHECK_EVERY, Duration::min)
    }

    fn step(&mut self) -> Result<()> {
        self.reap()?;
        self.check_config()?;
        let now = Instant::now();
        let is_tick = Instant::now() >= self.next_beat;
        if is_tick || self.last_check.elapsed() >= CHECK_EVERY {
            self.last_check = now;
            if self.has_a_session_ended(is_tick)? {
                self.due[Pass::Reconcile as usize] = now;
            }
        }
        for &pass in Pass::ALL {
            if now >= self.due[pass as usize] && self.may_start(pass) {
                self.due[pass as usize] = now + self.config.period_of(pass);
                let child = command(self.config, self.level, pass)?
                    .env(UNDER_RUN, "1")
                    .spawn()
                    .with_context(|| missing(pass))?;
                self.children.push(Running { pass, child, since: now });
            }
        }
        if is_tick {
            self.next_beat = now + *self.config.daemon.tick_seconds;
            self.beat(false)?;
        }
        Ok(())
    }

    /// Fails once for each new error in the config.
    fn check_config(&mut self) -> Result<()> {
        if self.config_state == ConfigState::Good {
            return Ok(());
        }
        let Err(error) = Config::load(self.config.file.clone(), &ports::choices()) else {
            self.config_state = ConfigState::Good;
            return Ok(());
        };
        let bad = ConfigState::Bad(format!("{error:#}"));
        if self.config_state == bad {
            return Ok(());
        }
        self.config_state = bad;
        self.log.error(Record::new("daemon.config"), &error)?;
        let is_wanted = self.config.notifications.events.contains(&NoticeKind::Failure);
        if is_wanted && self.level == Level::Live {
            self.notify_of_bad_config()?;
        }
        Err(error.context("no pass is run until the config is mended"))
    }

    /// The verb logs what it could not send, and always exits with the config's error.
    fn notify_of_bad_config(&self) -> Result<()> {
        Command::new(env::sibling("robot-army")?)
            .args(["health", "--notify", "--config"])
            .arg(&self.config.file)
            .output()
            .context("cannot start `robot-army health --notify`")?;
        Ok(())
    }

    /// A dispatch that waits on a slow step has let go of its lock, so another may always start.
    /// Poll and reconcile get a second copy once they have been at work for a tick, which does what
    /// the first has not locked.
    fn may_start(&self, pass: Pass) -> bool {
        if self.config_state != ConfigState::Good {
            return false;
        }
        let tick = *self.config.daemon.tick_seconds;
        let copies: Vec<&Running> = self.children.iter().filter(|copy| copy.pass == pass).collect();
        match pass {
            Pass::Dispatch => true,
            Pass::Cleanup => copies.is_empty(),
            Pass::Poll | Pass::Reconcile => {
                copies.len() < MOST_COPIES && copies.iter().all(|copy| copy.since.elapsed() >= tick)
            }
        }
    }

    /// What a poll finds, or a reconcile frees, is acted on at once.
    fn reap(&mut self) -> Result<()> {
        for index in (0..self.children.len()).rev() {
            let Some(status) = self.children[index].child.try_wait()? else { continue };
            let pass = self.children.swap_remove(index).pass;
            let followers: &[Pass] = match pass {
                Pass::Poll => &[Pass::Dispatch],
                Pass::Reconcile => &[Pass::Dispatch, Pass::Cleanup],
                Pass::Dispatch | Pass::Cleanup => &[],
            };
            for &follower in followers {
                self.due[follower as usize] = Instant::now();
            }
            if !status.success() && self.config_state == ConfigState::Good {
                self.config_state = ConfigState::InDoubt;
            }
            if let Some(signal) = status.signal() {
                self.log.error(
                    Record::new("daemon.pass").target(pass),
                    &anyhow::anyhow!("killed by signal {signal}"),
                )?;
            }
        }
        Ok(())
    }

    /// A session leaves an exit record. One that was killed, like a killed preparation, leaves a
    /// free lock.
    fn has_a_session_ended(&self, try_locks: bool) -> Result<bool> {
        let state = &self.config.state;
        if files::list(&state.exits())?.iter().any(|path| path.is_file()) {
            return Ok(true);
        }
        if !try_locks {
            return Ok(false);
        }
        for path in state.owner_locks()? {
            if !Lock::is_held(&path)? && path.exists() {
                return Ok(true);
            }
        }
        Ok(false)
    }

    fn beat(&self, stopped: bool) -> Result<()> {
        let beat = Heartbeat {
            ts: Time::now(),
            pid: Some(std::process::id()),
            effect_level: self.level,
            stopped,
        };
        Ok(files::replace(&self.config.state.heartbeat(), serde_json::to_vec(&beat)?)?)
    }
}
