//! What users and agents do with git and an editor, in the clone or in a worktree.
//!
//! Git may refuse any of it, as it would a person. The step then does less, or nothing.

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};

use fastrand::Rng;

use super::base::faults;
use super::setup::{BACKLOG, BASE, BROKEN, COPIED, LINKED};
use super::work::Pieces;
use crate::support::files::try_git;
use crate::support::*;

#[derive(Clone, Debug, PartialEq)]
pub enum Act {
    Edit,
    AddUntracked,
    Rename,
    /// Adds a row to the backlog, and leaves it uncommitted.
    EditBacklog,
    /// Changes or adds a file, and commits all that there is.
    Commit,
    /// Commits, after resolving conflicts and removing what must not be delivered.
    CommitProperly,
    /// Commits the file that fails the gate.
    BreakGate,
    /// Stages what the steps brought, ignored or not.
    AddBrought,
    /// Detaches HEAD at this revision.
    Detach(&'static str),
    NewBranch,
    SwitchToBase,
    /// Edits a file and stashes that.
    Stash,
    Pop,
    /// On a clean tree, this takes somebody else's entry.
    StashAndPop,
    RebaseAndStop,
    /// Merges a new branch that conflicts, and leaves that unresolved.
    Conflict,
    Bisect,
    MergeBase,
    /// Merges this branch, if it is fit for the base.
    Merge(String),
    Squash(String),
    Continue,
    Abort,
}

/// What a checkout can be in the middle of.
#[derive(Clone, Copy, Debug)]
pub enum Operation {
    Rebase,
    Merge,
    Bisect,
}

impl Operation {
    /// The operation in a checkout's git folder, and the file that names the branch it is for.
    fn find(git_folder: &Path) -> Option<(Operation, PathBuf)> {
        let signs = [
            (Operation::Rebase, "rebase-merge", "rebase-merge/head-name"),
            (Operation::Merge, "MERGE_HEAD", "HEAD"),
            (Operation::Bisect, "BISECT_START", "BISECT_START"),
        ];
        let found = signs.into_iter().find(|(_, sign, _)| git_folder.join(sign).exists());
        found.map(|(operation, _, branch)| (operation, git_folder.join(branch)))
    }

    pub fn in_checkout(folder: &Path) -> Option<Operation> {
        let git_folder = match fs::read_to_string(folder.join(".git")) {
            Ok(pointer) => folder.join(pointer.trim().strip_prefix("gitdir: ")?),
            Err(_) => folder.join(".git"),
        };
        Operation::find(&git_folder).map(|(operation, _)| operation)
    }

    pub fn on_base(git_folder: &Path) -> Option<Operation> {
        let (operation, file) = Operation::find(git_folder)?;
        let branch = fs::read_to_string(file).ok()?;
        (branch.trim().rsplit('/').next() == Some(BASE)).then_some(operation)
    }
}

/// The git folders of the clone and of each worktree.
pub fn git_folders(clone: &Path) -> Vec<PathBuf> {
    let worktrees = fs::read_dir(clone.join(".git/worktrees")).into_iter().flatten().flatten();
    worktrees.map(|entry| entry.path()).chain([clone.join(".git")]).collect()
}

pub fn is_marker(line: &str) -> bool {
    ["<<<<<<<", "=======", ">>>>>>>"].iter().any(|marker| line.starts_with(marker))
}

/// Somebody at work in one checkout.
pub struct Checkout<'a> {
    pub folder: &'a Path,
    pub random: Rng,
    pub pieces: &'a mut Pieces,
    /// The pieces that the user has stashed and not taken back.
    pub stashed: &'a mut BTreeSet<String>,
}

