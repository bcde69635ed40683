//! The files of one commit, and one folder's view of them.

use std::collections::{BTreeMap, BTreeSet};

use crate::model::text;

/// The files whose text decides something, besides Python's lists of requirements.
const READ: [&str; 10] = [
    ".gitignore",
    "package.json",
    "yarn.lock",
    "Cargo.toml",
    "pyproject.toml",
    "setup.cfg",
    "setup.py",
    "GNUmakefile",
    "makefile",
    "Makefile",
];

/// Folders whose projects are not what the repository is about.
const ASIDES: &str = "bench benches benchmark benchmarks demo demos doc docs example examples \
    fixtures fuzz node_modules requirements sample samples scripts site template templates test \
    testdata tests third_party tools vendor website";

/// Each committed path. It has its text if it `is_worth_reading`, and else an empty one.
#[derive(Default)]
pub struct Tree(BTreeMap<String, String>);

pub fn is_worth_reading(path: &str) -> bool {
    let depth = path.matches('/').count();
    let is_requirements = path.contains("requirements") && path.ends_with(".txt");
    (depth <= 1 && READ.contains(&file_name(path))) || (depth <= 2 && is_requirements)
}

pub fn file_name(path: &str) -> &str {
    path.rsplit('/').next().unwrap_or(path)
}

impl Tree {
    pub fn insert(&mut self, path: String, text: String) {
        self.0.insert(path, text.trim_start_matches('\u{feff}').into());
    }

    pub(super) fn top(&self) -> Folder<'_> {
        Folder { tree: self, name: None }
    }

    /// The folders just below the top that hold one of these files.
    pub(super) fn subfolders_with(&self, marks: &[&str]) -> Vec<Folder<'_>> {
        let mut names = BTreeSet::new();
        for (name, file) in self.0.keys().filter_map(|path| path.split_once('/')) {
            // `cd` would take a leading dash for an option.
            let is_aside =
                || name.starts_with(['.', '-']) || ASIDES.split(' ').any(|it| it == name);
            if marks.contains(&file) && !is_aside() {
                names.insert(name);
            }
        }
        names.into_iter().map(|name| Folder { tree: self, name: Some(name) }).collect()
    }
}

#[derive(Clone, Copy)]
pub struct Folder<'a> {
    tree: &'a Tree,
    /// `None` for the top.
    name: Option<&'a str>,
}

impl<'a> Folder<'a> {
    /// The path of one of its files, from the top.
    pub fn path_of(self, file: &str) -> String {
        self.name.map_or(file.into(), |name| format!("{name}/{file}"))
    }

    pub fn read(self, file: &str) -> Option<&'a str> {
        self.tree.0.get(&self.path_of(file)).map(String::as_str)
    }

    pub fn has(self, file: &str) -> bool {
        self.read(file).is_some()
    }

    /// Its files at any depth, as paths from here.
    pub fn files(self) -> impl Iterator<Item = &'a str> {
        let prefix = self.path_of("");
        self.tree.0.keys().filter_map(move |path| path.strip_prefix(&prefix))
    }

    /// The command, as it is run from the top.
    pub fn command(self, line: &str) -> String {
        match self.name {
            Some(name) => format!("{} && {line}", text::command_line(&["cd", name])),
            None => line.into(),
        }
    }

    /// Whether a committed rule surely ignores this entry of it. A wrong no costs only a step.
    pub fn ignores(self, output: &str) -> bool {
        let own = self.read(".gitignore").unwrap_or_default();
        let tops = self.tree.top().read(".gitignore").unwrap_or_default();
        own.lines().any(|rule| matches(rule, output))
            || tops.lines().any(|rule| matches(rule, &self.path_of(output)))
    }
}

/// Whether a line of `.gitignore` matches this path.
fn matches(rule: &str, path: &str) -> bool {
    let rule = rule.trim_end().trim_end_matches('/');
    let rule = rule.strip_prefix("**/").unwrap_or(rule);
    let subject = if rule.contains('/') { path } else { file_name(path) };
    let options =
        glob::MatchOptions { require_literal_separator: true, ..glob::MatchOptions::new() };
    let pattern = glob::Pattern::new(rule.trim_start_matches('/'));
    pattern.is_ok_and(|pattern| pattern.matches_with(subject, options))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_rule_with_a_slash_is_anchored() {
        for rule in ["target", "target/", "**/target", "/api/target/\r", "t*"] {
            assert!(matches(rule, "api/target"), "{rule}");
        }
        for rule in ["/target", "# target", "!target", "", "targets", "/*get"] {
            assert!(!matches(rule, "api/target"), "{rule}");
        }
    }
}
