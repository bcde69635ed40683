//! Git's side of the strict sandbox.
//!
//! A confined program never sees the clone. It gets a private repository in its place, which borrows
//! the clone's objects. Git never runs in that from outside: it is read as plain files, and what
//! comes back is checked as a stranger's push would be.

mod distrust;
mod objects;
mod position;
mod private;

use std::path::{Path, PathBuf};

use anyhow::Result;

pub(super) use self::position::{Agreement, Position, stash_entries};
use super::folders::git_folder_of;
use crate::model::hosts::Refusal;
use crate::sys::files;

/// All that the strict sandbox keeps for one worktree. It is in git's record of the worktree, so it
/// goes when that goes. Once it exists, the worktree's files are not trusted.
#[derive(Clone)]
pub struct SandboxDir(pub PathBuf);

/// The share of one kind of program, such as the builder or the gates. One runs there at a time.
pub struct Tenancy(PathBuf);

impl SandboxDir {
    pub fn of(worktree: &Path) -> Result<SandboxDir> {
        Ok(SandboxDir::in_record(&git_folder_of(worktree)?))
    }

    fn in_record(record: &Path) -> SandboxDir {
        SandboxDir(record.join("robot-army-sandbox"))
    }

    pub fn exists(&self) -> bool {
        self.0.is_dir()
    }

    pub fn tenancy(&self, tenant: &str) -> Tenancy {
        Tenancy(self.0.join("tenants").join(tenant))
    }

    /// Holds a file for each host that was refused.
    pub fn refused(&self) -> PathBuf {
        self.0.join("refused")
    }

    pub fn refusals(&self) -> Result<Vec<Refusal>> {
        let mut refusals = Vec::new();
        for file in files::list(&self.refused())? {
            let content = files::read(&file)?.unwrap_or_default();
            refusals.push(serde_json::from_slice::<Refusal>(&content)?);
        }
        refusals.sort_by_key(|refusal| (refusal.is_routine, refusal.host.clone()));
        Ok(refusals)
    }

    /// Is there for as long as a private repository may have commits to give back.
    pub(super) fn agreement(&self) -> PathBuf {
        self.0.join("agreement.json")
    }

    /// Whoever reads or writes the agreement holds this.
    pub(super) fn agreement_lock(&self) -> PathBuf {
        self.0.join("agreement.lock")
    }

    /// The reflog of the agent's own stash, from one of its sessions to the next.
    pub(super) fn stash(&self) -> PathBuf {
        self.0.join("stash")
    }

    /// A line for each commit that has come back and is on no ref.
    pub(super) fn left_behind(&self) -> PathBuf {
        self.0.join("left-behind")
    }
}

impl Tenancy {
    pub fn home(&self) -> PathBuf {
        self.0.join("home")
    }

    pub fn repository(&self) -> PathBuf {
        self.0.join("git")
    }

    /// Its supervisor holds this.
    pub fn lock(&self) -> PathBuf {
        self.0.join("lock")
    }

    /// Our own copy of the private repository's objects.
    fn quarantine(&self) -> PathBuf {
        self.0.join("quarantine")
    }

    /// The refs that the private repository began with.
    fn first_refs(&self) -> PathBuf {
        self.0.join("first-refs")
    }
}
