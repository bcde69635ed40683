//! The audit log, newest first.

use anyhow::Result;
use serde_json::Value;

use super::parts::{chip, empty};
use super::{Page, Scene};
use crate::audit::filter::Filter;
use crate::model::time::{Time, parse_duration};
use crate::web::html::{Html, each};

const PAGE: usize = 50;
const LARGEST_PAGE: usize = 1000;

const FILTERS: [(&str, &str); 6] = [
    ("item", "12"),
    ("action", "github"),
    ("outcome", "error"),
    ("component", "web"),
    ("since", "2h"),
    ("until", "10m"),
];

pub fn log(scene: &Scene) -> Result<Page> {
    let field = |name: &str| scene.request.field(name);
    let ago = |name: &str| {
        field(name)
            .map(|text| {
                parse_duration(text)
                    .ok_or_else(|| misuse!("{name} takes a duration such as 30s, 10m, 2h or 1d"))
            })
            .transpose()
    };
    let filter = Filter {
        since: ago("since")?.map(|ago| Time::now() - ago),
        until: ago("until")?.map(|ago| Time::now() - ago),
        item: field("item")
            .map(|id| id.parse().or_else(|_| scene.view.find(id).map(|item| item.id)))
            .transpose()?,
        action: field("action").map(String::from),
        outcome: field("outcome").map(String::from),
        component: field("component").map(String::from),
        include_simulated: scene.view.include_simulated,
    };
    let size = field("limit").map_or(Some(PAGE), |size| {
        size.parse().ok().filter(|size| (1..=LARGEST_PAGE).contains(size))
    });
    let size = size.ok_or_else(|| misuse!("limit takes a number from 1 to {LARGEST_PAGE}"))?;
    let page = if field("unpaired").is_some() {
        scene.view.unpaired(&filter, size)?
    } else {
        scene.view.log_page(&filter, field("before"), size)?
    };
    let input = |(name, example)| {
        html!(
            r#"<label>{0}
            <input name="{0}" value="{1}" placeholder="{2}" autocapitalize="off"></label>"#,
            name,
            field(name),
            example
        )
    };
    let tick = |(name, label)| {
        html!(
            r#"<label class="tick"><input type="checkbox" name="{}"{}>{}</label>"#,
            name,
            field(name).map(|_| " checked"),
            label
        )
    };
    let kept = || {
        scene.request.fields.iter().filter(|(name, value)| name != "before" && !value.is_empty())
    };
    let older = page.before.as_ref().map(|before| {
        let query = form_urlencoded::Serializer::new(String::new())
            .extend_pairs(kept())
            .append_pair("before", before)
            .finish();
        html!(r#"<p class="more"><a rel="next" href="/log?{}">Older records</a></p>"#, query)
    });
    let body = html!(
        r#"<h1 class="unseen">Log</h1><details{}><summary>Filters</summary>
        <form class="filters" action="/log">{}{}
        <button class="primary">Show</button></form></details>{}{}"#,
        kept().next().map(|_| " open"),
        each(FILTERS, input),
        each([("unpaired", "unpaired"), ("include_simulated", "simulated")], tick),
        scene.records(&page.records, true),
        older
    );
    Ok(Page { takes_typing: true, ..Page::new("Log", body, page)? })
}

impl Scene<'_> {
    pub(super) fn records(&self, records: &[Value], with_items: bool) -> Html {
        if records.is_empty() {
            empty("No records.")
        } else {
            html!(
                r#"<ol class="rows">{}</ol>"#,
                each(records, |record| self.record(record, with_items))
            )
        }
    }

    fn record(&self, record: &Value, with_item: bool) -> Html {
        let text = |value: &Value| value.as_str().map_or_else(|| value.to_string(), String::from);
        let item = if record["entity_type"] == "work_item" {
            &record["entity_id"]
        } else {
            &record["detail"]["item_id"]
        };
        let entity = [
            ("target", &record["target"]),
            (
                "of",
                if record["entity_type"] == "work_item" {
                    &Value::Null
                } else {
                    &record["entity_id"]
                },
            ),
        ];
        let detail = record["detail"]
            .as_object()
            .into_iter()
            .flatten()
            .map(|(name, value)| (name.as_str(), value))
            .filter(|(name, _)| *name != "item_id");
        let fields = entity.into_iter().chain(detail).filter(|(_, value)| !value.is_null());
        let marks = [
            (record["outcome"] == "error", "bad", "error"),
            (record["kind"] == "intent", "plain", "intent"),
            (record["simulated"] == true, "plain", "simulated"),
        ];
        html!(
            r#"<li><p class="meta"><b>{}</b>{}{}<span>{}</span></p><p class="fields">{}</p></li>"#,
            text(&record["action"]),
            each(marks.into_iter().filter(|(is_so, ..)| *is_so), |(_, tone, word)| chip(
                tone, word
            )),
            item.as_i64()
                .filter(|_| with_item)
                .map(|id| html!(r#"<a href="/item/{0}">item {0}</a>"#, id)),
            record["ts"].as_str().and_then(Time::parse).map(Time::local),
            each(fields, |(name, value)| html!(
                "<span><i>{}</i> {}</span> ",
                name,
                self.link(value.as_str(), &text(value))
            ))
        )
    }
}
