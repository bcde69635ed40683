//! Starting, talking and stopping, and what happens where there can be no sandbox.

use super::*;
use crate::unattended::SHIP;

#[test]
fn it_is_talked_to_and_cancelled_gracefully_and_leaves_nothing_running() {
    let w = interactive();
    script(
        &w,
        "trap 'trap \"\" TERM; sleep 0.2; save last; exit' TERM
        setsid sleep 1000 & note ready; read -r line; note \"heard $line\"; work",
    );
    let launch = w.started("local:notes#US-1");
    await_note(&w, "ready");
    w.ok("say 1 hello");
    await_note(&w, "heard hello");
    w.ok("cancel 1 --yes");
    assert_eq!(git(&launch.folder, &["log", "--format=%s", "main.."]), "Save last");
    eventually("nothing is left", || w.processes().is_empty());
}

#[test]
fn its_session_ends_as_the_agent_did() {
    for (script, code, signal) in
        [("exit 7", json!(7), Value::Null), ("kill -9 $$", Value::Null, json!(9))]
    {
        let w = interactive();
        w.script(script);
        let item =
            w.reach("local:notes#US-1", if signal.is_null() { "failed" } else { "interrupted" });
        let session = &item.sessions()[0];
        assert_eq!((&session["exit_code"], &session["signal"]), (&code, &signal));
    }
}

#[test]
fn a_script_that_the_command_names_is_there() {
    let w = strict();
    write(w.home.join("agent.sh"), "echo work >work");
    w.set(&format!("agents.scripted.command = ['sh', {:?}]", w.home.join("agent.sh")));
    assert_eq!((w.merges(""), w.delivered()), (vec!["US-1".into()], vec!["work".into()]));
}

#[test]
fn usage_is_read_from_the_private_home() {
    let w = interactive();
    w.use_agent("claude");
    let entry =
        json!({"type": "assistant", "message": {"id": "m", "usage": {"output_tokens": 42}}});
    w.script(&format!(
        "mkdir -p ~/.claude/projects/a; echo '{entry}' >~/.claude/projects/a/$2.jsonl"
    ));
    w.reach("local:notes#US-1", "awaiting_review");
    assert_eq!(w.json("report story 1")["tokens"]["output"], 42);
    assert!(!w.home.join(".claude").exists());
}

#[test]
fn a_reviewer_is_confined_and_its_commits_stay_inside() {
    let w = strict();
    w.set("build = { profile = 'verified', review = 'self' }");
    write(w.home.join("secret"), "made up");
    script(&w, &format!("{BUILD}; echo planted >~/instructions"));
    w.script_for(
        Cue::Role("review"),
        &format!("{NOTE}; note saw $(cat ~/secret ~/instructions); save sneaked; {SHIP}"),
    );
    assert_eq!(w.merges(""), ["US-1"]);
    assert_eq!((notes(&w), w.delivered()), ("saw\n".into(), vec!["US-1.txt".into()]));
}

#[test]
fn without_bubblewrap_nothing_starts_until_it_works() {
    let w = strict();
    w.install("bwrap", "echo 'bwrap: no permission' >&2; exit 1");
    w.try_tick();
    w.try_tick();
    let trouble = &w.json("status")["troubles"][0];
    assert_eq!(trouble["cause"], "no_sandbox");
    assert_mentions(&trouble.to_string(), &["no permission", "Install bubblewrap"]);
    assert_mentions(&w.cli("doctor").exits(4).said(), &["no permission"]);
    assert!(w.launches().is_empty());

    w.uninstall("bwrap");
    w.provide("bwrap");
    w.reach("local:notes#US-1", "done");
    assert_eq!(w.json("status")["troubles"], json!([]));
}

#[test]
fn a_sandbox_that_fails_only_when_it_is_made_costs_no_strike() {
    let w = strict();
    w.intercept(
        "bwrap",
        r#"case "$*" in *init-sandbox*) echo 'bwrap: no mount' >&2; exit 1; esac"#,
    );
    w.tick_until("it is a trouble", || w.json("status")["troubles"][0]["cause"] == "no_sandbox");
    assert_mentions(&w.json("status")["troubles"].to_string(), &["no mount"]);
    assert_eq!((&w.story("US-1")["strikes"], w.launches().len()), (&json!(0), 0));
}

#[test]
fn doctor_tries_it_and_recommends_it() {
    let w = Workshop::new(&["US-1 A"]);
    assert_mentions(&w.ok("doctor"), &[r#"we recommend sandbox = "strict""#]);
    confine(&w);
    w.use_agent("claude");
    let said = w.ok("doctor");
    assert_mentions(&said, &["strict works in local:notes"]);
    assert_omits(&said, &["recommend", "trust"]);

    w.set(&format!("sandbox.read = [{:?}, '~/absent']", w.clone));
    assert_mentions(&w.ok("doctor"), &["is your clone", "absent of [sandbox] cannot be found"]);

    write(w.home.join("library"), "");
    w.install("claude", "cat ~/library && echo 1.0");
    assert_mentions(&w.cli("doctor").exits(4).said(), &["claude fails inside", "library"]);
}

#[test]
fn one_repository_may_differ_and_off_uses_no_bubblewrap() {
    let w = strict();
    w.set_for("local:notes", "sandbox = 'off'");
    w.install("bwrap", "touch ~/used; exit 1");
    w.script(&format!("{BUILD}; touch ~/free"));
    assert_eq!(w.merges(""), ["US-1"]);
    assert!(w.home.join("free").exists() && !w.home.join("used").exists());
}
