//! Notices a hook or a program that was planted in a clone.
//!
//! While agents run unattended, a clone has a seal: a record of its hooks, and of those of its
//! settings that can run something. No git command of ours runs once a setting differs from it.

use std::collections::BTreeSet;
use std::fs;
use std::os::unix::fs::MetadataExt;

use anyhow::Result;
use serde::{Deserialize, Serialize};

use super::Git;
use crate::model::text;
use crate::sys::{env, files};

/// The keys of git's config that can make it run a program.
const CAN_RUN: &str = "^(\
    core\\.(hookspath|fsmonitor|sshcommand|askpass|editor|pager|gitproxy|alternaterefscommand)\
    |sequence\\.editor\
    |(filter|alias|include|includeif|url|protocol|hook|gpg|pager|mergetool|difftool)\\..*\
    |credential\\..*helper|diff\\.external\
    |(diff|merge)\\..*\\.(command|textconv|driver)|remote\\..*\\.(uploadpack|receivepack|vcs)\
    |extensions\\.worktreeconfig)$";

#[derive(Serialize, Deserialize)]
struct Seal {
    /// The sizes and times of the config files, so that most checks start no process.
    stamp: String,
    /// Each entry is a name, a space, and a digest of its value.
    settings: BTreeSet<String>,
    /// Entries of the same form as `settings`.
    hooks: BTreeSet<String>,
}

impl Seal {
    /// Whether the stamp covers every file that git reads settings from. It leaves out included
    /// files and a worktree's own config.
    fn is_stamp_complete(&self) -> bool {
        let reads_more =
            |entry: &String| entry.starts_with("include") || entry.starts_with("extensions");
        !self.settings.iter().any(reads_more)
    }
}

/// The names of the entries that were added, removed or changed, each once.
fn differing(a: &BTreeSet<String>, b: &BTreeSet<String>) -> Vec<String> {
    let names =
        a.symmetric_difference(b).filter_map(|entry| Some(entry.rsplit_once(' ')?.0.to_owned()));
    names.collect::<BTreeSet<_>>().into_iter().collect()
}

impl Git {
    fn config_stamp(&self) -> String {
        let files = [
            self.clone.join(".git/config"),
            env::home().join(".gitconfig"),
            env::folder("XDG_CONFIG_HOME", ".config").join("git/config"),
        ];
        let stamps = files.map(|file| match fs::metadata(file) {
            Ok(meta) => format!("{}.{}.{}", meta.size(), meta.ctime(), meta.ctime_nsec()),
            Err(_) => String::new(),
        });
        stamps.join(" ")
    }

    fn runnable_settings(&self) -> Result<BTreeSet<String>> {
        // A URL's rewrite can hold a credential in its key.
        let name = |key: String| {
            if key.starts_with("url.") { format!("url.{}", text::digest(key)) } else { key }
        };
        Ok(self
            .settings(CAN_RUN)?
            .into_iter()
            .map(|(key, value)| format!("{} {}", name(key), text::digest(value)))
            .collect())
    }

    fn hooks(&self) -> Result<BTreeSet<String>> {
        let mut hooks = BTreeSet::new();
        for path in files::list(&self.clone.join(".git/hooks"))? {
            let name = files::name(&path);
            if path.is_file() && !name.ends_with(".sample") {
                let digest = text::digest(fs::read(&path)?);
                let mode = fs::metadata(&path)?.mode();
                hooks.insert(format!("hooks/{name} {digest}-{mode}"));
            }
        }
        Ok(hooks)
    }

    fn read_seal(&self) -> Result<Option<Seal>> {
        let Some(bytes) = files::read(&self.seal)? else { return Ok(None) };
        Ok(Some(serde_json::from_slice(&bytes)?))
    }

    /// Seals the clone as it is, unless it is sealed already.
    pub fn seal(&self) -> Result<()> {
        if !self.seal.exists() {
            let clone = self.within(&self.clone);
            let seal = Seal {
                stamp: self.config_stamp(),
                settings: clone.runnable_settings()?,
                hooks: self.hooks()?,
            };
            files::replace_durably(&self.seal, serde_json::to_vec(&seal)?)?;
        }
        Ok(())
    }

    pub fn unseal(&self) -> Result<()> {
        Ok(files::remove(&self.seal)?)
    }

    /// The hooks and settings that have changed since the clone was sealed.
    pub fn tampering(&self) -> Result<Vec<String>> {
        let Some(seal) = self.read_seal()? else { return Ok(Vec::new()) };
        let settings = if seal.is_stamp_complete() && seal.stamp == self.config_stamp() {
            Vec::new()
        } else {
            differing(&seal.settings, &self.runnable_settings()?)
        };
        let hooks = differing(&seal.hooks, &self.hooks()?);
        Ok([hooks, settings].concat())
    }

    /// Hooks are not compared here, since our commands run none.
    pub(super) fn refuse_if_tampered(&self) -> Result<()> {
        let Some(seal) = self.read_seal()? else { return Ok(()) };
        if seal.stamp == self.config_stamp() {
            return Ok(());
        }
        let changed = differing(&seal.settings, &self.runnable_settings()?);
        if !changed.is_empty() {
            refuse!(
                Compromised,
                "git settings of {} changed while an agent ran ({}); check them, then run \
                 `robot-army onboard --reapprove` for it",
                self.clone.display(),
                text::some_of(&changed)
            );
        }
        Ok(())
    }
}
