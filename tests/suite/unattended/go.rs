//! `go` and `sweep`, and the records that a run leaves.

use super::*;
use crate::support::files::{mode, tree};

#[test]
fn go_builds_in_dependency_order_whatever_the_configured_mode() {
    let w = Workshop::new(&["US-1 Last depends-on:US-2,US-3", "US-2 Left", "US-3 Right"]);
    w.set("worker.mode = 'interactive'\ndispatch.default_repo_max_sessions = 3");
    w.script_for(Cue::Ref("US-1"), &format!("ls US-2.txt US-3.txt && {BUILD}"));
    assert_mentions(&w.cli("go").exits(0).said(), &["US-1", "US-2", "US-3", "merged"]);
    assert_eq!((w.delivered().len(), w.launches().len()), (3, 3));
}

#[test]
fn go_with_nothing_to_do_succeeds() {
    let report = Workshop::new(&[]).go(0);
    assert_eq!(
        [&report["merged"], &report["published"], &report["failed"]],
        [&json!([]), &json!([]), &json!({})]
    );
}

#[test]
fn go_keeps_to_its_scope() {
    let [pets, plants] =
        [["US-1 Cats", "US-2 Dogs"], ["US-3 Ferns", "US-4 Moss"]].map(|rows| todo(&rows));
    let w = Workshop::with(&format!("## Epic: Pets\n\n{pets}\n## Epic: Plants\n\n{plants}"));
    assert_eq!(w.merges("--epic Plants"), ["US-3", "US-4"]);
    assert_eq!(w.merges("--repo local:notes --items US-2"), ["US-2"]);
    assert_eq!(w.story("US-1")["state"], "ready");
    for unknown in ["--items US-99", "--repo local:other", "--epic Rocks"] {
        w.refused(format!("go {unknown}"));
    }
}

#[test]
fn max_cycles_binds_that_run_alone() {
    let w = Workshop::new(&["US-1 A", "US-2 B", "US-3 C"]);
    w.set("dispatch.default_repo_max_sessions = 3");
    assert_eq!(w.merges("--max-cycles 1"), ["US-1"]);
    assert_eq!(w.merges(""), ["US-2", "US-3"]);
}

#[test]
fn after_its_time_is_up_go_starts_nothing_more() {
    let w = Workshop::new(&["US-1 A", "US-2 B"]);
    w.script(&format!("sleep 2; {BUILD}"));
    assert_eq!(w.merges("--for 2s"), ["US-1"]);
}

#[test]
fn only_named_items_run_while_paused() {
    let w = Workshop::new(&["US-1 A", "US-2 B"]);
    w.ok("pause");
    assert!(w.merges("").is_empty());
    assert_eq!(w.merges("--items US-2"), ["US-2"]);
}

#[test]
fn a_second_go_refuses_and_ctrl_c_stops_the_starting_but_not_the_agent() {
    let w = Workshop::new(&["US-1 A", "US-2 B"]);
    w.script(&format!("work; {BUILD}"));
    let go = w.cli("go").spawn();
    let launch = w.nth_launch(1);
    for verb in ["go", "go --detach"] {
        assert_mentions(&w.refused(verb), &["another go"]);
    }
    go.interrupt();
    go.finish();

    launch.finish();
    w.run_down();
    assert_eq!((w.delivered(), w.launches().len()), (vec!["US-1.txt".to_owned()], 1));
}

#[test]
fn detach_returns_at_once_and_the_run_goes_on() {
    let w = Workshop::new(&["US-1 A", "US-2 B"]);
    w.script_for(Cue::Ref("US-1"), &format!("work; {BUILD}"));
    w.ok("go --detach");
    w.nth_launch(1).finish();
    eventually("both are merged", || w.delivered().len() == 2);
}

