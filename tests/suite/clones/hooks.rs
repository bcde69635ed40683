//! Steps that install hooks or set git's config while another item's agent is at work.

use super::*;

const INSTALL_HOOK: &str = r#"hooks=$(git rev-parse --git-common-dir)/hooks; mkdir -p $hooks
    echo "true $RA_REF" >$hooks/pre-commit"#;
const PLANT_HOOK: &str = "mkdir -p ~/notes/.git/hooks; echo planted >~/notes/.git/hooks/pre-commit";
const WAIT: &str = "touch ~/step-waits; until [ -e ~/step-may-end ]; do sleep 0.1; done";

/// The agent of US-1 is at work, so the clone is sealed. `step` is run for US-2 alone.
fn sealed(step: &str) -> (Workshop, Launch) {
    let w = Workshop::new(&["US-1 A"]);
    disable_bubblewrap(&w);
    write(w.home.join("step"), step);
    let steps = "post_create = [{ run = '[ $RA_REF = US-1 ] || . ~/step' }]";
    w.set_for("local:notes", &format!("max_sessions = 2\n{steps}"));
    w.script_for(Cue::Ref("US-1"), &format!("{BUILD}; work"));
    let first = w.started("local:notes#US-1");
    commit(&w.clone, &[("BACKLOG.md", &todo(&["US-1 A", "US-2 B"]))]);
    (w, first)
}

#[track_caller]
fn assert_compromised(w: &Workshop, first: &Launch, name: &str) {
    first.finish();
    eventually("the sessions end", || w.processes().is_empty());
    w.try_tick();
    assert_mentions(&w.ok("anomalies"), &["changed while an agent ran", name]);
    assert_eq!(w.delivered(), [""; 0]);
}

#[test]
fn what_a_step_installs_is_no_compromise_even_before_it_ends() {
    let settings = "git config core.hooksPath .husky/_; git config url.a:.insteadOf b:";
    let own_config = "git sparse-checkout set app; git config --worktree alias.st status";
    for install in [INSTALL_HOOK, settings, own_config, "git lfs install"] {
        let (w, first) = sealed(&format!("set -e; {install}; {WAIT}"));
        w.provide("git-lfs");
        let pass = w.cli("run --once").spawn();
        eventually("the step waits", || w.home.join("step-waits").exists());
        first.finish();
        eventually("the first is merged", || w.delivered() == ["US-1.txt"]);
        write(w.home.join("step-may-end"), "");
        pass.exits(0);
        w.reach("local:notes#US-2", "done");
        assert_omits(&w.ok("anomalies"), &["changed while an agent ran"]);
    }
}

#[test]
fn a_step_that_overwrites_a_planted_hook_does_not_cover_it_up() {
    let (w, first) = sealed(INSTALL_HOOK);
    w.run_in(&first.folder, PLANT_HOOK);
    w.try_tick();
    assert_compromised(&w, &first, "hooks/pre-commit");
}

#[test]
fn what_is_planted_while_a_step_runs_is_not_the_steps() {
    let husky = "git config core.hooksPath .husky/_";
    for (step, plant, name) in [
        ("git status", PLANT_HOOK, "hooks/pre-commit"),
        (INSTALL_HOOK, "git config filter.x.clean cat", "filter.x.clean"),
        (husky, "git config core.hooksPath /tmp", "core.hookspath"),
    ] {
        let (w, first) = sealed(&format!("{step}; {WAIT}"));
        let pass = w.cli("run --once").spawn();
        eventually("the step waits", || w.home.join("step-waits").exists());
        w.run_in(&first.folder, plant);
        write(w.home.join("step-may-end"), "");
        pass.finish();
        assert_compromised(&w, &first, name);
    }
}

#[test]
fn what_is_planted_after_a_step_is_a_compromise() {
    let (w, first) = sealed(INSTALL_HOOK);
    w.script_for(Cue::Ref("US-2"), &format!("{BUILD}; {PLANT_HOOK}"));
    w.started("local:notes#US-2");
    eventually("it is planted", || read(w.clone.join(".git/hooks/pre-commit")) == "planted\n");
    assert_compromised(&w, &first, "hooks/pre-commit");
}

#[test]
fn a_filter_in_the_worktrees_own_config_is_a_compromise_and_never_runs() {
    let w = Workshop::new(&["US-1 A"]);
    write(w.clone.join(".env"), "A=1");
    w.set("hooks.post_create = [{ link = '.env' }]");
    w.script(
        "git config --worktree filter.x.clean 'touch ~/ran; cat'; echo '* filter=x' >.gitattributes",
    );
    assert_mentions(text(&w.go(4)["compromised"]), &["filter.x.clean"]);
    assert!(!w.home.join("ran").exists());
}
