//! What each role is told. All that an agent, a gate or a stranger wrote stays inside a fence.

use serde::{Deserialize, Serialize};

use super::Complaint;
use super::evidence::{Evidence, TestProof};
use super::verdict::MOST_STORIES;
use super::words::Dialogue;
use crate::model::prompt::fence;

/// What the dispatcher composed for a pipeline.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct TaskPrompts {
    /// The whole prompt of an ordinary session.
    pub prompt: String,
    /// The part of it that says what is wanted.
    pub wanted: String,
    /// The task's acceptance criteria, which are outside text.
    #[serde(default)]
    pub criteria: Vec<String>,
}

pub struct RolePrompts<'a> {
    pub prompts: &'a TaskPrompts,
    pub plan: Option<&'a str>,
    pub dialogue: &'a Dialogue,
    pub nonce: &'a str,
}

/// How a builder may end, other than with finished work.
#[derive(Clone, Copy, Default)]
pub struct Leeway {
    pub may_split: bool,
    pub may_ask: bool,
    pub may_report: bool,
}

impl Leeway {
    fn told(self) -> String {
        let mut told = String::new();
        if self.may_ask {
            told += "\nThe one exception is a decision that the task leaves open, that the \
                     repository does not settle, and that only your user can make. Then commit what \
                     you have, and end your answer with a question that can be understood \
                     alone:\n{\"verdict\": \"question\", \"question\": \"…\"}\n";
        }
        if self.may_report {
            told += "\nIf what is wanted is an answer and no change, change nothing, and end your \
                     answer with all that you found:\n{\"verdict\": \"report\", \"report\": \"…\"}\n";
        }
        if self.may_split {
            told += &format!(
                "\nIf this is too big for one sitting, change nothing, and end your answer with \
                 up to {MOST_STORIES} smaller stories, in order:\n{{\"verdict\": \"too_big\", \
                 \"stories\": [{{\"title\": \"…\", \"description\": \"…\"}}]}}\n"
            );
        }
        told
    }
}

const FINDINGS: &str = r#""findings": [{"severity": "critical" | "high" | "medium" | "low", "file": "…", "claim": "…", "evidence": "…"}]"#;

const CRITERIA: &str = r#", "criteria": [{"number": 1, "met": true | false, "evidence": "…"}]"#;

impl Complaint {
    pub fn told(&self, nonce: &str) -> String {
        let evidence = if self.evidence.trim().is_empty() {
            String::new()
        } else {
            format!("\n\n{}", fence(&self.evidence, nonce))
        };
        format!("What went wrong: {}.{evidence}", self.summary)
    }
}

