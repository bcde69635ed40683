//! An unattended worktree: committing what is left there, measuring it, and putting it back.

use std::path::PathBuf;

use anyhow::Result;

use super::{Git, IDENTITY};
use crate::model::build::change::Change;
use crate::sys::files;

impl Git {
    pub fn head(&self) -> Result<String> {
        self.run(&["rev-parse", "HEAD"])
    }

    pub fn tree(&self) -> Result<String> {
        self.run(&["rev-parse", "HEAD^{tree}"])
    }

    /// Git's own folder for this worktree.
    pub(super) fn own_folder(&self) -> Result<PathBuf> {
        let link = files::read_text(&self.folder.join(".git"))?.unwrap_or_default();
        Ok(self.folder.join(link.strip_prefix("gitdir: ").unwrap_or(".git").trim_end()))
    }

    /// Clears what a git that was killed here left behind. Only the worktree's sole user may call
    /// this.
    pub fn recover(&self, branch: &str) -> Result<()> {
        let own = self.own_folder()?;
        for lock in [
            own.join("index.lock"),
            own.join("HEAD.lock"),
            own.join("ORIG_HEAD.lock"),
            self.clone.join(format!(".git/refs/heads/{branch}.lock")),
        ] {
            files::remove(&lock)?;
        }
        self.abort_rebase()?;
        self.bring_back_ignored()
    }

    /// The folders in which git keeps a rebase that is under way.
    pub fn rebase_states(&self) -> Result<impl Iterator<Item = PathBuf>> {
        let own = self.own_folder()?;
        let states = ["rebase-merge", "rebase-apply"].map(|name| own.join(name));
        Ok(states.into_iter().filter(|state| state.exists()))
    }

    pub(super) fn abort_rebase(&self) -> Result<()> {
        for state in self.rebase_states()? {
            // One that was killed as it began has too little state to abort, and has moved nothing.
            if !self.attempt(&["rebase", "--abort"], b"")?.end.is_success() {
                files::remove(&state)?;
            }
        }
        Ok(())
    }

    pub(super) fn commit(&self, message: &str, rest: &[&str]) -> Result<()> {
        let arguments = [
            &IDENTITY[..],
            &["commit", "--quiet", "--no-gpg-sign", "--allow-empty", "--file=-"],
            rest,
        ]
        .concat();
        self.feed(&arguments, message.as_bytes()).map(drop)
    }

    /// Leaves all that is in the worktree committed on `branch`, but for the paths that steps
    /// `brought`.
    pub fn commit_leftovers(&self, branch: &str, brought: &[&str], message: &str) -> Result<()> {
        let own = self.own_folder()?;
        self.abort_rebase()?;
        if files::read_text(&own.join("HEAD"))?.unwrap_or_default().trim()
            != format!("ref: refs/heads/{branch}")
        {
            self.run(&["checkout", "--quiet", "-B", branch])?;
        }
        let hidden = self
            .entries(&["ls-files", "-z", "-v"])?
            .into_iter()
            .filter(|entry| entry[0] == b'S' || entry[0].is_ascii_lowercase());
        let hidden = hidden.filter(|entry| {
            self.folder.join(String::from_utf8_lossy(&entry[2..]).as_ref()).exists()
        });
        let hidden: Vec<u8> = hidden.flat_map(|entry| [&entry[2..], b"\0"].concat()).collect();
        for flag in ["--no-assume-unchanged", "--no-skip-worktree"]
            .into_iter()
            .filter(|_| !hidden.is_empty())
        {
            self.feed(&["update-index", flag, "-z", "--stdin"], &hidden)?;
        }
        let is_brought =
            |path: &String| brought.iter().any(|own| std::path::Path::new(path).starts_with(own));
        if self.dirty()?.iter().all(is_brought) && !own.join("MERGE_HEAD").exists() {
            return Ok(());
        }
        self.run(&["add", "--all"])?;
        if !brought.is_empty() {
            self.run(&[&["reset", "--quiet", "--"], brought].concat())?;
        }
        self.commit(message, &[])
    }

