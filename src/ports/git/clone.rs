//! Reading a clone: its remotes, its branches, and what is committed there.

use std::fs;
use std::os::unix::fs::MetadataExt;

use anyhow::{Result, ensure};

use super::Git;
use crate::model::repo::Fingerprint;
use crate::sys::files;

pub struct RemoteUrl {
    pub url: String,
    pub for_pushing: bool,
}

/// Where agents look for a repository's settings, from which they run code.
const SETTINGS_ROOTS: [&str; 4] = [".claude", ".mcp.json", ".codex", ".gemini"];

/// A root that is listed itself is a file, or a link that leads to the settings.
fn is_agent_setting(path: &str) -> bool {
    let is_claudes = path
        .strip_prefix(".claude/settings")
        .is_some_and(|rest| rest.ends_with(".json") && !rest.contains('/'));
    is_claudes
        || SETTINGS_ROOTS.contains(&path)
        || path.starts_with(".codex/")
        || path == ".gemini/settings.json"
}

impl Git {
    /// Each remote's name and URL, as written in the config.
    pub fn remotes(&self) -> Result<Vec<(String, String)>> {
        let name = |key: &str| Some(key.strip_prefix("remote.")?.strip_suffix(".url")?.to_owned());
        let mut remotes: Vec<_> = self
            .settings(r"^remote\..*\.url$")?
            .into_iter()
            .filter_map(|(key, url)| Some((name(&key)?, url)))
            .collect();
        remotes.dedup_by(|a, b| a.0 == b.0);
        Ok(remotes)
    }

    pub fn remote_urls(&self) -> Result<Vec<RemoteUrl>> {
        let urls = self.settings(r"^remote\..*\.(push)?url$")?.into_iter();
        Ok(urls
            .map(|(key, url)| RemoteUrl { url, for_pushing: key.ends_with(".pushurl") })
            .collect())
    }

    pub(super) fn settings(&self, pattern: &str) -> Result<Vec<(String, String)>> {
        let listed = self.ask(&["config", "--null", "--get-regexp", pattern])?.unwrap_or_default();
        Ok(listed
            .split('\0')
            .filter_map(|entry| entry.split_once('\n'))
            .map(|(key, value)| (key.into(), value.into()))
            .collect())
    }

    /// `None` when no branch is checked out.
    pub fn current_branch(&self) -> Result<Option<String>> {
        self.points_to("HEAD", "refs/heads/")
    }

    /// The remote's HEAD, as the clone last heard it.
    pub fn remote_head(&self) -> Result<Option<String>> {
        let Some(remote) = &self.remote else { return Ok(None) };
        self.points_to(&format!("refs/remotes/{remote}/HEAD"), &format!("refs/remotes/{remote}/"))
    }

    fn points_to(&self, name: &str, prefix: &str) -> Result<Option<String>> {
        Ok(self
            .ask(&["symbolic-ref", "--quiet", name])?
            .and_then(|target| Some(target.strip_prefix(prefix)?.to_owned())))
    }

    /// The ref that holds a branch as its owner has it: the remote's, if there is a remote.
    pub fn upstream(&self, branch: &str) -> String {
        self.remote.as_ref().map_or(format!("refs/heads/{branch}"), |remote| {
            format!("refs/remotes/{remote}/{branch}")
        })
    }

    /// The branches called `stem` or `stem-…`, each with whether it is local or only the remote's.
    pub fn branches_named(&self, stem: &str) -> Result<Vec<(String, bool)>> {
        let local = format!("refs/heads/{stem}");
        let upstream = self.upstream(stem);
        let found =
            self.refs(&[&local, &format!("{local}-*"), &upstream, &format!("{upstream}-*")])?;
        let branch = |(name, _): (String, String)| {
            let is_local = name.starts_with(&local);
            (
                format!("{stem}{}", &name[if is_local { local.len() } else { upstream.len() }..]),
                is_local,
            )
        };
        Ok(found.into_iter().map(branch).collect())
    }

    /// Changes whenever `upstream(branch)` may have, and costs no process.
    pub fn stamp(&self, branch: &str) -> Result<String> {
        let mut stamp = String::new();
        for name in [&self.upstream(branch), "packed-refs", "reftable/tables.list"] {
            if let Some(meta) = files::optional(fs::metadata(self.folder.join(".git").join(name)))?
            {
                stamp += &format!("{}.{}.{} ", meta.ino(), meta.ctime(), meta.ctime_nsec());
            }
        }
        Ok(stamp)
    }

    /// Each file of the commit, under these roots if any are given, with its object.
    pub fn files_in(&self, commit: &str, roots: &[&str]) -> Result<Vec<(String, String)>> {
        let file = |entry: &Vec<u8>| {
            let entry = String::from_utf8_lossy(entry);
            let (about, path) = entry.split_once('\t')?;
            Some((path.to_owned(), about.rsplit(' ').next()?.to_owned()))
        };
        Ok(self
            .entries(&[&["ls-tree", "-r", "-z", commit, "--"], roots].concat())?
            .iter()
            .filter_map(file)
            .collect())
    }

    pub fn fingerprint(&self, commit: &str) -> Result<Fingerprint> {
        Ok(self
            .files_in(commit, &SETTINGS_ROOTS)?
            .into_iter()
            .filter(|(path, _)| is_agent_setting(path))
            .collect())
    }

    /// A committed file of at most `largest` bytes, or `None` if the commit has no such file.
    pub fn committed(&self, commit: &str, path: &str, largest: usize) -> Result<Option<Vec<u8>>> {
        let request = format!("{commit}:{path}\n");
        let about = self
            .feed(&["cat-file", "--batch-check", "--follow-symlinks"], request.as_bytes())?
            .text();
        let [id, "blob", size] = about.split(' ').collect::<Vec<_>>()[..] else { return Ok(None) };
        ensure!(
            size.parse::<usize>()? <= largest,
            "{path} holds {size} bytes, and the limit is {} MiB; move finished work out of it",
            largest >> 20
        );
        Ok(Some(self.feed(&["cat-file", "blob", id], b"")?.stdout))
    }

    /// Whether the branch has commits of its own, and the base now has them all, rebased or not.
    pub fn has_landed(&self, branch: &str, base: &str) -> Result<bool> {
        let branch = format!("refs/heads/{branch}");
        if self.count(&[
            "--cherry-pick",
            "--right-only",
            "--no-merges",
            &format!("{base}...{branch}"),
        ])? > 0
        {
            return Ok(false);
        }
        // A branch that only caught up with its base looks merged too; its reflog tells them apart.
        let moves = self.run(&["reflog", "show", "--format=%H %gs", &branch, "--"])?;
        let is_own = |why: &str| {
            ["commit", "cherry-pick", "revert", "am:", "rebase"]
                .iter()
                .any(|verb| why.starts_with(verb))
        };
        let mut moves = moves
            .lines()
            .filter_map(|line| line.split_once(' '))
            .take_while(|(_, why)| !why.starts_with("reset"));
        Ok(moves.any(|(commit, why)| is_own(why) && !why.ends_with(commit)))
    }
}
