//! Finding the tables of cases that drive a file's tests. Each row stands for a test.

use std::ops::Range;

use super::statements::{self, Language};

pub struct Table {
    /// Where in the source it is put to use, in bytes.
    pub at: usize,
    /// Where its last bracket ends, in the call that uses it.
    pub end: usize,
    pub rows: Vec<String>,
}

/// In the order of their use.
pub fn read(source: &str, language: Language) -> Vec<Table> {
    let opener = match language {
        Language::Python => "parametrize(",
        Language::JavaScript => ".each",
        Language::Go => "= ",
        _ => return Vec::new(),
    };
    let (text, code) = statements::without_comments(source, language);
    let table = |(at, _): (usize, &str)| {
        let after = at + opener.len();
        let (rows, end) = match language {
            Language::Python => listed_in_argument(&code, after - 1, 1)?,
            Language::Go => elements(&code, go_literal(&code, at)?)?,
            _ if text[after..].starts_with('`') => {
                let lines = text[after + 1..].split('`').next()?;
                let rows = lines.trim().lines().skip(1).map(String::from).collect();
                return Some(Table { at, end: text.len().min(after + lines.len() + 2), rows });
            }
            _ => listed_in_argument(&code, after, 0)?,
        };
        Some(Table { at, end, rows: rows.into_iter().map(|row| text[row].into()).collect() })
    };
    code.match_indices(opener).filter_map(table).collect()
}

/// What the brackets that open at `open` hold between their commas, and where they end.
fn elements(code: &str, open: usize) -> Option<(Vec<Range<usize>>, usize)> {
    let inside = code[open..].strip_prefix(['(', '[', '{'])?;
    let mut found = Vec::new();
    let mut start = open + 1;
    let mut depth = 0;
    for (offset, letter) in inside.char_indices() {
        let at = open + 1 + offset;
        match letter {
            '(' | '[' | '{' => depth += 1,
            ')' | ']' | '}' if depth > 0 => depth -= 1,
            ')' | ']' | '}' | ',' if depth == 0 => {
                let element = code[start..at].trim_start();
                if !element.is_empty() {
                    found.push(at - element.len()..at);
                }
                if letter != ',' {
                    return Some((found, at + 1));
                }
                start = at + 1;
            }
            _ => {}
        }
    }
    None
}

/// The elements of a call's argument, which is a list or the name of one, and where the call ends.
fn listed_in_argument(code: &str, open: usize, place: usize) -> Option<(Vec<Range<usize>>, usize)> {
    let (arguments, end) = elements(code, open)?;
    let argument = arguments.get(place)?.clone();
    let assignment = format!("{} = ", code[argument.clone()].trim_end());
    let assigned = || elements(code, code[..open].rfind(&assignment)? + assignment.len());
    let (rows, _) = elements(code, argument.start).or_else(assigned)?;
    Some((rows, end))
}

/// Where the rows open, if what is assigned at `at` is a slice or a map of cases.
fn go_literal(code: &str, at: usize) -> Option<usize> {
    let value = &code[at + 2..];
    let kind = &value[..value.find(['{', '\n'])?];
    if !kind.starts_with("[]") && !kind.starts_with("map[") {
        return None;
    }
    let open = at + 2 + kind.len();
    if kind.trim_end().ends_with("struct") {
        return elements(code, open).map(|(_, end)| end);
    }
    let name = code[..at].rsplit('\n').next()?.to_lowercase();
    ["test", "case", "table"].iter().any(|word| name.contains(word)).then_some(open)
}
