//! `backlog sync`: marking Done the rows whose pull requests have merged.

use anyhow::{Result, bail};
use serde_json::json;

use crate::audit::Record;
use crate::model::backlog::{Backlog, LARGEST_FILE, Status};
use crate::model::repo::Repo;
use crate::ops::{Ctx, reconcile};
use crate::ports::Reach;
use crate::ports::git::integrate::Moved;
use crate::sys::lock::Lock;

pub fn sync(ctx: &Ctx) -> Result<()> {
    reconcile::reconcile(ctx, false)?;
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
    let old = git.fetch_quietly(base).and_then(|_| git.base_commit(base))?;
    let text = String::from_utf8(git.committed(&old, file, LARGEST_FILE)?.unwrap_or_default())?;
    let backlog = Backlog::parse(&text);
    let mut merged = Vec::new();
    for row in backlog.rows.iter().filter(|row| row.status != Some(Status::Done)) {
        merged.extend(
            ctx.store
                .find_item(&repo.key, &row.id)?
                .filter(|item| item.has_merged())
                .map(|_| row.id.as_str()),
        );
    }
    let Some(marked) = Backlog::with_done(&text, &merged) else {
        ctx.tell(format!("{}: {file} is up to date", repo.key));
        return Ok(());
    };
    let new = git
        .commit_files(
            Some(&old),
            &[(file.into(), marked.as_bytes())],
            &format!("Mark {} done", merged.join(", ")),
        )?
        .unwrap_or(old.clone());
    let record = Record::new("backlog.sync").repo(&repo.key).with(json!({"rows": merged}));
    ctx.ports.effect(Reach::Outward, record, |_| match git.move_base(base, &old, &new)? {
        Moved::Yes => Ok(()),
        Moved::Stale => bail!("{base} moved meanwhile; run this again"),
        Moved::Refused(why) | Moved::NotNow(why) => bail!(why),
    })?;
    ctx.tell(format!("{}: marked {} Done", repo.key, merged.join(", ")));
    Ok(())
}
