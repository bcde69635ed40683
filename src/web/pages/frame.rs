//! What goes around every page: its head, the navigation, and whether work is being dispatched. The
//! JSON of every page carries that last part too.

use anyhow::Result;
use serde_json::json;

use super::parts::{ButtonStyle, Tone, button, chip, prose};
use super::{Page, PageContext, Reload, TABS};
use crate::web::Response;
use crate::web::html::{Html, each};

impl PageContext<'_> {
    /// The page as JSON.
    pub fn document(&self, mut page: Page) -> Result<Response> {
        page.document["health"] = json!(self.view.health()?);
        page.document["troubles"] = json!(self.view.troubles()?);
        page.document["paused"] = json!(self.view.pause()?.is_some());
        page.document["effect_level"] = json!(self.view.config.daemon.effect_level);
        Ok(Response::json(200, &page.document))
    }

    /// The page as HTML.
    pub fn render(&self, status: u16, page: Page) -> Result<Response> {
        let body = html!(
            r##"<a class="skip" href="#main">Skip to the content</a><header>
            <div class="bar"><a class="brand" href="/"><img src="/icon.svg" alt="" width="22" height="22">robot-army</a>{}</div>
            <nav aria-label="Pages">{}{}</nav></header><main id="main">{}{}</main>"##,
            self.status_bar()?,
            self.tab_link("", "Now"),
            each(TABS, |tab| self.tab_link(tab.name, tab.label)),
            self.notices()?,
            page.body
        );
        Ok(self.html_response(status, &page.title, body, page.reload))
    }

    /// A whole HTML document around `body`, with no header.
    pub(super) fn html_response(
        &self,
        status: u16,
        title: &str,
        body: Html,
        reload: Reload,
    ) -> Response {
        let seconds = self.view.config.web.refresh_seconds.as_secs();
        let refresh = match reload {
            Reload::Regularly => {
                Some(html!(r#"<meta http-equiv="refresh" content="{}">"#, seconds))
            }
            Reload::Never => None,
        };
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

    fn tab_link(&self, name: &str, label: &str) -> Html {
        let is_current = self.request.path == format!("/{name}");
        let current = is_current.then(|| html!(r#" aria-current="page""#));
        html!(r#"<a href="/{}"{}>{}</a>"#, name, current, label)
    }

    /// The health, the effect level, and the button that pauses or unpauses.
    fn status_bar(&self) -> Result<Html> {
        let health = self.view.health()?;
        let health_tone = if health.healthy { Tone::Good } else { Tone::Bad };
        let level = self.view.config.daemon.effect_level;
        let level_tone = if level.is_simulated() { Tone::Warn } else { Tone::Plain };
        let toggle = if self.view.pause()?.is_some() {
            let unpause = button("/dispatch/unpause", "Unpause", ButtonStyle::Plain);
            html!("{}{}", chip(Tone::Warn, "paused"), unpause)
        } else {
            button("/dispatch/pause", "Pause", ButtonStyle::Plain)
        };
        Ok(html!(
            r#"<div class="vitals">{}{}{}</div>"#,
            chip(health_tone, &health.verdict.to_string()),
            chip(level_tone, &level.to_string()),
            toggle
        ))
    }

    /// Each trouble, and why nothing is being dispatched if nothing is.
    fn notices(&self) -> Result<Html> {
        let health = self.view.health()?;
        let unhealthy = (!health.is_running()).then(|| {
            let reason = prose(&health.reason);
            html!(r#"<p class="notice bad">Nothing is being dispatched: {}.</p>"#, reason)
        });
        let paused = self.view.pause()?.map(|pause| {
            html!(r#"<p class="notice warn">Dispatch is paused: {}.</p>"#, prose(&pause.reason))
        });
        let troubles = each(self.view.troubles()?, |trouble| {
            let tone = if trouble.needs_person { Tone::Bad } else { Tone::Warn };
            html!(r#"<p class="notice {}">{}</p>"#, tone, prose(&trouble.line))
        });
        Ok(html!("{}{}{}", troubles, unhealthy, paused))
    }
}
