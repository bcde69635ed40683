//! What someone who has not read the manual is told.

use super::*;

#[test]
fn help_fits_a_screen_and_words_that_people_reach_for_name_their_verbs() {
    let m = Machine::offline();
    let help = m.ok("--help");
    assert!(help.lines().count() <= 40 && help.lines().all(|line| line.len() <= 100), "{help}");
    assert_mentions(&help, &["status", "new", "diff", "say", "land", "help --all"]);
    assert_omits(&help, &["drain"]);
    assert_mentions(&m.ok("help --all"), &["drain"]);
    for (words, meant) in [
        ("merge 1", "robot-army land"),
        ("add Fix it", "robot-army new"),
        ("stop 1", "robot-army cancel"),
        ("list", "robot-army status"),
        ("review 1", "robot-army diff 1"),
    ] {
        assert_mentions(&m.cli(words).exits(2).stderr, &[meant]);
    }
}

#[test]
fn status_gives_the_next_command_and_the_checks_and_ends_with_the_spend() {
    let m = Machine::new();
    leave(&m);
    let shop = m.project("shop");
    m.reach(shop.issue("Fix it"), "awaiting_review");
    m.settle();
    let head = shop.pull_requests()[0].head();
    for (conclusion, state, verb) in
        [(None, "pending", "diff"), (Some("success"), "passed", "land")]
    {
        shop.report(&head, "tests", conclusion, "");
        m.tick();
        let next = format!("next: `robot-army {verb} 1`");
        assert_in_order(&m.ok("status"), &[&format!("checks {state}"), &next]);
    }
    let status = m.ok("status");
    assert_mentions(status.lines().last().unwrap(), &["Spent today", "not known", "1 agent call"]);
}

#[test]
fn show_tells_the_whole_story() {
    let m = Machine::new();
    leave(&m);
    m.set("build = { profile = 'verified', review = 'self', gates = ['true'] }");
    m.script(&format!("{BUILD}\necho I added a file."));
    m.script_for(Cue::Role("review"), &finding("ship", "low", "NO INDEX"));
    m.reach(m.project("shop").issue_saying("Fix it", "Carts never expire."), "awaiting_review");
    assert_in_order(
        &m.ok("show 1"),
        &[
            "| Carts never expire.",
            "scripted: it is this repository's agent",
            "1.txt  +1 -0",
            "passed at the first try",
            "2 agent calls",
            "I added a file.",
            "NO INDEX",
            "land 1",
        ],
    );
}

#[test]
fn a_cancelled_session_is_not_called_lost() {
    let m = Machine::new();
    m.started(m.project("shop").issue("Fix it"));
    m.ok("cancel 1 --yes");
    assert_eq!(m.item(1)["sessions"][0]["state"], "lost");
    for shown in
        [m.ok("show 1"), m.serve().page("/item/1").split("Timeline").next().unwrap().into()]
    {
        assert_mentions(&shown, &["stopped: the operator cancelled it"]);
        assert_omits(&shown, &["lost"]);
    }
}
