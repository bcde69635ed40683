//! Sharing run records through a git repository, in which each machine writes only its own folder:
//! `status.md`, `status.json`, and a file of cycles and calls for each month. No prompt goes there.

use std::collections::BTreeMap;
use std::process::Stdio;

use anyhow::{Result, bail};
use serde::{Deserialize, Serialize};

use crate::audit::Record;
use crate::model::build::cycle::{AgentCall, Cycle};
use crate::model::repo::Repo;
use crate::model::text;
use crate::model::time::{DAY, MINUTE, Time};
use crate::ops::{Ctx, pass};
use crate::ports::Reach;
use crate::ports::git::Git;
use crate::ports::git::integrate::Moved;
use crate::sys::lock::Lock;
use crate::view::fleet::{MACHINES, Machine, SYNC, Sync};

const LARGEST_FILE: usize = 64 << 20;
/// The topic of the notes that say which version of each file has been read.
const READ: &str = "fleet-read";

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
    let is_recent = ctx
        .view()
        .sync()?
        .tried_at
        .is_some_and(|at| at <= Time::now() && Time::now().since(at) < MINUTE);
    let is_due = !is_recent || !pass::is_scheduled();
    if is_due && !Lock::is_held(&ctx.config.state.lock("records"))? {
        ctx.sibling("ra-reconcile", &["sync-records"])?.stdout(Stdio::null()).spawn()?;
    }
    Ok(())
}

pub fn sync(ctx: &Ctx) -> Result<()> {
    let (Some(url), Some(_alone)) =
        (&ctx.config.fleet.records_remote, Lock::try_take(&ctx.config.state.lock("records"))?)
    else {
        return Ok(());
    };
    let (before, now) = (ctx.view().sync()?, Time::now());
    let git = ctx.ports.git(&Repo {
        path: ctx.config.state.0.join("records"),
        remote: Some("origin".into()),
        ..Repo::default()
    });
    let result =
        git.mirror_of(url).and_then(|branch| exchange(ctx, &git, &branch, before.worked_at));
    let error = result
        .as_ref()
        .err()
        .map(|error| ctx.log.scrub(&format!("{error:#}").replace(url.as_str(), "records_remote")));
    if error.is_some() != before.error.is_some() {
        ctx.log.result(
            Record::new("fleet.sync"),
            &error.clone().map_or(Ok(()), |error| Err(anyhow::anyhow!(error))),
        )?;
    }
    let worked_at = if error.is_none() { Some(now) } else { before.worked_at };
    ctx.store.set_note(SYNC.0, SYNC.1, &Sync { tried_at: Some(now), worked_at, error }).map(drop)
}

fn exchange(ctx: &Ctx, git: &Git, branch: &str, last: Option<Time>) -> Result<()> {
    let machine = ctx.config.machine().replace('/', "-");
    let own = own_files(ctx, last)?;
    for _ in 0..5 {
        let old = if git.fetch_quietly(branch)? { Some(git.base_commit(branch)?) } else { None };
        if let Some(old) = &old {
            read_others(ctx, git, old, &machine)?;
        }
        let files: Vec<(String, &[u8])> = own
            .iter()
            .map(|(name, content)| (format!("{machine}/{name}"), content.as_bytes()))
            .collect();
        let Some(new) =
            git.commit_files(old.as_deref(), &files, &format!("Records of {machine}"))?
        else {
            return Ok(());
        };
        let push =
            |_: &mut _| git.push(&format!("refs/heads/{branch}"), Some(&new), old.as_deref());
        match ctx.ports.effect(Reach::Outward, Record::new("fleet.push").target(&machine), push)? {
            Some(Moved::Stale) => {}
            Some(Moved::Refused(why) | Moved::NotNow(why)) => bail!(why),
            Some(Moved::Yes) | None => return Ok(()),
        }
    }
    bail!("other machines kept pushing first")
}

fn month_of(time: Time) -> String {
    time.utc_day()[..7].into()
}

/// A cycle can change for as long as its pull request is open, so the months before the last sync
/// go too.
fn own_files(ctx: &Ctx, last: Option<Time>) -> Result<BTreeMap<String, String>> {
    let since = last
        .and_then(|last| Time::parse(&format!("{}-01T00:00:00Z", month_of(last - 60 * DAY))))
        .unwrap_or_default();
    let (mut months, mut month_by_cycle) = (BTreeMap::<String, Month>::new(), BTreeMap::new());
    for cycle in ctx
        .store
        .cycles_since(since)?
        .into_iter()
        .filter(|cycle| cycle.machine.is_none() && !cycle.level.is_simulated())
    {
        month_by_cycle.insert(cycle.id, month_of(cycle.started_at));
        months.entry(month_of(cycle.started_at)).or_default().cycles.push(cycle);
    }
    for call in ctx
        .store
        .calls_since(since)?
        .into_iter()
        .filter(|call| call.machine.is_none() && !call.level.is_simulated())
    {
        if let Some(month) = call
            .cycle_id
            .map_or(Some(month_of(call.started_at)), |id| month_by_cycle.get(&id).cloned())
        {
            months.entry(month).or_default().calls.push(call);
        }
    }
    let mut files = months
        .iter()
        .map(|(month, records)| Ok((format!("{month}.json"), serde_json::to_string(records)?)))
        .collect::<Result<BTreeMap<_, _>>>()?;
    let machine = ctx.view().this_machine()?;
    let cell = |text: &str| {
        text::one_line(text).replace('|', "\\|").replace('<', "&lt;").replace('[', "\\[")
    };
    let rows: String = machine
        .items
        .iter()
        .map(|item| {
            format!(
                "| {} | {} | {} |\n",
                cell(&format!("{}#{}", item.repo_key, item.reference)),
                item.state_label,
                cell(&item.title)
            )
        })
        .collect();
    let paused = if machine.paused { "Dispatch is paused.\n\n" } else { "" };
    files.insert(
        "status.md".into(),
        format!("# {}\n\n{paused}| Item | State | Title |\n|---|---|---|\n{rows}", machine.machine),
    );
    files.insert("status.json".into(), serde_json::to_string(&machine)?);
    Ok(files)
}

fn read_others(ctx: &Ctx, git: &Git, commit: &str, own: &str) -> Result<()> {
    let read = ctx.store.notes::<String>(READ)?;
    for (path, id) in
        git.files_in(commit, &[])?.into_iter().filter(|(path, id)| read.get(path) != Some(id))
    {
        let Some((machine, name)) = path
            .split_once('/')
            .filter(|(machine, name)| *machine != own && name.ends_with(".json"))
        else {
            continue;
        };
        let content = git.committed(commit, &path, LARGEST_FILE)?.unwrap_or_default();
        ctx.store.write(|| {
            let taken = match name.trim_end_matches(".json") {
                "status" => serde_json::from_slice::<Machine>(&content)
                    .map(|status| ctx.store.set_note(MACHINES, machine, &status).map(drop)),
                month => serde_json::from_slice::<Month>(&content).map(|records| {
                    ctx.store.replace_records(machine, month, records.cycles, records.calls)
                }),
            };
            taken.unwrap_or_else(|error| {
                ctx.log.error(Record::new("fleet.unreadable").target(&path), &error.into())
            })?;
            ctx.store.set_note(READ, &path, &id)
        })?;
    }
    Ok(())
}
