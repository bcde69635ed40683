//! Turning a pull request's conflict, failed checks and reviews into feedback for its agent.
//!
//! An event is marked as handled in the transaction that queues its feedback, so it is acted on
//! once. Only the words of the author and of trusted logins reach an agent.

use anyhow::Result;
use serde_json::json;

use crate::audit::Record;
use crate::model::build::{Complaint, ComplaintKind};
use crate::model::follow::{
    BOT_SUFFIX, Check, CheckState, Feedback, PullStatus, Review, telling_part,
};
use crate::model::item::change::PullChange;
use crate::model::item::{Item, State};
use crate::model::thread::{self, Comment};
use crate::model::time::Time;
use crate::ops::{Ctx, lifecycle};
use crate::ports::forge;

const MOST_LOGS: usize = 5;

/// A conflict goes first, since a rebase makes the checks run again.
pub fn queue_if_any(ctx: &Ctx, item: &Item, pull: &PullStatus) -> Result<()> {
    let event = format!("conflict:{}:{}", pull.head, pull.base_head);
    let has_new_conflict = pull.is_mergeable == Some(false) && item.follow_up.is_new(&event);
    if has_new_conflict && ctx.config.of(&item.repo_key).follow_up.conflicts {
        if item.follow_up.may_rebase(Time::now()) {
            return queue_rebase(ctx, item, pull, event);
        }
        let why = "it conflicts with its base again, and has been rebased three times in a day";
        lifecycle::leave_to_user(ctx, item, why)?;
    }
    queue_checks_and_reviews(ctx, item, pull)
}

/// A forge does not count a request in words as one, so it is for us to hold the merge.
pub fn has_unmet_request(ctx: &Ctx, item: &Item, pull: &PullStatus) -> bool {
    let is_unmet = |review: &Review| {
        item.follow_up.stuck.is_some() || item.follow_up.is_new(&review_event(review))
    };
    pull.requests_in_words().any(|review| is_trusted(ctx, item, &review.author) && is_unmet(review))
}

pub fn is_trusted(ctx: &Ctx, item: &Item, login: &str) -> bool {
    let account = forge::account_of(&ctx.config, &item.repo_key);
    let trusted = &ctx.config.of(&item.repo_key).follow_up.trusted;
    // A bot may be named with its suffix or without.
    let names = [login, login.trim_end_matches(BOT_SUFFIX)];
    account.is_some_and(|account| account.is_author(login))
        || trusted.iter().any(|trusted| names.iter().any(|name| trusted.eq_ignore_ascii_case(name)))
}

/// The new reviews of trusted people that ask for something. A bot's mere comment does if it has
/// remarks on lines.
fn new_requests<'a>(ctx: &Ctx, item: &Item, pull: &'a PullStatus) -> Result<Vec<&'a Review>> {
    let counts = |review: &&Review| {
        ctx.config.of(&item.repo_key).follow_up.reviews
            && is_trusted(ctx, item, &review.author)
            && !review.is_edited_by_another
            && item.follow_up.is_new(&review_event(review))
    };
    let mut requests: Vec<&Review> =
        pull.requests_for_changes().chain(pull.requests_in_words()).filter(counts).collect();
    for remark in pull.remarks_of_bots().filter(counts) {
        if requests.iter().any(|request| request.id == remark.id) {
            continue;
        }
        if line_comments(ctx, item, pull, remark)?.is_empty() {
            ctx.store.change_item(item.id, PullChange::Handled(review_event(remark)))?;
        } else {
            requests.push(remark);
        }
    }
    Ok(requests)
}

fn review_event(review: &Review) -> String {
    thread::review_event(&review.id)
}

fn check_event(pull: &PullStatus, check: &Check) -> String {
    format!("check:{}:{}", pull.head, check.name)
}

fn queue(ctx: &Ctx, item: &Item, events: Vec<String>, feedback: Feedback) -> Result<()> {
    ctx.store.write(|| {
        let detail = json!({"cause": feedback.complaint.kind, "events": events});
        ctx.log.event(Record::new("follow_up.queued").item(item.id).with(detail))?;
        ctx.tell(format!("{item} goes back: {}", feedback.complaint.summary));
        ctx.store.change_item(item.id, PullChange::FeedbackQueued { events, feedback })?;
        Ok(())
    })
}

fn queue_rebase(ctx: &Ctx, item: &Item, pull: &PullStatus, event: String) -> Result<()> {
    let summary = format!(
        "it conflicts with {0}. Fetch, rebase onto {0}, and push with --force-with-lease",
        pull.base
    );
    let feedback = Feedback {
        complaint: Complaint::new(ComplaintKind::Conflict, summary),
        head: Some(pull.head.clone()),
        is_rebase: item.build.is_unattended || is_all_pushed(ctx, item, pull)?,
    };
    queue(ctx, item, vec![event], feedback)
}

