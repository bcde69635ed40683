//! What exists inside.

use super::*;
use crate::support::files::{tree, write_secret};

#[test]
fn agents_and_gates_have_their_worktree_and_nothing_else_of_the_users() {
    let w = strict();
    write(w.home.join(".ssh/id"), "made-up key");
    write(w.path("elsewhere"), "made up");
    let _socket = std::os::unix::net::UnixListener::bind(w.runtime.join("socket")).unwrap();
    let hidden = [
        w.home.join(".ssh/id"),
        w.home.join(".gitconfig"),
        w.clone.join("README"),
        w.clone.join(".git/hooks"),
        w.config_file.clone(),
        w.state.join("state.db"),
        w.runtime.join("socket"),
        w.path("elsewhere"),
    ];
    let look = format!(
        r#"for path in {}; do [ ! -e "$path" ] || note "sees $path"; done
        for path in README ~/own /tmp/own; do touch "$path" && note wrote; done
        for path in /usr/planted /etc/planted "$PATH/planted" .git; do
            ! touch "$path" || note "wrote $path"
        done
        ! bwrap --dev-bind / / true || note "made a namespace"
        mkdir -p ~/notes; touch ~/notes/planted ~/.ssh; true"#,
        hidden.map(|path| path.display().to_string()).join(" ")
    );
    script(&w, &format!("{BUILD}\n{look}"));
    gate(&w, &look);
    assert_eq!(w.merges(""), ["US-1"]);
    assert_eq!(notes(&w), "wrote\n".repeat(3 * (1 + GATE_RUNS)));
    assert!(!w.home.join("own").exists() && !w.clone.join("planted").exists());
}

#[test]
fn read_and_write_add_paths_but_never_what_is_ours_inside_them() {
    let w = strict();
    write(w.home.join(".config/tool/settings"), "shown");
    write(w.home.join("real-cache/old"), "");
    std::os::unix::fs::symlink("real-cache", w.home.join("cache")).unwrap();
    w.set(&format!(
        "sandbox.read = ['~/.config', '~/absent']\nsandbox.write = [{:?}, '~/cache']",
        w.path("stage")
    ));
    script(
        &w,
        &format!(
            "{BUILD}; note $(cat ~/.config/tool/settings ~/.config/robot-army/config.toml)
            echo changed >~/.config/tool/settings; echo kept >~/cache/new"
        ),
    );
    assert_eq!(w.merges(""), ["US-1"]);
    assert_eq!(notes(&w), "shown\n");
    assert_eq!(read(w.home.join(".config/tool/settings")), "shown");
    assert_eq!(read(w.home.join("real-cache/new")), "kept\n");
}

#[test]
fn a_writable_folder_may_hold_the_worktrees_and_a_token_and_shows_only_its_own_worktree() {
    let w = strict();
    let work = w.home.join("work");
    write(work.join("trees/other"), "another's");
    write_secret(&work.join("token"), "made-up");
    write(w.home.join("secret/key"), "made up");
    write(work.join("a/b/c/open"), "open");
    std::os::unix::fs::symlink(w.home.join("secret"), work.join("a/b/c/link")).unwrap();
    w.set(&format!(
        "sandbox = {{ write = [{:?}, '~/work'], read = ['~/work/a/b/c/link'] }}
        paths.worktree_root = '~/work/trees'
        ntfy = {{ url = 'http://127.0.0.1/unused', token_file = '~/work/token' }}",
        w.path("stage")
    ));
    script(
        &w,
        &format!("{BUILD}; cd ~/work; note $(cat trees/other token a/b/c/open a/b/c/link/key)"),
    );
    assert_eq!(w.merges(""), ["US-1"]);
    assert_eq!(notes(&w), "open\n");
}

