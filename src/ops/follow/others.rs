//! Reviewing other people's pull requests. The agent stands in a checkout of our base and reads
//! their diff as data: nothing of their branch is ever checked out.

use std::process::Stdio;

use anyhow::{Context, Result};
use serde::{Deserialize, Serialize};
use serde_json::json;

use crate::audit::Record;
use crate::model::backoff::Backoff;
use crate::model::build::role_prompts;
use crate::model::build::verdict::Verdict;
use crate::model::follow::reviews_in_force;
use crate::model::item::Item;
use crate::model::message::{Message, Notice, NoticeKind};
use crate::model::repo::Repo;
use crate::model::text;
use crate::model::time::Time;
use crate::ops::build::call;
use crate::ops::dispatch::start::check_settings;
use crate::ops::{Ctx, outbox};
use crate::ports::github::feedback::PullRequest;
use crate::sys::lock::Lock;
use crate::sys::random;

const TOPIC: &str = "reviewed";
const SKIP: &str = "[skip-ai-review]";
const MOST_TRIES: u32 = 3;

#[derive(Default, Serialize, Deserialize)]
struct Reviewed {
    head: String,
    is_done: bool,
    tries: Backoff,
}

/// Starts a review of one new head in the background, unless one is under way.
pub fn start_next(ctx: &Ctx, repo: &Repo, open: &[(u64, String, String)]) -> Result<()> {
    let is_others = |author: &str| {
        ctx.config.github.as_ref().is_some_and(|github| !github.author.eq_ignore_ascii_case(author))
    };
    for (number, head, _) in open.iter().filter(|(.., author)| is_others(author)) {
        let key = format!("{}#{number}", repo.key);
        let known = ctx
            .store
            .note::<Reviewed>(TOPIC, &key)?
            .filter(|known| known.head == *head)
            .unwrap_or_default();
        if known.is_done || known.tries.failures >= MOST_TRIES || !known.tries.is_over(Time::now())
        {
            continue;
        }
        let subject = Item { repo_key: repo.key.clone(), ..Item::default() };
        if Lock::is_held(&ctx.config.state.lock("review"))?
            || ctx.view().pause()?.is_some()
            || repo.held
            || ctx.view().overspend(&subject)?.is_some()
        {
            break;
        }
        ctx.store.set_note(
            TOPIC,
            &key,
            &Reviewed {
                head: head.clone(),
                is_done: false,
                tries: known.tries.after_failure(Time::now()),
            },
        )?;
        ctx.sibling("ra-build", &["review", &repo.key, &number.to_string(), "--if-new"])?
            .stdout(Stdio::null())
            .spawn()?;
        break;
    }
    Ok(())
}

/// Gives `approve`, `request_changes`, `uncertain` or `skipped`.
pub fn review(ctx: &Ctx, repo_key: &str, number: u64, if_new: bool) -> Result<&'static str> {
    let repo = ctx.store.repo(repo_key)?;
    let _alone = Lock::take(&ctx.config.state.lock("review"))?;
    if !repo.is_on_github() {
        refuse!(NoForge, "{} is not on GitHub, so it has no pull requests", repo.key);
    }
    let key = format!("{}#{number}", repo.key);
    let record = Record::new("review.pull").repo(&repo.key).target(&key);
    let verdict = ctx.log.act(record, |detail| {
        let Some(pull) =
            ctx.ports.github()?.pull_request(&repo.key, number)?.filter(|pull| pull.is_open)
        else {
            refuse!(NoSuchPullRequest, "{key} is no open pull request; check the number");
        };
        let is_done = if_new
            && ctx
                .store
                .note::<Reviewed>(TOPIC, &key)?
                .is_some_and(|known| known.is_done && known.head == pull.head);
        let skip = match reviews_in_force(&pull.reviews).find(|review| review.is_bot) {
            _ if is_done => Some("this head has been reviewed".into()),
            _ if pull.body.to_lowercase().contains(SKIP) => Some(format!("its body says {SKIP}")),
            bot => bot.map(|review| format!("the review of {} stands", review.author)),
        };
        let verdict = if skip.is_none() { judge(ctx, &repo, number, &pull)? } else { None };
        let own = verdict
            .as_ref()
            .map(|_| ctx.ports.github()?.viewer())
            .transpose()?
            .is_some_and(|viewer| viewer.eq_ignore_ascii_case(&pull.author));
        ctx.store.write(|| {
            ctx.store.set_note(
                TOPIC,
                &key,
                &Reviewed { head: pull.head.clone(), is_done: true, ..Reviewed::default() },
            )?;
            let word = match &skip {
                Some(_) => "skipped",
                None => conclude(ctx, &repo, number, &pull, verdict.as_ref(), own)?,
            };
            *detail = json!({"verdict": word, "head": pull.head, "reason": skip});
            ctx.tell(format!(
                "{key}: {word}{}",
                skip.as_ref().map_or(String::new(), |why| format!(", since {why}"))
            ));
            Ok(word)
        })
    })?;
    outbox::deliver(ctx, false).map(|_| verdict)
}

