//! Claude Code.

use std::path::{Path, PathBuf};

use anyhow::Result;
use serde_json::Value;

use super::{Agent, Invocation, Request};
use crate::model::names::Named;
use crate::sys::process::Process;
use crate::sys::{env, files};

pub struct Claude;

fn home() -> PathBuf {
    env::folder("CLAUDE_CONFIG_DIR", ".claude")
}

/// An entry of its registry, if that is whole and its process is alive: a killed one leaves its entry.
fn registered(file: &Path) -> Option<(Process, Value)> {
    let process = Process::of(files::name(file).strip_suffix(".json")?.parse().ok()?)
        .ok()
        .filter(|process| process.is_alive())?;
    let entry: Value = serde_json::from_slice(&std::fs::read(file).ok()?).ok()?;
    let start = entry["procStart"].as_u64().or_else(|| entry["procStart"].as_str()?.parse().ok());
    start.is_none_or(|start| start == process.start).then_some((process, entry))
}

fn registry() -> Result<impl Iterator<Item = (Process, Value)>> {
    Ok(files::list(&home().join("sessions"))?.into_iter().filter_map(|file| registered(&file)))
}

impl Agent for Claude {
    fn interactive(&self, request: &Request) -> Result<Invocation> {
        let conversation = if request.is_resumed { "--resume" } else { "--session-id" };
        let invocation = Invocation { reads_prompt: true, ..Invocation::default() };
        let arguments = [
            conversation,
            request.conversation,
            "--name",
            request.name,
            "--permission-mode",
            request.permission_mode.name(),
        ];
        Ok(invocation.with(arguments).with_model("--model", request))
    }

    fn is_waiting(&self, agent: Process, conversation: &str) -> Result<Option<bool>> {
        let entry = match registered(&home().join(format!("sessions/{}.json", agent.pid))) {
            None => registry()?.find(|(_, entry)| entry["sessionId"] == conversation),
            own => own,
        };
        Ok(entry
            .and_then(|(_, entry)| Some(matches!(entry["status"].as_str()?, "idle" | "waiting"))))
    }

    fn live_sessions(&self) -> Result<Vec<Process>> {
        Ok(registry()?.map(|(process, _)| process).collect())
    }

    fn trusts(&self, clone: &Path) -> Result<Option<bool>> {
        let file = env::var("CLAUDE_CONFIG_DIR")
            .map_or_else(env::home, PathBuf::from)
            .join(".claude.json");
        let settings: Value =
            serde_json::from_slice(&files::read(&file)?.unwrap_or_default()).unwrap_or_default();
        Ok(Some(
            settings["projects"][clone.to_string_lossy().as_ref()]["hasTrustDialogAccepted"]
                == true,
        ))
    }
}
