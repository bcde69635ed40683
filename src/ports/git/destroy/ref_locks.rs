//! Deletes refs, past the locks that a killed git has left.
//!
//! Every deletion locks `packed-refs`, so one such lock would stop them all in that clone.

use std::fs::File;
use std::path::Path;
use std::time::Duration;

use anyhow::Result;

use crate::audit::Record;
use crate::ports::git::Git;
use crate::sys::{files, process, wait};

/// A program that is not git, such as an editor with a git library, holds a lock for less.
const LONGEST_HOLD: Duration = Duration::from_secs(10);

impl Git {
    /// With `tip`, only if the ref is still there.
    pub(super) fn delete_ref(&self, name: &str, tip: Option<&str>) -> Result<()> {
        let mut delete = vec!["update-ref", "-d", name];
        delete.extend(tip);
        let Err(error) = self.run(&delete) else { return Ok(()) };

        let common = self.common_folder()?;
        let own_lock = common.join(format!("{name}.lock"));
        let shared_lock = common.join("packed-refs.lock");
        let draft = common.join("packed-refs.new");
        let mut is_worth_retrying = false;
        for lock in [own_lock, draft, shared_lock] {
            is_worth_retrying |= self.free(&lock)?;
        }
        if !is_worth_retrying {
            return Err(error);
        }
        self.run(&delete)?;
        Ok(())
    }

    /// Waits for a lock to go, and removes it if nobody can hold it. Says whether one has gone.
    fn free(&self, lock: &Path) -> Result<bool> {
        let Some(file) = files::optional(File::open(lock))? else { return Ok(false) };
        let made_at = file.metadata()?.modified()?;
        let is_old_or_gone = || anyhow::Ok((!files::is_younger(lock, LONGEST_HOLD)).then_some(()));
        wait::until(LONGEST_HOLD, is_old_or_gone)?;

        // Without this, a second process of ours could remove the lock that came after this one.
        file.lock()?;
        if files::modified_at(lock)? != Some(made_at) {
            return Ok(true);
        }
        let mut older = process::started_by(made_at)?.into_iter().map(process::Process::name);
        if older.any(|name| name == "git" || name.starts_with("git-")) {
            return Ok(false);
        }
        let record = Record::new("git.remove_lock").target(lock.display().to_string());
        self.log.act(record, |_| Ok(files::remove(lock)?))?;
        Ok(true)
    }
}
