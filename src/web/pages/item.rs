//! One item: what it is doing, what can be done to it, and how it got here.
//!
//! A GET of a destructive action's path only asks; the POST from that page does it.

use anyhow::Result;
use serde_json::json;

use super::entries::{label, next_steps, warning};
use super::forms::ButtonStyle;
use super::parts::{self, Tone, chip, code, empty, facts, prose, rows};
use super::records::ItemLinks;
use super::{Page, PageContext, Reload, cycles, evidence, question, words};
use crate::model::hold::Hold;
use crate::model::id::ItemId;
use crate::model::names::Named;
use crate::model::session::SessionState;
use crate::schedule::verbs::Verb;
use crate::view::item::{ItemDetail, ItemView};
use crate::view::session::SessionView;
use crate::web::NOT_FOUND;
use crate::web::html::Html;

const OUTPUT_LINES: usize = 60;
const LIVE_LINES: usize = 14;
const TIMELINE_RECORDS: usize = 80;

/// The last lines that the item's last session printed.
fn output(context: &PageContext, id: ItemId, lines: usize) -> Result<Vec<String>> {
    match context.view.store.sessions_of(id)?.last() {
        Some(session) => context.view.screen(session, lines),
        None => Ok(Vec::new()),
    }
}

pub fn item(context: &PageContext, id: ItemId) -> Result<Page> {
    let view = &context.view;
    let detail = view.detail(id)?;
    let output = output(context, id, OUTPUT_LINES)?;
    let stored = view.store.item(id)?;
    let timeline = view.timeline(&stored, TIMELINE_RECORDS)?;
    let history = view.item_history(&stored)?;

    let item = &detail.item;
    let takes_messages = item.verbs.contains(&Verb::Say);
    let shows_screen = takes_messages && item.listens;
    let state = if shows_screen {
        conversation(context, item)
    } else if item.question.is_some() {
        // A plan's own form sends it back with words.
        let takes_answer = !item.verbs.contains(&Verb::Deny);
        let form = takes_answer.then(|| message_form(context, id, "Answer the agent…"));
        html!("{}{}{}", context.summary(item), question::whole(context, item), form)
    } else {
        html!(r#"{}<p class="detail">{}</p>"#, context.summary(item), prose(&item.why().sentence))
    };
    let is_stopped = !shows_screen && item.question.is_none();
    let waking = (takes_messages && is_stopped)
        .then(|| message_form(context, id, "Wake the agent with a message…"));
    let mut verbs = next_steps(item);
    verbs.retain(|verb| *verb != Verb::Say);
    let task = detail.task.as_deref().map(str::trim).filter(|task| !task.is_empty()).map(|task| {
        html!(
            r#"<details><summary>What was asked</summary><pre class="screen">{}</pre></details>"#,
            task
        )
    });
    let end_of_output = parts::screen(&output).map(|screen| {
        // The conversation shows the screen already.
        let open = (!shows_screen).then_some(" open");
        html!("<details{}><summary>The end of its output</summary>{}</details>", open, screen)
    });
    let body = html!(
        r#"<h1>{}</h1>{}<div class="actions">{}</div>{}{}{}{}{}{}{}<h2>Attempts</h2>{}{}<h2>Timeline</h2>{}
        <p class="more"><a href="/log?item={}">Every record</a></p>"#,
        item.title,
        state,
        context.action_buttons(item, verbs),
        view.hold_on_resuming(&stored)?.and_then(|hold| way_past(context, id, hold)),
        waking,
        item_facts(context, &detail),
        task,
        detail.evidence.as_deref().map(evidence::section),
        words::section(&detail.words),
        cycles::of_item(&history),
        rows(detail.sessions.iter().rev().map(attempt), "No agent has started."),
        end_of_output,
        context.records(&timeline, ItemLinks::Hidden),
        id
    );

    let mut document = json!(detail);
    document["timeline"] = json!(timeline);
    document["output"] = json!(output);
    document["actions"] = json!(item.verbs);
    document["story"] = json!(history);
    let reload = if takes_messages { Reload::Never } else { Reload::Regularly };
    Ok(Page { reload, ..Page::new(item.name(), body, document)? })
}

/// What keeps a stopped item from going on, with what lifts that.
fn way_past(context: &PageContext, id: ItemId, hold: Hold) -> Option<Html> {
    let button = |path: &str, label| context.button(path, label, ButtonStyle::Plain);
    let (why, remedy) = match hold {
        Hold::Paused => ("dispatch is paused", button("/dispatch/unpause", "Unpause")),
        Hold::Held => ("it is on hold", Html::default()),
        Hold::RepoHeld => {
            let path = format!("/item/{id}/unhold-repo");
            ("its repository is on hold", button(&path, "Lift the repository's hold"))
        }
        Hold::Overlaps => (
            "an item with an overlapping scope runs",
            ButtonStyle::Plain.link("/active", "See what runs"),
        ),
        Hold::GlobalCap | Hold::RepoCap => {
            ("no slot is free", ButtonStyle::Plain.link("/active", "See what has the slots"))
        }
        _ => return None,
    };
    Some(html!(
        r#"<div class="notice warn actions">No agent can go on with it while {}.{}</div>"#,
        why,
        remedy
    ))
}

/// The frame reloads by itself, so the page around it, and what is being typed there, need not. A
/// browser gives up a frame that has failed to load, so one that needs no server reloads it too.
fn conversation(context: &PageContext, item: &ItemView) -> Html {
    let keeper = html!(
        r#"<meta http-equiv="refresh" content="{}"><link rel="stylesheet" href="/style.css">
        <iframe class="whole" src="/item/{}/live" title="The agent's screen"></iframe>"#,
        3 * context.view.config.web.refresh_seconds.as_secs(),
        item.id
    );
    html!(
        r#"{}<iframe srcdoc="{}" title="The agent's screen"></iframe>{}"#,
        question::whole(context, item),
        keeper.0,
        (!item.asks_permission()).then(|| message_form(context, item.id, "Tell the agent…"))
    )
}

fn message_form(context: &PageContext, id: ItemId, placeholder: &str) -> Html {
    let controls = html!(
        r#"<textarea id="say" name="text" rows="2" required aria-label="A message for the agent"
        placeholder="{}"></textarea><button class="primary">Send</button>"#,
        placeholder
    );
    context.form(&format!("/item/{id}/say"), "say", controls)
}

/// What the frame of `conversation` shows.
pub fn live(context: &PageContext, id: ItemId) -> Result<Page> {
    // These links would open inside the frame.
    let item = ItemView { url: None, pull_requests: Vec::new(), ..context.view.detail(id)?.item };
    let screen = parts::screen(&output(context, id, LIVE_LINES)?)
        .unwrap_or_else(|| empty("It has printed nothing yet."));
    // The page around it does not reload, so it may lack the buttons for this request.
    let to_request = item.verbs.contains(&Verb::Deny).then(|| {
        html!(r#"<p class="more"><a href="/item/{}" target="_top">Open this request</a></p>"#, id)
    });
    let body =
        html!(r#"<div class="live">{}{}{}</div>"#, context.summary(&item), screen, to_request);
    Ok(Page { is_embedded: true, ..Page::new(item.name(), body, &item)? })
}

fn item_facts(context: &PageContext, detail: &ItemDetail) -> Html {
    let item = &detail.item;
    let has_pulls = !item.pull_requests.is_empty();
    let pulls = has_pulls.then(|| html!(r#"<span class="meta">{}</span>"#, context.pulls(item)));
    let refused: Vec<String> = detail.refused_hosts.iter().map(ToString::to_string).collect();
    facts([
        ("Source", item.url.as_deref().map(|url| context.link(Some(url), &item.name()))),
        ("Pull requests", pulls),
        ("Race", detail.race.as_ref().map(|race| parts::lines(&race.lines()))),
        ("Branch", item.branch.as_deref().map(code)),
        ("Worktree", item.worktree_path.as_ref().map(|path| code(&path.display().to_string()))),
        ("Refused hosts", (!refused.is_empty()).then(|| parts::lines(&refused))),
        ("Cleanup", item.cleanup_reason.as_deref().map(prose)),
    ])
}

fn attempt(session: &SessionView) -> Html {
    let tone = match session.state {
        _ if session.stop_reason.is_some() => Tone::Plain,
        SessionState::ExitedError => Tone::Bad,
        SessionState::Lost => Tone::Warn,
        _ => Tone::Good,
    };
    html!(
        r#"<li><p class="meta"><b>{}</b>{}<span>{}</span>{}<span>{}</span></p>{}</li>"#,
        session.attempt,
        chip(tone, &session.label()),
        session.agent,
        session.exit_code.map(|code| html!("<span>exit {}</span>", code.to_string())),
        session.started_at.local(),
        session.attach.as_deref().map(code)
    )
}

/// Asks before a destructive action. No other action has such a page.
pub fn confirmation(context: &PageContext, id: ItemId, verb: &str) -> Result<Page> {
    let action = Verb::named(verb).ok_or(NOT_FOUND)?;
    let item = context.view.detail(id)?.item;
    let warning = warning(action, &item).ok_or(NOT_FOUND)?;
    if !item.verbs.contains(&action) {
        refuse!(WrongState, "{} is {}, which does not allow {action}", item.name(), item.state);
    }
    let body = html!(
        r#"<h1>{}?</h1><p class="detail">{} {}</p><p class="notice warn">{}</p>
        <div class="actions">{}<a class="button" href="/item/{}">Go back</a></div>"#,
        label(action),
        item.name(),
        item.title,
        warning,
        context.form_leading_to(
            &format!("/item/{id}"),
            &format!("/item/{id}/{action}"),
            "",
            ButtonStyle::Danger.submit(&format!("Yes, {action} it"))
        ),
        id
    );
    let document = json!({"action": action, "warning": warning});
    Ok(Page { reload: Reload::Never, ..Page::new(label(action), body, document)? })
}
