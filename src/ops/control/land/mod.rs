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
use crate::model::repo::Repo;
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
        let target = target_of(ctx, &workspace.repo, &workspace.item, order.merge);
        let shown = change_of(&workspace, order.change)?;
        detail["change"] = json!(shown.id);
        (order.confirm)(&question(&workspace, &shown, order)?)?;

        // The question may have stood for a long time.
        let _keyboard = keyboard_of_idle_agent(ctx, &workspace.item, session.as_ref())?;
        change_of(&workspace, Some(&shown.id))?;
        if target == Target::OpenPull {
            return pull::land(&mut workspace);
        }
        work::deliver(&mut workspace, target)
    })?;
    // Its slot is wanted for the next item.
    if let Some(session) = ctx.store.open_session_of(seen.id)? {
        sessions::retire_if_idle(ctx, &ctx.store.item(seen.id)?, &session)?;
    }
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

fn target_of(ctx: &Ctx, repo: &Repo, item: &Item, merge: bool) -> Target {
    if item.own_pull(PullState::Open).is_some() {
        return Target::OpenPull;
    }
    let wants_pull = matches!(ctx.config.of(&repo.key).build.deliver, None | Some(Deliver::Pr));
    if wants_pull && repo.has_forge() && !merge { Target::Configured } else { Target::Base }
}

/// What landing the item would do, as in `Merge it into main`. `merge` is as in `Order`.
pub fn what_it_does(ctx: &Ctx, item: &Item, merge: bool) -> Result<String> {
    let repo = ctx.store.repo(&item.repo_key)?;
    let base = ctx.config.base(&repo).0;
    Ok(match (item.own_pull(PullState::Open), target_of(ctx, &repo, item, merge)) {
        (Some(pull), _) => format!("Land it through pull request #{}", pull.number),
        (None, Target::Base) => format!("Merge it into {base}"),
        (None, _) => format!("Open a pull request against {base}"),
    })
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

fn question(workspace: &Workspace, change: &Diff, order: &Order) -> Result<Question> {
    let Workspace { ctx, item, .. } = workspace;
    let asked = what_it_does(ctx, item, order.merge)?;
    let stat = diff::stat(&change.files);
    Ok(Question::yes_or_no(format!("{item}: {}\n{stat}{asked}?", item.title)))
}
