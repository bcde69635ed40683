//! The verbs that show one item: its facts and sessions, and what a session printed.

use std::io::{BufWriter, Write};

use anyhow::Result;
use serde_json::json;

use super::{joined, next_command, note_shown};
use crate::cli::call::Call;
use crate::cli::output::{Reply, Stdout};
use crate::cli::table::{self, Style, or_dash, paint};
use crate::cli::verb::{JSON, Opt, option};
use crate::model::build::words::Words;
use crate::model::diff::{self, Diff};
use crate::model::item::{Item, State};
use crate::model::text;
use crate::schedule::verbs::Verb;
use crate::view::View;
use crate::view::item::ItemView;
use crate::view::report::cycles::CycleView;
use crate::view::session::SessionView;

/// Of a change's commits, and of its files.
const MOST_LISTED: usize = 10;

pub const ATTEMPT: Opt = option("attempt", "N", "That attempt's session, not the last");

pub fn show(call: &Call) -> Result<Reply> {
    let ctx = call.open()?;
    let found = call.item(&ctx)?;
    let view = call.view(&ctx);
    let detail = view.detail(found.id)?;
    let change = view.change(&found);
    let item = &detail.item;
    note_shown(&ctx, item);
    let simulated = if item.simulated { " [simulated]" } else { "" };
    let cleanup = item
        .cleanup_state
        .map(|state| format!("{state}: {}", or_dash(item.cleanup_reason.as_ref())));
    let pulls = item
        .pull_requests
        .iter()
        .map(|pull| format!("#{} {} {}", pull.number, item.pull_state(pull), pull.url));
    let history = view.item_history(&found)?;
    let agent = view.why_this_agent(&found)?;
    let mut fields = vec![
        ("item", Some(format!("{} {}{simulated}", item.id, item.name()))),
        ("title", Some(text::one_line(&item.title))),
        ("task", detail.task.as_deref().and_then(|task| task_lines(task, &item.title))),
        ("url", item.url.clone()),
        ("state", Some(format!("{}, since {}", item.state_label(), item.changed_at.local()))),
        ("why", item.reason.clone().filter(|_| !item.reason_is_question())),
        ("asks", item.question.as_ref().map(|question| question.text.clone())),
        ("agent", agent.clone()),
        ("race", detail.race.as_ref().and_then(|race| joined(race.lines(), "\n"))),
        ("profile", history.cycles.last().and_then(CycleView::profile)),
        (
            "deferred",
            (item.deferred_messages > 0).then(|| format!("{} message(s)", item.deferred_messages)),
        ),
        ("spec-kit", item.speckit_phase.map(String::from)),
        ("branch", item.branch.clone()),
        ("from", item.base_commit.clone()),
        ("worktree", item.worktree_path.as_ref().map(|path| path.display().to_string())),
        ("ports", detail.port.map(|block| block.to_string())),
        ("refused", joined(detail.refused_hosts.iter().map(ToString::to_string), "\n")),
        ("cleanup", cleanup),
        ("change", change_lines(&change, &found)),
        ("saved", joined(view.rescue_refs(&found)?, "\n")),
        ("tries", history.cycles.last().and_then(tries_line)),
    ];
    for (name, lines) in detail.evidence.iter().flat_map(|evidence| evidence.parts()) {
        fields.push((name, joined(lines, "\n")));
    }
    fields.extend([
        ("pulls", joined(pulls, "\n")),
        ("sessions", joined(detail.sessions.iter().map(session_lines), "\n")),
        ("cost", (history.spend.calls > 0).then(|| history.spend.in_full())),
    ]);
    let mut text = table::fields(fields);
    text.extend(detail.words.iter().map(words_lines));
    let has_change = matches!(&change, Ok(Some(change)) if !change.files.is_empty());
    if let Some(next) = next_steps(item, has_change) {
        text += &format!("\n{}", table::fields([("next", Some(next))]));
    }
    let mut document = serde_json::to_value(detail)?;
    document["agent_reason"] = json!(agent);
    document["spend"] = json!(history.spend);
    document["change"] = json!(change.as_ref().ok());
    if let Err(error) = change {
        document["change_error"] = json!(format!("{error:#}"));
    }
    Reply::new(document, text)
}

