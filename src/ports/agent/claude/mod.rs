//! Claude Code. It takes our id for a conversation, and keeps a registry of its live sessions that
//! says what each is doing.

mod registry;
mod signals;

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use anyhow::Result;
use serde_json::{Value, json};

use self::registry::LiveSession;
use super::headless::{CallResult, ErrorWords, ExitCode, Failure};
use super::sandboxed::{self, copies, json_in, unspendable};
use super::transcript::{each_entry, elements_of, text_of, token_count};
use super::{
    Access, Agent, DialogWords, Invocation, Metering, Needs, ParentMarks, Report, Request, Seed,
    Seeds, SettingsFiles, Sources,
};
use crate::config::values::PermissionMode;
use crate::model::build::cycle::{Tokens, Usage};
use crate::model::names::Named;
use crate::model::time::Time;
use crate::model::trouble::Cause;
use crate::sys::process::Process;
use crate::sys::{env, files};

/// Ends the error of a call whose tools did not run, because auto mode could not check them.
const UNCHECKED_TOOLS: &str = "[auto_mode_unchecked]";

const KIND: &str = "claude";
const FOLDER: &str = ".claude";
const FOLDER_VARIABLE: &str = "CLAUDE_CONFIG_DIR";
const ENDPOINT: &str = "ANTHROPIC_BASE_URL";
const LOGIN: &str = ".credentials.json";
const SETTINGS: [&str; 7] =
    ["settings.json", "CLAUDE.md", "rules", "agents", "commands", "skills", "hooks"];
const WHEN_CONFINED: &str =
    r#"--settings={"sandbox":{"enabled":false},"skipDangerousModePermissionPrompt":true}"#;

pub struct Claude;

