//! Whose fault a failure is, and what follows from that.

use super::*;

#[test]
fn an_agent_that_reports_a_broken_environment_is_suspended_and_costs_no_strike() {
    let w = Workshop::new(&["US-1 A", "US-2 B"]);
    w.add_agent("second");
    w.set("roles.build = ['scripted', 'second']\nbuild.strikes = 1");
    w.script_for(Cue::Agent("scripted"), "exit 75");
    assert_eq!(w.merges(""), ["US-1", "US-2"]);
    assert_eq!(w.relay(), ["scripted build", "second build", "second build"]);
    assert_in_order(&w.ok("agents"), &["scripted", "suspended", "second"]);
}

#[test]
fn with_no_agent_left_items_wait_and_go_ends() {
    let w = Workshop::new(&["US-1 A", "US-2 B"]);
    w.script("exit 75");
    assert!(w.merges("").is_empty());
    w.settle();
    assert_eq!([w.story("US-1").standing(), w.story("US-2").standing()], ["no_agent"; 2]);
    assert_eq!(w.launches().len(), 1);
}

#[test]
fn a_missing_binary_moves_the_work_to_the_next_agent() {
    let w = Workshop::new(&["US-1 A"]);
    w.add_agent("second");
    w.set("roles.build = ['scripted', 'second']");
    w.uninstall("scripted");
    w.go(0);
    assert_eq!(w.relay(), ["second build"]);
}

#[test]
fn what_an_agent_writes_about_limits_is_not_a_limit() {
    let w = Workshop::new(&["US-1 Handle 429", "US-2 B"]);
    w.script(&format!(
        "echo \"I handled: You've hit your usage limit, 401 Unauthorized\"; {BUILD}"
    ));
    assert_eq!(w.merges(""), ["US-1", "US-2"]);
}

#[test]
fn a_lone_item_whose_agent_crashes_three_times_fails_and_pauses_nothing() {
    let w = Workshop::new(&["US-1 A"]);
    w.script("echo segmentation fault >&2; exit 9");
    let item = w.reach("local:notes#US-1", "failed");
    assert_mentions(item.failure(), &["3 times in a row", "segmentation fault"]);
    assert_eq!((w.launches().len(), &item["strikes"]), (3, &json!(0)));
    assert_eq!(w.json("status")["paused"], false);
}

#[test]
fn three_items_in_a_row_with_nothing_delivered_pause_dispatch_and_say_what_to_mend() {
    let w = Workshop::new(&["US-1 A", "US-2 B", "US-3 C", "US-4 D"]);
    w.set("build.strikes = 1");
    w.script("true");
    w.go(4);
    assert_eq!((w.launches().len(), w.story("US-4").standing()), (3, "paused"));
    let [diagnostic] = &files::tree(&w.state.join("diagnostics"))[..] else {
        panic!("not one diagnostic")
    };
    assert_mentions(&w.ok("status"), &[diagnostic.to_str().unwrap(), "unpause"]);
    assert_mentions(&read(diagnostic), &["US-1", "US-2", "US-3"]);

    w.script(BUILD);
    w.ok("unpause");
    w.reach("local:notes#US-4", "done");
}

#[test]
fn failures_with_a_finished_phase_between_them_are_not_in_a_row() {
    let w = Workshop::new(&["US-1 A"]);
    w.set("build = { profile = 'verified', review = 'self' }");
    w.script(&format!("mkdir ~/first || mkdir ~/second || {{ {BUILD}; exit; }}; exit 9"));
    w.script_for(Cue::Role("review"), &format!("mkdir ~/third && exit 9; {SHIP}"));
    w.reach("local:notes#US-1", "done");
    assert_eq!(w.launches().len(), 5);
}

#[test]
fn pardon_returns_strikes() {
    let w = Workshop::new(&["US-1 A"]);
    w.script("true");
    w.go(4);
    w.ok("pardon local:notes#US-1");
    w.go(4);
    assert_eq!(w.launches().len(), 4);
}

#[test]
fn max_sessions_caps_each_agent() {
    let w = Workshop::new(&["US-1 A", "US-2 B", "US-3 C"]);
    w.add_agent("second");
    w.set("roles.build = ['scripted', 'second']\ndispatch.default_repo_max_sessions = 3");
    w.set("agents = { scripted.max_sessions = 1, second.max_sessions = 1 }");
    w.script("work");
    w.settle();
    w.nth_launch(2);
    let mut relay = w.relay();
    relay.sort();
    assert_eq!(relay, ["scripted build", "second build"]);
    assert_eq!(w.story("US-3").standing(), "no_agent");
}
