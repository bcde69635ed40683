//! The user's clones.

use std::ops::Deref;
use std::path::PathBuf;

use super::files::try_git;
use super::github::{Repo, USER};
use super::{Machine, commit, git};

/// A repository on GitHub, and the user's clone of it.
pub struct Project {
    pub clone: PathBuf,
    pub repo: Repo,
}

impl Deref for Project {
    type Target = Repo;

    fn deref(&self) -> &Repo {
        &self.repo
    }
}

impl Project {
    pub fn has_branch(&self, name: &str) -> bool {
        try_git(&self.clone, &["show-ref", "--verify", &format!("refs/heads/{name}")]).is_ok()
    }

    pub fn branches(&self) -> Vec<String> {
        let listed = git(&self.clone, &["branch", "--format=%(refname:short)"]);
        listed.lines().map(str::to_owned).collect()
    }
}

impl Machine {
    /// A new repository of the user's, cloned and onboarded.
    pub fn project(&self, name: &str) -> Project {
        self.project_with(name, &[])
    }

    pub fn project_with(&self, name: &str, files: &[(&str, &str)]) -> Project {
        self.onboard(self.github.create(&format!("{USER}/{name}"), "main", files))
    }

    pub fn onboard(&self, repo: Repo) -> Project {
        let project = self.clone_of(repo);
        self.approve(&project.key);
        project
    }

    /// Onboards a key or a path, answering yes.
    #[track_caller]
    pub fn approve(&self, what: impl AsRef<std::ffi::OsStr>) {
        self.cli("onboard").arg(what).input("y\n").exits(0);
    }

    /// Clones a repository to where the toolkit looks for it.
    pub fn clone_of(&self, repo: Repo) -> Project {
        let clone = self.home.join("GIT").join(repo.key.split_once('/').unwrap().1);
        git(&repo.folder, &["clone", "--quiet", "--template=", ".", clone.to_str().unwrap()]);
        git(&clone, &["remote", "set-url", "origin", &repo.clone_url()]);
        Project { clone, repo }
    }

    /// Merges some TOML into a repository's section of the config.
    pub fn set_for(&self, key: &str, toml: &str) {
        self.set(&format!("[repos.'{key}']\n{toml}"));
    }

    /// Onboards `local:notes`, a clone with this backlog and no remote.
    pub fn notes(&self, backlog: &str) -> PathBuf {
        self.notes_with(&[("BACKLOG.md", backlog)])
    }

    pub fn notes_with(&self, files: &[(&str, &str)]) -> PathBuf {
        let clone = self.home.join("notes");
        git(&self.home, &["init", "--quiet", "--initial-branch=main", "notes"]);
        commit(&clone, files);
        self.approve(&clone);
        clone
    }
}

/// A backlog of Todo rows, each given as an id, a space and a description.
pub fn todo(rows: &[&str]) -> String {
    let row = |row: &&str| format!("| {} | 📋 Todo |\n", row.replacen(' ', " | ", 1));
    let rows: String = rows.iter().map(row).collect();
    format!("| ID | Description | Status |\n| --- | --- | --- |\n{rows}")
}
