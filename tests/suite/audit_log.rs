//! The audit log tells the whole story.

use std::collections::BTreeMap;

use time::OffsetDateTime;
use time::format_description::well_known::Rfc3339;

use crate::support::*;

fn after_two_items() -> Machine {
    let m = Machine::new();
    m.set("cleanup.on_issue_close = true\nhooks.post_create = [{ run = 'true' }]");
    m.script("true");
    let shop = m.project("shop");
    for issue in [shop.issue("One"), shop.issue("Two")] {
        m.reach(&issue, "awaiting_review");
        issue.close();
    }
    m.settle();
    m
}

#[test]
fn every_record_has_the_documented_shape_and_lies_in_the_file_of_its_utc_day() {
    let m = after_two_items();
    for file in m.log_files() {
        for record in read(&file).lines().map(|line| serde_json::from_str::<Value>(line).unwrap()) {
            let ts = text(&record["ts"]);
            assert!(OffsetDateTime::parse(ts, &Rfc3339).is_ok() && ts.len() == 20, "{record}");
            assert!(file.ends_with(format!("audit-{}.jsonl", &ts[..10])));
            let by_a_person = matches!(text(&record["action"]), "repo.onboard" | "github.get_repo");
            assert!(
                record["component"] == "daemon" && !by_a_person || record["component"] == "cli"
            );
            let outcomes: &[&str] = match text(&record["kind"]) {
                "intent" => &["pending"],
                "event" | "outcome" => &["ok", "error"],
                other => panic!("a record of the kind {other}"),
            };
            assert!(outcomes.contains(&text(&record["outcome"])), "{record}");
            assert_eq!(record.get("action_id").is_some(), record["kind"] != "event", "{record}");
            assert!(record.get("simulated").is_none() && record.get("dry_run").is_none());
        }
    }
    assert!(m.records("state.work_item").iter().all(|record| record["component"] == "daemon"));
}

#[test]
fn whatever_reaches_outside_or_destroys_has_an_intent_and_then_an_outcome() {
    let log = after_two_items().log("");
    let mut pairs: BTreeMap<&str, Vec<&Value>> = BTreeMap::new();
    for record in log.iter().filter(|record| record["kind"] != "event") {
        pairs.entry(text(&record["action_id"])).or_default().push(record);
    }
    let mut actions = String::new();
    for pair in pairs.values() {
        let [intent, outcome] = pair[..] else { panic!("{pair:?}") };
        assert_eq!([&intent["kind"], &outcome["kind"]], ["intent", "outcome"]);
        for field in ["action", "entity_type", "entity_id"] {
            assert_eq!(intent[field], outcome[field]);
        }
        actions += text(&intent["action"]);
    }
    assert_mentions(
        &actions,
        &["repo.onboard", "github.comment", "git.remove_worktree", "git.delete_branch"],
    );
}

#[test]
fn the_records_of_one_item_tell_its_life_and_no_others() {
    let m = after_two_items();
    let id = &m.item("acme/shop#2")["id"];
    let records = m.log(format!("--item {id}"));
    assert_eq!(records, m.log("--item acme/shop#2"));
    for record in &records {
        let is_entity = record["entity_type"] == "work_item" && record["entity_id"] == *id;
        assert!(is_entity || record["detail"]["item_id"] == *id, "{record}");
    }
    let actions: Vec<&str> = records.iter().map(|record| text(&record["action"])).collect();
    let life = [
        "state.work_item",
        "hook.step",
        "state.session",
        "dispatch.confirmed",
        "git.delete_branch",
    ];
    assert_in_order(&actions.join(" "), &life);
}

#[test]
fn limit_keeps_the_newest_and_since_drops_the_old() {
    let m = after_two_items();
    let recent = m.log("");
    let old = json!({ "ts": "2020-02-02T02:02:02Z", "component": "cli", "kind": "event", "action": "old", "outcome": "ok" });
    write(m.state.join("logs/audit-2020-02-02.jsonl"), format!("{old}\n"));
    assert_eq!(m.log("")[0], old);
    assert_eq!(m.log("--since 1d"), recent);
    assert_eq!(m.log("--limit 3"), recent[recent.len() - 3..]);
}

#[test]
fn times_are_stored_in_utc_and_shown_local_with_their_offset() {
    let m = Machine::new();
    let record = json!({ "ts": "2026-08-30T01:31:07Z", "component": "cli", "kind": "event", "action": "a", "outcome": "ok" });
    write(m.state.join("logs/audit-2026-08-30.jsonl"), format!("{record}\n"));
    m.set_env("TZ", "EDT4");
    assert_mentions(&m.ok("log"), &["2026-08-29 21:31:07 -04:00"]);
    assert_eq!(m.log(""), [record]);
}

#[test]
fn a_torn_line_is_skipped_and_counted_and_spoils_no_later_record() {
    let m = Machine::new();
    m.project("shop");
    let (file, before) = (m.log_files().pop().unwrap(), m.log("").len());
    write(&file, read(&file) + r#"{"ts":"2026-01-01T00:00:00Z","compon"#);
    m.project("blog");
    let output = m.cli("log --json").exits(0);
    assert_eq!(output.stdout.lines().count(), before * 2);
    assert_mentions(&output.stderr, &["1 "]);
}
