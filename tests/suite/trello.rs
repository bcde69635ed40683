//! A card becomes an issue, and follows it.

use crate::support::trello::{Board, Card, KEY, TOKEN, Trello};
use crate::support::*;

const NAMES_SHOP: &str = "It squeaks.\nrobot-army: acme/shop";
const FILING: &str = "POST */issues";
const COMMENTING: &str = "POST */actions/comments*";

fn set_up() -> (Machine, Trello, Project) {
    let m = Machine::new();
    let (trello, shop) = (m.trello(), m.project("shop"));
    (m, trello, shop)
}

/// Ticks, reading the board each time however recently it was read.
#[track_caller]
fn poll_until(m: &Machine, what: &str, holds: impl Fn() -> bool) {
    m.tick_until(what, || {
        m.cli("poll --all").output();
        holds()
    });
}

fn poll_again_and_again(m: &Machine) {
    for _ in 0..2 {
        m.ok("poll --all");
        m.ok("drain");
    }
}

#[track_caller]
fn filed(m: &Machine, card: &Card, project: &Project) -> Issue {
    let linked = || {
        project.issues().into_iter().find(|issue| card.comments().concat().contains(&issue.url()))
    };
    poll_until(m, "the card links to its issue", || linked().is_some());
    linked().unwrap()
}

#[test]
fn a_card_is_filed_without_the_label_and_follows_its_issue_to_done() {
    let (m, trello, shop) = set_up();
    let card = trello.card("Mend the gate", NAMES_SHOP);
    let issue = filed(&m, &card, &shop);
    assert_eq!(
        issue.read(|issue| (issue.title.clone(), issue.labels.len())),
        ("Mend the gate".into(), 0)
    );
    assert_mentions(&issue.body(), &["It squeaks.", &card.url()]);
    assert_mentions(&m.ok("cards"), &["Mend the gate", "linked"]);
    m.settle();
    assert_eq!((card.list().as_str(), m.session_count()), ("Inbox", 0));

    issue.label(github::LABEL);
    poll_until(&m, "the card is in progress", || card.list() == "In Progress");
    issue.close();
    poll_until(&m, "the card is done", || card.list() == "Done");
    assert_eq!((shop.issues().len(), m.records("trello.card.move").len()), (1, 2));
    assert!(trello.complaints().is_empty());
}

#[test]
fn a_card_whose_issue_is_closed_without_ever_being_labelled_is_done_too() {
    let (m, trello, shop) = set_up();
    let card = trello.card("Mend the gate", NAMES_SHOP);
    filed(&m, &card, &shop).close();
    poll_until(&m, "the card is done", || card.list() == "Done");
}

#[test]
fn a_move_that_waits_is_dropped_for_a_later_one() {
    let (m, trello, shop) = set_up();
    let card = trello.card("Mend the gate", NAMES_SHOP);
    let issue = filed(&m, &card, &shop);
    trello.fail("PUT *", Fault::status(503));
    m.started(issue.label(github::LABEL));
    m.tick_until("the move fails", || !trello.requests("PUT *").is_empty());
    let issue = shop.issues().remove(0);
    issue.close();
    m.reach(&issue, "done");
    trello.heal();
    let moves = trello.requests_during("PUT *", || {
        poll_until(&m, "the card is done", || card.list() == "Done");
        m.ok("drain");
    });
    assert_eq!((moves.len(), card.list().as_str()), (1, "Done"));
}

#[test]
fn a_card_that_a_person_has_moved_is_left_where_it_is() {
    let (m, trello, shop) = set_up();
    let card = trello.card("Mend the gate", NAMES_SHOP);
    let issue = filed(&m, &card, &shop).label(github::LABEL);
    poll_until(&m, "the card is in progress", || card.list() == "In Progress");
    card.move_to("Someday");
    issue.close();
    poll_until(&m, "the move is declined", || !m.records("trello.card.move_refused").is_empty());
    assert_eq!(card.list(), "Someday");
}

#[test]
fn unlabelled_archived_and_ignored_cards_are_left_alone() {
    let (m, trello, shop) = set_up();
    m.set("trello.ignore_lists = ['Someday']");
    trello.card("No label", NAMES_SHOP).change(|card| card.labels.clear());
    trello.card("Archived", NAMES_SHOP).change(|card| card.archived = true);
    trello.card("Ignored", NAMES_SHOP).move_to("Someday");
    poll_again_and_again(&m);
    assert!(shop.issues().is_empty() && trello.requests("P*").is_empty());
}

#[test]
fn a_repository_is_named_by_a_declaration_else_by_its_name_url_or_path() {
    let (m, trello, shop) = set_up();
    let blog = m.project("blog");
    for (text, project) in [
        ("Like acme/blog does.\nrobot-army: acme/shop".to_owned(), &shop),
        ("In acme/blog, not the workshop.".to_owned(), &blog),
        (format!("See {}/acme/shop/issues/3.", m.github.url()), &shop),
        (format!("Under {}/src", blog.clone.display()), &blog),
    ] {
        filed(&m, &trello.card("Mend it", &text), project);
    }
    assert_eq!([shop.issues().len(), blog.issues().len()], [2, 2]);
}

#[test]
fn a_card_that_names_no_repository_or_several_is_asked_once_and_an_edit_tries_again() {
    let (m, trello, shop) = set_up();
    m.project("blog");
    let webhook = m.webhook();
    m.set("notifications.events = ['needs_info']");
    let cards = ["Nowhere.", "acme/shop and acme/blog", "acme/shop\nrobot-army: acme/unknown"]
        .map(|text| trello.card("Mend it", text));
    poll_again_and_again(&m);
    for card in &cards {
        let [question] = &card.comments()[..] else { panic!("{:?}", card.comments()) };
        assert_mentions(question, &["robot-army:"]);
    }
    assert_eq!(webhook.kinds(), ["needs_info"; 3]);
    assert_eq!(m.ok("cards").matches("needs_info").count(), 3);
    assert!(shop.issues().is_empty());

    cards[0].change(|card| card.description = NAMES_SHOP.into());
    filed(&m, &cards[0], &shop);
}

