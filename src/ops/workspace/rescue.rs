//! Saving what a removal would destroy: commits and files to a ref, and loose ignored files to a
//! folder. The rescue's row is written last, so one that is listed is whole.

use anyhow::Result;
use serde_json::json;

use crate::audit::Record;
use crate::model::item::{Checkout, Item};
use crate::model::time::Time;
use crate::ops::Ctx;
use crate::ports::git::Git;
use crate::ports::git::survey::Survey;
use crate::store::rescues::Rescue;
use crate::sys::{files, random};

/// Saves the commits, the files and the loose ignored files. `git` runs in the clone.
pub fn save_all(
    ctx: &Ctx,
    git: &Git,
    item: Option<&Item>,
    checkout: &Checkout,
    survey: &Survey,
) -> Result<()> {
    // A rehearsal that made nothing is to leave nothing behind.
    if ctx.log.simulated && !has_work(git, checkout, survey)? {
        return save_ignored(ctx, git, item, checkout, survey);
    }
    let rescue = save(ctx, git, item, checkout, survey)?;
    if rescue.has_ref {
        ctx.tell(format!("the work is saved at {}", rescue.git_ref()));
    }
    Ok(())
}

/// For a checkout whose work is elsewhere: it is saved only if it has loose ignored files.
pub fn save_ignored(
    ctx: &Ctx,
    git: &Git,
    item: Option<&Item>,
    checkout: &Checkout,
    survey: &Survey,
) -> Result<()> {
    if survey.loose.iter().any(|path| !checkout.path.join(path).is_symlink()) {
        save(ctx, git, item, checkout, survey)?;
    }
    Ok(())
}

fn has_work(git: &Git, checkout: &Checkout, survey: &Survey) -> Result<bool> {
    if !survey.uncommitted.is_empty() || survey.has_detached_commits {
        return Ok(true);
    }
    Ok(git.tip(&checkout.branch)?.is_some_and(|tip| tip != checkout.base_commit))
}

fn save(
    ctx: &Ctx,
    git: &Git,
    item: Option<&Item>,
    checkout: &Checkout,
    survey: &Survey,
) -> Result<Rescue> {
    let owner = item.map_or("worktree".into(), |item| format!("item-{}", item.id));
    let mut rescue = Rescue {
        id: None,
        item_id: item.map(|item| item.id),
        name: format!("{owner}-{}-{}", Time::now().utc_day(), &random::hex()?[..6]),
        clone: git.folder.clone(),
        checkout: checkout.clone(),
        has_ref: false,
        created_at: Time::now(),
    };
    let folder = ctx.config.state.rescues().join(&rescue.name);
    let detail = json!({"name": rescue.name, "files": survey.loose.len()});
    let record = Record::new("worktree.rescue").target(checkout.path.display()).with(detail);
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
    Ok(rescue)
}
