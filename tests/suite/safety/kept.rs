//! Whatever a person or an agent leaves in a worktree is delivered or saved.

use super::*;
use crate::unattended::SHIP;

#[test]
fn hand_work_in_a_worktree_that_waits_is_gated_if_committed_and_else_saved() {
    let w = workshop_with("notes.txt", "old\n");
    w.set("build.gates = ['test ! -e loose.txt', 'ls >>~/gated']");
    write(w.clone.join("notes.txt"), "mine\n");
    w.script("save notes.txt new");
    assert_go_is_blocked(&w, &["notes.txt"]);

    let worktree = w.story("US-1").worktree();
    commit(&worktree, &[("by-hand.txt", "committed by hand\n")]);
    write(worktree.join("loose.txt"), "left loose\n");
    write(worktree.join("README"), "edited and hidden\n");
    git(&worktree, &["update-index", "--assume-unchanged", "README"]);
    git(&w.clone, &["checkout", "notes.txt"]);
    await_merge(&w);

    assert_eq!(w.delivered(), ["by-hand.txt", "notes.txt"]);
    assert_mentions(&read(w.home.join("gated")), &["by-hand.txt"]);
    assert_kept_and_not_delivered(&w, "left loose");
    assert_kept_and_not_delivered(&w, "edited and hidden");
    assert_eq!(w.launches().len(), 1);
}

#[test]
fn a_hand_commit_that_touches_what_is_protected_is_not_merged() {
    let w = workshop_with("notes.txt", "old\n");
    w.set("build = { protect = ['README'], strikes = 1, repair_rounds = 0 }");
    write(w.clone.join("notes.txt"), "mine\n");
    w.script("save notes.txt new");
    assert_go_is_blocked(&w, &["notes.txt"]);
    commit(&w.story("US-1").worktree(), &[("README", "protected\n")]);
    git(&w.clone, &["checkout", "notes.txt"]);
    w.reach("local:notes#US-1", "failed");
    assert_kept_and_not_delivered(&w, "protected");
}

#[test]
fn the_work_is_found_wherever_the_agent_leaves_head() {
    for (script, delivered) in [
        ("save a; git checkout -q --detach main", &["a"][..]),
        ("save a; git checkout -q --detach main; echo b >b", &["a", "b"]),
        ("save a; git checkout -q users-own", &["a"]),
        ("save a; git checkout -q --detach; save b", &["a", "b"]),
        ("git checkout -q -b other; save a; echo b >b", &["a", "b"]),
        ("save a; git branch -m renamed; true", &["a"]),
    ] {
        let w = Workshop::new(&["US-1 A"]);
        shell(
            &w,
            &w.clone,
            "git switch -qc users-own; touch theirs; git add .; git commit -qm T; git switch -q main",
        );
        w.script(script);
        assert_eq!(w.merges(""), ["US-1"], "{script}");
        assert_eq!(w.delivered(), delivered, "{script}");
    }
}

#[test]
fn commits_that_the_agent_leaves_beside_its_work_are_saved() {
    for script in [
        "save a aside; git checkout -q --detach main; save b",
        "git checkout -q --detach; save a aside; git checkout -q -; save b",
        "save b; git -c sequence.editor='sed -i s/^pick/edit/' rebase -qi main; save a aside",
    ] {
        let w = Workshop::new(&["US-1 A"]);
        w.script(script);
        assert_eq!(w.merges(""), ["US-1"], "{script}");
        w.ok("cleanup 1");
        assert_eq!(w.delivered(), ["b"], "{script}");
        assert_kept_and_not_delivered(&w, "aside");
    }
}

#[test]
fn what_turns_up_during_gates_and_review_is_saved_and_the_output_says_where() {
    let w = Workshop::new(&["US-1 A"]);
    w.set("build = { profile = 'verified', review = 'self', gates = ['echo from-a-gate >g'] }");
    w.script_for(Cue::Role("review"), &format!("save r from-a-review; {SHIP}"));
    assert_eq!(w.merges(""), ["US-1"]);
    assert_kept_and_not_delivered(&w, "from-a-gate");
    assert_kept_and_not_delivered(&w, "from-a-review");
    assert_mentions(&w.ok("output 1"), &["saved at refs/robot-army/rescue/item-1-"]);
}

#[test]
fn a_squash_saves_its_commits_and_a_plain_rebase_needs_no_rescue() {
    let rescues =
        |w: &Workshop| git(&w.clone, &["for-each-ref", "refs/robot-army"]).lines().count();
    let w = Workshop::new(&["US-1 A"]);
    while_building(&w, BUILD, || drop(commit(&w.clone, &[("other", "x\n")])));
    await_merge(&w);
    assert_eq!(rescues(&w), 0);

    let w = Workshop::new(&["US-1 A"]);
    w.set("build.gates = ['grep second a']");
    w.script("save a first-try");
    w.script_for(Cue::Role("fix"), "save a second");
    assert_eq!(w.merges(""), ["US-1"]);
    assert_kept_and_not_delivered(&w, "first-try");
}

#[test]
fn work_inside_a_merge_commit_outlasts_a_rebase() {
    let w = Workshop::new(&["US-1 A"]);
    let merge =
        "save a; git merge -q --no-commit side; echo inside >b; git add b; git commit -qm M";
    while_building(&w, merge, || {
        commit(&w.clone, &[("one", "1\n")]);
        git(&w.clone, &["branch", "side"]);
        commit(&w.clone, &[("two", "2\n")]);
    });
    await_merge(&w);
    assert_eq!(w.delivered(), ["a", "b", "one", "two"]);
}

#[test]
fn an_inner_repository_that_a_gate_drops_is_saved_whole() {
    let w = Workshop::new(&["US-1 A"]);
    w.set("build.gates = ['git init -q inner; echo inside >inner/file']");
    assert_eq!(w.merges(""), ["US-1"]);
    assert_eq!(w.delivered(), ["US-1.txt"]);
    let saved = files::tree(&w.state.join("rescue"));
    assert!(saved.iter().any(|path| path.ends_with("inner/file")), "{saved:?}");
}

#[test]
fn a_sparse_checkouts_rescue_deletes_nothing_and_work_outside_the_cone_is_delivered() {
    let w = Workshop::new(&["US-1 A"]);
    commit(&w.clone, &[("app/a", "a\n"), ("lib/b", "b\n")]);
    git(&w.clone, &["sparse-checkout", "set", "app"]);
    w.set("build.gates = ['touch app/by-a-gate']");
    w.script("mkdir -p lib; echo new >lib/new");
    assert_eq!(w.merges(""), ["US-1"]);
    assert_eq!(w.delivered(), ["app/a", "lib/b", "lib/new"]);
    assert_eq!(git(&w.clone, &["log", "--all", "--diff-filter=D", "--format=%H"]), "");
}

#[test]
fn a_commit_that_the_base_no_longer_has_is_saved_when_the_branch_leaves_it() {
    let w = workshop_with("mine.txt", "1\n");
    let start = git(&w.clone, &["rev-parse", "main"]);
    while_building(&w, "save a", || {
        shell(&w, &w.clone, "echo 2 >more.txt; git add more.txt; git commit -q --amend --no-edit");
    });
    await_merge(&w);
    assert_mentions(&git(&w.clone, &["for-each-ref", "--contains", &start]), &["rescue"]);
}
