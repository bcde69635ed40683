//! Reads the log, forward or backward.
//!
//! The log can be of any size, so files are read a block at a time, and only those of the days that
//! the filter allows. A damaged line is skipped, and never ends a read.

use std::collections::HashMap;
use std::fs::File;
use std::io;
use std::os::unix::fs::FileExt;
use std::path::{Path, PathBuf};

use anyhow::Result;
use memchr::{memchr, memchr_iter, memrchr};

use super::filter::{Entry, Filter, Sieve, Sifted};
use super::record::RecordKind;
use crate::model::names::Named;
use crate::sys::files::{self, At};

/// A longer line is counted as damaged without being held in memory.
const LONGEST_LINE: usize = 1 << 20;
const BLOCK: usize = 64 << 10;

/// How many records in a row from before `since` end a search, allowing for a clock that stepped.
const EARLIER_RUN: usize = 100;

/// A place between two lines of one day's file.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Position {
    pub day: String,
    pub offset: u64,
}

/// One day's file of the log.
struct DayFile {
    day: String,
    path: PathBuf,
}

pub struct Reader<'a> {
    folder: &'a Path,
    sieve: Sieve<'a>,
    /// How many lines `forward` has skipped.
    pub damaged: u64,
}

impl<'a> Reader<'a> {
    pub fn new(folder: &'a Path, filter: &'a Filter) -> Reader<'a> {
        Reader { folder, sieve: Sieve::new(filter), damaged: 0 }
    }

    /// The files that can hold a match, oldest first.
    fn days(&self) -> io::Result<Vec<DayFile>> {
        let Filter { since, until, .. } = self.sieve.filter;
        let first = since.map(|time| time.utc_day());
        let last = until.map(|time| time.utc_day());
        let mut days = Vec::new();
        for path in files::list(self.folder)? {
            let Some(day) = day_of(&path) else { continue };
            let is_too_early = first.as_ref().is_some_and(|first| day < *first);
            let is_too_late = last.as_ref().is_some_and(|last| day > *last);
            if !is_too_early && !is_too_late {
                days.push(DayFile { day, path });
            }
        }
        Ok(days)
    }

    /// Where to read forward from to meet the newest `limit` matches.
    pub fn start(&self, limit: Option<usize>) -> Result<Position> {
        if limit.is_none() && self.sieve.filter.since.is_none() {
            return Ok(Position::default());
        }
        let mut wanted = limit.unwrap_or(usize::MAX);
        let start = self.backward(None, &mut |_| {
            wanted = wanted.saturating_sub(1);
            wanted > 0
        })?;
        Ok(start.unwrap_or_default())
    }

    /// Visits matches from before `end`, newest first, while `visit` asks for more. Gives the start
    /// of the last line that it read, or `None` if it read them all.
    pub fn backward(
        &self,
        end: Option<&Position>,
        visit: &mut dyn FnMut(&Entry) -> bool,
    ) -> Result<Option<Position>> {
        let mut earlier = 0;
        for DayFile { day, path } in self.days()?.into_iter().rev() {
            let end = match end {
                Some(end) if day > end.day => continue,
                Some(end) if day == end.day => end.offset,
                _ => u64::MAX,
            };
            let stopped = lines_backward(&path, end, &mut |line| match self.sieve.sift(line) {
                Sifted::Earlier => {
                    earlier += 1;
                    earlier < EARLIER_RUN
                }
                Sifted::Match(entry) => {
                    earlier = 0;
                    visit(&entry)
                }
                Sifted::Other | Sifted::Damaged => {
                    earlier = 0;
                    true
                }
            });
            if let Some(offset) = stopped.at(&path)? {
                return Ok(Some(Position { day, offset }));
            }
        }
        Ok(None)
    }

    /// Visits the newest `limit` matching intents that have no outcome, oldest first.
    pub fn unpaired(
        &mut self,
        limit: usize,
        visit: &mut dyn FnMut(&Entry) -> Result<()>,
    ) -> Result<()> {
        let lines = self.open_intents()?;
        let mut entries = Vec::new();
        for line in &lines {
            if let Sifted::Match(entry) = self.sieve.sift(line.as_bytes()) {
                entries.push(entry);
            }
        }
        for entry in &entries[entries.len().saturating_sub(limit)..] {
            visit(entry)?;
        }
        Ok(())
    }

    /// The lines of the intents that have no outcome, oldest first. Not all of them need match.
    fn open_intents(&mut self) -> Result<Vec<String>> {
        // An outcome counts whether or not the filter would show it.
        let Filter { since, action, .. } = self.sieve.filter.clone();
        let wide = Filter { since, action, include_simulated: true, ..Filter::default() };
        let mut all = Reader::new(self.folder, &wide);
        let mut position = all.start(None)?;
        let mut open = HashMap::new();
        let mut intents_seen = 0_u64;
        all.forward(&mut position, false, &mut |entry| {
            let Some(id) = &entry.action_id else { return Ok(()) };
            if entry.kind == RecordKind::Intent.name() {
                open.insert(id.clone(), (intents_seen, entry.line.to_owned()));
                intents_seen += 1;
            } else {
                open.remove(id);
            }
            Ok(())
        })?;
        self.damaged += all.damaged;
        let mut numbered: Vec<_> = open.into_values().collect();
        numbered.sort();
        Ok(numbered.into_iter().map(|(_, line)| line).collect())
    }

    /// Visits matches from `position` on, and moves it past them. While `is_growing`, a last line
    /// without its end is left for the next call.
    pub fn forward(
        &mut self,
        position: &mut Position,
        is_growing: bool,
        visit: &mut dyn FnMut(&Entry) -> Result<()>,
    ) -> Result<()> {
        let mut days = self.days()?;
        days.retain(|file| file.day >= position.day);
        for (index, DayFile { day, path }) in days.iter().enumerate() {
            if *day != position.day {
                *position = Position { day: day.clone(), offset: 0 };
            }
            let leave_open_line = is_growing && index + 1 == days.len();
            lines_forward(path, &mut position.offset, leave_open_line, &mut |line| {
                match line.map_or(Sifted::Damaged, |line| self.sieve.sift(line)) {
                    Sifted::Match(entry) => return visit(&entry),
                    Sifted::Damaged => self.damaged += 1,
                    Sifted::Earlier | Sifted::Other => {}
                }
                Ok(())
            })?;
        }
        Ok(())
    }
}

