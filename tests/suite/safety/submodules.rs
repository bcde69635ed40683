//! Only a submodule's pushed commits can be delivered, or seen by the gates.

use super::*;

fn with_submodule() -> Workshop {
    let w = Workshop::new(&["US-1 A"]);
    shell(
        &w,
        &w.home,
        "git config --global protocol.file.allow always
        git init -q -b main source; cd source; echo 1 >file; git add .; git commit -qm One; cd ..
        git clone -q --bare source library.git
        cd notes; git submodule -q add ~/library.git sub; git commit -qm Library",
    );
    w
}

#[test]
fn loose_files_and_unpushed_commits_go_back_before_any_gate_sees_them() {
    for (script, words) in [
        ("echo in-the-submodule >sub/new; save a", "has files that cannot be delivered"),
        ("cd sub; save new in-the-submodule", "their remotes are not known to have"),
    ] {
        let w = with_submodule();
        w.set("build = { gates = ['touch ~/gated'], strikes = 1 }");
        w.script(script);
        w.script_for(Cue::Role("fix"), "true");
        assert!(w.merges("").is_empty());
        assert_mentions(w.story("US-1").failure(), &[words, "sub"]);
        assert!(!w.home.join("gated").exists());
        assert_eq!(read(w.story("US-1").worktree().join("sub/new")), "in-the-submodule\n");
    }
}

#[test]
fn a_pushed_commit_is_delivered() {
    let w = with_submodule();
    w.set("build.gates = ['cat sub/new']");
    w.script("cd sub; save new");
    w.script_for(Cue::Role("fix"), "git -C sub push -q origin HEAD:main");
    assert_eq!(w.merges(""), ["US-1"]);
    let pushed = git(&w.home.join("library.git"), &["rev-parse", "main"]);
    assert_eq!(git(&w.clone, &["rev-parse", "main:sub"]), pushed);
}

#[test]
fn the_next_attempt_starts_with_the_loose_files_saved() {
    let w = with_submodule();
    w.set("build.repair_rounds = 0");
    w.script("[ -e ~/tried ] || echo loose >sub/new; touch ~/tried; save a");
    assert_eq!(w.merges(""), ["US-1"]);
    assert!(files::tree(&w.state.join("rescue")).iter().any(|path| path.ends_with("sub/new")));
}

#[test]
fn a_submodule_follows_a_rebase_and_is_rid_of_what_gates_leave() {
    let w = with_submodule();
    w.set("build.gates = ['test ! -e sub/built', 'touch sub/built', 'cat sub/file >>~/seen']");
    while_building(&w, "save a", || {
        shell(
            &w,
            &w.clone,
            "cd sub; echo 2 >file; git commit -qam Two; git push -q; cd ..; git commit -qam Two",
        );
    });
    await_merge(&w);
    assert_eq!(read(w.home.join("seen")), "1\n2\n");
    assert_eq!(git(&w.clone, &["status", "--short"]), "");
}

#[test]
fn a_commit_that_was_left_behind_in_a_submodule_keeps_the_worktree() {
    let w = with_submodule();
    w.script("save a; cd sub; save new");
    w.script_for(Cue::Role("fix"), "git -C sub checkout -q HEAD~");
    assert_eq!(w.merges(""), ["US-1"]);
    w.cli("cleanup 1").output();
    let item = w.story("US-1");
    assert_mentions(text(&item["cleanup_reason"]), &["exists only there", "sub"]);
    assert!(has_text(&item.worktree().join("sub"), "--reflog", "new"));
}
