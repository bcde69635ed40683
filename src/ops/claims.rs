//! Claims between machines. Creating an item's ref on its remote is an atomic compare-and-set, so
//! one machine wins.
//!
//! A claim is a commit that says who holds it. Finished work leaves a second ref before its claim
//! goes, since its tracker may not say that it is done.

use std::collections::{BTreeMap, HashMap};
use std::time::Duration;

use anyhow::{Result, bail};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::{Ctx, sessions, trouble};
use crate::audit::Record;
use crate::model::item::change::StartChange;
use crate::model::item::{Claim, CleanupState, Item, State};
use crate::model::notes::InstallationId;
use crate::model::repo::Repo;
use crate::model::text;
use crate::model::time::{Time, brief};
use crate::model::trouble::{Part, Problem};
use crate::ports::Reach;
use crate::ports::git::{self, Git, Moved};
use crate::store::Awaiting;
use crate::store::anomalies::AnomalyKind::StaleClaim;
use crate::sys::random;

const REFS: &str = "refs/robot-army/";
const RENEWED_EVERY: Duration = Duration::from_secs(600);
const STALE_AFTER: Duration = Duration::from_secs(3600);
/// How often a claim may change between our look at it and our push.
const MOST_RACES: usize = 3;

/// The message of a claim's commit.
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
    /// Another machine has done it.
    Finished,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Taking {
    IfFree,
    FromAnyone,
}

fn claim_ref(item: &Item) -> String {
    format!("{REFS}claims/{}", item.reference)
}

fn done_ref(item: &Item) -> String {
    format!("{REFS}done/{}", item.reference)
}

/// Claims are kept on the user's own remote, since the base's may be closed to them.
fn claims_git(ctx: &Ctx, repo: &Repo) -> Git {
    ctx.ports.git(repo).at_push_remote()
}

fn remote_claims(git: &Git) -> Result<HashMap<String, String>> {
    Ok(git.remote_refs(REFS)?.into_iter().collect())
}

fn installation(ctx: &Ctx) -> Result<String> {
    ctx.store.write(|| {
        if let Some(InstallationId(id)) = ctx.store.note()? {
            return Ok(id);
        }
        let id = InstallationId(random::hex()?);
        ctx.store.set_note(&id)?;
        Ok(id.0)
    })
}

/// A claim that cannot be read counts as someone else's, and as fresh.
fn holder(git: &Git, item: &Item, commit: &str) -> Result<Holder> {
    if git.commit_of(commit)?.is_none() {
        git.fetch_objects(&claim_ref(item))?;
    }
    let message = git.message_of(commit)?.unwrap_or_default();
    let unknown =
        Holder { machine: "another machine".into(), at: Time::now(), ..Holder::default() };
    Ok(serde_json::from_str(&message).unwrap_or(unknown))
}

/// Sets the claim to a new commit of ours, if it is still `expected`. Says whether it is now ours.
fn push_claim(ctx: &Ctx, git: &Git, item: &Item, expected: Option<&str>) -> Result<bool> {
    let ours = Holder {
        machine: ctx.config.machine(),
        installation: installation(ctx)?,
        at: Time::now(),
        nonce: random::hex()?,
    };
    let commit = git.commit_message(&serde_json::to_string(&ours)?)?;
    match git.push(&claim_ref(item), Some(&commit), expected)? {
        Moved::Yes => {
            let claim = Claim { commit, renewed_at: ours.at };
            ctx.store.change_item(item.id, StartChange::ClaimPushed(claim))?;
            Ok(true)
        }
        Moved::Stale => Ok(false),
        Moved::Refused(why) | Moved::NotNow(why) => bail!("the claim could not be pushed: {why}"),
    }
}

/// Makes sure that this machine holds the item. An error means that the remote could not be asked.
pub fn take(ctx: &Ctx, repo: &Repo, item: &Item, taking: Taking) -> Result<Outcome> {
    if !ctx.config.fleet.claims || repo.remote.is_none() {
        return Ok(Outcome::Ours);
    }
    let git = claims_git(ctx, repo);
    let detail = json!({"force": taking == Taking::FromAnyone});
    let record = Record::new("fleet.claim").item(item.id).with(detail);
    let outcome = ctx.ports.effect(Reach::Outward, record, |detail| {
        for _ in 0..MOST_RACES {
            if let Some(outcome) = try_to_take(ctx, &git, item, taking, detail)? {
                return Ok(outcome);
            }
        }
        bail!("its claim keeps changing")
    })?;
    Ok(outcome.unwrap_or(Outcome::Ours))
}

