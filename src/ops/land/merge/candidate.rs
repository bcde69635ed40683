//! Making the commit that the base would move to. The item's branch stays where it is, since what
//! this builds on may be other items' work that never lands.

use anyhow::Result;

use crate::ops::workspace::Workspace;
use crate::ports::git::Author;
use crate::ports::tracker;

pub struct Candidate {
    /// The item's own commits, on top of what it was built on.
    pub work: String,
    /// The same, and then the commit that closes its task, if its tracker needs one.
    pub commit: String,
}

/// Where the work stands, seen from the commit that it is to be put on.
pub enum Footing {
    OnTop,
    Elsewhere {
        /// What it stands on, if the base has lost that since, as by a reset or an amend. The user
        /// removed it, so it must not come back with the work.
        dropped: Option<String>,
    },
}

impl Footing {
    pub fn of(workspace: &Workspace, tip: &str, onto: &str) -> Result<Footing> {
        let git = &workspace.git;
        let shared = git.last_shared(&workspace.upstream_base(), tip)?;
        if shared.as_deref() == Some(onto) {
            return Ok(Footing::OnTop);
        }
        // The item's own commits may have been on the base for a while too.
        if let Some(shared) = shared
            && shared != tip
            && !git.is_ancestor(&shared, onto)?
            && !git.was_made_here(&shared)?
        {
            return Ok(Footing::Elsewhere { dropped: Some(shared) });
        }
        let is_on_top = git.is_ancestor(onto, tip)?;
        Ok(if is_on_top { Footing::OnTop } else { Footing::Elsewhere { dropped: None } })
    }
}

pub struct Plan<'a> {
    /// Where the work is.
    pub tip: &'a str,
    pub onto: &'a str,
    /// Unless it is `OnTop`, the worktree must be clean.
    pub footing: &'a Footing,
    /// It is to be one commit.
    pub as_one: bool,
}

/// `None` if the work conflicts.
pub fn build(workspace: &Workspace, plan: &Plan) -> Result<Option<Candidate>> {
    let Plan { tip, onto, footing, as_one } = *plan;
    let git = &workspace.git;
    let mut work = tip.to_owned();
    if let Footing::Elsewhere { dropped } = footing {
        let Some(copy) = workspace.copy_onto(tip, dropped.as_deref(), onto)? else {
            return Ok(None);
        };
        work = copy;
    }
    if as_one && git.count(&[&format!("{onto}..{work}")])? > 1 {
        workspace.check_out_candidate(&work)?;
        work = git.squashed(&[onto.into()], &workspace.title())?;
        // The commits that this stands for will be saved, and are to be restored on their branch.
        workspace.leave_candidate()?;
    }
    let mut shared = workspace.shared_commits()?;
    shared.push(onto.into());
    let work = git.signed(&work, &shared)?;
    let commit = commit_closing_edit(workspace, &work)?.unwrap_or(work.clone());
    Ok(Some(Candidate { work, commit }))
}

/// It is made on top of all who are ahead, where their edits of the same file cannot conflict.
fn commit_closing_edit(workspace: &Workspace, parent: &str) -> Result<Option<String>> {
    let Workspace { ctx, repo, item, git, .. } = workspace;
    let Some(edit) = tracker::of(item.source).closing_edit(&ctx.ports, repo, item, parent)? else {
        return Ok(None);
    };
    let files = [(git.through_links(&edit.path)?, edit.content.as_bytes())];
    match git.commit_files(Author::User, Some(parent), &files, &edit.message)? {
        Some(commit) => Ok(Some(git.signed(&commit, &[parent.into()])?)),
        None => Ok(None),
    }
}
