//! Saving work: commits and files to a ref, and loose files, which no commit can hold, to a folder.
//! The rescue's row is written last, so one that is listed is whole.

use std::path::PathBuf;

use anyhow::Result;
use serde_json::json;

use super::destroy::Target;
use crate::audit::Record;
use crate::model::time::Time;
use crate::ops::Ctx;
use crate::store::rescues::Rescue;
use crate::sys::{files, random};

/// Saves the checkout as it is, and says where.
pub fn save_work(ctx: &Ctx, target: Target, loose: &[PathBuf]) -> Result<()> {
    let rescue = save(ctx, target, loose)?;
    if rescue.has_ref {
        ctx.tell(format!("the work is saved at {}", rescue.git_ref()));
    }
    Ok(())
}

/// For a checkout whose work is elsewhere, so that only its loose files are worth a word.
pub fn save_loose(ctx: &Ctx, target: Target, loose: &[PathBuf]) -> Result<()> {
    save(ctx, target, loose)?;
    Ok(())
}

/// Keeps one commit that belongs to no checkout. Gives its ref.
pub fn save_commit(ctx: &Ctx, target: Target, commit: &str) -> Result<String> {
    let rescue = Rescue { item_id: None, has_ref: true, ..new_rescue(target)? };
    let name = rescue.git_ref();
    ctx.log.act(Record::new("git.rescue").target(&name).with(json!({"commit": commit})), |_| {
        ctx.ports.git(target.repo).keep_at(&name, commit)?;
        ctx.store.add_rescue(&rescue)
    })?;
    Ok(name)
}

fn new_rescue(target: Target) -> Result<Rescue> {
    let owner = target.item_id().map_or("worktree".into(), |id| format!("item-{id}"));
    Ok(Rescue {
        id: None,
        item_id: target.item_id(),
        name: format!("{owner}-{}-{}", Time::now().utc_day(), &random::hex()?[..6]),
        clone: target.repo.path.clone(),
        checkout: target.checkout.clone(),
        has_ref: false,
        created_at: Time::now(),
    })
}

fn save(ctx: &Ctx, target: Target, loose: &[PathBuf]) -> Result<Rescue> {
    let checkout = target.checkout;
    let mut rescue = new_rescue(target)?;
    let folder = ctx.config.state.rescues().join(&rescue.name);
    let detail = json!({"name": rescue.name, "files": loose.len()});
    let record = Record::new("worktree.rescue").target(checkout.path.display()).with(detail);
    ctx.log.act(record, |_| {
        for path in loose {
            let file = checkout.path.join(path);
            // A submodule's deleted file is listed too.
            if file.symlink_metadata().is_ok() {
                files::copy(&file, &folder.join(path))?;
            }
        }
        files::keep_private(&folder)?;
        rescue.has_ref = ctx.ports.git(target.repo).rescue(checkout, &rescue.git_ref())?;
        ctx.store.add_rescue(&rescue)
    })?;
    if !loose.is_empty() {
        ctx.tell(format!("ignored and other loose files are saved in {}", folder.display()));
    }
    Ok(rescue)
}
