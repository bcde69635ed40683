//! Gemini CLI. Onboarding a repository is the user's consent to `--skip-trust`.

mod signals;

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use anyhow::Result;
use serde_json::Value;

use super::headless::{CallResult, ErrorWords, ExitCode};
use super::sandboxed::{self, copies};
use super::transcript::{each_entry, text_of, token_count};
use super::{
    Access, Agent, DialogWords, Invocation, Metering, Needs, ParentMarks, Report, Request, Seeds,
    SettingsFiles, Sources,
};
use crate::model::build::cycle::{Tokens, Usage, add_known};
use crate::model::prompt::escape_mentions;
use crate::model::text;
use crate::model::time::Time;
use crate::model::trouble::Cause;
use crate::sys::{env, files};

/// Headless, it may leave its `plan` mode for `yolo` without asking. This outranks its own rules,
/// and the user's.
const READ_ONLY_POLICY: &str = r#"[[rule]]
toolName = ["exit_plan_mode", "write_file", "replace", "run_shell_command"]
decision = "deny"
priority = 999
denyMessage = "You may only read. Give your answer as your last message."
"#;

const KIND: &str = "gemini";
/// It names the folder that holds `.gemini`.
const HOME_VARIABLE: &str = "GEMINI_CLI_HOME";
/// Its refresh token can be used again and again, so its login is copied as it is.
const SETTINGS: [&str; 7] = [
    "settings.json",
    "GEMINI.md",
    "commands",
    "policies",
    ".env",
    "oauth_creds.json",
    "google_accounts.json",
];

pub struct Gemini;

impl Agent for Gemini {
    fn program(&self) -> Option<&'static str> {
        Some("gemini")
    }

    fn metering(&self) -> Metering {
        Metering::Tokens
    }

    fn settings_files(&self) -> SettingsFiles {
        SettingsFiles { roots: &[".gemini"], includes: |path| path == ".gemini/settings.json" }
    }

    fn variable_prefixes(&self) -> &'static [&'static str] {
        &["GEMINI_", "GOOGLE_"]
    }

    fn parent_marks(&self) -> ParentMarks {
        ParentMarks { names: &["GEMINI_CLI"], prefixes: &[] }
    }

    fn needs(&self) -> Needs {
        Needs {
            hosts: &[
                "generativelanguage.googleapis.com",
                "cloudcode-pa.googleapis.com",
                "oauth2.googleapis.com",
                "www.googleapis.com",
            ],
            idle_hosts: &["play.googleapis.com"],
            endpoints: &["GOOGLE_GEMINI_BASE_URL"],
            variables: &[
                "GEMINI_*",
                "GOOGLE_GEMINI_*",
                "GOOGLE_GENAI_*",
                "GOOGLE_API_KEY",
                "GOOGLE_CLOUD_PROJECT",
                "GOOGLE_CLOUD_LOCATION",
            ],
            marks: &[("GEMINI_SANDBOX", "false")],
            folder_variable: Some(HOME_VARIABLE),
        }
    }

    fn seeds(&self, _: &Path) -> Result<Seeds> {
        Ok(copies(&env::folder(HOME_VARIABLE, "").join(".gemini"), ".gemini", &SETTINGS))
    }

    fn exit_codes(&self) -> &'static [ExitCode] {
        ExitCode::COMMON
    }

    fn error_words(&self) -> &'static [ErrorWords] {
        ErrorWords::COMMON
    }

    fn dialog_words(&self) -> DialogWords {
        DialogWords {
            choices: &["allow once"],
            footers: &["enter to select", "esc to close", "suggest changes (esc)"],
            openings: &[],
            file_questions: &["apply this change?"],
            approvals: &["allow once"],
            plan_approvals: &["yes, manually accept edits"],
            trust_refusals: &[],
        }
    }

    fn interactive(&self, request: &Request) -> Result<Invocation> {
        let mut invocation = shared_arguments(request);
        if request.is_confined {
            invocation.add(&["--approval-mode", "yolo"]);
        }
        let mut prompt = self.escaped(request.prompt);
        if let Some(pointer) = request.pointer_if_too_long(&prompt)
            && let Some(folder) = request.prompt_file.parent()
        {
            invocation.add(&[&format!("--include-directories={}", folder.display())]);
            prompt = pointer;
        }
        invocation.add(&[&format!("--prompt-interactive={prompt}")]);
        Ok(invocation)
    }

    fn headless(&self, request: &Request, access: Access) -> Result<Invocation> {
        let mode = match access {
            Access::ReadOnly => "plan",
            Access::Write => "yolo",
        };
        let mut invocation = shared_arguments(request);
        invocation.add(&["--approval-mode", mode, "-o", "stream-json"]);
        if access == Access::ReadOnly {
            let policy = request.write_beside_prompt("read-only.toml", READ_ONLY_POLICY)?;
            invocation.add(&[&format!("--admin-policy={}", policy.display())]);
            invocation.files.push(policy);
        }
        invocation.reads_prompt = true;
        Ok(invocation)
    }

    fn read_event(&self, event: &Value, result: &mut CallResult) {
        match text_of(&event["type"]) {
            "init" => result.usage.model = event["model"].as_str().map(String::from),
            "message" if event["role"] == "assistant" => {
                result.answer += text_of(&event["content"]);
            }
            "tool_use" => result.add_tool_call(text_of(&event["tool_name"]), &event["parameters"]),
            "result" => {
                result.usage.tokens = tokens_of_call(&event["stats"]);
                if event["status"] == "error" {
                    read_error(&event["error"], result);
                }
            }
            _ => {}
        }
    }

    /// Gemini also attaches the file that an `@` inside a word names.
    fn escaped(&self, prompt: &str) -> String {
        escape_mentions(prompt, |_| false)
    }

    fn report(&self, sources: &Sources) -> Result<Option<Report>> {
        signals::report(sources)
    }

    fn remembers_refusals(&self) -> bool {
        false
    }

    fn usage(&self, conversation: &str, worktree: &Path, _: Time) -> Result<Usage> {
        let mut usage = Usage::default();
        // A message can be written more than once, and its last entry counts.
        let mut by_message = HashMap::new();
        let home = sandboxed::folder_for(KIND, worktree, HOME_VARIABLE, "");
        for transcript in transcripts_of(&home, conversation)? {
            each_entry(&transcript, &["\"tokens\""], |entry| {
                if let Some(id) = entry["id"].as_str()
                    && let Some(tokens) = tokens_of_message(&entry["tokens"])
                {
                    by_message.insert(id.to_owned(), tokens);
                    usage.model = entry["model"].as_str().map(String::from);
                }
            })?;
        }
        usage.tokens = by_message.into_values().fold(Tokens::default(), Tokens::plus);
        Ok(usage)
    }

    /// In a terminal it may submit a resumed session's prompt before it has loaded the history.
    fn remembers(&self) -> bool {
        false
    }
}

