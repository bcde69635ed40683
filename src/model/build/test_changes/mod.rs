//! What a change does to a project's tests, told from its diff alone.
//!
//! It reads words and runs nothing, so it can be wrong either way. Where it cannot tell a rewrite
//! from a removal it says removal, which costs a review and no more.

mod cases;
mod losses;
mod settings;
mod statements;
mod tables;
#[cfg(test)]
mod tests;

use glob::Pattern;

use self::cases::Case;
use self::losses::Placed;
use self::statements::Language;
use super::change::covers_anywhere;
use super::evidence::{TestChanges, Weakening};
use crate::model::diff::{FileDiff, FileStatus, LineKind};

const USUAL_GLOBS: [&str; 23] = [
    "test",
    "tests",
    "spec",
    "__tests__",
    "testdata",
    "e2e",
    "*.Tests",
    "test_*.py",
    "test_*.rb",
    "test_*.sh",
    "*_test.*",
    "*[-_]tests.*",
    "*.test.*",
    "*.spec.*",
    "*_spec.rb",
    "*Test.java",
    "*Test.kt",
    "*Test.php",
    "*Tests.*",
    "tests.*",
    "test.*",
    "conftest.py",
    "*.bats",
];
/// Folders that say of their tests that they do not run.
const SHELVES: [&str; 7] =
    ["disabled", "skip", "skipped", "ignored", "old", "broken", "quarantine"];

/// The globs that say which files are tests.
pub struct TestFiles(Vec<Pattern>);

impl TestFiles {
    /// With `None`, those of the usual layouts.
    pub fn new(globs: Option<Vec<Pattern>>) -> TestFiles {
        let usual = || USUAL_GLOBS.iter().filter_map(|glob| Pattern::new(glob).ok()).collect();
        TestFiles(globs.unwrap_or_else(usual))
    }

    pub fn has(&self, path: &str) -> bool {
        self.0.iter().any(|glob| covers_anywhere(glob, path))
    }

    pub fn may_hold_tests(&self, path: &str) -> bool {
        self.has(path) || may_hold_both(path)
    }

    /// Whether a change to this file can bear on the tests at all.
    pub fn may_depend_on(&self, path: &str) -> bool {
        self.may_hold_tests(path) || settings::may_choose_tests(path)
    }

    /// Each file's patch must hold all of its lines.
    pub fn changes(&self, diff: &[FileDiff]) -> TestChanges {
        let files: Vec<File> = diff.iter().filter_map(|file| File::read(file, self)).collect();
        let mut before = Vec::new();
        let mut after = Vec::new();
        let mut touched = Vec::new();
        for (place, file) in files.iter().enumerate() {
            let (old, new) = (file.before.cases(), file.after.cases());
            touched.push(Touched { had_tests: has_tests(&old), differs: old != new });
            before.extend(old.into_iter().map(|case| Placed { file: place, case }));
            after.extend(new.into_iter().map(|case| Placed { file: place, case }));
        }
        let losses = losses::between(&before, &after);

        let moves = diff.iter().filter_map(|file| Some((file.old_path.as_deref()?, &*file.path)));
        let moves: Vec<(&str, &str)> = moves.collect();

        let mut changes = TestChanges::default();
        for (place, (file, touched)) in files.iter().zip(touched).enumerate() {
            let own = losses.iter().filter(|(file, _)| *file == place);
            let mut lost: Vec<String> = own.map(|(_, what)| what.clone()).collect();
            let have_all_moved = touched.had_tests && lost.is_empty();
            if !have_all_moved && let Some(fate) = file.fate() {
                lost.insert(0, fate);
            }
            lost.extend(file.narrowings(&moves));
            lost.dedup();
            file.note(&mut changes, lost, touched);
        }
        changes
    }
}

/// Rust keeps tests beside their code.
fn may_hold_both(path: &str) -> bool {
    path.ends_with(".rs")
}

fn has_tests(cases: &[Case]) -> bool {
    cases.iter().any(|case| case.name.is_some() || !case.checks.is_empty())
}

struct Touched {
    had_tests: bool,
    differs: bool,
}

/// A file before the change, or after it.
struct Version<'a> {
    path: &'a str,
    content: String,
    is_test_file: bool,
}

impl Version<'_> {
    fn cases(&self) -> Vec<Case> {
        let may_have_tests = self.is_test_file || may_hold_both(self.path);
        match Language::of(self.path, &self.content) {
            Some(language) if may_have_tests && !self.content.is_empty() => {
                let mut cases = cases::read(&self.content, language, !self.is_test_file);
                cases.retain(|case| self.is_test_file || *case != Case::default());
                cases
            }
            _ => Vec::new(),
        }
    }
}

