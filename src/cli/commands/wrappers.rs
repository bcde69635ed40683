//! The hidden verbs that run in front of an agent or a gate. Their stdout and their exit code stand
//! for that program's.

use anyhow::Result;

use crate::cli::call::Call;
use crate::cli::output::Reply;
use crate::ports::agent;
use crate::ports::spawn::strict;

pub fn acp(call: &Call) -> Result<Reply> {
    Ok(Reply { code: agent::drive_acp(&call.operands[0], &call.command)?, ..Reply::default() })
}

pub fn confine(call: &Call) -> Result<Reply> {
    Ok(Reply { code: strict::supervise(&call.command)?, ..Reply::default() })
}

pub fn init_sandbox(call: &Call) -> Result<Reply> {
    strict::init(call.operands[0].parse()?, &call.command)?;
    Ok(Reply::default())
}
