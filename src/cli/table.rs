//! Columns and colour. Every cell is made safe here, so no outside text can move the cursor.

use std::io::{self, IsTerminal};

use unicode_width::{UnicodeWidthChar, UnicodeWidthStr};

use crate::model::text;
use crate::sys::env;
use crate::sys::terminal::Size;

#[derive(Clone, Copy)]
pub enum Style {
    Bold = 1,
    Dim = 2,
    Red = 31,
    Green = 32,
    Yellow = 33,
}

pub fn paint(text: &str, style: Style) -> String {
    let has_colour = io::stdout().is_terminal() && env::var("NO_COLOR").is_none();
    if has_colour { format!("\x1b[{}m{text}\x1b[0m", style as u8) } else { text.into() }
}

/// The terminal's width. A pipe has no limit.
pub fn width() -> usize {
    Size::of(io::stdout()).map_or(usize::MAX, |size| size.columns.into())
}

/// The text cut to so many columns.
pub fn fit(text: &str, columns: usize) -> String {
    if text.width() <= columns {
        return text.into();
    }
    let mut used = 0;
    let fits = |c: &char| {
        used += c.width().unwrap_or(0);
        used < columns
    };
    text.chars().take_while(fits).chain(['…']).collect()
}

/// One line for each row, in aligned columns.
pub fn align(rows: impl IntoIterator<Item = Vec<String>>) -> Vec<String> {
    let rows: Vec<Vec<String>> =
        rows.into_iter().map(|row| row.iter().map(|cell| text::one_line(cell)).collect()).collect();
    let widest = |column: usize| {
        rows.iter().filter_map(|row| row.get(column)).map(|cell| cell.width()).max().unwrap_or(0)
    };
    let widths: Vec<usize> =
        (0..rows.iter().map(Vec::len).max().unwrap_or(0)).map(widest).collect();
    let line = |row: &Vec<String>| {
        row.iter()
            .zip(&widths)
            .map(|(cell, width)| format!("{cell}{}", " ".repeat(width - cell.width() + 2)))
            .collect::<String>()
    };
    rows.iter().map(|row| line(row).trim_end().to_owned()).collect()
}

/// Rows under a heading for each column, or `otherwise` if there are none.
pub fn table(
    headings: &[&str],
    rows: impl IntoIterator<Item = Vec<String>>,
    otherwise: &str,
) -> String {
    let lines = align(
        [headings.iter().map(|heading| heading.to_uppercase()).collect()].into_iter().chain(rows),
    );
    match &lines[..] {
        [heading, rows @ ..] if !rows.is_empty() => {
            format!("{}\n{}\n", paint(heading, Style::Dim), rows.join("\n"))
        }
        _ => format!("{otherwise}\n"),
    }
}

/// Named values, one under another. Those that are absent are left out, and a value may have
/// several lines.
pub fn fields<'a>(pairs: impl IntoIterator<Item = (&'a str, Option<String>)>) -> String {
    let pairs: Vec<(&str, String)> =
        pairs.into_iter().filter_map(|(name, value)| Some((name, text::clean(&value?)))).collect();
    let width = pairs.iter().map(|(name, _)| name.width()).max().unwrap_or(0) + 2;
    let indent = format!("\n{}", " ".repeat(width));
    pairs
        .iter()
        .map(|(name, value)| {
            format!(
                "{}{}\n",
                paint(&format!("{name:width$}"), Style::Dim),
                value.trim_end().replace('\n', &indent)
            )
        })
        .collect()
}

/// A cell for something that may not be known.
pub fn or_dash(value: Option<impl ToString>) -> String {
    value.map_or("-".into(), |value| value.to_string())
}
