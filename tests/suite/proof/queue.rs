//! The merge queue.

use std::collections::HashSet;

use crate::support::cli::Job;
use crate::support::*;
use crate::unattended::{BUILD, Workshop};

/// The gate of a marked row waits until the test opens the door. Every tree that passes is noted.
const GATE: &str = r#"
    if grep -q "$RA_REF .*Done" BACKLOG.md; then
        ls >"$HOME/draft.$RA_REF" && mv "$HOME/draft.$RA_REF" "$HOME/saw.$RA_REF"
        until [ -e ~/open ]; do sleep 0.05; done
    fi
    [ ! -e US-1.txt ] || [ ! -e clash ] || exit 1
    git rev-parse 'HEAD^{tree}' >>~/passed"#;

/// Items that build side by side, and join the queue in the order of their numbers.
fn lined_up(count: usize, script: &str) -> (Workshop, Job) {
    lined_up_with(count, script, |_| {})
}

fn lined_up_with(count: usize, script: &str, prepare: fn(&Workshop)) -> (Workshop, Job) {
    let rows: Vec<String> = (1..=count).map(|n| format!("US-{n} Shelf {n}")).collect();
    let w = Workshop::new(&rows.iter().map(String::as_str).collect::<Vec<_>>());
    w.install("gate", GATE);
    w.set(&format!("build.gates = ['gate']\ndispatch.default_repo_max_sessions = {count}"));
    w.set("daemon.max_concurrent_sessions = 8");
    w.script(&format!("until [ -e ~/turn.$RA_REF ]; do sleep 0.05; done; {script}"));
    prepare(&w);
    let go = w.cli("go --json").spawn();
    w.nth_launch(count);
    for n in 1..=count {
        write(w.home.join(format!("turn.US-{n}")), "");
        eventually("it is in the queue", || w.story(&format!("US-{n}"))["merge_queue_place"] == n);
    }
    (w, go)
}

/// The files that the item's gate has before it, once it runs in the queue.
fn gated_by(w: &Workshop, id: &str) -> String {
    let file = w.home.join(format!("saw.{id}"));
    wait_for("its gate runs", || std::fs::read_to_string(&file).ok())
}

fn open_the_door(w: &Workshop) {
    write(w.home.join("open"), "");
}

#[track_caller]
fn assert_each_tip_passed_once(w: &Workshop) {
    let passed = read(w.home.join("passed"));
    let distinct: HashSet<&str> = passed.lines().collect();
    assert_eq!(distinct.len(), passed.lines().count(), "a tree was gated twice");
    let tips = git(&w.clone, &["log", "--walk-reflogs", "--format=%T %gs", "main"]);
    for tip in tips.lines().filter(|tip| !tip.contains(" commit")) {
        assert!(distinct.contains(&tip[..40]), "{tip} passed no gate");
    }
}

fn merged_in_order(w: &Workshop) -> Vec<String> {
    let subjects = git(&w.clone, &["log", "--reverse", "--format=%s", "main"]);
    let marked =
        subjects.lines().filter_map(|line| line.strip_prefix("Mark ")?.strip_suffix(" done"));
    marked.map(String::from).collect()
}

#[test]
fn items_are_gated_at_once_each_on_top_of_those_ahead_and_land_in_order() {
    let (w, go) = lined_up(3, BUILD);
    assert_omits(&gated_by(&w, "US-1"), &["US-2.txt"]);
    assert_mentions(&gated_by(&w, "US-3"), &["US-1.txt", "US-2.txt", "US-3.txt"]);
    assert_mentions(&w.ok("status"), &["place 1 in the merge queue", "place 3 in the merge queue"]);
    assert_eq!(w.delivered(), [""; 0]);

    open_the_door(&w);
    go.exits(0);
    assert_eq!(merged_in_order(&w), ["US-1", "US-2", "US-3"]);
    assert_eq!(read(w.home.join("passed")).lines().count(), 6);
    assert_each_tip_passed_once(&w);
    assert_eq!(git(&w.clone, &["for-each-ref", "refs/robot-army"]), "");
}

