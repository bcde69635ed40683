//! The verbs that list, remove and restore worktrees, and expire old files. What is safe to remove
//! is for `ops` to say.

use std::path::Path;

use anyhow::Result;
use serde_json::json;

use super::{on_item, operate, run_pass};
use crate::cli::call::Call;
use crate::cli::output::Reply;
use crate::cli::table::{self, or_dash};
use crate::cli::verb::{Opt, flag, option};
use crate::model::time::DAY;
use crate::ops::cleanup::{self, expire, restore, worktree};
use crate::ops::drive;

pub const FORCE: Opt =
    flag("force", "Remove it whatever it holds, after saving that and ending its session");
pub const KEEP_DAYS: Opt = option("keep-days", "N", "Keep the last N days, not the last 30");
pub const ONLY_TELL: Opt = flag("dry-run", "Only say what would go");

const USUAL_KEEP_DAYS: u32 = 30;

pub fn cleanup(call: &Call) -> Result<Reply> {
    if call.operands.is_empty() {
        run_pass(call, drive::passes::cleanup)
    } else {
        on_item(call, cleanup::cleanup_item)
    }
}

fn size(bytes: u64) -> String {
    let (unit, scale) = match bytes {
        1_000_000_000.. => ("GB", 1e9),
        1_000_000.. => ("MB", 1e6),
        _ => ("kB", 1e3),
    };
    format!("{:.1} {unit}", bytes as f64 / scale)
}

pub fn list(call: &Call) -> Result<Reply> {
    let worktrees = call.view(&call.open()?).worktrees()?;
    let rows = worktrees.iter().map(|tree| {
        let state = tree.state.map_or("orphan".into(), |state| state.to_string());
        vec![
            or_dash(tree.item_id),
            state,
            tree.size_bytes.map_or("missing".into(), size),
            tree.path.display().to_string(),
        ]
    });
    let text = table::table(&["item", "state", "size", "worktree"], rows, "No worktrees.");
    Reply::new(json!({"worktrees": worktrees}), text)
}

pub fn remove(call: &Call) -> Result<Reply> {
    let target = &call.operands[0];
    let force = call.has(FORCE);
    let confirm = |question: &_| call.confirm(question);
    let is_number = target.parse::<i64>().is_ok();
    // A path may hold a `#` too.
    let names_item = is_number || (target.contains('#') && !Path::new(target).exists());
    if names_item {
        on_item(call, |ctx, item| worktree::remove_item(ctx, item, force, &confirm))
    } else {
        operate(call, |ctx| {
            worktree::remove_path(ctx, &std::path::absolute(target)?, force, &confirm)
        })
    }
}

pub fn prune(call: &Call) -> Result<Reply> {
    operate(call, worktree::prune)
}

pub fn restore(call: &Call) -> Result<Reply> {
    on_item(call, restore::restore)
}

pub fn gc(call: &Call) -> Result<Reply> {
    let days = call.number(KEEP_DAYS)?.unwrap_or(USUAL_KEEP_DAYS);
    operate(call, |ctx| expire::gc(ctx, DAY * days, call.has(ONLY_TELL)))
}

pub fn purge_simulated(call: &Call) -> Result<Reply> {
    operate(call, |ctx| expire::purge_simulated(ctx, &|question| call.confirm(question)))
}
