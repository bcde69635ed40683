//! One item: what it is doing, what can be done to it, and how it got here.

use anyhow::Result;
use serde_json::json;

use super::parts::{self, actions, button, chip, empty, facts, prose};
use super::{Page, Scene};
use crate::model::item::ItemId;
use crate::model::names::Named;
use crate::model::session::SessionState;
use crate::view::actions::Action;
use crate::view::item::ItemView;
use crate::view::session::SessionView;
use crate::web::Response;
use crate::web::html::{Html, each};
use crate::web::routes::NOT_FOUND;

const OUTPUT_LINES: usize = 60;
const LIVE_LINES: usize = 14;
const TIMELINE_RECORDS: usize = 80;

fn output(scene: &Scene, id: ItemId, lines: usize) -> Result<Vec<String>> {
    scene
        .view
        .store
        .sessions_of(id)?
        .last()
        .map_or(Ok(Vec::new()), |session| scene.view.screen(session, lines))
}

pub fn item(scene: &Scene, id: ItemId) -> Result<Page> {
    let detail = scene.view.detail(id)?;
    let output = output(scene, id, OUTPUT_LINES)?;
    let timeline = scene.view.timeline(&scene.view.store.item(id)?, TIMELINE_RECORDS)?;
    let story = scene.view.item_history(&scene.view.store.item(id)?)?;
    let item = &detail.item;
    let takes_typing = item.actions().contains(&Action::Say);
    let attempts = if detail.sessions.is_empty() {
        empty("No agent has started.")
    } else {
        html!(r#"<ol class="rows">{}</ol>"#, each(detail.sessions.iter().rev(), attempt))
    };
    let body = html!(
        r#"<h1>{}</h1>{}{}{}{}<h2>Attempts</h2>{}{}<h2>Timeline</h2>{}
        <p class="more"><a href="/log?item={}">Every record</a></p>"#,
        item.title,
        if takes_typing {
            conversation(id)
        } else {
            html!(r#"{}<p class="detail">{}</p>"#, scene.summary(item), prose(&item.why().sentence))
        },
        actions(id, item.actions().into_iter().filter(|action| *action != Action::Say)),
        particulars(scene, item),
        super::report::cycles(&story),
        attempts,
        parts::screen(&output).map(|screen| html!(
            "<details{}><summary>The end of its output</summary>{}</details>",
            (!takes_typing).then_some(" open"),
            screen
        )),
        scene.records(&timeline, false),
        id
    );
    let mut document = json!(detail);
    (document["timeline"], document["output"], document["actions"]) =
        (json!(timeline), json!(output), json!(item.actions()));
    document["story"] = json!(story);
    Ok(Page { takes_typing, ..Page::new(item.name(), body, document)? })
}

/// The frame reloads by itself, so the page around it, and what is being typed there, need not.
fn conversation(id: ItemId) -> Html {
    html!(
        r#"<iframe src="/item/{0}/live" title="The agent's screen"></iframe>
        <form id="say" class="say" method="post" action="/item/{0}/say">
        <label class="unseen" for="text">A message for the agent</label>
        <textarea id="text" name="text" rows="2" required placeholder="Tell the agent…"></textarea>
        <button class="primary">Send</button></form>"#,
        id
    )
}

pub fn live(scene: &Scene, id: ItemId) -> Result<Response> {
    let item = ItemView { url: None, pull_requests: Vec::new(), ..scene.view.detail(id)?.item };
    let screen = parts::screen(&output(scene, id, LIVE_LINES)?)
        .unwrap_or_else(|| empty("It has printed nothing yet."));
    Ok(scene.shell(
        200,
        &item.name(),
        html!(r#"<div class="live">{}{}</div>"#, scene.summary(&item), screen),
        true,
    ))
}

fn particulars(scene: &Scene, item: &ItemView) -> Html {
    let code = |text: &str| html!("<code>{}</code>", text);
    facts([
        ("Source", item.url.as_deref().map(|url| scene.link(Some(url), &item.name()))),
        (
            "Pull requests",
            (!item.pull_requests.is_empty())
                .then(|| html!(r#"<span class="meta">{}</span>"#, scene.pulls(item))),
        ),
        ("Branch", item.branch.as_deref().map(code)),
        ("Worktree", item.worktree_path.as_ref().map(|path| code(&path.display().to_string()))),
        ("Cleanup", item.cleanup_reason.as_deref().map(prose)),
    ])
}

fn attempt(session: &SessionView) -> Html {
    let tone = match session.state {
        SessionState::ExitedError => "bad",
        SessionState::Lost => "warn",
        _ => "good",
    };
    html!(
        r#"<li><p class="meta"><b>{}</b>{}<span>{}</span>{}<span>{}</span></p>{}</li>"#,
        session.attempt,
        chip(tone, session.state.name()),
        session.agent,
        session.exit_code.map(|code| html!("<span>exit {}</span>", code.to_string())),
        session.started_at.local(),
        session.attach.as_ref().map(|command| html!("<code>{}</code>", command))
    )
}

pub fn confirmation(scene: &Scene, id: ItemId, verb: &str) -> Result<Page> {
    let (action, warning) = Action::named(verb)
        .and_then(|action| Some((action, action.warning()?)))
        .ok_or(NOT_FOUND)?;
    let item = scene.view.detail(id)?.item;
    if !item.actions().contains(&action) {
        refuse!(WrongState, "{} is {}, which does not allow {action}", item.name(), item.state);
    }
    let body = html!(
        r#"<h1>{} {}?</h1><p class="detail">{}</p><p class="notice warn">{}</p>
        <div class="actions">{}<a class="button" href="/item/{}">Go back</a></div>"#,
        parts::label(action),
        item.name(),
        item.title,
        warning,
        button(&format!("/item/{id}/{action}"), &format!("Yes, {action} it"), "danger primary"),
        id
    );
    Ok(Page {
        takes_typing: true,
        ..Page::new(parts::label(action), body, json!({"action": action, "warning": warning}))?
    })
}
