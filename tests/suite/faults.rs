//! When the disk, the database, the clock or the binaries change underfoot, no work is harmed.

use std::fs;
use std::path::PathBuf;

use rusqlite::Connection;

use crate::support::cli::{Cli, Job, binary};
use crate::support::files::{set_mode, tree};
use crate::support::machine::system_program;
use crate::support::*;

/// Leaves a commit and an uncommitted file, and prints a line whenever the test asks.
const AGENT: &str = r#"save basket.rs; echo draft >draft.txt
    until [ -e "$account/finish" ]; do
        [ ! -e ~/speak ] || { seq 5000; rm ~/speak; }
        sleep 0.1
    done"#;

/// An agent in the middle of its work.
fn at_work(m: &Machine) -> (Project, Issue, Launch) {
    m.script(AGENT);
    let shop = m.project("shop");
    let issue = shop.issue("Add a basket");
    let launch = m.started(&issue);
    launch.wrote("draft.txt");
    (shop, issue, launch)
}

#[track_caller]
fn assert_unharmed(launch: &Launch) {
    assert_eq!(git(&launch.folder, &["log", "-1", "--format=%s"]), "Save basket.rs");
    assert_eq!(git(&launch.folder, &["status", "--porcelain"]), "?? draft.txt");
}

fn finish(launch: &Launch) {
    let wrapper = launch.wrapper();
    launch.finish();
    wrapper.wait_until_gone();
}

fn database(m: &Machine) -> PathBuf {
    m.state.join("state.db")
}

fn system(m: &Machine, program: &str) -> Cli {
    Cli::from(m.command(system_program(program).unwrap()))
}

/// A small disk under `state_dir`, in a mount namespace of its own.
struct SmallDisk<'a> {
    m: &'a Machine,
    holder: Job,
}

impl SmallDisk<'_> {
    fn under(m: &Machine) -> SmallDisk<'_> {
        let script = r#"cp -a "$2" ~/seed && "$1" -t tmpfs -o size=4m,mode=700 small "$2" &&
            cp -a ~/seed/. "$2" && echo mounted && exec sleep 600"#;
        let mut holder = system(m, "unshare");
        holder.command.args(["--map-root-user", "--mount", "sh", "-c", script, "sh"]);
        let holder = holder.arg(system_program("mount").unwrap()).arg(&m.state).spawn();
        eventually("a tmpfs is mounted", || !holder.said_so_far().is_empty());
        assert_eq!(holder.said_so_far(), "mounted\n");
        SmallDisk { m, holder }
    }

    fn enter(&self) -> Cli {
        let mut cli =
            system(self.m, "nsenter").arg(format!("--target={}", self.holder.process().0));
        cli.command.args(["--user", "--mount", "--preserve-credentials"]);
        cli
    }

    fn cli(&self, words: &str) -> Cli {
        words.split(' ').fold(self.enter().arg(binary("robot-army")), Cli::arg)
    }

    fn state_of(&self, issue: &Issue) -> String {
        text(&self.cli(&format!("show {issue} --json")).exits(0).json()["state"]).into()
    }

    fn filler(&self) -> PathBuf {
        format!("/proc/{}/root{}/filler", self.holder.process().0, self.m.state.display()).into()
    }

    fn fill_leaving(&self, bytes: u64) {
        let error = fs::write(self.filler(), vec![0; 5 << 20]).unwrap_err();
        assert_eq!(error.kind(), std::io::ErrorKind::StorageFull);
        let filler = fs::File::options().write(true).open(self.filler()).unwrap();
        filler.set_len(filler.metadata().unwrap().len() - bytes).unwrap();
    }

    fn make_room(&self) {
        fs::remove_file(self.filler()).unwrap();
    }
}

#[test]
fn a_full_disk_is_named_and_the_agent_works_on() {
    let m = Machine::new();
    m.script(AGENT);
    m.set("dispatch.default_repo_max_sessions = 2");
    let shop = m.project("shop");
    let (first, disk) = (shop.issue("Add a basket"), SmallDisk::under(&m));
    disk.cli("run --once").exits(0);
    let launch = m.nth_launch(1);
    launch.wrote("draft.txt");

    disk.fill_leaving(0);
    write(m.home.join("speak"), "");
    eventually("the agent has printed", || !m.home.join("speak").exists());
    let second = shop.issue("Add a till");
    assert_mentions(&disk.cli("run --once").exits(1).said(), &["full", "make room"]);

    disk.make_room();
    disk.cli("run --once").exits(0);
    assert_eq!([disk.state_of(&first), disk.state_of(&second)], ["active", "active"]);
    finish(&launch);
    disk.cli("reconcile").exits(0);
    assert_eq!(disk.state_of(&first), "awaiting_review");
    assert_unharmed(&launch);
}

