//! `resume`, `restart`, `retry` and `reset`.

use crate::support::github::{API, USER};
use crate::support::*;

fn interrupted(m: &Machine) -> (Project, Issue) {
    m.script("seq 200 >draft.txt; exit 130");
    let shop = m.project("shop");
    let issue = shop.issue_saying("Fix it", "The first wording.");
    m.reach(&issue, "interrupted");
    m.script("work");
    (shop, issue)
}

fn failed(m: &Machine) -> Issue {
    m.script("exit 1");
    let issue = m.project("shop").issue_saying("Fix it", "The first wording.");
    m.reach(&issue, "failed");
    m.script("work");
    issue
}

#[test]
fn resume_and_restart_reuse_the_worktree_as_it_is_and_announce_the_attempt() {
    for verb in ["resume", "restart"] {
        let m = Machine::new();
        m.set("hooks.post_create = [{ run = 'echo >>~/prepared' }]");
        let (shop, issue) = interrupted(&m);
        shop.push(&[("newer.txt", "The base has moved on.")]);
        m.ok(format!("{verb} 1"));

        let item = m.item(&issue);
        assert_eq!((item.standing(), &item.sessions()[1]["attempt"]), ("active", &json!(2)));
        assert_eq!(m.nth_launch(2).folder, m.nth_launch(1).folder);
        assert_eq!(read(item.worktree().join("draft.txt")).lines().count(), 200);
        assert!(!item.worktree().join("newer.txt").exists());
        assert_eq!(read(m.home.join("prepared")), "\n");
        m.tick_until("both attempts are announced", || issue.comments().len() == 2);
    }
}

#[test]
fn resume_all_takes_up_what_a_reboot_interrupted_within_the_caps_and_names_the_rest() {
    let m = Machine::new();
    assert_mentions(&m.ok("resume --all"), &["No item"]);
    m.set_for("acme/shop", "max_sessions = 4");
    let (shop, _) = interrupted(&m);
    let launches =
        ["Cancelled", "Shut down", "Cut off", "Last"].map(|title| m.started(shop.issue(title)));
    m.ok("cancel 2 --yes");
    let wrapper = launches[1].wrapper();
    wrapper.signal(Signal::SIGTERM);
    wrapper.wait_until_gone();
    m.lose_power();

    m.set_for("acme/shop", "max_sessions = 2");
    let left = m.cli("resume --all").exits(0).stderr;
    assert_in_order(&left, &["#1", "Ctrl-C", "#2", "resume 2", "#5", "max_sessions"]);
    let standings = || [1, 2, 3, 4, 5].map(|id| m.standing(id));
    assert_eq!(standings(), ["interrupted", "interrupted", "active", "active", "interrupted"]);

    m.ok("resume --all --force");
    assert_eq!(standings(), ["interrupted", "interrupted", "active", "active", "active"]);
    m.cli("resume").exits(2);
    m.cli("resume 1 --all").exits(2);
}

#[test]
fn resume_continues_the_conversation_and_restart_begins_another() {
    for kind in ["claude", "gemini"] {
        let m = Machine::new();
        m.use_agent(kind);
        interrupted(&m);
        let conversation = m.nth_launch(1).option("--session-id").unwrap().to_owned();
        for count in [2, 3] {
            m.ok("resume 1");
            let resumed = m.nth_launch(count);
            assert_eq!(
                [resumed.option("--resume"), resumed.option("--session-id")],
                [Some(&*conversation), None]
            );
            let told = resumed.prompt + &resumed.arguments.concat();
            assert_eq!(told.contains("The first wording."), kind == "gemini", "{told}");
            m.ok("cancel 1 --yes");
        }
        m.ok("restart 1");
        let restarted = m.nth_launch(4);
        assert_ne!(restarted.option("--session-id").unwrap(), conversation);
        assert!(!restarted.has_flag("--resume"));
        assert_mentions(
            &(restarted.prompt + &restarted.arguments.concat()),
            &["The first wording."],
        );
    }
}

#[test]
fn codex_is_resumed_in_the_thread_that_it_chose_for_this_worktree() {
    let m = Machine::new();
    m.use_agent("codex");
    m.script(
        r#"day=~/.codex/sessions/$(date +%Y/%m/%d); mkdir -p $day
           thread() { echo "{\"type\":\"session_meta\",\"payload\":{\"id\":\"$1\",\"cwd\":\"$2\"}}" >$day/rollout-$(date +%FT%H-%M-%S)-$1.jsonl; }
           thread 0199aaaa-0000-7000-8000-00000000000a "$PWD"
           thread 0199bbbb-0000-7000-8000-00000000000b /somewhere/else
           exit 130"#,
    );
    m.reach(m.project("shop").issue("Fix it"), "interrupted");
    m.script("work");
    m.ok("resume 1");
    assert_in_order(
        &m.nth_launch(2).arguments.join(" "),
        &["resume", "0199aaaa-0000-7000-8000-00000000000a"],
    );
}