fn judge(
    ctx: &Ctx,
    repo: &Repo,
    number: u64,
    pull: &PullRequest,
) -> Result<Option<(String, Verdict)>> {
    let git = ctx.ports.git(repo);
    let base = ctx.config.base(repo).0;
    for branch in [base, &pull.base] {
        git.fetch(branch)?;
    }
    git.fetch_objects(&format!("refs/pull/{number}/head"))?;
    let head = git
        .commit_of(&pull.head)?
        .context("its head moved while it was being fetched; run this again")?;
    check_settings(ctx, repo, &git.base_commit(base)?)?;
    let diff = git.diff(&git.base_commit(&pull.base)?, &head)?;
    let prompt = role_prompts::pull_request(
        &format!("{}\n\n{}", pull.title, pull.body),
        &diff,
        &random::hex()?,
    );
    let subject = Item {
        repo_key: repo.key.clone(),
        reference: number.to_string(),
        level: ctx.store.level,
        ..Item::default()
    };
    let read = |answer: &str| {
        Verdict::read(answer, &["approve", "request_changes", "uncertain", "ship", "block"])
    };
    let mut verdict = call::review_at_base(ctx, repo, &subject, &prompt, read)?;
    // What was cut off was not reviewed, so it cannot be approved.
    if diff.chars().count() > crate::model::prompt::LONGEST_TEXT {
        verdict.take_if(|(_, verdict)| {
            matches!(verdict.verdict.as_str(), "approve" | "ship") && !verdict.has_serious_finding()
        });
    }
    Ok(verdict)
}

fn conclude(
    ctx: &Ctx,
    repo: &Repo,
    number: u64,
    pull: &PullRequest,
    verdict: Option<&(String, Verdict)>,
    is_own: bool,
) -> Result<&'static str> {
    let findings = verdict
        .map_or(String::new(), |(_, verdict)| ctx.log.scrub(&text::clean(&verdict.listing())));
    let Some((agent, verdict)) = verdict.filter(|(_, verdict)| verdict.verdict != "uncertain")
    else {
        let repo_key = Some(repo.key.clone());
        let detail =
            format!("The review of #{number} is uncertain, so it is yours to decide.\n{findings}");
        ctx.notify(Notice {
            kind: NoticeKind::NeedsInput,
            repo_key,
            title: pull.title.clone(),
            detail,
            url: Some(pull.url.clone()),
            item_id: None,
        })?;
        return Ok("uncertain");
    };
    let approves =
        matches!(verdict.verdict.as_str(), "approve" | "ship") && !verdict.has_serious_finding();
    let word = if approves { "approve" } else { "request_changes" };
    // GitHub lets an author only comment on their own pull request. Set as code, findings call
    // nobody.
    let event = if is_own { "COMMENT".into() } else { word.to_uppercase() };
    let findings: String =
        text::head(&findings, 50_000).lines().map(|line| format!("    {line}\n")).collect();
    let body = format!("An automated review by {agent}: {}.\n\n{findings}", word.replace('_', " "));
    ctx.store
        .post(
            None,
            Message::Review {
                repo_key: repo.key.clone(),
                number,
                commit: pull.head.clone(),
                event,
                body,
            },
        )
        .map(|()| word)
}
