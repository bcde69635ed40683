//! Withdrawing a repository.

use anyhow::Result;

use crate::audit::Record;
use crate::model::item::State;
use crate::model::names::Named;
use crate::model::time::Time;
use crate::ops::{Confirm, Ctx, Question};

/// Stops taking work from a repository. Its clone, worktrees and history are left as they are.
pub fn offboard(ctx: &Ctx, key: &str, confirm: Confirm) -> Result<()> {
    ctx.log.act(Record::new("repo.offboard").repo(key), |_| {
        let repo = ctx.store.repo(key)?;
        let unfinished = || {
            let states: Vec<State> =
                State::ALL.iter().copied().filter(|state| !state.is_finished()).collect();
            let mut items = ctx.store.items_since(&states, Time(0))?;
            items.retain(|item| item.repo_key == repo.key);
            match items.iter().find(|item| matches!(item.state, State::Dispatching | State::Active))
            {
                Some(item) => refuse!(
                    LiveSession,
                    "{item} is running; wait for it, or run `robot-army cancel {}`",
                    item.id
                ),
                None => Ok(items),
            }
        };
        let text = format!(
            "Stop taking work from {}? Its clone and worktrees stay, and are no longer cleaned \
             up. Unfinished items: {}.",
            repo.key,
            unfinished()?.len()
        );
        confirm(&Question { text, must_type: None })?;
        ctx.store.write(|| {
            for item in unfinished()?.iter().filter(|item| item.state == State::Ready) {
                ctx.advance(item, State::Discovered, "its repository was offboarded")?;
            }
            for anomaly in
                ctx.store.anomalies()?.iter().filter(|anomaly| anomaly.entity_id == repo.key)
            {
                ctx.store.at(anomaly.level).set_anomaly(anomaly.kind, &repo.key, None)?;
            }
            ctx.store.forget(&repo.key)?;
            ctx.store.delete_repo(&repo)
        })?;
        ctx.tell(format!("{} is offboarded", repo.key));
        Ok(())
    })
}
