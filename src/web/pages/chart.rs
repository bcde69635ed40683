//! A bar chart of the last days, as inline SVG. A day that is not known gets a dot, and one that is
//! zero a sliver of a bar, so that neither can be taken for the other.

use super::parts::{Tone, facts};
use crate::view::report::progress::Daily;
use crate::web::html::{Html, each};

// In the units of the `viewBox`, where y grows downwards.
const WIDTH: f64 = 336.0;
const TOP: f64 = 14.0;
const FLOOR: f64 = 96.0;
/// On each side of a bar.
const GAP: f64 = 3.0;

const DAYS_PER_LABEL: usize = 4;

pub struct Chart {
    pub title: &'static str,
    pub tone: Tone,
    pub value: fn(&Daily) -> Option<f64>,
    /// A value as it is written on the chart.
    pub words: fn(f64) -> String,
    /// The scale goes at least this high.
    pub least_top: f64,
}

/// A position or a length, as SVG takes it.
pub fn coordinate(number: f64) -> String {
    format!("{number:.1}")
}

impl Chart {
    pub fn draw(&self, days: &[Daily]) -> Html {
        let top = days.iter().filter_map(self.value).fold(self.least_top, f64::max);
        let width = WIDTH / days.len() as f64;
        let columns = each(days.iter().enumerate(), |(index, day)| {
            let column = Column { left: index as f64 * width, width, day: &day.day };
            let mark = match (self.value)(day) {
                Some(value) => column.bar(value / top, &(self.words)(value)),
                None => column.dot(),
            };
            let is_labelled = index % DAYS_PER_LABEL == 1;
            html!("{}{}", mark, is_labelled.then(|| column.label()))
        });
        html!(
            r#"<figure class="chart {}"><figcaption>{}</figcaption>
        <svg viewBox="0 0 336 116" role="img" aria-label="{}, by day">
        <path d="M0 14H336M0 96H336"/><text x="0" y="9">top of the scale: {}</text>{}</svg>
        <details><summary>Each day's figure</summary>{}</details></figure>"#,
            self.tone,
            self.title,
            self.title,
            (self.words)(top),
            columns,
            self.figures(days)
        )
    }

    /// For a phone, which cannot hover. Newest first.
    fn figures(&self, days: &[Daily]) -> Html {
        facts(days.iter().rev().map(|day| {
            let words = (self.value)(day).map_or("not known".into(), self.words);
            (day.day.as_str(), Some(html!("{}", words)))
        }))
    }
}

/// One day's place in a chart.
struct Column<'a> {
    left: f64,
    width: f64,
    /// As in `2026-03-14`.
    day: &'a str,
}

impl Column<'_> {
    /// A bar that fills `share` of the chart's height.
    fn bar(&self, share: f64, words: &str) -> Html {
        let height = (share * (FLOOR - TOP)).max(1.0);
        html!(
            r#"<rect x="{}" y="{}" width="{}" height="{}" rx="2"><title>{}: {}</title></rect>"#,
            coordinate(self.left + GAP),
            coordinate(FLOOR - height),
            coordinate(self.width - 2.0 * GAP),
            coordinate(height),
            self.day,
            words
        )
    }

    fn dot(&self) -> Html {
        let middle = coordinate(self.left + self.width / 2.0);
        html!(
            r#"<circle cx="{}" cy="93" r="1.2"><title>{}: not known</title></circle>"#,
            middle,
            self.day
        )
    }

    fn label(&self) -> Html {
        let right = coordinate(self.left + self.width);
        let month_and_day = &self.day["YYYY-".len()..];
        html!(r#"<text x="{}" y="111" text-anchor="end">{}</text>"#, right, month_and_day)
    }
}
