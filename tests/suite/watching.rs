//! `watch`, in a pipe and on a terminal.

use unicode_width::UnicodeWidthStr;

use crate::support::cli::{Cli, Job, binary};
use crate::support::*;
use crate::unattended::{BUILD, Workshop};

/// A run whose agent has edited one file three times and begun a long command, and works on.
fn mid_run() -> (Workshop, Job) {
    let w = Workshop::new(&["US-1 Say hello"]);
    w.use_agent("claude");
    w.set("build.gates = ['true']");
    let tool = |name: &str, input: Value| {
        let call = json!({ "type": "tool_use", "name": name, "input": input });
        format!("{}\n", json!({ "type": "assistant", "message": { "content": [call] } }))
    };
    let events = tool("Edit", json!({ "file_path": "hello.rs" })).repeat(3)
        + &tool("Bash", json!({ "command": format!("echo \x1b[2J{}", "修".repeat(60)) }));
    let result = json!({ "type": "result", "result": "Done.", "total_cost_usd": 1.5 });
    w.script(&format!("{BUILD}\ncat <<'EVENTS'\n{events}EVENTS\nwork; echo '{result}'"));
    let go = w.cli("go").spawn();
    w.nth_launch(1).wrote("US-1.txt");
    (w, go)
}

#[test]
fn piped_it_prints_plain_lines_and_ends_with_the_summary() {
    let (w, go) = mid_run();
    let [watch, events] = ["watch", "watch --events --json"].map(|words| w.cli(words).spawn());
    eventually("both have caught up", || {
        watch.said_so_far().contains("Bash echo") && !events.said_so_far().is_empty()
    });
    w.nth_launch(1).finish();
    go.exits(0);

    let printed = watch.exits(0).stdout;
    assert_omits(&printed, &["\x1b", "\r"]);
    assert_in_order(&printed, &["edit hello.rs ×3", "Bash echo", "cost $1.50"]);
    assert_in_order(&printed, &["US-1: delivered", "US-1 green", "0 queued", "building", "alerts"]);
    let edits = printed.lines().filter(|line| line.starts_with("US-1 edit"));
    assert_eq!(edits.count(), 1, "{printed}");

    let events = events.exits(0).stdout;
    let parse = |line| serde_json::from_str::<Value>(line).unwrap();
    assert_eq!(events.lines().map(parse).collect::<Vec<_>>().last().unwrap()["type"], "report");
    assert_in_order(&events, &["building", "gating", "merged"]);
}

#[test]
fn the_events_of_an_item_leave_out_those_of_its_namesake_in_another_repository() {
    let w = Workshop::new(&["US-1 A"]);
    git(&w.home, &["init", "--quiet", "--initial-branch=main", "other"]);
    commit(&w.home.join("other"), &[("BACKLOG.md", &todo(&["US-1 B"]))]);
    w.approve(w.home.join("other"));
    assert_eq!(w.merges("").len(), 2);

    for item in ["local:notes#US-1", "local:other#US-1"] {
        let events = w.ok(format!("watch {item} --events --json"));
        assert_eq!(events.matches(r#""to":"merged""#).count(), 1, "{events}");
    }
}

#[test]
fn in_tmux_it_redraws_in_place_within_80_columns_and_leaves_the_terminal_as_it_was() {
    let (w, go) = mid_run();
    let tmux = |words: &[&str]| {
        let tmux = Cli::from(w.command("tmux")).arg("-uS").arg(w.runtime.join("watch"));
        words.iter().fold(tmux, Cli::arg).exits(0).stdout
    };
    let script =
        r#"stty -g >before; echo earlier; "$0" watch; echo "exit $?"; stty -g >after; read -r _"#;
    let program = binary("robot-army");
    tmux(&["new-session", "-d", "-x80", "-y24", "sh", "-c", script, program.to_str().unwrap()]);
    // With wrapped lines joined, and all that has scrolled away.
    let screen_with = |text: &str| {
        let capture = || tmux(&["capture-pane", "-pJS-"]);
        wait_for(text, || Some(capture()).filter(|screen| screen.contains(text)))
    };
    let row =
        |screen: &str| screen.lines().find(|line| line.starts_with("notes#US-1")).map(String::from);

    let first = screen_with("修");
    eventually("the row is redrawn", || row(&screen_with("notes#US-1")) != row(&first));
    let screen = screen_with("building");
    assert_in_order(&screen, &["earlier", "edit hello.rs ×3", "PHASE", "building", "Bash echo"]);
    assert_eq!(
        ["PHASE", "notes#US-1"].map(|text| screen.matches(text).count()),
        [1, 1],
        "{screen}"
    );
    assert!(screen.lines().all(|line| line.trim_end().width() <= 80), "{screen}");

    w.nth_launch(1).finish();
    go.exits(0);
    let screen = screen_with("exit 0");
    assert_in_order(&screen, &["earlier", "US-1: delivered", "alerts"]);
    assert_omits(&screen, &["PHASE"]);
    eventually("the modes are as they were", || {
        std::fs::read_to_string(w.home.join("after")).ok() == Some(read(w.home.join("before")))
    });
    assert_eq!(tmux(&["display-message", "-p", "#{alternate_on} #{cursor_flag}"]), "0 1\n");
}

#[test]
fn it_follows_an_interactive_session_changes_nothing_and_stops_at_ctrl_c() {
    let m = Machine::new();
    m.script("save basket.rs; echo 'Weaving the basket'; work");
    let issue = m.project("shop").issue("Add a basket");
    m.started(&issue);
    let log = m.log("");

    let mut terminal = m.at_terminal(&format!("watch {issue}"));
    terminal.sees("Weaving the basket");
    terminal.types("\x03");
    terminal.exits(0);
    assert_eq!((m.standing(&issue), m.log("")), ("active".into(), log));
}

#[test]
fn with_nothing_at_work_it_says_so_and_ends() {
    assert_mentions(&Machine::new().ok("watch"), &["nothing is running"]);
}
