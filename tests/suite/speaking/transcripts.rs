//! What an agent's own transcript tells once its process has gone.

use super::*;

/// Writes one answer of Claude Code's into the launch's transcript.
fn record_an_answer(m: &Machine, launch: &Launch) {
    let usage = json!({ "input_tokens": 700, "output_tokens": 30 });
    let entry =
        json!({ "type": "assistant", "message": { "id": "a", "model": "big", "usage": usage } });
    write(launch.transcript(m), format!("{entry}\n"));
}

#[test]
fn a_call_that_is_killed_counts_its_tokens_once() {
    for is_cancelled in [true, false] {
        let w = Workshop::new(&["US-1 A"]);
        w.use_agent("claude");
        w.script("work; kill -9 $$");
        let launch = w.started("local:notes#US-1");
        record_an_answer(&w, &launch);
        w.ok("pause");
        if is_cancelled {
            w.ok("cancel 1 --yes");
        } else {
            launch.finish();
        }
        w.run_down();
        assert_eq!(w.json("report story 1")["tokens"]["input"], 700, "{is_cancelled}");
    }
}

#[test]
fn resume_starts_afresh_once_the_conversation_is_gone_and_says_so() {
    let m = Machine::new();
    m.use_agent("claude");
    let launch = m.started(m.project("shop").issue_saying("Fix it", "The whole task."));
    record_an_answer(&m, &launch);
    m.ok("cancel 1 --yes");
    assert_omits(&m.ok("resume 1"), &["afresh"]);
    assert!(m.nth_launch(2).has_flag("--resume"));
    m.ok("cancel 1 --yes");

    std::fs::remove_file(launch.transcript(&m)).unwrap();
    assert_mentions(&m.ok("resume 1"), &["starts afresh"]);
    assert!(!m.nth_launch(3).has_flag("--resume"));
    assert_mentions(&m.nth_launch(3).prompt, &["The whole task."]);
}

#[test]
fn so_does_one_that_was_never_saved() {
    for (kind, failed_resumes) in [("codex", 0), ("claude", 1)] {
        let m = Machine::new();
        m.use_agent(kind);
        m.script(r#"[ "$1" != --resume ] || exit 1; work"#);
        m.started(m.project("shop").issue("Fix it"));
        m.ok("cancel 1 --yes");
        for _ in 0..failed_resumes {
            m.cli("resume 1").output();
            m.reach(1, "failed");
        }
        assert_mentions(&m.ok("resume 1"), &["starts afresh"]);
    }
}
