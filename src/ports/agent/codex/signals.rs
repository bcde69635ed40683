//! Codex's title says when it has a dialog open, and its transcript says all else. Its hooks would
//! need the user's trust, and its `notify` command would take the place of theirs.

use anyhow::Result;
use serde_json::Value;

use super::{FOLDER, FOLDER_VARIABLE, KIND, newest_thread};
use crate::model::time::Time;
use crate::ports::agent::transcript::{each_recent_entry, text_of};
use crate::ports::agent::{Report, Sources, Subject, Turn};
use crate::sys::files;

/// Its spinner is made of these.
const BRAILLE: std::ops::RangeInclusive<char> = '\u{2800}'..='\u{28ff}';

pub fn report(sources: &Sources) -> Result<Option<Report>> {
    if sources.title.starts_with(|c| BRAILLE.contains(&c)) {
        return Ok(Some(Report::Working));
    }
    let turn = last_turn(sources)?;
    // The rest of the title is a name that it makes from the prompt.
    let mut marks = ["[ ! ]", "[ . ]"].iter();
    if marks.any(|mark| sources.title.starts_with(&format!("{mark} Action Required"))) {
        return Ok(Some(Report::Asking { turn, since: None }));
    }
    if turn.last_words.is_some() {
        return Ok(Some(Report::Idle(turn)));
    }
    // The user may have turned the title off, and then an open call may be waiting for them.
    let is_thinking = turn.changed_at.is_some() && turn.open_calls.is_empty();
    Ok(is_thinking.then_some(Report::Working))
}

fn last_turn(sources: &Sources) -> Result<Turn> {
    let mut turn = Turn::default();
    let threads = sources.folder(KIND, FOLDER_VARIABLE, FOLDER).join("sessions");
    if let Some(worktree) = files::optional(sources.worktree.canonicalize())?
        && let Some(thread) = newest_thread(&threads, &worktree)?
    {
        let kinds = ["task_started", "task_complete", "turn_aborted", "call_id"];
        each_recent_entry(&thread.transcript, &kinds, sources.started_at, |entry, at| {
            read(&entry["payload"], at, &mut turn);
        })?;
    }
    Ok(turn)
}

fn read(event: &Value, at: Time, turn: &mut Turn) {
    let call = text_of(&event["call_id"]);
    match text_of(&event["type"]) {
        "task_started" => turn.begin(at),
        "task_complete" => {
            let error = event["error"]["message"].as_str();
            turn.end(error.unwrap_or(text_of(&event["last_agent_message"])), at);
        }
        "turn_aborted" => turn.end(Turn::INTERRUPTED, at),
        "function_call" | "custom_tool_call" => turn.open_call(call, subject(event), at),
        "function_call_output" | "custom_tool_call_output" if turn.last_words.is_none() => {
            turn.close_call(call, at);
        }
        _ => {}
    }
}

fn subject(call: &Value) -> Subject {
    let input = serde_json::from_str(text_of(&call["arguments"])).unwrap_or_default();
    match text_of(&call["name"]) {
        "request_user_input" => Subject::choice(&input),
        tool => Subject::of(tool, &input),
    }
}
