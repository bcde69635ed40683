//! Unattended work loses nothing, and delivers nothing but the work.

mod blocked;
mod delivered;
mod kept;
mod signing;
mod stash;
mod submodules;

use std::path::Path;

use crate::support::*;
use crate::unattended::{BUILD, Workshop};

/// One row, on a base that has this file too.
fn workshop_with(path: &str, content: &str) -> Workshop {
    let w = Workshop::new(&["US-1 A"]);
    commit(&w.clone, &[(path, content)]);
    w
}

/// Runs a shell script as the machine's user.
#[track_caller]
fn shell(m: &Machine, folder: &Path, script: &str) {
    let output = m.command("sh").args(["-ec", script]).current_dir(folder).output().unwrap();
    assert!(output.status.success(), "{script}: {}", String::from_utf8_lossy(&output.stderr));
}

/// Whether some commit that `revision` selects adds or removes this text.
fn has_text(clone: &Path, revision: &str, text: &str) -> bool {
    !git(clone, &["log", revision, "-m", "--format=%H", &format!("-S{text}")]).is_empty()
}

#[track_caller]
fn assert_kept_and_not_delivered(w: &Workshop, text: &str) {
    assert!(has_text(&w.clone, "--all", text), "{text} is lost");
    assert!(!has_text(&w.clone, "main", text), "{text} is on the base");
}

fn on_base(w: &Workshop, path: &str) -> String {
    git(&w.clone, &["show", &format!("main:{path}")])
}

/// Runs `go`, which must leave the one item waiting for the user, for a reason with these words.
#[track_caller]
fn assert_go_is_blocked(w: &Workshop, words: &[&str]) {
    assert!(w.merges("").is_empty());
    (0..3).for_each(|_| w.tick());
    let item = w.story("US-1");
    assert_eq!((item.standing(), item.sessions().len()), ("delivery_blocked", 1));
    let status = w.ok("status");
    assert_mentions(status.split_once("Needs you").unwrap().1, words);
}

#[track_caller]
fn await_merge(w: &Workshop) {
    w.reach("local:notes#US-1", "done");
    w.run_down();
}

/// Lets the user act while the builder, which then runs `script`, is at work.
fn while_building(w: &Workshop, script: &str, act: impl FnOnce()) {
    w.script(&format!("( work ); {script}"));
    w.tick_until("the builder starts", || !w.launches().is_empty());
    act();
    w.nth_launch(1).finish();
}
