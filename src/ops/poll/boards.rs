//! Taking the order of a repository's queued issues from its project board. While the board cannot
//! be read, the last good order stands.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::time::Duration;

use anyhow::{Context, Result};
use serde_json::json;

use super::pace::SlowRead;
use crate::audit::Record;
use crate::config::values::Project;
use crate::model::item::change::TrackerChange;
use crate::model::item::{Item, Source, State};
use crate::model::notes::{KnownProjectBoard, NoProjectBoard};
use crate::model::repo::owner_and_name;
use crate::model::text;
use crate::model::trouble::Part;
use crate::ops::{Ctx, trouble};
use crate::ports::forge::{self, Denied, ProjectBoard, ProjectBoards};
use crate::ports::tracker::Depth;

/// How often `run` reads a board whose queue has not changed. Each page costs a request, so every
/// board takes the same share of the budget.
const PERIOD_PER_PAGE: Duration = Duration::from_secs(30);

/// What this poll has read, by `KnownProjectBoard::name`.
type BoardsRead = HashMap<String, ProjectBoard>;

enum Reading {
    NoBoard,
    /// The token may not read boards, in the forge's words.
    Denied(String),
    /// The token sees no such board.
    Unseen(String),
    /// Only the user can mend this, and until then the board governs nothing.
    Unusable(String),
    /// The board, and its column of work that may start.
    Column(ProjectBoard, String),
}

#[derive(Clone, Default, PartialEq)]
struct Placement {
    position: Option<i64>,
    parked_in: Option<String>,
}

pub fn poll(ctx: &Ctx, depth: Depth) -> Result<()> {
    let mut queued: BTreeMap<String, Vec<Item>> = BTreeMap::new();
    for item in ctx.store.leaders()? {
        if item.source.is_issue() {
            queued.entry(item.repo_key.clone()).or_default().push(item);
        }
    }
    let mut boards_read = BoardsRead::new();
    let mut not_due = Vec::new();
    for (key, leaders) in &queued {
        let is_ordered = ctx.config.of(key).repo.project_ordering;
        if !is_ordered.unwrap_or(ctx.config.dispatch.project_ordering) {
            trouble::end(ctx, &Part::Board.of(key), "its board is no longer followed")?;
            apply(ctx, key, leaders, &Reading::NoBoard)?;
        } else if depth == Depth::Everything || is_due(ctx, key, leaders)? {
            poll_repo(ctx, key, leaders, &mut boards_read)?;
        } else {
            not_due.push((key, leaders));
        }
    }
    // This keeps the repositories of one board in step, so that one read serves them all.
    for (key, leaders) in not_due {
        let known: Option<KnownProjectBoard> = ctx.store.note_on(key)?;
        if known.is_some_and(|known| boards_read.contains_key(&known.name)) {
            poll_repo(ctx, key, leaders, &mut boards_read)?;
        }
    }
    Ok(())
}

/// A repository that has no board is asked again only once this changes.
fn situation(ctx: &Ctx, key: &str) -> Result<NoProjectBoard> {
    let project = &ctx.config.of(key).repo.project;
    let newest = ctx.store.newest_queued_issue(key)?;
    Ok(NoProjectBoard(text::digest(format!("{project:?} {newest:?}"))))
}

fn is_due(ctx: &Ctx, key: &str, leaders: &[Item]) -> Result<bool> {
    if ctx.store.note_on(key)? == Some(situation(ctx, key)?) {
        return Ok(false);
    }
    if leaders.iter().any(Item::is_being_admitted) {
        return Ok(true);
    }
    let pages = ctx.store.note_on::<KnownProjectBoard>(key)?.map_or(1, |known| known.pages);
    SlowRead::ProjectBoard(key).is_due(ctx, PERIOD_PER_PAGE * pages)
}

