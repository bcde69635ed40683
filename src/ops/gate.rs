//! The gates: what an item's change may touch, then the user's commands on exactly what is
//! committed.
//!
//! It needs a workspace and nothing else, so a pipeline and a verb can both call it. It calls no
//! agent, and leaves the worktree at the commit that it judged.

use std::path::Path;

use anyhow::Result;
use serde_json::json;

use super::trouble::{self, disk};
use super::workspace::Workspace;
use crate::audit::Record;
use crate::model::trouble::{Cause, Part, Problem};
use crate::sys::job::End;

use crate::model::build::change::Change;
use crate::model::build::{Complaint, ComplaintKind, Proof};
use crate::model::notes::PassedTrees;
use crate::model::text;
use crate::ports::spawn::Finished;
use crate::ports::tracker::backlog;

const OUTPUT_KEPT: usize = 6000;
/// How much of that a trouble's message quotes.
const LAST_WORDS: usize = 300;

/// What can be told of the work without running anything.
pub struct Inspection {
    pub head: String,
    pub change: Change,
    /// The complaint, if it is unfinished or touches what it must not.
    pub forbidden: Option<Complaint>,
}

/// Leaves in the worktree only what is committed on the branch, and on the branch only the work.
/// What only the agent can put right stays as it is.
pub fn inspect(workspace: &Workspace) -> Result<Inspection> {
    let unfinished = left_unfinished(workspace)?;
    if unfinished.is_none() {
        workspace.reset_to(&workspace.tip()?)?;
        workspace.leave_out_what_is_not_work()?;
    }
    let change = workspace.change()?;
    let head = workspace.git.head()?;
    let forbidden = match unfinished {
        Some(complaint) => Some(complaint),
        None => first_forbidden(workspace, &change, &head)?,
    };
    Ok(Inspection { head, change, forbidden })
}

/// A complaint that lists these places, if there are any.
fn complaint_about(
    kind: ComplaintKind,
    summary: &str,
    places: &[impl AsRef<Path>],
) -> Option<Complaint> {
    let evidence: String =
        places.iter().map(|place| format!("{}\n", place.as_ref().display())).collect();
    (!places.is_empty())
        .then(|| Complaint::new(kind, format!("{summary}. Look at:")).showing(evidence))
}

fn left_unfinished(workspace: &Workspace) -> Result<Option<Complaint>> {
    let git = &workspace.git;
    let dirty = git.dirty_but_for(&workspace.brought())?;
    if dirty.is_empty() && workspace.brought().is_empty() {
        return Ok(None);
    }
    let summary = "a merge is unfinished: resolve the conflicts in these files, and `git add` each";
    if let Some(complaint) = complaint_about(ComplaintKind::Conflict, summary, &git.unresolved()?) {
        return Ok(Some(complaint));
    }
    let summary = "a submodule or inner repository has files that cannot be delivered: remove them, or \
               commit and push them there";
    Ok(complaint_about(ComplaintKind::Protect, summary, &git.inner_files(&dirty)?))
}

fn first_forbidden(
    workspace: &Workspace,
    change: &Change,
    head: &str,
) -> Result<Option<Complaint>> {
    let protect: Vec<_> = workspace.settings().build.protect.iter().map(|glob| &glob.0).collect();
    if let Some(complaint) = change.forbidden_paths(&protect, &workspace.item.tags.scope) {
        return Ok(Some(complaint));
    }
    for check in [has_conflict_markers, holds_a_stash] {
        if let Some(complaint) = check(workspace)? {
            return Ok(Some(complaint));
        }
    }
    let may_be_submodule = |path: &String| !workspace.checkout.path.join(path).is_file();
    if change.paths.iter().any(may_be_submodule)
        && let Some(complaint) = points_to_unpushed_commits(workspace)?
    {
        return Ok(Some(complaint));
    }
    marks_other_rows(workspace, change, head)
}

fn has_conflict_markers(workspace: &Workspace) -> Result<Option<Complaint>> {
    let markers = workspace.git.new_conflict_markers(&workspace.upstream_base())?;
    let summary = "the change adds conflict markers: resolve those conflicts (a file that is meant to \
               hold such lines needs the git attribute conflict-marker-size)";
    Ok(complaint_about(ComplaintKind::Conflict, summary, &markers))
}

