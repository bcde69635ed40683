//! Clones with more than one remote, and URLs that git rewrites.

use super::*;
use crate::support::github::Repo;

/// `upstream` is acme/shop, and `origin` the user's fork of it.
fn forked(m: &Machine) -> (Project, Repo) {
    let shop = cloned(m, &[]);
    let fork = shop.fork("me");
    git(&shop.clone, &["remote", "rename", "origin", "upstream"]);
    git(&shop.clone, &["remote", "add", "origin", &fork.clone_url()]);
    m.approve("acme/shop");
    (shop, fork)
}

#[test]
fn work_goes_from_upstreams_base_through_the_fork_to_a_merge_and_a_clean_disk() {
    let m = Machine::new();
    leave(&m);
    m.set("fleet.claims = true\ncleanup.on_issue_close = true");
    m.script_for(Cue::Role("fix"), "save fix.txt");
    let (shop, fork) = forked(&m);
    let newest = shop.push(&[("new.txt", "New")]);
    let item = m.reach(shop.issue("Fix it"), "awaiting_review");
    assert_eq!(item["base_commit"], newest);
    m.tick_until("the pull request is tracked", || m.item(1)["pull_requests"] != json!([]));
    let pull = shop.pull_requests().remove(0);
    assert_eq!(fork.tip(item.branch()), Some(pull.head()));
    assert!(fork.tip("refs/robot-army/claims/1").is_some());

    fork.push_to(item.branch(), &[("by-hand.txt", "Mine")]);
    let head = pull.head();
    shop.report(&head, "unit tests", Some("failure"), "It broke");
    m.tick_until("a fix is pushed", || pull.head() != head);
    m.reach(1, "awaiting_review");
    assert_eq!(
        git(&shop.folder, &["for-each-ref", "refs/heads/robot-army", "refs/robot-army"]),
        ""
    );

    pull.merge();
    m.tick_until("the branch is removed", || !shop.has_branch(item.branch()));
    assert_eq!(
        files_on(&shop.folder, "main"),
        ["1.txt", "README", "by-hand.txt", "fix.txt", "new.txt"]
    );
    m.tick_until("the claim is released", || fork.tip("refs/robot-army/claims/1").is_none());
}

#[test]
fn the_prompt_names_the_base_and_push_default_and_forbids_the_stash() {
    let m = Machine::new();
    let shop = cloned(&m, &[]);
    shop.push_to("develop", &[]);
    git(&shop.clone, &["remote", "add", "mine", &shop.fork("me").clone_url()]);
    git(&shop.clone, &["config", "remote.pushDefault", "mine"]);
    m.set_for("acme/shop", "base_branch = 'develop'");
    let question = m.cli("onboard acme/shop").input("y\n").exits(0).said();
    assert_mentions(&question, &["mine (127.0.0.1/me/shop)"]);
    assert_mentions(
        &m.started(shop.issue("Fix it")).prompt,
        &[
            "`origin/develop`",
            "to the remote `mine`",
            "against `develop` of acme/shop, from `me:robot-army/issue-1-fix-it`",
            "Never use `git stash`",
        ],
    );
}

#[test]
fn a_strangers_pull_request_from_a_branch_of_the_same_name_is_not_ours() {
    let m = Machine::new();
    m.script("save a.txt; publish");
    let (shop, _fork) = forked(&m);
    let item = m.reach(shop.issue("Fix it"), "awaiting_review");
    shop.fork("stranger").push_to(item.branch(), &[("b.txt", "Theirs")]);
    shop.pull_request_by("stranger", &format!("stranger:{}", item.branch()), "");
    let ours = shop.pull_request(&format!("me:{}", item.branch()), "");
    m.tick_until("a pull request is tracked", || m.item(1)["pull_requests"] != json!([]));
    let item = m.item(1);
    let numbers: Vec<&Value> =
        list(&item["pull_requests"]).iter().map(|pull| &pull["number"]).collect();
    assert_eq!(numbers, [ours.number]);
}

#[test]
fn a_branch_that_the_fork_holds_may_be_removed() {
    let m = Machine::new();
    m.script("save a.txt; publish");
    let (shop, _fork) = forked(&m);
    m.reach(shop.issue("Fix it"), "awaiting_review");
    m.ok("worktree remove 1");
    assert_eq!(shop.branches(), ["main"]);
}

#[test]
fn nothing_starts_once_the_push_remote_leads_elsewhere() {
    for key in ["remote.origin.url", "remote.origin.pushurl"] {
        let m = Machine::new();
        let (shop, _fork) = forked(&m);
        git(&shop.clone, &["config", key, &shop.fork("stranger").clone_url()]);
        let issue = shop.issue("Fix it");
        m.try_tick();
        assert_eq!(m.standing(&issue), "trouble");
        assert_mentions(&m.ok(format!("why {issue}")), &["the remote origin", "approved"]);
    }
}

#[test]
fn a_clone_of_only_the_fork_is_told_to_add_upstream() {
    let m = Machine::new();
    let shop = cloned(&m, &[]);
    git(&shop.clone, &["remote", "set-url", "origin", &shop.fork("me").clone_url()]);
    assert_mentions(&m.refused("onboard acme/shop --yes"), &["me/shop", "remote add upstream"]);
}

#[test]
fn a_url_may_match_as_rewritten_or_as_written_and_the_written_one_is_approved() {
    let m = Machine::new();
    let shop = cloned(&m, &[]);
    let url = shop.clone_url();
    git(&shop.clone, &["remote", "set-url", "origin", "work:shop"]);
    m.run_in(&m.home, &format!("git config --global url.{url}.insteadOf work:shop"));
    m.approve("acme/shop");
    m.started(shop.issue("Fix it"));
    git(&shop.clone, &["remote", "set-url", "origin", &url]);
    m.tick();
    assert_mentions(&m.ok("anomalies"), &["not the one that was approved"]);

    let mirror = shop.folder.display();
    m.run_in(&m.home, &format!("git config --global url.{mirror}.insteadOf {url}"));
    m.approve("acme/shop");
    let detail = m.records("repo.onboard").pop().unwrap()["detail"].take();
    assert_eq!(detail["verified_origin"], "127.0.0.1/acme/shop");
}
