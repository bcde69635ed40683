//! The pages, and the frame around each.

pub mod item;
pub mod lists;
mod log;
mod parts;
mod report;

use anyhow::Result;
use serde::Serialize;
use serde_json::{Value, json};

use super::html::{Html, each};
use super::{Request, Response};
use crate::view::View;

pub struct Scene<'a> {
    pub view: View<'a>,
    pub request: &'a Request,
}

pub struct Page {
    title: String,
    body: Html,
    /// Its `.json` twin.
    document: Value,
    /// A page with something to type into never reloads itself.
    takes_typing: bool,
}

pub struct Tab {
    pub name: &'static str,
    label: &'static str,
    pub page: fn(&Scene) -> Result<Page>,
}

pub const TABS: &[Tab] = &[
    Tab { name: "active", label: "Active", page: lists::active },
    Tab { name: "queue", label: "Queue", page: lists::queue },
    Tab { name: "interrupted", label: "Stopped", page: lists::stopped },
    Tab { name: "report", label: "Report", page: report::report },
    Tab { name: "anomalies", label: "Anomalies", page: lists::anomalies },
    Tab { name: "cards", label: "Cards", page: lists::cards },
    Tab { name: "repos", label: "Repos", page: lists::repos },
    Tab { name: "log", label: "Log", page: log::log },
];

impl Page {
    fn new(title: impl Into<String>, body: Html, document: impl Serialize) -> Result<Page> {
        Ok(Page {
            title: title.into(),
            body,
            document: serde_json::to_value(document)?,
            takes_typing: false,
        })
    }
}

pub fn problem(message: &str) -> Page {
    let body = html!(
        r#"<h1>That did not happen</h1>
        <p class="notice bad">{}</p><p><a href="/">Back to what needs you</a></p>"#,
        message
    );
    Page { title: "Refused".into(), body, document: Value::Null, takes_typing: true }
}

impl Scene<'_> {
    pub fn document(&self, mut page: Page) -> Result<Response> {
        page.document["health"] = json!(self.view.health()?);
        page.document["paused"] = json!(self.view.pause()?.is_some());
        page.document["effect_level"] = json!(self.view.config.daemon.effect_level);
        Ok(Response::new(200, "application/json", page.document.to_string()))
    }

    pub fn render(&self, status: u16, page: Page) -> Result<Response> {
        let link = |name: &str, label: &str| {
            let current =
                (self.request.path == format!("/{name}")).then(|| html!(r#" aria-current="page""#));
            html!(r#"<a href="/{}"{}>{}</a>"#, name, current, label)
        };
        let body = html!(
            r##"<a class="skip" href="#main">Skip to the content</a><header>
            <div class="bar"><a class="brand" href="/"><img src="/icon.svg" alt="" width="22" height="22">robot-army</a>{}</div>
            <nav aria-label="Pages">{}{}</nav></header><main id="main">{}{}</main>"##,
            self.vitals()?,
            link("", "Now"),
            each(TABS, |tab| link(tab.name, tab.label)),
            self.notices()?,
            page.body
        );
        Ok(self.shell(status, &page.title, body, !page.takes_typing))
    }

    fn shell(&self, status: u16, title: &str, body: Html, refreshes: bool) -> Response {
        let refresh = refreshes.then(|| {
            html!(
                r#"<meta http-equiv="refresh" content="{}">"#,
                self.view.config.web.refresh_seconds.as_secs()
            )
        });
        let page = html!(
            r#"<!doctype html><html lang="en"><head><meta charset="utf-8">
            <meta name="viewport" content="width=device-width, initial-scale=1">{}
            <title>{} · robot-army</title><link rel="icon" href="/icon.svg">
            <link rel="stylesheet" href="/style.css"></head><body>{}</body></html>"#,
            refresh,
            title,
            body
        );
        Response::new(status, "text/html", page.0)
    }

    fn vitals(&self) -> Result<Html> {
        let health = self.view.health()?;
        let level = self.view.config.daemon.effect_level;
        let toggle = match self.view.pause()? {
            Some(_) => html!(
                "{}{}",
                parts::chip("warn", "paused"),
                parts::button("/dispatch/unpause", "Unpause", "")
            ),
            None => parts::button("/dispatch/pause", "Pause", ""),
        };
        let health =
            parts::chip(if health.healthy { "good" } else { "bad" }, &health.verdict.to_string());
        Ok(html!(
            r#"<div class="vitals">{}{}{}</div>"#,
            health,
            parts::chip(if level.is_simulated() { "warn" } else { "plain" }, &level.to_string()),
            toggle
        ))
    }

    fn notices(&self) -> Result<Html> {
        let health = Some(self.view.health()?).filter(|health| !health.healthy);
        let health = health.map(|health| {
            html!(
                r#"<p class="notice bad">Nothing is being dispatched: {}.</p>"#,
                parts::prose(&health.reason)
            )
        });
        let pause = self.view.pause()?.map(|pause| {
            html!(
                r#"<p class="notice warn">Dispatch is paused: {}.</p>"#,
                parts::prose(&pause.reason)
            )
        });
        Ok(html!("{}{}", health, pause))
    }
}
