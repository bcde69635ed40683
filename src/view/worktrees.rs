//! What is on the disk under `worktree_root`.

use std::path::PathBuf;

use anyhow::Result;
use serde::Serialize;

use super::View;
use crate::model::id::ItemId;
use crate::model::item::State;
use crate::ops::workspace;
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
            for path in workspace::orphans(self.ctx, &repo.key)? {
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
