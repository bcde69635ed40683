//! The config, the pause and a reboot.

use std::fs;

use super::*;

#[test]
fn a_config_that_breaks_under_run_is_told_once_and_work_goes_on_when_it_is_mended() {
    let m = Machine::new();
    let webhook = m.webhook();
    m.set("notifications.events = ['failure']");
    m.set("daemon.tick_seconds = 1");
    let shop = m.project("shop");
    let run = m.cli("run").spawn();
    eventually("it has begun", || !m.records("daemon.start").is_empty());
    let good = read(&m.config_file);
    fs::write(&m.config_file, format!("{good}\n[no_such_section]\n")).unwrap();
    eventually("it says so", || run.said_so_far().contains("no pass is run"));
    assert_mentions(text(&webhook.messages()[0]["detail"]), &["no_such_section"]);

    let issue = shop.issue("Fix it");
    fs::write(&m.config_file, good).unwrap();
    assert_eq!(m.nth_launch(1).item(), issue.to_string());
    assert_eq!((m.records("daemon.config").len(), webhook.kinds().len()), (1, 1));
}

#[test]
fn health_and_doctor_name_a_pause() {
    let m = Machine::new();
    m.tick();
    m.ok("pause");
    for verb in ["health", "doctor"] {
        assert_mentions(&m.cli(verb).output().stdout, &["paused", "robot-army unpause"]);
    }
}

#[test]
fn after_a_reboot_status_says_how_to_take_the_work_up() {
    let m = Machine::new();
    m.set_clock("+0");
    m.started(m.project("shop").issue("Fix it"));
    m.set_clock("+1h");
    assert_omits(&m.ok("status"), &["resume --all"]);
    m.lose_power();
    assert_mentions(&m.ok("status"), &["still listed as running: 1", "resume --all"]);
}
