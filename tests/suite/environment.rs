//! What an agent inherits, and where secrets must not turn up.

use crate::support::github::TOKEN;
use crate::support::*;

#[test]
fn in_tmux_each_agent_gets_the_environment_of_its_own_dispatch() {
    let m = Machine::new();
    m.set("worker.host = 'tmux'\ndispatch.default_repo_max_sessions = 2");
    let shop = m.project("shop");
    m.set_env("EARLIER", "two\nlines");
    let first = m.started(shop.issue("One"));
    m.remove_env("EARLIER");
    m.set_env("LATER", "a=b;");
    let second = m.started(shop.issue("Two"));
    assert_eq!([first.env("EARLIER"), first.env("LATER")], [Some("two\nlines"), None]);
    assert_eq!([second.env("EARLIER"), second.env("LATER")], [None, Some("a=b;")]);
}

#[test]
fn configured_variables_are_added_and_outrank_inherited_ones() {
    let m = Machine::new();
    m.set_env("WHO", "the shell");
    m.set("agents.scripted.env = { FLAVOUR = 'mild' }");
    m.set_for("acme/shop", "env.WHO = 'the repository'");
    let launch = m.started(m.project("shop").issue("Fix it"));
    assert_eq!([launch.env("WHO"), launch.env("FLAVOUR")], [Some("the repository"), Some("mild")]);
}

#[test]
fn a_parent_agents_markers_and_our_trello_keys_are_removed_and_the_users_settings_stay() {
    let removed = [
        "CLAUDECODE",
        "AI_AGENT",
        "CLAUDE_PID",
        "CLAUDE_EFFORT",
        "CLAUDE_CODE_CHILD_SESSION",
        "CLAUDE_CODE_SESSION_ID",
        "CLAUDE_CODE_MESSAGING_SOCKET",
        "CLAUDE_CODE_ENTRYPOINT",
        "CLAUDE_CODE_EXECPATH",
        "TRELLO_API_KEY",
        "TRELLO_API_TOKEN",
    ];
    let kept = ["CLAUDE_CODE_USE_BEDROCK", "ANTHROPIC_API_KEY"];
    let m = Machine::new();
    removed.iter().chain(&kept).for_each(|name| m.set_env(name, "a-value-for-the-test"));
    let launch = m.started(m.project("shop").issue("Fix it"));
    assert_eq!(removed.map(|name| launch.env(name)), removed.map(|_| None));
    assert_eq!(kept.map(|name| launch.env(name)), [Some("a-value-for-the-test"); 2]);
    assert_eq!(launch.env("GITHUB_TOKEN"), Some(TOKEN));
}

#[test]
fn no_secret_is_on_a_command_line_or_left_in_a_file() {
    for host in ["background", "tmux"] {
        let m = Machine::new();
        m.set(&format!(
            "worker.host = '{host}'\nagents.scripted.env.DB_PASSWORD = 'configured-secret'"
        ));
        m.set_env("MODEL_KEY", "inherited-secret");
        for program in ["git", "tmux"] {
            m.intercept(program, r#"echo "$*" >>~/command-lines"#);
        }
        let launch = m.started(m.project("shop").issue("Fix it"));
        assert_eq!(launch.env("MODEL_KEY"), Some("inherited-secret"));

        let live: Vec<String> = m.processes().into_iter().flat_map(Process::arguments).collect();
        let command_lines = live.join(" ") + &read(m.home.join("command-lines"));
        for secret in [TOKEN, "inherited-secret", "configured-secret"] {
            assert_omits(&command_lines, &[secret]);
            assert_not_stored(&m.state, secret);
            assert_not_stored(&m.runtime, secret);
        }
    }
}

#[test]
fn no_secret_is_left_by_a_session_that_never_started() {
    let m = Machine::new();
    m.set("worker.host = 'tmux'");
    m.set_env("MODEL_KEY", "inherited-secret");
    m.install("tmux", "echo no server today >&2; exit 1");
    let item = m.reach(m.project("shop").issue("Fix it"), "failed");
    assert_mentions(item.failure(), &["no server today"]);
    assert_not_stored(&m.state, "inherited-secret");
    assert_not_stored(&m.runtime, "inherited-secret");
}

#[test]
fn the_token_is_redacted_by_value_wherever_it_turns_up() {
    let m = Machine::new();
    m.set_for("acme/step", "post_create = [{ run = 'echo using $GITHUB_TOKEN; false' }]");
    m.script("echo using $GITHUB_TOKEN");
    let (step, agent) = (m.project("step").issue("Fix it"), m.project("agent").issue("Fix it"));
    assert_mentions(m.reach(step, "failed").failure(), &["using <redacted>"]);
    m.reach(agent, "awaiting_review");

    let quoted = http::Response::error(400, &format!("What is {TOKEN}?"));
    m.github.fail(github::API, Fault::Answer(quoted));
    assert_omits(&m.cli("poll").exits(1).said(), &[TOKEN]);
    assert_not_stored(&m.state, TOKEN);
}
