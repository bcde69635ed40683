//! The gates: what an item's change may touch, then the user's commands on exactly what is
//! committed.
//!
//! It needs a workspace and nothing else, so a pipeline and a verb can both call it. It calls no
//! agent, and leaves the worktree at the commit that it judged.

use anyhow::Result;
use serde_json::json;

use super::workspace::Workspace;
use crate::audit::Record;
use crate::model::backlog::{Backlog, Row, Status};
use crate::model::build::change::Change;
use crate::model::build::{Complaint, ComplaintKind, Proof};
use crate::model::text;
use crate::ports::spawn::Finished;
use crate::ports::tracker::backlog;

const OUTPUT_KEPT: usize = 6000;

/// What can be told of the work without running anything.
pub struct Inspection {
    pub head: String,
    pub change: Change,
    /// The complaint, if it touches what it must not.
    pub forbidden: Option<Complaint>,
}

pub fn inspect(workspace: &Workspace) -> Result<Inspection> {
    let change = workspace.change()?;
    let head = workspace.git.head()?;
    let protect: Vec<_> = workspace.settings().build.protect.iter().map(|glob| &glob.0).collect();
    let forbidden = match change.forbidden_paths(&protect, &workspace.item.tags.scope) {
        Some(complaint) => Some(complaint),
        None => marks_other_rows(workspace, &change, &head)?,
    };
    Ok(Inspection { head, change, forbidden })
}

/// The first complaint about the inspected work. If there is none, `proof` says that it passed.
pub fn judge(
    workspace: &Workspace,
    work: &Inspection,
    proof: &mut Proof,
) -> Result<Option<Complaint>> {
    let complaint = match &work.forbidden {
        Some(complaint) => Some(complaint.clone()),
        None => run_commands(workspace, &work.head, proof)?,
    };
    if complaint.is_none() {
        proof.gated = Some(work.head.clone());
    }
    Ok(complaint)
}

/// Runs the user's gates on `head`, and gives the complaint of the first that fails. Ignored files
/// that an agent made are out of their sight, and whatever they change is dropped.
pub fn run_commands(
    workspace: &Workspace,
    head: &str,
    proof: &mut Proof,
) -> Result<Option<Complaint>> {
    let git = &workspace.git;
    if workspace.settings().build.gates.is_empty() {
        return Ok(None);
    }
    let mut agents_own = git.ignored()?;
    agents_own.retain(|path| !proof.provided.contains(path));
    git.set_aside(&agents_own)?;

    let complaint = first_failure(workspace)?;

    workspace.check_integrity()?;
    workspace.reset_to(head)?;
    // What the gates have built may stay for the next time, but for a file that is about to be
    // replaced by the agent's.
    proof.provided = git.ignored()?;
    proof
        .provided
        .retain(|path| !agents_own.contains(path) || workspace.checkout.path.join(path).is_dir());
    git.bring_back_ignored()?;
    Ok(complaint)
}

fn first_failure(workspace: &Workspace) -> Result<Option<Complaint>> {
    let ctx = workspace.ctx;
    for gate in &workspace.settings().build.gates {
        (workspace.show)(&format!("gate: {gate}"));
        let record = Record::new("build.gate").item(workspace.item.id).with(json!({"gate": gate}));
        let Finished { end, output } = ctx.log.act(record, |detail| {
            let session_id = workspace.session_id.as_deref();
            let finished = ctx.ports.spawner().run_gate(workspace.place(), session_id, gate)?;
            *detail = json!({"passed": finished.end.is_success(), "end": finished.end.to_string()});
            Ok(finished)
        })?;
        if !end.is_success() {
            let output = text::clean(&ctx.log.scrub(&output));
            let evidence = text::tail(output.trim(), OUTPUT_KEPT);
            (workspace.show)(evidence);
            let summary = format!("the gate `{}` {end}", text::one_line(gate));
            return Ok(Some(Complaint::new(ComplaintKind::Gate, summary).showing(evidence)));
        }
    }
    Ok(None)
}

/// Marking another row Done would release its dependants on the agent's word alone.
fn marks_other_rows(
    workspace: &Workspace,
    change: &Change,
    head: &str,
) -> Result<Option<Complaint>> {
    let Workspace { ctx, repo, item, .. } = workspace;
    let Some(file) = ctx.config.backlog(repo) else { return Ok(None) };
    if !change.paths.iter().any(|path| path == file) {
        return Ok(None);
    }
    let before =
        backlog::at_commit(&ctx.ports, repo, &workspace.upstream_base())?.unwrap_or_default();
    let after = backlog::at_commit(&ctx.ports, repo, head)?.unwrap_or_default();
    let others = newly_done(&before, &after).filter(|row| row.id != item.reference);
    let evidence: String = others.map(|row| format!("{}\n", row.id)).collect();
    if evidence.is_empty() {
        return Ok(None);
    }
    let summary = format!("the change marks other rows of {file} Done");
    Ok(Some(Complaint::new(ComplaintKind::Protect, summary).showing(evidence)))
}

fn newly_done<'a>(before: &'a Backlog, after: &'a Backlog) -> impl Iterator<Item = &'a Row> {
    let is_done = |row: &Row| row.status == Some(Status::Done);
    let was_open = move |row: &Row| before.row(&row.id).is_some_and(|old| !is_done(old));
    after.rows.iter().filter(move |row| is_done(row) && was_open(row))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_row_that_was_open_on_the_base_is_newly_done() {
        let before = Backlog::parse("- [ ] A-1: x\n- [x] A-2: x\n- [ ] A-3: x\n");
        let after = Backlog::parse("- [x] A-1: x\n- [x] A-2: x\n- [ ] A-3: x\n- [x] A-4: x\n");
        let ids: Vec<&str> = newly_done(&before, &after).map(|row| row.id.as_str()).collect();
        assert_eq!(ids, ["A-1"]);
    }
}