impl Agent for Claude {
    fn program(&self) -> Option<&'static str> {
        Some("claude")
    }

    fn metering(&self) -> Metering {
        Metering::Dollars
    }

    fn settings_files(&self) -> SettingsFiles {
        let includes = |path: &str| {
            path.strip_prefix(".claude/settings")
                .is_some_and(|rest| rest.ends_with(".json") && !rest.contains('/'))
        };
        SettingsFiles { roots: &[".claude", ".mcp.json"], includes }
    }

    fn variable_prefixes(&self) -> &'static [&'static str] {
        &["ANTHROPIC_", "CLAUDE_"]
    }

    fn parent_marks(&self) -> ParentMarks {
        ParentMarks {
            names: &[
                "CLAUDECODE",
                "AI_AGENT",
                "CLAUDE_PID",
                "CLAUDE_EFFORT",
                "CLAUDE_CODE_ENTRYPOINT",
                "CLAUDE_CODE_EXECPATH",
            ],
            prefixes: &["CLAUDE_CODE_CHILD_", "CLAUDE_CODE_SESSION_", "CLAUDE_CODE_MESSAGING_"],
        }
    }

    fn needs(&self) -> Needs {
        Needs {
            hosts: &["api.anthropic.com", "platform.claude.com"],
            idle_hosts: &[
                "downloads.claude.ai",
                "github.com",
                "api.github.com",
                "raw.githubusercontent.com",
            ],
            endpoints: &[ENDPOINT],
            variables: &["ANTHROPIC_*", "CLAUDE_*", "MAX_THINKING_TOKENS", "DISABLE_TELEMETRY"],
            // Without the first it refuses, as root, to skip its questions.
            marks: &[("IS_SANDBOX", "1"), ("DISABLE_AUTOUPDATER", "1")],
            folder_variable: Some(FOLDER_VARIABLE),
        }
    }

    fn seeds(&self, clone: &Path) -> Result<Seeds> {
        let mut seeds = copies(&home(), FOLDER, &SETTINGS);
        // What it remembers of the user's other projects is none of this one's business.
        let mut state = json_in(&state_file())?.unwrap_or(json!({}));
        let key = clone.to_string_lossy();
        let mut project = state["projects"][key.as_ref()].as_object().cloned().unwrap_or_default();
        project.insert("hasTrustDialogAccepted".into(), true.into());
        state["projects"] = json!({key: project});
        seeds.push((".claude.json".into(), Seed::Text(state.to_string())));

        // The same file holds the logins of its MCP servers.
        let logins = unspendable(&home().join(LOGIN), "refreshToken")?;
        let login = logins.map(|all| json!({"claudeAiOauth": all["claudeAiOauth"]}).to_string());
        seeds.push((Path::new(FOLDER).join(LOGIN), login.map_or(Seed::Nothing, Seed::Text)));
        seeds.push((Path::new(FOLDER).join(registry::FOLDER), Seed::Nothing));
        Ok(seeds)
    }

    fn endpoints_in_settings(&self) -> Result<Vec<String>> {
        let settings = json_in(&home().join("settings.json"))?.unwrap_or_default();
        Ok(Vec::from_iter(settings["env"][ENDPOINT].as_str().map(String::from)))
    }

    fn expiring_login(&self) -> Option<&'static str> {
        let lasting = ["CLAUDE_CODE_OAUTH_TOKEN", "ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN"];
        let has_lasting = lasting.iter().any(|name| env::var(name).is_some());
        (!has_lasting && home().join(LOGIN).exists()).then_some(
            "Claude Code's login lasts some hours, and is renewed only when you use it outside the \
             sandbox; set CLAUDE_CODE_OAUTH_TOKEN to what `claude setup-token` prints",
        )
    }

    fn exit_codes(&self) -> &'static [ExitCode] {
        ExitCode::COMMON
    }

    fn error_words(&self) -> &'static [ErrorWords] {
        ErrorWords::COMMON
    }

    fn dialog_words(&self) -> DialogWords {
        DialogWords {
            choices: &["1. yes", "enter to confirm", "no, exit"],
            footers: &["enter to confirm", "esc to cancel"],
            openings: &[],
            file_questions: &[
                "do you want to create ",
                "do you want to make this edit ",
                "do you want to overwrite ",
            ],
            approvals: &["yes"],
            plan_approvals: &["yes, manually approve edits"],
            trust_refusals: &["no, exit"],
        }
    }

    fn interactive(&self, request: &Request) -> Result<Invocation> {
        let conversation_flag = if request.is_resumed { "--resume" } else { "--session-id" };
        let mut invocation = Invocation::reading_prompt();
        invocation.add(&[conversation_flag, request.conversation]);
        invocation.add(&["--name", request.name]);
        if request.is_confined {
            let mode = PermissionMode::BypassPermissions;
            invocation.add(&["--permission-mode", mode.name(), WHEN_CONFINED]);
        } else {
            invocation.add(&["--permission-mode", request.permission_mode.name()]);
        }
        invocation.add_model("--model", request);
        Ok(invocation)
    }

    fn headless(&self, request: &Request, access: Access) -> Result<Invocation> {
        let mut invocation = self.interactive(request)?;
        invocation.add(&["-p", "--output-format", "stream-json", "--verbose"]);
        if access == Access::ReadOnly {
            invocation.add(&["--disallowedTools=Edit,Write,NotebookEdit"]);
        }
        Ok(invocation)
    }

    fn read_event(&self, event: &Value, result: &mut CallResult) {
        match text_of(&event["type"]) {
            "system" => {
                if let Some(model) = event["model"].as_str() {
                    result.usage.model = Some(model.into());
                }
            }
            "rate_limit_event" => read_rate_limit(&event["rate_limit_info"], result),
            "assistant" => read_message(event, result),
            "result" => read_result(event, result),
            _ => {}
        }
    }

    fn trusts(&self, clone: &Path) -> Result<Option<bool>> {
        let settings = json_in(&state_file())?.unwrap_or_default();
        let project = &settings["projects"][clone.to_string_lossy().as_ref()];
        Ok(Some(project["hasTrustDialogAccepted"] == true))
    }

    fn report(&self, sources: &Sources) -> Result<Option<Report>> {
        signals::report(sources)
    }

    fn live_sessions(&self) -> Result<Vec<Process>> {
        Ok(LiveSession::all(&home())?.map(|session| session.process).collect())
    }

    fn usage(&self, conversation: &str, worktree: &Path, _: Time) -> Result<Usage> {
        let mut usage = Usage::default();
        // One message can span several lines, each with its usage so far.
        let mut by_message = HashMap::new();
        let home = sandboxed::folder_for(KIND, worktree, FOLDER_VARIABLE, FOLDER);
        for transcript in transcripts_of(&home, conversation)? {
            each_entry(&transcript, &["\"usage\"", "totalCostUSD"], |entry| {
                usage.cost_usd = entry["totalCostUSD"].as_f64().or(usage.cost_usd);
                let message = &entry["message"];
                let is_models = entry["type"] == "assistant" && message["model"] != "<synthetic>";
                if is_models && let Some(id) = message["id"].as_str() {
                    by_message.insert(id.to_owned(), tokens(&message["usage"]));
                    usage.model = message["model"].as_str().map(String::from);
                }
            })?;
        }
        usage.tokens = by_message.into_values().fold(Tokens::default(), Tokens::plus);
        Ok(usage)
    }
}

