//! What starts, when, and how many times.

use crate::support::github::{GIT, USER};
use crate::support::*;

fn allow(m: &Machine, sessions: usize) {
    m.set(&format!("daemon.max_concurrent_sessions = {sessions}\ndispatch.default_repo_max_sessions = {sessions}"));
}

#[test]
fn the_oldest_issue_goes_first_whichever_was_found_first() {
    let m = Machine::new();
    allow(&m, 1);
    m.script("true");
    let (shop, blog) = (m.project("shop"), m.project("blog"));
    let oldest = shop.issue_by(USER, "Labelled last", None);
    let (middle, newest) = (blog.issue("Second"), shop.issue("Third"));
    m.ok("poll");
    oldest.label(github::LABEL);
    m.started(&newest);
    let order: Vec<String> = m.launches().iter().map(Launch::item).collect();
    assert_eq!(order, [oldest, middle, newest].map(|issue| issue.to_string()));
}

#[test]
fn both_caps_hold_and_each_waiting_item_says_which() {
    let m = Machine::new();
    m.set("daemon.max_concurrent_sessions = 9");
    m.set_for("acme/blog", "max_sessions = 2");
    let [shop, blog, docs] = ["shop", "blog", "docs"].map(|name| m.project(name));
    let issues = [&shop, &shop, &blog, &blog, &blog].map(|project| project.issue("Fix it"));
    m.tick();
    let standings = issues.each_ref().map(|issue| m.standing(issue));
    assert_eq!(standings, ["active", "repo_cap", "active", "active", "repo_cap"]);

    m.set("daemon.max_concurrent_sessions = 3");
    let late = docs.issue("Fix it");
    m.tick();
    assert_eq!(m.standing(&late), "global_cap");
    assert_mentions(&m.ok("status"), &["global_cap"]);

    m.started(&issues[0]).finish();
    m.reach(&issues[1], "active");
    assert_eq!(m.standing(&late), "global_cap");
}

#[test]
fn racing_dispatchers_start_eight_items_in_one_clone_once_each() {
    let m = Machine::new();
    allow(&m, 8);
    let shop = m.project("shop");
    let issues: Vec<Issue> = (0..10).map(|_| shop.issue("Fix it")).collect();
    m.ok("poll");
    let racers = ["dispatch", "run --once"].repeat(3).into_iter().map(|words| m.cli(words).spawn());
    racers.collect::<Vec<_>>().into_iter().for_each(|racer| drop(racer.exits(0)));

    m.tick_until("each is announced", || {
        issues[..8].iter().all(|issue| !issue.comments().is_empty())
    });
    m.nth_launch(8);
    assert_eq!(m.session_count(), 8);
    for issue in &issues[..8] {
        assert_eq!((m.launches_of(issue).len(), issue.comments().len()), (1, 1), "{issue}");
    }
}

#[test]
fn an_issue_that_changed_since_the_poll_does_not_start() {
    let m = Machine::new();
    allow(&m, 9);
    let shop = m.project("shop");
    type Change = fn(&Issue);
    let changes: [(Change, &str); 5] = [
        (Issue::close, "done"),
        (Issue::unlabel, "not_labelled"),
        (|issue| issue.edit("collaborator", "Do something else."), "discovered"),
        (|issue| issue.rename("collaborator", "Do something else"), "discovered"),
        (|issue| drop(issue.change(|issue| issue.deleted = true)), "discovered"),
    ];
    let issues = changes.map(|_| shop.issue("Fix it"));
    m.ok("poll");
    changes.iter().zip(&issues).for_each(|((change, _), issue)| change(issue));
    m.ok("dispatch");
    m.settle();
    assert_eq!(m.session_count(), 0);
    assert_eq!(
        issues.each_ref().map(|issue| m.standing(issue)),
        changes.map(|(_, standing)| standing)
    );
    assert_eq!(shop.branches(), ["main"]);
    assert_mentions(&m.ok(format!("show {}", issues[2])), &["collaborator"]);
}

#[test]
fn the_agent_gets_the_authors_latest_wording() {
    let m = Machine::new();
    let issue = m.project("shop").issue_saying("Fix it", "The first wording.");
    m.ok("poll");
    issue.edit("collaborator", "An unapproved wording.");
    m.ok("dispatch");
    issue.edit(USER, "The second wording.");
    m.ok("poll");
    issue.edit(USER, "The last wording.");
    m.ok("dispatch");
    assert_mentions(&m.nth_launch(1).prompt, &["The last wording."]);
}