/// `None` if the claim changed meanwhile.
fn try_to_take(
    ctx: &Ctx,
    git: &Git,
    item: &Item,
    taking: Taking,
    detail: &mut Value,
) -> Result<Option<Outcome>> {
    let known = remote_claims(git)?.remove(&claim_ref(item));
    if let Some(commit) = &known
        && taking == Taking::IfFree
    {
        let theirs = holder(git, item, commit)?;
        if theirs.installation != installation(ctx)? {
            detail["holder"] = json!(theirs.machine);
            return Ok(Some(Outcome::Elsewhere(note_holder(ctx, item, &theirs)?)));
        }
    }
    if !push_claim(ctx, git, item, known.as_deref())? {
        return Ok(None);
    }
    ctx.store.set_anomaly(StaleClaim, &item.to_string(), None)?;
    // Looked for only now, since another machine may have finished and let go a moment ago.
    if taking == Taking::IfFree && is_done_elsewhere(git, item)? {
        return Ok(Some(Outcome::Finished));
    }
    Ok(Some(Outcome::Ours))
}

fn is_done_elsewhere(git: &Git, item: &Item) -> Result<bool> {
    let wanted = done_ref(item);
    Ok(git.remote_refs(&wanted)?.iter().any(|(name, _)| *name == wanted))
}

/// Removes the ref that says that the item is finished, so that it can be claimed again.
pub fn forget_done(ctx: &Ctx, item: &Item) -> Result<()> {
    let repo = ctx.store.repo(&item.repo_key)?;
    if !ctx.config.fleet.claims || repo.remote.is_none() {
        return Ok(());
    }
    let git = claims_git(ctx, &repo);
    ctx.ports.effect(Reach::Outward, Record::new("fleet.reopen").item(item.id), |_| {
        let Some(commit) = remote_claims(&git)?.remove(&done_ref(item)) else { return Ok(()) };
        match git.push(&done_ref(item), None, Some(&commit))? {
            Moved::Yes | Moved::Stale => Ok(()),
            Moved::Refused(why) | Moved::NotNow(why) => {
                bail!("{} could not be removed: {why}", done_ref(item))
            }
        }
    })?;
    Ok(())
}

/// Raises or resolves the anomaly of a stale claim, and gives the reason to show.
fn note_holder(ctx: &Ctx, item: &Item, theirs: &Holder) -> Result<String> {
    let machine = text::one_line(&theirs.machine);
    if Time::now().since(theirs.at) <= STALE_AFTER {
        ctx.store.set_anomaly(StaleClaim, &item.to_string(), None)?;
        return Ok(format!("{machine} has claimed it"));
    }
    let reason = format!(
        "{machine} has not renewed its claim for over {}; if it is gone for good, `robot-army \
         retry --force {}` takes over",
        brief(STALE_AFTER),
        item.id
    );
    ctx.store.set_anomaly(StaleClaim, &item.to_string(), Some(&reason))?;
    Ok(reason)
}

/// Renews the item's claim or, once it has no more use, releases it.
fn maintain(ctx: &Ctx, seen: &Item) -> Result<()> {
    let item = ctx.store.item(seen.id)?;
    let Some(claim) = &item.claim else { return Ok(()) };
    let Some(repo) = ctx.store.find_repo(&item.repo_key)? else { return Ok(()) };
    if !needs_claim(&item) {
        return unless_in_trouble(ctx, &repo.key, || release(ctx, &repo, &item, claim));
    }
    let now = Time::now();
    let is_due = now.since(claim.renewed_at) >= RENEWED_EVERY || claim.renewed_at > now;
    // A preparer is taking the claim itself.
    if is_due && item.state != State::Dispatching {
        unless_in_trouble(ctx, &repo.key, || renew(ctx, &repo, &item, claim))?;
    }
    Ok(())
}

/// The failure of a request about this repository's claims, as a problem.
pub fn problem_of(repo_key: &str, error: &anyhow::Error) -> Problem {
    Problem::of(error, Part::Claims.of(repo_key), git::cause_of(&format!("{error:#}")))
}

fn unless_in_trouble(ctx: &Ctx, repo_key: &str, work: impl FnOnce() -> Result<()>) -> Result<()> {
    let subject = Part::Claims.of(repo_key);
    if !trouble::may_try(ctx, &subject)? {
        return Ok(());
    }
    let result = work();
    match &result {
        Ok(()) => trouble::lift(ctx, &subject)?,
        Err(error) => trouble::raise(ctx, problem_of(repo_key, error))?,
    }
    result
}

