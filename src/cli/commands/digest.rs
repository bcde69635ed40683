//! `digest`: a period on one screen. A long list is cut short, and `--json` has all of it.

use anyhow::Result;

use super::next_command;
use crate::cli::call::Call;
use crate::cli::output::Reply;
use crate::cli::table::{self, Style, paint};
use crate::cli::verb::{Opt, option};
use crate::model::item::PullState;
use crate::model::text;
use crate::model::time::{self, DAY};
use crate::view::digest::{Digest, RunDigest};
use crate::view::item::ItemView;

pub const SINCE: Opt = option("since", "D", "Go back this far, as in 12h; the default is 1d");

const MOST_ENTRIES: usize = 8;

/// The lines that tell of one thing.
type Entry = Vec<String>;

pub fn digest(call: &Call) -> Result<Reply> {
    let period = call.duration(SINCE)?.unwrap_or(DAY);
    let ctx = call.open()?;
    let digest = call.view(&ctx).digest(period)?;
    let mut body = sections(&digest);
    if body.is_empty() {
        body = "\nNothing was merged or published, and nothing needs you.\n".into();
    }
    let text = format!(
        "The last {}, since {}\n{body}\nCost in that time: {}.\n",
        time::brief(period),
        digest.since.local(),
        digest.spend.in_full()
    );
    Reply::new(digest, text)
}

fn sections(digest: &Digest) -> String {
    let troubles = digest.troubles.iter().map(|trouble| vec![trouble.line.clone()]);
    let findings = digest
        .findings
        .iter()
        .map(|open| vec![format!("{}  {}  {}", open.item_id, open.item, open.finding.line())]);
    let all_items = "robot-army status --all";
    let everything = "robot-army digest --json";
    [
        section("Troubles", troubles.collect(), "robot-army status"),
        section("Needs you", items(digest.others_needing_you(), what_it_needs), all_items),
        section("Published", items(digest.published.iter().collect(), where_it_is), all_items),
        section("Merged", items(digest.merged.iter().collect(), |_| Vec::new()), all_items),
        section("Open findings", findings.collect(), everything),
        section("Runs", digest.runs.iter().map(RunDigest::lines).collect(), everything),
    ]
    .concat()
}

/// `more` is the command that lists what does not fit.
fn section(heading: &str, entries: Vec<Entry>, more: &str) -> String {
    if entries.is_empty() {
        return String::new();
    }
    let mut text = format!("\n{}\n", paint(&format!("{heading} ({})", entries.len()), Style::Bold));
    for entry in entries.iter().take(MOST_ENTRIES) {
        for (place, line) in entry.iter().enumerate() {
            let indent = if place == 0 { "  " } else { "      " };
            // Columns are lined up with spaces, which `one_line` would fold.
            let line = text::clean(line).replace(['\n', '\t'], " ");
            text += &table::fit(&format!("{indent}{line}"), table::width());
            text.push('\n');
        }
    }
    if entries.len() > MOST_ENTRIES {
        text += &format!("  and {} more; `{more}` lists them\n", entries.len() - MOST_ENTRIES);
    }
    text
}

fn items(items: Vec<&ItemView>, notes: fn(&ItemView) -> Vec<String>) -> Vec<Entry> {
    let row = |item: &&ItemView| {
        let simulated = if item.simulated { "[simulated] " } else { "" };
        vec![item.id.to_string(), item.name(), format!("{simulated}{}", item.title)]
    };
    let rows = table::align(items.iter().map(row));
    rows.into_iter().zip(items).map(|(row, item)| [vec![row], notes(item)].concat()).collect()
}

fn what_it_needs(item: &ItemView) -> Vec<String> {
    let mut lines = vec![format!("it {}", item.situation())];
    lines.extend(next_command(item).map(|command| format!("next: {command}")));
    lines
}

fn where_it_is(item: &ItemView) -> Vec<String> {
    let pull = item.pull_requests.iter().rfind(|pull| pull.state == PullState::Open);
    let mut lines = Vec::from_iter(pull.map(|pull| pull.url.clone()).or(item.branch.clone()));
    if item.has_news {
        lines.extend(item.reason.clone());
    }
    lines
}