struct File<'a> {
    diff: &'a FileDiff,
    before: Version<'a>,
    after: Version<'a>,
}

impl<'a> File<'a> {
    /// `None` if it has no bearing on the tests.
    fn read(diff: &'a FileDiff, tests: &TestFiles) -> Option<File<'a>> {
        let old_path = diff.old_path.as_ref().unwrap_or(&diff.path);
        if !tests.may_depend_on(old_path) && !tests.may_depend_on(&diff.path) {
            return None;
        }
        let lines = diff.lines();
        let version = |path: &'a str, own: LineKind| {
            let lines = lines.iter().filter(|line| [own, LineKind::Context].contains(&line.kind));
            let content = lines.flat_map(|line| [line.text.get(1..).unwrap_or_default(), "\n"]);
            Version { path, content: content.collect(), is_test_file: tests.has(path) }
        };
        let before = version(old_path, LineKind::Removed);
        let mut after = version(&diff.path, LineKind::Added);
        if before.is_test_file && is_shelved(old_path, &diff.path, tests) {
            after.is_test_file = false;
        }
        Some(File { diff, before, after })
    }

    /// What became of a test file as a whole, if that ends its tests.
    fn fate(&self) -> Option<String> {
        let File { diff, before, after } = self;
        let had_content = !before.content.trim().is_empty() || diff.is_binary;
        match diff.status {
            _ if !before.is_test_file => None,
            FileStatus::Deleted if had_content => Some("the file is deleted".into()),
            FileStatus::Renamed if !after.is_test_file => {
                Some(format!("it is moved to {}, where it is no test", after.path))
            }
            FileStatus::Modified if diff.removed > 0 && after.content.trim().is_empty() => {
                Some("the file is emptied".into())
            }
            _ => None,
        }
    }

    fn narrowings(&self, moves: &[(&str, &str)]) -> Vec<String> {
        let File { before, after, .. } = self;
        if !settings::may_choose_tests(before.path) {
            return Vec::new();
        }
        settings::narrowings(before.path, &before.content, &after.content, moves)
    }

    fn note(&self, changes: &mut TestChanges, lost: Vec<String>, touched: Touched) {
        let File { diff, before, after } = self;
        if !lost.is_empty() {
            if matches!(diff.status, FileStatus::Deleted | FileStatus::Renamed) {
                changes.removed.push(before.path.into());
            }
            let weakening = |what| Weakening { file: before.path.into(), what };
            changes.weakened.extend(lost.into_iter().map(weakening));
            return;
        }
        let holds_tests = after.is_test_file || touched.differs;
        if diff.status == FileStatus::Deleted || !holds_tests {
            return;
        }
        let was_there = diff.status != FileStatus::Added && before.is_test_file;
        let list =
            if was_there || touched.had_tests { &mut changes.changed } else { &mut changes.added };
        list.push(after.path.into());
    }
}

/// Whether a test's new path is one that its runner would pass over, though the globs match it.
fn is_shelved(old: &str, new: &str, tests: &TestFiles) -> bool {
    let name = |path: &str| path.rsplit('/').next().unwrap_or(path).to_lowercase();
    let is_on_shelf =
        |path: &str| path.split('/').any(|part| SHELVES.contains(&part.trim_matches(['_', '.'])));
    let is_named_as_test = |path: &str| {
        let name = name(path);
        // Node takes a folder's index for the folder.
        let is_index = format!("/{path}").ends_with("/test/index.js");
        let says_so = name.contains("test") || name.contains("spec");
        is_index || (!name.starts_with(['_', '.']) && says_so)
    };
    let is_in_test_folder =
        |path: &str| path.rsplit_once('/').is_some_and(|(folder, _)| tests.has(folder));
    let language = Language::of(old, "");
    let is_found_by_name = !matches!(language, None | Some(Language::Rust | Language::Shell));
    // Go finds a test in any folder.
    let has_left_its_folder =
        language != Some(Language::Go) && is_in_test_folder(old) && !is_in_test_folder(new);
    has_left_its_folder
        || (language.is_some() && Language::of(new, "").is_none())
        || (is_found_by_name && is_named_as_test(old) && !is_named_as_test(new))
        || (is_on_shelf(new) && !is_on_shelf(old))
}
