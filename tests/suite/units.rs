//! Running under systemd.

use std::path::PathBuf;
use std::process::Command;

use crate::support::files::tree;
use crate::support::*;

fn installed(m: &Machine) -> Vec<PathBuf> {
    tree(&m.home.join(".config/systemd/user"))
}

fn ending_in(m: &Machine, ending: &str) -> Vec<PathBuf> {
    installed(m).into_iter().filter(|unit| unit.extension().unwrap() == ending).collect()
}

#[test]
fn units_are_printed_and_are_written_only_on_request() {
    let m = Machine::new();
    let printed = m.ok("units");
    assert!(installed(&m).is_empty());
    m.ok("units --install");
    for unit in installed(&m) {
        assert_mentions(&printed, &[read(unit).trim()]);
    }
}

#[test]
fn each_pass_has_a_prompt_timer_and_a_service_that_cannot_hang_for_ever() {
    let m = Machine::new();
    m.ok("units --install");
    let timers = ending_in(&m, "timer");
    let names = format!("{timers:?}");
    assert_mentions(&names, &["poll", "dispatch", "reconcile", "cleanup"]);
    for timer in &timers {
        assert_mentions(&read(timer), &["AccuracySec=", "OnActiveSec="]);
        assert_mentions(&read(timer.with_extension("service")), &["TimeoutStartSec="]);
    }
    assert_eq!(ending_in(&m, "service").len(), timers.len() + 1, "and one runs them all");
}

#[test]
fn systemd_accepts_the_units_even_when_a_path_is_awkward() {
    let m = Machine::new();
    let config = m.home.join("100% \"my\" $config.toml");
    std::fs::copy(&m.config_file, &config).unwrap();
    m.cli("units --install --config").arg(config).exits(0);

    let mut verify = Command::new("systemd-analyze");
    verify.env("HOME", &m.home).env("XDG_RUNTIME_DIR", &m.runtime);
    let output =
        verify.args(["--user", "--man=no", "verify"]).args(installed(&m)).output().unwrap();
    let said = String::from_utf8_lossy(&output.stderr);
    assert!(output.status.success(), "{said}");
    assert_omits(&said, &["robot-army"]);
}

#[test]
fn services_get_a_path_that_holds_the_agent_and_no_token() {
    let m = Machine::new();
    m.ok("units --install");
    for service in ending_in(&m, "service").iter().map(read) {
        let path = service.lines().find(|line| line.contains("PATH=")).unwrap();
        assert_mentions(path, &[m.bin.to_str().unwrap()]);
        assert_omits(&service, &[github::TOKEN]);
    }
}

#[test]
fn under_a_unit_each_session_runs_in_a_scope_of_its_own() {
    for host in ["background", "tmux"] {
        let m = Machine::new();
        m.set(&format!("worker.host = '{host}'"));
        m.use_systemd(252);
        m.script("ulimit -n >~/limit");
        m.reach(m.project("shop").issue("Fix it"), "awaiting_review");
        assert_eq!(read(m.home.join("limit")), "777\n");
        assert_eq!(m.oom_policies(), ["continue"], "the host stays in its preparer's scope");
    }
}

#[test]
fn a_systemd_that_knows_no_oom_policy_for_scopes_still_gives_scopes() {
    let m = Machine::new();
    m.use_systemd(249);
    m.project("shop").issue("Fix it");
    m.oneshot("poll");
    m.oneshot("dispatch --no-wait");
    eventually("the item is active", || m.standing(1) == "active");
    assert_eq!(m.oom_policies(), ["stop"]);
}

#[test]
fn a_sync_of_records_outlives_the_oneshot_that_starts_it() {
    let m = Machine::new();
    m.use_systemd(252);
    let records = m.github.create("acme/records", "main", &[]);
    m.set(&format!("fleet.records_remote = '{}'", records.clone_url()));
    m.oneshot("reconcile");
    eventually("the records are pushed", || {
        git(&records.folder, &["log", "--all", "--stat"]).contains("status.md")
    });
}

#[test]
fn install_and_doctor_name_what_this_shell_has_and_a_unit_will_lack() {
    let m = Machine::new();
    m.use_agent("claude");
    m.set("build.gates = ['${TOOLCHAIN}/make -C $HOME']\ngithub.token_env = 'PAT'");
    m.set_env("PAT", github::TOKEN);
    let lacking = ["ANTHROPIC_BASE_URL", "NPM_TOKEN", "SSH_AUTH_SOCK", "TOOLCHAIN"];
    for name in lacking.iter().chain(&["EDITOR", "CODEX_HOME"]) {
        m.set_env(name, "private-value");
    }
    assert_omits(&m.ok("doctor"), &["systemd"]);

    m.set_lingering("no");
    for said in [m.ok("units --install"), m.ok("doctor")] {
        assert_mentions(&said, &lacking);
        assert_mentions(&said, &["PAT,", "robot-army/env", "loginctl enable-linger"]);
        assert_omits(&said, &["private-value", github::TOKEN, "EDITOR", "CODEX_HOME", " HOME"]);
    }

    m.set_lingering("yes");
    let file = m.config_file.with_file_name("env");
    let others = lacking.join("=\n") + "=\nALL_PROXY=\nNO_PROXY=\nGITHUB_TOKEN=\n";
    write(&file, format!("{others}export PAT=private-value\n"));
    for said in [m.ok("units --install"), m.ok("doctor")] {
        assert_in_order(&said, &["warning", "export", "PAT"]);
        assert_omits(&said, &["private-value", "will lack", "linger"]);
    }

    write(&file, format!("{others}PAT=private-value\n"));
    assert_omits(&m.ok("units --install"), &["warning"]);
    assert_mentions(&m.ok("doctor"), &["systemd: lingering is on"]);
}
