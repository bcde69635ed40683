//! What a session's terminal was sent, as plain text.

use std::fs::File;
use std::io::{Read, Write};

use anyhow::Result;

use super::View;
use crate::model::scrollback::Scrollback;
use crate::store::sessions::Session;
use crate::sys::files;
use crate::sys::terminal::Size;

impl View<'_> {
    /// The whole of what is kept, in constant memory.
    pub fn write_output(&self, session: &Session, out: &mut dyn Write) -> Result<()> {
        let mut scrollback = Scrollback::new(Size::DETACHED.rows.into());
        let mut block = vec![0; 64 << 10];
        // A secret that was drawn in pieces was not seen as one when it was recorded.
        let mut write = |lines: String| out.write_all(self.ctx.log.scrub(&lines).as_bytes());
        for path in self.config.state.session(&session.id).output() {
            let Some(mut file) = files::optional(File::open(path))? else { continue };
            while let count @ 1.. = file.read(&mut block)? {
                write(scrollback.feed(&block[..count]))?;
            }
        }
        Ok(write(scrollback.finish())?)
    }
}
