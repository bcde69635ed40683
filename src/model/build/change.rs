//! What a diff may touch, and how much care it calls for.

use glob::{MatchOptions, Pattern};

use super::{Complaint, Profile};
use crate::model::text;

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

/// As in a .gitignore: a glob covers all that is under what it matches, and one without a slash
/// matches at any depth if `floats`.
fn covers(glob: &Pattern, path: &str, floats: bool) -> bool {
    let options = MatchOptions { require_literal_separator: true, ..MatchOptions::new() };
    let ends = path.match_indices('/').flat_map(|(at, _)| [at, at + 1]).chain([path.len()]);
    ends.into_iter().any(|end| glob.matches_with(&path[..end], options))
        || (floats
            && !glob.as_str().contains('/')
            && path.split('/').any(|part| glob.matches(part)))
}

impl Change {
    pub fn forbidden_paths(&self, protect: &[&Pattern], scope: &[String]) -> Option<Complaint> {
        let scope: Vec<Pattern> = scope
            .iter()
            .filter_map(|glob| Pattern::new(glob).or(Pattern::new(&Pattern::escape(glob))).ok())
            .collect();
        let those = |is_wrong: &dyn Fn(&str) -> bool| {
            self.paths.iter().filter(|path| is_wrong(path)).cloned().collect::<Vec<_>>()
        };
        let protected = those(&|path| protect.iter().any(|glob| covers(glob, path, true)));
        let strayed = those(&|path| {
            !scope.is_empty()
                && !scope.iter().any(|glob| covers(glob, path, glob.as_str().starts_with('*')))
        });
        let found = [
            ("protect", "the change touches protected paths", protected),
            ("scope", "the change leaves the item's scope", strayed),
        ];
        let (cause, summary, paths) = found.into_iter().find(|(.., paths)| !paths.is_empty())?;
        Some(Complaint {
            cause: cause.into(),
            summary: summary.into(),
            evidence: paths.join("\n"),
            conflicts_with: None,
        })
    }

    pub fn touches_tests(&self) -> bool {
        let is_test = |word: &str| matches!(word, "test" | "tests" | "spec" | "specs" | "testing");
        self.paths
            .iter()
            .any(|path| path.to_lowercase().split(|c: char| !c.is_alphanumeric()).any(is_test))
    }

    /// What `auto` comes to once there is a diff, and why.
    pub fn profile(&self, repairs: usize, strikes: usize) -> (Profile, String) {
        let sensitive: Vec<String> = self
            .paths
            .iter()
            .filter(|path| SENSITIVE.iter().any(|word| path.to_lowercase().contains(word)))
            .cloned()
            .collect();
        let size = format!("{} lines in {} files", self.lines, self.paths.len());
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
                .map(|complaint| complaint.cause)
        };
        for protect in ["tests/**", "tests", "tests/", "*.snap", "tests/*"] {
            assert_eq!(
                cause("tests/deep/a.snap", protect, &[]).as_deref(),
                Some("protect"),
                "{protect}"
            );
        }
        assert_eq!(cause("src/tests.rs", "tests/**", &["src/**"]), None);
        assert_eq!(cause("src/deep/a.rs", "x", &["src/*.rs", "a.rs"]).as_deref(), Some("scope"));
    }
}
