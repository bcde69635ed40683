//! `ra-build acp`: runs a conversation with one agent, for a person in a terminal or for nobody.
//!
//! It runs outside any sandbox, and starts the command that `ports::spawn` has prepared.

use std::collections::VecDeque;
use std::ffi::OsString;
use std::fs::File;
use std::io::{self, Read, Write};
use std::os::fd::AsFd;
use std::path::PathBuf;
use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use nix::poll::PollFlags;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::conversation::{Conversation, Stage};
use super::event::{Event, History, transcript_of};
use super::peer::Peer;
use super::rewrites::Originals;
use super::table;
use super::terminal::{Input, Terminal};
use crate::model::text;
use crate::model::time::Time;
use crate::sys::job::End;
use crate::sys::signals::{STOPS, Signal, Signals};
use crate::sys::terminal::{self, RawKeys};
use crate::sys::{files, process};

/// How long a cancelled turn has to end.
const CANCELLING: Duration = Duration::from_secs(2);
/// A program that speaks no ACP would otherwise be waited for until the session's own limit.
const OPENING: Duration = Duration::from_secs(120);

const LONGEST_COMPLAINT: usize = 150;

/// The client may be of a later release, so the JSON keeps its keys.
#[derive(Serialize, Deserialize)]
pub struct Task {
    /// Says how the agent speaks.
    pub program: String,
    pub audience: Audience,
    pub conversation: String,
    pub is_resumed: bool,
    /// To be chosen through the protocol.
    pub model: Option<String>,
    pub prompt_file: PathBuf,
}

#[derive(Clone, Copy, Serialize, Deserialize)]
pub enum Audience {
    /// There is one turn, in which every request is allowed.
    Nobody,
    Person {
        is_asked: bool,
    },
}

struct Person {
    terminal: Terminal,
    keyboard: File,
    _raw_keys: RawKeys,
}

enum Ending {
    Done,
    Failed,
    /// The agent's process has ended of its own accord.
    Gone,
    Stopped(Signal),
}

struct Client {
    conversation: Conversation,
    peer: Peer,
    person: Option<Person>,
    asks: bool,
    transcript: File,
    originals: Originals,
    /// They wait for the agent's turn to end.
    messages: VecDeque<String>,
    ending: Option<Ending>,
}

/// Gives the exit code, or dies of the signal that stopped it.
pub fn drive(task: &str, command: &[OsString]) -> Result<u8> {
    let task: Task = serde_json::from_str(task).context("robot-army runs this, not people")?;
    let signals = Signals::catch(&[&STOPS[..], &[Signal::SIGCHLD]].concat())?;
    let mut client = Client::start(&task, command)?;
    let ending = client.run(&signals);
    let Client { peer, person, mut originals, .. } = client;
    drop(person);
    let (end, complaints) = peer.end()?;
    originals.put_back()?;
    let (code, is_explained) = match (ending?, end) {
        (Ending::Done, _) => (0, true),
        (Ending::Failed, _) => (1, true),
        (Ending::Stopped(signal), _) => return die_of(signal as i32),
        (Ending::Gone, End::Killed(signal)) => return die_of(signal),
        (Ending::Gone, End::Exited(code @ 1..)) => (code as u8, false),
        (Ending::Gone, _) => (1, false),
    };
    if !is_explained {
        // A program says first what is wrong with its arguments, and last why it has crashed.
        let words = text::clean(complaints.trim());
        let first = text::head(words.lines().next().unwrap_or_default(), LONGEST_COMPLAINT);
        writeln!(
            io::stderr(),
            "{words}\nThe agent ended before its ACP conversation did. {first}"
        )?;
    }
    Ok(code)
}

fn die_of(signal: i32) -> Result<u8> {
    process::die_of(signal)?;
    Ok(1)
}

impl Client {
    fn start(task: &Task, command: &[OsString]) -> Result<Client> {
        let agent = table::of_program(&task.program);
        let worktree = std::env::current_dir()?;
        let mut history = History::default();
        if task.is_resumed {
            history = History::of(&worktree, &task.conversation)?;
        }
        let person = match task.audience {
            Audience::Nobody => None,
            Audience::Person { .. } => Some(Person {
                terminal: Terminal::new(),
                keyboard: terminal::keyboard()?,
                _raw_keys: RawKeys::begin()?,
            }),
        };
        let prompt = files::read_text(&task.prompt_file)?.context("its prompt has gone")?;
        Ok(Client {
            conversation: Conversation::new(agent, &worktree, task.model.clone(), history),
            person,
            asks: matches!(task.audience, Audience::Person { is_asked: true }),
            transcript: files::open_appending(&transcript_of(&worktree, &task.conversation)?)?,
            originals: Originals::read(&worktree, &agent.rewrites)?,
            messages: [prompt].into(),
            ending: None,
            peer: Peer::start(command)?,
        })
    }

