//! The verbs that list things other than items: repositories, agents, anomalies and Trello cards.

use std::collections::BTreeSet;

use anyhow::Result;
use serde_json::json;

use super::operate;
use crate::cli::call::Call;
use crate::cli::output::Reply;
use crate::cli::table::{self, Style, or_dash, paint};
use crate::cli::verb::{Opt, flag, option};
use crate::model::text;
use crate::ops::control::steer;
use crate::store::anomalies::Anomaly;
use crate::view::agents::AgentView;

pub const ACKNOWLEDGE: Opt = option("acknowledge", "N", "Stop showing anomaly N");
pub const ACKNOWLEDGED_TOO: Opt = flag("all", "Include those that are acknowledged");

pub fn repos(call: &Call) -> Result<Reply> {
    let repos = call.view(&call.open()?).repos()?;
    let rows = repos.iter().map(|repo| {
        let held = if repo.held { " (held)" } else { "" };
        let trouble = if repo.troubles.is_empty() { "" } else { " (in trouble)" };
        vec![
            format!("{}{held}{trouble}", repo.repo_key),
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
    let lines: BTreeSet<&String> =
        repos.iter().flat_map(|repo| &repo.troubles).map(|trouble| &trouble.line).collect();
    let banner: String = lines.iter().map(|line| paint(line, Style::Yellow) + "\n").collect();
    Reply::new(json!({"repos": repos}), banner + &text)
}

pub fn agents(call: &Call) -> Result<Reply> {
    let agents = call.view(&call.open()?).agents()?;
    let headings = ["agent", "family", "model", "sessions", "health", ""];
    let text = table::table(&headings, agents.iter().map(agent_row), "No agents.");
    Reply::new(json!({"agents": agents}), text)
}

fn agent_row(agent: &AgentView) -> Vec<String> {
    let sessions = match agent.max_sessions {
        Some(most) => format!("{} of {most}", agent.sessions),
        None => agent.sessions.to_string(),
    };
    let health = match agent.suspended_until {
        Some(until) => format!("suspended until {}", until.local()),
        None => agent.health.to_string(),
    };
    vec![
        agent.name.clone(),
        agent.family.clone(),
        or_dash(agent.model.as_ref()),
        sessions,
        health,
        agent.reason.clone().unwrap_or_default(),
    ]
}

pub fn anomalies(call: &Call) -> Result<Reply> {
    if let Some(id) = call.number(ACKNOWLEDGE)? {
        return operate(call, |ctx| steer::acknowledge(ctx, id));
    }
    let anomalies = call.view(&call.open()?).anomalies(call.has(ACKNOWLEDGED_TOO))?;
    let text = if anomalies.is_empty() {
        "No anomalies.\n".into()
    } else {
        anomalies.iter().map(anomaly_lines).collect()
    };
    Reply::new(json!({"anomalies": anomalies}), text)
}

fn anomaly_lines(anomaly: &Anomaly) -> String {
    let Anomaly { id, kind, entity_id, raised_at, .. } = anomaly;
    let heading = text::one_line(&format!("{id} {kind} {entity_id}, since {}", raised_at.local()));
    let detail = text::clean(&anomaly.detail).replace('\n', "\n  ");
    format!("{}\n  {detail}\n", paint(&heading, Style::Bold))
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
