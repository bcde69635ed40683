//! `backlog sync`: marking Done the rows whose work has merged. It is one commit on the base, made
//! without any worktree, and only if the base has not moved meanwhile.

use anyhow::{Result, bail};
use serde_json::json;

use crate::audit::Record;
use crate::model::backlog::{Backlog, LARGEST_FILE, Status};
use crate::model::repo::Repo;
use crate::ops::Ctx;
use crate::ports::Reach;
use crate::ports::git::{Author, BaseMove, Moved};
use crate::sys::lock::Lock;

/// It goes by what the last reconcile learnt.
pub fn sync(ctx: &Ctx) -> Result<()> {
    for repo in ctx.store.repos()? {
        if let Some(file) = ctx.config.backlog(&repo) {
            ctx.carry_on(Record::new("backlog.sync").repo(&repo.key), sync_repo(ctx, &repo, file))?;
        }
    }
    Ok(())
}

fn sync_repo(ctx: &Ctx, repo: &Repo, file: &str) -> Result<()> {
    let _alone = Lock::take(&ctx.config.state.merge_lock(&repo.key))?;
    let git = ctx.ports.git(repo);
    let base = ctx.config.base(repo).0;
    git.fetch_quietly(base)?;
    let old = git.base_commit(base)?;
    let text = String::from_utf8(git.committed(&old, file, LARGEST_FILE)?.unwrap_or_default())?;
    let backlog = Backlog::parse(&text);
    let mut merged = Vec::new();
    for row in backlog.rows.iter().filter(|row| row.status != Some(Status::Done)) {
        if ctx.store.find_item(&repo.key, &row.id)?.is_some_and(|item| item.has_merged()) {
            merged.push(row.id.as_str());
        }
    }
    let Some(marked) = Backlog::with_done(&text, &merged) else {
        ctx.tell(format!("{}: {file} is up to date", repo.key));
        return Ok(());
    };

    let ids = merged.join(", ");
    let edit = [(git.through_links(file)?, marked.as_bytes())];
    let new = git.commit_files(Author::User, Some(&old), &edit, &format!("Mark {ids} done"))?;
    let new = git.signed(new.as_ref().unwrap_or(&old), std::slice::from_ref(&old))?;
    let wanted = BaseMove { base, from: &old, to: &new, backlog: Some(file) };
    let record = Record::new("backlog.sync").repo(&repo.key).with(json!({"rows": merged}));
    ctx.ports.effect(Reach::Outward, record, |_| match git.move_base(wanted)? {
        Moved::Yes => Ok(()),
        Moved::Stale => bail!("{base} moved meanwhile; run this again"),
        Moved::Refused(why) | Moved::NotNow(why) => bail!(why),
    })?;
    ctx.tell(format!("{}: marked {ids} Done", repo.key));
    Ok(())
}
