//! Holding work back, and saying why.

use crate::support::*;

#[test]
fn each_hold_stops_an_item_and_why_gives_the_command_that_frees_it() {
    for (stop, hold, free) in [
        ("pause", "paused", "unpause"),
        ("hold acme/shop#1", "held", "unhold 1"),
        ("hold acme/shop", "repo_held", "unhold acme/shop"),
    ] {
        let m = Machine::new();
        let issue = m.project("shop").issue("Fix it");
        m.ok("poll");
        m.ok(stop);
        m.ok(stop);
        m.tick();
        assert_eq!(m.standing(&issue), hold);
        assert_eq!(m.json("status")["paused"], hold == "paused");
        for why in [m.ok("why 1"), m.ok("why")] {
            assert_mentions(&why, &[&format!("robot-army {free}")]);
        }
        m.ok(free);
        m.ok(free);
        m.tick();
        assert_eq!(m.standing(&issue), "active");
    }
}

#[test]
fn a_held_item_lets_those_behind_it_pass_and_holds_lists_it() {
    let m = Machine::new();
    let (shop, blog) = (m.project("shop"), m.project("blog"));
    let issues = [shop.issue("Held"), shop.issue("Behind it"), blog.issue("Elsewhere")];
    m.ok("poll");
    m.ok("hold acme/shop#1");
    m.ok("hold acme/blog");
    m.tick();
    assert_eq!(issues.map(|issue| m.standing(issue)), ["held", "active", "repo_held"]);
    assert_mentions(&m.ok("holds"), &["acme/shop#1", "acme/blog"]);
    assert_eq!(m.records("hold.item")[0]["component"], "cli");
    m.refused("hold acme/unknown");
    m.refused("hold 99");
}

#[test]
fn a_pause_stops_only_the_starting() {
    let m = Machine::new();
    let shop = m.project("shop");
    let running = shop.issue("Running");
    let launch = m.started(&running);
    m.ok("pause");
    let queued = shop.issue("Found while paused");
    launch.finish();
    m.reach(&running, "awaiting_review");
    assert_eq!(m.standing(queued), "paused");
    assert_mentions(&m.ok("status").to_lowercase(), &["paused"]);
}

#[test]
fn repo_priority_outranks_age() {
    let m = Machine::new();
    m.set("daemon.max_concurrent_sessions = 1\ndispatch.order = 'repo-priority'");
    m.set_for("acme/urgent", "priority = 5");
    let issues = ["shop", "urgent"].map(|name| m.project(name).issue("Fix it"));
    m.tick();
    assert_eq!(issues.map(|issue| m.standing(issue)), ["global_cap", "active"]);
}

#[test]
fn wait_for_merge_holds_a_repositorys_next_item_until_the_last_has_merged() {
    let m = Machine::new();
    m.set_for("acme/shop", "wait_for_merge = true\nmax_sessions = 3");
    m.script("save fix.txt; publish");
    let shop = m.project("shop");
    let (first, second) = (shop.issue("One"), shop.issue("Two"));
    let pull =
        shop.pull_request(m.reach(&first, "awaiting_review").branch(), "No promise to close.");
    m.settle();
    assert_eq!(m.standing(&second), "wait_for_merge");
    assert_mentions(&m.ok(format!("why {second}")), &["acme/shop#1"]);
    m.started(m.project("blog").issue("Not held up"));

    pull.merge();
    m.started(&second);
}

#[test]
fn max_awaiting_review_holds_new_work_until_the_user_catches_up() {
    let m = Machine::new();
    m.set("dispatch.max_awaiting_review = 1");
    m.script("true");
    let first = m.project("shop").issue("One");
    m.reach(&first, "awaiting_review");
    let second = m.project("blog").issue("Two");
    m.tick();
    assert_eq!(m.standing(&second), "review_cap");
    first.close();
    m.started(&second);
}

#[test]
fn why_has_a_next_step_for_every_item_that_is_not_running() {
    let m = Machine::new();
    let shop = m.project("shop");
    for (script, standing, advice) in [
        ("exit 1", "failed", "robot-army retry"),
        ("exit 130", "interrupted", "robot-army resume"),
        ("work", "active", "running"),
        ("", "repo_cap", "robot-army capacity"),
    ] {
        m.script(script);
        let item = m.reach(shop.issue("Fix it"), standing);
        assert_mentions(&m.ok(format!("why {}", item["id"])), &[advice]);
    }
    m.refused("why 99");
}

/// Adds an entry to Claude Code's registry of live sessions.
fn register(m: &Machine, process: Process, start_time: &str) {
    let entry = json!({
        "pid": process.0, "sessionId": format!("session-{}", process.0), "cwd": m.home,
        "procStart": start_time, "kind": "interactive", "status": "busy",
    });
    write(m.home.join(format!(".claude/sessions/{}.json", process.0)), entry.to_string());
}

#[test]
fn a_claude_session_started_by_hand_takes_a_slot_while_it_lives() {
    let m = Machine::new();
    m.set("daemon.max_concurrent_sessions = 1");
    let by_hand = cli::Cli::from(m.command("sleep")).arg("600").spawn();
    register(&m, by_hand.process(), &by_hand.process().start_time());
    let issue = m.project("shop").issue("Fix it");
    m.tick();
    assert_eq!(m.standing(&issue), "global_cap");
    assert_mentions(&m.ok("capacity"), &["by hand"]);

    by_hand.process().kill();
    m.tick();
    assert_eq!(m.standing(&issue), "active");
}

#[test]
fn our_own_sessions_stale_entries_and_junk_in_the_registry_take_no_extra_slot() {
    let m = Machine::new();
    m.set("daemon.max_concurrent_sessions = 2");
    m.use_agent("claude");
    let ours = m.started(m.project("shop").issue("Fix it")).process;
    register(&m, ours, &ours.start_time());
    let reused_pid = cli::Cli::from(m.command("sleep")).arg("600").spawn();
    register(&m, reused_pid.process(), "1");
    write(m.home.join(".claude/sessions/junk.json"), "{");

    let second = m.project("blog").issue("Fix it");
    m.tick();
    assert_eq!(m.standing(second), "active");
}