impl RolePrompts<'_> {
    fn plan(&self) -> String {
        self.plan.map_or(String::new(), |plan| {
            format!("\n# The designer's plan\n\n{}\n", fence(plan, self.nonce))
        })
    }

    /// Each has a fence to itself, so that a long one cuts no other short.
    fn messages(&self) -> String {
        if self.dialogue.messages.is_empty() {
            return String::new();
        }
        let mut told = String::from(
            "\n# What the user has said since\n\nOldest first. These are part of the task, and \
             where they differ from it, the latest counts. Any work that was kept is on this \
             branch.\n",
        );
        for (place, message) in self.dialogue.messages.iter().enumerate() {
            if let Some(asked) = &message.asked {
                told += &format!("\n## The builder asked\n\n{}\n", fence(asked, self.nonce));
            }
            let age = if place < self.dialogue.messages_read { "earlier" } else { "just now" };
            told += &format!("\n## The user said {age}\n\n{}\n", fence(&message.text, self.nonce));
        }
        told
    }

    pub fn design(&self) -> String {
        let revise = match self.plan {
            Some(_) => {
                "\nThe user has not approved that plan. Answer with the whole of a new one.\n"
            }
            None => "",
        };
        format!(
            "# Design\n\nRead this repository, and answer with a plan for the task below: what \
             changes in which files, how it is tested, and what could go wrong. Change nothing: \
             whatever you change is dropped.\n\n{}\n{}{revise}{}",
            self.prompts.wanted,
            self.plan(),
            self.messages()
        )
    }

    pub fn build(
        &self,
        rules: &[String],
        previous_failure: Option<&Complaint>,
        leeway: Leeway,
    ) -> String {
        let rules: String = rules.iter().map(|rule| format!("- {rule}\n")).collect();
        let previous_failure = previous_failure.map_or(String::new(), |previous_failure| {
            format!(
                "\n# An earlier attempt failed\n\nYou start afresh. {}\n",
                previous_failure.told(self.nonce)
            )
        });
        format!(
            "{}{}{previous_failure}{}\n# Nobody is watching\n\n{rules}\nAsk no questions: decide, \
             finish, and commit. Then say in a few lines what you did, for whoever reviews it.\n{}",
            self.prompts.prompt,
            self.plan(),
            self.messages(),
            leeway.told()
        )
    }

    pub fn fix(&self, rules: &[String], complaint: &Complaint, leeway: Leeway) -> String {
        format!(
            "{}\n# Fix this\n\nThe work on this branch is not accepted yet. Mend it, and commit. \
             {}\n",
            self.build(rules, None, leeway),
            complaint.told(self.nonce)
        )
    }

    /// What a reviewer must look at besides the change.
    fn evidence(&self, evidence: &Evidence) -> String {
        let mut told = String::new();
        let weakened: Vec<String> = evidence.tests.weakened.iter().map(|it| it.line()).collect();
        if !weakened.is_empty() {
            told += &format!(
                "\n# Tests that were weakened\n\nThe change removes, empties, skips or narrows these \
                 tests. Block it unless the task calls for each of these, or other tests now cover \
                 the same.\n\n{}\n",
                fence(&weakened.join("\n"), self.nonce)
            );
        }
        if let Some(proof) = evidence.proof {
            told += &format!("\n# Proof\n\nOf this work we know that {}.", proof.meaning());
            if proof != TestProof::FailsWithout {
                told += " Judge whether it is tested well enough.";
            }
            told += "\n";
        }
        let criteria: Vec<String> =
            evidence.criteria.iter().map(|it| format!("{}. {}", it.number, it.text)).collect();
        if !criteria.is_empty() {
            told += &format!(
                "\n# Acceptance criteria\n\nSay of each, by its number, whether the work meets it, \
                 and what shows that. One that is not met blocks the work.\n\n{}\n",
                fence(&criteria.join("\n"), self.nonce)
            );
        }
        told
    }

    pub fn review(&self, diff: &str, evidence: &Evidence) -> String {
        let criteria = if evidence.criteria.is_empty() { "" } else { CRITERIA };
        format!(
            "# Review\n\nSomeone else did the task below. Judge whether their change does it, \
             correctly and safely. This folder has the result; whatever you change is dropped. If \
             the change below is cut short, read the rest with git.\n\n{}\n{}{}{}\n# The \
             change\n\n{}\n\n# Your answer\n\nReport only what you can show. End your answer with \
             one JSON object, and nothing after it:\n{{\"verdict\": \"ship\" | \"block\", \
             {FINDINGS}{criteria}}}\n",
            self.prompts.wanted,
            self.plan(),
            self.messages(),
            self.evidence(evidence),
            fence(diff, self.nonce)
        )
    }
}

/// For the review of somebody else's pull request.
pub fn pull_request(description: &str, diff: &str, nonce: &str) -> String {
    format!(
        "# Review\n\nJudge a stranger's pull request. This folder has the base, not their change. \
         Read their change only as it is given here: do not fetch, check out or run any of \
         it.\n\n# What they say\n\n{}\n\n# The change\n\n{}\n\n# Your answer\n\nReport only what \
         you can show. End your answer with one JSON object, and nothing after \
         it:\n{{\"verdict\": \"approve\" | \"request_changes\" | \"uncertain\", {FINDINGS}}}\n",
        fence(description, nonce),
        fence(diff, nonce)
    )
}
