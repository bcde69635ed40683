//! Shows progress: lines that are redrawn in place on a terminal, and printed as they change
//! anywhere else.

use std::collections::{BTreeSet, HashMap};
use std::io::{self, IsTerminal, Write};
use std::time::{Duration, Instant};

use anyhow::Result;
use serde_json::{Value, json};

use super::output::{self, Reply};
use super::table;
use crate::model::build::Phase;
use crate::model::names::Named;
use crate::model::text;
use crate::ops::Ctx;
use crate::ops::drive::go::Watcher;
use crate::sys::terminal::Size;
use crate::view::View;

const CLEAR_REST_OF_LINE: &str = "\x1b[K";
const CLEAR_BELOW: &str = "\x1b[J";

/// The least time between two updates of a run's lines.
const UPDATE_INTERVAL: Duration = Duration::from_millis(100);

/// The last lines of a terminal. It changes no mode, so there is nothing to put back.
#[derive(Default)]
pub struct Region {
    drawn: Vec<String>,
}

impl Region {
    /// `above` scroll away for good; `lines` replace those drawn last time, cut to fit.
    pub fn draw(
        &mut self,
        out: &mut dyn Write,
        size: Size,
        above: &[String],
        lines: &[String],
    ) -> io::Result<()> {
        self.draw_first(out, size, above, lines, lines.len())
    }

    /// The same, given only the first of `total` lines: at least as many as the terminal has.
    fn draw_first(
        &mut self,
        out: &mut dyn Write,
        size: Size,
        above: &[String],
        lines: &[String],
        total: usize,
    ) -> io::Result<()> {
        let width = usize::from(size.columns).saturating_sub(1);
        let room = usize::from(size.rows).saturating_sub(2).max(1);
        let fit = |line: &String| table::fit(&text::clean(line), width);
        let mut shown: Vec<String> = lines.iter().take(room).map(fit).collect();
        if total > room {
            shown.push(format!("… and {} more", total - room));
        }
        if shown == self.drawn && above.is_empty() {
            return Ok(());
        }
        let up = if self.drawn.is_empty() {
            String::new()
        } else {
            format!("\x1b[{}A", self.drawn.len())
        };
        let body: String = above
            .iter()
            .map(fit)
            .chain(shown.iter().cloned())
            .map(|line| format!("{line}{CLEAR_REST_OF_LINE}\n"))
            .collect();
        self.drawn = shown;
        write!(out, "\r{up}{body}{CLEAR_BELOW}")?;
        out.flush()
    }
}

/// A line on stderr for each item of a run.
pub struct RunLines {
    is_detached: bool,
    region: Region,
    tickets: Tickets,
    /// How far the events have been shown.
    read: u64,
    last_update: Option<Instant>,
}

impl RunLines {
    pub fn new(is_detached: bool) -> RunLines {
        RunLines {
            is_detached,
            region: Region::default(),
            tickets: Tickets::default(),
            read: 0,
            last_update: None,
        }
    }

    /// Prints a line for each change of phase since the last call. A phase can begin and end
    /// between two updates, so these come from the run's events.
    fn print_phase_changes(&mut self, ctx: &Ctx, run_id: &str) -> Result<()> {
        for event in View::of(ctx).events(run_id, &mut self.read)? {
            if !event["from"].is_string() || !event["to"].is_string() {
                continue;
            }
            let first_line = |name: &str| {
                let value = event[name].as_str().unwrap_or_default();
                value.lines().next().unwrap_or_default()
            };
            let line = format!(
                "{:10} {:10} {}",
                first_line("ticket"),
                first_line("to"),
                first_line("detail")
            );
            output::note(line.trim_end());
        }
        Ok(())
    }

    /// Draws each item's phase, with those that are being worked on first.
    fn redraw(&mut self, ctx: &Ctx, run_id: &str, size: Size) -> Result<()> {
        for event in View::of(ctx).events(run_id, &mut self.read)? {
            self.tickets.follow(&event);
        }
        let lines = table::align(self.tickets.rows().take(size.rows.into()));
        Ok(self.region.draw_first(&mut io::stderr(), size, &[], &lines, self.tickets.all.len())?)
    }
}

/// A run's tickets as its events leave them, so that a redraw reads only what is new.
#[derive(Default)]
struct Tickets {
    /// In the order in which they joined.
    all: Vec<TicketLine>,
    places: HashMap<String, usize>,
    /// The places of those that are being worked on.
    active: BTreeSet<usize>,
}

#[derive(Default)]
struct TicketLine {
    name: String,
    phase: Phase,
    detail: String,
}

impl Tickets {
    fn follow(&mut self, event: &Value) {
        let (Some("phase"), Some(name)) = (event["type"].as_str(), event["ticket"].as_str()) else {
            return;
        };
        let place = *self.places.entry(name.into()).or_insert(self.all.len());
        if place == self.all.len() {
            self.all.push(TicketLine { name: name.into(), ..TicketLine::default() });
        }
        let line = &mut self.all[place];
        line.phase = event["to"].as_str().and_then(Phase::named).unwrap_or(line.phase);
        line.detail = event["detail"].as_str().unwrap_or_default().into();
        if (Phase::Designing..=Phase::Merging).contains(&line.phase) {
            self.active.insert(place);
        } else {
            self.active.remove(&place);
        }
    }

    fn rows(&self) -> impl Iterator<Item = Vec<String>> {
        let others = (0..self.all.len()).filter(|place| !self.active.contains(place));
        self.active.iter().copied().chain(others).map(|place| {
            let line = &self.all[place];
            vec![line.name.clone(), line.phase.to_string(), line.detail.clone()]
        })
    }
}

impl Watcher for RunLines {
    fn warn(&mut self, warning: &str) {
        output::note(&format!("robot-army: {warning}"));
    }

    fn begun(&mut self, run_id: &str) -> Result<()> {
        if self.is_detached {
            let document = json!({"run_id": run_id, "detached": true});
            Reply::new(document, String::new())?.print(true)?;
        }
        Ok(())
    }

    fn update(&mut self, ctx: &Ctx, run_id: &str, is_last: bool) -> Result<()> {
        let is_too_soon = self.last_update.is_some_and(|last| last.elapsed() < UPDATE_INTERVAL);
        if self.is_detached || (is_too_soon && !is_last) {
            return Ok(());
        }
        self.last_update = Some(Instant::now());
        match Size::of(io::stderr()) {
            Some(size) if io::stderr().is_terminal() => self.redraw(ctx, run_id, size),
            _ => self.print_phase_changes(ctx, run_id),
        }
    }
}
