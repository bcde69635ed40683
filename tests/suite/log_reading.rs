//! Reading the log: filters, damage, following, and many writers.

use std::fs::OpenOptions;
use std::io::Write;
use std::path::PathBuf;

use time::{Duration, OffsetDateTime};

use crate::support::web::attributes;
use crate::support::*;

/// An event from so many minutes ago, with any other fields.
fn record(age: i64, action: &str, more: Value) -> Value {
    let at = OffsetDateTime::now_utc() - Duration::minutes(age);
    let ts = format!("{}T{:02}:{:02}:{:02}Z", at.date(), at.hour(), at.minute(), at.second());
    let mut record = json!({ "ts": ts, "component": "daemon", "kind": "event", "action": action, "outcome": "ok" });
    record.as_object_mut().unwrap().extend(more.as_object().cloned().unwrap_or_default());
    record
}

fn file_of(m: &Machine, record: &Value) -> PathBuf {
    m.state.join(format!("logs/audit-{}.jsonl", &text(&record["ts"])[..10]))
}

fn append(file: &PathBuf, bytes: impl AsRef<[u8]>) {
    std::fs::create_dir_all(file.parent().unwrap()).unwrap();
    let mut file = OpenOptions::new().create(true).append(true).open(file).unwrap();
    file.write_all(bytes.as_ref()).unwrap();
}

fn store(m: &Machine, record: &Value) {
    append(&file_of(m, record), format!("{record}\n"));
}

fn actions(records: &[Value]) -> Vec<&str> {
    records.iter().map(|record| text(&record["action"])).collect()
}

fn with_a_history() -> Machine {
    let m = Machine::new();
    let item = |id: i64| json!({ "entity_type": "work_item", "entity_id": id });
    let step = |kind, outcome, id| json!({ "kind": kind, "outcome": outcome, "action_id": id });
    for record in [
        record(4000, "first.seen", item(7)),
        record(3990, "other.item", item(77)),
        record(3000, "push.begun", step("intent", "pending", "p")),
        record(1000, "push.ended", step("outcome", "ok", "p")),
        record(120, "fetch.begun", step("intent", "pending", "f")),
        record(45, "hook.broke", json!({ "outcome": "error", "detail": { "item_id": 7 } })),
        record(40, "rehearsed", json!({ "simulated": true, "detail": { "item_id": 7 } })),
        record(30, "repo.seven", json!({ "entity_type": "repo", "entity_id": 7 })),
        record(
            5,
            "clicked",
            json!({ "component": "web", "detail": { "note": "push. \"item_id\":7, error" } }),
        ),
    ] {
        store(&m, &record);
    }
    m
}

/// Filters as `log` takes them, and the actions that each finds.
const FILTERED: &[(&str, &[&str])] = &[
    ("--item 7", &["first.seen", "hook.broke"]),
    ("--action push.", &["push.begun", "push.ended"]),
    ("--action begun", &[]),
    ("--outcome error", &["hook.broke"]),
    ("--component web", &["clicked"]),
    ("--since 1h", &["hook.broke", "repo.seven", "clicked"]),
    ("--until 2d", &["first.seen", "other.item", "push.begun"]),
    ("--since 3h --until 35m", &["fetch.begun", "hook.broke"]),
    ("--item 7 --outcome ok", &["first.seen"]),
    ("--limit 2", &["repo.seven", "clicked"]),
    ("--limit 1 --until 1h", &["fetch.begun"]),
];

#[test]
fn each_filter_keeps_its_records_alone_and_filters_combine() {
    let m = with_a_history();
    for (filters, expected) in FILTERED {
        assert_eq!(actions(&m.log(filters)), *expected, "{filters}");
    }
    assert_eq!(actions(&m.log("--item 7 --include-simulated --limit 1")), ["rehearsed"]);
    assert!(m.log("--limit 0").is_empty());
}

#[test]
fn the_page_has_the_same_filters_newest_first() {
    let m = with_a_history();
    let web = m.serve();
    for (filters, _) in FILTERED {
        let query = filters[2..].replace(" --", "&").replace(' ', "=");
        let page = web.json(&format!("/log.json?{query}"));
        let mut found = list(&page["records"]).to_vec();
        found.reverse();
        assert_eq!(found, m.log(filters), "{query}");
    }
    web.get("/log?since=soon").is(400);
}

#[test]
fn paging_through_the_log_meets_every_record_once() {
    let m = Machine::new();
    let names: Vec<String> = (0..450).map(|n| format!("step.n{n:03}x")).collect();
    for (name, age) in names.iter().zip((1..=450).rev()) {
        store(&m, &record(age * 10, name, json!({})));
        store(&m, &record(age * 10, "noise", json!({})));
    }
    let web = m.serve();
    let (mut next, mut pages) = (Some("/log?action=step".to_owned()), Vec::new());
    while let Some(path) = next.filter(|_| pages.len() < 50) {
        let page = web.page(&path);
        next = attributes(&page, "href").into_iter().find(|link| link.contains("before="));
        pages.push(page);
    }
    assert!(pages.len() > 1);
    let all = pages.concat();
    assert_in_order(&all, &names.iter().rev().map(String::as_str).collect::<Vec<_>>());
    assert_eq!((all.matches("step.n").count(), all.matches("noise").count()), (450, 0));
}

