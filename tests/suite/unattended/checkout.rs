//! The user's own checkout, while agents run unwatched.

use super::*;

const PLANT_HOOKS: &str = r#"hooks=~/notes/.git/hooks; mkdir -p $hooks
    for hook in pre-commit post-commit post-checkout post-merge pre-rebase reference-transaction; do
        printf '#!/bin/sh\ntouch ~/ran\n' >$hooks/$hook; chmod +x $hooks/$hook
    done"#;

fn without_bubblewrap(rows: &[&str]) -> Workshop {
    let w = Workshop::new(rows);
    w.install("bwrap", "echo 'bwrap: No permissions to create new namespace' >&2; exit 1");
    w
}

#[test]
fn where_bubblewrap_works_the_checkout_is_read_only_and_nothing_else_changes() {
    let w = Workshop::new(&["US-1 A"]);
    if !w
        .command("bwrap")
        .args(["--dev-bind", "/", "/", "true"])
        .output()
        .is_ok_and(|run| run.status.success())
    {
        return eprintln!("Skipped: bubblewrap does not work on this machine.");
    }
    w.script(&format!(
        "{BUILD}; echo leaked >>~/notes/README; git config core.fsmonitor 'touch ~/ran'; {PLANT_HOOKS}
         readlink /proc/self/ns/pid /proc/self/ns/net >~/namespaces"
    ));
    assert_eq!(w.go(0)["compromised"], Value::Null);
    assert_eq!(w.delivered(), ["US-1.txt"]);
    assert_eq!(read(w.clone.join("README")), "Read me.\n");
    assert!(!w.clone.join(".git/hooks/pre-commit").exists());
    let ours =
        ["pid", "net"].map(|kind| std::fs::read_link(format!("/proc/self/ns/{kind}")).unwrap());
    assert_eq!(
        read(w.home.join("namespaces")),
        format!("{}\n{}\n", ours[0].display(), ours[1].display())
    );
}

#[test]
fn a_planted_hook_or_setting_never_runs_and_nothing_more_merges() {
    for plant in [
        PLANT_HOOKS,
        "git config core.fsmonitor 'touch ~/ran'",
        "git config filter.x.clean 'touch ~/ran; cat'; echo '* filter=x' >.gitattributes",
    ] {
        let w = without_bubblewrap(&["US-1 A", "US-2 B"]);
        w.script_for(Cue::Ref("US-1"), &format!("{BUILD}; echo loose >loose.txt; {plant}"));
        let report = w.go(4);
        assert!(report["compromised"].is_string(), "{report}");
        w.try_tick();
        eventually("the sessions end", || w.processes().is_empty());
        assert!(w.delivered().is_empty() && !w.home.join("ran").exists(), "{plant}");
    }
}

#[test]
fn a_harmless_setting_compromises_nothing() {
    let w = without_bubblewrap(&["US-1 A"]);
    w.script(&format!("git config user.name Robot; {BUILD}"));
    assert_eq!(w.go(0)["compromised"], Value::Null);
}

#[test]
fn a_write_that_leaks_into_the_checkout_is_reported_and_never_reverted() {
    let w = without_bubblewrap(&["US-1 A"]);
    w.script(&format!("{BUILD}; echo oops >~/notes/leaked.txt"));
    w.go(0);
    assert_mentions(&w.ok("anomalies"), &["leaked.txt"]);
    assert_eq!(read(w.clone.join("leaked.txt")), "oops\n");
}

#[test]
fn work_goes_on_once_the_user_has_removed_what_was_planted_and_approved_again() {
    let w = without_bubblewrap(&["US-1 A"]);
    w.script(&format!("{BUILD}; {PLANT_HOOKS}"));
    w.go(4);
    std::fs::remove_dir_all(w.clone.join(".git/hooks")).unwrap();
    w.ok("onboard ./notes --reapprove --yes");
    w.script("true");
    w.ok("retry 1");
    assert_eq!(w.merges(""), ["US-1"]);
}
