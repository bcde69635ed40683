//! What landing an item would bring, file by file.

use serde::{Deserialize, Serialize};

use super::text;

const HEADER: &str = "diff --git ";
const WIDEST_PATH: usize = 60;

names! {
    FileStatus { Modified = "modified", Added = "added", Deleted = "deleted", Renamed = "renamed" }
}

#[derive(Clone, Debug, Default, PartialEq, Serialize)]
pub struct FileDiff {
    pub path: String,
    pub status: FileStatus,
    /// Where a renamed file was.
    pub old_path: Option<String>,
    pub added: usize,
    pub removed: usize,
    /// It is not text, or is too large to be compared by line.
    #[serde(rename = "binary")]
    pub is_binary: bool,
    /// As git prints it, with its header. Nothing in it can act on a terminal.
    #[serde(skip)]
    pub patch: String,
}

#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct CommitSummary {
    pub id: String,
    pub subject: String,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize)]
pub struct Diff {
    /// It changes whenever the content does.
    pub id: String,
    /// Oldest first.
    pub commits: Vec<CommitSummary>,
    pub files: Vec<FileDiff>,
}

names! {
    LineKind { Context = "context", Added = "added", Removed = "removed", Heading = "heading" }
}

/// One line of a file's change.
#[derive(Debug, PartialEq)]
pub struct Line<'a> {
    pub kind: LineKind,
    /// In the new file, or for a removed line in the old one. A heading has none.
    pub number: Option<usize>,
    /// With its sign.
    pub text: &'a str,
}

impl Line<'_> {
    /// What tells it from the file's other lines, as in `12` or `old-12`.
    pub fn label(&self) -> Option<String> {
        let side = if self.kind == LineKind::Removed { "old-" } else { "" };
        Some(format!("{side}{}", self.number?))
    }
}

/// What the user says of one line.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct LineComment {
    pub path: String,
    /// As `Line::label` has it.
    pub line: String,
    /// The line as it was, since the file may change before this is sent.
    pub quote: String,
    pub text: String,
}

impl LineComment {
    /// As in `line 12` or `removed line 12`.
    pub fn place(&self) -> String {
        match self.line.strip_prefix("old-") {
            Some(number) => format!("removed line {number}"),
            None => format!("line {}", self.line),
        }
    }

    /// As it is put to an agent.
    pub fn told(&self) -> String {
        format!("{}, {}:\n> {}\n{}", self.path, self.place(), self.quote, self.text)
    }
}

/// The first old and the first new line of a hunk that begins `@@ -3,2 +4,5 @@`.
fn hunk_starts(heading: &str) -> Option<(usize, usize)> {
    let start = |range: &str| range.get(1..)?.split(',').next()?.parse().ok();
    let mut ranges = heading.strip_prefix("@@ ")?.split(' ');
    Some((start(ranges.next()?)?, start(ranges.next()?)?))
}

impl FileDiff {
    /// Without git's header.
    pub fn lines(&self) -> Vec<Line<'_>> {
        let mut lines = Vec::new();
        let mut old = 0;
        let mut new = 0;
        for text in self.patch.lines().skip_while(|line| !line.starts_with("@@")) {
            let (kind, number) = match text.bytes().next() {
                Some(b'+') => (LineKind::Added, Some(new)),
                Some(b'-') => (LineKind::Removed, Some(old)),
                Some(b' ') | None => (LineKind::Context, Some(new)),
                Some(_) => (LineKind::Heading, None),
            };
            old += usize::from(matches!(kind, LineKind::Context | LineKind::Removed));
            new += usize::from(matches!(kind, LineKind::Context | LineKind::Added));
            if let Some(starts) = hunk_starts(text) {
                (old, new) = starts;
            }
            lines.push(Line { kind, number, text });
        }
        lines
    }

    pub fn add_patch(&mut self, patch: &str) {
        let mut is_in_hunk = false;
        for line in patch.lines() {
            match line.bytes().next() {
                Some(b'@') => is_in_hunk = true,
                Some(b'+') if is_in_hunk => self.added += 1,
                Some(b'-') if is_in_hunk => self.removed += 1,
                Some(b'B') => self.is_binary = true,
                _ => {}
            }
        }
        self.patch += &text::escaped(patch);
    }

    /// Its path, or both of them, on one line.
    pub fn name(&self) -> String {
        let shown = |path: &str| text::escaped(path).replace('\n', "\\n");
        match &self.old_path {
            Some(old) => format!("{} => {}", shown(old), shown(&self.path)),
            None => shown(&self.path),
        }
    }

    /// As in `+3 -1`.
    pub fn counts(&self) -> String {
        if self.is_binary { "binary".into() } else { format!("+{} -{}", self.added, self.removed) }
    }
}

/// Cuts git's output at each header. No line of a file can pass for one, since each has a sign.
pub fn patches(all: &str) -> Vec<&str> {
    let later = memchr::memmem::find_iter(all.as_bytes(), "\ndiff --git ").map(|at| at + 1);
    let mut starts: Vec<usize> =
        all.starts_with(HEADER).then_some(0).into_iter().chain(later).collect();
    starts.push(all.len());
    starts.windows(2).map(|pair| &all[pair[0]..pair[1]]).collect()
}

/// As in `2 files, +3 -1`.
pub fn summary(files: &[FileDiff]) -> String {
    let added: usize = files.iter().map(|file| file.added).sum();
    let removed: usize = files.iter().map(|file| file.removed).sum();
    let noun = if files.len() == 1 { "file" } else { "files" };
    format!("{} {noun}, +{added} -{removed}", files.len())
}

/// A line for each file, and then the summary.
pub fn stat(files: &[FileDiff]) -> String {
    let names: Vec<String> = files.iter().map(FileDiff::name).collect();
    let widths = names.iter().map(|name| name.chars().count());
    let width = widths.filter(|width| *width <= WIDEST_PATH).max().unwrap_or(0);
    let mut lines = String::new();
    for (file, name) in files.iter().zip(names) {
        lines += &format!("{:8}  {name:width$}  {}\n", file.status.to_string(), file.counts());
    }
    lines + &summary(files) + "\n"
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_line_is_numbered_on_its_own_side() {
        let mut file = FileDiff::default();
        file.add_patch(
            "--- a/a\n+++ b/a\n@@ -3,2 +4,2 @@ fn a()\n a\n-b\n+c\n@@ -9 +10 @@\n-d\n\\ No\n+e\n",
        );
        let labels: Vec<String> = file.lines().iter().filter_map(Line::label).collect();
        assert_eq!(labels, ["4", "old-4", "5", "old-9", "10"]);
    }

    #[test]
    fn lines_that_look_like_headers_are_counted_as_lines() {
        let first = "diff --git a/a b/a\n--- a/a\n+++ b/a\n@@ -1 +1,2 @@\n--- old\n+++ new\n+diff --git x\n";
        let second = "diff --git a/b b/b\nBinary files a/b and b/b differ\n";
        assert_eq!(patches(&format!("{first}{second}")), [first, second]);
        let counts = |patch| {
            let mut file = FileDiff::default();
            file.add_patch(patch);
            file.counts()
        };
        assert_eq!([first, second].map(counts), ["+2 -1", "binary"]);
    }
}
