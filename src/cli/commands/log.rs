//! `log`: prints the audit log's records, oldest first. They are written out as they are read, so a
//! log of any size takes little memory. With `--json` each is the very line that was stored.

use std::io::{BufWriter, Write};
use std::path::PathBuf;
use std::time::Duration;

use anyhow::Result;

use crate::audit::filter::{Entry, Filter};
use crate::audit::reader::Reader;
use crate::audit::{Component, Outcome};
use crate::cli::call::Call;
use crate::cli::output::{self, Reply, Stdout};
use crate::cli::verb::{INCLUDE_SIMULATED, JSON, Opt, flag, option};
use crate::model::id::ItemId;
use crate::model::text;
use crate::model::time::Time;

pub const SINCE: Opt = option("since", "D", "Only the last D, such as 30s, 10m, 2h or 1d");
pub const UNTIL: Opt = option("until", "D", "Leave out the last D");
pub const ITEM: Opt = option("item", "ID", "Only one item's records");
pub const ACTION: Opt = option("action", "PREFIX", "Only actions that begin with this");
pub const OUTCOME: Opt = option("outcome", "O", "Only this outcome: ok, error or pending");
pub const COMPONENT: Opt = option("component", "C", "Only this writer: daemon, cli or web");
pub const LIMIT: Opt = option("limit", "N", "Only the newest N records");
pub const FAILURES: Opt = flag("failures", "Only errors, and agents, gates and items that failed");
pub const UNPAIRED: Opt = flag("unpaired", "Only intents that have no outcome");
pub const FOLLOW: Opt = flag("follow", "Go on printing records as they come");
pub const DIR: Opt = option("dir", "DIR", "Read this folder of logs, with no config");

/// How many earlier records `--follow` begins with, unless it is told.
const RECENT: usize = 10;
const POLL_INTERVAL: Duration = Duration::from_millis(200);

pub fn log(call: &Call) -> Result<Reply> {
    let filter = filter(call)?;
    let follows = call.has(FOLLOW);
    if follows && (call.has(UNPAIRED) || call.has(UNTIL)) {
        return Err(misuse!("--follow has no end, so it goes with neither --unpaired nor --until"));
    }
    let usual_limit = (follows && !call.has(SINCE)).then_some(RECENT);
    let limit = call.number(LIMIT)?.or(usual_limit);
    let folder = folder(call)?;
    let mut reader = Reader::new(&folder, &filter);
    let mut printer =
        Printer { out: BufWriter::with_capacity(64 << 10, Stdout), as_json: call.has(JSON) };
    if follows {
        follow(&mut reader, &mut printer, limit)?;
    } else if call.has(UNPAIRED) {
        reader.unpaired(limit.unwrap_or(usize::MAX), &mut |entry| printer.print(entry))?;
    } else {
        print_newest(&mut reader, &mut printer, limit)?;
    }
    printer.flush(&mut reader)?;
    Ok(Reply::default())
}

struct Printer {
    out: BufWriter<Stdout>,
    as_json: bool,
}

impl Printer {
    fn print(&mut self, entry: &Entry) -> Result<()> {
        if self.as_json {
            writeln!(self.out, "{}", entry.line)?;
        } else {
            writeln!(self.out, "{}", line(entry))?;
        }
        Ok(())
    }

    /// Also says how many lines the reader has skipped since the last flush.
    fn flush(&mut self, reader: &mut Reader) -> Result<()> {
        self.out.flush()?;
        let damaged = std::mem::take(&mut reader.damaged);
        if damaged > 0 {
            output::note(&format!("robot-army: skipped {damaged} unreadable line(s)"));
        }
        Ok(())
    }
}

fn print_newest(reader: &mut Reader, printer: &mut Printer, limit: Option<usize>) -> Result<()> {
    let mut position = reader.start(limit)?;
    // More may have been written since the start was found, so the limit is counted again.
    let mut left = limit.unwrap_or(usize::MAX);
    let is_growing = false;
    reader.forward(&mut position, is_growing, &mut |entry| {
        if left > 0 {
            left -= 1;
            printer.print(entry)?;
        }
        Ok(())
    })
}

/// Prints the newest `limit` records, and then each new one. It returns only with an error.
fn follow(reader: &mut Reader, printer: &mut Printer, limit: Option<usize>) -> Result<()> {
    let mut position = reader.start(limit)?;
    let is_growing = true;
    // With a limit of 0, what the first read finds is old, and is passed over.
    let mut prints = limit != Some(0);
    loop {
        reader.forward(&mut position, is_growing, &mut |entry| {
            if prints { printer.print(entry) } else { Ok(()) }
        })?;
        printer.flush(reader)?;
        prints = true;
        std::thread::sleep(POLL_INTERVAL);
    }
}

fn folder(call: &Call) -> Result<PathBuf> {
    match call.value(DIR).map(PathBuf::from) {
        Some(folder) if !folder.is_dir() => refuse!(
            NoSuchFolder,
            "{} is no folder; give the one that holds the audit-*.jsonl files",
            folder.display()
        ),
        Some(folder) => Ok(folder),
        None => Ok(call.config()?.state.logs()),
    }
}

fn filter(call: &Call) -> Result<Filter> {
    Ok(Filter {
        since: call.duration(SINCE)?.map(|ago| Time::now() - ago),
        until: call.duration(UNTIL)?.map(|ago| Time::now() - ago),
        item: item_id(call)?,
        action: call.value(ACTION).map(String::from),
        outcome: call.choice::<Outcome>(OUTCOME)?.map(|outcome| outcome.to_string()),
        component: call.choice::<Component>(COMPONENT)?.map(|component| component.to_string()),
        only_failures: call.has(FAILURES),
        include_simulated: call.has(INCLUDE_SIMULATED),
    })
}

/// The item that `--item` names. A number needs no database, so it may be one that is gone.
fn item_id(call: &Call) -> Result<Option<ItemId>> {
    let Some(name) = call.value(ITEM) else { return Ok(None) };
    if let Ok(id) = name.parse() {
        return Ok(Some(id));
    }
    if call.has(DIR) {
        return Err(misuse!("with --dir, --item takes an item's number"));
    }
    let ctx = call.open()?;
    Ok(Some(call.view(&ctx).find(name)?.id))
}

fn line(entry: &Entry) -> String {
    let mut parts = Vec::new();
    if entry.is_simulated() {
        parts.push("[simulated]".to_owned());
    }
    if let Some(kind) = &entry.entity_type {
        let id = entry.entity_id.as_str().map_or_else(|| entry.entity_id.to_string(), String::from);
        parts.push(format!("{kind}:{id}"));
    }
    if let Some(target) = &entry.target {
        parts.push(target.clone());
    }
    if entry.detail.as_object().is_some_and(|detail| !detail.is_empty()) {
        parts.push(entry.detail.to_string());
    }
    let Entry { ts, component, action, outcome, .. } = entry;
    text::one_line(&format!("{} {component} {action} [{outcome}] {}", ts.local(), parts.join(" ")))
}
