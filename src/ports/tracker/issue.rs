//! A forge's labelled issues, at two conditional requests when nothing has changed.
//!
//! The probe looks across all repositories and marks those that changed. One more is swept in
//! rotation, and if it has issues that the probe cannot see, it is listed on every poll.

use anyhow::Result;
use serde_json::json;
use std::collections::BTreeSet;

use super::{Depth, Edit, Intake, Rules, Tracker, next_in_turn};
use crate::audit::Record;
use crate::model::backoff::Backoff;
use crate::model::item::Item;
use crate::model::message::Message;
use crate::model::notes::{IssueCursor, ProbeCursor, ProbeDigests};
use crate::model::repo::{ForgeName, Repo};
use crate::model::task::Task;
use crate::model::time::Time;
use crate::ports::Ports;
use crate::ports::forge::{self, Forge, Listing};

pub struct Issue;

impl Tracker for Issue {
    fn rules(&self) -> Rules {
        Rules {
            shows_ineligible: true,
            lets_operator_waive: false,
            has_admission: true,
            lists_everything: false,
            why_gone: "the issue has been deleted or moved",
        }
    }

    fn list(&self, ports: &Ports, repos: &[Repo], depth: Depth, intake: &dyn Intake) -> Result<()> {
        let names: BTreeSet<ForgeName> = repos.iter().filter_map(Repo::forge).collect();
        for name in names {
            let forge = ports.forge(&name)?;
            if let Some(until) = forge.resting_until()? {
                let title = forge.account().title;
                intake.warn(format!(
                    "{title}'s rate limit: nothing is asked until {}",
                    until.local()
                ));
                continue;
            }
            let its: Vec<&Repo> =
                repos.iter().filter(|repo| repo.forge().as_ref() == Some(&name)).collect();
            Poll { ports, question: forge.question(), forge, name, depth, intake }.run(&its)?;
        }
        Ok(())
    }

    fn read(
        &self,
        ports: &Ports,
        repo: &Repo,
        reference: &str,
        _: Option<&str>,
    ) -> Result<Option<Task>> {
        ports.forge_of(&repo.key)?.issue(&repo.key, reference.parse()?)
    }

    fn comment(&self, item: &Item, body: String) -> Option<Message> {
        Some(Message::Comment {
            repo_key: item.repo_key.clone(),
            number: item.issue_number()?,
            body,
        })
    }

    fn closing_message(&self, item: &Item) -> Option<Message> {
        Some(Message::CloseIssue { repo_key: item.repo_key.clone(), number: item.issue_number()? })
    }

    fn closing_edit(&self, _: &Ports, _: &Repo, _: &Item, _: &str) -> Result<Option<Edit>> {
        Ok(None)
    }
}

/// One poll of one forge.
struct Poll<'a> {
    ports: &'a Ports,
    name: ForgeName,
    forge: Box<dyn Forge + 'a>,
    question: String,
    depth: Depth,
    intake: &'a dyn Intake,
}

/// A list that has a cursor.
#[derive(Clone, Copy)]
enum List<'a> {
    Probe,
    Repo(&'a str),
}

enum Answer<T> {
    /// It was not asked, or it failed.
    Unknown,
    Unchanged,
    Changed(Listing<T>),
}

