//! The actions that a POST asks for. Each is logged before anything can refuse it.

use std::process::Child;
use std::time::Duration;

use anyhow::Result;
use serde_json::json;

use super::pages::Tab;
use super::server::Site;
use super::submissions::Progress;
use super::{Answer, HttpError, NOT_FOUND, Request, Response, child};
use crate::audit::Record;
use crate::model::build::{Choices, Mode};
use crate::model::diff::LineComment;
use crate::model::id::ItemId;
use crate::model::item::Item;
use crate::model::names::Named;
use crate::model::text;
use crate::ops::Ctx;
use crate::ops::control::add::{self, NewTask};
use crate::ops::control::{line_comments, steer, stop};
use crate::ops::trouble::pause;
use crate::schedule::verbs::Verb;
use crate::sys::wait;
use crate::view::View;

/// How long a child is waited for. A guard refuses well within this, so its reason can still be the
/// answer.
const CHILD_WAIT: Duration = Duration::from_secs(2);

#[derive(Clone, Copy)]
enum Route {
    Item(ItemId, Verb),
    Comment(ItemId),
    /// Of the comments that have gathered.
    Send(ItemId),
    UnholdRepoOf(ItemId),
    Acknowledge(i64),
    New,
    Pause,
    Unpause,
    Poll,
}

impl Route {
    fn of(path: &str) -> Option<Route> {
        Some(match path.split('/').skip(1).collect::<Vec<_>>()[..] {
            ["item", id, "comment"] => Route::Comment(id.parse().ok()?),
            ["item", id, "send"] => Route::Send(id.parse().ok()?),
            ["item", id, "unhold-repo"] => Route::UnholdRepoOf(id.parse().ok()?),
            ["item", id, verb] => Route::Item(id.parse().ok()?, Verb::named(verb)?),
            ["anomalies", id, "acknowledge"] => Route::Acknowledge(id.parse().ok()?),
            ["new"] => Route::New,
            ["dispatch", "pause"] => Route::Pause,
            ["dispatch", "unpause"] => Route::Unpause,
            ["poll"] => Route::Poll,
            _ => return None,
        })
    }

    fn item(self) -> Option<ItemId> {
        match self {
            Route::Item(id, _) | Route::Comment(id) | Route::Send(id) | Route::UnholdRepoOf(id) => {
                Some(id)
            }
            Route::Acknowledge(_) | Route::New | Route::Pause | Route::Unpause | Route::Poll => {
                None
            }
        }
    }

    /// In the log.
    fn name(self) -> &'static str {
        match self {
            Route::Item(_, verb) => verb.name(),
            Route::Comment(_) => "comment",
            Route::Send(_) => "send",
            Route::UnholdRepoOf(_) => "unhold_repo",
            Route::Acknowledge(_) => "acknowledge",
            Route::New => "new",
            Route::Pause => "dispatch.pause",
            Route::Unpause => "dispatch.unpause",
            Route::Poll => "poll",
        }
    }
}

/// How far an action has come when `begin` returns.
enum Begun {
    Done,
    Added(ItemId),
    Running(Running),
}

struct Running {
    child: Child,
    /// They are forgotten once the agent has them.
    comments: Vec<LineComment>,
}

impl From<Child> for Begun {
    fn from(child: Child) -> Begun {
        Begun::Running(Running { child, comments: Vec::new() })
    }
}

impl Running {
    fn finish(self, ctx: &Ctx, route: Option<Route>) -> Result<Vec<String>> {
        let messages = child::finish(self.child)?;
        if let Some(Route::Send(id)) = route {
            line_comments::forget(ctx, id, &self.comments)?;
        }
        Ok(messages)
    }
}

/// A record whose action is the route's name and then `suffix`.
fn record(route: Option<Route>, suffix: &str) -> Record {
    let record = Record::new(format!("web.{}{suffix}", route.map_or("unknown", Route::name)));
    match route.and_then(Route::item) {
        Some(id) => record.item(id),
        None => record,
    }
}

