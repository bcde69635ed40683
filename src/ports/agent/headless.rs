//! Running an agent to its end with nobody there, and hearing what it reports.

use std::process::Command;
use std::time::Duration;

use anyhow::Result;
use serde_json::Value;

use super::Agent;
use crate::model::build::blame::Cause;
use crate::model::build::cycle::Usage;
use crate::model::text;
use crate::model::time::{DAY, Time};
use crate::sys::job::{End, Job, Stream, Tail};

/// The most that is kept of an agent's output, and the longest event that is read.
const LONGEST_OUTPUT: usize = 16 << 20;
const TEMPORARY_FAILURE: i32 = 75;

#[derive(Clone, Debug, PartialEq)]
pub struct Failure {
    pub cause: Cause,
    pub message: String,
    pub resets_at: Option<Time>,
}

/// One thing that an agent does.
#[derive(Debug, PartialEq)]
pub enum ToolCall {
    Edit(String),
    Tool(String),
}

/// What an agent's events add up to.
#[derive(Default)]
pub struct CallResult {
    pub answer: String,
    pub usage: Usage,
    pub failure: Option<Failure>,
    /// It was refused a tool, though it may still say that it succeeded.
    pub was_denied: bool,
    pub tool_calls: Vec<ToolCall>,
    /// All that it printed on stdout.
    pub output: Vec<u8>,
}

impl CallResult {
    /// Classes an error that the agent's own program reported, never what the model wrote.
    pub fn fail(&mut self, message: &str) {
        let lowered = message.to_lowercase();
        let says = |words: &[&str]| words.iter().any(|word| lowered.contains(word));
        let cause = match () {
            () if says(&["401", "unauthorized", "authentication", "/login", "api key"]) => {
                Cause::Login
            }
            () if says(&[
                "429",
                "usage limit",
                "your limit",
                "rate_limit",
                "rate limit",
                "quota",
            ]) =>
            {
                Cause::UsageLimit
            }
            () if says(&[
                "500",
                "502",
                "503",
                "529",
                "server_error",
                "overloaded",
                "disconnected",
                "connect",
                "fetch failed",
            ]) =>
            {
                Cause::Server
            }
            () => Cause::AgentFailed,
        };
        let known = self.failure.take().filter(|known| known.cause != Cause::AgentFailed);
        let resets_at = known.as_ref().and_then(|known| known.resets_at);
        self.failure = Some(Failure {
            cause: known.map_or(cause, |known| known.cause),
            message: text::one_line(text::head(message, 500)),
            resets_at,
        });
    }

    /// Notes a tool call. Edits name their file; anything else, its most telling argument.
    pub fn tool(&mut self, name: &str, input: &Value) {
        let argument = |keys: &[&str]| keys.iter().find_map(|key| input[key].as_str());
        let is_edit =
            ["edit", "write", "replace"].iter().any(|word| name.to_lowercase().contains(word));
        self.tool_calls.push(match argument(&["file_path", "path", "notebook_path"]) {
            Some(path) if is_edit => ToolCall::Edit(path.into()),
            path => ToolCall::Tool(format!(
                "{name} {}",
                argument(&["command", "pattern", "url", "description"])
                    .or(path)
                    .unwrap_or_default()
            )),
        });
    }
}