impl Poll<'_> {
    fn run(&self, repos: &[&Repo]) -> Result<()> {
        // The sweep goes first, so that whatever it finds was there for the probe to see.
        let Some(swept) = next_in_turn(self.ports, "issues", repos)? else { return Ok(()) };
        let swept_has_issues = self.list(swept, self.depth)?;
        let has_probed = self.probe()?;
        if swept_has_issues && has_probed {
            self.list_directly_if_unseen(swept)?;
        }

        let cursors = self.ports.store.notes::<IssueCursor>()?;
        for repo in repos {
            let is_swept = swept.key == repo.key;
            let cursor = cursors.get(&repo.key);
            let is_changed = cursor.is_some_and(|cursor| cursor.changed);
            let is_unwatched =
                cursor.is_none_or(|cursor| cursor.direct || cursor.question != self.question);
            match self.depth {
                Depth::Everything if is_swept => continue,
                Depth::Everything => self.list(repo, Depth::Everything)?,
                // An ETag covers only the first page, so a change is read without it.
                Depth::Changes if is_changed => self.list(repo, Depth::Everything)?,
                Depth::Changes if is_unwatched && !is_swept => self.list(repo, Depth::Changes)?,
                Depth::Changes => continue,
            };
        }
        Ok(())
    }

    /// Admits the repository's issues if they have changed. Says whether it found any.
    fn list(&self, repo: &Repo, depth: Depth) -> Result<bool> {
        let list = List::Repo(&repo.key);
        let answer = self.ask(list, depth, |etag| self.labelled(&repo.key, etag))?;
        let Answer::Changed(listing) = answer else { return Ok(false) };
        self.ports.store.write(|| {
            if self.cursor(list)?.etag != listing.etag {
                let detail = json!({"items": listing.entries.len()});
                self.ports.log.event(self.record(list).with(detail))?;
            }
            self.intake.admit(repo, &listing.entries)?;
            self.mark_read(list, listing.etag)
        })?;
        Ok(!listing.entries.is_empty())
    }

    /// The forge's list, in which the issues of done items say when they were labelled.
    fn labelled(&self, repo_key: &str, etag: Option<&str>) -> Result<Option<Listing<Vec<Task>>>> {
        let Some(mut listing) = self.forge.labelled(repo_key, etag)? else { return Ok(None) };
        let mut done = Vec::new();
        let mut numbers = Vec::new();
        for task in &mut listing.entries {
            if self.ports.store.is_done(repo_key, &task.reference)? {
                numbers.push(task.reference.parse()?);
                done.push(task);
            }
        }
        for (task, at) in done.into_iter().zip(self.forge.labelled_at(repo_key, &numbers)?) {
            task.labelled_at = at;
        }
        Ok(Some(listing))
    }

    /// Marks the repositories that have changed. Says whether the forge answered.
    fn probe(&self) -> Result<bool> {
        let listing = match self.ask(List::Probe, self.depth, |etag| self.forge.probe(etag))? {
            Answer::Unknown => return Ok(false),
            Answer::Unchanged => return Ok(true),
            Answer::Changed(listing) => listing,
        };
        let store = &self.ports.store;
        store.write(|| {
            let before = self.last_probed()?;
            for repo in store.repos()? {
                let key = repo.key.to_lowercase();
                if listing.entries.0.get(&key) != before.0.get(&key) {
                    let list = List::Repo(&repo.key);
                    self.save(
                        list,
                        IssueCursor { changed: true, direct: false, ..self.cursor(list)? },
                    )?;
                }
            }
            store.set_note(&listing.entries)?;
            self.mark_read(List::Probe, listing.etag)
        })?;
        Ok(true)
    }

    /// For a repository that has issues: if the probe has seen none of them, it never will.
    fn list_directly_if_unseen(&self, repo: &Repo) -> Result<()> {
        let list = List::Repo(&repo.key);
        let cursor = self.cursor(list)?;
        if cursor.direct || self.last_probed()?.0.contains_key(&repo.key.to_lowercase()) {
            return Ok(());
        }
        let detail = json!({"reason": "the probe missed its issues"});
        self.ports.log.event(Record::new("poll.direct").repo(&repo.key).with(detail))?;
        self.save(list, IssueCursor { direct: true, ..cursor })
    }

    /// Reads one list, unless it is backing off. `read` is given an ETag if only changes are wanted.
    fn ask<T>(
        &self,
        list: List,
        depth: Depth,
        read: impl FnOnce(Option<&str>) -> Result<Option<Listing<T>>>,
    ) -> Result<Answer<T>> {
        let cursor = self.cursor(list)?;
        let is_backing_off = self.depth == Depth::Changes && !cursor.backoff.is_over(Time::now());
        if is_backing_off || self.forge.resting_until()?.is_some() {
            return Ok(Answer::Unknown);
        }
        let may_use_etag = depth == Depth::Changes && cursor.question == self.question;
        let etag = if may_use_etag { cursor.etag.as_deref() } else { None };
        match read(etag) {
            Ok(listing) => {
                if cursor.backoff.failures > 0 {
                    self.save(list, IssueCursor { backoff: Backoff::default(), ..cursor })?;
                }
                Ok(listing.map_or(Answer::Unchanged, Answer::Changed))
            }
            Err(error) => {
                self.intake.failed(self.record(list), &error)?;
                let backoff = cursor.backoff.after_failure(Time::now());
                self.save(list, IssueCursor { backoff, ..cursor })?;
                Ok(Answer::Unknown)
            }
        }
    }

    fn record(&self, list: List) -> Record {
        forge::record(&self.name, "poll").repo(match list {
            List::Probe => "*",
            List::Repo(key) => key,
        })
    }

    fn last_probed(&self) -> Result<ProbeDigests> {
        Ok(self.ports.store.note()?.unwrap_or_default())
    }

    fn cursor(&self, list: List) -> Result<IssueCursor> {
        let store = &self.ports.store;
        Ok(match list {
            List::Probe => store.note::<ProbeCursor>()?.unwrap_or_default().0,
            List::Repo(key) => store.note_on(key)?.unwrap_or_default(),
        })
    }

    fn save(&self, list: List, cursor: IssueCursor) -> Result<()> {
        match list {
            List::Probe => self.ports.store.set_note(&ProbeCursor(cursor))?,
            List::Repo(key) => self.ports.store.set_note_on(key, &cursor)?,
        };
        Ok(())
    }

    fn mark_read(&self, list: List, etag: Option<String>) -> Result<()> {
        let question = self.question.clone();
        self.save(list, IssueCursor { question, etag, changed: false, ..self.cursor(list)? })
    }
}
