//! Decides why a headless call failed, from the type of its error, else from the words and exit
//! codes that its kind declares. The cause says whether the work is to blame, or the agent is of
//! no use for now.

use super::ErrorWords;
use super::reset_time::reset_time;
use crate::model::text;
use crate::model::time::Time;
use crate::model::trouble::Cause;
use crate::ports::agent::Agent;
use crate::sys::job::End;

const LONGEST_MESSAGE: usize = 500;
const STDERR_KEPT: usize = 300;

#[derive(Clone, Debug, PartialEq)]
pub struct Failure {
    pub cause: Cause,
    pub message: String,
    /// When a usage limit ends, if the agent said.
    pub resets_at: Option<Time>,
}

/// An exit code that gives a failure its cause.
pub struct ExitCode {
    pub code: i32,
    pub cause: Cause,
    /// It counts even after the agent has reported an error, if no error word was in that.
    pub overrides_vague_error: bool,
}

impl ExitCode {
    /// `EX_TEMPFAIL` of sysexits.h.
    pub const TEMPORARY_FAILURE: ExitCode =
        ExitCode { code: 75, cause: Cause::Unavailable, overrides_vague_error: false };
    pub const NO_LOGIN: ExitCode =
        ExitCode { code: 41, cause: Cause::Login, overrides_vague_error: false };
    /// HTTP's 401, cut down to the byte that an exit code has.
    pub const UNAUTHORIZED: ExitCode =
        ExitCode { code: 145, cause: Cause::Login, overrides_vague_error: true };

    pub const COMMON: &[ExitCode] =
        &[ExitCode::TEMPORARY_FAILURE, ExitCode::NO_LOGIN, ExitCode::UNAUTHORIZED];
}

impl Failure {
    /// The failure after the agent has reported an error. The newest message is kept, with the
    /// first cause that is known.
    pub(super) fn reported(agent: &dyn Agent, error: &str, earlier: Option<Failure>) -> Failure {
        let message = text::one_line(text::head(error, LONGEST_MESSAGE));
        match earlier {
            Some(earlier) if !earlier.is_vague() => Failure { message, ..earlier },
            _ => {
                let cause = ErrorWords::cause_of(agent.error_words(), error);
                Failure { cause: cause.unwrap_or(Cause::AgentFailed), message, resets_at: None }
            }
        }
    }

    /// The failure after the agent has reported an error whose type gives the cause. That outweighs
    /// any words, but keeps what is already known of the same cause.
    pub(super) fn typed(cause: Cause, name: &str, earlier: Option<Failure>) -> Failure {
        let same = earlier.filter(|earlier| earlier.cause == cause);
        same.unwrap_or(Failure { cause, message: name.into(), resets_at: None })
    }

    /// The failure of a call that did not exit 0.
    pub(super) fn at_end(
        agent: &dyn Agent,
        end: End,
        reported: Option<Failure>,
        stderr: &str,
    ) -> Failure {
        let from_end = |cause| {
            let last_words = text::one_line(text::tail(stderr.trim(), STDERR_KEPT));
            let colon = if last_words.is_empty() { "" } else { ": " };
            Failure { cause, message: format!("it {end}{colon}{last_words}"), resets_at: None }
        };
        let exit_code = agent.exit_codes().iter().find(|known| end == End::Exited(known.code));
        match (end, reported) {
            // An agent may wait for its limit to end, and so run into ours.
            (_, Some(mut limit)) if limit.cause == Cause::UsageLimit => {
                limit.resets_at = limit.resets_at.or_else(|| reset_time(&limit.message));
                limit
            }
            (End::TimedOut(_), _) => from_end(Cause::Timeout),
            (End::FellSilent(_), _) => from_end(Cause::Silence),
            (_, Some(reported)) => match exit_code {
                Some(code) if code.overrides_vague_error && reported.is_vague() => {
                    from_end(code.cause)
                }
                _ => reported,
            },
            (_, None) => from_end(exit_code.map_or(Cause::AgentFailed, |code| code.cause)),
        }
    }

    /// Whether all that we know is that the agent failed.
    fn is_vague(&self) -> bool {
        self.cause == Cause::AgentFailed
    }
}

#[cfg(test)]
mod tests {
    use std::time::Duration;

    use super::*;
    use crate::ports::agent::claude::Claude;

    fn reported(error: &str) -> Option<Failure> {
        Some(Failure::reported(&Claude, error, None))
    }

    #[test]
    fn the_first_known_cause_stays_under_the_newest_message() {
        let failure = Failure::reported(&Claude, "503", reported("Invalid API key"));
        assert_eq!((failure.cause, failure.message.as_str()), (Cause::Login, "503"));
        assert_eq!(Failure::reported(&Claude, "503", reported("oops")).cause, Cause::Server);
    }

    #[test]
    fn only_a_usage_limit_outweighs_a_timeout() {
        let limit = Duration::from_secs(9);
        let cause = |end, error| Failure::at_end(&Claude, end, reported(error), "").cause;
        assert_eq!(cause(End::TimedOut(limit), "429"), Cause::UsageLimit);
        assert_eq!(cause(End::TimedOut(limit), "401"), Cause::Timeout);
        assert_eq!(cause(End::FellSilent(limit), "503"), Cause::Silence);
        assert_eq!(cause(End::Exited(75), "oops"), Cause::AgentFailed);
    }

    #[test]
    fn stderr_explains_an_unreported_failure_but_never_classes_it() {
        let failure = Failure::at_end(&Claude, End::Exited(2), None, "429 tests failed\n");
        assert_eq!(failure.cause, Cause::AgentFailed);
        assert_eq!(failure.message, "it exited 2: 429 tests failed");
    }
}
