//! Each reading, against a history small enough to work out by hand.

use rusqlite::Connection;

use crate::support::*;
use crate::unattended::{BUILD, SHIP, Workshop, finding};

/// A machine where it is noon on 10 March 2026, with three items and a past that the test writes.
struct Past(Machine);

impl std::ops::Deref for Past {
    type Target = Machine;

    fn deref(&self) -> &Machine {
        &self.0
    }
}

impl Past {
    fn new() -> Past {
        let m = Machine::offline();
        m.notes(&todo(&["US-1 One", "US-2 Two", "US-3 Three"]));
        m.ok("poll");
        m.set_clock("@2026-03-10 12:00:00");
        Past(m)
    }

    fn execute(&self, sql: &str) -> i64 {
        let database = Connection::open(self.state.join("state.db")).unwrap();
        database.execute_batch(sql).unwrap();
        database.last_insert_rowid()
    }

    /// A cycle that began at this UTC time in 2026. `facts` sets further columns.
    fn cycle(&self, reference: &str, at: &str, minutes: u32, outcome: &str, facts: &str) -> i64 {
        let id = self.execute(&format!(
            "INSERT INTO cycles (level, item_id, repo_key, reference, mode, agent, started_at,
                 ended_at, outcome, phases, was_reworked, alerts)
             VALUES ('live', (SELECT id FROM work_items WHERE reference = '{reference}'),
                 'local:notes', '{reference}', 'unattended', 'ann', unixepoch('2026-{at}') * 1000,
                 unixepoch('2026-{at}', '{minutes} minutes') * 1000, '{outcome}', '[]', 0, '[]')"
        ));
        self.amend("cycles", id, facts)
    }

    fn call(&self, cycle: i64, cost: Option<f64>, facts: &str) {
        let id = self.execute(&format!(
            "INSERT INTO calls (cycle_id, level, item_id, repo_key, role, agent, started_at, ms,
                 state, tokens, cost_usd)
             SELECT id, level, item_id, repo_key, 'build', agent, started_at, 1, 'returned', '{{}}', {}
             FROM cycles WHERE id = {cycle}",
            json!(cost)
        ));
        self.amend("calls", id, facts);
    }

    fn amend(&self, table: &str, id: i64, facts: &str) -> i64 {
        if !facts.is_empty() {
            self.execute(&format!("UPDATE {table} SET {facts} WHERE id = {id}"));
        }
        id
    }
}

const RUNNING: &str = "ended_at = NULL, outcome = NULL";

/// Some fields of an object, as an array. One that is absent is not null.
#[track_caller]
fn pick(object: &Value, names: &str) -> Value {
    let field = |name| object.get(name).unwrap_or_else(|| panic!("no {name} in {object}")).clone();
    names.split(' ').map(field).collect()
}

#[track_caller]
fn pick_each(objects: &Value, names: &str) -> Value {
    list(objects).iter().map(|object| pick(object, names)).collect()
}

fn north(m: &Machine) -> Value {
    let north = m.json("report north");
    pick_each(&pick(&north, "autonomy delivery_rate fix_tax attribution_errors"), "current met")
}

#[test]
fn an_empty_history_reads_as_unknown_and_never_as_zero() {
    let m = Past::new();
    assert_eq!(m.json("report runs")["runs"], json!([]));
    assert_eq!(m.json("report roles 1")["cycles"], json!([]));
    assert_eq!(m.json("report signals")["signals"], json!([]));
    assert_eq!(m.json("report agents")["agents"], json!([]));
    let story = m.json("report story 1");
    assert_eq!(pick(&story, "cycles cost_usd span_seconds"), json!([0, null, null]));
    assert_eq!(pick(&story["tokens"], "input output"), json!([null, null]));
    assert_eq!(
        pick(&m.json("report cost"), "rows cost_usd per_merged_usd"),
        json!([{}, null, null])
    );
    assert_eq!(pick(&m.json("report eval"), "n mean min trend"), json!([0, null, null, null]));
    assert_eq!(north(&m), json!([[null, null], [null, null], [null, null], [null, null]]));

    for report in ["runs", "story 1", "cost", "roles 1", "eval", "signals", "north", "agents"] {
        assert_omits(&m.ok(format!("report {report}")), &["$0", " 0%", "NaN", "null"]);
    }
    assert_omits(&m.ok("status"), &["delivery rate"]);
    assert_eq!(pick(&m.json("status")["north"], "autonomy delivery_rate"), json!([null, null]));
    assert_mentions(&m.refused("report runs --detail 9"), &["no cycle 9"]);
    for misuse in ["runs 0", "eval many", "signals --streak 0", "cost --by moon"] {
        m.cli(format!("report {misuse}")).exits(2);
    }
}

