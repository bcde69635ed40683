//! Notices a hook or a program that was planted in a clone.
//!
//! While agents run unattended, a clone has a seal: a record of its hooks, and of those of its
//! settings that can run something. No git command of ours runs once a setting differs from it.
//! What a `post_create` step changes is the user's wish, and is taken into the seal.

use std::collections::BTreeSet;
use std::fs;
use std::os::unix::fs::MetadataExt;
use std::path::Path;

use anyhow::Result;
use serde::{Deserialize, Serialize};

use super::Git;
use super::step_trace::Trace;
use crate::model::text;
use crate::sys::lock::Lock;
use crate::sys::{env, files};

/// The keys of git's config that can make it run a program.
const CAN_RUN: &str = "^(\
    core\\.(hookspath|fsmonitor|sshcommand|askpass|editor|pager|gitproxy|alternaterefscommand)\
    |sequence\\.editor\
    |(filter|alias|include|includeif|url|protocol|hook|gpg|pager|mergetool|difftool)\\..*\
    |credential\\..*helper|diff\\.external\
    |(diff|merge)\\..*\\.(command|textconv|driver)|remote\\..*\\.(uploadpack|receivepack|vcs)\
    |extensions\\.worktreeconfig)$";

/// It runs nothing itself, and the files that it makes git read are compared too.
const WORKTREE_CONFIG: &str = "extensions.worktreeconfig";

/// The keys that we and `git sparse-checkout` write to a worktree's own config.
const HARMLESS_KEYS: [&str; 4] = ["excludesFile", "sparseCheckout", "sparseCheckoutCone", "sparse"];

#[derive(Clone, PartialEq, Serialize, Deserialize)]
struct Seal {
    /// The sizes and times of the config files, so that most checks start no process.
    stamp: String,
    /// Each entry is a name, a space, and a digest of its value.
    settings: BTreeSet<String>,
    /// Entries of the same form as `settings`.
    hooks: BTreeSet<String>,
    /// The entries of all the linked worktrees' own configs. These come and go with worktrees.
    #[serde(default)]
    worktree_settings: BTreeSet<String>,
    /// The names of what had already changed when a step began, which no step can make good.
    #[serde(default)]
    planted: BTreeSet<String>,
}

/// The names of what differs from the seal.
#[derive(Default)]
pub(super) struct Changes {
    settings: BTreeSet<String>,
    /// Hooks, and whatever was planted before a step.
    others: BTreeSet<String>,
}

impl Seal {
    /// Whether the stamp covers every file that the clone reads settings from. It leaves out
    /// included files.
    fn is_stamp_complete(&self) -> bool {
        !self.settings.iter().any(|entry| entry.starts_with("include"))
    }

    /// The entries of linked worktrees' own configs that this seal does not allow.
    fn new_among(&self, entries: &BTreeSet<String>) -> BTreeSet<String> {
        &(entries - &self.worktree_settings) - &self.settings
    }

    /// Takes in each difference from `now` that one of the steps has made.
    fn accept(&mut self, now: &Seal, steps: &[Trace]) {
        let planted = self.planted.clone();
        let is_open = |entry: &String| !planted.contains(name_of(entry));
        let was_set = |entry: &String| {
            let is_steps = steps.iter().any(|step| step.has_set(entry));
            name_of(entry) == WORKTREE_CONFIG || is_open(entry) && is_steps
        };
        for entry in &self.settings - &now.settings {
            let is_steps = steps.iter().any(|step| step.has_named(name_of(&entry)));
            if is_open(&entry) && is_steps {
                self.settings.remove(&entry);
            }
        }
        self.settings.extend(now.settings.iter().filter(|entry| was_set(entry)).cloned());
        let own = now.worktree_settings.iter().filter(|entry| was_set(entry));
        self.worktree_settings.extend(own.cloned());
        if steps.iter().any(Trace::may_have_written_hooks) {
            self.hooks = now.hooks.clone();
        }
    }

    fn changes(&self, now: &Seal) -> Changes {
        let settings = &(&self.settings ^ &now.settings) | &self.new_among(&now.worktree_settings);
        let hooks = names_of(&(&self.hooks ^ &now.hooks));
        Changes { settings: names_of(&settings), others: &hooks | &self.planted }
    }
}

/// A URL's rewrite can hold a credential in its key.
pub(super) fn setting_name(key: &str) -> String {
    if key.starts_with("url.") { format!("url.{}", text::digest(key)) } else { key.into() }
}

pub(super) fn setting_entry(key: &str, value: &str) -> String {
    format!("{} {}", setting_name(key), text::digest(value))
}

fn name_of(entry: &str) -> &str {
    entry.rsplit_once(' ').map_or(entry, |(name, _)| name)
}

fn names_of(entries: &BTreeSet<String>) -> BTreeSet<String> {
    entries.iter().map(|entry| name_of(entry).into()).collect()
}

/// Whether a worktree's own config is absent or plainly runs nothing, so that git need not read it.
fn is_plainly_harmless(config: &Path) -> Result<bool> {
    let is_harmless = |line: &str| match line.split_once(" = ") {
        Some((key, _)) => HARMLESS_KEYS.contains(&key),
        None => ["[core]", "[index]"].contains(&line),
    };
    Ok(files::read_text(config)?.unwrap_or_default().lines().map(str::trim).all(is_harmless))
}

