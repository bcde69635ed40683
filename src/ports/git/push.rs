//! Pushes. A ref of a remote moves only by compare-and-set, so no one else's commit is overwritten.

use anyhow::{Result, bail};

use super::{Git, advice};
use crate::sys::job::Output;

/// Git's words for a push that lost a race with another.
const RACE_MESSAGES: [&str; 6] = [
    "stale info",
    "fetch first",
    "cannot lock ref",
    "failed to update ref",
    "already exists",
    "incorrect old value",
];

/// What came of trying to move a ref.
#[derive(Debug, PartialEq)]
pub enum Moved {
    Yes,
    /// Someone else moved it first.
    Stale,
    /// The remote's rules say no.
    Refused(String),
    /// It cannot be done now, and may be later.
    NotNow(String),
}

impl Git {
    /// Sets a ref of the remote to `commit`, or deletes it if that is `None`. The ref must still be
    /// at `expected`, or still be absent if that is `None`.
    pub fn push(&self, name: &str, commit: Option<&str>, expected: Option<&str>) -> Result<Moved> {
        let Some(remote) = &self.remote else {
            bail!(
                "{} has no remote to push to; set deliver to merge or branch",
                self.clone.display()
            )
        };
        // The hook that would upload large files is among those that we never run.
        let may_have_large_files = name.starts_with("refs/heads/") && self.has_large_files()?;
        if may_have_large_files && let Some(commit) = commit {
            let arguments = ["lfs", "push", remote, commit];
            if let Err(error) = self.checked(&arguments, self.request(&arguments)?) {
                return Ok(Moved::NotNow(format!("{error:#}")));
            }
        }
        let lease = format!("--force-with-lease={name}:{}", expected.unwrap_or_default());
        let refspec = format!("{}:{name}", commit.unwrap_or_default());
        let arguments = [
            "push",
            "--porcelain",
            "--no-follow-tags",
            "--no-recurse-submodules",
            &lease,
            "--",
            remote,
            &refspec,
        ];
        Ok(push_outcome(&self.request(&arguments)?))
    }
}

/// Reads the output of `git push --porcelain`, where `!` opens the line of a ref that did not move.
fn push_outcome(output: &Output) -> Moved {
    if output.end.is_success() {
        return Moved::Yes;
    }
    let report = output.text();
    let stderr = output.stderr.trim();
    if let Some(line) = report.lines().find(|line| line.starts_with('!')) {
        if let Some(name) = advice::blocking_ref(stderr) {
            return Moved::Refused(format!(
                "{name} is in the way on the remote; rename it there, or set another branch_prefix"
            ));
        }
        if RACE_MESSAGES.iter().any(|words| report.contains(words) || stderr.contains(words)) {
            return Moved::Stale;
        }
        if line.contains("rejected") {
            let summary = line.rsplit('\t').next().unwrap_or_default();
            return Moved::Refused(format!("{summary} {stderr}"));
        }
    }
    Moved::NotNow(format!("git push {}: {stderr}", output.end))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::sys::job::End;

    fn outcome(code: i32, stdout: &str, stderr: &str) -> Moved {
        push_outcome(&Output {
            end: End::Exited(code),
            stdout: stdout.into(),
            stderr: stderr.into(),
        })
    }

    #[test]
    fn a_lost_race_is_told_from_a_refusal_and_from_an_outage() {
        assert_eq!(outcome(0, " \ta:b\t1..2", ""), Moved::Yes);
        assert_eq!(outcome(1, "!\ta:b\t[rejected] (stale info)", ""), Moved::Stale);
        assert_eq!(outcome(1, "!\ta:b\t[remote rejected]", "cannot lock ref"), Moved::Stale);
        assert_eq!(
            outcome(1, "!\ta:b\t[remote rejected]", "protected\n"),
            Moved::Refused("[remote rejected] protected".into())
        );
        assert_eq!(
            outcome(128, "", "no route"),
            Moved::NotNow("git push exited 128: no route".into())
        );
    }
}
