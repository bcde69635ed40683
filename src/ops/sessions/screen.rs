//! What a session's terminal shows. Nothing here changes anything.

use std::fs::File;
use std::io::{Read, Seek, SeekFrom};

use anyhow::Result;

use crate::model::screen::{Emulator, Screen};
use crate::ops::Ctx;
use crate::store::sessions::Session;
use crate::sys::files;
use crate::sys::terminal::Size;

/// Enough output to hold the last drawing of most screens.
const REPLAYED: u64 = 256 << 10;

/// As its wrapper keeps it, or else as its recorded output leaves it.
pub fn current(ctx: &Ctx, session: &Session) -> Result<Screen> {
    match kept(ctx, session)? {
        Some(screen) => Ok(screen),
        None => replayed(ctx, session, Size::DETACHED.rows),
    }
}

/// The last lines that say something.
pub fn last_lines(ctx: &Ctx, session: &Session, count: usize) -> Result<Vec<String>> {
    if session.state.is_open()
        && let Some(screen) = kept(ctx, session)?
    {
        return Ok(screen.last_lines(count));
    }
    Ok(replayed(ctx, session, Size::DETACHED.rows.max(count as u16))?.last_lines(count))
}

fn kept(ctx: &Ctx, session: &Session) -> Result<Option<Screen>> {
    let content = files::read(&ctx.config.state.session(&session.id).screen())?;
    // A power cut can leave the file empty.
    Ok(content.and_then(|content| serde_json::from_slice(&content).ok()))
}

fn replayed(ctx: &Ctx, session: &Session, rows: u16) -> Result<Screen> {
    let [_, newer] = ctx.config.state.session(&session.id).output();
    let Some(mut file) = files::optional(File::open(newer))? else { return Ok(Screen::default()) };
    file.seek(SeekFrom::Start(file.metadata()?.len().saturating_sub(REPLAYED)))?;
    let mut output = Vec::new();
    file.take(REPLAYED).read_to_end(&mut output)?;
    if output.is_empty() {
        return Ok(Screen::default());
    }
    let mut terminal = Emulator::new(rows, 2 * Size::DETACHED.columns);
    terminal.feed(&output);
    Ok(terminal.screen())
}
