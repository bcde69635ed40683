//! Typing the messages of a session's inbox into its agent: pasted whole, then submitted
//! separately. A message's file goes once it has been submitted, which is how its sender knows.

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
const BEFORE_ENTER: Duration = Duration::from_millis(300);

/// The kernel drops the rest of a longer line, unless end-of-file hands over what it has so far.
const LONGEST_LINE: usize = 4000;
const END_OF_FILE: u8 = 4;

enum Stage {
    Idle,
    Waiting,
    Pasting(PathBuf),
    Pasted(PathBuf, Instant),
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

    pub fn hear(&mut self, output: &[u8]) {
        if Instant::now() < self.ready_at {
            self.ready_at = self.latest_ready_at.min(Instant::now() + QUIET);
        }
        let on = memmem::rfind(output, b"\x1b[?2004h");
        let off = memmem::rfind(output, b"\x1b[?2004l");
        if on != off {
            self.brackets_pastes = on > off;
        }
    }

    /// Adds to `keys` what is to be typed now. Gives how long it can wait before it is called
    /// again.
    pub fn work(
        &mut self,
        has_mail: bool,
        pty: &Pty,
        keys: &mut Vec<u8>,
    ) -> Result<Option<Duration>> {
        let now = Instant::now();
        self.stage = match std::mem::replace(&mut self.stage, Stage::Idle) {
            Stage::Idle if has_mail => Stage::Waiting,
            Stage::Waiting if now >= self.ready_at => self.paste_next(pty, keys)?,
            Stage::Pasting(file) if keys.is_empty() => Stage::Pasted(file, now + BEFORE_ENTER),
            Stage::Pasted(file, due) if now >= due => {
                // The file goes first, since the agent may end the moment that it hears.
                files::remove(&file)?;
                keys.push(b'\r');
                Stage::Submitting
            }
            Stage::Submitting if keys.is_empty() => Stage::Waiting,
            stage => stage,
        };
        Ok(match self.stage {
            Stage::Waiting => Some(self.ready_at.saturating_duration_since(now)),
            Stage::Pasted(_, due) => Some(due.saturating_duration_since(now)),
            Stage::Idle => None,
            Stage::Pasting(_) | Stage::Submitting => keys.is_empty().then_some(Duration::ZERO),
        })
    }

    fn paste_next(&self, pty: &Pty, keys: &mut Vec<u8>) -> Result<Stage> {
        let Some(file) = files::list(&self.inbox)?.into_iter().next() else {
            return Ok(Stage::Idle);
        };
        let Some(message) = files::read(&file)? else { return Ok(Stage::Waiting) };
        let message = if self.brackets_pastes {
            [b"\x1b[200~", &message[..], b"\x1b[201~"].concat()
        } else {
            message
        };
        let longest = if pty.gathers_lines()? { LONGEST_LINE } else { usize::MAX };
        for line in message.split_inclusive(|&byte| byte == b'\n') {
            keys.extend(line.chunks(longest).collect::<Vec<_>>().join(&END_OF_FILE));
        }
        Ok(Stage::Pasting(file))
    }
}
