//! Gemini CLI. Onboarding is the user's consent to `--skip-trust`.

use anyhow::Result;

use super::{Agent, Invocation, Request};
use crate::model::prompt::escape_mentions;

pub struct Gemini;

/// Gemini also attaches the file that an `@` inside a word names.
fn escaped(prompt: &str) -> String {
    escape_mentions(prompt, |_| false)
}

fn start(request: &Request) -> Invocation {
    let conversation = if request.is_resumed { "--resume" } else { "--session-id" };
    Invocation::default()
        .with(["--skip-trust", conversation, request.conversation])
        .with_model("-m", request)
}

impl Agent for Gemini {
    fn interactive(&self, request: &Request) -> Result<Invocation> {
        let prompt = escaped(request.prompt);
        Ok(match (request.pointer_if_longer(&prompt), request.prompt_file.parent()) {
            (Some(pointer), Some(folder)) => start(request).with([
                &format!("--include-directories={}", folder.display()),
                &format!("--prompt-interactive={pointer}"),
            ]),
            _ => start(request).with([&format!("--prompt-interactive={prompt}")]),
        })
    }
}
