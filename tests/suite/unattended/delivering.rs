//! `merge`, `pr` and `branch`.

use super::*;
use crate::support::github::{GIT, TOKEN};

/// Builders wait for each other, so that all start from the same base.
fn in_parallel(w: &Workshop, count: usize, script: &str) {
    w.set(&format!("dispatch.default_repo_max_sessions = {count}"));
    let all_began = format!("[ $(ls $stage/launches | wc -l) -ge {count} ]");
    w.script(&format!("until {all_began}; do sleep 0.05; done; {script}"));
}

#[test]
fn a_merge_marks_its_row_done_in_the_rows_own_style_and_neighbours_never_conflict() {
    let backlog = "\u{feff}| ID | Description | Status |\r\n|-|-|-|\r\n| US-1 | Todo list | 📋 Todo |\r\n\
        |US-2|B|Todo|\r\n| US-9 | Not now | Hold |\r\n\r\n- [ ] US-3: C";
    let w = Workshop::with(backlog);
    in_parallel(&w, 3, BUILD);
    w.go(0);
    let expected =
        backlog.replace("📋 Todo", "✅ Done").replace("|Todo|", "|Done|").replace("[ ]", "[x]");
    assert_eq!(read(w.clone.join("BACKLOG.md")), expected);
    assert_eq!(w.launches().len(), 3);
}

#[test]
fn two_changes_that_pass_alone_cannot_break_the_base_together() {
    let w = Workshop::new(&["US-1 A", "US-2 B"]);
    w.set("build = { gates = ['! ls US-1.txt US-2.txt'], strikes = 1, repair_rounds = 0 }");
    in_parallel(&w, 2, BUILD);
    let report = w.go(4);
    assert_eq!((list(&report["merged"]).len(), w.delivered().len()), (1, 1));
}

