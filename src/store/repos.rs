//! Onboarded repositories.

use anyhow::Result;

use super::Store;
use crate::model::repo::{Fingerprint, Repo};

columns!(json Fingerprint);
table!(Repo in "repos":
    key path remote origin remote_head own_branch fingerprint held onboarded_at
);

impl Store {
    pub fn repos(&self) -> Result<Vec<Repo>> {
        self.select("ORDER BY key", [])
    }

    pub fn find_repo(&self, key: &str) -> Result<Option<Repo>> {
        self.select_one("WHERE key = ?", [key])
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
        self.save(repo)
    }

    pub fn delete_repo(&self, repo: &Repo) -> Result<()> {
        self.delete(repo)
    }
}
