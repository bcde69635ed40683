//! The audit log, newest first, under a form of filters. The filters live in the query, so a link
//! to older records keeps them.

use anyhow::Result;

use super::records::ItemLinks;
use super::{Page, PageContext, Reload};
use crate::audit::filter::Filter;
use crate::model::id::ItemId;
use crate::model::time::{Time, parse_duration};
use crate::web::Request;
use crate::web::html::{Html, each};

const USUAL_PAGE: usize = 50;
const LARGEST_PAGE: usize = 1000;

/// Each text field's name, and an example of what it takes.
const TEXT_FIELDS: [(&str, &str); 6] = [
    ("item", "12"),
    ("action", "github"),
    ("outcome", "error"),
    ("component", "web"),
    ("since", "2h"),
    ("until", "10m"),
];

/// Each checkbox's name and label.
const CHECKBOXES: [(&str, &str); 2] =
    [("unpaired", "unpaired"), ("include_simulated", "simulated")];

pub fn log(context: &PageContext) -> Result<Page> {
    let request = context.request;
    let filter = filter(context)?;
    let size = page_size(request)?;
    let page = if request.field("unpaired").is_some() {
        context.view.unpaired(&filter, size)?
    } else {
        context.view.log_page(&filter, request.field("before"), size)?
    };
    let body = html!(
        r#"<h1 class="unseen">Log</h1>{}{}{}"#,
        filter_form(request),
        context.records(&page.records, ItemLinks::Shown),
        page.before.as_ref().map(|cursor| older_link(request, cursor))
    );
    Ok(Page { reload: Reload::Never, ..Page::new("Log", body, page)? })
}

fn filter(context: &PageContext) -> Result<Filter> {
    let request = context.request;
    Ok(Filter {
        since: time_ago(request, "since")?,
        until: time_ago(request, "until")?,
        item: item_id(context)?,
        action: request.field("action").map(String::from),
        outcome: request.field("outcome").map(String::from),
        component: request.field("component").map(String::from),
        include_simulated: context.view.include_simulated,
    })
}

/// The moment that lies as far back as the field says, if it is filled in.
fn time_ago(request: &Request, name: &str) -> Result<Option<Time>> {
    let Some(text) = request.field(name) else { return Ok(None) };
    match parse_duration(text) {
        Some(ago) => Ok(Some(Time::now() - ago)),
        None => Err(misuse!("{name} takes a duration such as 30s, 10m, 2h or 1d")),
    }
}

/// A number is not looked up, so it may be that of an item that is gone.
fn item_id(context: &PageContext) -> Result<Option<ItemId>> {
    let Some(name) = context.request.field("item") else { return Ok(None) };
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
    request.fields.iter().filter(|(name, value)| name != "before" && !value.is_empty()).collect()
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
        <form class="filters" action="/log">{}{}
        <button class="primary">Show</button></form></details>"#,
        is_filtered.then_some(" open"),
        text_fields,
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
