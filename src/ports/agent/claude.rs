//! Claude Code.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use anyhow::Result;
use serde_json::Value;

use super::AgentState;
use super::headless::{Failure, CallResult};
use super::{Agent, Invocation, Request, each_entry, reported};
use crate::model::build::blame::Cause;
use crate::model::build::cycle::{Tokens, Usage};
use crate::model::names::Named;
use crate::model::time::Time;
use crate::sys::process::Process;
use crate::sys::{env, files};

pub struct Claude;

fn home() -> PathBuf {
    env::folder("CLAUDE_CONFIG_DIR", ".claude")
}

/// An entry of its registry, if that is whole and its process is alive: a killed one leaves its
/// entry.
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

fn tokens(usage: &Value) -> Tokens {
    let count = |name: &str| reported(&usage[name]);
    Tokens {
        input: count("input_tokens"),
        cache_write: count("cache_creation_input_tokens"),
        cache_read: count("cache_read_input_tokens"),
        output: count("output_tokens"),
    }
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

    fn headless(&self, request: &Request, only_reads: bool) -> Result<Invocation> {
        let invocation =
            self.interactive(request)?.with(["-p", "--output-format", "stream-json", "--verbose"]);
        Ok(if only_reads {
            invocation.with(["--disallowedTools=Edit,Write,NotebookEdit"])
        } else {
            invocation
        })
    }

    fn read_event(&self, event: &Value, result: &mut CallResult) {
        let limit = &event["rate_limit_info"];
        match event["type"].as_str().unwrap_or_default() {
            "system" => {
                result.usage.model =
                    event["model"].as_str().map(String::from).or(result.usage.model.take())
            }
            "rate_limit_event" if limit["status"] == "rejected" => {
                let resets_at =
                    limit["resetsAt"].as_i64().map(|seconds| Time(seconds.saturating_mul(1000)));
                result.failure = Some(Failure {
                    cause: Cause::UsageLimit,
                    message: "its usage limit is reached".into(),
                    resets_at,
                });
            }
            "assistant" => {
                event["error"].as_str().into_iter().for_each(|error| result.fail(error));
                for block in event["message"]["content"]
                    .as_array()
                    .into_iter()
                    .flatten()
                    .filter(|block| block["type"] == "tool_use")
                {
                    result.tool(block["name"].as_str().unwrap_or_default(), &block["input"]);
                }
            }
            "result" => {
                result.usage.tokens = tokens(&event["usage"]);
                result.usage.cost_usd =
                    event["total_cost_usd"].as_f64().filter(|cost| (0.0..1e9).contains(cost));
                result.was_denied = event["permission_denials"]
                    .as_array()
                    .is_some_and(|denials| !denials.is_empty());
                let text = event["result"].as_str().unwrap_or_default();
                // Its subtype says success even when it has failed.
                if event["is_error"] == true {
                    result.fail(text)
                } else {
                    result.answer = text.into()
                }
            }
            _ => {}
        }
    }

    fn usage(&self, conversation: &str, _: &Path) -> Result<Usage> {
        // One message can span several lines, each with its usage so far.
        let mut usage = Usage::default();
        let mut messages = HashMap::new();
        for project in files::list(&home().join("projects"))? {
            let subagents = files::list(&project.join(conversation).join("subagents"))?;
            for transcript in
                subagents.into_iter().chain([project.join(format!("{conversation}.jsonl"))])
            {
                each_entry(&transcript, &["\"usage\"", "totalCostUSD"], |entry| {
                    let message = &entry["message"];
                    usage.cost_usd = entry["totalCostUSD"].as_f64().or(usage.cost_usd);
                    if let Some(id) = message["id"].as_str().filter(|_| {
                        entry["type"] == "assistant" && message["model"] != "<synthetic>"
                    }) {
                        messages.insert(id.to_owned(), tokens(&message["usage"]));
                        usage.model = message["model"].as_str().map(String::from);
                    }
                })?;
            }
        }
        Ok(Usage { tokens: messages.into_values().fold(Tokens::default(), Tokens::plus), ..usage })
    }

    fn report(&self, agent: Process, conversation: &str) -> Result<Option<AgentState>> {
        let entry = match registered(&home().join(format!("sessions/{}.json", agent.pid))) {
            None => registry()?.find(|(_, entry)| entry["sessionId"] == conversation),
            own => own,
        };
        Ok(entry.and_then(|(_, entry)| {
            Some(match entry["status"].as_str()? {
                "idle" => AgentState::Idle,
                "waiting" => AgentState::Asking,
                _ => AgentState::Working,
            })
        }))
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
