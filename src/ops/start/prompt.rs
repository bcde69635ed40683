//! Gathering what goes into a prompt. A start and a preview share it, so a preview shows what an
//! agent would be told.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use serde_json::json;

use crate::audit::Record;
use crate::model::backlog;
use crate::model::build::role_prompts::TaskPrompts;
use crate::model::build::{Mode, criteria};
use crate::model::id::ItemId;
use crate::model::item::Source;
use crate::model::naming::{self, Stem};
use crate::model::prompt::{Delivery, Prompt};
use crate::model::repo::{self, Repo};
use crate::model::task::Task;
use crate::ops::{Ctx, intake, queue};
use crate::ports::speckit;
use crate::sys::{files, random};

const INSTRUCTIONS: &str = ".claude/robot-army.md";
const LARGEST_INSTRUCTIONS: usize = 8 << 20;

/// The work that a prompt is for.
pub(super) struct Subject<'a> {
    pub repo: &'a Repo,
    /// `None` for a task that has no item yet.
    pub item_id: Option<ItemId>,
    pub source: Source,
    pub branch: &'a str,
    /// The checkout whose own files are read.
    pub folder: &'a Path,
    pub mode: Mode,
}

pub struct Preview {
    pub prompt: String,
    /// The checkout whose own files were read.
    pub read_from: PathBuf,
}

pub(super) fn compose(ctx: &Ctx, subject: &Subject, task: &Task) -> Result<TaskPrompts> {
    let Subject { repo, folder, .. } = subject;
    let instructions = read_instructions(ctx, repo, folder)?;
    let speckit = speckit::Setup::of(&ctx.config, &repo.key, folder);
    let record = Record::new("speckit.detect").with(json!(speckit));
    ctx.log.event(match subject.item_id {
        Some(id) => record.item(id),
        None => record.repo(&repo.key),
    })?;

    // A pipeline lands the work itself, and an agent in the strict sandbox has no token.
    let is_confined = ctx.ports.spawner().is_strict(&repo.key);
    let pushes_its_own_work = repo.has_forge() && subject.mode == Mode::Interactive && !is_confined;
    let delivery = if pushes_its_own_work { Delivery::Push } else { Delivery::Commit };
    let prompt = Prompt {
        speckit: speckit.guidance,
        instructions: instructions.as_deref().filter(|text| !text.trim().is_empty()),
        delivery: ctx.ports.delivery(delivery),
        repo_key: &repo.key,
        branch: subject.branch,
        base: ctx.config.base(repo).0,
        base_remote: repo.remote.as_deref(),
        push_remote: repo.remote_to_push_to(),
        fork_owner: repo.fork_owner(),
        task,
        is_confined,
        is_issue: subject.source.is_issue(),
    };
    let nonce = random::hex()?;
    let secrets = ctx.log.secrets.borrow();
    Ok(TaskPrompts {
        prompt: secrets.hide(&prompt.compose(&nonce)),
        wanted: secrets.hide(&prompt.task_section(&nonce)),
        criteria: criteria::in_task(&secrets.hide(&task.body)),
    })
}

/// The repository's instructions. A sparse checkout or a bare clone may have them only in HEAD.
fn read_instructions(ctx: &Ctx, repo: &Repo, folder: &Path) -> Result<Option<String>> {
    if !folder.exists() {
        return Ok(None);
    }
    if let Some(text) = files::read_inside(folder, INSTRUCTIONS)? {
        return Ok(Some(text));
    }
    let git = ctx.ports.git(repo).within(folder);
    let may_lack_files = git.may_be_sparse()? || folder == repo.path && git.is_bare()?;
    if !may_lack_files {
        return Ok(None);
    }
    let committed = git.committed("HEAD", INSTRUCTIONS, LARGEST_INSTRUCTIONS)?;
    Ok(committed.map(|bytes| String::from_utf8_lossy(&bytes).into()))
}

/// The prompt that a start would compose. It creates nothing.
pub fn preview(ctx: &Ctx, repo_key: &str, reference: &str) -> Result<Preview> {
    let record = Record::new("prompt.preview").entity("issue", format!("{repo_key}#{reference}"));
    let preview = compose_preview(ctx, repo_key, reference);
    match &preview {
        Ok(preview) => {
            let delivery = ctx.ports.delivery(Delivery::Push);
            ctx.log.event(
                record.with(json!({"read_from": preview.read_from, "delivery": delivery})),
            )?;
        }
        Err(error) => {
            let detail = json!({"refused": true, "cause": "issue_unavailable"});
            ctx.log.error(record.with(detail), error)?;
        }
    }
    preview
}

fn compose_preview(ctx: &Ctx, repo_key: &str, reference: &str) -> Result<Preview> {
    let malformed = || {
        misuse!(
            "give a repository as owner/name or local:name, then an issue's number or a backlog id"
        )
    };
    if !repo::is_key(repo_key) || !backlog::is_id(reference) {
        return Err(malformed());
    }
    let repo = ctx.store.repo(repo_key)?;
    let guessed = guess_source(ctx, &repo, reference).ok_or_else(malformed)?;
    let item = ctx.store.find_item(&repo.key, reference)?;
    let stem = match &item {
        Some(item) => Stem::of(item),
        None => Stem { level: ctx.store.level, source: guessed, reference },
    };
    let task = intake::read(ctx, &repo, stem.source, stem.reference, None)?.with_context(|| {
        format!("there is no {}#{}; check the number or the id", repo.key, stem.reference)
    })?;

    let worker = &ctx.config.of(&repo.key).worker;
    let (branch, folder) = match item.as_ref().and_then(|item| item.checkout.as_ref()) {
        Some(checkout) if checkout.path.exists() => (checkout.branch.clone(), &checkout.path),
        _ => (naming::branch(&worker.branch_prefix, stem, &task.title), &repo.path),
    };
    let mode = match &item {
        Some(item) => queue::mode_of(ctx, item)?,
        None => worker.mode,
    };
    let item_id = item.as_ref().map(|item| item.id);
    let subject =
        Subject { repo: &repo, item_id, source: stem.source, branch: &branch, folder, mode };
    Ok(Preview { prompt: compose(ctx, &subject, &task)?.prompt, read_from: folder.clone() })
}

/// The tracker in which such a ref would be found, if the repository has one.
fn guess_source(ctx: &Ctx, repo: &Repo, reference: &str) -> Option<Source> {
    if repo.has_forge() && reference.parse::<i32>().is_ok_and(|number| number > 0) {
        return Some(Source::Issue);
    }
    ctx.config.backlog(repo).map(|_| Source::Backlog)
}
