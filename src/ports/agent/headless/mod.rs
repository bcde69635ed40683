//! Turns what a headless agent prints, and how it ends, into the result of the call.

mod error_words;
mod failure;
mod reader;
mod reset_time;
mod result;
#[cfg(test)]
pub(super) mod testing;

pub use self::error_words::ErrorWords;
pub use self::failure::{ExitCode, Failure};
pub use self::reader::{Output, Reader};
pub use self::result::{CallResult, ToolCall};
