//! The digest: what happened in the last day, and what is left for the user.

use anyhow::Result;

use super::lists::section;
use super::parts::{empty, rows};
use super::{Page, PageContext};
use crate::model::time::{DAY, brief, parse_duration};
use crate::view::digest::{OpenFinding, RunDigest};
use crate::view::item::ItemView;
use crate::web::html::{Html, each};

pub fn digest(context: &PageContext) -> Result<Page> {
    let period = match context.request.field("since") {
        Some(text) => parse_duration(text).ok_or(misuse!("since takes a duration such as 12h"))?,
        None => DAY,
    };
    let digest = context.view.digest(period)?;
    let items = |title, items: Vec<&ItemView>| {
        (!items.is_empty()).then(|| section(context, title, &items, ""))
    };
    let others = |title: &str, entries: Vec<Html>| {
        (!entries.is_empty()).then(|| html!("<h2>{}</h2>{}", title, rows(entries, "")))
    };
    let sections = [
        items("Needs you", digest.others_needing_you()),
        items("Published", digest.published.iter().collect()),
        items("Merged", digest.merged.iter().collect()),
        others("Open findings", digest.findings.iter().map(finding).collect()),
        others("Runs", digest.runs.iter().map(run).collect()),
    ];
    let is_empty = sections.iter().all(Option::is_none);
    let body = html!(
        r#"<h1>The last {}</h1><p class="meta">Since {}. Cost in that time: {}.</p>{}{}
        <p class="more"><a href="/digest?since=12h">12 hours</a> <a href="/digest">a day</a>
        <a href="/digest?since=7d">a week</a></p>"#,
        brief(period),
        digest.since.local(),
        digest.spend.in_full(),
        is_empty.then(|| empty("Nothing was merged or published, and no item needs you.")),
        sections.into_iter().flatten().collect::<Html>()
    );
    Page::new("Digest", body, digest)
}

fn finding(open: &OpenFinding) -> Html {
    html!(r#"<li><a href="/item/{}">{}</a> {}</li>"#, open.item_id, open.item, open.finding.line())
}

fn run(run: &RunDigest) -> Html {
    html!("<li>{}</li>", each(run.lines(), |line| html!("<p>{}</p>", line)))
}
