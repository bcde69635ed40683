//! The report page: the last days' metrics and charts, each agent's record, and the recent cycles.
//! Unlike `report signals`, it only shows the signals, and saves no drafts.

use anyhow::Result;
use serde_json::json;

use super::chart::Chart;
use super::parts::{Tone, rows};
use super::{Page, PageContext, Reload, cycles};
use crate::model::metrics::Metrics;
use crate::model::signal::Signal;
use crate::model::text::percent;
use crate::model::time::span;
use crate::ops::signals::USUAL_STREAK;
use crate::view::report::dollars;
use crate::view::report::money::{AgentRecord, By};
use crate::web::html::{Html, each};

const SCORED_CYCLES: usize = 14;
const LISTED_CYCLES: usize = 10;

const CHARTS: [Chart; 3] = [
    Chart {
        title: "Spend",
        tone: Tone::Info,
        value: |day| day.cost_usd,
        words: |cost| dollars(Some(cost)),
        least_top: 0.01,
    },
    Chart {
        title: "Deliveries",
        tone: Tone::Good,
        value: |day| Some(day.delivered as f64),
        words: |count| count.to_string(),
        least_top: 1.0,
    },
    Chart {
        title: "Score",
        tone: Tone::Warn,
        value: |day| day.mean_score,
        words: |score| format!("{score:.1}"),
        least_top: 10.0,
    },
];

pub fn report(context: &PageContext) -> Result<Page> {
    let metrics = context.view.metrics()?;
    let days = context.view.daily()?;
    let agents = context.view.agent_records()?;
    let sync = context.view.shared_sync()?;
    let eval = context.view.eval(SCORED_CYCLES)?;
    let signals = context.view.signals(USUAL_STREAK)?;
    let recent = context.view.recent_cycles(LISTED_CYCLES)?;
    let cost = context.view.cost(By::Repo)?;
    let body = html!(
        r#"<h1 class="unseen">Report</h1><h2>The last 14 days</h2><ol class="tiles">{}</ol>{}
        <div class="charts">{}</div>
        <p class="meta">Spent since the first call: {}. For each merged item: {}.
        Mean score of the last {} cycles: {}.</p>
        <h2>Agents</h2>{}<h2>Recent cycles</h2>{}<p class="meta">{}</p>"#,
        metric_tiles(&metrics),
        each(&signals, signal_notice),
        each(&CHARTS, |chart| chart.draw(&days)),
        cost.total.in_full(),
        dollars(cost.per_merged_usd),
        eval.n,
        eval.mean.map_or("-".into(), |mean| format!("{mean:.1}")),
        rows(agents.iter().map(agent_row), "No agent has finished a cycle yet."),
        cycles::recent(&recent),
        sync.as_ref().map(|sync| sync.sentence())
    );
    let document = json!({
        "north": metrics,
        "days": days,
        "eval": eval,
        "signals": signals,
        "cost": cost,
        "agents": agents,
        "runs": recent,
        "sync": sync,
    });
    // A reload would fold the figures that are being read.
    Ok(Page { reload: Reload::Never, ..Page::new("Report", body, document)? })
}

fn metric_tiles(metrics: &Metrics) -> Html {
    each(metrics.readings(), |(name, value, reading)| {
        let tone = match reading.met {
            Some(true) => Tone::Good,
            Some(false) => Tone::Warn,
            None => Tone::Plain,
        };
        html!(
            r#"<li class="{}" title="{}"><b>{}</b>{}<small>target {}</small></li>"#,
            tone,
            reading.reason,
            value,
            name,
            reading.target
        )
    })
}

fn signal_notice(signal: &Signal) -> Html {
    html!(
        r#"<p class="notice warn">The score for {} has been 0 for {} cycles. A draft story: “{}”</p>"#,
        signal.dimension.to_string(),
        signal.streak,
        signal.draft
    )
}

fn agent_row(record: &AgentRecord) -> Html {
    html!(
        r#"<li><p class="meta"><b>{}</b><span>{} items</span></p>
            <p class="fields"><span><i>merged</i> {}</span>
            <span><i>first-try gates</i> {}</span>
            <span><i>a merge costs</i> {}</span>
            <span><i>and takes</i> {}</span>{}</p></li>"#,
        record.agent,
        record.cases,
        percent(record.merged_share),
        percent(record.first_try_share),
        dollars(record.cost_per_merged_usd),
        span(record.seconds_per_merged),
        record.race_record().map(|won| html!("<span><i>races won</i> {}</span>", won))
    )
}
