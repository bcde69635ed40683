//! A task: what a tracker says of one piece of work, whichever tracker it is.
//!
//! Only `Eligibility::Eligible` starts by itself, and only the configured author's words are ever
//! eligible.

use serde::{Deserialize, Serialize};

use super::item::State;
use super::time::Time;

#[derive(Clone, Debug, Default, PartialEq)]
pub enum Eligibility {
    #[default]
    Eligible,
    Ineligible(String),
    /// Someone other than its author changed the wording.
    Tainted(String),
    Unlabelled,
    Finished(String),
}

names! { DependencyState { Open = "open", Met = "met", Missing = "missing" } }

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Dependency {
    pub repo_key: String,
    pub reference: String,
    pub state: DependencyState,
    /// One of the forge's own links, rather than words in the text.
    pub linked: bool,
}

/// What a tracker says of how its work is to be built.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Tags {
    pub epic: Option<String>,
    /// Globs that its changes must stay within.
    pub scope: Vec<String>,
    pub estimate_minutes: Option<u32>,
    /// Nothing is built until a plan has been approved.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub approve_plan: bool,
    /// It is merged only on a person's word.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub manual_merge: bool,
}

/// Whether a title, a body or a label holds either mark that asks for a manual merge.
pub fn asks_for_manual_merge(text: &str) -> bool {
    const MARKS: [&str; 2] = ["merge:manual", "roll:manual-merge"];
    if !text.contains(':') {
        return false;
    }
    let text = text.to_ascii_lowercase();
    let stands_alone = |(at, mark): (usize, &str)| {
        let runs_in = text[..at].ends_with(char::is_alphanumeric);
        !runs_in && !text[at + mark.len()..].starts_with(char::is_alphanumeric)
    };
    MARKS.iter().any(|mark| text.match_indices(mark).any(stands_alone))
}

#[derive(Clone, Debug, Default)]
pub struct Task {
    pub reference: String,
    pub title: String,
    pub body: String,
    pub labels: Vec<String>,
    pub url: Option<String>,
    pub opened_at: Option<Time>,
    /// When it last got the label, to the second. It is read only for the issue of a done item.
    pub labelled_at: Option<Time>,
    pub position: Option<i64>,
    pub dependencies: Vec<Dependency>,
    pub tags: Tags,
    /// `dependencies` includes those that the forge links.
    pub knows_links: bool,
    pub eligibility: Eligibility,
    /// Something about it that could not be read, and that the user should know of.
    pub warning: Option<String>,
}

impl Task {
    /// A digest of its title and its body.
    pub fn wording(&self) -> String {
        super::text::digest(format!("{}\n{}", self.title, self.body))
    }
}

impl Eligibility {
    /// Where an item that has not started belongs.
    pub fn state(&self) -> State {
        match self {
            Eligibility::Eligible | Eligibility::Unlabelled => State::Ready,
            Eligibility::Ineligible(_) | Eligibility::Tainted(_) => State::Discovered,
            Eligibility::Finished(_) => State::Done,
        }
    }

    /// Why it may not start, if it may not.
    pub fn objection(&self) -> Option<&str> {
        match self {
            Eligibility::Eligible => None,
            Eligibility::Unlabelled => Some("the issue does not carry the label"),
            Eligibility::Ineligible(why)
            | Eligibility::Tainted(why)
            | Eligibility::Finished(why) => Some(why),
        }
    }
}

/// An issue, as far as trust is concerned.
#[derive(Default)]
pub struct Provenance {
    pub open: bool,
    pub author: Option<String>,
    /// Who last changed its body, and its title. `None` is a deleted account.
    pub editors: Vec<Option<String>>,
}

impl Provenance {
    pub fn eligibility(
        &self,
        labels: &[String],
        wanted_label: &str,
        wanted_author: &str,
    ) -> Eligibility {
        let is_trusted = |login: &Option<String>| {
            login.as_ref().is_some_and(|l| l.eq_ignore_ascii_case(wanted_author))
        };
        let shown = |login: &Option<String>| login.clone().unwrap_or("a deleted account".into());
        if !self.open {
            Eligibility::Finished("the issue is closed".into())
        } else if !is_trusted(&self.author) {
            Eligibility::Ineligible(format!(
                "written by {}, not by {wanted_author}",
                shown(&self.author)
            ))
        } else if let Some(editor) = self.editors.iter().find(|editor| !is_trusted(editor)) {
            Eligibility::Tainted(format!(
                "last edited by {}; read it, and edit it yourself to approve it",
                shown(editor)
            ))
        } else if !labels.iter().any(|label| label.to_lowercase() == wanted_label.to_lowercase()) {
            Eligibility::Unlabelled
        } else {
            Eligibility::Eligible
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_issue_is_eligible_only_if_nobody_else_wrote_any_of_it() {
        let judged = |author: &str, editor: Option<&str>, label: &str| {
            let editors = vec![editor.map(String::from)];
            Provenance { open: true, author: Some(author.into()), editors }.eligibility(
                &[label.into()],
                "army",
                "me",
            )
        };
        assert_eq!(judged("Me", Some("ME"), "Army"), Eligibility::Eligible);
        assert_eq!(judged("me", Some("me"), "bug"), Eligibility::Unlabelled);
        assert!(matches!(judged("other", Some("me"), "army"), Eligibility::Ineligible(_)));
        assert!(matches!(judged("me", Some("other"), "army"), Eligibility::Tainted(_)));
        assert!(matches!(judged("me", None, "army"), Eligibility::Tainted(_)));
    }
}
