//! Taking the order of a repository's queued issues from its project board.

use std::collections::{BTreeMap, HashMap};
use std::time::Duration;

use anyhow::Result;
use serde_json::json;

use super::{Ctx, Pace};
use crate::audit::Record;
use crate::config::values::Project;
use crate::model::item::{Item, Source, State};
use crate::model::repo::{Repo, owner_and_name};
use crate::model::text;
use crate::ports::github::Incomplete;
use crate::ports::github::boards::Board;
use crate::view::status::BOARD_TROUBLE;

/// How often `run` reads a board whose queue has not changed.
const PERIOD: Duration = Duration::from_secs(30);
/// What the queue and the settings were when the repository was found to have no board.
const BOARDLESS: &str = "boardless";

enum Reading {
    NoBoard,
    /// Only the user can mend this, and until then the board governs nothing.
    Unusable(String),
    Column(Board, String),
}

pub fn poll(ctx: &Ctx, _: &[Repo], all: bool) -> Result<()> {
    let mut queued: BTreeMap<String, Vec<Item>> = BTreeMap::new();
    for item in
        ctx.store.items(&[State::Ready])?.into_iter().filter(|item| item.source == Source::GitHub)
    {
        queued.entry(item.repo_key.clone()).or_default().push(item);
    }
    for (key, items) in &queued {
        let own = &ctx.config.of(key).repo;
        if !own.project_ordering.unwrap_or(ctx.config.dispatch.project_ordering) {
            apply(ctx, key, items, &Reading::NoBoard)?;
            continue;
        }
        let situation =
            text::digest(format!("{:?} {:?}", own.project, items.iter().map(|item| item.id).max()));
        if all || ctx.store.note(BOARDLESS, key)? != Some(situation.clone()) {
            let pace = Pace {
                topic: "board",
                key,
                period: PERIOD,
                now: all || items.iter().any(Item::is_being_admitted),
            };
            if let Err(error) = pace.keep(ctx, || refresh(ctx, key, items, &situation)) {
                ctx.log.error(Record::new("poll.board").repo(key), &error)?;
                let record =
                    Record::new("poll.board.fallback").repo(key).with(json!({"governed": true}));
                ctx.log.event(record)?;
                note_trouble(
                    ctx,
                    key,
                    Some(format!("it could not be read, so the last good order stands: {error:#}")),
                )?;
            }
        }
    }
    Ok(())
}

fn refresh(ctx: &Ctx, key: &str, items: &[Item], situation: &str) -> Result<()> {
    let reading = read(ctx, key).or_else(|error| match error.downcast_ref::<Incomplete>() {
        Some(Incomplete { is_denied: true, message }) => Ok(Reading::Unusable(format!(
            "the token may not read boards ({message}); give it read:project"
        ))),
        _ => Err(error),
    })?;
    if matches!(reading, Reading::NoBoard)
        || matches!(&reading, Reading::Unusable(why) if why.starts_with("the token"))
    {
        ctx.store.set_note(BOARDLESS, key, &situation)?;
    }
    apply(ctx, key, items, &reading)
}

fn read(ctx: &Ctx, key: &str) -> Result<Reading> {
    let github = ctx.ports.github()?;
    let own = &ctx.config.of(key).repo;
    let owner = owner_and_name(key).0;
    let unusable = |why: String| Ok(Reading::Unusable(why));
    let (owner, number) = match &own.project {
        Some(Project::Number(number)) => (owner, *number),
        Some(Project::Named(name)) => match locate(name, owner) {
            Some(place) => place,
            None => {
                return unusable(format!(
                    "project = \"{name}\" is neither a board's number nor its URL"
                ));
            }
        },
        None => match github.linked_boards(key)?[..] {
            [] => return Ok(Reading::NoBoard),
            [only] => (owner, only),
            ref several => {
                return unusable(format!(
                    "it is ambiguous, with boards {several:?} linked; name one as project"
                ));
            }
        },
    };
    let Some(board) = github.board(owner, number)? else {
        return unusable(format!("the token sees no board {number} of {owner}"));
    };
    let plain = |name: &str| name.to_lowercase().replace(|c: char| !c.is_alphanumeric(), "");
    let wanted = own
        .project_column
        .as_ref()
        .map_or(vec!["ready".into(), "todo".into()], |name| vec![plain(name)]);
    let mut columns: Vec<String> = board
        .columns
        .iter()
        .chain(board.entries.iter().flat_map(|(_, column)| column))
        .filter(|name| wanted.contains(&plain(name)))
        .cloned()
        .collect();
    columns.sort();
    columns.dedup();
    match columns.len() {
        1 => Ok(Reading::Column(board, columns.swap_remove(0))),
        0 => unusable(format!(
            "board {number} has no column {}; name one as project_column",
            own.project_column.as_deref().unwrap_or("Ready or Todo")
        )),
        _ => unusable(format!(
            "board {number} is ambiguous, with {}; name one as project_column",
            columns.join(" and ")
        )),
    }
}

/// Reads `7`, or `https://HOST/users/OWNER/projects/7/…`.
fn locate<'a>(name: &'a str, usual_owner: &'a str) -> Option<(&'a str, u64)> {
    let (owner, rest) =
        name.split_once("/projects/").map_or((usual_owner, name), |(site, rest)| {
            (site.rsplit('/').next().unwrap_or(site), rest)
        });
    Some((owner, rest.split(['/', '?']).next()?.parse().ok()?))
}

fn apply(ctx: &Ctx, key: &str, items: &[Item], reading: &Reading) -> Result<()> {
    let mut places = HashMap::new();
    if let Reading::Column(board, wanted) = reading {
        for ((url, column), position) in board.entries.iter().zip(0..) {
            places.insert(
                url.to_lowercase(),
                if column.as_ref() == Some(wanted) {
                    (Some(position), None)
                } else {
                    (None, column.clone())
                },
            );
        }
    }
    let place = |item: &Item| {
        places
            .get(&item.url.as_deref().unwrap_or_default().to_lowercase())
            .cloned()
            .unwrap_or_default()
    };
    let moved: Vec<&Item> = items
        .iter()
        .filter(|item| place(item) != (item.position, item.parked_in.clone()))
        .collect();
    if !moved.is_empty() {
        ctx.store.write(|| {
            moved.iter().try_for_each(|item| {
                ctx.store
                    .update_item(item.id, |item| (item.position, item.parked_in) = place(item))
                    .map(drop)
            })?;
            let ranked = places.values().filter(|(position, _)| position.is_some()).count();
            ctx.log.event(match reading {
                Reading::Column(_, column) => Record::new("github.project.read")
                    .repo(key)
                    .with(json!({"column": column, "ranked": ranked, "total": places.len()})),
                _ => Record::new("poll.board.fallback").repo(key).with(json!({"governed": false})),
            })
        })?;
    }
    note_trouble(
        ctx,
        key,
        if let Reading::Unusable(why) = reading {
            Some(format!("{why}. The configured order is used"))
        } else {
            None
        },
    )
}

fn note_trouble(ctx: &Ctx, key: &str, trouble: Option<String>) -> Result<()> {
    let trouble = trouble.map(|trouble| ctx.log.scrub(&trouble));
    if ctx.store.note(BOARD_TROUBLE, key)? == trouble {
        return Ok(());
    }
    let record = Record::new("github.project.discover").repo(key).with(json!({"reason": trouble}));
    ctx.log.event(record)?;
    trouble
        .map_or_else(
            || ctx.store.delete_note(BOARD_TROUBLE, key),
            |trouble| ctx.store.set_note(BOARD_TROUBLE, key, &trouble),
        )
        .map(drop)
}
