//! What each release left on its users' disks, kept under `tests/fixtures/VERSION`, must open whole.
//!
//! To add a release's: `cargo test --test suite record_this_release -- --ignored`, then write it
//! a `config.toml` that sets every key. Those that are there are never edited.

use std::fs;
use std::path::{Path, PathBuf};

use rusqlite::Connection;

use crate::support::cli::binary;
use crate::support::files::tree;
use crate::support::*;

const SOURCE: &str = env!("CARGO_MANIFEST_DIR");
/// Where a fixture's paths lead: no machine has anything there to find or harm.
const ROOT: &str = "/nonexistent";
/// Above any process id.
const PID: i32 = 1 << 23;

fn releases() -> Vec<PathBuf> {
    let folders = fs::read_dir(format!("{SOURCE}/tests/fixtures")).unwrap();
    let folders = folders.map(|entry| entry.unwrap().path());
    let releases: Vec<PathBuf> = folders.filter(|folder| !folder.ends_with("agents")).collect();
    assert!(!releases.is_empty());
    releases
}

fn copy(from: &Path, to: &Path) {
    for file in tree(from).iter().filter(|file| file.is_file()) {
        write(to.join(file.strip_prefix(from).unwrap()), fs::read(file).unwrap());
    }
}

/// A machine that was last used with this release.
fn upgraded_from(release: &Path) -> Machine {
    let m = Machine::new();
    copy(&release.join("state"), &m.state);
    m
}

/// A later release may add fields, but not lose or change one.
#[track_caller]
fn assert_keeps(now: &Value, then: &Value, place: &str) {
    match then {
        Value::Object(fields) => {
            for (name, then) in fields {
                assert_keeps(&now[name], then, &format!("{place}.{name}"));
            }
        }
        Value::Array(all) => {
            assert_eq!(list(now).len(), all.len(), "{place}");
            list(now).iter().zip(all).for_each(|(now, then)| assert_keeps(now, then, place));
        }
        _ => assert_eq!(now, then, "{place}"),
    }
}

fn words(database: &Connection, sql: &str) -> Vec<String> {
    let mut query = database.prepare(sql).unwrap();
    query.query_map([], |row| row.get(0)).unwrap().map(Result::unwrap).collect()
}

fn tables(database: &Connection) -> Vec<String> {
    words(database, "SELECT name FROM pragma_table_list WHERE strict")
}

#[test]
fn every_releases_database_gives_the_answers_that_it_gave_then() {
    for release in releases() {
        let m = upgraded_from(&release);
        m.set_clock("+400d");
        let answers: Value = serde_json::from_str(&read(release.join("answers.json"))).unwrap();
        for (question, then) in answers.as_object().unwrap() {
            assert_keeps(&m.json(question), then, question);
        }
        assert_omits(&m.cli("doctor").output().said(), &["damaged"]);
        m.ok("drain");
        assert!(!m.records("github.comment").is_empty(), "its unsent comment is tried");
    }
}

#[test]
fn every_releases_exit_record_ends_its_session() {
    for release in releases() {
        let m = upgraded_from(&release);
        m.cli("reconcile").output();
        let item = m.item("acme/shop#3");
        assert_eq!((item.standing(), &item.sessions()[0]["exit_code"]), ("failed", &json!(7)));
    }
}

#[test]
fn every_releases_log_is_read_to_the_last_line() {
    for release in releases() {
        let m = upgraded_from(&release);
        let stored: String = m.log_files().iter().map(read).collect();
        let shown = m.cli("log --json --include-simulated").exits(0);
        assert!(stored.lines().count() > 20);
        assert_eq!((shown.stdout, shown.stderr), (stored, String::new()));
    }
}

#[test]
fn every_releases_config_loads_without_a_warning() {
    for release in releases() {
        let m = Machine::new();
        write(&m.config_file, read(release.join("config.toml")));
        assert_eq!(m.cli("status --json").exits(0).stderr, "");
    }
}