    fn run(&mut self, signals: &Signals) -> Result<Ending> {
        let started_at = Instant::now();
        loop {
            if let Some(signal) = signals.take_stop() {
                self.cancel(signals)?;
                return Ok(Ending::Stopped(signal));
            }
            let has_session = matches!(self.conversation.stage, Stage::Ready | Stage::Prompted);
            if !has_session && started_at.elapsed() >= OPENING {
                let seconds = OPENING.as_secs();
                let message = format!("it opened no ACP session in {seconds} s; check its command");
                self.publish(&Event::Failed { message })?;
                return Ok(Ending::Failed);
            }
            self.step(
                signals,
                (!has_session).then(|| OPENING.saturating_sub(started_at.elapsed())),
            )?;
            if let Some(ending) = self.ending.take() {
                return Ok(ending);
            }
        }
    }

    /// That stops the command that the agent is running, and has it say what it has used.
    fn cancel(&mut self, signals: &Signals) -> Result<()> {
        self.messages.clear();
        self.conversation.cancel();
        let deadline = Instant::now() + CANCELLING;
        while self.conversation.stage == Stage::Prompted && self.ending.is_none() {
            let Some(left) = deadline.checked_duration_since(Instant::now()) else { break };
            self.step(signals, Some(left))?;
        }
        Ok(())
    }

    /// Sleeps until something happens, and deals with it.
    fn step(&mut self, signals: &Signals, limit: Option<Duration>) -> Result<()> {
        self.pass_on()?;
        let limit = if self.peer.has_exited()? { Some(Duration::ZERO) } else { limit };
        let keyboard = self.person.iter().map(|it| (it.keyboard.as_fd(), PollFlags::POLLIN));
        let watched: Vec<_> = keyboard.chain(self.peer.awaited()).collect();
        let ready = signals.sleep(&watched, limit)?;
        // Keys come first, so that none answers a dialog which the person has not seen.
        if self.person.is_some() && ready[0] {
            self.read_keyboard()?;
        }
        match self.peer.exchange()? {
            Some(lines) => {
                for line in lines {
                    self.hear(&line)?;
                }
            }
            None => self.ending = self.ending.take().or(Some(Ending::Gone)),
        }
        self.pass_on()
    }

    fn hear(&mut self, line: &str) -> Result<()> {
        let message = serde_json::from_str::<Value>(line).ok().filter(|it| it["jsonrpc"] == "2.0");
        // Whoever runs us keeps this, and takes any line for a sign of life.
        if self.person.is_none() && message.as_ref().is_none_or(|it| it["event"].is_null()) {
            match message {
                Some(_) => writeln!(io::stdout(), "{line}")?,
                None => writeln!(io::stderr(), "{line}")?,
            }
        }
        if let Some(message) = message {
            self.conversation.receive(&message);
        }
        Ok(())
    }

    fn read_keyboard(&mut self) -> Result<()> {
        let Some(person) = &mut self.person else { return Ok(()) };
        let mut keys = [0; 4096];
        let inputs = match person.keyboard.read(&mut keys) {
            Ok(0) | Err(_) => vec![Input::Quit],
            Ok(count) => person.terminal.take_keys(&keys[..count], self.conversation.is_asking()),
        };
        for input in inputs {
            match input {
                Input::Message(words) => self.messages.push_back(words),
                Input::Decide { allows } => self.conversation.decide(allows),
                Input::Interrupt => self.conversation.cancel(),
                Input::Quit => self.ending = Some(Ending::Done),
            }
        }
        Ok(())
    }

    /// Does what needs no waiting, and sends out what has come of it.
    fn pass_on(&mut self) -> Result<()> {
        while !self.asks && self.conversation.is_asking() {
            self.conversation.decide(true);
        }
        if self.conversation.stage == Stage::Ready
            && let Some(words) = self.messages.pop_front()
        {
            self.originals.put_back()?;
            self.conversation.prompt(&words);
        }
        for message in self.conversation.outgoing.drain(..) {
            self.peer.send(&message);
        }
        for event in std::mem::take(&mut self.conversation.events) {
            // Its work may be landed as soon as its turn is known to have ended.
            if matches!(event, Event::Answered { .. }) {
                self.originals.put_back()?;
            }
            if self.asks || !matches!(event, Event::Asked(_) | Event::Decided { .. }) {
                self.publish(&event)?;
            }
            self.ending = self.ending.take().or(self.ending_by(&event));
        }
        if let Some(person) = &mut self.person {
            person.terminal.draw()?;
        }
        Ok(())
    }

    fn ending_by(&self, event: &Event) -> Option<Ending> {
        match event {
            Event::Failed { .. } if self.conversation.stage == Stage::Broken => {
                Some(Ending::Failed)
            }
            _ if self.person.is_some() => None,
            Event::Answered { .. } => Some(Ending::Done),
            Event::Failed { .. } | Event::Interrupted => Some(Ending::Failed),
            _ => None,
        }
    }

    /// The screen has it before the transcript does, so a dialog that is reported can be read.
    fn publish(&mut self, event: &Event) -> Result<()> {
        let mut entry = serde_json::to_value(event)?;
        entry["timestamp"] = json!(Time::now().precise());
        let line = format!("{entry}\n");
        let is_piece = matches!(event, Event::Said { .. });
        match &mut self.person {
            Some(person) => {
                person.terminal.show(event);
                person.terminal.draw()?;
            }
            None if is_piece => {}
            None => io::stdout().write_all(line.as_bytes())?,
        }
        if !is_piece && !matches!(event, Event::Tool { .. }) {
            self.transcript.write_all(line.as_bytes())?;
        }
        Ok(())
    }
}
