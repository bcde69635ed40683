//! A `command` agent, of which only the screen is known.

use crate::support::*;

fn asking(prompt: &str) -> (Machine, Launch) {
    let m = Machine::new();
    m.script(&format!(
        r#"printf '{prompt}'; read -r key; printf '\033[2J\033[HThanks\n'
        echo "$key" >draft; mv draft key; read -r words; echo "$words" >draft; mv draft words; work"#
    ));
    let launch = m.started(m.project("shop").issue("Fix it"));
    eventually("it asks", || m.item(1)["question"]["kind"] == "permission");
    (m, launch)
}

#[test]
fn a_dialog_on_its_screen_is_answered_by_approve_and_deny_alone() {
    for (prompt, yes, no) in [
        ("Drop the table? (y/n) ", "y\n", "n\n"),
        (r"Drop the table?\n> 1. Yes\n  2. Yes, always\n  3. No\n", "1\n", "3\n"),
    ] {
        let (m, launch) = asking(prompt);
        assert_mentions(&m.refused("say 1 yes"), &["approve 1", "deny 1", "Drop the table?"]);
        m.ok("approve 1");
        assert_eq!(read(launch.wrote("key")), yes);

        let (m, launch) = asking(prompt);
        m.ok("deny 1 Keep it.");
        assert_eq!([read(launch.wrote("key")), read(launch.wrote("words"))], [no, "Keep it.\n"]);
    }
}

#[test]
fn its_question_is_the_end_of_its_screen_once_it_is_quiet() {
    let m = Machine::new();
    m.set("daemon.idle_seconds = 1");
    m.script(r"printf 'Is this right?\nif (a) {\n}\n'; work");
    m.started(m.project("shop").issue("Fix it"));
    eventually("it asks", || m.item(1)["question"]["text"] == "Is this right?\nif (a) {\n}");
    assert_eq!(m.item(1)["question"]["kind"], "message");
    m.refused("approve 1");
}
