//! Trying a repository's steps and gates on its base, in a scratch worktree that belongs to no item.
//!
//! One trial runs in a repository at a time, always in the same folder, so each clears up after one
//! that was killed.

use std::time::{Duration, Instant};

use anyhow::{Context, Result};

use super::destroy::{Owner, Save, Target, destroy};
use super::steps::{self, Hook};
use crate::audit::Record;
use crate::config::AgentSpec;
use crate::model::item::Checkout;
use crate::model::repo::Repo;
use crate::model::{naming, text};
use crate::ops::Ctx;
use crate::ops::integrity::{self, clones};
use crate::ports::git::Destruction;
use crate::ports::spawn::Workplace;
use crate::sys::lock::Lock;

/// Stands in the place of an item's ref.
const REFERENCE: &str = "try";

/// A step or a gate that has run.
pub struct Tried {
    /// As in "post_create step 1 (run npm ci)" or "gate `npm test`".
    pub name: String,
    pub took: Duration,
    /// The end of its output. If it failed, the error says how, and then has that.
    pub outcome: Result<String>,
}

/// Runs the `post_create` steps and, if they all pass, every one of `gates`. `show` is given the
/// name of each as it begins. A `pre_remove` step that fails is a warning in the report.
pub fn try_base(
    ctx: &Ctx,
    repo: &Repo,
    gates: &[String],
    show: &dyn Fn(&str),
) -> Result<Vec<Tried>> {
    let lock = ctx.config.state.lock(format_args!("try-{}", text::digest(&repo.key)));
    let Some(_alone) = Lock::try_take(&lock)? else {
        refuse!(Busy, "another command is trying {}; try again when it has ended", repo.key);
    };
    clones::verify(ctx, repo)?;
    let checkout = Checkout {
        path: naming::worktrees_of(&ctx.config.paths.worktree_root, &repo.key).join(".try.tmp"),
        base_commit: integrity::fetch_base(ctx, repo)?,
        ..Checkout::default()
    };
    let place = Workplace { repo, item_id: None, reference: REFERENCE, checkout: &checkout };
    let record = Record::new("worktree.try").repo(&repo.key).target(checkout.path.display());
    ctx.log.act(record, |_| {
        ctx.ports.spawner().end_stray_gates(&checkout.path)?;
        if checkout.path.exists() {
            remove(ctx, place)?;
        }
        ctx.ports.git(repo).add_scratch_worktree(&checkout)?;
        let tried = run_all(ctx, place, gates, show);
        remove(ctx, place)?;
        Ok(tried)
    })
}

/// Runs git and each of these agents in the strict sandbox, on the base. No step runs.
pub fn try_sandbox(ctx: &Ctx, repo: &Repo, agents: &[AgentSpec]) -> Result<()> {
    clones::verify(ctx, repo)?;
    super::scratch::with_base(ctx, repo, "sandbox", |checkout| {
        let spawner = ctx.ports.spawner();
        let place = Workplace { repo, item_id: None, reference: REFERENCE, checkout };
        let state = text::command_line(&[ctx.config.state.database().to_string_lossy()]);
        let line = format!("git status --short && ! ls {state} 2>/dev/null");
        steps::output_of_success(ctx, &spawner.run_gate(place, None, &line)?)
            .with_context(|| format!("`{line}` fails inside"))?;
        for spec in agents {
            if let Some(finished) = spawner.run_version(place, spec)? {
                steps::output_of_success(ctx, &finished).with_context(|| {
                    format!("{} fails inside; add what it needs to read under [sandbox]", spec.name)
                })?;
            }
        }
        Ok(())
    })
}

fn run_all(ctx: &Ctx, place: Workplace, gates: &[String], show: &dyn Fn(&str)) -> Vec<Tried> {
    let timed = |name: String, work: &dyn Fn() -> Result<String>| {
        show(&name);
        let start = Instant::now();
        let outcome = work();
        Tried { name, took: start.elapsed(), outcome }
    };
    let mut all = Vec::new();
    let mut time_left = *ctx.config.daemon.dispatching_max_age_seconds;
    for (number, step) in (1..).zip(ctx.config.post_create(&place.repo.key)) {
        let run = || steps::run(ctx, place, Hook::PostCreate, number, step, time_left);
        let tried = timed(steps::name(Hook::PostCreate, number, step), &run);
        time_left = time_left.saturating_sub(tried.took);
        let has_failed = tried.outcome.is_err();
        all.push(tried);
        if has_failed {
            return all;
        }
    }
    for gate in gates {
        let run =
            || steps::output_of_success(ctx, &ctx.ports.spawner().run_gate(place, None, gate)?);
        all.push(timed(format!("gate `{}`", text::one_line(gate)), &run));
    }
    all
}

fn remove(ctx: &Ctx, Workplace { repo, checkout, .. }: Workplace) -> Result<()> {
    let target = Target { repo, owner: Owner::NoItem { reference: REFERENCE }, checkout };
    destroy(ctx, target, Destruction::RemoveWorktree, Save::WhatIsLost)?;
    // Nobody will come back to stop a server that a step has left.
    ctx.ports.spawner().end_stray_steps(&checkout.path)
}
