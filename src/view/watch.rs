//! What is at work at this moment.

use std::fs::File;
use std::io::{Read, Seek, SeekFrom};

use anyhow::Result;
use serde::Serialize;
use serde_json::Value;

use super::View;
use crate::model::build::Mode;
use crate::model::item::{Item, ItemId, State};
use crate::model::time::Time;
use crate::ports::Ports;
use crate::store::history::Spend;
use crate::sys::files;

#[derive(Serialize)]
pub struct Snapshot {
    pub id: ItemId,
    pub name: String,
    pub phase: String,
    pub in_phase_seconds: u64,
    pub quiet_seconds: Option<u64>,
    /// Its tool calls so far, with each run of edits to one file as one.
    #[serde(skip)]
    pub tool_calls: Vec<String>,
    pub latest: Option<String>,
}

/// What takes longer to find out than a glimpse.
#[derive(Clone, Copy, Default, Serialize)]
pub struct Totals {
    pub commits: Option<usize>,
    pub cost_usd: Option<f64>,
}

fn fold_edits(tool_calls: &str) -> Vec<String> {
    let lines: Vec<&str> = tool_calls.lines().collect();
    let runs = lines.chunk_by(|a, b| a == b && a.starts_with("edit "));
    runs.map(|run| if run.len() > 1 { format!("{} ×{}", run[0], run.len()) } else { run[0].into() })
        .collect()
}

impl View<'_> {
    /// Items that are being prepared or have a session.
    pub fn at_work(&self) -> Result<Vec<Item>> {
        let mut items = self.store.items_since(&[State::Dispatching, State::Active], Time(0))?;
        items.retain(|item| self.shows(item.level));
        Ok(items)
    }

    /// Whether something is about to start the item.
    pub fn is_imminent(&self, item: &Item) -> Result<bool> {
        Ok(item.state == State::Ready
            && (self.live_run(item)?.is_some()
                || (self.health()?.healthy && self.hold_of(item)?.is_none())))
    }

    pub fn snapshot(&self, item: &Item) -> Result<Snapshot> {
        let session = self.store.sessions_of(item.id)?.pop();
        let activity = session
            .as_ref()
            .filter(|session| session.state.is_open())
            .map(|session| self.activity(item, session))
            .transpose()?;
        let (phase, since) = match (&activity, session.as_ref().map(|session| session.mode)) {
            (_, Some(Mode::Unattended)) if item.state != State::Dispatching => {
                (item.build.phase.to_string(), item.build.phase_since)
            }
            (Some(activity), _) if activity.is_waiting => {
                ("waiting".into(), activity.last_output_at)
            }
            (Some(_), _) => ("working".into(), item.changed_at),
            (None, _) => (item.state.to_string(), item.changed_at),
        };
        let tool_calls = session
            .as_ref()
            .map(|session| files::read_text(&self.config.state.session(&session.id).tool_calls()))
            .transpose()?
            .flatten();
        let tool_calls = fold_edits(&tool_calls.unwrap_or_default());
        let on_screen = || {
            session.as_ref().map_or(Ok(None), |session| anyhow::Ok(self.screen(session, 1)?.pop()))
        };
        Ok(Snapshot {
            id: item.id,
            name: item.to_string(),
            phase,
            in_phase_seconds: Time::now().since(since).as_secs(),
            quiet_seconds: activity.map(|activity| activity.quiet_for().as_secs()),
            latest: tool_calls
                .last()
                .cloned()
                .map_or_else(on_screen, |tool_call| Ok(Some(tool_call)))?,
            tool_calls,
        })
    }

    pub fn totals(&self, item: &Item, ports: &Ports) -> Result<Totals> {
        let repo = self.store.repo(&item.repo_key)?;
        let git = ports.git(&repo);
        let base = self.config.base(&repo).0;
        // A branch that is being made or removed just now has no count.
        let commits = item.checkout.as_ref().and_then(|own| {
            git.count(&[&format!("{}..refs/heads/{}", git.upstream(base), own.branch)]).ok()
        });
        let counted = self
            .store
            .cycles_of(item.id)?
            .pop()
            .and_then(|cycle| cycle.commits)
            .filter(|_| item.state.is_finished());
        Ok(Totals {
            commits: counted.map(|count| count as usize).or(commits),
            cost_usd: Spend::of(&self.calls_of(item)?).cost_usd,
        })
    }

    /// A run's events from `offset` on, which is moved past them.
    pub fn events(&self, run_id: &str, offset: &mut u64) -> Result<Vec<Value>> {
        let Some(mut file) =
            files::optional(File::open(self.config.state.run(run_id).join("events.jsonl")))?
        else {
            return Ok(Vec::new());
        };
        let mut news = Vec::new();
        file.seek(SeekFrom::Start(*offset)).and_then(|_| file.read_to_end(&mut news))?;
        news.truncate(memchr::memrchr(b'\n', &news).map_or(0, |end| end + 1));
        *offset += news.len() as u64;
        Ok(news
            .split(|&byte| byte == b'\n')
            .filter_map(|line| serde_json::from_slice(line).ok())
            .collect())
    }

    /// The id of the run that began last.
    pub fn last_run(&self) -> Result<Option<String>> {
        Ok(files::list(&self.config.state.run(""))?.last().map(|folder| files::name(folder).into()))
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn only_neighbouring_edits_of_one_file_fold() {
        let folded = super::fold_edits("edit a\nedit a\nedit b\nBash ls\nBash ls\nedit b\n");
        assert_eq!(folded, ["edit a ×2", "edit b", "Bash ls", "Bash ls", "edit b"]);
    }
}
