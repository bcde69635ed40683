//! Codex.

use std::fs::File;
use std::io::{BufRead, BufReader};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use serde_json::Value;

use super::headless::CallResult;
use super::{Agent, Invocation, Request, each_entry, reported};
use crate::model::build::cycle::{Tokens, Usage};
use crate::sys::{env, files};

pub struct Codex;

fn home() -> PathBuf {
    env::folder("CODEX_HOME", ".codex")
}

/// The newest thread that began in this worktree, and its transcript. Codex picks its own ids.
fn thread_in(folder: &Path, worktree: &Path) -> Result<Option<(String, PathBuf)>> {
    for path in files::list(folder)?.into_iter().rev() {
        if path.is_dir() {
            if let Some(thread) = thread_in(&path, worktree)? {
                return Ok(Some(thread));
            }
        } else if files::name(&path).ends_with(".jsonl") {
            let first = BufReader::new(File::open(&path)?)
                .split(b'\n')
                .next()
                .transpose()?
                .unwrap_or_default();
            let about =
                serde_json::from_slice::<Value>(&first).unwrap_or_default()["payload"].take();
            if let Some(id) = about["id"]
                .as_str()
                .filter(|_| about["cwd"].as_str().map(Path::new) == Some(worktree))
            {
                return Ok(Some((id.into(), path)));
            }
        }
    }
    Ok(None)
}

/// Its sandbox can commit in a linked worktree only if it may write both of git's folders.
fn with_git_folders(invocation: Invocation, worktree: &Path) -> Result<Invocation> {
    let link = files::read_text(&worktree.join(".git"))?.unwrap_or_default();
    let own = link.strip_prefix("gitdir: ").map(|path| worktree.join(path.trim_end()));
    let folders = own.iter().flat_map(|own| own.ancestors().step_by(2).take(2));
    Ok(folders.fold(invocation, |invocation, folder| {
        invocation.with([&format!("--add-dir={}", folder.display())])
    }))
}

/// Its input count includes what was cached.
fn tokens(usage: &Value) -> Tokens {
    let cache_read = reported(&usage["cached_input_tokens"]);
    let input = reported(&usage["input_tokens"]).map(|all| (all - cache_read.unwrap_or(0)).max(0));
    Tokens { input, cache_write: None, cache_read, output: reported(&usage["output_tokens"]) }
}

impl Agent for Codex {
    fn interactive(&self, request: &Request) -> Result<Invocation> {
        let start = Invocation::default().with(["--no-daemon"]).with_model("-m", request);
        let mut invocation = with_git_folders(start, request.worktree)?;
        if request.is_resumed {
            let thread = thread_in(&home().join("sessions"), &request.worktree.canonicalize()?)?;
            invocation = invocation.with([
                "resume",
                &thread
                    .context(
                        "Codex has no conversation in that worktree; `robot-army restart` begins \
                         one",
                    )?
                    .0,
            ]);
        }
        Ok(invocation.with([
            "--",
            request.pointer_if_longer(request.prompt).as_deref().unwrap_or(request.prompt),
        ]))
    }

    fn headless(&self, request: &Request, only_reads: bool) -> Result<Invocation> {
        let sandbox = if only_reads { "read-only" } else { "workspace-write" };
        let start = Invocation { reads_prompt: true, ..Invocation::default() }
            .with(["exec", "--json", "--sandbox", sandbox])
            .with_model("-m", request);
        Ok(if only_reads { start } else { with_git_folders(start, request.worktree)? }.with(["-"]))
    }

    fn read_event(&self, event: &Value, result: &mut CallResult) {
        let item = &event["item"];
        match (
            event["type"].as_str().unwrap_or_default(),
            item["type"].as_str().unwrap_or_default(),
        ) {
            ("item.completed", "agent_message") => {
                result.answer = item["text"].as_str().unwrap_or_default().into()
            }
            ("item.started", "command_execution") => result.tool("shell", item),
            ("item.completed", "file_change") => item["changes"]
                .as_array()
                .into_iter()
                .flatten()
                .for_each(|change| result.tool("edit", change)),
            ("turn.completed", _) => result.usage.tokens = tokens(&event["usage"]),
            ("turn.failed", _) => {
                result.fail(event["error"]["message"].as_str().unwrap_or_default())
            }
            _ => {}
        }
    }

    fn usage(&self, _: &str, worktree: &Path) -> Result<Usage> {
        let mut usage = Usage::default();
        if let Some((_, transcript)) = thread_in(
            &home().join("sessions"),
            &worktree.canonicalize().unwrap_or(worktree.into()),
        )? {
            each_entry(&transcript, &["token_count", "turn_context"], |entry| {
                let (payload, so_far) =
                    (&entry["payload"], &entry["payload"]["info"]["total_token_usage"]);
                usage.model = payload["model"].as_str().map(String::from).or(usage.model.take());
                if so_far.is_object() {
                    usage.tokens = tokens(so_far);
                }
            })?;
        }
        Ok(usage)
    }

    fn trusts(&self, clone: &Path) -> Result<Option<bool>> {
        let settings: toml::Table = files::read_text(&home().join("config.toml"))?
            .unwrap_or_default()
            .parse()
            .unwrap_or_default();
        let level = || settings.get("projects")?.get(clone.to_str()?)?.get("trust_level")?.as_str();
        Ok(Some(level() == Some("trusted")))
    }
}
