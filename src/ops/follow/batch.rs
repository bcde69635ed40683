//! The one batched question to each forge about all that is in flight, and the handing out of its answers.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::Result;

use super::{comments, heal, others, pulls, renamed};
use crate::audit::Record;
use crate::config::Settings;
use crate::model::build::Mode;
use crate::model::card::Card;
use crate::model::item::{Item, PullState, State};
use crate::model::notes::RedBase;
use crate::model::repo::{ForgeName, PushRemote, Repo};
use crate::model::trouble::{Cause, Part, Problem};
use crate::ops::intake::dependencies;
use crate::ops::outbox::cards;
use crate::ops::{Ctx, queue, trouble};
use crate::ports::forge::{self, Answer, Progress, Query};
use crate::ports::problem;
use crate::store::Awaiting;

const ACTION: &str = "reconcile.pull_requests_check";

pub fn follow_all(ctx: &Ctx) -> Result<()> {
    let items = watched_items(ctx)?;
    let cards =
        if ctx.config.trello.is_some() { ctx.store.cards_with_open_issue()? } else { Vec::new() };
    let repos = watched_repos(ctx)?;
    let dependents = dependencies::dependents_in_turn(ctx)?;
    let unmet = dependencies::unmet(&dependents);
    let push_remotes = ctx.store.notes::<PushRemote>()?;
    let other_branches: Vec<_> = items.iter().map(renamed::other_branch).collect();

    let mut queries: Vec<Query> = Vec::new();
    for (item, other_branch) in items.iter().zip(&other_branches) {
        let query = item_query(item, push_remotes.get(&item.repo_key));
        queries.push(Query { other_branch: other_branch.as_deref(), ..query });
    }
    queries.extend(cards.iter().map(card_query));
    queries.extend(repos.iter().map(|repo| repo_query(ctx, repo)));
    queries.extend(unmet.iter().map(dependencies::query));
    let mut answers = ask(ctx, &queries)?;
    let on_dependencies = answers.split_off(answers.len() - unmet.len());
    let on_repos = answers.split_off(answers.len() - repos.len());
    let on_cards = answers.split_off(answers.len() - cards.len());

    dependencies::apply(ctx, &dependents, &unmet, &on_dependencies)?;
    for (repo, answer) in repos.iter().zip(on_repos) {
        if let Some(progress) = answer.found() {
            let record = Record::new("reconcile.repo").repo(&repo.key);
            ctx.carry_on(record, follow_repo(ctx, repo, &progress))?;
        }
    }
    for (card, answer) in cards.iter().zip(on_cards) {
        if answer.found().is_some_and(|progress| progress.is_closed == Some(true)) {
            cards::on_issue_closed(ctx, card)?;
        }
    }
    for (item, answer) in items.iter().zip(answers) {
        if let Some(progress) = answer.found() {
            ctx.for_item(ACTION, item, |ctx| pulls::follow_item(ctx, item, progress))?;
        }
    }
    Ok(())
}

/// An answer for each query. One forge's trouble keeps no other from being asked.
pub(super) fn ask(ctx: &Ctx, queries: &[Query]) -> Result<Vec<Answer>> {
    forge::ask_each(queries, |forge, share| ask_forge(ctx, forge, share))
}

/// `None` if it is not the time to ask, or if asking failed.
fn ask_forge(ctx: &Ctx, name: &ForgeName, queries: &[Query]) -> Result<Option<Vec<Answer>>> {
    let subject = Part::Queries.of(name);
    if !trouble::may_try(ctx, &subject)? {
        return Ok(None);
    }
    let answers = match ctx.ports.forge(name) {
        Ok(forge) if forge.queries_resting_until()?.is_some() => return Ok(None),
        Ok(forge) => forge.progress(queries),
        Err(error) => Err(error),
    };
    match &answers {
        Ok(_) => trouble::lift(ctx, &subject)?,
        Err(error) => trouble::raise(ctx, problem::of_forge(name, subject, error))?,
    }
    let answers = ctx.carry_on(Record::new(ACTION), answers)?;
    if let Some(answers) = &answers {
        note_denials(ctx, queries, answers)?;
    }
    Ok(answers)
}

