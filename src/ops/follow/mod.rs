//! Seeing our pull requests through to the merge. An event is marked as handled in the transaction
//! that queues its feedback, so it is acted on once. Dispatch then starts the fix, within the caps.

pub mod base;
mod merge;
pub mod others;

use anyhow::Result;
use serde_json::json;

use super::Ctx;
use super::control::talk;
use crate::audit::Record;
use crate::model::build::Complaint;
use crate::model::follow::{Check, CheckState, Feedback, PullStatus, Review, telling_part};
use crate::model::item::{Item, State};
use crate::model::message::NoticeKind;
use crate::model::time::Time;
use crate::store::sessions::Session;
use crate::sys::random;

const MOST_LOGS: usize = 5;

/// Acts on the item's open pull request. Gives the item as that leaves it.
pub fn act_on_pull(ctx: &Ctx, item: Item, pull: &PullStatus) -> Result<Item> {
    if !matches!(item.state, State::Active | State::AwaitingReview)
        || item
            .build
            .attempt
            .as_ref()
            .is_some_and(|attempt| item.state == State::Active || attempt.feedback.is_some())
    {
        return Ok(item);
    }
    let is_moot =
        |feedback: &mut Feedback| feedback.head.as_ref().is_some_and(|head| *head != pull.head);
    let item = ctx.store.update_item(item.id, |item| {
        if let Some(moot) = item.follow_up.pending.take_if(is_moot)
            && !moot.is_rebase
        {
            item.follow_up.rounds = item.follow_up.rounds.saturating_sub(1);
        }
    })?;
    ctx.store.note_checks(item.id, verdict_of(&pull.checks))?;
    if item.follow_up.pending.is_none() && !notice_conflict(ctx, &item, pull)? {
        notice_feedback(ctx, &item, pull)?;
    }
    let item = ctx.store.item(item.id)?;
    if ctx.view().pause()?.is_some() || item.held || ctx.store.repo(&item.repo_key)?.held {
        return Ok(item);
    }
    let session = ctx.store.open_session_of(item.id)?;
    let is_waiting = |session: &Option<Session>| match session {
        Some(session) => anyhow::Ok(ctx.view().activity(&item, session)?.is_waiting),
        None => Ok(true),
    };
    match (&item.follow_up.pending, session) {
        (Some(feedback), Some(session)) if ctx.view().takes_a_message(&item, &session)? => {
            ctx.store.write(|| {
                let record = Record::new("follow_up.typed")
                    .item(item.id)
                    .with(json!({"cause": feedback.complaint.cause}));
                ctx.log.event(record)?;
                talk::leave_message(ctx, &item, &session, &feedback.told(&random::hex()?))?;
                ctx.store.update_item(item.id, |item| item.follow_up.pending = None)
            })
        }
        (None, session) if is_waiting(&session)? && !has_unmet_request(ctx, &item, pull) => {
            merge::if_ready(ctx, item, pull)
        }
        _ => Ok(item),
    }
}

/// Whether the checks are green. `None` while there are none, or they are undecided.
fn verdict_of(checks: &[Check]) -> Option<bool> {
    if checks.iter().any(|check| check.state == CheckState::Failed) {
        return Some(false);
    }
    let have_passed = checks.iter().all(|check| check.state == CheckState::Passed);
    (have_passed && !checks.is_empty()).then_some(true)
}

fn is_trusted(ctx: &Ctx, item: &Item, login: &str) -> bool {
    let author = ctx.config.github.iter().map(|github| &github.author);
    let others = &ctx.config.of(&item.repo_key).follow_up.trusted;
    author.chain(others).any(|trusted| trusted.eq_ignore_ascii_case(login))
}

fn review_event(review: &Review) -> String {
    format!("review:{}", review.id)
}

/// GitHub does not count a request in words as standing, so it is for us to hold the merge.
fn has_unmet_request(ctx: &Ctx, item: &Item, pull: &PullStatus) -> bool {
    pull.requests_in_words().any(|review| {
        is_trusted(ctx, item, &review.author)
            && (item.follow_up.stuck.is_some() || item.follow_up.is_new(&review_event(review)))
    })
}

fn queue(ctx: &Ctx, item: &Item, events: Vec<String>, feedback: Feedback) -> Result<()> {
    ctx.store.write(|| {
        let record = Record::new("follow_up.queued")
            .item(item.id)
            .with(json!({"cause": feedback.complaint.cause, "events": events}));
        ctx.log.event(record)?;
        ctx.tell(format!("{item} goes back: {}", feedback.complaint.summary));
        ctx.store.update_item(item.id, |item| {
            item.follow_up.handle(events);
            item.follow_up.rounds += usize::from(feedback.complaint.cause != "conflict");
            (item.follow_up.pending, item.follow_up.stuck) = (Some(feedback), None);
        })?;
        Ok(())
    })
}

/// Leaves the item to the user, who is told once.
pub(super) fn give_up(ctx: &Ctx, item: &Item, why: &str) -> Result<()> {
    ctx.store.write(|| {
        if ctx.store.item(item.id)?.follow_up.stuck.is_some() {
            return Ok(());
        }
        ctx.store.update_item(item.id, |item| item.follow_up.stuck = Some(ctx.log.scrub(why)))?;
        let record = Record::new("follow_up.gave_up").item(item.id).with(json!({"reason": why}));
        ctx.log.event(record)?;
        ctx.tell(format!("{item} needs you: {why}"));
        ctx.notify_about(
            item,
            NoticeKind::NeedsInput,
            &format!("Its pull request needs you: {why}"),
        )
    })
}

