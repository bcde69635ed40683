//! The config file, and the token that it points to.

use std::fs;

use crate::support::files::{mode, set_mode, tree};
use crate::support::github::TOKEN;
use crate::support::*;

#[test]
fn init_writes_a_short_config_that_works() {
    let m = Machine::offline();
    fs::remove_dir_all(m.home.join(".config")).unwrap();
    assert_mentions(&m.refused("status"), &["init"]);
    m.ok("init");
    assert!(read(&m.config_file).lines().count() < 30);
    m.notes(&todo(&["US-1 Say hello"]));
    m.ok("poll");
    assert_eq!(m.item("local:notes#US-1")["state"], "ready");
}

#[test]
fn init_overwrites_nothing() {
    let m = Machine::new();
    write(&m.config_file, "# Not even valid [");
    assert_mentions(&m.refused("init"), &[m.config_file.to_str().unwrap()]);
    assert_eq!(read(&m.config_file), "# Not even valid [");
}

#[test]
fn the_example_config_loads() {
    let m = Machine::offline();
    let example = m.ok("example-config");
    assert_mentions(&example, &["worktree_root", "max_concurrent_sessions", "post_create"]);
    write(&m.config_file, example);
    m.ok("status");
}

#[test]
fn every_problem_is_reported_at_once_with_the_nearest_valid_key() {
    let m = Machine::new();
    m.unset("github.author");
    m.set(
        "daemon = { pol_seconds = 5, max_concurrent_sessions = 'many' }
         worker = { host = 'screen', agent = 'nobody' }
         claenup.on_issue_close = true
         repos.'acme/shop'.max_sesions = 2",
    );
    assert_mentions(
        &m.refused("poll"),
        &[
            "author",
            "pol_seconds",
            "poll_seconds",
            "max_concurrent_sessions",
            "screen",
            "nobody",
            "claenup",
            "cleanup",
            "max_sesions",
            "max_sessions",
        ],
    );
}

#[test]
fn a_syntax_error_is_reported_with_its_line() {
    let m = Machine::new();
    write(&m.config_file, "[daemon]\ntick_seconds = 5\n[worker\n");
    assert_mentions(&m.refused("status"), &["config.toml", "line 3"]);
}

#[test]
fn a_token_in_the_file_is_a_problem_and_is_not_repeated() {
    let secret = format!("ghp_{}", "Zq7".repeat(12));
    for config in [
        format!("[github]\nauthor = 'acme'\ntoken = '{secret}'"),
        format!("[github]\nauthor = 'acme'\ntoken_env = '{secret}'"),
        format!("[github]\nauthor = 'acme'\ntoken_env = {secret}"),
    ] {
        let m = Machine::new();
        write(&m.config_file, config);
        assert_omits(&m.refused("status"), &[&secret]);
    }
}

#[test]
fn the_option_outranks_the_variable_which_outranks_the_xdg_folder() {
    let m = Machine::new();
    for (file, key) in
        [("option.toml", "one"), ("variable.toml", "two"), ("xdg/robot-army/config.toml", "three")]
    {
        write(m.home.join(file), format!("[daemon]\nwrong_{key} = 1"));
    }
    m.set_env("XDG_CONFIG_HOME", m.home.join("xdg").to_str().unwrap());
    assert_mentions(&m.refused("status"), &["wrong_three"]);
    m.set_env("ROBOT_ARMY_CONFIG", "variable.toml");
    assert_mentions(&m.refused("status"), &["wrong_two"]);
    assert_mentions(&m.refused("status --config option.toml"), &["wrong_one"]);
}

#[test]
fn a_config_named_by_a_relative_path_serves_the_passes_and_the_session() {
    let m = Machine::new();
    m.set("paths.state_dir = '~/kept-here'\nworker.host = 'tmux'");
    m.script("true");
    let issue = m.project("shop").issue("Fix it");
    fs::rename(&m.config_file, m.home.join("other.toml")).unwrap();
    eventually("the session's exit is applied", || {
        m.ok("run --once --config other.toml");
        m.json(format!("show {issue} --config other.toml"))["state"] == "awaiting_review"
    });
    assert!(!m.state.exists());
}

#[test]
fn state_follows_the_xdg_folder_and_is_for_its_owner_only() {
    let m = Machine::new();
    m.set_env("XDG_STATE_HOME", m.path("state").to_str().unwrap());
    m.script("echo hello");
    m.reach(m.project("shop").issue("Fix it"), "awaiting_review");

    let state = m.path("state/robot-army");
    assert!(state.join("state.db").exists() && !m.state.exists());
    for path in tree(&state).iter().chain([&state]) {
        assert_eq!(mode(path) & 0o077, 0, "{}", path.display());
    }
}

#[test]
fn a_token_file_must_be_for_its_owner_only() {
    let m = Machine::new();
    let issue = m.project("shop").issue("Fix it");
    m.remove_env("GITHUB_TOKEN");
    m.set("github.token_file = '~/token'");
    write(m.home.join("token"), format!("{TOKEN}\n"));

    set_mode(&m.home.join("token"), 0o644);
    assert_mentions(&m.cli("poll").output().stderr, &["token", "600"]);
    assert!(m.items().is_empty());
    set_mode(&m.home.join("token"), 0o600);
    m.ok("poll");
    assert_eq!(m.item(issue)["state"], "ready");
}

#[test]
fn with_no_token_of_its_own_it_asks_gh() {
    let m = Machine::new();
    let issue = m.project("shop").issue("Fix it");
    m.remove_env("GITHUB_TOKEN");
    assert_mentions(&m.cli("poll").output().stderr, &["GITHUB_TOKEN", "gh auth"]);

    m.install("gh", &format!(r#"[ "$1 $2" = 'auth token' ] && echo {TOKEN}"#));
    m.ok("poll");
    assert_eq!(m.item(issue)["state"], "ready");
}

#[test]
fn a_missing_or_exposed_token_is_a_precondition_not_a_failure() {
    let m = Machine::new();
    m.project("shop");
    m.remove_env("GITHUB_TOKEN");
    m.refused("poll");
    m.set("github.token_file = '~/token'");
    write(m.home.join("token"), TOKEN);
    set_mode(&m.home.join("token"), 0o644);
    m.refused("poll");
}
