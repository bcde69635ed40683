//! `onboard`, `offboard` and `repos`.

use std::fs;

use crate::support::github::API;
use crate::support::*;

const SETTINGS: (&str, &str) = (".claude/settings.json", r#"{"hooks": "run-something"}"#);

fn cloned(m: &Machine, key: &str) -> Project {
    m.clone_of(m.github.create(key, "main", &[]))
}

fn last_onboarding(m: &Machine) -> Value {
    m.records("repo.onboard").pop().unwrap()["detail"].take()
}

#[track_caller]
fn assert_refused(m: &Machine, words: &str, code: i32, cause: &str) -> String {
    let said = m.cli(format!("onboard {words}")).exits(code).said();
    assert_nothing_onboarded(m, cause);
    said
}

#[track_caller]
fn assert_nothing_onboarded(m: &Machine, cause: &str) {
    let detail = last_onboarding(m);
    assert_eq!((&detail["refused"], text(&detail["cause"])), (&json!(true), cause));
    assert_eq!(m.json("repos")["repos"], json!([]));
}

#[test]
fn it_shows_what_will_be_trusted_before_it_asks() {
    let m = Machine::new();
    let shop = m.clone_of(m.github.create("acme/shop", "trunk", &[SETTINGS]));
    let mut terminal = m.at_terminal("onboard acme/shop");
    terminal.sees("y/N");
    assert_mentions(&terminal.shown(), &[shop.clone.to_str().unwrap(), "trunk", SETTINGS.0]);
    assert_eq!(m.json("repos")["repos"], json!([]));
    terminal.types("y\n");
    terminal.exits(0);

    let repo = &m.json("repos")["repos"][0];
    assert_eq!([&repo["repo_key"], &repo["base_ref"]], ["acme/shop", "trunk"]);
    assert_eq!(repo["path"], json!(shop.clone));
    assert_mentions(&m.ok("repos"), &["acme/shop", "trunk"]);
}

#[test]
fn an_approval_is_recorded_with_what_was_approved_and_costs_one_lookup() {
    let m = Machine::new();
    let shop = cloned(&m, "acme/shop");
    m.ok("onboard acme/shop --yes");
    let detail = last_onboarding(&m);
    assert_eq!(detail["clone_path"], json!(shop.clone));
    assert_eq!(detail["path_source"], "derived");
    assert_eq!(detail["remote"], "origin");
    assert_eq!(detail["verified_origin"], "127.0.0.1/acme/shop");
    assert_eq!(detail["owner_verdict"], "owned");
    assert_eq!([&detail["base_ref"], &detail["base_ref_source"]], ["main", "detected"]);
    assert_eq!(m.github.requests(API).len(), 1);
    assert_eq!(m.records("github.get_repo")[0]["detail"]["exists"], true);
}

#[test]
fn a_clone_elsewhere_is_found_by_its_configured_path() {
    let m = Machine::new();
    fs::rename(cloned(&m, "acme/shop").clone, m.home.join("moved")).unwrap();
    assert_mentions(&assert_refused(&m, "acme/shop --yes", 3, "no_clone"), &["GIT/shop"]);
    m.set_for("acme/shop", "path = '~/moved'");
    m.ok("onboard acme/shop --yes");
    assert_eq!(last_onboarding(&m)["path_source"], "configured");
}

#[test]
fn someone_elses_repository_must_be_listed() {
    let m = Machine::new();
    cloned(&m, "other/tool");
    assert_mentions(&assert_refused(&m, "other/tool --yes", 3, "not_permitted"), &["extra_repos"]);
    m.set("github.extra_repos = ['other/tool']");
    m.ok("onboard other/tool --yes");
    assert_eq!(last_onboarding(&m)["owner_verdict"], "listed");
}

#[test]
fn without_include_owned_so_must_ones_own() {
    let m = Machine::new();
    cloned(&m, "acme/shop");
    m.set("github.include_owned = false");
    assert_refused(&m, "acme/shop --yes", 3, "not_permitted");
}

#[test]
fn a_key_must_name_a_repository_that_exists() {
    let m = Machine::new();
    assert_refused(&m, "acme/nothing --yes", 3, "no_such_repository");
    assert_ne!(m.cli("onboard acme/shop/extra --yes").output().code, Some(0));
    assert_nothing_onboarded(&m, "malformed_key");
}

#[test]
fn the_clone_must_be_a_primary_one_outside_the_worktree_root() {
    let m = Machine::new();
    let shop = cloned(&m, "acme/shop");
    git(&shop.clone, &["worktree", "add", "../../linked"]);
    m.set_for("acme/shop", "path = '~/linked'");
    assert_refused(&m, "acme/shop --yes", 3, "linked_worktree");

    m.unset("repos");
    m.set("paths.worktree_root = '~/GIT'");
    assert_refused(&m, "acme/shop --yes", 3, "inside_worktree_root");
}

#[test]
fn a_plain_folder_inside_another_repository_is_no_clone() {
    let m = Machine::new();
    m.github.create("acme/shop", "main", &[]);
    git(&m.home, &["init"]);
    fs::create_dir(m.home.join("GIT/shop")).unwrap();
    assert_refused(&m, "acme/shop --yes", 3, "no_clone");
}

#[test]
fn the_remote_is_origin_or_the_only_one() {
    let m = Machine::new();
    let shop = cloned(&m, "acme/shop");
    git(&shop.clone, &["remote", "remove", "origin"]);
    assert_refused(&m, "acme/shop --yes", 3, "no_remote");

    git(&shop.clone, &["remote", "add", "hub", &shop.clone_url()]);
    git(&shop.clone, &["remote", "add", "mirror", &shop.clone_url()]);
    assert_refused(&m, "acme/shop --yes", 3, "ambiguous_remote");

    git(&shop.clone, &["remote", "remove", "mirror"]);
    m.ok("onboard acme/shop --yes");
    assert_eq!(last_onboarding(&m)["remote"], "hub");
    m.started(shop.issue("Fix it"));
}

#[test]
fn the_remote_must_be_that_repository_and_its_password_is_never_repeated() {
    let m = Machine::new();
    let shop = cloned(&m, "acme/shop");
    let with_password = shop.clone_url().replace("//", "//me:open-sesame@");
    for (url, cause) in [
        (with_password.replace("shop", "blog"), "wrong_repository"),
        (with_password.replace("/acme/shop.git", ""), "unparseable_url"),
    ] {
        git(&shop.clone, &["remote", "set-url", "origin", &url]);
        assert_omits(&assert_refused(&m, "acme/shop --yes", 3, cause), &["open-sesame"]);
    }
    git(&shop.clone, &["remote", "set-url", "origin", &with_password]);
    assert_omits(&m.cli("onboard acme/shop --yes").exits(0).said(), &["open-sesame"]);
    assert_not_stored(&m.state, "open-sesame");
}

#[test]
fn no_silence_and_ctrl_c_are_three_different_refusals() {
    let m = Machine::new();
    cloned(&m, "acme/shop");
    assert_ne!(m.cli("onboard acme/shop").input("n\n").output().code, Some(0));
    assert_nothing_onboarded(&m, "aborted_at_prompt");

    assert_mentions(&assert_refused(&m, "acme/shop", 4, "no_answer_available"), &["--yes"]);

    let mut terminal = m.at_terminal("onboard acme/shop");
    terminal.sees("y/N");
    terminal.types("\x03");
    terminal.exits(1);
    assert_nothing_onboarded(&m, "interrupted_at_prompt");
}

#[test]
fn a_change_to_any_agents_settings_fails_items_until_it_is_approved() {
    let m = Machine::new();
    m.script("true");
    let shop = m.project_with("shop", &[SETTINGS]);
    for file in [
        SETTINGS.0,
        ".claude/settings.local.json",
        ".mcp.json",
        ".codex/config.toml",
        ".gemini/settings.json",
    ] {
        shop.push(&[(file, "changed")]);
        let item = m.reach(shop.issue("Fix it"), "failed");
        assert_mentions(item.failure(), &["onboard", "--reapprove"]);
        // It would be queued again by the approval.
        m.ok(format!("abandon {}", item["id"]));
        assert_mentions(
            &m.cli("onboard acme/shop --reapprove").input("y\n").exits(0).said(),
            &[file],
        );
    }
    assert!(m.launches().is_empty());

    shop.push(&[("README", "Other files may change."), (".claude/robot-army.md", "Be brief.")]);
    m.reach(shop.issue("Fix it"), "awaiting_review");
}

#[test]
fn a_path_is_onboarded_as_a_local_repository_with_no_token_and_no_network() {
    let m = Machine::offline();
    let clone = m.notes(&todo(&[]));
    let repo = &m.json("repos")["repos"][0];
    assert_eq!([&repo["repo_key"], &repo["base_ref"]], ["local:notes", "main"]);
    assert_eq!(repo["path"], json!(clone));
    assert!(m.github.requests("*").is_empty());
}

#[test]
fn a_second_folder_of_the_same_name_does_not_take_the_firsts_place() {
    let m = Machine::offline();
    let first = m.notes(&todo(&[]));
    git(&m.home, &["clone", "notes", "GIT/notes"]);
    m.refused("onboard ./GIT/notes --yes");
    assert_eq!(m.json("repos")["repos"][0]["path"], json!(first));
}

#[test]
fn the_base_is_the_repositorys_setting_else_the_remotes_head_else_the_workers_else_the_clones() {
    let m = Machine::offline();
    let clone = m.notes(&todo(&[]));
    git(&clone, &["branch", "workers"]);
    git(&clone, &["branch", "configured"]);
    let base = || {
        m.ok("onboard ./notes --reapprove --yes");
        let detail = last_onboarding(&m);
        assert_eq!(m.json("repos")["repos"][0]["base_ref"], detail["base_ref"]);
        format!("{} {}", text(&detail["base_ref"]), text(&detail["base_ref_source"]))
    };
    assert_eq!(base(), "main default");

    m.set("worker.base_branch = 'workers'");
    assert_eq!(base(), "workers worker_config");

    git(&m.home, &["clone", "--bare", "notes", "remote.git"]);
    git(&clone, &["remote", "add", "origin", m.home.join("remote.git").to_str().unwrap()]);
    git(&clone, &["fetch", "origin"]);
    git(&clone, &["remote", "set-head", "origin", "main"]);
    assert_eq!(base(), "main detected");

    m.set_for("local:notes", "base_branch = 'configured'");
    assert_eq!(base(), "configured repo_config");
}

#[test]
fn nothing_starts_in_a_repository_that_is_offboarded_or_was_never_onboarded() {
    let m = Machine::new();
    let (shop, blog) = (m.project("shop"), cloned(&m, "acme/blog"));
    shop.issue("Queued before");
    m.ok("poll");
    m.ok("offboard acme/shop --yes");
    shop.issue("Labelled after");
    blog.issue("Never onboarded");
    m.settle();
    assert_eq!(m.session_count(), 0);
    assert_eq!(m.json("repos")["repos"], json!([]));
    assert!(shop.clone.join("README").exists());
    m.refused("offboard acme/blog --yes");
}

#[test]
fn yes_alone_does_not_approve_a_change_to_agent_settings() {
    let m = Machine::new();
    m.project("shop").push(&[SETTINGS]);
    assert_mentions(&m.refused("onboard acme/shop --yes"), &[SETTINGS.0, "--reapprove"]);
    assert_eq!(last_onboarding(&m)["cause"], "unapproved_committed_settings");
}

#[test]
fn not_being_able_to_ask_is_not_a_missing_repository() {
    let m = Machine::new();
    cloned(&m, "acme/shop");
    m.github.fail_times(1, API, Fault::status(503));
    assert_refused(&m, "acme/shop --yes", 1, "source_unreachable");
}
