//! The reports, behind a long history of cycles.

use crate::figure::Figure;
use crate::history::copy;
use crate::measure::{race_commands, run};
use crate::support::*;
use crate::unattended::workshop;

const REPORTS: [&str; 8] =
    ["runs", "story 1", "cost", "roles 1", "eval", "signals", "north", "agents"];

/// The cycles are spread over the last year and over 10,000 items, however many there are.
fn with_cycles(count: u32) -> Machine {
    let m = workshop(1);
    m.set("cleanup.on_issue_close = true");
    m.ok("go");
    m.tick();
    let database = m.database();
    let back = |column: &str| format!("{column} - n * 365 * 86400000 / {count}");
    let (started, ended) = (back("started_at"), back("ended_at"));
    let item =
        [("id", "n"), ("reference", "'US-' || n"), ("changed_at", "changed_at - n * 3600000")];
    copy(&database, "work_items", 10_000, &item);
    let both = [
        ("id", "n"),
        ("item_id", "n % 10000 + 1"),
        ("agent", "'agent-' || (n % 3)"),
        ("started_at", &started),
    ];
    let cycle = [("reference", "'US-' || (n % 10000 + 1)"), ("ended_at", &ended)];
    copy(&database, "cycles", count, &[&both[..], &cycle].concat());
    copy(
        &database,
        "calls",
        count,
        &[&both[..], &[("cycle_id", "n"), ("cost_usd", "0.25")]].concat(),
    );
    assert_eq!(m.json("report story 3")["cycles"], count / 10_000);
    m
}

pub fn over_many_cycles() -> Vec<Figure> {
    let sides = [100_000, 10_000].map(with_cycles);
    let figure = |verb: &str, rounds, most| {
        let mut commands = sides.each_ref().map(|m| m.release(&format!("robot-army {verb}")));
        assert!(commands.iter_mut().all(|command| !run(command).is_empty()));
        Figure::ratio(
            format!("{verb}: 100,000 cycles / 10,000"),
            race_commands(rounds, commands),
            most,
        )
    };
    let reports = REPORTS.map(|report| figure(&format!("report {report}"), 9, 12.0));
    reports.into_iter().chain([figure("status", 51, 2.0)]).collect()
}
