//! What Git LFS, git-crypt and other filters need in order to work in a worktree.

use std::os::unix::fs::symlink;
use std::path::Path;

use anyhow::Result;

use super::{Git, advice, folders};
use crate::sys::{env, files};

const KEYS: &str = "git-crypt";
const LFS_HOOKS: [&str; 4] = ["pre-push", "post-checkout", "post-commit", "post-merge"];

/// How a file begins that git holds only in a filtered form.
const FILTERED_OPENINGS: [(&[u8], &str); 2] =
    [(b"\0GITCRYPT\0", "git-crypt"), (b"version https://git-lfs.", "Git LFS")];

/// The filter whose work this committed content is, if it is one that we know.
pub fn stored_by(content: &[u8]) -> Option<&'static str> {
    let found = FILTERED_OPENINGS.iter().find(|(opening, _)| content.starts_with(opening));
    found.map(|(_, filter)| *filter)
}

/// The program of a filter's command line, if it is plainly one program and cannot be found.
fn missing_program(command: &str) -> Option<&str> {
    let program = command.split_whitespace().next()?.trim_matches(['"', '\'']);
    let is_plain = |c: char| c.is_alphanumeric() || "-_./".contains(c);
    if !program.chars().all(is_plain) {
        return None;
    }
    let is_missing = if program.contains('/') {
        program.starts_with('/') && !Path::new(program).exists()
    } else {
        env::which(program).is_none()
    };
    is_missing.then_some(program)
}

impl Git {
    /// Whether git-crypt has been unlocked in the clone. It costs no process.
    pub(super) fn has_keys(&self) -> Result<bool> {
        Ok(folders::find_in(&self.common_folder()?, KEYS)?.is_some())
    }

    /// git-crypt looks for its keys in each worktree's own git folder. They are linked and not
    /// copied, so that locking the clone leaves no key behind.
    pub(super) fn share_keys(&self, git_folder: &Path) -> Result<()> {
        if let Some(keys) = folders::find_in(git_folder, KEYS)? {
            symlink(keys, self.own_folder()?.join(KEYS))?;
        }
        Ok(())
    }

    /// Whether Git LFS holds any file for this clone.
    pub(super) fn has_large_files(&self) -> Result<bool> {
        let storage = self.ask(&["config", "--get", "lfs.storage"])?.unwrap_or("lfs".into());
        let objects = self.common_folder()?.join(storage).join("objects");
        Ok(!files::list(&objects)?.is_empty())
    }

    /// Git LFS installs its missing hooks whenever it filters a file. This has it do so now, so that
    /// an agent's `git add` is not taken for planting them.
    pub(super) fn install_lfs_hooks(&self) -> Result<()> {
        let common = self.common_folder()?;
        let hooks = common.join("hooks");
        let is_any_missing = LFS_HOOKS.iter().any(|name| !hooks.join(name).exists());
        let may_be_installed = is_any_missing && common.join("lfs").exists();
        // Ours comes last, so the user has a folder of their own if there are two.
        if may_be_installed && self.settings(r"^core\.hookspath$")?.len() == 1 {
            // It leaves a hook of the user's alone, and fails then.
            let place = format!("core.hooksPath={}", hooks.display());
            self.attempt(&["-c", &place, "lfs", "update"], b"")?;
        }
        Ok(())
    }

    /// What keeps each filter that this commit's attributes name from working.
    pub fn filter_problems(&self, commit: &str) -> Result<Vec<String>> {
        let search = ["grep", "-h", "-o", "-E", "^[^#]*filter=[^[:space:]]+", commit, "--"];
        let with_patterns = self.with_variable("GIT_LITERAL_PATHSPECS", "0");
        let lines = with_patterns.ask(&[&search[..], &[":(glob)**/.gitattributes"]].concat())?;
        let lines = lines.unwrap_or_default();
        let mut names: Vec<&str> =
            lines.lines().filter_map(|line| line.rsplit("filter=").next()).collect();
        names.sort();
        names.dedup();

        let mut problems = Vec::new();
        for name in names {
            problems.extend(self.filter_problem(name)?);
        }
        Ok(problems)
    }

    fn filter_problem(&self, name: &str) -> Result<Option<String>> {
        for role in ["process", "smudge", "clean"] {
            if let Some(command) =
                self.ask(&["config", "--get", &format!("filter.{name}.{role}")])?
            {
                return Ok(missing_program(&command).map(advice::install));
            }
        }
        let problem = match name {
            "lfs" => {
                "Git LFS is not set up, so worktrees would hold pointers in place of large files; \
                 install git-lfs, and run `git lfs install`"
            }
            "git-crypt" => {
                "git-crypt is locked, so worktrees would hold its files encrypted; run `git-crypt \
                 unlock` in the clone"
            }
            _ => return Ok(None),
        };
        Ok(Some(problem.into()))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_plain_program_is_reported_as_missing() {
        assert_eq!(missing_program("\"/absent/git-crypt\" smudge"), Some("/absent/git-crypt"));
        assert_eq!(missing_program("absent-filter --clean"), Some("absent-filter"));
        for command in ["sh -c absent", "tools/filter", "A=1 absent", "$HOME/filter", ""] {
            assert_eq!(missing_program(command), None, "{command}");
        }
    }
}