#[test]
fn both_respect_pause_holds_and_caps_unless_forced() {
    let m = Machine::new();
    let (shop, _) = interrupted(&m);
    let both_are_refused = |reason: &str| {
        for verb in ["resume", "restart"] {
            assert_mentions(&m.refused(format!("{verb} 1")), &[reason, "--force"]);
        }
        assert_eq!(m.item(1)["state"], "interrupted");
    };
    for (stop, reason) in
        [("pause", "paused"), ("hold 1", "on hold"), ("hold acme/shop", "on hold")]
    {
        m.ok(stop);
        both_are_refused(reason);
        m.ok(format!("un{stop}"));
    }
    m.started(shop.issue("Takes the only slot"));
    both_are_refused("acme/shop");

    m.ok("pause");
    m.ok("restart 1 --force");
    assert_eq!(m.standing(1), "active");
}

#[test]
fn an_item_never_gets_two_live_sessions() {
    let m = Machine::new();
    interrupted(&m);
    m.script("trap '' HUP; touch ready; work");
    let racers = ["resume 1 --force", "restart 1 --force"]
        .repeat(3)
        .into_iter()
        .map(|words| m.cli(words).spawn());
    let racers: Vec<_> = racers.collect();
    let mut codes: Vec<Option<i32>> = racers.into_iter().map(|racer| racer.finish().code).collect();
    codes.sort();
    assert_eq!(codes, [0, 3, 3, 3, 3, 3].map(Some));

    let launch = m.nth_launch(2);
    launch.wrote("ready");
    launch.wrapper().kill();
    m.refused("restart 1 --force");
    assert_eq!(m.session_count(), 2);
}

#[test]
fn a_session_that_has_just_ended_needs_no_reconcile_before_a_restart() {
    let m = Machine::new();
    let launch = m.started(m.project("shop").issue("Fix it"));
    let wrapper = launch.wrapper();
    launch.finish();
    wrapper.wait_until_gone();
    m.ok("restart 1");
    m.settle();
    assert_eq!(m.standing(1), "active");
}

#[test]
fn a_restart_does_not_carry_someone_elses_edit_to_the_agent() {
    let m = Machine::new();
    let (_, issue) = interrupted(&m);
    issue.edit("collaborator", "Do something else.");
    assert_mentions(&m.refused("restart 1"), &["collaborator"]);
    assert_eq!((m.standing(1).as_str(), m.session_count()), ("interrupted", 1));
}

#[test]
fn retry_reads_the_issue_again_and_queues_it() {
    let m = Machine::new();
    let issue = failed(&m);
    issue.edit(USER, "The second wording.");
    m.ok("retry 1");
    let item = m.item(1);
    assert_eq!((item.standing(), &item["failure_reason"]), ("ready", &Value::Null));
    m.tick();
    assert_mentions(&m.nth_launch(2).prompt, &["The second wording."]);
    assert_mentions(&m.refused("retry 1"), &["active"]);
}

#[test]
fn retry_changes_nothing_when_the_issue_cannot_be_read_or_is_not_eligible() {
    let m = Machine::new();
    let issue = failed(&m);
    m.github.fail_times(1, API, Fault::status(502));
    m.cli("retry 1").exits(1);
    assert_eq!(m.records("retry.evaluate")[0]["detail"]["cause"], "issue_unreachable");

    issue.unlabel();
    assert_mentions(&m.refused("retry 1"), &["label"]);
    assert_eq!(m.standing(1), "failed");
}

#[test]
fn retry_runs_the_steps_that_failed_again() {
    let m = Machine::new();
    m.set("hooks.post_create = [{ link = 'cache' }, { run = 'cp ~/needed .' }]");
    let shop = m.project("shop");
    write(shop.clone.join("cache"), "");
    let issue = shop.issue("Fix it");
    m.reach(&issue, "failed");
    write(m.home.join("needed"), "");
    m.ok("retry 1");
    assert!(m.started(&issue).folder.join("needed").exists());
}

#[test]
fn reset_discards_the_checkout_and_the_next_attempt_starts_from_the_newest_base() {
    let m = Machine::new();
    let (shop, issue) = interrupted(&m);
    let newest = shop.push(&[("newer.txt", "The base has moved on.")]);
    m.cli("reset 1 --force").exits(4);
    assert_eq!(m.standing(&issue), "interrupted");

    m.ok("reset 1 --force --yes");
    assert_eq!((m.standing(&issue).as_str(), shop.branches().len()), ("ready", 1));
    m.tick();
    let worktree = m.nth_launch(2).folder;
    assert_eq!(git(&worktree, &["rev-parse", "HEAD"]), newest);
    assert!(!worktree.join("draft.txt").exists());
    assert_eq!(m.records("reset").pop().unwrap()["detail"]["requeued"], true);
}

#[test]
fn reset_destroys_nothing_when_the_item_could_not_start_again() {
    let m = Machine::new();
    let (_, issue) = interrupted(&m);
    m.github.fail_times(1, API, Fault::status(502));
    m.cli("reset 1 --force --yes").exits(1);
    issue.unlabel();
    m.refused("reset 1 --force --yes");
    assert!(m.item(1).worktree().join("draft.txt").exists());
}
