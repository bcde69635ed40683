//! Reviewing other people's pull requests. The agent stands in a checkout of our base and reads
//! their diff as data: nothing of their branch is ever checked out.

use anyhow::{Context, Result};
use serde_json::json;

use crate::audit::Record;
use crate::model::backoff::Backoff;
use crate::model::build::role_prompts;
use crate::model::build::verdict::{Decision, Verdict};
use crate::model::follow::reviews_in_force;
use crate::model::message::{Message, NewReview, Notice, NoticeKind, ReviewEvent};
use crate::model::notes::OthersPullReview;
use crate::model::prompt::LONGEST_TEXT;
use crate::model::quote::quoted;
use crate::model::repo::Repo;
use crate::model::text;
use crate::model::time::Time;
use crate::ops::agents::{self, ReviewRequest, Reviewed};
use crate::ops::trouble::pause;
use crate::ops::{Ctx, integrity, lifecycle, outbox, queue};
use crate::ports::forge::{self, OpenPull, PullRequest};
use crate::sys::lock::Lock;
use crate::sys::random;

const SKIP: &str = "[skip-ai-review]";
const MOST_TRIES: u32 = 3;
const LONGEST_FINDINGS: usize = 50_000;

names! {
    Outcome {
        Approve = "approve",
        RequestChanges = "request_changes",
        Uncertain = "uncertain",
        Skipped = "skipped",
    }
}

/// Starts a review of one new head in the background, unless one is under way.
pub fn start_next(ctx: &Ctx, repo: &Repo, open: &[OpenPull]) -> Result<()> {
    let Some(account) = forge::account_of(&ctx.config, &repo.key) else { return Ok(()) };
    for pull in open.iter().filter(|pull| !account.is_author(&pull.author)) {
        let key = format!("{}#{}", repo.key, pull.number);
        let tries = match review_of_head(ctx, &key, &pull.head)? {
            Some(known) if known.is_done => continue,
            Some(known) => known.tries,
            None => Backoff::default(),
        };
        if tries.failures >= MOST_TRIES || !tries.is_over(Time::now()) {
            continue;
        }
        if may_start_a_review(ctx, repo)? {
            let tries = tries.after_failure(Time::now());
            ctx.store.set_note_on(
                &key,
                &OthersPullReview { head: pull.head.clone(), is_done: false, tries },
            )?;
            ctx.start_sibling("ra-build", &["review-new", &repo.key, &pull.number.to_string()])?;
        }
        break;
    }
    Ok(())
}

fn review_of_head(ctx: &Ctx, key: &str, head: &str) -> Result<Option<OthersPullReview>> {
    Ok(ctx.store.note_on::<OthersPullReview>(key)?.filter(|known| known.head == head))
}

fn may_start_a_review(ctx: &Ctx, repo: &Repo) -> Result<bool> {
    if repo.held || Lock::is_held(&ctx.config.state.lock("review"))? || pause::is_paused(ctx)? {
        return Ok(false);
    }
    Ok(queue::overspend(ctx, &repo.key, None)?.is_none())
}

/// With `if_new`, a head that has been reviewed is skipped.
pub fn review(ctx: &Ctx, repo_key: &str, number: u64, if_new: bool) -> Result<Outcome> {
    let repo = ctx.store.repo(repo_key)?;
    let _alone = Lock::take(&ctx.config.state.lock("review"))?;
    let forge_name = forge::name_of(&repo.key)?;
    let key = format!("{}#{number}", repo.key);
    let record = Record::new("review.pull").repo(&repo.key).target(&key);
    let outcome = ctx.log.act(record, |detail| {
        let forge = ctx.ports.forge(&forge_name)?;
        let Some(pull) = forge.pull_request(&repo.key, number)?.filter(|pull| pull.is_open) else {
            refuse!(NoSuchPullRequest, "{key} is no open pull request; check the number");
        };
        let is_done =
            if_new && review_of_head(ctx, &key, &pull.head)?.is_some_and(|known| known.is_done);
        let skip = if is_done {
            Some("this head has been reviewed".into())
        } else {
            reason_to_skip(&pull)
        };
        let reviewed = if skip.is_none() { judge(ctx, &repo, number, &pull)? } else { None };
        let is_own = reviewed.is_some() && forge.viewer()?.eq_ignore_ascii_case(&pull.author);

        ctx.store.write(|| {
            let done = OthersPullReview {
                head: pull.head.clone(),
                is_done: true,
                tries: Backoff::default(),
            };
            ctx.store.set_note_on(&key, &done)?;
            let outcome = match &reviewed {
                _ if skip.is_some() => Outcome::Skipped,
                Some(reviewed) if reviewed.verdict.verdict != Decision::Uncertain => {
                    post(ctx, &repo, number, &pull, reviewed, is_own)?
                }
                _ => leave_to_user(ctx, &repo, number, &pull, reviewed.as_ref())?,
            };
            *detail = json!({"verdict": outcome, "head": pull.head, "reason": skip});
            match &skip {
                Some(why) => ctx.tell(format!("{key}: {outcome}, since {why}")),
                None => ctx.tell(format!("{key}: {outcome}")),
            }
            Ok(outcome)
        })
    })?;
    outbox::deliver(ctx)?;
    Ok(outcome)
}

