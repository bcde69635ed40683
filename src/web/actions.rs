//! POSTs. Each is logged before anything can refuse it. A slow one runs as a child, which finishes
//! whatever becomes of the browser or of us.

use std::io::Write;
use std::process::{Child, Command, Stdio};
use std::time::Duration;

use anyhow::{Result, bail};
use serde_json::{Value, json};

use super::routes::{Declined, NOT_FOUND};
use super::{Request, Response, pages};
use crate::audit::{Component, Record};
use crate::model::item::ItemId;
use crate::model::names::Named;
use crate::ops::Ctx;
use crate::ops::control::steer;
use crate::sys::{env, process, wait};
use crate::view::actions::Action;

/// A guard speaks well within this, so its reason can still be the answer.
const PATIENCE: Duration = Duration::from_secs(2);

/// What is left to do once the answer has been sent.
pub type Afterwards = Box<dyn FnOnce()>;

enum Route {
    Item(ItemId, Action),
    Pause,
    Unpause,
    Poll,
}

impl Route {
    fn of(path: &str) -> Option<Route> {
        match path.split('/').skip(1).collect::<Vec<_>>()[..] {
            ["item", id, verb] => Some(Route::Item(id.parse().ok()?, Action::named(verb)?)),
            ["dispatch", "pause"] => Some(Route::Pause),
            ["dispatch", "unpause"] => Some(Route::Unpause),
            ["poll"] => Some(Route::Poll),
            _ => None,
        }
    }
}

fn record(route: Option<&Route>, suffix: &str) -> Record {
    let named = |name: &str| Record::new(format!("web.{name}{suffix}"));
    match route {
        Some(Route::Item(id, action)) => named(action.name()).item(*id),
        Some(Route::Pause) => named("dispatch.pause"),
        Some(Route::Unpause) => named("dispatch.unpause"),
        Some(Route::Poll) => named("poll"),
        None => named("unknown"),
    }
}

pub fn act(
    ctx: &Ctx,
    request: &Request,
    declined: Option<Declined>,
) -> Result<(Response, Option<Afterwards>)> {
    let route = Route::of(&request.path);
    let intent = record(route.as_ref(), "")
        .target(&request.path)
        .with(json!({"from": request.peer.map(|peer| peer.ip())}));
    let running = ctx.log.act(intent, |detail| {
        declined.map_or(Ok(()), Err)?;
        let Some(mut child) = begin(ctx, route.as_ref().ok_or(NOT_FOUND)?, request)? else {
            return Ok(None);
        };
        if wait::until(PATIENCE, || child.try_wait())?.is_some() {
            return finish(child).map(|()| None);
        }
        detail["still_running"] = json!(child.id());
        Ok(Some(child))
    })?;
    let log = ctx.log.clone();
    let result = record(route.as_ref(), ".result");
    // The child has logged its own outcome, so nothing is lost if this record cannot be written.
    let afterwards = running
        .map(|child| Box::new(move || drop(log.result(result, &finish(child)))) as Afterwards);
    Ok((Response::see_other(back(request, route.as_ref())), afterwards))
}

/// The list that the button was on, else the item's page.
fn back(request: &Request, route: Option<&Route>) -> String {
    let came_from = request.header("Referer").and_then(|url| url.splitn(4, '/').nth(3));
    let list =
        pages::TABS.iter().map(|tab| tab.name).chain([""]).find(|name| Some(*name) == came_from);
    match (list, route) {
        (None, Some(Route::Item(id, _))) => format!("/item/{id}"),
        (list, _) => format!("/{}", list.unwrap_or_default()),
    }
}

/// Does a quick action, or starts a slow one.
fn begin(ctx: &Ctx, route: &Route, request: &Request) -> Result<Option<Child>> {
    let (item, action) = match route {
        Route::Pause => return steer::pause(ctx, "the operator asked for it").map(|()| None),
        Route::Unpause => return steer::unpause(ctx).map(|()| None),
        Route::Poll => return start(ctx, &["poll", "--all"], "").map(Some),
        Route::Item(id, action) => (ctx.store.item(*id)?, *action),
    };
    match action {
        Action::Hold | Action::Unhold => steer::hold_item(ctx, &item, action == Action::Hold)?,
        Action::Keep => steer::keep(ctx, &item)?,
        Action::Unkeep => steer::unkeep(ctx, &item)?,
        Action::Abandon => steer::abandon(ctx, &item)?,
        Action::Say => {
            return start(
                ctx,
                &["say", &item.id.to_string(), "-"],
                request.field("text").unwrap_or_default(),
            )
            .map(Some);
        }
        _ => return start(ctx, &[action.name(), &item.id.to_string()], "").map(Some),
    }
    Ok(None)
}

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
    child.stdin.take().map(|mut stdin| stdin.write_all(input.as_bytes())).transpose()?;
    Ok(child)
}

fn finish(child: Child) -> Result<()> {
    let output = child.wait_with_output()?;
    let answer: Value = serde_json::from_slice(&output.stdout).unwrap_or_default();
    let reason = answer["error"]
        .as_str()
        .or(answer["errors"][0].as_str())
        .map_or(output.status.to_string(), String::from);
    match output.status.code() {
        Some(0) => Ok(()),
        Some(2 | 3) => refuse!(ChildRefused, "{reason}"),
        _ => bail!(reason),
    }
}
