//! Giving the disk back.

use anyhow::Result;

use super::passes;
use crate::cli::call::Call;
use crate::cli::output::Reply;
use crate::ops::cleanup;

pub fn cleanup(call: &Call) -> Result<Reply> {
    if call.operands.is_empty() {
        return passes::pass(call, cleanup::cleanup);
    }
    let ctx = call.open()?;
    cleanup::cleanup_item(&ctx, &call.item(&ctx)?)?;
    Reply::of(&ctx)
}
