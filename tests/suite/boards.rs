//! A GitHub project board gives a repository's order.

use crate::support::github::{GRAPHQL, Token};
use crate::support::http::Response;
use crate::support::*;

const COLUMNS: &[&str] = &["Backlog", "Ready", "In progress"];

/// Three issues, oldest first, and an agent that ends at once.
fn three_issues() -> (Machine, Project, [Issue; 3]) {
    let m = Machine::new();
    m.script("true");
    let shop = m.project("shop");
    let issues = ["One", "Two", "Three"].map(|title| shop.issue(title));
    (m, shop, issues)
}

fn order_of_starting(m: &Machine, count: usize) -> Vec<String> {
    m.tick_until("they have all started", || m.launches().len() >= count);
    m.launches().iter().map(|launch| launch.env("RA_REF").unwrap().to_owned()).collect()
}

#[test]
fn the_ready_column_gives_the_order_and_what_is_not_on_the_board_goes_last() {
    let (m, shop, [_, second, third]) = three_issues();
    let board = shop.board(COLUMNS);
    shop.place(board, Some(&third), Some("Ready"));
    (0..120).for_each(|_| shop.place(board, None, Some("Ready")));
    shop.place(board, Some(&second), Some("Ready"));
    assert_eq!(order_of_starting(&m, 3), ["3", "2", "1"]);
    assert!(
        m.github
            .requests(GRAPHQL)
            .iter()
            .all(|request| !text(&request.json()["query"]).contains("mutation"))
    );
}

#[test]
fn a_card_parked_in_another_column_is_held_until_it_is_moved() {
    let (m, shop, [parked, ..]) = three_issues();
    let board = shop.board(&["Backlog", "Todo"]);
    shop.place(board, Some(&parked), Some("Backlog"));
    assert_eq!(order_of_starting(&m, 2), ["2", "3"]);
    m.reach(&parked, "off_column");
    assert_mentions(&m.ok(format!("why {parked}")), &["Backlog"]);
    shop.place(board, Some(&parked), Some("Todo"));
    m.ok("poll --all");
    m.started(&parked);
}

#[test]
fn the_config_can_name_a_board_that_is_not_linked_and_its_column() {
    let (m, shop, [_, _, third]) = three_issues();
    shop.board(COLUMNS);
    let board = shop.board(&["Ready", "Up next"]);
    shop.unlink_board(board);
    shop.place(board, Some(&third), Some("Up next"));
    m.set_for("acme/shop", &format!("project = {board}\nproject_column = 'Up next'"));
    assert_eq!(order_of_starting(&m, 1)[0], "3");
}

#[test]
fn two_linked_boards_fall_back_to_the_configured_order_and_status_says_so() {
    let (m, shop, [_, _, third]) = three_issues();
    for _ in 0..2 {
        shop.place(shop.board(COLUMNS), Some(&third), Some("Ready"));
    }
    m.ok("poll");
    assert_mentions(&m.ok("status"), &["board", "acme/shop"]);
    assert_eq!(order_of_starting(&m, 3), ["1", "2", "3"]);
}

#[test]
fn the_token_of_gh_stalls_nothing_and_draws_a_complaint_only_if_a_board_is_named() {
    let (m, shop, [first, ..]) = three_issues();
    let board = shop.board(COLUMNS);
    m.github.issue_token(Token::FromGh);
    m.ok("poll");
    assert_omits(&m.ok("status"), &["board"]);

    m.set_for("acme/shop", &format!("project = {board}"));
    m.cli("poll").output();
    assert_mentions(&m.ok("status"), &["board", "gh auth refresh -s read:project"]);
    m.ok("dispatch");
    assert_eq!(m.nth_launch(1).item(), first.to_string());
}

#[test]
fn a_board_is_read_once_for_all_its_repositories_and_a_large_one_less_often() {
    let (m, shop, [first, ..]) = three_issues();
    let board = shop.board(COLUMNS);
    (0..250).for_each(|_| shop.place(board, None, Some("Ready")));
    let wiki = m.project("wiki");
    wiki.issue("Write it");
    m.set_for("acme/wiki", &format!("project = {board}"));
    m.use_systemd(252);
    let pages_read = || {
        let queries = m.github.requests_during(GRAPHQL, || drop(m.ok("poll")));
        queries.iter().filter(|one| one.param("query").unwrap().contains("items(")).count()
    };
    assert_eq!(pages_read(), 3);

    shop.place(board, Some(&first), Some("Backlog"));
    wiki.issue("A new issue has the board read at once");
    assert_eq!(pages_read(), 3);
    assert_eq!(m.standing(1), "off_column");

    m.set_clock("+31");
    assert_eq!(pages_read(), 0);
    m.set_clock("+91");
    assert_eq!(pages_read(), 3);
}

#[test]
fn after_a_partial_reply_the_last_good_order_stands() {
    let (m, shop, [parked, _, third]) = three_issues();
    let board = shop.board(COLUMNS);
    shop.place(board, Some(&parked), Some("Backlog"));
    shop.place(board, Some(&third), Some("Ready"));
    m.ok("poll");
    let partial = json!({
        "data": { "repository": { "projectsV2": { "nodes": [] } } },
        "errors": [{ "type": "SERVICE_UNAVAILABLE", "message": "Part of it timed out" }],
    });
    m.github.fail(GRAPHQL, Fault::Answer(Response::json(200, &partial)));
    assert!(!m.github.requests_during(GRAPHQL, || drop(m.cli("poll --all").output())).is_empty());
    m.github.heal();
    assert_eq!(m.standing(parked), "off_column");
    m.ok("dispatch");
    assert_eq!(m.nth_launch(1).item(), third.to_string());
}

#[test]
fn no_board_is_read_with_nothing_queued_or_with_project_ordering_off() {
    let m = Machine::new();
    let shop = m.project("shop");
    shop.board(COLUMNS);
    m.ok("poll --all");
    m.set_for("acme/shop", "project_ordering = false");
    shop.issue("Fix it");
    m.ok("poll --all");
    assert!(m.github.requests(GRAPHQL).is_empty());
}
