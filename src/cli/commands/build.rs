//! The verbs of unattended mode other than `go`. `pipeline` and `lane` are hidden: a session runs
//! them, and their stdout is its terminal.

use std::io::{self, Write};

use anyhow::Result;
use serde_json::json;

use super::go::REPO;
use super::{on_each, operate, repo_meant};
use crate::audit::Component;
use crate::cli::call::Call;
use crate::cli::output::{self, Reply};
use crate::cli::table;
use crate::cli::verb::{Opt, flag};
use crate::ops::build::{self, race};
use crate::ops::control::add;
use crate::ops::control::pardon::Pardon;
use crate::ops::follow::others;
use crate::ops::intake::made;
use crate::view::View;

pub const ONLY_TELL: Opt = flag("dry-run", "Say what would be pardoned, and change nothing");
pub const IF_NEW: Opt = flag("if-new", "Do nothing if its head has been reviewed");

pub fn sweep(call: &Call) -> Result<Reply> {
    let ctx = call.open()?;
    let repo = repo_meant(&View::of(&ctx), call.value(REPO))?;
    let template = &call.operands[0];
    let targets = &call.operands[1..];
    let items = made::sweep(&ctx, &repo, template, targets)?;
    let rows = items.iter().map(|item| {
        vec![item.id.to_string(), item.to_string(), item.state.to_string(), item.title.clone()]
    });
    let mut text = table::table(&["id", "item", "state", "title"], rows, "");
    text += "`robot-army go` builds them.\n";
    let details: Vec<_> =
        items.iter().map(|item| View::of(&ctx).detail(item.id)).collect::<Result<_>>()?;
    Reply::new(json!({"items": details}), text)
}

/// Our stdout is the session's terminal, and the work must go on even if that has gone.
fn show(line: &str) {
    let _ = writeln!(io::stdout(), "{line}");
}

/// It shows its progress as it goes, and so has nothing to report at its end.
pub fn pipeline(call: &Call) -> Result<Reply> {
    let ctx = call.open_as(Component::Daemon)?;
    build::pipeline(&ctx, call.item(&ctx)?.id, &show)?;
    Ok(Reply::default())
}

/// One lane of a race. Its exit code tells the pipeline whether it passed.
pub fn lane(call: &Call) -> Result<Reply> {
    let ctx = call.open_as(Component::Daemon)?;
    let item = call.item(&ctx)?;
    let number = call.operands[1].parse()?;
    let has_passed = race::lane(&ctx, item.id, number, &show)?;
    Ok(Reply::default().failing_check(!has_passed))
}

pub fn review(call: &Call) -> Result<Reply> {
    review_pull(call, call.has(IF_NEW))
}

/// The review that a reconcile pass leaves running.
pub fn review_new(call: &Call) -> Result<Reply> {
    output::release_parent();
    review_pull(call, true)
}

fn review_pull(call: &Call, if_new: bool) -> Result<Reply> {
    let number = call.operands[1]
        .trim_start_matches('#')
        .parse()
        .map_err(|_| misuse!("PR is a pull request's number"))?;
    let ctx = call.open()?;
    let verdict = others::review(&ctx, &call.operands[0], number, if_new)?;
    Reply::new(json!({"verdict": verdict}), Reply::of(&ctx)?.text)
}

pub fn pardon(call: &Call) -> Result<Reply> {
    let pardon = Pardon { only_tells: call.has(ONLY_TELL) };
    if call.operands.is_empty() {
        return operate(call, |ctx| pardon.all(ctx));
    }
    on_each(call, |ctx, name| match call.view(ctx).find(name) {
        Err(_) if add::agent_names(ctx).contains(&name) => pardon.agent(ctx, name),
        found => pardon.item(ctx, &found?),
    })
}
