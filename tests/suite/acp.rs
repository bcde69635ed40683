//! Agents that speak the Agent Client Protocol, played by `support/acp.sh`.

use std::os::unix::fs::symlink;

use rusqlite::Connection;

use crate::support::*;
use crate::unattended::Workshop;

const SCRIPT: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/support/acp.sh");
const ITEM: &str = "local:notes#US-1";
const WORK: &str = "echo work >work; say Done.; finish";

/// `name` is the program's. One that is not a kind of its own is configured as the kind acp.
fn speaking(name: &str, turn: &str) -> Workshop {
    let w = Workshop::new(&["US-1 A"]);
    symlink(SCRIPT, w.bin.join(name)).unwrap();
    w.set(&format!("worker.agent = '{name}'"));
    if name == "mine" {
        w.set("agents.mine = { kind = 'acp', command = ['mine', '--flag'] }");
    }
    write(w.path("stage/turn"), turn);
    w
}

fn heard(m: &Machine) -> Vec<Value> {
    let lines = std::fs::read_to_string(m.path("stage/heard")).unwrap_or_default();
    lines.lines().flat_map(serde_json::from_str).collect()
}

fn sent(m: &Machine, method: &str) -> Vec<Value> {
    heard(m).iter().filter(|it| it["method"] == method).map(|it| it["params"].clone()).collect()
}

fn question(m: &Machine, words: &str) -> Value {
    m.tick_until(&format!("it asks {words}"), || {
        !m.items().is_empty() && m.item(1)["question"]["text"] == words
    });
    m.item(1)["question"].clone()
}

#[test]
fn a_command_is_all_that_it_needs_to_build_and_be_counted() {
    let w = speaking(
        "mine",
        r#"say 'Let me see.'; send '"id":7,"method":"craft/unknown"'; hear; echo not JSON
        update '{"sessionUpdate":"tool_call","toolCallId":"c","kind":"execute","title":"bash"}'
        update '{"sessionUpdate":"tool_call_update","toolCallId":"c","rawInput":{"command":"make it"}}'
        ask 'make it' && echo work >work
        update '{"sessionUpdate":"usage_update","used":9,"size":99,"cost":{"amount":0.25,"currency":"USD"}}'
        say 'It is '; say 'done.'
        finish end_turn '{"inputTokens":100,"cachedReadTokens":30,"outputTokens":5}'"#,
    );
    w.set("agents.mine.model = 'large'");
    assert_eq!((w.merges(""), w.delivered()), (vec!["US-1".into()], vec!["work".into()]));
    assert_eq!(read(w.path("stage/started")), "mine --flag\n");
    assert_eq!(
        sent(&w, "session/set_config_option")[0],
        json!({"sessionId": "s1", "configId": "m", "value": "large"})
    );
    assert_mentions(text(&sent(&w, "session/prompt")[0]["prompt"][0]["text"]), &["US-1"]);
    assert!(heard(&w).iter().any(|it| it["id"] == 7 && it["error"]["code"] == -32601));

    let story = w.json("report story 1");
    assert_eq!((&story["tokens"]["input"], &story["tokens"]["output"]), (&json!(70), &json!(5)));
    let shown = w.ok("show 1");
    assert_mentions(&shown, &["| It is done.", "0.25"]);
    assert_omits(&shown, &["Let me see"]);
    assert_mentions(&w.ok("output 1"), &["execute make it"]);
}

#[test]
fn a_reviewer_gives_its_verdict_and_its_changes_are_dropped() {
    let verdict = r#"say '{\"verdict\": \"ship\", \"findings\": []}'"#;
    let w = speaking("mine", &format!("ask 'touch sneaked' && touch sneaked; {verdict}; finish"));
    w.set("worker.agent = 'scripted'\nroles.review = ['mine']\nbuild = { profile = 'verified', review = 'hetero' }");
    assert_eq!((w.merges(""), w.delivered()), (vec!["US-1".into()], vec!["US-1.txt".into()]));
    assert_eq!(sent(&w, "session/prompt").len(), 1);
}

