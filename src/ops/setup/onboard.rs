//! Approving a repository: where its clone is, where that leads, and which agent settings it
//! carries.

use std::path::Path;

use anyhow::Result;
use serde_json::json;

use super::inspect::{base_revision, inspect};
use super::propose::{self, Offer};
use super::target::Target;
use super::{backlog, doctor};
use crate::audit::Record;
use crate::model::backlog::LARGEST_FILE;
use crate::model::notes::{PostsAllComments, ReadsEveryRow};
use crate::model::repo::{self, Repo};
use crate::model::text;
use crate::model::trouble::Part;
use crate::ops::{Confirm, Ctx, Question, trouble};
use crate::ports::forge;
use crate::ports::git::{filters, folders};
use crate::ports::speckit::{self, Numbering};
use crate::store::anomalies::AnomalyKind;

const LARGEST_SETTING_SHOWN: usize = 1 << 20;

const NUMBERING_WARNING: &str = "\nWarning: agents that work at once would give their Spec Kit \
                                 features the same number. Set \"feature_numbering\": \
                                 \"timestamp\" in .specify/init-options.json.\n";

pub struct Approval<'a> {
    /// The user means to approve settings that have changed.
    pub reapprove: bool,
    /// The user wants the proposed steps and gates written into the config.
    pub adopt: bool,
    /// Nobody will read the question.
    pub unattended: bool,
    pub confirm: Confirm<'a>,
}

/// `target` is a repository's key or a clone's path. With none, it is the clone that we are in.
pub fn onboard(ctx: &Ctx, target: Option<&str>, approval: &Approval) -> Result<(Repo, Offer)> {
    let Target { key, path } = Target::of(ctx, target)?;
    let target = target.unwrap_or(&key);
    ctx.log.act(Record::new("repo.onboard").repo(&key), |detail| {
        if let Some(path) = &path {
            refuse_subfolder(path)?;
        }
        if !repo::is_key(&key) {
            refuse!(
                MalformedKey,
                "\"{target}\" is neither owner/name nor the path of a clone, nor FORGE:owner/name"
            );
        }
        let known = ctx.store.find_repo(&key)?;
        if let Some(known) = &known
            && approval.reapprove
        {
            end_compromise(ctx, known, approval.confirm)?;
        }
        let repo = inspect(ctx, &key, path, known.as_ref(), detail)?;
        let is_onboarded = known.is_some();
        let posts_all = !is_onboarded || ctx.store.note_on::<PostsAllComments>(&key)?.is_some();
        let changed =
            known.map(|known| known.changed_settings(&repo.fingerprint)).unwrap_or_default();
        if approval.unattended && !approval.reapprove && !changed.is_empty() {
            refuse!(
                UnapprovedCommittedSettings,
                "the agent settings have changed ({}); read them, then add --reapprove",
                text::some_of(&changed)
            );
        }

        let commit = base_revision(ctx, &repo)?;
        let problems = filter_problems(ctx, &repo, &commit)?;
        let numbering = speckit::numbering(&repo.path)?;
        detail["speckit"] = json!(numbering.is_some());
        detail["speckit_numbering"] = json!(numbering);
        let mut question =
            describe(ctx, &repo) + &describe_settings(ctx, &repo, &commit, &changed)?;
        if numbering.is_some_and(|numbering| numbering != Numbering::Timestamp) {
            question += NUMBERING_WARNING;
        }
        question += &backlog::to_agree_to(ctx, &repo, &commit, is_onboarded)?.describe();
        let mut offer = propose::offer(ctx, &repo, &commit)?;
        question += &offer.describe(&repo);
        let adopts = approval.adopt && !offer.proposal.is_empty();
        let also = if adopts { ", and write these settings into the config" } else { "" };
        (approval.confirm)(&Question::yes_or_no(format!("{question}\nTrust {}{also}?", repo.key)))?;
        // First, so that no item starts without its steps.
        if adopts {
            offer.adopt(ctx, &repo)?;
        }

        ctx.store.write(|| {
            ctx.store.forget_notes_on(&repo.key)?;
            if posts_all && repo.has_forge() {
                ctx.store.set_note_on(&repo.key, &PostsAllComments(true))?;
            }
            ctx.store.set_note_on(&repo.key, &ReadsEveryRow(true))?;
            trouble::end(ctx, &Part::Settings.of(&repo.key), "the settings are approved")?;
            trouble::make_all_due(ctx)?;
            ctx.store.save_repo(&repo)
        })?;
        ctx.tell(format!(
            "{} is onboarded. Next: {}, and run `robot-army run`.",
            repo.key,
            next_step(ctx, &repo)
        ));
        if let Some(outcome) = offer.outcome(ctx, &repo, approval.adopt) {
            ctx.tell(outcome);
        }
        for problem in problems {
            ctx.warn(problem);
        }
        if let Some(advice) = doctor::missing_trust(ctx, &repo)? {
            ctx.warn(advice);
        }
        Ok((repo, offer))
    })
}

