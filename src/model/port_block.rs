//! The ten TCP ports that a worktree has to itself.

use std::collections::HashSet;
use std::fmt;
use std::ops::RangeInclusive;

use serde::Serialize;

/// Above the ports that development servers choose, and below those that Linux hands out.
const RANGE: RangeInclusive<u16> = 20_000..=29_999;
const SIZE: u16 = 10;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize)]
#[serde(transparent)]
pub struct PortBlock {
    pub first: u16,
}

impl PortBlock {
    pub fn all() -> impl Iterator<Item = PortBlock> {
        RANGE.step_by(SIZE.into()).map(|first| PortBlock { first })
    }

    /// The lowest block that is not held and is quiet, or failing that the lowest that is not held.
    pub fn choose(
        held: &HashSet<PortBlock>,
        is_listened_on: impl Fn(u16) -> bool,
    ) -> Option<PortBlock> {
        let free = || PortBlock::all().filter(|block| !held.contains(block));
        let quiet = free().find(|block| !block.ports().any(&is_listened_on));
        quiet.or_else(|| free().next())
    }

    pub fn ports(self) -> RangeInclusive<u16> {
        self.first..=self.first.saturating_add(SIZE - 1)
    }
}

impl fmt::Display for PortBlock {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{} to {}", self.first, self.ports().end())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_block_that_is_held_or_has_a_listener_is_passed_over() {
        let held = HashSet::from([PortBlock { first: 20_000 }]);
        let chosen = PortBlock::choose(&held, |port| port == 20_019).unwrap();
        assert_eq!(chosen.to_string(), "20020 to 20029");
    }

    #[test]
    fn a_block_with_a_listener_is_better_than_none_and_a_held_one_is_never_given() {
        let mut held: HashSet<_> = PortBlock::all().collect();
        assert_eq!(held.len(), 1000);
        assert_eq!(PortBlock::choose(&held, |_| false), None);

        let last = PortBlock { first: 29_990 };
        held.remove(&last);
        assert_eq!(PortBlock::choose(&held, |_| true), Some(last));
    }
}
