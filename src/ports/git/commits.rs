//! Makes commits without touching any worktree or ref.
//!
//! What may be delivered is made in the user's name, unsigned. `signed` then signs it all at once,
//! so a key that cannot be used holds up the delivery, and never the saving of work.

use std::collections::HashMap;
use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::Path;

use anyhow::{Context, Result};

use super::Git;
use crate::model::text;
use crate::sys::{files, random};

#[derive(Clone, Copy)]
pub enum Author {
    User,
    /// For what is never delivered: rescues, claims and records.
    RobotArmy,
}

/// The parts of a commit that a signed copy keeps.
struct Commit<'a> {
    tree: &'a str,
    parents: Vec<&'a str>,
    /// The name, the address and the date.
    author: [&'a [u8]; 3],
    is_signed: bool,
    message: &'a [u8],
}

impl Commit<'_> {
    fn parse(raw: &[u8]) -> Option<Commit<'_>> {
        let blank_line = memchr::memmem::find(raw, b"\n\n")?;
        let values = |name: &'static [u8]| {
            let headers = raw[..blank_line].split(|&byte| byte == b'\n');
            headers.filter_map(move |line| line.strip_prefix(name))
        };
        let mut author = values(b"author ").next()?.splitn(3, |byte| b"<>".contains(byte));
        Some(Commit {
            tree: str::from_utf8(values(b"tree ").next()?).ok()?,
            parents: values(b"parent ").filter_map(|id| str::from_utf8(id).ok()).collect(),
            author: [author.next()?, author.next()?, author.next()?].map(<[u8]>::trim_ascii),
            is_signed: values(b"gpgsig").next().is_some(),
            message: &raw[blank_line + 2..],
        })
    }
}

impl Git {
    /// Commits in the user's name or, if git knows none, in ours.
    pub(super) fn as_user(&self) -> Result<Git> {
        let has_identity = self.attempt(&["var", "GIT_COMMITTER_IDENT"], b"")?.end.is_success();
        Ok(if has_identity { self.clone() } else { self.as_robot_army() })
    }

    pub(super) fn as_robot_army(&self) -> Git {
        self.with_variable("GIT_AUTHOR_NAME", "robot-army")
            .with_variable("GIT_AUTHOR_EMAIL", "robot-army@localhost")
            .with_variable("GIT_COMMITTER_NAME", "robot-army")
            .with_variable("GIT_COMMITTER_EMAIL", "robot-army@localhost")
    }

    pub(super) fn commit_tree(
        &self,
        tree: &str,
        parents: &[&str],
        message: &str,
    ) -> Result<String> {
        let parents: Vec<&str> = parents.iter().flat_map(|parent| ["-p", parent]).collect();
        let arguments = [&["commit-tree", "--no-gpg-sign", tree], &parents[..]].concat();
        Ok(self.feed(&arguments, message.as_bytes())?.text())
    }

    /// Does the work with a new, empty index, whose place it is given too. That is removed afterwards.
    pub(super) fn with_scratch_index<T>(
        &self,
        work: impl FnOnce(&Git, &Path) -> Result<T>,
    ) -> Result<T> {
        let index = self.lock.with_file_name(format!(".index-{}.tmp", random::hex()?));
        files::make_folder(index.parent().unwrap_or(Path::new("/")))?;
        let result = work(&self.with_variable("GIT_INDEX_FILE", &index), &index);
        files::remove(&index)?;
        result
    }

    /// A commit on top of `parent` with these files. `None` if it would change nothing.
    pub fn commit_files(
        &self,
        author: Author,
        parent: Option<&str>,
        files: &[(String, &[u8])],
        message: &str,
    ) -> Result<Option<String>> {
        let (before, after) = self.with_scratch_index(|scratch, _| {
            scratch.run(&[
                "-c",
                "core.sparseCheckout=false",
                "read-tree",
                parent.unwrap_or("--empty"),
            ])?;
            let before = scratch.run(&["write-tree"])?;
            for (path, content) in files {
                scratch.stage_text(path, content)?;
            }
            Ok((before, scratch.run(&["write-tree"])?))
        })?;
        if before == after {
            return Ok(None);
        }
        let git = match author {
            Author::User => self.as_user()?,
            Author::RobotArmy => self.as_robot_army(),
        };
        Ok(Some(git.commit_tree(&after, parent.as_slice(), &format!("{message}\n"))?))
    }

    /// A commit that holds nothing but its message.
    pub fn commit_message(&self, message: &str) -> Result<String> {
        let empty_tree = self.run(&["mktree"])?;
        self.as_robot_army().commit_tree(&empty_tree, &[], message)
    }

