//! An agent that cannot work.

use super::*;

/// Claude Code fails with these words until the file `~/mended` is there.
fn failing_claude(rows: &[&str], words: &str) -> Workshop {
    let w = Workshop::new(rows);
    w.use_agent("claude");
    let result = |is_error, words| json!({ "type": "result", "subtype": "success", "is_error": is_error, "result": words });
    w.script(&format!(
        "test -e ~/mended || {{ echo '{}'; exit 1; }}\n{BUILD}\necho '{}'; exit",
        result(true, words),
        result(false, "Done.")
    ));
    w
}

#[test]
fn an_outage_of_the_model_is_probed_by_one_item_at_a_time_and_pauses_nothing() {
    let w = failing_claude(&["US-1 A", "US-2 B", "US-3 C"], "API Error: Connection error.");
    w.set("dispatch.default_repo_max_sessions = 3");
    await_trouble(&w, "agent claude server_error");
    w.run_down();
    let (calls, probes) = (w.launches().len(), w.records("trouble.probe").len());
    await_failed_probe(&w);
    w.run_down();
    assert_eq!(w.launches().len() - calls, w.records("trouble.probe").len() - probes);
    assert_eq!(w.story("US-3").standing(), "no_agent");

    write(w.home.join("mended"), "");
    w.tick_until("all are done", || count(&w, "done") == 3);
    assert!(w.items().iter().all(|item| item["strikes"] == 0));
}

#[test]
fn spent_credit_needs_a_person_and_lifts_without_a_verb() {
    let w = failing_claude(&["US-1 A", "US-2 B"], "Credit balance is too low");
    assert_mentions(&w.cli("go").exits(4).stderr, &["Add credit"]);
    assert_eq!(troubles(&w), ["agent claude no_credit"]);
    write(w.home.join("mended"), "");
    w.tick_until("all are done", || count(&w, "done") == 2);
}

#[test]
fn exit_75_is_probed_after_half_an_hour() {
    let w = Workshop::new(&["US-1 A"]);
    w.set_clock("+0");
    w.script("exit 75");
    w.go(0);
    w.script(BUILD);
    w.set_clock("+29m");
    w.settle();
    assert_eq!((w.launches().len(), w.story("US-1").standing()), (1, "no_agent"));
    w.set_clock("+31m");
    w.reach("local:notes#US-1", "done");
}

#[test]
fn an_agent_that_crashes_on_the_third_item_is_a_trouble_and_none_stays_failed() {
    let w = Workshop::new(&["US-1 A", "US-2 B", "US-3 C", "US-4 D"]);
    w.script(&format!("test -e ~/mended || exit 9\n{BUILD}"));
    await_trouble(&w, "agent scripted agent_failed");
    await_failed_probe(&w);
    write(w.home.join("mended"), "");
    w.tick_until("all are done", || count(&w, "done") == 4);
    assert_eq!(w.json("status")["paused"], false);
}

#[test]
fn an_interactive_agent_that_exits_at_once_is_probed_without_a_comment_each_time() {
    let m = Machine::new();
    let shop = m.project("shop");
    let issues = ["A", "B", "C"].map(|title| shop.issue(title));
    m.script("test -e ~/mended || exit 1\nexit 0");
    await_trouble(&m, "agent scripted agent_failed");
    await_failed_probe(&m);
    m.ok("drain");
    assert_eq!(count(&m, "failed"), 2);
    assert_eq!(issues[2].comments().len(), 1);

    write(m.home.join("mended"), "");
    m.tick_until("all have run", || count(&m, "awaiting_review") == 3);
}

#[test]
fn an_agent_that_is_not_installed_needs_a_person_and_is_told_once() {
    let w = Workshop::new(&["US-1 A", "US-2 B"]);
    let webhook = w.webhook();
    w.set("notifications.events = ['failure']");
    w.uninstall("scripted");
    assert_mentions(&w.cli("go").exits(4).stderr, &["scripted", "PATH"]);
    w.settle();
    assert_eq!(troubles(&w), ["machine scripted missing_binary"]);
    w.cli("health").exits(4);

    w.install_agent("scripted");
    w.tick_until("all are done", || count(&w, "done") == 2);
    assert_in_order(&titles(&webhook).join("\n"), &["Trouble with scripted", "is over"]);
    assert_eq!(webhook.kinds(), ["failure"; 2]);
}
