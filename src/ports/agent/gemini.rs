//! Gemini CLI. Onboarding is the user's consent to `--skip-trust`.

use std::collections::HashMap;
use std::path::Path;

use anyhow::Result;
use serde_json::Value;

use super::headless::CallResult;
use super::{Agent, Invocation, Request, each_entry, reported};
use crate::model::build::cycle::{Tokens, Usage, add_known};
use crate::model::prompt::escape_mentions;
use crate::model::text;
use crate::sys::{env, files};

pub struct Gemini;

fn start(request: &Request) -> Invocation {
    let conversation = if request.is_resumed { "--resume" } else { "--session-id" };
    Invocation::default()
        .with(["--skip-trust", conversation, request.conversation])
        .with_model("-m", request)
}

impl Agent for Gemini {
    /// Gemini also attaches the file that an `@` inside a word names.
    fn escaped(&self, prompt: &str) -> String {
        escape_mentions(prompt, |_| false)
    }

    /// In a terminal it may submit a resumed session's prompt before it has loaded the history.
    fn remembers(&self) -> bool {
        false
    }

    fn headless(&self, request: &Request, only_reads: bool) -> Result<Invocation> {
        let mode = if only_reads { "plan" } else { "yolo" };
        Ok(Invocation {
            reads_prompt: true,
            ..start(request).with(["--approval-mode", mode, "-o", "stream-json"])
        })
    }

    fn usage(&self, conversation: &str, _: &Path) -> Result<Usage> {
        let (mut model, mut messages) = (None, HashMap::new());
        let ending = format!("-{}.jsonl", text::head(conversation, 8));
        for project in files::list(&env::home().join(".gemini/tmp"))? {
            for transcript in files::list(&project.join("chats"))?
                .iter()
                .filter(|path| files::name(path).ends_with(&ending))
            {
                each_entry(transcript, &["\"tokens\""], |entry| {
                    let count = |name: &str| reported(&entry["tokens"][name]);
                    if let Some((id, all)) = entry["id"].as_str().zip(count("input")) {
                        let input = Some((all - count("cached").unwrap_or(0)).max(0));
                        let output = add_known(count("output"), count("thoughts"));
                        messages.insert(
                            id.to_owned(),
                            Tokens {
                                input,
                                cache_write: None,
                                cache_read: count("cached"),
                                output,
                            },
                        );
                        model = entry["model"].as_str().map(String::from);
                    }
                })?;
            }
        }
        Ok(Usage {
            model,
            tokens: messages.into_values().fold(Tokens::default(), Tokens::plus),
            cost_usd: None,
        })
    }

    fn read_event(&self, event: &Value, result: &mut CallResult) {
        match event["type"].as_str().unwrap_or_default() {
            "init" => result.usage.model = event["model"].as_str().map(String::from),
            "message" if event["role"] == "assistant" => {
                result.answer += event["content"].as_str().unwrap_or_default()
            }
            "tool_use" => {
                result.tool(event["tool_name"].as_str().unwrap_or_default(), &event["parameters"])
            }
            "result" => {
                let count = |name: &str| reported(&event["stats"][name]);
                result.usage.tokens = Tokens {
                    input: count("input"),
                    cache_write: None,
                    cache_read: count("cached"),
                    output: count("output_tokens"),
                };
                if event["status"] == "error" {
                    result.fail(event["error"]["message"].as_str().unwrap_or_default());
                }
            }
            _ => {}
        }
    }

    fn interactive(&self, request: &Request) -> Result<Invocation> {
        let prompt = self.escaped(request.prompt);
        Ok(match (request.pointer_if_longer(&prompt), request.prompt_file.parent()) {
            (Some(pointer), Some(folder)) => start(request).with([
                &format!("--include-directories={}", folder.display()),
                &format!("--prompt-interactive={pointer}"),
            ]),
            _ => start(request).with([&format!("--prompt-interactive={prompt}")]),
        })
    }
}