#[test]
fn each_way_of_telling_of_an_outage_costs_no_strike() {
    for (name, script, words, cause) in [
        ("mine", "new", r#"fail '{"code":-32000,"message":"No"}'"#, "login"),
        ("mine", "turn", r#"fail '{"code":429,"message":"Slow down"}'"#, "usage_limit"),
        (
            "qwen",
            "turn",
            r#"fail '{"code":-32603,"message":"Internal","data":{"details":"401 no"}}'"#,
            "login",
        ),
        ("copilot", "turn", "say 'Error: 503 try later'; finish", "server_error"),
        ("mine", "initialize", "exit 75", "agent_unavailable"),
    ] {
        let w = speaking(name, WORK);
        write(w.path("stage").join(script), words);
        w.tick_until(cause, || w.json("status")["troubles"][0]["cause"] == cause);
        assert_eq!(w.story("US-1")["strikes"], 0, "{words}");
    }
}

#[test]
fn a_failure_of_its_own_is_explained() {
    for (script, words, explanation) in [
        ("initialize", r#"result '{"protocolVersion":2}'"#, "version 2 of ACP"),
        ("initialize", "echo 'unknown option' >&2; exit 0", "unknown option"),
        ("turn", "say 'Half'; finish max_tokens", "max_tokens"),
    ] {
        let w = speaking("mine", WORK);
        write(w.path("stage").join(script), words);
        assert_mentions(w.reach(ITEM, "failed").failure(), &[explanation]);
    }
}

#[test]
fn only_copilots_last_words_can_be_an_error() {
    let w = speaking("mine", "echo work >work; say 'Error: 401 is now handled.'; finish");
    assert_eq!(w.merges(""), ["US-1"]);
}

#[test]
fn a_time_limit_cancels_its_turn_and_ends_all_that_it_started() {
    let w = speaking("mine", "setsid sleep 1000 & trap '' TERM; hear; finish cancelled");
    w.set("build = { idle_timeout_seconds = 1, strikes = 1 }");
    w.tick_until("it is cancelled", || !sent(&w, "session/cancel").is_empty());
    w.ok("pause");
    w.cli("cancel 1 --yes").output();
    w.run_down();
    assert_eq!(w.records("build.failure")[0]["detail"]["cause"], "silence");
}

#[test]
fn in_a_terminal_it_asks_is_answered_and_goes_on_where_it_was() {
    let w = speaking(
        "copilot",
        r#"case $message in
        *Again*) say 'Info: ignored'; say 'Again?' ;;
        *Pear*) ask 'touch other' && touch other; say 'Which next?' ;;
        *) ask 'touch first' && touch first ;;
        esac
        finish end_turn '{"inputTokens":10,"outputTokens":5}'"#,
    );
    w.set("worker.mode = 'interactive'");
    assert_eq!(question(&w, "$ touch first")["kind"], "permission");
    w.refused("say 1 1");
    w.ok("deny 1 Pear");
    question(&w, "$ touch other");
    w.ok("approve 1");
    assert_eq!(question(&w, "Which next?")["kind"], "message");
    let worktree = w.item(1).worktree();
    assert!(worktree.join("other").exists() && !worktree.join("first").exists());

    w.ok("cancel 1 --yes");
    w.ok("say 1 Again");
    question(&w, "Again?");
    assert_eq!(sent(&w, "session/load")[0]["sessionId"], "s1");
    assert_eq!(read(w.path("stage/started")), "copilot --acp\n".repeat(2));
    w.cli("say 1").arg("/quit Again\nplease").exits(0);
    eventually("it is heard", || sent(&w, "session/prompt").len() == 4);
    assert_eq!(sent(&w, "session/prompt")[3]["prompt"][0]["text"], "Message: /quit Again\nplease");
    w.ok("cancel 1 --yes");
    assert_eq!(w.json("report story 1")["tokens"]["output"], 10);
}

