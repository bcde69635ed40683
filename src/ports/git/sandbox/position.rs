//! Reads where a private repository stands. Nothing but ids of commits is taken from it.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use anyhow::Result;
use serde::{Deserialize, Serialize};

use super::{SandboxDir, Tenancy};
use crate::ports::git::loose_refs::is_object_id;
use crate::sys::{files, untrusted};

/// Of an agent's other branches, and of the entries of its stash.
const MOST_KEPT: usize = 100;
/// Of the parts of a branch's name.
const DEEPEST_REF: usize = 16;

#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct Position {
    /// Of the item's branch. `None` if that is gone.
    pub tip: Option<String>,
    /// Where HEAD is, if that is not on the branch.
    pub elsewhere: Option<String>,
    /// The other side of an unfinished merge.
    pub merging: Option<String>,
    pub is_rebasing: bool,
}

/// What the clone and a private repository last had in common.
#[derive(Serialize, Deserialize)]
pub struct Agreement {
    pub tenant: String,
    pub branch: String,
    pub position: Position,
    /// Tips that the branch has had outside since, to which the inside has been asked to move.
    pub offered: Vec<String>,
    /// What failed its checks, and need not be tried again.
    pub refused: Option<Position>,
}

impl Agreement {
    pub(super) fn new(tenant: &str, branch: &str, position: Position) -> Agreement {
        let (tenant, branch) = (tenant.into(), branch.into());
        Agreement { tenant, branch, position, offered: Vec::new(), refused: None }
    }

    pub fn read(folder: &SandboxDir) -> Result<Option<Agreement>> {
        let Some(content) = files::read(&folder.agreement())? else { return Ok(None) };
        Ok(Some(serde_json::from_slice(&content)?))
    }

    pub fn save(&self, folder: &SandboxDir) -> Result<()> {
        Ok(files::replace_durably(&folder.agreement(), serde_json::to_vec(self)?)?)
    }
}

fn id_in(text: &str) -> Option<String> {
    let id = text.trim_end();
    is_object_id(id).then(|| id.to_ascii_lowercase())
}

/// The id and the name of each ref in the text of `packed-refs`.
fn packed(text: &str) -> impl Iterator<Item = (&str, &str)> {
    text.lines().filter_map(|line| line.split_once(' '))
}

fn commit_of_ref(root: &Path, name: &str) -> Result<Option<String>> {
    if let Some(id) = id_in(&untrusted::read_text(root, name)?) {
        return Ok(Some(id));
    }
    let all = untrusted::read_text(root, "packed-refs")?;
    Ok(packed(&all).find(|(_, listed)| *listed == name).and_then(|(id, _)| id_in(id)))
}

/// The commit of each line of a stash's reflog, with that line.
pub fn stash_entries(reflog: &str) -> impl Iterator<Item = (&str, &str)> {
    let entries = reflog.lines().filter_map(|line| Some((line.split(' ').nth(1)?, line)));
    entries.filter(|(commit, _)| id_in(commit).is_some()).take(MOST_KEPT)
}

impl Position {
    /// `None` if HEAD leads to no commit. `record` is the path of the worktree's record in `root`.
    pub fn read(root: &Path, record: &Path, branch: &str) -> Result<Option<Position>> {
        let own_ref = format!("refs/heads/{branch}");
        let tip = commit_of_ref(root, &own_ref)?;
        let head = untrusted::read_text(root, record.join("HEAD"))?;
        let named = head.trim_end().strip_prefix("ref: ");
        let at = match named {
            Some(name) if name == own_ref => tip.clone(),
            Some(name) if name.len() < 256 && !name.contains('\0') => commit_of_ref(root, name)?,
            _ => id_in(&head),
        };
        let Some(at) = at else { return Ok(None) };
        let is_under_way = |state: &&str| files::is_real_folder(&root.join(record).join(state));
        Ok(Some(Position {
            tip,
            elsewhere: (named != Some(&own_ref)).then_some(at),
            merging: id_in(&untrusted::read_text(root, record.join("MERGE_HEAD"))?),
            is_rebasing: ["rebase-merge", "rebase-apply"].iter().any(is_under_way),
        }))
    }

    pub fn is_plainly_on_branch(&self) -> bool {
        self.elsewhere.is_none() && !self.is_rebasing
    }

    pub fn commits(&self) -> Vec<&str> {
        [&self.tip, &self.elsewhere, &self.merging].into_iter().flatten().map(|id| &**id).collect()
    }
}

impl Tenancy {
    /// The tips of its branches at which no ref was to begin with. Its program must have ended.
    pub(in crate::ports::git) fn new_tips(&self) -> Result<Vec<String>> {
        let root = self.repository();
        let mut tips = BTreeSet::new();
        let mut names = vec![PathBuf::from("refs/heads")];
        while let Some(name) = names.pop() {
            if !files::is_real_folder(&root.join(&name)) {
                tips.extend(id_in(&untrusted::read_text(&root, name)?));
            } else if name.iter().count() < DEEPEST_REF {
                let entries = files::list(&root.join(&name))?;
                names.extend(entries.iter().filter_map(|it| Some(name.join(it.file_name()?))));
            }
        }
        let all = untrusted::read_text(&root, "packed-refs")?;
        let branches = packed(&all).filter(|(_, name)| name.starts_with("refs/heads/"));
        tips.extend(branches.filter_map(|(id, _)| id_in(id)));

        let first = files::read_text(&self.first_refs())?.unwrap_or_default();
        for (id, _) in packed(&first) {
            tips.remove(id);
        }
        Ok(tips.into_iter().take(MOST_KEPT).collect())
    }
}