#[test]
fn runs_come_newest_first_and_one_is_drawn_as_bars() {
    let m = Past::new();
    let phases =
        r#"phases = '[["building",40000],["gating",25000],["fixing",10000],["gating",25000]]'"#;
    let first = m.cycle("US-1", "03-09 08:00", 2, "delivered", phases);
    m.cycle("US-3", "03-09 10:00", 0, "failed", RUNNING);
    m.cycle("US-2", "03-09 09:00", 5, "failed", "class = 'env', cause = 'login'");
    m.cycle("US-2", "03-09 11:00", 5, "delivered", "level = 'local'");

    assert_eq!(
        pick_each(&m.json("report runs")["runs"], "ref outcome seconds"),
        json!([["US-3", null, null], ["US-2", "failed", 300.0], ["US-1", "delivered", 120.0]])
    );
    assert_eq!(list(&m.json("report runs --include-simulated")["runs"]).len(), 4);
    let two = m.ok("report runs 2");
    assert_in_order(&two, &["US-3", "running", "US-2", "5m00s", "failed (env: login)"]);
    assert_omits(&two, &["US-1"]);

    let detail = m.ok(format!("report runs --detail {first}"));
    assert_in_order(&detail, &["gating", "50s", "50%", "building", "40%", "fixing", "10%"]);
    let bars = detail.lines().map(|line| line.matches('█').count()).filter(|length| *length > 0);
    assert_eq!(bars.collect::<Vec<_>>(), [15, 12, 3]);
}

