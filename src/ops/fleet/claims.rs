//! Claims: creating an item's ref on its remote is an atomic compare-and-set, so one machine wins.
//!
//! A claim is a commit that says who holds it. Finished work leaves a second ref before its claim
//! goes, since its source may not say that it is done.

use std::collections::{BTreeMap, HashMap};
use std::time::Duration;

use anyhow::{Result, bail};
use serde::{Deserialize, Serialize};
use serde_json::json;

use crate::audit::Record;
use crate::model::backoff::Backoff;
use crate::model::item::{Claim, CleanupState, HoldReason, Item, State};
use crate::model::queue::Hold;
use crate::model::repo::Repo;
use crate::model::text;
use crate::model::time::{Time, brief};
use crate::ops::Ctx;
use crate::ops::control::stop;
use crate::ports::Reach;
use crate::ports::git::Git;
use crate::ports::git::integrate::Moved;
use crate::store::anomalies::AnomalyKind;
use crate::sys::random;

const REFS: &str = "refs/robot-army/";
const RENEWED_EVERY: Duration = Duration::from_secs(600);
const STALE_AFTER: Duration = Duration::from_secs(3600);

#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
struct Holder {
    machine: String,
    /// Tells apart two state folders whose machines have one name.
    installation: String,
    at: Time,
    /// Git reports success for pushing what a ref already holds, so no two claims may be equal.
    nonce: String,
}

pub enum Outcome {
    Ours,
    /// Why it waits.
    Elsewhere(String),
    Finished,
}

fn claim_ref(item: &Item) -> String {
    format!("{REFS}claims/{}", item.reference)
}

fn done_ref(item: &Item) -> String {
    format!("{REFS}done/{}", item.reference)
}

fn installation(ctx: &Ctx) -> Result<String> {
    ctx.store.write(|| match ctx.store.note("fleet", "installation")? {
        Some(id) => Ok(id),
        None => random::hex()
            .map_err(Into::into)
            .and_then(|id| ctx.store.set_note("fleet", "installation", &id).map(|_| id)),
    })
}

fn holder(git: &Git, item: &Item, commit: &str) -> Result<Holder> {
    if git.commit_of(commit)?.is_none() {
        git.fetch_objects(&claim_ref(item))?;
    }
    let message = git.message_of(commit)?.unwrap_or_default();
    Ok(serde_json::from_str(&message).unwrap_or(Holder {
        machine: "another machine".into(),
        at: Time::now(),
        ..Holder::default()
    }))
}

/// Sets the claim to a new commit of ours, if it is still `expected`. Says whether it is now ours.
fn write(ctx: &Ctx, git: &Git, item: &Item, expected: Option<&str>) -> Result<bool> {
    let ours = Holder {
        machine: ctx.config.machine(),
        installation: installation(ctx)?,
        at: Time::now(),
        nonce: random::hex()?,
    };
    let commit = git.commit_message(&serde_json::to_string(&ours)?)?;
    match git.push(&claim_ref(item), Some(&commit), expected)? {
        Moved::Yes => ctx
            .store
            .update_item(item.id, |item| item.claim = Some(Claim { commit, renewed_at: ours.at }))
            .map(|_| true),
        Moved::Stale => Ok(false),
        Moved::Refused(why) | Moved::NotNow(why) => bail!("the claim could not be pushed: {why}"),
    }
}

/// Makes sure that this machine holds the item. An error means that the remote could not be asked.
pub fn take(ctx: &Ctx, repo: &Repo, item: &Item, force: bool) -> Result<Outcome> {
    if !ctx.config.fleet.claims || repo.remote.is_none() {
        return Ok(Outcome::Ours);
    }
    let git = ctx.ports.git(repo);
    let record = Record::new("fleet.claim").item(item.id).with(json!({"force": force}));
    let outcome = ctx.ports.effect(Reach::Outward, record, |detail| {
        for _ in 0..3 {
            let refs: HashMap<String, String> = git.remote_refs(REFS)?.into_iter().collect();
            let known = refs.get(&claim_ref(item));
            if let Some(commit) = known.filter(|_| !force)
                && let theirs = holder(&git, item, commit)?
                && theirs.installation != installation(ctx)?
            {
                detail["holder"] = json!(theirs.machine);
                return report(ctx, item, &theirs).map(Outcome::Elsewhere);
            }
            if write(ctx, &git, item, known.map(String::as_str))? {
                ctx.store.set_anomaly(AnomalyKind::StaleClaim, &item.to_string(), None)?;
                // Looked for only now, since another machine may have finished and let go a
                // moment ago.
                let is_done = !force
                    && git
                        .remote_refs(&done_ref(item))?
                        .iter()
                        .any(|(name, _)| *name == done_ref(item));
                return Ok(if is_done { Outcome::Finished } else { Outcome::Ours });
            }
        }
        bail!("its claim keeps changing")
    })?;
    Ok(outcome.unwrap_or(Outcome::Ours))
}