#[test]
fn a_race_delivers_the_first_to_pass_and_ends_the_others() {
    let w = Workshop::new(&["US-1 A"]);
    ["broken", "good"].iter().for_each(|name| w.add_agent(name));
    w.set("roles.build = ['scripted', 'broken', 'good']\ndispatch.default_repo_max_sessions = 3");
    w.set("build = { gates = ['! test -f broken.txt'], repair_rounds = 0 }");
    w.script("until [ $(ls $stage/launches | wc -l) -ge 3 ]; do sleep 0.05; done; save $agent.txt");
    w.script_for(Cue::Agent("scripted"), "work");
    assert_eq!(w.merges("--race 3"), ["US-1"]);
    assert_eq!(w.delivered(), ["good.txt"]);
    assert!(w.launches().iter().all(|launch| !launch.process.is_alive()));
}

#[test]
fn each_lane_has_ports_of_its_own_until_its_last_step() {
    let w = Workshop::new(&["US-1 A"]);
    w.set("dispatch.default_repo_max_sessions = 2");
    w.set("hooks.pre_remove = [{ run = 'echo $RA_REF $RA_PORT >>~/down' }]");
    w.script("until [ $(ls $stage/launches | wc -l) -ge 2 ]; do sleep 0.05; done; save a.txt");
    assert_eq!(w.merges("--race 2"), ["US-1"]);
    let port_of = |lane: &Launch| format!("US-1 {}\n", lane.env("RA_PORT").unwrap());
    let ports: Vec<String> = w.launches().iter().map(port_of).collect();
    assert_ne!(ports[0], ports[1]);
    assert_mentions(&read(w.home.join("down")), &[&ports[0], &ports[1]]);
}

#[test]
fn sweep_makes_an_item_for_each_target() {
    let w = Workshop::new(&[]);
    w.cli("sweep").arg("Add a header to {target}").arg("src/a.rs").arg("my b.rs").exits(0);
    assert_eq!(w.items().len(), 2);
    w.go(0);
    let prompts: String = w.launches().into_iter().map(|launch| launch.prompt).collect();
    assert_in_order(&prompts, &["Add a header to src/a.rs", "Add a header to my b.rs"]);
    assert_eq!(w.delivered().len(), 2);
    w.cli("sweep").arg("No placeholder").arg("a").exits(2);
}

#[test]
fn a_run_leaves_its_four_kinds_of_record_for_its_owner_only() {
    let w = Workshop::new(&["US-1 Fine", "US-2 Bad"]);
    w.set("build.strikes = 1");
    w.script_for(Cue::Ref("US-2"), "echo I did nothing.");
    let report = w.go(4);
    let run = w.state.join("runs").join(text(&report["run_id"]));
    let lines = |name: &str| -> Vec<Value> {
        read(run.join(name)).lines().map(|line| line.parse().unwrap()).collect()
    };
    let document = |name: &str| -> Value { read(run.join(name)).parse().unwrap() };
    assert!(tree(&run).iter().all(|file| mode(file) & 0o077 == 0));

    let events = lines("events.jsonl");
    assert!(
        events.iter().all(|event| event["runId"] == report["run_id"] && event["ts"].is_string())
    );
    let phases = events
        .iter()
        .filter(|event| event["ticket"] == "US-1")
        .filter_map(|event| event["to"].as_str());
    assert_in_order(
        &phases.collect::<Vec<_>>().join(" "),
        &["building", "gating", "merging", "merged"],
    );
    assert!(events.iter().any(|event| event["type"] == "strike" && event["ticket"] == "US-2"));
    assert_eq!(events[events.len() - 1]["report"], document("report.json"));
    assert_eq!(document("report.json")["merged"], json!(["US-1"]));

    let state = document("run.json");
    assert_eq!(
        (&state["done"], text(&state["tickets"]["US-2"]["phase"])),
        (&json!(true), "failed")
    );
    let call = &lines("US-2.jsonl")[0];
    assert_eq!(
        (text(&call["prompt"]), text(&call["output"]).trim()),
        (w.nth_launch(2).prompt.as_str(), "I did nothing.")
    );
}