#[test]
fn one_that_cannot_load_a_session_is_told_its_task_again() {
    let w = speaking("mine", "say Well?; finish");
    write(w.path("stage/initialize"), r#"result '{"protocolVersion":1}'"#);
    w.set("worker.mode = 'interactive'");
    question(&w, "Well?");
    w.ok("cancel 1 --yes");
    w.ok("resume 1");
    eventually("it is prompted again", || sent(&w, "session/prompt").len() == 2);
    assert_mentions(&sent(&w, "session/prompt")[1].to_string(), &["# The task"]);
    assert!(sent(&w, "session/load").is_empty());
}

#[test]
fn in_the_strict_sandbox_it_has_its_own_login_alone_and_is_asked_nothing() {
    let look =
        "cat ~/.qwen/oauth_creds.json ~/secret >seen; echo $OPENAI_API_KEY$COPILOT_MODEL >>seen";
    let w = speaking("qwen", &format!("ask look && {{ {look}; }}; say Well?; finish"));
    w.set(&format!(
        "worker = {{ mode = 'interactive', sandbox = 'strict' }}\nsandbox.write = [{:?}]",
        w.path("stage")
    ));
    write(w.home.join(".qwen/oauth_creds.json"), r#"{"access_token":"a","refresh_token":"r"}"#);
    write(w.home.join("secret"), "made up");
    w.set_env("OPENAI_API_KEY", "own");
    w.set_env("COPILOT_MODEL", "another's");
    question(&w, "Well?");
    assert_eq!(
        read(w.item(1).worktree().join("seen")),
        "{\"access_token\":\"a\",\"refresh_token\":\"\"}own\n"
    );
}

#[test]
fn what_it_rewrites_in_its_own_settings_is_not_delivered() {
    let w =
        speaking("opencode", "echo work >work; git add -A; git commit -qm Work; say Done.; finish");
    commit(&w.clone, &[("opencode.json", "{}")]);
    w.cli("onboard ./notes --yes --reapprove").exits(0);
    write(
        w.path("stage/new"),
        r#"echo '{"$schema": "x"}' >opencode.json; result '{"sessionId":"s1"}'"#,
    );
    assert_eq!(w.merges(""), ["US-1"]);
    assert_eq!(
        (read(w.clone.join("opencode.json")), read(w.clone.join("work"))),
        ("{}".into(), "work\n".into())
    );
}

#[test]
fn a_late_rewrite_is_undone_too_unless_the_model_has_changed_the_file() {
    let own = r#"{"dependencies":{"@opencode-ai/plugin":"1"}}"#;
    let asked_for = r#"{"dependencies":{"@opencode-ai/plugin":"1","zod":"3"}}"#;
    for (written, delivered) in [(own, "{}"), (asked_for, asked_for)] {
        let file = ".opencode/package.json";
        let w = speaking(
            "opencode",
            &format!("printf '{written}' >{file}; git commit -qam Own; {WORK}"),
        );
        commit(&w.clone, &[(file, "{}")]);
        w.ok("onboard ./notes --yes --reapprove");
        assert_eq!(w.merges(""), ["US-1"]);
        assert_eq!(read(w.clone.join(file)), delivered);
    }
}

#[test]
fn new_settings_files_need_approval_but_after_an_upgrade_only_once_their_agent_is_used() {
    let onboarded_earlier = |w: &Workshop| {
        let database = Connection::open(w.state.join("state.db")).unwrap();
        assert_eq!(
            database.execute("DELETE FROM notes WHERE key LIKE '%acp-settings/%'", []),
            Ok(1)
        );
    };
    for (is_upgraded, agent, file, is_held) in [
        (false, "scripted", ".github/hooks/a.json", true),
        (false, "copilot", ".github/workflows/a.yml", false),
        (true, "scripted", ".github/hooks/a.json", false),
        (true, "copilot", "opencode.json", false),
        (true, "copilot", ".github/hooks/a.json", true),
    ] {
        let w = speaking("copilot", WORK);
        w.set(&format!("worker.agent = '{agent}'"));
        commit(&w.clone, &[(file, "{}")]);
        if is_upgraded {
            onboarded_earlier(&w);
        }
        if is_held {
            assert_mentions(w.reach(ITEM, "failed").failure(), &[file, "--reapprove"]);
            w.cli("onboard ./notes --yes").exits(3);
            w.ok("onboard ./notes --yes --reapprove");
        }
        assert_eq!(w.merges(""), ["US-1"], "{agent} {file}");
    }
}

#[test]
fn init_finds_whichever_agents_are_installed() {
    let m = Machine::offline();
    std::fs::remove_file(&m.config_file).unwrap();
    for name in ["qwen", "copilot"] {
        symlink(SCRIPT, m.bin.join(name)).unwrap();
    }
    assert_eq!(m.json("init")["agents"], json!(["qwen", "copilot"]));
    assert_mentions(&read(&m.config_file), &["agent = \"qwen\"", "Also installed: copilot"]);
    m.set("agents.mine.kind = 'acp'");
    assert_mentions(&m.refused("status"), &["agents.mine.command: is required"]);
}
