//! Small facts that passes remember. A note is found by its type, and this is the one list of the
//! names under which they are stored. Those names never change.
//!
//! Each effect level has notes of its own, but for those marked `EveryLevel`.

use std::collections::HashMap;

use anyhow::Result;
use serde::Serialize;
use serde::de::DeserializeOwned;

use super::table::with_unknown_keys;
use super::troubles::Suspension;
use super::unreadable::Unreadable;
use super::{Store, unless_unreadable};
use crate::model::build::blame::Breaker;
use crate::model::fleet::{Machine, SyncStatus};
use crate::model::hold::Pause;
use crate::model::level::Level;
use crate::model::notes::*;
use crate::model::repo::{ForgeName, PushRemote};
use crate::model::time::Time;
use crate::model::trouble::{Streak, Trouble};

pub enum Scope {
    OneLevel,
    EveryLevel,
}

pub trait Note: Serialize + DeserializeOwned {
    const NAME: &str;
    const SCOPE: Scope;
}

/// A note of which there is one.
pub trait SingleNote: Note {}

/// A note of which there is one for each repository, agent or the like.
pub trait KeyedNote: Note {}

macro_rules! notes {
    ($($type:ident: $kind:ident $name:literal $scope:ident;)+) => {
        $(
            impl Note for $type {
                const NAME: &str = $name;
                const SCOPE: Scope = Scope::$scope;
            }
            impl $kind for $type {}
        )+

        /// Whether `json` can be read as the note whose key, without its level, is `key`.
        fn is_readable(key: &str, json: &str) -> bool {
            $(if key.starts_with($name) {
                return serde_json::from_str::<$type>(json).is_ok();
            })+
            false
        }
    };
}

notes! {
    Pause: SingleNote "dispatch/paused" EveryLevel;
    Breaker: SingleNote "dispatch/breaker" OneLevel;
    LoggedHold: SingleNote "dispatch/hold" OneLevel;
    InstallationId: SingleNote "fleet/installation" OneLevel;
    SyncStatus: SingleNote "fleet/sync" OneLevel;
    ProbeCursor: SingleNote "probe/*" OneLevel;
    ProbeDigests: SingleNote "probe/seen" OneLevel;
    ObeyedFrom: SingleNote "forge/obeyed-from" OneLevel;
    TrelloBoardChecked: SingleNote "trello/checked" OneLevel;
    GoneWebhook: SingleNote "webhook/gone" OneLevel;

    // By repository.
    IssueCursor: KeyedNote "issues/" OneLevel;
    BacklogCursor: KeyedNote "backlog/" OneLevel;
    NoProjectBoard: KeyedNote "boardless/" OneLevel;
    KnownProjectBoard: KeyedNote "board-known/" OneLevel;
    RedBase: KeyedNote "base/" OneLevel;
    PassedTrees: KeyedNote "passed/" OneLevel;
    CloneChecked: KeyedNote "clone/" OneLevel;
    WorktreesChecked: KeyedNote "worktrees/" EveryLevel;
    LeakedPaths: KeyedNote "leaks/" EveryLevel;
    PushRemote: KeyedNote "push-remote/" EveryLevel;
    PostsAllComments: KeyedNote "all-comments/" EveryLevel;
    ReadsEveryRow: KeyedNote "every-row/" EveryLevel;
    // By forge. The usual one has `ProbeCursor` and `ProbeDigests` instead.
    ForgeProbe: KeyedNote "forge-probe/" OneLevel;
    // By item.
    AskedTask: KeyedNote "task/" OneLevel;
    LineComments: KeyedNote "line-comments/" OneLevel;
    // By tracker and repository.
    ReopenedItems: KeyedNote "reopened/" OneLevel;
    // By subject, as in `remote/acme/shop`.
    Trouble: KeyedNote "trouble/" OneLevel;
    Streak: KeyedNote "streak/" OneLevel;
    // By agent.
    Suspension: KeyedNote "suspension/" EveryLevel;
    // By issue or pull request, as in `acme/shop#7`.
    SeenBody: KeyedNote "seen-body/" OneLevel;
    Unmergeable: KeyedNote "unmergeable/" OneLevel;
    OthersPullReview: KeyedNote "reviewed/" OneLevel;
    // By part of the score.
    SignalRaised: KeyedNote "signal/" OneLevel;
    // By machine, and by the path of a machine's file.
    Machine: KeyedNote "fleet-machine/" OneLevel;
    ReadRecordFile: KeyedNote "fleet-read/" OneLevel;
}

fn parse<T: Note>(key: &str, json: &str) -> Result<T, Unreadable> {
    serde_json::from_str(json).map_err(|error| Unreadable::note(key, &error.into()))
}

impl Store {
    pub fn note<T: SingleNote>(&self) -> Result<Option<T>> {
        self.read_note(&self.name_of::<T>())
    }

    /// Says whether that changed anything.
    pub fn set_note<T: SingleNote>(&self, note: &T) -> Result<bool> {
        self.write_note(&self.name_of::<T>(), note)
    }

    /// Says whether there was one.
    pub fn delete_note<T: SingleNote>(&self) -> Result<bool> {
        self.remove_note(&self.name_of::<T>())
    }

    pub fn note_on<T: KeyedNote>(&self, key: &str) -> Result<Option<T>> {
        self.read_note(&(self.name_of::<T>() + key))
    }

