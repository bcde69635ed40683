//! GitHub issues, at two conditional requests when nothing has changed.
//!
//! The probe looks across all repositories and marks those that changed. One more is swept in
//! rotation, and if it has issues that the probe cannot see, it is listed on every pass.

use anyhow::Result;
use serde::{Deserialize, Serialize};
use serde_json::json;

use super::{Ctx, admit, next_in_turn};
use crate::audit::Record;
use crate::model::backoff::Backoff;
use crate::model::item::Source;
use crate::model::repo::Repo;
use crate::model::time::Time;
use crate::ports::github::GitHub;
use crate::ports::github::issues::Probe;

const LISTS: &str = "issues";
const PROBE: &str = "probe";

/// What is remembered of one list: a repository's, or the probe's.
#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default)]
struct Cursor {
    question: String,
    etag: Option<String>,
    backoff: Backoff,
    /// The probe saw a change that has not been listed yet.
    changed: bool,
    /// The probe cannot see this repository.
    direct: bool,
}

struct Poll<'a> {
    ctx: &'a Ctx,
    github: GitHub<'a>,
    question: String,
    all: bool,
}

pub fn poll(ctx: &Ctx, repos: &[Repo], all: bool) -> Result<()> {
    let repos: Vec<&Repo> = repos.iter().filter(|repo| repo.is_on_github()).collect();
    if repos.is_empty() {
        return Ok(());
    }
    let github = ctx.ports.github()?;
    if let Some(until) = github.resting_until()? {
        ctx.warn(format!("GitHub's rate limit: nothing is asked until {}", until.local()));
        return Ok(());
    }
    let poll = Poll { ctx, question: github.question(), github, all };
    // The sweep goes first, so that whatever it finds was there for the probe to see.
    let swept = next_in_turn(ctx, LISTS, &repos)?;
    let sweep_found = swept.map(|repo| poll.list(repo, false)).transpose()?.unwrap_or(false);
    let has_probed = poll.probe()?;
    if let Some(repo) = swept.filter(|_| sweep_found && has_probed) {
        poll.notice_blindness(repo)?;
    }
    let cursors = ctx.store.notes::<Cursor>(LISTS)?;
    for repo in repos {
        let is_swept = swept.is_some_and(|swept| swept.key == repo.key);
        let cursor = cursors.get(&repo.key);
        let is_changed = cursor.is_some_and(|cursor| cursor.changed) && !(is_swept && all);
        let is_wanted =
            all || cursor.is_none_or(|cursor| cursor.direct || cursor.question != poll.question);
        if is_changed || (is_wanted && !is_swept) {
            poll.list(repo, is_changed)?;
        }
    }
    Ok(())
}

impl Poll<'_> {
    fn cursor(&self, topic: &str, key: &str) -> Result<Cursor> {
        Ok(self.ctx.store.note(topic, key)?.unwrap_or_default())
    }

    fn change(&self, topic: &str, key: &str, change: impl FnOnce(&mut Cursor)) -> Result<()> {
        let mut cursor = self.cursor(topic, key)?;
        change(&mut cursor);
        self.ctx.store.set_note(topic, key, &cursor).map(drop)
    }

    /// Reads one list unless it is backing off. The outer `None` means that nothing was learnt.
    fn ask<T>(
        &self,
        topic: &str,
        key: &str,
        afresh: bool,
        read: impl FnOnce(Option<&str>) -> Result<Option<T>>,
    ) -> Result<Option<Option<T>>> {
        let cursor = self.cursor(topic, key)?;
        if !(self.all || cursor.backoff.is_over(Time::now()))
            || self.github.resting_until()?.is_some()
        {
            return Ok(None);
        }
        let etag = cursor
            .etag
            .as_deref()
            .filter(|_| cursor.question == self.question && !self.all && !afresh);
        let answer = self.ctx.carry_on(Record::new("github.poll").repo(key), read(etag))?;
        if answer.is_none() || cursor.backoff.failures > 0 {
            let backoff = if answer.is_some() {
                Backoff::default()
            } else {
                cursor.backoff.after_failure(Time::now())
            };
            self.change(topic, key, |cursor| cursor.backoff = backoff)?;
        }
        Ok(answer)
    }

    /// Says whether it found any issue. An ETag covers only the first page, so a change that the
    /// probe saw is read `afresh`.
    fn list(&self, repo: &Repo, afresh: bool) -> Result<bool> {
        let Some(Some(listing)) =
            self.ask(LISTS, &repo.key, afresh, |etag| self.github.labelled(&repo.key, etag))?
        else {
            return Ok(false);
        };
        self.ctx.store.write(|| {
            if self.cursor(LISTS, &repo.key)?.etag != listing.etag {
                let record = Record::new("github.poll")
                    .repo(&repo.key)
                    .with(json!({"items": listing.entries.len()}));
                self.ctx.log.event(record)?;
            }
            admit(self.ctx, repo, Source::GitHub, &listing.entries)?;
            self.change(LISTS, &repo.key, |cursor| {
                (cursor.question, cursor.etag, cursor.changed) =
                    (self.question.clone(), listing.etag, false)
            })
        })?;
        Ok(!listing.entries.is_empty())
    }

    /// Marks the repositories that have changed. Says whether GitHub answered.
    fn probe(&self) -> Result<bool> {
        let Some(answer) = self.ask(PROBE, "*", false, |etag| self.github.probe(etag))? else {
            return Ok(false);
        };
        let Some((seen, etag)) = answer else { return Ok(true) };
        self.ctx.store.write(|| {
            let before = self.last_seen()?;
            for repo in self.ctx.store.repos()? {
                let key = repo.key.to_lowercase();
                if seen.get(&key) != before.get(&key) {
                    self.change(LISTS, &repo.key, |cursor| {
                        (cursor.changed, cursor.direct) = (true, false)
                    })?;
                }
            }
            self.ctx.store.set_note(PROBE, "seen", &seen)?;
            self.change(PROBE, "*", |cursor| {
                (cursor.question, cursor.etag) = (self.question.clone(), etag)
            })
        })?;
        Ok(true)
    }

    fn last_seen(&self) -> Result<Probe> {
        Ok(self.ctx.store.note(PROBE, "seen")?.unwrap_or_default())
    }

    fn notice_blindness(&self, repo: &Repo) -> Result<()> {
        if self.cursor(LISTS, &repo.key)?.direct
            || self.last_seen()?.contains_key(&repo.key.to_lowercase())
        {
            return Ok(());
        }
        let record = Record::new("poll.direct")
            .repo(&repo.key)
            .with(json!({"reason": "the probe missed its issues"}));
        self.ctx.log.event(record)?;
        self.change(LISTS, &repo.key, |cursor| cursor.direct = true)
    }
}