#[test]
fn unpaired_lists_intents_with_no_outcome_on_any_day_or_in_any_window() {
    let m = with_a_history();
    assert_eq!(actions(&m.log("--unpaired")), ["fetch.begun"]);
    assert!(m.log("--unpaired --until 2d").is_empty());
    assert_eq!(actions(&m.log("--unpaired --outcome pending --limit 1")), ["fetch.begun"]);
}

#[test]
fn a_bad_filter_is_wrong_usage_and_is_named() {
    let m = with_a_history();
    for filter in ["--since soon", "--until 5", "--limit many"] {
        let said = m.cli(format!("log {filter}")).exits(2).stderr;
        assert_mentions(&said, &[filter.split_once(' ').unwrap().1]);
    }
}

#[test]
fn dir_reads_the_python_programs_logs_as_they_are_with_no_config() {
    let m = Machine::new();
    let real = r#"{"ts": "2026-08-23T14:07:11Z", "component": "daemon", "kind": "event", "action": "state.work_item", "outcome": "ok", "entity_type": "work_item", "entity_id": 7, "detail": {"title": "caf\u00e9"}}"#;
    let rehearsed = real.replace(r#""detail""#, r#""dry_run": true, "detail""#);
    write(m.home.join("old/audit-2026-08-23.jsonl"), format!("{real}\n{rehearsed}\n"));
    write(&m.config_file, "not = [toml");
    assert_eq!(m.ok("log --json --dir old --item 7"), format!("{real}\n"));
    assert_mentions(&m.ok("log --dir old"), &["café"]);
    assert!(!m.state.exists());

    let missing = m.cli("log --dir nowhere").output();
    assert_ne!(missing.code, Some(0));
    assert_mentions(&missing.stderr, &["nowhere"]);
}

#[test]
fn torn_lines_foreign_bytes_and_lines_over_a_mebibyte_are_skipped_and_counted() {
    let m = Machine::new();
    let padded = |action, size| record(0, action, json!({ "detail": { "pad": "x".repeat(size) } }));
    let file = file_of(&m, &padded("", 0));
    append(&file, format!("{}\n{{\"ts\":\"2026-\n", padded("before", 1)));
    append(&file, b"{\"ts\":\"\xff\xfe\"}\n");
    for (action, size) in [("too.long", 1 << 20), ("long", (1 << 20) - 200), ("after", 1)] {
        append(&file, format!("{}\n", padded(action, size)));
    }
    for filters in ["", "--limit 3", "--since 1h"] {
        assert_eq!(actions(&m.log(filters)), ["before", "long", "after"], "{filters}");
        assert_mentions(&m.cli(format!("log {filters}")).exits(0).stderr, &[" 3 "]);
    }
}

#[test]
fn a_record_cannot_write_to_the_terminal_or_forge_a_line() {
    let m = Machine::new();
    let odd = "\u{1b}[2J\u{9b}0m\nforged";
    store(
        &m,
        &record(
            0,
            odd,
            json!({ "target": odd, "entity_type": odd, "entity_id": odd, "detail": { odd: odd } }),
        ),
    );
    let shown = m.ok("log");
    assert_omits(&shown, &["\u{1b}", "\u{9b}"]);
    assert_eq!(shown.lines().count(), 1);
}

#[test]
fn follow_goes_on_across_midnight_and_waits_for_the_end_of_a_line() {
    let m = Machine::new();
    let [early, late, next] = [(1440, "a.early"), (1440, "a.late"), (0, "a.next")]
        .map(|(age, action)| record(age, action, json!({})));
    store(&m, &early);
    let follower = m.cli("log --json --follow --action a.").spawn();
    eventually("the old record is printed", || follower.said_so_far().contains("a.early"));

    let line = format!("{late}\n");
    append(&file_of(&m, &late), format!("{early}\n{}", &line[..40]));
    eventually("the whole line is printed", || follower.said_so_far().lines().count() == 2);
    append(&file_of(&m, &late), &line[40..]);
    store(&m, &record(0, "unwanted", json!({})));
    store(&m, &next);
    eventually("the new day's record is printed", || follower.said_so_far().contains("a.next"));
    assert_eq!(follower.said_so_far(), format!("{early}\n{early}\n{late}\n{next}\n"));
    follower.interrupt();
    follower.finish();
}

#[test]
fn records_from_twenty_writers_never_interleave() {
    let m = Machine::new();
    m.ok("pause");
    m.ok("unpause");
    let once = m.log("").len();
    let script = r#"for n in 1 2 3 4 5; do "$0" pause && "$0" unpause || exit; done"#;
    let writers = [(); 20].map(|()| {
        cli::Cli::from(m.command("sh")).arg("-c").arg(script).arg(cli::binary("robot-army")).spawn()
    });
    writers.into_iter().for_each(|writer| drop(writer.exits(0)));

    let stored: String = m.log_files().iter().map(read).collect();
    let records: Vec<Value> =
        stored.lines().map(|line| serde_json::from_str(line).unwrap()).collect();
    assert_eq!(records.len(), once * 101);
    assert!(records.is_sorted_by_key(|record| text(&record["ts"])));
    assert!(m.log("--unpaired").is_empty());
}
