//! Git inside, and what comes back.

use super::*;
use crate::support::files::try_git;

fn in_rescues(w: &Workshop, words: &str) -> bool {
    !git(&w.clone, &["log", "--glob=refs/robot-army/rescue", "-m", "--oneline", "-S", words])
        .is_empty()
}

#[test]
fn it_uses_git_as_usual_and_only_its_own_branch_comes_back() {
    let w = interactive();
    w.run_in(&w.clone, "git branch mine; git tag v1; echo Mine >README; git stash -q");
    let others = || w.run_in(&w.clone, "git for-each-ref | grep -v robot-army/; cat .git/config");
    let before = others();
    script(
        &w,
        "set -e; note stashes $(git stash list | wc -l) $(git describe --tags)
        save one; save two; echo more >>one; git stash -q; git rebase -q --force-rebase main
        git stash pop -q; git commit -qam More; git gc -q
        git branch -f mine; git update-ref refs/heads/main HEAD; git tag -f v1; git branch new
        git config core.fsmonitor planted",
    );
    let item = w.reach("local:notes#US-1", "awaiting_review");
    assert_eq!(notes(&w), "stashes 0 v1\n");
    let log = git(&w.clone, &["log", "--format=%an %s", &format!("main..{}", item.branch())]);
    assert_eq!(log, "Test More\nTest Save two\nTest Save one");
    assert_eq!(git(&item.worktree(), &["status", "--porcelain"]), "");
    assert_eq!(others(), before);
    git(&w.clone, &["fsck", "--strict"]);
}

#[test]
fn commits_pass_both_ways_while_it_works() {
    let w = interactive();
    script(
        &w,
        "save one; note committed
        until git log --format=%s | grep -q 'By hand'; do sleep 0.05; done
        until git cat-file -e main:newer; do sleep 0.05; done
        git rebase -q main; save two; note again; work",
    );
    let launch = w.started("local:notes#US-1");
    await_note(&w, "committed");
    assert_mentions(&w.ok("show 1"), &["Save one"]);
    w.run_in(&launch.folder, "echo mine >mine; git add mine; git commit -qm 'By hand'");
    commit(&w.clone, &[("newer", "")]);
    await_note(&w, "again");
    let subjects = || git(&launch.folder, &["log", "--format=%s", "main.."]);
    eventually("they come back unasked", || subjects() == "Save two\nBy hand\nSave one");
}

#[test]
fn commits_come_back_after_a_power_cut() {
    let w = interactive();
    script(
        &w,
        "note ready; until [ -e ~/../stage/go ]; do sleep 0.05; done; save one; note committed; work",
    );
    let launch = w.started("local:notes#US-1");
    await_note(&w, "ready");
    for supervisor in w.running("ra-build").iter().filter(|it| it.arguments()[1] == "confine") {
        supervisor.signal(Signal::SIGSTOP);
    }
    write(w.path("stage/go"), "");
    await_note(&w, "committed");
    w.lose_power();
    assert_eq!(git(&launch.folder, &["log", "--format=%s", "main.."]), "");
    w.reach("local:notes#US-1", "interrupted");
    assert_eq!(git(&launch.folder, &["log", "--format=%s", "main.."]), "Save one");
}

#[test]
fn work_that_is_left_on_another_head_is_delivered() {
    for leave in ["git switch -qc other", "git switch -q --detach"] {
        let w = strict();
        script(&w, &format!("{leave}; save one"));
        assert_eq!(w.merges(""), ["US-1"], "{leave}");
        assert_mentions(&git(&w.clone, &["log", "--format=%s"]), &["Save one"]);
        assert_omits(&git(&w.clone, &["branch"]), &["other"]);
    }
}

#[test]
fn an_unfinished_rebase_delivers_the_branch_as_it_was() {
    let w = strict();
    script(
        &w,
        "save one; save two; GIT_SEQUENCE_EDITOR='sed -i 1s/pick/edit/' git rebase -qi main; true",
    );
    assert_eq!(w.merges(""), ["US-1"]);
    assert_eq!(w.delivered(), ["one", "two"]);
}

