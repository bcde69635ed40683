//! Noting how far each Spec Kit item has come, from the files in its worktree.

use anyhow::Result;
use serde_json::json;

use crate::audit::Record;
use crate::model::item::State;
use crate::model::item::change::CheckoutChange;
use crate::ops::Ctx;
use crate::ports::speckit;

pub fn note_progress(ctx: &Ctx) -> Result<()> {
    for item in ctx.store.items(&State::IN_FLIGHT)? {
        let Some(checkout) = &item.checkout else { continue };
        let Some(known) = &checkout.speckit else { continue };
        let reached = speckit::reached(&checkout.path, &known.baseline)?;
        if reached == known.reached {
            continue;
        }
        let Some((step, feature)) = reached else { continue };
        let detail = json!({
            "from": known.reached.as_ref().map(|(step, _)| step),
            "to": step,
            "feature_dir": format!("specs/{feature}"),
        });
        ctx.log.event(Record::new("speckit.phase").item(item.id).with(detail))?;
        ctx.store.change_item(item.id, CheckoutChange::SpecKitReached(step, feature))?;
    }
    Ok(())
}
