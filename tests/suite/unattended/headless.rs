//! Claude Code, Codex and Gemini CLI without a terminal: their arguments, and their streams.

use time::OffsetDateTime;

use super::*;

/// A script that prints these events, one a line.
fn stream(events: &[Value]) -> String {
    let lines: String = events.iter().map(|event| format!("{event}\n")).collect();
    format!("cat <<'EVENTS'\nA warning that is not JSON.\n{lines}EVENTS\n")
}

fn success(kind: &str, answer: &str) -> String {
    stream(&match kind {
        "claude" => vec![
            json!({ "type": "system", "subtype": "init" }),
            json!({ "type": "novelty", "message": "not an object" }),
            json!({
                "type": "result", "subtype": "success", "is_error": false, "result": answer,
                "total_cost_usd": 1.5, "usage": { "input_tokens": 10, "output_tokens": 20 },
            }),
        ],
        "codex" => vec![
            json!({ "type": "thread.started", "thread_id": "0199aaaa-0000-7000-8000-00000000000a" }),
            json!({ "type": "item.completed", "item": { "type": "error", "message": "only a warning: 429" } }),
            json!({ "type": "item.completed", "item": { "type": "agent_message", "text": answer } }),
            json!({ "type": "turn.completed", "usage": { "input_tokens": 15, "cached_input_tokens": 5, "output_tokens": 20 } }),
        ],
        _ => {
            let (first, rest) = answer.split_at(answer.len() / 2);
            vec![
                json!({ "type": "init" }),
                json!({ "type": "message", "role": "assistant", "content": first, "delta": true }),
                json!({ "type": "message", "role": "assistant", "content": rest, "delta": true }),
                json!({ "type": "result", "status": "success", "stats": { "input": 10, "cached": 5, "output_tokens": 20 } }),
            ]
        }
    })
}

fn with_agent(kind: &str, rows: &[&str]) -> Workshop {
    let w = Workshop::new(rows);
    w.use_agent(kind);
    w.script(&format!("{BUILD}\n{}", success(kind, "Done.")));
    w
}