/// Logs a POST, and then does it, unless `refusal` already says why not.
pub fn act(
    site: &Site,
    ctx: &Ctx,
    request: &Request,
    refusal: Option<HttpError>,
) -> Result<Answer> {
    let route = Route::of(&request.path);
    let id = submission_id(request);
    let submissions = site.submissions.clone();
    let typed = request.field("text").map(String::from);
    let ctx_of_result = ctx.clone();
    let id_of_result = id.clone();
    let note_result = move |result: Result<Vec<String>, &anyhow::Error>| {
        let progress = match result {
            Ok(messages) => Progress::Done { messages },
            Err(error) => failure(&ctx_of_result, error, typed.clone()),
        };
        if let Some(id) = &id_of_result {
            submissions.update(id, |submission| submission.progress = progress);
        }
    };

    let mut next = next_page(request);
    let from = json!({"from": request.peer.map(|peer| peer.ip())});
    let outcome = ctx.log.act(record(route, "").target(&request.path).with(from), |detail| {
        if let Some(refusal) = refusal {
            return Err(refusal.into());
        }
        let known_route = route.ok_or(NOT_FOUND)?;
        if let Some(id) = &id
            && !site.submissions.begin(id, &next)
        {
            detail["repeated"] = json!(true);
            next = next_of_first(site, id)?.unwrap_or(next.clone());
            return Ok(None);
        }
        let mut messages = Vec::new();
        match begin(ctx, known_route, request)? {
            Begun::Done => {}
            Begun::Added(item) => next = format!("/item/{item}"),
            Begun::Running(mut running) => {
                if wait::until(CHILD_WAIT, || running.child.try_wait())?.is_none() {
                    detail["still_running"] = json!(running.child.id());
                    return Ok(Some(running));
                }
                messages = running.finish(ctx, route)?;
            }
        }
        if let Some(id) = &id {
            site.submissions.update(id, |submission| submission.next = next.clone());
        }
        let report = ctx.report.take();
        note_result(Ok([messages, report.changes, report.warnings].concat()));
        Ok(None)
    });
    let still_running = outcome.inspect_err(|error| note_result(Err(error)))?;

    let mut answer = Answer::from(Response::see_other(telling_of(&next, id.as_deref())));
    if let Some(running) = still_running {
        let ctx = ctx.clone();
        answer.afterwards = Some(Box::new(move || {
            let result = running.finish(&ctx, route);
            note_result(result.as_ref().cloned());
            // The child has logged its own outcome, so nothing is lost if this cannot be written.
            let _ = ctx.log.result(record(route, ".result"), &result);
        }));
    }
    Ok(answer)
}

pub fn failure(ctx: &Ctx, error: &anyhow::Error, text: Option<String>) -> Progress {
    Progress::Failed { error: ctx.log.scrub(&format!("{error:#}")), text }
}

/// The same for two sendings of one form, as it stood on one page. A program's POST has none.
fn submission_id(request: &Request) -> Option<String> {
    request.field("once")?;
    Some(text::digest(json!([request.path, request.fields]).to_string()))
}

/// Where the first sending of a form leads, once that is known.
fn next_of_first(site: &Site, id: &str) -> Result<Option<String>> {
    let ended =
        || site.submissions.find(id).filter(|it| !matches!(it.progress, Progress::UnderWay));
    Ok(wait::until(CHILD_WAIT, || anyhow::Ok(ended()))?.map(|submission| submission.next))
}

/// The address, made to tell of this submission.
fn telling_of(address: &str, id: Option<&str>) -> String {
    let added = Vec::from_iter(id.map(|id| ("did", id)));
    let is_anchor = |name: &&str| name.chars().all(|c| c.is_ascii_alphanumeric() || c == '-');
    let anchor = address.split_once('#').map(|(_, name)| name).filter(is_anchor);
    let anchor = anchor.map_or(String::new(), |name| format!("#{name}"));
    Request::get(address).address(&["did"], &added) + &anchor
}

/// Where the browser goes next: where the form says, else the page that it was on, else its item's.
pub fn next_page(request: &Request) -> String {
    if let Some(back) = request.field("back") {
        return back.into();
    }
    let referring = request.header("Referer").and_then(|url| url.splitn(4, '/').nth(3));
    let is_list = |page: &str| page.is_empty() || Tab::named(page).is_some();
    match (Route::of(&request.path).and_then(Route::item), referring) {
        (Some(_), Some(page)) if is_list(page) => format!("/{page}"),
        (Some(id), _) => format!("/item/{id}"),
        (None, page) => format!("/{}", page.unwrap_or_default()),
    }
}

