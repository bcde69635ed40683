//! What was said stays with its item.

use super::*;
use crate::unattended::SHIP;

#[test]
fn every_calls_words_and_every_finding_outlast_gc_without_secrets() {
    let w = Workshop::new(&["US-1 Expire carts"]);
    let secret = "ghp_0123456789abcdefghijklmnopqrstuvwxyz";
    w.set("build = { profile = 'designed', review = 'self' }");
    w.script_for(Cue::Role("design"), "echo 'Add a table.'");
    w.script(&format!(r"{BUILD}; printf 'Carts \033[2Jexpire, with {secret}\n'"));
    w.script_for(Cue::Role("fix"), "save lock.txt; echo 'Took a lock.'");
    let block = finding("block", "high", &format!("Not thread safe: {secret}"));
    w.script_for(
        Cue::Role("review"),
        &format!("if [ -e lock.txt ]; then {SHIP}; else {block}; fi"),
    );
    assert_eq!(w.merges(""), ["US-1"]);
    w.run_down();
    w.ok("gc --keep-days 0");

    let item = w.item(1);
    let kinds: Vec<&str> = list(&item["words"]).iter().map(|words| text(&words["kind"])).collect();
    assert_eq!(kinds, ["plan", "summary", "review", "summary", "review"]);
    assert_eq!(item["words"][2]["review"]["findings"][0]["severity"], "high");
    let said = ["Add a table.", "expire", "block", "Not thread safe", "Took a lock.", "ship"];
    let [shown, page] = [w.ok("show 1"), w.serve().page("/item/1")];
    assert_in_order(&shown, &said);
    assert_mentions(&page, &said);
    for place in [shown, item.to_string()] {
        assert_omits(&place, &[secret, "\x1b"]);
    }
}

#[test]
fn a_call_that_fails_leaves_the_end_of_what_it_said() {
    let w = Workshop::new(&["US-1 Expire carts"]);
    w.script("seq 100000; echo 'Out of ideas.'; exit 1");
    w.ok("go --max-cycles 1");
    let words = &w.item(1)["words"][0];
    assert_eq!(words["kind"], "unused");
    let said = text(&words["text"]);
    assert!(said.starts_with('…') && said.ends_with("Out of ideas.") && said.len() < 5000);
}