/// `show` is given each deed, or for an agent without events each line.
pub fn run(
    agent: &dyn Agent,
    job: Job,
    show: &mut dyn FnMut(Result<ToolCall, &str>) -> std::io::Result<()>,
) -> Result<CallResult> {
    let mut result = CallResult::default();
    let mut errors = Tail::default();
    let mut line = Vec::new();
    let mut read_event = |result: &mut CallResult, line: &[u8]| {
        let line = String::from_utf8_lossy(line);
        match serde_json::from_str::<Value>(&line) {
            Ok(event) if agent.has_events() => agent.read_event(&event, result),
            _ => show(Err(line.trim_end()))?,
        }
        result.tool_calls.drain(..).try_for_each(|tool_call| show(Ok(tool_call)))
    };
    let end = job.stream(&mut |stream, bytes| {
        if stream == Stream::Err {
            errors.push(bytes);
            return bytes
                .split(|&byte| byte == b'\n')
                .filter(|line| !line.is_empty())
                .try_for_each(|line| read_event(&mut CallResult::default(), line));
        }
        if result.output.len() > LONGEST_OUTPUT {
            result.output.drain(..LONGEST_OUTPUT / 2);
        }
        result.output.extend(bytes);
        for piece in bytes.split_inclusive(|&byte| byte == b'\n') {
            line.extend(piece);
            if line.ends_with(b"\n") || line.len() > LONGEST_OUTPUT {
                read_event(&mut result, &std::mem::take(&mut line))?;
            }
        }
        Ok(())
    })?;
    if !line.is_empty() {
        read_event(&mut result, &line)?;
    }
    if !agent.has_events() {
        result.answer = String::from_utf8_lossy(&result.output).into();
    }
    let plain = |cause| {
        Some(Failure {
            cause,
            message: format!("it {end}: {}", text::one_line(text::tail(errors.text().trim(), 300))),
            resets_at: None,
        })
    };
    result.failure = match (end, result.failure.take()) {
        (End::Exited(0), reported) => reported.filter(|_| result.answer.is_empty()),
        (_, Some(reported)) if reported.cause == Cause::UsageLimit => Some(Failure {
            resets_at: reported.resets_at.or_else(|| reset_time(&reported.message)),
            ..reported
        }),
        (End::TimedOut(_), _) => plain(Cause::Timeout),
        (End::FellSilent(_), _) => plain(Cause::Silence),
        (_, Some(reported)) if reported.cause != Cause::AgentFailed || end != End::Exited(145) => {
            Some(reported)
        }
        (End::Exited(TEMPORARY_FAILURE), _) => plain(Cause::Unavailable),
        // Gemini CLI's codes for having no login, and for a 401.
        (End::Exited(41 | 145), _) if agent.has_events() => plain(Cause::Login),
        _ => plain(Cause::AgentFailed),
    };
    Ok(result)
}

/// When a message such as `resets 10:20pm (Asia/Tokyo)` says that a limit ends. `date` knows the
/// zones.
fn reset_time(message: &str) -> Option<Time> {
    if let Some(seconds) =
        message.rsplit_once('|').and_then(|(_, seconds)| seconds.trim().parse::<u32>().ok())
    {
        return Some(Time(i64::from(seconds) * 1000));
    }
    let rest = ["resets at ", "reset at ", "resets ", "again at ", "again in "]
        .iter()
        .find_map(|words| Some(message.split_once(words)?.1))?;
    let (when, zone) =
        rest.split_once(" (").map_or((rest, None), |(when, rest)| (when, rest.split(')').next()));
    let is_zone =
        |zone: &&str| zone.chars().all(|c| c.is_ascii_alphanumeric() || "/_+-".contains(c));
    let when = ["th,", "st,", "nd,", "rd,", ",", " at "]
        .iter()
        .fold(when.trim_end_matches('.').to_owned(), |when, noise| when.replace(noise, " "));
    let mut date = Command::new("date");
    date.args([&format!("--date={when}"), "+%s"])
        .envs(zone.filter(is_zone).map(|zone| ("TZ", zone)));
    let time = Time(
        Job::new(date, Duration::from_secs(5))
            .output()
            .ok()?
            .text()
            .parse::<i64>()
            .ok()?
            .checked_mul(1000)?,
    );
    Some(if time < Time::now() { time + DAY } else { time })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_reset_is_the_next_such_time_in_its_own_zone() {
        let time = reset_time("You've hit your limit · resets 10:20pm (Etc/GMT-9)").unwrap();
        assert!(
            time.to_string().ends_with("T13:20:00Z")
                && time > Time::now() - Duration::from_secs(5)
                && time <= Time::now() + DAY
        );
        assert_eq!(
            reset_time("Claude AI usage limit reached|1800000000"),
            Some(Time(1_800_000_000_000))
        );
        assert_eq!(reset_time("resets whenever it likes"), None);
    }
}
