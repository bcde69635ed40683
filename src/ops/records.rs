//! Sharing run records with other machines through a git repository.
//!
//! Each machine writes only its own folder: `status.md`, `status.json`, and a file of cycles and
//! calls for each month. No prompt goes there.

use std::collections::{BTreeMap, HashMap};

use anyhow::{Result, anyhow, bail};
use serde::{Deserialize, Serialize};

use super::Ctx;
use crate::audit::Record;
use crate::model::build::cycle::{AgentCall, Cycle};
use crate::model::fleet::{Machine, SyncStatus};
use crate::model::notes::ReadRecordFile;
use crate::model::repo::Repo;
use crate::model::text;
use crate::model::time::{DAY, MINUTE, Time};
use crate::ports::Reach;
use crate::ports::git::Author;
use crate::ports::git::Git;
use crate::ports::git::Moved;
use crate::sys::lock::Lock;

const LARGEST_FILE: usize = 64 << 20;
/// How often other machines may push first before a sync gives up.
const MOST_RACES: usize = 5;
const STATUS_FILE: &str = "status.json";

#[derive(Default, Serialize, Deserialize)]
struct Month {
    cycles: Vec<Cycle>,
    calls: Vec<AgentCall>,
}

/// Starts a sync in the background, so that an outage delays nothing.
pub fn start_sync(ctx: &Ctx) -> Result<()> {
    if ctx.config.fleet.records_remote.is_none() || ctx.log.simulated {
        return Ok(());
    }
    let now = Time::now();
    let last: SyncStatus = ctx.store.note()?.unwrap_or_default();
    let is_recent = last.tried_at.is_some_and(|at| at <= now && now.since(at) < MINUTE);
    let is_due = !is_recent || !ctx.is_scheduled();
    if is_due && !Lock::is_held(&ctx.config.state.lock("records"))? {
        ctx.start_sibling("ra-reconcile", &["sync-records"])?;
    }
    Ok(())
}

/// `status` is what the others are to be told of this machine. The log tells only of a sync that
/// begins or ceases to fail.
pub fn sync(ctx: &Ctx, status: &Machine) -> Result<()> {
    let Some(url) = &ctx.config.fleet.records_remote else { return Ok(()) };
    let Some(_alone) = Lock::try_take(&ctx.config.state.lock("records"))? else { return Ok(()) };
    let before: SyncStatus = ctx.store.note()?.unwrap_or_default();
    let now = Time::now();
    let after = match exchange(ctx, url, status, before.worked_at) {
        Ok(()) => SyncStatus { tried_at: Some(now), worked_at: Some(now), error: None },
        Err(error) => {
            // The URL may hold a credential.
            let error =
                ctx.log.scrub(&format!("{error:#}").replace(url.as_str(), "records_remote"));
            SyncStatus { tried_at: Some(now), worked_at: before.worked_at, error: Some(error) }
        }
    };
    match (&before.error, &after.error) {
        (None, Some(error)) => ctx.log.error(Record::new("fleet.sync"), &anyhow!("{error}"))?,
        (Some(_), None) => ctx.log.event(Record::new("fleet.sync"))?,
        (None, None) | (Some(_), Some(_)) => {}
    }
    ctx.store.set_note(&after)?;
    Ok(())
}

/// Reads the others' folders, and pushes ours. `last` is when that last worked.
fn exchange(ctx: &Ctx, url: &str, status: &Machine, last: Option<Time>) -> Result<()> {
    let mirror = Repo {
        path: ctx.config.state.0.join("records"),
        remote: Some("origin".into()),
        ..Repo::default()
    };
    let git = ctx.ports.git(&mirror);
    let branch = git.mirror_of(url)?;
    let machine = ctx.config.machine().replace('/', "-");
    let own = own_files(ctx, status, last)?;
    let files: Vec<(String, &[u8])> = own
        .iter()
        .map(|(name, content)| (format!("{machine}/{name}"), content.as_bytes()))
        .collect();

    for _ in 0..MOST_RACES {
        let old = if git.fetch_quietly(&branch)? { Some(git.base_commit(&branch)?) } else { None };
        if let Some(old) = &old {
            read_others(ctx, &git, old, &machine)?;
        }
        let Some(new) = git.commit_files(
            Author::RobotArmy,
            old.as_deref(),
            &files,
            &format!("Records of {machine}"),
        )?
        else {
            return Ok(());
        };
        let record = Record::new("fleet.push").target(&machine);
        let moved = ctx.ports.effect(Reach::Outward, record, |_| {
            git.push(&format!("refs/heads/{branch}"), Some(&new), old.as_deref())
        })?;
        match moved {
            Some(Moved::Stale) => {}
            Some(Moved::Refused(why) | Moved::NotNow(why)) => bail!(why),
            Some(Moved::Yes) | None => return Ok(()),
        }
    }
    bail!("other machines kept pushing first")
}

