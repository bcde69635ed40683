//! Finds a branch's work on its base after a squash, which leaves no commit in common.
//!
//! Only what the base has gained since the branch left it is read, and of that only the branch's
//! own paths. A doubt gives the answer "no", since a "yes" lets the branch be removed.

use std::collections::HashSet;

use anyhow::Result;

use super::Git;

/// With more paths than fit safely on a command line, the base's commits are read whole.
const MOST_PATHS_NAMED: usize = 500;

/// Git merges two edits that have one line between them, so more context could differ.
const PATCH: [&str; 8] = [
    "diff-tree",
    "-r",
    "--patch",
    "--unified=1",
    "--full-index",
    "--no-renames",
    "--no-commit-id",
    "--ignore-submodules=none",
];

/// What one commit, or a whole branch, did to one file.
#[derive(Default)]
struct FileChange<'a> {
    /// The lines that give its path, and any change of its mode.
    heading: Vec<&'a [u8]>,
    /// The object that it became.
    result: Option<&'a [u8]>,
    /// The lines of its hunks, without their numbers. A binary file has none.
    edits: Vec<&'a [u8]>,
}

fn file_changes(patch: &[u8]) -> Vec<FileChange<'_>> {
    let mut changes: Vec<FileChange> = Vec::new();
    for line in patch.split(|&byte| byte == b'\n').filter(|line| !line.is_empty()) {
        if line.starts_with(b"diff --git ") {
            changes.push(FileChange { heading: vec![line], ..FileChange::default() });
            continue;
        }
        let Some(change) = changes.last_mut() else { continue };
        if line.starts_with(b"@@") {
            change.edits.push(b"@@");
        } else if !change.edits.is_empty() {
            change.edits.push(line);
        } else if line.starts_with(b"index ") {
            change.result = line.rsplit(|&byte| byte == b'.').next();
        } else if line.starts_with(b"new mode ") {
            change.heading.push(line);
        }
    }
    changes
}

/// Whether `theirs` does to each file what `ours` does: it gives the same content, or it makes the
/// same edits among others' changes.
fn is_contained(ours: &[u8], theirs: &[u8]) -> bool {
    let theirs = file_changes(theirs);
    let results: HashSet<_> = theirs.iter().map(|file| (&file.heading, file.result)).collect();
    let edits: HashSet<_> = theirs.iter().map(|file| (&file.heading, &file.edits)).collect();
    file_changes(ours).iter().all(|file| {
        let has_same_edits =
            !file.edits.is_empty() && edits.contains(&(&file.heading, &file.edits));
        has_same_edits || results.contains(&(&file.heading, file.result))
    })
}

impl Git {
    /// Whether `base` has at some time taken all that `tip` changes, whatever it has done since.
    pub(super) fn is_squashed_onto(&self, tip: &str, base: &str) -> Result<bool> {
        let Some(start) = self.ask(&["merge-base", base, tip])? else { return Ok(false) };
        let listed = self.entries(&["diff-tree", "-r", "-z", "--name-only", &start, tip])?;
        if listed.is_empty() {
            return Ok(false);
        }
        let mut paths: Vec<&str> =
            listed.iter().filter_map(|path| str::from_utf8(path).ok()).collect();
        if paths.len() < listed.len() || paths.len() > MOST_PATHS_NAMED {
            paths.clear();
        }

        let range = format!("{tip}..{base}");
        let list = ["rev-list", "--no-merges", "--full-history", &range, "--"];
        let commits = self.feed(&[&list[..], &paths].concat(), b"")?.stdout;
        if commits.is_empty() {
            return Ok(false);
        }
        let ours = self.feed(&[&PATCH[..], &[&start, tip]].concat(), b"")?;
        let theirs = self.feed(&[&PATCH[..], &["--stdin", "--"], &paths].concat(), &commits)?;
        Ok(is_contained(&ours.stdout, &theirs.stdout))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn patch(path: &str, result: &str, hunks: &str) -> Vec<u8> {
        format!("diff --git a/{path} b/{path}\nindex 00..{result} 100644\n--- a\n+++ b\n{hunks}")
            .into()
    }

    #[test]
    fn the_same_edits_count_on_other_lines_but_not_with_other_spaces_or_in_another_file() {
        let ours = patch("a", "11", "@@ -1 +1,2 @@\n x\n+new\n");
        assert!(is_contained(&ours, &patch("a", "22", "@@ -7 +7,2 @@ f()\n x\n+new\n")));
        assert!(!is_contained(&ours, &patch("a", "22", "@@ -1 +1,2 @@\n x\n+ new\n")));
        assert!(!is_contained(&ours, &patch("b", "11", "@@ -1 +1,2 @@\n x\n+new\n")));
    }

    #[test]
    fn a_binary_file_counts_only_with_the_same_content_and_every_file_must_count() {
        let both = [patch("a", "11", ""), patch("b", "22", "")].concat();
        assert!(is_contained(&patch("a", "11", ""), &both));
        assert!(!is_contained(&patch("a", "33", ""), &both));
        assert!(!is_contained(&both, &patch("a", "11", "")));
    }
}
