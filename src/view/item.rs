//! An item as it is shown.

use std::path::PathBuf;

use anyhow::Result;
use serde::Serialize;

use super::View;
use super::session::SessionView;
use crate::model::build::blame::Class;
use crate::model::build::evidence::Evidence;
use crate::model::build::words::Words;
use crate::model::build::{Mode, Phase};
use crate::model::follow::Checks;
use crate::model::hold::{Hold, HoldReason};
use crate::model::hosts::Refusal;
use crate::model::id::ItemId;
use crate::model::item::{CleanupState, Item, Pull, PullState, Source, State};
use crate::model::names::Named;
use crate::model::notes::{AskedTask, ReopenedItems};
use crate::model::port_block::PortBlock;
use crate::model::question::{Question, QuestionKind};
use crate::model::race::Race;
use crate::model::time::Time;
use crate::ops::sessions::activity::{Activity, Input};
use crate::ops::sessions::{keyboard, screen};
use crate::ops::{merge_queue, queue};
use crate::ports::git::sandbox::SandboxDir;
use crate::schedule::load;
use crate::schedule::verbs::Verb;
use crate::store::sessions::Session;

const SCREEN_LINES: usize = 6;

/// What an item's agent or its pipeline is doing, or last did.
#[derive(Clone, Copy, PartialEq)]
pub enum ShownPhase {
    Working,
    Waiting,
    Pipeline(Phase),
    /// Its pipeline has ended well, and its work is only on this machine.
    Unpushed,
    Reported,
}

impl ShownPhase {
    pub fn name(self) -> &'static str {
        match self {
            ShownPhase::Working => "working",
            ShownPhase::Waiting => "waiting",
            ShownPhase::Pipeline(phase) => phase.name(),
            ShownPhase::Unpushed => "unpushed",
            ShownPhase::Reported => "reported",
        }
    }

    fn of_pipeline(item: &Item) -> ShownPhase {
        match item.build.phase {
            // A person may have merged it, after its pipeline had stopped.
            _ if item.state == State::Done && item.has_merged() => {
                ShownPhase::Pipeline(Phase::Merged)
            }
            Phase::Published if item.build.dialogue.has_reported => ShownPhase::Reported,
            Phase::Published if !item.is_pushed() => ShownPhase::Unpushed,
            phase => ShownPhase::Pipeline(phase),
        }
    }
}

impl Serialize for ShownPhase {
    fn serialize<S: serde::Serializer>(&self, json: S) -> Result<S::Ok, S::Error> {
        json.serialize_str(self.name())
    }
}

/// How the task of a done item came to be eligible.
#[derive(Clone, Copy, PartialEq)]
pub enum Reopened {
    /// It is open, and nothing follows from that.
    Merely,
    LabelledAnew,
}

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
    /// It awaits review with a report, of which `reason` gives the start.
    #[serde(skip)]
    pub has_report: bool,
    /// Only an `ItemDetail` tells of this.
    #[serde(skip)]
    pub reopened: Option<Reopened>,
    /// What the forge refuses or holds up, in its words.
    pub holdup: Option<String>,
    pub failure_reason: Option<String>,
    pub branch: Option<String>,
    pub worktree_path: Option<PathBuf>,
    pub base_commit: Option<String>,
    pub cleanup_state: Option<CleanupState>,
    pub cleanup_reason: Option<String>,
    pub phase: Option<ShownPhase>,
    /// Counted from 1, while it waits to merge.
    pub merge_queue_place: Option<usize>,
    /// What its agent waits to have answered.
    pub question: Option<Question>,
    /// What `approve --request` and `deny --request` know that question by.
    pub question_id: Option<String>,
    /// How many messages and comments its agent has yet to get.
    pub deferred_messages: usize,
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
    /// Those of its open pull request, as the last reconcile saw them.
    pub checks: Option<Checks>,
    /// Its next attempt begins by discarding what its worktree holds.
    #[serde(skip)]
    pub retry_discards: bool,
    /// The verbs that are worth a button.
    #[serde(skip)]
    pub verbs: Vec<Verb>,
}