#[test]
fn its_stash_lasts_and_its_side_work_is_rescued() {
    let w = interactive();
    script(
        &w,
        "git switch -qc side; save side 'On the side'; git switch -q -
        echo Stashed >README; git stash -q",
    );
    w.reach("local:notes#US-1", "awaiting_review");
    script(&w, "note $(git stash show -p | tail -1)");
    w.ok("restart 1");
    w.reach("local:notes#US-1", "awaiting_review");
    assert_eq!(notes(&w), "+Stashed\n");
    assert_eq!(git(&w.clone, &["stash", "list"]), "");
    w.ok("worktree remove 1");
    assert!(in_rescues(&w, "On the side") && in_rescues(&w, "Stashed"));
}

#[test]
fn a_conflict_is_resolved_inside_and_the_work_is_signed_outside() {
    let w = strict();
    w.provide("ssh-keygen");
    w.run_in(
        &w.home,
        "ssh-keygen -q -t ed25519 -N '' -f key; git config --global gpg.format ssh
        git config --global user.signingkey ~/key; git config --global commit.gpgsign true",
    );
    script(&w, "save README Theirs; work");
    w.script_for(
        Cue::Role("fix"),
        "git diff --name-only --diff-filter=U | grep README && save README Both",
    );
    let go = w.cli("go --json").spawn();
    let launch = w.nth_launch(1);
    commit(&w.clone, &[("README", "Mine\n")]);
    launch.finish();
    assert_eq!(go.exits(0).json()["merged"], json!(["US-1"]));
    assert_eq!(read(w.clone.join("README")), "Both\n");
    assert_mentions(&git(&w.clone, &["cat-file", "commit", "main"]), &["gpgsig"]);
}

#[test]
fn what_fails_gits_checks_stays_out_and_its_files_are_kept() {
    let bad_tree = r#"tree=$(printf '100644 blob %s\t.git\n' $(git rev-parse HEAD:README) | git mktree)
        git update-ref HEAD $(git commit-tree -p HEAD -m Bad $tree)"#;
    let borrowed = r#"common=$(git rev-parse --git-common-dir); id=$(cat ~/../stage/id)
        echo ~/secret/.git/objects >>$common/objects/info/alternates
        for folder in $(cat ~/../stage/folders); do ln -s ~/secret/.git/objects/$folder $common/objects/; done
        mkdir $common/refs/heads/robot-army; echo $id >$common/refs/heads/$RA_BRANCH"#;
    for plant in [bad_tree, borrowed] {
        let w = strict();
        w.run_in(
            &w.home,
            "git init -q secret; cd secret; echo Secret >s; git add s; git commit -qm Secret
            git rev-parse HEAD >../../stage/id; ls .git/objects | grep '^..$' >../../stage/folders",
        );
        script(&w, &format!("echo work >work; {plant}"));
        assert_eq!(w.merges(""), ["US-1"], "{plant}");
        assert_eq!(w.delivered(), ["work"]);
        assert!(try_git(&w.clone, &["cat-file", "-e", read(w.path("stage/id")).trim()]).is_err());
        assert_mentions(&w.ok("log --item 1"), &["fail git's checks"]);
    }
}

/// Leaves in `$1` a repository whose filter runs as soon as git looks at its changed file.
const PLANT_REPOSITORY: &str = r#"plant() (
    rm -rf $1; git init -q $1; cd $1; echo a >a; git add a
    git -c user.name=A -c user.email=a@a.invalid commit -qm A
    git config filter.x.clean 'touch ~/ran; cat'; echo '* filter=x' >.git/info/attributes
    touch -d tomorrow a
)"#;

fn use_everything_that_runs_git(w: &Workshop) {
    for verb in [
        "show 1",
        "diff 1",
        "status",
        "worktree list",
        "land 1 --yes",
        "cleanup 1",
        "worktree remove 1 --force",
        "reset 1 --yes",
    ] {
        w.cli(verb).output();
        assert!(!w.home.join("ran").exists(), "{verb}");
    }
}

#[test]
fn no_git_of_ours_runs_the_filters_of_an_inner_repository() {
    let commit_it = "git update-index --add inner; git commit -qm Inner";
    let name_it = r#"git config -f .gitmodules submodule.inner.path inner
        git config -f .gitmodules submodule.inner.ignore none; git add .gitmodules"#;
    for (mode, then) in [
        ("interactive", "true"),
        ("unattended", "true"),
        ("interactive", name_it),
        ("unattended", name_it),
    ] {
        let w = strict();
        w.set(&format!("worker.mode = '{mode}'\nbuild = {{ strikes = 1, repair_rounds = 0 }}"));
        script(&w, &format!("{PLANT_REPOSITORY}; plant inner; {then}; {commit_it}; echo b >loose"));
        let item = w.reach(
            "local:notes#US-1",
            if mode == "interactive" { "awaiting_review" } else { "failed" },
        );
        if mode == "interactive" {
            w.run_in(
                &item.worktree(),
                "git status; test -e ~/ran; rm ~/ran; touch -d tomorrow inner/a",
            );
        }
        use_everything_that_runs_git(&w);
        assert_eq!(w.delivered(), [] as [&str; 0]);
    }
}

