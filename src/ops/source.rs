//! Reading one piece of work from its source, and bringing its item into line with what is read.

use anyhow::{Context, Result};

use super::Ctx;
use crate::model::backlog::{Backlog, LARGEST_FILE, Row, Status};
use crate::model::item::{Item, Source, State};
use crate::model::naming;
use crate::model::repo::Repo;
use crate::model::task::{Dependency, DependencyState, Eligibility, Task};

/// The repository's backlog as that commit has it.
pub fn backlog_at(ctx: &Ctx, repo: &Repo, commit: &str) -> Result<Option<Backlog>> {
    let Some(file) = ctx.config.backlog(repo) else { return Ok(None) };
    let Some(bytes) = ctx.ports.git(repo).committed(commit, file, LARGEST_FILE)? else {
        return Ok(None);
    };
    Ok(Some(Backlog::parse(
        str::from_utf8(&bytes).with_context(|| format!("{file} is not UTF-8; save it as UTF-8"))?,
    )))
}

pub fn row_task(repo: &Repo, backlog: &Backlog, row: &Row) -> Task {
    let eligibility = match row.status {
        Some(Status::Done) => Eligibility::Finished("its row says Done".into()),
        _ if repo.is_on_github() && row.id.parse::<u64>().is_ok() => {
            Eligibility::Ineligible("its id could be an issue's number".into())
        }
        _ if row.is_idea() => Eligibility::Ineligible("an IDEA never starts".into()),
        Some(Status::Todo) => Eligibility::Eligible,
        Some(status) => Eligibility::Ineligible(format!("its row says {status}")),
        None => Eligibility::Ineligible("its row has an unknown status".into()),
    };
    let dependency = |id: &String| {
        let state = match backlog.row(id).map(|row| row.status) {
            None => DependencyState::Missing,
            Some(Some(Status::Done)) => DependencyState::Met,
            Some(_) => DependencyState::Open,
        };
        Dependency { repo_key: repo.key.clone(), reference: id.clone(), state, linked: false }
    };
    Task {
        reference: row.id.clone(),
        title: row.title.clone(),
        position: Some(row.position()),
        tags: row.tags.clone(),
        dependencies: row.depends_on.iter().map(dependency).collect(),
        eligibility,
        ..Task::default()
    }
}

/// What the source says now, or `None` if it has no such thing. A backlog is read at `base_commit`.
pub fn read(ctx: &Ctx, repo: &Repo, item: &Item, base_commit: &str) -> Result<Option<Task>> {
    match item.source {
        Source::Made => {
            let Item { reference, title, text, tags, dependencies, .. } = item.clone();
            Ok(Some(Task {
                reference,
                title,
                body: text.unwrap_or_default(),
                tags,
                dependencies,
                ..Task::default()
            }))
        }
        Source::GitHub => ctx.ports.github()?.issue(&repo.key, item.reference.parse()?),
        Source::Backlog => {
            let backlog = backlog_at(ctx, repo, base_commit)?.unwrap_or_default();
            let Some(row) = backlog.row(&item.reference) else { return Ok(None) };
            Ok(Some(Task {
                body: story(ctx, repo, row, base_commit)?,
                ..row_task(repo, &backlog, row)
            }))
        }
    }
}

/// The committed file that the row's id links to, from the backlog's folder or else from the root.
fn story(ctx: &Ctx, repo: &Repo, row: &Row, commit: &str) -> Result<String> {
    let Some(link) = row.story.as_deref().filter(|link| !link.contains("://")) else {
        return Ok(String::new());
    };
    let link = link.split('#').next().unwrap_or_default().replace("%20", " ");
    let folder = ctx
        .config
        .backlog(repo)
        .and_then(|file| file.rsplit_once('/'))
        .map_or("", |(folder, _)| folder);
    for path in
        [format!("{folder}/{link}"), link.clone()].iter().filter_map(|path| naming::inside(path))
    {
        if let Some(bytes) = ctx.ports.git(repo).committed(commit, &path, LARGEST_FILE)? {
            return Ok(String::from_utf8_lossy(&bytes).into());
        }
    }
    if !link.is_empty() {
        ctx.warn(format!("{}: its story file, {link}, is not committed", row.id));
    }
    Ok(if link.is_empty() {
        link
    } else {
        format!("(The story file {link} is not committed in this repository.)")
    })
}

/// What an item whose source no longer has it is taken to say.
pub fn gone(item: &Item) -> Task {
    let why = match item.source {
        Source::GitHub => "the issue has been deleted or moved",
        _ => "its row is no longer in the backlog",
    };
    Task {
        title: item.title.clone(),
        eligibility: Eligibility::Ineligible(why.into()),
        ..Task::default()
    }
}

/// Where an item that has not started belongs, given what its source says.
pub fn place_for(eligibility: &Eligibility) -> State {
    match eligibility {
        Eligibility::Eligible | Eligibility::Unlabelled => State::Ready,
        Eligibility::Ineligible(_) | Eligibility::Tainted(_) => State::Discovered,
        Eligibility::Finished(_) => State::Done,
    }
}

/// Copies what the source says into the item, leaving its state alone.
pub fn refresh(ctx: &Ctx, item: &Item, task: &Task) -> Result<Item> {
    ctx.store.update_item(item.id, |item| {
        item.title = ctx.log.scrub(&task.title);
        item.url = task.url.clone().or(item.url.take());
        item.listed = task.eligibility != Eligibility::Unlabelled;
        item.tainted_wording =
            matches!(task.eligibility, Eligibility::Tainted(_)).then(|| task.wording());
        item.tags = task.tags.clone();
        let known = std::mem::replace(&mut item.dependencies, task.dependencies.clone());
        if item.source != Source::GitHub {
            item.position = task.position;
            return;
        }
        // What was learnt of a dependency in the text stands, as do links where only the text was
        // read.
        for on in item.dependencies.iter_mut().filter(|on| !on.linked) {
            on.state = known
                .iter()
                .find(|known| known.key() == on.key())
                .map_or(on.state, |known| known.state);
        }
        item.dependencies.extend(known.into_iter().filter(|on| on.linked && !task.knows_links));
    })
}
