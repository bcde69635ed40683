//! What waits and why, and whether all is well.

use std::io::{BufWriter, Write};

use anyhow::Result;
use serde_json::json;

use crate::cli::call::Call;
use crate::cli::output::{Reply, Stdout};
use crate::cli::table::{self, or_dash};
use crate::cli::verb::{JSON, Opt, flag, option};
use crate::model::item::State;
use crate::model::text;
use crate::ops::notices;
use crate::view::status::Selection;
use crate::view::why::Why;

pub const NOTIFY: Opt = flag("notify", "Send a notification unless all is well");
pub const ATTEMPT: Opt = option("attempt", "N", "That attempt's session, not the last");

pub fn why(call: &Call) -> Result<Reply> {
    let ctx = call.open()?;
    let view = call.view(&ctx);
    let words = |why: &Why| {
        format!(
            "{}\n{}",
            text::one_line(&why.sentence),
            why.command.as_ref().map_or(String::new(), |command| format!("  {command}\n"))
        )
    };
    if !call.operands.is_empty() {
        let why = view.detail(call.item(&ctx)?.id)?.item.why();
        return Reply::new(&why, words(&why));
    }
    let items = view.status(&Selection::default())?.items;
    let idle = items.iter().filter(|item| {
        !item.state.is_finished() && (item.state != State::Active || item.is_waiting())
    });
    let whys: Vec<Why> = idle.map(|item| item.why()).collect();
    Reply::new(
        json!({"items": whys}),
        if whys.is_empty() {
            "Nothing is waiting.\n".into()
        } else {
            whys.iter().map(words).collect()
        },
    )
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
    let review = format!(
        "{}{}",
        capacity.awaiting_review,
        capacity.review_cap.map_or(String::new(), |cap| format!(" of {cap}"))
    );
    let rows = capacity.repos.iter().map(|repo| {
        vec![
            repo.repo_key.clone(),
            format!("{} of {}", repo.running, repo.cap),
            repo.queued.to_string(),
        ]
    });
    let text = table::fields([("sessions", Some(sessions)), ("awaiting review", Some(review))])
        + &table::table(
            &["repository", "running", "queued"],
            rows,
            "Nothing is running or queued.",
        );
    Reply::new(capacity, text)
}

pub fn holds(call: &Call) -> Result<Reply> {
    let holds = call.view(&call.open()?).holds()?;
    let pause = holds.pause.iter().map(|pause| {
        vec![
            "everything".into(),
            "paused".into(),
            format!("{}, since {}", pause.reason, pause.since.local()),
        ]
    });
    let repos = holds.repos.iter().map(|key| vec![key.clone(), "repo_held".into()]);
    let items = holds.items.iter().map(|item| {
        let hold = item
            .hold
            .map_or(if item.held { "held" } else { "kept" }.into(), |hold| hold.to_string());
        vec![
            format!("{} {}", item.id, item.name()),
            hold,
            or_dash(item.hold.and(item.reason.as_ref())),
        ]
    });
    let text =
        table::table(&["what", "hold", "why"], pause.chain(repos).chain(items), "Nothing is held.");
    Reply::new(holds, text)
}

pub fn health(call: &Call) -> Result<Reply> {
    let ctx = call.open()?;
    let health = call.view(&ctx).health()?;
    if call.has(NOTIFY) && !health.healthy {
        notices::notify_health(&ctx, &health)?;
        Reply::of(&ctx)?;
    }
    Ok(Reply::new(&health, format!("{}: {}\n", health.verdict, health.reason))?
        .failing_check(!health.healthy))
}

pub fn output(call: &Call) -> Result<Reply> {
    let attempt = call.number::<u32>(ATTEMPT)?;
    let ctx = call.open()?;
    let item = call.item(&ctx)?;
    let Some(session) = ctx
        .store
        .sessions_of(item.id)?
        .into_iter()
        .rfind(|session| attempt.is_none_or(|wanted| session.attempt == wanted))
    else {
        refuse!(
            NoSession,
            "{item} has had no such session; `robot-army show {}` lists them",
            item.id
        );
    };
    if call.has(JSON) {
        let mut text = Vec::new();
        ctx.view().write_output(&session, &mut text)?;
        return Reply::new(
            json!({
                "session_id": session.id,
                "attempt": session.attempt,
                "output": String::from_utf8(text)?,
            }),
            String::new(),
        );
    }
    let mut out = BufWriter::new(Stdout);
    ctx.view().write_output(&session, &mut out)?;
    Ok(out.flush().map(|()| Reply::default())?)
}
