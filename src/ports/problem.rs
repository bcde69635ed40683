//! What a failed request to a service says about that service.

use super::forge::Denied;
use super::http::{RateLimit, Rejection};
use crate::model::fault::{Code, Fault};
use crate::model::repo::ForgeName;
use crate::model::trouble::{Cause, Part, Problem, Subject};

/// The failure as a problem of `subject`, with the cause that its error shows.
pub fn of_service(subject: Subject, error: &anyhow::Error) -> Problem {
    let limit = error.downcast_ref::<RateLimit>();
    let cause = if limit.is_some() { Cause::RateLimit } else { cause_of(error) };
    Problem { resets_at: limit.map(|limit| limit.until), ..Problem::of(error, subject, cause) }
}

/// As `of_service`, but a bad token is the whole forge's problem, whatever was being asked.
pub fn of_forge(forge: &ForgeName, subject: Subject, error: &anyhow::Error) -> Problem {
    let problem = of_service(subject, error);
    match problem.cause {
        Cause::NoToken | Cause::Token => Problem { subject: Part::Forge.of(forge), ..problem },
        _ => problem,
    }
}

fn cause_of(error: &anyhow::Error) -> Cause {
    let code = Fault::of(error).map(|fault| fault.cause);
    let status = Rejection::status_of(error);
    match (code, status) {
        (Some(Code::NoCredential | Code::SourceUnreachable), _) => Cause::NoToken,
        (Some(Code::TokenRefused), _) | (_, Some(401)) => Cause::Token,
        (_, Some(403 | 404 | 410 | 451)) => Cause::Forbidden,
        _ if error.downcast_ref::<Denied>().is_some() => Cause::Forbidden,
        _ => Cause::Unreachable,
    }
}
