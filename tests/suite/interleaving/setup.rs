//! The machine and the clone that a seed begins with.

use std::os::unix::fs::symlink;
use std::path::PathBuf;

use fastrand::Rng;

use crate::support::machine::system_program;
use crate::support::*;

pub const BASE: &str = "main";
pub const BACKLOG: &str = "BACKLOG.md";

/// The gate fails while this file exists, and it looks at nothing else.
pub const BROKEN: &str = "broken";

/// A folder that the clone ignores by a rule that ends in a slash, which does not match a link.
pub const LINKED: &str = "deps";

/// A file that is untracked in the clone, and that no rule ignores.
pub const COPIED: &str = "settings.local";

/// The rows that the backlog begins with.
const ROWS: usize = 16;

/// The choices that hold for a whole seed.
#[derive(Debug)]
pub struct Setup {
    max_sessions: usize,
    strikes: usize,
    brings_files: bool,
    cleans_up_unasked: bool,
    profile: &'static str,
}

impl Setup {
    pub fn choose(random: &mut Rng) -> Setup {
        Setup {
            max_sessions: random.usize(1..=4).min(3),
            strikes: random.usize(1..=2),
            brings_files: random.bool(),
            cleans_up_unasked: random.bool(),
            profile: if random.bool() { "verified" } else { "standard" },
        }
    }

    /// Configures the machine, and returns its onboarded clone.
    pub fn apply(&self, m: &Machine) -> PathBuf {
        install_stand_ins(m);
        let Setup { max_sessions, strikes, brings_files, cleans_up_unasked, profile } = self;
        m.set(&format!(
            "worker.mode = 'unattended'
             build.profile = '{profile}'
             build.review = 'self'
             build.gates = ['gate']
             build.strikes = {strikes}
             daemon.max_concurrent_sessions = 3
             dispatch.default_repo_max_sessions = {max_sessions}
             cleanup.on_issue_close = {cleans_up_unasked}"
        ));
        if *brings_files {
            m.set(&format!(
                "hooks.post_create = [{{ link = '{LINKED}' }}, {{ copy = '{COPIED}' }}]"
            ));
        }
        let rows: Vec<String> = (1..=ROWS).map(|row| format!("US-{row} Task {row}")).collect();
        let rows: Vec<&str> = rows.iter().map(String::as_str).collect();
        let clone = m.notes_with(&[
            (BACKLOG, &todo(&rows)),
            (".gitignore", &format!("{LINKED}/\n")),
            ("a.txt", "The first file.\n"),
            ("b.txt", "The second file.\n"),
            ("c.txt", "The third file.\n"),
        ]);
        // A rebase and a bisect need some history.
        commit(&clone, &[("d.txt", "The fourth file.\n")]);
        commit(&clone, &[("e.txt", "The fifth file.\n")]);
        write(clone.join(LINKED).join("library"), "Installed by the user.\n");
        write(clone.join(COPIED), "The user's own settings.\n");
        m.ok("poll");
        clone
    }
}

fn install_stand_ins(m: &Machine) {
    symlink(system_program("git").unwrap(), m.bin.join("real-git")).unwrap();
    for name in ["scripted", "gate", "smudge", "wrapped-git"] {
        m.install(name, include_str!("stand-in.sh"));
    }
    write(m.path("stage/passed"), "");
    write(m.path("stage/exit-code"), "0\n");
    // No file has this filter until a trap is set.
    let config = m.home.join(".gitconfig");
    write(&config, read(&config) + "[filter \"trap\"]\nsmudge = smudge\n");
}
