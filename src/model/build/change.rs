//! What a diff may touch, and how much care it calls for.

use glob::{MatchOptions, Pattern};

use super::{Complaint, ComplaintKind, Profile};
use crate::model::{scope, text};

/// A rename counts as both of its paths.
#[derive(Default)]
pub struct Change {
    pub paths: Vec<String>,
    pub lines: usize,
}

const SMALL_LINES: usize = 40;
const SMALL_FILES: usize = 3;
const LONG_STORY_MINUTES: u32 = 120;
const SENSITIVE: [&str; 12] = [
    "auth",
    "secur",
    "secret",
    "crypt",
    "permission",
    "payment",
    "migration",
    "schema",
    "deploy",
    ".github/",
    "dockerfile",
    "release",
];

/// As in a .gitignore, a glob covers all that is under what it matches.
fn covers_from_root(glob: &Pattern, path: &str) -> bool {
    let options = MatchOptions { require_literal_separator: true, ..MatchOptions::new() };
    let folder_ends = path.match_indices('/').flat_map(|(at, _)| [at, at + 1]);
    folder_ends.chain([path.len()]).any(|end| glob.matches_with(&path[..end], options))
}

/// A glob without a slash also matches at any depth.
pub(super) fn covers_anywhere(glob: &Pattern, path: &str) -> bool {
    let is_bare_name = !glob.as_str().contains('/');
    covers_from_root(glob, path) || (is_bare_name && path.split('/').any(|part| glob.matches(part)))
}

/// In a scope, `a.rs` means the one at the root, and `*.rs` any.
fn is_in_scope(scope: &[(&String, Pattern)], path: &str) -> bool {
    scope.iter().any(|(written, glob)| {
        if written.starts_with('*') && glob.as_str().starts_with('*') {
            covers_anywhere(glob, path)
        } else {
            covers_from_root(glob, path)
        }
    })
}

impl Change {
    /// The complaint, if it touches what `protect` matches or leaves a scope that is not empty.
    pub fn forbidden_paths(&self, protect: &[&Pattern], scope: &[String]) -> Option<Complaint> {
        let protected =
            self.paths_where(|path| protect.iter().any(|glob| covers_anywhere(glob, path)));
        if !protected.is_empty() {
            let summary = "the change touches protected paths";
            return Some(
                Complaint::new(ComplaintKind::Protect, summary).showing(protected.join("\n")),
            );
        }
        // What is no glob is taken as a plain path.
        let pattern = |glob| Pattern::new(glob).or(Pattern::new(&Pattern::escape(glob))).ok();
        let scope: Vec<(&String, Pattern)> = scope
            .iter()
            .filter_map(|written| Some((written, pattern(scope::from_root(written))?)))
            .collect();
        let outside = self.paths_where(|path| !is_in_scope(&scope, path));
        if scope.is_empty() || outside.is_empty() {
            return None;
        }
        let summary = "the change leaves the item's scope";
        Some(Complaint::new(ComplaintKind::Scope, summary).showing(outside.join("\n")))
    }

    fn paths_where(&self, is_wanted: impl Fn(&str) -> bool) -> Vec<String> {
        self.paths.iter().filter(|path| is_wanted(path)).cloned().collect()
    }

    /// What `auto` comes to once there is a diff, and why.
    pub fn profile(&self, repairs: usize, strikes: usize) -> (Profile, String) {
        let sensitive = self
            .paths_where(|path| SENSITIVE.iter().any(|word| path.to_lowercase().contains(word)));
        let lines = text::counted(self.lines, "line");
        let size = format!("{lines} in {}", text::counted(self.paths.len(), "file"));
        if strikes + repairs > 0 {
            (Profile::Verified, "the work has already failed once".into())
        } else if !sensitive.is_empty() {
            (Profile::Verified, format!("it touches {}", text::some_of(&sensitive)))
        } else if self.lines > SMALL_LINES || self.paths.len() > SMALL_FILES {
            (Profile::Verified, format!("it is large: {size}"))
        } else {
            (Profile::Standard, format!("it is small: {size}"))
        }
    }
}

/// Why `auto` wants a plan before any code, if it does.
pub fn reason_to_design(strikes: usize, estimate_minutes: Option<u32>) -> Option<String> {
    match estimate_minutes {
        _ if strikes >= 2 => Some(format!("{strikes} attempts have failed")),
        Some(minutes @ LONG_STORY_MINUTES..) => {
            Some(format!("it is estimated at {minutes} minutes"))
        }
        _ => None,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn globs_cover_folders_and_stop_at_slashes() {
        let cause = |path: &str, protect: &str, scope: &[&str]| {
            let scope: Vec<String> = scope.iter().map(|glob| glob.to_string()).collect();
            Change { paths: vec![path.into()], lines: 1 }
                .forbidden_paths(&[&Pattern::new(protect).unwrap()], &scope)
                .map(|complaint| complaint.kind)
        };
        for protect in ["tests/**", "tests", "tests/", "*.snap", "tests/*"] {
            assert_eq!(
                cause("tests/deep/a.snap", protect, &[]),
                Some(ComplaintKind::Protect),
                "{protect}"
            );
        }
        assert_eq!(cause("src/tests.rs", "tests/**", &["src/**"]), None);
        assert_eq!(cause("src/deep/a.rs", "x", &["src/*.rs", "a.rs"]), Some(ComplaintKind::Scope));
    }
}