/// Raises or resolves the anomaly of a stale claim, and gives the reason to show.
fn report(ctx: &Ctx, item: &Item, theirs: &Holder) -> Result<String> {
    let machine = text::one_line(&theirs.machine);
    let stale = format!(
        "{machine} has not renewed its claim for over {}; if it is gone for good, `robot-army \
         retry --force {}` takes over",
        brief(STALE_AFTER),
        item.id
    );
    let stale = (Time::now().since(theirs.at) > STALE_AFTER).then_some(stale);
    ctx.store.set_anomaly(AnomalyKind::StaleClaim, &item.to_string(), stale.as_deref())?;
    Ok(stale.unwrap_or(format!("{machine} has claimed it")))
}

/// Renews the item's claim or, once it has no more use, releases it.
pub fn maintain(ctx: &Ctx, seen: &Item) -> Result<()> {
    let item = ctx.store.item(seen.id)?;
    let Some((claim, repo)) = item.claim.as_ref().zip(ctx.store.find_repo(&item.repo_key)?) else {
        return Ok(());
    };
    let is_cleaned = item.checkout.is_none()
        || item.cleanup_state.is_some_and(|state| state != CleanupState::Skipped);
    let is_unwanted = item.attempts == 0
        && (item.state == State::Discovered || (item.state == State::Ready && !item.listed));
    let git = ctx.ports.git(&repo);
    if item.state == State::Abandoned || (item.state == State::Done && is_cleaned) || is_unwanted {
        return ctx.log.act(Record::new("fleet.release").item(item.id), |_| {
            let done = (item.state == State::Done && item.attempts > 0)
                .then(|| git.push(&done_ref(&item), Some(&claim.commit), None));
            for moved in done.into_iter().chain(std::iter::once_with(|| {
                git.push(&claim_ref(&item), None, Some(&claim.commit))
            })) {
                if let Moved::Refused(why) | Moved::NotNow(why) = moved? {
                    bail!("its claim could not be released yet: {why}");
                }
            }
            ctx.store.update_item(item.id, |item| item.claim = None).map(drop)
        });
    }
    let is_due =
        Time::now().since(claim.renewed_at) >= RENEWED_EVERY || claim.renewed_at > Time::now();
    if is_due
        && item.state != State::Dispatching
        && !write(ctx, &git, &item, Some(&claim.commit))?
        && let Outcome::Elsewhere(why) = take(ctx, &repo, &item, false)?
    {
        ctx.store.update_item(item.id, |item| item.claim = None)?;
        ctx.warn(format!("{item} has been taken over: {why}"));
        if let Some(session) = ctx.store.open_session_of(item.id)? {
            stop::terminate(ctx, &session, &format!("it was taken over: {why}"))?;
        }
    }
    Ok(())
}

/// For a verb that has done its own work: reconcile tries again.
pub fn maintain_or_warn(ctx: &Ctx, item: &Item) {
    maintain(ctx, item).unwrap_or_else(|error| ctx.warn(format!("{item}: {error:#}")));
}

/// Tends our claims, and looks whether those that hold our items have gone.
pub fn maintain_all(ctx: &Ctx) -> Result<()> {
    for item in ctx.store.claimed_items()? {
        ctx.for_item("fleet.error", &item, |ctx| maintain(ctx, &item))?;
    }
    let mut held: BTreeMap<String, Vec<Item>> = BTreeMap::new();
    for item in ctx
        .store
        .items(&[State::Ready])?
        .into_iter()
        .filter(|item| item.is_set_back_by(Hold::ClaimedElsewhere))
    {
        held.entry(item.repo_key.clone()).or_default().push(item);
    }
    for anomaly in
        ctx.store.anomalies()?.iter().filter(|anomaly| anomaly.kind == AnomalyKind::StaleClaim)
    {
        if !held.values().flatten().any(|item| item.to_string() == anomaly.entity_id) {
            ctx.store.set_anomaly(anomaly.kind, &anomaly.entity_id, None)?;
        }
    }
    for (key, items) in held {
        let git = ctx.ports.git(&ctx.store.repo(&key)?);
        let refs: HashMap<String, String> = if ctx.config.fleet.claims {
            git.remote_refs(REFS)?.into_iter().collect()
        } else {
            HashMap::new()
        };
        for item in items {
            let reason = refs
                .get(&claim_ref(&item))
                .map(|commit| report(ctx, &item, &holder(&git, &item, commit)?))
                .transpose()?;
            ctx.store.update_item(item.id, |item| {
                (item.setback, item.backoff) = (
                    reason.map(|reason| HoldReason { hold: Hold::ClaimedElsewhere, reason }),
                    Backoff::default(),
                )
            })?;
        }
    }
    Ok(())
}
