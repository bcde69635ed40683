//! `worktree`, `restore` and `gc`: whatever is discarded can be had back.

use std::fs;
use std::path::Path;

use crate::support::files::{mode, tree};
use crate::support::*;

const EVERY_KIND_OF_WORK: &str = "save committed.txt; save doomed.txt; rm doomed.txt
    echo edited >>README; echo staged >staged.txt; git add staged.txt
    mkdir -p deep/er; echo new >'deep/er/修 new.sh'; chmod +x deep/er/*; ln -s README link
    echo KEY=1 >.env; mkdir target; echo built >target/big";

fn worked_on(m: &Machine, script: &str) -> (Project, Item) {
    m.script(script);
    let shop = m.project_with("shop", &[(".gitignore", ".env\ntarget/\n")]);
    let item = m.reach(shop.issue("Fix it"), "awaiting_review");
    (shop, item)
}

/// The commit, the branch, and each file but those that were built.
fn snapshot(worktree: &Path) -> Vec<String> {
    let matters =
        |path: &&std::path::PathBuf| path.is_file() && !path.starts_with(worktree.join("target"));
    let describe = |file: &std::path::PathBuf| {
        format!("{file:?} {} {} {}", file.is_symlink(), mode(file) & 0o100, read(file))
    };
    let files = tree(worktree);
    let head = git(worktree, &["rev-parse", "HEAD", "--symbolic-full-name", "HEAD"]);
    files.iter().filter(matters).map(describe).chain([head]).collect()
}

fn rescue_refs(shop: &Project) -> usize {
    git(&shop.clone, &["for-each-ref", "refs/robot-army/rescue/"]).lines().count()
}

fn last_removal(m: &Machine) -> Value {
    m.records("worktree.remove").pop().unwrap()["detail"].take()
}

#[test]
fn list_shows_each_worktree_with_its_size() {
    let m = Machine::new();
    let (_, item) = worked_on(&m, "mkdir target; head -c 3000000 /dev/urandom >target/big");
    assert_mentions(&m.ok("worktree list"), &["issue-1", "M"]);
    let listed = &m.json("worktree list")["worktrees"][0];
    assert_eq!(listed["path"], item["worktree_path"]);
    assert!((3_000_000..3_500_000).contains(&listed["size_bytes"].as_u64().unwrap()));
}

#[test]
fn a_forced_removal_is_undone_by_restore_even_after_gits_own_gc() {
    for removal in ["worktree remove 1 --force --yes", "reset 1 --force --yes"] {
        let m = Machine::new();
        let (shop, item) = worked_on(&m, EVERY_KIND_OF_WORK);
        let before = snapshot(&item.worktree());
        m.ok(removal);
        assert!(!item.worktree().exists() && !shop.has_branch(item.branch()));
        assert_eq!(rescue_refs(&shop), 1);
        git(&shop.clone, &["-c", "gc.reflogExpire=now", "gc", "--prune=now"]);

        m.ok("restore 1");
        assert_eq!(snapshot(&item.worktree()), before);
        assert_mentions(
            &git(&item.worktree(), &["status", "--porcelain"]),
            &["A  staged.txt", " M README", "?? link"],
        );
        assert_eq!(m.item(1).worktree(), item.worktree());
    }
}

#[test]
fn restore_needs_a_rescue_and_saves_any_newer_work_in_its_turn() {
    let m = Machine::new();
    let (_, item) = worked_on(&m, "echo first >draft.txt");
    m.refused("restore 1");
    m.ok("reset 1 --force --yes");
    m.script("echo second >draft.txt");
    m.reach(1, "awaiting_review");
    for draft in ["first\n", "second\n"] {
        m.ok("restore 1");
        assert_eq!(read(item.worktree().join("draft.txt")), draft);
    }
}

#[test]
fn cleanup_saves_a_loose_ignored_file_for_its_owner_only_and_lets_an_ignored_folder_go() {
    let m = Machine::new();
    m.set("cleanup.on_issue_close = true");
    let (shop, item) =
        worked_on(&m, "save a; publish; echo KEY=1 >.env; mkdir target; echo built >target/big");
    shop.pull_request(item.branch(), "Closes #1").merge();
    m.tick_until("the item is cleaned up", || m.item(1)["cleanup_state"] == "done");

    let saved = tree(&m.state.join("rescue"));
    assert!(saved.iter().all(|path| mode(path) & 0o077 == 0 && !path.ends_with("big")));
    assert_eq!(read(saved.iter().find(|path| path.ends_with(".env")).unwrap()), "KEY=1\n");
    assert_eq!(
        git(&shop.clone, &["log", "--all", "--oneline", "--", ".env"]),
        "",
        "a secret is not committed"
    );
    m.ok("restore 1");
    assert_eq!(read(item.worktree().join(".env")), "KEY=1\n");
}

#[test]
fn nothing_is_removed_when_the_rescue_cannot_be_made() {
    let m = Machine::new();
    let (shop, item) = worked_on(&m, EVERY_KIND_OF_WORK);
    write(shop.clone.join(".git/refs/robot-army"), "A file where a folder is needed.");
    let before = snapshot(&item.worktree());
    m.cli("worktree remove 1 --force --yes").exits(1);
    assert_eq!(snapshot(&item.worktree()), before);
}

#[test]
fn a_forced_removal_does_not_lose_a_nested_repository() {
    let m = Machine::new();
    let (_, item) = worked_on(&m, "git init -q nested; cd nested; save only-here.txt");
    if m.cli("worktree remove 1 --force --yes").output().code == Some(0) {
        m.ok("restore 1");
    }
    assert_mentions(
        &git(&item.worktree().join("nested"), &["log", "--oneline"]),
        &["only-here.txt"],
    );
}

#[test]
fn remove_refuses_uncommitted_work_and_force_wants_the_items_id_typed() {
    let m = Machine::new();
    let (_, item) = worked_on(&m, "echo half >draft.txt");
    assert_mentions(&m.refused("worktree remove 1"), &["draft.txt", "--force"]);
    assert_eq!(last_removal(&m)["refused"], true);

    m.cli("worktree remove 1 --force").exits(4);
    assert_eq!(last_removal(&m)["cause"], "no_answer_available");
    m.cli("worktree remove 1 --force").input("y\n").output();
    assert!(item.worktree().exists() && m.records("git.remove_worktree").is_empty());

    m.cli("worktree remove 1 --force").input("1\n").exits(0);
    assert!(!item.worktree().exists());
}

#[test]
fn remove_refuses_a_live_session() {
    let m = Machine::new();
    let launch = m.started(m.project("shop").issue("Fix it"));
    m.refused("worktree remove 1");
    assert_eq!(last_removal(&m)["refused_by"], "live_session");
    m.refused("reset 1 --yes");
    assert!(launch.folder.exists());
}

#[test]
fn remove_by_path_takes_only_an_unclaimed_worktree_under_the_root() {
    let m = Machine::new();
    let (shop, item) = worked_on(&m, "true");
    let folder = m.home.join("worktrees/acme/shop/plain");
    write(folder.join("mine.txt"), "Mine.");
    for (path, guard) in [
        (shop.clone.clone(), "outside_root"),
        (m.home.join("worktrees/../GIT/shop"), "outside_root"),
        (item.worktree(), "claimed"),
        (folder.join("mine.txt"), "not_a_directory"),
        (folder, "not_a_worktree"),
    ] {
        m.cli("worktree remove --force --yes").arg(&path).exits(3);
        assert_eq!(last_removal(&m)["refused_by"], guard);
        assert!(path.exists());
    }
}

#[test]
fn prune_forgets_our_missing_worktrees_and_not_the_users() {
    let m = Machine::new();
    let (shop, item) = worked_on(&m, "save only-here.txt");
    git(&shop.clone, &["worktree", "add", "../on-a-stick"]);
    fs::remove_dir_all(m.home.join("GIT/on-a-stick")).unwrap();
    fs::remove_dir_all(item.worktree()).unwrap();
    m.ok("worktree prune");
    let listed = git(&shop.clone, &["worktree", "list"]);
    assert!(listed.contains("on-a-stick") && !listed.contains("issue-1"), "{listed}");
    assert!(shop.has_branch(item.branch()));
}

#[test]
fn gc_expires_rescues_and_ended_sessions_output_and_never_the_log() {
    let m = Machine::new();
    let (shop, _) = worked_on(&m, "echo old output; echo half >draft.txt; echo KEY=1 >.env");
    m.ok("worktree remove 1 --force --yes");
    m.script("echo live output; work");
    m.started(shop.issue("Still running"));
    let ancient_log = m.state.join("logs/audit-2001-01-01.jsonl");
    write(&ancient_log, "");

    m.ok("gc");
    m.ok("gc --keep-days 0 --dry-run");
    assert_eq!((rescue_refs(&shop), m.ok("output 1").as_str()), (1, "old output\n"));

    m.ok("gc --keep-days 0");
    assert_eq!((rescue_refs(&shop), tree(&m.state.join("rescue")).len()), (0, 0));
    assert_not_stored(&m.state.join("logs/sessions"), "old output");
    eventually("the live output is still there", || m.ok("output 2") == "live output\n");
    assert!(ancient_log.exists());
    m.refused("restore 1");
}

#[test]
fn forcing_past_a_live_session_ends_it_first_and_is_recorded_as_such() {
    let m = Machine::new();
    m.script("echo half >draft.txt; work");
    let launch = m.started(m.project("shop").issue("Fix it"));
    let draft = launch.wrote("draft.txt");
    m.ok("worktree remove 1 --force --yes");
    assert!(!launch.process.is_alive() && !draft.exists());
    assert_eq!(last_removal(&m)["forced_over_live_session"], true);
    m.ok("restore 1");
    assert!(draft.exists());
}
