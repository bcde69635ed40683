//! Errors that mean "no" rather than "it broke". Any other error is a failure.

use std::fmt;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Kind {
    Usage,
    /// A precondition or a guard said no.
    Refused,
    /// It broke, in a way that the log has a word for.
    Failed,
    /// Ctrl-C at a question.
    Interrupted,
    /// A question had no input.
    Unanswered,
}

#[derive(Debug)]
pub struct Fault {
    pub kind: Kind,
    /// One word for the log and for scripts.
    pub cause: &'static str,
    pub message: String,
}

impl Fault {
    pub fn of(error: &anyhow::Error) -> Option<&Fault> {
        error.downcast_ref()
    }
}

impl fmt::Display for Fault {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(&self.message)
    }
}

impl std::error::Error for Fault {}

macro_rules! fault {
    ($kind:ident, $cause:expr, $($message:tt)+) => {
        anyhow::Error::new($crate::model::fault::Fault {
            kind: $crate::model::fault::Kind::$kind,
            cause: $cause,
            message: format!($($message)+),
        })
    };
}

/// Returns a refusal: its cause, then a sentence that ends with the next step.
macro_rules! refuse {
    ($cause:expr, $($message:tt)+) => { return Err(fault!(Refused, $cause, $($message)+)) };
}

macro_rules! misuse {
    ($($message:tt)+) => { fault!(Usage, "malformed_arguments", $($message)+) };
}