fn read_rate_limit(limit: &Value, result: &mut CallResult) {
    if limit["status"] != "rejected" {
        return;
    }
    result.failure = Some(Failure {
        cause: Cause::UsageLimit,
        message: "its usage limit is reached".into(),
        resets_at: limit["resetsAt"].as_i64().map(|seconds| Time(seconds.saturating_mul(1000))),
    });
}

fn read_message(event: &Value, result: &mut CallResult) {
    if let Some(error) = event["error"].as_str() {
        match cause_of_type(error) {
            Some(cause) => result.add_typed_error(cause, error),
            None => result.add_error(&Claude, error),
        }
    }
    for block in elements_of(&event["message"]["content"]) {
        if block["type"] == "tool_use" {
            result.add_tool_call(text_of(&block["name"]), &block["input"]);
        }
    }
}

fn cause_of_type(error: &str) -> Option<Cause> {
    match error {
        "authentication_failed" | "oauth_org_not_allowed" => Some(Cause::Login),
        "billing_error" => Some(Cause::NoCredit),
        "rate_limit" => Some(Cause::UsageLimit),
        "server_error" | "overloaded" => Some(Cause::Server),
        _ => None,
    }
}

fn read_result(event: &Value, result: &mut CallResult) {
    result.usage.tokens = tokens(&event["usage"]);
    result.usage.cost_usd =
        event["total_cost_usd"].as_f64().filter(|cost| (0.0..1e9).contains(cost));
    result.was_denied = !elements_of(&event["permission_denials"]).is_empty();
    let text = text_of(&event["result"]);
    // Its subtype says success even when it has failed.
    if event["is_error"] == true {
        read_failure(event, result);
    } else {
        result.answer = text.into();
    }
}

/// Beside a list of errors, the result's text is only the model's last words.
fn read_failure(event: &Value, result: &mut CallResult) {
    let errors: Vec<&str> =
        elements_of(&event["errors"]).iter().filter_map(Value::as_str).collect();
    let message = if errors.is_empty() { text_of(&event["result"]) } else { &errors.join("; ") };
    if message.contains(UNCHECKED_TOOLS) {
        result.add_typed_error(Cause::Permissions, message);
    }
    result.add_error(&Claude, message);
}

fn tokens(usage: &Value) -> Tokens {
    Tokens {
        input: token_count(&usage["input_tokens"]),
        cache_write: token_count(&usage["cache_creation_input_tokens"]),
        cache_read: token_count(&usage["cache_read_input_tokens"]),
        output: token_count(&usage["output_tokens"]),
    }
}

fn home() -> PathBuf {
    env::folder(FOLDER_VARIABLE, FOLDER)
}