/// Each file of our folder that may have changed, by name.
fn own_files(ctx: &Ctx, status: &Machine, last: Option<Time>) -> Result<BTreeMap<String, String>> {
    // A cycle can change for as long as its pull request is open, so the months before the last
    // sync go too.
    let start_of_month = |time| Time::parse(&format!("{}-01T00:00:00Z", month_of(time)));
    let since = last.and_then(|last| start_of_month(last - 60 * DAY)).unwrap_or_default();
    let mut files = BTreeMap::new();
    for (month, records) in own_months(ctx, since)? {
        files.insert(format!("{month}.json"), serde_json::to_string(&records)?);
    }
    files.insert("status.md".into(), status_page(status));
    files.insert(STATUS_FILE.into(), serde_json::to_string(status)?);
    Ok(files)
}

/// As in `2026-08`.
fn month_of(time: Time) -> String {
    time.utc_day()[..7].into()
}

/// This machine's live records. A call goes in the month of its cycle.
fn own_months(ctx: &Ctx, since: Time) -> Result<BTreeMap<String, Month>> {
    let mut months: BTreeMap<String, Month> = BTreeMap::new();
    let mut month_by_cycle = HashMap::new();
    for cycle in ctx.store.cycles_since(since)? {
        if cycle.machine.is_none() && !cycle.level.is_simulated() {
            month_by_cycle.insert(cycle.id, month_of(cycle.started_at));
            months.entry(month_of(cycle.started_at)).or_default().cycles.push(cycle);
        }
    }
    for call in ctx.store.calls_since(since)? {
        let month = match call.cycle_id {
            Some(id) => month_by_cycle.get(&id).cloned(),
            None => Some(month_of(call.started_at)),
        };
        if let Some(month) = month
            && call.machine.is_none()
            && !call.level.is_simulated()
        {
            months.entry(month).or_default().calls.push(call);
        }
    }
    Ok(months)
}

/// Markdown, in which a title can be neither a link nor HTML.
fn status_page(status: &Machine) -> String {
    let cell = |text: &str| {
        text::one_line(text).replace('|', "\\|").replace('<', "&lt;").replace('[', "\\[")
    };
    let mut page = format!("# {}\n\n", status.machine);
    if status.paused {
        page += "Dispatch is paused.\n\n";
    }
    page += "| Item | State | Title |\n|---|---|---|\n";
    for item in &status.items {
        let name = cell(&format!("{}#{}", item.repo_key, item.reference));
        page += &format!("| {name} | {} | {} |\n", item.state_label, cell(&item.title));
    }
    page
}

/// Reads each file of another machine that has changed since we last read it.
fn read_others(ctx: &Ctx, git: &Git, commit: &str, own_machine: &str) -> Result<()> {
    let read = ctx.store.notes::<ReadRecordFile>()?;
    for (path, object) in git.files_in(commit, &[])? {
        let version = ReadRecordFile(object);
        let Some((machine, name)) = path.split_once('/') else { continue };
        let Some(month) = name.strip_suffix(".json") else { continue };
        if machine == own_machine || read.get(&path) == Some(&version) {
            continue;
        }
        let content = git.committed(commit, &path, LARGEST_FILE)?.unwrap_or_default();
        let log_unreadable = |error: serde_json::Error| {
            ctx.log.error(Record::new("fleet.unreadable").target(&path), &error.into())
        };
        ctx.store.write(|| {
            if name == STATUS_FILE {
                match serde_json::from_slice::<Machine>(&content) {
                    Ok(status) => {
                        ctx.store.set_note_on(machine, &status)?;
                    }
                    Err(error) => log_unreadable(error)?,
                }
            } else {
                match serde_json::from_slice::<Month>(&content) {
                    Ok(Month { cycles, calls }) => {
                        ctx.store.replace_records(machine, month, cycles, calls)?
                    }
                    Err(error) => log_unreadable(error)?,
                }
            }
            ctx.store.set_note_on(&path, &version)
        })?;
    }
    Ok(())
}
