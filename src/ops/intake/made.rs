//! Items that have no tracker: the user's own from `new`, the parts of one that is too big, those of
//! a sweep, and one that mends a red base. All but the user's own begin unattended. None is ever
//! made twice.

use anyhow::Result;

use crate::model::build::verdict::Story;
use crate::model::build::words::Dialogue;
use crate::model::build::{Build, Choices, RunMembership};
use crate::model::item::{Item, NewItem, Source, State};
use crate::model::repo::Repo;
use crate::model::task::{Dependency, Tags, asks_for_manual_merge};
use crate::model::time::Time;
use crate::model::{backlog, text};
use crate::ops::{Ctx, lifecycle};
use crate::store::unless_unreadable;

const PLACEHOLDER: &str = "{target}";
const MOST_TARGETS: usize = 1000;
const LONGEST_TITLE: usize = 200;

/// Queues an item whose text is kept with it. One that has that ref already is left as it is.
pub fn make(ctx: &Ctx, new: NewItem, why: &str) -> Result<Item> {
    ctx.store.write(|| {
        if let Some(known) = ctx.store.find_item(&new.repo_key, &new.reference)? {
            return Ok(known);
        }
        let title = text::one_line(&ctx.log.scrub(&new.title));
        let is_marked = new.text.as_deref().is_some_and(asks_for_manual_merge);
        let mut tags = Tags { manual_merge: new.tags.manual_merge || is_marked, ..new.tags };
        // Its text cannot widen a scope that it was given.
        if tags.scope.is_empty() {
            tags.scope = backlog::tags_in(new.text.as_deref().unwrap_or_default()).scope;
        }
        let item = ctx.store.add_item(NewItem {
            tags,
            source: Source::Made,
            listed: true,
            title: text::head(&title, LONGEST_TITLE).into(),
            text: new.text.map(|text| ctx.log.scrub(&text)),
            build: Build { is_unattended: !new.build.is_added_by_user, ..new.build },
            ..new
        })?;
        Ok(lifecycle::advance(&ctx.about(&item), &item, State::Ready, why)?.unwrap_or(item))
    })
}

/// The first so many refs below the parent's that no item has, not even one that cannot be read.
fn free_refs(ctx: &Ctx, parent: &Item, count: usize) -> Result<Vec<String>> {
    let mut refs = Vec::new();
    let mut number = 0;
    while refs.len() < count {
        number += 1;
        let reference = format!("{}.{number}", parent.reference);
        if let Some(None) = unless_unreadable(ctx.store.find_item(&parent.repo_key, &reference))? {
            refs.push(reference);
        }
    }
    Ok(refs)
}

/// An item for each story, each depending on the one before. `whole` is the parent's task. Gives
/// their refs.
pub fn children(ctx: &Ctx, parent: &Item, stories: &[Story], whole: &str) -> Result<Vec<String>> {
    let free_refs = free_refs(ctx, parent, stories.len())?;
    let mut refs: Vec<String> = Vec::new();
    for (story, reference) in stories.iter().zip(free_refs) {
        let after = refs.last().map(|before| Dependency::on(&parent.repo_key, before));
        let run = parent.build.run.clone().map(|run| RunMembership { lanes: 1, ..run });
        let choices = Choices { mode: None, ..parent.build.choices.clone() };
        let text = format!(
            "{}\n\nDo only that. It is one part of a larger task:\n\n{whole}",
            story.description
        );
        // What the user has decided about the whole holds for each part.
        let dialogue = Dialogue { questions_asked: 0, ..parent.build.dialogue.clone() };
        let child = NewItem {
            repo_key: parent.repo_key.clone(),
            reference: reference.clone(),
            title: story.title.clone(),
            text: Some(text),
            opened_at: parent.opened_at,
            dependencies: Vec::from_iter(after),
            tags: Tags { estimate_minutes: None, ..parent.tags.clone() },
            build: Build {
                splits: parent.build.splits + 1,
                part_of: parent.home_issue(),
                run,
                dialogue,
                choices,
                ..Build::default()
            },
            ..NewItem::default()
        };
        make(ctx, child, &format!("it is a part of {parent}"))?;
        refs.push(reference);
    }
    Ok(refs)
}

/// An item for each target. Its ref comes from its text, so the same sweep again makes none twice.
pub fn sweep(ctx: &Ctx, repo: &Repo, template: &str, targets: &[String]) -> Result<Vec<Item>> {
    if !template.contains(PLACEHOLDER) || targets.len() > MOST_TARGETS {
        return Err(misuse!(
            "TEMPLATE must hold {PLACEHOLDER}, as in 'Add tests to {PLACEHOLDER}', and there may \
             be {MOST_TARGETS} targets at most"
        ));
    }
    ctx.store.write(|| {
        let mut items = Vec::new();
        for target in targets {
            let wanted = template.replace(PLACEHOLDER, target);
            let new = NewItem {
                repo_key: repo.key.clone(),
                reference: format!("SWEEP-{}", &text::digest(&wanted)[8..]),
                title: wanted.lines().next().unwrap_or_default().into(),
                text: Some(wanted),
                opened_at: Time::now(),
                ..NewItem::default()
            };
            items.push(make(ctx, new, "a sweep made it")?);
        }
        Ok(items)
    })
}
