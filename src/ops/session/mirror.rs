//! Keeps a file that says what the agent's terminal shows now. A replay of the recorded output
//! cannot: a dialog may have been drawn days of blinking ago, at a size that was not recorded.

use std::path::PathBuf;
use std::time::{Duration, Instant};

use crate::model::screen::{Emulator, Screen};
use crate::model::secrets::Secrets;
use crate::model::time::Time;
use crate::sys::files;
use crate::sys::terminal::Size;

/// How far the file may be behind the terminal. It is written no more often than this.
const LAG: Duration = Duration::from_millis(100);

pub struct Mirror {
    file: PathBuf,
    secrets: Secrets,
    terminal: Emulator,
    written: Screen,
    /// When the file is to be written, if there has been output since it last was.
    due: Option<Instant>,
}

impl Mirror {
    pub fn new(file: PathBuf, secrets: Secrets, size: Size) -> Mirror {
        let terminal = Emulator::new(size.rows, size.columns);
        Mirror { file, secrets, terminal, written: Screen::default(), due: None }
    }

    pub fn resize(&mut self, size: Size) {
        self.terminal.resize(size.rows, size.columns);
    }

    pub fn note_output(&mut self, output: &[u8]) {
        self.terminal.feed(output);
        self.due.get_or_insert_with(|| Instant::now() + LAG);
    }

    /// Writes the file if that is due. Gives how long it can wait before it is called again.
    pub fn advance(&mut self) -> Option<Duration> {
        let left = self.due?.saturating_duration_since(Instant::now());
        if !left.is_zero() {
            return Some(left);
        }
        self.due = None;
        let shown = self.terminal.screen();
        let mut screen = Screen {
            title: self.secrets.scrub(&shown.title),
            text: self.secrets.scrub(&shown.text),
            changed_at: self.written.changed_at,
        };
        if !screen.has_words_of(&self.written) {
            screen.changed_at = Some(Time::now());
        }
        if screen != self.written {
            self.write(screen);
        }
        None
    }

    /// A full disk must not end the agent, nor leave an old screen to be taken for the present one.
    /// With no file, a reader goes by the recorded output.
    fn write(&mut self, screen: Screen) {
        if files::replace(&self.file, serde_json::json!(screen).to_string()).is_ok() {
            self.written = screen;
        } else if files::remove(&self.file).is_ok() {
            self.written = Screen::default();
        }
    }
}
