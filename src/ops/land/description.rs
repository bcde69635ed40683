//! What a pull request says of its work. An agent's words stand in it only as quotes.

use anyhow::Result;

use super::Request;
use crate::model::build::evidence::{Criterion, Evidence, Weakening};
use crate::model::build::words::WordsKind;
use crate::model::build::{Role, warning};
use crate::model::item::{Item, Source};
use crate::model::quote::without_closing;
use crate::model::text;
use crate::ops::Ctx;
use crate::ops::lifecycle::comments::quote;
use crate::ops::workspace::Workspace;

/// In characters. A forge cuts a long body short, and the rest of it must not be lost.
const LONGEST_WARNING: usize = 8000;

pub fn title(item: &Item) -> String {
    let title = text::one_line(&item.title);
    // An agent may have written it, and it can become the subject of a commit.
    if item.source == Source::Made { without_closing(&title).replace('@', "") } else { title }
}

pub fn body(workspace: &Workspace, request: &Request) -> Result<String> {
    let Workspace { ctx, item, .. } = workspace;
    let none = Evidence::default();
    let evidence = request.evidence.unwrap_or(&none);
    let quoted = |lines: Vec<String>| quote(ctx, item, &lines.join("\n"));
    let mut body = warning(ctx, item, evidence, &evidence.tests.weakened) + &purpose(item) + "\n";
    if let Some(summary) = builders_summary(workspace)? {
        body += &section("Summary", &quote(ctx, item, &summary));
    }
    if let Some(plan) = item.build.attempt.as_ref().and_then(|attempt| attempt.plan.as_ref()) {
        body += &section("Plan", &quote(ctx, item, plan));
    }
    body += &section("Gates", &gates(workspace));
    let mut tests = evidence.tests.lines();
    tests.extend(evidence.proof.map(|proof| proof.meaning().into()));
    body += &section("Tests", &quoted(tests));
    if !evidence.criteria.is_empty() {
        let criteria = evidence.criteria.iter().map(Criterion::line).collect();
        body += &section("Acceptance criteria", &quoted(criteria));
    }
    let review = match (&evidence.review, request.review) {
        (Some(review), _) => quoted(review.lines()),
        (None, Some(review)) => quote(ctx, item, review),
        (None, None) if evidence.doubt().is_some() => {
            "None, though its tests call for one.\n".into()
        }
        (None, None) => format!("None: the profile is {}.\n", request.profile),
    };
    Ok(body + &section("Review", &review))
}

/// What stands at the top for these weakened tests. It is empty if there are none.
pub fn warning(ctx: &Ctx, item: &Item, evidence: &Evidence, weakened: &[Weakening]) -> String {
    if weakened.is_empty() {
        return String::new();
    }
    let lines: Vec<String> = weakened.iter().map(Weakening::line).collect();
    let quoted = quote(ctx, item, text::head(&lines.join("\n"), LONGEST_WARNING));
    warning::of(&quoted, evidence.unreviewed_among(weakened).is_empty())
}

fn section(heading: &str, content: &str) -> String {
    format!("\n### {heading}\n\n{content}")
}

fn purpose(item: &Item) -> String {
    match (item.issue_number(), item.build.part_of) {
        (Some(number), _) => format!("Closes #{number}"),
        (None, Some(number)) => format!("Part of #{number}"),
        (None, None) => format!("For {}.", item.reference),
    }
}

/// What it last said after building, in this attempt. A fix tells only of the fix.
fn builders_summary(workspace: &Workspace) -> Result<Option<String>> {
    let Workspace { ctx, item, .. } = workspace;
    let cycle_id = item.build.attempt.as_ref().and_then(|attempt| attempt.cycle_id);
    let mut said = ctx.store.words_of(item.id)?;
    said.retain(|words| words.kind == WordsKind::Summary && words.role == Some(Role::Build));
    Ok(said.pop().filter(|words| words.cycle_id == cycle_id).map(|words| words.text))
}

fn gates(workspace: &Workspace) -> String {
    let gates = &workspace.settings().build.gates;
    if gates.is_empty() {
        return "None are configured.\n".into();
    }
    let line =
        |gate: &String| format!("- passed: `{}`\n", text::one_line(&workspace.ctx.log.scrub(gate)));
    gates.iter().map(line).collect()
}
