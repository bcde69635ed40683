//! The readings, and the charts that draw them.

use anyhow::Result;
use serde_json::json;

use super::parts::{chip, empty};
use super::{Page, Scene};
use crate::model::text::percent;
use crate::model::time::span;
use crate::ops::history;
use crate::view::report::cycles::{CycleView, ItemHistory, Terminus};
use crate::view::report::dollars;
use crate::view::report::money::By;
use crate::view::report::progress::Daily;
use crate::web::html::{Html, each};

const WIDTH: f64 = 336.0;
const TOP: f64 = 14.0;
const FLOOR: f64 = 96.0;

fn at(number: f64) -> String {
    format!("{number:.1}")
}

/// A bar for each day. A day that is not known gets a dot, which no bar can be taken for.
fn chart(
    title: &str,
    tone: &str,
    days: &[Daily],
    value: fn(&Daily) -> Option<f64>,
    words: fn(f64) -> String,
    least_top: f64,
) -> Html {
    let most = days.iter().filter_map(value).fold(least_top, f64::max);
    let step = WIDTH / days.len() as f64;
    let bar = |(place, day): (usize, &Daily)| {
        let left = place as f64 * step;
        let label = (place % 4 == 1).then(|| {
            html!(
                r#"<text x="{}" y="111" text-anchor="end">{}</text>"#,
                at(left + step),
                day.day[5..].to_owned()
            )
        });
        let mark = match value(day).map(|value| (value, (value / most * (FLOOR - TOP)).max(1.0))) {
            Some((value, height)) => html!(
                r#"<rect x="{}" y="{}" width="{}" height="{}" rx="2"><title>{}: {}</title></rect>"#,
                at(left + 3.0),
                at(FLOOR - height),
                at(step - 6.0),
                at(height),
                day.day,
                words(value)
            ),
            None => html!(
                r#"<circle cx="{}" cy="93" r="1.2"><title>{}: not known</title></circle>"#,
                at(left + step / 2.0),
                day.day
            ),
        };
        html!("{}{}", mark, label)
    };
    html!(
        r#"<figure class="chart {}"><figcaption>{}</figcaption>
        <svg viewBox="0 0 336 116" role="img" aria-label="{}, by day">
        <path d="M0 14H336M0 96H336"/><text x="0" y="9">{}</text>{}</svg></figure>"#,
        tone,
        title,
        title,
        words(most),
        each(days.iter().enumerate(), bar)
    )
}

