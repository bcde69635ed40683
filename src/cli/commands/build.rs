//! Unattended mode.

use std::io::{self, BufRead, BufReader, Write};
use std::process::Stdio;

use anyhow::{Result, bail};
use serde_json::{Value, json};

use super::control::{on_all, on_item};
use super::passes;
use crate::audit::Component;
use crate::cli::call::Call;
use crate::cli::live::RunLines;
use crate::cli::output::Reply;
use crate::cli::table::{self, or_dash};
use crate::cli::verb::{Opt, flag, option};
use crate::model::build::run::{CombinedReview, Report};
use crate::model::repo::Repo;
use crate::model::text;
use crate::ops::Ctx;
use crate::ops::build::go::{self, Scope};
use crate::ops::build::{self, backlog, made, race};
use crate::ops::control::again;
use crate::ops::follow::others;
use crate::ports::systemd;
use crate::sys::{env, process};

pub const REPO: Opt = option("repo", "R", "Only this repository");
pub const ITEMS: Opt = option("items", "A,B", "Only these items, even while dispatch is paused");
pub const EPIC: Opt = option("epic", "E", "Only the rows under this heading of the backlog");
pub const MAX_CYCLES: Opt = option("max-cycles", "N", "Start at most N attempts");
pub const FOR: Opt = option("for", "D", "Start nothing after this long");
pub const RACE: Opt = option("race", "N", "Build each item N ways, and deliver the first to pass");
pub const DETACH: Opt = flag("detach", "Leave it running in the background");

pub const IF_NEW: Opt = flag("if-new", "Do nothing if its head has been reviewed");

/// Tells a `go` that it is the one which `--detach` leaves running.
const DETACHED: &str = "RA_DETACHED";

pub fn go(call: &Call) -> Result<Reply> {
    let scope = Scope {
        repo_key: call.value(REPO),
        items: call
            .value(ITEMS)
            .unwrap_or_default()
            .split(',')
            .map(str::trim)
            .filter(|name| !name.is_empty())
            .collect(),
        epic: call.value(EPIC),
        max_cycles: call.number(MAX_CYCLES)?,
        time: call.duration(FOR)?,
        lanes: call.number(RACE)?.unwrap_or(1),
    };
    if !(1..=race::MOST_LANES).contains(&scope.lanes) || (call.has(ITEMS) && scope.items.is_empty())
    {
        return Err(misuse!(
            "--race takes 1 to {}, and --items at least one item",
            race::MOST_LANES
        ));
    }
    let is_detached = env::var(DETACHED).is_some();
    if call.has(DETACH) && !is_detached {
        return detach();
    }
    let ctx = call.open()?;
    let (report, was_interrupted) = go::go(&ctx, &scope, &mut RunLines::new(is_detached))?;
    let code = Reply::of(&ctx)?.code;
    let Report {
        run_id, merged, published, failed, waiting, requests, compromised, review, ..
    } = &report;
    let document = json!({
        "run_id": run_id,
        "merged": merged,
        "published": published,
        "failed": failed,
        "waiting": waiting,
        "requests": requests,
        "compromised": compromised,
        "review": review,
    });
    let interrupted = if was_interrupted {
        "Nothing more is started. Agents that are at work go on; `robot-army status` shows them.\n"
    } else {
        ""
    };
    Ok(Reply { code, ..Reply::new(document, summary(&report) + interrupted)? }
        .failing_check(report.has_failed()))
}

