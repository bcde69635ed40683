//! What counts as published, as merged, and as spent.

use super::*;

#[test]
fn work_that_was_never_pushed_is_not_called_published() {
    let w = Workshop::new(&["US-1 A"]);
    w.set("build.deliver = 'branch'");
    let report = w.go(0);
    assert_eq!((&report["published"], &report["unpushed"]), (&json!([]), &json!(["US-1"])));
    assert_eq!(w.json("digest")["published"], json!([]));
    for verb in ["status", "show 1", "report runs", "report roles 1", "digest"] {
        assert_omits(&w.ok(verb).to_lowercase(), &["publish", "relay"]);
    }
}

#[test]
fn an_open_pull_request_is_no_failed_delivery() {
    let m = Machine::new();
    leave(&m);
    let shop = m.project("shop");
    for title in ["A", "B"] {
        m.reach(shop.issue(title), "awaiting_review");
    }
    m.settle();
    let rate = || m.json("status")["north"]["delivery_rate"].clone();
    assert_eq!(rate(), Value::Null);
    shop.pull_requests()[0].merge();
    m.reach(1, "done");
    assert_eq!(rate(), 1.0);
    assert_eq!(m.json("report agents")["agents"][0]["merged_share"], 1.0);
}

#[test]
fn one_merge_counts_once_though_a_session_follows_it() {
    let m = Machine::new();
    m.script("save a.txt; publish; work");
    let shop = m.project("shop");
    let issue = shop.issue("Fix it");
    let launch = m.started(&issue);
    eventually("it has pushed", || shop.tip(m.item(1).branch()).is_some());
    launch.finish();
    let item = m.reach(1, "awaiting_review");
    shop.pull_request(item.branch(), "Closes #1").merge();
    m.reach(1, "done");

    issue.reopen();
    m.script("exit 0");
    m.ok("retry 1");
    m.tick_until("a second session has ended", || list(&m.json("report runs")["runs"]).len() == 2);
    m.settle();
    assert_eq!(m.json("report cost")["merged"], 1);
}

#[test]
fn report_cost_knows_a_repositorys_budget() {
    let w = Workshop::new(&["US-1 A"]);
    w.set("repos.'local:notes'.daily_budget_usd = 5");
    let cost = w.ok("report cost");
    assert_mentions(&cost, &["local:notes has $5.00 of $5.00 left today", "total so far"]);
}

#[test]
fn a_takeover_that_lands_is_the_cycle_that_delivered_and_frees_its_slot_at_once() {
    let w = failed(&["US-1 A"]);
    assert_mentions(&w.ok("show 1"), &["refs/robot-army/rescue/"]);
    w.set("daemon.idle_seconds = 1");
    for role in ["build", "fix"] {
        w.script_for(Cue::Role(role), "save mended; echo It is mended.; read -r more");
    }
    w.ok("resume 1 --interactive");
    eventually("it waits", || w.ok("status").contains("or `robot-army diff 1`"));
    w.ok("land 1 --yes");
    assert_eq!(w.item(1)["live"], false);
    let cycles = w.json("report runs");
    let outcomes: Vec<&str> = list(&cycles["runs"]).iter().map(|it| text(&it["outcome"])).collect();
    assert_eq!(outcomes, ["delivered", "failed"]);
}
