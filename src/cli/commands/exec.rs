//! The verb that runs a command in an item's worktree. Stdout and the exit code are the command's.

use anyhow::Result;

use crate::cli::call::Call;
use crate::cli::output::Reply;
use crate::ops::control;

pub fn exec(call: &Call) -> Result<Reply> {
    let Some((program, arguments)) = call.command.split_first() else {
        return Err(misuse!(
            "exec needs a command after --, as in `robot-army exec 7 -- make test`"
        ));
    };
    let ctx = call.open()?;
    let code = control::exec::exec(&ctx, &call.item(&ctx)?, program, arguments)?;
    Ok(Reply { code, document: None, ..Reply::of(&ctx)? })
}
