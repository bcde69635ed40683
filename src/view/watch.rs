//! What is at work at this moment.
//!
//! It is asked several times a second while sessions write their files, so a `Snapshot` starts no
//! process, and a file that is missing or half written is no error.

use std::fmt;
use std::fs::File;
use std::io::{Read, Seek, SeekFrom};
use std::time::Duration;

use anyhow::Result;
use serde_json::Value;

use super::View;
use crate::model::build::{Mode, Phase};
use crate::model::item::{Item, State};
use crate::model::text;
use crate::model::time::Time;
use crate::ops::runs;
use crate::ops::sessions::activity::Activity;
use crate::ops::sessions::screen;
use crate::ports::Ports;
use crate::ports::agent::headless::ToolCall;
use crate::store::history::Spend;
use crate::store::sessions::Session;
use crate::sys::files;

/// What an item is doing, as exactly as is known.
#[derive(Clone, Copy, PartialEq)]
pub enum Stage {
    Unattended(Phase),
    /// Its interactive agent waits for a person.
    Waiting,
    /// Its interactive agent is at work.
    Working,
    /// No agent runs, so its state is all there is to say.
    NoAgent(State),
}

impl fmt::Display for Stage {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Stage::Unattended(phase) => write!(f, "{phase}"),
            Stage::Waiting => f.write_str("waiting"),
            Stage::Working => f.write_str("working"),
            Stage::NoAgent(state) => write!(f, "{state}"),
        }
    }
}

/// An entry of a session's file of tool calls.
#[derive(Debug, PartialEq)]
pub enum LoggedCall {
    /// One or more edits in a row to the same file.
    Edits {
        path: String,
        count: usize,
    },
    Other(String),
}

impl LoggedCall {
    fn parse_all(text: &str) -> Vec<LoggedCall> {
        let mut calls = Vec::new();
        for line in text.lines() {
            let Some(edited) = line.strip_prefix(ToolCall::EDIT_PREFIX) else {
                calls.push(LoggedCall::Other(line.into()));
                continue;
            };
            match calls.last_mut() {
                Some(LoggedCall::Edits { path, count }) if path == edited => *count += 1,
                _ => calls.push(LoggedCall::Edits { path: edited.into(), count: 1 }),
            }
        }
        calls
    }
}

impl fmt::Display for LoggedCall {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            LoggedCall::Edits { path, count: 1 } => write!(f, "{}{path}", ToolCall::EDIT_PREFIX),
            LoggedCall::Edits { path, count } => {
                write!(f, "{}{path} ×{count}", ToolCall::EDIT_PREFIX)
            }
            LoggedCall::Other(line) => f.write_str(line),
        }
    }
}

pub struct Snapshot {
    pub stage: Stage,
    pub in_stage: Duration,
    /// How long its session has printed nothing, if one is open.
    pub quiet_for: Option<Duration>,
    /// Those of its last session, oldest first.
    pub tool_calls: Vec<LoggedCall>,
    /// Its last tool call, or else the last line of its screen.
    pub latest: Option<String>,
}

impl Snapshot {
    /// Whether the last tool call is an edit whose count may still grow.
    pub fn is_editing(&self) -> bool {
        let may_edit = matches!(self.stage, Stage::Unattended(Phase::Building | Phase::Fixing));
        may_edit && matches!(self.tool_calls.last(), Some(LoggedCall::Edits { .. }))
    }
}

/// What costs more to find out than a `Snapshot`: it runs git and reads transcripts.
#[derive(Clone, Copy)]
pub struct Totals {
    pub commits: Option<usize>,
    pub cost_usd: Option<f64>,
}

