//! What a terminal shows, worked out from what it was sent.

use serde::{Deserialize, Serialize};

use super::text;
use super::time::Time;

/// Below this the emulator cannot wrap a line.
const SMALLEST_SIDE: u16 = 4;

/// A wrapper stores it and any later release reads it, so its JSON keeps its keys.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Screen {
    pub title: String,
    pub text: String,
    /// When its letters and digits last changed, if that is known. Its marks may blink for ever.
    pub changed_at: Option<Time>,
}

impl Screen {
    /// The last lines that say something.
    pub fn last_lines(&self, count: usize) -> Vec<String> {
        let said = self.text.lines().filter(|line| says_something(line));
        let mut said: Vec<String> = said.map(|line| line.trim_end().into()).collect();
        said.split_off(said.len().saturating_sub(count))
    }

    pub fn has_words_of(&self, other: &Screen) -> bool {
        self.letters_and_digits().eq(other.letters_and_digits())
    }

    fn letters_and_digits(&self) -> impl Iterator<Item = char> {
        self.text.chars().filter(|c| c.is_alphanumeric())
    }
}

/// Whether a line is more than blanks, rules and frames.
pub fn says_something(line: &str) -> bool {
    let is_drawing = |c| matches!(c, '\u{2500}'..='\u{259f}');
    line.contains(|c: char| !c.is_whitespace() && !is_drawing(c))
}

#[derive(Default)]
struct Title(String);

impl vt100::Callbacks for Title {
    fn set_window_title(&mut self, _: &mut vt100::Screen, title: &[u8]) {
        self.0 = String::from_utf8_lossy(title).into();
    }
}

pub struct Emulator(vt100::Parser<Title>);

impl Emulator {
    pub fn new(rows: u16, columns: u16) -> Emulator {
        let (rows, columns) = (rows.max(SMALLEST_SIDE), columns.max(SMALLEST_SIDE));
        Emulator(vt100::Parser::new_with_callbacks(rows, columns, 0, Title::default()))
    }

    pub fn feed(&mut self, output: &[u8]) {
        self.0.process(output);
    }

    /// Draws what it shows afresh at another size. Cutting the old grid could split a wide
    /// character, at which the emulator panics.
    pub fn resize(&mut self, rows: u16, columns: u16) {
        let mut resized = Emulator::new(rows, columns);
        if resized.0.screen().size() == self.0.screen().size() {
            return;
        }
        resized.feed(&self.0.screen().contents_formatted());
        resized.0.callbacks_mut().0 = self.0.callbacks().0.clone();
        *self = resized;
    }

    pub fn screen(&self) -> Screen {
        Screen {
            title: text::one_line(&self.0.callbacks().0),
            text: text::clean(&self.0.screen().contents()),
            changed_at: None,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_title_and_the_words_outlast_a_change_of_size() {
        let mut terminal = Emulator::new(10, 20);
        terminal.feed("\x1b]0;Ready  \x07old\x1b[2J\x1b[Hone\r\n───\r\nabcd修".as_bytes());
        terminal.resize(0, 5);
        terminal.feed(b"\x1b[K");
        assert_eq!(terminal.screen().title, "Ready");
        assert_eq!(terminal.screen().last_lines(3), ["one", "abcd", "修"]);
    }
}
