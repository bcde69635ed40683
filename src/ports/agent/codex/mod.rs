//! Codex. It picks its own id for a conversation, so we find one by the worktree that it began in.

mod signals;

use std::io::{BufRead, BufReader};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use serde_json::Value;

use super::headless::{CallResult, ErrorWords, ExitCode};
use super::sandboxed::{self, copies, json_in, login_seed};
use super::transcript::{each_entry, elements_of, text_of, token_count};
use super::{
    Access, Agent, DialogWords, Invocation, Metering, Needs, ParentMarks, Report, Request, Seed,
    Seeds, SettingsFiles, Sources,
};
use crate::model::build::cycle::{Tokens, Usage};
use crate::model::time::Time;
use crate::ports::git::folders;
use crate::sys::{env, files, untrusted};

/// Without it a builder can install nothing, and nobody is there to be asked.
const ALLOW_NETWORK: &str = "sandbox_workspace_write.network_access=true";

const WHEN_CONFINED: &str = "--dangerously-bypass-approvals-and-sandbox";

const KIND: &str = "codex";
const FOLDER: &str = ".codex";
const FOLDER_VARIABLE: &str = "CODEX_HOME";
const LOGIN: &str = "auth.json";
const SETTINGS: [&str; 4] = ["AGENTS.md", "prompts", "rules", "skills"];

pub struct Codex;

