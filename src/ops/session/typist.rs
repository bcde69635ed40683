//! Types the messages of a session's inbox into its agent: each is pasted whole, then submitted
//! separately. A message's file goes as it is submitted, which is how its sender knows.

use std::path::PathBuf;
use std::time::{Duration, Instant};

use anyhow::Result;
use memchr::memmem;

use crate::sys::files;
use crate::sys::terminal::Pty;

/// An agent drops keys while it starts. It is ready once it has printed something and then been
/// quiet.
const QUIET: Duration = Duration::from_secs(1);
/// One that never prints, or never stops printing, is taken to be ready after this.
const LONGEST_START: Duration = Duration::from_secs(20);
/// Enter any sooner would count as part of the paste.
const BEFORE_ENTER: Duration = Duration::from_millis(400);
/// A full-screen agent on a busy machine is slow to take a paste, so for it that time counts from
/// when it has drawn it. One that draws nothing, or never stops, gets its Enter after this.
const LONGEST_DRAWING: Duration = Duration::from_secs(3);

/// The kernel drops the rest of a longer line, unless end-of-file hands over what it has so far.
const LONGEST_LINE: usize = 4000;
const END_OF_FILE: u8 = 4;

/// A program prints these to ask that pastes come between brackets, or no longer do.
const BRACKETS_ON: &[u8] = b"\x1b[?2004h";
const BRACKETS_OFF: &[u8] = b"\x1b[?2004l";
const PASTE_START: &[u8] = b"\x1b[200~";
const PASTE_END: &[u8] = b"\x1b[201~";

enum Stage {
    /// The inbox was empty when we last looked.
    Idle,
    /// The inbox is to be read as soon as the agent is ready.
    Waiting,
    /// The agent has not yet taken all of the message in this file.
    Pasting(PathBuf),
    Pasted {
        file: PathBuf,
        enter_at: Instant,
        latest_enter_at: Instant,
    },
    /// The agent has not yet taken the Enter.
    Submitting,
}

pub struct Typist {
    inbox: PathBuf,
    stage: Stage,
    ready_at: Instant,
    latest_ready_at: Instant,
    brackets_pastes: bool,
}

impl Typist {
    pub fn new(inbox: PathBuf) -> Typist {
        let ready_at = Instant::now() + LONGEST_START;
        Typist {
            inbox,
            stage: Stage::Idle,
            ready_at,
            latest_ready_at: ready_at,
            brackets_pastes: false,
        }
    }

    /// Learns from the agent's output when it will be ready, and how it wants pastes.
    pub fn note_output(&mut self, output: &[u8]) {
        let now = Instant::now();
        if now < self.ready_at {
            self.ready_at = self.latest_ready_at.min(now + QUIET);
        }
        if let Stage::Pasted { enter_at, latest_enter_at, .. } = &mut self.stage {
            *enter_at = (*latest_enter_at).min(now + BEFORE_ENTER);
        }
        // The later of the two counts, and `None` is less than any position.
        let on = memmem::rfind(output, BRACKETS_ON);
        let off = memmem::rfind(output, BRACKETS_OFF);
        if on != off {
            self.brackets_pastes = on > off;
        }
    }

    /// Adds to `keys` what is to be typed now. Gives how long it can wait before it is called
    /// again, or `None` if it waits only for a message or for the agent to take the keys.
    pub fn advance(
        &mut self,
        has_new_message: bool,
        pty: &Pty,
        keys: &mut Vec<u8>,
    ) -> Result<Option<Duration>> {
        let now = Instant::now();
        self.stage = match std::mem::replace(&mut self.stage, Stage::Idle) {
            Stage::Idle if has_new_message => Stage::Waiting,
            Stage::Waiting if now >= self.ready_at => self.paste_next(pty, keys)?,
            Stage::Pasting(file) if keys.is_empty() => {
                let wait = if self.brackets_pastes { LONGEST_DRAWING } else { BEFORE_ENTER };
                Stage::Pasted { file, enter_at: now + wait, latest_enter_at: now + wait }
            }
            Stage::Pasted { file, enter_at, .. } if now >= enter_at => {
                // The file goes first, since the agent may end the moment that it has the message.
                files::remove(&file)?;
                keys.push(b'\r');
                Stage::Submitting
            }
            Stage::Submitting if keys.is_empty() => Stage::Waiting,
            stage => stage,
        };
        Ok(match self.stage {
            Stage::Idle => None,
            Stage::Waiting => Some(self.ready_at.saturating_duration_since(now)),
            Stage::Pasted { enter_at, .. } => Some(enter_at.saturating_duration_since(now)),
            Stage::Pasting(_) | Stage::Submitting => keys.is_empty().then_some(Duration::ZERO),
        })
    }

    fn paste_next(&self, pty: &Pty, keys: &mut Vec<u8>) -> Result<Stage> {
        let Some(file) = files::list(&self.inbox)?.into_iter().next() else {
            return Ok(Stage::Idle);
        };
        let Some(mut message) = files::read(&file)? else { return Ok(Stage::Waiting) };
        if self.brackets_pastes {
            message = [PASTE_START, &message, PASTE_END].concat();
        }
        if pty.gathers_lines()? {
            message = break_long_lines(&message);
        }
        keys.extend(message);
        Ok(Stage::Pasting(file))
    }
}

fn break_long_lines(message: &[u8]) -> Vec<u8> {
    let mut keys = Vec::new();
    for line in message.split_inclusive(|&byte| byte == b'\n') {
        let pieces: Vec<&[u8]> = line.chunks(LONGEST_LINE).collect();
        keys.extend(pieces.join(&END_OF_FILE));
    }
    keys
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_last_request_about_brackets_counts() {
        let mut typist = Typist::new(PathBuf::new());
        typist.note_output(&[BRACKETS_OFF, BRACKETS_ON].concat());
        typist.note_output(b"other output");
        assert!(typist.brackets_pastes);
        typist.note_output(&[BRACKETS_ON, BRACKETS_OFF].concat());
        assert!(!typist.brackets_pastes);
    }

    #[test]
    fn only_a_line_that_is_too_long_is_handed_over_in_pieces() {
        let full = "x".repeat(LONGEST_LINE);
        let keys = break_long_lines(format!("short\n{full}y\n{full}").as_bytes());
        assert_eq!(keys, format!("short\n{full}\x04y\n{full}").as_bytes());
    }
}
