//! The rule of the merge queue: what an item is to be built on, given those ahead of it.
//!
//! It only saves time. Whatever it says, an item lands only when it is first, and only if the base
//! is then the very commit that it was built on.

use serde::{Deserialize, Serialize};

/// How far an item in the queue has got.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub enum Stage {
    #[default]
    Preparing,
    /// Its work cannot be put on top of that commit.
    Conflicts {
        onto: String,
    },
    Built {
        onto: String,
        commit: String,
        gates: Gates,
    },
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub enum Gates {
    Running,
    Passed,
    Failed,
}

#[derive(Debug, PartialEq)]
pub enum Foundation<'a> {
    /// Nobody is ahead.
    Base,
    /// What the base will be if those ahead fare as they now seem to.
    Commit(&'a str),
    /// Someone ahead is about to build, or to build again.
    Unsettled,
}

pub fn foundation(ahead: &[Stage]) -> Foundation<'_> {
    let mut top = None;
    let mut have_all_passed = true;
    for stage in ahead {
        let (onto, next_top) = match stage {
            Stage::Preparing => return Foundation::Unsettled,
            // Until those before it have passed, the fault may be theirs.
            Stage::Built { gates: Gates::Failed, .. } if !have_all_passed => {
                return Foundation::Unsettled;
            }
            Stage::Conflicts { onto } | Stage::Built { onto, gates: Gates::Failed, .. } => {
                (onto, onto)
            }
            Stage::Built { onto, commit, gates } => {
                have_all_passed &= *gates == Gates::Passed;
                (onto, commit)
            }
        };
        if top.is_some_and(|top| top != onto) {
            return Foundation::Unsettled;
        }
        top = Some(next_top);
    }
    top.map_or(Foundation::Base, |top| Foundation::Commit(top))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn built(onto: &str, commit: &str, gates: Gates) -> Stage {
        Stage::Built { onto: onto.into(), commit: commit.into(), gates }
    }

    #[test]
    fn an_item_builds_on_those_ahead_but_for_one_that_is_to_blame() {
        use Foundation::*;
        use Gates::*;
        let conflict = Stage::Conflicts { onto: "a".into() };
        for (ahead, expected) in [
            (vec![], Base),
            (vec![built("0", "a", Running), built("a", "b", Running)], Commit("b")),
            (vec![built("0", "a", Running), conflict], Commit("a")),
            (vec![built("0", "a", Passed), built("a", "b", Failed)], Commit("a")),
            (vec![built("0", "a", Running), built("a", "b", Failed)], Unsettled),
            (vec![built("0", "a", Failed), built("a", "b", Passed)], Unsettled),
            (vec![built("0", "a", Passed), Stage::Preparing], Unsettled),
        ] {
            assert_eq!(foundation(&ahead), expected, "{ahead:?}");
        }
    }

    /// A commit is the letters of the items in it. One fails if it holds all of `clash`.
    #[test]
    fn in_any_order_of_events_each_item_fares_as_if_they_had_merged_one_at_a_time() {
        let mut random = fastrand::Rng::with_seed(18);
        for _ in 0..2000 {
            let items: Vec<char> = ('a'..).take(random.usize(1..8)).collect();
            let clash: Vec<char> =
                (0..random.usize(1..3)).map(|_| random.char('a'..='h')).collect();
            let fails = |commit: &str| clash.iter().all(|item| commit.contains(*item));
            let mut expected = String::new();
            for item in &items {
                if !fails(&format!("{expected}{item}")) {
                    expected.push(*item);
                }
            }

            let (mut base, mut waiting) = (String::new(), items.clone());
            let mut stages = vec![Stage::Preparing; items.len()];
            for _ in 0..10_000 {
                if stages.is_empty() {
                    break;
                }
                let place = random.usize(..stages.len());
                let wanted = match foundation(&stages[..place]) {
                    Foundation::Base => Some(base.clone()),
                    Foundation::Commit(commit) => Some(commit.to_owned()),
                    Foundation::Unsettled => None,
                };
                match (stages[place].clone(), wanted) {
                    (Stage::Built { onto, commit, gates: Gates::Running }, _) => {
                        let gates = if fails(&commit) { Gates::Failed } else { Gates::Passed };
                        stages[place] = built(&onto, &commit, gates);
                    }
                    (_, None) => {}
                    (Stage::Built { onto, commit, gates }, Some(wanted)) if onto == wanted => {
                        if place == 0 {
                            base = if gates == Gates::Passed { commit } else { base };
                            stages.remove(0);
                            waiting.remove(0);
                        }
                    }
                    (_, Some(wanted)) => {
                        let commit = format!("{wanted}{}", waiting[place]);
                        stages[place] = built(&wanted, &commit, Gates::Running);
                    }
                }
            }
            assert_eq!((base, waiting), (expected, vec![]));
        }
    }
}
