//! Columns and colour. Every cell is made safe here, so no outside text can move the cursor.

use std::io::{self, IsTerminal};

use unicode_width::{UnicodeWidthChar, UnicodeWidthStr};

use crate::model::text;
use crate::sys::env;
use crate::sys::terminal::Size;

/// The spaces between two columns.
const GAP: usize = 2;

/// Each is its number in a terminal's escape sequence.
#[derive(Clone, Copy)]
pub enum Style {
    Bold = 1,
    Dim = 2,
    Red = 31,
    Green = 32,
    Yellow = 33,
}

/// The text in a style, if stdout is a terminal and `NO_COLOR` is unset.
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
    let mut cut = String::new();
    let mut used = 0;
    for c in text.chars() {
        used += c.width().unwrap_or(0);
        // The last column is for the ellipsis.
        if used >= columns {
            break;
        }
        cut.push(c);
    }
    cut + "…"
}

/// One line for each row, in aligned columns.
pub fn align(rows: impl IntoIterator<Item = Vec<String>>) -> Vec<String> {
    let rows: Vec<Vec<String>> =
        rows.into_iter().map(|row| row.iter().map(|cell| text::one_line(cell)).collect()).collect();
    let widest = |column: usize| {
        rows.iter().filter_map(|row| row.get(column)).map(|cell| cell.width()).max().unwrap_or(0)
    };
    let columns = rows.iter().map(Vec::len).max().unwrap_or(0);
    let widths: Vec<usize> = (0..columns).map(widest).collect();
    rows.iter().map(|row| padded(row, &widths)).collect()
}

fn padded(row: &[String], widths: &[usize]) -> String {
    let mut line = String::new();
    for (cell, width) in row.iter().zip(widths) {
        line += cell;
        line += &" ".repeat(width - cell.width() + GAP);
    }
    line.trim_end().into()
}

/// Rows under a heading for each column, or `otherwise` if there are none.
pub fn table(
    headings: &[&str],
    rows: impl IntoIterator<Item = Vec<String>>,
    otherwise: &str,
) -> String {
    let headings = headings.iter().map(|heading| heading.to_uppercase()).collect();
    let lines = align(std::iter::once(headings).chain(rows));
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
    let width = pairs.iter().map(|(name, _)| name.width()).max().unwrap_or(0) + GAP;
    let indent = format!("\n{}", " ".repeat(width));
    let mut lines = String::new();
    for (name, value) in pairs {
        let name = paint(&format!("{name:width$}"), Style::Dim);
        let value = value.trim_end().replace('\n', &indent);
        lines += &format!("{name}{value}\n");
    }
    lines
}

/// A cell for something that may not be known.
pub fn or_dash(value: Option<impl ToString>) -> String {
    value.map_or("-".into(), |value| value.to_string())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn text_is_cut_by_columns_and_not_by_characters() {
        assert_eq!(fit("abcd", 4), "abcd");
        assert_eq!(fit("abcde", 4), "abc…");
        assert_eq!(fit("修理する", 4), "修…");
    }

    #[test]
    fn columns_line_up_whatever_the_cells_hold() {
        let rows = [vec!["修理".into(), "a\nb".into()], vec!["x\x1b".into(), "c".into()], vec![]];
        assert_eq!(align(rows), ["修理  a b", "x     c", ""]);
    }
}
