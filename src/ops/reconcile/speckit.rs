//! Spec Kit phases.

use anyhow::Result;
use serde_json::json;

use super::Ctx;
use crate::audit::Record;
use crate::ports::speckit;

/// Notes how far each Spec Kit item has come, from the files in its worktree.
pub fn follow(ctx: &Ctx) -> Result<()> {
    for item in ctx.store.items(&super::IN_FLIGHT)? {
        let Some((checkout, known)) = item
            .checkout
            .as_ref()
            .and_then(|checkout| Some((checkout, checkout.speckit.as_ref()?)))
        else {
            continue;
        };
        let reached = speckit::reached(&checkout.path, &known.baseline)?;
        if let Some((step, feature)) = reached.as_ref().filter(|_| reached != known.reached) {
            let detail = json!({
                "from": known.reached.as_ref().map(|(step, _)| step),
                "to": step,
                "feature_dir": format!("specs/{feature}"),
            });
            ctx.log.event(Record::new("speckit.phase").item(item.id).with(detail))?;
            ctx.store.update_item(item.id, |item| {
                item.checkout
                    .iter_mut()
                    .flat_map(|checkout| &mut checkout.speckit)
                    .for_each(|known| known.reached = reached.clone())
            })?;
        }
    }
    Ok(())
}