#[test]
fn each_kind_builds_from_standard_input_and_reviews_with_less_power() {
    for (kind, builder, reviewer) in [
        ("claude", &["-p", "stream-json", "--verbose"][..], "ools"),
        (
            "codex",
            &["exec", "--json", "workspace-write", "network_access=true", ".git/worktrees/"],
            "read-only",
        ),
        ("gemini", &["--skip-trust", "yolo", "stream-json"], "plan -o stream-json --admin-policy="),
    ] {
        let w = with_agent(kind, &["US-1 Say hello"]);
        w.set("build = { profile = 'verified', review = 'self' }");
        w.script_for(
            Cue::Role("review"),
            &success(kind, r#"Fine. {"verdict": "ship", "findings": []}"#),
        );
        assert_eq!(w.go(0)["requests"][kind], 2);
        assert_mentions(&w.nth_launch(1).prompt, &["Say hello"]);
        assert_mentions(&w.nth_launch(1).arguments.join(" "), builder);
        assert_mentions(&w.nth_launch(2).arguments.join(" "), &[reviewer]);
    }
}

#[test]
fn a_lost_login_or_a_spent_quota_suspends_each_kind_however_it_says_so() {
    let claude_fails = |error| {
        vec![
            json!({ "type": "assistant", "error": error, "message": {} }),
            json!({ "type": "result", "subtype": "success", "is_error": true, "result": "It failed." }),
        ]
    };
    let codex_fails =
        |message| vec![json!({ "type": "turn.failed", "error": { "message": message } })];
    let gemini_fails = |message| {
        vec![json!({ "type": "result", "status": "error", "error": { "message": message } })]
    };
    for (kind, events, code) in [
        ("claude", claude_fails("authentication_failed"), 1),
        ("claude", claude_fails("rate_limit"), 1),
        ("claude", claude_fails("billing_error"), 1),
        ("codex", codex_fails("unexpected status 401 Unauthorized"), 1),
        ("codex", codex_fails("You've hit your usage limit"), 1),
        ("gemini", gemini_fails("[API Error: 401]"), 145),
        ("gemini", gemini_fails("You have exhausted your daily quota"), 1),
    ] {
        let w = with_agent(kind, &["US-1 A"]);
        w.set(&format!("roles.build = ['{kind}', 'scripted']\nbuild.strikes = 1"));
        w.script(BUILD);
        w.script_for(Cue::Agent(kind), &format!("{}exit {code}", stream(&events)));
        assert_eq!(w.merges(""), ["US-1"], "{events:?}");
        assert_mentions(&w.ok("agents"), &["suspended"]);
    }
}

#[test]
fn a_usage_limit_holds_five_items_until_it_resets_and_then_work_resumes_unaided() {
    let w = with_agent("claude", &["US-1 A", "US-2 B", "US-3 C", "US-4 D", "US-5 E"]);
    w.set("build.strikes = 1");
    let limited = r#"reset=$(($(date +%s) + 3)); echo $reset >~/reset
        echo '{"type":"rate_limit_event","rate_limit_info":{"status":"rejected","resetsAt":'$reset'}}'
        echo '{"type":"result","subtype":"success","is_error":true,"result":"Limit reached"}'; exit 1"#;
    w.script(&format!(
        "[ -e ~/reset ] || {{ {limited}; }}\ndate +%s >>~/began\n{BUILD}\n{}",
        success("claude", "Done.")
    ));
    w.tick_until("all five are merged", || w.delivered().len() == 5);
    assert_eq!(w.launches().len(), 6);
    assert!(read(w.home.join("began")) >= read(w.home.join("reset")));
}

#[test]
fn a_reset_time_in_another_zone_is_read_in_that_zone() {
    let w = with_agent("claude", &["US-1 A"]);
    let reset = OffsetDateTime::now_utc() + time::Duration::hours(3);
    let in_tokyo = reset + time::Duration::hours(9);
    let (hour, half) =
        ((in_tokyo.hour() + 11) % 12 + 1, if in_tokyo.hour() < 12 { "am" } else { "pm" });
    let said = format!("You've hit your limit · resets {hour}:20{half} (Asia/Tokyo)");
    let events = [
        json!({ "type": "assistant", "error": "rate_limit", "message": {} }),
        json!({ "type": "result", "subtype": "success", "is_error": true, "result": said }),
    ];
    w.script(&format!("{}exit 1", stream(&events)));
    w.merges("");
    assert_mentions(
        &w.ok("agents --json"),
        &[&format!("{}T{:02}:20:00Z", reset.date(), reset.hour())],
    );
}

#[test]
fn a_denied_permission_is_the_set_ups_fault_though_claude_reports_success() {
    let w = with_agent("claude", &["US-1 A"]);
    w.set("build.strikes = 1");
    w.script(&stream(&[json!({
        "type": "result", "subtype": "success", "is_error": false, "result": "I could not.",
        "permission_denials": [{ "tool_name": "Bash", "tool_input": { "command": "git commit" } }],
    })]));
    w.merges("--max-cycles 1");
    assert_eq!(w.story("US-1")["state"], "ready");
    assert_mentions(&w.ok("log --json"), &["permission_denied"]);
}

#[test]
fn tools_that_auto_mode_cannot_check_cost_one_call() {
    let w = with_agent("claude", &["US-1 A", "US-2 B"]);
    let error = "Auto mode could not check some actions Claude tried, so they did not run: Bash. \
                 To run them, use another permission mode. [auto_mode_unchecked]";
    let result = json!({
        "type": "result", "subtype": "success", "is_error": true, "result": "Done.",
        "errors": [error], "permission_denials": [{ "tool_name": "Bash" }],
    });
    w.script(&format!("{}exit 1", stream(&[result])));
    let said = w.cli("go").output().said();
    assert_mentions(&said, &["permission_denied", "Auto mode could not check", "permission_mode"]);
    assert_eq!(w.launches().len(), 1);
    assert_eq!(w.story("US-1")["state"], "ready");
}

#[test]
fn the_daily_budget_holds_work_once_it_is_spent() {
    let w = with_agent("claude", &["US-1 A", "US-2 B", "US-3 C"]);
    w.set("build.daily_budget_usd = 2.0");
    assert_eq!(w.merges(""), ["US-1", "US-2"]);
    assert_eq!(w.story("US-3").standing(), "budget");
}

#[test]
fn an_items_budget_holds_that_item_alone() {
    let w = with_agent("claude", &["US-1 Costly", "US-2 Cheap"]);
    w.set("build.item_budget_usd = 1.0");
    w.script_for(Cue::Ref("US-1"), &success("claude", "I changed nothing."));
    assert_eq!(w.merges(""), ["US-2"]);
    assert_eq!((w.story("US-1").standing(), w.launches().len()), ("budget", 2));
}
