//! What a `go` is asked to build, and how much of it. An item that is named and cannot be built is
//! a refusal, and is never passed over.

use std::time::Duration;

use anyhow::Result;

use crate::model::build::{Mode, ReviewPolicy};
use crate::model::item::{Item, State};
use crate::model::level::Level;
use crate::model::names::Named;
use crate::model::naming;
use crate::model::repo::Repo;
use crate::model::{text, time};
use crate::ops::{Ctx, intake};

#[derive(Default)]
pub struct Scope<'a> {
    pub repo_key: Option<&'a str>,
    /// Refs, or ids as any verb takes them.
    pub items: Vec<&'a str>,
    pub epic: Option<&'a str>,
    pub max_cycles: Option<usize>,
    /// Nothing starts after this long.
    pub time: Option<Duration>,
    pub lanes: usize,
    /// In place of each repository's.
    pub review: Option<ReviewPolicy>,
}

impl Scope<'_> {
    pub(super) fn names_items(&self) -> bool {
        !self.items.is_empty()
    }

    /// How many more may start, after that many in that time.
    pub(super) fn room(&self, started: usize, elapsed: Duration) -> usize {
        if self.time.is_some_and(|time| elapsed >= time) {
            return 0;
        }
        self.max_cycles.map_or(usize::MAX, |most| most.saturating_sub(started))
    }

    /// As in `the epic Cart in acme/shop, for 2h`.
    pub(super) fn words(&self) -> String {
        let names: Vec<String> = self.items.iter().map(|name| name.to_string()).collect();
        let mut words = match self.epic {
            _ if self.names_items() => text::some_of(&names),
            Some(epic) => format!("the epic {epic}"),
            None => "all that was queued".into(),
        };
        if let Some(key) = self.repo_key {
            words += &format!(" in {key}");
        }
        if let Some(most) = self.max_cycles {
            words += &format!(", up to {}", text::counted(most, "attempt"));
        }
        if let Some(limit) = self.time {
            words += &format!(", for {}", time::brief(limit));
        }
        words
    }

    /// There is at least one.
    pub(super) fn repos(&self, ctx: &Ctx) -> Result<Vec<Repo>> {
        let repos = match self.repo_key {
            Some(key) => vec![ctx.store.repo(key)?],
            None => ctx.store.repos()?,
        };
        if repos.is_empty() {
            refuse!(NotOnboarded, "no repository is onboarded; run `robot-army onboard` first");
        }
        Ok(repos)
    }

    /// Its items that are queued, or already at work unattended.
    pub(super) fn select(&self, ctx: &Ctx, repos: &[Repo]) -> Result<Vec<Item>> {
        let mut items = ctx.store.items(&[State::Ready, State::Dispatching, State::Active])?;
        items.retain(|item| item.state == State::Ready || item.build.is_unattended);
        items.retain(|item| !is_kept_interactive(item));
        items.retain(|item| repos.iter().any(|repo| repo.key == item.repo_key));
        if let Some(epic) = self.epic {
            items.retain(|item| is_in_epic(item, epic));
            if items.is_empty() {
                refuse!(
                    NoSuchEpic,
                    "nothing is queued under an epic called \"{epic}\"; an epic is a heading of \
                     the backlog"
                );
            }
        }
        if !self.names_items() {
            return Ok(items);
        }

        let mut named = Vec::new();
        for name in &self.items {
            let item = find(ctx, repos, name)?;
            if is_kept_interactive(&item) {
                refuse!(
                    WrongState,
                    "you asked for {item} to be interactive, so `robot-army run` starts it, and go \
                     does not"
                );
            }
            if !items.iter().any(|queued| queued.id == item.id) {
                refuse!(
                    WrongState,
                    "{item} is {}, and is not queued in this scope; see `robot-army why {}`",
                    item.state,
                    item.id
                );
            }
            named.push(item);
        }
        // Naming an item that was split names its parts too.
        let covers = |named: &Item, item: &Item| {
            named.id == item.id || named.build.children.contains(&item.reference)
        };
        items.retain(|item| named.iter().any(|named| covers(named, item)));
        Ok(items)
    }
}

fn is_kept_interactive(item: &Item) -> bool {
    item.build.choices.mode == Some(Mode::Interactive)
}

/// An epic goes by its heading, or by that as a slug.
fn is_in_epic(item: &Item, epic: &str) -> bool {
    let Some(own) = &item.tags.epic else { return false };
    own.eq_ignore_ascii_case(epic) || naming::slug(own) == epic.to_lowercase()
}

/// A ref in these repositories goes before an id.
fn find(ctx: &Ctx, repos: &[Repo], name: &str) -> Result<Item> {
    let mut by_ref = Vec::new();
    for repo in repos {
        by_ref.extend(ctx.store.find_item(&repo.key, name)?);
    }
    if by_ref.len() > 1 {
        refuse!(Ambiguous, "several repositories have {name}; add --repo");
    }
    if let Some(item) = by_ref.pop() {
        return Ok(item);
    }
    if !name.contains('#') && name.parse::<i64>().is_err() {
        refuse!(NoSuchWorkItem, "there is no item {name}; `robot-army status` lists them");
    }
    intake::find(ctx, name, if ctx.log.simulated { Level::ALL } else { &[] })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn room_ends_with_the_cycles_or_with_the_time() {
        let scope =
            Scope { max_cycles: Some(3), time: Some(Duration::from_secs(10)), ..Scope::default() };
        assert_eq!(scope.room(1, Duration::from_secs(9)), 2);
        assert_eq!(scope.room(4, Duration::from_secs(9)), 0);
        assert_eq!(scope.room(1, Duration::from_secs(10)), 0);
    }
}
