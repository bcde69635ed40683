use super::*;
use crate::unattended::Workshop;

#[test]
fn land_shows_asks_commits_gates_and_marks_the_row() {
    let s = stopped("save a; echo b >b");
    s.m.set("build.gates = ['test -f a -a -f b']");
    commit(&s.clone, &[("later", "x\n")]);
    let declined = s.m.cli("land 1").input("n\n").exits(3);
    assert_mentions(&declined.stderr, &["2 files, +2 -0", "Merge it into main?"]);
    assert_eq!(s.on_base(), ["later"]);

    s.m.cli("land 1").input("y\n").exits(0);
    assert_eq!(s.on_base(), ["a", "b", "later"]);
    assert_mentions(&read(s.clone.join("BACKLOG.md")), &["Done"]);
    assert_eq!((s.m.standing(1).as_str(), s.m.launches().len()), ("done", 1));
}

#[test]
fn what_does_not_land_stays_exactly_as_it_was() {
    for (settings, on_base, words) in [
        ("gates = ['echo IT IS RED; false']", "later", "IT IS RED"),
        ("gates = ['! test -f later']", "later", "on top of the newest main"),
        ("protect = ['staged']", "later", "staged"),
        ("gates = []", "a", "conflict"),
    ] {
        let s =
            stopped("save a; echo 1 >staged; git add staged; echo 2 >>staged; echo 3 >untracked");
        s.m.set(&format!("build = {{ {settings} }}"));
        commit(&s.clone, &[(on_base, "theirs\n")]);
        let before = s.everything();
        let stopped = s.m.cli("land 1 --yes").exits(4);
        assert_mentions(&stopped.stderr, &[words, "robot-army say 1 '"]);
        assert_eq!(s.everything(), before, "{settings}");
        assert_eq!((s.m.standing(1).as_str(), s.m.launches().len()), ("awaiting_review", 1));
    }
}

#[test]
fn only_the_change_that_was_shown_lands() {
    let s = stopped("save a");
    let seen = s.change_id();
    write(s.worktree.join("unseen"), "x");
    assert_mentions(&s.m.refused(format!("land 1 --yes --change {seen}")), &["has changed"]);
    assert_eq!(s.on_base(), [""; 0]);
    s.m.ok(format!("land 1 --yes --change {}", s.change_id()));
}

#[test]
fn land_waits_for_an_agent_to_finish_its_turn() {
    let m = Machine::offline();
    m.script("save a; work");
    let clone = m.notes(&todo(&["US-1 Write it"]));
    let launch = m.started("local:notes#US-1");
    launch.wrote("a");
    assert_mentions(&m.refused("land 1 --yes"), &["has not finished its turn"]);

    m.set("daemon.idle_seconds = 1");
    eventually("it lands", || m.cli("land 1 --yes").output().stdout.contains("is done"));
    assert_eq!(read(clone.join("a")), "a\n");
}

#[test]
fn a_landing_that_is_killed_anywhere_is_finished_by_the_next() {
    let mut kills = 0;
    for verb in ["commit", "checkout", "commit-tree", "update-ref", "read-tree", "the-gate"] {
        let s = stopped("save a; echo b >b");
        commit(&s.clone, &[("later", "x\n")]);
        s.m.set("build.gates = ['git the-gate 2>/dev/null; true']");
        let armed = s.m.path("armed");
        s.m.intercept(
            "git",
            &format!(
                "case \" $* \" in *' {verb} '*) if [ -s {0} ]; then pid=$(cat {0}); rm {0}; kill -9 $pid; exit 1; fi;; esac",
                armed.display()
            ),
        );
        let land = format!(
            "echo $$ >{}; exec {} land 1 --yes",
            armed.display(),
            cli::binary("ra-build").display()
        );
        let first = s.m.command("sh").args(["-c", &land]).output().unwrap();
        kills += usize::from(first.status.code().is_none());

        write(&armed, "");
        s.m.tick();
        if s.m.standing(1) != "done" {
            s.m.ok("land 1 --yes");
        }
        assert_eq!(s.on_base(), ["a", "b", "later"], "{verb}");
        let subjects = git(&s.clone, &["log", "--format=%s", "main"]);
        assert_eq!(subjects.lines().count(), 5, "{verb}: {subjects}");
        assert_eq!(git(&s.clone, &["status", "--porcelain"]), "");
    }
    assert!(kills >= 4, "{kills}");
}

#[test]
fn a_failed_item_lands_once_a_person_has_mended_it() {
    let w = Workshop::new(&["US-1 A"]);
    w.set("build = { gates = ['test -f mended'], strikes = 1, repair_rounds = 1 }");
    w.script_for(Cue::Role("fix"), "true");
    w.go(4);
    write(w.item(1).worktree().join("mended"), "");
    w.ok("land 1 --yes");
    assert_eq!(w.standing(1), "done");
    assert!(w.clone.join("US-1.txt").exists());
}

#[test]
fn each_of_several_items_is_tried_and_the_highest_code_is_given() {
    let m = Machine::offline();
    m.script("[ $RA_REF = US-1 ] || save $RA_REF; exit 0");
    m.set("build.gates = ['! test -f US-2']");
    m.notes(&todo(&["US-1 Nothing", "US-2 Red", "US-3 Green"]));
    m.tick_until("all have stopped", || {
        m.items().iter().filter(|item| item.standing() == "awaiting_review").count() == 3
    });
    let report = m.cli("land 1 2 3 --yes --json").exits(4).json();
    assert_mentions(text(&report["errors"][0]), &["nothing to land"]);
    assert_eq!(list(&report["errors"]).len(), 2);
    assert_eq!([1, 2, 3].map(|id| m.standing(id)), ["awaiting_review", "awaiting_review", "done"]);
}

#[test]
fn a_land_that_was_refused_does_not_make_the_users_next_rebase_ours() {
    let conflict = "save a One; echo Two >a; git stash -q; save a Three; git stash pop";
    let Stopped { m, worktree, .. } = &stopped(conflict);
    assert_mentions(&m.cli("land 1 --yes").output().said(), &["unresolved conflicts"]);
    m.run_in(
        worktree,
        "git reset -q --hard; GIT_SEQUENCE_EDITOR='sed -i 1s/pick/edit/' git rebase -qi main",
    );
    assert_mentions(
        &m.cli("land 1 --yes").output().said(),
        &["a rebase in its worktree is unfinished"],
    );
}
