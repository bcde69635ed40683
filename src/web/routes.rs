//! From a request to its answer. A GET only reads.

use anyhow::Result;
use serde_json::json;

use super::actions::{self, Afterwards};
use super::pages::{self, Page, Scene};
use super::server::Site;
use super::{Request, Response};
use crate::audit::Component;
use crate::config::Config;
use crate::model::fault::{Fault, Kind};
use crate::ops::Ctx;
use crate::view::View;

const STYLE: &str = include_str!("style.css");
const ICON: &str = "<svg xmlns='http://www.w3.org/2000/svg' viewBox='0 0 16 16'><rect x='1' y='3' \
                    width='14' height='11' rx='3' fill='#4263eb'/><path d='M5.5 7v2M10.5 7v2' \
                    stroke='#fff' stroke-width='2' stroke-linecap='round'/></svg>";

/// An answer that is neither a page nor a guard's refusal.
#[derive(Debug)]
pub struct Declined(pub u16, pub &'static str);

impl std::fmt::Display for Declined {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        f.write_str(self.1)
    }
}

impl std::error::Error for Declined {}

pub const NOT_FOUND: Declined = Declined(404, "There is no such page.");

pub fn answer(site: &Site, request: &Request) -> (Response, Option<Afterwards>) {
    let declined = site
        .access
        .objection(request)
        .map(|why| Declined(403, why))
        .or(request.unreadable.map(|(status, why)| Declined(status, why)));
    let plain = |status, text: String| Response::new(status, "text/plain", text + "\n");
    let is_post = request.method == "POST";
    let early = match (&declined, request.path.as_str()) {
        _ if is_post => None,
        (Some(Declined(status, why)), _) => Some(plain(*status, why.to_string())),
        _ if !matches!(request.method.as_str(), "GET" | "HEAD") => {
            Some(plain(405, "Use GET or POST.".into()))
        }
        (_, "/style.css") => Some(Response::new(200, "text/css", STYLE.into())),
        (_, "/icon.svg") => Some(Response::new(200, "image/svg+xml", ICON.into())),
        _ => site.access.welcome(request),
    };
    if let Some(response) = early {
        return (response, None);
    }
    let ctx = match Config::load(site.config_file.clone(), &crate::ports::choices())
        .and_then(|config| Ctx::open(config, Component::Web, None))
    {
        Ok(ctx) => ctx,
        Err(error) => {
            return (
                declined.map_or_else(
                    || plain(500, format!("{:#}", crate::store::with_advice(error))),
                    |no| plain(no.0, no.1.into()),
                ),
                None,
            );
        }
    };
    let include_simulated = site.include_simulated
        || request.field("include_simulated").is_some()
        || ctx.view().include_simulated;
    let scene = Scene { view: View { include_simulated, ..ctx.view() }, request };
    let result = if is_post {
        actions::act(&ctx, request, declined)
    } else {
        get(&scene).map(|response| (response, None))
    };
    result.unwrap_or_else(|error| {
        let status = status_of(&error);
        let message = ctx.log.scrub(&format!("{error:#}"));
        let response = match status {
            _ if request.path.ends_with(".json") => {
                Response::new(status, "application/json", json!({"error": message}).to_string())
            }
            // Someone who is turned away learns nothing of the state.
            403 | 411 | 413 => plain(status, message),
            _ => scene
                .render(status, pages::problem(&message))
                .unwrap_or_else(|_| plain(status, message)),
        };
        (response, None)
    })
}

fn status_of(error: &anyhow::Error) -> u16 {
    match (error.downcast_ref::<Declined>(), Fault::of(error)) {
        (Some(Declined(status, _)), _) => *status,
        (_, Some(fault)) if fault.cause == crate::model::fault::Code::NoSuchWorkItem => 404,
        (_, Some(fault)) if fault.kind == Kind::Refused => 409,
        (_, Some(fault)) if fault.kind == Kind::Usage => 400,
        _ => 500,
    }
}

fn get(scene: &Scene) -> Result<Response> {
    let path = &scene.request.path;
    let parts: Vec<&str> = path.strip_suffix(".json").unwrap_or(path).split('/').skip(1).collect();
    let id = |text: &str| text.parse().map_err(|_| NOT_FOUND);
    let page: Page = match parts[..] {
        ["" | "index"] => pages::lists::home(scene)?,
        ["item", number] => pages::item::item(scene, id(number)?)?,
        ["item", number, "live"] => return pages::item::live(scene, id(number)?),
        ["item", number, verb] => pages::item::confirmation(scene, id(number)?, verb)?,
        [name] => pages::TABS
            .iter()
            .find(|tab| tab.name == name)
            .map(|tab| (tab.page)(scene))
            .ok_or(NOT_FOUND)??,
        _ => return Err(NOT_FOUND.into()),
    };
    if path.ends_with(".json") { scene.document(page) } else { scene.render(200, page) }
}