fn needs_claim(item: &Item) -> bool {
    let has_begun = item.attempts > 0;
    match item.state {
        State::Abandoned => false,
        State::Done => {
            let was_cleaned =
                item.cleanup_state().is_some_and(|state| state != CleanupState::Skipped);
            item.checkout.is_some() && !was_cleaned
        }
        State::Discovered => has_begun,
        State::Ready => has_begun || item.listed,
        _ => true,
    }
}

fn release(ctx: &Ctx, repo: &Repo, item: &Item, claim: &Claim) -> Result<()> {
    let git = claims_git(ctx, repo);
    let check = |moved: Moved| match moved {
        Moved::Yes | Moved::Stale => Ok(()),
        Moved::Refused(why) | Moved::NotNow(why) => {
            bail!("its claim could not be released yet: {why}")
        }
    };
    ctx.log.act(Record::new("fleet.release").item(item.id), |_| {
        if item.state == State::Done && item.attempts > 0 {
            check(git.push(&done_ref(item), Some(&claim.commit), None)?)?;
        }
        check(git.push(&claim_ref(item), None, Some(&claim.commit))?)?;
        ctx.store.change_item(item.id, StartChange::ClaimEnded)?;
        Ok(())
    })
}

/// If another machine has taken the item over, our session on it is ended.
fn renew(ctx: &Ctx, repo: &Repo, item: &Item, claim: &Claim) -> Result<()> {
    if push_claim(ctx, &claims_git(ctx, repo), item, Some(&claim.commit))? {
        return Ok(());
    }
    let Outcome::Elsewhere(why) = take(ctx, repo, item, Taking::IfFree)? else { return Ok(()) };
    ctx.store.change_item(item.id, StartChange::ClaimEnded)?;
    ctx.warn(format!("{item} has been taken over: {why}"));
    if let Some(session) = ctx.store.open_session_of(item.id)? {
        sessions::terminate(ctx, &session, &format!("it was taken over: {why}"))?;
    }
    Ok(())
}

/// For a verb that has done its own work: reconcile tries again.
pub fn maintain_or_warn(ctx: &Ctx, item: &Item) {
    if let Err(error) = maintain(ctx, item) {
        ctx.warn(format!("{item}: {error:#}"));
    }
}

/// Maintains our claims, and looks whether those that hold our items have gone.
pub fn maintain_all(ctx: &Ctx) -> Result<()> {
    for item in ctx.store.claimed_items()? {
        ctx.for_item("fleet.error", &item, |ctx| maintain(ctx, &item))?;
    }
    let waiting = ctx.store.items_awaiting(Awaiting::Claim)?;
    for anomaly in ctx.store.anomalies_of(StaleClaim)? {
        if !waiting.iter().any(|item| item.to_string() == anomaly.entity_id) {
            ctx.store.set_anomaly(StaleClaim, &anomaly.entity_id, None)?;
        }
    }
    let mut by_repo: BTreeMap<&str, Vec<&Item>> = BTreeMap::new();
    for item in &waiting {
        by_repo.entry(&item.repo_key).or_default().push(item);
    }
    for (key, items) in by_repo {
        let looked = unless_in_trouble(ctx, key, || look_at_others_claims(ctx, key, &items));
        ctx.carry_on(Record::new("fleet.error").repo(key), looked)?;
    }
    Ok(())
}

fn look_at_others_claims(ctx: &Ctx, repo_key: &str, items: &[&Item]) -> Result<()> {
    let git = claims_git(ctx, &ctx.store.repo(repo_key)?);
    let claims = if ctx.config.fleet.claims { remote_claims(&git)? } else { HashMap::new() };
    for item in items {
        let change = match claims.get(&claim_ref(item)) {
            Some(commit) => {
                StartChange::ClaimedElsewhere(note_holder(ctx, item, &holder(&git, item, commit)?)?)
            }
            None => StartChange::ReleasedElsewhere,
        };
        ctx.store.change_item(item.id, change)?;
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::item::{Checkout, Cleanup};

    #[test]
    fn a_claim_lasts_while_there_is_work_here_to_protect() {
        let unstarted = Item { state: State::Ready, listed: true, ..Item::default() };
        assert!(needs_claim(&unstarted));
        assert!(!needs_claim(&Item { listed: false, ..unstarted.clone() }));
        assert!(needs_claim(&Item { listed: false, attempts: 1, ..unstarted }));

        let done =
            Item { state: State::Done, checkout: Some(Checkout::default()), ..Item::default() };
        assert!(needs_claim(&done));
        assert!(!needs_claim(&Item {
            cleanup: Some(Cleanup::Done { reason: "gone".into() }),
            ..done
        }));
    }
}
