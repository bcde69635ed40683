//! What a repository's backlog would start, and what in it cannot be read, for `onboard` and
//! `doctor` to tell.

use anyhow::Result;

use crate::model::backlog::Row;
use crate::model::repo::Repo;
use crate::model::text;
use crate::ops::Ctx;
use crate::ports::tracker::backlog::{self, MOST_PROBLEMS_SHOWN, Rows};

const MOST_ROWS_LISTED: usize = 10;

pub struct Survey {
    /// How many rows are to do, and which, unless there is no backlog.
    pub summary: Option<String>,
    /// Each with its file, its line and its remedy.
    pub problems: Vec<String>,
}

impl Survey {
    /// A paragraph, or nothing if there is nothing to tell.
    pub fn describe(self) -> String {
        let warnings = self.problems.iter().map(|problem| format!("Warning: {problem}\n"));
        let text: String = self.summary.into_iter().chain(warnings).collect();
        if text.is_empty() { text } else { format!("\n{text}") }
    }
}

/// The backlog at that commit, as a poll would find it now.
pub fn as_it_stands(ctx: &Ctx, repo: &Repo, commit: &str) -> Result<Survey> {
    survey(ctx, repo, commit, |rows| Survey {
        summary: Some(count(&rows)),
        problems: rows.problems(),
    })
}

/// The backlog at that commit, as a poll would find it once the user has agreed to it. Every row
/// that an upgrade has held is listed, since agreeing releases them.
pub fn to_agree_to(ctx: &Ctx, repo: &Repo, commit: &str, is_onboarded: bool) -> Result<Survey> {
    survey(ctx, repo, commit, |mut rows| {
        let (held, others): (Vec<&Row>, Vec<&Row>) =
            rows.due().partition(|row| is_onboarded && rows.is_held(row));
        let mut summary = format!("{}\n{}", count(&rows), list(&others, MOST_ROWS_LISTED));
        if !held.is_empty() {
            summary +=
                "The last release did not read these. They are held, and start if you agree:\n";
            summary += &list(&held, held.len());
        }
        rows.reads_every_row = true;
        Survey { summary: Some(summary), problems: rows.problems() }
    })
}

fn survey(ctx: &Ctx, repo: &Repo, commit: &str, of: impl Fn(Rows) -> Survey) -> Result<Survey> {
    let problem = match Rows::at(&ctx.ports, repo, commit) {
        Ok(Some(rows)) => {
            let mut survey = of(rows);
            survey.problems.truncate(MOST_PROBLEMS_SHOWN);
            return Ok(survey);
        }
        Ok(None) => backlog::missing_file(&ctx.ports, repo)?,
        Err(error) => Some(format!("{error:#}")),
    };
    Ok(Survey { summary: None, problems: problem.into_iter().collect() })
}

fn count(rows: &Rows) -> String {
    format!("Rows to do in {}: {} of {}", rows.file, rows.due().count(), rows.backlog.rows.len())
}

fn list(rows: &[&Row], most: usize) -> String {
    let line = |row: &&Row| format!("  {}  {}\n", row.id, text::head(&row.title, 80));
    let mut list: String = rows.iter().take(most).map(line).collect();
    if rows.len() > most {
        list += &format!("  and {} more\n", rows.len() - most);
    }
    list
}
