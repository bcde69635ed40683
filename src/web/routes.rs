//! From a request to its answer. A GET only reads.
//!
//! Access is checked before anything else. A GET that fails the check is answered at once; a POST
//! goes on to `actions`, which logs it before refusing it.

use anyhow::Result;
use serde_json::json;

use super::actions;
use super::pages::{self, Page, PageContext, Tab};
use super::server::Site;
use super::{Answer, HttpError, NOT_FOUND, Request, Response};
use crate::audit::Component;
use crate::config::Config;
use crate::model::fault::{Code, Fault, Kind};
use crate::model::id::ItemId;
use crate::ops::Ctx;
use crate::sys::random;
use crate::view::View;

const STYLE: &str = include_str!("style.css");
const ICON: &str = "<svg xmlns='http://www.w3.org/2000/svg' viewBox='0 0 16 16'><rect x='1' y='3' \
                    width='14' height='11' rx='3' fill='#4263eb'/><path d='M5.5 7v2M10.5 7v2' \
                    stroke='#fff' stroke-width='2' stroke-linecap='round'/></svg>";

pub fn answer(site: &Site, request: &Request) -> Answer {
    let refusal = site.access.objection(request).or(request.unreadable.clone());
    if !request.is_post() {
        if let Some(refusal) = &refusal {
            return refusal.response().into();
        }
        if let Some(response) = answer_without_state(site, request) {
            return response.into();
        }
    }
    let ctx = match (open(site), &refusal) {
        (Ok(ctx), _) => ctx,
        (Err(_), Some(refusal)) => return refusal.response().into(),
        (Err(error), None) => {
            let message = format!("{:#}", crate::store::with_advice(error));
            return Response::plain(500, &message).into();
        }
    };
    let include_simulated = site.include_simulated
        || request.field("include_simulated").is_some()
        || View::of(&ctx).include_simulated;
    let once = match random::hex() {
        Ok(once) => once,
        Err(error) => return Response::plain(500, &error.to_string()).into(),
    };
    let submission = request.field("did").and_then(|id| site.submissions.find(id));
    let context = PageContext {
        ctx: &ctx,
        view: View::of(&ctx).including_simulated(include_simulated),
        request,
        once,
        news: submission.map(|submission| submission.progress),
    };
    let result = if request.is_post() {
        actions::act(site, &ctx, request, refusal)
    } else {
        get(&context).map(Answer::from)
    };
    result.unwrap_or_else(|error| error_response(context, &error).into())
}

/// The answers that need neither the config nor the database. It is not asked about a POST.
fn answer_without_state(site: &Site, request: &Request) -> Option<Response> {
    if !matches!(request.method.as_str(), "GET" | "HEAD") {
        return Some(Response::plain(405, "Use GET or POST."));
    }
    match request.path.as_str() {
        "/style.css" => Some(Response::new(200, "text/css", STYLE.into())),
        "/icon.svg" => Some(Response::new(200, "image/svg+xml", ICON.into())),
        _ => site.access.welcome(request),
    }
}

/// Each request reads the config afresh, so an edit to it needs no restart.
fn open(site: &Site) -> Result<Ctx> {
    let config = Config::load(site.config_file.clone(), &crate::ports::choices())?;
    Ctx::open(config, Component::Web, None)
}

fn get(context: &PageContext) -> Result<Response> {
    let page = page_of(context)?;
    if context.request.wants_json() { context.document(page) } else { context.render(page) }
}

fn page_of(context: &PageContext) -> Result<Page> {
    let path = &context.request.path;
    let parts: Vec<&str> = path.strip_suffix(".json").unwrap_or(path).split('/').skip(1).collect();
    match parts[..] {
        ["" | "index"] => pages::lists::home(context),
        ["item", id] => pages::item::item(context, item_id(id)?),
        ["item", id, "live"] => pages::item::live(context, item_id(id)?),
        ["item", id, "diff"] => pages::diff::diff(context, item_id(id)?),
        ["item", id, verb] => pages::item::confirmation(context, item_id(id)?, verb),
        [name] => (Tab::named(name).ok_or(NOT_FOUND)?.page)(context),
        _ => Err(NOT_FOUND.into()),
    }
}

fn item_id(text: &str) -> Result<ItemId, HttpError> {
    text.parse().map_err(|_| NOT_FOUND)
}

fn error_response(context: PageContext, error: &anyhow::Error) -> Response {
    let PageContext { ctx, request, .. } = context;
    let status = status_of(error);
    let message = ctx.log.scrub(&format!("{error:#}"));
    if request.wants_json() {
        return Response::json(status, &json!({"error": message}));
    }
    // A page's frame shows some of the state, and someone who is turned away must learn none.
    let is_turned_away = matches!(status, 403 | 411 | 413);
    if is_turned_away {
        return Response::plain(status, &message);
    }
    // An action that failed leads back to its page as that now is, with whatever was typed.
    let next = Request::get(&actions::next_page(request));
    let news = actions::failure(ctx, error, request.field("text").map(String::from));
    let context = if request.is_post() {
        PageContext { request: &next, news: Some(news), ..context }
    } else {
        context
    };
    let page = if request.is_post() { page_of(&context).ok() } else { None };
    let page = context.render(page.unwrap_or_else(|| pages::problem(&message)).with_status(status));
    page.unwrap_or_else(|_| Response::plain(status, &message))
}

fn status_of(error: &anyhow::Error) -> u16 {
    if let Some(error) = error.downcast_ref::<HttpError>() {
        return error.status;
    }
    match Fault::of(error) {
        Some(fault) if fault.cause == Code::NoSuchWorkItem => 404,
        Some(fault) if fault.kind == Kind::Refused => 409,
        Some(fault) if fault.kind == Kind::Usage => 400,
        _ => 500,
    }
}
