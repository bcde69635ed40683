//! `new`: a task that needs no issue and no row.

use crate::support::*;
use crate::unattended::{BUILD, Workshop};

fn add(m: &Machine, words: &str) -> Item {
    Item(m.json(format!("new {words}")))
}

#[test]
fn a_task_runs_in_its_repositorys_mode_and_is_done_when_its_pull_request_merges() {
    let m = Machine::new();
    let shop = m.project("shop");
    m.script("save a.txt; publish");
    let new = m.cli("new - --url https://example.org/T-1 --json");
    let added = new.input("\nBump the parser\n\nKeep THE OLD API.\n").exits(0);
    assert_mentions(&added.stderr, &["`robot-army run`"]);
    let item = Item(added.json());
    assert_eq!([&item["title"], &item["url"]], ["Bump the parser", "https://example.org/T-1"]);

    let item = m.reach(item.name(), "awaiting_review");
    assert_eq!(item.sessions()[0]["mode"], "interactive");
    assert_fenced(&m.launches()[0].prompt, "THE OLD API");
    assert_omits(&m.launches()[0].prompt, &["Closes"]);
    shop.pull_request(item.branch(), "").merge();
    m.reach(item.name(), "done");
}

#[test]
fn a_task_goes_to_the_repository_whose_clone_or_worktree_you_are_in() {
    let m = Machine::new();
    assert_mentions(&m.refused("new Fix it"), &["onboard"]);
    let shop = m.project("shop");
    m.project("blog");
    assert_mentions(&m.cli("new Fix it").exits(2).stderr, &["--repo"]);
    let add_in = |folder: &std::path::Path| {
        let mut new = m.cli("new Fix it --json");
        new.command.current_dir(folder);
        Item(new.exits(0).json())
    };
    assert_eq!(add_in(&shop.clone)["repo_key"], "acme/shop");
    let launch = m.started(add(&m, "Write --repo acme/blog").name());
    assert_eq!(add_in(&launch.folder)["repo_key"], "acme/blog");
}

#[test]
fn a_key_makes_a_task_once_in_each_repository() {
    let m = Machine::new();
    m.project("shop");
    m.project("blog");
    for key in ["weekly-1", "https://example.org/../a.lock"] {
        let first = add(&m, &format!("One --key {key} --repo acme/shop"));
        m.ok(format!("abandon {}", first["id"]));
        let again = add(&m, &format!("Two --key {key} --repo acme/shop"));
        assert_eq!([&again["id"], &again["title"]], [&first["id"], &first["title"]]);
        assert_eq!(again["state"], "abandoned");
        let elsewhere = add(&m, &format!("Three --key {key} --repo acme/blog"));
        m.script("true");
        m.reach(elsewhere.name(), "awaiting_review");
    }
    assert_ne!(add(&m, "Same --repo acme/shop")["id"], add(&m, "Same --repo acme/shop")["id"]);
}

#[test]
fn a_task_waits_for_each_item_that_it_comes_after() {
    let w = Workshop::new(&["US-1 One"]);
    w.ok("poll");
    add(&w, "Two");
    let third = add(&w, "Three --after US-1 --after 2");
    w.ok("go --items US-1");
    assert_eq!(w.standing(third.name()), "blocked_by");
    w.go(0);
    assert_eq!(w.standing(third.name()), "done");
}

#[test]
fn the_mode_and_the_agent_that_were_asked_for_outlast_a_reset() {
    let w = Workshop::new(&[]);
    w.add_agent("other");
    let item = add(&w, "Talk to me --interactive --agent other");
    assert_eq!(w.merges(""), [""; 0]);
    assert_mentions(&w.refused("go --items 1"), &["interactive"]);
    w.reach(item.name(), "awaiting_review");
    w.ok("reset 1 --yes");
    let item = w.reach(item.name(), "awaiting_review");
    for session in item.sessions() {
        assert_eq!([&session["mode"], &session["agent"]], ["interactive", "other"]);
    }
    assert_eq!(w.relay(), ["other build", "other build"]);
}

#[test]
fn an_unattended_task_is_built_by_the_agent_that_was_asked_for() {
    let m = Machine::offline();
    m.notes(&todo(&[]));
    m.add_agent("other");
    m.set("build = { profile = 'standard', review = 'off' }\nroles.build = ['scripted']");
    m.script(BUILD);
    let plain = add(&m, "Ask me");
    m.reach(plain.name(), "awaiting_review");
    m.ok("reset 1 --yes");
    assert_eq!(m.reach(plain.name(), "awaiting_review").sessions()[1]["mode"], "interactive");

    let item = add(&m, "Just do it --unattended --agent other");
    m.reach(item.name(), "done");
    assert_eq!(m.launches_of(item.name())[0].agent, "other");
}

#[test]
fn a_task_that_could_never_run_is_not_added() {
    let m = Machine::new();
    m.project("shop");
    for (words, mistake) in [
        ("new", "TEXT"),
        ("new -", "empty"),
        ("new Fix --agent nobody", "scripted"),
        ("new Fix --interactive --unattended", "not both"),
        ("new Fix --url javascript:alert(1)", "https://"),
        ("new Fix --key=", "key"),
    ] {
        assert_mentions(&m.cli(words).exits(2).stderr, &[mistake]);
    }
    assert_mentions(&m.cli("new -").input(&"x".repeat(60_001)).exits(2).stderr, &["longer"]);
    m.refused("new Fix --after 9");
    m.refused("new Fix --repo acme/other");
    assert_eq!(m.items(), []);
    add(&m, "First");
    m.ok("abandon 1");
    assert_mentions(&m.refused("new Second --after 1"), &["abandoned"]);
}
