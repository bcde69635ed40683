//! Reads a headless agent's output as it comes, in bounded memory. Only stdout can change the
//! result; stderr is shown, and its end explains a failure that the agent did not report.

use std::io;
use std::mem;

use serde_json::Value;

use super::{CallResult, Failure, ToolCall};
use crate::ports::agent::Agent;
use crate::sys::job::{End, Stream, Tail};

/// The most that is kept of an agent's output, and the longest event that is read.
const LONGEST_OUTPUT: usize = 16 << 20;

/// Something to show while an agent runs.
pub enum Output<'a> {
    ToolCall(ToolCall),
    /// A line that is not an event.
    Line(&'a str),
}

pub struct Reader<'a> {
    agent: &'a dyn Agent,
    show: &'a mut dyn FnMut(Output) -> io::Result<()>,
    result: CallResult,
    unfinished_line: Vec<u8>,
    stderr: Tail,
}

impl<'a> Reader<'a> {
    pub fn new(
        agent: &'a dyn Agent,
        show: &'a mut dyn FnMut(Output) -> io::Result<()>,
    ) -> Reader<'a> {
        Reader {
            agent,
            show,
            result: CallResult::default(),
            unfinished_line: Vec::new(),
            stderr: Tail::default(),
        }
    }

    pub fn read(&mut self, stream: Stream, bytes: &[u8]) -> io::Result<()> {
        match stream {
            Stream::Out => self.read_stdout(bytes),
            Stream::Err => self.read_stderr(bytes),
        }
    }

    pub fn finish(mut self, end: End) -> io::Result<CallResult> {
        if !self.unfinished_line.is_empty() {
            self.end_line()?;
        }
        let mut result = self.result;
        if !self.agent.has_events() {
            result.answer = String::from_utf8_lossy(&result.output).into();
        }
        if !end.is_success() {
            let reported = result.failure.take();
            result.failure = Some(Failure::at_end(self.agent, end, reported, &self.stderr.text()));
        } else if !result.answer.is_empty() {
            // It got over any error that it reported on the way.
            result.failure = None;
        }
        Ok(result)
    }

    fn read_stdout(&mut self, bytes: &[u8]) -> io::Result<()> {
        if self.result.output.len() > LONGEST_OUTPUT {
            self.result.output.drain(..LONGEST_OUTPUT / 2);
        }
        self.result.output.extend(bytes);
        for piece in bytes.split_inclusive(|&byte| byte == b'\n') {
            self.unfinished_line.extend(piece);
            if piece.ends_with(b"\n") || self.unfinished_line.len() > LONGEST_OUTPUT {
                self.end_line()?;
            }
        }
        Ok(())
    }

    fn end_line(&mut self) -> io::Result<()> {
        let line = mem::take(&mut self.unfinished_line);
        read_line(self.agent, &line, &mut self.result, self.show)
    }

    fn read_stderr(&mut self, bytes: &[u8]) -> io::Result<()> {
        self.stderr.push(bytes);
        for line in bytes.split(|&byte| byte == b'\n').filter(|line| !line.is_empty()) {
            let mut discarded = CallResult::default();
            read_line(self.agent, line, &mut discarded, self.show)?;
        }
        Ok(())
    }
}

fn read_line(
    agent: &dyn Agent,
    line: &[u8],
    result: &mut CallResult,
    show: &mut dyn FnMut(Output) -> io::Result<()>,
) -> io::Result<()> {
    let line = String::from_utf8_lossy(line);
    match serde_json::from_str::<Value>(&line) {
        Ok(event) if agent.has_events() => agent.read_event(&event, result),
        _ => show(Output::Line(line.trim_end()))?,
    }
    for tool_call in result.tool_calls.drain(..) {
        show(Output::ToolCall(tool_call))?;
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use crate::ports::agent::claude::Claude;
    use crate::ports::agent::headless::testing::replay;

    #[test]
    fn an_answer_and_a_clean_exit_outweigh_an_earlier_error() {
        let output = r#"Warming up
{"type":"assistant","error":"server_error"}
{"type":"result","result":"ok"}"#;
        let call = replay(&Claude, output, 0);
        assert_eq!(call.cause(), None);
        assert_eq!(call.lines, ["Warming up"]);
        assert_eq!(call.result.output, output.as_bytes());
    }
}
