//! What a headless agent's events add up to. Each adapter fills it in.

use serde_json::Value;

use super::Failure;
use crate::model::build::cycle::Usage;
use crate::model::trouble::Cause;
use crate::ports::agent::Agent;

/// One thing that an agent does.
#[derive(Debug, PartialEq)]
pub enum ToolCall {
    /// The path of the file that it changes.
    Edit(String),
    /// The tool's name, and its most telling argument.
    Tool(String),
}

impl ToolCall {
    /// What an edit's line begins with, in a session's record of its tool calls.
    pub const EDIT_PREFIX: &str = "edit ";
}

#[derive(Default)]
pub struct CallResult {
    pub answer: String,
    pub usage: Usage,
    pub failure: Option<Failure>,
    /// It was refused a tool, though it may still say that it succeeded.
    pub was_denied: bool,
    /// Those that have not been shown yet.
    pub tool_calls: Vec<ToolCall>,
    /// All that it printed on stdout.
    pub output: Vec<u8>,
}

impl CallResult {
    /// Notes an error that the agent's own program reported, never what the model wrote.
    pub fn add_error(&mut self, agent: &dyn Agent, message: &str) {
        let earlier = self.failure.take();
        self.failure = Some(Failure::reported(agent, message, earlier));
    }

    /// As `add_error`, for an error whose type, which has this name, gives the cause.
    pub fn add_typed_error(&mut self, cause: Cause, name: &str) {
        let earlier = self.failure.take();
        self.failure = Some(Failure::typed(cause, name, earlier));
    }

    pub fn add_tool_call(&mut self, name: &str, input: &Value) {
        self.tool_calls.push(ToolCall::of(name, input));
    }
}

impl ToolCall {
    fn of(name: &str, input: &Value) -> ToolCall {
        let argument = |keys: &[&str]| keys.iter().find_map(|key| input[key].as_str());
        let lowered = name.to_lowercase();
        let is_edit = ["edit", "write", "replace"].iter().any(|word| lowered.contains(word));
        let path = argument(&["file_path", "path", "notebook_path"]);
        if is_edit && let Some(path) = path {
            return ToolCall::Edit(path.into());
        }
        let subject = argument(&["command", "pattern", "url", "description"]).or(path);
        ToolCall::Tool(format!("{name} {}", subject.unwrap_or_default()))
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn an_edit_names_its_file_and_another_tool_its_most_telling_argument() {
        let tool = |text: &str| ToolCall::Tool(text.into());
        assert_eq!(ToolCall::of("Write", &json!({"path": "a"})), ToolCall::Edit("a".into()));
        assert_eq!(ToolCall::of("Read", &json!({"file_path": "a"})), tool("Read a"));
        assert_eq!(ToolCall::of("Grep", &json!({"path": "a", "pattern": "b"})), tool("Grep b"));
        assert_eq!(ToolCall::of("TodoWrite", &json!({})), tool("TodoWrite "));
    }
}
