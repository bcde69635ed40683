//! Starting what is queued.
//!
//! The pass picks items and starts one preparer process for each. A preparer takes its item's lock
//! and claims it, checking the caps again inside that transaction, and the pass goes on to the next
//! only then. So the order holds, no claim is ever without a held lock, and slow work overlaps.

mod checkout;
mod launch;
pub mod prompt;
pub mod start;
pub(super) mod steps;

use std::collections::HashMap;
use std::io::Read;
use std::process::{Child, Stdio};

use anyhow::{Context, Result};
use serde_json::json;

use super::pass::Pass;
use super::{Ctx, Report, outbox};
use crate::audit::Record;
use crate::model::build::{Mode, Role};
use crate::model::item::{HoldReason, Item, State};
use crate::model::queue::{Hold, Place};
use crate::ports::host;

/// Unless `wait`, it returns as soon as the items are claimed.
pub fn dispatch(ctx: &Ctx, wait: bool) -> Result<()> {
    let preparers = Pass::Dispatch.alone(ctx, || claim(ctx, None, usize::MAX))?;
    if wait {
        preparers.into_iter().try_for_each(|preparer| preparer.finish(ctx))?;
    }
    outbox::deliver(ctx, false).map(drop)
}

/// Starts a preparer for each of the first `most` items that may start now: those of that `go`, or
/// of none.
pub(super) fn claim(ctx: &Ctx, run_id: Option<&str>, most: usize) -> Result<Vec<Preparer>> {
    note_missing_programs(ctx)?;
    let queue = ctx.view().queue_of(run_id)?;
    if run_id.is_none() {
        note_hold(ctx, &queue)?;
    }
    let queued = queue
        .into_iter()
        .filter(|place| place.may_start && !place.item.is_set_back_by(Hold::NoAgent));
    let fixes = if run_id.is_none() { ctx.view().due_fixes()? } else { Vec::new() };
    fixes
        .into_iter()
        .chain(queued.map(|place| place.item))
        .take(most)
        .map(|item| Preparer::start(ctx, item))
        .collect()
}

/// What the item's session needs and this process cannot find. One builder of several is enough.
fn missing_program(ctx: &Ctx, item: &Item, mode: Mode) -> Result<Option<String>> {
    let settings = ctx.config.of(&item.repo_key);
    let names = match mode {
        Mode::Interactive => vec![settings.worker.agent.clone()],
        Mode::Unattended => {
            ctx.view().cast(item, Role::Build)?.into_iter().map(|agent| agent.name).collect()
        }
    };
    let lack = |name: &String| {
        let spec = ctx.config.agent(name, settings);
        ctx.ports.spawner().locate_agent(Some(&item.repo_key), &spec).err()
    };
    Ok(names
        .iter()
        .map(lack)
        .collect::<Option<Vec<_>>>()
        .map(|lacks| lacks.join("; "))
        .or(host::lack(&settings.worker.host)?))
}

/// It is stored, because only the dispatcher knows its own PATH.
fn note_missing_programs(ctx: &Ctx) -> Result<()> {
    let mut known = HashMap::new();
    for item in ctx.store.items(&[State::Ready])? {
        let key = (item.repo_key.clone(), ctx.view().mode_of(&item)?);
        if !known.contains_key(&key) {
            known.insert(key.clone(), missing_program(ctx, &item, key.1)?);
        }
        let wanted = known[&key].clone().map(|reason| HoldReason { hold: Hold::NoAgent, reason });
        if !item.is_set_back_by(Hold::ClaimedElsewhere)
            && wanted != item.setback.clone().filter(|setback| setback.hold == Hold::NoAgent)
        {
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
        Some((id, HoldReason { hold, reason })) => Record::new("dispatch.at_capacity")
            .with(json!({"item_id": id, "reason": hold, "detail": reason, "queued": queue.len()})),
        None => Record::new("dispatch.hold_ended"),
    })
}

/// A running `ra-dispatch prepare`. It prints one byte once it has claimed, and its report at the
/// end.
pub(super) struct Preparer {
    item: Item,
    child: Child,
}

impl Preparer {
    fn start(ctx: &Ctx, item: Item) -> Result<Preparer> {
        let mut command =
            ctx.sibling("ra-dispatch", &["prepare", &item.id.to_string(), "--json"])?;
        let mut child =
            command.stdout(Stdio::piped()).spawn().context("cannot start ra-dispatch")?;
        child.stdout.as_mut().map(|report| report.read(&mut [0])).transpose()?;
        Ok(Preparer { item, child })
    }

    pub fn has_ended(&mut self) -> bool {
        !matches!(self.child.try_wait(), Ok(None))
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
