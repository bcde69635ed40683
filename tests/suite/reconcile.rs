//! How sessions end, and what is made of those that vanish.

use crate::support::files::tree;
use crate::support::github::GRAPHQL;
use crate::support::*;

#[test]
fn the_agents_exit_decides_the_state_and_nothing_starts_again() {
    let m = Machine::new();
    m.set("dispatch.default_repo_max_sessions = 4");
    let shop = m.project("shop");
    let endings = [
        ("exit 0", "awaiting_review", "exited_clean", json!(0)),
        ("exit 3", "failed", "exited_error", json!(3)),
        ("exit 128", "failed", "exited_error", json!(128)),
        ("exit 130", "interrupted", "exited_error", json!(130)),
    ];
    for (script, state, session_state, code) in &endings {
        m.script(script);
        let item = m.reach(shop.issue("Fix it"), state);
        let session = &item.sessions()[0];
        assert_eq!((text(&session["state"]), &session["exit_code"]), (*session_state, code));
        assert_eq!(item["failure_reason"].is_string(), *state == "failed");
    }
    m.script("kill -KILL $$");
    m.reach(shop.issue("Fix it"), "interrupted");
    m.settle();
    assert_eq!(m.session_count(), endings.len() + 1);
    assert!(tree(&m.state.join("spool")).iter().all(|path| path.is_dir()));
}

#[test]
fn after_a_reboot_the_work_is_kept_and_the_slot_is_free() {
    let m = Machine::new();
    m.set("worker.host = 'tmux'");
    m.script("echo half >draft.txt; work");
    let shop = m.project("shop");
    let (first, second) = (shop.issue("One"), shop.issue("Two"));
    let draft = m.started(&first).wrote("draft.txt");
    m.lose_power();

    m.tick();
    assert_eq!([m.standing(&first), m.standing(second)], ["interrupted", "active"]);
    m.settle();
    let item = m.item(&first);
    assert_eq!((item.sessions().len(), text(&item.sessions()[0]["state"])), (1, "lost"));
    assert!(draft.exists());
}

#[test]
fn a_tmux_that_does_not_answer_ends_nothing() {
    let m = Machine::new();
    m.set("worker.host = 'tmux'");
    let issue = m.project("shop").issue("Fix it");
    let launch = m.started(&issue);
    m.install("tmux", "exec sleep 600");
    m.try_tick();
    assert_eq!(m.standing(&issue), "active");
    assert!(launch.process.is_alive());
}

#[test]
fn an_agent_that_outlives_its_wrapper_keeps_its_slot_and_is_reported() {
    let m = Machine::new();
    m.script("trap '' HUP; touch ready; work");
    let shop = m.project("shop");
    let (first, second) = (shop.issue("One"), shop.issue("Two"));
    let launch = m.started(&first);
    launch.wrote("ready");
    launch.wrapper().kill();
    m.settle();
    assert_eq!(m.anomalies(), ["orphan_session"]);
    assert_mentions(&m.ok("anomalies"), &["orphan_session", &launch.process.0.to_string()]);
    assert_eq!(m.standing(&second), "repo_cap");

    launch.finish();
    m.reach(&second, "active");
    assert_eq!(m.standing(&first), "interrupted");
    assert!(m.anomalies().is_empty());
}

#[test]
fn an_item_whose_preparation_is_killed_is_queued_again_nine_times_at_most() {
    let m = Machine::new();
    m.set("hooks.post_create = [{ run = 'echo >>~/tries; sleep 600' }]");
    write(m.home.join("tries"), "");
    let issue = m.project("shop").issue("Fix it");
    m.ok("poll");
    for tries in 1..=10 {
        assert_eq!(m.item(&issue)["state"], "ready");
        m.set_clock(&format!("+{tries}m"));
        let _dispatch = m.cli("dispatch").spawn();
        eventually("the step begins", || read(m.home.join("tries")).len() == tries);
        m.lose_power();
        m.ok("reconcile");
    }
    assert_eq!(m.standing(&issue), "failed");
}

