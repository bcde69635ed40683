//! What landing an item would bring, file by file.

use serde::Serialize;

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

impl FileDiff {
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