/// A repository that is closed to the token has a trouble of its own. It stays in the batch, which
/// probes it at no cost.
fn note_denials(ctx: &Ctx, queries: &[Query], answers: &[Answer]) -> Result<()> {
    let mut denials = BTreeMap::new();
    for (query, answer) in queries.iter().zip(answers) {
        let denial = denials.entry(query.repo_key).or_insert(None);
        if let Answer::Denied(denied) = answer {
            *denial = Some(denied);
        }
    }
    for (repo_key, denial) in denials {
        let subject = Part::Access.of(repo_key);
        let Some(denial) = denial else {
            trouble::lift(ctx, &subject)?;
            continue;
        };
        if ctx.store.find_repo(repo_key)?.is_some() && trouble::may_try(ctx, &subject)? {
            trouble::raise(ctx, Problem::new(subject, Cause::Forbidden, denial.to_string()))?;
        }
    }
    Ok(())
}

/// Those in flight, those with a pull request still open, those that have left their list, and
/// those that wait for an answer.
pub(super) fn watched_items(ctx: &Ctx) -> Result<Vec<Item>> {
    let mut items = ctx.store.items(&State::IN_FLIGHT)?;
    items.extend(ctx.store.finished_with_open_pull()?);
    items.extend(ctx.store.items_awaiting(Awaiting::Listing)?);
    items.extend(ctx.store.items_awaiting(Awaiting::Answer)?.into_iter().filter(|it| it.listed));
    items.retain(|item| ForgeName::of(&item.repo_key).is_some());
    Ok(items)
}

/// Those whose base bears on unattended work, and those whose every pull request is reviewed.
fn watched_repos(ctx: &Ctx) -> Result<Vec<Repo>> {
    let mut keys: BTreeSet<String> = ctx.store.notes::<RedBase>()?.into_keys().collect();
    for leader in ctx.store.leaders()? {
        if queue::mode_of(ctx, &leader)? == Mode::Unattended {
            keys.insert(leader.repo_key);
        }
    }
    let is_always_watched = |settings: &Settings| {
        let heals = settings.follow_up.heal_base && settings.worker.mode == Mode::Unattended;
        heals || settings.follow_up.review_others
    };
    if keys.is_empty() && !ctx.config.all_settings().any(is_always_watched) {
        return Ok(Vec::new());
    }
    let mut repos = ctx.store.repos()?;
    repos.retain(Repo::has_forge);
    repos.retain(|repo| keys.contains(&repo.key) || is_always_watched(ctx.config.of(&repo.key)));
    Ok(repos)
}

fn item_query<'a>(item: &'a Item, push_remote: Option<&'a PushRemote>) -> Query<'a> {
    Query {
        issue: item.issue_number(),
        branch: item.checkout.as_ref().map(|checkout| checkout.branch.as_str()),
        fork_owner: push_remote.and_then(|remote| remote.fork_owner.as_deref()),
        open_pull: item.own_pull(PullState::Open).map(|pull| pull.number),
        threads: comments::threads_of(item),
        ..Query::about(&item.repo_key)
    }
}

fn card_query(card: &Card) -> Query<'_> {
    let repo_key = card.repo_key.as_deref().unwrap_or_default();
    Query { issue: card.issue_number.map(u64::from), ..Query::about(repo_key) }
}

fn repo_query<'a>(ctx: &'a Ctx, repo: &'a Repo) -> Query<'a> {
    Query {
        base: Some(ctx.config.base(repo).0),
        all_open_pulls: ctx.config.of(&repo.key).follow_up.review_others,
        ..Query::about(&repo.key)
    }
}

fn follow_repo(ctx: &Ctx, repo: &Repo, progress: &Progress) -> Result<()> {
    if let Some(head) = &progress.base {
        heal::heal_if_wanted(ctx, repo, head)?;
    }
    others::start_next(ctx, repo, &progress.open_pulls)
}
