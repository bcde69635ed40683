//! The `post_create` steps. Each can be run again on a worktree that it has already been run on.

use std::io;
use std::os::unix::fs::symlink;
use std::path::Path;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use serde_json::json;

use super::place_of;
use crate::audit::Record;
use crate::config::values::Action;
use crate::model::item::{Checkout, Item};
use crate::model::repo::Repo;
use crate::model::text;
use crate::ops::Ctx;
use crate::ports::spawn::{Finished, Workplace};
use crate::sys::files;

const OUTPUT_KEPT: usize = 1500;

pub fn run(ctx: &Ctx, repo: &Repo, item: &Item, checkout: &Checkout) -> Result<()> {
    let start = Instant::now();
    if item.killed_preparations > 0 {
        // What the killed one started would race with this.
        ctx.ports.spawner().end_stray_steps(&checkout.path)?;
    }
    let place = place_of(repo, item, checkout);
    for (number, step) in (1..).zip(ctx.config.post_create(&repo.key)) {
        let own_limit =
            **step.timeout.as_ref().unwrap_or(&ctx.config.hooks.default_timeout_seconds);
        let time_left =
            ctx.config.daemon.dispatching_max_age_seconds.saturating_sub(start.elapsed());
        let (kind, what) = match &step.action {
            Action::Run(line) => ("run", line),
            Action::Link(path) => ("link", path),
            Action::Copy(path) => ("copy", path),
        };
        let record =
            Record::new("hook.step").item(item.id).with(json!({"step": number, kind: what}));
        let done = ctx.log.act(record, |_| match &step.action {
            Action::Run(line) => run_line(ctx, place, line, own_limit.min(time_left)),
            Action::Link(path) => bring(ctx, place, path, |from, to| symlink(from, to)),
            Action::Copy(path) => bring(ctx, place, path, files::copy),
        });
        done.with_context(|| {
            format!("post_create step {number} ({kind} {})", text::one_line(what))
        })?;
    }
    Ok(())
}

fn run_line(ctx: &Ctx, place: Workplace, line: &str, timeout: Duration) -> Result<()> {
    let Finished { end, output } = ctx.ports.spawner().run_step(place, line, timeout)?;
    let output = text::clean(&ctx.log.scrub(&output));
    ensure!(end.is_success(), "it {end}\n{}", text::tail(output.trim(), OUTPUT_KEPT));
    Ok(())
}

/// Brings a path of the clone into the worktree, where git is to ignore it.
fn bring(
    ctx: &Ctx,
    place: Workplace,
    path: &str,
    how: fn(&Path, &Path) -> io::Result<()>,
) -> Result<()> {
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
    Ok(())
}
