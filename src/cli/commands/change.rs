//! The verbs that show an item's work, and the one that lands it.

use std::io::{self, IsTerminal};

use anyhow::Result;
use serde_json::json;

use super::on_each_item;
use crate::cli::call::Call;
use crate::cli::output::{Reply, note};
use crate::cli::pager;
use crate::cli::verb::{JSON, Opt, flag, option};
use crate::model::diff::{self, FileDiff};
use crate::ops::control::land::{self, Order};
use crate::ops::workspace::diff::{Work, has_worktree, no_worktree};
use crate::sys::env;

pub const STAT: Opt = flag("stat", "Only the files, with their counts of lines");
pub const MERGE: Opt = flag("merge", "Merge into the base, and open no pull request");
pub const CHANGE: Opt = option("change", "C", "Only if the change still has this id");

pub fn diff(call: &Call) -> Result<Reply> {
    let ctx = call.open()?;
    let item = call.item(&ctx)?;
    let work = Work::required(&ctx, &item)?;
    if call.has(JSON) {
        let change = work.diff()?;
        let mut document = serde_json::to_value(&change)?;
        if !call.has(STAT) {
            document["patch"] = json!(patch(&change.files));
        }
        return Reply::new(document, String::new());
    }

    let files = work.files()?;
    if files.is_empty() {
        note(&format!("{item} changes nothing"));
        return Ok(Reply::default());
    }
    let mut text = if call.has(STAT) { diff::stat(&files) } else { patch(&files) };
    if !io::stdout().is_terminal() {
        return Ok(Reply { text, ..Reply::default() });
    }
    if !call.has(STAT) && env::var("NO_COLOR").is_none() {
        text = coloured(&text);
    }
    let pager = ctx.ports.git(&ctx.store.repo(&item.repo_key)?).pager()?;
    pager::show(&pager, &text)?;
    Ok(Reply::default())
}

fn patch(files: &[FileDiff]) -> String {
    files.iter().map(|file| file.patch.as_str()).collect()
}

/// In git's own colours.
fn coloured(patch: &str) -> String {
    let mut text = String::new();
    let mut is_in_hunk = false;
    for line in patch.lines() {
        is_in_hunk = line.starts_with('@') || (is_in_hunk && !line.starts_with("diff"));
        let colour = match line.chars().next() {
            _ if !is_in_hunk => "1",
            Some('@') => "36",
            Some('+') => "32",
            Some('-') => "31",
            _ => "",
        };
        text += &format!("\x1b[{colour}m{line}\x1b[m\n");
    }
    text
}

pub fn path(call: &Call) -> Result<Reply> {
    let ctx = call.open()?;
    let item = call.item(&ctx)?;
    match &item.checkout {
        Some(checkout) if has_worktree(checkout) => {
            Reply::new(json!({"path": checkout.path}), format!("{}\n", checkout.path.display()))
        }
        _ => Err(no_worktree(&ctx, &item)?),
    }
}

pub fn land(call: &Call) -> Result<Reply> {
    let order = Order {
        merge: call.has(MERGE),
        change: call.value(CHANGE),
        confirm: &|question| call.confirm(question),
        show: &note,
    };
    on_each_item(call, |ctx, item| land::land(ctx, item, &order))
}
