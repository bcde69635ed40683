//! Building and gating one item.

use super::*;

#[test]
fn the_builder_is_told_not_to_push_and_what_it_leaves_uncommitted_is_committed() {
    let w = Workshop::new(&["US-1 Say hello"]);
    w.script("echo hello >hello.txt");
    assert_eq!(w.go(0)["merged"], json!(["US-1"]));
    assert_eq!(w.delivered(), ["hello.txt"]);
    assert_mentions(
        &w.nth_launch(1).prompt.to_lowercase(),
        &["commit", "do not push", "say hello"],
    );
    let item = w.story("US-1");
    assert_eq!([&item["state"], &item["phase"]], ["done", "merged"]);
}

#[test]
fn a_claim_of_success_with_no_change_is_a_strike_and_the_item_stays_failed_until_retried() {
    let w = Workshop::new(&["US-1 Bad", "US-2 Next depends-on:US-1"]);
    let webhook = w.webhook();
    w.set("notifications.events = ['failure']");
    w.script("echo All done, and every test passes.");
    assert_mentions(text(&w.go(4)["failed"]["US-1"]), &["changed nothing"]);
    w.settle();
    assert_eq!([w.story("US-1").standing(), w.story("US-2").standing()], ["failed", "blocked_by"]);
    assert_eq!((w.launches().len(), webhook.kinds().len()), (2, 1));

    w.script(BUILD);
    w.ok("retry local:notes#US-1");
    assert_eq!(w.merges(""), ["US-1", "US-2"]);
}

#[test]
fn a_failed_gate_goes_back_as_a_fix_with_the_end_of_its_output() {
    let w = Workshop::new(&["US-1 A"]);
    w.set(
        "build.gates = ['true', 'test -f mended || { seq 100000; echo lacks $((2*4)); false; }']",
    );
    w.script_for(Cue::Role("fix"), "save mended");
    w.go(0);
    assert_eq!(w.relay(), ["scripted build", "scripted fix"]);
    let prompt = w.nth_launch(2).prompt;
    assert_fenced(&prompt, "lacks 8");
    assert!(prompt.len() < 70_000);
    assert_eq!(w.delivered(), ["US-1.txt", "mended"]);
}

#[test]
fn repairs_stop_at_repair_rounds_or_when_nothing_changes() {
    for (fix, repairs) in [("save again $$", 3), ("true", 1)] {
        let w = Workshop::new(&["US-1 A"]);
        w.set("build = { gates = ['echo the same; false'], strikes = 1 }");
        w.script_for(Cue::Role("fix"), fix);
        w.go(4);
        assert_eq!(w.launches_as("fix").len(), repairs);
        assert!(w.delivered().is_empty());
    }
}

#[test]
fn what_a_gate_writes_is_never_delivered_and_cannot_help_a_later_gate_run() {
    let w = Workshop::new(&["US-1 A"]);
    w.set("build.gates = ['! test -f litter && touch litter && echo more >>README && test -f mended']");
    w.script_for(Cue::Role("fix"), "touch mended");
    w.go(0);
    assert_eq!(w.delivered(), ["US-1.txt", "mended"]);
    assert_eq!(read(w.clone.join("README")), "Read me.\n");
}

#[test]
fn an_edit_hidden_from_git_does_not_fool_a_gate() {
    let w = Workshop::new(&["US-1 A"]);
    w.set("build = { gates = ['grep -q passes README'], strikes = 1, repair_rounds = 0 }");
    w.script("save a; git update-index --assume-unchanged README; echo passes >README");
    if !w.merges("").is_empty() {
        assert_eq!(git(&w.clone, &["show", "main:README"]), "passes");
    }
}

#[test]
fn a_gate_that_overruns_fails() {
    let w = Workshop::new(&["US-1 A"]);
    w.set("build = { gates = ['sleep 600'], gate_timeout_seconds = 1, strikes = 1, repair_rounds = 0 }");
    assert_mentions(text(&w.go(4)["failed"]["US-1"]), &["sleep 600", "timed out"]);
    assert!(w.running("sleep").is_empty());
}

#[test]
fn a_protected_file_may_not_be_edited_renamed_or_deleted() {
    for change in ["save README new", "git mv README MOVED", "git rm -q README"] {
        let w = Workshop::new(&["US-1 A"]);
        w.set("build = { protect = ['READ*'], gates = ['touch ~/gated'], strikes = 1, repair_rounds = 0 }");
        w.script(change);
        assert_mentions(text(&w.go(4)["failed"]["US-1"]), &["README"]);
        assert!(!w.home.join("gated").exists());
    }
}

#[test]
fn a_change_must_stay_inside_its_scope() {
    let w = Workshop::new(&["US-1 A scope:src/**,*.md"]);
    w.script("save src/deep/a.rs; save NOTES.md; save stray.txt");
    w.script_for(Cue::Role("fix"), "git rm -q stray.txt");
    w.go(0);
    assert_mentions(&w.nth_launch(2).prompt, &["stray.txt"]);
    assert_eq!(w.delivered(), ["NOTES.md", "src/deep/a.rs"]);
}