/// What someone has left uncommitted or unpushed, or is still working on, is not ours to rebase and
/// push.
fn is_all_pushed(ctx: &Ctx, item: &Item, pull: &PullStatus) -> Result<bool> {
    let Some(checkout) = &item.checkout else { return Ok(false) };
    if checkout.branch != pull.branch {
        return Ok(false);
    }
    let git = ctx.ports.git(&ctx.store.repo(&item.repo_key)?);
    if item.state != State::AwaitingReview || !git.survey(&checkout.path)?.uncommitted.is_empty() {
        return Ok(false);
    }
    git.at_push_remote().fetch(&checkout.branch)?;
    let Some(tip) = git.tip(&checkout.branch)? else { return Ok(true) };
    Ok(git.count_only_here(&tip, std::slice::from_ref(&pull.head))? == 0)
}

fn queue_checks_and_reviews(ctx: &Ctx, item: &Item, pull: &PullStatus) -> Result<()> {
    let settings = &ctx.config.of(&item.repo_key).follow_up;
    let follow_up = &item.follow_up;
    let mut checks: Vec<&Check> = pull.checks.iter().collect();
    checks.retain(|check| settings.ci && check.state == CheckState::Failed);
    let is_red = !checks.is_empty();
    checks.retain(|check| follow_up.is_new(&check_event(pull, check)));
    let reviews = new_requests(ctx, item, pull)?;

    let Some(complaint) = complaint_of(&checks, &reviews) else {
        let is_our_last_push =
            item.state == State::AwaitingReview && item.build.pushed.as_ref() == Some(&pull.head);
        if is_red && is_our_last_push {
            let why = "its checks still fail, and the agent has changed nothing";
            lifecycle::leave_to_user(ctx, item, why)?;
        }
        return Ok(());
    };
    if follow_up.rounds >= *settings.max_rounds {
        // A remark holds up no merge, and would otherwise be read again on every pass.
        for remark in reviews.iter().filter(|review| review.is_bot && review.approves.is_none()) {
            ctx.store.change_item(item.id, PullChange::Handled(review_event(remark)))?;
        }
        let why = format!(
            "{}, and it has gone back {} times already (max_rounds)",
            complaint.summary, follow_up.rounds
        );
        return lifecycle::leave_to_user(ctx, item, &why);
    }

    let mut evidence = String::new();
    for review in &reviews {
        evidence += &describe_review(ctx, item, pull, review)?;
    }
    evidence += &describe_failures(ctx, &item.repo_key, &checks)?;
    let mut events: Vec<String> = checks.iter().map(|check| check_event(pull, check)).collect();
    events.extend(reviews.iter().map(|review| review_event(review)));
    let feedback = Feedback {
        complaint: complaint.showing(ctx.log.scrub(&evidence)),
        // A review's request outlasts the head that it was made on.
        head: reviews.is_empty().then(|| pull.head.clone()),
        is_rebase: false,
    };
    queue(ctx, item, events, feedback)
}

fn complaint_of(checks: &[&Check], reviews: &[&Review]) -> Option<Complaint> {
    let (kind, summary) = match (checks, reviews) {
        ([], []) => return None,
        (_, []) => (ComplaintKind::Checks, "its checks have failed"),
        ([], _) => (ComplaintKind::Review, "a review asks for changes"),
        (_, _) => (ComplaintKind::Review, "its checks have failed, and a review asks for changes"),
    };
    Some(Complaint::new(kind, summary))
}

fn describe_review(ctx: &Ctx, item: &Item, pull: &PullStatus, review: &Review) -> Result<String> {
    let mut told = format!("Review by {}:\n{}\n", review.author, review.body);
    for comment in line_comments(ctx, item, pull, review)? {
        told += &format!("{}\n", comment.words());
    }
    Ok(told + "\n")
}

/// Those that may reach the agent.
fn line_comments(
    ctx: &Ctx,
    item: &Item,
    pull: &PullStatus,
    review: &Review,
) -> Result<Vec<Comment>> {
    let thread = ctx.ports.forge_of(&item.repo_key)?.thread(&item.repo_key, pull.number)?;
    let mut lines =
        thread.review(&review.id).map(|written| written.lines.clone()).unwrap_or_default();
    lines.retain(Comment::is_authors_own);
    // Copilot signs its reviews and their comments with different names.
    lines.retain(|line| is_trusted(ctx, item, &line.author) || (review.is_bot && line.is_bot));
    Ok(lines)
}

/// Each failed check's name, with the part of its log that tells why.
pub fn describe_failures(ctx: &Ctx, repo_key: &str, checks: &[&Check]) -> Result<String> {
    let mut told = String::new();
    for (place, check) in checks.iter().enumerate() {
        let log = match check.job {
            Some(job) if place < MOST_LOGS => {
                ctx.ports.forge_of(repo_key)?.check_log(repo_key, job)?
            }
            _ => None,
        };
        let log = log.map_or("Its log is not to be had.\n".into(), |log| telling_part(&log));
        told += &format!("The check \"{}\" failed. {}\n{log}\n", check.name, check.summary);
    }
    Ok(told)
}
