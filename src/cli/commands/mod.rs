//! The verbs' handlers: each reads its call, asks `ops` or `view`, and words the answer. No rule
//! lives here, and no handler calls another file's; the few steps that they share are below.

pub mod add;
pub mod backlog;
pub mod build;
pub mod change;
pub mod control;
pub mod digest;
pub mod disk;
pub mod exec;
pub mod go;
pub mod lists;
pub mod log;
pub mod passes;
pub mod report;
pub mod setup;
pub mod show;
pub mod status;
pub mod waiting;
pub mod watch;
pub mod web;
pub mod wrappers;

use anyhow::{Context, Result};

use super::call::Call;
use super::output::{Reply, note};
use super::verbs::{INTERACTIVE, UNATTENDED};
use crate::audit::Component;
use crate::model::build::Mode;
use crate::model::fault::{Fault, Kind};
use crate::model::follow::Checks;
use crate::model::item::Item;
use crate::model::repo::Repo;
use crate::ops::Ctx;
use crate::ops::sessions::shown;
use crate::schedule::verbs::Verb;
use crate::view::View;
use crate::view::item::ItemView;

/// Runs an operation, and answers with what it reported.
fn operate(call: &Call, operation: impl FnOnce(&Ctx) -> Result<()>) -> Result<Reply> {
    let ctx = call.open()?;
    operation(&ctx)?;
    Reply::of(&ctx)
}

/// As `operate`, on the item that the call names.
fn on_item(call: &Call, operation: impl FnOnce(&Ctx, &Item) -> Result<()>) -> Result<Reply> {
    operate(call, |ctx| operation(ctx, &call.item(ctx)?))
}

/// As `on_item`, for every operand.
fn on_each_item(call: &Call, operation: impl Fn(&Ctx, &Item) -> Result<()>) -> Result<Reply> {
    on_each(call, |ctx, name| operation(ctx, &call.view(ctx).find(name)?))
}

/// As `operate`, once for each operand. Each is tried whatever became of the others, unless the user
/// interrupts, and the exit code is the highest.
fn on_each(call: &Call, operation: impl Fn(&Ctx, &str) -> Result<()>) -> Result<Reply> {
    if let [only] = &call.operands[..] {
        return operate(call, |ctx| operation(ctx, only));
    }
    let ctx = call.open()?;
    let mut highest = 0;
    for name in &call.operands {
        let Err(error) = operation(&ctx, name) else { continue };
        highest = highest.max(super::exit_code(&error));
        ctx.report.borrow_mut().errors.push(ctx.log.scrub(&format!("{error:#}")));
        if Fault::of(&error).is_some_and(|fault| fault.kind == Kind::Interrupted) {
            break;
        }
    }
    let reply = Reply::of(&ctx)?;
    Ok(Reply { code: reply.code.max(highest), ..reply })
}

/// As `operate`, for a pass, whose records are logged as the daemon's.
fn run_pass(call: &Call, pass: impl FnOnce(&Ctx) -> Result<()>) -> Result<Reply> {
    let ctx = call.open_as(Component::Daemon)?;
    pass(&ctx)?;
    Reply::of(&ctx)
}

/// The repository that is named, else the one that we are in, else the only one.
fn repo_meant(view: &View, named: Option<&str>) -> Result<Repo> {
    if let Some(key) = named {
        return view.store.repo(key);
    }
    if let Some(repo) = view.repo_at(&std::env::current_dir()?)? {
        return Ok(repo);
    }
    match &view.store.repos()?[..] {
        [] => refuse!(NotOnboarded, "no repository is onboarded; run `robot-army onboard` first"),
        [only] => Ok(only.clone()),
        _ => Err(misuse!("say which repository with --repo, or run this inside its clone")),
    }
}

fn mode_asked_for(call: &Call) -> Result<Option<Mode>> {
    match (call.has(INTERACTIVE), call.has(UNATTENDED)) {
        (true, true) => Err(misuse!("give either --interactive or --unattended, not both")),
        (true, false) => Ok(Some(Mode::Interactive)),
        (false, true) => Ok(Some(Mode::Unattended)),
        (false, false) => Ok(None),
    }
}

/// The operands as one text, or stdin if they are a dash.
fn words_from(operands: &[String]) -> Result<String> {
    let words = operands.join(" ");
    if words == "-" {
        return std::io::read_to_string(std::io::stdin()).context("cannot read stdin");
    }
    Ok(words)
}

/// Notes that the item's request has been put before the user. It is shown even if that cannot be
/// written, as on a full disk.
fn note_shown(ctx: &Ctx, item: &ItemView) {
    if let Some(question) = &item.question
        && let Err(error) = shown::note(ctx, item.id, question)
    {
        note(&format!("robot-army: cannot note that this request was shown: {error:#}"));
    }
}

/// The commands that answer the item's request, if it has one that they can.
fn ways_to_answer(item: &ItemView) -> Option<String> {
    let command = |verb: &Verb| match verb {
        Verb::Approve => Some(format!("`robot-army approve {}`", item.id)),
        Verb::Deny => Some(format!("`robot-army deny {} [TEXT]`", item.id)),
        Verb::Say if item.question.is_some() && !item.asks_permission() => {
            Some(format!("`robot-army say {} TEXT`", item.id))
        }
        _ => None,
    };
    joined(item.verbs.iter().filter_map(command), " or ")
}

/// What to run next for an item that needs the user.
fn next_command(item: &ItemView) -> Option<String> {
    let Some(ways) = ways_to_answer(item) else {
        return item.why().command.map(|command| format!("`{command}`"));
    };
    // An agent that has finished its work stays open, and waits like one that asks.
    let may_have_finished = item.listens && item.has_work() && !item.verbs.contains(&Verb::Deny);
    let verb = if item.checks == Some(Checks::Passed) { "land" } else { "diff" };
    Some(if may_have_finished {
        format!("{ways} or `robot-army {verb} {}`", item.id)
    } else {
        ways
    })
}

/// The parts as one text. `None` if that is empty, so that a field with no value is left out.
fn joined(parts: impl IntoIterator<Item = String>, separator: &str) -> Option<String> {
    let text = parts.into_iter().collect::<Vec<_>>().join(separator);
    if text.is_empty() { None } else { Some(text) }
}
