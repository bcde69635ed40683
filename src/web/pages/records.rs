//! Audit records as the rows of a list. Any release may have written them, so no key is required,
//! and a detail that we do not know is shown like any other.

use serde_json::Value;

use super::PageContext;
use super::parts::{Tone, chip, rows};
use crate::model::time::Time;
use crate::view::log::is_intent;
use crate::web::html::{Html, each};

/// Whether each record links to its item. On the item's own page that would say nothing.
#[derive(Clone, Copy)]
pub enum ItemLinks {
    Shown,
    Hidden,
}

impl PageContext<'_> {
    pub(super) fn records(&self, records: &[Value], links: ItemLinks) -> Html {
        rows(records.iter().map(|record| self.record(record, links)), "No records.")
    }

    fn record(&self, record: &Value, links: ItemLinks) -> Html {
        let item_link = match links {
            ItemLinks::Shown => item_link(record),
            ItemLinks::Hidden => None,
        };
        let time = record["ts"].as_str().and_then(Time::parse).map(Time::local);
        let fields = each(fields(record), |(name, value)| {
            html!("<span><i>{}</i> {}</span> ", name, self.link(value.as_str(), &unquoted(value)))
        });
        html!(
            r#"<li><p class="meta"><b>{}</b>{}{}<span>{}</span></p><p class="fields">{}</p></li>"#,
            unquoted(&record["action"]),
            chips(record),
            item_link,
            time,
            fields
        )
    }
}

/// A string as it is, and anything else as JSON.
fn unquoted(value: &Value) -> String {
    value.as_str().map_or_else(|| value.to_string(), String::from)
}

fn is_about_item(record: &Value) -> bool {
    record["entity_type"] == "work_item"
}

/// A record about something else, such as a session, may still name an item in its detail.
fn item_link(record: &Value) -> Option<Html> {
    let id =
        if is_about_item(record) { &record["entity_id"] } else { &record["detail"]["item_id"] };
    Some(html!(r#"<a href="/item/{0}">item {0}</a>"#, id.as_i64()?))
}

fn chips(record: &Value) -> Html {
    let error = (record["outcome"] == "error").then(|| chip(Tone::Bad, "error"));
    let intent = is_intent(record).then(|| chip(Tone::Plain, "intent"));
    let simulated = (record["simulated"] == true).then(|| chip(Tone::Plain, "simulated"));
    html!("{}{}{}", error, intent, simulated)
}

/// What the record says beyond its action, its time and its item.
fn fields(record: &Value) -> Vec<(&str, &Value)> {
    let mut fields = vec![("target", &record["target"])];
    if !is_about_item(record) {
        fields.push(("of", &record["entity_id"]));
    }
    if let Some(detail) = record["detail"].as_object() {
        fields.extend(detail.iter().map(|(name, value)| (name.as_str(), value)));
    }
    fields.retain(|(name, value)| *name != "item_id" && !value.is_null());
    fields
}