/// The clone around it is not taken instead: that may be a whole home folder.
fn refuse_subfolder(path: &Path) -> Result<()> {
    if let Some(top) = folders::checkout_around(path)
        && top != path
    {
        refuse!(
            NoClone,
            "{} is a folder inside the clone at {}; to approve all of that, run `robot-army \
             onboard {}`",
            path.display(),
            top.display(),
            text::command_line(&[top.to_string_lossy()])
        );
    }
    Ok(())
}

/// Git is not run in a compromised clone until this has been answered.
fn end_compromise(ctx: &Ctx, repo: &Repo, confirm: Confirm) -> Result<()> {
    if ctx.store.anomaly(AnomalyKind::Compromised, &repo.key)?.is_none() {
        return Ok(());
    }
    confirm(&Question::yes_or_no(format!(
        "Have you checked the hooks and the git config of {}, and are they yours?",
        repo.path.display()
    )))?;
    ctx.ports.git(repo).unseal()?;
    ctx.store.set_anomaly(AnomalyKind::Compromised, &repo.key, None)?;
    Ok(())
}

fn next_step(ctx: &Ctx, repo: &Repo) -> String {
    match forge::account_of(&ctx.config, &repo.key) {
        Some(account) => format!("give one of your issues the label {}", account.settings.label),
        None => {
            format!(
                "add a task with `robot-army new`, or commit a Todo row to {}",
                ctx.config.backlog(repo).unwrap_or_default()
            )
        }
    }
}

fn describe(ctx: &Ctx, repo: &Repo) -> String {
    let mut trackers = Vec::new();
    if let Some(account) = forge::account_of(&ctx.config, &repo.key) {
        trackers.push(format!(
            "issues by {} labelled {}",
            account.settings.author, account.settings.label
        ));
    }
    if let Some(file) = ctx.config.backlog(repo) {
        trackers.push(format!("Todo rows of {file}"));
    }
    let worker = &ctx.config.of(&repo.key).worker;
    let how =
        if ctx.ports.spawner().is_strict(&repo.key) { "in the strict sandbox" } else { "as you" };
    let mut text = format!(
        "{}\n  clone   {}\n  remote  {}\n  base    {}\n  work    {}\n  agent   {} ({}), running \
         {how}\n",
        repo.key,
        repo.path.display(),
        describe_remotes(repo),
        ctx.config.base(repo).0,
        trackers.join(", and "),
        worker.agent,
        worker.mode
    );
    // An origin that is only a digest names no repository.
    if let Some(origin) = &repo.origin
        && origin.contains('/')
        && !repo.has_forge()
    {
        text += &format!(
            "The issues of {origin} will NOT be read; for those, onboard it as owner/name.\n"
        );
    }
    text
}

fn describe_remotes(repo: &Repo) -> String {
    let base = repo.remote.as_deref().unwrap_or("none");
    let Some(own) = &repo.push_remote else { return base.into() };
    // An origin that is only a digest names no repository.
    let places = own.origins.iter().filter(|origin| origin.contains('/'));
    let places: String = places.map(|origin| format!(" ({origin})")).collect();
    format!("{base}\n  push    {}{places}", own.name)
}

/// What would keep worktrees from holding the real files, or the backlog from being read.
fn filter_problems(ctx: &Ctx, repo: &Repo, commit: &str) -> Result<Vec<String>> {
    let git = ctx.ports.git(repo);
    let mut problems = git.filter_problems(commit)?;
    // One that is too large is for poll to report.
    if let Some(file) = ctx.config.backlog(repo)
        && let Ok(Some(content)) = git.committed(commit, file, LARGEST_FILE)
        && let Some(filter) = filters::stored_by(&content)
    {
        problems.push(format!(
            "{file} is stored by {filter}, so its rows cannot be read; leave it out in \
             .gitattributes, and commit it again"
        ));
    }
    Ok(problems)
}

/// Each committed agent setting, whole.
fn describe_settings(ctx: &Ctx, repo: &Repo, commit: &str, changed: &[String]) -> Result<String> {
    if repo.fingerprint.is_empty() {
        return Ok("It has no committed agent settings.\n".into());
    }
    let git = ctx.ports.git(repo);
    let mut text = String::new();
    for path in repo.fingerprint.keys() {
        let content = git.committed(commit, path, LARGEST_SETTING_SHOWN)?.unwrap_or_default();
        let mark = if changed.contains(path) { ", CHANGED since you approved it" } else { "" };
        let content = String::from_utf8_lossy(&content);
        text += &format!("\nAgents will run what {path} says{mark}:\n{}\n", content.trim_end());
    }
    Ok(text)
}