#[test]
fn an_item_whose_git_is_killed_as_it_starts_is_queued_again() {
    for victim in ["for-each-ref", "worktree add"] {
        let m = Machine::new();
        let issue = m.project("shop").issue("Fix it");
        m.ok("poll");
        let kill_once = "mkdir ~/once 2>/dev/null && kill -9 $$";
        m.intercept("git", &format!(r#"case "$*" in *"{victim}"*) {kill_once}; esac"#));
        m.cli("dispatch").output();
        assert!(m.home.join("once").exists());
        assert_eq!(m.item(&issue)["state"], "ready", "{victim}");
        m.reach(&issue, "active");
    }
}

#[test]
fn a_preparation_that_was_killed_is_finished_by_the_next() {
    let m = Machine::new();
    m.set("hooks.post_create = [{ run = '[ -e ~/begun ] || { touch ~/begun; sleep 600; }; touch prepared' }]");
    let issue = m.project("shop").issue("Fix it");
    let _tick = m.cli("run --once").spawn();
    eventually("the step begins", || m.home.join("begun").exists());
    m.lose_power();
    assert!(m.started(&issue).folder.join("prepared").exists());
}

#[test]
fn a_session_whose_dispatcher_is_killed_is_adopted_and_announced() {
    let m = Machine::new();
    m.set("worker.host = 'tmux'");
    m.intercept("tmux", r#"case "$*" in *new-session*) [ -n "$INNER" ] || { INNER=1 tmux "$@"; sleep 600; } ;; esac"#);
    let issue = m.project("shop").issue("Fix it");
    m.ok("poll");
    let _dispatch = m.cli("dispatch").spawn();
    let launch = m.nth_launch(1);
    m.running("ra-dispatch").into_iter().for_each(Process::kill);

    m.reach(&issue, "active");
    m.tick_until("the comment is posted", || issue.comments().len() == 1);
    assert!(launch.process.is_alive());
    assert_eq!(m.session_count(), 1);
}

#[test]
fn an_agent_killed_after_opening_its_pull_request_is_not_replaced() {
    let m = Machine::new();
    m.script("save fix.txt; publish; touch pushed; work");
    let shop = m.project("shop");
    let issue = shop.issue("Fix it");
    m.started(&issue).wrote("pushed");
    let pull = shop.pull_request(m.item(&issue).branch(), "Closes #1");
    m.lose_power();
    m.settle();
    let item = m.item(&issue);
    assert_eq!((item.standing(), item.sessions().len()), ("interrupted", 1));
    assert_eq!(item["pull_requests"][0]["number"], pull.number);
    assert_eq!(shop.pull_requests().len(), 1);
}

#[test]
fn pull_requests_are_found_by_branch_or_by_promise_and_followed() {
    let m = Machine::new();
    m.script("save fix.txt; publish");
    let shop = m.project("shop");
    let issue = shop.issue("Fix it");
    let item = m.reach(&issue, "awaiting_review");
    shop.push_to("by-hand", &[("other.txt", "Another way.")]);
    let (ours, theirs) =
        (shop.pull_request(item.branch(), "No promise."), shop.pull_request("by-hand", "Fixes #1"));
    let tracked = || {
        m.ok("reconcile");
        let item = m.item(&issue);
        let pulls = list(&item["pull_requests"]).iter();
        let mut pulls: Vec<String> =
            pulls.map(|pull| format!("{} {}", text(&pull["url"]), text(&pull["state"]))).collect();
        pulls.sort();
        pulls
    };
    assert_eq!(tracked(), [ours.url() + " open", theirs.url() + " open"]);
    ours.close();
    theirs.merge();
    assert_eq!(tracked(), [ours.url() + " closed", theirs.url() + " merged"]);
    assert_eq!(m.standing(&issue), "done");
}

#[test]
fn closing_the_issue_finishes_the_item_in_any_state() {
    let m = Machine::new();
    let shop = m.project("shop");
    let issues =
        [("exit 1", "failed"), ("exit 143", "interrupted"), ("work", "active"), ("", "repo_cap")]
            .map(|(script, standing)| {
                m.script(script);
                let issue = shop.issue("Fix it");
                m.reach(&issue, standing);
                issue
            });
    issues.iter().for_each(Issue::close);
    m.tick();
    assert_eq!(issues.map(|issue| m.standing(issue)), ["done"; 4]);
}

#[test]
fn all_items_in_flight_cost_one_query_and_a_deleted_issue_spoils_no_other_answer() {
    let m = Machine::new();
    m.set("dispatch.default_repo_max_sessions = 2");
    let (shop, blog) = (m.project("shop"), m.project("blog"));
    let [deleted, closed, open] = [&shop, &shop, &blog].map(|project| project.issue("Fix it"));
    m.settle();
    let records = m.log("").len();
    let requests = m.github.requests_during("*", || drop(m.ok("reconcile")));
    assert!(requests.len() == 1 && requests[0].matches(GRAPHQL), "{requests:#?}");
    assert_eq!(m.log("").len(), records, "an idle pass writes nothing");

    deleted.change(|issue| issue.deleted = true);
    closed.close();
    m.cli("reconcile").output();
    assert_eq!(
        [deleted, closed, open].map(|issue| m.standing(issue)),
        ["active", "done", "active"]
    );
}
