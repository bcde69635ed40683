//! The pages. Each is a function from a `PageContext` to a `Page`, which holds both its HTML and
//! the same facts as JSON. `frame` turns that into a response.

mod chart;
mod cycles;
mod entries;
mod frame;
pub mod item;
pub mod lists;
mod log;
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
use crate::view::View;

/// What a page is made from.
pub struct PageContext<'a> {
    pub view: View<'a>,
    pub request: &'a Request,
}

pub struct Page {
    title: String,
    body: Html,
    /// The answer to the same path with `.json` added.
    document: Value,
    reload: Reload,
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
}

const TABS: &[Tab] = &[
    Tab { name: "active", label: "Active", page: lists::active },
    Tab { name: "queue", label: "Queue", page: lists::queue },
    Tab { name: "interrupted", label: "Stopped", page: lists::stopped },
    Tab { name: "report", label: "Report", page: report::report },
    Tab { name: "anomalies", label: "Anomalies", page: lists::anomalies },
    Tab { name: "cards", label: "Cards", page: lists::cards },
    Tab { name: "repos", label: "Repos", page: lists::repos },
    Tab { name: "log", label: "Log", page: log::log },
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
        })
    }
}

/// The page that says why a request failed.
pub fn problem(message: &str) -> Page {
    let body = html!(
        r#"<h1>That did not happen</h1>
        <p class="notice bad">{}</p><p><a href="/">Back to what needs you</a></p>"#,
        message
    );
    Page { title: "Refused".into(), body, document: Value::Null, reload: Reload::Never }
}
