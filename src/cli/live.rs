//! Lines that are redrawn in place on a terminal, and printed as they change anywhere else.

use std::io::{self, IsTerminal, Write};
use std::time::{Duration, Instant};

use anyhow::Result;
use serde_json::json;

use super::output::{self, Reply};
use super::table;
use crate::model::build::Phase;
use crate::model::text;
use crate::ops::Ctx;
use crate::ops::build::go::Watcher;
use crate::sys::terminal::Size;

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
        let width = usize::from(size.columns).saturating_sub(1);
        let room = usize::from(size.rows).saturating_sub(2).max(1);
        let mut shown: Vec<String> =
            lines.iter().take(room).map(|line| table::fit(&text::clean(line), width)).collect();
        shown.extend((lines.len() > room).then(|| format!("… and {} more", lines.len() - room)));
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
            .map(|line| table::fit(&text::clean(line), width))
            .chain(shown.iter().cloned())
            .map(|line| line + "\x1b[K\n")
            .collect();
        self.drawn = shown;
        write!(out, "\r{up}{body}\x1b[J").and_then(|()| out.flush())
    }
}

/// A line on stderr for each item of a run.
pub struct RunLines {
    is_detached: bool,
    region: Region,
    /// How far the events have been printed.
    read: u64,
    last: Option<Instant>,
}

impl RunLines {
    pub fn new(is_detached: bool) -> RunLines {
        RunLines { is_detached, region: Region::default(), read: 0, last: None }
    }
}

impl Watcher for RunLines {
    fn warn(&mut self, warning: &str) {
        output::note(&format!("robot-army: {warning}"));
    }

    fn begun(&mut self, run_id: &str) -> Result<()> {
        if self.is_detached {
            Reply::new(json!({"run_id": run_id, "detached": true}), String::new())?.print(true)
        } else {
            Ok(())
        }
    }

    fn glance(&mut self, ctx: &Ctx, run_id: &str, is_last: bool) -> Result<()> {
        if self.is_detached
            || (!is_last
                && self.last.is_some_and(|last| last.elapsed() < Duration::from_millis(100)))
        {
            return Ok(());
        }
        self.last = Some(Instant::now());
        let Some(size) = Size::of(io::stderr()).filter(|_| io::stderr().is_terminal()) else {
            // Phases can be shorter than a glance, so a log of them comes from the events.
            for event in ctx
                .view()
                .events(run_id, &mut self.read)?
                .iter()
                .filter(|event| event["from"].is_string())
            {
                let word = |name: &str| {
                    event[name]
                        .as_str()
                        .unwrap_or_default()
                        .lines()
                        .next()
                        .unwrap_or_default()
                        .to_owned()
                };
                if event["to"].is_string() {
                    output::note(
                        format!("{:10} {:10} {}", word("ticket"), word("to"), word("detail"))
                            .trim_end(),
                    );
                }
            }
            return Ok(());
        };
        let mut tickets: Vec<_> =
            ctx.view().run(run_id)?.unwrap_or_default().tickets.into_iter().collect();
        tickets.sort_by_key(|(_, ticket)| {
            (
                !(Phase::Designing..=Phase::Merging).contains(&ticket.phase.unwrap_or_default()),
                ticket.item_id,
            )
        });
        let lines = table::align(tickets.into_iter().map(|(name, ticket)| {
            vec![
                name,
                ticket.phase.unwrap_or_default().to_string(),
                ticket.detail.unwrap_or_default(),
            ]
        }));
        Ok(self.region.draw(&mut io::stderr(), size, &[], &lines)?)
    }
}
