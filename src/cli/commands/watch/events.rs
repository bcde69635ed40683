//! `watch --events`: prints each event of the watched items' runs once, from the run's start.

use std::collections::BTreeMap;
use std::io::Write;

use anyhow::Result;
use serde_json::Value;

use super::Frame;
use crate::cli::output::Stdout;
use crate::model::item::Item;
use crate::model::text;
use crate::model::time::Time;
use crate::view::View;

pub struct Events<'a> {
    view: &'a View<'a>,
    as_json: bool,
    /// How far each run's events have been read.
    offsets: BTreeMap<String, u64>,
}

impl<'a> Events<'a> {
    pub fn new(view: &'a View<'a>, as_json: bool) -> Events<'a> {
        Events { view, as_json, offsets: BTreeMap::new() }
    }

    pub fn print_new(&mut self, frame: &Frame) -> Result<()> {
        for item in &frame.items {
            if let Some(run) = &item.build.run {
                self.offsets.entry(run.id.to_string()).or_default();
            }
        }
        let only = frame.items.iter().find(|item| frame.only == Some(item.id));
        for (run_id, offset) in &mut self.offsets {
            for event in self.view.events(run_id, offset)? {
                if only.is_none_or(|item| concerns(&event, item)) {
                    let line = if self.as_json { event.to_string() } else { event_line(&event) };
                    writeln!(Stdout, "{line}")?;
                }
            }
        }
        Ok(())
    }
}

/// Whether the event is about the item, under either of its names, or is the run's final report.
fn concerns(event: &Value, item: &Item) -> bool {
    let ticket = &event["ticket"];
    *ticket == item.reference || *ticket == item.to_string() || event["type"] == "report"
}

fn event_line(event: &Value) -> String {
    let time = event["ts"].as_str().and_then(Time::parse).map(Time::local).unwrap_or_default();
    let mut words = Vec::new();
    for key in ["type", "ticket", "to", "model", "detail", "error"] {
        if let Some(word) = event[key].as_str() {
            words.push(word.to_owned());
        }
    }
    if let Some(pools) = event["pools"].as_object() {
        for (agent, pool) in pools {
            words.push(format!("{agent} {} in flight", pool["inFlight"]));
        }
    }
    text::one_line(&format!("{time} {}", words.join(" ")))
}
