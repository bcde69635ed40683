//! What a session's terminal was sent, as plain text.

use std::fs::File;
use std::io::{Read, Write};

use anyhow::Result;

use super::View;
use crate::model::text;
use crate::store::sessions::Session;
use crate::sys::files;

const BACKSPACE: u8 = 8;

/// Drops escape sequences, keeping the spaces and line breaks that cursor movements stand for.
#[derive(Default)]
struct Plain {
    done: String,
    line: String,
    /// The next character overwrites the line, as a progress bar does.
    has_returned: bool,
}

impl Plain {
    fn end_line(&mut self) {
        self.done += &text::clean(self.line.trim_end());
        self.done.push('\n');
        self.line.clear();
    }
}

impl vte::Perform for Plain {
    fn print(&mut self, c: char) {
        if std::mem::take(&mut self.has_returned) {
            self.line.clear();
        }
        self.line.push(c);
    }

    fn execute(&mut self, byte: u8) {
        match byte {
            b'\n' => self.end_line(),
            b'\r' => self.has_returned = true,
            b'\t' => self.print('\t'),
            BACKSPACE => {
                self.line.pop();
            }
            _ => {}
        }
    }

    fn csi_dispatch(&mut self, _: &vte::Params, _: &[u8], _: bool, action: char) {
        match action {
            'C' | 'G' if !self.line.is_empty() && !self.has_returned => self.print(' '),
            'A' | 'B' | 'E' | 'H' | 'd' if !self.line.is_empty() => self.end_line(),
            _ => {}
        }
    }
}

impl View<'_> {
    /// The whole of what is kept, in constant memory.
    pub fn write_output(&self, session: &Session, out: &mut dyn Write) -> Result<()> {
        let mut parser = vte::Parser::new();
        let mut plain = Plain::default();
        let mut block = vec![0; 64 << 10];
        for path in self.config.state.session(&session.id).output() {
            let Some(mut file) = files::optional(File::open(path))? else { continue };
            while let count @ 1.. = file.read(&mut block)? {
                parser.advance(&mut plain, &block[..count]);
                out.write_all(std::mem::take(&mut plain.done).as_bytes())?;
            }
        }
        if !plain.line.is_empty() {
            plain.end_line();
        }
        Ok(out.write_all(plain.done.as_bytes())?)
    }
}
