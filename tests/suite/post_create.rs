//! The steps that prepare a new worktree.

use std::fs::File;
use std::os::unix::fs::symlink;
use std::time::{Duration, UNIX_EPOCH};

use crate::support::files::{mode, set_mode, write_program};
use crate::support::*;

#[test]
fn steps_copy_link_and_run_in_order_before_the_agent_starts() {
    let m = Machine::new();
    let shop = m.project("shop");
    write(shop.clone.join("conf/.env"), "KEY=1");
    write(shop.clone.join("assets/deep/logo"), "A logo");
    write(shop.clone.join("cache/entry"), "Shared");
    m.set("hooks.post_create = [{ run = 'touch global' }]");
    m.set_for(
        "acme/shop",
        r#"env.MODE = "test"
           post_create = [
               { copy = "conf/.env" }, { copy = "assets" }, { link = "cache" },
               { run = "{ cat conf/.env cache/entry; echo $MODE; } >seen" },
           ]"#,
    );
    let worktree = m.started(shop.issue("Fix it")).folder;
    assert_eq!(read(worktree.join("seen")), "KEY=1Sharedtest\n");
    assert_eq!(read(worktree.join("assets/deep/logo")), "A logo");
    assert!(!worktree.join("conf/.env").is_symlink());
    assert_eq!(worktree.join("cache").read_link().unwrap(), shop.clone.join("cache"));
    assert!(!worktree.join("global").exists(), "a repository's steps replace the global ones");
    assert_eq!(m.records("hook.step").len(), 4);
}

#[test]
fn a_step_that_fails_fails_its_item_with_the_end_of_its_output() {
    let m = Machine::new();
    m.set_for("acme/bad", "post_create = [{ run = 'seq 200000; echo lacks $((2*4)) >&2; exit 7' }, { run = 'touch ~/later' }]");
    let (bad, good) = (m.project("bad").issue("Fix it"), m.project("good").issue("Fix it"));
    m.tick();
    let item = m.item(bad);
    assert_mentions(item.failure(), &["200000", "lacks 8"]);
    assert!(item.failure().len() < 10_000);
    assert!(item.sessions().is_empty() && !m.home.join("later").exists());
    assert_eq!(m.standing(good), "active");
}

#[test]
fn a_path_that_the_clone_lacks_fails_the_item() {
    for step in ["copy", "link"] {
        let m = Machine::new();
        m.set(&format!("hooks.post_create = [{{ {step} = 'absent.env' }}]"));
        assert_mentions(
            m.reach(m.project("shop").issue("Fix it"), "failed").failure(),
            &["absent.env"],
        );
    }
}

#[test]
fn a_step_that_overruns_is_ended_with_all_that_it_started() {
    let m = Machine::new();
    let step = "sleep 600 & echo $! >~/child; echo got $((1+1)) far; wait";
    m.set(&format!("hooks.post_create = [{{ run = '{step}', timeout = 1 }}]"));
    let item = m.reach(m.project("shop").issue("Fix it"), "failed");
    assert_mentions(item.failure(), &["timed out", "got 2 far"]);
    Process::named_in(&m.home.join("child")).wait_until_gone();
}

#[test]
fn a_step_may_leave_a_server_behind_and_cannot_wait_for_input() {
    let m = Machine::new();
    m.set("hooks.post_create = [{ run = 'sleep 600 &' }, { run = 'cat' }]");
    let issue = m.project("shop").issue("Fix it");
    m.at_terminal("run --once").exits(0);
    assert_eq!(m.standing(issue), "active");
}

#[test]
fn a_slow_step_holds_up_no_other_item_in_this_pass_or_the_next() {
    let m = Machine::new();
    m.set_for("acme/shop", "max_sessions = 3");
    m.set("hooks.post_create = [{ run = 'case $PWD in */issue-1) sleep 600 ;; esac' }]");
    let shop = m.project("shop");
    let (slow, same_pass) = (shop.issue("Slow"), shop.issue("Quick"));
    let _first = m.cli("run --once").spawn();
    eventually("the quick one starts", || m.standing(&same_pass) == "active");

    let next_pass = shop.issue("Later");
    m.tick();
    assert_eq!([m.standing(slow), m.standing(next_pass)], ["dispatching", "active"]);
}

