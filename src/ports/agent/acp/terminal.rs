//! Our client's screen and keyboard: the conversation as it scrolls, one line to type on, and a dialog
//! for each request.
//!
//! What the agent says is indented, so it cannot pass for a dialog. Only the key 1, pressed alone,
//! allows a request; a paste never does.

use std::collections::VecDeque;
use std::io::{self, Write};
use std::mem;

use unicode_width::UnicodeWidthChar;

use super::event::{Event, Permission};
use crate::model::text;

/// The label of the option that allows a request once, in lower case.
pub const APPROVAL: &str = "yes, this once";

const GREETING: &str = "Enter sends a message, Esc interrupts, and Ctrl-D ends the session.\n";
const MOST_LINES_SHOWN: usize = 8;
const LONGEST_LINE_SHOWN: usize = 160;
const PROMPT: &str = "> ";
const RULE: &str = "────────────────────────────────────────";
const BRACKETS_ON: &str = "\x1b[?2004h";
const PASTE_START: &[u8] = b"\x1b[200~";
const PASTE_END: &[u8] = b"\x1b[201~";
const ESCAPE: u8 = 0x1b;
const CTRL_C: u8 = 3;
const CTRL_D: u8 = 4;
const BACKSPACES: [u8; 2] = [8, 0x7f];

/// What the person has done.
#[derive(Debug, PartialEq)]
pub enum Input {
    Message(String),
    Decide { allows: bool },
    Interrupt,
    Quit,
}

#[derive(Default)]
pub struct Terminal {
    /// What has not been drawn yet.
    output: String,
    is_mid_line: bool,
    /// Bytes that are part of a key or a paste whose end has not come.
    unread: Vec<u8>,
    line: Vec<u8>,
}

impl Terminal {
    pub fn new() -> Terminal {
        Terminal { output: format!("{BRACKETS_ON}{GREETING}"), ..Terminal::default() }
    }

    pub fn draw(&mut self) -> io::Result<()> {
        let mut screen = io::stdout();
        screen.write_all(mem::take(&mut self.output).replace('\n', "\r\n").as_bytes())?;
        screen.flush()
    }

    fn write(&mut self, words: &str) {
        if !words.is_empty() {
            self.is_mid_line = !words.ends_with('\n');
            self.output += words;
        }
    }

    fn end_line(&mut self) {
        if self.is_mid_line {
            self.write("\n");
        }
    }

    fn write_indented(&mut self, words: &str) {
        for line in text::clean(words).split_inclusive('\n') {
            if !self.is_mid_line {
                self.write("  ");
            }
            self.write(line);
        }
    }

    fn write_lines(&mut self, words: &str) {
        self.end_line();
        self.write_indented(words);
        self.end_line();
    }

    pub fn show(&mut self, event: &Event) {
        match event {
            Event::Said { words } => self.write_indented(words),
            Event::Tool { name, input } => {
                let subject =
                    ["command", "file_path", "description"].map(|key| input[key].as_str());
                let subject = subject.into_iter().flatten().next().unwrap_or_default();
                self.write_lines(&format!("[{name}] {}", text::one_line(text::head(subject, 200))));
            }
            Event::Asked(permission) => self.ask(permission),
            Event::Decided { allows } => {
                self.write(if *allows { "Allowed.\n" } else { "Refused.\n" })
            }
            Event::Failed { message } => {
                self.write_lines(&format!("It failed: {message}"));
                self.await_message();
            }
            Event::Answered { .. } | Event::Interrupted => self.await_message(),
            Event::Opened { .. } | Event::Prompted | Event::Spent(_) => {}
        }
    }

    fn await_message(&mut self) {
        self.end_line();
        self.write(&format!("\n{PROMPT}{}", text::clean(&String::from_utf8_lossy(&self.line))));
    }

    fn ask(&mut self, Permission { kind, title, change, input }: &Permission) {
        self.end_line();
        self.write(&format!("{RULE}\n"));
        // What would run is shown in place of the agent's own words for it.
        if let Some(command) = input["command"].as_str() {
            self.write_lines(&format!("$ {}", text::escaped(command)));
        } else {
            self.write_lines(&format!("[{kind}] {title}"));
            self.write_lines(
                input["file_path"].as_str().filter(|it| !title.contains(it)).unwrap_or(""),
            );
        }
        if let Some((old, new)) = change {
            self.write_lines(&changed_lines(old, new));
        }
        self.write("1. Yes, this once\n2. No\n");
    }

    /// Takes what was read from the keyboard at once. `is_asking` is whether a dialog was on the screen.
    pub fn take_keys(&mut self, keys: &[u8], is_asking: bool) -> Vec<Input> {
        if self.unread.is_empty() {
            match (keys, is_asking) {
                (b"1", true) => return vec![Input::Decide { allows: true }],
                (b"2" | [ESCAPE], true) => return vec![Input::Decide { allows: false }],
                ([ESCAPE], false) | ([CTRL_C], _) => return vec![Input::Interrupt],
                _ => {}
            }
        }
        self.unread.extend(keys);
        let mut inputs = Vec::new();
        while let Some(length) = length_of_key(&self.unread) {
            let key: Vec<u8> = self.unread.drain(..length).collect();
            inputs.extend(self.edit(&key, !is_asking));
        }
        inputs
    }