#[test]
fn one_that_fails_on_top_of_another_goes_back_alone() {
    let (w, go) = lined_up(4, &format!("{BUILD}; [ $RA_REF != US-2 ] || save clash"));
    w.script_for(Cue::Role("fix"), "git rm -q clash");
    assert_mentions(&gated_by(&w, "US-4"), &["clash"]);
    open_the_door(&w);
    go.exits(0);

    assert_eq!(merged_in_order(&w), ["US-1", "US-3", "US-4", "US-2"]);
    let fixes = w.launches_as("fix");
    assert_eq!(fixes.iter().map(Launch::item).collect::<Vec<_>>(), ["local:notes#US-2"]);
    assert_mentions(&fixes[0].prompt, &["on top of the newest main"]);
    assert_eq!(w.launches().len(), 5);
    assert_each_tip_passed_once(&w);
}

#[test]
fn a_conflict_with_one_that_never_lands_costs_nothing() {
    let (w, go) = lined_up(2, r#"save README "$RA_REF""#);
    gated_by(&w, "US-1");
    w.ok("cancel US-1 --yes");
    open_the_door(&w);
    go.finish();
    assert_eq!(read(w.clone.join("README")), "US-2\n");
    assert_eq!(w.launches().len(), 2);
}

#[test]
fn the_work_of_one_that_leaves_is_not_delivered_by_those_behind() {
    let (w, go) = lined_up(3, BUILD);
    gated_by(&w, "US-3");
    w.ok("cancel US-2 --yes");
    let worktree = w.story("US-2").worktree();
    assert_eq!(git(&worktree, &["branch", "--show-current"]), w.story("US-2").branch());
    assert!(worktree.join("US-2.txt").exists() && !worktree.join("US-1.txt").exists());

    open_the_door(&w);
    go.finish();
    assert_eq!(w.delivered(), ["US-1.txt", "US-3.txt"]);
    assert_eq!(w.launches().len(), 3);
    assert_each_tip_passed_once(&w);
}

#[test]
fn after_a_power_cut_nobody_has_taken_anothers_work_for_its_own() {
    let (w, _go) = lined_up(2, BUILD);
    gated_by(&w, "US-2");
    w.lose_power();
    assert_omits(&w.ok("diff US-2"), &["US-1.txt"]);
    assert_eq!(w.story("US-2")["merge_queue_place"], Value::Null);

    w.ok("reconcile");
    assert!(!w.story("US-2").worktree().join("US-1.txt").exists());
    w.ok("abandon US-1 --yes");
    open_the_door(&w);
    w.reach("local:notes#US-2", "done");
    assert_eq!(w.delivered(), ["US-2.txt"]);
    assert_eq!(merged_in_order(&w), ["US-2"]);
    assert_eq!(w.launches().len(), 2);
}

#[test]
fn a_commit_of_the_users_has_everyone_gated_again_on_top_of_it() {
    let (w, go) = lined_up(2, BUILD);
    gated_by(&w, "US-2");
    commit(&w.clone, &[("mine.txt", "Mine.")]);
    open_the_door(&w);
    go.exits(0);
    assert_eq!(w.delivered(), ["US-1.txt", "US-2.txt", "mine.txt"]);
    assert_each_tip_passed_once(&w);
}

#[test]
fn land_joins_the_same_queue() {
    let (w, go) = lined_up(1, BUILD);
    w.script("save by-hand.txt");
    w.ok("new --interactive By hand");
    w.set("dispatch.default_repo_max_sessions = 2");
    w.reach(2, "awaiting_review");
    let land = w.cli("land 2 --yes").spawn();
    eventually("it waits behind the other", || w.item(2)["merge_queue_place"] == 2);
    assert_eq!(w.delivered(), [""; 0]);

    open_the_door(&w);
    land.exits(0);
    go.finish();
    assert_eq!(w.delivered(), ["US-1.txt", "by-hand.txt"]);
    assert_each_tip_passed_once(&w);
}

#[test]
fn a_tree_is_gated_again_only_if_the_gates_are_others() {
    for (gate_at_landing, runs) in [("echo >>~/runs", 1), ("echo >>~/runs; true", 2)] {
        let w = Workshop::new(&[]);
        w.set("build = { gates = ['echo >>~/runs'], deliver = 'branch' }");
        w.ok("new Stock the shelf");
        w.go(0);
        w.set(&format!("build.gates = ['{gate_at_landing}']"));
        w.ok("land 1 --yes");
        assert_eq!(read(w.home.join("runs")).lines().count(), runs);
    }
}

#[test]
fn a_commit_that_the_user_takes_off_the_base_does_not_come_back() {
    let w = Workshop::new(&["US-1 Shelf"]);
    w.install("gate", GATE);
    w.set("build.gates = ['gate']");
    commit(&w.clone, &[("secret.txt", "Oops.")]);
    let go = w.cli("go").spawn();
    assert_mentions(&gated_by(&w, "US-1"), &["secret.txt"]);
    git(&w.clone, &["reset", "--hard", "HEAD^"]);
    open_the_door(&w);
    go.exits(0);
    assert_eq!(w.delivered(), ["US-1.txt"]);
}

#[test]
fn the_items_own_commits_land_though_they_were_once_taken_off_the_base() {
    let w = Workshop::new(&["US-1 Shelf"]);
    w.set("build.deliver = 'branch'");
    w.go(0);
    git(&w.clone, &["merge", "--ff-only", w.story("US-1").branch()]);
    git(&w.clone, &["reset", "--hard", "HEAD^"]);
    w.ok("land 1 --yes");
    assert_eq!(w.delivered(), ["US-1.txt"]);
}

#[test]
fn ignored_files_outlast_an_item_ahead_that_never_lands() {
    let script = "case $RA_REF in
        US-1) mkdir -p deps; echo theirs >deps/own; git add -f deps/own; save .gitignore '# None' ;;
        US-2) save US-2.txt ;;
        esac";
    let (w, go) = lined_up_with(2, script, |w| {
        commit(&w.clone, &[(".gitignore", "deps/\n")]);
        w.set(
            "hooks.post_create = [{ run = 'mkdir deps; touch deps/lib; echo precious >deps/own' }]",
        );
    });
    gated_by(&w, "US-2");
    w.ok("cancel US-1 --yes");
    w.ok("cancel US-2 --yes");
    go.finish();
    let deps = w.story("US-2").worktree().join("deps");
    assert!(deps.join("lib").exists());
    assert_eq!(read(deps.join("own")), "precious\n");
}

