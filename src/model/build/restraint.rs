//! Why work that has passed is merged only on a person's word. A pipeline and `auto_merge` both ask
//! here, and the verb `land` does not.

use std::fmt;

use crate::model::text;

#[derive(Debug, PartialEq)]
pub enum Restraint {
    /// These files have weakened tests that no reviewer has passed.
    WeakenedTests(Vec<String>),
    ManualMerge,
}

impl Restraint {
    pub fn of(unreviewed: Vec<String>, is_marked_manual: bool) -> Option<Restraint> {
        if unreviewed.is_empty() {
            return is_marked_manual.then_some(Restraint::ManualMerge);
        }
        Some(Restraint::WeakenedTests(unreviewed))
    }
}

/// A clause about the work.
impl fmt::Display for Restraint {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Restraint::WeakenedTests(files) => {
                let files = text::gist(&files.join(", "));
                write!(f, "it weakens the tests in {files}, which no reviewer has passed")
            }
            Restraint::ManualMerge => f.write_str("it is marked merge:manual"),
        }
    }
}
