//! Double taps, stale pages and mistyped filters.

use std::fs;

use super::*;
use crate::unattended::Workshop;

#[test]
fn a_form_that_is_sent_twice_acts_once_and_is_reported_as_done() {
    let (m, web) = awaiting_review("save a.txt");
    m.script("work");
    for (page, action, typed) in [
        ("/item/1", "/item/1/say", &[("text", "Add a test")][..]),
        ("/item/1/cancel", "/item/1/cancel", &[]),
        ("/item/1", "/item/1/resume", &[]),
        ("/new", "/new", &[("text", "Bump the parser")]),
    ] {
        let form = Form::on(&web, page, action);
        let next = form.submit(typed);
        assert_eq!(form.submit(typed), next);
        eventually("it is done", || web.page(&next).contains("Done."));
    }
    assert_eq!((m.session_count(), m.items().len()), (3, 2));
}

#[test]
fn words_that_are_refused_come_back_with_the_item_as_it_now_is() {
    let (m, web) = awaiting_review("save a.txt");
    let form = Form::on(&web, "/item/1", "/item/1/say");
    m.ok("abandon 1");
    let answer = form.send(&[("text", "A long <answer>")]);
    let page = match answer.status {
        303 => wait_for("it has failed", || {
            Some(web.page(answer.header("location"))).filter(|page| page.contains("did not happen"))
        }),
        _ => answer.is(409).body,
    };
    assert_mentions(&page, &["A long &lt;answer&gt;", "was abandoned"]);
}

