//! A review that belongs to no one item. The reviewer stands in a scratch checkout of the base, so
//! nothing of what it judges is ever checked out.

use anyhow::Result;

use super::Caller;
use crate::model::build::verdict::Verdict;
use crate::model::build::{ReviewPolicy, Role};
use crate::model::id::RunId;
use crate::model::names::Named;
use crate::model::repo::Repo;
use crate::ops::workspace::scratch;
use crate::ops::{Ctx, queue};
use crate::ports::spawn::Workplace;
use crate::schedule::agents::Assignment;
use crate::sys::random;

pub struct ReviewRequest<'a> {
    pub repo: &'a Repo,
    /// What the review is called, in the place of an item's ref.
    pub reference: &'a str,
    /// The agent that built the work, if one of ours did.
    pub builder: Option<&'a str>,
    /// In place of the repository's.
    pub policy: Option<ReviewPolicy>,
    pub run_id: Option<&'a RunId>,
    pub prompt: &'a str,
    /// Gives `None` for an answer that cannot be read.
    pub read: fn(&str) -> Option<Verdict>,
}

pub struct Reviewed {
    pub agent: String,
    pub verdict: Verdict,
}

/// Asks each reviewer in turn. `None` if none of them gives a verdict that can be read.
pub fn review_at_base(ctx: &Ctx, request: &ReviewRequest) -> Result<Option<Reviewed>> {
    let repo = request.repo;
    scratch::with_base(ctx, repo, "review", |checkout| {
        let caller = Caller {
            ctx,
            place: Workplace { repo, item_id: None, reference: request.reference, checkout },
            session_id: &format!("review-{}", random::hex()?),
            cycle_id: None,
            run_id: request.run_id,
            lane: None,
            strikes: 0,
            show: &|_| {},
        };
        first_verdict(&caller, request)
    })
}

fn first_verdict(caller: &Caller, request: &ReviewRequest) -> Result<Option<Reviewed>> {
    let work = Assignment {
        repo_key: &request.repo.key,
        builder: request.builder,
        review: request.policy,
        ..Assignment::default()
    };
    for agent in queue::candidates(caller.ctx, work, Role::Review)? {
        if !caller.may_call(&agent.name)? {
            continue;
        }
        let called = caller.call(Role::Review, &agent.name, request.prompt)?;
        if called.result.failure.is_none()
            && let Some(verdict) = (request.read)(&called.result.answer)
        {
            let verdict = verdict.about_criteria(0);
            caller.accept(&called, verdict.verdict.name())?;
            return Ok(Some(Reviewed { agent: agent.name, verdict }));
        }
    }
    Ok(None)
}
