//! A forge's labelled issues, at two requests when nothing has changed.
//!
//! The probe looks across all repositories and marks those that changed. One more is swept in
//! rotation, and if it has issues that the probe cannot see, it is listed on every poll.

use anyhow::Result;
use serde_json::json;
use std::collections::BTreeSet;

use super::{Depth, Edit, Intake, Rules, Tracker, next_in_turn};
use crate::audit::Record;
use crate::model::item::Item;
use crate::model::message::Message;
use crate::model::notes::{ForgeProbe, IssueCursor, ProbeDigests};
use crate::model::repo::{ForgeName, Repo};
use crate::model::task::Task;
use crate::model::trouble::{Cause, Part, Problem, Subject};
use crate::ports::forge::{self, Forge, Listing};
use crate::ports::{Ports, problem};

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
            let subject = Part::Forge.of(&name);
            if depth == Depth::Changes && !intake.may_try(&subject)? {
                continue;
            }
            let forge = match ports.forge(&name) {
                Ok(forge) => forge,
                Err(error) => {
                    let problem = problem::of_service(subject, &error);
                    intake.failed(Record::new("poll.error"), &error, problem)?;
                    continue;
                }
            };
            if let Some(until) = forge.resting_until()? {
                let title = forge.account().title();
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

enum Listed {
    /// Its trouble holds it, or has just been raised.
    Unknown,
    NothingNew,
    Issues,
    /// The whole forge is in trouble, so nothing more is asked of it.
    ForgeFailed,
}

impl Poll<'_> {
    fn run(&self, repos: &[&Repo]) -> Result<()> {
        // The sweep goes first, so that whatever it finds was there for the probe to see.
        let rotation =
            if self.name.is_usual() { "issues".into() } else { format!("issues-{}", self.name) };
        let Some(swept) = next_in_turn(self.ports, &rotation, repos)? else { return Ok(()) };
        let listed = self.list(swept, self.depth)?;
        let may_go_on = match listed {
            Listed::ForgeFailed => false,
            Listed::Unknown => self.probe_for(Part::Forge)?,
            Listed::NothingNew | Listed::Issues => {
                let has_probed = self.may_try(Part::Overview.of(&self.name))?
                    && self.probe_for(Part::Overview)?;
                if has_probed && matches!(listed, Listed::Issues) {
                    self.list_directly_if_unseen(swept)?;
                }
                true
            }
        };
        if may_go_on { self.list_the_rest(repos, swept) } else { Ok(()) }
    }

    fn list_the_rest(&self, repos: &[&Repo], swept: &Repo) -> Result<()> {
        let cursors = self.ports.store.notes::<IssueCursor>()?;
        let troubles = self.ports.store.own_troubles()?;
        for repo in repos {
            let is_swept = swept.key == repo.key;
            let cursor = cursors.get(&repo.key);
            let is_changed = cursor.is_some_and(|cursor| cursor.changed);
            let is_unwatched =
                cursor.is_none_or(|cursor| cursor.direct || cursor.question != self.question);
            let has_trouble =
                troubles.iter().any(|trouble| trouble.subject == Part::Issues.of(&repo.key));
            let depth = match self.depth {
                Depth::Everything if is_swept => continue,
                Depth::Everything => Depth::Everything,
                // An ETag covers only the first page, so a change is read without it.
                Depth::Changes if is_changed => Depth::Everything,
                Depth::Changes if (is_unwatched || has_trouble) && !is_swept => Depth::Changes,
                Depth::Changes => continue,
            };
            if matches!(self.list(repo, depth)?, Listed::ForgeFailed) {
                break;
            }
        }
        Ok(())
    }

    fn may_try(&self, subject: Subject) -> Result<bool> {
        Ok(self.depth == Depth::Everything || self.intake.may_try(&subject)?)
    }

    /// Admits the repository's issues if they have changed.
    fn list(&self, repo: &Repo, depth: Depth) -> Result<Listed> {
        let subject = Part::Issues.of(&repo.key);
        if !self.may_try(subject.clone())? {
            return Ok(Listed::Unknown);
        }
        let list = List::Repo(&repo.key);
        let listing = match self.labelled(&repo.key, self.etag(list, depth)?.as_deref()) {
            Ok(listing) => listing,
            Err(error) => return self.note_failure_to_list(repo, &error),
        };
        self.intake.worked(&Part::Forge.of(&self.name))?;
        self.intake.worked(&subject)?;
        let Some(listing) = listing else { return Ok(Listed::NothingNew) };
        self.ports.store.write(|| {
            if self.cursor(list)?.etag != listing.etag {
                let detail = json!({"items": listing.entries.len()});
                self.ports.log.event(self.record(list).with(detail))?;
            }
            self.intake.admit(repo, &listing.entries)?;
            self.mark_read(repo, listing.etag)
        })?;
        Ok(if listing.entries.is_empty() { Listed::NothingNew } else { Listed::Issues })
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

    /// The trouble is the repository's only if the forge still answers the probe.
    fn note_failure_to_list(&self, repo: &Repo, error: &anyhow::Error) -> Result<Listed> {
        let problem = problem::of_service(Part::Forge.of(&self.name), error);
        let record = self.record(List::Repo(&repo.key));
        let is_forges = matches!(problem.cause, Cause::NoToken | Cause::Token | Cause::RateLimit)
            || self.forge.probe(self.etag(List::Probe, Depth::Changes)?.as_deref()).is_err();
        if is_forges {
            self.intake.failed(record, error, problem)?;
            return Ok(Listed::ForgeFailed);
        }
        let problem = Problem { subject: Part::Issues.of(&repo.key), ..problem };
        self.intake.failed(record, error, problem)?;
        Ok(Listed::Unknown)
    }

    /// Marks the repositories that have changed. Says whether the forge answered; if it did not,
    /// that is a trouble of `part`.
    fn probe_for(&self, part: Part) -> Result<bool> {
        let listing = match self.forge.probe(self.etag(List::Probe, self.depth)?.as_deref()) {
            Ok(listing) => listing,
            Err(error) => {
                let problem = problem::of_forge(&self.name, part.of(&self.name), &error);
                self.intake.failed(self.record(List::Probe), &error, problem)?;
                return Ok(false);
            }
        };
        self.intake.worked(&Part::Forge.of(&self.name))?;
        self.intake.worked(&Part::Overview.of(&self.name))?;
        let Some(listing) = listing else { return Ok(true) };
        let store = &self.ports.store;
        store.write(|| {
            let before = self.last_probed()?;
            for repo in store.repos()? {
                let key = repo.key.to_lowercase();
                if listing.entries.0.get(&key) != before.0.get(&key) {
                    let cursor = self.cursor(List::Repo(&repo.key))?;
                    self.save(&repo, IssueCursor { changed: true, direct: false, ..cursor })?;
                }
            }
            let question = self.question.clone();
            let cursor = IssueCursor { question, etag: listing.etag, ..IssueCursor::default() };
            store.set_probe_of(&self.name, ForgeProbe { cursor, digests: listing.entries })
        })?;
        Ok(true)
    }

    /// For a repository that has issues: if the probe has seen none of them, it never will.
    fn list_directly_if_unseen(&self, repo: &Repo) -> Result<()> {
        let cursor = self.cursor(List::Repo(&repo.key))?;
        if cursor.direct || self.last_probed()?.0.contains_key(&repo.key.to_lowercase()) {
            return Ok(());
        }
        let detail = json!({"reason": "the probe missed its issues"});
        self.ports.log.event(Record::new("poll.direct").repo(&repo.key).with(detail))?;
        self.save(repo, IssueCursor { direct: true, ..cursor })
    }

    /// The list's ETag, if only changes are wanted and it answers today's question.
    fn etag(&self, list: List, depth: Depth) -> Result<Option<String>> {
        let cursor = self.cursor(list)?;
        let may_be_used = depth == Depth::Changes && cursor.question == self.question;
        Ok(cursor.etag.filter(|_| may_be_used))
    }

    fn record(&self, list: List) -> Record {
        forge::record(&self.name, "poll").repo(match list {
            List::Probe => "*",
            List::Repo(key) => key,
        })
    }

    fn last_probed(&self) -> Result<ProbeDigests> {
        Ok(self.ports.store.probe_of(&self.name)?.digests)
    }

    fn cursor(&self, list: List) -> Result<IssueCursor> {
        let store = &self.ports.store;
        Ok(match list {
            List::Probe => store.probe_of(&self.name)?.cursor,
            List::Repo(key) => store.note_on(key)?.unwrap_or_default(),
        })
    }

    fn save(&self, repo: &Repo, cursor: IssueCursor) -> Result<()> {
        self.ports.store.set_note_on(&repo.key, &cursor)?;
        Ok(())
    }

    fn mark_read(&self, repo: &Repo, etag: Option<String>) -> Result<()> {
        let question = self.question.clone();
        let cursor = self.cursor(List::Repo(&repo.key))?;
        self.save(repo, IssueCursor { question, etag, changed: false, ..cursor })
    }
}
