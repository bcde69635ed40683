//! Reads a dialog off a screen. An agent's signals say that it has one open, but only the screen
//! says which of several calls that is about, and which key allows it once.

use std::path::Path;

use super::{DialogWords, OpenCall, Subject, all_kinds};
use crate::model::screen::{Screen, says_something};
use crate::sys::files;

const ESCAPE: &str = "\x1b";
/// How far up the screen of an agent that gives no signals a dialog is looked for.
const LINES_SEARCHED: usize = 12;
/// A command may be too tall for the screen. It is known by a piece of this many bytes.
const TELLING_PIECE: usize = 200;
const YES_OR_NO: [&str; 2] = ["(y/n)", "[y/n]"];
/// What marks the option that Enter would pick.
const POINTERS: [char; 4] = ['❯', '›', '●', '>'];

/// The keys that answer a dialog.
#[derive(Debug, PartialEq)]
pub struct Keys {
    /// `None` if no option is known to allow this request and no other.
    pub approve: Option<String>,
    pub deny: String,
}

#[derive(Clone, Copy, PartialEq)]
enum Topic {
    File,
    Plan,
    Other,
}

pub struct Dialog {
    /// The lines above its options, without their frames.
    body: Vec<String>,
    options: Vec<Choice>,
    topic: Topic,
    pub keys: Keys,
}

impl Dialog {
    /// The dialog that an agent with these words says that it has open.
    pub fn open_on(screen: &Screen, words: &DialogWords) -> Dialog {
        let rows: Vec<&str> = screen.text.lines().collect();
        let (above, options) = split_at_options(&rows);
        let body = lines_of(from_top(above, words));
        let plan_approval = key_of(&options, words.plan_approvals);
        let asks_about_file = body.last().is_some_and(|line| begins(line, words.file_questions));
        let topic = match plan_approval {
            Some(_) => Topic::Plan,
            None if asks_about_file => Topic::File,
            None => Topic::Other,
        };
        let approve = plan_approval.or(key_of(&options, words.approvals));
        Dialog { body, options, topic, keys: Keys { approve, deny: ESCAPE.into() } }
    }

    /// A dialog of any kind, on the screen of an agent that does not say whether it has one.
    pub fn guessed_on(screen: &Screen) -> Option<Dialog> {
        let rows = screen.last_lines(LINES_SEARCHED);
        let rows: Vec<&str> = rows.iter().map(String::as_str).collect();
        let topic = Topic::Other;
        if asks_yes_or_no(&rows) {
            let keys = Keys { approve: Some("y\r".into()), deny: "n\r".into() };
            return Some(Dialog { body: lines_of(&rows), options: Vec::new(), topic, keys });
        }
        let words: Vec<DialogWords> = all_kinds().map(|kind| kind.dialog_words()).collect();
        if !words.iter().any(|words| rows.iter().any(|row| holds(row, words.choices))) {
            return None;
        }
        let (above, options) = split_at_options(&rows);
        let refusal = options.iter().find(|option| option.is_refusal());
        let keys = Keys {
            approve: words.iter().find_map(|words| key_of(&options, words.approvals)),
            deny: refusal.map_or(ESCAPE.into(), |option| option.key.into()),
        };
        Some(Dialog { body: lines_of(above), options, topic, keys })
    }

    /// Whether the screen ends in a dialog, where an agent that takes messages has its footer.
    pub fn ends(screen: &Screen, words: &DialogWords) -> bool {
        screen.last_lines(1).iter().any(|row| holds(row, words.footers))
    }

    pub fn has_options(&self) -> bool {
        !self.options.is_empty()
    }

    /// As the screen has it, but the same wherever the pointer is.
    pub fn text(&self) -> String {
        let mut lines = self.body.clone();
        lines.extend(self.options.iter().map(|Choice { key, label }| format!("{key}. {label}")));
        lines.join("\n")
    }

    /// The call that it is about, unless that is in doubt. It may be about none of them, as when a
    /// subagent asks.
    pub fn call_among<'a>(&self, calls: &'a [OpenCall]) -> Option<&'a OpenCall> {
        let mut fitting = calls.iter().filter(|call| self.shows(&call.subject));
        let first = fitting.next();
        if fitting.next().is_some() { None } else { first }
    }

    fn shows(&self, subject: &Subject) -> bool {
        match (subject, self.topic) {
            (Subject::Command(command), Topic::Other) => self.has_options() && self.spells(command),
            (Subject::Choice(text), Topic::Other) => text.lines().any(|line| self.spells(line)),
            (Subject::File { path, .. }, Topic::File) => {
                self.body.iter().any(|line| line.contains(files::name(Path::new(path))))
            }
            (Subject::Plan(_), Topic::Plan) => true,
            _ => false,
        }
    }

    /// Whether a run of whole lines is this text, however it has been wrapped.
    fn spells(&self, text: &str) -> bool {
        let wanted = without_spaces(text);
        (0..self.body.len()).any(|start| {
            let mut spelt = String::new();
            for line in &self.body[start..] {
                spelt += &without_spaces(line.strip_prefix("$ ").unwrap_or(line));
                if !wanted.contains(&spelt) {
                    return false;
                }
                if spelt.len() >= wanted.len().min(TELLING_PIECE) {
                    return true;
                }
            }
            false
        })
    }
}

/// A line such as "❯ 1. Yes".
struct Choice {
    key: char,
    label: String,
}

impl Choice {
    fn of(row: &str) -> Option<Choice> {
        let (number, label) = unframed(row).trim_start_matches(POINTERS).split_once(". ")?;
        let key = number.trim_start().parse().ok().filter(char::is_ascii_digit)?;
        Some(Choice { key, label: label.trim().into() })
    }

