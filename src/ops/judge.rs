//! Gathering the evidence for work that is committed: what it does to the tests, and whether those
//! fail without it.
//!
//! It needs a workspace and nothing else, so a pipeline, a lane and a verb can all call it. It calls
//! no agent, and stores nothing.

use anyhow::Result;

use super::Ctx;
use super::gate::{self, Inspection};
use super::workspace::Workspace;
use crate::model::build::change::Change;
use crate::model::build::evidence::{Evidence, GateResult, TestChanges, TestProof};
use crate::model::build::test_changes::TestFiles;
use crate::model::build::{Complaint, Proof};
use crate::ports::git::Git;

fn test_files(ctx: &Ctx, repo_key: &str) -> TestFiles {
    let globs = ctx.config.of(repo_key).build.tests.as_ref();
    TestFiles::new(globs.map(|globs| globs.iter().map(|glob| glob.0.clone()).collect()))
}

/// What `tip` does to the tests since it left `base`.
pub fn tests_between(
    ctx: &Ctx,
    repo_key: &str,
    git: &Git,
    base: &str,
    tip: &str,
) -> Result<TestChanges> {
    let mut tests = test_files(ctx, repo_key).changes(&git.whole_files(base, tip)?);
    for weakening in &mut tests.weakened {
        weakening.what = ctx.log.scrub(&weakening.what);
    }
    Ok(tests)
}

/// What the workspace's change does to the tests. Git is asked only if it may do anything.
pub fn tests(workspace: &Workspace, change: &Change) -> Result<TestChanges> {
    let Workspace { ctx, repo, git, .. } = workspace;
    let files = test_files(ctx, &repo.key);
    if !change.paths.iter().any(|path| files.may_depend_on(path)) {
        return Ok(TestChanges::default());
    }
    tests_between(ctx, &repo.key, git, &workspace.upstream_base(), "HEAD")
}

/// As `gate::judge`, and brings `evidence` up to date with the gates and the tests of this work.
pub fn gate(
    workspace: &Workspace,
    work: &Inspection,
    proof: &mut Proof,
    evidence: &mut Evidence,
) -> Result<Option<Complaint>> {
    let complaint = gate::judge(workspace, work, proof)?;
    evidence.gates = match work.forbidden {
        Some(_) => Vec::new(),
        None => gate_results(workspace, complaint.as_ref()),
    };
    evidence.tests = tests(workspace, &work.change)?;
    evidence.proof = None;
    Ok(complaint)
}

/// The gates run in order, as far as the one that `complaint` is about.
pub fn gate_results(workspace: &Workspace, complaint: Option<&Complaint>) -> Vec<GateResult> {
    let failed = complaint.and_then(|complaint| complaint.gate.as_ref());
    let mut results = Vec::new();
    for gate in &workspace.settings().build.gates {
        let passed = failed != Some(gate);
        results.push(GateResult { command: workspace.ctx.log.scrub(gate), passed });
        if !passed {
            break;
        }
    }
    results
}

/// Runs the gates on the base with only the test files of work that has passed them. `None` unless
/// `prove` is set.
pub fn prove(
    workspace: &Workspace,
    work: &Inspection,
    proof: &mut Proof,
    tests: &TestChanges,
) -> Result<Option<TestProof>> {
    let settings = &workspace.settings().build;
    if !settings.prove {
        return Ok(None);
    }
    let files = test_files(workspace.ctx, &workspace.repo.key);
    // A file that lost one test may have gained another.
    let edited = tests.weakened.iter().map(|weakening| &weakening.file);
    let edited = edited.filter(|path| workspace.checkout.path.join(path).exists());
    let edited = edited.filter(|path| files.may_hold_tests(path));
    let (apart, shared): (Vec<&String>, Vec<&String>) =
        tests.added.iter().chain(&tests.changed).chain(edited).partition(|path| files.has(path));
    if apart.is_empty() && shared.is_empty() {
        return Ok(Some(TestProof::NoTests));
    }
    if apart.is_empty() || settings.gates.is_empty() {
        return Ok(Some(TestProof::Unknown));
    }

    // Deletions go along, or a test that was moved would be there twice.
    let paths = work.change.paths.iter().filter(|path| files.has(path));
    let paths: Vec<_> = paths.map(Into::into).collect();
    let base = workspace.git.fork_point(&workspace.upstream_base())?;
    let trial = workspace.git.commit_with_paths_of(&base, &work.head, &paths)?;
    (workspace.show)("the gates run on the base with only the change's tests, and should fail");
    Ok(Some(match gate::run_on(workspace, &trial, proof)? {
        Some(_) => TestProof::FailsWithout,
        None if shared.is_empty() => TestProof::PassesWithout,
        // Those that could not be tried may be the ones that fail.
        None => TestProof::Unknown,
    }))
}
