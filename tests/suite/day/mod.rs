//! The verbs of an ordinary day, and whether what they say is true.

mod figures;
mod learning;
mod steering;

use crate::support::*;
use crate::unattended::{BUILD, Workshop, finding, leave};

/// Each of these rows has failed its gate.
fn failed(rows: &[&str]) -> Workshop {
    let w = Workshop::new(rows);
    w.set("build = { gates = ['test -e mended'], strikes = 1, repair_rounds = 1 }");
    w.script_for(Cue::Role("fix"), "save fix.txt $$");
    w.go(4);
    w
}
