//! Reads a clone: its remotes, its branches, and what is committed there. Nothing here changes the
//! clone or uses the network.

use std::fs;
use std::os::unix::fs::MetadataExt;
use std::path::Path;

use anyhow::{Result, ensure};

use super::Git;
use crate::model::repo::Fingerprint;
use crate::ports::agent;
use crate::sys::files;

pub struct RemoteUrl {
    pub url: String,
    pub for_pushing: bool,
}

/// Whether a reflog, as `%H %gs` and newest first, shows a commit made on the branch since it was
/// last reset.
fn shows_own_commit(reflog: &str) -> bool {
    const COMMITTING: [&str; 5] = ["commit", "cherry-pick", "revert", "am:", "rebase"];
    for (commit, subject) in reflog.lines().filter_map(|line| line.split_once(' ')) {
        if subject.starts_with("reset") {
            return false;
        }
        let can_commit = COMMITTING.iter().any(|verb| subject.starts_with(verb));
        // A rebase that ends on the commit that it was "onto" replayed nothing.
        if can_commit && !subject.ends_with(commit) {
            return true;
        }
    }
    false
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

    /// Fails, with git's own reason, if git will not work in the clone. `git config` alone would
    /// answer as if the clone had no settings.
    pub fn check_usable(&self) -> Result<()> {
        self.run(&["rev-parse", "--git-dir"])?;
        Ok(())
    }

    pub fn is_bare(&self) -> Result<bool> {
        Ok(self.within(&self.clone).run(&["rev-parse", "--is-bare-repository"])? == "true")
    }

    /// A remote's URL after `insteadOf` has rewritten it.
    pub fn rewritten_url(&self, remote: &str) -> Result<String> {
        self.run(&["ls-remote", "--get-url", "--", remote])
    }

    /// Every URL that a remote is fetched from or pushed to, as written.
    pub fn urls_of(&self, remote: &str) -> Result<Vec<String>> {
        let keys = [format!("remote.{remote}.url"), format!("remote.{remote}.pushurl")];
        let urls = self.settings(r"^remote\..*\.(push)?url$")?.into_iter();
        Ok(urls.filter(|(key, _)| keys.contains(key)).map(|(_, url)| url).collect())
    }

    /// The remote that the user has told git to push to.
    pub fn push_default(&self) -> Result<Option<String>> {
        self.ask(&["config", "--get", "remote.pushDefault"])
    }

    pub fn remote_urls(&self) -> Result<Vec<RemoteUrl>> {
        let urls = self.settings(r"^remote\..*\.(push)?url$")?.into_iter();
        Ok(urls
            .map(|(key, url)| RemoteUrl { url, for_pushing: key.ends_with(".pushurl") })
            .collect())
    }

    /// Each key of git's config that the regular expression matches, with its value.
    pub(super) fn settings(&self, pattern: &str) -> Result<Vec<(String, String)>> {
        self.settings_from(&[], pattern)
    }

    /// The value of one key in one config file.
    pub(super) fn setting_in(&self, file: &Path, key: &str) -> Result<Option<String>> {
        self.ask(&["config", "--file", &file.to_string_lossy(), "--get", key])
    }

    /// As `settings`, with `source` as the options that tell `git config` what to read.
    pub(super) fn settings_from(
        &self,
        source: &[&str],
        pattern: &str,
    ) -> Result<Vec<(String, String)>> {
        let arguments = [&["config"], source, &["--null", "--get-regexp", pattern]].concat();
        let listed = self.ask(&arguments)?.unwrap_or_default();
        Ok(listed
            .split('\0')
            .filter_map(|entry| entry.split_once('\n'))
            .map(|(key, value)| (key.into(), value.into()))
            .collect())
    }

    /// `None` when no branch is checked out.
    pub fn current_branch(&self) -> Result<Option<String>> {
        match self.loose_branch()? {
            Some(branch) => Ok(Some(branch)),
            None => self.points_to("HEAD", "refs/heads/"),
        }
    }

    /// The branch that the remote's HEAD named when the clone last recorded it.
    pub fn remote_head(&self) -> Result<Option<String>> {
        let Some(remote) = &self.remote else { return Ok(None) };
        self.points_to(&format!("refs/remotes/{remote}/HEAD"), &format!("refs/remotes/{remote}/"))
    }

    /// The target of a symbolic ref without `prefix`, or `None` if it points to nothing under that.
    fn points_to(&self, name: &str, prefix: &str) -> Result<Option<String>> {
        let Some(target) = self.ask(&["symbolic-ref", "--quiet", name])? else { return Ok(None) };
        Ok(target.strip_prefix(prefix).map(String::from))
    }

    /// The ref that holds a branch as its owner has it: the remote's, if there is a remote.
    pub fn upstream(&self, branch: &str) -> String {
        match &self.remote {
            Some(remote) => format!("refs/remotes/{remote}/{branch}"),
            None => format!("refs/heads/{branch}"),
        }
    }

    /// The branches called `stem` or `stem-…`, each with whether it is local or only the remote's.
    pub fn branches_named(&self, stem: &str) -> Result<Vec<(String, bool)>> {
        let local = format!("refs/heads/{stem}");
        let upstream = self.at_push_remote().upstream(stem);
        let found =
            self.refs(&[&local, &format!("{local}-*"), &upstream, &format!("{upstream}-*")])?;
        let mut branches = Vec::new();
        for (name, _) in found {
            let is_local = name.starts_with(&local);
            let prefix = if is_local { &local } else { &upstream };
            let suffix = &name[prefix.len()..];
            branches.push((format!("{stem}{suffix}"), is_local));
        }
        Ok(branches)
    }

    /// Changes whenever `upstream(branch)` may have, and costs no process.
    pub fn stamp(&self, branch: &str) -> Result<String> {
        let common = self.common_folder()?;
        let mut stamp = String::new();
        for name in [&self.upstream(branch), "packed-refs", "reftable/tables.list"] {
            let file = common.join(name);
            if let Some(meta) = files::optional(fs::metadata(file))? {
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
        let arguments = [&["ls-tree", "-r", "-z", commit, "--"], roots].concat();
        Ok(self.entries(&arguments)?.iter().filter_map(file).collect())
    }

    /// The agents' settings files in this commit, each with its object.
    pub fn fingerprint(&self, commit: &str) -> Result<Fingerprint> {
        Ok(self
            .files_in(commit, &agent::settings_roots())?
            .into_iter()
            .filter(|(path, _)| agent::is_settings_file(path))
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

    /// Whether the branch has commits of its own, and the base now has them all, rebased, squashed
    /// or as they are.
    pub fn has_landed(&self, branch: &str, base: &str) -> Result<bool> {
        let branch = format!("refs/heads/{branch}");
        let range = format!("{base}...{branch}");
        let unmerged = self.count(&["--cherry-pick", "--right-only", "--no-merges", &range])?;
        if unmerged > 0 && !self.is_squashed_onto(&branch, base)? {
            return Ok(false);
        }
        // A branch that only caught up with its base looks merged too; its reflog tells them apart.
        let reflog = self.run(&["reflog", "show", "--format=%H %gs", &branch, "--"])?;
        Ok(shows_own_commit(&reflog))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn catching_up_with_the_base_is_no_commit_of_the_branch() {
        assert!(shows_own_commit("b2 merge main: Fast-forward\nb1 commit: Add a test"));
        assert!(shows_own_commit("b2 rebase (finish): refs/heads/x onto a1"));
        assert!(!shows_own_commit("a1 rebase (finish): refs/heads/x onto a1"));
        assert!(!shows_own_commit("a1 merge main: Fast-forward\na0 branch: Created from main"));
        assert!(!shows_own_commit("a0 reset: moving to main\nb1 commit: Add a test"));
    }
}
