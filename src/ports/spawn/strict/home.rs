//! Makes a tenant's private home ready. It keeps its caches and transcripts from one start to the
//! next, and has the user's settings anew. Nothing is ever copied back.

use std::path::Path;

use anyhow::Result;

use super::Plan;
use super::mounts::Mounts;
use crate::ports::agent::{self, Seed};
use crate::sys::{files, untrusted};

/// How deep a folder of settings is copied, which also ends a loop of links.
const DEEPEST: usize = 8;

pub fn prepare(plan: &Plan, mounts: &Mounts, home: &Path) -> Result<()> {
    files::make_folder(home)?;
    if let Some(kind) = &plan.agent {
        for (name, seed) in agent::named(kind)?.seeds(&plan.clone)? {
            untrusted::clear(home, &name)?;
            match seed {
                Seed::Copy(from) => copy_through_links(&from, &home.join(name), DEEPEST)?,
                Seed::Text(text) => files::replace(&home.join(name), text)?,
                Seed::Nothing => {}
            }
        }
    }
    // bwrap before 0.12 follows a link at a mount point, and makes folders wherever that leads.
    for (name, is_folder) in mounts.below_home() {
        if is_folder {
            untrusted::make_folder(home, name)?;
        } else {
            untrusted::clear(home, name)?;
        }
    }
    Ok(())
}

/// Settings are often links into a folder of dotfiles, which the sandbox does not have.
fn copy_through_links(from: &Path, to: &Path, depth: usize) -> Result<()> {
    if from.is_file() {
        files::copy(&from.canonicalize()?, to)?;
    } else if from.is_dir() && depth > 0 {
        for entry in files::list(from)? {
            let name = files::name(&entry);
            if !["", ".git"].contains(&name) {
                copy_through_links(&entry, &to.join(name), depth - 1)?;
            }
        }
    }
    Ok(())
}
