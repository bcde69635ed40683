//! `exec`: running the user's own command in an item's worktree.
//!
//! It takes no lock, so it works beside the item's agent. While it runs, cleanup sees a process at
//! work there, and keeps the worktree.

use std::ffi::{OsStr, OsString};

use anyhow::{Context, Result};
use serde_json::json;

use crate::audit::Record;
use crate::model::item::Item;
use crate::ops::{Ctx, workspace};
use crate::sys::foreground;

/// Gives the exit code that a shell would give.
pub fn exec(ctx: &Ctx, item: &Item, program: &OsStr, arguments: &[OsString]) -> Result<u8> {
    let ctx = &ctx.about(item);
    let name = program.to_string_lossy();
    let mut words = vec![name.clone()];
    words.extend(arguments.iter().map(|word| word.to_string_lossy()));
    let record = Record::new("worktree.exec").item(item.id).with(json!({"command": words}));
    ctx.log.act(record.guarded(), |detail| {
        // One whose steps have failed will do, since this is how they are looked into.
        let checkout = match &item.checkout {
            Some(checkout) if checkout.path.join(".git").exists() => checkout,
            _ => return Err(workspace::diff::no_worktree(ctx, item)?),
        };
        let repo = ctx.store.repo(&item.repo_key)?;
        let place = workspace::place_of(&repo, item, checkout);
        let command = ctx.ports.spawner().users_command(place, program, arguments)?;
        let code = match foreground::run(command) {
            Ok(code) => code,
            Err(error) => {
                let Some(code) = foreground::code_for_failed_start(&error) else {
                    return Err(error).with_context(|| format!("cannot run {name}"));
                };
                ctx.warn(format!(
                    "cannot run {name}: {error}; name a program, or use `sh -c` for a line of shell"
                ));
                code
            }
        };
        detail["exit_code"] = json!(code);
        Ok(code)
    })
}
