//! `watch`: what is at work, until nothing is. It changes nothing.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::io::{self, IsTerminal, Write};
use std::time::{Duration, Instant};

use anyhow::Result;
use serde_json::{Value, json};

use crate::cli::call::Call;
use crate::cli::live::Region;
use crate::cli::output::{Reply, Stdout};
use crate::cli::table::{self, or_dash};
use crate::cli::verb::{JSON, Opt, flag};
use crate::model::item::{Item, ItemId, State};
use crate::model::time::{Time, span};
use crate::model::{repo, text};
use crate::ops::Ctx;
use crate::sys::signals::{STOPS, Signals};
use crate::sys::terminal::Size;
use crate::view::View;
use crate::view::report::dollars;
use crate::view::watch::{Snapshot, Totals};

pub const EVENTS: Opt = flag("events", "Print the runs' events, a line each");

const GLANCE: Duration = Duration::from_millis(250);
const TOTALS_EVERY: Duration = Duration::from_secs(3);
const SLOWEST_SHOWN: usize = 5;

struct Watch<'a> {
    ctx: &'a Ctx,
    view: View<'a>,
    only: Option<ItemId>,
    /// Each item that has been seen: its phase then, and how many of its deeds have been printed.
    seen: BTreeMap<ItemId, (String, usize)>,
    totals: HashMap<ItemId, (Instant, Totals)>,
    /// How far each run's events have been read.
    runs: BTreeMap<String, u64>,
    region: Region,
}

pub fn watch(call: &Call) -> Result<Reply> {
    let ctx = &call.open()?;
    let only = call.operand(0).map(|_| call.item(ctx)).transpose()?.map(|item| item.id);
    let mut watch = Watch {
        ctx,
        view: call.view(ctx),
        only,
        seen: BTreeMap::new(),
        totals: HashMap::new(),
        runs: BTreeMap::new(),
        region: Region::default(),
    };
    let signals = Signals::catch(&STOPS)?;
    loop {
        let (items, goes_on) = watch.items()?;
        if call.has(EVENTS) {
            watch.print_events(call.has(JSON))?;
        } else if !call.has(JSON) {
            watch.draw(&items, goes_on)?;
        }
        if !goes_on {
            return if call.has(EVENTS) { Ok(Reply::default()) } else { watch.summary() };
        }
        signals.nap(GLANCE)?;
        if signals.take_stop().is_some() {
            return Ok(Reply::default());
        }
    }
}

