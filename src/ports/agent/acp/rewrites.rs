//! Some agents add a `$schema` or a `$version` to a repository's settings as they start. That is no
//! part of their work, and would change what the user has approved. So it is undone before the model
//! is given anything to do.

use std::path::{Path, PathBuf};

use anyhow::Result;

use crate::sys::untrusted;

/// Each such file that the worktree had, with its content.
pub struct Originals {
    worktree: PathBuf,
    files: Vec<(&'static str, Vec<u8>)>,
}

impl Originals {
    pub fn read(worktree: &Path, names: &[&'static str]) -> Result<Originals> {
        let mut files = Vec::new();
        for &name in names {
            files.extend(untrusted::read(worktree, name)?.map(|content| (name, content)));
        }
        Ok(Originals { worktree: worktree.into(), files })
    }

    /// Only the first call does anything.
    pub fn put_back(&mut self) -> Result<()> {
        for (name, content) in self.files.drain(..) {
            if untrusted::read(&self.worktree, name)?.is_some_and(|now| now != content) {
                untrusted::overwrite(&self.worktree, name, &content)?;
            }
        }
        Ok(())
    }
}
