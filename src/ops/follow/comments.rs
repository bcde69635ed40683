//! Reading what people have written to an item's agent, on its issue and its pull request.
//!
//! A comment is marked as handled in the transaction that keeps its words with the item, so it is
//! obeyed once. `model::thread` says which comments count.

use std::time::Duration;

use anyhow::Result;
use serde_json::json;

use super::feedback::is_trusted;
use crate::audit::Record;
use crate::model::item::change::PullChange;
use crate::model::item::{Item, PullState, State};
use crate::model::question::QuestionKind;
use crate::model::thread::{Intent, Request, Thread};
use crate::model::time::Time;
use crate::ops::{Ctx, converse, reply};

/// A forge tells the time of a comment in whole seconds.
const PRECISION: Duration = Duration::from_secs(1);

/// The issue and the pull request on which its agent can be reached.
pub fn threads_of(item: &Item) -> [Option<u64>; 2] {
    let has_agent = item.attempts > 0 && item.build.children.is_empty();
    let is_under_way = State::IN_FLIGHT.contains(&item.state) || item.question().is_some();
    if !has_agent || !is_under_way {
        return [None; 2];
    }
    [item.home_issue(), item.own_pull(PullState::Open).map(|pull| pull.number)]
}

/// Takes in what is new, and gives the agent what it can have now. `activity` is of the threads that
/// `seen` had. Gives the item as that leaves it, if there was anything to do.
pub fn follow(ctx: &Ctx, seen: &Item, activity: String) -> Result<Option<Item>> {
    let numbers = threads_of(seen);
    let has_news = numbers != [None; 2] && !seen.follow_up.has_read(&activity);
    if !has_news && seen.follow_up.comments.is_empty() {
        return Ok(None);
    }
    if has_news {
        let forge = ctx.ports.forge_of(&seen.repo_key)?;
        let mut threads = Vec::new();
        for number in numbers.into_iter().flatten() {
            threads.push(forge.thread(&seen.repo_key, number)?);
        }
        ctx.store.write(|| take_in(ctx, &ctx.store.item(seen.id)?, &threads, activity))?;
    }
    converse::pass_on_comments(ctx, &ctx.store.item(seen.id)?)?;
    Ok(Some(ctx.store.item(seen.id)?))
}

fn take_in(ctx: &Ctx, item: &Item, threads: &[Thread], activity: String) -> Result<()> {
    if threads_of(item) == [None; 2] {
        return Ok(());
    }
    let trust = |login: &str| is_trusted(ctx, item, login);
    let obeyed_from = ctx.store.obeyed_from()?;
    let counts = |request: &Request| {
        item.follow_up.is_new(&request.event) && is_recent_enough(item, request, obeyed_from)
    };
    let answer = item.question().and_then(|question| {
        let answers = threads.iter().flat_map(|thread| thread.answers_to(question, &trust));
        answers.filter(counts).min_by_key(|answer| answer.at)
    });
    let mut others: Vec<Request> =
        threads.iter().flat_map(|thread| thread.requests(&trust)).collect();
    others.retain(|request| counts(request) && Some(request) != answer.as_ref());
    others.sort_by_key(|request| request.at);

    if let Some(answer) = &answer {
        take_answer(ctx, item, answer)?;
    }
    for request in &others {
        keep_for_agent(ctx, item, request)?;
    }
    ctx.store.change_item(item.id, PullChange::ActivityRead(activity))?;
    Ok(())
}

/// Nothing from before the upgrade is obeyed. A part of a split has from its parent what was said
/// before it was made.
fn is_recent_enough(item: &Item, request: &Request, obeyed_from: Time) -> bool {
    if item.created_at < obeyed_from {
        return request.at > obeyed_from;
    }
    let from = if item.build.part_of.is_some() { item.created_at } else { obeyed_from };
    request.at + PRECISION > from
}

fn take_answer(ctx: &Ctx, item: &Item, answer: &Request) -> Result<()> {
    mark_handled(ctx, item, answer, "comment.answer")?;
    let is_plan = item.question().is_some_and(|question| question.kind == QuestionKind::Plan);
    match &answer.intent {
        Intent::Approve if is_plan => reply::approve_plan(ctx, item.id)?,
        Intent::Approve => reply::tell(ctx, item.id, "I approve.")?,
        Intent::Say(words) => reply::tell(ctx, item.id, words)?,
    };
    ctx.tell(format!("{item} is answered by {}", answer.author));
    Ok(())
}

/// An approval counts only after its plan, so none is kept for a later one.
fn keep_for_agent(ctx: &Ctx, item: &Item, request: &Request) -> Result<()> {
    let Intent::Say(words) = &request.intent else {
        ctx.warn(format!("{} approves a plan of {item}, but none waited for that", request.author));
        return mark_handled(ctx, item, request, "comment.ignored");
    };
    mark_handled(ctx, item, request, "comment.kept")?;
    let message = format!("{} wrote:\n{}", request.author, ctx.log.scrub(words));
    ctx.store.change_item(item.id, PullChange::CommentKept(message))?;
    ctx.tell(format!("{item} has a comment from {}", request.author));
    Ok(())
}

fn mark_handled(ctx: &Ctx, item: &Item, request: &Request, action: &str) -> Result<()> {
    let detail = json!({"event": request.event, "author": request.author});
    ctx.log.event(Record::new(action).item(item.id).with(detail))?;
    ctx.store.change_item(item.id, PullChange::Handled(request.event.clone()))?;
    Ok(())
}
