//! Whether someone else may have edited an issue or a comment, which the API does not say.
//!
//! Only its writer and those who may write to the repository can. Where there are no such others,
//! every edit is trusted. Elsewhere an edited comment is not, and an issue's body is trusted only if
//! the author has vouched for it since it last changed, by an act that the timeline does attribute:
//! adding the label, or changing the title.

use std::time::Duration;

use anyhow::Result;

use super::Gitea;
use super::wire::{Event, EventKind, Issue, User};
use crate::config::schema;
use crate::model::notes::SeenBody;
use crate::model::text;
use crate::model::time::Time;
use crate::ports::forge::api::repo_path;

/// An event and the change that it records are stamped one after the other.
const SAME_MOMENT: Duration = Duration::from_secs(1);

/// Who last changed the title, if anyone has.
pub fn of_title(events: &[Event]) -> Vec<Option<String>> {
    let last = events.iter().rfind(|event| event.kind == EventKind::ChangeTitle);
    Vec::from_iter(last.map(|event| event.by.login()))
}

impl Gitea<'_> {
    /// Those who may write to the repository, but for the author.
    pub(super) fn other_writers(&self, repo_key: &str) -> Result<Vec<String>> {
        let writers: Vec<User> =
            self.list_unpaged(&format!("{}/assignees", repo_path(repo_key)))?;
        let logins = writers.into_iter().map(|user| user.login);
        Ok(logins.filter(|login| !self.api.account.is_author(login)).collect())
    }

    /// Remembers the body, so that an edit shows as a difference.
    pub(super) fn note_body(&self, repo_key: &str, issue: &Issue) -> Result<SeenBody> {
        let store = &self.api.ports.store;
        let key = format!("{repo_key}#{}", issue.number);
        let digest = text::digest(&issue.body);
        let is_edit = match store.note_on::<SeenBody>(&key)? {
            Some(seen) if seen.digest == digest => return Ok(seen),
            seen => seen.is_some(),
        };
        let seen = SeenBody { digest, as_of: issue.updated_at, is_edit };
        store.set_note_on(&key, &seen)?;
        Ok(seen)
    }

    /// Why the body may not be the author's, if it may not.
    pub(super) fn doubt_about_body(
        &self,
        repo_key: &str,
        issue: &Issue,
        events: &[Event],
    ) -> Result<Option<String>> {
        let seen = self.note_body(repo_key, issue)?;
        if is_vouched_for(self.api.account.settings, &seen, issue.created_at, events) {
            return Ok(None);
        }
        let others = self.other_writers(repo_key)?;
        Ok((!others.is_empty()).then(|| {
            format!(
                "its body may have been edited by {}, and {} does not say; read it, and change its \
                 title yourself to approve it",
                text::some_of(&others),
                self.api.title()
            )
        }))
    }
}

fn is_vouched_for(
    settings: &schema::Forge,
    seen: &SeenBody,
    opened_at: Time,
    events: &[Event],
) -> bool {
    // An edit from before we first looked shows only as a change that the timeline lacks.
    let is_then = |at: Time| seen.as_of <= at + SAME_MOMENT && at <= seen.as_of + SAME_MOMENT;
    let is_explained = is_then(opened_at)
        || events.iter().any(|event| is_then(event.created_at) || is_then(event.updated_at));
    let edited_at = (seen.is_edit || !is_explained).then_some(seen.as_of);

    let is_authors = |event: &&Event| {
        event.by.login().is_some_and(|login| login.eq_ignore_ascii_case(&settings.author))
    };
    events.iter().filter(is_authors).any(|event| match event.kind {
        // One request can change both the title and the body.
        EventKind::ChangeTitle => Some(event.created_at) >= edited_at,
        _ => event.adds_label(&settings.label) && Some(event.created_at) > edited_at,
    })
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn at(second: i64) -> Time {
        Time(second * 1000)
    }

    /// Each event is its kind, its user and its second.
    fn is_trusted(as_of: i64, is_edit: bool, events: &[(&str, &str, i64)]) -> bool {
        let event = |&(kind, login, second): &(&str, &str, i64)| {
            let event = json!({
                "type": kind, "user": {"id": 1, "login": login}, "body": "1", "label": {"name": "army"},
                "created_at": at(second), "updated_at": at(second),
            });
            serde_json::from_value(event).unwrap()
        };
        let settings =
            schema::Forge { author: "me".into(), label: "army".into(), ..Default::default() };
        let seen = SeenBody { digest: String::new(), as_of: at(as_of), is_edit };
        is_vouched_for(&settings, &seen, at(0), &events.iter().map(event).collect::<Vec<_>>())
    }

    #[test]
    fn only_the_authors_own_label_vouches_for_a_body() {
        assert!(is_trusted(10, false, &[("label", "me", 10)]));
        assert!(is_trusted(20, false, &[("label", "me", 10), ("comment", "other", 20)]));
        assert!(!is_trusted(10, false, &[("label", "other", 10)]));
    }

    #[test]
    fn an_edit_needs_the_authors_word_again() {
        let labelled = ("label", "me", 10);
        assert!(!is_trusted(10, true, &[labelled]));
        assert!(!is_trusted(20, false, &[labelled]));
        assert!(!is_trusted(20, true, &[labelled, ("comment", "me", 30)]));
        assert!(!is_trusted(20, true, &[labelled, ("change_title", "me", 15)]));
        assert!(!is_trusted(20, true, &[labelled, ("change_title", "other", 30)]));
        assert!(is_trusted(20, true, &[labelled, ("change_title", "me", 20)]));
    }
}
