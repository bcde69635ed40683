//! The user's own checkout is never disturbed by a merge, which waits for it instead.

use super::*;

#[test]
fn whatever_of_the_users_is_in_the_way_is_named_and_the_merge_follows_when_it_goes() {
    for (path, block, clear) in [
        ("README", "echo mine >README", "git checkout README"),
        ("README", "echo mine >README; git add README", "git stash -q"),
        (
            "README",
            "git update-index --skip-worktree README; echo mine >README",
            "git update-index --no-skip-worktree README; git stash -q",
        ),
        ("new/file", "mkdir new; echo mine >new/file", "mv new elsewhere"),
        ("new/file", "echo new/ >.git/info/exclude; mkdir new; echo mine >new/file", "rm new/file"),
    ] {
        let w = Workshop::new(&["US-1 A"]);
        shell(&w, &w.clone, block);
        w.script(&format!("mkdir -p new; echo agent >{path}; git add -f {path}"));
        assert_go_is_blocked(&w, &[path]);
        assert_eq!(read(w.clone.join(path)), "mine\n");
        shell(&w, &w.clone, clear);
        await_merge(&w);
        assert_eq!(read(w.clone.join(path)), "agent\n");
        assert_eq!(w.launches().len(), 1);
    }
}

#[test]
fn the_base_waits_for_whatever_has_begun_on_it_in_any_worktree() {
    let rebase = "git -c sequence.editor='sed -i s/^pick/edit/' rebase -qi HEAD~";
    let elsewhere =
        format!("git switch -q side; git worktree add -q ../other main; cd ../other; {rebase}");
    for (name, begin, end) in [
        ("rebase", rebase, "git rebase --abort"),
        ("rebase", &elsewhere, "git -C ../other rebase --abort"),
        ("merge", "git merge -q --no-commit --no-ff side", "git merge --abort"),
        ("bisect", "git bisect start HEAD HEAD~2", "git bisect reset"),
        ("revert", "git revert -n HEAD", "git revert --abort"),
    ] {
        let w = workshop_with("one", "1\n");
        commit(&w.clone, &[("two", "2\n")]);
        shell(
            &w,
            &w.clone,
            "git switch -qc side; touch s; git add s; git commit -qm S; git switch -q main",
        );
        shell(&w, &w.clone, begin);
        assert_go_is_blocked(&w, &[&format!("in the middle of a {name}")]);
        shell(&w, &w.clone, end);
        await_merge(&w);
        assert_eq!(w.delivered(), ["US-1.txt", "one", "two"], "{begin}");
    }
}

#[test]
fn an_edit_of_the_backlog_is_carried_over_the_merge_staged_or_not() {
    let done = |rows: &[&str]| todo(rows).replacen("📋 Todo", "✅ Done", 1);
    let w = Workshop::new(&["US-1 A"]);
    let file = w.clone.join("BACKLOG.md");
    write(&file, todo(&["US-1 A", "US-2 Staged"]));
    git(&w.clone, &["add", "BACKLOG.md"]);
    write(&file, todo(&["US-1 Reworded", "US-2 Staged", "US-3 Typed"]));
    let permissions = files::mode(&file);

    assert_eq!(w.merges(""), ["US-1"]);
    assert_eq!(on_base(&w, "BACKLOG.md") + "\n", done(&["US-1 A"]));
    assert_eq!(git(&w.clone, &["show", ":BACKLOG.md"]) + "\n", done(&["US-1 A", "US-2 Staged"]));
    assert_eq!(read(&file), done(&["US-1 Reworded", "US-2 Staged", "US-3 Typed"]));
    assert_eq!(files::mode(&file), permissions);
}

/// The machine loses power while git, which holds the index's lock, writes the file `c`.
fn lose_power_in_the_checkout(w: &Workshop) {
    let filter = "if [ -d .git ] && [ ! -e ~/reached ]; then touch ~/reached; sleep 600; fi; cat";
    git(&w.clone, &["config", "filter.slow.smudge", filter]);
    commit(&w.clone, &[(".gitattributes", "c filter=slow\n"), ("gone", "g\n")]);
    w.script("git rm -q gone; save README changed; save a; save c; save d");
    w.tick_until("the checkout is half moved", || w.home.join("reached").exists());
    w.lose_power();
    assert!(w.clone.join(".git/index.lock").exists() && w.clone.join("a").exists());
}

#[test]
fn a_checkout_that_was_half_moved_is_put_right_by_the_next_pass() {
    let w = Workshop::new(&["US-1 A"]);
    write(w.clone.join("BACKLOG.md"), todo(&["US-1 A", "US-2 Typed"]));
    lose_power_in_the_checkout(&w);
    w.ok("reconcile");
    assert!(!w.clone.join(".git/index.lock").exists());
    assert_eq!(git(&w.clone, &["status", "--short"]), " M BACKLOG.md");
    await_merge(&w);
    assert_eq!(w.delivered(), [".gitattributes", "a", "c", "d"]);
    assert_eq!(git(&w.clone, &["status", "--short"]), " M BACKLOG.md");
    assert_mentions(&read(w.clone.join("BACKLOG.md")), &["✅ Done", "Typed"]);
}

#[test]
fn an_edit_made_after_that_reboot_is_not_undone() {
    let w = Workshop::new(&["US-1 A"]);
    lose_power_in_the_checkout(&w);
    write(w.clone.join("README"), "mine\n");
    w.reach("local:notes#US-1", "delivery_blocked");
    assert_eq!(git(&w.clone, &["status", "--short"]), " M README");
    assert_eq!(read(w.clone.join("README")), "mine\n");
}

#[test]
fn a_lock_that_is_not_ours_is_named_and_left() {
    let w = Workshop::new(&["US-1 A"]);
    let lock = w.clone.join(".git/index.lock");
    write(&lock, "");
    assert_go_is_blocked(&w, &["index.lock", "remove it"]);
    std::fs::remove_file(lock).unwrap();
    await_merge(&w);
}

#[test]
fn go_alone_sees_that_the_way_is_clear() {
    let w = Workshop::new(&["US-1 A"]);
    write(w.clone.join("README"), "mine\n");
    w.script("save README agent");
    assert!(w.merges("").is_empty());
    git(&w.clone, &["stash"]);
    assert_eq!(w.merges(""), ["US-1"]);
}
