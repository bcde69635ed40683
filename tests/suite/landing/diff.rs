use super::*;

fn files_of(m: &Machine) -> Vec<String> {
    let describe = |file: &Value| {
        let [status, path] = ["status", "path"].map(|key| text(&file[key]));
        format!("{status} {path} +{} -{}", file["added"], file["removed"])
    };
    list(&m.item(1)["change"]["files"]).iter().map(describe).collect()
}

#[test]
fn the_diff_has_every_kind_of_change_and_nothing_of_the_newer_base() {
    let files =
        [("edited", "1\n"), ("gone", "2\n"), ("hidden", "3\n"), ("old", "4\n"), ("file", "5\n")];
    let script = "save committed; git mv old new; echo more >>edited; rm gone file; ln -s new file
        git update-index --assume-unchanged hidden; echo secret >hidden
        mkdir 'a b'; echo fresh >'a b/修.txt'; echo junk >.gitignore; touch junk";
    let s = stopped_on(Machine::offline(), &files, script);
    commit(&s.clone, &[("later", "ON THE BASE\n")]);
    assert_eq!(
        files_of(&s.m),
        [
            "added .gitignore +1 -0",
            "added a b/修.txt +1 -0",
            "added committed +1 -0",
            "modified edited +1 -0",
            "modified file +1 -1",
            "deleted gone +0 -1",
            "modified hidden +1 -1",
            "renamed new +0 -0",
        ]
    );
    assert_eq!(s.m.item(1)["change"]["commits"][0]["subject"], "Save committed");
    let diff = s.m.ok("diff 1");
    assert_mentions(&diff, &["+committed", "+more", "+secret", "+fresh"]);
    assert_omits(&diff, &["ON THE BASE"]);
    assert_mentions(&s.m.ok("diff 1 --stat"), &["old => new", "8 files, +6 -3"]);
    assert_eq!(s.m.ok("path 1").trim(), s.worktree.to_str().unwrap());
}

#[test]
fn reading_it_changes_nothing_in_the_clone() {
    let s = stopped("save a; echo more >>a; echo new >b");
    let snapshot = || {
        let all = files::tree(&s.clone.join(".git"));
        all.into_iter().map(|path| (std::fs::read(&path).ok(), path)).collect::<Vec<_>>()
    };
    let before = snapshot();
    assert_mentions(&s.m.ok("diff 1"), &["+more", "+new"]);
    s.change_id();
    assert!(snapshot() == before);
}

#[test]
fn the_change_can_neither_run_a_program_nor_hide_itself_nor_move_the_cursor() {
    let s = stopped_on(Machine::offline(), &[("tracked", "1\n")], "true");
    let witness = s.m.path("it-ran");
    let program = format!("touch '{}'; cat", witness.display());
    for key in [
        "filter.x=y.clean",
        "filter.z.process",
        "diff.z.textconv",
        "diff.z.command",
        "diff.external",
    ] {
        git(&s.clone, &["config", key, &program]);
    }
    git(&s.clone, &["config", "filter.z.required", "true"]);
    write(s.clone.join(".git/info/attributes"), "tracked filter=x=y\nnew filter=z diff=z\n");
    write(s.worktree.join(".gitattributes"), "* filter=z diff=z\nquiet -diff\n");
    write(s.worktree.join("tracked"), "22\n");
    write(s.worktree.join("new"), "\x1b[2Ja\u{202e}b\rc\r\n");
    write(s.worktree.join("quiet"), "BACK DOOR\n");
    write(s.worktree.join("e\x1b[1m\nf"), "");

    let shown = s.m.ok("diff 1") + &s.m.ok("diff 1 --stat");
    assert_mentions(&shown, &["+22", "+<U+001B>[2Ja<U+202E>b<U+000D>c\r\n"]);
    assert_omits(&shown, &["\x1b", "\u{202e}"]);
    assert!(!witness.exists());
    let knows_attr_source = files::try_git(&s.clone, &["--attr-source=HEAD", "version"]).is_ok();
    assert_eq!(shown.contains("+BACK DOOR"), knows_attr_source);
}

#[test]
fn a_filtered_file_that_nobody_touched_is_no_change() {
    let m = Machine::offline();
    m.run_in(&m.home, "git config --global filter.loud.clean 'tr A-Z a-z'");
    m.run_in(&m.home, "git config --global filter.loud.smudge 'tr a-z A-Z'");
    let s = stopped_on(
        m,
        &[(".gitattributes", "word filter=loud\n"), ("word", "word\n")],
        "echo 1 >new",
    );
    assert_eq!(read(s.worktree.join("word")), "WORD\n");
    assert_eq!(files_of(&s.m), ["added new +1 -0"]);
}

#[test]
fn the_id_follows_the_content_and_nothing_else() {
    let s = stopped("printf 'a\\0b' >blob; echo 1 >text");
    let first = s.change_id();
    s.m.run_in(&s.worktree, "git add -A; git commit -qm Both");
    commit(&s.clone, &[("later", "x\n")]);
    assert_eq!(s.change_id(), first);

    let mut seen = vec![first];
    for edit in ["printf 'a\\0c' >blob", "echo 2 >text", "chmod +x text", "touch empty"] {
        s.m.run_in(&s.worktree, edit);
        assert!(!seen.contains(&s.change_id()), "{edit}");
        seen.push(s.change_id());
    }
}

#[test]
fn the_work_is_shown_wherever_it_is() {
    let s = stopped("save a; git checkout -q --detach main");
    assert_eq!(files_of(&s.m), ["added a +1 -0"], "the agent was only looking at the base");
    s.m.ok("land 1 --yes");
    s.m.ok("cleanup 1");
    assert_mentions(&s.m.ok("diff 1"), &["+a"]);
    assert_mentions(&s.m.refused("path 1"), &["no worktree"]);
}

#[test]
fn an_item_that_has_not_started_has_no_change() {
    let m = Machine::offline();
    m.notes(&todo(&["US-1 Write it"]));
    m.ok("poll");
    assert_eq!(m.item(1)["change"], Value::Null);
    assert_mentions(&m.refused("diff 1"), &["has not been started"]);
}

#[test]
fn a_terminal_gets_the_users_pager() {
    let s = stopped("save a");
    let paged = s.m.path("paged");
    s.m.set_env("PAGER", &format!("cat >'{}'", paged.display()));
    let _terminal = s.m.at_terminal("diff 1");
    eventually("the pager has the diff", || {
        std::fs::read_to_string(&paged).is_ok_and(|text| text.contains("\x1b[32m+a"))
    });
}
