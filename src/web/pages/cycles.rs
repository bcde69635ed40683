//! Cycles as the rows of a list, each with its phases in order along one bar. A phase's name is
//! also the class that colours it.

use super::chart::coordinate;
use super::parts::{Tone, chip, rows};
use crate::model::time::span;
use crate::view::report::cycles::{CycleView, ItemHistory, Terminus};
use crate::view::report::dollars;
use crate::web::html::{Html, each};

/// Cycles of any items, each under its item's name.
pub fn recent(cycles: &[CycleView]) -> Html {
    rows(cycles.iter().map(|view| row(view, Some(item_name(view)))), "No cycles yet.")
}

/// One item's cycles under a heading, newest first, if it has any.
pub fn of_item(history: &ItemHistory) -> Option<Html> {
    if history.cycles.is_empty() {
        return None;
    }
    let cost = history.spend.cost_usd.is_some().then(|| history.spend.in_full());
    let cycles = each(history.cycles.iter().rev(), |view| row(view, None));
    Some(html!(
        r#"<h2>Cycles <span class="count">{}</span></h2><ol class="rows">{}</ol>"#,
        cost,
        cycles
    ))
}

/// A link, unless the cycle has no item on this machine.
fn item_name(view: &CycleView) -> Html {
    match view.cycle.item_id {
        Some(id) => html!(r#"<a href="/item/{}">{}</a>"#, id, view.name()),
        None => html!("<b>{}</b>", view.name()),
    }
}

fn row(view: &CycleView, name: Option<Html>) -> Html {
    let tone = match view.terminus {
        Some(Terminus::Completed) => Tone::Good,
        Some(Terminus::Escalated) => Tone::Bad,
        Some(Terminus::Split) | None => Tone::Plain,
    };
    let has_phases = !view.cycle.phases.is_empty();
    html!(
        r#"<li><p class="meta">{}{}<span>{}</span><span>{}</span><span>{}</span></p>{}</li>"#,
        name,
        chip(tone, &view.outcome()),
        view.cycle.agent,
        span(view.seconds),
        view.spend.cost_usd.map(|cost| dollars(Some(cost))),
        has_phases.then(|| phase_bar(view))
    )
}

fn phase_bar(view: &CycleView) -> Html {
    let whole_ms = view.cycle.phases.iter().map(|(_, ms)| *ms as f64).sum::<f64>().max(1.0);
    let mut pieces = Vec::new();
    let mut left = 0.0;
    for (phase, ms) in &view.cycle.phases {
        let percent = *ms as f64 / whole_ms * 100.0;
        pieces.push(html!(
            r#"<rect class="{0}" x="{1}%" width="{2}%" height="10"><title>{0}</title></rect>"#,
            phase.to_string(),
            coordinate(left),
            coordinate(percent)
        ));
        left += percent;
    }
    let legend = each(&view.phase_seconds, |(phase, seconds)| {
        html!(r#"<span class="key {0}">{0} {1}</span>"#, phase.to_string(), span(Some(*seconds)))
    });
    html!(
        r#"<svg class="phases" role="img" aria-label="Its phases">{}</svg>
            <p class="meta">{}</p>"#,
        Html::from_iter(pieces),
        legend
    )
}
