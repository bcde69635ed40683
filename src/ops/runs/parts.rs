//! Keeping a run's state so that one change costs the same however many items the run has.
//!
//! A small run is only `run.json`. A large one is changed in `parts/`: its tickets are dealt into
//! small files, and all else is in a head. Its `run.json` is then a whole copy, renewed as seldom
//! as its size demands, and when the run ends.

use std::path::{Path, PathBuf};

use anyhow::Result;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use crate::model::text;
use crate::sys::files;

const MOST_TICKETS_UNSPLIT: usize = 100;
const TICKETS_PER_PART: usize = 32;

/// How much of a run is needed. A small run always comes whole.
#[derive(Clone, Copy)]
pub enum Reach<'a> {
    Whole,
    /// No ticket, and no report.
    Head,
    /// The head, and the ticket of each item that has this ref.
    Ticket(&'a str),
}

#[derive(Serialize, Deserialize)]
struct Head {
    parts: usize,
    /// How many changes `run.json` is behind.
    lag: usize,
    run: Map<String, Value>,
}

/// The state in one run's folder. Whoever saves it holds the run's turn.
pub struct Parts<'a>(pub &'a Path);

impl Parts<'_> {
    /// Null if there is none.
    pub fn load(&self, reach: Reach) -> Result<Value> {
        let Some(head) = self.head()? else { return read_json(&self.whole_file()) };
        match reach {
            Reach::Whole => self.assemble(&head),
            Reach::Head => Ok(head.run.into()),
            Reach::Ticket(name) => {
                let mut run = head.run;
                run.insert("tickets".into(), self.part(part_of(name, head.parts))?.into());
                Ok(run.into())
            }
        }
    }

    /// `run` is what `load` gave for this reach, with changes.
    pub fn save(&self, reach: Reach, run: Value) -> Result<()> {
        let head = self.head()?;
        let (Some(mut head), Reach::Head | Reach::Ticket(_)) = (head, reach) else {
            return self.save_whole(run);
        };
        let tickets;
        (head.run, tickets) = split(run);
        if let Reach::Ticket(name) = reach {
            write_json(&self.part_file(part_of(name, head.parts)), &tickets)?;
        }
        head.lag += 1;
        if head.lag >= head.parts {
            write_json(&self.whole_file(), &self.assemble(&head)?)?;
            head.lag = 0;
        }
        write_json(&self.head_file(), &head)
    }

    fn save_whole(&self, run: Value) -> Result<()> {
        write_json(&self.whole_file(), &run)?;
        let (run, tickets) = split(run);
        let count = match self.head()? {
            Some(head) => head.parts,
            None if tickets.len() <= MOST_TICKETS_UNSPLIT => return Ok(()),
            None => tickets.len().div_ceil(TICKETS_PER_PART),
        };
        let mut parts = vec![Map::new(); count];
        for (name, ticket) in tickets {
            parts[part_of(&name, count)].insert(name, ticket);
        }
        for (number, part) in parts.iter().enumerate() {
            write_json(&self.part_file(number), part)?;
        }
        write_json(&self.head_file(), &Head { parts: count, lag: 0, run })
    }

    /// A session of release 0.1.0 knows only `run.json`, so what is newer there is kept.
    fn assemble(&self, head: &Head) -> Result<Value> {
        let whole = read_json(&self.whole_file())?;
        if whole["done"] == true {
            return Ok(whole);
        }
        let (mut run, mut tickets) = split(whole);
        run.extend(head.run.clone().into_iter().filter(|(_, value)| !value.is_null()));
        for number in 0..head.parts {
            for (name, ticket) in self.part(number)? {
                let copied_at = tickets.get(&name).and_then(|copy| copy["updatedAt"].as_str());
                if ticket["updatedAt"].as_str() >= copied_at {
                    tickets.insert(name, ticket);
                }
            }
        }
        run.insert("tickets".into(), tickets.into());
        Ok(run.into())
    }

    fn head(&self) -> Result<Option<Head>> {
        let head = serde_json::from_value::<Head>(read_json(&self.head_file())?).ok();
        Ok(head.filter(|head| head.parts > 0))
    }

    fn part(&self, number: usize) -> Result<Map<String, Value>> {
        Ok(fields_of(read_json(&self.part_file(number))?))
    }

    fn whole_file(&self) -> PathBuf {
        self.0.join("run.json")
    }

    fn head_file(&self) -> PathBuf {
        self.0.join("parts/head.json")
    }

    fn part_file(&self, number: usize) -> PathBuf {
        self.0.join(format!("parts/{number}.json"))
    }
}

