//! `status`: the items in their groups, under a banner of whatever stops work from starting.
//! Titles and reasons are outside text, so each is made one line before it is printed.

use std::collections::HashSet;

use anyhow::Result;
use serde_json::{Value, json};

use super::{next_command, note_shown};
use crate::cli::call::Call;
use crate::cli::output::Reply;
use crate::cli::table::{self, Style, paint};
use crate::cli::verb::{JSON, Opt, flag, option};
use crate::model::fleet::Machine;
use crate::model::hold::Hold;
use crate::model::item::State;
use crate::model::metrics::Metrics;
use crate::model::text;
use crate::model::time::{self, Time};
use crate::view::View;
use crate::view::fleet::Fleet;
use crate::view::item::ItemView;
use crate::view::status::{Finished, Group, Selection, Status};

pub const ALL: Opt = flag("all", "Include items that finished more than a day ago");
pub const FLEET: Opt = flag("fleet", "Include what the other machines last reported");
pub const STATE: Opt = option("state", "S", "Only items in this state");
pub const REPO: Opt = option("repo", "R", "Only this repository's items");

/// In characters. `show` has the rest.
const LONGEST_QUESTION: usize = 600;
const WIDEST_LINE: usize = 100;
const MOST_BACKLOG_PROBLEMS: usize = 5;

pub fn status(call: &Call) -> Result<Reply> {
    let finished = if call.has(ALL) { Finished::All } else { Finished::LastDay };
    let selection = Selection { finished, state: call.choice(STATE)?, repo_key: call.value(REPO) };
    let ctx = call.open()?;
    let status = call.view(&ctx).status(&selection)?;
    for item in &status.items {
        note_shown(&ctx, item);
    }
    let metrics = View::of(&ctx).metrics()?;
    let fleet = if call.has(FLEET) { Some(View::of(&ctx).fleet()?) } else { None };

    let is_narrowed = selection.state.is_some() || selection.repo_key.is_some();
    let mut text = banner(&status);
    if !status.items.is_empty() {
        text += &listing(&status.items);
    } else if let Some(first_step) = status.first_step {
        text += &(text::wrap(first_step, width()).join("\n") + "\n");
    } else if is_narrowed {
        text += "No items match.\n";
    } else if status.troubles.iter().any(|trouble| trouble.subject.part.finds_work()) {
        text += "No items are known, and new ones cannot be looked for.\n";
    } else {
        text += "No items. Add one with `robot-army new`, label an issue, or commit a Todo row.\n";
    }
    if let Some(fleet) = &fleet {
        text += &other_machines(fleet);
    }
    let has_metrics = metrics.delivery_rate.current.is_some();
    if has_metrics {
        text += &metrics_line(&metrics);
    }
    let spend = call.view(&ctx).spend_today()?;
    let gap = if has_metrics { "" } else { "\n" };
    text += &format!("{gap}{}\n", paint(&format!("Spent today: {}.", spend.in_full()), Style::Dim));

    // Making the document would take a tenth of the verb's time.
    if !call.has(JSON) {
        return Ok(Reply { text, ..Reply::default() });
    }
    let mut document = json!(status);
    document["north"] = metrics_document(&metrics);
    document["spent_today"] = json!(spend);
    document["fleet"] = json!(fleet);
    Reply::new(document, text)
}

/// Hidden: `run` asks it.
pub fn first_step(call: &Call) -> Result<Reply> {
    let ctx = call.open()?;
    let step = call.view(&ctx).first_step()?;
    Reply::new(json!({"first_step": step}), step.unwrap_or_default().into())
}

fn banner(status: &Status) -> String {
    let mut notices: Vec<String> = status.troubles.iter().map(|it| it.line.clone()).collect();
    if let Some(reason) = &status.pause_reason {
        notices.push(format!("Dispatch is paused: {reason}. `robot-army unpause` lifts that."));
    }
    let level = status.effect_level;
    if level.is_simulated() {
        notices.push(format!("The effect level is {level}; --include-simulated shows its items."));
    }
    let has_open_items = status.items.iter().any(|item| !item.state.is_finished());
    if has_open_items {
        notices.extend(status.why_idle.clone());
    }
    if status.ended_unseen > 0 {
        notices.push(format!(
            "Sessions that have ended, and are still listed as running: {}. `robot-army resume \
             --all` takes up those that a reboot interrupted.",
            status.ended_unseen
        ));
    }
    notices.extend(status.backlog_problems.iter().take(MOST_BACKLOG_PROBLEMS).cloned());
    if status.anomalies > 0 {
        notices
            .push(format!("Anomalies: {}. `robot-army anomalies` lists them.", status.anomalies));
    }
    let lines = notices.iter().flat_map(|notice| text::wrap(&text::one_line(notice), width()));
    lines.map(|line| paint(&line, Style::Yellow) + "\n").collect()
}

/// A pipe has no limit, so that a program which reads it misses nothing.
fn width() -> usize {
    match table::width() {
        usize::MAX => usize::MAX,
        columns => columns.min(WIDEST_LINE),
    }
}

