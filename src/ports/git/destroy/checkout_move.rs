//! Moves the user's own checkout forward, in a way that a kill or a reboot cannot leave half done.
//!
//! The move is noted on disk before it begins. Whoever finds the note settles it: a move that
//! reached the branch is finished, and any other is undone. It costs no work, because undoing
//! touches only files that hold the new commit's content, or the beginning of it.

use std::fs;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use anyhow::Result;
use serde::{Deserialize, Serialize};
use serde_json::json;

use super::BaseMove;
use crate::audit::Record;
use crate::model::backlog::{Backlog, LARGEST_FILE};
use crate::ports::git::Git;
use crate::ports::git::status::joined;
use crate::sys::job::{End, Output};
use crate::sys::{files, process};

/// Marks the git that moves a checkout, which outlives us.
const MOVER_MARK: &str = "RA_MOVING_CHECKOUT";

#[derive(Serialize, Deserialize)]
struct Note {
    folder: PathBuf,
    base: String,
    from: String,
    to: String,
    carried: Option<CarriedBacklog>,
}

/// A backlog that the user is editing, and in which the move only marks rows Done.
#[derive(Serialize, Deserialize)]
pub(super) struct CarriedBacklog {
    pub(super) path: String,
    rows: Vec<String>,
    /// What the index held for it.
    staged: String,
}

impl CarriedBacklog {
    fn marked(&self, text: &str) -> Option<String> {
        let rows: Vec<&str> = self.rows.iter().map(String::as_str).collect();
        Backlog::with_done(text, &rows)
    }
}

impl Note {
    fn wanted(&self) -> BaseMove<'_> {
        let backlog = self.carried.as_ref().map(|carried| carried.path.as_str());
        BaseMove { base: &self.base, from: &self.from, to: &self.to, backlog }
    }
}

impl Git {
    pub(super) fn move_checkout(&self, wanted: BaseMove) -> Result<Output> {
        let note = Note {
            folder: self.folder.clone(),
            base: wanted.base.into(),
            from: wanted.from.into(),
            to: wanted.to.into(),
            carried: self.carried_backlog(wanted)?,
        };
        let merge = [
            "merge",
            "--quiet",
            "--ff-only",
            "--no-squash",
            "--no-autostash",
            "--no-overwrite-ignore",
            "--no-verify-signatures",
            wanted.to,
        ];
        let mover = Git { outlives_us: true, ..self.with_variable(MOVER_MARK, "1") };
        files::replace_durably(&self.move_note, serde_json::to_vec(&note)?)?;
        if let Some(carried) = &note.carried {
            // Git leaves a file alone if the index has its new version already.
            mover.stage_as_in(wanted.to, &[PathBuf::from(&carried.path)])?;
        }
        let output = mover.attempt(&merge, b"")?;
        if matches!(output.end, End::Exited(_)) {
            self.finish_or_undo(&note)?;
        } else {
            self.settle_checkout_move()?;
        }
        Ok(output)
    }

    /// Puts right a move that was cut short, if there is one. Gives false if a git is still at work
    /// there. The caller holds the repository's merge lock.
    pub fn settle_checkout_move(&self) -> Result<bool> {
        let Some(bytes) = files::read(&self.move_note)? else { return Ok(true) };
        let note: Note = serde_json::from_slice(&bytes)?;
        if !note.folder.exists() {
            files::remove(&self.move_note)?;
            return Ok(true);
        }
        let checkout = self.within(&note.folder);
        let locks = checkout.locks_left_on(&note.base)?;
        let may_hold_them = |process: &process::Process| {
            let is_mover = process.carries(&format!("{MOVER_MARK}=1"));
            is_mover || (!locks.is_empty() && process.name() == "git")
        };
        if process::working_in(&note.folder)?.iter().any(may_hold_them) {
            return Ok(false);
        }
        let record = Record::new("git.settle_checkout").target(note.folder.display());
        self.log.act(
            record.with(json!({"from": note.from, "to": note.to, "locks": locks})),
            |_| {
                for lock in &locks {
                    files::remove(lock)?;
                }
                checkout.finish_or_undo(&note)
            },
        )?;
        Ok(true)
    }

    /// As `settle_checkout_move`. If the remote has the move already, it is then made again here.
    pub fn resume_checkout_move(&self) -> Result<()> {
        let Some(bytes) = files::read(&self.move_note)? else { return Ok(()) };
        let note: Note = serde_json::from_slice(&bytes)?;
        if self.settle_checkout_move()? && self.remote.is_some() {
            self.follow_remote(note.wanted())?;
        }
        Ok(())
    }

