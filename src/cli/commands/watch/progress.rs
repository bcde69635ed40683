//! What `watch` shows while it waits. On a terminal, tool calls scroll by above a table that is
//! redrawn in place. Anywhere else, an item gets a line when its stage changes. Either way each
//! tool call is printed once.

use std::collections::HashMap;
use std::io::{self, IsTerminal, Write};
use std::time::{Duration, Instant};

use anyhow::Result;

use super::Frame;
use crate::cli::live::Region;
use crate::cli::output::Stdout;
use crate::cli::table::{self, or_dash};
use crate::model::id::ItemId;
use crate::model::item::Item;
use crate::model::time::brief;
use crate::model::{repo, text};
use crate::ports::Ports;
use crate::sys::terminal::Size;
use crate::view::View;
use crate::view::report::dollars;
use crate::view::watch::{LoggedCall, Snapshot, Stage, Totals};

const TOTALS_EVERY: Duration = Duration::from_secs(3);
const NAME_WIDTH: usize = 22;

pub struct Progress<'a> {
    view: &'a View<'a>,
    ports: &'a Ports,
    shown: HashMap<ItemId, Shown>,
    region: Region,
}

/// What has been shown of one item.
#[derive(Default)]
struct Shown {
    stage: Option<Stage>,
    printed_calls: usize,
    /// Its totals, and when they were worked out.
    totals: Option<(Totals, Instant)>,
}

impl<'a> Progress<'a> {
    pub fn new(view: &'a View<'a>, ports: &'a Ports) -> Progress<'a> {
        Progress { view, ports, shown: HashMap::new(), region: Region::default() }
    }

    pub fn draw(&mut self, frame: &Frame) -> Result<()> {
        let terminal = if io::stdout().is_terminal() { Size::of(io::stdout()) } else { None };
        let mut tool_calls = Vec::new();
        let mut rows = Vec::new();
        for item in &frame.items {
            let snapshot = self.view.snapshot(item)?;
            let shown = self.shown.entry(item.id).or_default();
            for tool_call in shown.take_new_calls(&snapshot, frame) {
                tool_calls.push(format!("{}  {tool_call}", item.reference));
            }
            let has_moved_on = shown.stage != Some(snapshot.stage);
            if has_moved_on {
                shown.stage = Some(snapshot.stage);
                shown.totals = None;
            }
            let stays_in_table = frame.is_named || !item.state.is_finished();
            if has_moved_on || (terminal.is_some() && stays_in_table) {
                rows.push(Row::new(item, snapshot, self.totals(item)?));
            }
        }
        match terminal {
            Some(size) => {
                // The summary takes the place of the last table.
                let table = if frame.is_last { Vec::new() } else { table_of(rows) };
                self.region.draw(&mut Stdout, size, &tool_calls, &table)?;
            }
            None => {
                for line in tool_calls.into_iter().chain(rows.into_iter().map(Row::line)) {
                    writeln!(Stdout, "{}", text::one_line(&line))?;
                }
            }
        }
        Ok(())
    }

    /// They are slow to work out, so they may be a few seconds old.
    fn totals(&mut self, item: &Item) -> Result<Totals> {
        let shown = self.shown.entry(item.id).or_default();
        if let Some((totals, at)) = shown.totals
            && at.elapsed() < TOTALS_EVERY
        {
            return Ok(totals);
        }
        let totals = self.view.totals(item, self.ports)?;
        shown.totals = Some((totals, Instant::now()));
        Ok(totals)
    }
}

impl Shown {
    /// The tool calls to print now. An edit is held back while its count may still grow.
    fn take_new_calls<'s>(&mut self, snapshot: &'s Snapshot, frame: &Frame) -> &'s [LoggedCall] {
        let calls = &snapshot.tool_calls;
        let is_new_session = self.printed_calls > calls.len();
        let start = if is_new_session { 0 } else { self.printed_calls };
        let holds_last_back = !frame.is_last && snapshot.is_editing();
        let complete = calls.len() - usize::from(holds_last_back);
        self.printed_calls = complete.max(start);
        &calls[start..self.printed_calls]
    }
}

struct Row {
    name: String,
    stage: String,
    in_stage: String,
    quiet: String,
    commits: String,
    cost: String,
    latest: String,
}

impl Row {
    fn new(item: &Item, snapshot: Snapshot, totals: Totals) -> Row {
        let (_, repo_name) = repo::owner_and_name(&item.repo_key);
        let whole_seconds = |time: Duration| brief(Duration::from_secs(time.as_secs()));
        Row {
            name: table::fit(&format!("{repo_name}#{}", item.reference), NAME_WIDTH),
            stage: snapshot.stage.to_string(),
            in_stage: whole_seconds(snapshot.in_stage),
            quiet: or_dash(snapshot.quiet_for.map(whole_seconds)),
            commits: or_dash(totals.commits),
            cost: dollars(totals.cost_usd),
            latest: snapshot.latest.unwrap_or_default(),
        }
    }

    fn line(self) -> String {
        let Row { name, stage, in_stage, quiet, commits, cost, latest } = self;
        format!(
            "{name} {stage} for {in_stage}, quiet {quiet}, commits {commits}, cost {cost}  {latest}"
        )
    }
}

fn table_of(rows: Vec<Row>) -> Vec<String> {
    let headings = ["ITEM", "PHASE", "FOR", "QUIET", "COMMITS", "COST", "LATEST"];
    let mut cells = vec![headings.map(String::from).to_vec()];
    for Row { name, stage, in_stage, quiet, commits, cost, latest } in rows {
        cells.push(vec![name, stage, in_stage, quiet, commits, cost, latest]);
    }
    table::align(cells)
}
