//! The work that can be reached in a clone, its worktrees and the rescues.
//!
//! Whatever users and agents write holds a piece: a word such as `piece-7` that is written once.
//!
//! - A commit is reachable from any ref, from an entry of the stash, or from the HEAD of a
//!   worktree. No other reflog counts. A copy that adds and removes the same lines stands for it,
//!   as after a rebase. A commit that changes no line, such as a clean merge or a bare rename, need
//!   not be kept. Neither need our own: the one that marks a row Done, and those of a candidate in
//!   the merge queue, which are made from branches that stay.
//! - A file is reachable when each of its pieces is in a reachable commit, in a file of the clone
//!   or of a worktree, or in the rescues folder.
//!
//! Users and agents may destroy work in their own steps. Our steps may not.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::fs;
use std::path::{Path, PathBuf};

use super::checkout::git_folders;
use crate::support::*;

const PIECE: &str = "piece-";

/// Hands out pieces, each once.
#[derive(Default)]
pub struct Pieces(usize);

impl Pieces {
    /// A number that no piece or name has had.
    pub fn number(&mut self) -> usize {
        self.0 += 1;
        self.0
    }

    pub fn fresh(&mut self) -> String {
        format!("{PIECE}{}", self.number())
    }
}

pub fn pieces_in(text: &str) -> impl Iterator<Item = &str> {
    text.split_whitespace().filter(|word| word.starts_with(PIECE))
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Work {
    Piece(String),
    /// A commit, known by the lines that it adds and removes, sorted.
    Commit(Vec<String>),
}

/// Work, and one place where each part of it was found.
pub type Reachable = BTreeMap<Work, String>;

/// What is in `before` and not in `after`.
pub fn missing(before: &Reachable, after: &Reachable) -> Reachable {
    let mut missing = before.clone();
    missing.retain(|work, _| !after.contains_key(work));
    missing
}

pub struct Finder {
    clone: PathBuf,
    /// The clone, and the folders of the worktrees and of the rescues.
    folders: [PathBuf; 3],
    /// What each commit holds, so that git is asked about it once.
    commits: HashMap<String, Reachable>,
}

impl Finder {
    pub fn new(m: &Machine, clone: &Path) -> Finder {
        let folders = [clone.to_owned(), m.home.join("worktrees"), m.state.join("rescue")];
        Finder { clone: clone.to_owned(), folders, commits: HashMap::new() }
    }

    pub fn reachable(&mut self) -> Reachable {
        let mut found = Reachable::new();
        for folder in &self.folders {
            find_in_files(folder, &mut found);
        }
        let commits = self.reachable_commits();
        self.learn(&commits);
        for commit in &commits {
            found.extend(self.commits[commit].clone());
        }
        found
    }

    fn reachable_commits(&self) -> Vec<String> {
        // Git would find the HEADs itself, but fails on a worktree that a kill left half made.
        let mut tips = stash_entries(&self.clone);
        let mut commits = Vec::new();
        for folder in git_folders(&self.clone) {
            let head = fs::read_to_string(folder.join("HEAD")).unwrap_or_default();
            let head = head.trim();
            if head.starts_with("ref:") || head.trim_matches('0').is_empty() {
                continue;
            }
            match candidates_in(&folder) {
                Some(ours) => commits.extend(self.history(&[head, "--not"], &ours)),
                None => tips.push(head.to_owned()),
            }
        }
        commits.extend(self.history(&["--glob=refs/*"], &tips));
        commits
    }

    fn history(&self, words: &[&str], commits: &[String]) -> Vec<String> {
        let mut arguments = [&["rev-list"], words].concat();
        arguments.extend(commits.iter().map(String::as_str));
        git(&self.clone, &arguments).lines().map(str::to_owned).collect()
    }

    fn learn(&mut self, commits: &[String]) {
        let is_new = |commit: &&String| !self.commits.contains_key(*commit);
        let new: Vec<&str> = commits.iter().filter(is_new).map(String::as_str).collect();
        if new.is_empty() {
            return;
        }
        let show = ["show", "--format=%x00%H %s", "--unified=0", "--find-renames", "--cc"];
        let shown = git(&self.clone, &[&show[..], &new].concat());
        for commit in shown.split('\0').skip(1) {
            let (title, patch) = commit.split_once('\n').unwrap_or((commit, ""));
            let (id, subject) = title.split_once(' ').unwrap();
            self.commits.insert(id.to_owned(), work_in_commit(id, subject, patch));
        }
    }
}

fn candidates_in(git_folder: &Path) -> Option<Vec<String>> {
    let noted = fs::read_to_string(git_folder.join("robot-army-candidates")).ok()?;
    let noted: Value = serde_json::from_str(&noted).unwrap();
    Some(list(&noted["commits"]).iter().map(|commit| text(commit).to_owned()).collect())
}

/// The commits of the stash, oldest first.
pub fn stash_entries(clone: &Path) -> Vec<String> {
    reflog(clone, "refs/stash")
}

/// The commits that a ref has pointed to, oldest first.
pub fn reflog(clone: &Path, name: &str) -> Vec<String> {
    let log = fs::read_to_string(clone.join(".git/logs").join(name)).unwrap_or_default();
    log.lines().map(|line| line.split(' ').nth(1).unwrap().to_owned()).collect()
}

/// A piece that is in a commit's tree is in its patch or in an ancestor's, so patches are enough.
fn work_in_commit(id: &str, subject: &str, patch: &str) -> Reachable {
    let place = format!("commit {id:.8} ({subject})");
    let mut found = Reachable::new();
    let lines = changed_lines(patch);
    for piece in lines.iter().flat_map(|line| pieces_in(&line[1..])) {
        found.insert(Work::Piece(piece.to_owned()), place.clone());
    }
    let marks_done = subject.starts_with("Mark ") && subject.ends_with(" done");
    if !lines.is_empty() && !marks_done {
        found.insert(Work::Commit(lines.into_iter().collect()), place);
    }
    found
}

/// The lines that a patch adds or removes, each after one sign, however many parents it has.
fn changed_lines(patch: &str) -> BTreeSet<String> {
    let mut changed = BTreeSet::new();
    for line in patch.lines() {
        let names_file = line.starts_with("--- ") || line.starts_with("+++ ");
        let text = line.trim_start_matches(['+', '-', ' ']);
        let signs = line[..line.len() - text.len()].trim();
        if !names_file && !signs.is_empty() {
            changed.insert(format!("{signs:.1}{text}"));
        }
    }
    changed
}

fn find_in_files(folder: &Path, found: &mut Reachable) {
    for entry in fs::read_dir(folder).into_iter().flatten().flatten() {
        let Ok(kind) = entry.file_type() else { continue };
        if kind.is_dir() && entry.file_name() != ".git" {
            find_in_files(&entry.path(), found);
        } else if kind.is_file() {
            for piece in pieces_in(&fs::read_to_string(entry.path()).unwrap_or_default()) {
                found.insert(Work::Piece(piece.to_owned()), entry.path().display().to_string());
            }
        }
    }
}
