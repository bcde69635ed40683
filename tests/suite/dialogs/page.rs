//! Requests on the page.

use super::actor::{Actor, ESCAPE};
use crate::support::web::attributes;
use crate::support::*;

/// The id that the page's forms would send.
fn request_on(page: &str) -> String {
    let (_, field) = page.split_once(r#"name="request""#).expect("the page has no such form");
    attributes(field, "value").remove(0)
}

#[test]
fn the_page_shows_a_request_and_its_buttons_answer_that_one_alone() {
    let actor = Actor::start("codex");
    let web = actor.m.serve();
    actor.asks("command", "$ python3 migrate.py");
    for path in ["/", "/item/1"] {
        let page = web.page(path);
        assert_mentions(&page, &["migrate.py --all", "/item/1/approve", "/item/1/deny"]);
        assert_omits(&page, &["/item/1/say"]);
    }
    let first = request_on(&web.page("/"));
    web.post("/item/1/say", &[("text", "No")]).is(409);
    web.post("/item/1/approve", &[("request", &first)]).is(303);
    assert_eq!(actor.await_keys("1"), "1");

    actor.asks("wide", "$ python3 -c");
    web.post("/item/1/approve", &[("request", &first)]).is(409);
    let second = request_on(&web.page("/item/1"));
    web.post("/item/1/deny", &[("request", &second), ("text", "Not that.")]).is(303);
    assert_eq!(actor.await_keys(ESCAPE), format!("1{ESCAPE}"));
    actor.play("denied");
    assert_mentions(&actor.await_keys("\r"), &["Not that."]);
}

#[test]
fn an_agent_that_waits_comes_before_all_else_that_needs_you() {
    let m = Machine::new();
    m.set("daemon.idle_seconds = 1");
    let shop = m.project("shop");
    m.script("true");
    m.reach(shop.issue("The finished one"), "awaiting_review");
    m.script("echo 'Which colour?'; work");
    m.started(shop.issue("The asking one"));
    eventually("it waits", || m.item(2)["phase"] == "waiting");
    for listing in [m.ok("status"), m.serve().page("/")] {
        assert_in_order(&listing, &["The asking one", "Which colour?", "The finished one"]);
    }
}
