//! Claude Code.

use std::path::{Path, PathBuf};

use anyhow::Result;
use serde_json::Value;

use super::{Agent, Invocation, Request};
use crate::model::names::Named;
use crate::sys::{env, files};

pub struct Claude;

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