fn holds_a_stash(workspace: &Workspace) -> Result<Option<Complaint>> {
    let summary =
        "these files hold changes from someone else's `git stash`: take those changes out";
    Ok(complaint_about(ComplaintKind::Protect, summary, &workspace.paths_from_stashes()?))
}

/// Nobody else could check such a commit out.
fn points_to_unpushed_commits(workspace: &Workspace) -> Result<Option<Complaint>> {
    let mut unpushed = Vec::new();
    for submodule in workspace.git.submodules_moved(&workspace.upstream_base())? {
        let folder = workspace.checkout.path.join(&submodule.path);
        match workspace.git.inner(&folder)?.filter(|_| folder.join(".git").exists()) {
            Some(inner) if inner.is_on_its_remote(&submodule.commit)? => {}
            _ => unpushed.push(submodule.path),
        }
    }
    let summary = "these submodules point to commits that their remotes are not known to have: point \
               each back, or check out a commit there that has been pushed";
    Ok(complaint_about(ComplaintKind::Protect, summary, &unpushed))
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

/// Runs the user's gates on `head`, where the branch is, and gives the complaint of the first that
/// fails. The error is a `Problem` if a gate could not run, through no fault of the work.
fn run_commands(workspace: &Workspace, head: &str, proof: &mut Proof) -> Result<Option<Complaint>> {
    match Need::of(workspace, head)? {
        Need::NoGates => Ok(None),
        Need::HasPassed => {
            (workspace.show)("these very files have passed the gates already");
            Ok(None)
        }
        Need::Gating(tree) => run_here(workspace, tree, head, proof),
    }
}

/// The same on any other commit. The branch does not move, and if the gates had to run, the
/// worktree is back on it afterwards.
pub fn run_on(workspace: &Workspace, commit: &str, proof: &mut Proof) -> Result<Option<Complaint>> {
    let Need::Gating(tree) = Need::of(workspace, commit)? else { return Ok(None) };
    let tip = workspace.tip()?;
    workspace.check_out_candidate(commit)?;
    run_here(workspace, tree, &tip, proof)
}

enum Need {
    NoGates,
    /// Its tree has passed these same gates.
    HasPassed,
    /// With what to remember its tree by, if it passes.
    Gating(String),
}

impl Need {
    fn of(workspace: &Workspace, commit: &str) -> Result<Need> {
        let Workspace { ctx, repo, .. } = workspace;
        let gates = &workspace.settings().build.gates;
        if gates.is_empty() {
            trouble::lift(ctx, &Part::Gates.of(&repo.key))?;
            return Ok(Need::NoGates);
        }
        let tree = workspace.git.tree_of(commit)?;
        let entry = format!("{tree} {}", text::digest(gates.join("\0")));
        if !passed_trees(workspace)?.0.contains(&entry) {
            return Ok(Need::Gating(entry));
        }
        let record = Record::new("build.gate_skipped").item(workspace.item.id);
        ctx.log.event(record.with(json!({"tree": tree})))?;
        Ok(Need::HasPassed)
    }
}

fn passed_trees(workspace: &Workspace) -> Result<PassedTrees> {
    Ok(workspace.ctx.store.note_on(&workspace.repo.key)?.unwrap_or_default())
}

/// Runs them on what is checked out, and then puts the worktree at `head`. Ignored files that an
/// agent made are out of their sight, and whatever they change is saved and dropped.
fn run_here(
    workspace: &Workspace,
    tree: String,
    head: &str,
    proof: &mut Proof,
) -> Result<Option<Complaint>> {
    let git = &workspace.git;
    let mut agents_own = git.ignored()?;
    agents_own.retain(|path| !proof.provided.contains(path));
    git.set_aside(&agents_own)?;

    let failure = first_failure(workspace)?;

    workspace.check_integrity()?;
    workspace.reset_to(head)?;
    let problem = match &failure {
        Some(failure) => outside_cause(workspace, failure, head)?,
        None => None,
    };
    // What the gates have built may stay for the next time, but for a file that is about to be
    // replaced by the agent's.
    proof.provided = git.ignored()?;
    proof
        .provided
        .retain(|path| !agents_own.contains(path) || workspace.checkout.path.join(path).is_dir());
    git.bring_back_ignored()?;
    if let Some(problem) = problem {
        return Err(problem.into());
    }
    trouble::lift(workspace.ctx, &Part::Gates.of(&workspace.repo.key))?;
    if failure.is_none() {
        let store = &workspace.ctx.store;
        store.write(|| {
            store.set_note_on(&workspace.repo.key, &passed_trees(workspace)?.with(tree))
        })?;
    }
    Ok(failure.map(|failure| failure.complaint()))
}

struct Failure<'a> {
    gate: &'a str,
    end: End,
    evidence: String,
}

