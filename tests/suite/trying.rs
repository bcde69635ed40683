//! `doctor --try` runs the steps and gates on the base, and leaves nothing behind.

use std::path::Path;

use crate::support::*;

#[track_caller]
fn assert_nothing_is_left(m: &Machine, clone: &Path) {
    assert_eq!(git(clone, &["worktree", "list"]).lines().count(), 1);
    assert_eq!(git(clone, &["for-each-ref", "--format=%(refname)"]), "refs/heads/main");
    assert!(files::tree(&m.home.join("worktrees")).iter().all(|path| path.is_dir()));
    assert_eq!(m.json("status")["items"], json!([]));
}

#[test]
fn steps_and_gates_run_on_the_base_and_are_timed() {
    let m = Machine::offline();
    let clone = m.notes_with(&[("a.txt", "committed\n"), (".gitignore", "node_modules\n")]);
    write(clone.join("a.txt"), "edited\n");
    m.set("hooks.post_create = [{ run = 'mkdir node_modules && cp a.txt node_modules' }]");
    m.set("build.gates = ['grep committed node_modules/a.txt']");

    let said = m.ok("doctor --try local:notes");
    assert_in_order(&said, &["post_create step 1", "s: passed", "gate `grep", "s: passed"]);
    assert_omits(&said, &["warning", "git status"]);
    let document = m.cli("doctor --json --try").arg(&clone).exits(0).json();
    let timed = list(&document["checks"]).iter().filter(|check| check["seconds"].is_number());
    assert_eq!(timed.count(), 2);
    assert_nothing_is_left(&m, &clone);
}

#[test]
fn a_failure_shows_the_end_of_its_output_and_only_a_step_stops_the_rest() {
    let m = Machine::offline();
    let clone = m.notes("");
    m.set("build.gates = ['seq 5000; exit 3', 'true']");
    let said = m.cli("doctor --try local:notes").exits(4).stdout;
    assert_in_order(&said, &["failed", "exited 3", "4999", "5000", "gate `true`", "passed"]);
    assert_omits(&said, &["1234"]);

    m.set("hooks.post_create = [{ copy = '.env' }]");
    let said = m.cli("doctor --try local:notes").exits(4).stdout;
    assert_mentions(&said, &["the clone has no"]);
    assert_omits(&said, &["gate `"]);
    assert_nothing_is_left(&m, &clone);
}

#[test]
fn what_would_pass_for_an_agents_work_is_pointed_out() {
    let m = Machine::offline();
    m.notes_with(&[("deps.lock", "1\n")]);
    m.set("hooks.post_create = [{ run = 'echo 2 >deps.lock; touch made.log' }]");
    let said = m.ok("doctor --try local:notes");
    assert_mentions(&said, &["deps.lock, made.log", "agent's work", "none to try"]);
}

#[test]
fn one_runs_at_a_time_and_the_next_clears_up_after_one_that_was_killed() {
    let m = Machine::offline();
    let clone = m.notes("");
    assert_mentions(&m.refused("doctor --try local:other"), &["not onboarded"]);
    let began = m.path("began");
    m.set(&format!("hooks.post_create = [{{ run = 'touch {}; sleep 600' }}]", began.display()));
    let first = m.cli("doctor --try local:notes").spawn();
    eventually("the step has begun", || began.exists());
    assert_mentions(&m.refused("doctor --try local:notes"), &["another command"]);
    first.process().kill();
    first.finish();

    m.unset("hooks");
    m.ok("doctor --try local:notes");
    assert_nothing_is_left(&m, &clone);
    eventually("the step has ended", || m.running("sleep").is_empty());
}
