//! Some agents add keys of their own, such as `$schema`, to a repository's settings. That is no part of
//! their work, and would change what the user has approved, so it is undone.

use std::path::{Path, PathBuf};

use anyhow::Result;
use serde_json::Value;

use super::table::Rewrites;
use crate::sys::untrusted;

/// Each such file that the worktree had, with its content.
pub struct Originals {
    worktree: PathBuf,
    own_keys: &'static [&'static str],
    files: Vec<(&'static str, Vec<u8>)>,
    has_model_begun: bool,
}

impl Originals {
    pub fn read(worktree: &Path, rewrites: &Rewrites) -> Result<Originals> {
        let mut files = Vec::new();
        for &name in rewrites.files {
            files.extend(untrusted::read(worktree, name)?.map(|content| (name, content)));
        }
        let own_keys = rewrites.keys;
        Ok(Originals { worktree: worktree.into(), own_keys, files, has_model_begun: false })
    }

    /// Until the first call the model has done nothing, so any change is undone. From then on a file is
    /// put back only if no more than the agent's own keys have changed in it.
    pub fn put_back(&mut self) -> Result<()> {
        for (name, content) in &self.files {
            let Some(now) = untrusted::read(&self.worktree, name)?.filter(|now| now != content)
            else {
                continue;
            };
            let meaning = self.meaning_of(content);
            if !self.has_model_begun || meaning.is_some() && meaning == self.meaning_of(&now) {
                untrusted::overwrite(&self.worktree, name, content)?;
            }
        }
        self.has_model_begun = true;
        Ok(())
    }

    /// `None` if it is not JSON.
    fn meaning_of(&self, content: &[u8]) -> Option<Value> {
        let mut settings = serde_json::from_slice(content).ok()?;
        leave_out(self.own_keys, &mut settings);
        Some(settings)
    }
}

/// An object that this empties goes too, since it may have been made to hold one of them.
fn leave_out(keys: &[&str], value: &mut Value) {
    if let Some(object) = value.as_object_mut() {
        object.retain(|key, inner| {
            leave_out(keys, inner);
            !keys.contains(&key.as_str()) && inner.as_object().is_none_or(|it| !it.is_empty())
        });
    }
}
