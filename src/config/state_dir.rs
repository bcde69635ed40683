//! Where each thing is kept under `state_dir`.
//!
//! These names are shared with sessions that an earlier release started, so none may change.

use std::fmt::Display;
use std::path::PathBuf;

use crate::model::id::ItemId;
use crate::model::level::Level;
use crate::model::text;
use crate::sys::{env, files};

#[derive(Clone, Debug, serde::Serialize, serde::Deserialize)]
pub struct StateDir(pub PathBuf);

/// The files of one session.
pub struct SessionDir(pub PathBuf);

impl StateDir {
    pub fn usual() -> StateDir {
        StateDir(env::folder("XDG_STATE_HOME", ".local/state").join("robot-army"))
    }

    pub fn database(&self) -> PathBuf {
        self.0.join("state.db")
    }

    pub fn heartbeat(&self) -> PathBuf {
        self.0.join("heartbeat.json")
    }

    pub fn logs(&self) -> PathBuf {
        self.0.join("logs")
    }

    pub fn sessions(&self) -> PathBuf {
        self.logs().join("sessions")
    }

    pub fn session(&self, id: &str) -> SessionDir {
        SessionDir(self.sessions().join(id))
    }

    /// The spool, in which each session leaves a record of how it ended.
    pub fn exits(&self) -> PathBuf {
        self.0.join("spool/exits")
    }

    pub fn exit(&self, session_id: &str) -> PathBuf {
        self.exits().join(format!("{session_id}.json"))
    }

    /// Exit records that could not be used.
    pub fn rejected_exits(&self) -> PathBuf {
        self.exits().join("rejected")
    }

    pub fn run(&self, id: &str) -> PathBuf {
        self.0.join("runs").join(id)
    }

    /// Draft stories, which only a person moves into a backlog.
    pub fn drafts(&self) -> PathBuf {
        self.0.join("signals/candidates.md")
    }

    /// Holds an empty file for each item whose worktree we may have taken off its branch.
    pub fn detached(&self) -> PathBuf {
        self.0.join("detached")
    }

    pub fn checkout_moves(&self) -> PathBuf {
        self.0.join("moves")
    }

    pub fn rescues(&self) -> PathBuf {
        self.0.join("rescue")
    }

    /// Holds the time until which a service has told us to stay away.
    pub fn rate_limit(&self, service: &str) -> PathBuf {
        self.0.join("limits").join(service)
    }

    /// Marks where a rotation stands, or when something was last read.
    pub fn turn(&self, name: &str, level: impl Display) -> PathBuf {
        self.0.join("turns").join(format!("{name}-{level}"))
    }

    pub fn locks(&self) -> PathBuf {
        self.0.join("locks")
    }

    pub fn lock(&self, name: impl Display) -> PathBuf {
        self.locks().join(format!("{name}.lock"))
    }

    /// The lock files of items and of sessions.
    pub fn owner_locks(&self) -> std::io::Result<Vec<PathBuf>> {
        let is_wanted = |name: &str| name.starts_with("item-") || name.starts_with("session-");
        let mut locks = files::list(&self.locks())?;
        locks.retain(|path| is_wanted(files::name(path)));
        Ok(locks)
    }

    /// A `go` holds this for each repository that it works in.
    pub fn go_lock(&self, repo_key: &str) -> PathBuf {
        self.lock(format_args!("go-{}", text::digest(repo_key)))
    }

    pub fn go_locks(&self) -> std::io::Result<Vec<PathBuf>> {
        let mut locks = files::list(&self.locks())?;
        locks.retain(|path| files::name(path).starts_with("go-"));
        Ok(locks)
    }

    pub fn merge_lock(&self, repo_key: &str) -> PathBuf {
        self.lock(format_args!("merge-{}", text::digest(repo_key)))
    }

    pub fn merge_queue(&self, repo_key: &str, level: Level) -> PathBuf {
        self.0.join("merge-queues").join(format!("{level}-{}", text::digest(repo_key)))
    }

    pub fn item_lock(&self, id: ItemId) -> PathBuf {
        self.lock(format_args!("item-{id}"))
    }

    pub fn session_lock(&self, id: &str) -> PathBuf {
        self.lock(format_args!("session-{id}"))
    }
}

impl SessionDir {
    pub fn prompt(&self) -> PathBuf {
        self.0.join("prompt.md")
    }

    pub fn task(&self) -> PathBuf {
        self.0.join("task.json")
    }

    pub fn lane_result(&self, lane: u32) -> PathBuf {
        self.0.join(format!("lane-{lane}.json"))
    }

    /// A line for each tool call of an unattended agent.
    pub fn tool_calls(&self) -> PathBuf {
        self.0.join("deeds")
    }

    /// What the terminal was sent: the older half, then the newer.
    pub fn output(&self) -> [PathBuf; 2] {
        [self.0.join("output.old"), self.0.join("output")]
    }

    /// Messages that wait to be typed, one a file, in name order.
    pub fn inbox(&self) -> PathBuf {
        self.0.join("inbox")
    }

    /// Messages that are to go to the inbox when the agent's turn has ended, in name order.
    pub fn deferred(&self) -> PathBuf {
        self.0.join("deferred")
    }

    /// Keys that are to be pressed at once, as they are. A wrapper that does so makes this folder;
    /// that of release 0.1.0 does neither.
    pub fn keys(&self) -> PathBuf {
        self.0.join("keys")
    }

    /// Whoever is about to have something typed holds this, from looking at the agent until then.
    pub fn keyboard_lock(&self) -> PathBuf {
        self.0.join("keyboard.lock")
    }

    /// What the terminal shows now, if its wrapper keeps that.
    pub fn screen(&self) -> PathBuf {
        self.0.join("screen.json")
    }

    /// Holds the id of the request that the user was last shown.
    pub fn shown(&self) -> PathBuf {
        self.0.join("shown")
    }
}
