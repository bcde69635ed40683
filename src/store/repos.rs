//! Onboarded repositories. The push remote is a note beside the row, since a new column would keep an
//! older release from opening the database.

use anyhow::Result;

use super::Store;
use crate::model::repo::{Fingerprint, PushRemote, Repo};

columns!(json Fingerprint);
table!(Repo in "repos":
    key path remote origin remote_head own_branch fingerprint held onboarded_at;
    without push_remote
);

impl Store {
    pub fn repos(&self) -> Result<Vec<Repo>> {
        let mut repos: Vec<Repo> = self.select("ORDER BY key", [])?;
        let mut push_remotes = self.notes::<PushRemote>()?;
        for repo in &mut repos {
            repo.push_remote = push_remotes.remove(&repo.key);
        }
        Ok(repos)
    }

    pub fn find_repo(&self, key: &str) -> Result<Option<Repo>> {
        let Some(repo) = self.select_one::<Repo>("WHERE key = ?", [key])? else { return Ok(None) };
        Ok(Some(Repo { push_remote: self.note_on(&repo.key)?, ..repo }))
    }

    pub fn repo(&self, key: &str) -> Result<Repo> {
        match self.find_repo(key)? {
            Some(repo) => Ok(repo),
            None => refuse!(
                NotOnboarded,
                "{key} is not onboarded; see `robot-army repos`, or run `robot-army onboard`"
            ),
        }
    }

    /// Whether it is onboarded, and not on hold.
    pub fn takes_work(&self, key: &str) -> Result<bool> {
        self.query_value("SELECT count(*) FROM repos WHERE key = ? AND NOT held", [key])
    }

    pub fn save_repo(&self, repo: &Repo) -> Result<()> {
        self.write(|| {
            match &repo.push_remote {
                Some(remote) => self.set_note_on(&repo.key, remote)?,
                None => self.delete_note_on::<PushRemote>(&repo.key)?,
            };
            self.save(repo)
        })
    }

    pub fn delete_repo(&self, repo: &Repo) -> Result<()> {
        self.write(|| {
            self.delete_note_on::<PushRemote>(&repo.key)?;
            self.delete(repo)
        })
    }
}
