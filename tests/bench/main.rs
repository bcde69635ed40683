//! `make bench [CASE=name]`: each figure beside its peer's from the same run.
//!
//! Whatever is measured is a release binary. The two sides of a ratio take turns, so that a busy
//! machine slows both alike. robot-army-bench(7) describes each case.

#[path = "../support/mod.rs"]
mod support;

mod diff;
mod figure;
mod history;
mod log;
mod measure;
mod merging;
mod passes;
mod queue;
mod reports;
mod resident;
mod unattended;
mod usage;
mod views;

use std::process::ExitCode;

use figure::Figure;

type Case = fn() -> Vec<Figure>;

const CASES: &[(&str, Case)] = &[
    ("log", log::reading),
    ("views", views::over_finished_items),
    ("diff", diff::of_many_files),
    ("reports", reports::over_many_cycles),
    ("repositories", passes::over_many_repositories),
    ("queue", queue::idle_ticks),
    ("backlog", queue::go_over_many_rows),
    ("dispatch", passes::one_dispatch),
    ("unattended", unattended::twenty_items),
    ("sandbox", unattended::in_the_strict_sandbox),
    ("merging", merging::eight_items),
    ("sessions", resident::live_sessions),
    ("memory", resident::memory_over_time),
    ("build", measure::clean_build),
];

fn main() -> ExitCode {
    let (wanted, names): (Vec<String>, Vec<&str>) =
        (std::env::args().skip(1).collect(), CASES.iter().map(|(name, _)| *name).collect());
    if let Some(unknown) = wanted.iter().find(|name| !names.contains(&name.as_str())) {
        eprintln!("There is no case {unknown}. Choose from: {}", names.join(", "));
        return ExitCode::from(2);
    }
    println!("{}", figure::row(["", "ours", "peer", "ratio", "target", ""]));
    let mut missed = 0;
    for (name, case) in CASES {
        if wanted.is_empty() || wanted.iter().any(|wanted| wanted == name) {
            println!("{name}");
            for figure in case() {
                println!("{figure}");
                missed += u32::from(!figure.is_met());
            }
        }
    }
    println!("Targets missed: {missed}");
    ExitCode::from(u8::from(missed > 0))
}
