//! Keeping on an item what the forge holds up, so that no pull request waits without a word.

use anyhow::Result;

use super::merge;
use crate::model::follow::{CheckState, Holdup, PullStatus};
use crate::model::item::Item;
use crate::model::text;
use crate::ops::{Ctx, lifecycle};

pub fn note(ctx: &Ctx, item: &Item, pull: &PullStatus) -> Result<()> {
    let is_to_merge = merge::is_wanted(ctx, item, pull)?;
    let mut words = stalled_checks(pull);
    if is_to_merge {
        words = words.or_else(|| merge::obstacle(ctx, item, pull));
    }
    let refusal = item.follow_up.holdup.clone();
    let refusal =
        refusal.filter(|old| is_to_merge && old.refused_head.as_ref() == Some(&pull.head));
    let holdup = words.map(|words| Holdup { words, refused_head: None }).or(refusal);
    lifecycle::note_holdup(ctx, item.id, holdup)
}

fn stalled_checks(pull: &PullStatus) -> Option<String> {
    let stalled = pull.checks.iter().filter(|check| check.state == CheckState::Stalled);
    let stalled: Vec<String> = stalled
        .map(|check| format!("\"{}\" is {}", check.name, check.conclusion.to_lowercase()))
        .collect();
    (!stalled.is_empty()).then(|| {
        let checks = text::some_of(&stalled);
        format!("its pull request waits for a check to be run again: {checks}")
    })
}
