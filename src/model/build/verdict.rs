//! Reading the JSON with which an agent's answer ends. A verdict that cannot be read is no pass.

use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::model::names::Named;
use crate::model::text;

const LONGEST_VERDICT: usize = 200_000;
pub const MOST_STORIES: usize = 10;

names! { Severity { Critical = "critical", High = "high", Medium = "medium", Low = "low" } }

names! {
    /// The first two answer for our own work. All of them may answer for someone else's.
    Decision {
        Block = "block",
        Ship = "ship",
        Approve = "approve",
        RequestChanges = "request_changes",
        Uncertain = "uncertain",
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Finding {
    pub severity: Severity,
    pub file: String,
    pub claim: String,
    pub evidence: String,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Verdict {
    pub verdict: Decision,
    pub findings: Vec<Finding>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub criteria: Vec<CriterionAnswer>,
}

/// What a reviewer says of one acceptance criterion. What cannot be read of it is `None`.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct CriterionAnswer {
    pub number: Option<usize>,
    pub met: Option<bool>,
    pub evidence: String,
}

impl CriterionAnswer {
    fn read(entry: &Value) -> CriterionAnswer {
        CriterionAnswer {
            number: word(&entry["number"]).parse().ok(),
            met: match word(&entry["met"]).to_lowercase().as_str() {
                "true" | "yes" | "met" => Some(true),
                "false" | "no" | "not met" | "unmet" | "partial" | "partially" => Some(false),
                _ => None,
            },
            evidence: word(&entry["evidence"]),
        }
    }
}

impl Finding {
    pub fn line(&self) -> String {
        text::one_line(&format!("[{}] {}: {}", self.severity, self.file, self.claim))
    }
}

#[derive(Debug, PartialEq)]
pub struct Story {
    pub title: String,
    pub description: String,
}

/// What a builder may end with in place of finished work.
#[derive(Debug, PartialEq)]
pub enum Statement {
    Question(String),
    Report(String),
}

fn last_object(answer: &str) -> Option<Value> {
    split_at_last_object(answer).map(|(_, object)| object)
}

/// The answer without the verdict that it ends with.
pub fn prose(answer: &str) -> &str {
    match split_at_last_object(answer) {
        Some((before, object)) if object["verdict"].is_string() => {
            let before = before.trim_end();
            before.strip_suffix("```json").or(before.strip_suffix("```")).unwrap_or(before)
        }
        _ => answer,
    }
}

/// The object that the answer ends with, but for a closing code fence, and what comes before it.
fn split_at_last_object(answer: &str) -> Option<(&str, Value)> {
    let answer = text::tail(answer, LONGEST_VERDICT)
        .trim_end_matches(|c: char| c.is_whitespace() || c == '`');
    // One walk back to its opening brace, since trying each brace in turn is slow on deep nesting.
    let (mut depth, mut is_quoted) = (0, false);
    let (start, _) = answer.rmatch_indices(['{', '}', '"']).find(|&(at, mark)| {
        let is_escaped =
            answer[..at].bytes().rev().take_while(|&byte| byte == b'\\').count() % 2 == 1;
        match mark {
            "\"" => is_quoted ^= !is_escaped,
            _ if is_quoted => {}
            "}" => depth += 1,
            _ => depth -= 1,
        }
        depth <= 0
    })?;
    let object = serde_json::from_str(&answer[start..]).ok().filter(Value::is_object)?;
    Some((&answer[..start], object))
}

fn word(value: &Value) -> String {
    match value {
        Value::String(text) => text.trim().into(),
        Value::Null => String::new(),
        other => other.to_string(),
    }
}

impl Verdict {
    /// The verdict on anyone's pull request. `None` if the answer does not end with one.
    pub fn read(answer: &str) -> Option<Verdict> {
        let object = last_object(answer)?;
        let verdict = Decision::named(&word(&object["verdict"]).to_lowercase())?;
        let finding = |entry: &Value| {
            let severity = match word(&entry["severity"]).to_lowercase().as_str() {
                "info" | "nit" | "minor" => Severity::Low,
                name => Severity::named(name)?,
            };
            Some(Finding {
                severity,
                file: word(&entry["file"]),
                claim: word(&entry["claim"]),
                evidence: word(&entry["evidence"]),
            })
        };
        let findings = if object["findings"].is_null() {
            Vec::new()
        } else {
            object["findings"].as_array()?.iter().map(finding).collect::<Option<_>>()?
        };
        let answers = object["criteria"].as_array().into_iter().flatten();
        let criteria = answers.map(CriterionAnswer::read).collect();
        Some(Verdict { verdict, findings, criteria })
    }

    /// The verdict on our own work.
    pub fn of_review(answer: &str) -> Option<Verdict> {
        Verdict::read(answer)
            .filter(|read| matches!(read.verdict, Decision::Ship | Decision::Block))
    }

    /// Without answers to criteria that a task with this many does not have. If it has any, a no
    /// that fits none of them may be meant for one, and becomes a finding that blocks.
    pub fn about_criteria(mut self, count: usize) -> Verdict {
        let was_asked = |number: usize| (1..=count).contains(&number);
        for answer in &self.criteria {
            if count > 0 && answer.met == Some(false) && !answer.number.is_some_and(was_asked) {
                self.findings.push(Finding {
                    severity: Severity::High,
                    file: String::new(),
                    claim: "a criterion is not met, and its number is none of the task's".into(),
                    evidence: answer.evidence.clone(),
                });
            }
        }
        self.criteria.retain(|answer| answer.number.map_or(count > 0, was_asked));
        self
    }

    /// A serious finding or an unmet criterion blocks, whatever the reviewer decided.
    pub fn blocks(&self) -> bool {
        let has_serious_finding =
            self.findings.iter().any(|finding| finding.severity <= Severity::High);
        let has_unmet_criterion = self.criteria.iter().any(|answer| answer.met == Some(false));
        has_serious_finding
            || has_unmet_criterion
            || !matches!(self.verdict, Decision::Ship | Decision::Approve)
    }

    /// With each of the reviewer's own texts passed through `rewrite`.
    pub fn rewritten(mut self, rewrite: impl Fn(&str) -> String) -> Verdict {
        for finding in &mut self.findings {
            finding.file = rewrite(&finding.file);
            finding.claim = rewrite(&finding.claim);
            finding.evidence = rewrite(&finding.evidence);
        }
        for answer in &mut self.criteria {
            answer.evidence = rewrite(&answer.evidence);
        }
        self
    }

    /// The findings, a line each.
    pub fn listing(&self) -> String {
        self.findings
            .iter()
            .map(|Finding { severity, file, claim, evidence }| {
                format!("- [{severity}] {file}: {claim} ({evidence})\n")
            })
            .collect()
    }
}

impl Statement {
    /// `None` if the answer does not end with one, or that says nothing.
    pub fn read(answer: &str) -> Option<Statement> {
        let object = last_object(answer)?;
        let verdict = word(&object["verdict"]).to_lowercase();
        let text = word(&object[&verdict]);
        match verdict.as_str() {
            _ if text::clean(&text).trim().is_empty() => None,
            "question" => Some(Statement::Question(text)),
            "report" => Some(Statement::Report(text)),
            _ => None,
        }
    }
}

/// The smaller stories of a builder that answers `too_big`.
pub fn smaller_stories(answer: &str) -> Option<Vec<Story>> {
    let object = last_object(answer)
        .filter(|object| word(&object["verdict"]).eq_ignore_ascii_case("too_big"))?;
    let story = |entry: &Value| {
        let field = |names: [&str; 2]| {
            names.iter().map(|name| word(&entry[name])).find(|text| !text.is_empty())
        };
        let title =
            text::one_line(&entry.as_str().map(String::from).or(field(["title", "description"]))?);
        (!title.is_empty()).then(|| Story {
            title,
            description: field(["description", "body"]).unwrap_or_default(),
        })
    };
    object["stories"]
        .as_array()?
        .iter()
        .map(story)
        .collect::<Option<Vec<_>>>()
        .filter(|stories| (1..=MOST_STORIES).contains(&stories.len()))
}

#[cfg(test)]
mod tests {
    use super::*;

    const SHIP: &str = r#"{"verdict": "ship", "findings": []}"#;

    #[test]
    fn only_the_end_of_an_answer_counts() {
        let blocks = |answer: &str| Verdict::of_review(answer).map(|verdict| verdict.blocks());
        assert_eq!(blocks(&format!("Fine {{.\n```json\n{SHIP}\n```\n")), Some(false));
        assert_eq!(blocks(&format!("{SHIP} but then {{\"verdict\": \"BLOCK\"}}")), Some(true));
        assert_eq!(
            blocks(r#"{"verdict":"ship","findings":[{"severity":"High","claim":"a } b"}]}"#),
            Some(true)
        );
        for unreadable in [
            "",
            "LGTM",
            &format!("{SHIP} or not"),
            r#"{"verdict":"ship","findings":[{"severity":"awful"}]}"#,
            r#"{"verdict":"ok"}"#,
        ] {
            assert_eq!(blocks(unreadable), None, "{unreadable}");
        }
    }

    #[test]
    fn a_question_or_a_report_needs_words_and_is_no_part_of_the_prose() {
        let asked = "Half done.\n```json\n{\"verdict\": \"Question\", \"question\": \"Why?\"}\n```";
        assert_eq!(Statement::read(asked), Some(Statement::Question("Why?".into())));
        assert_eq!(prose(asked).trim(), "Half done.");
        for silent in [r#"{"verdict":"report"}"#, r#"{"verdict":"question","question":" "}"#, SHIP]
        {
            assert_eq!(Statement::read(silent), None, "{silent}");
        }
        assert_eq!(prose(r#"It gives {"a": 1}"#), r#"It gives {"a": 1}"#);
    }

    #[test]
    fn an_unmet_criterion_blocks_under_an_unknown_number() {
        let answer = r#"{"verdict":"ship","criteria":[{"number":0,"met":false,"evidence":"no"}]}"#;
        assert!(Verdict::of_review(answer).unwrap().about_criteria(1).blocks());
    }

    #[test]
    fn a_criterion_may_be_answered_in_words() {
        for (met, blocks) in [("no", true), ("Partial", true), ("yes", false)] {
            let answer =
                format!(r#"{{"verdict":"ship","criteria":[{{"number":1,"met":"{met}"}}]}}"#);
            assert_eq!(Verdict::read(&answer).unwrap().blocks(), blocks, "{met}");
        }
    }

    #[test]
    fn too_big_needs_stories() {
        let stories = smaller_stories(
            r#"{"verdict":"too_big","stories":["One",{"title":"Two","description":"More"}]}"#,
        )
        .unwrap();
        assert_eq!((stories[0].title.as_str(), stories[1].description.as_str()), ("One", "More"));
        assert_eq!(smaller_stories(r#"{"verdict":"too_big","stories":[]}"#), None);
    }
}