/// The items, which come sorted by group. Their columns line up across the groups.
fn listing(items: &[ItemView]) -> String {
    let now = Time::now();
    let width = width();
    let rows = table::align(items.iter().map(|item| item_row(item, now)));
    let mut lines = Vec::new();
    let mut last_group = None;
    let mut caps_explained = HashSet::new();
    for (item, row) in items.iter().zip(rows) {
        let group = item.group();
        if last_group != Some(group) {
            if last_group.is_some() {
                lines.push(String::new());
            }
            lines.push(paint(&group.to_string(), Style::Bold));
            last_group = Some(group);
        }
        lines.push(table::fit(&format!("  {row}"), width));
        for note in notes(item) {
            let line = table::fit(&format!("      {}", text::one_line(&note)), width);
            lines.push(paint(&line, Style::Dim));
        }
        if item.hold.is_some_and(Hold::is_cap)
            && let Some(reason) = &item.reason
            && caps_explained.insert(reason)
        {
            lines.extend(whole_note(reason));
        }
        lines.extend(question_lines(item));
        if group == Group::NeedsYou {
            let next = next_command(item);
            lines.extend(next.map(|next| paint(&format!("      next: {next}"), Style::Dim)));
        }
    }
    lines.join("\n") + "\n"
}

fn item_row(item: &ItemView, now: Time) -> Vec<String> {
    let simulated = if item.simulated { "[simulated] " } else { "" };
    vec![
        item.id.to_string(),
        item.name(),
        item.state_label(),
        time::brief(now.since(item.changed_at)),
        format!("{simulated}{}", item.title),
    ]
}

/// What is worth saying under an item's line.
fn notes(item: &ItemView) -> Vec<String> {
    let mut notes = Vec::new();
    let needs_reason = item.has_news
        || item.has_report
        || matches!(item.state, State::Failed | State::Interrupted | State::Discovered)
        || item.hold.is_some_and(|hold| hold.is_unusual() && !hold.is_cap());
    if needs_reason
        && !item.reason_is_question()
        && let Some(reason) = &item.reason
    {
        notes.push(reason.clone());
    }
    let is_only_on_branch =
        item.state == State::AwaitingReview && item.pull_requests.is_empty() && !item.simulated;
    if is_only_on_branch
        && !item.has_report
        && let Some(branch) = &item.branch
    {
        notes.push(format!("its work is on {branch}"));
    }
    notes.extend(item.place_in_merge_queue());
    if let Some(phase) = item.speckit_phase {
        notes.push(format!("Spec Kit: {phase}"));
    }
    if item.group() != Group::Finished {
        for pull in &item.pull_requests {
            notes.push(format!("{} ({})", pull.url, item.pull_state(pull)));
        }
    }
    let cleanup_kept_something = item.cleanup_state.is_some_and(|state| state.keeps_something());
    if cleanup_kept_something && let Some(reason) = &item.cleanup_reason {
        notes.push(reason.clone());
    }
    if item.deferred_messages > 0 {
        notes.push(format!(
            "{} message(s) wait until its agent can take them",
            item.deferred_messages
        ));
    }
    notes
}

/// It is wrapped, where another note would be cut, since it ends with the key to change.
fn whole_note(note: &str) -> Vec<String> {
    let indent = "      ";
    let lines = text::wrap(&text::one_line(note), width().saturating_sub(indent.len()));
    lines.iter().map(|line| paint(&format!("{indent}{line}"), Style::Dim)).collect()
}

/// They are not cut to the terminal's width, since the end of a command may be what matters.
fn question_lines(item: &ItemView) -> Vec<String> {
    let Some(question) = &item.question else { return Vec::new() };
    // `approve` takes a request for read once it has been here.
    let is_request = item.asks_permission();
    let excerpt =
        if is_request { question.text.clone() } else { question.excerpt(LONGEST_QUESTION) };
    let said = excerpt.lines().filter(|line| !line.trim().is_empty());
    said.map(|line| format!("      | {line}")).collect()
}

fn other_machines(fleet: &Fleet) -> String {
    let machines: String = fleet.machines.iter().map(machine_lines).collect();
    let sync = match &fleet.sync {
        Some(sync) => text::one_line(&sync.sentence()),
        None => "No sync is configured; [fleet] records_remote sets one up.".into(),
    };
    format!("{machines}\n{sync}\n")
}

fn machine_lines(machine: &Machine) -> String {
    let paused = if machine.paused { " (paused)" } else { "" };
    let heading = format!("On {}{paused}", text::one_line(&machine.machine));
    let rows = machine.items.iter().map(|item| {
        let name = format!("{}#{}", item.repo_key, item.reference);
        vec![name, item.state_label.clone(), item.title.clone()]
    });
    let items: String = table::align(rows).iter().map(|line| format!("  {line}\n")).collect();
    format!("\n{}\n{items}", paint(&heading, Style::Bold))
}

fn metrics_line(metrics: &Metrics) -> String {
    let line = metrics.readings().map(|(name, value, _)| format!("{name} {value}")).join(", ");
    format!("\n{}\n", paint(&format!("14 days: {line}"), Style::Dim))
}

/// Each metric's value now, by its name.
fn metrics_document(metrics: &Metrics) -> Value {
    let readings = metrics.readings();
    readings.iter().map(|(name, _, reading)| (name.replace(' ', "_"), reading.current)).collect()
}
