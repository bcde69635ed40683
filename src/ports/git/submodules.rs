//! Gives a new worktree the submodules that the clone has initialised.
//!
//! Each is a repository of its own, kept with git's record of the worktree as `git submodule` would
//! keep it. Its history comes from the user's copy where that has it, so no network is needed. The
//! user's copy is only read.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};

use super::{Git, folders};
use crate::sys::files;

/// Holds the commit that a submodule began at. That came from elsewhere, so it is no unpushed work,
/// even if it is on no branch of the remote.
const FIRST_COMMIT_REF: &str = "refs/remotes/superproject/pinned";

const FETCH: [&str; 5] =
    ["fetch", "--quiet", "--update-shallow", "--no-write-fetch-head", "--no-recurse-submodules"];

/// The user's own copy of a repository.
struct Original {
    git_folder: PathBuf,
    checkout: PathBuf,
}

struct Submodule {
    name: String,
    path: String,
    url: String,
    commit: String,
}

impl Git {
    /// Costs no process.
    pub(super) fn may_have_submodules(&self) -> Result<bool> {
        let config = files::read_text(&self.common_folder()?.join("config"))?;
        Ok(config.is_some_and(|config| config.contains("[submodule ")))
    }

    /// Fills the submodules of this worktree, which must be new.
    pub(super) fn add_submodules(&self) -> Result<()> {
        let clone = Original { git_folder: self.common_folder()?, checkout: self.clone.clone() };
        self.add_submodules_of(&clone)
    }

    fn add_submodules_of(&self, parent: &Original) -> Result<()> {
        for submodule in self.initialised_in(parent)? {
            self.add_submodule(&submodule, parent)
                .with_context(|| format!("the submodule {}", submodule.path))?;
        }
        Ok(())
    }

    /// The submodules of HEAD that the user has initialised, but for those outside a sparse checkout.
    fn initialised_in(&self, parent: &Original) -> Result<Vec<Submodule>> {
        let mut found = Vec::new();
        if self.ask(&["rev-parse", "--verify", "--quiet", "HEAD:.gitmodules"])?.is_none() {
            return Ok(found);
        }
        let config = parent.git_folder.join("config");
        let committed = ["--blob", "HEAD:.gitmodules"];
        for (key, path) in self.settings_from(&committed, r"^submodule\..*\.path$")? {
            let name = &key["submodule.".len()..key.len() - ".path".len()];
            let setting = |key: &str| self.setting_in(&config, &format!("submodule.{name}.{key}"));
            let Some(url) = setting("url")? else { continue };
            let is_inactive = setting("active")?.as_deref() == Some("false");
            let is_never_updated = setting("update")?.as_deref() == Some("none");
            if is_inactive || is_never_updated || !files::is_real_folder(&self.folder.join(&path)) {
                continue;
            }
            let entry = self.run(&["ls-tree", "HEAD", "--", &path])?;
            if let [_, "commit", commit, ..] = entry.split([' ', '\t']).collect::<Vec<_>>()[..] {
                found.push(Submodule { name: name.into(), path, url, commit: commit.into() });
            }
        }
        Ok(found)
    }

    fn add_submodule(&self, submodule: &Submodule, parent: &Original) -> Result<()> {
        let Submodule { name, path, url, commit } = submodule;
        let git_folder = self.own_folder()?.join("modules").join(name);
        files::make_folder(git_folder.parent().unwrap_or(&git_folder))?;
        let inside = self.within(&self.folder.join(path));
        let format =
            format!("--object-format={}", self.run(&["rev-parse", "--show-object-format"])?);
        let place = format!("--separate-git-dir={}", git_folder.display());
        inside.run(&["init", "--quiet", &format, &place])?;
        inside.run(&["remote", "add", "--", "origin", url])?;

        let original = parent.submodule(submodule)?;
        if let Some(original) = &original {
            inside.copy_from(&original.git_folder, commit)?;
        }
        if inside.commit_of(FIRST_COMMIT_REF)?.is_none() {
            inside.fetch_from_origin(commit)?;
        }
        inside.run(&["checkout", "--quiet", "--detach", commit])?;
        match &original {
            Some(original) => inside.add_submodules_of(original),
            None => Ok(()),
        }
    }

    /// Takes what the user's copy knows of its remote, its keys and its own submodules, and `commit`
    /// if it has that. What cannot be had here is fetched from the remote afterwards.
    fn copy_from(&self, original: &Path, commit: &str) -> Result<()> {
        let config = original.join("config");
        let wanted = r"^(remote\.origin\.(push)?url|submodule\..*\.(url|active)|filter\..*)$";
        for (key, value) in self.settings_from(&["--file", &config.to_string_lossy()], wanted)? {
            self.run(&["config", "--", &key, &value])?;
        }
        self.share_keys(original)?;

        let source = original.to_string_lossy();
        let branches = "+refs/remotes/origin/*:refs/remotes/origin/*";
        let first_commit = format!("{commit}:{FIRST_COMMIT_REF}");
        // The path is of our own choosing, so a rule against paths in .gitmodules does not apply.
        let allow_paths = ["-c", "protocol.file.allow=always"];
        for refspec in [branches, &first_commit] {
            self.attempt(&[&allow_paths[..], &FETCH, &["--", &source, refspec]].concat(), b"")?;
        }
        Ok(())
    }

    fn fetch_from_origin(&self, commit: &str) -> Result<()> {
        self.run(&[&FETCH[..], &["origin"]].concat())?;
        // Git asks the remote for a commit by its id only if no branch has brought it.
        let first_commit = format!("{commit}:{FIRST_COMMIT_REF}");
        self.attempt(&[&FETCH[..], &["origin", &first_commit]].concat(), b"")?;
        ensure!(
            self.commit_of(commit)?.is_some(),
            "neither your copy nor its remote has the commit {commit}; push it from where it was \
             made"
        );
        Ok(())
    }
}

impl Original {
    /// `None` if the submodule was initialised, but never cloned.
    fn submodule(&self, submodule: &Submodule) -> Result<Option<Original>> {
        let checkout = self.checkout.join(&submodule.path);
        let git_folder = if folders::is_checkout(&checkout)? {
            Some(folders::git_folder_of(&checkout)?)
        } else {
            folders::find_in(&self.git_folder, &format!("modules/{}", submodule.name))?
        };
        Ok(git_folder.map(|git_folder| Original { git_folder, checkout }))
    }
}