fn read_error(error: &Value, result: &mut CallResult) {
    let name = text_of(&error["type"]);
    let message = text_of(&error["message"]);
    if name == "FatalAuthenticationError" {
        result.add_typed_error(Cause::Login, name);
    }
    result.add_error(&Gemini, message);
}

fn shared_arguments(request: &Request) -> Invocation {
    let conversation_flag = if request.is_resumed { "--resume" } else { "--session-id" };
    let mut invocation = Invocation::default();
    invocation.add(&["--skip-trust", conversation_flag, request.conversation]);
    invocation.add_model("-m", request);
    invocation
}

/// A transcript's name ends with the start of its conversation's id.
fn transcripts_of(home: &Path, conversation: &str) -> Result<Vec<PathBuf>> {
    let ending = format!("-{}.jsonl", text::head(conversation, 8));
    let mut transcripts = Vec::new();
    for project in files::list(&home.join(".gemini/tmp"))? {
        let chats = files::list(&project.join("chats"))?;
        transcripts.extend(chats.into_iter().filter(|path| files::name(path).ends_with(&ending)));
    }
    Ok(transcripts)
}

fn tokens_of_call(stats: &Value) -> Tokens {
    Tokens {
        input: token_count(&stats["input"]),
        cache_write: None,
        cache_read: token_count(&stats["cached"]),
        output: token_count(&stats["output_tokens"]),
    }
}

/// In a transcript, the input includes what was cached, and the output leaves out the thoughts.
fn tokens_of_message(counts: &Value) -> Option<Tokens> {
    let all_input = token_count(&counts["input"])?;
    let cache_read = token_count(&counts["cached"]);
    Some(Tokens {
        input: Some((all_input - cache_read.unwrap_or(0)).max(0)),
        cache_write: None,
        cache_read,
        output: add_known(token_count(&counts["output"]), token_count(&counts["thoughts"])),
    })
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::ports::agent::headless::ToolCall;
    use crate::ports::agent::headless::testing::replay;

    #[test]
    fn its_answer_comes_in_pieces_and_leaves_out_the_prompt() {
        let events = r#"{"type":"init","model":"pro"}
{"type":"message","role":"user","content":"Do it"}
{"type":"message","role":"assistant","content":"o"}
{"type":"tool_use","tool_name":"write_file","parameters":{"file_path":"a"}}
{"type":"message","role":"assistant","content":"k"}
{"type":"result","status":"success","stats":{"input":5,"cached":4,"output_tokens":3}}"#;
        let call = replay(&Gemini, events, 0);
        assert_eq!(call.result.answer, "ok");
        assert_eq!(call.result.usage.model.as_deref(), Some("pro"));
        assert_eq!(call.tool_calls, [ToolCall::Edit("a".into())]);
        assert_eq!(call.token_counts(), [Some(5), None, Some(4), Some(3)]);
    }

    #[test]
    fn its_exit_code_tells_of_a_bad_login_when_its_words_do_not() {
        let failing = |message: &str, code| {
            let event = format!(
                r#"{{"type":"result","status":"error","error":{{"message":"{message}"}}}}"#
            );
            replay(&Gemini, &event, code).cause()
        };
        assert_eq!(replay(&Gemini, "", 41).cause(), Some(Cause::Login));
        assert_eq!(failing("Something went wrong", 145), Some(Cause::Login));
        assert_eq!(failing("Something went wrong", 41), Some(Cause::AgentFailed));
        assert_eq!(failing("Quota exceeded", 145), Some(Cause::UsageLimit));
        assert_eq!(failing("fetch failed", 1), Some(Cause::Server));
    }
}
