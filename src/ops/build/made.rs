//! Items that we make ourselves: the parts of one that is too big, and those of a sweep.

use anyhow::Result;

use crate::model::build::verdict::Story;
use crate::model::build::{Build, RunMembership};
use crate::model::item::{Item, Source, State};
use crate::model::repo::Repo;
use crate::model::task::{Dependency, Tags};
use crate::model::text;
use crate::model::time::Time;
use crate::ops::Ctx;

const PLACEHOLDER: &str = "{target}";
const MOST_TARGETS: usize = 1000;
const LONGEST_TITLE: usize = 200;

/// Queues an unattended item whose text is kept with it. One of that ref is left as it is.
pub(in crate::ops) fn make(ctx: &Ctx, item: Item, why: &str) -> Result<Item> {
    ctx.store.write(|| {
        if let Some(known) = ctx.store.find_item(&item.repo_key, &item.reference)? {
            return Ok(known);
        }
        let title = text::head(&text::one_line(&ctx.log.scrub(&item.title)), LONGEST_TITLE).into();
        let build = Build { is_unattended: true, ..item.build };
        let item = ctx.store.add_item(Item {
            source: Source::Made,
            listed: true,
            text: item.text.map(|text| ctx.log.scrub(&text)),
            title,
            build,
            ..item
        })?;
        Ok(ctx.about(&item).advance(&item, State::Ready, why)?.unwrap_or(item))
    })
}

/// Each depends on the one before. Gives their refs.
pub(super) fn children(
    ctx: &Ctx,
    parent: &Item,
    stories: &[Story],
    whole: &str,
) -> Result<Vec<String>> {
    let mut refs: Vec<String> = Vec::new();
    let is_free = |reference: &String| {
        ctx.store.find_item(&parent.repo_key, reference).is_ok_and(|known| known.is_none())
    };
    let free = (1..).map(|number| format!("{}.{number}", parent.reference)).filter(is_free);
    for (story, reference) in stories.iter().zip(free) {
        let after = refs.last().map(|before| Dependency {
            repo_key: parent.repo_key.clone(),
            reference: before.clone(),
            ..Dependency::default()
        });
        let run = parent.build.run.clone().map(|run| RunMembership { lanes: 1, ..run });
        let child = Item {
            repo_key: parent.repo_key.clone(),
            reference: reference.clone(),
            title: story.title.clone(),
            text: Some(format!(
                "{}\n\nDo only that. It is one part of a larger task:\n\n{whole}",
                story.description
            )),
            opened_at: parent.opened_at,
            dependencies: after.into_iter().collect(),
            tags: Tags { estimate_minutes: None, ..parent.tags.clone() },
            build: Build { splits: parent.build.splits + 1, run, ..Build::default() },
            ..Item::default()
        };
        make(ctx, child, &format!("it is a part of {parent}"))?;
        refs.push(reference);
    }
    Ok(refs)
}

/// An item for each target. The same sweep again makes none twice.
pub fn sweep(ctx: &Ctx, repo: &Repo, template: &str, targets: &[String]) -> Result<Vec<Item>> {
    if !template.contains(PLACEHOLDER) || targets.len() > MOST_TARGETS {
        return Err(misuse!(
            "TEMPLATE must hold {PLACEHOLDER}, as in 'Add tests to {PLACEHOLDER}', and there may \
             be {MOST_TARGETS} targets at most"
        ));
    }
    let item = |target: &String| {
        let wanted = template.replace(PLACEHOLDER, target);
        let reference = format!("SWEEP-{}", &text::digest(&wanted)[8..]);
        let title = wanted.lines().next().unwrap_or_default().into();
        make(
            ctx,
            Item {
                repo_key: repo.key.clone(),
                reference,
                title,
                text: Some(wanted),
                opened_at: Time::now(),
                ..Item::default()
            },
            "a sweep made it",
        )
    };
    ctx.store.write(|| targets.iter().map(item).collect())
}