#[derive(Serialize)]
pub struct ItemDetail {
    #[serde(flatten)]
    pub item: ItemView,
    /// Its worktree's ports. JSON has the first, as `RA_PORT` does.
    pub port: Option<PortBlock>,
    pub sessions: Vec<SessionView>,
    /// What was asked, beyond its title. `None` until an agent has been told.
    pub task: Option<String>,
    /// What its unattended agents and their user have said, oldest first.
    pub words: Vec<Words>,
    /// Of its latest work that was judged.
    pub evidence: Option<Box<Evidence>>,
    /// That of its latest attempt, if that was one.
    pub race: Option<Race>,
    /// The hosts that the strict sandbox has refused in its worktree.
    pub refused_hosts: Vec<Refusal>,
}

/// Where things stand between an interactive agent and its user.
#[derive(Default)]
struct Talk {
    question: Option<Question>,
    /// Those that answer a request.
    verbs: Vec<Verb>,
    screen: Vec<String>,
    deferred_messages: usize,
}

impl ItemView {
    pub fn name(&self) -> String {
        format!("{}#{}", self.repo_key, self.reference)
    }

    pub fn is_waiting(&self) -> bool {
        self.phase == Some(ShownPhase::Waiting)
    }

    /// Whoever shows its question whole can then leave its reason out.
    pub fn reason_is_question(&self) -> bool {
        self.hold == Some(Hold::NeedsAnswer)
    }

    pub fn asks_permission(&self) -> bool {
        self.question.as_ref().is_some_and(|question| question.kind == QuestionKind::Permission)
    }

    /// Whether its worktree may hold work that is there to be read and landed.
    pub fn has_work(&self) -> bool {
        State::IN_FLIGHT.contains(&self.state) && self.worktree_path.is_some() && !self.has_report
    }

    pub fn place_in_merge_queue(&self) -> Option<String> {
        self.merge_queue_place.map(|place| format!("place {place} in the merge queue"))
    }

    /// As in `open, checks passed`.
    pub fn pull_state(&self, pull: &Pull) -> String {
        match self.checks {
            Some(checks) if pull.ours && pull.state == PullState::Open => {
                format!("open, checks {checks}")
            }
            _ => pull.state.to_string(),
        }
    }

    /// Its state, with the one word that says most about it.
    pub fn state_label(&self) -> String {
        let shows_phase = !matches!(self.state, State::Failed | State::Ready | State::Abandoned);
        let word = match (self.hold, self.cleanup_state, self.phase) {
            (Some(hold), ..) => hold.name(),
            (None, Some(CleanupState::Done), _) => "cleaned",
            (None, Some(cleanup), _) => cleanup.name(),
            (None, None, Some(phase)) if shows_phase => phase.name(),
            (None, None, _) => return self.state.to_string(),
        };
        format!("{} ({word})", self.state)
    }
}

/// What has happened to the pull request of an item that awaits review.
fn follow_up_news(item: &Item) -> Option<String> {
    if item.state != State::AwaitingReview {
        return None;
    }
    if let Some(feedback) = &item.follow_up.pending {
        let summary = &feedback.complaint.summary;
        return Some(format!(
            "its pull request goes back to the agent when that can take it: {summary}"
        ));
    }
    item.follow_up.stuck.as_ref().map(|why| format!("its pull request needs you: {why}"))
}

fn holdup_of(item: &Item) -> Option<String> {
    let is_followed = matches!(item.state, State::Active | State::AwaitingReview);
    let holdup = item.follow_up.holdup.as_ref().filter(|_| is_followed && !item.awaits_fix());
    holdup.map(|holdup| holdup.words.clone())
}

