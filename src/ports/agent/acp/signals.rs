//! Our client's transcript says all that the agent is doing.

use anyhow::Result;
use serde::Deserialize;

use super::event::{Event, transcript_of};
use crate::ports::agent::transcript::each_recent_entry;
use crate::ports::agent::{Report, Sources, Subject, Turn};

pub fn report(sources: &Sources) -> Result<Option<Report>> {
    let transcript = transcript_of(sources.worktree, sources.conversation)?;
    // Until its first turn ends, it starts or works.
    let mut report = Report::Working;
    each_recent_entry(&transcript, &["\"event\""], sources.started_at, |entry, at| {
        let mut turn = Turn::default();
        report = match Event::deserialize(entry) {
            Ok(Event::Prompted | Event::Decided { .. }) => Report::Working,
            Ok(Event::Asked(asked)) => {
                turn.open_call("", Subject::of(&asked.title, &asked.input), at);
                Report::Asking { turn, since: Some(at) }
            }
            Ok(Event::Answered { words } | Event::Failed { message: words }) => {
                turn.end(&words, at);
                Report::Idle(turn)
            }
            Ok(Event::Interrupted) => {
                turn.end(Turn::INTERRUPTED, at);
                Report::Idle(turn)
            }
            _ => return,
        };
    })?;
    Ok(Some(report))
}
