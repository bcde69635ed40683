//! Telling whether work holds the changes of a stash, after both may have moved on.

use std::collections::HashSet;

/// One file at four moments. `None` where it does not exist.
pub struct Versions {
    pub before_stash: Option<Vec<u8>>,
    pub stashed: Option<Vec<u8>>,
    pub before_work: Option<Vec<u8>>,
    pub work: Option<Vec<u8>>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Likeness {
    /// The work has most of what the stash changes.
    Alike,
    Unlike,
    /// The base has that change already, so there is nothing to compare.
    Landed,
}

fn lines(file: &Option<Vec<u8>>) -> HashSet<&[u8]> {
    let lines = file.iter().flat_map(|bytes| bytes.split(|&byte| byte == b'\n'));
    lines.map(<[u8]>::trim_ascii).filter(|line| !line.is_empty()).collect()
}

impl Versions {
    pub fn likeness(&self) -> Likeness {
        if self.stashed == self.before_work {
            return Likeness::Landed;
        }
        if self.stashed == self.work {
            return Likeness::Alike;
        }
        let [before_stash, stashed, before_work, work] =
            [&self.before_stash, &self.stashed, &self.before_work, &self.work].map(lines);
        let added = &(&stashed - &before_stash) - &before_work;
        let removed = &(&before_stash - &stashed) & &before_work;
        // Two changes of one line both remove it, so removals count only where nothing is added.
        let (shared, all) = if added.is_empty() {
            (removed.difference(&work).count(), removed.len())
        } else {
            (added.intersection(&work).count(), added.len())
        };
        if all == 0 {
            Likeness::Landed
        } else if 2 * shared > all {
            Likeness::Alike
        } else {
            Likeness::Unlike
        }
    }

    /// The same where the work has the file under another name. Two new files can share most of
    /// their lines by chance, so one that the stash adds must be there unchanged.
    pub fn likeness_if_moved(&self) -> Likeness {
        if self.before_stash.is_none() && self.stashed != self.work {
            return Likeness::Unlike;
        }
        self.likeness()
    }
}

/// Whether work has taken a stash. Unless its entry `has_vanished` from the stack, it must be there
/// whole, since someone else may well have begun the same change in one file.
pub fn is_taken(files: &[Likeness], has_vanished: bool) -> bool {
    files.contains(&Likeness::Alike) && (has_vanished || !files.contains(&Likeness::Unlike))
}

#[cfg(test)]
mod tests {
    use super::Likeness::*;
    use super::*;

    fn likeness(versions: [&str; 4]) -> Likeness {
        let [before_stash, stashed, before_work, work] =
            versions.map(|text| (!text.is_empty()).then(|| text.replace(' ', "\n").into_bytes()));
        Versions { before_stash, stashed, before_work, work }.likeness()
    }

    #[test]
    fn a_stash_is_found_under_later_edits_and_not_in_a_rival_edit() {
        assert_eq!(likeness(["a b", "a mine b", "a b c", "z a mine b c"]), Alike);
        assert_eq!(likeness(["", "new", "", "new"]), Alike);
        assert_eq!(likeness(["a b", "a", "a b", "a z"]), Alike);
        assert_eq!(likeness(["a b", "a mine", "a b", "a theirs"]), Unlike);
        assert_eq!(likeness(["a", "a mine", "a mine c", "a mine c d"]), Landed);
    }

    #[test]
    fn one_file_is_enough_only_for_an_entry_that_has_left_the_stack() {
        assert!(is_taken(&[Alike, Unlike], true));
        assert!(!is_taken(&[Alike, Unlike], false));
        assert!(is_taken(&[Alike, Landed], false));
        assert!(!is_taken(&[Landed], true));
    }
}
