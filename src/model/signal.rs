//! A part of the score that keeps coming out as 0, with a draft of the story that would mend it.

use std::cmp::Reverse;

use serde::Serialize;

use super::build::cycle::{Cycle, Outcome};
use super::names::Named;
use super::quality::Quality;
use super::score::Part;
use super::text;

const CAUSES_IN_A_DRAFT: usize = 3;

#[derive(Serialize)]
pub struct Signal {
    pub dimension: Part,
    pub streak: usize,
    pub kind: &'static str,
    /// One line, which names the causes and their items.
    pub draft: String,
    /// That of the most items first.
    pub causes: Vec<Cause>,
}

/// One reason why the part was 0.
#[derive(Serialize)]
pub struct Cause {
    pub cause: String,
    /// As in `acme/shop#7`, oldest first.
    pub items: Vec<String>,
}

/// The parts that are 0 in each of the last `streak` cycles where they are known. The cycles are
/// given oldest first.
pub fn signals(cycles: &[Cycle], streak: usize) -> Vec<Signal> {
    let mut signals = Vec::new();
    for &part in Part::ALL {
        let known = cycles.iter().rev().filter(|cycle| part.of(cycle).is_some());
        let mut zeros: Vec<&Cycle> =
            known.take_while(|cycle| part.of(cycle) == Some(0.0)).collect();
        zeros.reverse();
        if zeros.len() >= streak {
            signals.push(Signal::of(part, &zeros));
        }
    }
    signals
}

impl Signal {
    fn of(dimension: Part, zeros: &[&Cycle]) -> Signal {
        let causes = causes_of(dimension, zeros);
        let mut clauses = Vec::new();
        for Cause { cause, items } in causes.iter().take(CAUSES_IN_A_DRAFT) {
            clauses.push(format!("in {}, {cause}", text::some_of(items)));
        }
        if causes.len() > CAUSES_IN_A_DRAFT {
            clauses.push(format!("and {} more", causes.len() - CAUSES_IN_A_DRAFT));
        }
        let (kind, title) = story_for(dimension);
        let draft = text::one_line(&format!("{title}: {}", clauses.join("; ")));
        Signal { dimension, streak: zeros.len(), kind, draft, causes }
    }
}

/// The kind and the title of the story that would mend a run of zeros.
fn story_for(part: Part) -> (&'static str, &'static str) {
    match part {
        Part::Outcome => ("FIX", "Find out why cycles keep ending without a merge"),
        Part::Correctness => ("FIX", "Find out why changes keep failing their checks"),
        Part::ScopeFidelity => ("IDEA", "Write stories that agents neither idle on nor stray from"),
        Part::Quality => ("FIX", "Have changes come with tests that prove them"),
        Part::Efficiency => ("IDEA", "Split stories, or raise est_min"),
        Part::Cleanliness => ("FIX", "Find out why cycles keep leaving orphans or alerts"),
    }
}

fn causes_of(part: Part, zeros: &[&Cycle]) -> Vec<Cause> {
    let mut causes: Vec<Cause> = Vec::new();
    for cycle in zeros {
        let cause = why_zero(part, cycle);
        let item = format!("{}#{}", cycle.repo_key, cycle.reference);
        match causes.iter_mut().find(|known| known.cause == cause) {
            Some(known) if known.items.contains(&item) => {}
            Some(known) => known.items.push(item),
            None => causes.push(Cause { cause, items: vec![item] }),
        }
    }
    causes.sort_by_key(|cause| Reverse(cause.items.len()));
    causes
}

fn why_zero(part: Part, cycle: &Cycle) -> String {
    match part {
        Part::Outcome => ending(cycle),
        Part::Correctness => match failed_gate(cycle) {
            Some(command) => format!("the gate `{command}` failed"),
            None => "the checks or the gates failed".into(),
        },
        Part::ScopeFidelity if cycle.outcome == Some(Outcome::IdleNoWork) => ending(cycle),
        Part::ScopeFidelity => "the change was empty, or touched what it must not".into(),
        Part::Quality => match Quality::of(cycle) {
            Some(Quality::Flawed(flaw)) => flaw.words().into(),
            _ => ending(cycle),
        },
        Part::Efficiency => "the cycle took twice its estimate, or longer".into(),
        Part::Cleanliness => match cycle.alerts.first() {
            Some(alert) => format!("the cycle raised the alert {alert}"),
            None => ending(cycle),
        },
    }
}

fn ending(cycle: &Cycle) -> String {
    let outcome = cycle.outcome.unwrap_or(Outcome::Unknown);
    match &cycle.cause {
        Some(cause) => format!("the cycle ended as {outcome} ({cause})"),
        None => format!("the cycle ended as {outcome}"),
    }
}

fn failed_gate(cycle: &Cycle) -> Option<&str> {
    let gate = cycle.evidence.as_ref()?.gates.iter().find(|gate| !gate.passed)?;
    Some(&gate.command)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::time::Time;

    #[test]
    fn a_draft_names_each_item_of_the_streak_once_under_its_cause() {
        let ended = |reference: &str, outcome, cause: Option<&str>| Cycle {
            repo_key: "a/b".into(),
            reference: reference.into(),
            ended_at: Some(Time(1)),
            outcome: Some(outcome),
            cause: cause.map(String::from),
            ..Cycle::default()
        };
        let failed = |reference, cause| ended(reference, Outcome::Failed, Some(cause));
        let cycles = [
            failed("1", "gate"),
            ended("2", Outcome::Delivered, None),
            failed("3", "review"),
            failed("4", "gate"),
            failed("4", "gate"),
            failed("5", "gate"),
        ];
        let [signal] = &signals(&cycles, 3)[..] else { panic!("there is not one signal") };
        assert_eq!(signal.streak, 4);
        assert_eq!(
            signal.draft,
            "Find out why cycles keep ending without a merge: in a/b#4, a/b#5, the cycle ended as \
             failed (gate); in a/b#3, the cycle ended as failed (review)"
        );
    }
}
