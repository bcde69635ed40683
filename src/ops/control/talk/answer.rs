//! `approve` and `deny`. Each answers only the request that the user was shown: the one whose id
//! they give, or else the last that we put before them.

use anyhow::Result;
use serde_json::{Value, json};

use crate::audit::Record;
use crate::model::item::Item;
use crate::model::question::Question;
use crate::model::text;
use crate::ops::converse::{LiveAgent, live_session, quote};
use crate::ops::sessions::shown;
use crate::ops::{Ctx, reply, sessions};
use crate::schedule::verbs::Verb;

/// In characters.
const LONGEST_LOGGED: usize = 500;

#[derive(Clone, Copy)]
pub enum Answer<'a> {
    /// It allows one request, and nothing for later.
    Approve,
    /// The words, if there are any, are passed on.
    Deny { words: &'a str },
}

impl Answer<'_> {
    fn verb(self) -> Verb {
        match self {
            Answer::Approve => Verb::Approve,
            Answer::Deny { .. } => Verb::Deny,
        }
    }
}

/// `request` is the id of the request that is meant, if the user has given one.
pub fn answer(ctx: &Ctx, item: &Item, answer: Answer, request: Option<&str>) -> Result<()> {
    let ctx = &ctx.about(item);
    let verb = answer.verb();
    ctx.log.act(Record::new(format!("session.{verb}")).item(item.id), |detail: &mut Value| {
        verb.check(item, sessions::open_mode(ctx, item)?)?;
        // It is read before the keyboard is waited for, during which another may be shown.
        let meant = match request {
            Some(id) => Some(id.to_owned()),
            None => shown::last(ctx, item.id)?,
        };
        if item.question().is_some() {
            return answer_plan(ctx, item, answer, meant);
        }
        let session = live_session(ctx, item)?;
        let agent = LiveAgent::reach(ctx, item, &session)?;
        let (question, keys) = agent.open_request()?;
        check_is_meant(ctx, item, verb, &question, meant)?;
        detail["request"] = json!(question.excerpt(LONGEST_LOGGED));
        match answer {
            Answer::Approve => agent.approve(&question, &keys),
            Answer::Deny { words } => agent.deny(&question, &keys, words),
        }
    })
}

/// For an unattended item. One transaction, so that no revision comes between check and answer.
fn answer_plan(ctx: &Ctx, seen: &Item, answer: Answer, meant: Option<String>) -> Result<()> {
    ctx.store.write(|| {
        let item = ctx.store.item(seen.id)?;
        let Some(plan) = item.question() else {
            refuse!(NoRequest, "the plan of {item} has been answered meanwhile");
        };
        check_is_meant(ctx, &item, answer.verb(), plan, meant)?;
        match answer {
            Answer::Approve => {
                reply::approve_plan(ctx, item.id)?;
                ctx.tell(format!("{item} is built to that plan in its turn"));
            }
            Answer::Deny { words } => {
                let is_blank = text::clean(words).trim().is_empty();
                reply::tell(ctx, item.id, if is_blank { "Find another way." } else { words })?;
                ctx.tell(format!("{item} has its plan revised in its turn"));
            }
        }
        Ok(())
    })
}

fn check_is_meant(
    ctx: &Ctx,
    item: &Item,
    verb: Verb,
    question: &Question,
    meant: Option<String>,
) -> Result<()> {
    if meant != Some(question.id()) {
        refuse!(
            RequestChanged,
            "{item} has a request that you have not been shown; read it, then {verb} again{}",
            quote(ctx, item, question)?
        );
    }
    Ok(())
}
