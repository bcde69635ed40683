//! What a source says about a piece of work, whichever source it is.

use serde::{Deserialize, Serialize};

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
    /// One of GitHub's own links, rather than words in the text.
    pub linked: bool,
}

/// What a source says of how its work is to be built.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Tags {
    pub epic: Option<String>,
    /// Globs that its changes must stay within.
    pub scope: Vec<String>,
    pub estimate_minutes: Option<u32>,
}

#[derive(Clone, Debug, Default)]
pub struct Task {
    pub reference: String,
    pub title: String,
    pub body: String,
    pub labels: Vec<String>,
    pub url: Option<String>,
    pub opened_at: Option<Time>,
    pub position: Option<i64>,
    pub dependencies: Vec<Dependency>,
    pub tags: Tags,
    /// `dependencies` includes those that GitHub links.
    pub knows_links: bool,
    pub eligibility: Eligibility,
}

impl Task {
    pub fn wording(&self) -> String {
        super::text::digest(format!("{}\n{}", self.title, self.body))
    }
}

impl Eligibility {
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

/// A GitHub issue, as far as trust is concerned.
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
