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

pub struct Plan<'a> {
    /// Where the work is.
    pub tip: &'a str,
    pub onto: &'a str,
    /// The work is not on top of `onto` yet. The worktree must then be clean.
    pub is_behind: bool,
    /// It is to be one commit.
    pub as_one: bool,
}

/// `None` if the work conflicts.
pub fn build(workspace: &Workspace, plan: &Plan) -> Result<Option<Candidate>> {
    let Plan { tip, onto, is_behind, as_one } = *plan;
    let git = &workspace.git;
    let mut work = tip.to_owned();
    if is_behind {
        let Some(copy) = workspace.copy_onto(tip, onto)? else { return Ok(None) };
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