    fn edit(&mut self, key: &[u8], is_shown: bool) -> Option<Input> {
        let mut echo = String::new();
        let mut input = None;
        match key {
            [b'\r' | b'\n'] if !self.line.trim_ascii().is_empty() => {
                input = Some(Input::Message(
                    String::from_utf8_lossy(&mem::take(&mut self.line)).into(),
                ));
                echo.push('\n');
            }
            [CTRL_D] if self.line.is_empty() => input = Some(Input::Quit),
            [key] if BACKSPACES.contains(key) => {
                let mut line = String::from_utf8_lossy(&self.line).into_owned();
                echo = "\x08 \x08".repeat(line.pop().and_then(|last| last.width()).unwrap_or(0));
                self.line = line.into();
            }
            _ => {
                let pasted =
                    key.strip_prefix(PASTE_START).and_then(|it| it.strip_suffix(PASTE_END));
                let typed = pasted.or((!key[0].is_ascii_control()).then_some(key))?;
                let typed =
                    String::from_utf8_lossy(typed).replace("\r\n", "\n").replace('\r', "\n");
                self.line.extend(typed.bytes());
                echo = text::clean(&typed).replace('\n', "\n  ");
            }
        }
        if is_shown {
            self.write(&echo);
        }
        input
    }
}

/// The lines from the first that differs to the last, as many as leave a dialog on one screen.
fn changed_lines(old: &str, new: &str) -> String {
    let (mut old, mut new): (VecDeque<&str>, VecDeque<&str>) =
        (old.lines().collect(), new.lines().collect());
    while !old.is_empty() && old.front() == new.front() {
        old.pop_front();
        new.pop_front();
    }
    while !old.is_empty() && old.back() == new.back() {
        old.pop_back();
        new.pop_back();
    }
    let mut shown = String::new();
    for (sign, lines) in [('-', old), ('+', new)] {
        for line in lines.iter().take(MOST_LINES_SHOWN) {
            shown += &format!("{sign} {}\n", text::escaped(text::head(line, LONGEST_LINE_SHOWN)));
        }
        if let Some(more @ 1..) = lines.len().checked_sub(MOST_LINES_SHOWN) {
            shown += &format!("{sign} and {more} more lines\n");
        }
    }
    shown
}

/// How many of these bytes make up the first key or paste. `None` until it is whole.
fn length_of_key(bytes: &[u8]) -> Option<usize> {
    if bytes.starts_with(PASTE_START) {
        return Some(memchr::memmem::find(bytes, PASTE_END)? + PASTE_END.len());
    }
    let length = match bytes {
        [] | [ESCAPE] => return None,
        [ESCAPE, b'[' | b'O', rest @ ..] => {
            3 + rest.iter().position(|byte| (0x40..0x7f).contains(byte))?
        }
        [ESCAPE, ..] => 2,
        [first, ..] => first.leading_ones().clamp(1, 4) as usize,
    };
    (length <= bytes.len()).then_some(length)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_paste_is_one_message_and_allows_nothing_however_it_is_cut_up() {
        let mut random = fastrand::Rng::with_seed(20);
        let keys = "\x1b[200~1\r\né1\x1b[201~\x1b[Ax\x7f\r".as_bytes();
        for _ in 0..500 {
            let mut terminal = Terminal::new();
            let is_asking = random.bool();
            // A lone first byte is the key Esc.
            let (start, mut rest) = keys.split_at(2);
            let mut inputs = terminal.take_keys(start, is_asking);
            while !rest.is_empty() {
                let longer = usize::from(rest[0] == ESCAPE);
                let (piece, after) = rest.split_at(random.usize(1 + longer..5).min(rest.len()));
                inputs.extend(terminal.take_keys(piece, is_asking));
                rest = after;
            }
            assert_eq!(inputs, [Input::Message("1\né1".into())]);
        }
    }

    #[test]
    fn an_edit_is_shown_by_the_lines_that_it_changes() {
        assert_eq!(changed_lines("a\nb\nc\n", "a\nB\nB\nc\n"), "- b\n+ B\n+ B\n");
        assert!(changed_lines("", &"new\n".repeat(11)).ends_with("+ new\n+ and 3 more lines\n"));
    }

    #[test]
    fn a_key_answers_only_a_dialog_that_is_open() {
        let mut terminal = Terminal::new();
        assert_eq!(terminal.take_keys(b"1", true), [Input::Decide { allows: true }]);
        assert_eq!(terminal.take_keys(&[ESCAPE], true), [Input::Decide { allows: false }]);
        assert_eq!(terminal.take_keys(b"\r", true), []);
        assert_eq!(terminal.take_keys(b"1", false), []);
        assert_eq!(terminal.take_keys(b"\r", false), [Input::Message("1".into())]);
    }
}