    /// In lower case, without the shortcut or the explanation that follows it.
    fn plain_label(&self) -> String {
        let label = self.label.split("  ").next().unwrap_or(&self.label);
        label.strip_suffix(" (y)").unwrap_or(label).to_lowercase()
    }

    fn is_refusal(&self) -> bool {
        self.plain_label().split([',', ' ']).next() == Some("no")
    }
}

/// The rows above the last numbered list, and that list.
fn split_at_options<'a>(rows: &'a [&'a str]) -> (&'a [&'a str], Vec<Choice>) {
    let is_first = |row: &&str| Choice::of(row).is_some_and(|option| option.key == '1');
    let (above, rest) = rows.split_at(rows.iter().rposition(is_first).unwrap_or(rows.len()));
    (above, rest.iter().filter_map(|row| Choice::of(row)).collect())
}

/// Leaves out the conversation above a dialog. What a dialog quotes is indented, so it cannot pass
/// for the rule on top of one.
fn from_top<'a>(rows: &'a [&'a str], words: &DialogWords) -> &'a [&'a str] {
    let is_rule = |row: &&str| ["───", "╭─", "▔▔▔"].iter().any(|rule| row.starts_with(rule));
    let rows = &rows[rows.iter().rposition(is_rule).unwrap_or(0)..];
    let opening = rows.iter().position(|row| begins(unframed(row), words.openings));
    &rows[opening.unwrap_or(0)..]
}

fn key_of(options: &[Choice], labels: &[&str]) -> Option<String> {
    let option = options.iter().find(|option| labels.contains(&option.plain_label().as_str()))?;
    Some(option.key.into())
}

fn lines_of(rows: &[&str]) -> Vec<String> {
    rows.iter().filter(|row| says_something(row)).map(|row| unframed(row).into()).collect()
}

fn unframed(row: &str) -> &str {
    row.trim_matches(|c: char| c == '│' || c.is_whitespace())
}

fn without_spaces(text: &str) -> String {
    text.split_whitespace().collect()
}

fn begins(line: &str, phrases: &[&str]) -> bool {
    let line = line.to_lowercase();
    phrases.iter().any(|phrase| line.starts_with(phrase))
}

fn holds(line: &str, phrases: &[&str]) -> bool {
    let line = line.to_lowercase();
    phrases.iter().any(|phrase| line.contains(phrase))
}

/// Whether there is such a question, with no answer echoed after it.
fn asks_yes_or_no(rows: &[&str]) -> bool {
    let text = rows.join("\n").to_lowercase();
    let end = YES_OR_NO.iter().filter_map(|words| Some(text.rfind(words)? + words.len())).max();
    let Some(end) = end else { return false };
    let next_line = text[end..].lines().find(|line| line.contains(char::is_alphanumeric));
    let answer = next_line.unwrap_or_default().trim_start_matches(['?', ':', '>', ' ']);
    !["y", "n", "yes", "no"].contains(&answer.trim_end())
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::time::Time;
    use crate::ports::agent::claude::Claude;
    use crate::ports::agent::{Agent, Turn};

    fn screen(text: &str) -> Screen {
        Screen { text: text.into(), ..Screen::default() }
    }

    fn claudes(text: &str) -> Dialog {
        Dialog::open_on(&screen(text), &Claude.dialog_words())
    }

    #[test]
    fn a_dialog_of_any_kind_is_known_by_its_choices() {
        for text in ["1. Yes", "Allow once", "Enter to confirm", "(Y/n)", "[y/N]", "No, exit"] {
            assert!(Dialog::guessed_on(&screen(text)).is_some(), "{text}");
        }
        for text in [
            "Yes, the tests pass.",
            "Run it? (y/n) y\nDone",
            "Run it? [y/N]\nno",
            "> \nPress Enter to submit",
        ] {
            assert!(Dialog::guessed_on(&screen(text)).is_none(), "{text}");
        }
    }

    #[test]
    fn only_an_option_that_allows_once_approves() {
        let key = |text| claudes(text).keys.approve;
        assert_eq!(key("❯ 1. Yes, and don’t ask again\n  2. Yes\n  3. No"), Some("2".into()));
        assert_eq!(key(" echo '\n 1. Yes\n '\n❯ 1. Yes, always\n  2. No"), None);
    }

    #[test]
    fn its_text_leaves_out_the_conversation_the_pointer_and_the_footer() {
        let text = claudes("Earlier words\n────\n rm x\n\n  1. Yes\n❯ 2. No\n 12s").text();
        assert_eq!(text, "rm x\n1. Yes\n2. No");
    }

    #[test]
    fn a_call_is_named_only_if_it_alone_is_on_the_screen() {
        let mut turn = Turn::default();
        turn.open_call("a", Subject::Command("ls".into()), Time(1));
        turn.open_call("b", Subject::Command("cd x\nrm y".into()), Time(2));
        turn.open_call("c", Subject::Command("rm y".into()), Time(3));
        turn.open_call("d", Subject::File { tool: "Edit".into(), path: "/a.rs".into() }, Time(4));
        turn.open_call("e", Subject::Plan(None), Time(5));
        let asked_at = |body: &str| {
            let dialog = claudes(&format!("ls\n────\n{body}\n❯ 1. Yes\n  2. No"));
            dialog.call_among(&turn.open_calls).map(|call| call.at)
        };
        assert_eq!(asked_at(" ls"), Some(Time(1)));
        assert_eq!(asked_at(" │ rm\n │ y"), Some(Time(3)));
        assert_eq!(asked_at(" Do you want to make this edit to a.rs?"), Some(Time(4)));
        for body in [" ls; rm -r .", " cd x\n rm y", " cd x\n rm z", " rm a.rs", " make plan"] {
            assert_eq!(asked_at(body), None, "{body}");
        }
    }
}