#[test]
fn a_copy_keeps_times_modes_and_links_even_when_it_is_made_again() {
    let m = Machine::new();
    m.set("hooks.post_create = [{ copy = 'target' }, { copy = 'target' }]");
    let shop = m.project_with("shop", &[(".gitignore", "target/\n")]);
    let original = shop.clone.join("target");
    write_program(&original.join("deep/built"), "true");
    symlink("deep/built", original.join("link")).unwrap();
    set_mode(&original.join("deep"), 0o555);
    let long_ago = UNIX_EPOCH + Duration::from_secs(1_000_000_000);
    for path in ["deep/built", "deep"] {
        File::open(original.join(path)).unwrap().set_modified(long_ago).unwrap();
    }

    let copy = m.started(shop.issue("Fix it")).folder.join("target");
    for path in ["deep/built", "deep"] {
        assert_eq!(copy.join(path).metadata().unwrap().modified().unwrap(), long_ago);
        assert_eq!(mode(&copy.join(path)), mode(&original.join(path)));
    }
    assert_eq!(copy.join("link").read_link().unwrap().to_str(), Some("deep/built"));
    for folder in [original, copy] {
        set_mode(&folder.join("deep"), 0o755);
    }
}

#[test]
fn a_copy_writes_through_no_link_that_is_in_its_way() {
    let m = Machine::new();
    let plant =
        "mkdir conf ~/outside; touch ~/outside/a; ln -s ~/outside/a conf/a; ln -s ~/outside conf/b";
    m.set(&format!("hooks.post_create = [{{ run = '{plant}' }}, {{ copy = 'conf' }}]"));
    let shop = m.project("shop");
    write(shop.clone.join("conf/a"), "Copied");
    write(shop.clone.join("conf/b/a"), "Copied");
    assert_mentions(m.reach(shop.issue("Fix it"), "failed").failure(), &["conf/b"]);
    assert_eq!(read(m.home.join("outside/a")), "");
}

#[test]
fn what_the_steps_of_a_trial_set_up_is_undone_even_after_a_kill() {
    let m = Machine::new();
    m.set("hooks.post_create = [{ run = 'touch made; sleep 600 & echo $! >~/server' }]");
    m.set("hooks.pre_remove = [{ run = 'echo $RA_ITEM $RA_REF >>~/down' }]");
    m.set("build.gates = ['touch ~/gating; sleep 600']");
    let shop = m.project("shop");
    let killed = m.cli("doctor --try acme/shop").spawn();
    eventually("its gate runs", || m.home.join("gating").exists());
    let first_server = Process::named_in(&m.home.join("server"));
    killed.process().kill();

    m.set("build.gates = ['test $RA_PORT -ge 20000']");
    m.ok("doctor --try acme/shop");
    assert_eq!(read(m.home.join("down")), "0 try\n0 try\n");
    assert_eq!(git(&shop.clone, &["worktree", "list"]).lines().count(), 1);
    first_server.wait_until_gone();
    Process::named_in(&m.home.join("server")).wait_until_gone();
}

#[test]
fn a_copy_follows_the_link_that_it_names_and_keeps_those_inside() {
    let m = Machine::new();
    let shop = m.project("shop");
    write(shop.clone.join("real/file"), "Text");
    symlink("file", shop.clone.join("real/inner")).unwrap();
    symlink("real", shop.clone.join("named")).unwrap();
    m.set("hooks.post_create = [{ copy = 'named' }]");
    let copy = m.started(shop.issue("Fix it")).folder.join("named");
    assert!(!copy.is_symlink());
    assert!(copy.join("inner").is_symlink());
}
