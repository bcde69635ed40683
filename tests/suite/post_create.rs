//! The steps that prepare a new worktree.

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