#[test]
fn rescan_tries_a_card_again_once_its_repository_is_onboarded() {
    let (m, trello, _) = set_up();
    trello.card("Mend it", "robot-army: acme/blog");
    poll_again_and_again(&m);
    let blog = m.project("blog");
    m.ok("rescan");
    m.ok("drain");
    assert_eq!(blog.issues().len(), 1);
}

#[test]
fn a_board_that_fails_a_precondition_gives_nothing_and_github_work_goes_on() {
    let faults: [fn(&mut Board); 3] = [
        |board| board.permission_level = "org",
        |board| board.labels.clear(),
        |board| board.lists.retain(|list| list != "Done"),
    ];
    for fault in faults {
        let (m, trello, shop) = set_up();
        fault(&mut trello.board());
        trello.card("Mend it", NAMES_SHOP);
        m.started(shop.issue("From GitHub"));
        assert_eq!(
            (m.anomalies(), shop.issues().len()),
            (vec!["board_precondition".to_owned()], 1)
        );
        m.cli("doctor").exits(4);
    }
}

#[test]
fn a_board_that_is_made_public_later_is_noticed_and_so_is_its_mending() {
    let (m, trello, shop) = set_up();
    m.ok("poll");
    trello.board().permission_level = "public";
    let card = trello.card("Mend it", NAMES_SHOP);
    poll_until(&m, "the anomaly", || !m.anomalies().is_empty());
    assert!(shop.issues().is_empty());
    trello.board().permission_level = "private";
    filed(&m, &card, &shop);
    assert!(m.anomalies().is_empty());
}

#[test]
fn one_card_gives_one_issue_and_one_comment_whichever_reply_is_lost() {
    for fault in [Fault::HangUp, Fault::LoseReply] {
        let (m, trello, shop) = set_up();
        m.github.fail_times(1, FILING, fault.clone());
        trello.fail_times(1, COMMENTING, fault);
        let card = trello.card("Mend it", NAMES_SHOP);
        filed(&m, &card, &shop);
        poll_again_and_again(&m);
        assert_eq!([shop.issues().len(), card.comments().len()], [1, 1]);
    }
}

#[test]
fn one_card_gives_one_issue_when_we_are_killed_between_the_writes_and_the_database_is_lost() {
    for loses_database in [false, true] {
        let (m, trello, shop) = set_up();
        let card = trello.card("Mend it", NAMES_SHOP);
        m.github.fail_times(1, FILING, Fault::StallReply);
        let _tick = m.cli("run --once").spawn();
        eventually("the issue is filed", || shop.issues().len() == 1);
        m.lose_power();
        if loses_database {
            std::fs::remove_dir_all(&m.state).unwrap();
            m.approve("acme/shop");
        }
        filed(&m, &card, &shop);
        assert_eq!(shop.issues().len(), 1);
        assert!(!m.records("trello.recovered").is_empty());
    }
}

#[test]
fn a_lost_database_is_rebuilt_from_our_comment_however_far_back_it_is() {
    let (m, trello, shop) = set_up();
    let card = trello.card("Mend it", NAMES_SHOP);
    filed(&m, &card, &shop).edit(github::USER, "Rewritten, with no trace of the card.");
    (0..1100).for_each(|_| card.comment("Chatter."));
    std::fs::remove_dir_all(&m.state).unwrap();
    m.approve("acme/shop");
    poll_again_and_again(&m);
    assert_eq!([shop.issues().len(), card.comments().len()], [1, 1101]);
}

#[test]
fn labels_and_cards_beyond_the_first_page_are_found() {
    let (m, trello, shop) = set_up();
    trello.board().labels.splice(..0, (0..60).map(|n| format!("Label {n}")));
    let oldest = trello.card("Mend it", NAMES_SHOP);
    (0..1000).for_each(|_| trello.card("A note", "").change(|card| card.labels.clear()));
    filed(&m, &oldest, &shop);
}

#[test]
fn the_keys_travel_in_a_header_and_reach_no_log_error_or_agent() {
    let (m, trello, shop) = set_up();
    trello.fail("*", Fault::Answer(http::Response::new(401, format!("invalid {KEY} {TOKEN}"))));
    let said = m.cli("poll").exits(1).said();
    let launch = m.started(shop.issue("From GitHub"));
    let targets: String = trello.requests("*").into_iter().map(|request| request.target).collect();
    assert_omits(&format!("{said}{targets}{:?}", launch.environment), &[KEY, TOKEN]);
    [KEY, TOKEN].iter().for_each(|secret| assert_not_stored(&m.state, secret));
}

#[test]
fn a_rehearsal_files_nothing_and_the_card_is_still_filed_live() {
    let (m, trello, shop) = set_up();
    let card = trello.card("Mend it", NAMES_SHOP);
    m.ok("run --once --effect-level no-remote");
    assert!(shop.issues().is_empty() && trello.requests("P*").is_empty());
    filed(&m, &card, &shop);
}

#[test]
fn the_page_shows_each_cards_state() {
    let (m, trello, shop) = set_up();
    trello.card("Names <nothing>", "");
    let issue = filed(&m, &trello.card("Mend the gate", NAMES_SHOP), &shop);
    let page = m.serve().page("/cards");
    assert_mentions(
        &page,
        &["Mend the gate", &issue.url(), "Names &lt;nothing&gt;", "robot-army:"],
    );
}
