//! What a live session's agent is doing. Its own word is taken where it gives one; otherwise that is
//! guessed from its silence and its screen. Nothing here changes anything.

use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom};
use std::time::Duration;

use anyhow::Result;

use super::has_live_wrapper;
use crate::model::item::Item;
use crate::model::text;
use crate::model::time::Time;
use crate::ops::Ctx;
use crate::ports::agent::{self, AgentState};
use crate::store::sessions::Session;
use crate::sys::files;
use crate::sys::terminal::Size;

/// Enough output to hold the last drawing of any screen.
const REPLAYED: u64 = 256 << 10;
const TRUST_QUESTION_LINES: usize = 20;
const DIALOG_LINES: usize = 12;

pub struct Activity {
    pub is_waiting: bool,
    /// The agent's own word. Without it, waiting is a guess from its silence.
    pub said: Option<AgentState>,
    pub last_output_at: Time,
}

impl Activity {
    pub fn of(ctx: &Ctx, item: &Item, session: &Session) -> Result<Activity> {
        let [_, output] = ctx.config.state.session(&session.id).output();
        let modified = files::optional(output.metadata().and_then(|meta| meta.modified()))?;
        let last_output_at = modified.map_or(session.started_at, Time::from);
        let said = reported_state(ctx, item, session)?;
        let is_waiting = match said {
            Some(state) => state != AgentState::Working,
            None => Time::now().since(last_output_at) >= *ctx.config.daemon.idle_seconds,
        };
        Ok(Activity { is_waiting, said, last_output_at })
    }

    pub fn quiet_for(&self) -> Duration {
        Time::now().since(self.last_output_at)
    }
}

fn reported_state(ctx: &Ctx, item: &Item, session: &Session) -> Result<Option<AgentState>> {
    // A pipeline never waits for a person.
    if session.is_unattended() {
        return Ok(Some(AgentState::Working));
    }
    let Some(process) = session.process else { return Ok(None) };
    let spec = ctx.config.agent(&session.agent, ctx.config.of(&item.repo_key));
    agent::kind_of(&spec).report(process, &session.conversation)
}

/// Whether the screen offers a choice about trusting the folder, which only a person may make.
pub fn is_at_trust_question(ctx: &Ctx, item: &Item, session: &Session) -> Result<bool> {
    let screen = screen(ctx, session, TRUST_QUESTION_LINES)?.join(" ");
    Ok(agent::is_trust_question(&screen) && reported_state(ctx, item, session)?.is_none())
}

/// Whether a message can be typed with nobody looking: Enter must not answer a question.
pub fn takes_a_message(ctx: &Ctx, item: &Item, session: &Session) -> Result<bool> {
    let activity = Activity::of(ctx, item, session)?;
    let is_asking = match activity.said {
        Some(state) => state == AgentState::Asking,
        None => agent::is_dialog(&screen(ctx, session, DIALOG_LINES)?.join(" ")),
    };
    Ok(activity.is_waiting && !is_asking && has_live_wrapper(ctx, session)?)
}

/// The last lines that say something on the session's screen.
pub fn screen(ctx: &Ctx, session: &Session, lines: usize) -> Result<Vec<String>> {
    let [_, newer] = ctx.config.state.session(&session.id).output();
    let Some(mut file) = files::optional(File::open(newer))? else { return Ok(Vec::new()) };
    file.seek(SeekFrom::Start(file.metadata()?.len().saturating_sub(REPLAYED)))?;
    let rows = Size::DETACHED.rows.max(lines as u16);
    let mut terminal = vt100::Parser::new(rows, 2 * Size::DETACHED.columns, 0);
    io::copy(&mut file.take(REPLAYED), &mut terminal)?;

    let screen = text::clean(&terminal.screen().contents());
    let with_words = screen.lines().filter(|line| line.contains(char::is_alphanumeric));
    let mut with_words: Vec<String> = with_words.map(|line| line.trim_end().into()).collect();
    Ok(with_words.split_off(with_words.len().saturating_sub(lines)))
}
