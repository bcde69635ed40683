//! The audit log, newest first, under a form of filters. The filters live in the query, so a link
//! to older records keeps them.

use anyhow::Result;
use serde_json::json;

use super::forms::select;
use super::parts::prose;
use super::records::ItemLinks;
use super::{Page, PageContext, Reload};
use crate::audit::filter::Filter;
use crate::audit::{Component, Outcome};
use crate::model::fault::Fault;
use crate::model::id::ItemId;
use crate::model::names::Named;
use crate::model::time::{Time, parse_duration};
use crate::view::log::LogPage;
use crate::web::Request;
use crate::web::html::{Html, each};

const USUAL_PAGE: usize = 50;
const LARGEST_PAGE: usize = 1000;

/// Each text field's name, and an example of what it takes.
const TEXT_FIELDS: [(&str, &str); 4] =
    [("item", "12"), ("action", "github"), ("since", "2h"), ("until", "10m")];

/// Each checkbox's name and label.
const CHECKBOXES: [(&str, &str); 3] =
    [("failures", "failures"), ("unpaired", "unpaired"), ("include_simulated", "simulated")];

pub fn log(context: &PageContext) -> Result<Page> {
    let request = context.request;
    let (records, page) = match read(context) {
        Ok(page) => {
            let older = page.before.as_ref().map(|cursor| older_link(request, cursor));
            let records = html!("{}{}", context.records(&page.records, ItemLinks::Shown), older);
            (records, Page::new("Log", Html::default(), page)?)
        }
        Err(error) if Fault::of(&error).is_some() => {
            let error = format!("{error:#}");
            let notice = html!(r#"<p class="notice bad">{}</p>"#, prose(&error));
            (notice, Page::new("Log", Html::default(), json!({"error": error}))?.with_status(400))
        }
        Err(error) => return Err(error),
    };
    let body = html!(r#"<h1 class="unseen">Log</h1>{}{}"#, filter_form(request), records);
    Ok(Page { body, reload: Reload::Never, ..page })
}

fn read(context: &PageContext) -> Result<LogPage> {
    let request = context.request;
    let filter = filter(context)?;
    let size = page_size(request)?;
    if request.field("unpaired").is_some() {
        return context.view.unpaired(&filter, request.field("before"), size);
    }
    context.view.log_page(&filter, request.field("before"), size)
}

/// A phone's keyboard adds a space after a word.
fn typed<'a>(request: &'a Request, name: &str) -> Option<&'a str> {
    request.field(name).map(str::trim).filter(|text| !text.is_empty())
}

fn choice<T: Named>(request: &Request, name: &str) -> Result<Option<String>> {
    match typed(request, name) {
        Some(text) if T::named(text).is_none() => Err(misuse!("{name} is one of {}", T::choices())),
        text => Ok(text.map(String::from)),
    }
}

fn choices<T: Named>(request: &Request, name: &str) -> Html {
    let names: Vec<&str> = T::ALL.iter().map(|choice| choice.name()).collect();
    html!("<label>{}{}</label>", name, select(name, Some("any"), &names, typed(request, name)))
}

fn filter(context: &PageContext) -> Result<Filter> {
    let request = context.request;
    Ok(Filter {
        since: time_ago(request, "since")?,
        until: time_ago(request, "until")?,
        item: item_id(context)?,
        action: typed(request, "action").map(String::from),
        outcome: choice::<Outcome>(request, "outcome")?,
        component: choice::<Component>(request, "component")?,
        only_failures: request.field("failures").is_some(),
        include_simulated: context.view.include_simulated,
    })
}

/// The moment that lies as far back as the field says, if it is filled in.
fn time_ago(request: &Request, name: &str) -> Result<Option<Time>> {
    let Some(text) = typed(request, name) else { return Ok(None) };
    match parse_duration(text) {
        Some(ago) => Ok(Some(Time::now() - ago)),
        None => Err(misuse!("{name} takes a duration such as 30s, 10m, 2h or 1d")),
    }
}

/// A number is not looked up, so it may be that of an item that is gone.
fn item_id(context: &PageContext) -> Result<Option<ItemId>> {
    let Some(name) = typed(context.request, "item") else { return Ok(None) };
    match name.parse() {
        Ok(id) => Ok(Some(id)),
        Err(_) => Ok(Some(context.view.find(name)?.id)),
    }
}

fn page_size(request: &Request) -> Result<usize> {
    let Some(limit) = request.field("limit") else { return Ok(USUAL_PAGE) };
    match limit.parse() {
        Ok(size @ 1..=LARGEST_PAGE) => Ok(size),
        _ => Err(misuse!("limit takes a number from 1 to {LARGEST_PAGE}")),
    }
}

/// The fields that are filled in, but for the place in the log.
fn chosen_filters(request: &Request) -> Vec<&(String, String)> {
    request
        .fields
        .iter()
        .filter(|(name, value)| !["before", "did"].contains(&name.as_str()) && !value.is_empty())
        .collect()
}

fn filter_form(request: &Request) -> Html {
    let text_fields = each(TEXT_FIELDS, |(name, example)| {
        html!(
            r#"<label>{0}
            <input name="{0}" value="{1}" placeholder="{2}" autocapitalize="off"></label>"#,
            name,
            request.field(name),
            example
        )
    });
    let checkboxes = each(CHECKBOXES, |(name, label)| {
        html!(
            r#"<label class="tick"><input type="checkbox" name="{}"{}>{}</label>"#,
            name,
            request.field(name).map(|_| " checked"),
            label
        )
    });
    let is_filtered = !chosen_filters(request).is_empty();
    html!(
        r#"<details{}><summary>Filters</summary>
        <form class="filters" action="/log">{}{}{}{}
        <button class="primary">Show</button></form></details>"#,
        is_filtered.then_some(" open"),
        text_fields,
        choices::<Outcome>(request, "outcome"),
        choices::<Component>(request, "component"),
        checkboxes
    )
}

fn older_link(request: &Request, cursor: &str) -> Html {
    let query = form_urlencoded::Serializer::new(String::new())
        .extend_pairs(chosen_filters(request))
        .append_pair("before", cursor)
        .finish();
    html!(r#"<p class="more"><a rel="next" href="/log?{}">Older records</a></p>"#, query)
}
