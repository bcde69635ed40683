//! Gathering what goes into a prompt, for a dispatch and for a preview alike.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use serde_json::json;

use crate::audit::Record;
use crate::model::build::Mode;
use crate::model::build::role_prompts::TaskPrompts;
use crate::model::item::{Item, Source};
use crate::model::prompt::{Delivery, Prompt};
use crate::model::repo::{self, Repo};
use crate::model::task::Task;
use crate::model::{backlog, naming};
use crate::ops::{Ctx, source};
use crate::sys::{files, random};

/// `folder` is the checkout whose own files are read.
pub(in crate::ops) fn compose(
    ctx: &Ctx,
    item: &Item,
    branch: &str,
    task: &Task,
    folder: &Path,
    delivery: Delivery,
) -> Result<TaskPrompts> {
    let instructions =
        if folder.exists() { files::read_inside(folder, ".claude/robot-army.md")? } else { None };
    let speckit = ctx.view().speckit(&item.repo_key, folder);
    let record = Record::new("speckit.detect").with(json!(speckit));
    ctx.log.event(if item.id == 0 { record.repo(&item.repo_key) } else { record.item(item.id) })?;
    let prompt = Prompt {
        speckit: speckit.guidance,
        instructions: instructions.as_deref().filter(|text| !text.trim().is_empty()),
        delivery: ctx.ports.delivery(delivery),
        repo_key: &item.repo_key,
        branch,
        task,
        is_issue: item.source == Source::GitHub,
    };
    let nonce = random::hex()?;
    let secrets = ctx.log.secrets.borrow();
    Ok(TaskPrompts {
        prompt: secrets.hide(&prompt.compose(&nonce)),
        wanted: secrets.hide(&prompt.task_section(&nonce)),
    })
}

pub(super) fn delivery(repo: &Repo, mode: Mode) -> Delivery {
    if repo.is_on_github() && mode == Mode::Interactive { Delivery::Push } else { Delivery::Commit }
}

/// The prompt that a dispatch would compose, and the folder that it was read from. It creates
/// nothing.
pub fn preview(ctx: &Ctx, repo_key: &str, reference: &str) -> Result<(String, PathBuf)> {
    let record = Record::new("prompt.preview").entity("issue", format!("{repo_key}#{reference}"));
    let result = compose_preview(ctx, repo_key, reference);
    match &result {
        Ok((_, folder)) => {
            ctx.log.event(record.with(
                json!({"read_from": folder, "delivery": ctx.ports.delivery(Delivery::Push)}),
            ))?
        }
        Err(error) => ctx
            .log
            .error(record.with(json!({"refused": true, "cause": "issue_unavailable"})), error)?,
    }
    result
}

fn compose_preview(ctx: &Ctx, repo_key: &str, reference: &str) -> Result<(String, PathBuf)> {
    let malformed = || {
        misuse!(
            "give a repository as owner/name or local:name, then an issue's number or a backlog id"
        )
    };
    if !repo::is_key(repo_key) || !backlog::is_id(reference) {
        return Err(malformed());
    }
    let repo = ctx.store.repo(repo_key)?;
    let is_issue = repo.is_on_github() && reference.parse::<i32>().is_ok_and(|number| number > 0);
    if !is_issue && ctx.config.backlog(&repo).is_none() {
        return Err(malformed());
    }
    let source = if is_issue { Source::GitHub } else { Source::Backlog };
    let unknown = Item {
        repo_key: repo.key.clone(),
        reference: reference.into(),
        source,
        level: ctx.store.level,
        ..Item::default()
    };
    let mut item = ctx.store.find_item(&repo.key, reference)?.unwrap_or(unknown);
    let base_commit = if is_issue {
        String::new()
    } else {
        ctx.ports.git(&repo).base_commit(ctx.config.base(&repo).0)?
    };
    let task = source::read(ctx, &repo, &item, &base_commit)?
        .with_context(|| format!("there is no {item}; check the number or the id"))?;
    item.title = task.title.clone();
    let (branch, folder) = match item.checkout.clone().filter(|checkout| checkout.path.exists()) {
        Some(checkout) => (checkout.branch, checkout.path),
        None => (
            naming::branch(&ctx.config.of(&repo.key).worker.branch_prefix, &item),
            repo.path.clone(),
        ),
    };
    Ok((
        compose(ctx, &item, &branch, &task, &folder, delivery(&repo, ctx.view().mode_of(&item)?))?
            .prompt,
        folder,
    ))
}
