//! `go`: builds a scope of items unattended, and sums the run up.
//!
//! With `--detach` it starts a copy of itself, whose first line of output is its run's id or its
//! refusal. So what would have been refused in the foreground is still refused to the user's face.

use std::collections::BTreeMap;
use std::io::{BufRead, BufReader};
use std::process::{Child, Stdio};

use anyhow::{Result, bail};
use serde_json::{Value, json};

use super::joined;
use crate::cli::call::Call;
use crate::cli::live::RunLines;
use crate::cli::output::Reply;
use crate::cli::verb::{Opt, flag, option};
use crate::cli::{FAILED, table};
use crate::model::build::run::{CombinedReview, Report};
use crate::model::text;
use crate::ops::build::race;
use crate::ops::drive::go::{self, Outcome, Scope};
use crate::ports::systemd;
use crate::sys::{env, process};

pub const REPO: Opt = option("repo", "R", "Only this repository");
pub const ITEMS: Opt = option("items", "A,B", "Only these items, even while dispatch is paused");
pub const EPIC: Opt = option("epic", "E", "Only the rows under this heading of the backlog");
pub const MAX_CYCLES: Opt = option("max-cycles", "N", "Start at most N attempts");
pub const FOR: Opt = option("for", "D", "Start nothing after this long");
pub const RACE: Opt = option("race", "N", "Build each item N ways, and deliver the first to pass");
pub const REVIEW: Opt = option("review", "POLICY", "For this run: auto, hetero, self or off");
pub const DETACH: Opt = flag("detach", "Leave it running in the background");

/// Tells a `go` that it is the one which `--detach` leaves running.
const DETACHED: &str = "RA_DETACHED";

pub fn go(call: &Call) -> Result<Reply> {
    let scope = scope(call)?;
    let is_detached = env::var(DETACHED).is_some();
    if call.has(DETACH) && !is_detached {
        return detach();
    }
    let ctx = call.open()?;
    let Outcome { report, was_interrupted, needs_person } =
        go::go(&ctx, &scope, &mut RunLines::new(is_detached))?;
    let code = Reply::of(&ctx)?.code;
    let mut text = summary(&report);
    if was_interrupted {
        text += "Nothing more is started. Agents that are at work go on; `robot-army status` shows \
                 them.\n";
    }
    let reply = Reply { code, ..Reply::new(document(&report), text)? };
    Ok(reply.failing_check(report.has_failed() || needs_person))
}

fn scope(call: &Call) -> Result<Scope<'_>> {
    let names = call.value(ITEMS).unwrap_or_default().split(',');
    let scope = Scope {
        repo_key: call.value(REPO),
        items: names.map(str::trim).filter(|name| !name.is_empty()).collect(),
        epic: call.value(EPIC),
        max_cycles: call.number(MAX_CYCLES)?,
        time: call.duration(FOR)?,
        lanes: call.number(RACE)?.unwrap_or(1),
        review: call.choice(REVIEW)?,
    };
    let has_bad_lanes = !(1..=race::MOST_LANES).contains(&scope.lanes);
    let names_nothing = call.has(ITEMS) && scope.items.is_empty();
    if has_bad_lanes || names_nothing {
        return Err(misuse!(
            "--race takes 1 to {}, and --items at least one item",
            race::MOST_LANES
        ));
    }
    Ok(scope)
}

/// The answer to `--json`. Unlike `report.json`, its keys are in snake case.
fn document(report: &Report) -> Value {
    json!({
        "run_id": report.run_id,
        "merged": report.merged,
        "published": report.published,
        "unpushed": report.unpushed,
        "failed": report.failed,
        "waiting": report.waiting,
        "requests": report.requests,
        "compromised": report.compromised,
        "review": report.review,
    })
}

fn summary(report: &Report) -> String {
    let merged = joined(report.merged.clone(), ", ").unwrap_or("nothing".into());
    let calls = report.requests.iter().map(|(agent, count)| format!("{agent} {count}"));
    table::fields([
        ("run", Some(report.run_id.clone())),
        ("merged", Some(merged)),
        ("published", joined(report.published.clone(), ", ")),
        ("not pushed", joined(report.unpushed.clone(), ", ")),
        ("failed", reason_lines(&report.failed)),
        ("waiting", reason_lines(&report.waiting)),
        ("review", report.review.as_ref().map(review_lines)),
        ("compromised", report.compromised.clone()),
        ("calls", joined(calls, ", ")),
    ])
}

/// Each item's name, with the first line of its reason.
fn reason_lines(reasons: &BTreeMap<String, String>) -> Option<String> {
    let lines = reasons.iter().map(|(name, reason)| {
        let first_line = reason.lines().next().unwrap_or_default();
        format!("{name}: {first_line}")
    });
    joined(lines, "\n")
}

fn review_lines(review: &CombinedReview) -> String {
    let mut lines = vec![format!("of all together: {}", review.verdict)];
    for finding in &review.findings {
        let line = format!("[{}] {}: {}", finding.severity, finding.file, finding.claim);
        // As JSON without its quotes, so that a line break in a finding shows as `\n`.
        let escaped = json!(line).to_string().replace('"', "");
        lines.push(text::one_line(&escaped));
    }
    lines.join("\n")
}

fn detach() -> Result<Reply> {
    let mut child = start_detached()?;
    let mut first_line = String::new();
    if let Some(stdout) = child.stdout.take() {
        BufReader::new(stdout).read_line(&mut first_line)?;
    }
    let answer: Value = serde_json::from_str(&first_line).unwrap_or_default();
    if let Some(run_id) = answer["run_id"].as_str() {
        let text = format!("{run_id} goes on in the background; `robot-army status` shows it.\n");
        return Reply::new(&answer, text);
    }
    let Some(error) = answer["error"].as_str() else { bail!("go ended before it began") };
    if child.wait()?.code() == Some(FAILED.into()) {
        bail!("{error}");
    }
    refuse!(GoRefused, "{error}")
}

/// Starts this same command again, so that it outlives us and our terminal.
fn start_detached() -> Result<Child> {
    let mut command = systemd::independent(&env::sibling("ra-build")?);
    command
        .args(std::env::args_os().skip(1))
        .arg("--json")
        .env(DETACHED, "1")
        .current_dir(std::env::current_dir()?);
    let child = process::detach(&mut command)
        .stdin(Stdio::null())
        .stdout(Stdio::piped())
        .stderr(Stdio::null())
        .spawn()?;
    Ok(child)
}
