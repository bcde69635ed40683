//! Gemini CLI's title gives its state, and its transcript its words.

use std::path::PathBuf;
use std::time::Duration;

use anyhow::Result;
use serde_json::Value;

use super::{HOME_VARIABLE, KIND, transcripts_of};
use crate::model::time::Time;
use crate::ports::agent::transcript::{each_recent_entry, elements_of, text_of};
use crate::ports::agent::{Report, Sources, Subject, Turn};
use crate::sys::files;

/// It writes a message first without its tool calls, and again with them well within this.
const UNTIL_REWRITTEN: Duration = Duration::from_secs(2);

pub fn report(sources: &Sources) -> Result<Option<Report>> {
    Ok(match sources.title.chars().next() {
        Some('✦' | '⏲') => Some(Report::Working),
        Some('✋') => {
            Some(Report::Asking { turn: last_turn(sources)?, since: written_at(sources)? })
        }
        Some('◇') => Some(Report::Idle(last_turn(sources)?)),
        // The user may have turned the title off.
        _ => {
            let turn = last_turn(sources)?;
            let is_final =
                turn.changed_at.is_some_and(|at| Time::now().since(at) > UNTIL_REWRITTEN);
            (turn.last_words.is_some() && is_final).then_some(Report::Idle(turn))
        }
    })
}

fn last_turn(sources: &Sources) -> Result<Turn> {
    Ok(transcript_in_use(sources)?.map(|(_, turn)| turn).unwrap_or_default())
}

/// An entry keeps its time when it is rewritten, so only the file says when a call last changed.
fn written_at(sources: &Sources) -> Result<Option<Time>> {
    let Some((transcript, _)) = transcript_in_use(sources)? else { return Ok(None) };
    Ok(files::modified_at(&transcript)?.map(Time::from))
}

/// The one with the latest turn, and that turn. `/clear` begins another transcript, in the folder
/// that the worktree has to itself. So may a resume, which goes on touching the old one.
fn transcript_in_use(sources: &Sources) -> Result<Option<(PathBuf, Turn)>> {
    let home = sources.folder(KIND, HOME_VARIABLE, "");
    let first = transcripts_of(&home, sources.conversation)?.pop();
    let Some(folder) = first.as_ref().and_then(|first| first.parent()) else { return Ok(None) };
    let mut transcripts = files::list(folder)?;
    transcripts.retain(|path| path.is_file());
    transcripts.sort_by_key(|path| files::modified_at(path).ok());
    let mut turns = Vec::new();
    for transcript in transcripts.split_off(transcripts.len().saturating_sub(2)) {
        let mut turn = Turn::default();
        each_recent_entry(&transcript, &["\"content\""], sources.started_at, |entry, at| {
            read(entry, at, &mut turn);
        })?;
        turns.push((transcript, turn));
    }
    Ok(turns.into_iter().max_by_key(|(_, turn)| turn.changed_at))
}

fn read(entry: &Value, at: Time, turn: &mut Turn) {
    let words = text_of(&entry["content"]);
    let calls = elements_of(&entry["toolCalls"]);
    match text_of(&entry["type"]) {
        "user" => turn.begin(at),
        "info" if words == "Request cancelled." => turn.end(Turn::INTERRUPTED, at),
        "gemini" | "error" if calls.is_empty() && !words.is_empty() => turn.end(words, at),
        "gemini" => {
            turn.begin(at);
            for call in calls.iter().filter(|call| call["result"].is_null()) {
                turn.open_call(text_of(&call["id"]), subject(call), at);
            }
        }
        _ => {}
    }
}

fn subject(call: &Value) -> Subject {
    match text_of(&call["name"]) {
        "ask_user" => Subject::choice(&call["args"]),
        "exit_plan_mode" => Subject::Plan(None),
        tool => Subject::of(tool, &call["args"]),
    }
}
