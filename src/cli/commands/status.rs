//! Items, repositories and anomalies, in the terminal.

use anyhow::Result;
use serde_json::json;

use crate::cli::call::Call;
use crate::cli::output::Reply;
use crate::cli::table::{self, Style, or_dash, paint};
use crate::cli::verb::{Opt, flag, option};
use crate::model::item::State;
use crate::model::metrics::Metrics;
use crate::model::text;
use crate::model::time::{self, Time};
use crate::ops::control::steer;
use crate::store::anomalies::Anomaly;
use crate::view::fleet::{Fleet, Machine};
use crate::view::item::ItemView;
use crate::view::session::SessionView;
use crate::view::status::{Finished, Group, Selection, Status};

pub const ALL: Opt = flag("all", "Include items that finished more than a day ago");
pub const ACKNOWLEDGE: Opt = option("acknowledge", "N", "Stop showing anomaly N");
pub const ACKNOWLEDGED_TOO: Opt = flag("all", "Include those that are acknowledged");
pub const FLEET: Opt = flag("fleet", "Include what the other machines last reported");
pub const STATE: Opt = option("state", "S", "Only items in this state");
pub const REPO: Opt = option("repo", "R", "Only this repository's items");

pub fn status(call: &Call) -> Result<Reply> {
    let finished = if call.has(ALL) { Finished::All } else { Finished::LastDay };
    let selection = Selection { finished, state: call.choice(STATE)?, repo_key: call.value(REPO) };
    let ctx = call.open()?;
    let status = call.view(&ctx).status(&selection)?;
    let is_narrowed = selection.state.is_some() || selection.repo_key.is_some();
    let text = banner(&status)
        + &if is_narrowed && status.items.is_empty() {
            "No items match.\n".into()
        } else {
            listing(&status.items)
        };
    let metrics = ctx.view().metrics()?;
    let fleet = call.has(FLEET).then(|| ctx.view().fleet()).transpose()?;
    let text = text + &fleet.iter().map(other_machines).collect::<String>() + &readings(&metrics);
    let mut document = json!(status);
    (document["north"], document["fleet"]) = (
        metrics
            .readings()
            .iter()
            .map(|(name, _, reading)| (name.replace(' ', "_"), reading.current))
            .collect(),
        json!(fleet),
    );
    Reply::new(document, text)
}

fn readings(metrics: &Metrics) -> String {
    if metrics.delivery_rate.current.is_none() {
        return String::new();
    }
    let line = metrics.readings().map(|(name, value, _)| format!("{name} {value}")).join(", ");
    format!("\n{}\n", paint(&format!("14 days: {line}"), Style::Dim))
}

fn other_machines(fleet: &Fleet) -> String {
    let machine = |machine: &Machine| {
        let rows = machine.items.iter().map(|item| {
            vec![
                format!("{}#{}", item.repo_key, item.reference),
                item.state_label.clone(),
                item.title.clone(),
            ]
        });
        let heading = format!(
            "On {}{}",
            text::one_line(&machine.machine),
            if machine.paused { " (paused)" } else { "" }
        );
        format!(
            "\n{}\n{}",
            paint(&heading, Style::Bold),
            table::align(rows).iter().map(|line| format!("  {line}\n")).collect::<String>()
        )
    };
    let sync = fleet
        .sync
        .as_ref()
        .map_or("No sync is configured; [fleet] records_remote sets one up.".into(), |sync| {
            text::one_line(&sync.sentence())
        });
    format!("{}\n{sync}\n", fleet.machines.iter().map(machine).collect::<String>())
}

fn banner(status: &Status) -> String {
    let notices = [
        status.pause_reason.as_ref().map(|reason| {
            format!("Dispatch is paused: {reason}. `robot-army unpause` lifts that.")
        }),
        status.effect_level.is_simulated().then(|| {
            format!(
                "The effect level is {}; --include-simulated shows its items.",
                status.effect_level
            )
        }),
        (!status.health.healthy && status.items.iter().any(|item| !item.state.is_finished()))
            .then(|| format!("Nothing is being dispatched: {}.", status.health.reason)),
        (status.anomalies > 0).then(|| {
            format!("Anomalies: {}. `robot-army anomalies` lists them.", status.anomalies)
        }),
    ];
    notices
        .into_iter()
        .flatten()
        .chain(status.notices.iter().cloned())
        .map(|notice| paint(&text::one_line(&notice), Style::Yellow) + "\n")
        .collect()
}

fn listing(items: &[ItemView]) -> String {
    if items.is_empty() {
        return "No items. Label an issue or commit a Todo row, then run `robot-army run`.\n"
            .into();
    }
    let (now, width) = (Time::now(), table::width());
    let row = |item: &ItemView| {
        let title =
            if item.simulated { format!("[simulated] {}", item.title) } else { item.title.clone() };
        vec![
            item.id.to_string(),
            item.name(),
            item.state_label(),
            time::brief(now.since(item.changed_at)),
            title,
        ]
    };
    let (mut text, mut group) = (String::new(), None);
    for (item, line) in items.iter().zip(table::align(items.iter().map(row))) {
        if group.replace(item.group()) != Some(item.group()) {
            text += &format!(
                "{}{}\n",
                if text.is_empty() { "" } else { "\n" },
                paint(&item.group().to_string(), Style::Bold)
            );
        }
        text += &format!("{}\n", table::fit(&format!("  {line}"), width));
        for note in notes(item) {
            text += &format!(
                "{}\n",
                paint(&table::fit(&format!("      {}", text::one_line(&note)), width), Style::Dim)
            );
        }
    }
    text
}

