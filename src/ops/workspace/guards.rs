//! What must be true before anything is removed. Each refusal names what it saw.

use std::path::Path;

use anyhow::Result;

use super::destroy::{Save, Target, destroy};
use crate::model::item::{Pull, PullState};
use crate::model::repo::Repo;
use crate::model::text;
use crate::ops::Ctx;
use crate::ports::forge;
use crate::ports::git::survey::Survey;
use crate::ports::git::{Destruction, Git};
use crate::sys::{files, process};

pub fn nobody_works_in(ctx: &Ctx, repo: &Repo, worktree: &Path) -> Result<()> {
    let mut workers = files::optional(process::working_in(worktree))?.unwrap_or_default();
    if !ctx.config.pre_remove(&repo.key).is_empty() {
        // A server that one step started would keep the step that stops it from ever running.
        workers.retain(|worker| !ctx.ports.spawner().is_from_a_step(*worker, worktree));
    }
    if !workers.is_empty() {
        let workers: Vec<String> = workers
            .iter()
            .map(|worker| format!("{} (pid {})", worker.name(), worker.pid))
            .collect();
        refuse!(
            LiveWorker,
            "a process is working in the worktree: {}; end it, or have it leave",
            text::some_of(&workers)
        );
    }
    Ok(())
}

/// Refuses what not even a rescue would make safe to remove.
pub fn survey(git: &Git, worktree: &Path) -> Result<Survey> {
    match git.record_of(worktree)? {
        None if worktree.exists() => refuse!(
            NotAWorktree,
            "{} is no worktree of {}; look at it, and remove it by hand",
            worktree.display(),
            git.folder.display()
        ),
        Some(record) if record.join("locked").exists() => refuse!(
            WorkOnlyHere,
            "the worktree is locked; `git worktree unlock {}` frees it",
            worktree.display()
        ),
        _ => {}
    }
    let survey = git.survey(worktree)?;
    survey.refuse_inner_work()?;
    Ok(survey)
}

pub fn nothing_only_here(survey: &Survey) -> Result<()> {
    if !survey.uncommitted.is_empty() {
        refuse!(
            WorkOnlyHere,
            "the worktree has uncommitted work: {}; commit it, or use `robot-army worktree remove \
             --force`",
            text::some_paths(&survey.uncommitted)
        );
    }
    if survey.has_detached_commits {
        refuse!(
            WorkOnlyHere,
            "the worktree's HEAD has commits that are on no branch; make one there, or use \
             `robot-army worktree remove --force`"
        );
    }
    Ok(())
}

/// Refuses, and keeps the branch, unless its work is elsewhere. The remote is asked,
/// because what the clone remembers of it may be out of date.
pub fn delete_branch_if_elsewhere(ctx: &Ctx, target: Target, pulls: &[Pull]) -> Result<()> {
    let repo = target.repo;
    let branch = &target.checkout.branch;
    let git = ctx.ports.git(repo);
    let Some(tip) = git.tip(branch)? else { return Ok(()) };
    let merged: Vec<&Pull> = pulls.iter().filter(|pull| pull.state == PullState::Merged).collect();
    if merged.is_empty()
        && let Some(closed) = pulls.iter().find(|pull| pull.ours && pull.state == PullState::Closed)
        && !is_on_base(ctx, repo, &tip)?
    {
        refuse!(Unmerged, "pull request #{} was closed without being merged", closed.number);
    }
    if !merged.iter().any(|pull| pull.head == tip) {
        commits_are_elsewhere(ctx, repo, &merged, branch, &tip)?;
    }
    destroy(
        ctx,
        target,
        Destruction::DeleteBranch { tip: &tip },
        Save::AllBut(std::slice::from_ref(&tip)),
    )
}

/// Whether the base has the work of `tip`, as when someone took it there by hand.
fn is_on_base(ctx: &Ctx, repo: &Repo, tip: &str) -> Result<bool> {
    let git = ctx.ports.git(repo);
    let base = ctx.config.base(repo).0;
    git.fetch_quietly(base)?;
    git.is_copied_to(tip, &git.base_commit(base)?)
}

/// Refuses unless the remote or the base has every commit of `tip`, or a copy of it.
fn commits_are_elsewhere(
    ctx: &Ctx,
    repo: &Repo,
    merged: &[&Pull],
    branch: &str,
    tip: &str,
) -> Result<()> {
    let git = ctx.ports.git(repo);
    let base = ctx.config.base(repo).0;
    git.fetch_quietly(base)?;
    let own = git.at_push_remote();
    own.fetch_objects(&format!("refs/heads/{branch}"))?;
    let mut elsewhere = Vec::new();
    for pull in merged {
        git.fetch_objects(&forge::pull_ref(pull.number))?;
        elsewhere.push(pull.head.clone());
    }
    for (_, commit) in own.remote_refs("refs/heads/")? {
        elsewhere.push(commit);
    }
    let base_commit = git.base_commit(base)?;
    elsewhere.push(base_commit.clone());

    let count = git.count_only_here(tip, &elsewhere)?;
    if count > 0 && !git.is_copied_to(tip, &base_commit)? {
        refuse!(
            Unpushed,
            "{count} of its commits are neither on the remote nor on {base}; push or merge them"
        );
    }
    Ok(())
}
