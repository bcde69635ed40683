//! Items whose scopes overlap take turns.

use crate::support::*;
use crate::unattended::Workshop;

const ROOM: &str = "daemon.max_concurrent_sessions = 4\ndispatch.default_repo_max_sessions = 4";

fn story(number: usize) -> String {
    format!("local:notes#US-{number}")
}

#[test]
fn the_later_item_waits_and_says_for_what_while_those_behind_it_start() {
    let m = Machine::offline();
    m.set(ROOM);
    m.notes(&todo(&["US-1 A scope:src/**", "US-2 B scope:src/a.rs", "US-3 C scope:man", "US-4 D"]));
    m.ok("poll");
    assert_eq!(m.standing(story(2)), "overlaps");
    m.ok("dispatch");
    assert_eq!(
        [1, 2, 3, 4].map(|n| m.standing(story(n))),
        ["active", "overlaps", "active", "active"]
    );
    assert_mentions(&m.ok(format!("why {}", story(2))), &[&story(1), "src/**", "src/a.rs"]);

    m.started(story(1)).finish();
    m.started(story(2));
    assert_mentions(&m.refused(format!("resume {}", story(1))), &[&story(2), "overlaps"]);
}

#[test]
fn one_pass_starts_what_is_free_behind_many_that_overlap() {
    let m = Machine::offline();
    m.set(ROOM);
    let folder = |n: usize| ["src", "man", "web"][n / 50];
    let rows: Vec<String> = (1..=100).map(|n| format!("US-{n} A scope:{}", folder(n))).collect();
    m.notes(&todo(&rows.iter().map(String::as_str).collect::<Vec<_>>()));
    m.ok("poll");
    m.ok("dispatch");
    let mut items = m.items();
    items.retain(|item| item.standing() != "overlaps");
    assert_eq!(items.iter().map(Item::name).collect::<Vec<_>>(), [1, 50, 100].map(story));
    assert!(items.iter().all(|item| item.standing() == "active"));
}

#[test]
fn go_waits_for_an_overlapping_item_that_is_not_of_its_run() {
    let w = Workshop::new(&[
        "US-1 A scope:src",
        "US-2 B depends-on:US-9",
        "US-3 C scope:src/US-3.txt",
        "US-4 D",
    ]);
    w.set(ROOM);
    w.script(r#"save "src/$RA_REF.txt""#);
    w.script_for(Cue::Ref("US-1"), "work; save src/US-1.txt");
    w.ok("poll");
    w.ok(format!("hold {}", story(4)));
    let first = w.started(story(1));
    w.ok(format!("unhold {}", story(4)));
    let go = w.cli("go --json --items US-2,US-3,US-4").spawn();
    eventually("the free item merges", || w.standing(story(4)) == "done");
    assert_eq!(w.standing(story(3)), "overlaps");
    first.finish();
    assert_eq!(go.finish().json()["merged"], json!(["US-3", "US-4"]));
}
