//! Finds the cause in the text of an error, for an agent that gives it no type.
//!
//! Only whole words count, and a number counts only where a status stands: "204013 tokens" and
//! "401 files" are no lost login.

use crate::model::trouble::Cause;

/// A number after one of these is an HTTP status.
const BEFORE_A_STATUS: [&str; 4] = ["status", "error", "code", "http"];

/// What gives an error this cause.
pub struct ErrorWords {
    pub cause: Cause,
    pub statuses: &'static [u16],
    /// In lower case, with one space for whatever parts two words.
    pub phrases: &'static [&'static str],
}

impl ErrorWords {
    pub const NO_CREDIT: ErrorWords = ErrorWords {
        cause: Cause::NoCredit,
        statuses: &[402],
        phrases: &[
            "billing error",
            "credit balance",
            "out of credits",
            "credits are depleted",
            "insufficient quota",
        ],
    };
    pub const LOGIN: ErrorWords = ErrorWords {
        cause: Cause::Login,
        statuses: &[401],
        phrases: &["unauthorized", "unauthenticated", "authentication", "run login", "api key"],
    };
    pub const USAGE_LIMIT: ErrorWords = ErrorWords {
        cause: Cause::UsageLimit,
        statuses: &[429],
        phrases: &["usage limit", "your limit", "rate limit", "rate limited", "quota"],
    };
    pub const SERVER: ErrorWords = ErrorWords {
        cause: Cause::Server,
        statuses: &[500, 502, 503, 504, 529],
        phrases: &[
            "server error",
            "bad gateway",
            "service unavailable",
            "overloaded",
            "high demand",
            "connect",
            "connection",
            "disconnected",
            "request timed out",
            "fetch failed",
        ],
    };

    /// Spent credit comes first, since it may have the status and the words of a usage limit.
    pub const COMMON: &[ErrorWords] =
        &[ErrorWords::NO_CREDIT, ErrorWords::LOGIN, ErrorWords::USAGE_LIMIT, ErrorWords::SERVER];

    /// The cause of the first entry that the error matches.
    pub(super) fn cause_of(entries: &[ErrorWords], error: &str) -> Option<Cause> {
        let error = error.to_lowercase();
        let words: Vec<&str> =
            error.split(|c: char| !c.is_alphanumeric()).filter(|word| !word.is_empty()).collect();
        let statuses = statuses_in(&words);
        let spaced = format!(" {} ", words.join(" "));
        let matches = |entry: &&ErrorWords| {
            entry.statuses.iter().any(|status| statuses.contains(status))
                || entry.phrases.iter().any(|phrase| spaced.contains(&format!(" {phrase} ")))
        };
        entries.iter().find(matches).map(|entry| entry.cause)
    }
}

fn statuses_in(words: &[&str]) -> Vec<u16> {
    if let [only] = words {
        return only.parse().into_iter().collect();
    }
    let announced = words.windows(2).filter(|pair| BEFORE_A_STATUS.contains(&pair[0]));
    announced.filter_map(|pair| pair[1].parse().ok()).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_whole_words_and_announced_statuses_count() {
        for (error, cause) in [
            ("prompt is too long: 204013 tokens > 200000 maximum", None),
            ("prompt is too long: 200,401 tokens, 500 too many", None),
            ("401 files match the quotation", None),
            ("API Error: 400 the connector is unknown", None),
            ("[API Error: 401]", Some(Cause::Login)),
            ("Not logged in · Please run /login", Some(Cause::Login)),
            ("exceeded retry limit, last status: 429", Some(Cause::UsageLimit)),
            (r#"{"error":{"code":503}}"#, Some(Cause::Server)),
            ("API Error: Connection error.", Some(Cause::Server)),
            ("Credit balance is too low", Some(Cause::NoCredit)),
            ("status 429: Your prepayment credits are depleted.", Some(Cause::NoCredit)),
        ] {
            assert_eq!(ErrorWords::cause_of(ErrorWords::COMMON, error), cause, "{error}");
        }
    }
}