#[test]
fn a_released_migration_is_never_edited() {
    for release in releases() {
        let migrations = tree(&release.join("migrations"));
        assert!(!migrations.is_empty());
        for released in migrations {
            let ours = Path::new(SOURCE).join(released.strip_prefix(&release).unwrap());
            assert!(read(&ours) == read(&released), "{ours:?} was released; add another instead");
        }
    }
}

/// Leaves a row in every table, and an exit record that has not been read.
fn live_a_little(m: &Machine) {
    m.set("fleet.machine = 'desk'\nbuild = { profile = 'standard', review = 'off' }");
    m.script("save basket.rs; publish");
    m.script_for(Cue::Ref("US-1"), "save hello.txt; echo It says hello.");
    m.script_for(Cue::Ref("3"), "work; exit 7");
    m.notes(&todo(&["US-1 Say hello"]));
    m.cli("go --json").exits(0);

    let (trello, shop) = (m.trello(), m.project("shop"));
    trello.card("Mend the gate", "It squeaks.");
    let first = shop.issue("Add a basket");
    let item = m.reach(&first, "awaiting_review");
    shop.pull_request(item.branch(), "Closes #1");
    write(item.worktree().join("draft.txt"), "A draft.");
    m.ok("reconcile");
    m.ok(format!("worktree remove {first} --force --yes"));
    write(m.state.join("spool/exits/stray.json"), "{}");
    m.ok("reconcile");

    m.github.fail("POST */comments", Fault::status(503));
    let launch = m.started(shop.issue("Add a till"));
    let wrapper = launch.wrapper();
    launch.finish();
    wrapper.wait_until_gone();
}

#[test]
#[ignore = "writes the fixtures of a new release"]
fn record_this_release() {
    let release = Path::new(SOURCE).join("tests/fixtures").join(env!("CARGO_PKG_VERSION"));
    assert!(!release.exists(), "{release:?} has been recorded");
    let m = Machine::new();
    live_a_little(&m);

    let root = m.home.parent().unwrap().to_str().unwrap();
    let binaries = binary("robot-army").parent().unwrap().display().to_string();
    let neutral =
        [(root, ROOT), (&binaries, "/usr/bin"), (m.github.url(), "https://github.invalid")];
    let database = Connection::open(m.state.join("state.db")).unwrap();
    for table in tables(&database) {
        assert!(
            !words(&database, &format!("SELECT '' FROM {table}")).is_empty(),
            "{table} is empty"
        );
        let texts = format!("SELECT name FROM pragma_table_info('{table}') WHERE type = 'TEXT'");
        for column in words(&database, &texts) {
            let sql = format!("UPDATE {table} SET {column} = replace({column}, ?, ?)");
            for pair in neutral {
                database.execute(&sql, pair).unwrap();
            }
        }
    }
    let no_process = format!(
        "UPDATE sessions SET wrapper = json_set(wrapper, '$.pid', {PID}),
             process = json_set(process, '$.pid', {PID});
         VACUUM"
    );
    database.execute_batch(&no_process).unwrap();
    drop(database);

    write(release.join("state/state.db"), fs::read(m.state.join("state.db")).unwrap());
    let exits = tree(&m.state.join("spool")).into_iter().filter(|path| path.is_file());
    for file in m.log_files().into_iter().chain(exits) {
        let text = neutral.iter().fold(read(&file), |text, (from, to)| text.replace(from, to));
        write(release.join("state").join(file.strip_prefix(&m.state).unwrap()), text);
    }
    copy(&Path::new(SOURCE).join("migrations"), &release.join("migrations"));

    let later = upgraded_from(&release);
    let questions = ["show 1", "show 2", "cards", "anomalies", "report runs", "report story 1"];
    let answers: Value = questions.into_iter().map(|words| (words, later.json(words))).collect();
    write(release.join("answers.json"), format!("{answers:#}\n"));
}
