//! What unattended agents ask, plan and report, and what their user says back.

mod comments;
mod kept;
mod plans;
mod posted;
mod questions;
mod reports;
mod transcripts;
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

/// A machine that builds unattended, and one labelled issue.
fn one_issue(script: &str) -> (Machine, Project, Issue) {
    let m = Machine::new();
    leave(&m);
    m.script(script);
    m.script_for(Cue::Role("fix"), "save fix.txt $$");
    let shop = m.project("shop");
    let issue = shop.issue("Expire carts");
    (m, shop, issue)
}

/// Ticks until a comment on the issue has these words. Gives it.
#[track_caller]
fn await_comment(m: &Machine, issue: &Issue, words: &str) -> String {
    let find = || issue.comments().into_iter().find(|comment| comment.contains(words));
    m.tick_until(words, || find().is_some());
    find().unwrap()
}

#[track_caller]
fn await_pull(m: &Machine, shop: &Project) -> Issue {
    m.tick_until("a pull request is opened", || !shop.pull_requests().is_empty());
    m.settle();
    shop.pull_requests().remove(0)
}