/// The day in the name of a log file, or `None` for any other file.
fn day_of(path: &Path) -> Option<String> {
    let day = files::name(path).strip_prefix("audit-")?.strip_suffix(".jsonl")?;
    Some(day.into())
}

/// Adds to a line that spans blocks, keeping no more than it takes to know that it is too long.
fn extend_line(begun: &mut Vec<u8>, bytes: &[u8]) {
    let room = LONGEST_LINE + 1 - begun.len();
    begun.extend(&bytes[..bytes.len().min(room)]);
}

/// Gives each line from `offset` on, or `None` for one that is too long. `offset` moves past it.
fn lines_forward(
    path: &Path,
    offset: &mut u64,
    leave_open_line: bool,
    visit: &mut impl FnMut(Option<&[u8]>) -> Result<()>,
) -> Result<()> {
    let file = File::open(path).at(path)?;
    let mut block = vec![0; BLOCK];
    let mut begun = Vec::new();
    let mut read_to = *offset;
    let mut finish = |line: &[u8]| visit((line.len() <= LONGEST_LINE).then_some(line));
    while let count @ 1.. = file.read_at(&mut block, read_to).at(path)? {
        let mut start = 0;
        for end in memchr_iter(b'\n', &block[..count]) {
            if begun.is_empty() {
                finish(&block[start..end])?;
            } else {
                extend_line(&mut begun, &block[start..end]);
                finish(&begun)?;
                begun.clear();
            }
            start = end + 1;
            *offset = read_to + start as u64;
        }
        extend_line(&mut begun, &block[start..count]);
        read_to += count as u64;
    }
    if !leave_open_line && !begun.is_empty() {
        *offset = read_to;
        finish(&begun)?;
    }
    Ok(())
}

/// Gives each line before `end`, last first, until `visit` declines; then gives that line's start.
fn lines_backward(
    path: &Path,
    end: u64,
    visit: &mut dyn FnMut(&[u8]) -> bool,
) -> io::Result<Option<u64>> {
    let file = File::open(path)?;
    let mut start = end.min(file.metadata()?.len());
    // The end of a line whose start is not read yet. It is dropped once it is too long.
    let mut rest = Vec::new();
    let mut too_long = false;
    while start > 0 {
        let mut block = vec![0; start.min(BLOCK as u64) as usize];
        start -= block.len() as u64;
        file.read_exact_at(&mut block, start)?;
        block.append(&mut rest);
        // What stands before the block's first line end may have begun in the block before.
        let whole_from =
            if start == 0 { 0 } else { memchr(b'\n', &block).map_or(block.len() + 1, |at| at + 1) };
        while block.len() >= whole_from {
            let begins = memrchr(b'\n', &block).map_or(0, |at| at + 1);
            let line = &block[begins..];
            let is_readable = !too_long && line.len() <= LONGEST_LINE;
            too_long = false;
            if is_readable && !visit(line) {
                return Ok(Some(start + begins as u64));
            }
            let Some(shorter) = begins.checked_sub(1) else { break };
            block.truncate(shorter);
        }
        too_long |= block.len() > LONGEST_LINE;
        if !too_long {
            rest = block;
        }
    }
    Ok(None)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn both_directions_find_the_same_lines() {
        let mut random = fastrand::Rng::with_seed(6);
        let file = tempfile::NamedTempFile::new().unwrap();
        for _ in 0..40 {
            let sizes =
                [0, 1, 7, 300, BLOCK - 1, BLOCK, 2 * BLOCK + 3, LONGEST_LINE, LONGEST_LINE + 1];
            let lines: Vec<Vec<u8>> = (0..random.u8(..9))
                .map(|n| vec![b'a' + n; sizes[random.usize(..sizes.len())]])
                .collect();
            std::fs::write(&file, lines.join(&b'\n')).unwrap();
            let mut forward = Vec::new();
            let mut backward = Vec::new();
            let mut collect = |line: Option<&[u8]>| {
                forward.extend(line.map(<[u8]>::to_vec));
                Ok(())
            };
            lines_forward(file.path(), &mut 0, false, &mut collect).unwrap();
            let mut collect = |line: &[u8]| {
                backward.insert(0, line.to_vec());
                true
            };
            lines_backward(file.path(), u64::MAX, &mut collect).unwrap();
            let readable = |lines: Vec<Vec<u8>>| {
                lines
                    .into_iter()
                    .filter(|line| (1..=LONGEST_LINE).contains(&line.len()))
                    .collect::<Vec<_>>()
            };
            assert!(!forward.iter().chain(&backward).any(|line| line.len() > LONGEST_LINE));
            let expected = readable(lines);
            assert!(readable(forward) == expected && readable(backward) == expected);
        }
    }
}
