//! The kinds of tracker that work comes from.

/// The one list of them. A line gives the variant of `Source`, its stored name, and the module of
/// `ports/tracker` that holds a `Tracker` of the variant's name. All else that differs between
/// kinds is demanded by that trait.
macro_rules! with_sources {
    ($declare:ident) => {
        $declare! {
            Issue = "github" in issue,
            Backlog = "backlog" in backlog,
            Made = "made" in made,
        }
    };
}

macro_rules! declare_source {
    ($($variant:ident = $name:literal in $module:ident,)+) => {
        names! { Source { $($variant = $name),+ } }
    };
}

with_sources!(declare_source);

impl Source {
    /// Whether its refs are the numbers of a forge's issues, which a pull request can close.
    pub fn is_issue(self) -> bool {
        self == Source::Issue
    }
}
