//! The pages. Each is a function from a `PageContext` to a `Page`, which holds both its HTML and
//! the same facts as JSON. `frame` turns that into a response.

mod chart;
mod cycles;
pub mod diff;
mod digest;
mod entries;
mod evidence;
mod forms;
mod frame;
pub mod item;
pub mod lists;
mod log;
mod new;
mod parts;
mod question;
mod records;
mod report;
mod words;

use anyhow::Result;
use serde::Serialize;
use serde_json::Value;

use super::Request;
use super::html::Html;
use super::submissions::Progress;
use crate::model::item::State;
use crate::ops::Ctx;
use crate::view::View;

/// What a page is made from.
pub struct PageContext<'a> {
    pub ctx: &'a Ctx,
    pub view: View<'a>,
    pub request: &'a Request,
    /// It goes into each form, and tells this page's forms from those of any other.
    pub once: String,
    /// What became of the form that led here.
    pub news: Option<Progress>,
}

pub struct Page {
    title: String,
    body: Html,
    /// The answer to the same path with `.json` added.
    document: Value,
    reload: Reload,
    status: u16,
    /// It stands in a frame of another page, and so has no header.
    is_embedded: bool,
}

/// Whether a page reloads itself.
#[derive(Clone, Copy)]
enum Reload {
    Regularly,
    /// A reload would lose what is being typed, or a question or a refusal that is being read.
    Never,
}

/// A page in the navigation bar.
pub struct Tab {
    /// Its path, without the slash.
    pub name: &'static str,
    label: &'static str,
    pub page: fn(&PageContext) -> Result<Page>,
    /// One that has nothing in it is left out of the bar.
    has_content: fn(&View) -> Result<bool>,
}

const fn tab(
    name: &'static str,
    label: &'static str,
    page: fn(&PageContext) -> Result<Page>,
    has_content: fn(&View) -> Result<bool>,
) -> Tab {
    Tab { name, label, page, has_content }
}

const TABS: &[Tab] = &[
    tab("new", "Add", new::new, |_| Ok(true)),
    tab("digest", "Digest", digest::digest, |_| Ok(true)),
    tab("active", "Active", lists::active, |view| {
        Ok(view.store.has_items(&[State::Dispatching])? || !view.store.open_sessions()?.is_empty())
    }),
    tab("queue", "Queue", lists::queue, |view| {
        view.store.has_items(&[State::Ready, State::Discovered])
    }),
    tab("interrupted", "Stopped", lists::stopped, |view| {
        view.store.has_items(&[State::Interrupted, State::Failed, State::AwaitingReview])
    }),
    tab("finished", "Finished", lists::finished, |view| {
        view.store.has_items(&[State::Done, State::Abandoned])
    }),
    tab("report", "Report", report::report, |view| {
        Ok(!view.store.last_cycles(view.include_simulated, 1, false)?.is_empty())
    }),
    tab("anomalies", "Anomalies", lists::anomalies, |view| Ok(!view.anomalies(false)?.is_empty())),
    tab("cards", "Cards", lists::cards, |view| Ok(view.config.trello.is_some())),
    tab("repos", "Repos", lists::repos, |_| Ok(true)),
    tab("log", "Log", log::log, |_| Ok(true)),
];

impl Tab {
    pub fn named(name: &str) -> Option<&'static Tab> {
        TABS.iter().find(|tab| tab.name == name)
    }
}

impl Page {
    fn new(title: impl Into<String>, body: Html, document: impl Serialize) -> Result<Page> {
        Ok(Page {
            title: title.into(),
            body,
            document: serde_json::to_value(document)?,
            reload: Reload::Regularly,
            status: 200,
            is_embedded: false,
        })
    }

    pub fn with_status(self, status: u16) -> Page {
        Page { status, ..self }
    }
}

/// The page that says why a request failed.
pub fn problem(message: &str) -> Page {
    let body = html!(
        r#"<h1>That did not happen</h1>
        <p class="notice bad">{}</p><p><a href="/">Back to what needs you</a></p>"#,
        message
    );
    let title = "Refused".into();
    Page {
        title,
        body,
        document: Value::Null,
        reload: Reload::Never,
        status: 500,
        is_embedded: false,
    }
}
