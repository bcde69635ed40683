//! A preparer: the `ra-dispatch prepare` process that starts one item. It prints one byte once the
//! item has its slot, or cannot have one, and its report at the end.

use std::process::Child;

use anyhow::Result;

use crate::model::fault::Fault;
use crate::model::id::ItemId;
use crate::model::item::{Item, Start};
use crate::ops::{Ctx, Report, start};

/// A preparer's whole work. Losing the slot to another copy, or to a cap, is no error. Nor is a
/// start that comes to nothing, since the item then says why.
pub fn prepare(ctx: &Ctx, id: ItemId, on_slot: &dyn Fn()) -> Result<()> {
    let item = ctx.store.item(id)?;
    let how = if item.awaits_fix() { Start::Fix } else { Start::Queued };
    ctx.for_item("dispatch.error", &item, |ctx| match start::start(ctx, &item, how, on_slot) {
        Err(error) if Fault::of(&error).is_none() => Err(error),
        _ => Ok(()),
    })
}

/// A preparer, as its dispatcher sees it.
pub struct Preparer {
    item: Item,
    child: Child,
}

impl Preparer {
    /// Returns once it has printed its byte, or has died.
    pub(super) fn start(ctx: &Ctx, item: Item) -> Result<Preparer> {
        let child =
            ctx.start_sibling("ra-dispatch", &["prepare", &item.id.to_string(), "--json"])?;
        Ok(Preparer { item, child })
    }

    pub fn has_ended(&mut self) -> bool {
        !matches!(self.child.try_wait(), Ok(None))
    }

    /// Waits for it, and adds its report to ours.
    pub fn finish(self, ctx: &Ctx) -> Result<()> {
        let output = self.child.wait_with_output()?;
        let mut ours = ctx.report.borrow_mut();
        match serde_json::from_slice::<Report>(&output.stdout) {
            Ok(theirs) => {
                ours.changes.extend(theirs.changes);
                ours.warnings.extend(theirs.warnings);
                ours.errors.extend(theirs.errors);
            }
            Err(_) => ours.errors.push(format!(
                "preparing {} ended early ({}); the next reconcile puts it right",
                self.item, output.status
            )),
        }
        Ok(())
    }
}