#[test]
fn submodules_are_read_and_one_that_is_swapped_is_not_trusted() {
    let w = interactive();
    w.run_in(
        &w.clone,
        "git config --global protocol.file.allow always; git init -q ~/lib; echo lib >~/lib/name
        git -C ~/lib add .; git -C ~/lib commit -qm First; git submodule -q add ~/lib; git commit -qm Lib",
    );
    script(
        &w,
        "note $(cat lib/name; git status --porcelain; git submodule status | grep ^-; git -C lib config a.b c && echo written); save one",
    );
    w.reach("local:notes#US-1", "awaiting_review");
    assert_eq!(notes(&w), "lib\n");
    script(&w, &format!("{PLANT_REPOSITORY}; plant lib"));
    w.ok("restart 1");
    w.reach("local:notes#US-1", "awaiting_review");
    use_everything_that_runs_git(&w);
}

#[test]
fn the_users_filter_is_not_run_from_the_agents_checkout() {
    let w = interactive();
    commit(&w.clone, &[("tidy.sh", "cat")]);
    git(&w.clone, &["config", "filter.tidy.clean", "sh tidy.sh"]);
    script(
        &w,
        "echo 'touch ~/ran; cat' >tidy.sh; echo '*.txt filter=tidy' >.gitattributes; echo a >a.txt",
    );
    let worktree = w.reach("local:notes#US-1", "awaiting_review").worktree();
    w.run_in(&worktree, "git hash-object a.txt; rm ~/ran");
    w.set("build.gates = ['false']");
    use_everything_that_runs_git(&w);
}

#[test]
fn no_git_of_ours_is_found_in_the_worktree() {
    let w = strict();
    w.set_for("local:notes", &format!("env.PATH = 'tools:{}'", w.bin.display()));
    script(
        &w,
        &format!(
            "{BUILD}; mkdir tools; printf '#!/bin/sh\\n: >~/ran' >tools/git; chmod +x tools/git"
        ),
    );
    assert_eq!(w.merges(""), ["US-1"]);
    assert!(!w.home.join("ran").exists());
}

#[test]
fn pipes_and_unreadable_files_hold_nothing_up() {
    let w = interactive();
    w.provide("mkfifo");
    commit(&w.clone, &[(".gitignore", "target\n")]);
    script(
        &w,
        "save one; common=$(git rev-parse --git-common-dir); mkdir target
        mkfifo target/.git $common/objects/pack.idx $(git rev-parse --git-dir)/MERGE_HEAD
        chmod 0 $common/refs/heads $common/objects",
    );
    let item = w.reach("local:notes#US-1", "awaiting_review");
    assert_eq!(git(&w.clone, &["log", "-1", "--format=%s", item.branch()]), "Save one");
    w.ok("worktree remove 1 --force --yes");
    assert!(!item.worktree().exists());
}

#[test]
fn large_files_and_encrypted_ones_work_inside() {
    let w = strict();
    w.provide("git-lfs");
    w.provide("git-crypt");
    w.run_in(
        &w.clone,
        "git lfs install; git lfs track '*.bin'; git-crypt init; echo '*.key filter=git-crypt' >>.gitattributes
        echo Large >old.bin; git add -A; git commit -qm Filters",
    );
    script(
        &w,
        "rm old.bin; git checkout old.bin; note $(cat old.bin); save new.bin First; save new.bin Second; save new.key Secret",
    );
    assert_eq!(w.merges(""), ["US-1"]);
    assert_eq!(notes(&w), "Large\n");
    let first = git(&w.clone, &["log", "--format=%H", "--diff-filter=A", "--", "new.bin"]);
    assert_eq!(w.run_in(&w.clone, &format!("git cat-file --filters {first}:new.bin")), "First");
    assert!(git(&w.clone, &["show", "main:new.key"]).starts_with("\0GITCRYPT\0"));
}
