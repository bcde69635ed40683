//! Evidence, as it is shown and scored.

use crate::support::*;
use crate::unattended::{Workshop, finding};

const GATE: &str = "sh tests/old.sh || test ! -e tests/old.sh";

/// Has one item built by this script, and gives the hit rate of its quality.
fn quality_after(script: &str) -> (Workshop, Value) {
    let w = Workshop::new(&["US-1 A"]);
    commit(&w.clone, &[("tests/old.sh", "test -f README\n")]);
    w.set(&format!("build.gates = ['{GATE}']"));
    w.script(script);
    w.merges("");
    let quality = w.json("report eval")["hit_rates"]["quality"].clone();
    (w, quality)
}

#[test]
fn evidence_is_null_until_work_is_judged_and_then_stays_text_on_the_page() {
    let w = Workshop::new(&["US-1 A"]);
    w.set("build = { profile = 'verified', review = 'self', gates = ['test -f README'] }");
    w.script("save a.txt; save tests/a.sh 'test -f a.txt'");
    w.script_for(Cue::Role("review"), &finding("ship", "low", "<b>SLOW</b>"));
    w.ok("poll");
    assert_eq!(w.item(1).get("evidence"), Some(&Value::Null));
    assert_omits(&w.serve().page("/item/1"), &["Evidence"]);

    assert_eq!(w.merges(""), ["US-1"]);
    let evidence = &w.item(1)["evidence"];
    assert_eq!(evidence["gates"], json!([{"command": "test -f README", "passed": true}]));
    assert_eq!(evidence["tests"]["added"], json!(["tests/a.sh"]));
    let told = ["passed: `test -f README`", "added tests/a.sh", "scripted says ship", "SLOW"];
    assert_in_order(&w.ok("show 1"), &told);
    let web = w.serve();
    assert_in_order(&web.page("/item/1"), &told);
    assert_omits(&web.page("/item/1"), &["<b>SLOW"]);
    assert_eq!(&web.json("/item/1.json")["evidence"], evidence);
}

#[test]
fn deleting_a_test_earns_no_quality_and_the_draft_says_where() {
    let (w, quality) = quality_after("git rm -q tests/old.sh; save a.txt");
    assert_eq!(quality, 0.0);
    assert_mentions(&w.ok("show 1"), &["weakened tests/old.sh"]);
    assert_mentions(&w.serve().page("/item/1"), &["no reviewer has passed that"]);
    assert_mentions(&w.ok("report signals --streak 1"), &["local:notes#US-1, tests were weakened"]);
}

#[test]
fn quality_comes_from_a_test_and_not_from_a_word_in_a_path() {
    assert_eq!(quality_after("save a.txt; save tests/new.sh 'test -f a.txt'").1, 1.0);
    assert_eq!(quality_after("save docs/how-we-test.md").1, 0.0);
}
