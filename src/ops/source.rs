//! Reading one piece of work from its source, and bringing its item into line with what is read.

use anyhow::{Context, Result};

use super::Ctx;
use crate::model::backlog::{Backlog, LARGEST_FILE, Row, Status};
use crate::model::item::{Item, Source, State};
use crate::model::offer::{Dependency, DependencyState, Offer, Standing};
use crate::model::repo::Repo;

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

pub fn row_offer(repo: &Repo, backlog: &Backlog, row: &Row) -> Offer {
    let standing = match row.status {
        Some(Status::Done) => Standing::Finished("its row says Done".into()),
        _ if repo.is_on_github() && row.id.parse::<u64>().is_ok() => {
            Standing::Ineligible("its id could be an issue's number".into())
        }
        _ if row.is_idea() => Standing::Ineligible("an IDEA never starts".into()),
        Some(Status::Todo) => Standing::Eligible,
        Some(status) => Standing::Ineligible(format!("its row says {status}")),
        None => Standing::Ineligible("its row has an unknown status".into()),
    };
    let dependency = |id: &String| {
        let state = match backlog.row(id).map(|row| row.status) {
            None => DependencyState::Missing,
            Some(Some(Status::Done)) => DependencyState::Met,
            Some(_) => DependencyState::Open,
        };
        Dependency { repo_key: repo.key.clone(), reference: id.clone(), state }
    };
    Offer {
        reference: row.id.clone(),
        title: row.title.clone(),
        position: Some(row.position()),
        dependencies: row.depends_on.iter().map(dependency).collect(),
        standing,
        ..Offer::default()
    }
}

/// What the source says now, or `None` if it has no such thing. A backlog is read at `base_commit`.
pub fn read(ctx: &Ctx, repo: &Repo, item: &Item, base_commit: &str) -> Result<Option<Offer>> {
    match item.source {
        Source::GitHub => ctx.ports.github()?.issue(&repo.key, item.reference.parse()?),
        Source::Backlog => {
            let backlog = backlog_at(ctx, repo, base_commit)?.unwrap_or_default();
            Ok(backlog.row(&item.reference).map(|row| row_offer(repo, &backlog, row)))
        }
    }
}

/// What an item whose source no longer has it is taken to say.
pub fn gone(item: &Item) -> Offer {
    let why = match item.source {
        Source::GitHub => "the issue has been deleted or moved",
        Source::Backlog => "its row is no longer in the backlog",
    };
    Offer {
        title: item.title.clone(),
        standing: Standing::Ineligible(why.into()),
        ..Offer::default()
    }
}

/// Where an item that has not started belongs, given what its source says.
pub fn place_for(standing: &Standing) -> State {
    match standing {
        Standing::Eligible | Standing::Unlabelled => State::Ready,
        Standing::Ineligible(_) | Standing::Tainted(_) => State::Discovered,
        Standing::Finished(_) => State::Done,
    }
}

/// Copies what the source says into the item, leaving its state alone.
pub fn refresh(ctx: &Ctx, item: &Item, offer: &Offer) -> Result<Item> {
    ctx.store.update_item(item.id, |item| {
        item.title = ctx.log.scrub(&offer.title);
        item.url = offer.url.clone().or(item.url.take());
        item.listed = offer.standing != Standing::Unlabelled;
        item.tainted_wording =
            matches!(offer.standing, Standing::Tainted(_)).then(|| offer.wording());
        if item.source == Source::Backlog {
            (item.position, item.dependencies) = (offer.position, offer.dependencies.clone());
        }
    })
}