#[test]
fn an_issue_closed_during_a_slow_preparation_does_not_start() {
    let m = Machine::new();
    let issue = m.project("shop").issue("Fix it");
    m.set(
        "hooks.post_create = [{ run = 'touch ~/begun; until [ -e ~/go ]; do sleep 0.05; done' }]",
    );
    let tick = m.cli("run --once").spawn();
    eventually("the step begins", || m.home.join("begun").exists());
    issue.close();
    write(m.home.join("go"), "");
    tick.exits(0);
    assert_eq!(m.session_count(), 0);
}

#[test]
fn one_comment_names_the_host_session_branch_and_attempt() {
    let m = Machine::new();
    let issue = m.project("shop").issue("Fix it");
    m.tick_until("the comment is posted", || !issue.comments().is_empty());
    m.settle();
    let [comment] = &issue.comments()[..] else { panic!("{:?}", issue.comments()) };
    let confirmed = &m.records("dispatch.confirmed")[0]["detail"];
    assert_eq!(confirmed["host"], nix::unistd::gethostname().unwrap().to_str().unwrap());
    assert_eq!(confirmed["attempt"], 1);
    let session = text(&confirmed["session_id"]);
    assert_mentions(comment, &[text(&confirmed["host"]), session, m.item(&issue).branch()]);
    assert_mentions(&comment.to_lowercase(), &["attempt"]);
}

#[test]
fn a_session_that_never_confirms_is_not_active_and_is_not_announced() {
    let m = Machine::new();
    m.set("worker.host = 'tmux'\ndaemon.confirm_timeout_seconds = 1");
    m.install("tmux", "exit 0");
    let issue = m.project("shop").issue("Fix it");
    m.tick();
    assert_mentions(m.item(&issue).failure(), &["confirm"]);
    m.settle();
    assert_omits(&issue.comments().join("\n"), &["started an agent"]);
}

#[test]
fn a_wrapper_that_dies_before_it_claims_its_session_is_started_again() {
    let m = Machine::new();
    m.set("worker.host = 'tmux'");
    m.intercept("tmux", r#"case "$*" in *new-session*) mkdir ~/once 2>/dev/null && exit; esac"#);
    let issue = m.project("shop").issue("Fix it");
    m.tick();
    assert!(m.home.join("once").exists());
    assert_eq!((m.standing(&issue).as_str(), m.session_count()), ("active", 1));
}

#[test]
fn an_agent_that_cannot_be_executed_fails_its_item_and_says_why() {
    let m = Machine::new();
    m.install("broken", "");
    write(m.bin.join("broken"), "#!/no/such/interpreter\n");
    m.set("agents.scripted.command = ['broken']");
    let issue = m.project("shop").issue("Fix it");
    assert_mentions(m.reach(&issue, "failed").failure(), &["broken"]);
    assert_omits(&issue.comments().join("\n"), &["started an agent"]);
}

#[test]
fn an_agent_missing_from_path_is_noticed_before_the_claim() {
    let m = Machine::new();
    let shop = m.project("shop");
    let issue = shop.issue("Fix it");
    m.uninstall("scripted");
    m.tick();
    assert_eq!(m.standing(&issue), "no_agent");
    assert!(
        m.records("state.work_item").iter().all(|change| change["detail"]["to"] != "dispatching")
    );
    assert_eq!(shop.branches(), ["main"]);

    m.install_agent("scripted");
    m.reach(&issue, "active");
}

#[test]
fn no_agent_is_shown_to_a_user_whose_own_path_has_the_agent() {
    let m = Machine::new();
    let issue = m.project("shop").issue("Fix it");
    m.uninstall("scripted");
    m.tick();
    m.install_agent("scripted");
    assert_eq!(m.standing(&issue), "no_agent");
}

#[test]
fn a_remote_that_hangs_holds_up_no_other_repository() {
    let m = Machine::new();
    let (slow, quick) = (m.project("slow").issue("Fix it"), m.project("quick").issue("Fix it"));
    m.github.fail(&GIT.replace("*.git", "*/slow.git"), Fault::Stall);
    let tick = m.cli("run --once").spawn();
    assert_eq!(m.nth_launch(1).item(), quick.to_string());
    m.github.heal();
    tick.exits(0);
    assert_eq!(m.standing(slow), "active");
}

#[test]
fn a_clone_whose_origin_has_changed_starts_nothing() {
    let m = Machine::new();
    let (shop, blog) = (m.project("shop"), m.project("blog"));
    git(&shop.clone, &["remote", "set-url", "origin", &blog.clone_url()]);
    let (refused, unaffected) = (shop.issue("Fix it"), blog.issue("Fix it"));
    m.try_tick();
    assert_eq!(m.standing(&refused), "trouble");
    assert_mentions(&m.ok(format!("why {refused}")), &[shop.clone.to_str().unwrap()]);
    assert_eq!(m.standing(unaffected), "active");
    assert_eq!(m.anomalies(), ["clone_origin_changed"]);
}