#[test]
fn a_story_adds_up_what_is_known_and_says_what_it_lacks() {
    let m = Past::new();
    let first = m.cycle("US-1", "01-05 08:00", 30, "failed", "");
    m.call(first, Some(1.25), r#"tokens = '{"input":100,"cache_read":7,"output":10}'"#);
    let second = m.cycle("US-1", "01-05 10:00", 15, "delivered", "");
    m.call(second, Some(0.5), r#"tokens = '{"input":20,"output":3}'"#);
    m.call(second, None, "");
    m.call(m.cycle("US-2", "01-05 09:00", 1, "failed", ""), Some(99.0), "");

    let story = m.json("report story local:notes#us-1");
    assert_eq!(
        pick(&story, "cycles span_seconds seconds cost_usd unknown"),
        json!([2, 135.0 * 60.0, 45.0 * 60.0, 1.75, 1])
    );
    assert_eq!(
        story["tokens"],
        json!({ "input": 120, "cache_write": null, "cache_read": 7, "output": 13 })
    );
    assert_mentions(&m.ok("report story 1"), &["$1.75 (lacks 1 of 3 calls)", "cache write -"]);
}

#[test]
fn cost_is_the_same_total_however_it_is_grouped() {
    let m = Past::new();
    m.set("build.daily_budget_usd = 10");
    m.call(m.cycle("US-1", "03-09 08:00", 1, "delivered", ""), Some(4.0), "model = 'big'");
    m.call(m.cycle("US-2", "03-10 08:00", 1, "failed", ""), Some(1.5), "model = 'small'");
    let other =
        m.cycle("7", "03-10 09:00", 1, "delivered", "repo_key = 'acme/shop', agent = 'bob'");
    m.call(other, Some(0.5), "model = 'big'");
    m.call(other, None, "agent = 'cat'");
    m.call(m.cycle("US-3", "03-10 09:00", 1, "delivered", "level = 'local'"), Some(0.0), "");

    for (by, rows) in [
        ("day", json!({ "2026-03-09": 4.0, "2026-03-10": 2.0 })),
        ("repo", json!({ "acme/shop": 0.5, "local:notes": 5.5 })),
        ("agent", json!({ "ann": 5.5, "bob": 0.5, "cat": null })),
        ("model", json!({ "-": null, "big": 4.5, "small": 1.5 })),
    ] {
        let cost = m.json(format!("report cost --by {by}"));
        assert_eq!(costs(&cost), rows);
        assert_eq!(
            pick(&cost, "cost_usd calls unknown merged per_merged_usd daily_left_usd"),
            json!([6.0, 4, 1, 2, 3.0, 8.0])
        );
    }
    assert_mentions(&m.ok("report cost"), &["$6.00 (lacks 1 of 4 calls)", "$8.00 of $10.00"]);
}

fn costs(report: &Value) -> Value {
    let rows = report["rows"].as_object().unwrap().iter();
    rows.map(|(key, row)| (key.clone(), row["cost_usd"].clone())).collect()
}

#[test]
fn a_day_begins_at_local_midnight() {
    // Kathmandu is 5:45 ahead. New York went from 5 hours behind to 4 on 8 March, a day of 23 hours.
    for (zone, first_day, last_day) in [
        ("<+0545>-5:45", ["02-24 18:14:59", "02-24 18:15"], ["03-09 18:14:59", "03-09 18:15"]),
        (
            "EST5EDT,M3.2.0,M11.1.0",
            ["02-25 04:59:59", "02-25 05:00"],
            ["03-10 03:59:59", "03-10 04:00"],
        ),
    ] {
        let m = Past::new();
        m.set_env("TZ", zone);
        m.set("build.daily_budget_usd = 10");
        for (at, cost) in [first_day, last_day].concat().into_iter().zip([1.0, 2.0, 4.0, 8.0]) {
            m.call(m.cycle("US-1", at, 1, "delivered", ""), Some(cost), "");
        }

        let cost = m.json("report cost --by day");
        assert_eq!(
            costs(&cost),
            json!({ "2026-02-24": 1.0, "2026-02-25": 2.0, "2026-03-09": 4.0, "2026-03-10": 8.0 })
        );
        assert_eq!(cost["daily_left_usd"], 2.0);
        let days = pick_each(&m.json("report north")["days"], "day delivered");
        assert_eq!(list(&days).len(), 14);
        assert_eq!(
            list(&days).iter().filter(|day| day[1] != 0).cloned().collect::<Value>(),
            json!([["2026-02-25", 1], ["2026-03-09", 1], ["2026-03-10", 1]])
        );
    }
}

#[test]
fn the_score_weighs_the_parts_that_are_known() {
    let m = Past::new();
    let good = "is_green = 1, stayed_in_scope = 1, has_tests = 1";
    // Everything is full.
    m.cycle("US-1", "03-01 08:00", 20, "delivered", &format!("{good}, estimate_minutes = 30"));
    // 1 + 9 × (3 + 2 + 2 + ½ + ½ + 1) / 10 = 9.1
    let slow = format!("{good}, was_reworked = 1, estimate_minutes = 10");
    m.cycle("US-2", "03-02 08:00", 15, "delivered", &slow);
    // 1 + 9 × 2 / 9 = 3, with no estimate.
    let red = r#"is_green = 0, stayed_in_scope = 1, has_tests = 0, alerts = '["leak"]'"#;
    m.cycle("US-3", "03-03 08:00", 5, "failed", red);
    // 1 + 9 × 1 / 4 = 3.25, from the outcome and cleanliness alone.
    m.cycle("US-3", "03-04 08:00", 5, "failed", "");
    m.cycle("US-3", "03-05 08:00", 0, "failed", RUNNING);

    let eval = m.json("report eval");
    assert_eq!(pick(&eval, "scores mean min trend"), json!([[10, 9, 3, 3], 6.25, 3, "down"]));
    assert_eq!(
        pick(
            &eval["hit_rates"],
            "outcome correctness scope_fidelity quality efficiency cleanliness"
        ),
        json!([0.5, 2.0 / 3.0, 1.0, 1.0 / 3.0, 0.5, 0.75])
    );
    assert_in_order(&m.ok("report eval"), &["↓", "correctness", "67%"]);
    let last_two = m.json("report eval 2");
    assert_eq!(pick(&last_two, "scores trend"), json!([[3, 3], null]));
    assert_eq!(last_two["hit_rates"]["efficiency"], Value::Null);
}

#[test]
fn a_part_that_stays_at_zero_is_raised_once_until_it_recovers() {
    let m = Past::new();
    let backlog = read(m.home.join("notes/BACKLOG.md"));
    let add = |day: u32, has_tests: bool| {
        m.cycle(
            "US-1",
            &format!("03-0{day} 08:00"),
            1,
            "delivered",
            &format!("has_tests = {has_tests}"),
        )
    };
    let signals = |options: &str| {
        let report = m.json(format!("report signals {options}"));
        pick_each(&report["signals"], "dimension kind streak new")
    };
    add(1, false);
    add(2, false);
    assert_eq!(signals(""), json!([]));
    add(3, false);
    assert_eq!(signals("--streak 4"), json!([]));
    assert_eq!(signals(""), json!([["quality", "FIX", 3, true]]));
    add(4, false);
    assert_eq!(signals(""), json!([["quality", "FIX", 4, false]]));
    add(5, true);
    assert_eq!(signals(""), json!([]));
    add(6, false);
    assert_eq!(signals("--streak 1"), json!([["quality", "FIX", 1, true]]));

    let drafts = read(text(&m.json("report signals")["drafts"]));
    assert_eq!(drafts.lines().count(), 2);
    assert!(drafts.lines().all(|draft| draft.contains("in local:notes#US-1, no test was added")));
    assert_eq!(read(m.home.join("notes/BACKLOG.md")), backlog);
}

#[test]
fn a_lost_lane_and_its_review_are_the_cost_of_its_own_builder() {
    let m = Past::new();
    let race = json!({"taken": 1, "lanes": [
        {"number": 0, "agent": "bob", "standing": "blocked"},
        {"number": 1, "agent": "ann", "standing": "won"},
    ]});
    let cycle = m.cycle("US-1", "03-09 08:00", 2, "delivered", &format!("race = '{race}'"));
    m.call(cycle, Some(8.0), "agent = 'bob', lane = 0");
    m.call(cycle, Some(4.0), "agent = 'cy', role = 'review', lane = 0");
    m.call(cycle, Some(2.0), "lane = 1");
    m.call(cycle, Some(1.0), "role = 'fix'");
    assert_eq!(
        pick_each(&m.json("report agents")["agents"], "agent merged races races_won cost_usd"),
        json!([["ann", 1, 1, 1, 3.0], ["bob", 0, 1, 0, 12.0]])
    );
    assert_in_order(&m.ok("report agents"), &["RACES WON", "1 of 1", "$3.00", "0 of 1", "$12.00"]);
}

#[test]
fn north_holds_a_fortnight_against_its_targets() {
    let m = Past::new();
    m.cycle("FIX-9", "02-24 23:00", 30, "failed", "class = 'unknown'");
    // Six attempts make a day count: 6 × 90 minutes.
    for (hour, reference) in ["US-1", "US-2", "US-3", "US-4", "FIX-1", "FIX-2"].iter().enumerate() {
        m.cycle(reference, &format!("03-02 0{hour}:00"), 90, "delivered", "");
    }
    assert_eq!(north(&m), json!([[9.0, false], [1.0, true], [0.5, true], [null, null]]));

    // Five do not, and neither an idle cycle nor an attended one is a sixth.
    for class in ["card", "card", "env", "harness", "unknown"] {
        m.cycle("US-5", "03-03 08:00", 60, "failed", &format!("class = '{class}'"));
    }
    m.cycle("US-5", "03-03 09:00", 60, "idle_no_work", "");
    m.cycle("FIX-3", "03-03 09:00", 60, "delivered", "mode = 'interactive'");
    let open = m.cycle("FIX-4", "03-04 08:00", 60, "published_pending_merge", "");
    m.cycle("US-6", "03-05 08:00", 0, "failed", RUNNING);
    m.cycle("US-7", "03-05 08:00", 60, "delivered", "level = 'local'");
    assert_eq!(north(&m), json!([[9.0, false], [7.0 / 13.0, false], [0.75, true], [1.0, false]]));

    m.amend("cycles", open, "outcome = 'delivered'");
    assert_eq!(north(&m), json!([[9.0, false], [8.0 / 14.0, false], [1.0, false], [1.0, false]]));
    let line = "autonomy 9.0h, delivery rate 57%, fix tax 1.00x, attribution errors 1";
    assert_mentions(&m.ok("status"), &[line]);
}

#[test]
fn agents_are_compared_on_their_own_work_and_best_routes_by_it() {
    let m = Past::new();
    for (agent, reference, minutes, outcome, facts, cost) in [
        ("ann", "A-1", 10, "failed", "passed_first_gate = 0", Some(1.0)),
        ("ann", "A-1", 20, "delivered", "passed_first_gate = 1", Some(2.0)),
        ("ann", "A-2", 30, "failed", "class = 'card'", None),
        ("bob", "B-1", 4, "delivered", "passed_first_gate = 1", None),
        ("bob", "B-2", 6, "delivered", "passed_first_gate = 1", None),
        ("bob", "B-3", 99, "failed", "class = 'env'", None),
    ] {
        let facts = format!("agent = '{agent}', {facts}");
        m.call(m.cycle(reference, "03-09 08:00", minutes, outcome, &facts), cost, "");
    }
    let columns = "agent cases merged_share first_try_share cost_per_merged_usd seconds_per_merged";
    assert_eq!(
        pick_each(&m.json("report agents")["agents"], columns),
        json!([["bob", 2, 1.0, 1.0, null, 300.0], ["ann", 2, 0.5, 0.5, 3.0, 3600.0]])
    );

    m.remove_env("LD_PRELOAD");
    crate::unattended::leave(&m);
    ["ann", "bob"].into_iter().for_each(|name| m.add_agent(name));
    for (strategy, reference, chosen) in [("best", "US-1", "bob"), ("first", "US-2", "ann")] {
        m.set(&format!("roles = {{ build = ['ann', 'bob'], strategy = '{strategy}' }}"));
        m.ok(format!("go --items {reference}"));
        assert_eq!(m.launches_of(format!("local:notes#{reference}"))[0].agent, chosen);
    }
}

#[test]
fn a_real_run_is_told_role_by_role() {
    let w = Workshop::new(&["US-1 Say hello"]);
    w.use_agent("claude");
    w.add_agent("second");
    w.set("roles.review = ['second']\nbuild = { profile = 'verified', review = 'auto', gates = ['true'] }");
    let result = |cost: Option<f64>| {
        let usage = json!({ "input_tokens": 500_000, "output_tokens": 1000 });
        json!({ "type": "result", "result": "Done.", "total_cost_usd": cost, "usage": usage })
    };
    w.script(&format!("{BUILD}; echo '{}'", result(Some(0.75))));
    w.script_for(Cue::Role("fix"), &format!("save mended; echo '{}'", result(Some(1.0))));
    let objection = finding("block", "high", "It lacks a test");
    w.script_for(
        Cue::Role("review"),
        &format!("if [ -f mended ]; then {SHIP}; else {objection}; fi"),
    );
    w.go(0);

    let cycle = &w.json("report roles 1")["cycles"][0];
    assert_eq!(
        pick_each(&cycle["roles"], "role agent"),
        json!([["build", "claude"], ["review", "second"], ["fix", "claude"], ["review", "second"]])
    );
    assert_eq!(pick(cycle, "outcome terminus"), json!(["delivered", "walked_full"]));
    assert_eq!(cycle["counted"], cycle["roles"][3]);
    assert_in_order(&w.ok("report roles 1"), &["block", "ship", "this verdict counted"]);

    let story = w.json("report story 1");
    assert_eq!(pick(&story, "cycles cost_usd calls unknown"), json!([1, 1.75, 4, 2]));
    assert_eq!(pick(&story["tokens"], "input output"), json!([1_000_000, 2000]));
    assert_mentions(
        &w.ok("report runs --detail 1"),
        &["building", "gating", "reviewing", "fixing"],
    );
    assert_eq!(north(&w)[1], json!([1.0, true]));
    assert_eq!(
        pick_each(&w.json("report agents")["agents"], "agent merged first_try_share"),
        json!([["claude", 1, 1.0]])
    );
}

#[test]
fn an_interactive_session_is_counted_from_its_transcript_each_message_once() {
    let m = Machine::new();
    m.use_agent("claude");
    m.set("agents.claude.prices = { input = 2, output = 10, cache_write = 4, cache_read = 1 }");
    let shop = m.project("shop");
    m.trust(&shop.clone);
    let issue = shop.issue("Add a basket");
    let launch = m.started(&issue);
    let conversation = launch.option("--session-id").unwrap();
    let transcript = m.home.join(format!(".claude/projects/-shop/{conversation}.jsonl"));
    let message = |id: &str, output: u32| {
        let usage = json!({
            "input_tokens": 250_000, "cache_creation_input_tokens": 125_000,
            "cache_read_input_tokens": 500_000, "output_tokens": output,
        });
        format!(
            "{}\n",
            json!({ "type": "assistant", "message": { "id": id, "model": "big", "usage": usage } })
        )
    };
    let reading = || {
        let story = m.json(format!("report story {issue}"));
        json!([
            story["cycles"],
            story["tokens"]["input"],
            story["tokens"]["output"],
            story["cost_usd"]
        ])
    };
    assert_eq!(reading(), json!([1, null, null, null]));

    // Each message costs $1.50 and its output. The first spans two lines, and the last is half written.
    let mut lines = message("a", 1) + &message("a", 50_000) + &message("b", 50_000);
    write(&transcript, format!("{lines}{}", &message("c", 100_000)[..90]));
    write(transcript.with_file_name("another.jsonl"), message("z", 7));
    assert_eq!(reading(), json!([1, 500_000, 100_000, 4.0]));
    m.ok(format!("cancel {issue} --yes"));
    m.reach(&issue, "interrupted");
    assert_eq!(reading(), json!([1, 500_000, 100_000, 4.0]));

    m.ok(format!("resume {issue}"));
    lines += &message("c", 100_000);
    write(&transcript, &lines);
    assert_eq!(reading(), json!([1, 750_000, 200_000, 6.5]));
    // The agent's own figure beats the prices.
    write(&transcript, lines + r#"{"type":"cost-state","totalCostUSD":7.25}"#);
    m.nth_launch(2).finish();
    let item = m.reach(&issue, "awaiting_review");
    std::fs::remove_file(&transcript).unwrap();
    assert_eq!(reading(), json!([1, 750_000, 200_000, 7.25]));
    assert_eq!(costs(&m.json("report cost --by model")), json!({ "big": 7.25 }));

    assert_eq!(north(&m)[1][0], Value::Null, "it is neither delivered nor failed yet");
    commit(&item.worktree(), &[("basket.rs", "")]);
    git(&shop.folder, &["fetch", shop.clone.to_str().unwrap(), &format!("{0}:{0}", item.branch())]);
    shop.pull_request(item.branch(), "Closes #1").merge();
    m.reach(&issue, "done");
    assert_eq!(north(&m)[1][0], 1.0);
    let story = m.json(format!("report story {issue}"));
    assert_eq!(pick_each(&story["pull_requests"], "number state"), json!([[2, "merged"]]));
}