fn reason_to_skip(pull: &PullRequest) -> Option<String> {
    if pull.body.to_lowercase().contains(SKIP) {
        return Some(format!("its body says {SKIP}"));
    }
    let bots = reviews_in_force(&pull.reviews).find(|review| review.is_bot)?;
    Some(format!("the review of {} stands", bots.author))
}

/// `None` if there is no verdict that can be relied on.
fn judge(ctx: &Ctx, repo: &Repo, number: u64, pull: &PullRequest) -> Result<Option<Reviewed>> {
    let git = ctx.ports.git(repo);
    let base = ctx.config.base(repo).0;
    git.fetch(base)?;
    git.fetch(&pull.base)?;
    git.fetch_objects(&forge::pull_ref(number))?;
    let head = git
        .commit_of(&pull.head)?
        .context("its head moved while it was being fetched; run this again")?;
    integrity::check_settings(ctx, repo, &git.base_commit(base)?)?;

    let diff = git.diff(&git.base_commit(&pull.base)?, &head)?;
    let description = format!("{}\n\n{}", pull.title, pull.body);
    let request = ReviewRequest {
        policy: None,
        repo,
        reference: &number.to_string(),
        builder: None,
        run_id: None,
        prompt: &role_prompts::pull_request(&description, &diff, &random::hex()?),
        read: Verdict::read,
    };
    let reviewed = agents::review_at_base(ctx, &request)?;
    // What was cut off was not reviewed, so it cannot be approved.
    let was_cut_off = diff.chars().count() > LONGEST_TEXT;
    Ok(reviewed.filter(|reviewed| !was_cut_off || reviewed.verdict.blocks()))
}

fn findings_of(ctx: &Ctx, reviewed: &Reviewed) -> String {
    ctx.log.scrub(&text::clean(&reviewed.verdict.listing()))
}

fn leave_to_user(
    ctx: &Ctx,
    repo: &Repo,
    number: u64,
    pull: &PullRequest,
    reviewed: Option<&Reviewed>,
) -> Result<Outcome> {
    let findings = reviewed.map(|reviewed| findings_of(ctx, reviewed)).unwrap_or_default();
    let notice = Notice {
        kind: NoticeKind::NeedsInput,
        item_id: None,
        repo_key: Some(repo.key.clone()),
        title: pull.title.clone(),
        detail: format!(
            "The review of #{number} is uncertain, so it is yours to decide.\n{findings}"
        ),
        url: Some(pull.url.clone()),
    };
    lifecycle::notify(ctx, notice)?;
    Ok(Outcome::Uncertain)
}

/// `is_own` says that the token's user opened it. A forge lets them only comment there.
fn post(
    ctx: &Ctx,
    repo: &Repo,
    number: u64,
    pull: &PullRequest,
    reviewed: &Reviewed,
    is_own: bool,
) -> Result<Outcome> {
    let (outcome, event, words) = if reviewed.verdict.blocks() {
        (Outcome::RequestChanges, ReviewEvent::RequestChanges, "request changes")
    } else {
        (Outcome::Approve, ReviewEvent::Approve, "approve")
    };
    let findings = quoted(text::head(&findings_of(ctx, reviewed), LONGEST_FINDINGS));
    let review = NewReview {
        repo_key: repo.key.clone(),
        number,
        commit: pull.head.clone(),
        event: if is_own { ReviewEvent::Comment } else { event },
        body: format!("An automated review by {}: {words}.\n\n{findings}", reviewed.agent),
    };
    ctx.store.post(None, Message::Review(review))?;
    Ok(outcome)
}
