//! Tells what a `post_create` step has done to a clone from what an agent did meanwhile.
//!
//! While a step runs, git writes each of its commands to a trace. A setting is the step's if one of
//! those commands set it. A hook is a plain file, so it is the step's if no agent could have written
//! it, or if the step has shown an interest in hooks.

use std::path::{Path, PathBuf};

use anyhow::Result;
use serde::{Deserialize, Serialize};

use super::Git;
use super::guard::{setting_entry, setting_name};
use crate::sys::lock::Lock;
use crate::sys::{files, random};

/// The variable that names a trace's file to git.
pub const VARIABLE: &str = "GIT_TRACE2_EVENT";

/// Parts of a command that looks for the clone's hooks, or installs some.
const HOOK_WORDS: [&str; 7] =
    ["hook", "husky", "pre-commit", "lfs", "-git-dir", "--git-common-dir", "--git-path"];

#[derive(Serialize, Deserialize)]
pub struct Step {
    pub line: String,
    /// Agents are in a sandbox, where the hooks are read-only.
    pub are_agents_confined: bool,
}

#[derive(Deserialize)]
struct Event {
    argv: Vec<String>,
}

/// What one step has run so far.
pub(super) struct Trace {
    step: Step,
    /// The words of each git command.
    commands: Vec<Vec<String>>,
}

/// A key as git lists it: only a subsection keeps its case.
fn listed_form(key: &str) -> String {
    let mut parts: Vec<String> = key.split('.').map(String::from).collect();
    for place in [0, parts.len() - 1] {
        parts[place].make_ascii_lowercase();
    }
    parts.join(".")
}

impl Trace {
    fn config_commands(&self) -> impl Iterator<Item = &Vec<String>> {
        self.commands.iter().filter(|words| words.iter().any(|word| word == "config"))
    }

    /// Whether it gave a setting the very value that this entry of a seal stands for.
    pub fn has_set(&self, entry: &str) -> bool {
        let mut pairs = self.config_commands().flat_map(|words| words.windows(2));
        pairs.any(|pair| setting_entry(&listed_form(&pair[0]), &pair[1]) == entry)
    }

    /// Whether it named the setting or its section, as it must in order to replace or remove it.
    pub fn has_named(&self, name: &str) -> bool {
        let section = name.rsplit_once('.').map(|(section, _)| section);
        let mut words = self.config_commands().flatten();
        words.any(|word| setting_name(&listed_form(word)) == name || Some(word.as_str()) == section)
    }

    pub fn may_have_written_hooks(&self) -> bool {
        let is_about_hooks = |text: &String| HOOK_WORDS.iter().any(|word| text.contains(word));
        self.step.are_agents_confined
            || is_about_hooks(&self.step.line)
            || self.commands.iter().flatten().any(is_about_hooks)
    }
}

fn read_trace(folder: &Path) -> Result<Option<Trace>> {
    let Some(step) = files::read(&folder.join("step"))? else { return Ok(None) };
    let events = files::read_text(&folder.join("trace"))?.unwrap_or_default();
    let starts = events.lines().filter(|line| line.starts_with(r#"{"event":"start""#));
    let commands = starts.filter_map(|line| serde_json::from_str::<Event>(line).ok());
    let commands = commands.map(|event| event.argv).collect();
    Ok(Some(Trace { step: serde_json::from_slice(&step)?, commands }))
}

impl Git {
    /// Holds a folder for each step that is running in this clone.
    fn traces_folder(&self) -> PathBuf {
        self.seal.with_extension("steps")
    }

    /// Calls `run` with the file that it must name in `VARIABLE`. What the step does to the clone's
    /// hooks and settings becomes part of its seal.
    pub fn trace_step<T>(&self, step: &Step, run: impl FnOnce(&Path) -> Result<T>) -> Result<T> {
        let folder = self.traces_folder().join(random::hex()?);
        let _alive = {
            let _alone = self.lock_seal()?;
            self.record_what_is_planted()?;
            self.forget_killed_steps()?;
            let alive = Lock::take(&folder.join("lock"))?;
            files::replace(&folder.join("step"), serde_json::to_vec(step)?)?;
            alive
        };
        let result = run(&folder.join("trace"));
        let _alone = self.lock_seal()?;
        self.compare_with_seal()?;
        files::remove(&folder)?;
        result
    }

    /// The caller holds the seal's lock.
    pub(super) fn traces(&self) -> Result<Vec<Trace>> {
        let mut traces = Vec::new();
        for folder in files::list(&self.traces_folder())? {
            traces.extend(read_trace(&folder)?);
        }
        Ok(traces)
    }

    /// The trace of a step whose preparer died must explain nothing that happens later. The caller
    /// holds the seal's lock.
    pub(super) fn forget_killed_steps(&self) -> Result<()> {
        for folder in files::list(&self.traces_folder())? {
            if !Lock::is_held(&folder.join("lock"))? {
                files::remove(&folder)?;
            }
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn trace(line: &str, command: &str) -> Trace {
        let step = Step { line: line.into(), are_agents_confined: false };
        Trace { step, commands: vec![command.split(' ').map(String::from).collect()] }
    }

    #[test]
    fn a_setting_is_the_steps_only_with_the_value_that_it_gave() {
        let husky = trace("npm ci", "git config core.hooksPath .husky/_");
        assert!(husky.has_set(&setting_entry("core.hookspath", ".husky/_")));
        assert!(!husky.has_set(&setting_entry("core.hookspath", "/tmp")));
        assert!(husky.has_named("core.hookspath") && !husky.has_named("core.fsmonitor"));
    }

    #[test]
    fn a_step_that_never_looked_for_the_hooks_wrote_none() {
        assert!(trace("make", "git rev-parse --git-common-dir").may_have_written_hooks());
        assert!(trace("./install-hooks", "git").may_have_written_hooks());
        assert!(!trace("make", "git describe").may_have_written_hooks());
    }
}