    /// Says whether that changed anything.
    pub fn set_note_on<T: KeyedNote>(&self, key: &str, note: &T) -> Result<bool> {
        self.write_note(&(self.name_of::<T>() + key), note)
    }

    /// Says whether there was one.
    pub fn delete_note_on<T: KeyedNote>(&self, key: &str) -> Result<bool> {
        self.remove_note(&(self.name_of::<T>() + key))
    }

    /// All the notes of one type, by key.
    pub fn notes<T: KeyedNote>(&self) -> Result<HashMap<String, T>> {
        let name = self.name_of::<T>();
        let sql = "SELECT key, value FROM notes WHERE key >= ?1 AND key < ?1 || char(1114111)";
        let rows = self.query(sql, [&name], |row| {
            let key = row.get_ref(0)?.as_str()?;
            let note = parse(key, row.get_ref(1)?.as_str()?);
            Ok(note.map(|note| (key[name.len()..].to_owned(), note)))
        })?;
        Ok(self.readable(rows)?.into_iter().collect())
    }

    /// The pause, if there is one. One that cannot be read still pauses, from when that was found.
    pub fn pause(&self) -> Result<Option<Pause>> {
        if let Some(pause) = unless_unreadable(self.note())? {
            return Ok(pause);
        }
        let since = self.note_unreadable_since(&self.name_of::<Pause>())?;
        Ok(Some(Pause { since, reason: "its note in state.db cannot be read".into() }))
    }

    /// The time of the first call.
    pub fn obeyed_from(&self) -> Result<Time> {
        if let Some(ObeyedFrom(time)) = self.note()? {
            return Ok(time);
        }
        let now = Time::now();
        self.set_note(&ObeyedFrom(now))?;
        Ok(now)
    }

    pub fn probe_of(&self, forge: &ForgeName) -> Result<ForgeProbe> {
        if !forge.is_usual() {
            return Ok(self.note_on(&forge.to_string())?.unwrap_or_default());
        }
        let ProbeCursor(cursor) = self.note()?.unwrap_or_default();
        Ok(ForgeProbe { cursor, digests: self.note()?.unwrap_or_default() })
    }

    pub fn set_probe_of(&self, forge: &ForgeName, probe: ForgeProbe) -> Result<()> {
        self.write(|| {
            if forge.is_usual() {
                self.set_note(&probe.digests)?;
                self.set_note(&ProbeCursor(probe.cursor))?;
            } else {
                self.set_note_on(&forge.to_string(), &probe)?;
            }
            Ok(())
        })
    }

    /// Forgets all that rehearsals have noted, raised or posted.
    pub fn forget_rehearsals(&self) -> Result<()> {
        let sql = "DELETE FROM notes WHERE key NOT LIKE 'live/%';
                   DELETE FROM anomalies WHERE level != 'live';
                   DELETE FROM outbox WHERE level != 'live';
                   DELETE FROM cards WHERE level != 'live'";
        self.write(|| Ok(self.connection.execute_batch(sql)?))
    }

    /// Forgets all that any level has noted on this repository.
    pub fn forget_notes_on(&self, repo_key: &str) -> Result<()> {
        // A trouble has an end of its own, which queues items and tells the user.
        let sql = "DELETE FROM notes WHERE substr(key, -length(?1)) = ?1 \
                   AND substr(key, instr(key, '/') + 1, length(?2)) != ?2";
        self.execute(sql, [&format!("/{repo_key}"), Trouble::NAME])?;
        Ok(())
    }

    pub(super) fn can_read_note(&self, key: &str) -> Result<bool> {
        let (_level, name) = key.split_once('/').unwrap_or_default();
        Ok(self.stored_note(key)?.is_none_or(|json| is_readable(name, &json)))
    }

    fn name_of<T: Note>(&self) -> String {
        let level = match T::SCOPE {
            Scope::OneLevel => self.level,
            Scope::EveryLevel => Level::Live,
        };
        format!("{level}/{}", T::NAME)
    }

    fn stored_note(&self, key: &str) -> Result<Option<String>> {
        let sql = "SELECT value FROM notes WHERE key = ?";
        Ok(self.query(sql, [key], |row| Ok(row.get(0)?))?.pop())
    }

    fn read_note<T: Note>(&self, key: &str) -> Result<Option<T>> {
        let Some(json) = self.stored_note(key)? else { return Ok(None) };
        match parse(key, &json) {
            Ok(note) => Ok(Some(note)),
            Err(unreadable) => self.refuse_unreadable(unreadable),
        }
    }

    /// Writing what is already there does not touch the disk.
    fn write_note<T: Note>(&self, key: &str, note: &T) -> Result<bool> {
        self.write(|| {
            let mut json = serde_json::to_string(note)?;
            if let Some(stored) = self.stored_note(key)?
                && let Ok(understood) = parse::<T>(key, &stored)
            {
                json = with_unknown_keys(&json, &stored, &serde_json::to_string(&understood)?)?;
            }
            let sql = "INSERT INTO notes VALUES (?1, ?2) \
                       ON CONFLICT DO UPDATE SET value = ?2 WHERE value != ?2";
            Ok(self.execute(sql, [key, &json])? > 0)
        })
    }

    fn remove_note(&self, key: &str) -> Result<bool> {
        Ok(self.execute("DELETE FROM notes WHERE key = ?", [key])? > 0)
    }
}
