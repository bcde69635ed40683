//! Starting what is queued.
//!
//! The pass picks items and starts one preparer process for each. A preparer takes its item's lock
//! and claims it, checking the caps again inside that transaction, and the pass goes on to the next
//! only then. So the order holds, no claim is ever without a held lock, and slow work overlaps.

mod checkout;
mod launch;
pub mod prompt;
pub mod start;
mod steps;

use std::collections::HashMap;
use std::io::Read;
use std::process::{Child, Stdio};

use anyhow::{Context, Result};
use serde_json::json;

use super::pass::Pass;
use super::{Ctx, Report, outbox};
use crate::audit::Record;
use crate::model::item::{Item, Setback, State};
use crate::model::names::Named;
use crate::model::queue::{Hold, Place};
use crate::ports::environment::Environment;
use crate::ports::{agent, host, systemd};
use crate::sys::{env, process};

/// Unless `wait`, it returns as soon as the items are claimed.
pub fn dispatch(ctx: &Ctx, wait: bool) -> Result<()> {
    let preparers = Pass::Dispatch.alone(ctx, || claim(ctx, &|_| true))?;
    if wait {
        preparers.into_iter().try_for_each(|preparer| preparer.finish(ctx))?;
    }
    outbox::deliver(ctx, false).map(drop)
}

/// Starts a preparer for each wanted item that may start now.
pub(super) fn claim(ctx: &Ctx, is_wanted: &dyn Fn(&Item) -> bool) -> Result<Vec<Preparer>> {
    note_missing_programs(ctx)?;
    let queue = ctx.view().queue()?;
    note_hold(ctx, &queue)?;
    let is_equipped =
        |item: &Item| item.setback.as_ref().is_none_or(|setback| setback.hold != Hold::NoAgent);
    let items = queue.into_iter().filter(|place| place.may_start).map(|place| place.item);
    items
        .filter(|item| is_equipped(item) && is_wanted(item))
        .map(|item| Preparer::start(ctx, item))
        .collect()
}

/// What this repository's sessions need and this process cannot find.
fn missing_program(ctx: &Ctx, repo_key: &str) -> Result<Option<String>> {
    let settings = ctx.config.of(repo_key);
    let spec = ctx.config.agent(&settings.worker.agent, settings);
    let mut environment = Environment::for_repo(&ctx.config, repo_key);
    environment.add(&spec.section.env);
    Ok(agent::locate(&spec, &environment).err().or(host::lack(&settings.worker.host)?))
}

/// It is stored, because only the dispatcher knows its own PATH.
fn note_missing_programs(ctx: &Ctx) -> Result<()> {
    let mut known = HashMap::new();
    for item in ctx.store.items(&[State::Ready])? {
        if !known.contains_key(&item.repo_key) {
            known.insert(item.repo_key.clone(), missing_program(ctx, &item.repo_key)?);
        }
        let wanted =
            known[&item.repo_key].clone().map(|reason| Setback { hold: Hold::NoAgent, reason });
        if wanted != item.setback.clone().filter(|setback| setback.hold == Hold::NoAgent) {
            ctx.store.update_item(item.id, |item| item.setback = wanted)?;
        }
    }
    Ok(())
}

/// Logs what holds the head of the queue when that changes, rather than on every pass.
fn note_hold(ctx: &Ctx, queue: &[Place]) -> Result<()> {
    let held = queue.iter().find_map(|place| Some((place.item.id, place.hold.as_ref()?)));
    let signature = held.map(|(id, setback)| (id, setback.hold));
    if ctx.store.note("dispatch", "hold")?.flatten() == signature {
        return Ok(());
    }
    ctx.store.set_note("dispatch", "hold", &signature)?;
    ctx.log.event(match held {
        Some((id, Setback { hold, reason })) => Record::new("dispatch.at_capacity")
            .with(json!({"item_id": id, "reason": hold, "detail": reason, "queued": queue.len()})),
        None => Record::new("dispatch.hold_ended"),
    })
}

/// A running `ra-dispatch prepare`. It prints one byte once it has claimed, and its report at the end.
pub(super) struct Preparer {
    item: Item,
    child: Child,
}

impl Preparer {
    fn start(ctx: &Ctx, item: Item) -> Result<Preparer> {
        let mut command = systemd::independent(&env::sibling("ra-dispatch")?);
        command
            .args([
                "prepare",
                &item.id.to_string(),
                "--json",
                "--effect-level",
                item.level.name(),
                "--config",
            ])
            .arg(&ctx.config.file);
        let spawned = process::detach(&mut command)
            .stdin(Stdio::null())
            .stdout(Stdio::piped())
            .stderr(Stdio::null())
            .spawn();
        let mut child = spawned.context("cannot start ra-dispatch")?;
        child.stdout.as_mut().map(|report| report.read(&mut [0])).transpose()?;
        Ok(Preparer { item, child })
    }

    pub fn finish(self, ctx: &Ctx) -> Result<()> {
        let output = self.child.wait_with_output()?;
        let theirs: Report = serde_json::from_slice(&output.stdout).unwrap_or_else(|_| Report {
            errors: vec![format!(
                "preparing {} ended early ({}); the next reconcile puts it right",
                self.item, output.status
            )],
            ..Report::default()
        });
        let mut ours = ctx.report.borrow_mut();
        ours.changes.extend(theirs.changes);
        ours.warnings.extend(theirs.warnings);
        ours.errors.extend(theirs.errors);
        Ok(())
    }
}
