//! What is on the disk under `worktree_root`.

use std::path::PathBuf;

use anyhow::Result;
use serde::Serialize;

use super::View;
use crate::model::item::{Item, ItemId, State};
use crate::model::naming;
use crate::sys::files;

#[derive(Serialize)]
pub struct Worktree {
    /// `None` for an orphan.
    pub item_id: Option<ItemId>,
    pub repo_key: String,
    pub state: Option<State>,
    pub path: PathBuf,
    pub branch: Option<String>,
    /// `None` if it is missing.
    pub size_bytes: Option<u64>,
}

impl View<'_> {
    /// Folders among a repository's worktrees that none of `owners` claims.
    pub fn orphan_worktrees(
        &self,
        repo_key: &str,
        owners: impl FnOnce() -> Result<Vec<Item>>,
    ) -> Result<Vec<PathBuf>> {
        // Listed first: a checkout is recorded before it is made.
        let mut folders =
            files::list(&naming::worktrees_of(&self.config.paths.worktree_root, repo_key))?;
        if !folders.is_empty() {
            let claimed: std::collections::HashSet<PathBuf> =
                owners()?.into_iter().filter_map(|item| Some(item.checkout?.path)).collect();
            folders.retain(|folder| files::is_real_folder(folder) && !claimed.contains(folder));
        }
        Ok(folders)
    }

    pub fn worktrees(&self) -> Result<Vec<Worktree>> {
        let mut worktrees = Vec::new();
        for item in self.store.items_on_disk()?.into_iter().filter(|item| self.shows(item.level)) {
            let is_listed = item.should_have_worktree();
            let Some(checkout) =
                item.checkout.filter(|checkout| is_listed || checkout.path.exists())
            else {
                continue;
            };
            let size_bytes = files::size(&checkout.path)?;
            worktrees.push(Worktree {
                item_id: Some(item.id),
                repo_key: item.repo_key,
                state: Some(item.state),
                path: checkout.path,
                branch: Some(checkout.branch),
                size_bytes,
            });
        }
        for repo in self.store.repos()? {
            for path in self.orphan_worktrees(&repo.key, || self.store.items_on_disk())? {
                worktrees.push(Worktree {
                    item_id: None,
                    repo_key: repo.key.clone(),
                    state: None,
                    size_bytes: files::size(&path)?,
                    path,
                    branch: None,
                });
            }
        }
        Ok(worktrees)
    }
}
