//! Unattended mode, with an agent that takes no time, against the git work that it must do.

use crate::figure::Figure;
use crate::measure::{race, run, time};
use crate::passes::source_files;
use crate::support::*;

const AGENT: &str = r#"echo done >"$RA_REF.txt" && git add -A && git commit -qm "Do $RA_REF""#;

/// One item after another, so the base never moves under one, and none is rebased.
const BY_HAND: &str = r#"for n in $(seq 20); do
    git worktree add -q -b "us-$n" "../by-hand/$n" main
    (
        cd "../by-hand/$n"
        RA_REF=US-$n instant
        git add -A
        git diff --name-only main
        git rebase -q main
        sed -i "/^| US-$n /s/📋 Todo/✅ Done/" BACKLOG.md
        git commit -qam "Mark US-$n done"
    )
    git merge -q --ff-only "us-$n"
done"#;

/// A machine with an unattended backlog of so many rows, in a clone of 300 files.
pub fn workshop(rows: usize) -> Machine {
    let m = Machine::offline();
    m.install("instant", AGENT);
    m.set(
        "agents.instant = { kind = 'command', command = ['instant'] }
         worker = { agent = 'instant', mode = 'unattended' }
         build = { profile = 'standard', review = 'off' }",
    );
    let rows: Vec<String> = (1..=rows).map(|n| format!("US-{n} Stock shelf {n}")).collect();
    let mut files = source_files();
    files.push(("BACKLOG.md".into(), todo(&rows.iter().map(String::as_str).collect::<Vec<_>>())));
    m.notes_with(
        &files.iter().map(|(path, text)| (path.as_str(), text.as_str())).collect::<Vec<_>>(),
    );
    m
}

pub fn twenty_items() -> Vec<Figure> {
    let with_slots = |slots: usize| {
        let times = race(3, |side| {
            let m = workshop(20);
            m.set(&format!("dispatch.default_repo_max_sessions = {slots}"));
            let mut command = if side == 0 { m.release("robot-army go") } else { m.shell(BY_HAND) };
            let taken = time(|| run(command.current_dir(m.home.join("notes"))));
            assert_eq!(read(m.home.join("notes/BACKLOG.md")).matches("✅ Done").count(), 20);
            taken
        });
        Figure::ratio(format!("go, 20 items, {slots} at a time / a shell script"), times, 2.0)
    };
    vec![with_slots(1), with_slots(4)]
}

pub fn in_the_strict_sandbox() -> Vec<Figure> {
    let times = race(3, |side| {
        let m = workshop(20);
        m.set(&format!("worker.sandbox = '{}'", ["strict", "checkout"][side]));
        let taken = time(|| run(m.release("robot-army go").current_dir(m.home.join("notes"))));
        assert_eq!(read(m.home.join("notes/BACKLOG.md")).matches("✅ Done").count(), 20);
        taken
    });
    vec![Figure::ratio("go, 20 items, strict / checkout", times, 1.3)]
}
