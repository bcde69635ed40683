//! Telling the user of a trouble: once when it needs a person or has lasted, and once at its end.

use anyhow::Result;

use crate::model::message::{Notice, NoticeKind};
use crate::model::time::{Time, brief};
use crate::model::trouble::{Scope, Trouble};
use crate::ops::{Ctx, lifecycle};

/// Tells of each trouble that is alarming by now, unless that has been done.
pub fn tell_all(ctx: &Ctx, kind: NoticeKind) -> Result<()> {
    for seen in ctx.store.own_troubles()? {
        if is_to_be_told(ctx, &seen, kind) {
            ctx.store.write(|| match ctx.store.trouble(&seen.subject)? {
                Some(trouble) => tell(ctx, trouble, kind),
                None => Ok(()),
            })?;
        }
    }
    Ok(())
}

pub(super) fn tell_if_due(ctx: &Ctx, trouble: Trouble) -> Result<()> {
    tell(ctx, trouble, NoticeKind::Failure)
}

fn is_to_be_told(ctx: &Ctx, trouble: &Trouble, kind: NoticeKind) -> bool {
    trouble.told_as.is_none()
        && trouble.is_alarming(*ctx.config.health.max_age_seconds, Time::now())
        && (kind == NoticeKind::Health || ctx.config.notifications.events.contains(&kind))
        && !ctx.ports.channels().is_empty()
}

fn tell(ctx: &Ctx, mut trouble: Trouble, kind: NoticeKind) -> Result<()> {
    if !is_to_be_told(ctx, &trouble, kind) {
        return Ok(());
    }
    trouble.told_as = Some(kind);
    ctx.store.save_trouble(&trouble)?;
    let title = format!("Trouble with {} on {}", trouble.subject.name, ctx.config.machine());
    let detail = format!("{}\n\n{}", trouble.message, trouble.remedy);
    lifecycle::notify_on(ctx, &ctx.ports.channels(), notice(&trouble, kind, title, detail))
}

pub(super) fn tell_of_end(ctx: &Ctx, trouble: &Trouble, reason: &str) -> Result<()> {
    let Some(kind) = trouble.told_as else { return Ok(()) };
    let name = &trouble.subject.name;
    let title = format!("The trouble with {name} on {} is over", ctx.config.machine());
    let lasted = brief(Time::now().since(trouble.since));
    let detail = format!("After {lasted}, {reason}. The cause was {}.", trouble.cause);
    lifecycle::notify_on(ctx, &ctx.ports.channels(), notice(trouble, kind, title, detail))
}

fn notice(trouble: &Trouble, kind: NoticeKind, title: String, detail: String) -> Notice {
    let is_repos = trouble.subject.part.scope() == Scope::Repo;
    let repo_key = is_repos.then(|| trouble.subject.name.clone());
    Notice { kind, repo_key, title, detail, ..Notice::default() }
}
