//! Reading a long log.

use std::fs::{self, File};
use std::io::{BufWriter, Write};

use time::{Duration, OffsetDateTime};

use crate::figure::{Amount, Figure};
use crate::measure::{fetch, race_commands, race_pages, run, tool};
use crate::support::Machine;

const ITEM: &str =
    r#"select((.entity_type == "work_item" and .entity_id == 4242) or .detail.item_id == 4242)"#;

/// A machine whose log has one record every three seconds, up to now, and 50 for each item.
fn with_records(count: i64) -> Machine {
    let (m, now) = (Machine::new(), OffsetDateTime::now_utc());
    fs::create_dir_all(m.state.join("logs")).unwrap();
    let mut files = std::collections::BTreeMap::new();
    for n in 0..count {
        let at = now - Duration::seconds(3 * (count - n));
        let file = files.entry(at.date()).or_insert_with_key(|day| {
            BufWriter::new(File::create(m.state.join(format!("logs/audit-{day}.jsonl"))).unwrap())
        });
        let (item, id) = (n / 50 + 1, (n / 4).wrapping_mul(0x5851_f42d_4c95_7f2d));
        let rest = match n % 4 {
            0 => format!(
                r#""kind":"intent","action":"git.fetch","outcome":"pending","target":"acme/shop","action_id":"{id:016x}","detail":{{"base":"main","item_id":{item}}}"#
            ),
            1 => format!(
                r#""kind":"outcome","action":"git.fetch","outcome":"ok","target":"acme/shop","action_id":"{id:016x}","detail":{{"base":"main","item_id":{item}}}"#
            ),
            2 => format!(
                r#""kind":"event","action":"state.work_item","outcome":"ok","entity_type":"work_item","entity_id":{item},"detail":{{"from":"ready","to":"dispatching","reason":"its turn has come"}}"#
            ),
            _ => format!(
                r#""kind":"event","action":"github.poll","outcome":"ok","entity_type":"repo","entity_id":"acme/shop","detail":{{"items":{}}}"#,
                n % 5000
            ),
        };
        let (day, (hour, minute, second)) = (at.date(), at.to_hms());
        writeln!(
            file,
            r#"{{"ts":"{day}T{hour:02}:{minute:02}:{second:02}Z","component":"daemon",{rest}}}"#
        )
        .unwrap();
    }
    files.into_values().for_each(|file| file.into_inner().unwrap().sync_all().unwrap());
    m
}

pub fn reading() -> Vec<Figure> {
    let sides = [1_000_000, 1_000].map(with_records);
    let mut figures = one_item(&sides[0]);
    for (filter, least) in [("--limit 20", 20), ("--since 10m", 100)] {
        let mut commands = sides.each_ref().map(|m| m.release(&format!("ra-log {filter}")));
        assert!(commands.iter_mut().all(|command| run(command).lines().count() >= least));
        let what = format!("ra-log {filter}: 1,000,000 records / 1,000");
        figures.push(Figure::ratio(what, race_commands(101, commands), 2.0));
    }
    let servers = sides.each_ref().map(Machine::serve_release);
    assert!(servers.iter().all(|web| fetch(web, "/log").contains("git.fetch")));
    figures.push(Figure::ratio(
        "/log: 1,000,000 records / 1,000",
        race_pages(&servers, "/log"),
        2.0,
    ));
    figures
}

fn one_item(m: &Machine) -> Vec<Figure> {
    let (mut ours, mut jq) = (m.release("ra-log --json --item 4242"), m.command(tool("jq")));
    jq.args(["-c", ITEM]).args(m.log_files());
    let found = run(&mut ours);
    assert!(!found.is_empty() && found == run(&mut jq));

    let mut watched = m.command(tool("time"));
    run(watched.args(["-f%M", "-opeak"]).arg(ours.get_program()).args(ours.get_args()));
    let peak: f64 = crate::support::read(m.home.join("peak")).trim().parse().unwrap();
    vec![
        Figure::ratio(
            "ra-log --json --item, 1,000,000 records / jq",
            race_commands(3, [ours, jq]),
            0.05,
        ),
        Figure::limit("its peak memory", Amount(peak / 1024.0, "MiB"), 10.0),
    ]
}