impl Failure<'_> {
    fn complaint(&self) -> Complaint {
        let summary = format!("the gate `{}` {}", text::one_line(self.gate), self.end);
        let complaint = Complaint::new(ComplaintKind::Gate, summary).showing(&self.evidence);
        Complaint { gate: Some(self.gate.into()), ..complaint }
    }

    /// The shell exits 127 then. A program that starts another says so in its own way.
    fn lacks_a_program(&self) -> bool {
        let is_said_by_make = self.evidence.ends_with("] Error 127");
        let is_said_by_cargo = self.evidence.starts_with("error: no such command: ");
        // `python -m` prints only this line. A failed import has a traceback.
        let is_said_by_python =
            self.evidence.lines().count() == 1 && self.evidence.contains(": No module named ");
        self.end == End::Exited(127) || is_said_by_make || is_said_by_cargo || is_said_by_python
    }
}

fn first_failure<'a>(workspace: &Workspace<'a>) -> Result<Option<Failure<'a>>> {
    for gate in &workspace.settings().build.gates {
        if let Some(failure) = run_gate(workspace, gate)? {
            return Ok(Some(failure));
        }
    }
    Ok(None)
}

fn run_gate<'a>(workspace: &Workspace, gate: &'a str) -> Result<Option<Failure<'a>>> {
    let ctx = workspace.ctx;
    (workspace.show)(&format!("gate: {gate}"));
    let record = Record::new("build.gate").item(workspace.item.id).with(json!({"gate": gate}));
    let Finished { end, output } = ctx.log.act(record, |detail| {
        let session_id = workspace.session_id.as_deref();
        let finished = ctx.ports.spawner().run_gate(workspace.place(), session_id, gate)?;
        *detail = json!({"passed": finished.end.is_success(), "end": finished.end.to_string()});
        Ok(finished)
    })?;
    if end.is_success() {
        return Ok(None);
    }
    let output = text::clean(&ctx.log.scrub(&output));
    let evidence = text::tail(output.trim(), OUTPUT_KEPT);
    if !evidence.is_empty() {
        (workspace.show)(evidence);
    }
    Ok(Some(Failure { gate, end, evidence: evidence.into() }))
}

/// Why the gate failed, if that is a full disk or a program that the base lacks too.
fn outside_cause(workspace: &Workspace, failure: &Failure, head: &str) -> Result<Option<Problem>> {
    let repo_key = &workspace.repo.key;
    let last_words = text::tail(&failure.evidence, LAST_WORDS);
    let message = format!("the gate `{}` cannot run: {last_words}", text::one_line(failure.gate));
    let problem = Problem::new(Part::Gates.of(repo_key), Cause::GateMissing, message);
    if let Some(problem) = disk::explaining(workspace.ctx, repo_key, &problem)? {
        return Ok(Some(problem));
    }
    let git = &workspace.git;
    if !failure.lacks_a_program() || !git.detach_at(&git.fork_point(&workspace.upstream_base())?)? {
        return Ok(None);
    }
    (workspace.show)("a program is missing, so the gate is tried without the change");
    let on_base = run_gate(workspace, failure.gate)?;
    workspace.check_integrity()?;
    workspace.reset_to(head)?;
    Ok(on_base.is_some_and(|failure| failure.lacks_a_program()).then_some(problem))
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
    let others = after.newly_done(&before).filter(|row| row.id != item.reference);
    let evidence: String = others.map(|row| format!("{}\n", row.id)).collect();
    if evidence.is_empty() {
        return Ok(None);
    }
    let summary = format!("the change marks other rows of {file} Done");
    Ok(Some(Complaint::new(ComplaintKind::Protect, summary).showing(evidence)))
}