impl Watch<'_> {
    /// Those to show, and whether there is more to come. With nothing at work, they are the last
    /// run's.
    fn items(&mut self) -> Result<(Vec<Item>, bool)> {
        let store = self.view.store;
        let (working, ready) =
            store.read(|| Ok((self.view.at_work()?, store.items(&[State::Ready])?)))?;
        let is_watched = |item: &&Item| self.only.is_none_or(|id| id == item.id);
        let mut ids: BTreeSet<ItemId> =
            working.iter().filter(is_watched).map(|item| item.id).collect();
        let mut goes_on = !ids.is_empty();
        for item in ready.iter().filter(is_watched).take(20) {
            goes_on = goes_on || self.view.is_imminent(item)?;
        }
        ids.extend(self.seen.keys().copied().chain(self.only));
        if ids.is_empty()
            && !goes_on
            && let Some(run) =
                self.view.last_run()?.map(|id| self.view.run(&id)).transpose()?.flatten()
        {
            ids.extend(
                run.tickets
                    .values()
                    .map(|ticket| ticket.item_id)
                    .filter(|id| store.item(*id).is_ok()),
            );
        }
        let items = ids.into_iter().map(|id| store.item(id)).collect::<Result<Vec<_>>>()?;
        for item in &items {
            self.seen.entry(item.id).or_default();
            goes_on |= self.only.is_none() && self.view.live_run(item)?.is_some();
            if let Some(run) = &item.build.run {
                self.runs.entry(run.id.clone()).or_default();
            }
        }
        Ok((items, goes_on))
    }

    fn totals(&mut self, item: &Item) -> Result<Totals> {
        let known = self.totals.get(&item.id).copied();
        if let Some((_, totals)) = known.filter(|(at, _)| at.elapsed() < TOTALS_EVERY) {
            return Ok(totals);
        }
        let totals = self.view.totals(item, &self.ctx.ports)?;
        self.totals.insert(item.id, (Instant::now(), totals));
        Ok(totals)
    }

    /// A deed is printed once it is over, since an edit's count may still grow.
    fn draw(&mut self, items: &[Item], goes_on: bool) -> Result<()> {
        let (mut history, mut rows) = (Vec::new(), Vec::new());
        let size = Size::of(io::stdout()).filter(|_| io::stdout().is_terminal());
        for item in items {
            let snapshot = self.view.snapshot(item)?;
            let (phase, printed) =
                self.seen.insert(item.id, Default::default()).unwrap_or_default();
            let is_editing = goes_on
                && snapshot
                    .tool_calls
                    .last()
                    .is_some_and(|tool_call| tool_call.starts_with("edit "))
                && matches!(snapshot.phase.as_str(), "building" | "fixing");
            let over = snapshot.tool_calls.len() - usize::from(is_editing);
            let printed = if printed > snapshot.tool_calls.len() { 0 } else { printed };
            history.extend(
                snapshot
                    .tool_calls
                    .iter()
                    .take(over)
                    .skip(printed)
                    .map(|tool_call| format!("{}  {tool_call}", item.reference)),
            );
            let is_news = phase != snapshot.phase;
            self.seen.insert(item.id, (snapshot.phase.clone(), over.max(printed)));
            if is_news {
                self.totals.remove(&item.id);
            }
            if (size.is_some() && (self.only.is_some() || !item.state.is_finished())) || is_news {
                rows.push(row(item, &snapshot, self.totals(item)?));
            }
        }
        let Some(size) = size else {
            let facts = |row: Vec<String>| {
                format!(
                    "{} {} for {}, quiet {}, commits {}, cost {}  {}",
                    row[0], row[1], row[2], row[3], row[4], row[5], row[6]
                )
            };
            return history
                .into_iter()
                .chain(rows.into_iter().map(facts))
                .try_for_each(|line| Ok(writeln!(Stdout, "{}", text::one_line(&line))?));
        };
        let heading =
            ["ITEM", "PHASE", "FOR", "QUIET", "COMMITS", "COST", "LATEST"].map(String::from).into();
        Ok(self.region.draw(
            &mut Stdout,
            size,
            &history,
            &if goes_on { table::align([heading].into_iter().chain(rows)) } else { Vec::new() },
        )?)
    }

    fn print_events(&mut self, as_json: bool) -> Result<()> {
        let only = self.only.map(|id| self.view.store.item(id)).transpose()?;
        for (run_id, offset) in &mut self.runs {
            for event in self.view.events(run_id, offset)? {
                if only.as_ref().is_none_or(|item| {
                    event["ticket"] == item.reference
                        || event["ticket"] == item.to_string()
                        || event["type"] == "report"
                }) {
                    writeln!(
                        Stdout,
                        "{}",
                        if as_json { event.to_string() } else { event_line(&event) }
                    )?;
                }
            }
        }
        Ok(())
    }

    fn summary(&self) -> Result<Reply> {
        let mut outcomes = Vec::new();
        let mut checks = Vec::new();
        let mut phases = BTreeMap::new();
        for &id in self.seen.keys() {
            let item = self.view.store.item(id)?;
            let last = self
                .view
                .store
                .cycles_of(id)?
                .pop()
                .map(|cycle| self.view.cycle(cycle))
                .transpose()?;
            outcomes.push(format!(
                "{}: {}",
                item.reference,
                last.as_ref()
                    .filter(|_| item.state != State::Ready)
                    .map_or(item.state.to_string(), |view| view.outcome())
            ));
            checks.extend(last.as_ref().and_then(|view| view.cycle.is_green).map(|is_green| {
                format!("{} {}", item.reference, if is_green { "green" } else { "red" })
            }));
            last.iter()
                .flat_map(|view| &view.phase_seconds)
                .for_each(|(phase, seconds)| *phases.entry(*phase).or_insert(0.0) += seconds);
        }
        let mut slowest: Vec<_> = phases.into_iter().collect();
        slowest.sort_by(|a, b| b.1.total_cmp(&a.1));
        slowest.truncate(SLOWEST_SHOWN);
        let remaining = self.view.store.items(&[State::Ready])?.len();
        let pause = self.view.pause()?.map(|pause| format!("dispatch is paused: {}", pause.reason));
        let alerts: Vec<String> = self
            .view
            .anomalies(false)?
            .iter()
            .map(|anomaly| format!("{} {}", anomaly.kind, anomaly.entity_id))
            .chain(pause)
            .collect();
        let list = |all: &[String], joint: &str, none: &str| {
            Some(if all.is_empty() { none.into() } else { all.join(joint) })
        };
        let text = table::fields([
            ("outcome", list(&outcomes, "\n", "nothing is running")),
            ("checks", list(&checks, "\n", "-")),
            ("remaining", Some(format!("{remaining} queued"))),
            (
                "slowest",
                list(
                    &slowest
                        .iter()
                        .map(|(phase, seconds)| format!("{phase} {}", span(Some(*seconds))))
                        .collect::<Vec<_>>(),
                    "\n",
                    "-",
                ),
            ),
            ("alerts", list(&alerts, "\n", "none")),
        ]);
        Reply::new(
            json!({
                "outcomes": outcomes,
                "checks": checks,
                "remaining": remaining,
                "slowest": slowest,
                "alerts": alerts,
            }),
            text,
        )
    }
}

fn row(item: &Item, snapshot: &Snapshot, totals: Totals) -> Vec<String> {
    let seconds = |seconds: u64| crate::model::time::brief(Duration::from_secs(seconds));
    let name =
        table::fit(&format!("{}#{}", repo::owner_and_name(&item.repo_key).1, item.reference), 22);
    vec![
        name,
        snapshot.phase.clone(),
        seconds(snapshot.in_phase_seconds),
        or_dash(snapshot.quiet_seconds.map(seconds)),
        or_dash(totals.commits),
        dollars(totals.cost_usd),
        snapshot.latest.clone().unwrap_or_default(),
    ]
}

fn event_line(event: &Value) -> String {
    let time = event["ts"].as_str().and_then(Time::parse).map(Time::local).unwrap_or_default();
    let words = ["type", "ticket", "to", "model", "detail", "error"]
        .iter()
        .filter_map(|name| event[name].as_str().map(String::from));
    let busy = event["pools"]
        .as_object()
        .into_iter()
        .flatten()
        .map(|(agent, pool)| format!("{agent} {} in flight", pool["inFlight"]));
    text::one_line(&format!("{time} {}", words.chain(busy).collect::<Vec<_>>().join(" ")))
}
