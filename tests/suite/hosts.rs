//! `dtach`, and kitty windows.

use std::os::unix::net::UnixListener;

use crate::support::*;

#[test]
fn a_dtach_session_can_be_joined_left_and_finished() {
    let m = Machine::new();
    m.set("worker.host = 'dtach'");
    m.script(r#"read -r line; echo "Heard $line."; work"#);
    let issue = m.project("shop").issue("Fix it");
    let launch = m.started(&issue);
    assert_mentions(text(&m.item(1).sessions()[0]["attach"]), &["dtach", "-a"]);

    let mut terminal = m.at_terminal("attach 1");
    terminal.sees("\x1b[H");
    terminal.types("hello\r");
    terminal.sees("Heard hello.");
    terminal.types("\x1c");
    terminal.exits(0);

    launch.finish();
    m.reach(&issue, "awaiting_review");
}

#[test]
fn a_socket_left_by_a_killed_dtach_does_not_stop_a_restart() {
    let m = Machine::new();
    m.set("worker.host = 'dtach'");
    let launch = m.started(m.project("shop").issue("Fix it"));
    m.running("dtach").into_iter().for_each(Process::kill);
    launch.process.wait_until_gone();
    m.reach(1, "interrupted");
    m.ok("restart 1");
    assert!(m.nth_launch(2).process.is_alive());
}

/// A kitty that writes down each request, and then runs `answer`.
fn with_kitty(answer: &str) -> (Machine, UnixListener) {
    let m = Machine::new();
    m.set("worker.host = 'dtach'\nterminal.probe_timeout_seconds = 1");
    m.install("kitty", &format!("echo \"$*\" >>~/kitty.log\n{answer}"));
    let socket = UnixListener::bind(m.runtime.join("mykitty-4242")).unwrap();
    (m, socket)
}

#[test]
fn each_session_gets_a_kitty_window_which_is_closed_by_its_id_at_retirement() {
    let (m, _socket) =
        with_kitty(r#"case "$*" in *' launch '*) echo 17 ;; *' ls'*) echo '[]' ;; esac"#);
    m.set("daemon = { idle_seconds = 1, retire_after_seconds = 0 }\nterminal.probe_timeout_seconds = 30");
    let issue = m.project("shop").issue("Fix it");
    let launch = m.started(&issue);
    let requests = || read(m.home.join("kitty.log"));
    assert_in_order(&requests(), &["--to", "unix:", "mykitty-4242", "launch", "dtach"]);
    assert_omits(&requests(), &["close-window"]);

    issue.close();
    m.tick_until("the window is closed", || requests().contains("close-window"));
    assert!(!launch.process.is_alive());
    assert_in_order(&requests(), &["close-window", "--match", "17"]);
}

#[test]
fn a_kitty_that_is_missing_broken_or_hung_never_fails_a_dispatch() {
    for answer in ["exit 1", "exec sleep 600", ""] {
        let (m, _socket) = with_kitty(answer);
        if answer.is_empty() {
            m.uninstall("kitty");
        }
        let issue = m.project("shop").issue("Fix it");
        m.tick();
        assert_eq!(m.standing(issue), "active");
    }
}