impl Git {
    fn config_stamp(&self) -> Result<String> {
        let common = self.common_folder()?;
        let files = [
            common.join("config"),
            common.join("config.worktree"),
            env::home().join(".gitconfig"),
            env::folder("XDG_CONFIG_HOME", ".config").join("git/config"),
        ];
        let stamps = files.map(|file| match fs::metadata(file) {
            Ok(meta) => format!("{}.{}.{}", meta.size(), meta.ctime(), meta.ctime_nsec()),
            Err(_) => String::new(),
        });
        Ok(stamps.join(" "))
    }

    /// `source` is as for `settings_from`.
    fn runnable_settings(&self, source: &[&str]) -> Result<BTreeSet<String>> {
        let settings = self.within(&self.clone).settings_from(source, CAN_RUN)?;
        Ok(settings.iter().map(|(key, value)| setting_entry(key, value)).collect())
    }

    fn worktree_settings(&self) -> Result<BTreeSet<String>> {
        let mut entries = BTreeSet::new();
        for record in files::list(&self.common_folder()?.join("worktrees"))? {
            let config = record.join("config.worktree");
            if record.is_dir() && !is_plainly_harmless(&config)? {
                entries.extend(self.runnable_settings(&["--file", &config.to_string_lossy()])?);
            }
        }
        Ok(entries)
    }

    fn hooks(&self) -> Result<BTreeSet<String>> {
        let mut hooks = BTreeSet::new();
        for path in files::list(&self.common_folder()?.join("hooks"))? {
            let name = files::name(&path);
            if !path.is_file() || name.ends_with(".sample") {
                continue;
            }
            // A step may be replacing it at this moment.
            let Some(content) = files::read(&path)? else { continue };
            let Some(meta) = files::optional(fs::metadata(&path))? else { continue };
            hooks.insert(format!("hooks/{name} {}-{}", text::digest(content), meta.mode()));
        }
        Ok(hooks)
    }

    /// The clone as it is now. Its settings are taken from `known` if they cannot have changed.
    fn present_state(&self, known: Option<&Seal>) -> Result<Seal> {
        let stamp = self.config_stamp()?;
        let settings = match known {
            Some(seal) if seal.is_stamp_complete() && seal.stamp == stamp => seal.settings.clone(),
            _ => self.runnable_settings(&[])?,
        };
        Ok(Seal {
            stamp,
            settings,
            hooks: self.hooks()?,
            worktree_settings: self.worktree_settings()?,
            planted: BTreeSet::new(),
        })
    }

    /// Whoever writes the seal, or reads steps' traces, holds this.
    pub(super) fn lock_seal(&self) -> Result<Lock> {
        Ok(Lock::take(&self.lock.with_file_name(format!("seal-{}", files::name(&self.lock))))?)
    }

    fn read_seal(&self) -> Result<Option<Seal>> {
        let Some(bytes) = files::read(&self.seal)? else { return Ok(None) };
        Ok(Some(serde_json::from_slice(&bytes)?))
    }

    fn write_seal(&self, seal: &Seal) -> Result<()> {
        Ok(files::replace_durably(&self.seal, serde_json::to_vec(seal)?)?)
    }

    /// Seals the clone as it is, unless it is sealed already.
    pub fn seal(&self) -> Result<()> {
        if self.seal.exists() {
            return Ok(());
        }
        self.install_lfs_hooks()?;
        let _alone = self.lock_seal()?;
        if !self.seal.exists() {
            self.forget_killed_steps()?;
            self.write_seal(&self.present_state(None)?)?;
        }
        Ok(())
    }

    pub fn unseal(&self) -> Result<()> {
        let _alone = self.lock_seal()?;
        Ok(files::remove(&self.seal)?)
    }

    /// Takes what steps have done into the seal, and gives what still differs. The caller holds the
    /// seal's lock.
    pub(super) fn compare_with_seal(&self) -> Result<Changes> {
        let Some(before) = self.read_seal()? else { return Ok(Changes::default()) };
        // Git traces a command before it runs it, so traces that are read second explain all this.
        let now = self.present_state(Some(&before))?;
        let mut seal = before.clone();
        seal.accept(&now, &self.traces()?);
        let changes = seal.changes(&now);
        if changes.settings.is_empty() {
            seal.stamp = now.stamp;
        }
        if seal != before {
            self.write_seal(&seal)?;
        }
        self.forget_killed_steps()?;
        Ok(changes)
    }

    /// Keeps a step that is about to begin from covering up what has changed so far. The caller holds
    /// the seal's lock.
    pub(super) fn record_what_is_planted(&self) -> Result<()> {
        let changes = self.compare_with_seal()?;
        let planted = &changes.settings | &changes.others;
        if !planted.is_empty()
            && let Some(seal) = self.read_seal()?
        {
            self.write_seal(&Seal { planted, ..seal })?;
        }
        Ok(())
    }

    /// The hooks and settings that have changed since the clone was sealed.
    pub fn tampering(&self) -> Result<Vec<String>> {
        if !self.seal.exists() {
            return Ok(Vec::new());
        }
        let _alone = self.lock_seal()?;
        let changes = self.compare_with_seal()?;
        Ok(changes.others.union(&changes.settings).cloned().collect())
    }

    /// Changed hooks are no reason to refuse, since our commands run none.
    pub(super) fn refuse_if_tampered(&self) -> Result<()> {
        let Some(seal) = self.read_seal()? else { return Ok(()) };
        let own_config = self.own_folder()?.join("config.worktree");
        let is_stamped = self.folder == self.clone || is_plainly_harmless(&own_config)?;
        if is_stamped && seal.stamp == self.config_stamp()? {
            return Ok(());
        }
        let _alone = self.lock_seal()?;
        let changed: Vec<String> = self.compare_with_seal()?.settings.into_iter().collect();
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