/// Says whether it queued a rebase.
fn notice_conflict(ctx: &Ctx, item: &Item, pull: &PullStatus) -> Result<bool> {
    let event = format!("conflict:{}:{}", pull.head, pull.base_head);
    let mut follow_up = item.follow_up.clone();
    if pull.is_mergeable != Some(false)
        || !ctx.config.of(&item.repo_key).follow_up.conflicts
        || !follow_up.is_new(&event)
    {
        return Ok(false);
    }
    if !follow_up.may_rebase(Time::now()) {
        return give_up(
            ctx,
            item,
            "it conflicts with its base again, and has been rebased three times in a day",
        )
        .map(|()| false);
    }
    // What someone has left uncommitted or unpushed there is not ours to rebase and push.
    let git = ctx.ports.git(&ctx.store.repo(&item.repo_key)?);
    let checkout = item.checkout.clone().unwrap_or_default();
    let is_rebase = item.build.is_unattended
        || (item.state == State::AwaitingReview
            && git.survey(&checkout.path)?.uncommitted.is_empty()
            && {
                git.fetch(&checkout.branch)?;
                git.tip(&checkout.branch)?
                    .map(|tip| git.count_only_here(&tip, std::slice::from_ref(&pull.head)))
                    .transpose()?
                    .unwrap_or(0)
                    == 0
            });
    let summary = format!(
        "it conflicts with {0}. Fetch, rebase onto {0}, and push with --force-with-lease",
        pull.base
    );
    let complaint = Complaint { cause: "conflict".into(), summary, ..Complaint::default() };
    ctx.store.write(|| {
        ctx.store.update_item(item.id, |item| item.follow_up.rebases = follow_up.rebases)?;
        queue(
            ctx,
            item,
            vec![event],
            Feedback { complaint, head: Some(pull.head.clone()), is_rebase },
        )
        .map(|()| true)
    })
}

fn notice_feedback(ctx: &Ctx, item: &Item, pull: &PullStatus) -> Result<()> {
    let settings = &ctx.config.of(&item.repo_key).follow_up;
    let check_event = |check: &Check| format!("check:{}:{}", pull.head, check.name);
    let red: Vec<&Check> = pull
        .checks
        .iter()
        .filter(|check| settings.ci && check.state == CheckState::Failed)
        .collect();
    let checks: Vec<&Check> =
        red.iter().copied().filter(|check| item.follow_up.is_new(&check_event(check))).collect();
    let reviews: Vec<&Review> = pull
        .requests_for_changes()
        .chain(pull.requests_in_words())
        .filter(|review| {
            settings.reviews
                && is_trusted(ctx, item, &review.author)
                && item.follow_up.is_new(&review_event(review))
        })
        .collect();
    let (cause, summary) = match (checks.is_empty(), reviews.is_empty()) {
        (true, true)
            if !red.is_empty()
                && item.state == State::AwaitingReview
                && item.build.pushed.as_ref() == Some(&pull.head) =>
        {
            return give_up(ctx, item, "its checks still fail, and the agent has changed nothing");
        }
        (true, true) => return Ok(()),
        (false, true) => ("checks", "its checks have failed"),
        (true, false) => ("review", "a review asks for changes"),
        (false, false) => ("review", "its checks have failed, and a review asks for changes"),
    };
    if item.follow_up.rounds >= *settings.max_rounds {
        return give_up(
            ctx,
            item,
            &format!(
                "{summary}, and it has gone back {} times already (max_rounds)",
                item.follow_up.rounds
            ),
        );
    }
    let github = ctx.ports.github()?;
    let mut evidence = String::new();
    for review in &reviews {
        let comments = github
            .line_comments(&item.repo_key, pull.number, &review.id)?
            .into_iter()
            .filter(|(author, _)| is_trusted(ctx, item, author));
        evidence += &format!(
            "Review by {}:\n{}\n{}\n",
            review.author,
            review.body,
            comments.map(|(_, comment)| comment + "\n").collect::<String>()
        );
    }
    evidence += &failures(ctx, &item.repo_key, &checks)?;
    let events = checks
        .into_iter()
        .map(check_event)
        .chain(reviews.iter().map(|review| review_event(review)))
        .collect();
    let complaint = Complaint {
        cause: cause.into(),
        summary: summary.into(),
        evidence: ctx.log.scrub(&evidence),
        conflicts_with: None,
    };
    queue(
        ctx,
        item,
        events,
        Feedback {
            complaint,
            head: reviews.is_empty().then(|| pull.head.clone()),
            is_rebase: false,
        },
    )
}

/// Each failed check's name, with the telling part of its log.
fn failures(ctx: &Ctx, repo_key: &str, checks: &[&Check]) -> Result<String> {
    let mut told = String::new();
    for (place, check) in checks.iter().enumerate() {
        let log = check
            .job
            .filter(|_| place < MOST_LOGS)
            .map(|job| ctx.ports.github()?.job_log(repo_key, job))
            .transpose()?
            .flatten();
        told += &format!(
            "The check \"{}\" failed. {}\n{}\n",
            check.name,
            check.summary,
            log.map_or("Its log is not to be had.\n".into(), |log| telling_part(&log))
        );
    }
    Ok(told)
}
