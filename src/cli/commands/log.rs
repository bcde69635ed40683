//! Reading the audit log.

use std::io::{BufWriter, Write};

use anyhow::Result;

use crate::audit::filter::{Entry, Filter};
use crate::audit::reader::Reader;
use crate::cli::call::Call;
use crate::cli::output::{self, Reply, Stdout};
use crate::cli::verb::{INCLUDE_SIMULATED, JSON, Opt, option};
use crate::model::text;
use crate::model::time::Time;

pub const SINCE: Opt = option("since", "D", "Only the last D, such as 30s, 10m, 2h or 1d");
pub const ITEM: Opt = option("item", "ID", "Only one item's records");
pub const LIMIT: Opt = option("limit", "N", "Only the newest N records");

pub fn log(call: &Call) -> Result<Reply> {
    let (filter, limit) = (filter(call)?, call.number(LIMIT)?);
    let folder = call.config()?.state.logs();
    let (mut reader, mut out) =
        (Reader::new(&folder, &filter), BufWriter::with_capacity(64 << 10, Stdout));
    let (as_json, mut left) = (call.has(JSON), limit.unwrap_or(usize::MAX));
    reader.forward(&mut reader.start(limit)?, false, &mut |entry| {
        let Some(fewer) = left.checked_sub(1) else { return Ok(()) };
        left = fewer;
        Ok(if as_json {
            writeln!(out, "{}", entry.line)
        } else {
            writeln!(out, "{}", line(entry))
        }?)
    })?;
    out.flush()?;
    if reader.damaged > 0 {
        output::note(&format!("robot-army: skipped {} unreadable line(s)", reader.damaged));
    }
    Ok(Reply::default())
}

fn filter(call: &Call) -> Result<Filter> {
    let item = |id: &str| {
        id.parse().or_else(|_| call.open().and_then(|ctx| Ok(call.view(&ctx).find(id)?.id)))
    };
    Ok(Filter {
        since: call.duration(SINCE)?.map(|ago| Time::now() - ago),
        item: call.value(ITEM).map(item).transpose()?,
        include_simulated: call.has(INCLUDE_SIMULATED),
        ..Filter::default()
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