#[test]
fn an_exit_on_a_full_disk_is_recorded_once_there_is_room() {
    let m = Machine::new();
    m.script(AGENT);
    let (issue, disk) = (m.project("shop").issue("Add a basket"), SmallDisk::under(&m));
    disk.cli("run --once").exits(0);
    let launch = m.nth_launch(1);
    let wrapper = launch.wrapper();

    disk.fill_leaving(0);
    let exits = disk.filler().with_file_name("spool/exits");
    let last_change = || fs::metadata(&exits).and_then(|folder| folder.modified()).ok();
    let before = last_change();
    launch.finish();
    eventually("the wrapper tries to write", || last_change() != before);
    let first_try = last_change();
    eventually("it tries again", || last_change() != first_try);

    disk.make_room();
    wrapper.wait_until_gone();
    disk.cli("reconcile").exits(0);
    assert_eq!(disk.state_of(&issue), "awaiting_review");
}

#[test]
fn wherever_the_disk_runs_out_an_issue_is_never_started_twice() {
    let m = Machine::new();
    // A wrapper that can write nothing at all is waited for this long.
    m.set("daemon.confirm_timeout_seconds = 10");
    let (issue, disk) = (m.project("shop").issue("Add a basket"), SmallDisk::under(&m));
    let mut failures = 0;
    for pages in (0..).step_by(4) {
        disk.fill_leaving(pages * 4096);
        let round = disk.cli("run --once").output();
        disk.make_room();
        match round.code {
            Some(0) => break,
            code => assert_eq!(code, Some(1), "{}", round.said()),
        }
        failures += 1;
    }
    assert!(failures > 2, "the disk was never too full");

    eventually("the issue starts with no verb", || {
        disk.cli("run --once").exits(0);
        disk.state_of(&issue) == "active"
    });
    assert!(m.launches().len() <= 1);
    eventually("exactly one agent is at work", || {
        m.launches().iter().filter(|launch| launch.process.is_alive()).count() == 1
    });
    assert_omits(&disk.cli("doctor").output().said(), &["damaged"]);
}

#[test]
fn a_read_only_state_folder_is_named_and_nothing_is_lost() {
    let m = Machine::new();
    let (_, issue, launch) = at_work(&m);
    let set_modes = |file, folder| {
        for path in tree(&m.state).iter().chain([&m.state]) {
            set_mode(path, if path.is_dir() { folder } else { file });
        }
    };
    set_modes(0o400, 0o500);
    // In a user namespace of its own, even root is bound by a file's mode.
    let refusals = ["poll", "dispatch", "reconcile", "cleanup", "pause"].map(|verb| {
        system(&m, "unshare").arg("--user").arg(binary("robot-army")).arg(verb).output()
    });
    set_modes(0o600, 0o700);
    for refusal in refusals {
        assert_eq!(refusal.code, Some(1), "{}", refusal.said());
        assert_mentions(&refusal.said(), &["state_dir", "permissions"]);
    }

    finish(&launch);
    m.reach(&issue, "awaiting_review");
    assert_unharmed(&launch);
}

#[test]
fn a_state_folder_deleted_under_an_agent_starts_no_second_one() {
    let m = Machine::new();
    let (shop, issue, launch) = at_work(&m);
    fs::remove_dir_all(&m.state).unwrap();
    m.tick();
    m.approve(&shop.key);

    assert_mentions(m.reach(&issue, "failed").failure(), &["no record", "robot-army retry"]);
    assert!(launch.process.is_alive());
    finish(&launch);
    m.settle();
    assert_eq!(m.launches().len(), 1);
    assert_unharmed(&launch);
}

#[test]
fn with_the_database_lost_any_trace_of_earlier_work_waits_for_a_person() {
    for trace in ["worktree", "branch", "pushed branch"] {
        let m = Machine::new();
        let (shop, issue, launch) = at_work(&m);
        let branch = m.item(&issue).branch().to_owned();
        finish(&launch);
        m.reach(&issue, "awaiting_review");
        if trace != "worktree" {
            git(&shop.clone, &["worktree", "remove", "--force", launch.folder.to_str().unwrap()]);
        }
        if trace == "pushed branch" {
            system(&m, "git")
                .arg("-C")
                .arg(&shop.clone)
                .arg("push")
                .arg("origin")
                .arg(&branch)
                .exits(0);
            git(&shop.clone, &["branch", "-D", &branch]);
        }
        fs::remove_file(database(&m)).unwrap();
        issue.rename(github::USER, "Another title, and so another slug");
        m.approve(&shop.key);

        m.tick();
        assert_eq!(m.standing(&issue), "failed", "{trace}");
        m.settle();
        assert_eq!(m.launches().len(), 1, "{trace}");
        m.script("work");
        m.ok(format!("retry {issue}"));
        m.reach(&issue, "active");
        assert!(trace == "pushed branch" || m.nth_launch(2).folder.join("basket.rs").exists());
    }
}

/// Every kind of command fails in this way, and leaves the file as it is.
#[track_caller]
fn assert_refuses_the_database(m: &Machine, code: i32, advice: &[&str]) {
    let before = fs::read(database(m)).unwrap();
    for words in ["status", "run --once", "gc", "abandon 1"] {
        assert_mentions(&m.cli(words).exits(code).said(), advice);
    }
    assert_mentions(&m.cli("doctor").exits(4).said(), &["state.db"]);
    assert!(fs::read(database(m)).unwrap() == before, "state.db was changed");
}

