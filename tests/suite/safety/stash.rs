//! The user's stash, which every worktree shares.

use super::*;

const STASH: &str = "echo half-done >>mine.txt; echo brand-new >new.txt; git stash -qu";

#[track_caller]
fn assert_given_back(w: &Workshop) {
    assert!(!has_text(&w.clone, "main", "half-done") && !has_text(&w.clone, "main", "brand-new"));
    assert_eq!(git(&w.clone, &["stash", "list"]).lines().count(), 1);
    git(&w.clone, &["stash", "pop"]);
    assert_mentions(&read(w.clone.join("mine.txt")), &["half-done"]);
}

#[test]
fn an_entry_that_the_agent_takes_goes_back_on_the_stack_and_is_not_delivered() {
    for script in [
        "save a; git stash -q; git stash pop -q",
        "git stash pop -q; git add -A; git commit -qm Popped; save a",
        "git stash apply -q; save a",
        "git stash pop -q; sed -i s/^1$/one/ mine.txt; save a",
    ] {
        let w = workshop_with("mine.txt", "1\n2\n3\n4\n");
        shell(&w, &w.clone, STASH);
        w.script(script);
        assert_eq!(w.merges(""), ["US-1"], "{script}");
        assert_eq!(w.delivered(), ["a", "mine.txt"], "{script}");
        assert_eq!(on_base(&w, "mine.txt").starts_with("one"), script.contains("sed"));
        assert_given_back(&w);
    }
}

#[test]
fn so_does_one_that_was_made_while_the_agent_worked() {
    let w = workshop_with("mine.txt", "1\n");
    while_building(&w, "git stash pop -q; save a", || shell(&w, &w.clone, STASH));
    await_merge(&w);
    assert_given_back(&w);
}

#[test]
fn one_that_is_taken_into_a_renamed_file_is_sent_back() {
    let rename = "git mv mine.txt moved.txt; git commit -qm Move";
    let pop = "git stash pop -q; rm new.txt";
    for (of_user, of_agent, text) in [
        ("true", format!("{rename}; {pop}"), "half-done"),
        ("true", format!("{pop}; mv mine.txt moved.txt; seq 5 12 >>moved.txt"), "half-done"),
        (rename, pop.into(), "half-done"),
        ("true", "git stash pop -q; git restore .; mv new.txt moved.txt".into(), "brand-new"),
    ] {
        let w = workshop_with("mine.txt", "1\n2\n3\n4\n");
        shell(&w, &w.clone, &format!("{STASH}; {of_user}"));
        w.script(&format!("{of_agent}; save a"));
        w.script_for(Cue::Role("fix"), &format!("sed -i /{text}/d moved.txt"));
        assert_eq!(w.merges(""), ["US-1"], "{of_agent}");
        assert_eq!(w.launches_as("fix").len(), 1, "{of_agent}");
        assert_kept_and_not_delivered(&w, text);
    }
}

#[test]
fn a_new_file_that_only_resembles_a_stashed_one_is_work() {
    let w = workshop_with("mine.txt", "1\n");
    shell(&w, &w.clone, "seq 20 >users.txt; git add users.txt; git stash -q");
    w.script("seq 19 >agents.txt; save a");
    assert_eq!(w.merges(""), ["US-1"]);
    assert!(w.launches_as("fix").is_empty());
    assert_eq!(on_base(&w, "agents.txt").lines().count(), 19);
}

#[test]
fn one_that_the_agent_drops_is_saved_in_either_mode() {
    for mode in ["unattended", "interactive"] {
        let w = workshop_with("mine.txt", "1\n");
        w.set(&format!("worker.mode = '{mode}'"));
        shell(&w, &w.clone, STASH);
        w.script("git stash clear; save a");
        w.tick_until("the agent starts", || !w.launches().is_empty());
        w.run_down();
        assert_kept_and_not_delivered(&w, "half-done");
    }
}

#[test]
fn it_is_saved_before_the_agent_is_called_again() {
    let w = workshop_with("mine.txt", "1\n");
    shell(&w, &w.clone, STASH);
    w.set("build.gates = ['test -e b']");
    w.script("git stash clear; save a");
    w.script_for(Cue::Role("fix"), "work; save b");
    let go = w.cli("go").spawn();
    let fix = w.nth_launch(2);
    assert_kept_and_not_delivered(&w, "half-done");
    fix.finish();
    go.exits(0);
}

#[test]
fn the_agents_own_stash_is_work_and_an_untouched_one_is_left_alone() {
    for first in ["true", "git checkout -qb other", "git checkout -q --detach"] {
        let w = workshop_with("mine.txt", "1\n");
        shell(&w, &w.clone, STASH);
        w.script(&format!("{first}; echo agents >>mine.txt; git stash -q; git stash pop -q"));
        assert_eq!(w.merges(""), ["US-1"], "{first}");
        assert_eq!(on_base(&w, "mine.txt"), "1\nagents");
        assert_eq!(git(&w.clone, &["stash", "list"]).lines().count(), 1);
        assert_eq!(git(&w.clone, &["for-each-ref", "refs/robot-army"]), "");
    }
}
