//! Each anomaly is raised once, resolves itself, and can be acknowledged.

use std::fs;

use crate::support::*;

#[track_caller]
fn assert_raised_once_until_mended(m: &Machine, kind: &str, mend: impl FnOnce()) {
    (0..3).for_each(|_| m.try_tick());
    assert_eq!(m.anomalies(), [kind]);
    mend();
    m.tick();
    assert!(m.anomalies().is_empty());
    assert_eq!([m.records("anomaly.raised").len(), m.records("anomaly.resolved").len()], [1, 1]);
}

#[test]
fn a_clone_that_has_gone() {
    let m = Machine::new();
    let shop = m.project("shop");
    shop.issue("Fix it");
    let moved = m.home.join("moved");
    fs::rename(&shop.clone, &moved).unwrap();
    assert_raised_once_until_mended(&m, "clone_path_missing", || {
        fs::rename(&moved, &shop.clone).unwrap()
    });
}

#[test]
fn a_clone_that_points_elsewhere() {
    let m = Machine::new();
    let shop = m.project("shop");
    shop.issue("Fix it");
    let point_at = |url: &str| drop(git(&shop.clone, &["remote", "set-url", "origin", url]));
    point_at(&shop.clone_url().replace("shop", "blog"));
    assert_raised_once_until_mended(&m, "clone_origin_changed", || point_at(&shop.clone_url()));
}

#[test]
fn a_worktree_that_no_item_claims() {
    let m = Machine::new();
    let shop = m.project("shop");
    let stray = m.home.join("worktrees/acme/shop/issue-99");
    git(&shop.clone, &["worktree", "add", stray.to_str().unwrap()]);
    git(&shop.clone, &["worktree", "add", "../the-users-own"]);
    assert_raised_once_until_mended(&m, "orphan_worktree", || {
        drop(m.cli("worktree remove").arg(&stray).exits(0))
    });
}

#[test]
fn a_worktree_whose_folder_has_gone() {
    let m = Machine::new();
    m.script("true");
    let item = m.reach(m.project("shop").issue("Fix it"), "awaiting_review");
    fs::remove_dir_all(item.worktree()).unwrap();
    assert_raised_once_until_mended(&m, "prunable_worktree", || drop(m.ok("worktree prune")));
}

#[test]
fn an_exit_record_that_cannot_be_read_is_set_aside_and_never_deleted() {
    let m = Machine::new();
    write(m.state.join("spool/exits/7.json"), "{ torn");
    assert_raised_once_until_mended(&m, "malformed_exit_record", || {
        let set_aside = m.state.join("spool/exits/rejected/7.json");
        assert_eq!(read(&set_aside), "{ torn");
        fs::remove_file(set_aside).unwrap();
    });
}

#[test]
fn an_acknowledged_anomaly_stays_quiet_while_its_cause_lasts() {
    let m = Machine::new();
    write(m.state.join("spool/exits/7.json"), "{ torn");
    m.try_tick();
    assert_mentions(&m.ok("status"), &["anomal"]);
    m.ok(format!("anomalies --acknowledge {}", m.json("anomalies")["anomalies"][0]["id"]));
    m.settle();
    assert!(m.anomalies().is_empty());
    m.refused("anomalies --acknowledge 99");
}

#[test]
fn an_acknowledged_anomaly_comes_back_when_its_content_changes() {
    let m = Machine::new();
    let clone = m.notes(&todo(&[]));
    let misspell = |status: &str| {
        commit(&clone, &[("BACKLOG.md", &todo(&["US-1 Fix it"]).replace("📋 Todo", status))]);
        m.tick();
    };
    misspell("Tood");
    m.ok(format!("anomalies --acknowledge {}", m.json("anomalies")["anomalies"][0]["id"]));
    m.ok("poll --all");
    assert!(m.anomalies().is_empty());

    misspell("Dnoe");
    assert_eq!(m.anomalies(), ["backlog_problem"]);
    assert_mentions(&m.ok("anomalies"), &["Dnoe"]);
}
