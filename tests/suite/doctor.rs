//! `doctor` finds what is wrong, and says how to mend it.

use crate::support::*;

#[track_caller]
fn diagnosis(m: &Machine) -> String {
    m.cli("doctor").exits(4).stdout
}

#[test]
fn a_sound_machine_passes_and_each_agents_version_is_shown() {
    let m = Machine::new();
    m.use_agent("claude");
    m.set("worker.host = 'tmux'");
    m.trust(&m.project("shop").clone);
    assert_mentions(&m.ok("doctor"), &["config", "token", "git", "tmux", "9.8.7", "acme/shop"]);
    assert!(m.json("doctor").is_object());
}

#[test]
fn a_bad_config_is_a_failed_check() {
    let m = Machine::new();
    m.set("daemon.tick_secs = 1");
    assert_mentions(&diagnosis(&m), &["tick_secs", "tick_seconds"]);
    assert!(m.cli("doctor --json").exits(4).json().is_object());
}

#[test]
fn a_missing_token_and_a_rejected_one_both_fail() {
    let m = Machine::new();
    m.remove_env("GITHUB_TOKEN");
    assert_mentions(&diagnosis(&m), &["GITHUB_TOKEN"]);
    m.set_env("GITHUB_TOKEN", "expired-0123456789");
    let said = diagnosis(&m);
    assert_mentions(&said, &["failed", "token"]);
    assert_omits(&said, &["expired-0123456789"]);
}

#[test]
fn each_missing_program_fails_it() {
    for program in ["git", "tmux", "scripted"] {
        let m = Machine::new();
        m.set("worker.host = 'tmux'");
        m.ok("doctor");
        m.uninstall(program);
        assert_in_order(&diagnosis(&m), &["failed", program, "install"]);
    }
}

#[test]
fn a_clone_that_has_moved_or_changed_fails_it() {
    let m = Machine::new();
    let shop = m.project("shop");
    shop.push(&[(".mcp.json", "{}")]);
    git(&shop.clone, &["fetch"]);
    assert_mentions(&diagnosis(&m), &["--reapprove"]);

    std::fs::rename(&shop.clone, m.home.join("moved")).unwrap();
    assert_mentions(&diagnosis(&m), &[shop.clone.to_str().unwrap()]);
}

#[test]
fn an_agents_missing_trust_is_pointed_out_and_never_granted() {
    for (agent, record) in [("claude", ".claude.json"), ("codex", ".codex/config.toml")] {
        let m = Machine::new();
        m.use_agent(agent);
        let shop = m.clone_of(m.github.create("acme/shop", "main", &[]));
        assert_mentions(&m.cli("onboard acme/shop --yes").exits(0).said(), &[agent, "trust"]);
        assert_mentions(&m.cli("doctor").output().stdout, &["trust"]);
        assert!(!m.home.join(record).exists());

        m.trust(&shop.clone);
        assert_omits(&m.ok("doctor"), &["trust"]);
    }
}

#[test]
fn a_channel_needs_events_and_its_token_and_events_need_a_channel() {
    let m = Machine::new();
    let ntfy = m.ntfy();
    assert_mentions(&m.ok("doctor"), &["ntfy: it gets no events", "[notifications]"]);
    m.set("notifications.events = ['failure']");
    assert_omits(&m.ok("doctor"), &["events"]);

    files::set_mode(&m.home.join("ntfy-token"), 0o644);
    assert_in_order(&diagnosis(&m), &["failed", "ntfy", "chmod 600"]);
    m.unset("ntfy");
    assert_mentions(&m.ok("doctor"), &["the events go nowhere"]);
    assert!(ntfy.requests("*").is_empty());
}

#[test]
fn one_unattended_item_is_enough_to_miss_a_gate() {
    let m = Machine::offline();
    m.notes("");
    assert_omits(&m.ok("doctor"), &["gates"]);
    m.ok("new --unattended Tidy up");
    assert_mentions(&m.ok("doctor"), &["warning", "unattended", "gates"]);
    m.set("build.gates = ['true']");
    assert_omits(&m.ok("doctor"), &["gates"]);
}

#[test]
fn a_budget_that_cannot_count_an_agent_is_pointed_out() {
    let m = Machine::offline();
    assert_omits(&m.ok("doctor"), &["budget"]);
    m.set("build.daily_budget_usd = 5");
    assert_mentions(&m.ok("doctor"), &["budget", "scripted reports neither"]);
    m.use_agent("codex");
    assert_mentions(&m.ok("doctor"), &["budget", "prices under [agents.codex]"]);
    m.set("agents.codex.prices = { input = 1, output = 2 }");
    assert_omits(&m.ok("doctor"), &["budget"]);
    m.use_agent("claude");
    assert_omits(&m.ok("doctor"), &["budget"]);
}

#[test]
fn a_linked_virtualenv_is_pointed_out_whatever_its_name() {
    let m = Machine::offline();
    let clone = m.notes("");
    write(clone.join("py/lib/x"), "");
    m.set("hooks.post_create = [{ link = 'py' }]");
    assert_omits(&m.ok("doctor"), &["virtualenv"]);
    write(clone.join("py/pyvenv.cfg"), "");
    assert_mentions(&m.ok("doctor"), &["warning", "virtualenv py", "editable"]);
}
