//! Merging a pull request in the way that its repository allows. It is never forced, so the rules of
//! its base bind even an administrator's token.

use anyhow::{Result, bail};
use serde_json::{Value, json};

use super::Gitea;
use crate::model::follow::PullStatus;
use crate::ports::forge::Merging;
use crate::ports::forge::api::{pull_path, repo_path};

/// Each way, with the repository's setting that allows it, in the order in which we prefer them.
const STYLES: [(&str, &str); 5] = [
    ("squash", "allow_squash_merge"),
    ("merge", "allow_merge_commits"),
    ("rebase", "allow_rebase"),
    ("rebase-merge", "allow_rebase_explicit"),
    ("fast-forward-only", "allow_fast_forward_only_merge"),
];

pub(super) fn ask_for(gitea: &Gitea, repo_key: &str, pull: &PullStatus) -> Result<Merging> {
    let settings: Value = gitea.api.get(&repo_path(repo_key))?.unwrap_or_default();
    let Some((style, _)) = STYLES.into_iter().find(|(_, setting)| settings[setting] == true) else {
        bail!(
            "{} shows no way of merging that {repo_key} allows; allow one in its settings",
            gitea.api.title()
        );
    };
    let path = format!("{}/merge", pull_path(repo_key, pull.number));
    gitea.api.write_unread("POST", &path, json!({"Do": style, "head_commit_id": pull.head}))?;
    Ok(Merging::Merged)
}
