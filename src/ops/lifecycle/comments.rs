//! Deciding to say something on an item's issue. Call these inside the transaction that makes it
//! true, so that it is posted once.

use anyhow::Result;

use crate::model::follow::Comments;
use crate::model::item::Item;
use crate::model::message::Message;
use crate::model::notes::PostsAllComments;
use crate::model::question::{Question, QuestionKind};
use crate::model::quote::quoted;
use crate::model::text;
use crate::model::thread::PREFIX;
use crate::ops::Ctx;
use crate::sys::{env, random};

/// In characters. Three of these fit into a description, of which GitHub takes 65,536.
const LONGEST_QUOTE: usize = 18_000;

/// A repository that was onboarded before there was a choice gets no more comments than it did then.
pub fn policy(ctx: &Ctx, repo_key: &str) -> Result<Comments> {
    if let Some(chosen) = ctx.config.of(repo_key).follow_up.comments {
        return Ok(chosen);
    }
    let posts_all = ctx.store.note_on::<PostsAllComments>(repo_key)?.is_some();
    Ok(if posts_all { Comments::All } else { Comments::Start })
}

/// An agent's words as a block that may be published: without secrets or this machine's folders.
pub fn quote(ctx: &Ctx, item: &Item, words: &str) -> String {
    let mut words = ctx.log.scrub(words);
    if let Some(checkout) = &item.checkout {
        let worktree = checkout.path.display().to_string();
        words = words.replace(&format!("{worktree}/"), "").replace(&worktree, ".");
    }
    if env::home().parent().is_some() {
        words = words.replace(&format!("{}/", env::home().display()), "~/");
    }
    let start = text::head(&words, LONGEST_QUOTE);
    if start.len() == words.len() {
        return quoted(start);
    }
    format!("{}\n`robot-army show {}` has the rest.\n", quoted(start), item.id)
}

/// Its marker is the question's id, by which the answer is known to come after it.
pub fn post_question(ctx: &Ctx, item: &Item, question: &Question) -> Result<()> {
    let quote = quote(ctx, item, &question.text);
    let body = match question.kind {
        QuestionKind::Message => format!(
            "The agent has a question{}:\n\n{quote}\nYour next comment here is the answer. \
             To add to it later, begin a comment with `{PREFIX}`.",
            about_part(item)
        ),
        QuestionKind::Plan => format!(
            "The agent has a plan{}:\n\n{quote}\nComment `{PREFIX} approve`, and nothing more, to have it \
             built. Any other comment of yours has it revised.",
            about_part(item)
        ),
        // Only the person at the machine may allow something there.
        QuestionKind::Permission => return Ok(()),
    };
    post(ctx, item, body, question.id())
}

pub fn post_report(ctx: &Ctx, item: &Item, report: &str) -> Result<()> {
    let body = format!(
        "The agent has changed nothing, and reports{}:\n\n{}\nA comment that begins with `{PREFIX}` \
         reaches it.",
        about_part(item),
        quote(ctx, item, report)
    );
    post(ctx, item, body, random::hex()?)
}

/// `parts` has a line for each.
pub fn post_split(ctx: &Ctx, item: &Item, parts: &[String]) -> Result<()> {
    let body = format!(
        "The agent finds this too big{}, so it is built in these parts, one after another:\n\n{}",
        about_part(item),
        quote(ctx, item, &parts.join("\n"))
    );
    post(ctx, item, body, random::hex()?)
}

/// The reason stays on this machine, since it quotes programs' output and names local files.
pub(super) fn post_failure(ctx: &Ctx, item: &Item) -> Result<()> {
    let is_tried_again =
        ctx.store.own_troubles()?.iter().any(|trouble| trouble.has_failed(item.id));
    if is_tried_again {
        return Ok(());
    }
    let body = format!(
        "The work{} has failed, and robot-army has stopped it. On `{}`, `robot-army why {2}` says \
         why, and `robot-army retry {2}` tries again.",
        about_part(item),
        ctx.config.machine(),
        item.id
    );
    post(ctx, item, body, random::hex()?)
}

fn about_part(item: &Item) -> String {
    match item.build.part_of {
        Some(_) => format!(" on part {}", item.reference),
        None => String::new(),
    }
}

fn post(ctx: &Ctx, item: &Item, body: String, marker: String) -> Result<()> {
    let Some(number) = item.home_issue() else { return Ok(()) };
    if policy(ctx, &item.repo_key)? == Comments::Start {
        return Ok(());
    }
    let comment = Message::Comment { repo_key: item.repo_key.clone(), number, body };
    ctx.store.post_marked(Some(item.id), comment, marker)
}