impl Agent for Codex {
    fn program(&self) -> Option<&'static str> {
        Some("codex")
    }

    fn metering(&self) -> Metering {
        Metering::Tokens
    }

    fn settings_files(&self) -> SettingsFiles {
        SettingsFiles { roots: &[".codex"], includes: |path| path.starts_with(".codex/") }
    }

    fn variable_prefixes(&self) -> &'static [&'static str] {
        &["CODEX_", "OPENAI_"]
    }

    fn parent_marks(&self) -> ParentMarks {
        ParentMarks { names: &["CODEX_THREAD_ID"], prefixes: &["CODEX_SANDBOX"] }
    }

    fn needs(&self) -> Needs {
        Needs {
            hosts: &["api.openai.com", "chatgpt.com", "auth.openai.com"],
            idle_hosts: &[
                "ab.chatgpt.com",
                "github.com",
                "api.github.com",
                "raw.githubusercontent.com",
            ],
            endpoints: &["OPENAI_BASE_URL"],
            variables: &["CODEX_*", "OPENAI_*"],
            marks: &[],
            folder_variable: Some(FOLDER_VARIABLE),
        }
    }

    fn seeds(&self, clone: &Path) -> Result<Seeds> {
        let mut seeds = copies(&home(), FOLDER, &SETTINGS);
        let mut settings = settings()?;
        let trusted = toml::toml! { trust_level = "trusted" };
        let projects = toml::Table::from_iter([(clone.display().to_string(), trusted.into())]);
        settings.insert("projects".into(), projects.into());
        seeds.push((".codex/config.toml".into(), Seed::Text(settings.to_string())));

        let login = login_seed(&home().join(LOGIN), "refresh_token")?;
        seeds.push((Path::new(FOLDER).join(LOGIN), login));
        Ok(seeds)
    }

    fn endpoints_in_settings(&self) -> Result<Vec<String>> {
        let settings = serde_json::to_value(settings()?)?;
        let provider = &settings["model_providers"][text_of(&settings["model_provider"])];
        let urls =
            [&provider["base_url"], &settings["openai_base_url"], &settings["chatgpt_base_url"]];
        Ok(urls.into_iter().filter_map(Value::as_str).map(String::from).collect())
    }

    fn expiring_login(&self) -> Option<&'static str> {
        let login = json_in(&home().join(LOGIN)).ok()??;
        login["tokens"].is_object().then_some(
            "Codex's ChatGPT login is renewed only when you use it outside the sandbox; do so every \
             week, or log it in with an API key",
        )
    }

    fn exit_codes(&self) -> &'static [ExitCode] {
        ExitCode::COMMON
    }

    fn error_words(&self) -> &'static [ErrorWords] {
        // To Gemini, the same words mean a usage limit.
        const UNPAID: ErrorWords =
            ErrorWords { phrases: &["plan and billing details"], ..ErrorWords::NO_CREDIT };
        &[
            UNPAID,
            ErrorWords::NO_CREDIT,
            ErrorWords::LOGIN,
            ErrorWords::USAGE_LIMIT,
            ErrorWords::SERVER,
        ]
    }

    fn dialog_words(&self) -> DialogWords {
        DialogWords {
            choices: &["1. yes", "enter to confirm"],
            footers: &["enter to confirm", "enter to continue", "enter to submit", "enter select"],
            openings: &["would you like to ", "do you want to ", "question 1/"],
            file_questions: &[],
            approvals: &["yes, proceed", "yes, just this once"],
            plan_approvals: &[],
            trust_refusals: &["no, quit"],
        }
    }

    fn interactive(&self, request: &Request) -> Result<Invocation> {
        let mut invocation = Invocation::default();
        invocation.add(&["--no-daemon"]);
        invocation.add_model("-m", request);
        if request.is_confined {
            invocation.add(&[WHEN_CONFINED]);
        } else {
            add_git_folders(&mut invocation, request.worktree)?;
        }
        if request.is_resumed {
            let thread = newest_thread(
                &threads(request.worktree),
                &request.worktree.canonicalize()?,
            )?
            .context(
                "Codex has no conversation in that worktree; `robot-army restart` begins one",
            )?;
            invocation.add(&["resume", &thread.id]);
        }
        let pointer = request.pointer_if_too_long(request.prompt);
        invocation.add(&["--", pointer.as_deref().unwrap_or(request.prompt)]);
        Ok(invocation)
    }

    fn headless(&self, request: &Request, access: Access) -> Result<Invocation> {
        let own_sandbox = match access {
            Access::ReadOnly => ["--sandbox", "read-only"],
            Access::Write => ["--sandbox", "workspace-write"],
        };
        let mut invocation = Invocation::reading_prompt();
        invocation.add(&["exec", "--json"]);
        invocation.add(if request.is_confined { &[WHEN_CONFINED] } else { &own_sandbox });
        invocation.add_model("-m", request);
        if access == Access::Write && !request.is_confined {
            invocation.add(&["-c", ALLOW_NETWORK]);
            add_git_folders(&mut invocation, request.worktree)?;
        }
        invocation.add(&["-"]);
        Ok(invocation)
    }

    fn read_event(&self, event: &Value, result: &mut CallResult) {
        let item = &event["item"];
        match (text_of(&event["type"]), text_of(&item["type"])) {
            ("item.completed", "agent_message") => result.answer = text_of(&item["text"]).into(),
            ("item.started", "command_execution") => result.add_tool_call("shell", item),
            ("item.completed", "file_change") => {
                for change in elements_of(&item["changes"]) {
                    result.add_tool_call("edit", change);
                }
            }
            ("turn.completed", _) => result.usage.tokens = tokens(&event["usage"]),
            ("turn.failed", _) => result.add_error(self, text_of(&event["error"]["message"])),
            _ => {}
        }
    }

    fn trusts(&self, clone: &Path) -> Result<Option<bool>> {
        Ok(Some(trust_level(&settings()?, clone) == Some("trusted")))
    }

    fn report(&self, sources: &Sources) -> Result<Option<Report>> {
        signals::report(sources)
    }

    fn usage(&self, _: &str, worktree: &Path, since: Time) -> Result<Usage> {
        let mut usage = Usage::default();
        // The worktree may have been removed since.
        let worktree = worktree.canonicalize().unwrap_or(worktree.into());
        let Some(thread) = newest_thread(&threads(&worktree), &worktree)? else {
            return Ok(usage);
        };
        if files::modified_at(&thread.transcript)?.is_none_or(|at| Time::from(at) < since) {
            return Ok(usage);
        }
        each_entry(&thread.transcript, &["token_count", "turn_context"], |entry| {
            let payload = &entry["payload"];
            if let Some(model) = payload["model"].as_str() {
                usage.model = Some(model.into());
            }
            let so_far = &payload["info"]["total_token_usage"];
            if so_far.is_object() {
                usage.tokens = tokens(so_far);
            }
        })?;
        Ok(usage)
    }

    fn has_nothing_to_resume(&self, _: &str, worktree: &Path) -> Result<bool> {
        Ok(newest_thread(&threads(worktree), &worktree.canonicalize()?)?.is_none())
    }
}

fn home() -> PathBuf {
    env::folder(FOLDER_VARIABLE, FOLDER)
}

fn settings() -> Result<toml::Table> {
    let file = home().join("config.toml");
    let content = files::read_text(&file)?.unwrap_or_default();
    // The parser's own message would quote the line, and the line may hold a token.
    content.parse().ok().with_context(|| format!("{} is not valid TOML", file.display()))
}