    /// Paths that are changed, staged or untracked.
    pub fn dirty(&self) -> Result<Vec<String>> {
        let entries = self.entries(&[
            "status",
            "--porcelain",
            "-z",
            "--no-renames",
            "--untracked-files=all",
        ])?;
        Ok(entries
            .iter()
            .filter_map(|entry| Some(String::from_utf8_lossy(entry.get(3..)?).into()))
            .collect())
    }

    /// Drops all that has happened here since `commit`, but for ignored files and what was
    /// `brought`.
    pub fn put_back(&self, branch: &str, commit: &str, brought: &[&str]) -> Result<()> {
        self.abort_rebase()?;
        self.run(&["checkout", "--quiet", "--force", "-B", branch, commit])?;
        self.clean(brought)
    }

    /// Removes untracked files, but for those that are ignored or were `brought`.
    pub fn clean(&self, brought: &[&str]) -> Result<()> {
        let kept: Vec<String> = brought.iter().map(|path| format!("--exclude=/{path}")).collect();
        self.run(
            &["clean", "-ffdq"]
                .into_iter()
                .chain(kept.iter().map(String::as_str))
                .collect::<Vec<_>>(),
        )
        .map(drop)
    }

    /// What HEAD changes since it left `base`.
    pub fn change(&self, base: &str) -> Result<Change> {
        let mut change = Change::default();
        for entry in self.entries(&[
            "diff",
            "--numstat",
            "-z",
            "--no-renames",
            "--no-textconv",
            "--ignore-submodules=none",
            &format!("{base}...HEAD"),
            "--",
        ])? {
            if let [added, removed, path] =
                String::from_utf8_lossy(&entry).splitn(3, '\t').collect::<Vec<_>>()[..]
            {
                change.lines += [added, removed]
                    .iter()
                    .filter_map(|count| count.parse::<usize>().ok())
                    .sum::<usize>();
                change.paths.push(path.into());
            }
        }
        Ok(change)
    }

    pub fn diff(&self, base: &str, tip: &str) -> Result<String> {
        self.run(&[
            "diff",
            "--no-color",
            "--no-ext-diff",
            "--no-textconv",
            "--stat",
            "--patch",
            &format!("{base}...{tip}"),
            "--",
        ])
    }

    pub fn ignored(&self) -> Result<Vec<String>> {
        let entries = self.entries(&[
            "status",
            "--porcelain",
            "-z",
            "--no-renames",
            "--untracked-files=normal",
            "--ignored=matching",
        ])?;
        Ok(entries
            .iter()
            .filter_map(|entry| {
                Some(
                    String::from_utf8_lossy(entry.strip_prefix(b"!! ")?)
                        .trim_end_matches('/')
                        .into(),
                )
            })
            .collect())
    }

    /// Moves ignored paths out of sight until `bring_back_ignored`.
    pub fn set_aside(&self, paths: &[String]) -> Result<()> {
        let aside = self.aside();
        for path in paths {
            files::make_folder(&aside)?;
            std::fs::rename(
                self.folder.join(path),
                aside.join(form_urlencoded::byte_serialize(path.as_bytes()).collect::<String>()),
            )?;
        }
        Ok(())
    }

    /// A file takes its place again. A folder that has been made anew meanwhile is build output,
    /// and stays.
    pub fn bring_back_ignored(&self) -> Result<()> {
        for saved in files::list(&self.aside())? {
            let place = self.folder.join(
                form_urlencoded::parse(files::name(&saved).as_bytes())
                    .map(|(path, _)| path)
                    .collect::<String>(),
            );
            if !files::is_real_folder(&place) {
                files::make_folder(place.parent().unwrap_or(&place))?;
                std::fs::rename(&saved, place)?;
            }
        }
        Ok(files::remove_stubborn(&self.aside())?)
    }

    fn aside(&self) -> PathBuf {
        self.folder.with_file_name(format!(".{}.aside.tmp", files::name(&self.folder)))
    }
}