    /// A commit's message, or `None` if git cannot show that commit.
    pub fn message_of(&self, commit: &str) -> Result<Option<String>> {
        let output = self.attempt(&["show", "--no-patch", "--format=%B", commit, "--"], b"")?;
        Ok(output.end.is_success().then(|| output.text()))
    }

    /// One commit with the files of HEAD, on top of all that HEAD has of `shared`. Its message
    /// lists the commits that it stands for.
    pub fn squashed(&self, shared: &[String], title: &str) -> Result<String> {
        let shared: Vec<&str> = shared.iter().map(String::as_str).collect();
        let log = ["log", "--reverse", "--no-merges", "--format=- %s", "HEAD", "--not"];
        let subjects = self.run(&[&log[..], &shared, &["--"]].concat())?;
        let mut forks = Vec::new();
        for other in shared {
            forks.extend(self.ask(&["merge-base", "HEAD", other])?);
        }
        let forks: Vec<&str> = forks.iter().map(String::as_str).collect();
        let parents = self.run(&[&["merge-base", "--independent"], &forks[..]].concat())?;
        let parents: Vec<&str> = parents.lines().collect();
        self.as_user()?.commit_tree("HEAD^{tree}", &parents, &format!("{title}\n\n{subjects}\n"))
    }

    /// Whether a merge that HEAD has beyond `other` holds changes of its own, which a rebase drops.
    pub fn has_work_in_merges(&self, other: &str) -> Result<bool> {
        let log = ["log", "--merges", "--cc", "--no-color", "--no-textconv", "--format="];
        Ok(!self.run(&[&log[..], &[&format!("{other}..HEAD"), "--"]].concat())?.is_empty())
    }

    /// `tip` with each of its commits beyond `shared` signed, if the user's config wants commits
    /// signed. It fails with `Code::CannotSign`.
    pub fn signed(&self, tip: &str, shared: &[String]) -> Result<String> {
        if !self.wants_signatures()? {
            return Ok(tip.into());
        }
        let mut listing = vec!["rev-list", "--reverse", "--topo-order", tip, "--not"];
        listing.extend(shared.iter().map(String::as_str));
        let user = self.as_user()?;
        let mut copies: HashMap<String, String> = HashMap::new();
        for id in self.run(&listing)?.lines() {
            let raw = self.feed(&["cat-file", "commit", id], b"")?.stdout;
            let mut commit = Commit::parse(&raw).with_context(|| format!("{id} cannot be read"))?;
            let has_new_parent = commit.parents.iter().any(|parent| copies.contains_key(*parent));
            if commit.is_signed && !has_new_parent {
                continue;
            }
            for parent in &mut commit.parents {
                *parent = copies.get(*parent).map_or(*parent, String::as_str);
            }
            let copy = user.sign(&commit)?;
            copies.insert(id.into(), copy);
        }
        Ok(copies.remove(tip).unwrap_or(tip.into()))
    }

    /// Whether `signed` would work now.
    pub fn can_sign(&self) -> Result<bool> {
        let trial = self.commit_message("Can this be signed?")?;
        Ok(self.signed(&trial, &[]).is_ok())
    }

    fn wants_signatures(&self) -> Result<bool> {
        Ok(self.ask(&["config", "--type=bool", "commit.gpgsign"])?.as_deref() == Some("true"))
    }

    fn sign(&self, commit: &Commit) -> Result<String> {
        let [name, address, date] = commit.author.map(OsStr::from_bytes);
        let git = self
            .with_variable("GIT_AUTHOR_NAME", name)
            .with_variable("GIT_AUTHOR_EMAIL", address)
            .with_variable("GIT_AUTHOR_DATE", date);
        let mut arguments = vec!["commit-tree", "--gpg-sign", commit.tree];
        arguments.extend(commit.parents.iter().flat_map(|parent| ["-p", parent]));
        let output = git.attempt(&arguments, commit.message)?;
        if !output.end.is_success() {
            return Err(fault!(
                Failed,
                CannotSign,
                "your git config wants commits signed (commit.gpgsign), and signing fails; make \
                 the key usable without a prompt. Git said: {}",
                text::one_line(output.stderr.trim())
            ));
        }
        Ok(output.text())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_commit_is_read_with_its_author_and_not_fooled_by_its_message() {
        let raw = b"tree t1\nparent p1\nparent p2\nauthor A B <a@b.invalid> 17 +0100\n\
                    committer C <c@d.invalid> 18 +0000\n\nSubject\n\ngpgsig no\n";
        let commit = Commit::parse(raw).unwrap();
        assert_eq!((commit.tree, &commit.parents[..]), ("t1", &["p1", "p2"][..]));
        assert_eq!(commit.author, [&b"A B"[..], b"a@b.invalid", b"17 +0100"]);
        assert!(!commit.is_signed);
        assert_eq!(commit.message, b"Subject\n\ngpgsig no\n");
    }
}
