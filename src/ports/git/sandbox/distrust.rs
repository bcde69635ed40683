//! Keeps our own git from running what a confined program has written in its worktree.
//!
//! Git would do so in two ways. The user's filters and merge drivers may be scripts of the checkout,
//! and `git status` obeys the config of each repository inside it.

use std::path::{Path, PathBuf};

use anyhow::Result;

use super::SandboxDir;
use crate::ports::git::{Git, folders};
use crate::sys::{env, files, untrusted};

/// The settings that name a program which an attribute can choose.
pub(super) const PROGRAMS: &str =
    r"filter\..*\.(clean|smudge|process)|merge\..*\.driver|diff\..*\.textconv";

/// These run nothing from the checkout.
const TRUSTED_FILTERS: [&str; 3] = ["filter.lfs.", "filter.git-crypt.", "filter.git-crypt-"];

/// A filter that is required then stops git, and a merge becomes a conflict.
const REFUSAL: (&str, &str) = (
    "RA_NOT_RUN",
    "echo 'this git filter or merge driver is not run on the files of an agent in the strict \
     sandbox; if the repository needs it, give that sandbox = \"checkout\"' >&2; false",
);

fn is_program(key: &str) -> bool {
    let ends_a_program = |end| key.ends_with(end);
    [".clean", ".smudge", ".process", ".driver", ".textconv"].into_iter().any(ends_a_program)
        && !TRUSTED_FILTERS.iter().any(|start| key.starts_with(start))
}

fn overrides(settings: &[(String, String)]) -> Vec<String> {
    let keys = settings.iter().map(|(key, _)| key).filter(|key| is_program(key));
    keys.map(|key| format!("--config-env={key}={}", REFUSAL.0)).collect()
}

fn overrides_file(folder: &SandboxDir) -> PathBuf {
    folder.0.join("overrides.json")
}

impl Git {
    pub(in crate::ports::git) fn sandbox_dir(&self) -> Result<SandboxDir> {
        Ok(SandboxDir::in_record(&self.own_folder()?))
    }

    /// Whether a confined program may have written the files here.
    pub fn is_distrusted(&self) -> Result<bool> {
        Ok(self.submodule_folder.is_some() || self.sandbox_dir()?.exists())
    }

    /// From now on, this worktree's files are not trusted.
    pub(in crate::ports::git) fn distrust(&self) -> Result<()> {
        self.distrust_with(&self.settings(&format!("^({PROGRAMS})$"))?)
    }

    /// `settings` must hold all that match `PROGRAMS`.
    pub(super) fn distrust_with(&self, settings: &[(String, String)]) -> Result<()> {
        let file = overrides_file(&self.sandbox_dir()?);
        let content = serde_json::to_vec(&overrides(settings))?;
        if files::read(&file)?.as_ref() != Some(&content) {
            files::replace_durably(&file, content)?;
        }
        Ok(())
    }

    /// The same git, made fit to run here. `None` if it is so already.
    pub(in crate::ports::git) fn guarded(&self) -> Result<Option<Git>> {
        if self.submodule_folder.is_some() {
            return Ok(None);
        }
        let Some(stored) = files::read(&overrides_file(&self.sandbox_dir()?))? else {
            return Ok(None);
        };
        Ok(Some(self.overriding(serde_json::from_slice(&stored)?)))
    }

    /// The caller's own options come later, and so still count.
    fn overriding(&self, overrides: Vec<String>) -> Git {
        let mut git = self.with_variable(REFUSAL.0, REFUSAL.1);
        // Git, and the programs that it runs, are looked for from the worktree.
        git.variables.push(("PATH", env::absolute_path()));
        git.options.splice(..0, overrides);
        git
    }

    /// The option that lets git look into inner repositories, as far as that is safe.
    pub(in crate::ports::git) fn submodule_option(&self) -> Result<&'static str> {
        // With `dirty`, git reads only the HEAD of each.
        Ok(if self.is_distrusted()? {
            "--ignore-submodules=dirty"
        } else {
            "--ignore-submodules=none"
        })
    }

    /// The repository in this folder of the worktree. `None` if a confined program may have made it,
    /// and so no git may run there.
    pub fn inner(&self, folder: &Path) -> Result<Option<Git>> {
        if !self.is_distrusted()? {
            return Ok(Some(self.within(folder)));
        }
        let link = folder.strip_prefix(&self.folder)?.join(".git");
        if untrusted::open(&self.folder, link)?.is_none() {
            return Ok(None);
        }
        // The sandbox has the repositories of real submodules read-only.
        let modules = self.own_folder()?.canonicalize()?.join("modules");
        let git_folder = folders::git_folder_of(folder)?.canonicalize().unwrap_or_default();
        if !git_folder.starts_with(modules) || !git_folder.join("HEAD").is_file() {
            return Ok(None);
        }
        let mut git = self
            .within(folder)
            .with_variable("GIT_DIR", &git_folder)
            .with_variable("GIT_WORK_TREE", folder);
        git.submodule_folder = Some(git_folder);
        Ok(Some(git.overriding(overrides(&git.settings(&format!("^({PROGRAMS})$"))?))))
    }
}