/// The bar keeps outside text from passing for ours.
fn task_lines(task: &str, title: &str) -> Option<String> {
    let body = task.trim().strip_prefix(title).unwrap_or(task).trim();
    let mut lines: Vec<String> =
        body.lines().take(MOST_LISTED).map(|line| format!("| {line}")).collect();
    if body.lines().count() > MOST_LISTED {
        lines.push("and more, which --json has".into());
    }
    joined(lines, "\n")
}

fn tries_line(view: &CycleView) -> Option<String> {
    let words = match (view.cycle.passed_first_gate?, view.cycle.is_green) {
        (true, _) => "passed at the first try",
        (false, Some(true)) => "passed after a fix",
        (false, _) => "failed at the first try",
    };
    Some(format!("the gates {words}"))
}

fn next_steps(item: &ItemView, has_change: bool) -> Option<String> {
    let id = item.id;
    if item.question.is_some() {
        return next_command(item);
    }
    let mut steps = Vec::new();
    let may_land = item.state.is_stopped() && item.has_work() && has_change;
    let awaits_reading = item.state == State::AwaitingReview && (may_land || !item.has_news);
    if !awaits_reading {
        steps.extend(item.why().command.map(|command| format!("`{command}`")));
    }
    if may_land {
        steps.push(format!("`robot-army diff {id}` shows its work, and `land {id}` delivers it"));
    }
    if item.verbs.contains(&Verb::Say) {
        steps.push(format!("`robot-army say {id} TEXT` tells its agent more"));
    }
    joined(steps, "\n")
}

fn change_lines(change: &Result<Option<Diff>>, item: &Item) -> Option<String> {
    let Diff { commits, files, .. } = match change {
        Ok(change) => change.as_ref()?,
        Err(error) => return Some(format!("it cannot be read: {error:#}")),
    };
    if files.is_empty() {
        return Some("none".into());
    }
    let mut lines =
        vec![format!("{}; `robot-army diff {}` shows it", diff::summary(files), item.id)];
    let newest = &commits[commits.len().saturating_sub(MOST_LISTED)..];
    lines.extend(newest.iter().map(|commit| format!("{:.8} {}", commit.id, commit.subject)));
    lines.extend(
        files.iter().take(MOST_LISTED).map(|file| format!("{}  {}", file.name(), file.counts())),
    );
    if files.len() > MOST_LISTED {
        lines.push(format!("and {} more", files.len() - MOST_LISTED));
    }
    joined(lines, "\n")
}

/// The bar keeps an agent's lines from passing for ours.
fn words_lines(words: &Words) -> String {
    let heading = text::one_line(&format!("{}  {}", words.at.local(), words.heading()));
    let body: String =
        text::clean(&words.body()).lines().map(|line| format!("  | {line}\n")).collect();
    format!("\n{}\n{body}", paint(&heading, Style::Bold))
}

fn session_lines(session: &SessionView) -> String {
    let SessionView { attempt, agent, started_at, .. } = session;
    let state = session.label();
    let ending = match (session.exit_code, session.signal) {
        (Some(code), _) => format!(", exit {code}"),
        (None, Some(signal)) => format!(", signal {signal}"),
        (None, None) => String::new(),
    };
    let mut lines = format!("{attempt}. {agent}, from {}: {state}{ending}", started_at.local());
    if let Some(command) = &session.attach {
        lines += &format!("\n   {command}");
    }
    lines
}

pub fn output(call: &Call) -> Result<Reply> {
    let attempt = call.number::<u32>(ATTEMPT)?;
    let ctx = call.open()?;
    let item = call.item(&ctx)?;
    let sessions = ctx.store.sessions_of(item.id)?;
    let wanted = match attempt {
        Some(attempt) => sessions.iter().rfind(|session| session.attempt == attempt),
        None => sessions.last(),
    };
    let Some(session) = wanted else {
        refuse!(
            NoSession,
            "{item} has had no such session; `robot-army show {}` lists them",
            item.id
        );
    };
    if call.has(JSON) {
        let mut output = Vec::new();
        View::of(&ctx).write_output(session, &mut output)?;
        let document = json!({
            "session_id": session.id,
            "attempt": session.attempt,
            "output": String::from_utf8(output)?,
        });
        return Reply::new(document, String::new());
    }
    let mut out = BufWriter::new(Stdout);
    View::of(&ctx).write_output(session, &mut out)?;
    out.flush()?;
    Ok(Reply::default())
}
