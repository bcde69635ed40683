//! Has git ignore paths in one worktree alone.
//!
//! All worktrees share `info/exclude`, so the rules go in a file that the worktree's own config
//! names. That takes the place of the user's global rules there, so it begins with a copy of them.

use std::fs::{self, File};
use std::io::ErrorKind;
use std::path::Path;
use std::thread;
use std::time::{Duration, Instant};

use anyhow::Result;

use super::Git;
use crate::sys::{env, files};

const EXTENSION: &str = "extensions.worktreeConfig";
const CONFIG_LOCK_WAIT: Duration = Duration::from_secs(2);

/// The rule that matches this one path, from the top of the worktree.
fn rule_for(path: &[u8]) -> Vec<u8> {
    let mut rule = vec![b'/'];
    for &byte in path {
        match byte {
            b'\n' | b'\r' => rule.push(b'?'),
            b'\\' | b'*' | b'?' | b'[' | b' ' => rule.extend([b'\\', byte]),
            _ => rule.push(byte),
        }
    }
    rule.push(b'\n');
    rule
}

/// The user's rules, where their config names no file for them.
pub(super) fn usual_rules() -> Result<Vec<u8>> {
    rules_in(&env::folder("XDG_CONFIG_HOME", ".config").join("git/ignore"))
}

fn rules_in(file: &Path) -> Result<Vec<u8>> {
    let mut rules = if file.is_file() { fs::read(file)? } else { Vec::new() };
    rules.push(b'\n');
    Ok(rules)
}

/// Takes one of git's own lock files. Says whether it became free in time.
fn take_lock(lock: &Path) -> Result<bool> {
    let start = Instant::now();
    while start.elapsed() < CONFIG_LOCK_WAIT {
        match File::create_new(lock) {
            Ok(_) => return Ok(true),
            Err(error) if error.kind() == ErrorKind::AlreadyExists => {
                thread::sleep(Duration::from_millis(20))
            }
            Err(error) => return Err(error.into()),
        }
    }
    Ok(false)
}

impl Git {
    /// Ignores, in this worktree, whatever is untracked at `path` now. A folder that also holds
    /// tracked files is not ignored whole, so new work in it is still seen. Gives `false` if that
    /// cannot be done because the clone's config stays locked.
    pub fn ignore_here(&self, path: &str) -> Result<bool> {
        let path = path.trim_end_matches('/');
        let list = ["ls-files", "-z", "--others", "--exclude-standard", "--directory", "--", path];
        let untracked = self.entries(&list)?;
        if untracked.is_empty() {
            return Ok(true);
        }
        if !self.allow_worktree_config()? {
            return Ok(false);
        }

        let own = self.own_folder()?;
        let file = own.join("robot-army-exclude");
        let mut rules = match files::read(&file)? {
            Some(rules) => rules,
            None => self.global_rules()?,
        };
        for entry in &untracked {
            // Git may name a folder above the path, if that holds nothing tracked.
            let is_above = entry.len() <= path.len();
            rules.extend(rule_for(if is_above { path.as_bytes() } else { entry }));
        }
        files::replace(&file, rules)?;
        self.set_in(&own.join("config.worktree"), "core.excludesFile", &file.to_string_lossy())?;
        Ok(true)
    }

    /// The rules that hold here besides the clone's own.
    pub(super) fn global_rules(&self) -> Result<Vec<u8>> {
        match self.ask(&["config", "--type=path", "--get", "core.excludesFile"])? {
            Some(named) if Path::new(&named).is_absolute() => rules_in(Path::new(&named)),
            Some(named) => {
                let rules = files::read_inside(&self.folder, &named)?.unwrap_or_default();
                Ok(format!("{rules}\n").into())
            }
            None => usual_rules(),
        }
    }

    /// Turns on the extension that gives each worktree a config of its own. Says whether it is on.
    fn allow_worktree_config(&self) -> Result<bool> {
        let config = self.common_folder()?.join("config").canonicalize()?;
        if self.is_true_in(&config, EXTENSION)? {
            return Ok(true);
        }
        let lock = config.with_file_name(format!("{}.lock", files::name(&config)));
        if !take_lock(&lock)? {
            return Ok(false);
        }
        let replaced = self.replace_config(&config, &lock);
        if replaced.is_err() {
            files::remove(&lock)?;
        }
        replaced?;
        Ok(true)
    }

    /// With the extension on, `core.bare` and `core.worktree` would apply to every worktree, so they
    /// move to the clone's own file. Both changes are drafted in the lock file and take effect at
    /// once, since either alone would break a worktree that someone is using.
    fn replace_config(&self, config: &Path, draft: &Path) -> Result<()> {
        fs::copy(config, draft)?;
        let mut moving = Vec::new();
        if self.is_true_in(draft, "core.bare")? {
            moving.push(("core.bare", "true".to_owned()));
        }
        if let Some(folder) = self.setting_in(draft, "core.worktree")? {
            moving.push(("core.worktree", folder));
        }
        let clones_own = self.common_folder()?.join("config.worktree");
        for (key, value) in moving {
            self.set_in(&clones_own, key, &value)?;
            self.run(&["config", "--file", &draft.to_string_lossy(), "--unset-all", key])?;
        }
        self.set_in(draft, EXTENSION, "true")?;
        Ok(fs::rename(draft, config)?)
    }

    fn is_true_in(&self, file: &Path, key: &str) -> Result<bool> {
        let file = file.to_string_lossy();
        let value = self.ask(&["config", "--file", &file, "--type=bool", "--get", key])?;
        Ok(value.as_deref() == Some("true"))
    }

    fn set_in(&self, file: &Path, key: &str, value: &str) -> Result<()> {
        self.run(&["config", "--file", &file.to_string_lossy(), "--", key, value])?;
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_rule_matches_no_more_than_its_path() {
        assert_eq!(rule_for(b"node_modules"), b"/node_modules\n");
        assert_eq!(rule_for(b"app/[id]/* "), b"/app/\\[id]/\\*\\ \n");
        assert_eq!(rule_for(b"a\nb"), b"/a?b\n");
    }
}