/// What is worth saying under an item's line.
fn notes(item: &ItemView) -> Vec<String> {
    let needs_reason = item.has_news
        || matches!(item.state, State::Failed | State::Interrupted | State::Discovered)
        || item.hold.is_some_and(|hold| hold.is_unusual());
    let pulls = item
        .pull_requests
        .iter()
        .filter(|_| item.group() != Group::Finished)
        .map(|pull| format!("{} ({})", pull.url, pull.state));
    let kept = item
        .cleanup_reason
        .clone()
        .filter(|_| item.cleanup_state.is_some_and(|state| state.keeps_something()));
    let branch = item.branch.as_ref().filter(|_| {
        item.state == State::AwaitingReview && item.pull_requests.is_empty() && !item.simulated
    });
    let branch = branch.map(|branch| format!("its work is on {branch}"));
    item.reason
        .clone()
        .filter(|_| needs_reason)
        .into_iter()
        .chain(branch)
        .chain(item.speckit_phase.map(|phase| format!("Spec Kit: {phase}")))
        .chain(pulls)
        .chain(kept)
        .chain(item.screen.iter().map(|line| format!("| {line}")))
        .collect()
}

pub fn show(call: &Call) -> Result<Reply> {
    let ctx = call.open()?;
    let detail = call.view(&ctx).detail(call.item(&ctx)?.id)?;
    let item = &detail.item;
    let lines = |lines: Vec<String>| Some(lines.join("\n")).filter(|all| !all.is_empty());
    let text = table::fields([
        (
            "item",
            Some(format!(
                "{} {}{}",
                item.id,
                item.name(),
                if item.simulated { " [simulated]" } else { "" }
            )),
        ),
        ("title", Some(text::one_line(&item.title))),
        ("url", item.url.clone()),
        ("state", Some(format!("{}, since {}", item.state_label(), item.changed_at.local()))),
        ("why", item.reason.clone()),
        ("screen", lines(item.screen.clone())),
        ("spec-kit", item.speckit_phase.map(String::from)),
        ("branch", item.branch.clone()),
        ("from", item.base_commit.clone()),
        ("worktree", item.worktree_path.as_ref().map(|path| path.display().to_string())),
        (
            "cleanup",
            item.cleanup_state
                .map(|state| format!("{state}: {}", or_dash(item.cleanup_reason.as_ref()))),
        ),
        (
            "pulls",
            lines(
                item.pull_requests
                    .iter()
                    .map(|pull| format!("#{} {} {}", pull.number, pull.state, pull.url))
                    .collect(),
            ),
        ),
        ("sessions", lines(detail.sessions.iter().map(session).collect())),
    ]);
    Reply::new(detail, text)
}

fn session(session: &SessionView) -> String {
    let SessionView { attempt, state, agent, started_at, .. } = session;
    let ending = session
        .exit_code
        .map(|code| format!(", exit {code}"))
        .or(session.signal.map(|signal| format!(", signal {signal}")));
    let attach = session.attach.as_ref().map(|command| format!("\n   {command}"));
    format!(
        "{attempt}. {state}{}: {agent}, from {}{}",
        ending.unwrap_or_default(),
        started_at.local(),
        attach.unwrap_or_default()
    )
}

pub fn repos(call: &Call) -> Result<Reply> {
    let repos = call.view(&call.open()?).repos()?;
    let rows = repos.iter().map(|repo| {
        let held = if repo.held { " (held)" } else { "" };
        vec![
            format!("{}{held}", repo.repo_key),
            repo.base_ref.clone(),
            repo.agent.clone(),
            repo.mode.to_string(),
            or_dash(repo.backlog.as_ref()),
            repo.speckit.word().into(),
            repo.path.display().to_string(),
        ]
    });
    let text = table::table(
        &["repository", "base", "agent", "mode", "backlog", "spec-kit", "clone"],
        rows,
        "No repositories. `robot-army onboard` adds one.",
    );
    Reply::new(json!({"repos": repos}), text)
}

pub fn anomalies(call: &Call) -> Result<Reply> {
    if let Some(id) = call.number(ACKNOWLEDGE)? {
        return super::control::on_all(call, |ctx| steer::acknowledge(ctx, id));
    }
    let anomalies = call.view(&call.open()?).anomalies(call.has(ACKNOWLEDGED_TOO))?;
    let entry = |anomaly: &Anomaly| {
        let heading = text::one_line(&format!(
            "{} {} {}, since {}",
            anomaly.id,
            anomaly.kind,
            anomaly.entity_id,
            anomaly.raised_at.local()
        ));
        format!(
            "{}\n  {}\n",
            paint(&heading, Style::Bold),
            text::clean(&anomaly.detail).replace('\n', "\n  ")
        )
    };
    let text = if anomalies.is_empty() {
        "No anomalies.\n".into()
    } else {
        anomalies.iter().map(entry).collect()
    };
    Reply::new(json!({"anomalies": anomalies}), text)
}

pub fn cards(call: &Call) -> Result<Reply> {
    let cards = call.view(&call.open()?).cards()?;
    let rows = cards.iter().map(|card| {
        vec![
            card.state.to_string(),
            card.title.clone(),
            or_dash(card.issue_url.as_ref().or(card.reason.as_ref())),
        ]
    });
    let text = table::table(
        &["state", "card", "issue, or why there is none"],
        rows,
        "No cards. [trello] in robot-army.toml(5) sets a board up.",
    );
    Reply::new(json!({"cards": cards}), text)
}
