//! How each kind of agent is started, and the terminal that it is started in.

use crate::support::files::{mode, tree};
use crate::support::*;

fn launch(kind: &str, settings: &str, body: &str) -> (Machine, Launch) {
    let m = Machine::new();
    m.use_agent(kind);
    m.set("worker.host = 'tmux'");
    m.set(settings);
    let shop = m.project_with("shop", &[(".claude/robot-army.md", "---\n- [ ] fix\n")]);
    shop.issue_saying("Fix it", body);
    m.tick();
    let launch = m.nth_launch(1);
    (m, launch)
}

#[track_caller]
fn assert_is_uuid(id: &str) {
    assert_eq!(id.split('-').map(str::len).collect::<Vec<_>>(), [8, 4, 4, 4, 12], "{id}");
}

#[test]
fn a_command_agent_gets_its_own_arguments_and_is_told_about_its_item() {
    let m = Machine::new();
    m.set("agents.scripted.command = ['scripted', '--flag', 'two words;', '']");
    let issue = m.project("shop").issue("Fix it");
    let (launch, item) = (m.started(&issue), m.item(&issue));
    assert_eq!(launch.arguments, ["--flag", "two words;", ""]);
    assert_eq!(launch.env("RA_ITEM").unwrap(), item["id"].to_string());
    assert_eq!(launch.env("RA_BRANCH"), Some(item.branch()));
    assert_eq!(launch.env("RA_ROLE"), Some("build"));
    assert_eq!(
        m.records("dispatch.confirmed")[0]["detail"]["session_id"],
        json!(launch.env("RA_SESSION_ID"))
    );
    assert_eq!(git(&launch.folder, &["status", "--porcelain", "--ignored"]), "");
}

#[test]
fn claude_reads_its_prompt_from_standard_input() {
    let (_m, claude) =
        launch("claude", "worker = { model = 'opus', permission_mode = 'plan' }", "It squeaks.");
    assert_is_uuid(claude.option("--session-id").unwrap());
    assert!(claude.option("--name").is_some());
    assert_eq!(claude.option("--permission-mode"), Some("plan"));
    assert_eq!(claude.option("--model"), Some("opus"));
    assert!(!claude.has_flag("-p"));
    assert_mentions(&claude.prompt, &["It squeaks."]);
    assert_omits(&claude.arguments.join(" "), &["It squeaks."]);
}

#[test]
fn codex_gets_its_prompt_where_it_cannot_be_an_option_and_can_commit() {
    let (m, codex) = launch("codex", "worker.model = 'large'", "It squeaks.");
    assert!(codex.has_flag("--no-daemon"));
    assert_eq!(codex.option("-m"), Some("large"));
    let [options @ .., separator, prompt] = &codex.arguments[..] else { panic!() };
    assert_eq!(separator, "--");
    assert_mentions(prompt, &["- [ ] fix", "It squeaks."]);
    for folder in [".git", ".git/worktrees/issue-1"] {
        let folder = m.home.join("GIT/shop").join(folder);
        assert!(
            options.iter().any(|option| option.ends_with(folder.to_str().unwrap())),
            "{options:?}"
        );
    }
}

#[test]
fn gemini_gets_its_prompt_joined_to_its_option() {
    let (_m, gemini) = launch("gemini", "", "It squeaks.");
    assert!(gemini.has_flag("--skip-trust") && !gemini.has_flag("--prompt-interactive"));
    assert_is_uuid(gemini.option("--session-id").unwrap());
    assert_mentions(gemini.option("--prompt-interactive").unwrap(), &["- [ ] fix", "It squeaks."]);
}

#[test]
fn a_prompt_too_long_for_an_argument_is_passed_as_a_file() {
    let body = "修".repeat(50_000);
    for kind in ["codex", "gemini"] {
        let (_m, agent) = launch(kind, "", &body);
        let words = agent.arguments.last().unwrap().split_whitespace();
        let mut paths = words
            .map(|word| word.trim_matches(['`', '.', ',', '@']))
            .filter(|word| word.starts_with('/'));
        assert!(read(paths.next().unwrap()).contains(&body));
    }
}

#[test]
fn a_repository_can_choose_its_own_agent_and_binary() {
    let m = Machine::new();
    std::fs::create_dir(m.home.join("opt")).unwrap();
    m.install_agent("claude");
    std::fs::rename(m.bin.join("claude"), m.home.join("opt/claude")).unwrap();
    m.set_for("acme/shop", "agent = 'claude'\nbinary = '~/opt/claude'");
    assert_eq!(m.started(m.project("shop").issue("Fix it")).agent, "claude");
    assert_eq!(m.started(m.project("blog").issue("Fix it")).agent, "scripted");
}

#[test]
fn tmux_runs_on_a_private_socket_and_ignores_the_users_own_config() {
    let m = Machine::new();
    m.set("worker.host = 'tmux'");
    write(m.home.join(".tmux.conf"), "set -g destroy-unattached on\nset -g exit-unattached on\n");
    m.script("[ -t 0 ] && [ -t 1 ] && touch on-a-terminal; work");
    let issue = m.project("shop").issue("Fix it");
    m.started(&issue).wrote("on-a-terminal");

    let sockets = m.runtime.join("robot-army");
    assert_eq!(mode(&sockets), 0o700);
    assert!(tree(&m.runtime).iter().all(|path| path.starts_with(&sockets)));
    assert_mentions(
        text(&m.item(&issue).sessions()[0]["attach"]),
        &["tmux", sockets.to_str().unwrap()],
    );
}

#[test]
fn attach_joins_the_right_sessions_terminal() {
    let m = Machine::new();
    m.set("worker.host = 'tmux'\ndispatch.default_repo_max_sessions = 2");
    m.script(r#"echo "This is $RA_REF."; read -r line; echo "$line" >typed; mv typed heard; work"#);
    let shop = m.project("shop");
    let (first, second) = (m.started(shop.issue("One")), m.started(shop.issue("Two")));

    let mut terminal = m.at_terminal("attach acme/shop#1");
    terminal.sees("This is 1.");
    terminal.types("Hello there\r");
    assert_eq!(read(first.wrote("heard")), "Hello there\n");
    assert!(!second.folder.join("heard").exists());
    terminal.types("\x02d");
    terminal.exits(0);
    assert!(first.process.is_alive());
}

#[test]
fn attach_refuses_where_there_is_no_terminal_to_join() {
    let m = Machine::new();
    let issue = m.project("shop").issue("Fix it");
    let launch = m.started(&issue);
    assert_mentions(&m.at_terminal("attach acme/shop#1").exits(3), &["background"]);
    launch.finish();
    assert_eq!(m.reach(&issue, "awaiting_review").sessions()[0]["attach"], Value::Null);
    m.at_terminal("attach acme/shop#1").exits(3);
}