/// `leaders` stand for the repository's queued issues, which are read only to be put in order.
fn poll_repo(ctx: &Ctx, key: &str, leaders: &[Item], boards_read: &mut BoardsRead) -> Result<()> {
    let situation = situation(ctx, key)?;
    let applied = SlowRead::ProjectBoard(key).run(ctx, || {
        let reading = read(ctx, key, boards_read)
            .context("its project board could not be read, so the last good order stands")?;
        if matches!(reading, Reading::NoBoard | Reading::Denied(_) | Reading::Unseen(_)) {
            ctx.store.set_note_on(key, &situation)?;
            ctx.store.delete_note_on::<KnownProjectBoard>(key)?;
        }
        apply(ctx, key, leaders, &reading)?;
        why_not_followed(ctx, key, &reading)
    });
    if let Err(error) = applied {
        ctx.log.error(Record::new("poll.board").repo(key), &error)?;
        ctx.log.event(fallback_record(key, true))?;
    }
    Ok(())
}

fn fallback_record(key: &str, is_still_governed: bool) -> Record {
    Record::new("poll.board.fallback").repo(key).with(json!({"governed": is_still_governed}))
}

fn read(ctx: &Ctx, key: &str, boards_read: &mut BoardsRead) -> Result<Reading> {
    let forge = ctx.ports.forge_of(key)?;
    let Some(boards) = forge.project_boards() else { return Ok(Reading::NoBoard) };
    let is_named = ctx.config.of(key).repo.project.is_some();
    read_from(ctx, boards, key, boards_read).or_else(|error| match error.downcast_ref::<Denied>() {
        Some(Denied(message)) if is_named => Ok(Reading::Denied(message.clone())),
        // The usual token may not read boards, and most users have none.
        Some(Denied(_)) => Ok(Reading::NoBoard),
        None => Err(error),
    })
}

fn read_from(
    ctx: &Ctx,
    boards: &dyn ProjectBoards,
    key: &str,
    boards_read: &mut BoardsRead,
) -> Result<Reading> {
    let own = &ctx.config.of(key).repo;
    let (repo_owner, _) = owner_and_name(key);
    let unusable = |why: String| Ok(Reading::Unusable(why));
    let (owner, number) = match &own.project {
        Some(Project::Number(number)) => (repo_owner, *number),
        Some(Project::Named(name)) => match locate(name, repo_owner) {
            Some(place) => place,
            None => {
                return unusable(format!(
                    "project = \"{name}\" is neither a board's number nor its URL"
                ));
            }
        },
        None => match boards.linked_to(key)?[..] {
            [] => return Ok(Reading::NoBoard),
            [only] => (repo_owner, only),
            ref several => {
                return unusable(format!(
                    "it is ambiguous, with boards {several:?} linked; name one as project"
                ));
            }
        },
    };
    let name = format!("{}/{}/{number}", forge::name_of(key)?, owner.to_lowercase());
    let board = match boards_read.get(&name) {
        Some(board) => Some(board.clone()),
        None => boards.board(owner, number)?,
    };
    let Some(board) = board else {
        return Ok(Reading::Unseen(format!("the token sees no board {number} of {owner}")));
    };
    boards_read.insert(name.clone(), board.clone());
    ctx.store.set_note_on(key, &KnownProjectBoard { name, pages: board.pages })?;

    let configured = own.project_column.as_deref();
    match &columns_called(&board, configured)[..] {
        [only] => Ok(Reading::Column(board, only.clone())),
        [] => unusable(format!(
            "board {number} has no column {}; name one as project_column",
            configured.unwrap_or("Ready or Todo")
        )),
        several => unusable(format!(
            "board {number} is ambiguous, with {}; name one as project_column",
            several.join(" and ")
        )),
    }
}

/// Reads `7`, or `https://HOST/users/OWNER/projects/7/…`. Gives the owner and the number.
fn locate<'a>(name: &'a str, usual_owner: &'a str) -> Option<(&'a str, u64)> {
    let (owner, rest) = match name.split_once("/projects/") {
        Some((site, rest)) => (site.rsplit('/').next()?, rest),
        None => (usual_owner, name),
    };
    Some((owner, rest.split(['/', '?']).next()?.parse().ok()?))
}

/// The columns of that name, or else called Ready or Todo, whatever their case and their symbols.
fn columns_called(board: &ProjectBoard, name: Option<&str>) -> Vec<String> {
    let plain = |name: &str| name.to_lowercase().replace(|c: char| !c.is_alphanumeric(), "");
    let wanted = name.map_or(vec!["ready".into(), "todo".into()], |name| vec![plain(name)]);
    let in_use = board.issues.iter().filter_map(|issue| issue.column.as_ref());
    let all: BTreeSet<&String> = board.columns.iter().chain(in_use).collect();
    all.into_iter().filter(|column| wanted.contains(&plain(column))).cloned().collect()
}