impl Checkout<'_> {
    pub fn perform(&mut self, act: &Act) {
        if !self.folder.join(".git").exists() {
            return;
        }
        match act {
            Act::Edit => self.edit(),
            Act::AddUntracked => self.add_file(),
            Act::Rename => self.rename(),
            Act::EditBacklog => self.add_row(),
            Act::Commit => self.change_and_commit(),
            Act::CommitProperly => {
                self.mend();
                self.change_and_commit();
            }
            Act::BreakGate => {
                self.append_piece(BROKEN);
                self.commit();
            }
            Act::AddBrought => self.git(&format!("add --force {LINKED} {COPIED}")),
            Act::Detach(revision) => self.git(&format!("switch --detach {revision}")),
            Act::NewBranch => self.switch_to_new_branch(),
            Act::SwitchToBase => self.git(&format!("switch {BASE}")),
            Act::Stash => self.stash(),
            Act::Pop => self.pop(),
            Act::StashAndPop => {
                self.git("stash");
                self.git("stash pop");
            }
            Act::RebaseAndStop => self.rebase_and_stop(),
            Act::Conflict => self.conflict(),
            Act::Bisect => self.git("bisect start HEAD HEAD~2"),
            Act::MergeBase => self.git(&format!("merge --no-edit {BASE}")),
            Act::Merge(branch) => self.merge_if_fit(branch, "--no-edit"),
            Act::Squash(branch) => {
                self.merge_if_fit(branch, "--squash");
                self.git("commit --message Squash");
            }
            Act::Continue => self.continue_operation(),
            Act::Abort => self.abort_operation(),
        }
    }

    fn git(&self, words: &str) {
        self.ask_git(words);
    }

    /// What git printed, or None if it refused.
    fn ask_git(&self, words: &str) -> Option<String> {
        let options = ["-c", "core.editor=true", "-c", "maintenance.auto=false"];
        let arguments: Vec<&str> = options.into_iter().chain(words.split(' ')).collect();
        try_git(self.folder, &arguments).ok()
    }

    fn text_files(&self) -> Vec<String> {
        let entries = fs::read_dir(self.folder).unwrap();
        let names = entries.map(|entry| entry.unwrap().file_name().into_string().unwrap());
        let mut names: Vec<String> = names.filter(|name| name.ends_with(".txt")).collect();
        names.sort();
        names
    }

    /// One of the first few files, so that people often want the same one.
    fn some_file(&mut self) -> String {
        let mut files = self.text_files();
        files.truncate(4);
        self.random.choice(files).unwrap_or_else(|| "a.txt".to_owned())
    }

    fn append(&self, file: &str, line: &str) {
        let file = self.folder.join(file);
        let old = fs::read_to_string(&file).unwrap_or_default();
        write(file, format!("{old}{line}\n"));
    }

    fn append_piece(&mut self, file: &str) -> String {
        let piece = self.pieces.fresh();
        self.append(file, &piece);
        piece
    }

    fn edit(&mut self) {
        let file = self.some_file();
        self.append_piece(&file);
    }

    fn add_file(&mut self) {
        let file = format!("new-{}.txt", self.pieces.number());
        self.append_piece(&file);
    }

    fn rename(&mut self) {
        let old = self.some_file();
        let new = format!("{old:.1}-{}.txt", self.pieces.number());
        if self.random.bool() {
            self.git(&format!("mv {old} {new}"));
        } else {
            fs::rename(self.folder.join(old), self.folder.join(new)).ok();
        }
    }

    fn add_row(&mut self) {
        let row = format!("| NEW-{} | {} | 📋 Todo |", self.pieces.number(), self.pieces.fresh());
        self.append(BACKLOG, &row);
    }

    fn change_and_commit(&mut self) {
        if self.random.bool() {
            self.edit();
        } else {
            self.add_file();
        }
        self.commit();
    }

    fn commit(&self) {
        self.stage();
        self.git("commit --message Work");
    }

    /// In the clone the user leaves their settings out. In a worktree nobody thinks of them.
    fn stage(&self) {
        if self.folder.join(".git").is_dir() {
            self.git(&format!("add --all . :!{COPIED}"));
        } else {
            self.git("add --all");
        }
    }

    /// Keeps both sides of each conflict, and removes what must not be delivered.
    fn mend(&self) {
        self.git(&format!("rm --cached --force --ignore-unmatch {LINKED} {COPIED}"));
        fs::remove_file(self.folder.join(BROKEN)).ok();
        for name in self.text_files().iter().map(String::as_str).chain([BACKLOG]) {
            let file = self.folder.join(name);
            let Ok(old) = fs::read_to_string(&file) else { continue };
            let belongs = |line: &&str| !is_marker(line) && !self.stashed.contains(line.trim());
            let new: String = old.split_inclusive('\n').filter(belongs).collect();
            if new != old {
                write(file, new);
            }
        }
    }

    fn switch_to_new_branch(&mut self) {
        let number = self.pieces.number();
        self.git(&format!("switch --create topic-{number}"));
    }

    fn stash(&mut self) {
        let file = self.some_file();
        let piece = self.append_piece(&file);
        self.git("stash");
        let left = fs::read_to_string(self.folder.join(file)).unwrap_or_default();
        if !left.contains(&piece) {
            self.stashed.insert(piece);
        }
    }

    fn pop(&mut self) {
        self.git("stash pop");
        for file in self.text_files() {
            for line in read(self.folder.join(file)).lines() {
                self.stashed.remove(line);
            }
        }
    }

    fn rebase_and_stop(&self) {
        let editor = "sequence.editor=sed -i 1s/^pick/edit/";
        try_git(self.folder, &["-c", editor, "rebase", "--interactive", "HEAD~"]).ok();
    }

    fn conflict(&mut self) {
        let file = self.some_file();
        self.append_piece(&file);
        self.commit();
        let Some(theirs) = self.ask_git("rev-parse HEAD") else { return };
        self.git(&format!("branch topic-{theirs:.8}"));
        self.git("reset --keep HEAD~");
        self.append_piece(&file);
        self.commit();
        self.git(&format!("merge --no-edit {theirs}"));
    }

    fn merge_if_fit(&self, branch: &str, option: &str) {
        let exists = self.ask_git(&format!("rev-parse --verify {branch}")).is_some();
        if exists && faults(self.folder, branch, self.stashed).is_empty() {
            self.git(&format!("merge {option} {branch}"));
        }
    }

    fn continue_operation(&self) {
        self.mend();
        self.stage();
        match Operation::in_checkout(self.folder) {
            Some(Operation::Rebase) => self.git("rebase --continue"),
            Some(Operation::Merge) => self.git("merge --continue"),
            Some(Operation::Bisect) => self.git("bisect reset"),
            None => {}
        }
    }

    fn abort_operation(&self) {
        match Operation::in_checkout(self.folder) {
            Some(Operation::Rebase) => self.git("rebase --abort"),
            Some(Operation::Merge) => self.git("merge --abort"),
            Some(Operation::Bisect) => self.git("bisect reset"),
            None => {}
        }
    }
}
