//! An item as it is shown.

use std::path::PathBuf;

use anyhow::Result;
use serde::Serialize;

use super::View;
use super::session::SessionView;
use crate::model::build::Mode;
use crate::model::item::{CleanupState, HoldReason, Item, ItemId, Pull, PullState, Source, State};
use crate::model::names::Named;
use crate::model::queue::Hold;
use crate::model::time::Time;

const WAITING: &str = "waiting";
const SCREEN_LINES: usize = 6;

#[derive(Serialize)]
pub struct ItemView {
    pub id: ItemId,
    pub repo_key: String,
    pub source: Source,
    #[serde(rename = "ref")]
    pub reference: String,
    pub title: String,
    pub url: Option<String>,
    pub state: State,
    /// Why it is in this state, or what holds it there.
    pub reason: Option<String>,
    pub hold: Option<Hold>,
    /// Something has happened to its pull request, which `reason` tells.
    #[serde(skip)]
    pub has_news: bool,
    pub failure_reason: Option<String>,
    pub branch: Option<String>,
    pub worktree_path: Option<PathBuf>,
    pub base_commit: Option<String>,
    pub cleanup_state: Option<CleanupState>,
    pub cleanup_reason: Option<String>,
    pub phase: Option<&'static str>,
    /// The last lines of its screen, while it is waiting.
    pub screen: Vec<String>,
    pub speckit_phase: Option<&'static str>,
    pub held: bool,
    pub kept: bool,
    pub attempts: u32,
    pub strikes: usize,
    /// It has an open session.
    pub live: bool,
    /// That session reads what is typed into it.
    pub listens: bool,
    pub simulated: bool,
    pub created_at: Time,
    pub changed_at: Time,
    pub pull_requests: Vec<Pull>,
}

#[derive(Serialize)]
pub struct ItemDetail {
    #[serde(flatten)]
    pub item: ItemView,
    pub sessions: Vec<SessionView>,
}

impl ItemView {
    pub fn name(&self) -> String {
        format!("{}#{}", self.repo_key, self.reference)
    }

    pub fn is_waiting(&self) -> bool {
        self.phase == Some(WAITING)
    }

    /// Its state, with the one word that says most about it.
    pub fn state_label(&self) -> String {
        let hold = self.hold.map(|hold| hold.to_string());
        let cleanup = self.cleanup_state.map(|state| {
            if state == CleanupState::Done { "cleaned".into() } else { state.to_string() }
        });
        let word = hold.or(cleanup).or(self
            .phase
            .filter(|_| !matches!(self.state, State::Failed | State::Ready | State::Abandoned))
            .map(String::from));
        word.map_or(self.state.to_string(), |word| format!("{} ({word})", self.state))
    }
}

impl View<'_> {
    pub(super) fn item(&self, item: Item, hold: Option<HoldReason>) -> Result<ItemView> {
        let mut phase = item.build.is_unattended.then(|| item.build.phase.name());
        let mut screen = Vec::new();
        let session = if item.attempts > 0 { self.store.open_session_of(item.id)? } else { None };
        if let Some(session) = session
            .as_ref()
            .filter(|session| item.state == State::Active && session.mode == Mode::Interactive)
        {
            let is_waiting = self.activity(&item, session)?.is_waiting;
            phase = Some(if is_waiting { WAITING } else { "working" });
            if is_waiting {
                screen = self.screen(session, SCREEN_LINES)?;
            }
        }
        let pending = item.follow_up.pending.as_ref().map(|feedback| {
            format!(
                "its pull request goes back to the agent when that can take it: {}",
                feedback.complaint.summary
            )
        });
        let stuck =
            item.follow_up.stuck.as_ref().map(|why| format!("its pull request needs you: {why}"));
        let news = pending.or(stuck).filter(|_| item.state == State::AwaitingReview);
        let checkout = item.checkout.as_ref();
        Ok(ItemView {
            id: item.id,
            source: item.source,
            state: item.state,
            hold: hold.as_ref().map(|hold| hold.hold),
            failure_reason: item.reason.clone().filter(|_| item.state == State::Failed),
            has_news: news.is_some()
                || (item.state == State::AwaitingReview
                    && item
                        .pull_requests
                        .last()
                        .is_some_and(|pull| pull.state == PullState::Closed)),
            reason: hold.map(|hold| hold.reason).or(news).or(item.reason),
            branch: checkout.map(|checkout| checkout.branch.clone()),
            worktree_path: checkout
                .filter(|checkout| {
                    checkout.prepared || item.state.is_finished() || checkout.path.exists()
                })
                .map(|checkout| checkout.path.clone()),
            base_commit: checkout.map(|checkout| checkout.base_commit.clone()),
            cleanup_state: item.cleanup_state,
            cleanup_reason: item.cleanup_reason,
            phase,
            screen,
            speckit_phase: checkout
                .and_then(|checkout| Some(checkout.speckit.as_ref()?.reached.as_ref()?.0.name())),
            held: item.held,
            kept: item.kept,
            attempts: item.attempts,
            strikes: item.build.strikes,
            live: session.is_some(),
            listens: session.is_some_and(|session| session.mode == Mode::Interactive),
            simulated: item.level.is_simulated(),
            created_at: item.created_at,
            changed_at: item.changed_at,
            pull_requests: item.pull_requests,
            repo_key: item.repo_key,
            reference: item.reference,
            title: item.title,
            url: item.url,
        })
    }

    /// What keeps a ready item from starting.
    pub fn hold_of(&self, item: &Item) -> Result<Option<HoldReason>> {
        if item.state != State::Ready {
            return Ok(None);
        }
        let queue = View { store: &self.store.at(item.level), ..*self }.queue()?;
        Ok(queue.into_iter().find(|place| place.item.id == item.id).and_then(|place| place.hold))
    }

    pub fn detail(&self, id: ItemId) -> Result<ItemDetail> {
        self.store.read(|| {
            let item = self.store.item(id)?;
            let sessions = self
                .store
                .sessions_of(id)?
                .into_iter()
                .map(|session| self.session(session))
                .collect::<Result<_>>()?;
            let hold = self.hold_of(&item)?;
            Ok(ItemDetail { item: self.item(item, hold)?, sessions })
        })
    }
}