#[test]
fn a_home_on_the_path_is_not_shown_and_cannot_be_shared() {
    let w = strict();
    write(w.home.join("secret"), "made up");
    w.set_env("PATH", &format!("{}:{}", w.bin.display(), w.home.display()));
    script(&w, &format!("{BUILD}; note saw $(cat ~/secret)"));
    assert_eq!(w.merges(""), ["US-1"]);
    assert_eq!(notes(&w), "saw\n");

    for wrong in
        ["read = ['~']", "write = ['/']", "allow_hosts = ['https://a.invalid']", "pass_env = ['*']"]
    {
        let m = Machine::offline();
        m.set(&format!("sandbox.{wrong}"));
        assert_mentions(&m.refused("status"), &["sandbox.", wrong.split(' ').next().unwrap()]);
    }
}

#[test]
fn a_link_that_is_left_in_the_private_home_leads_nowhere_at_the_next_start() {
    let w = strict();
    write(w.home.join("tools/deep/one"), "shown");
    write(w.home.join("victim/kept"), "");
    w.set("sandbox.read = ['~/tools/deep']");
    gate(
        &w,
        "note $(cat ~/tools/deep/one); mv ~/tools ~/moved; ln -s ~/victim ~/tools; test -e fixed",
    );
    w.script_for(Cue::Role("fix"), "save fixed");
    assert_eq!(w.merges(""), ["US-1"]);
    assert!(notes(&w).starts_with("shown\nshown\n"), "{}", notes(&w));
    assert_eq!(tree(&w.home.join("victim")), [w.home.join("victim/kept")]);
}

#[test]
fn an_ignored_file_is_not_put_back_through_a_link_that_a_gate_has_made() {
    let w = strict();
    commit(&w.clone, &[(".gitignore", "*.log\nout\n")]);
    write(w.home.join("victim/kept"), "");
    script(&w, &format!("{BUILD}; mkdir -p new/out; echo planted >new/a.log"));
    gate(&w, "rm -rf new; ln -s ~/victim new; echo new >>.gitignore");
    w.go(0);
    assert_eq!(tree(&w.home.join("victim")), [w.home.join("victim/kept")]);
}

#[test]
fn what_a_link_step_shares_can_be_read_and_not_changed() {
    let w = strict();
    write(w.clone.join("vendor/lib"), "shared");
    w.set("hooks.post_create = [{ link = 'vendor' }]");
    script(
        &w,
        "note $(cat vendor/lib); echo changed >vendor/lib; echo a >a; git add -A; git commit -qm A",
    );
    assert_eq!(w.merges(""), ["US-1"]);
    assert_eq!((notes(&w), read(w.clone.join("vendor/lib"))), ("shared\n".into(), "shared".into()));
    assert_eq!(w.delivered(), ["a"]);
}

#[test]
fn a_step_is_confined_once_it_would_run_what_an_agent_wrote() {
    let w = interactive();
    commit(&w.clone, &[("prepare.sh", "echo base >~/prepared")]);
    w.set("hooks = { post_create = [{ run = 'sh prepare.sh' }], pre_remove = [{ run = 'sh prepare.sh' }] }");
    script(&w, "save prepare.sh 'echo agent >~/prepared; echo ran >>~/../stage/notes'");
    let worktree = w.reach("local:notes#US-1", "awaiting_review").worktree();
    w.cli("worktree remove 1").output();
    assert!(!worktree.exists());
    w.script("true");
    w.ok("restart 1");
    assert_eq!(notes(&w), "ran\nran\n");
    assert_eq!(read(w.home.join("prepared")), "base\n");
}

#[test]
fn cleanup_takes_the_private_homes_away() {
    let w = strict();
    w.set("cleanup.on_issue_close = true");
    script(
        &w,
        &format!(
            "{BUILD}; mkdir -p ~/cache/locked; touch ~/cache/locked/a; chmod 500 ~/cache/locked"
        ),
    );
    assert_eq!(w.merges(""), ["US-1"]);
    w.tick_until("the worktree goes", || w.story("US-1")["cleanup_state"] == "done");
    assert_eq!(tree(&w.clone.join(".git/worktrees")), [] as [std::path::PathBuf; 0]);
}