#[test]
fn a_corrupt_database_is_named_and_left_as_it_is() {
    let m = Machine::new();
    let (_, issue, launch) = at_work(&m);
    finish(&launch);
    let whole = fs::read(database(&m)).unwrap();
    let scribbled = [&whole[..4096], &vec![0xa5; whole.len() - 4096]].concat();
    for damaged in [&b"This is no database. ".repeat(99), &whole[..6000], &scribbled] {
        write(database(&m), damaged);
        assert_refuses_the_database(&m, 1, &["state.db is damaged", "restore a backup"]);
    }

    write(database(&m), whole);
    m.reach(&issue, "awaiting_review");
    assert_unharmed(&launch);
}

#[test]
fn a_newer_database_asks_for_an_upgrade() {
    let m = Machine::new();
    m.project("shop");
    Connection::open(database(&m)).unwrap().pragma_update(None, "user_version", 999).unwrap();
    assert_refuses_the_database(&m, 3, &["newer robot-army", "Upgrade"]);
}

#[test]
fn the_python_robot_armys_database_is_recognised_and_never_overwritten() {
    for version in [0, 1, 14] {
        let m = Machine::new();
        fs::create_dir_all(&m.state).unwrap();
        let theirs = format!(
            "PRAGMA journal_mode = WAL; PRAGMA user_version = {version};
             CREATE TABLE repos (repo_key TEXT PRIMARY KEY);
             CREATE TABLE work_items (id INTEGER PRIMARY KEY, state TEXT);
             INSERT INTO work_items VALUES (1, 'active')"
        );
        Connection::open(database(&m)).unwrap().execute_batch(&theirs).unwrap();
        assert_refuses_the_database(&m, 3, &["Python", "state.db.python"]);

        fs::rename(database(&m), m.state.join("state.db.python")).unwrap();
        m.started(m.project("shop").issue("Fix it"));
    }
}

#[test]
fn a_clock_that_jumps_either_way_ends_no_session_and_loses_no_record() {
    let m = Machine::new();
    let (_, issue, launch) = at_work(&m);
    for offset in ["+400d", "-400d"] {
        m.set_clock(offset);
        m.settle();
        m.ok("gc");
        assert_eq!(m.standing(&issue), "active", "{offset}");
        assert!(launch.process.is_alive());
    }
    finish(&launch);
    m.reach(&issue, "awaiting_review");
    assert_unharmed(&launch);
    assert_eq!(m.launches().len(), 1);
    let changes = m.records("state.work_item");
    assert!(changes.iter().any(|change| change["detail"]["to"] == "awaiting_review"));
}

#[test]
fn a_wait_that_began_under_a_fast_clock_does_not_outlast_it() {
    let m = Machine::new();
    let issue = m.project("shop").issue("Fix it");
    m.ok("poll");
    m.set_clock("+400d");
    m.github.fail(github::GIT, Fault::status(503));
    m.try_tick();
    assert_eq!(m.standing(&issue), "unreachable");
    let limited = http::Response::error(429, "Slow down").with("Retry-After", 60);
    m.github.fail(github::API, Fault::Answer(limited));
    assert_mentions(&m.cli("poll").output().said(), &["rate limit"]);

    m.github.heal();
    m.set_clock("+0d");
    m.reach(&issue, "active");
}

#[test]
fn a_heartbeat_from_the_future_is_no_sign_of_health() {
    let m = Machine::new();
    m.set_clock("+400d");
    m.tick();
    m.ok("health");
    m.set_clock("+0d");
    assert_mentions(&m.cli("health").exits(4).said(), &["clock"]);
    m.tick();
    m.ok("health");
}

#[test]
fn upgrading_the_binaries_under_a_running_session_loses_nothing() {
    let m = Machine::new();
    let installed = m.path("installed");
    // As a package manager does it: the old files are unlinked, and are missing for a moment.
    let install = || {
        let mut install = system(&m, "install").arg("-Dt").arg(&installed);
        let sources = tree(concat!(env!("CARGO_MANIFEST_DIR"), "/bin").as_ref());
        let names = sources.iter().map(|source| source.file_stem().unwrap().to_str().unwrap());
        install.command.args(names.map(binary));
        install.exits(0);
    };
    install();
    m.set("daemon = { tick_seconds = 1, poll_seconds = 1 }");
    m.script(AGENT);
    let shop = m.project("shop");
    let (first, second) = (shop.issue("Add a basket"), shop.issue("Add a till"));
    let run = Cli::from(m.command(installed.join("robot-army"))).arg("run").spawn();
    let launch = m.nth_launch(1);
    launch.wrote("draft.txt");

    fs::remove_dir_all(&installed).unwrap();
    eventually("a pass is missed", || run.said_so_far().contains("install again"));
    install();
    launch.finish();

    eventually("the next issue starts", || m.standing(&second) == "active");
    let item = m.item(&first);
    assert_eq!((item.standing(), &item.sessions()[0]["exit_code"]), ("awaiting_review", &json!(0)));
    assert_eq!(m.launches_of(&first).len(), 1);
    assert_unharmed(&launch);
    run.interrupt();
    run.exits(0);
}
