//! Effect levels below `live`.

use crate::support::github::{GRAPHQL, TOKEN};
use crate::support::*;

fn rehearsed(m: &Machine) -> Vec<Item> {
    let status = m.json("status --all --include-simulated");
    list(&status["items"])
        .iter()
        .filter(|item| item["simulated"] == true)
        .cloned()
        .map(Item)
        .collect()
}

fn rehearse(m: &Machine, level: &str) -> Item {
    (0..2).for_each(|_| drop(m.ok(format!("run --once --effect-level {level}"))));
    rehearsed(m).pop().unwrap()
}

#[test]
fn each_level_does_its_share_writes_nothing_outside_and_leaves_the_issue_to_run_live() {
    for (level, prepares, launches) in
        [("plan", false, 0), ("local", true, 0), ("no-remote", true, 1)]
    {
        let m = Machine::new();
        let webhook = m.webhook();
        m.set("notifications.events = ['dispatch']\nhooks.post_create = [{ run = 'touch ~/prepared' }]");
        let shop = m.project("shop");
        let issue = shop.issue("Fix it");
        let live_records = m.log("");

        let rehearsal = rehearse(&m, level);
        eventually("the agent starts if it should", || m.launches().len() == launches);
        assert_eq!(
            [m.home.join("prepared").exists(), shop.branches().len() == 2],
            [prepares; 2],
            "{level}"
        );
        assert!(m.items().is_empty());
        assert_eq!(m.log(""), live_records, "{level}");
        assert_mentions(&m.ok("log --include-simulated"), &["[simulated]"]);
        m.ok("drain");
        assert!(m.github.requests("P* /api/*").iter().all(|write| write.matches(GRAPHQL)));
        assert!(webhook.requests("*").is_empty());

        let live = m.reach(&issue, "active");
        assert_eq!(
            (live.branch(), &live["simulated"]),
            ("robot-army/issue-1-fix-it", &json!(false))
        );
        assert_ne!(live["worktree_path"], rehearsal["worktree_path"]);
        m.settle();
        assert_eq!((issue.comments().len(), webhook.kinds().len()), (1, 1));
        assert!(m.anomalies().is_empty());
    }
}

#[test]
fn dry_run_is_plan_and_the_config_can_set_the_level() {
    let m = Machine::new();
    m.project("shop").issue("Fix it");
    m.ok("run --once --dry-run");
    assert_eq!(rehearsed(&m).len(), 1);
    m.set("daemon.effect_level = 'plan'");
    m.settle();
    assert!(m.launches().is_empty() && !m.home.join("worktrees").exists());
}

#[test]
fn at_no_remote_a_push_fails_and_there_is_no_token_and_no_gh_login() {
    let m = Machine::new();
    m.set_env("GH_TOKEN", "another-token-0123456789");
    write(m.home.join(".config/gh/hosts.yml"), "github.com:\n  oauth_token: x\n");
    m.script(
        r#"save fix.txt; publish; git push "$(git config remote.origin.url)" HEAD:by-url
           git push ~/spare.git HEAD:by-path; git fetch origin && touch fetched
           ls "${GH_CONFIG_DIR:-$HOME/.config/gh}" >logins; touch tried"#,
    );
    git(&m.home, &["init", "--bare", "spare.git"]);
    let shop = m.project("shop");
    shop.issue("Fix it");
    rehearse(&m, "no-remote");
    let launch = m.nth_launch(1);
    launch.wrote("tried");

    assert_eq!(git(&shop.folder, &["branch", "--format=%(refname:short)"]), "main");
    assert_eq!(git(&m.home.join("spare.git"), &["branch"]), "");
    assert!(launch.folder.join("fetched").exists());
    assert_eq!(read(launch.folder.join("logins")), "");
    assert_omits(&format!("{:?}", launch.environment), &[TOKEN, "another-token"]);
    git(&shop.clone, &["push", "origin", "main:the-user-still-can"]);
}

#[test]
fn below_live_the_delivery_rules_invert() {
    let m = Machine::new();
    m.project("shop").issue("Fix it");
    assert_omits(&m.ok("prompt acme/shop 1"), &["do not push"]);
    assert_mentions(&m.ok("prompt acme/shop 1 --effect-level no-remote"), &["do not push"]);
    rehearse(&m, "no-remote");
    assert_mentions(&m.nth_launch(1).prompt, &["do not push"]);
}

#[test]
fn a_rehearsal_does_not_touch_live_work() {
    let m = Machine::new();
    m.set("cleanup.on_issue_close = true");
    m.script("true");
    let shop = m.project("shop");
    let issue = shop.issue("Live");
    let live = m.reach(&issue, "awaiting_review");
    issue.close();
    let queued = shop.issue("Queued");
    m.ok("poll");
    rehearse(&m, "local");
    assert!(live.worktree().exists());
    assert_eq!(m.standing(queued), "ready");
}

#[test]
fn purge_simulated_removes_what_rehearsals_left_and_nothing_else() {
    let m = Machine::new();
    let shop = m.project("shop");
    let issue = shop.issue("Fix it");
    let rehearsal = rehearse(&m, "local");
    let live = m.reach(&issue, "active");

    m.cli("purge-simulated").exits(4);
    assert!(rehearsal.worktree().exists());
    m.ok("purge-simulated --yes");
    assert!(rehearsed(&m).is_empty() && !rehearsal.worktree().exists());
    assert_eq!(shop.branches(), ["main", live.branch()]);
    assert!(live.worktree().exists());
}

#[test]
fn purge_simulated_leaves_a_rehearsal_whose_agent_is_running() {
    let m = Machine::new();
    m.project("shop").issue("Fix it");
    let rehearsal = rehearse(&m, "no-remote");
    m.refused("purge-simulated --yes");
    assert!(m.nth_launch(1).process.is_alive() && rehearsal.worktree().exists());
    assert_eq!(rehearsed(&m).len(), 1);
}