/// Where each issue of the board stands, by its URL in lower case.
fn placements(reading: &Reading) -> HashMap<String, Placement> {
    let Reading::Column(board, wanted) = reading else { return HashMap::new() };
    let mut placements = HashMap::new();
    for (position, issue) in (0..).zip(&board.issues) {
        let placement = if issue.column.as_ref() == Some(wanted) {
            Placement { position: Some(position), parked_in: None }
        } else {
            Placement { position: None, parked_in: issue.column.clone() }
        };
        placements.insert(issue.url.to_lowercase(), placement);
    }
    placements
}

/// Those of the repository's queued issues that a board places, or has placed.
fn items_to_place(ctx: &Ctx, key: &str, leaders: &[Item], reading: &Reading) -> Result<Vec<Item>> {
    // If any item of a group has a place, its leader has.
    let is_placed = |item: &Item| item.position.is_some() || item.parked_in.is_some();
    if !matches!(reading, Reading::Column(..)) && !leaders.iter().any(is_placed) {
        return Ok(Vec::new());
    }
    let mut items = ctx.store.unstarted_in(key, Source::Issue)?;
    items.retain(|item| item.state == State::Ready);
    Ok(items)
}

fn apply(ctx: &Ctx, key: &str, leaders: &[Item], reading: &Reading) -> Result<()> {
    let items = items_to_place(ctx, key, leaders, reading)?;
    let placements = placements(reading);
    let mut moves = Vec::new();
    for item in items {
        let url = item.url.as_deref().unwrap_or_default().to_lowercase();
        let Placement { position, parked_in } = placements.get(&url).cloned().unwrap_or_default();
        if position != item.position || parked_in != item.parked_in {
            moves.push((item.id, TrackerChange::PlacedOnBoard { position, parked_in }));
        }
    }
    if !moves.is_empty() {
        let record = match reading {
            Reading::Column(_, column) => {
                let ranked = placements.values().filter(|place| place.position.is_some()).count();
                let detail = json!({"column": column, "ranked": ranked, "total": placements.len()});
                forge::record(&forge::name_of(key)?, "project.read").repo(key).with(detail)
            }
            _ => fallback_record(key, false),
        };
        ctx.store.write(|| {
            for (id, change) in moves {
                ctx.store.change_item(id, change)?;
            }
            ctx.log.event(record)
        })?;
    }
    Ok(())
}

/// The log tells when this changes.
fn why_not_followed(ctx: &Ctx, key: &str, reading: &Reading) -> Result<Option<String>> {
    let why = match reading {
        Reading::NoBoard | Reading::Column(..) => None,
        Reading::Denied(message) => Some(format!(
            "the token may not read boards ({message}); give it the scope, as with `gh auth \
             refresh -s read:project`"
        )),
        Reading::Unseen(why) | Reading::Unusable(why) => Some(why.clone()),
    };
    let why = why.map(|why| format!("its project board: {why}. The configured order is used"));
    let known = ctx.store.trouble(&Part::Board.of(key))?.map(|trouble| trouble.message);
    if known != why {
        let record = forge::record(&forge::name_of(key)?, "project.discover").repo(key);
        ctx.log.event(record.with(json!({"reason": why})))?;
    }
    Ok(why)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_board_is_named_by_its_number_or_its_url() {
        assert_eq!(locate("7", "me"), Some(("me", 7)));
        assert_eq!(locate("https://h/orgs/acme/projects/3/views/1", "me"), Some(("acme", 3)));
        assert_eq!(locate("Roadmap", "me"), None);
    }

    #[test]
    fn a_column_is_found_through_its_case_and_its_symbols() {
        let columns = ["📋 To-do", "Doing", "READY"].map(String::from).into();
        let board = ProjectBoard { columns, ..ProjectBoard::default() };
        assert_eq!(columns_called(&board, None), ["READY", "📋 To-do"]);
        assert_eq!(columns_called(&board, Some("doing")), ["Doing"]);
    }
}
