//! Lets a unit test play an agent's output to its adapter, with no process.

use super::{CallResult, Output, Reader, ToolCall};
use crate::model::trouble::Cause;
use crate::ports::agent::Agent;
use crate::sys::job::{End, Stream};

pub struct Replayed {
    pub result: CallResult,
    pub tool_calls: Vec<ToolCall>,
    pub lines: Vec<String>,
}

/// The output arrives a few bytes at a time, as it may through a pipe.
pub fn replay(agent: &dyn Agent, stdout: &str, exit_code: i32) -> Replayed {
    let mut tool_calls = Vec::new();
    let mut lines = Vec::new();
    let mut show = |output: Output| {
        match output {
            Output::ToolCall(call) => tool_calls.push(call),
            Output::Line(line) => lines.push(line.to_owned()),
        }
        Ok(())
    };
    let mut reader = Reader::new(agent, &mut show);
    for bytes in stdout.as_bytes().chunks(7) {
        reader.read(Stream::Out, bytes).unwrap();
    }
    let result = reader.finish(End::Exited(exit_code)).unwrap();
    Replayed { result, tool_calls, lines }
}

impl Replayed {
    pub fn cause(&self) -> Option<Cause> {
        self.result.failure.as_ref().map(|failure| failure.cause)
    }

    /// Input, cache writes, cache reads and output.
    pub fn token_counts(&self) -> [Option<i64>; 4] {
        let tokens = &self.result.usage.tokens;
        [tokens.input, tokens.cache_write, tokens.cache_read, tokens.output]
    }
}
