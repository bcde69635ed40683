//! `land`: delivering an item's work on a person's word. It calls no agent.
//!
//! It holds the item's lock throughout, and the keyboard of an agent that is still there, so nothing
//! of ours changes the worktree between what is shown and what is landed.

mod pull;
mod work;

use anyhow::Result;
use serde_json::json;

use crate::audit::Record;
use crate::model::build::Deliver;
use crate::model::diff::{self, Diff};
use crate::model::item::{Item, PullState};
use crate::ops::land::Target;
use crate::ops::sessions::keyboard::Keyboard;
use crate::ops::workspace::Workspace;
use crate::ops::workspace::diff::{Work, has_worktree};
use crate::ops::{Confirm, Ctx, Question, claims, outbox, sessions};
use crate::schedule::verbs::Verb;
use crate::store::sessions::Session;

pub struct Order<'a> {
    /// Into the base, even where a pull request would be opened.
    pub merge: bool,
    /// The id of the change that the person has read, if they have given it.
    pub change: Option<&'a str>,
    pub confirm: Confirm<'a>,
    /// Is given a line for each thing that happens.
    pub show: &'a dyn Fn(&str),
}

pub fn land(ctx: &Ctx, seen: &Item, order: &Order) -> Result<()> {
    let ctx = &ctx.about(seen);
    let record = Record::new("land").item(seen.id).target(seen);
    ctx.log.act(record.with(json!({"by": ctx.log.component})), |detail| {
        sessions::settled(ctx, seen)?;
        let _lock = ctx.lock_item(seen)?;
        let item = ctx.store.item(seen.id)?;
        let session = ctx.store.open_session_of(item.id)?;
        Verb::Land.check(&item, session.as_ref().map(|session| session.mode))?;
        keyboard_of_idle_agent(ctx, &item, session.as_ref())?;

        let mut workspace = open(ctx, item, order)?;
        let target = target_of(&workspace, order);
        let shown = change_of(&workspace, order.change)?;
        detail["change"] = json!(shown.id);
        (order.confirm)(&question(&workspace, &shown, target))?;

        // The question may have stood for a long time.
        let _keyboard = keyboard_of_idle_agent(ctx, &workspace.item, session.as_ref())?;
        change_of(&workspace, Some(&shown.id))?;
        if target == Target::OpenPull {
            return pull::land(&mut workspace);
        }
        work::deliver(&mut workspace, target)
    })?;
    claims::maintain_or_warn(ctx, seen);
    outbox::deliver(ctx)
}

/// `None` if it has no session.
fn keyboard_of_idle_agent<'a>(
    ctx: &Ctx,
    item: &Item,
    session: Option<&'a Session>,
) -> Result<Option<Keyboard<'a>>> {
    let Some(session) = session else { return Ok(None) };
    match Keyboard::if_listening(ctx, item, session)? {
        Some(keyboard) => Ok(Some(keyboard)),
        None => refuse!(
            LiveSession,
            "the agent on {item} has not finished its turn; wait for it, answer what `robot-army \
             show {0}` says that it asks, or stop it with `robot-army cancel {0}`",
            item.id
        ),
    }
}

fn open<'a>(ctx: &'a Ctx, item: Item, order: &Order<'a>) -> Result<Workspace<'a>> {
    if !item.checkout.as_ref().is_some_and(has_worktree) {
        refuse!(
            NoWork,
            "{item} has no worktree to land from; `robot-army restore {}` brings back one that was \
             removed",
            item.id
        );
    }
    let workspace = Workspace::open(ctx, item, None, order.show)?;
    let is_ours = workspace.item.build.landing.is_some();
    if workspace.git.is_merging()? || (workspace.git.is_rebasing()? && !is_ours) {
        return Err(work::not_landed(
            &workspace.item,
            "a merge or a rebase in its worktree is unfinished",
            "",
        ));
    }
    Ok(workspace)
}

fn target_of(workspace: &Workspace, order: &Order) -> Target {
    if workspace.item.own_pull(PullState::Open).is_some() {
        return Target::OpenPull;
    }
    let wants_pull = matches!(workspace.settings().build.deliver, None | Some(Deliver::Pr));
    if wants_pull && workspace.repo.has_forge() && !order.merge {
        Target::Configured
    } else {
        Target::Base
    }
}

/// Refuses if there is none, or if it is not the one with the id `expected`.
fn change_of(workspace: &Workspace, expected: Option<&str>) -> Result<Diff> {
    let Workspace { ctx, item, .. } = workspace;
    let change = Work::required(ctx, item)?.diff()?;
    if expected.is_some_and(|id| id != change.id) {
        refuse!(
            ChangeDiffers,
            "the work on {item} has changed since it was shown; read it again with `robot-army diff \
             {}`",
            item.id
        );
    }
    // A landing that was killed may have reached the base already.
    if change.files.is_empty() && item.build.landing.is_none() {
        refuse!(
            NoWork,
            "{item} changes nothing, so there is nothing to land; `robot-army abandon {}` gives it up",
            item.id
        );
    }
    Ok(change)
}

fn question(workspace: &Workspace, change: &Diff, target: Target) -> Question {
    let item = &workspace.item;
    let base = workspace.base();
    let asked = match item.own_pull(PullState::Open) {
        Some(pull) => format!("Land it through pull request #{}?", pull.number),
        None if target == Target::Base => format!("Merge it into {base}?"),
        None => format!("Open a pull request against {base}?"),
    };
    Question::yes_or_no(format!("{item}: {}\n{}{asked}", item.title, diff::stat(&change.files)))
}
