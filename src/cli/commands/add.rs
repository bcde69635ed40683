//! `new`: adds a task, and says what will become of it.

use anyhow::Result;

use super::{mode_asked_for, repo_meant, words_from};
use crate::cli::call::Call;
use crate::cli::output::{Reply, note};
use crate::cli::verb::{Opt, option};
use crate::model::build::{Choices, Mode};
use crate::model::item::{Item, State};
use crate::ops::control::add::{self, Added, NewTask};
use crate::view::View;
use crate::view::item::ItemView;

pub const REPO: Opt = option("repo", "R", "Add it there, not where the current folder is");
pub const AGENT: Opt = option("agent", "A", "Have this agent build it");
pub const AFTER: Opt = option("after", "ID", "Start it once that item is done; may be repeated");
pub const KEY: Opt = option("key", "K", "Add nothing if a task with this key was ever added");
pub const URL: Opt = option("url", "U", "Link it to the page where it is written down");

pub fn new(call: &Call) -> Result<Reply> {
    let choices = Choices { mode: mode_asked_for(call)?, agent: call.value(AGENT).map(Into::into) };
    let ctx = call.open()?;
    let view = call.view(&ctx);
    let repo = repo_meant(&view, call.value(REPO))?;
    let after = call.values(AFTER).map(|name| view.find(name)).collect::<Result<Vec<Item>>>()?;
    let task = NewTask {
        text: &words_from(&call.operands)?,
        choices,
        after: &after,
        url: call.value(URL),
        key: call.value(KEY),
    };
    let Added { item, is_new } = add::add(&ctx, &repo, &task)?;

    let detail = view.detail(item.id)?;
    // The change of its state says no more than the line below.
    ctx.report.borrow_mut().changes.clear();
    if is_new {
        ctx.tell(format!("Added item {}, {item}: {}", item.id, item.title));
    } else {
        ctx.tell(format!("That key made item {} before; {}", item.id, detail.item.why().sentence));
    }
    if item.state == State::Ready
        && let Some(advice) = advice(&view, &item, &detail.item)?
    {
        note(&advice);
    }
    Reply::new(detail, Reply::of(&ctx)?.text)
}

/// Why it does not start at once, if it does not.
fn advice(view: &View, item: &Item, shown: &ItemView) -> Result<Option<String>> {
    if view.health()?.is_running() {
        return Ok(shown.hold.map(|_| format!("It {}.", shown.situation())));
    }
    let mut advice = "Nothing is starting tasks now: `robot-army run` does".to_owned();
    if view.mode_of(item)? == Mode::Unattended {
        advice += &format!(", and `robot-army go --items {}` builds this one", item.reference);
    }
    Ok(Some(advice + "."))
}