#[test]
fn a_landing_cannot_be_abandoned_and_one_that_is_killed_is_cleared_up() {
    let w = Workshop::new(&["US-1 Shelf"]);
    w.set("build.deliver = 'branch'");
    w.go(0);
    w.install("gate", &format!("echo $$ >~/gate.pid; {GATE}"));
    w.set("build.gates = ['gate']");
    let land = w.cli("land 1 --yes").spawn();
    gated_by(&w, "US-1");
    assert_mentions(&w.refused("abandon 1 --yes"), &["another command"]);

    let gate = Process::named_in(&w.home.join("gate.pid"));
    land.process().kill();
    land.process().wait_until_gone();
    w.ok("reconcile");
    assert!(!gate.is_alive());
    let item = w.story("US-1");
    assert_eq!(git(&item.worktree(), &["branch", "--show-current"]), item.branch());
}

#[test]
fn any_lock_that_a_killed_git_has_left_in_the_worktree_is_cleared() {
    let w = Workshop::new(&["US-1 Shelf"]);
    w.set("build.deliver = 'branch'");
    w.go(0);
    commit(&w.clone, &[("mine.txt", "Mine.")]);
    let lock = w.clone.join(".git/worktrees/US-1/AUTO_MERGE.lock");
    write(&lock, "");
    w.ok("land 1 --yes");
    assert_eq!(w.delivered(), ["US-1.txt", "mine.txt"]);
    assert!(!lock.exists());
}
