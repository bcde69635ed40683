//! Unfinished merges, conflict markers and what steps brought never reach the base.

use super::*;

/// The agent commits its side, and then runs `script` once the base has the user's.
fn conflict(ours: &str, theirs: &'static str, script: &str, fix: &str) -> Workshop {
    let w = workshop_with("notes", "old\n");
    w.script_for(Cue::Role("fix"), fix);
    while_building(&w, &format!("{ours}; git commit -qam Ours; {script}; true"), || {
        shell(&w, &w.clone, &format!("{theirs}; git commit -qam Theirs"));
    });
    await_merge(&w);
    assert_eq!(w.launches_as("fix").len(), 1, "{script}");
    assert!(!has_text(&w.clone, "main", "<<<<<<<"), "{script}");
    w
}

#[test]
fn conflict_markers_go_back_to_be_fixed_whoever_committed_them() {
    for script in [
        "git merge main",
        "git merge main; git add -A",
        "git merge main; git commit -qam Merged",
        "git cherry-pick main; git commit -qam Picked; git merge -q -s ours main -m M",
    ] {
        let w = conflict("echo agent >notes", "echo user >notes", script, "echo both >notes");
        assert_eq!(on_base(&w, "notes"), "both");
    }
}

#[test]
fn a_conflict_that_has_no_markers_goes_back_too() {
    for theirs in ["git rm -q notes", r"printf 'user\0' >notes"] {
        let w = conflict(r"printf 'agent\0' >notes", theirs, "git merge main", "echo both >notes");
        assert_eq!(on_base(&w, "notes"), "both");
        assert_mentions(&w.launches_as("fix")[0].prompt, &["a merge is unfinished", "notes"]);
    }
}

#[test]
fn an_underline_an_old_marker_and_a_declared_example_are_no_new_markers() {
    let example = "<<<<<<< a\n=======\n>>>>>>> b\n";
    let w = workshop_with("old.txt", example);
    commit(&w.clone, &[(".gitattributes", "*.example conflict-marker-size=20\n")]);
    w.script(r"printf 'Heading\n=======\n' >doc.md; cat old.txt README >new.example; git mv old.txt moved.txt");
    assert_eq!(w.merges(""), ["US-1"]);
    assert!(w.launches_as("fix").is_empty());
}

#[test]
fn what_a_step_brought_is_in_no_delivered_commit_and_stays_for_the_gates() {
    for script in [
        "echo a >a; git add -f a .env modules; git commit -qm All",
        "git add -f .env; git commit -qm Oops; git rm -q --cached .env; save a",
        "echo a >a; git add -f .env",
    ] {
        let w = workshop_with(".gitignore", "modules/\n");
        write(w.clone.join(".env"), "a-secret\n");
        write(w.clone.join("modules/one"), "1\n");
        w.set_for("local:notes", "post_create = [{ copy = '.env' }, { link = 'modules' }]");
        w.set("build.gates = ['cat .env modules/one']");
        w.script(script);
        assert_eq!(w.merges(""), ["US-1"], "{script}");
        assert_eq!(git(&w.clone, &["log", "--format=%H", "main", "--", ".env", "modules"]), "");
        assert_eq!(w.delivered(), [".gitignore", "a"]);
        assert_eq!(read(w.clone.join("modules/one")), "1\n");
    }
}
