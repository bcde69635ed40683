//! The verbs that say what waits and why, and whether the passes are being run.

use anyhow::Result;
use serde_json::json;

use crate::cli::call::Call;
use crate::cli::output::{self, Reply};
use crate::cli::table::{self, or_dash};
use crate::cli::verb::{Opt, flag};
use crate::model::fault::Code;
use crate::model::item::State;
use crate::model::text;
use crate::ops::control;
use crate::view::item::ItemView;
use crate::view::status::{Selection, Status};
use crate::view::why::Why;

pub const NOTIFY: Opt = flag("notify", "Send a notification unless all is well");

pub fn why(call: &Call) -> Result<Reply> {
    let ctx = call.open()?;
    let view = call.view(&ctx);
    if !call.operands.is_empty() {
        let why = view.detail(call.item(&ctx)?.id)?.item.why();
        return Reply::new(&why, why_lines(&why));
    }
    let Status { items, troubles, .. } = view.status(&Selection::default())?;
    let whys: Vec<Why> = items.iter().filter(|item| is_idle(item)).map(ItemView::why).collect();
    let mut text: String = troubles.iter().map(|trouble| format!("{}\n", trouble.line)).collect();
    text.extend(whys.iter().map(why_lines));
    if text.is_empty() {
        text = "Nothing is waiting.\n".into();
    }
    Reply::new(json!({"items": whys, "troubles": troubles}), text)
}

/// Whether the item is unfinished, and no agent is at work on it.
fn is_idle(item: &ItemView) -> bool {
    let is_at_work = item.state == State::Active && !item.is_waiting();
    !item.state.is_finished() && !is_at_work
}

fn why_lines(why: &Why) -> String {
    let sentence = text::one_line(&why.sentence);
    match &why.command {
        Some(command) => format!("{sentence}\n  {command}\n"),
        None => format!("{sentence}\n"),
    }
}

pub fn capacity(call: &Call) -> Result<Reply> {
    let capacity = call.view(&call.open()?).capacity()?;
    let sessions = format!(
        "{} of {} in use: {} ours, {} started by hand",
        capacity.ours + capacity.others,
        capacity.cap,
        capacity.ours,
        capacity.others
    );
    let review = match capacity.review_cap {
        Some(cap) => format!("{} of {cap}", capacity.awaiting_review),
        None => capacity.awaiting_review.to_string(),
    };
    let rows = capacity.repos.iter().map(|repo| {
        vec![
            repo.repo_key.clone(),
            format!("{} of {}", repo.running, repo.cap),
            repo.queued.to_string(),
        ]
    });
    let agents: Vec<String> = capacity
        .agents
        .iter()
        .map(|agent| format!("{} {} of {}", agent.name, agent.running, agent.cap))
        .collect();
    let totals = table::fields([
        ("sessions", Some(sessions)),
        ("agents", (!agents.is_empty()).then(|| agents.join(", "))),
        ("awaiting review", Some(review)),
    ]);
    let repos =
        table::table(&["repository", "running", "queued"], rows, "Nothing is running or queued.");
    Reply::new(capacity, totals + &repos)
}

pub fn holds(call: &Call) -> Result<Reply> {
    let holds = call.view(&call.open()?).holds()?;
    let mut rows = Vec::new();
    if let Some(pause) = &holds.pause {
        let why = format!("{}, since {}", pause.reason, pause.since.local());
        rows.push(vec!["everything".into(), "paused".into(), why]);
    }
    for key in &holds.repos {
        rows.push(vec![key.clone(), "repo_held".into()]);
    }
    for item in &holds.items {
        let (hold, why) = match item.hold {
            Some(hold) => (hold.to_string(), item.reason.as_ref()),
            None if item.held => ("held".into(), None),
            None => ("kept".into(), None),
        };
        rows.push(vec![format!("{} {}", item.id, item.name()), hold, or_dash(why)]);
    }
    let text = table::table(&["what", "hold", "why"], rows, "Nothing is held.");
    Reply::new(holds, text)
}

pub fn health(call: &Call) -> Result<Reply> {
    if call.has(NOTIFY)
        && let Err(error) = call.config()
        && !Code::NoConfig.is_behind(&error)
    {
        if let Err(untold) = tell_of_bad_config(call, &error) {
            output::complain(&untold.context("nobody could be told"));
        }
        return Err(error);
    }
    let ctx = call.open()?;
    let health = call.view(&ctx).health()?;
    if call.has(NOTIFY) && !health.healthy {
        control::health::notify(&ctx, &health)?;
        // This prints any warning about the notification. The answer is still the verdict.
        Reply::of(&ctx)?;
    }
    let reply = Reply::new(&health, format!("{}: {}\n", health.verdict, health.reason))?;
    Ok(reply.failing_check(!health.healthy))
}

fn tell_of_bad_config(call: &Call, error: &anyhow::Error) -> Result<()> {
    let ctx = call.open_salvaged()?;
    control::health::notify_of_bad_config(&ctx, error)?;
    // This prints any warning about the notification.
    Reply::of(&ctx)?;
    Ok(())
}
