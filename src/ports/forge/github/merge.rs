//! Merging a pull request in the way that its repository allows.

use anyhow::{Result, anyhow, ensure};
use serde_json::json;

use super::GitHub;
use crate::model::follow::{MergeMethod, MergeQueue, PullStatus};
use crate::ports::Rejection;
use crate::ports::forge::Merging;
use crate::ports::forge::api::{pull_path, text_of};

const ENQUEUE: &str = "mutation($id:ID!,$head:GitObjectID!){enqueuePullRequest(input:\
                       {pullRequestId:$id,expectedHeadOid:$head}){mergeQueueEntry{id}}}";

pub(super) fn ask_for(github: &GitHub, repo_key: &str, pull: &PullStatus) -> Result<Merging> {
    if pull.queue != MergeQueue::NotRequired {
        github.mutate("merge_queue", ENQUEUE, json!({"id": pull.id, "head": pull.head}))?;
        return Ok(Merging::Queued);
    }
    let mut refusal = anyhow!("GitHub says that {repo_key} allows no method of merging");
    for &method in &pull.methods {
        match merge_by(github, repo_key, pull, method) {
            Ok(()) => return Ok(Merging::Merged),
            Err(error) if forbids_the_method(&error) => refusal = error,
            Err(error) => return Err(error),
        }
    }
    Err(refusal)
}

fn merge_by(github: &GitHub, repo_key: &str, pull: &PullStatus, method: MergeMethod) -> Result<()> {
    let path = format!("{}/merge", pull_path(repo_key, pull.number));
    let answer =
        github.api.write("PUT", &path, json!({"merge_method": method, "sha": pull.head}))?;
    ensure!(answer["merged"] == true, "GitHub did not merge it: {}", text_of(&answer["message"]));
    Ok(())
}

/// A branch's rules can forbid a method that its repository allows, and only the refusal says so.
fn forbids_the_method(error: &anyhow::Error) -> bool {
    error.downcast_ref::<Rejection>().is_some_and(|rejection| {
        rejection.status == 405 && rejection.message.contains("are not allowed")
    })
}
