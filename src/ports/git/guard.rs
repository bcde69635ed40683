//! Noticing a planted hook or program. While agents run unattended, a clone has a seal: its hooks,
//! and those of its settings that can run something. No git command of ours runs once a setting
//! differs.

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
    /// Of the config files, so that most checks start no process.
    stamp: String,
    /// Each a name, then a digest of its value.
    settings: BTreeSet<String>,
    hooks: BTreeSet<String>,
}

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
        files
            .map(|file| {
                fs::metadata(file).map_or(String::new(), |meta| {
                    format!("{}.{}.{}", meta.size(), meta.ctime(), meta.ctime_nsec())
                })
            })
            .join(" ")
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
        let hooks = files::list(&self.clone.join(".git/hooks"))?
            .into_iter()
            .filter(|path| path.is_file() && !files::name(path).ends_with(".sample"));
        hooks
            .map(|path| {
                Ok(format!(
                    "hooks/{} {}-{}",
                    files::name(&path),
                    text::digest(fs::read(&path)?),
                    fs::metadata(&path)?.mode()
                ))
            })
            .collect()
    }

    fn seal_found(&self) -> Result<Option<Seal>> {
        Ok(files::read(&self.seal)?.map(|bytes| serde_json::from_slice(&bytes)).transpose()?)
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

    /// What has changed since the clone was sealed.
    pub fn tampering(&self) -> Result<Vec<String>> {
        let Some(seal) = self.seal_found()? else { return Ok(Vec::new()) };
        // Included files and a worktree's own config are not in the stamp.
        let reads_more = seal
            .settings
            .iter()
            .any(|entry| entry.starts_with("include") || entry.starts_with("extensions"));
        let settings = if reads_more || seal.stamp != self.config_stamp() {
            differing(&seal.settings, &self.runnable_settings()?)
        } else {
            Vec::new()
        };
        Ok([differing(&seal.hooks, &self.hooks()?), settings].concat())
    }

    pub(super) fn refuse_if_tampered(&self) -> Result<()> {
        if let Some(seal) = self.seal_found()?.filter(|seal| seal.stamp != self.config_stamp())
            && let changed @ [_, ..] = &differing(&seal.settings, &self.runnable_settings()?)[..]
        {
            refuse!(
                Compromised,
                "git settings of {} changed while an agent ran ({}); check them, then run \
                 `robot-army onboard --reapprove` for it",
                self.clone.display(),
                text::some_of(changed)
            );
        }
        Ok(())
    }
}
