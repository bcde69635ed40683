//! `doctor --try`: a repository's steps and gates, run on its base, each as a check with its time.

use std::path::Path;

use anyhow::Result;

use super::doctor::Check;
use crate::model::fault::Code;
use crate::model::repo::Repo;
use crate::model::text;
use crate::ops::Ctx;
use crate::ops::workspace::trial::{Tried, try_base};
use crate::ports::git::folders;

/// It runs after the gates, to see what they and the steps have left for git to find.
const LIST_CHANGES: &str = "git status --porcelain --untracked-files=normal";

/// `target` is a key, or a path in a clone. `show` is told of each step and gate as it begins.
pub fn try_repo(ctx: &Ctx, target: &str, show: &dyn Fn(&str)) -> Result<Vec<Check>> {
    let repo = find(ctx, target)?;
    let gates = &ctx.config.of(&repo.key).build.gates;
    let commands = [gates.as_slice(), &[LIST_CHANGES.into()]].concat();
    let show_the_users = |name: &str| {
        if !name.contains(LIST_CHANGES) {
            show(name);
        }
    };
    let mut checks = match try_base(ctx, &repo, &commands, &show_the_users) {
        Ok(tried) => checks_of(tried, ctx.config.post_create(&repo.key).len() + gates.len()),
        Err(error) if Code::Busy.is_behind(&error) => return Err(error),
        Err(error) => vec![Check::of("scratch worktree", Err(error))],
    };
    if gates.is_empty() {
        let advice = format!(
            "there are none to try; set gates under [build], or let `robot-army onboard {} \
             --adopt` look for some",
            text::command_line(&[&repo.key])
        );
        checks.push(Check::warning("gates", advice));
    }
    let report = ctx.report.take();
    for warning in report.warnings {
        checks.push(Check::warning("scratch worktree", warning));
    }
    for change in report.changes {
        checks.push(Check::of("scratch worktree", Ok(change)));
    }
    for check in &mut checks {
        check.detail = ctx.log.scrub(&check.detail);
    }
    Ok(checks)
}

fn find(ctx: &Ctx, target: &str) -> Result<Repo> {
    if let Some(repo) = ctx.store.find_repo(target)? {
        return Ok(repo);
    }
    let Some(top) = folders::checkout_around(Path::new(target)) else {
        return ctx.store.repo(target);
    };
    match ctx.store.repos()?.into_iter().find(|repo| repo.path == top) {
        Some(repo) => Ok(repo),
        None => refuse!(
            NotOnboarded,
            "{} is not onboarded; see `robot-army repos`, or run `robot-army onboard {}`",
            top.display(),
            text::command_line(&[top.to_string_lossy()])
        ),
    }
}

/// The first `configured` are the user's. After a step that failed, there are fewer.
fn checks_of(tried: Vec<Tried>, configured: usize) -> Vec<Check> {
    let mut tried = tried.into_iter();
    let mut checks: Vec<Check> = tried.by_ref().take(configured).map(timed_check).collect();
    checks.extend(tried.next().and_then(|listing| check_leftovers(listing.outcome)));
    checks
}

fn timed_check(Tried { name, took, outcome }: Tried) -> Check {
    let check = Check::of(name, outcome.map(|_| "passed".into()));
    Check { seconds: Some(took.as_secs_f64()), ..check }
}

fn check_leftovers(listing: Result<String>) -> Option<Check> {
    let listing = match listing {
        Ok(listing) => listing,
        Err(error) => return Some(Check::warning("leftovers", format!("not known: {error:#}"))),
    };
    let entries = listing.lines().filter_map(|line| line.trim_start().split_once(' '));
    let paths: Vec<String> = entries.map(|(_, path)| path.trim_start().into()).collect();
    let advice = format!(
        "the steps or gates change {}; that is delivered as an agent's work if a step does it, or \
         if the agent runs the same command as the gate; commit it, or have git ignore it",
        text::some_of(&paths)
    );
    (!paths.is_empty()).then(|| Check::warning("leftovers", advice))
}