pub fn summary(report: &Report) -> String {
    let lines = |lines: Vec<String>| Some(lines.join("\n")).filter(|all| !all.is_empty());
    let reasons = |items: &std::collections::BTreeMap<String, String>| {
        lines(
            items
                .iter()
                .map(|(name, why)| format!("{name}: {}", why.lines().next().unwrap_or_default()))
                .collect(),
        )
    };
    table::fields([
        ("run", Some(report.run_id.clone())),
        (
            "merged",
            Some(if report.merged.is_empty() {
                "nothing".into()
            } else {
                report.merged.join(", ")
            }),
        ),
        ("published", lines(report.published.clone()).map(|all| all.replace('\n', ", "))),
        ("failed", reasons(&report.failed)),
        ("waiting", reasons(&report.waiting)),
        ("review", report.review.as_ref().map(review_lines)),
        ("compromised", report.compromised.clone()),
        (
            "calls",
            Some(
                report
                    .requests
                    .iter()
                    .map(|(agent, count)| format!("{agent} {count}"))
                    .collect::<Vec<_>>()
                    .join(", "),
            )
            .filter(|all| !all.is_empty()),
        ),
    ])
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

/// The child's first line is its run's id, or its refusal.
fn detach() -> Result<Reply> {
    let mut command = systemd::independent(&env::sibling("ra-build")?);
    command
        .args(std::env::args_os().skip(1))
        .arg("--json")
        .env(DETACHED, "1")
        .current_dir(std::env::current_dir()?);
    let mut child = process::detach(&mut command)
        .stdin(Stdio::null())
        .stdout(Stdio::piped())
        .stderr(Stdio::null())
        .spawn()?;
    let first =
        child.stdout.take().and_then(|out| BufReader::new(out).lines().next()).transpose()?;
    let answer: Value = serde_json::from_str(&first.unwrap_or_default()).unwrap_or_default();
    match (answer["run_id"].as_str(), answer["error"].as_str()) {
        (Some(run_id), _) => Reply::new(
            &answer,
            format!("{run_id} goes on in the background; `robot-army status` shows it.\n"),
        ),
        (_, Some(error)) if answer["cause"].is_string() => refuse!(GoRefused, "{error}"),
        (_, error) => bail!("{}", error.unwrap_or("go ended before it began")),
    }
}

/// The repository that is named, else the one that we are in, else the only one.
pub fn repo_meant(call: &Call, ctx: &Ctx) -> Result<Repo> {
    let here = std::env::current_dir()?;
    let mut repos = ctx.store.repos()?;
    match (call.value(REPO), repos.iter().position(|repo| here.starts_with(&repo.path))) {
        (Some(key), _) => ctx.store.repo(key),
        (None, Some(place)) => Ok(repos.swap_remove(place)),
        (None, None) if repos.len() == 1 => Ok(repos.swap_remove(0)),
        (None, None) => {
            Err(misuse!("say which repository with --repo, or run this inside its clone"))
        }
    }
}

pub fn sweep(call: &Call) -> Result<Reply> {
    let ctx = call.open()?;
    let items =
        made::sweep(&ctx, &repo_meant(call, &ctx)?, &call.operands[0], &call.operands[1..])?;
    let rows = items.iter().map(|item| {
        vec![item.id.to_string(), item.to_string(), item.state.to_string(), item.title.clone()]
    });
    let text = table::table(&["id", "item", "state", "title"], rows, "")
        + "`robot-army go` builds them.\n";
    let details: Result<Vec<_>> = items.iter().map(|item| ctx.view().detail(item.id)).collect();
    Reply::new(json!({"items": details?}), text)
}

/// Our stdout is the session's terminal, and the work must go on even if that has gone.
fn show(line: &str) {
    let _ = writeln!(io::stdout(), "{line}");
}

pub fn pipeline(call: &Call) -> Result<Reply> {
    passes::pass(call, |ctx| {
        build::pipeline(ctx, call.item(ctx)?.id, &show).map(|()| drop(ctx.report.take()))
    })
    .map(|_| Reply::default())
}

pub fn lane(call: &Call) -> Result<Reply> {
    let ctx = call.open_as(Component::Daemon)?;
    Ok(Reply::default().failing_check(!race::lane(
        &ctx,
        call.item(&ctx)?.id,
        call.operands[1].parse()?,
        &show,
    )?))
}

pub fn review(call: &Call) -> Result<Reply> {
    let number = call.operands[1]
        .trim_start_matches('#')
        .parse()
        .map_err(|_| misuse!("PR is a pull request's number"))?;
    let ctx = call.open()?;
    let verdict = others::review(&ctx, &call.operands[0], number, call.has(IF_NEW))?;
    Reply::new(json!({"verdict": verdict}), Reply::of(&ctx)?.text)
}

pub fn pardon(call: &Call) -> Result<Reply> {
    if call.operands.is_empty() {
        on_all(call, again::pardon_all)
    } else {
        on_item(call, again::pardon)
    }
}

pub fn sync(call: &Call) -> Result<Reply> {
    on_all(call, backlog::sync)
}

pub fn agents(call: &Call) -> Result<Reply> {
    let agents = call.view(&call.open()?).agents()?;
    let rows = agents.iter().map(|agent| {
        let health = agent
            .suspended_until
            .map_or(agent.health.into(), |until| format!("suspended until {}", until.local()));
        let load = agent
            .max_sessions
            .map_or(agent.sessions.to_string(), |most| format!("{} of {most}", agent.sessions));
        vec![
            agent.name.clone(),
            agent.family.clone(),
            or_dash(agent.model.as_ref()),
            load,
            health,
            agent.reason.clone().unwrap_or_default(),
        ]
    });
    let text =
        table::table(&["agent", "family", "model", "sessions", "health", ""], rows, "No agents.");
    Reply::new(json!({"agents": agents}), text)
}