    fn finish_or_undo(&self, note: &Note) -> Result<()> {
        // Whoever has moved HEAD anywhere else has taken over.
        let is_on_base = self.current_branch()?.as_ref() == Some(&note.base);
        let head = self.head()?;
        if is_on_base && head == note.from && head != note.to {
            self.undo(note)?;
        } else if is_on_base
            && head == note.to
            && let Some(carried) = &note.carried
        {
            self.mark_rows(carried)?;
        }
        Ok(files::remove(&self.move_note)?)
    }

    fn undo(&self, note: &Note) -> Result<()> {
        let mut changed = self.paths_between(&note.from, &note.to)?;
        if let Some(carried) = &note.carried {
            changed.retain(|path| path != Path::new(&carried.path));
            self.stage_text(&carried.path, carried.staged.as_bytes())?;
        }
        let not_yet_staged =
            self.paths(&["diff", "--cached", "--name-only", "--no-renames", "-z", &note.to])?;
        let staged: Vec<_> =
            changed.iter().filter(|path| !not_yet_staged.contains(*path)).collect();
        if !staged.is_empty() {
            let paths = ["--pathspec-from-file=-", "--pathspec-file-nul"];
            self.feed(&[&["reset", "--quiet", &note.from], &paths[..]].concat(), &joined(staged))?;
        }

        let tracked = self.paths(&["ls-files", "-z"])?;
        let dirty = self.dirty_outside_submodules()?;
        let mut to_restore = Vec::new();
        for path in changed.iter().filter(|path| dirty.contains(*path)) {
            if !self.is_written_from(&note.to, path)? {
                continue;
            }
            if tracked.contains(path) {
                to_restore.push(path);
            } else {
                files::remove(&self.folder.join(path))?;
            }
        }
        if !to_restore.is_empty() {
            self.feed(
                &["checkout-index", "--force", "--index", "-z", "--stdin"],
                &joined(to_restore),
            )?;
        }
        Ok(())
    }

    /// Whether the path holds nothing, or nothing but the beginning of what `commit` has there.
    pub(super) fn is_written_from(&self, commit: &str, path: &Path) -> Result<bool> {
        let whole = self.folder.join(path);
        let written = match fs::read_link(&whole) {
            Ok(target) => target.as_os_str().as_bytes().to_vec(),
            Err(_) if whole.is_file() => fs::read(&whole)?,
            Err(_) => return Ok(files::list(&whole)?.is_empty()),
        };
        let content = self.file_at(commit, path, &["--filters"])?;
        Ok(content.is_some_and(|content| content.starts_with(&written)))
    }

    /// `None` unless the user is editing the backlog, and that edit can be carried over the move.
    pub(super) fn carried_backlog(&self, wanted: BaseMove) -> Result<Option<CarriedBacklog>> {
        let Some(backlog) = wanted.backlog else { return Ok(None) };
        let path = self.through_links(backlog)?;
        let is_edited = self.ask(&["diff", "--quiet", "HEAD", "--", &path])?.is_none();
        if !is_edited {
            return Ok(None);
        }
        let text_at = |commit: &str| -> Result<Option<String>> {
            let bytes = self.committed(commit, &path, LARGEST_FILE)?;
            Ok(bytes.and_then(|bytes| String::from_utf8(bytes).ok()))
        };
        let (Some(before), Some(after)) = (text_at(wanted.from)?, text_at(wanted.to)?) else {
            return Ok(None);
        };
        let Some(rows) = Backlog::rows_marked(&before, &after) else { return Ok(None) };
        let is_text = fs::read_to_string(self.folder.join(&path)).is_ok();
        let staged = self.file_at("", Path::new(&path), &["blob"])?;
        match staged.map(String::from_utf8) {
            Some(Ok(staged)) if is_text => Ok(Some(CarriedBacklog { path, rows, staged })),
            _ => Ok(None),
        }
    }

    /// Marks the rows in the user's own file, and in what they had staged of it.
    fn mark_rows(&self, carried: &CarriedBacklog) -> Result<()> {
        let staged = carried.marked(&carried.staged).unwrap_or(carried.staged.clone());
        self.stage_text(&carried.path, staged.as_bytes())?;
        let file = self.folder.join(&carried.path);
        let Some(text) = files::optional(fs::read_to_string(&file))? else { return Ok(()) };
        if let Some(marked) = carried.marked(&text) {
            files::replace_keeping_mode(&file, marked)?;
        }
        Ok(())
    }
}
