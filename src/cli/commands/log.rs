//! Reading the audit log.

use std::io::{BufWriter, Write};
use std::path::PathBuf;
use std::time::Duration;

use anyhow::Result;

use crate::audit::Component;
use crate::audit::filter::{Entry, Filter};
use crate::audit::reader::Reader;
use crate::cli::call::Call;
use crate::cli::output::{self, Reply, Stdout};
use crate::cli::verb::{INCLUDE_SIMULATED, JSON, Opt, flag, option};
use crate::model::text;
use crate::model::time::Time;

pub const SINCE: Opt = option("since", "D", "Only the last D, such as 30s, 10m, 2h or 1d");
pub const UNTIL: Opt = option("until", "D", "Leave out the last D");
pub const ITEM: Opt = option("item", "ID", "Only one item's records");
pub const ACTION: Opt = option("action", "PREFIX", "Only actions that begin with this");
pub const OUTCOME: Opt = option("outcome", "O", "Only this outcome: ok, error or pending");
pub const COMPONENT: Opt = option("component", "C", "Only this writer: daemon, cli or web");
pub const LIMIT: Opt = option("limit", "N", "Only the newest N records");
pub const UNPAIRED: Opt = flag("unpaired", "Only intents that have no outcome");
pub const FOLLOW: Opt = flag("follow", "Go on printing records as they come");
pub const DIR: Opt = option("dir", "DIR", "Read this folder of logs, with no config");

/// How many earlier records `--follow` begins with, unless it is told.
const RECENT: usize = 10;
const GLANCE: Duration = Duration::from_millis(200);

pub fn log(call: &Call) -> Result<Reply> {
    let (filter, follows) = (filter(call)?, call.has(FOLLOW));
    if follows && (call.has(UNPAIRED) || call.has(UNTIL)) {
        return Err(misuse!("--follow has no end, so it goes with neither --unpaired nor --until"));
    }
    let limit = call.number(LIMIT)?.or((follows && !call.has(SINCE)).then_some(RECENT));
    let (folder, as_json) = (folder(call)?, call.has(JSON));
    let mut reader = Reader::new(&folder, &filter);
    let mut out = BufWriter::with_capacity(64 << 10, Stdout);
    let print = |out: &mut dyn Write, entry: &Entry| {
        anyhow::Ok(if as_json {
            writeln!(out, "{}", entry.line)
        } else {
            writeln!(out, "{}", line(entry))
        }?)
    };
    let mut position = if call.has(UNPAIRED) { None } else { Some(reader.start(limit)?) };
    let mut left = limit.unwrap_or(usize::MAX);
    loop {
        match &mut position {
            None => reader.unpaired(left, &mut |entry| print(&mut out, entry))?,
            Some(position) => reader.forward(position, follows, &mut |entry| {
                // More may have been written since the start was found.
                let is_wanted = left > 0 || (follows && limit != Some(0));
                left = left.saturating_sub(1);
                if is_wanted { print(&mut out, entry) } else { Ok(()) }
            })?,
        }
        out.flush()?;
        if let damaged @ 1.. = std::mem::take(&mut reader.damaged) {
            output::note(&format!("robot-army: skipped {damaged} unreadable line(s)"));
        }
        if !follows {
            return Ok(Reply::default());
        }
        left = usize::MAX;
        std::thread::sleep(GLANCE);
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
    let item = |id: &str| match id.parse() {
        Ok(number) => Ok(number),
        Err(_) if call.has(DIR) => Err(misuse!("with --dir, --item takes an item's number")),
        Err(_) => call.open().and_then(|ctx| Ok(call.view(&ctx).find(id)?.id)),
    };
    Ok(Filter {
        since: call.duration(SINCE)?.map(|ago| Time::now() - ago),
        until: call.duration(UNTIL)?.map(|ago| Time::now() - ago),
        item: call.value(ITEM).map(item).transpose()?,
        action: call.value(ACTION).map(String::from),
        outcome: call.value(OUTCOME).map(String::from),
        component: call.choice::<Component>(COMPONENT)?.map(|component| component.to_string()),
        include_simulated: call.has(INCLUDE_SIMULATED),
    })
}

fn line(entry: &Entry) -> String {
    let id = entry.entity_id.as_str().map_or_else(|| entry.entity_id.to_string(), String::from);
    let parts = [
        entry.is_simulated().then(|| "[simulated]".into()),
        entry.entity_type.as_ref().map(|kind| format!("{kind}:{id}")),
        entry.target.clone(),
        entry
            .detail
            .as_object()
            .filter(|detail| !detail.is_empty())
            .map(|_| entry.detail.to_string()),
    ];
    let rest = parts.into_iter().flatten().collect::<Vec<_>>().join(" ");
    text::one_line(&format!(
        "{} {} {} [{}] {rest}",
        entry.ts.local(),
        entry.component,
        entry.action,
        entry.outcome
    ))
}
