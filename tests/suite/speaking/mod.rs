//! What unattended agents ask, plan and report, and what their user says back.

mod kept;
mod plans;
mod questions;
mod reports;
mod waking;

use crate::support::*;
use crate::unattended::{BUILD, Workshop, finding, leave};

const QUESTION: &str = "Should a cart expire after 7 or 30 days?";

/// A script that ends an answer with this verdict.
fn ends_with(verdict: &str, words: &str) -> String {
    format!("cat <<'END'\n{}\nEND", json!({ "verdict": verdict, verdict: words }))
}

/// A builder that leaves a draft and asks, until its prompt holds the answer.
fn asks_until(answer: &str) -> String {
    format!(
        "if grep -q {answer} \"$RA_PROMPT_FILE\"; then {BUILD}; else echo draft > draft.txt\n{}\nfi",
        ends_with("question", QUESTION)
    )
}
