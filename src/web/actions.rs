//! The actions that a POST asks for. Each is logged before anything can refuse it.
//! A slow one runs as a child, which finishes whatever becomes of the browser or of us.

use std::io::Write;
use std::process::{Child, Command, Stdio};
use std::time::Duration;

use anyhow::{Result, bail};
use serde_json::{Value, json};

use super::pages::Tab;
use super::{Answer, HttpError, NOT_FOUND, Request, Response};
use crate::audit::{Component, Record};
use crate::model::id::ItemId;
use crate::model::names::Named;
use crate::ops::Ctx;
use crate::ops::control::{steer, stop};
use crate::ops::trouble::pause;
use crate::schedule::verbs::Verb;
use crate::sys::{env, process, wait};

/// How long a child is waited for. A guard refuses well within this, so its reason can still be the
/// answer.
const CHILD_WAIT: Duration = Duration::from_secs(2);

#[derive(Clone, Copy)]
enum Route {
    Item(ItemId, Verb),
    Pause,
    Unpause,
    Poll,
}

impl Route {
    fn of(path: &str) -> Option<Route> {
        match path.split('/').skip(1).collect::<Vec<_>>()[..] {
            ["item", id, verb] => Some(Route::Item(id.parse().ok()?, Verb::named(verb)?)),
            ["dispatch", "pause"] => Some(Route::Pause),
            ["dispatch", "unpause"] => Some(Route::Unpause),
            ["poll"] => Some(Route::Poll),
            _ => None,
        }
    }
}

/// A record whose action is the route's name and then `suffix`.
fn record(route: Option<Route>, suffix: &str) -> Record {
    let named = |name: &str| Record::new(format!("web.{name}{suffix}"));
    match route {
        Some(Route::Item(id, action)) => named(action.name()).item(id),
        Some(Route::Pause) => named("dispatch.pause"),
        Some(Route::Unpause) => named("dispatch.unpause"),
        Some(Route::Poll) => named("poll"),
        None => named("unknown"),
    }
}

/// Logs a POST, and then does it, unless `refusal` already says why not.
pub fn act(ctx: &Ctx, request: &Request, refusal: Option<HttpError>) -> Result<Answer> {
    let route = Route::of(&request.path);
    let intent = record(route, "")
        .target(&request.path)
        .with(json!({"from": request.peer.map(|peer| peer.ip())}));
    let still_running = ctx.log.act(intent, |detail| {
        if let Some(refusal) = refusal {
            return Err(refusal.into());
        }
        let route = route.ok_or(NOT_FOUND)?;
        let Some(mut child) = begin(ctx, route, request)? else { return Ok(None) };
        let has_ended = wait::until(CHILD_WAIT, || child.try_wait())?.is_some();
        if has_ended {
            finish(child)?;
            return Ok(None);
        }
        detail["still_running"] = json!(child.id());
        Ok(Some(child))
    })?;
    let mut answer = Answer::from(Response::see_other(return_path(request, route)));
    if let Some(child) = still_running {
        let log = ctx.log.clone();
        answer.afterwards = Some(Box::new(move || {
            let result = finish(child);
            // The child has logged its own outcome, so nothing is lost if this cannot be written.
            let _ = log.result(record(route, ".result"), &result);
        }));
    }
    Ok(answer)
}

/// Where the browser goes next: the list that the button was on, else the item's page.
fn return_path(request: &Request, route: Option<Route>) -> String {
    match (referring_list(request), route) {
        (Some(list), _) => format!("/{list}"),
        (None, Some(Route::Item(id, _))) => format!("/item/{id}"),
        (None, _) => "/".into(),
    }
}

/// The name of the tab that the request came from, which is empty for the front page. It is our own
/// text and never the header's, so it is safe in a `Location`.
fn referring_list(request: &Request) -> Option<&'static str> {
    let path = request.header("Referer")?.splitn(4, '/').nth(3)?;
    if path.is_empty() { Some("") } else { Tab::named(path).map(|tab| tab.name) }
}

/// Does a quick action, or starts a slow one and gives its process.
fn begin(ctx: &Ctx, route: Route, request: &Request) -> Result<Option<Child>> {
    match route {
        Route::Pause => pause::pause(ctx, "the operator asked for it")?,
        Route::Unpause => pause::unpause(ctx)?,
        Route::Poll => return start(ctx, &["poll", "--all"], "").map(Some),
        Route::Item(id, action) => return begin_on_item(ctx, id, action, request),
    }
    Ok(None)
}

fn begin_on_item(ctx: &Ctx, id: ItemId, action: Verb, request: &Request) -> Result<Option<Child>> {
    let item = ctx.store.item(id)?;
    match action {
        Verb::Hold | Verb::Unhold => steer::hold_item(ctx, &item, action == Verb::Hold)?,
        Verb::Keep => steer::keep(ctx, &item)?,
        Verb::Unkeep => steer::unkeep(ctx, &item)?,
        Verb::Abandon => stop::abandon(ctx, &item)?,
        Verb::Say => {
            let message = request.field("text").unwrap_or_default();
            return start(ctx, &["say", &id.to_string(), "-"], message).map(Some);
        }
        Verb::Approve | Verb::Deny => {
            let id = id.to_string();
            let shown = request.field("request").map(|shown| format!("--request={shown}"));
            let mut words = vec![action.name(), &id];
            words.extend(shown.as_deref());
            if action == Verb::Approve {
                return start(ctx, &words, "").map(Some);
            }
            words.push("-");
            return start(ctx, &words, request.field("text").unwrap_or_default()).map(Some);
        }
        Verb::Land => {
            // Without the id of the change that was shown, it is refused as a change that differs.
            let change = format!("--change={}", request.field("change").unwrap_or_default());
            return start(ctx, &[action.name(), &id.to_string(), &change], "").map(Some);
        }
        Verb::Retry | Verb::Resume | Verb::Restart | Verb::Cancel | Verb::Reset => {
            return start(ctx, &[action.name(), &id.to_string()], "").map(Some);
        }
    }
    Ok(None)
}

/// Starts `robot-army` with these arguments, and gives it `input` on its stdin.
fn start(ctx: &Ctx, words: &[&str], input: &str) -> Result<Child> {
    let mut command = Command::new(env::sibling("robot-army")?);
    command
        .args(words)
        .args(["--json", "--yes", "--config"])
        .arg(&ctx.config.file)
        .env(Component::VARIABLE, Component::Web.name());
    let mut child = process::detach(&mut command)
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .stderr(Stdio::null())
        .spawn()?;
    if let Some(mut stdin) = child.stdin.take() {
        stdin.write_all(input.as_bytes())?;
    }
    Ok(child)
}

/// Waits for a child, and makes its failure or refusal our own.
fn finish(child: Child) -> Result<()> {
    let output = child.wait_with_output()?;
    if output.status.success() {
        return Ok(());
    }
    let answer: Value = serde_json::from_slice(&output.stdout).unwrap_or_default();
    let said = answer["error"].as_str().or(answer["errors"][0].as_str());
    let reason = said.map_or(output.status.to_string(), String::from);
    // These are the exit codes of bad usage and of a refusal.
    if matches!(output.status.code(), Some(2 | 3)) {
        refuse!(ChildRefused, "{reason}");
    }
    bail!(reason)
}
