//! The user's steps: `post_create` once a worktree is made, and `pre_remove` before it goes. Each
//! can be run again on a worktree that it has already been run on.

use std::io;
use std::os::unix::fs::symlink;
use std::path::Path;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use serde_json::json;

use super::place_of;
use crate::audit::Record;
use crate::config::values::{Action, Step};
use crate::model::item::{Checkout, Item};
use crate::model::repo::Repo;
use crate::model::text;
use crate::ops::Ctx;
use crate::ports::spawn::{Finished, Workplace};
use crate::sys::job::End;
use crate::sys::{copy, files};

const OUTPUT_KEPT: usize = 1500;

names! { Hook { PostCreate = "post_create", PreRemove = "pre_remove" } }

/// Stops at the first step that fails.
pub fn post_create(ctx: &Ctx, repo: &Repo, item: &Item, checkout: &Checkout) -> Result<()> {
    let start = Instant::now();
    if item.killed_preparations > 0 {
        // What the killed one started would race with this.
        ctx.ports.spawner().end_stray_steps(&checkout.path)?;
    }
    let place = place_of(repo, item, checkout);
    for (number, step) in (1..).zip(ctx.config.post_create(&repo.key)) {
        let time_left =
            ctx.config.daemon.dispatching_max_age_seconds.saturating_sub(start.elapsed());
        run(ctx, place, Hook::PostCreate, number, step, time_left)
            .with_context(|| name(Hook::PostCreate, number, step))?;
    }
    Ok(())
}

/// A step that fails is a warning, and the next still runs: each may undo something else.
pub(super) fn pre_remove(ctx: &Ctx, place: Workplace) {
    for (number, step) in (1..).zip(ctx.config.pre_remove(&place.repo.key)) {
        if let Err(error) = run(ctx, place, Hook::PreRemove, number, step, Duration::MAX) {
            let step = name(Hook::PreRemove, number, step);
            ctx.warn(format!("{step} failed in {}: {error:#}", place.checkout.path.display()));
        }
    }
}

pub(super) fn name(hook: Hook, number: usize, step: &Step) -> String {
    let (kind, what) = step.action.as_written();
    format!("{hook} step {number} ({kind} {})", text::one_line(what))
}

/// Runs and logs one step, and gives the end of its output.
pub(super) fn run(
    ctx: &Ctx,
    place: Workplace,
    hook: Hook,
    number: usize,
    step: &Step,
    time_left: Duration,
) -> Result<String> {
    let own_limit = **step.timeout.as_ref().unwrap_or(&ctx.config.hooks.default_timeout_seconds);
    let limit = own_limit.min(time_left);
    let (kind, what) = step.action.as_written();
    let mut record =
        Record::new("hook.step").with(json!({"hook": hook, "step": number, kind: what}));
    record = match place.item_id {
        Some(id) => record.item(id),
        None => record.repo(&place.repo.key),
    };
    ctx.log.act(record, |_| {
        let spawner = ctx.ports.spawner();
        let finished = match (&step.action, hook) {
            (Action::Run(line), Hook::PostCreate) => spawner.run_post_create(place, line, limit)?,
            (Action::Run(line), Hook::PreRemove) => spawner.run_pre_remove(place, line, limit)?,
            (Action::Link(path), _) => bring(ctx, place, path, |from, to| symlink(from, to))?,
            (Action::Copy(path), _) => {
                bring(ctx, place, path, |from, to| copy::faithfully(from, to, limit))?
            }
        };
        output_of_success(ctx, &finished)
    })
}

/// The end of what it printed, without secrets. If it failed, that is in the error.
pub(super) fn output_of_success(ctx: &Ctx, Finished { end, output }: &Finished) -> Result<String> {
    let output = text::clean(&ctx.log.scrub(output));
    let tail = text::tail(output.trim(), OUTPUT_KEPT);
    ensure!(end.is_success() || !tail.is_empty(), "it {end}, and printed nothing");
    ensure!(end.is_success(), "it {end}\n{tail}");
    Ok(tail.into())
}

/// Brings a path of the clone into the worktree, where git is to ignore it.
fn bring(
    ctx: &Ctx,
    place: Workplace,
    path: &str,
    how: impl FnOnce(&Path, &Path) -> io::Result<()>,
) -> Result<Finished> {
    let from = place.repo.path.join(path);
    let to = place.checkout.path.join(path);
    ensure!(from.exists(), "the clone has no {}", from.display());
    // A committed link could lead the write anywhere, the user's own checkout included.
    let nearest_folder = to.ancestors().skip(1).find_map(|folder| folder.canonicalize().ok());
    let worktree = place.checkout.path.canonicalize()?;
    ensure!(
        nearest_folder.is_some_and(|folder| folder.starts_with(worktree)),
        "{path} leads out of the worktree"
    );
    if !files::is_real_folder(&to) {
        files::remove(&to)?;
    }
    files::make_folder(to.parent().unwrap_or(&to))?;
    how(&from.canonicalize()?, &to)?;

    let git = ctx.ports.git(place.repo).within(&place.checkout.path);
    if !git.ignore_here(path)? {
        ctx.warn(format!(
            "git could not be made to ignore {path} in {}; if no git is at work, remove {}",
            place.checkout.path.display(),
            git.common_folder()?.join("config.lock").display()
        ));
    }
    Ok(Finished { end: End::Exited(0), output: String::new() })
}
