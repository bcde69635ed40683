//! Finding out, before an item takes a slot, that its agent, its host or its sandbox is missing. The
//! answer is stored with the item and as a trouble, because only the dispatcher knows its own PATH.

use std::collections::HashMap;
use std::collections::hash_map::Entry;

use anyhow::Result;

use crate::model::build::{Mode, Role};
use crate::model::hold::Hold;
use crate::model::item::Item;
use crate::model::item::change::StartChange;
use crate::model::trouble::{Cause, Part, Problem};
use crate::ops::{Ctx, queue, trouble};
use crate::ports::host;
use crate::schedule::agents::{Assignment, interactive_agent};

pub fn note_missing(ctx: &Ctx) -> Result<()> {
    let mut by_needs = HashMap::new();
    for item in ctx.store.leaders()? {
        if item.is_set_back_by(Hold::ClaimedElsewhere) {
            continue;
        }
        let mode = queue::mode_of(ctx, &item)?;
        let needs = (item.repo_key.clone(), mode, item.build.choices.agent.clone());
        let missing = match by_needs.entry(needs) {
            Entry::Occupied(known) => known.into_mut(),
            Entry::Vacant(new) => new.insert(missing_program(ctx, &item, mode)?),
        };
        let reason = missing.as_ref().map(|problem| &problem.message);
        let noted = item.setback.as_ref().filter(|setback| setback.hold == Hold::NoAgent);
        if reason != noted.map(|setback| &setback.reason) {
            note_on_group(ctx, &item, reason.map(String::as_str))?;
        }
    }
    let problems: Vec<Problem> = by_needs.into_values().flatten().collect();
    update_troubles(ctx, problems)
}

fn update_troubles(ctx: &Ctx, problems: Vec<Problem>) -> Result<()> {
    for known in ctx.store.own_troubles()? {
        let lasts = problems.iter().any(|problem| problem.subject == known.subject);
        if known.subject.part == Part::Program && !lasts {
            trouble::end(ctx, &known.subject, "no queued item lacks it any more")?;
        }
    }
    for problem in problems {
        if ctx.store.trouble(&problem.subject)?.is_none() {
            trouble::raise(ctx, problem)?;
        }
    }
    Ok(())
}

fn note_on_group(ctx: &Ctx, leader: &Item, missing: Option<&str>) -> Result<()> {
    ctx.store.write(|| {
        // One that has changed since may be in another group, which the next pass judges.
        if ctx.store.item(leader.id)? != *leader {
            return Ok(());
        }
        for item in ctx.store.group_led_by(leader)? {
            let change = match missing {
                Some(reason) => StartChange::ProgramMissing(reason.into()),
                None => StartChange::ProgramFound,
            };
            ctx.store.change_item(item.id, change)?;
        }
        Ok(())
    })
}

/// What the item's session needs and this process cannot find. One builder of several is enough.
fn missing_program(ctx: &Ctx, item: &Item, mode: Mode) -> Result<Option<Problem>> {
    if let Some(problem) = ctx.ports.spawner().lack_of_sandbox(&item.repo_key) {
        return Ok(Some(problem));
    }
    let settings = ctx.config.of(&item.repo_key);
    let agents = match mode {
        Mode::Interactive => vec![interactive_agent(&ctx.config, item).clone()],
        Mode::Unattended => {
            let builders = queue::candidates(ctx, Assignment::of(item), Role::Build)?;
            builders.into_iter().map(|agent| agent.name).collect()
        }
    };
    let lack_of =
        |name: &str, reason| Problem::new(Part::Program.of(name), Cause::MissingBinary, reason);
    let host = &settings.worker.host;
    let mut reasons = Vec::new();
    for name in &agents {
        let spec = ctx.config.agent(name, settings);
        match ctx.ports.spawner().locate_agent(Some(&item.repo_key), &spec) {
            Ok(_) => return Ok(host::lack(host)?.map(|reason| lack_of(host, reason))),
            Err(reason) => reasons.push(reason),
        }
    }
    Ok(Some(lack_of(&agents.join(", "), reasons.join("; "))))
}