impl View<'_> {
    /// Items that are being prepared or have a session.
    pub fn at_work(&self) -> Result<Vec<Item>> {
        let mut items = self.store.items_of_every_level(&[State::Dispatching, State::Active])?;
        items.retain(|item| self.shows(item.level));
        Ok(items)
    }

    /// Whether something is about to start the item: its run, or the next dispatch.
    pub fn is_imminent(&self, item: &Item) -> Result<bool> {
        if item.state != State::Ready {
            return Ok(false);
        }
        if self.is_in_live_run(item)? {
            return Ok(true);
        }
        Ok(self.health()?.is_running() && self.hold_of(item)?.is_none())
    }

    /// Whether it is in a run that a `go` still drives.
    pub fn is_in_live_run(&self, item: &Item) -> Result<bool> {
        runs::is_in_live_run(self.ctx, item)
    }

    /// The last lines that say something on the session's screen.
    pub fn screen(&self, session: &Session, lines: usize) -> Result<Vec<String>> {
        screen::last_lines(self.ctx, session, lines)
    }

    pub fn snapshot(&self, item: &Item) -> Result<Snapshot> {
        let session = self.store.sessions_of(item.id)?.pop();
        let activity = match &session {
            Some(session) if session.state.is_open() => {
                Some(Activity::of(self.ctx, item, session)?)
            }
            _ => None,
        };
        // While an item is being prepared, its last session is that of the attempt before.
        let is_unattended = item.state != State::Dispatching
            && session.as_ref().is_some_and(|session| session.mode == Mode::Unattended);
        let (stage, since) = match &activity {
            _ if is_unattended => (Stage::Unattended(item.build.phase), item.build.phase_since),
            Some(Activity { question: Some(question), .. }) => (Stage::Waiting, question.since),
            Some(_) => (Stage::Working, item.changed_at),
            None => (Stage::NoAgent(item.state), item.changed_at),
        };
        let tool_calls = match &session {
            Some(session) => self.tool_calls(session)?,
            None => Vec::new(),
        };
        let asked = activity.as_ref().and_then(|activity| activity.question.as_ref());
        let latest = match (tool_calls.last(), &session) {
            _ if asked.is_some() => asked.map(|question| text::one_line(&question.text)),
            (Some(tool_call), _) => Some(tool_call.to_string()),
            (None, Some(session)) => screen::last_lines(self.ctx, session, 1)?.pop(),
            (None, None) => None,
        };
        Ok(Snapshot {
            stage,
            in_stage: Time::now().since(since),
            quiet_for: activity.map(|activity| activity.quiet_for()),
            tool_calls,
            latest,
        })
    }

    fn tool_calls(&self, session: &Session) -> Result<Vec<LoggedCall>> {
        let text = files::read_text(&self.config.state.session(&session.id).tool_calls())?;
        Ok(LoggedCall::parse_all(&text.unwrap_or_default()))
    }

    pub fn totals(&self, item: &Item, ports: &Ports) -> Result<Totals> {
        let on_branch = self.commits_on_branch(item, ports)?;
        let last_cycle = self.store.cycles_of(item.id)?.pop();
        // A finished item's branch has been merged or removed, so its cycle knows better.
        let commits = match last_cycle.and_then(|cycle| cycle.commits) {
            Some(recorded) if item.state.is_finished() => Some(recorded as usize),
            _ => on_branch,
        };
        Ok(Totals { commits, cost_usd: Spend::of(&self.calls_of(item)?).cost_usd })
    }

    /// `None` if it has no branch, or one that is being made or removed just now.
    fn commits_on_branch(&self, item: &Item, ports: &Ports) -> Result<Option<usize>> {
        let repo = self.store.repo(&item.repo_key)?;
        let Some(checkout) = &item.checkout else { return Ok(None) };
        let git = ports.git(&repo);
        let base = self.config.base(&repo).0;
        let range = format!("{}..refs/heads/{}", git.upstream(base), checkout.branch);
        Ok(git.count(&[&range]).ok())
    }

    /// A run's events from `offset` on, which is moved past them. A last line that is still being
    /// written is left for the next call.
    pub fn events(&self, run_id: &str, offset: &mut u64) -> Result<Vec<Value>> {
        let path = self.config.state.run(run_id).join("events.jsonl");
        let Some(mut file) = files::optional(File::open(path))? else { return Ok(Vec::new()) };
        let mut unread = Vec::new();
        file.seek(SeekFrom::Start(*offset))?;
        file.read_to_end(&mut unread)?;
        let Some(last_break) = memchr::memrchr(b'\n', &unread) else { return Ok(Vec::new()) };
        let whole_lines = &unread[..=last_break];
        *offset += whole_lines.len() as u64;
        let lines = whole_lines.split(|&byte| byte == b'\n');
        Ok(lines.filter_map(|line| serde_json::from_slice(line).ok()).collect())
    }

    /// The id of the run that began last.
    pub fn last_run(&self) -> Result<Option<String>> {
        let folders = files::list(&self.config.state.run(""))?;
        Ok(folders.last().map(|folder| files::name(folder).into()))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_neighbouring_edits_of_one_file_fold() {
        let calls = LoggedCall::parse_all("edit a\nedit a\nedit b\nBash ls\nBash ls\nedit b\n");
        let shown: Vec<String> = calls.iter().map(LoggedCall::to_string).collect();
        assert_eq!(shown, ["edit a ×2", "edit b", "Bash ls", "Bash ls", "edit b"]);
    }

    #[test]
    fn an_edit_is_open_only_while_it_is_last_and_the_agent_may_edit() {
        let is_editing = |phase, tool_calls| {
            let snapshot = Snapshot {
                stage: Stage::Unattended(phase),
                in_stage: Duration::ZERO,
                quiet_for: None,
                tool_calls: LoggedCall::parse_all(tool_calls),
                latest: None,
            };
            snapshot.is_editing()
        };
        assert!(is_editing(Phase::Building, "Bash ls\nedit a\n"));
        assert!(is_editing(Phase::Fixing, "edit a\n"));
        assert!(!is_editing(Phase::Gating, "edit a\n"));
        assert!(!is_editing(Phase::Building, "edit a\nBash ls\n"));
    }
}