/// The folder of all transcripts. The names in it sort by date.
fn threads(worktree: &Path) -> PathBuf {
    sandboxed::folder_for(KIND, worktree, FOLDER_VARIABLE, FOLDER).join("sessions")
}

fn trust_level<'a>(settings: &'a toml::Table, clone: &Path) -> Option<&'a str> {
    settings.get("projects")?.get(clone.to_str()?)?.get("trust_level")?.as_str()
}

/// A conversation, as Codex calls it.
struct Thread {
    id: String,
    transcript: PathBuf,
}

/// The newest thread under `folder` that began in this worktree.
fn newest_thread(folder: &Path, worktree: &Path) -> Result<Option<Thread>> {
    for path in files::list(folder)?.into_iter().rev() {
        if files::is_real_folder(&path) {
            if let Some(thread) = newest_thread(&path, worktree)? {
                return Ok(Some(thread));
            }
        } else if files::name(&path).ends_with(".jsonl") {
            let about = &first_entry(&path)?["payload"];
            let began_here = about["cwd"].as_str().map(Path::new) == Some(worktree);
            let is_subagents = about["source"].get("subagent").is_some();
            if began_here
                && !is_subagents
                && let Some(id) = about["id"].as_str()
            {
                return Ok(Some(Thread { id: id.into(), transcript: path }));
            }
        }
    }
    Ok(None)
}

/// Null if the first line is not JSON.
fn first_entry(transcript: &Path) -> Result<Value> {
    let mut line = Vec::new();
    if let Some(file) = untrusted::open_if_file(transcript)? {
        BufReader::new(file).read_until(b'\n', &mut line)?;
    }
    Ok(serde_json::from_slice(&line).unwrap_or_default())
}

/// Its sandbox can commit in a linked worktree only if it may write both of git's folders: the
/// worktree's own, and the clone's.
fn add_git_folders(invocation: &mut Invocation, worktree: &Path) -> Result<()> {
    let Some(common) = folders::common_folder_of_linked(worktree)? else { return Ok(()) };
    for folder in [folders::git_folder_of(worktree)?, common] {
        invocation.add(&[&format!("--add-dir={}", folder.display())]);
    }
    Ok(())
}

/// Its input count includes what was cached.
fn tokens(usage: &Value) -> Tokens {
    let cache_read = token_count(&usage["cached_input_tokens"]);
    let all_input = token_count(&usage["input_tokens"]);
    Tokens {
        input: all_input.map(|all| (all - cache_read.unwrap_or(0)).max(0)),
        cache_write: None,
        cache_read,
        output: token_count(&usage["output_tokens"]),
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::trouble::Cause;
    use crate::ports::agent::headless::ToolCall;
    use crate::ports::agent::headless::testing::replay;

    #[test]
    fn its_last_message_is_the_answer_and_cached_input_counts_once() {
        let events = r#"{"type":"item.completed","item":{"type":"agent_message","text":"Looking"}}
{"type":"item.started","item":{"type":"command_execution","command":"ls"}}
{"type":"item.completed","item":{"type":"command_execution","command":"ls"}}
{"type":"item.completed","item":{"type":"file_change","changes":[{"path":"a"}]}}
{"type":"item.completed","item":{"type":"agent_message","text":"ok"}}
{"type":"turn.completed","usage":{"input_tokens":9,"cached_input_tokens":4,"output_tokens":3}}"#;
        let call = replay(&Codex, events, 0);
        assert_eq!(call.result.answer, "ok");
        assert_eq!(
            call.tool_calls,
            [ToolCall::Tool("shell ls".into()), ToolCall::Edit("a".into())]
        );
        assert_eq!(call.token_counts(), [Some(5), None, Some(4), Some(3)]);
    }

    #[test]
    fn a_failed_turn_is_classed_by_its_message() {
        for (message, cause) in [
            ("unexpected status 401 Unauthorized", Cause::Login),
            ("You've hit your usage limit.", Cause::UsageLimit),
            ("stream disconnected before completion", Cause::Server),
            ("Quota exceeded. Check your plan and billing details.", Cause::NoCredit),
            ("Your workspace is out of credits.", Cause::NoCredit),
            ("context window exceeded", Cause::AgentFailed),
        ] {
            let event = format!(r#"{{"type":"turn.failed","error":{{"message":"{message}"}}}}"#);
            assert_eq!(replay(&Codex, &event, 1).cause(), Some(cause), "{message}");
        }
    }
}
