//! Filing one Trello card as an issue. One card gives one issue: before filing, we look for the
//! card's link comment, and for the card's marker among the repository's issues.

use anyhow::Result;
use serde_json::json;

use super::record;
use crate::model::backoff::Backoff;
use crate::model::card::{self, Card, CardState, Resolution};
use crate::model::message::{Message, Notice, NoticeKind};
use crate::model::repo::Repo;
use crate::model::time::Time;
use crate::ops::{Ctx, lifecycle};
use crate::ports::Reach;
use crate::ports::forge::IssueLink;
use crate::ports::trello::{BoardCard, Trello};
use crate::store::anomalies::AnomalyKind::CardCreateFailing;
use crate::sys::env;

/// How often filing may fail before that is an anomaly.
const FAILURES_TOLERATED: u32 = 3;

pub struct Filing<'a> {
    pub ctx: &'a Ctx,
    /// The card as the board has it.
    pub found: &'a BoardCard,
}

impl Filing<'_> {
    /// `known` is the card as we last saw it.
    pub fn take(&self, trello: &Trello, known: Option<Card>, repos: &[&Repo]) -> Result<()> {
        let Filing { ctx, found } = self;
        let comments = trello.comments(&found.id)?;
        let sites = ctx.config.sites();
        if let Some((repo_key, number, url)) =
            comments.iter().find_map(|comment| card::read_link_comment(comment, &sites))
        {
            return self.recover(&repo_key, IssueLink { number, url }, "marker_comment");
        }
        // Filing may already have happened there, whatever the card says now.
        if let Some(repo_key) = known.as_ref().and_then(|card| card.repo_key.as_ref())
            && self.recover_by_marker(repo_key)?
        {
            return Ok(());
        }

        let resolution =
            Resolution::of(&found.text(), repos, &env::home().to_string_lossy(), &sites);
        let repo_key = resolution.repo_key();
        ctx.log.event(record("evaluated", &found.id).with(json!({
            "resolved": repo_key.is_ok(),
            "repo_key": repo_key.as_ref().ok(),
            "candidates": resolution.candidates,
            "source": resolution.source,
        })))?;
        match repo_key {
            Ok(repo_key) => self.file(repo_key),
            Err(reason) => self.ask_for_more(known.and_then(|card| card.reason), &reason),
        }
    }

    /// Stores the card in this state, as it reads now.
    fn update(&self, state: CardState, change: impl FnOnce(&mut Card)) -> Result<Card> {
        let Filing { ctx, found } = self;
        ctx.store.update_card(&found.id, |card| {
            card.title = ctx.log.scrub(&found.name);
            card.url = found.url.clone().unwrap_or_default();
            card.wording = found.wording();
            card.state = state;
            change(card);
        })
    }

    /// The card's author is told each reason once. `told` is the last.
    fn ask_for_more(&self, told: Option<String>, reason: &str) -> Result<()> {
        let Filing { ctx, found } = self;
        ctx.store.write(|| {
            let card = self.update(CardState::NeedsInfo, |card| {
                card.reason = Some(reason.into());
                card.repo_key = None;
            })?;
            if told.as_deref() == Some(reason) {
                return Ok(());
            }
            let detail = json!({"reason": reason, "commented_reason": told});
            ctx.log.event(record("needs_info", &found.id).with(detail))?;
            ctx.tell(format!("The card \"{}\" needs information: {reason}", card.title));
            let text = format!("robot-army cannot file this card yet: {reason}.");
            ctx.store.post(None, Message::CardComment { card_id: card.card_id, text })?;
            let notice = Notice {
                kind: NoticeKind::NeedsInfo,
                title: card.title,
                detail: reason.into(),
                url: found.url.clone(),
                ..Notice::default()
            };
            lifecycle::notify(ctx, notice)
        })
    }

    fn marker(&self) -> String {
        format!("trello-{}", self.found.id)
    }

    /// Links the card to an issue that already carries its marker. Says whether there was one.
    fn recover_by_marker(&self, repo_key: &str) -> Result<bool> {
        let forge = self.ctx.ports.forge_of(repo_key)?;
        let Some(issue) = forge.marked_issue(repo_key, &self.marker())? else { return Ok(false) };
        self.recover(repo_key, issue, "issue_listing")?;
        Ok(true)
    }

    /// `found_by` is the log's word for how the issue was found.
    fn recover(&self, repo_key: &str, issue: IssueLink, found_by: &str) -> Result<()> {
        let detail = json!({"path": found_by, "issue_url": issue.url});
        self.ctx.log.event(record("recovered", &self.found.id).with(detail))?;
        self.link(repo_key, Some(issue))
    }

    /// The try is stored first, so one that is killed is looked for before the next.
    fn file(&self, repo_key: &str) -> Result<()> {
        let Filing { ctx, found } = self;
        let card = self.update(CardState::Creating, |card| {
            card.repo_key = Some(repo_key.into());
            card.backoff = card.backoff.after_failure(Time::now());
        })?;
        let Err(error) = self.file_once(repo_key, &card) else { return Ok(()) };
        let reason = ctx.log.scrub(&format!("{error:#}"));
        let keeps_failing = card.backoff.failures >= FAILURES_TOLERATED;
        ctx.store.set_anomaly(CardCreateFailing, &found.id, keeps_failing.then_some(&reason))?;
        ctx.store.update_card(&found.id, |card| card.reason = Some(reason))?;
        Err(error)
    }

    fn file_once(&self, repo_key: &str, card: &Card) -> Result<()> {
        let Filing { ctx, found } = self;
        if self.recover_by_marker(repo_key)? {
            return Ok(());
        }
        let description = found.desc.as_deref().unwrap_or_default();
        let body = ctx.log.scrub(&format!("{description}\n\nFrom the Trello card {}", card.url));
        let intent = record("issue.create", &found.id).target(repo_key);
        let intent = intent.with(json!({"attempt": card.backoff.failures}));
        let issue = ctx.ports.effect(Reach::Outward, intent, |detail| {
            let forge = ctx.ports.forge_of(repo_key)?;
            let issue = forge.file_issue(repo_key, &card.title, body.trim(), &self.marker())?;
            detail["issue_url"] = json!(issue.url);
            Ok(issue)
        })?;
        self.link(repo_key, issue)
    }

    /// A rehearsal has no issue to link to.
    fn link(&self, repo_key: &str, issue: Option<IssueLink>) -> Result<()> {
        let Filing { ctx, found } = self;
        ctx.store.write(|| {
            let card = self.update(CardState::Linked, |card| {
                card.issue_number = issue.as_ref().map(|issue| issue.number);
                card.issue_url = issue.map(|issue| issue.url);
                card.repo_key = Some(repo_key.into());
                card.reason = None;
                card.backoff = Backoff::default();
            })?;
            ctx.store.set_anomaly(CardCreateFailing, &found.id, None)?;
            ctx.tell(format!(
                "The card \"{}\" is filed in {repo_key}; label that issue to start it",
                card.title
            ));
            if let Some(url) = card.issue_url {
                let text = card::link_comment(&url);
                ctx.store.post(None, Message::CardComment { card_id: card.card_id, text })?;
            }
            Ok(())
        })
    }
}