/// Does a quick action, or starts a slow one.
fn begin(ctx: &Ctx, route: Route, request: &Request) -> Result<Begun> {
    let field = |name| request.field(name).unwrap_or_default();
    match route {
        Route::Pause => pause::pause(ctx, "the operator asked for it")?,
        Route::Unpause => pause::unpause(ctx)?,
        Route::Poll => return Ok(child::start(ctx, &["poll", "--all"], "")?.into()),
        Route::Acknowledge(id) => steer::acknowledge(ctx, id)?,
        Route::UnholdRepoOf(id) => steer::hold_repo(ctx, &ctx.store.item(id)?.repo_key, false)?,
        Route::New => return add_task(ctx, request),
        Route::Comment(id) => {
            let item = ctx.store.item(id)?;
            line_comments::set(ctx, &item, field("file"), field("line"), field("text"))?;
        }
        Route::Send(id) => {
            let comments = line_comments::gathered(ctx, id)?;
            let message = line_comments::message(&comments, field("text"));
            let child = child::start(ctx, &["say", &id.to_string(), "-"], &message)?;
            return Ok(Begun::Running(Running { child, comments }));
        }
        Route::Item(id, verb) => return begin_on_item(ctx, &ctx.store.item(id)?, verb, request),
    }
    Ok(Begun::Done)
}

fn add_task(ctx: &Ctx, request: &Request) -> Result<Begun> {
    let repo = match (request.field("repo"), &ctx.store.repos()?[..]) {
        (Some(key), _) => ctx.store.repo(key)?,
        (None, [only]) => only.clone(),
        (None, _) => return Err(misuse!("choose a repository")),
    };
    let mode = match request.field("mode") {
        Some(name) => Some(Mode::named(name).ok_or(misuse!("mode is one of {}", Mode::choices()))?),
        None => None,
    };
    let task = NewTask {
        text: request.field("text").unwrap_or_default(),
        choices: Choices { mode, agent: request.field("agent").map(String::from) },
        ..NewTask::default()
    };
    Ok(Begun::Added(add::add(ctx, &repo, &task)?.item.id))
}

fn begin_on_item(ctx: &Ctx, item: &Item, verb: Verb, request: &Request) -> Result<Begun> {
    let typed = request.field("text").unwrap_or_default();
    let start = |more: &[&str], input| {
        let id = item.id.to_string();
        Ok(child::start(ctx, &[&[verb.name(), &id], more].concat(), input)?.into())
    };
    let shown = request.field("request").map(|shown| format!("--request={shown}"));
    let shown = Vec::from_iter(shown.as_deref());
    match verb {
        Verb::Hold | Verb::Unhold => steer::hold_item(ctx, item, verb == Verb::Hold)?,
        Verb::Keep => steer::keep(ctx, item)?,
        Verb::Unkeep => steer::unkeep(ctx, item)?,
        Verb::Abandon => stop::abandon(ctx, item)?,
        Verb::Say => return start(&["-"], typed),
        Verb::Approve => return start(&shown, ""),
        Verb::Deny => return start(&[&shown[..], &["-"]].concat(), typed),
        Verb::Land => {
            return start(&[&format!("--change={}", change_shown(ctx, item, request)?)], "");
        }
        Verb::Retry | Verb::Resume | Verb::Restart | Verb::Cancel | Verb::Reset => {
            return start(&[], "");
        }
    }
    Ok(Begun::Done)
}

/// `land` checks this too, but may take longer over it than the answer waits.
fn change_shown<'a>(ctx: &Ctx, item: &Item, request: &'a Request) -> Result<&'a str> {
    let shown = request.field("change").unwrap_or_default();
    if View::of(ctx).change(item)?.is_some_and(|change| change.id != shown) {
        refuse!(ChangeDiffers, "the work on {item} has changed since it was shown; read it again");
    }
    Ok(shown)
}