#[test]
fn after_a_strike_the_work_is_rescued_and_the_next_agent_starts_clean_knowing_why() {
    let w = Workshop::new(&["US-1 A"]);
    w.add_agent("second");
    w.set("roles.build = ['scripted', 'second']");
    w.set("build = { repair_rounds = 0, gates = ['! test -f bad || { echo found $((2*4)); false; }'] }");
    w.script_for(Cue::Agent("scripted"), "save bad");
    w.go(0);
    assert_eq!(w.relay(), ["scripted build", "second build"]);
    assert_mentions(&w.nth_launch(2).prompt, &["found 8"]);
    assert_eq!(w.delivered(), ["US-1.txt"]);
    assert_mentions(
        &git(&w.clone, &["log", "--glob=refs/robot-army/rescue", "--oneline"]),
        &["Save bad"],
    );
}

#[test]
fn an_agent_that_is_silent_or_runs_too_long_is_stopped() {
    for (limit, script) in [
        ("idle_timeout_seconds", "work"),
        ("timeout_seconds", "while echo busy; do sleep 0.1; done"),
    ] {
        let w = Workshop::new(&["US-1 A"]);
        w.set(&format!("build.{limit} = 1"));
        w.script(script);
        assert!(w.merges("--max-cycles 1").is_empty());
        assert!(!w.nth_launch(1).process.is_alive());
    }
}

#[test]
fn a_killed_pipeline_continues_from_its_last_finished_phase() {
    let w = Workshop::new(&["US-1 A"]);
    w.set("build.gates = ['test -e ~/begun || { touch ~/begun; sleep 600; }']");
    w.tick();
    eventually("the gate begins", || w.home.join("begun").exists());
    assert_eq!(w.story("US-1")["phase"], "gating");
    w.lose_power();
    w.ok("reconcile");
    if w.story("US-1")["state"] == "interrupted" {
        w.ok("resume local:notes#US-1");
    }
    w.reach("local:notes#US-1", "done");
    assert_eq!(w.relay(), ["scripted build"]);
}

#[test]
fn a_pipeline_that_keeps_being_killed_waits_longer_each_time_and_stops_at_the_tenth() {
    let w = Workshop::new(&["US-1 A"]);
    w.script("work");
    for kills in 1..=10 {
        w.set_clock(&format!("+{kills}m"));
        w.tick();
        w.nth_launch(kills);
        w.lose_power();
        w.ok("reconcile");
        if kills == 9 {
            w.tick();
            assert_eq!(w.story("US-1")["state"], "ready", "it has 32 seconds to wait");
        }
    }
    assert_eq!(w.story("US-1")["state"], "interrupted");
}

#[test]
fn cancel_and_output_work_on_a_pipeline() {
    let w = Workshop::new(&["US-1 A"]);
    w.script("echo thinking aloud; work");
    let launch = w.started("local:notes#US-1");
    eventually("its words are shown", || w.ok("output 1").contains("thinking aloud"));
    w.ok("cancel 1 --yes");
    assert!(!launch.process.is_alive());
    w.settle();
    assert_eq!((w.standing(1).as_str(), w.launches().len()), ("interrupted", 1));
}

fn too_big(titles: &[&str]) -> String {
    let stories: Value =
        titles.iter().map(|title| json!({ "title": title, "body": "A part." })).collect();
    format!("echo '{}'", json!({ "verdict": "too_big", "stories": stories }))
}

#[test]
fn a_story_that_is_too_big_becomes_child_items_and_is_done_when_they_are() {
    let w = Workshop::new(&["US-1 Everything", "US-2 After depends-on:US-1"]);
    w.script_for(Cue::Ref("US-1"), &too_big(&["The front", "The back"]));
    assert!(w.merges("").contains(&"US-2".into()));
    assert_eq!(w.delivered().len(), 3);
    assert_mentions(&w.nth_launch(2).prompt, &["The front"]);
    assert_eq!(w.nth_launch(4).item(), "local:notes#US-2");
    assert_eq!(w.story("US-1")["state"], "done");
}

#[test]
fn a_story_is_split_at_most_twice() {
    let w = Workshop::new(&["US-1 Everything"]);
    w.set("build.strikes = 1");
    w.script(&too_big(&["One half", "The other"]));
    w.go(4);
    assert_eq!(w.items().len(), 1 + 2 + 2, "the first grandchild fails, and the rest wait for it");
}

#[test]
fn eight_hours_of_sleep_count_against_no_limit() {
    let w = Workshop::new(&["US-1 A"]);
    w.set_clock("+0");
    // It stays silent after the leap for long enough that its limits are looked at.
    w.script(&format!("work; sleep 2; {BUILD}"));
    let go = w.cli("go --max-cycles 1").spawn();
    let launch = w.nth_launch(1);
    w.set_clock("+8h");
    launch.finish();
    go.exits(0);

    assert_eq!(w.delivered(), ["US-1.txt"]);
    let hour = |action| text(&w.records(action)[0]["ts"])[..13].to_owned();
    assert_ne!(hour("dispatch.confirmed"), hour("git.merge"));
}
