//! A repository's clone, base, settings, steps and gates.

use std::fs;

use super::*;

const SIX: [&str; 6] = ["US-1 A", "US-2 B", "US-3 C", "US-4 D", "US-5 E", "US-6 F"];

#[test]
fn a_failing_step_fails_two_items_holds_the_rest_and_all_go_on_when_it_works() {
    let w = Workshop::new(&SIX);
    w.set("hooks.post_create = [{ run = 'test -e ~/mended' }]");
    await_trouble(&w, "repo local:notes preparation_failed");
    await_failed_probe(&w);
    assert_eq!((count(&w, "failed"), w.story("US-6").standing()), (2, "trouble"));
    assert_mentions(&w.ok("why local:notes#US-6"), &["post_create step 1"]);

    write(w.home.join("mended"), "");
    w.tick_until("all are done", || count(&w, "done") == 6);
    assert!(w.items().iter().all(|item| item["strikes"] == 0));
    assert_eq!(w.launches().len(), 6);
}

#[test]
fn a_step_that_fails_for_some_items_alone_does_not_hold_the_others_for_good() {
    let w = Workshop::new(&SIX[..5]);
    w.set("hooks.post_create = [{ run = 'case $PWD in *[123]) exit 1; esac' }]");
    w.tick_until("the others are done", || w.delivered() == ["US-4.txt", "US-5.txt"]);
}

#[test]
fn a_clone_that_is_away_fails_nothing() {
    let w = Workshop::new(&SIX[..3]);
    w.ok("poll");
    let away = w.home.join("away");
    fs::rename(&w.clone, &away).unwrap();
    w.tick_until("it is missed", || {
        troubles(&w).contains(&"repo local:notes clone_missing".into())
    });
    assert_eq!((troubles(&w).len(), count(&w, "ready")), (1, 3));
    fs::rename(&away, &w.clone).unwrap();
    w.tick_until("all are done", || count(&w, "done") == 3);
}

#[test]
fn a_missing_base_fails_nothing() {
    let w = Workshop::new(&SIX[..3]);
    w.ok("poll");
    git(&w.clone, &["branch", "-m", "main", "trunk"]);
    await_trouble(&w, "repo local:notes base_missing");
    assert_eq!(w.story("US-1").standing(), "trouble");
    git(&w.clone, &["branch", "-m", "trunk", "main"]);
    w.tick_until("all are done", || count(&w, "done") == 3);
}

#[test]
fn changed_settings_fail_one_item_and_approving_them_queues_it_again() {
    let w = Workshop::new(&SIX[..3]);
    commit(&w.clone, &[(".claude/settings.json", "{}")]);
    await_trouble(&w, "repo local:notes settings_changed");
    await_failed_probe(&w);
    assert_eq!([count(&w, "failed"), count(&w, "ready"), w.launches().len()], [1, 2, 0]);
    w.cli("onboard --reapprove local:notes").input("y\n").exits(0);
    w.tick_until("all are done", || count(&w, "done") == 3);
}

#[test]
fn a_gate_that_the_base_cannot_run_either_costs_one_call_and_no_strike() {
    let w = Workshop::new(&SIX[..2]);
    w.set("build.gates = ['runner test']");
    for _ in 0..2 {
        assert_mentions(&w.cli("go").exits(4).stderr, &["runner", "gate_missing"]);
    }
    assert_eq!((w.launches().len(), w.story("US-2").standing()), (1, "trouble"));

    w.install("runner", "true");
    assert_eq!(w.merges(""), ["US-1", "US-2"]);
    assert_eq!((w.launches().len(), troubles(&w).len()), (2, 0));
}

#[test]
fn so_does_one_whose_runner_is_a_missing_module_or_subcommand() {
    for words in ["/usr/bin/python3: No module named pytest", "error: no such command: `nextest`"] {
        let w = Workshop::new(&SIX[..2]);
        w.install("runner", &format!("echo '{words}' >&2; exit 1"));
        w.set("build.gates = ['runner test']");
        w.go(4);
        assert_eq!(troubles(&w), ["repo local:notes gate_missing"], "{words}");
        assert_eq!(w.story("US-1")["strikes"], 0);
    }
}

#[test]
fn a_gate_that_the_work_has_broken_is_the_works_fault() {
    let w = Workshop::new(&SIX[..1]);
    commit(&w.clone, &[("check", "true\n")]);
    w.set("build = { gates = ['sh check'], strikes = 1 }");
    w.script("save check no-such-program");
    w.script_for(Cue::Role("fix"), "true");
    w.go(4);
    assert_eq!((&w.story("US-1")["strikes"], troubles(&w).len()), (&json!(1), 0));
}

#[test]
fn a_trouble_that_only_items_can_probe_ends_with_the_last_of_them() {
    let w = Workshop::new(&SIX[..1]);
    w.set("build.gates = ['runner test']");
    w.go(4);
    w.ok("abandon local:notes#US-1 --yes");
    w.tick();
    assert!(troubles(&w).is_empty());
}

#[test]
fn a_repository_behind_sso_has_one_trouble_and_holds_no_other() {
    let m = Machine::new();
    let [corp, shop] = ["corp", "shop"].map(|name| m.project(name));
    m.started(corp.issue("Fix it"));
    corp.rule(|rules| rules.needs_sso = true);
    await_trouble(&m, "repo acme/corp forbidden");
    m.reach(shop.issue("Fix this too"), "active");
    corp.rule(|rules| rules.needs_sso = false);
    m.tick_until("it lifts", || troubles(&m).is_empty());
}
