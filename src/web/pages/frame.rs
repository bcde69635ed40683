//! What goes around every page: its head, the navigation, and its notices. The JSON of every page
//! carries those too.

use anyhow::Result;
use serde_json::json;

use super::forms::ButtonStyle;
use super::parts::{Tone, chip, prose};
use super::{Page, PageContext, Reload, TABS};
use crate::web::Response;
use crate::web::html::{Html, each};
use crate::web::submissions::Progress;

/// While an action is under way.
const QUICK_RELOAD_SECONDS: u64 = 2;

impl PageContext<'_> {
    /// The page as JSON.
    pub fn document(&self, mut page: Page) -> Result<Response> {
        let pause = self.view.pause()?;
        let notices: Vec<String> = self.notices()?.into_iter().map(|(_, words)| words).collect();
        page.document["health"] = json!(self.view.health()?);
        page.document["troubles"] = json!(self.view.troubles()?);
        page.document["paused"] = json!(pause.is_some());
        page.document["pause_reason"] = json!(pause.map(|pause| pause.reason));
        page.document["effect_level"] = json!(self.view.config.daemon.effect_level);
        page.document["notices"] = json!(notices);
        page.document["submission"] = json!(self.news);
        Ok(Response::json(page.status, &page.document))
    }

    /// The page as HTML.
    pub fn render(&self, page: Page) -> Result<Response> {
        let body = if page.is_embedded { page.body.clone() } else { self.framed(&page)? };
        // A second tap of a double one is not to land on the button that has taken the first's place.
        let class = if self.news.is_some() { "just-acted" } else { "" };
        let document = html!(
            r#"<!doctype html><html lang="en"><head><meta charset="utf-8">
            <meta name="viewport" content="width=device-width, initial-scale=1">{}
            <title>{} · robot-army</title><link rel="icon" href="/icon.svg">
            <link rel="stylesheet" href="/style.css"></head><body class="{}">{}</body></html>"#,
            self.refresh(&page).map(|it| html!(r#"<meta http-equiv="refresh" content="{}">"#, it)),
            page.title,
            class,
            body
        );
        Ok(Response::new(page.status, "text/html", document.0))
    }

    /// When the page reloads, and as what. A reload of the same address keeps the place on it.
    fn refresh(&self, page: &Page) -> Option<String> {
        let seconds = self.view.config.web.refresh_seconds.as_secs();
        match (&self.news, page.reload) {
            (Some(Progress::UnderWay), _) => Some(QUICK_RELOAD_SECONDS.to_string()),
            (Some(Progress::Failed { .. }), _) | (_, Reload::Never) => None,
            _ if self.request.field("still").is_some() => None,
            (Some(Progress::Done { .. }), _) => Some(format!("{seconds}; url={}", self.here())),
            (None, Reload::Regularly) => Some(seconds.to_string()),
        }
    }

    fn framed(&self, page: &Page) -> Result<Html> {
        let mut tabs = vec![self.tab_link("", "Now")];
        for tab in TABS {
            if self.is_on(tab.name) || (tab.has_content)(&self.view)? {
                tabs.push(self.tab_link(tab.name, tab.label));
            }
        }
        let notices = each(self.notices()?, |(tone, words)| {
            html!(r#"<p class="notice {}">{}</p>"#, tone, prose(&words))
        });
        Ok(html!(
            r#"{}<header>
            <div class="bar"><a class="brand" href="/"><img src="/icon.svg" alt="" width="22" height="22">robot-army</a>{}</div>
            <nav aria-label="Pages">{}</nav></header><main id="main">{}{}{}{}</main>"#,
            self.skip_link(page),
            self.status_bar()?,
            tabs.into_iter().collect::<Html>(),
            self.news.as_ref().map(news),
            notices,
            page.body,
            self.refresh_switch(page)
        ))
    }

    /// The first stop of the Tab key. A reload would take the focus away, so it ends those.
    fn skip_link(&self, page: &Page) -> Html {
        if self.refresh(page).is_none() {
            return html!(r##"<a class="skip" href="#main">Skip to the content</a>"##);
        }
        let words = "Skip to the content, and stop refreshing";
        html!(r#"<a class="skip" href="{}#main">{}</a>"#, self.still(), words)
    }

    fn refresh_switch(&self, page: &Page) -> Option<Html> {
        let (address, words) = match (page.reload, self.request.field("still")) {
            (Reload::Never, _) => return None,
            (_, Some(_)) => {
                (self.request.address(&["did", "still"], &[]), "Refresh by itself again")
            }
            (_, None) => (self.still(), "Stop refreshing"),
        };
        Some(html!(r#"<p class="more"><a href="{}">{}</a></p>"#, address, words))
    }

    fn still(&self) -> String {
        self.request.address(&["did", "still"], &[("still", "1")])
    }

    fn is_on(&self, tab: &str) -> bool {
        self.request.path == format!("/{tab}")
    }

    fn tab_link(&self, name: &str, label: &str) -> Html {
        let current = self.is_on(name).then(|| html!(r#" aria-current="page""#));
        html!(r#"<a href="/{}"{}>{}</a>"#, name, current, label)
    }

    /// The health, the effect level, and the button that pauses or unpauses.
    fn status_bar(&self) -> Result<Html> {
        let health = self.view.health()?;
        let is_only_go = !health.is_running() && self.view.why_idle(&health)?.is_none();
        let health = match health.healthy {
            true => chip(Tone::Good, "ok"),
            false if is_only_go => chip(Tone::Good, "go is at work"),
            false => chip(Tone::Bad, &health.verdict.to_string()),
        };
        let level = self.view.config.daemon.effect_level;
        let level = level.is_simulated().then(|| chip(Tone::Warn, &level.to_string()));
        let toggle = if self.view.pause()?.is_some() {
            let unpause = self.button("/dispatch/unpause", "Unpause", ButtonStyle::Plain);
            html!("{}{}", chip(Tone::Warn, "paused"), unpause)
        } else {
            self.button("/dispatch/pause", "Pause", ButtonStyle::Plain)
        };
        Ok(html!(r#"<div class="vitals">{}{}{}</div>"#, health, level, toggle))
    }

    /// Each trouble, and why nothing is being dispatched if nothing is.
    fn notices(&self) -> Result<Vec<(Tone, String)>> {
        let mut notices = Vec::new();
        for trouble in self.view.troubles()? {
            notices.push((if trouble.needs_person { Tone::Bad } else { Tone::Warn }, trouble.line));
        }
        if let Some(why) = self.view.why_idle(&self.view.health()?)? {
            notices.push((Tone::Bad, why));
        }
        if let Some(pause) = self.view.pause()? {
            notices.push((Tone::Warn, format!("Dispatch is paused: {}.", pause.reason)));
        }
        Ok(notices)
    }
}

fn news(progress: &Progress) -> Html {
    let (tone, words) = match progress {
        Progress::UnderWay => (Tone::Info, html!("That is under way.")),
        Progress::Done { messages } => {
            (Tone::Good, html!("Done.{}", each(messages, |line| html!("<br>{}", prose(line)))))
        }
        Progress::Failed { error, text } => {
            let typed = text.as_ref().map(|text| {
                html!(
                    r#"<label>What you wrote<textarea readonly rows="3">{}</textarea></label>"#,
                    text
                )
            });
            (Tone::Bad, html!("That did not happen: {}{}", prose(error), typed))
        }
    };
    html!(r#"<div class="notice news {}" role="status">{}</div>"#, tone, words)
}
