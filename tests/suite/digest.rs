//! `digest`: the night on one screen.

use crate::support::*;
use crate::unattended::{Workshop, finding, leave};

fn refs(items: &Value) -> Vec<&str> {
    list(items).iter().map(|item| text(&item["ref"])).collect()
}

#[test]
fn it_tells_what_merged_what_failed_and_what_reviewers_found() {
    let w = Workshop::new(&["US-1 One", "US-2 Two", "US-3 Three"]);
    w.set(
        "[build]\nprofile = 'verified'\nreview = 'auto'\ngates = ['! test -f US-2.txt']
         strikes = 1\nrepair_rounds = 0",
    );
    w.script_for(Cue::Role("review"), &finding("ship", "low", "A TYPO"));
    w.cli("go --repo local:notes --for 1h").exits(4);

    let digest = w.json("digest");
    assert_eq!(refs(&digest["merged"]), ["US-1", "US-3"]);
    assert_eq!(refs(&digest["needs_you"]), ["US-2"]);
    assert_eq!(digest["cost_usd"], Value::Null);
    assert_eq!(digest["unknown"], w.launches().len());
    assert_eq!(list(&digest["findings"]).len(), 2);
    assert_in_order(
        &w.ok("digest"),
        &[
            "The last 1d",
            "Needs you (1)",
            "US-2",
            "test -f US-2.txt",
            "next: `robot-army",
            "Merged (2)",
            "Open findings (2)",
            "US-1  [low] US-1.txt: A TYPO",
            "all that was queued in local:notes, for 1h",
            "2 of 3 merged, 1 failed",
            "together passed",
            "not known",
        ],
    );

    w.set_clock("+2h");
    let later = w.json("digest --since 1h");
    assert_eq!(later["runs"], json!([]));
    assert_eq!([&later["merged"], &later["findings"]], [&json!([]); 2]);
    assert_eq!(refs(&later["needs_you"]), ["US-2"]);
}

#[test]
fn only_work_that_was_pushed_is_published() {
    let m = Machine::new();
    leave(&m);
    m.project("shop").issue("Pushed");
    m.notes(&todo(&["US-1 Kept"]));
    m.set_for("local:notes", "deliver = 'branch'");
    assert_mentions(&m.ok("digest"), &["Nothing was merged", "Cost in that time: nothing"]);
    m.ok("go");

    let digest = m.json("digest");
    assert_eq!(refs(&digest["published"]), ["1"]);
    assert_eq!(list(&digest["needs_you"]).len(), 2);
    assert_in_order(&m.ok("digest"), &["Needs you (1)", "Kept", "Published (1)", "Pushed"]);
}

#[test]
fn a_long_night_is_cut_to_a_screen() {
    let m = Machine::offline();
    m.notes(&todo(&[]));
    m.set("daemon.max_concurrent_sessions = 9\ndispatch.default_repo_max_sessions = 9");
    m.script("exit 1");
    for _ in 0..9 {
        m.ok("new Fail");
    }
    m.tick_until("all have failed", || list(&m.json("digest")["needs_you"]).len() == 9);
    assert_mentions(&m.ok("digest"), &["Needs you (9)", "and 1 more"]);
}
