//! `say` and `output`, and knowing when an agent waits.

use crate::support::files::tree;
use crate::support::*;

fn running(host: &str, script: &str) -> (Machine, Launch) {
    let m = Machine::new();
    m.set(&format!("worker.host = '{host}'\ndaemon.idle_seconds = 1"));
    m.script(script);
    let launch = m.started(m.project("shop").issue("Fix it"));
    (m, launch)
}

fn await_phase(m: &Machine, phase: &str) {
    m.tick_until(&format!("the agent is {phase}"), || m.item(1)["phase"] == phase);
}

/// Turns on bracketed paste as full-screen agents do, and keeps every key in `heard`.
const LISTEN: &str = r"stty raw -echo; printf '\033[?2004hready'; cat >heard";

fn heard(launch: &Launch) -> String {
    let file = launch.wrote("heard");
    wait_for("the message is submitted", || Some(read(&file)).filter(|keys| keys.ends_with("~\r")))
}

#[test]
fn say_types_a_line_exactly_on_every_host() {
    for host in ["background", "tmux", "dtach"] {
        let (m, launch) =
            running(host, r#"echo ready; IFS= read -r line; printf %s "$line" >heard"#);
        m.cli("say 1").arg("Enter C-c $HOME #{pid};").exits(0);
        launch.process.wait_until_gone();
        assert_eq!(read(launch.folder.join("heard")), "Enter C-c $HOME #{pid};", "{host}");
    }
}

#[test]
fn a_message_waits_for_a_slow_starter_is_pasted_whole_and_is_submitted_separately() {
    let drop_early_keys = "stty raw -echo; timeout --foreground 3 cat >/dev/null";
    let (m, launch) = running("tmux", &format!("{drop_early_keys}; {LISTEN}"));
    m.cli("say 1").arg("one\ntwo\nthree").exits(0);
    assert_eq!(heard(&launch).replace('\n', "\r"), "\x1b[200~one\rtwo\rthree\x1b[201~\r");
}

#[test]
fn a_long_message_arrives_whole_and_cannot_end_its_own_paste() {
    let (m, launch) = running("tmux", LISTEN);
    let long = "修 ".repeat(25_000);
    m.cli("say 1").arg(format!("\x1b[201~\x03{long}.")).exits(0);
    let keys = heard(&launch);
    assert!(keys.contains(&long) && !keys.contains('\x03'));
    assert_eq!(keys.matches("\x1b[201~").count(), 1);
}

#[test]
fn say_wakes_a_stopped_item_in_its_worktree_with_the_message() {
    let (m, first) = running("background", "echo draft >>draft.txt");
    m.reach(1, "awaiting_review");
    m.ok("pause");
    m.refused("say 1 Too soon.");
    m.ok("say 1 --force Add a test too.");
    let woken = m.nth_launch(2);
    assert_eq!(woken.folder, first.folder);
    assert_in_order(&woken.prompt, &["Fix it", "Add a test too."]);
    assert_omits(&woken.prompt, &["Too soon."]);
    eventually("it goes on", || read(woken.folder.join("draft.txt")) == "draft\ndraft\n");
}

#[test]
fn say_refuses_an_item_that_was_given_up() {
    let (m, _) = running("background", "true");
    m.reach(1, "awaiting_review");
    m.ok("abandon 1 --yes");
    m.refused("say 1 hello");
}

#[test]
fn output_is_plain_text_during_the_session_and_after_it() {
    for host in ["background", "tmux", "dtach"] {
        let script =
            r"printf '\033[1;31mred\033[0m \033]0;title\007修\n'; work; echo last words >&2";
        let (m, launch) = running(host, script);
        eventually("the output appears", || m.ok("output 1").contains("red 修\n"));
        launch.finish();
        m.reach(1, "awaiting_review");
        assert_eq!(m.ok("output 1"), "red 修\nlast words\n", "{host}");
    }
}

#[test]
fn at_most_50_mb_of_output_is_kept_and_it_is_the_newest() {
    let (m, _) =
        running("background", "yes $(seq -s '' 400) | head -c 52000000; echo; echo the end");
    m.reach(1, "awaiting_review");
    let files = tree(&m.state.join("logs/sessions")).into_iter().filter(|file| file.is_file());
    let files: Vec<_> = files.collect();
    assert!(files.iter().map(|file| file.metadata().unwrap().len()).sum::<u64>() <= 50_000_000);
    assert!(files.iter().any(|file| read(file).trim_end().ends_with("the end")));
}

#[test]
fn an_agent_is_working_while_it_prints_and_waiting_once_it_is_quiet() {
    let (m, _) = running("tmux", "echo ready; read -r _; while echo busy; do sleep 0.1; done");
    await_phase(&m, "waiting");
    m.set("daemon.idle_seconds = 5");
    m.ok("say 1 go");
    await_phase(&m, "working");
}

#[test]
fn a_trust_question_is_shown_as_waiting_at_the_top_and_is_never_answered() {
    let m = Machine::new();
    m.use_agent("claude");
    m.set("worker.host = 'tmux'\ndaemon.idle_seconds = 1");
    m.script_for(Cue::Ref("1"), "while echo busy; do sleep 0.1; done");
    m.script_for(
        Cue::Ref("2"),
        r"printf 'Stale text\033[2J\033[HDo you trust this folder?\033[3;3H> No, exit'; read -r _ </dev/tty",
    );
    m.set_for("acme/shop", "max_sessions = 2");
    let shop = m.project("shop");
    m.started(shop.issue("The busy one"));
    let asking = m.started(shop.issue("The asking one"));
    m.tick_until("it waits", || m.item(2)["phase"] == "waiting" && m.item(1)["phase"] == "working");

    let status = m.ok("status");
    assert_in_order(
        &status,
        &["The asking one", "Do you trust this folder?", "No, exit", "The busy one"],
    );
    assert_omits(&status, &["Stale text"]);
    m.settle();
    assert!(asking.process.is_alive());
}

#[test]
fn claudes_own_word_outranks_the_silence_of_its_terminal() {
    let m = Machine::new();
    m.use_agent("claude");
    m.set("daemon.idle_seconds = 3600");
    let launch = m.started(m.project("shop").issue("Fix it"));
    for (status, phase) in [("idle", "waiting"), ("busy", "working")] {
        let entry = json!({
            "pid": launch.process.0, "sessionId": launch.option("--session-id"), "cwd": launch.folder,
            "procStart": launch.process.start_time(), "kind": "interactive", "status": status,
        });
        write(
            m.home.join(format!(".claude/sessions/{}.json", launch.process.0)),
            entry.to_string(),
        );
        await_phase(&m, phase);
    }
}