impl View<'_> {
    pub(super) fn item(&self, item: Item, hold: Option<HoldReason>) -> Result<ItemView> {
        let session = if item.attempts > 0 { self.store.open_session_of(item.id)? } else { None };
        let session_mode = session.as_ref().map(|session| session.mode);
        let talk = match &session {
            Some(session) if item.state == State::Active && !session.is_unattended() => {
                Some(self.talk(&item, session)?)
            }
            _ => None,
        };
        let phase = match &talk {
            Some(talk) if talk.question.is_some() => Some(ShownPhase::Waiting),
            Some(_) => Some(ShownPhase::Working),
            None => item.build.is_unattended.then(|| ShownPhase::of_pipeline(&item)),
        };
        let Talk { question, mut verbs, screen, deferred_messages } = talk.unwrap_or_default();
        let deferred_messages = deferred_messages + item.follow_up.comments.len();
        let question = question.or_else(|| item.question().cloned());
        // One that waits beside its pull request has no place in the queue.
        let hold = hold.or_else(|| load::unanswered(&item));
        verbs.extend(Verb::offered(&item, session_mode));
        let holdup = holdup_of(&item);
        let news = follow_up_news(&item).or(holdup.clone());
        let is_last_pull_closed =
            item.pull_requests.last().is_some_and(|pull| pull.state == PullState::Closed);
        let checkout = item.checkout.as_ref();
        let worktree = checkout.filter(|checkout| {
            checkout.is_prepared() || item.state.is_finished() || checkout.path.exists()
        });
        let speckit = checkout.and_then(|checkout| checkout.speckit.as_ref()?.reached.as_ref());
        let may_be_merging = item.build.phase == Phase::Merging || item.build.landing.is_some();
        let merge_queue_place =
            if may_be_merging { merge_queue::place_of(self.ctx, &item)? } else { None };
        Ok(ItemView {
            merge_queue_place,
            id: item.id,
            source: item.source,
            state: item.state,
            verbs,
            hold: hold.as_ref().map(|held| held.hold),
            holdup,
            reopened: None,
            checks: item.own_pull(PullState::Open).and(item.follow_up.checks),
            retry_discards: item.build.failed_tip.is_some(),
            has_report: item.state == State::AwaitingReview && item.build.dialogue.has_reported,
            failure_reason: if item.state == State::Failed { item.reason.clone() } else { None },
            has_news: news.is_some()
                || (item.state == State::AwaitingReview && is_last_pull_closed),
            branch: checkout.map(|checkout| checkout.branch.clone()),
            worktree_path: worktree.map(|checkout| checkout.path.clone()),
            base_commit: checkout.map(|checkout| checkout.base_commit.clone()),
            cleanup_state: item.cleanup_state(),
            cleanup_reason: item.cleanup.as_ref().map(|cleanup| cleanup.reason().into()),
            phase,
            question_id: question.as_ref().map(Question::id),
            question,
            deferred_messages,
            screen,
            speckit_phase: speckit.map(|(step, _)| step.name()),
            held: item.held,
            kept: item.kept,
            attempts: item.attempts,
            strikes: item.build.strikes,
            live: session.is_some(),
            listens: session_mode == Some(Mode::Interactive),
            simulated: item.level.is_simulated(),
            created_at: item.created_at,
            changed_at: item.changed_at,
            reason: hold.map(|held| held.reason).or(news).or(item.reason),
            pull_requests: item.pull_requests,
            repo_key: item.repo_key,
            reference: item.reference,
            title: item.title,
            url: item.url,
        })
    }

    fn talk(&self, item: &Item, session: &Session) -> Result<Talk> {
        let Activity { question, input, .. } = Activity::of(self.ctx, item, session)?;
        let deferred_messages = keyboard::count_deferred(self.ctx, session)?;
        let Some(question) = question else {
            return Ok(Talk { deferred_messages, ..Talk::default() });
        };
        let mut verbs = Vec::new();
        if let Input::Dialog(keys) = input
            && question.kind != QuestionKind::Message
            && keyboard::presses_keys(self.ctx, session)
        {
            verbs.extend(keys.approve.map(|_| Verb::Approve));
            verbs.push(Verb::Deny);
        }
        let screen = screen::last_lines(self.ctx, session, SCREEN_LINES)?;
        Ok(Talk { question: Some(question), verbs, screen, deferred_messages })
    }

    /// What keeps a ready item from starting.
    pub fn hold_of(&self, item: &Item) -> Result<Option<HoldReason>> {
        if item.state != State::Ready {
            return Ok(None);
        }
        let queue = queue::all(&self.ctx.at(item.level))?;
        Ok(queue.into_iter().find(|place| place.item.id == item.id).and_then(|place| place.hold))
    }

    /// What would keep a stopped item from being resumed.
    pub fn hold_on_resuming(&self, item: &Item) -> Result<Option<Hold>> {
        if !item.state.is_stopped() {
            return Ok(None);
        }
        let load = queue::load(&self.ctx.at(item.level), std::slice::from_ref(item))?;
        Ok(load.hold_on_going_on(item).map(|held| held.hold))
    }

    /// The item whose agent has waited longest, or else the only one that runs.
    pub fn likeliest_to_attach(&self) -> Result<Item> {
        let mut live = Vec::new();
        for (_, item) in self.store.open_sessions_with_items()? {
            if self.shows(item.level) {
                live.push(self.item(item, None)?);
            }
        }
        let waiting = live.iter().filter_map(|item| Some((item.question.as_ref()?.since, item.id)));
        match (waiting.min(), &live[..]) {
            (Some((_, id)), _) => self.store.item(id),
            (None, [only]) => self.store.item(only.id),
            (None, []) => refuse!(NoSession, "no agent is running; `robot-army why` says why not"),
            (None, _) => {
                let ids: Vec<String> = live.iter().map(|item| item.id.to_string()).collect();
                Err(misuse!("no agent waits for you, so say which to join: {}", ids.join(", ")))
            }
        }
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
            let reopened = self.reopened(&item)?;
            let asked = self.store.at(item.level).note_on::<AskedTask>(&id.to_string())?;
            let task = item.text.clone().or(asked.map(|asked| asked.0));
            let race = self.race_of(&item)?;
            let evidence = item.build.evidence.clone();
            let item = ItemView { reopened, ..self.item(item, hold)? };
            let port = match &item.worktree_path {
                Some(worktree) if worktree.exists() => self.store.port_block_of(worktree)?,
                _ => None,
            };
            let refused_hosts = match &item.worktree_path {
                Some(worktree) => SandboxDir::of(worktree)?.refusals()?,
                None => Vec::new(),
            };
            Ok(ItemDetail {
                refused_hosts,
                item,
                port,
                sessions,
                task,
                words: self.store.words_of(id)?,
                evidence,
                race,
            })
        })
    }

    /// An attempt goes on in a new cycle after a failure that was not its own.
    pub(super) fn race_of(&self, item: &Item) -> Result<Option<Race>> {
        for (age, cycle) in self.store.cycles_of(item.id)?.into_iter().rev().enumerate() {
            let was_cut_short = matches!(cycle.class, Some(Class::Env | Class::Harness));
            if age > 0 && !was_cut_short {
                break;
            }
            if cycle.race.is_some() {
                return Ok(cycle.race);
            }
        }
        Ok(None)
    }

    fn reopened(&self, item: &Item) -> Result<Option<Reopened>> {
        if item.state != State::Done {
            return Ok(None);
        }
        let key = ReopenedItems::key(item.source, &item.repo_key);
        let note: ReopenedItems = self.store.at(item.level).note_on(&key)?.unwrap_or_default();
        if note.labelled_anew.iter().any(|(id, _)| *id == item.id) {
            return Ok(Some(Reopened::LabelledAnew));
        }
        Ok(note.all.contains(&item.id).then_some(Reopened::Merely))
    }
}