fn state_file() -> PathBuf {
    env::folder(FOLDER_VARIABLE, "").join(".claude.json")
}

/// Where a conversation may be recorded. Its own transcript comes after those of its subagents, so
/// that its model is the last one read.
fn transcripts_of(home: &Path, conversation: &str) -> Result<Vec<PathBuf>> {
    let mut transcripts = Vec::new();
    for project in files::list(&home.join("projects"))? {
        transcripts.extend(files::list(&project.join(conversation).join("subagents"))?);
        transcripts.push(project.join(format!("{conversation}.jsonl")));
    }
    Ok(transcripts)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::ports::agent::headless::ToolCall;
    use crate::ports::agent::headless::testing::replay;

    #[test]
    fn its_events_give_the_answer_the_usage_and_the_tool_calls() {
        let events = r#"{"type":"system","model":"opus"}
{"type":"system","subtype":"hook"}
{"type":"assistant","message":{"content":[{"type":"text","text":"401"},{"type":"tool_use","name":"Edit","input":{"file_path":"a.rs"}}]}}
{"type":"result","is_error":false,"result":"ok","total_cost_usd":0.25,"permission_denials":[{}],"usage":{"input_tokens":9,"cache_creation_input_tokens":1,"cache_read_input_tokens":2,"output_tokens":3}}"#;
        let call = replay(&Claude, events, 0);
        assert_eq!(call.cause(), None);
        assert_eq!(call.result.answer, "ok");
        assert_eq!(call.tool_calls, [ToolCall::Edit("a.rs".into())]);
        assert_eq!(call.token_counts(), [Some(9), Some(1), Some(2), Some(3)]);
        assert_eq!(call.result.usage.model.as_deref(), Some("opus"));
        assert_eq!(call.result.usage.cost_usd, Some(0.25));
        assert!(call.result.was_denied);
    }

    #[test]
    fn an_error_is_a_failure_even_when_it_exits_0() {
        let event = r#"{"type":"result","is_error":true,"result":"Please run /login"}"#;
        assert_eq!(replay(&Claude, event, 0).cause(), Some(Cause::Login));
        let event = r#"{"type":"result","is_error":true,"result":"API Error: Overloaded"}"#;
        assert_eq!(replay(&Claude, event, 1).cause(), Some(Cause::Server));
    }

    #[test]
    fn listed_errors_are_the_message_and_the_models_words_give_no_cause() {
        let event = r#"{"type":"result","is_error":true,"result":"I mended authentication.","errors":["Too many turns","Stopped"],"permission_denials":[{}]}"#;
        let failure = replay(&Claude, event, 1).result.failure.unwrap();
        assert_eq!(failure.cause, Cause::AgentFailed);
        assert_eq!(failure.message, "Too many turns; Stopped");
    }

    #[test]
    fn the_type_of_an_error_outweighs_its_words() {
        let events = r#"{"type":"assistant","error":"billing_error"}
{"type":"result","is_error":true,"result":"Your API key has reached its quota"}"#;
        let failure = replay(&Claude, events, 1).result.failure.unwrap();
        assert_eq!(failure.cause, Cause::NoCredit);
        assert_eq!(failure.message, "Your API key has reached its quota");
    }

    #[test]
    fn a_rejected_rate_limit_keeps_its_cause_and_its_time() {
        let events = r#"{"type":"rate_limit_event","rate_limit_info":{"status":"rejected","resetsAt":1800000000}}
{"type":"result","is_error":true,"result":"Come back later"}"#;
        let expected = Failure {
            cause: Cause::UsageLimit,
            message: "Come back later".into(),
            resets_at: Some(Time(1_800_000_000_000)),
        };
        assert_eq!(replay(&Claude, events, 1).result.failure, Some(expected));
        let allowed = r#"{"type":"rate_limit_event","rate_limit_info":{"status":"allowed"}}"#;
        assert_eq!(replay(&Claude, allowed, 0).cause(), None);
    }
}
