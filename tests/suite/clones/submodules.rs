//! Submodules in each worktree.

use super::*;

/// Gives the clone `vendor/lib`, with `inner` inside it, and `unused`, which is not initialised.
const ADD_SUBMODULES: &str = "git config --global protocol.file.allow always
    for name in inner lib unused; do
        git init -q ~/$name; echo $name >~/$name/name; git -C ~/$name add .
        git -C ~/$name commit -qm First
    done
    git -C ~/lib submodule -q add ~/inner; git -C ~/lib commit -qm Inner; git -C ~/lib tag v1
    git submodule -q add ~/lib vendor/lib; git submodule -q add ~/unused; git commit -qm Submodules
    git submodule -q update --init --recursive; git submodule -q deinit unused";

const LOOK: &str = "cat vendor/lib/name vendor/lib/inner/name; ls unused; git status --porcelain";

fn with_submodules(m: &Machine) -> std::path::PathBuf {
    let clone = m.notes(&todo(&["US-1 A"]));
    m.run_in(&clone, ADD_SUBMODULES);
    clone
}

#[test]
fn those_that_are_initialised_come_from_the_clone_and_go_with_a_clean_worktree() {
    let m = Machine::offline();
    m.script("true");
    let clone = with_submodules(&m);
    m.run_in(&clone, "rm -rf ~/lib ~/inner; cd vendor/lib; git commit -qm Mine --allow-empty");
    write(clone.join("vendor/lib/name"), "Half an edit");
    let users = || m.run_in(&clone, "git submodule status --recursive; git diff --submodule=diff");
    let before = users();

    let worktree = m.reach("local:notes#US-1", "awaiting_review").worktree();
    assert_eq!(m.run_in(&worktree, LOOK), "lib\ninner");
    assert_eq!(git(&worktree.join("vendor/lib"), &["describe", "--tags"]), "v1");
    m.ok("worktree remove 1");
    assert!(!worktree.exists());
    assert_eq!(users(), before);
}

#[test]
fn a_commit_that_the_clone_lacks_is_fetched_and_one_that_nobody_has_is_named() {
    let m = Machine::offline();
    let clone = with_submodules(&m);
    let point_at = |commit: &str| {
        git(&clone, &["update-index", "--cacheinfo", "160000", commit, "vendor/lib"]);
        git(&clone, &["commit", "--message", "Move the submodule"]);
    };
    point_at(&"1".repeat(40));
    let item = m.reach("local:notes#US-1", "failed");
    assert_mentions(item.failure(), &["vendor/lib", "push it"]);
    assert_eq!(git(&clone, &["branch"]), "* main");

    point_at(&commit(&m.home.join("lib"), &[("name", "newer\n")]));
    m.ok("retry 1");
    assert_eq!(m.run_in(&m.started("local:notes#US-1").folder, LOOK), "newer\ninner");
}

#[test]
fn a_restored_worktree_has_them() {
    let m = Machine::offline();
    m.script("echo Draft >draft");
    with_submodules(&m);
    let worktree = m.reach("local:notes#US-1", "awaiting_review").worktree();
    m.cli("worktree remove 1 --force --yes").exits(0);
    m.ok("restore 1");
    assert_eq!(m.run_in(&worktree, LOOK), "lib\ninner\n?? draft");
}

#[test]
fn each_lane_of_a_race_has_them() {
    let w = Workshop::new(&["US-1 A"]);
    w.run_in(&w.clone, ADD_SUBMODULES);
    w.script(&format!("cat vendor/lib/inner/name >>~/seen; {BUILD}"));
    assert_eq!(w.merges("--race 2"), ["US-1"]);
    assert_eq!(read(w.home.join("seen")), "inner\ninner\n");
}
