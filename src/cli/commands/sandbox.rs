//! The two hidden verbs that make up a strict sandbox, one outside it and one inside. Their stdout
//! and their exit code are those of the program that they run.

use anyhow::Result;

use crate::cli::call::Call;
use crate::cli::output::Reply;
use crate::ports::spawn::strict;

pub fn confine(call: &Call) -> Result<Reply> {
    Ok(Reply { code: strict::supervise(&call.command)?, ..Reply::default() })
}

pub fn init(call: &Call) -> Result<Reply> {
    strict::init(call.operands[0].parse()?, &call.command)?;
    Ok(Reply::default())
}