#[test]
fn a_conflict_goes_back_to_the_agent() {
    let w = Workshop::new(&["US-1 A", "US-2 B"]);
    in_parallel(&w, 2, r#"save README "$RA_REF""#);
    w.script_for(Cue::Role("fix"), "echo both >README");
    w.go(0);
    assert_mentions(&w.launches_as("fix")[0].prompt, &["conflict", "README"]);
    assert_eq!(read(w.clone.join("README")), "both\n");
}

#[test]
fn conflict_markers_are_never_delivered() {
    let w = Workshop::new(&["US-1 A", "US-2 B"]);
    w.set("build.strikes = 1");
    in_parallel(&w, 2, r#"save README "$RA_REF""#);
    w.script_for(Cue::Role("fix"), "true");
    w.go(4);
    assert_omits(&git(&w.clone, &["show", "main:README"]), &["<<<<<<<"]);
}

#[test]
fn a_commit_that_lands_during_the_gates_is_not_overwritten() {
    let w = Workshop::new(&["US-1 A"]);
    w.set("build.gates = ['touch ~/gating; until [ -e ~/go ]; do sleep 0.05; done; ls >>~/gated']");
    let go = w.cli("go").spawn();
    eventually("the gate begins", || w.home.join("gating").exists());
    commit(&w.clone, &[("mine.txt", "Mine.")]);
    write(w.home.join("go"), "");
    go.exits(0);
    assert_eq!(w.delivered(), ["US-1.txt", "mine.txt"]);
    assert_mentions(&read(w.home.join("gated")), &["mine.txt"]);
}

#[test]
fn the_users_checkout_follows_the_base_and_keeps_their_uncommitted_work() {
    let w = Workshop::new(&["US-1 A"]);
    write(w.clone.join("README"), "Half an edit");
    write(w.clone.join("mine.txt"), "Mine.");
    w.go(0);
    assert!(w.clone.join("US-1.txt").exists());
    assert_eq!(git(&w.clone, &["status", "--porcelain"]), " M README\n?? mine.txt");
}

#[test]
fn a_merge_that_would_overwrite_the_users_edit_waits_and_costs_no_strike() {
    let w = Workshop::new(&["US-1 A"]);
    w.set("build.strikes = 1");
    w.script("save README theirs");
    write(w.clone.join("README"), "Half an edit");
    assert!(w.merges("").is_empty());
    assert_eq!(read(w.clone.join("README")), "Half an edit");

    git(&w.clone, &["checkout", "README"]);
    w.reach("local:notes#US-1", "done");
    assert_eq!(w.launches().len(), 1);
}

#[test]
fn a_base_that_is_not_checked_out_moves_alone() {
    let w = Workshop::new(&["US-1 A"]);
    git(&w.clone, &["switch", "--create", "musings"]);
    w.go(0);
    assert_eq!(w.delivered(), ["US-1.txt"]);
    assert!(!w.clone.join("US-1.txt").exists());
}

#[test]
fn branch_stops_at_the_branch() {
    let w = Workshop::new(&["US-1 A"]);
    w.set("build.deliver = 'branch'");
    assert_eq!(w.go(0)["unpushed"], json!(["US-1"]));
    let item = w.story("US-1");
    assert_eq!(item["state"], "awaiting_review");
    git(&w.clone, &["cat-file", "-e", &format!("{}:US-1.txt", item.branch())]);
    assert!(w.delivered().is_empty());
}

fn on_github() -> (Machine, Project) {
    let m = Machine::new();
    leave(&m);
    let shop = m.project("shop");
    (m, shop)
}

#[test]
fn an_issue_becomes_one_pull_request_that_closes_it_and_lists_the_gates_and_the_review() {
    let (m, shop) = on_github();
    m.add_agent("second");
    m.set("build = { gates = ['test -f README'], profile = 'verified', review = 'auto' }\nroles.review = ['second']");
    m.script_for(Cue::Role("review"), SHIP);
    m.github.fail_times(1, "POST */pulls", Fault::LoseReply);
    let issue = shop.issue("Fix it");
    m.tick_until("the pull request is tracked", || {
        m.standing(&issue) == "awaiting_review" && m.item(&issue)["pull_requests"] != json!([])
    });
    m.settle();

    let [pull] = &shop.pull_requests()[..] else { panic!("not one pull request") };
    assert_mentions(&pull.body(), &["Closes #1", "test -f README", "second"]);
    assert_eq!(m.item(&issue)["phase"], "published");
    for launch in m.launches() {
        assert_omits(&format!("{:?}", launch.environment), &[TOKEN]);
    }
    pull.merge();
    m.reach(&issue, "done");
}

#[test]
fn offline_finished_work_waits_on_its_branch_and_is_delivered_later() {
    let (m, shop) = on_github();
    m.set("build.strikes = 1");
    m.script(&format!("work; {BUILD}"));
    let issue = shop.issue("Fix it");
    let launch = m.started(&issue);
    m.github.fail(GIT, Fault::status(503));
    launch.finish();
    eventually("a request fails", || {
        m.github.requests(GIT).iter().any(|request| request.status == 503)
    });
    m.github.heal();
    m.tick_until("the pull request is opened", || shop.pull_requests().len() == 1);
    assert_eq!(m.launches().len(), 1);
}

#[test]
fn merge_moves_the_remotes_base_where_there_is_one_and_the_issue_is_not_built_again() {
    let (m, shop) = on_github();
    m.set("build.deliver = 'merge'");
    let issue = shop.issue("Fix it");
    m.reach(&issue, "done");
    m.settle();
    git(&shop.folder, &["cat-file", "-e", "main:1.txt"]);
    assert!(issue.read(|issue| issue.closed));
    assert_eq!((m.launches().len(), shop.pull_requests().len()), (1, 0));
}

#[test]
fn backlog_sync_marks_the_rows_of_merged_pull_requests() {
    let (m, shop) = on_github();
    let backlog = todo(&["US-1 A"]);
    shop.push(&[("BACKLOG.md", &backlog)]);
    m.set_for("acme/shop", "backlog = 'BACKLOG.md'");
    m.tick_until("the pull request is opened", || shop.pull_requests().len() == 1);
    shop.pull_requests()[0].merge();
    m.reach("acme/shop#US-1", "done");
    m.ok("backlog sync");
    let synced = shop.tip("main");
    assert_eq!(
        git(&shop.folder, &["show", "main:BACKLOG.md"]),
        backlog.replace("📋 Todo", "✅ Done").trim_end()
    );
    m.ok("backlog sync");
    assert_eq!(shop.tip("main"), synced);
}

#[test]
fn a_gate_runs_the_agents_code_and_so_gets_no_token_either() {
    let (m, shop) = on_github();
    m.set("build.gates = ['env >~/gate.env']");
    m.reach(shop.issue("Fix it"), "awaiting_review");
    assert_omits(&read(m.home.join("gate.env")), &[TOKEN]);
}
