//! Having a session's wrapper type. What is to be typed is a file, which goes once it has been.
//!
//! One process at a time has a session's keyboard, so no two act on one look at the agent. A
//! message ends in Enter, so whoever sends one must just have seen `Input::Message`.

use std::path::{Path, PathBuf};

use anyhow::Result;

use super::activity::{Activity, Input, kind_of};
use super::has_live_wrapper;
use crate::config::state_dir::SessionDir;
use crate::model::item::Item;
use crate::model::text;
use crate::model::time::Time;
use crate::ops::Ctx;
use crate::ports::agent::Agent;
use crate::ports::spawn::INBOX_SIGNAL;
use crate::store::sessions::Session;
use crate::sys::lock::Lock;
use crate::sys::{files, random};

pub struct Keyboard<'a> {
    session: &'a Session,
    kind: &'static dyn Agent,
    folder: SessionDir,
    _lock: Lock,
}

impl<'a> Keyboard<'a> {
    /// Waits for whoever has it.
    pub fn take(ctx: &Ctx, session: &'a Session) -> Result<Keyboard<'a>> {
        let lock = Lock::take(&ctx.config.state.session(&session.id).keyboard_lock())?;
        Keyboard::with(ctx, session, lock)
    }

    pub fn try_take(ctx: &Ctx, session: &'a Session) -> Result<Option<Keyboard<'a>>> {
        match Lock::try_take(&ctx.config.state.session(&session.id).keyboard_lock())? {
            Some(lock) => Ok(Some(Keyboard::with(ctx, session, lock)?)),
            None => Ok(None),
        }
    }

    fn with(ctx: &Ctx, session: &'a Session, lock: Lock) -> Result<Keyboard<'a>> {
        let kind = kind_of(ctx, &ctx.store.item(session.item_id)?, session);
        Ok(Keyboard { session, kind, folder: ctx.config.state.session(&session.id), _lock: lock })
    }

    /// The keyboard, if it is free and a message can be typed with nobody looking.
    pub fn if_listening(
        ctx: &Ctx,
        item: &Item,
        session: &'a Session,
    ) -> Result<Option<Keyboard<'a>>> {
        let Some(keyboard) = Keyboard::try_take(ctx, session)? else { return Ok(None) };
        let activity = Activity::of(ctx, item, session)?;
        let listens = activity.is_waiting()
            && activity.input == Input::Message
            && has_live_wrapper(ctx, session)?;
        Ok(listens.then_some(keyboard))
    }

    /// Has the message typed, after those that were deferred. Gives its file.
    pub fn send(&self, message: &str) -> Result<PathBuf> {
        self.defer(message)?;
        self.send_deferred()
    }

    /// Keeps a message for the next time that anything is sent.
    pub fn defer(&self, message: &str) -> Result<()> {
        add_file(&self.folder.deferred(), text::clean(message).trim_end_matches('\n'))?;
        Ok(())
    }

    /// They go as one, since the agent is at work again after the first. Gives that one's file.
    pub fn send_deferred(&self) -> Result<PathBuf> {
        let mut messages = Vec::new();
        for file in files::list(&self.folder.deferred())? {
            messages.extend(files::read_text(&file)?);
        }
        let file = add_file(&self.folder.inbox(), &self.kind.as_typed(&messages.join("\n\n")))?;
        files::remove(&self.folder.deferred())?;
        self.wake_wrapper()?;
        Ok(file)
    }

    /// Has these keys pressed at once. Gives their file.
    pub fn press(&self, keys: &str) -> Result<PathBuf> {
        let file = add_file(&self.folder.keys(), keys)?;
        self.wake_wrapper()?;
        Ok(file)
    }

    fn wake_wrapper(&self) -> Result<()> {
        if let Some(wrapper) = self.session.wrapper {
            wrapper.signal(INBOX_SIGNAL)?;
        }
        Ok(())
    }
}

/// Whether the session's wrapper can press a single key. That of release 0.1.0 cannot.
pub fn presses_keys(ctx: &Ctx, session: &Session) -> bool {
    ctx.config.state.session(&session.id).keys().is_dir()
}

/// How many messages wait for the agent's turn to end.
pub fn count_deferred(ctx: &Ctx, session: &Session) -> Result<usize> {
    Ok(files::list(&ctx.config.state.session(&session.id).deferred())?.len())
}

/// Files are taken in the order of their names.
fn add_file(folder: &Path, content: &str) -> Result<PathBuf> {
    let file = folder.join(format!("{:015}-{}", Time::now().0, random::hex()?));
    files::replace(&file, content)?;
    Ok(file)
}
