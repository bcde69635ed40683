//! Saving what a removal would destroy.

use anyhow::Result;
use serde_json::json;

use super::Ctx;
use crate::audit::Record;
use crate::model::item::{Checkout, Item};
use crate::model::time::Time;
use crate::ports::git::Git;
use crate::ports::git::survey::Survey;
use crate::store::rescues::Rescue;
use crate::sys::{files, random};

/// Copies loose ignored files and, if `with_work`, saves commits and files to a ref.
pub fn save(
    ctx: &Ctx,
    git: &Git,
    item: Option<&Item>,
    checkout: &Checkout,
    survey: &Survey,
    with_work: bool,
) -> Result<()> {
    if !with_work && survey.loose.is_empty() {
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
    ctx.log.act(
        Record::new("worktree.rescue")
            .target(checkout.path.display())
            .with(json!({"name": rescue.name, "files": survey.loose.len()})),
        |_| {
            for path in &survey.loose {
                files::copy(&checkout.path.join(path), &folder.join(path))?;
            }
            files::keep_private(&folder)?;
            rescue.has_ref = git.rescue(checkout, &rescue.git_ref())?;
            ctx.store.add_rescue(&rescue)
        },
    )?;
    if !survey.loose.is_empty() {
        ctx.tell(format!("ignored files are saved in {}", folder.display()));
    }
    if with_work && rescue.has_ref {
        ctx.tell(format!("the work is saved at {}", rescue.git_ref()));
    }
    Ok(())
}
