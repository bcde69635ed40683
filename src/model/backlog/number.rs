//! Giving ids to the open tasks that have none. It only ever inserts text.

use std::collections::BTreeMap;

use super::{Backlog, Row};

const DEFAULT_PREFIX: &str = "T-";

/// A place in the file where a task lacks something.
#[derive(Clone, Debug)]
pub struct Gap {
    pub line: usize,
    pub offset: usize,
    pub lacks: Lack,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Lack {
    Id,
    IdInCell,
    /// It opens with an id such as `T002`, which only a colon makes one.
    Colon,
    Box,
    BoxAndId,
}

pub struct Numbered {
    pub file: String,
    /// The numbers of the lines that have changed.
    pub lines: Vec<usize>,
}

/// `used` are ids that the file may no longer hold. No id is given out twice, since a finished
/// item's row does not start again.
pub fn number(file: &str, with_bullets: bool, used: &[String]) -> Numbered {
    let backlog = Backlog::parse(file);
    let mut series = Series::after(&backlog.rows, file, used);
    let mut numbered = Numbered { file: String::new(), lines: Vec::new() };
    let mut copied = 0;
    for gap in &backlog.gaps {
        let insertion = match gap.lacks {
            Lack::Box | Lack::BoxAndId if !with_bullets => continue,
            Lack::Id => format!("{}: ", series.next()),
            Lack::IdInCell => series.next(),
            Lack::Colon => ":".into(),
            Lack::Box => "[ ] ".into(),
            Lack::BoxAndId => format!("[ ] {}: ", series.next()),
        };
        numbered.file += &file[copied..gap.offset];
        numbered.file += &insertion;
        numbered.lines.push(gap.line);
        copied = gap.offset;
    }
    numbered.file += &file[copied..];
    numbered
}

/// Ids such as `US-007`, `US-008`.
struct Series {
    prefix: String,
    digits: usize,
    last: u64,
}

impl Series {
    /// Goes on with the commonest series among these rows whose prefix has no meaning of its own.
    fn after(rows: &[Row], file: &str, used: &[String]) -> Series {
        let mut series = BTreeMap::<&str, Vec<&str>>::new();
        for row in rows.iter().filter(|row| row.is_ordinary()) {
            let prefix = row.id.trim_end_matches(|c: char| c.is_ascii_digit());
            if prefix.ends_with('-') && prefix.len() < row.id.len() && prefix.len() <= 16 {
                series.entry(prefix).or_default().push(&row.id[prefix.len()..]);
            }
        }
        let commonest = series.into_iter().max_by_key(|(_, numbers)| numbers.len());
        let (prefix, numbers) = commonest.unwrap_or((DEFAULT_PREFIX, Vec::new()));
        let padded = numbers.iter().find(|number| number.starts_with('0'));
        let texts = used.iter().map(String::as_str).chain([file]);
        Series {
            prefix: prefix.into(),
            digits: padded.map_or(1, |number| number.len().min(9)),
            last: texts.map(|text| highest_in(text, prefix)).max().unwrap_or_default(),
        }
    }

    fn next(&mut self) -> String {
        self.last += 1;
        format!("{}{:0digits$}", self.prefix, self.last, digits = self.digits)
    }
}

/// The highest number that follows the prefix anywhere, be it in a note or struck out.
fn highest_in(text: &str, prefix: &str) -> u64 {
    let (text, prefix) = (text.to_ascii_uppercase(), prefix.to_ascii_uppercase());
    let number_at = |(start, _): (usize, &str)| {
        let is_inside_a_word = text[..start].ends_with(char::is_alphanumeric);
        let digits = text[start + prefix.len()..].split(|c: char| !c.is_ascii_digit()).next()?;
        digits.parse::<u32>().ok().filter(|_| !is_inside_a_word)
    };
    text.match_indices(&prefix).filter_map(number_at).max().unwrap_or_default().into()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_files_own_series_goes_on_past_every_id_that_was_ever_used() {
        let file = "- [x] US-007: a\n- [ ] FIX-1: b\n- [ ] FIX-2: c\n- [ ] d\n  - [ ] e\n- [x] f\n\
                    - ~~US-009~~\n\n|ID|Task|Status|\n|-|-|-|\n|  | g | Open |\n";
        let expected = file.replace("] d", "] US-010: d").replace("|  |", "| US-011 |");
        assert_eq!(number(file, false, &[]).file, expected);
        assert!(number(file, false, &["us-20".into()]).file.contains("US-021: d"));
        assert_eq!(number(&expected, true, &[]).lines, [0; 0]);
    }

    #[test]
    fn a_file_that_counts_its_own_tasks_keeps_those_ids() {
        let numbered = number("- [ ] T002 a\n- [ ] P2 b\n", false, &[]).file;
        assert_eq!(numbered, "- [ ] T002: a\n- [ ] T-1: P2 b\n");
    }

    #[test]
    fn what_is_set_aside_or_only_explains_is_not_numbered() {
        let file = "- [ ] ~~a~~ dropped\n## Won't do\n- [ ] b\n- c\n## Done\n- [ ] d\n## Legend\n- e\n\
                    ## Feature 2: Export\n- f\n";
        assert_eq!(number(file, true, &[]).file, file);
    }

    #[test]
    fn bullets_become_boxes_only_if_asked_and_only_if_they_could_be_open_tasks() {
        let file = "- a\n  - b\n1. UX-4 c\n- Phase\n  - [ ] UX-5 d\n- ✅ e\n## Done\n- f\n";
        assert_eq!(number(file, false, &[]).file, file);
        let expected = file.replace("- a", "- [ ] UX-6: a").replace("UX-4", "[ ] UX-4");
        assert_eq!(number(file, true, &[]).file, expected);
    }
}
