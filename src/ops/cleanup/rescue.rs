//! Saving what a removal would destroy.

use anyhow::Result;
use serde_json::json;

use super::{Ctx, remove};
use crate::audit::Record;
use crate::model::item::{Checkout, CleanupState, Item};
use crate::model::time::Time;
use crate::ops::control::stop;
use crate::ports::git::Git;
use crate::ports::git::survey::Survey;
use crate::store::rescues::Rescue;
use crate::sys::{files, random};

/// Copies loose ignored files and, if `with_work`, saves commits and files to a ref.
pub(in crate::ops) fn save(
    ctx: &Ctx,
    git: &Git,
    item: Option<&Item>,
    checkout: &Checkout,
    survey: &Survey,
    with_work: bool,
) -> Result<()> {
    let has_commits =
        || anyhow::Ok(git.tip(&checkout.branch)?.is_some_and(|tip| tip != checkout.base_commit));
    let with_work = with_work
        && (!survey.uncommitted.is_empty()
            || survey.has_detached_commits
            || has_commits()?
            || !ctx.log.simulated);
    if !with_work && survey.loose.iter().all(|path| checkout.path.join(path).is_symlink()) {
        return Ok(());
    }
    let owner = item.map_or("worktree".into(), |item| format!("item-{}", item.id));
    let name = format!("{owner}-{}-{}", Time::now().utc_day(), &random::hex()?[..6]);
    let mut rescue = Rescue {
        id: 0,
        item_id: item.map(|item| item.id),
        name,
        clone: git.folder.clone(),
        checkout: checkout.clone(),
        has_ref: false,
        created_at: Time::now(),
    };
    let folder = ctx.config.state.rescues().join(&rescue.name);
    let record = Record::new("worktree.rescue")
        .target(checkout.path.display())
        .with(json!({"name": rescue.name, "files": survey.loose.len()}));
    ctx.log.act(record, |_| {
        for path in &survey.loose {
            files::copy(&checkout.path.join(path), &folder.join(path))?;
        }
        files::keep_private(&folder)?;
        rescue.has_ref = git.rescue(checkout, &rescue.git_ref())?;
        ctx.store.add_rescue(&rescue)
    })?;
    if !survey.loose.is_empty() {
        ctx.tell(format!("ignored files are saved in {}", folder.display()));
    }
    if with_work && rescue.has_ref {
        ctx.tell(format!("the work is saved at {}", rescue.git_ref()));
    }
    Ok(())
}

/// Why a restored worktree is left alone by the cleanup pass.
pub const RESTORED: &str = "it was restored; `robot-army cleanup` with its id removes it again";

/// Brings back the checkout that was saved last.
pub fn restore(ctx: &Ctx, seen: &Item) -> Result<()> {
    let ctx = &ctx.about(seen);
    ctx.log.act(Record::new("worktree.restore").item(seen.id), |detail| {
        let _lock = ctx.lock_item(seen)?;
        let Some(rescue) = ctx
            .store
            .rescues()?
            .into_iter()
            .rfind(|rescue| rescue.item_id == Some(seen.id) && rescue.has_ref)
        else {
            refuse!(
                NoRescue,
                "nothing of {seen} has been saved, or it has expired; see `robot-army log --item \
                 {}`",
                seen.id
            );
        };
        let checkout = Checkout { prepared: true, ..rescue.checkout.clone() };
        let saved = ctx.config.state.rescues().join(&rescue.name);
        let item = stop::settled(ctx, seen)?;
        match item.checkout.as_ref().filter(|now| now.path.exists()) {
            // After a reset the item may have started afresh; that work is saved in its turn.
            Some(now) if rescue.checkout.created_ms != now.created_ms => {
                drop(remove::discard(ctx, &item, now, false)?)
            }
            _ if checkout.path.exists() => {
                refuse!(
                    Occupied,
                    "{} is there already; what was saved is at {}",
                    checkout.path.display(),
                    rescue.git_ref()
                )
            }
            _ => {}
        }
        detail["name"] = json!(rescue.name);
        ctx.store.update_item(seen.id, |item| {
            let is_finished = item.state.is_finished();
            (item.checkout, item.cleanup_state, item.cleanup_reason) = (
                Some(checkout.clone()),
                is_finished.then_some(CleanupState::Retained),
                is_finished.then(|| RESTORED.into()),
            );
        })?;
        ctx.ports.git(&ctx.store.repo(&seen.repo_key)?).restore(&checkout, &rescue.git_ref())?;
        if saved.exists() {
            files::copy(&saved, &checkout.path)?;
        }
        ctx.tell(format!("{} is back, on {}", checkout.path.display(), checkout.branch));
        Ok(())
    })
}
