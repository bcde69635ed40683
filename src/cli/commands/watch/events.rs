//! `watch --events`: prints each event of the watched items' runs once, from the run's start.

use std::collections::BTreeMap;
use std::io::Write;

use anyhow::Result;
use serde_json::Value;

use super::Frame;
use crate::cli::output::Stdout;
use crate::model::id::RunId;
use crate::model::item::Item;
use crate::model::text;
use crate::model::time::Time;
use crate::view::View;

pub struct Events<'a> {
    view: &'a View<'a>,
    as_json: bool,
    runs: BTreeMap<RunId, Followed>,
}

/// The events of one run.
struct Followed {
    /// How far they have been read.
    offset: u64,
    /// What the run calls the item that the user named, if any.
    only: Option<String>,
}

impl<'a> Events<'a> {
    pub fn new(view: &'a View<'a>, as_json: bool) -> Events<'a> {
        Events { view, as_json, runs: BTreeMap::new() }
    }

    pub fn print_new(&mut self, frame: &Frame) -> Result<()> {
        for item in &frame.items {
            self.follow_run_of(item, frame.is_named)?;
        }
        for (run_id, followed) in &mut self.runs {
            for event in self.view.events(run_id, &mut followed.offset)? {
                if followed.only.as_ref().is_none_or(|ticket| concerns(&event, ticket)) {
                    let line = if self.as_json { event.to_string() } else { event_line(&event) };
                    writeln!(Stdout, "{line}")?;
                }
            }
        }
        Ok(())
    }

    fn follow_run_of(&mut self, item: &Item, is_named: bool) -> Result<()> {
        let Some(run_id) = item.run_id() else { return Ok(()) };
        if !self.runs.contains_key(run_id)
            && let Some(run) = self.view.run(run_id)?
        {
            let only = is_named.then(|| run.ticket_of(item));
            self.runs.insert(run_id.clone(), Followed { offset: 0, only });
        }
        Ok(())
    }
}

/// Whether the event is about this ticket, or is the run's final report.
fn concerns(event: &Value, ticket: &str) -> bool {
    event["ticket"] == ticket || event["type"] == "report"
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
