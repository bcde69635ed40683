//! The folder in which each live session of Claude Code keeps a `<pid>.json`.

use std::path::Path;

use anyhow::Result;
use serde_json::Value;

use crate::sys::process::Process;
use crate::sys::{files, untrusted};

pub const FOLDER: &str = "sessions";

pub struct LiveSession {
    pub process: Process,
    pub entry: Value,
}

impl LiveSession {
    pub fn all(home: &Path) -> Result<impl Iterator<Item = LiveSession> + use<>> {
        Ok(files::list(&home.join(FOLDER))?.into_iter().filter_map(|file| LiveSession::read(&file)))
    }

    pub fn find(home: &Path, agent: Process, conversation: &str) -> Result<Option<LiveSession>> {
        let file = home.join(FOLDER).join(format!("{}.json", agent.pid));
        if let Some(session) = LiveSession::read(&file) {
            return Ok(Some(session));
        }
        // Behind a wrapper script, it is not the process that we started.
        Ok(LiveSession::all(home)?.find(|live| live.entry["sessionId"] == conversation))
    }

    /// The entry in a private home. Its pid is that inside the sandbox, so `agent`, the supervisor,
    /// stands for it. The folder is emptied at each start.
    pub fn confined(
        home: &Path,
        agent: Process,
        conversation: &str,
    ) -> Result<Option<LiveSession>> {
        let mut entries = Vec::new();
        for file in files::list(&home.join(FOLDER))? {
            let text = untrusted::read_text(home, file.strip_prefix(home)?)?;
            entries.extend(serde_json::from_str::<Value>(&text).ok());
        }
        // The agent may have started another, and `/clear` gives its own conversation a new id.
        let rank = |entry: &Value| (entry["sessionId"] != conversation, entry["pid"].as_u64());
        let entry = entries.into_iter().min_by_key(rank).filter(|_| agent.is_alive());
        Ok(entry.map(|entry| LiveSession { process: agent, entry }))
    }

    /// `None` unless the entry is whole and its process is alive: a killed one leaves its entry.
    fn read(file: &Path) -> Option<LiveSession> {
        let pid = files::name(file).strip_suffix(".json")?.parse().ok()?;
        let process = Process::of(pid).ok()?;
        if !process.is_alive() {
            return None;
        }
        let entry: Value = serde_json::from_slice(&std::fs::read(file).ok()?).ok()?;
        let start = &entry["procStart"];
        let start = start.as_u64().or_else(|| start.as_str()?.parse().ok());
        let is_same_process = start.is_none_or(|start| start == process.start);
        is_same_process.then_some(LiveSession { process, entry })
    }
}