/// `US-1` and `acme/shop#US-1` share a part, because each name depends on the other.
fn part_of(name: &str, parts: usize) -> usize {
    let reference = name.rsplit_once('#').map_or(name, |(_, reference)| reference);
    (text::hash(reference) % parts as u64) as usize
}

/// What goes into a head, and the tickets.
fn split(run: Value) -> (Map<String, Value>, Map<String, Value>) {
    let mut head = fields_of(run);
    head.remove("report");
    let tickets = fields_of(head.remove("tickets").unwrap_or_default());
    (head, tickets)
}

fn fields_of(value: Value) -> Map<String, Value> {
    match value {
        Value::Object(fields) => fields,
        _ => Map::new(),
    }
}

/// A power cut can empty a file, which is then as good as missing.
fn read_json(file: &Path) -> Result<Value> {
    let bytes = files::read(file)?.unwrap_or_default();
    Ok(serde_json::from_slice(&bytes).unwrap_or_default())
}

fn write_json(file: &Path, value: &impl Serialize) -> Result<()> {
    Ok(files::replace(file, serde_json::to_vec(value)?)?)
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn ticket(phase: &str, second: u8) -> Value {
        json!({"phase": phase, "updatedAt": format!("2026-01-01T00:00:0{second}Z")})
    }

    fn large_run(parts: &Parts) {
        let tickets: Map<_, _> =
            (0..320).map(|n| (format!("US-{n}"), ticket("pending", 0))).collect();
        parts.save(Reach::Whole, json!({"compromised": null, "tickets": tickets})).unwrap();
    }

    fn build(parts: &Parts, name: &str) {
        let mut run = parts.load(Reach::Ticket(name)).unwrap();
        assert!(run["tickets"].as_object().unwrap().len() < 2 * TICKETS_PER_PART);
        run["tickets"][name] = ticket("building", 1);
        parts.save(Reach::Ticket(name), run).unwrap();
    }

    #[test]
    fn a_change_is_read_at_once_and_copied_within_as_many_changes_as_there_are_parts() {
        let folder = tempfile::tempdir().unwrap();
        let parts = Parts(folder.path());
        large_run(&parts);
        let copy = || read_json(&parts.whole_file()).unwrap();

        build(&parts, "US-0");
        assert_eq!(parts.load(Reach::Whole).unwrap()["tickets"]["US-0"]["phase"], "building");
        assert_eq!(copy()["tickets"]["US-0"]["phase"], "pending");
        for n in 1..10 {
            build(&parts, &format!("US-{n}"));
        }
        assert_eq!(copy(), parts.load(Reach::Whole).unwrap());
    }

    #[test]
    fn what_the_first_release_wrote_meanwhile_is_kept() {
        let folder = tempfile::tempdir().unwrap();
        let parts = Parts(folder.path());
        large_run(&parts);
        let mut theirs = read_json(&parts.whole_file()).unwrap();
        theirs["tickets"]["US-7"] = ticket("merged", 2);
        theirs["compromised"] = json!("a hook");
        write_json(&parts.whole_file(), &theirs).unwrap();

        build(&parts, "US-0");
        theirs["tickets"]["US-0"] = ticket("building", 1);
        assert_eq!(parts.load(Reach::Whole).unwrap(), theirs);
    }
}