#[test]
fn a_slow_action_is_shown_as_under_way_and_then_with_its_error() {
    let (m, web) = awaiting_review("save a.txt");
    m.set("build.gates = ['until test -e ~/go-on; do sleep 0.1; done; false']");
    let next = Form::on(&web, "/item/1/diff", "/item/1/land").submit(&[]);
    assert_mentions(&web.page(&next), &["under way", r#"http-equiv="refresh""#]);
    write(m.home.join("go-on"), "");
    eventually("the error is shown", || web.page(&next).contains("That did not happen"));
    assert_omits(&web.page(&next), &[r#"http-equiv="refresh""#]);
    assert_eq!(web.json(&next.replace('?', ".json?"))["submission"]["state"], "failed");
}

#[test]
fn work_that_has_changed_since_it_was_shown_is_not_landed() {
    let (m, web) = awaiting_review("save a.txt");
    let form = Form::on(&web, "/item/1/diff", "/item/1/land");
    write(m.item(1).worktree().join("unseen.txt"), "x\n");
    assert_mentions(&form.send(&[]).is(409).body, &["has changed since it was shown"]);
    web.post("/item/1/land", &[]).is(409);
    assert_eq!(m.standing(1), "awaiting_review");
}

#[test]
fn a_stale_hold_says_that_the_item_is_already_running() {
    let m = Machine::new();
    let issue = m.project("shop").issue("Fix it");
    m.ok("poll");
    let web = m.serve();
    let form = Form::on(&web, "/queue", "/item/1/hold");
    m.started(&issue);
    assert_mentions(&web.page(&form.submit(&[])), &["already running"]);
}

#[test]
fn a_resume_that_is_held_offers_what_lifts_that_and_no_option() {
    let (m, web) = awaiting_review("save a.txt");
    for (verb, remedy) in [
        ("pause", "/dispatch/unpause"),
        ("hold 1", "/item/1/unhold"),
        ("hold local:notes", "/item/1/unhold-repo"),
    ] {
        m.ok(verb);
        let page = Form::on(&web, "/item/1", "/item/1/resume").send(&[]).is(409).body;
        assert_mentions(&page, &["No agent can go on", remedy]);
        assert_omits(page.split("Timeline").next().unwrap(), &["--force"]);
        Form::on(&web, "/item/1", remedy).submit(&[]);
    }
    assert_omits(&web.page("/item/1"), &["No agent can go on"]);
}

#[test]
fn pausing_and_the_printed_link_keep_one_on_the_page() {
    let (m, web) = awaiting_review("save a.txt");
    for (page, action) in [("/item/1", "pause"), ("/log?item=1&action=state", "unpause")] {
        let next = Form::on(&web, page, &format!("/dispatch/{action}")).submit(&[]);
        assert!(next.starts_with(page), "{next}");
    }
    for elsewhere in ["//example.test/", "https://example.test/", "/\\example.test", "/a\r\nX: y"] {
        assert_eq!(web.post("/poll", &[("back", elsewhere)]).is(303).header("location"), "/");
    }

    let open = m.serve_with("--bind 0.0.0.0");
    let key = open.entrance.trim_start_matches("/?");
    assert_eq!(open.get(&format!("/log?item=1&{key}")).is(303).header("location"), "/log?item=1");
    let name = m.run_in(&m.home, "uname -n");
    let as_host = |host: &str| open.ask("GET", &open.entrance, &[("Host", host)], "");
    as_host(&format!("{name}.tail1234.ts.net")).is(303);
    assert_mentions(&as_host("example.test").is(403).body, &["Use the machine's own name"]);
}

#[test]
fn a_log_filter_that_is_wrong_keeps_its_form_and_unpaired_intents_are_paged() {
    let (m, web) = awaiting_review("save a.txt");
    for (query, words) in [("since=yesterday", "takes a duration"), ("item=%238", "names no item")]
    {
        let page = web.get(&format!("/log?{query}")).is(400).body;
        assert_mentions(&page, &[words, r#"<select name="outcome">"#]);
    }
    assert_mentions(&web.page("/log?outcome=ok+"), &["<option selected>ok", "state.work_item"]);

    let file = m.log_files().pop().unwrap();
    let first: Value = serde_json::from_str(read(&file).lines().last().unwrap()).unwrap();
    let intent = |n: u32| {
        let record = json!({ "ts": first["ts"], "action": "lost", "kind": "intent", "action_id": n.to_string() });
        format!("{record}\n")
    };
    fs::write(&file, read(&file) + &(0..73).map(intent).collect::<String>()).unwrap();
    let newer = web.json("/log.json?unpaired=on&action=lost");
    let older =
        web.json(&format!("/log.json?unpaired=on&action=lost&before={}", text(&newer["before"])));
    assert_eq!([&newer, &older].map(|page| list(&page["records"]).len()), [50, 23]);
    assert_eq!(older["before"], Value::Null);
}

#[test]
fn an_anomaly_names_its_item_is_in_its_log_and_can_be_acknowledged() {
    let (m, web) = awaiting_review("save a.txt");
    assert_omits(
        &web.page("/"),
        &[r#"href="/anomalies""#, r#"href="/cards""#, r#"href="/finished""#],
    );
    let worktree = m.item(1).worktree();
    fs::remove_dir_all(&worktree).unwrap();
    let stray = worktree.with_file_name("my copy");
    write(stray.join(".git"), "gitdir: nowhere\n");
    m.tick();
    let pasteable = format!("remove &#39;{}&#39;", stray.display());
    assert_mentions(&web.page("/anomalies"), &["Expire abandoned carts", &pasteable]);
    assert_mentions(&m.ok("log --item 1"), &["anomaly.raised"]);
    Form::on(&web, "/anomalies", "/anomalies/1/acknowledge").submit(&[]);
    assert_eq!(list(&m.json("anomalies")["anomalies"]).len(), 1);
}

#[test]
fn a_twin_has_the_notices_and_a_list_leads_to_what_is_finished() {
    let (m, web) = awaiting_review("save a.txt");
    m.ok("pause");
    m.ok("abandon 1");
    let twin = web.json("/finished.json");
    assert_eq!(twin["pause_reason"], "the operator asked for it");
    assert_mentions(&twin["notices"].to_string(), &["Dispatch is paused"]);
    assert_mentions(&web.page("/"), &[r#"href="/finished""#]);
    assert_mentions(&web.page("/finished"), &[r#"href="/item/1""#]);
}

#[test]
fn while_go_works_nothing_says_that_nothing_is_dispatched() {
    let w = Workshop::new(&["US-1 A"]);
    w.script("work");
    let web = w.serve();
    assert_mentions(&web.page("/"), &["Nothing is being dispatched"]);
    let _go = w.cli("go").spawn();
    w.nth_launch(1);
    for shown in [web.page("/"), w.ok("status")] {
        assert_omits(&shown, &["Nothing is being dispatched"]);
    }
}

#[test]
fn retry_asks_first_where_it_would_discard_work() {
    let w = Workshop::new(&["US-1 A"]);
    w.set("build = { gates = ['false'], strikes = 1, repair_rounds = 1 }");
    w.script_for(Cue::Role("fix"), "true");
    w.go(4);
    let web = w.serve();
    assert_omits(&web.page("/"), &[r#"action="/item/1/retry""#]);
    assert_mentions(&web.page("/item/1/retry"), &["discards", "rescue"]);
    Form::on(&web, "/item/1/retry", "/item/1/retry").submit(&[]);
    eventually("it is queued", || w.standing(1) == "ready");
}
