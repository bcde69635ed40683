//! Claude Code's registry gives its state, and its transcript its words.

use std::path::Path;

use anyhow::Result;
use serde_json::Value;

use super::registry::LiveSession;
use super::{FOLDER, FOLDER_VARIABLE, KIND};
use crate::model::time::Time;
use crate::ports::agent::sandboxed::private_home;
use crate::ports::agent::transcript::{each_recent_entry, elements_of, text_of};
use crate::ports::agent::{Report, Sources, Subject, Turn};
use crate::sys::files;

pub fn report(sources: &Sources) -> Result<Option<Report>> {
    let home = sources.folder(KIND, FOLDER_VARIABLE, FOLDER);
    let is_confined = private_home(KIND, sources.worktree).is_some();
    let find = if is_confined { LiveSession::confined } else { LiveSession::find };
    let Some(LiveSession { entry, .. }) = find(&home, sources.process, sources.conversation)?
    else {
        return Ok(None);
    };
    // `/clear` begins a conversation with another id.
    let conversation =
        entry["sessionId"].as_str().filter(|id| !id.contains('/')).unwrap_or(sources.conversation);
    let turn = || last_turn(&home, conversation, sources.started_at);
    Ok(match entry["status"].as_str() {
        // With `shell`, its turn has ended and a command of its own runs on in the background.
        Some("idle" | "shell") => Some(Report::Idle(turn()?)),
        Some("waiting") => Some(Report::Asking {
            turn: turn()?,
            since: entry["statusUpdatedAt"].as_i64().map(Time),
        }),
        Some(_) => Some(Report::Working),
        None => None,
    })
}

fn last_turn(home: &Path, conversation: &str, since: Time) -> Result<Turn> {
    let mut turn = Turn::default();
    for project in files::list(&home.join("projects"))? {
        let transcript = project.join(format!("{conversation}.jsonl"));
        let kinds = [r#""type":"assistant""#, r#""type":"user""#];
        each_recent_entry(&transcript, &kinds, since, |entry, at| read(entry, at, &mut turn))?;
    }
    Ok(turn)
}

fn read(entry: &Value, at: Time, turn: &mut Turn) {
    if entry["isSidechain"] == true || entry["isMeta"] == true {
        return;
    }
    let speaker = text_of(&entry["type"]);
    let content = &entry["message"]["content"];
    if speaker == "user" && content.is_string() {
        turn.begin(at);
    }
    for block in elements_of(content) {
        let text = text_of(&block["text"]);
        match (speaker, text_of(&block["type"])) {
            ("assistant", "text") => {
                turn.last_words = Some(text.into());
                turn.changed_at = Some(at);
            }
            ("assistant", "tool_use") => turn.open_call(text_of(&block["id"]), subject(block), at),
            ("user", "tool_result") => turn.close_call(text_of(&block["tool_use_id"]), at),
            ("user", "text") if text.starts_with("[Request interrupted") => {
                turn.end(Turn::INTERRUPTED, at);
            }
            _ => {}
        }
    }
}

fn subject(call: &Value) -> Subject {
    let input = &call["input"];
    match text_of(&call["name"]) {
        "AskUserQuestion" => Subject::choice(input),
        "ExitPlanMode" => Subject::Plan(input["plan"].as_str().map(String::from)),
        tool => Subject::of(tool, input),
    }
}
