//! One item: what it is doing, what can be done to it, and how it got here.
//!
//! A GET of a destructive action's path only asks; the POST from that page does it.

use anyhow::Result;
use serde_json::json;

use super::entries::{action_buttons, label};
use super::parts::{self, ButtonStyle, Tone, button, chip, code, empty, facts, prose, rows};
use super::records::ItemLinks;
use super::{Page, PageContext, Reload, cycles, question, words};
use crate::model::id::ItemId;
use crate::model::names::Named;
use crate::model::session::SessionState;
use crate::schedule::verbs::Verb;
use crate::view::item::ItemView;
use crate::view::session::SessionView;
use crate::web::html::Html;
use crate::web::{NOT_FOUND, Response};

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
        conversation(item)
    } else if item.question.is_some() {
        // A plan's own form sends it back with words.
        let takes_answer = !item.verbs.contains(&Verb::Deny);
        let form = takes_answer.then(|| message_form(id, "Answer the agent…"));
        html!("{}{}{}", context.summary(item), question::whole(item), form)
    } else {
        html!(
            r#"{}<p class="detail">{}</p>{}"#,
            context.summary(item),
            prose(&item.why().sentence),
            takes_messages.then(|| message_form(id, "Wake the agent with a message…"))
        )
    };
    let has_own_form = |action: &Verb| matches!(action, Verb::Say | Verb::Approve | Verb::Deny);
    let other_actions = item.verbs.iter().copied().filter(|action| !has_own_form(action));
    let end_of_output = parts::screen(&output).map(|screen| {
        // The conversation shows the screen already.
        let open = (!shows_screen).then_some(" open");
        html!("<details{}><summary>The end of its output</summary>{}</details>", open, screen)
    });
    let body = html!(
        r#"<h1>{}</h1>{}{}{}{}{}<h2>Attempts</h2>{}{}<h2>Timeline</h2>{}
        <p class="more"><a href="/log?item={}">Every record</a></p>"#,
        item.title,
        state,
        action_buttons(id, Html::default(), other_actions),
        item_facts(context, item),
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

/// The frame reloads by itself, so the page around it, and what is being typed there, need not.
fn conversation(item: &ItemView) -> Html {
    html!(
        r#"{}<iframe src="/item/{}/live" title="The agent's screen"></iframe>{}"#,
        question::whole(item),
        item.id,
        (!item.asks_permission()).then(|| message_form(item.id, "Tell the agent…"))
    )
}

fn message_form(id: ItemId, placeholder: &str) -> Html {
    html!(
        r#"<form id="say" class="say" method="post" action="/item/{}/say">
        <label class="unseen" for="text">A message for the agent</label>
        <textarea id="text" name="text" rows="2" required placeholder="{}"></textarea>
        <button class="primary">Send</button></form>"#,
        id,
        placeholder
    )
}

/// What the frame of `conversation` shows.
pub fn live(context: &PageContext, id: ItemId) -> Result<Response> {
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
    Ok(context.html_response(200, &item.name(), body, Reload::Regularly))
}

fn item_facts(context: &PageContext, item: &ItemView) -> Html {
    let has_pulls = !item.pull_requests.is_empty();
    let pulls = has_pulls.then(|| html!(r#"<span class="meta">{}</span>"#, context.pulls(item)));
    facts([
        ("Source", item.url.as_deref().map(|url| context.link(Some(url), &item.name()))),
        ("Pull requests", pulls),
        ("Branch", item.branch.as_deref().map(code)),
        ("Worktree", item.worktree_path.as_ref().map(|path| code(&path.display().to_string()))),
        ("Cleanup", item.cleanup_reason.as_deref().map(prose)),
    ])
}

fn attempt(session: &SessionView) -> Html {
    let tone = match session.state {
        SessionState::ExitedError => Tone::Bad,
        SessionState::Lost => Tone::Warn,
        _ => Tone::Good,
    };
    html!(
        r#"<li><p class="meta"><b>{}</b>{}<span>{}</span>{}<span>{}</span></p>{}</li>"#,
        session.attempt,
        chip(tone, session.state.name()),
        session.agent,
        session.exit_code.map(|code| html!("<span>exit {}</span>", code.to_string())),
        session.started_at.local(),
        session.attach.as_deref().map(code)
    )
}

/// Asks before a destructive action. No other action has such a page.
pub fn confirmation(context: &PageContext, id: ItemId, verb: &str) -> Result<Page> {
    let action = Verb::named(verb).ok_or(NOT_FOUND)?;
    let warning = action.warning().ok_or(NOT_FOUND)?;
    let item = context.view.detail(id)?.item;
    if !item.verbs.contains(&action) {
        refuse!(WrongState, "{} is {}, which does not allow {action}", item.name(), item.state);
    }
    let body = html!(
        r#"<h1>{} {}?</h1><p class="detail">{}</p><p class="notice warn">{}</p>
        <div class="actions">{}<a class="button" href="/item/{}">Go back</a></div>"#,
        label(action),
        item.name(),
        item.title,
        warning,
        button(&format!("/item/{id}/{action}"), &format!("Yes, {action} it"), ButtonStyle::Danger),
        id
    );
    let document = json!({"action": action, "warning": warning});
    Ok(Page { reload: Reload::Never, ..Page::new(label(action), body, document)? })
}