pub fn report(scene: &Scene) -> Result<Page> {
    let metrics = scene.view.metrics()?;
    let days = scene.view.daily()?;
    let agents = scene.view.agent_records()?;
    let sync = scene.view.shared_sync()?;
    let eval = scene.view.eval(14)?;
    let signals = scene.view.signals(history::USUAL_STREAK)?;
    let runs = scene.view.recent_cycles(10)?;
    let cost = scene.view.cost(By::Repo)?;
    let tiles = each(metrics.readings(), |(name, value, reading)| {
        let tone = reading.met.map_or("plain", |met| if met { "good" } else { "warn" });
        html!(
            r#"<li class="{}" title="{}"><b>{}</b>{}<small>target {}</small></li>"#,
            tone,
            reading.reason,
            value,
            name,
            reading.target
        )
    });
    let agent_rows = each(&agents, |record| {
        html!(
            r#"<li><p class="meta"><b>{}</b><span>{} items</span></p>
            <p class="fields"><span><i>merged</i> {}</span>
            <span><i>first-try gates</i> {}</span>
            <span><i>a merge costs</i> {}</span>
            <span><i>and takes</i> {}</span></p></li>"#,
            record.agent,
            record.cases,
            percent(record.merged_share),
            percent(record.first_try_share),
            dollars(record.cost_per_merged_usd),
            span(record.seconds_per_merged)
        )
    });
    let body = html!(
        r#"<h1 class="unseen">Report</h1><h2>The last 14 days</h2><ol class="tiles">{}</ol>{}
        <div class="charts">{}{}{}</div>
        <p class="meta">Spent in all: {} · for each merged item: {} ·
        mean score of the last {}: {}</p>
        <h2>Agents</h2>{}<h2>Recent cycles</h2>{}<p class="meta">{}</p>"#,
        tiles,
        each(&signals, |signal| html!(
            r#"<p class="notice warn">The score for {} has been 0 for {} cycles. A draft story: “{}”</p>"#,
            signal.dimension.to_string(),
            signal.streak,
            signal.draft
        )),
        chart("Spend", "info", &days, |day| day.cost_usd, |cost| dollars(Some(cost)), 0.01),
        chart(
            "Deliveries",
            "good",
            &days,
            |day| Some(day.delivered as f64),
            |count| count.to_string(),
            1.0
        ),
        chart("Score", "warn", &days, |day| day.mean_score, |score| format!("{score:.1}"), 10.0),
        cost.total.words(),
        dollars(cost.per_merged_usd),
        eval.n,
        eval.mean.map_or("-".into(), |mean| format!("{mean:.1}")),
        if agents.is_empty() {
            empty("No agent has finished a cycle yet.")
        } else {
            html!(r#"<ol class="rows">{}</ol>"#, agent_rows)
        },
        if runs.is_empty() {
            empty("No cycles yet.")
        } else {
            html!(r#"<ol class="rows">{}</ol>"#, each(&runs, |view| cycle(view, true)))
        },
        sync.as_ref().map(|sync| sync.sentence())
    );
    Page::new(
        "Report",
        body,
        json!({
            "north": metrics,
            "days": days,
            "eval": eval,
            "signals": signals,
            "cost": cost,
            "agents": agents,
            "runs": runs,
            "sync": sync,
        }),
    )
}

/// A cycle, with its phases in order along one bar.
fn cycle(view: &CycleView, with_name: bool) -> Html {
    let whole = view.cycle.phases.iter().map(|(_, ms)| *ms as f64).sum::<f64>().max(1.0);
    let mut left = 0.0;
    let pieces = each(&view.cycle.phases, |(phase, ms)| {
        let (start, width) = (left, *ms as f64 / whole * 100.0);
        left += width;
        html!(
            r#"<rect class="{0}" x="{1}%" width="{2}%" height="10"><title>{0}</title></rect>"#,
            phase.to_string(),
            at(start),
            at(width)
        )
    });
    let legend = each(&view.phase_seconds, |(phase, seconds)| {
        html!(r#"<span class="key {0}">{0} {1}</span>"#, phase.to_string(), span(Some(*seconds)))
    });
    let bar = (!view.cycle.phases.is_empty()).then(|| {
        html!(
            r#"<svg class="phases" role="img" aria-label="Its phases">{}</svg>
            <p class="meta">{}</p>"#,
            pieces,
            legend
        )
    });
    let name = with_name.then(|| {
        view.cycle.item_id.map_or(html!("<b>{}</b>", view.name()), |id| {
            html!(r#"<a href="/item/{}">{}</a>"#, id, view.name())
        })
    });
    let tone = match view.terminus {
        Some(Terminus::Completed) => "good",
        Some(Terminus::Escalated) => "bad",
        _ => "plain",
    };
    html!(
        r#"<li><p class="meta">{}{}<span>{}</span><span>{}</span><span>{}</span></p>{}</li>"#,
        name,
        chip(tone, &view.outcome()),
        view.cycle.agent,
        span(view.seconds),
        view.spend.cost_usd.map(|cost| dollars(Some(cost))),
        bar
    )
}

pub(super) fn cycles(story: &ItemHistory) -> Option<Html> {
    (!story.cycles.is_empty()).then(|| {
        html!(
            r#"<h2>Cycles <span class="count">{}</span></h2><ol class="rows">{}</ol>"#,
            story.spend.cost_usd.map(|_| story.spend.words()),
            each(story.cycles.iter().rev(), |view| cycle(view, false))
        )
    })
}
