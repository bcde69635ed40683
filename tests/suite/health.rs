//! `health` tells the ways of being unwell apart.

use crate::support::cli::Job;
use crate::support::*;

#[track_caller]
fn await_verdict(m: &Machine, verdict: &str) {
    let code = if verdict == "ok" { 0 } else { 4 };
    eventually(&format!("health says {verdict}"), || {
        let output = m.cli("health --json").output();
        output.json()["verdict"] == verdict && output.code == Some(code)
    });
}

fn healthy_run(m: &Machine) -> Job {
    m.set("daemon.tick_seconds = 1");
    let run = m.cli("run").spawn();
    await_verdict(m, "ok");
    run
}

#[test]
fn before_any_pass_it_has_never_started() {
    assert_mentions(&Machine::new().cli("health").exits(4).stdout, &["never"]);
}

#[test]
fn a_run_that_lives_but_does_not_tick_is_hung() {
    let m = Machine::new();
    let run = healthy_run(&m);
    m.set("health.max_age_seconds = 2");
    run.process().signal(Signal::SIGSTOP);
    await_verdict(&m, "hung");
    run.process().signal(Signal::SIGCONT);
    await_verdict(&m, "ok");
}

#[test]
fn a_pass_that_never_ends_is_hung_though_the_run_ticks_on() {
    let m = Machine::new();
    m.project("shop");
    m.set("github.timeout_seconds = 3600\ndaemon.poll_seconds = 1");
    let _run = healthy_run(&m);
    m.set("health.max_age_seconds = 2");
    m.github.fail(github::API, Fault::Stall);
    await_verdict(&m, "hung");
}

#[test]
fn under_timers_it_is_ok_until_the_passes_stop_coming() {
    let m = Machine::new();
    for pass in ["poll", "reconcile", "dispatch", "cleanup"] {
        m.ok(pass);
    }
    m.ok("health");
    m.set("health.max_age_seconds = 1");
    await_verdict(&m, "stale");
}

#[test]
fn a_heartbeat_that_cannot_be_read_is_unreadable() {
    let m = Machine::new();
    write(m.state.join("heartbeat.json"), "{ torn");
    await_verdict(&m, "unreadable");
}

#[test]
fn notify_tells_every_channel_when_all_is_not_well_and_only_then() {
    let m = Machine::new();
    let (webhook, pushover) = (m.webhook(), m.pushover());
    let run = healthy_run(&m);
    m.ok("health --notify");
    run.process().kill();
    await_verdict(&m, "died");
    assert!(webhook.requests("*").is_empty());

    m.cli("health --notify").exits(4);
    assert_mentions(&webhook.messages()[0].to_string(), &["died"]);
    assert_eq!(pushover.accepted().len(), 1);
}

#[test]
fn a_channel_that_is_down_keeps_word_from_no_other() {
    let m = Machine::new();
    let (webhook, ntfy) = (m.webhook(), m.ntfy());
    webhook.fail("*", Fault::status(503));
    m.cli("health --notify").exits(4);
    m.cli("health --notify").exits(4);
    assert_eq!(ntfy.accepted().len(), 2);
    webhook.heal();
    m.ok("drain");
    assert_eq!(webhook.kinds(), ["health"]);
}

#[test]
fn notify_names_an_error_in_the_config_to_every_channel() {
    let m = Machine::new();
    let (webhook, ntfy) = (m.webhook(), m.ntfy());
    let sound = read(&m.config_file);
    let mistakes = [
        ("[daemon]\ntick_secs = 1", "daemon.tick_secs"),
        ("[daemon]\neffect_level = 'all'", "daemon.effect_level"),
        ("[deamon]", "deamon"),
        ("[build]\ngates = 'make", "line 2"),
        ("[daemon", "line 1"),
    ];
    for (count, (mistake, named)) in mistakes.into_iter().enumerate() {
        write(&m.config_file, format!("{mistake}\n{sound}"));
        let without_notify = m.cli("health").output();
        let output = m.cli("health --notify").output();
        assert_eq!((output.code, output.stderr), (without_notify.code, without_notify.stderr));
        assert_mentions(text(&webhook.messages()[count]["detail"]), &["config.toml", named]);
        assert_mentions(text(&ntfy.messages()[count]["message"]), &[named]);
    }
}

#[test]
fn a_config_with_an_error_delivers_and_drops_nothing_of_the_outbox() {
    let m = Machine::new();
    let (webhook, ntfy) = (m.webhook(), m.ntfy());
    webhook.fail_times(1, "*", Fault::status(503));
    m.cli("health --notify").exits(4);
    let sound = read(&m.config_file);
    write(&m.config_file, sound.replace("webhook_url", "webhook_ulr"));
    m.refused("health --notify");
    assert_mentions(text(&ntfy.messages()[1]["message"]), &["webhook_ulr"]);

    write(&m.config_file, sound);
    m.ok("drain");
    assert_eq!(webhook.kinds(), ["health"]);
}

#[test]
fn a_run_that_is_killed_has_died_at_once_even_if_one_of_its_passes_outlives_it() {
    let m = Machine::new();
    m.project("shop");
    m.github.fail(github::API, Fault::Stall);
    let run = healthy_run(&m);
    m.github.await_request(github::API);
    run.process().kill();
    m.github.heal();
    eventually("its passes end", || m.processes().is_empty());
    assert_mentions(&m.cli("health").exits(4).stdout, &["died", "robot-army run"]);
}
