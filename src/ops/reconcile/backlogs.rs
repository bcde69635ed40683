//! Backlog items whose commits have reached the base. A row that says Done is poll's to notice.

use std::collections::{BTreeMap, HashMap};

use anyhow::Result;

use super::{Ctx, IN_FLIGHT};
use crate::audit::Record;
use crate::model::item::{Item, Source, State};

pub fn follow(ctx: &Ctx) -> Result<()> {
    let mut by_repo: BTreeMap<String, Vec<Item>> = BTreeMap::new();
    for item in ctx.store.items(&IN_FLIGHT)?.into_iter().filter(|item| {
        item.source != Source::GitHub
            && item.checkout.is_some()
            && !(item.state == State::Active && item.build.is_unattended)
    }) {
        by_repo.entry(item.repo_key.clone()).or_default().push(item);
    }
    for (key, items) in by_repo {
        ctx.carry_on(Record::new("reconcile.backlog").repo(&key), follow_repo(ctx, &key, &items))?;
    }
    Ok(())
}

fn follow_repo(ctx: &Ctx, key: &str, items: &[Item]) -> Result<()> {
    let Some(repo) = ctx.store.find_repo(key)?.filter(|repo| repo.path.exists()) else {
        return Ok(());
    };
    let git = ctx.ports.git(&repo);
    let base = ctx.config.base(&repo).0;
    let refs: HashMap<String, String> =
        git.refs(&["refs/heads", &git.upstream(base)])?.into_iter().collect();
    let Some(base_commit) = refs.get(&git.upstream(base)) else { return Ok(()) };
    for (item, checkout) in items.iter().filter_map(|item| Some((item, item.checkout.as_ref()?))) {
        let Some(tip) = refs
            .get(&format!("refs/heads/{}", checkout.branch))
            .filter(|tip| **tip != checkout.base_commit)
        else {
            continue;
        };
        let pair = format!("{tip} {base_commit}");
        if *base_commit == checkout.base_commit || pair == checkout.compared {
            continue;
        }
        if git.has_landed(&checkout.branch, base_commit)? {
            ctx.store.update_item(item.id, |item| {
                item.checkout.iter_mut().for_each(|checkout| checkout.landed = true)
            })?;
            ctx.advance(item, State::Done, &format!("its commits are on {base}"))?;
        } else {
            ctx.store.update_item(item.id, |item| {
                item.checkout.iter_mut().for_each(|checkout| checkout.compared = pair.clone())
            })?;
        }
    }
    Ok(())
}
