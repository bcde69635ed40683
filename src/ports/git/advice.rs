//! Says how to mend what git has refused, where that is in the user's power.

use crate::model::text;

/// What to do about the failure that git printed, if we know.
pub fn on(stderr: &str) -> Option<String> {
    let rules = [ref_in_the_way, branch_in_use, stale_lock, untrusted_folder, failed_filter];
    rules.iter().find_map(|rule| rule(stderr))
}

/// What stands between `opening` and the next `closing`.
fn between<'a>(message: &'a str, opening: &str, closing: &str) -> Option<&'a str> {
    let (_, rest) = message.split_once(opening)?;
    Some(rest.split_once(closing)?.0)
}

/// The ref that keeps another from being made, as `a` does `a/b`.
pub fn blocking_ref(stderr: &str) -> Option<&str> {
    let (before, _) = stderr.split_once("' exists; cannot create '")?;
    Some(before.rsplit_once('\'')?.1)
}

fn ref_in_the_way(stderr: &str) -> Option<String> {
    let name = blocking_ref(stderr)?;
    if let Some(branch) = name.strip_prefix("refs/heads/") {
        let rename = text::command_line(&["git", "branch", "-m", branch, "NEW"]);
        return Some(format!(
            "The branch {branch} is in the way; rename it with `{rename}`, or set another \
             branch_prefix"
        ));
    }
    let Some(tracking) = name.strip_prefix("refs/remotes/") else {
        return Some(format!("The ref {name} is in the way; rename it or delete it"));
    };
    let forget = text::command_line(&["git", "branch", "-d", "-r", tracking]);
    Some(format!("The clone's copy of {tracking} is in the way; drop it with `{forget}`"))
}

fn branch_in_use(stderr: &str) -> Option<String> {
    let wordings = ["already checked out at '", "already used by worktree at '"];
    let folder = wordings.iter().find_map(|opening| between(stderr, opening, "'"))?;
    let switch = text::command_line(&["git", "-C", folder, "switch", "--detach"]);
    Some(format!(
        "A branch can be in one worktree only; free it with `{switch}`, or with `git worktree \
         prune` if that folder is gone"
    ))
}

fn stale_lock(stderr: &str) -> Option<String> {
    let lock = match between(stderr, "could not lock config file ", ": File exists") {
        Some(config) => format!("{config}.lock"),
        None => between(stderr, "Unable to create '", "': File exists")?.to_owned(),
    };
    let remove = text::command_line(&["rm", &lock]);
    Some(format!("If no git is at work there, one that was killed left its lock; run `{remove}`"))
}

fn untrusted_folder(stderr: &str) -> Option<String> {
    if stderr.contains("safe.bareRepository") {
        return Some(
            "Git is set to use no bare clone that it merely finds; move the clone to .bare in a \
             folder whose .git file says `gitdir: ./.bare`, or unset safe.bareRepository"
                .into(),
        );
    }
    let wordings = ["dubious ownership in repository at '", "unsafe repository ('"];
    let folder = wordings.iter().find_map(|opening| between(stderr, opening, "'"))?;
    let trust =
        text::command_line(&["git", "config", "--global", "--add", "safe.directory", folder]);
    Some(format!("Another user owns it; make it yours with chown, or trust it with `{trust}`"))
}

fn failed_filter(stderr: &str) -> Option<String> {
    if stderr.contains("'lfs' is not a git command") {
        return Some(install("git-lfs"));
    }
    if stderr.contains("git-crypt: Error: Unable to open key file") {
        return Some("git-crypt has no key; run `git-crypt unlock` in the clone".into());
    }
    // The same words from ssh's shell would be about a program on the remote.
    if !stderr.contains("filter") {
        return None;
    }
    let endings = [": not found", ": command not found", ": No such file or directory"];
    let mut complaints = stderr.lines().filter(|line| !line.starts_with("error: "));
    let complaint =
        complaints.find_map(|line| endings.iter().find_map(|ending| line.strip_suffix(ending)))?;
    Some(install(complaint.rsplit(": ").next()?))
}

pub fn install(program: &str) -> String {
    format!("The repository's files need {program}; install it where robot-army's PATH finds it")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_refusal_that_can_be_mended_is_given_its_remedy() {
        for (stderr, remedy) in [
            ("ref 'refs/heads/a/b': 'refs/heads/a' exists; cannot create 'x'", "branch -m a NEW`"),
            ("error: 'refs/remotes/origin/a' exists; cannot create 'x'", "-d -r origin/a`"),
            ("fatal: 'a' is already checked out at '/w'", "`git -C /w switch --detach`"),
            ("fatal: 'a' is already used by worktree at '/w x'", "-C '/w x' switch"),
            ("fatal: Unable to create '/c/index.lock': File exists.", "`rm /c/index.lock`"),
            ("error: could not lock config file /c/config: File exists", "`rm /c/config.lock`"),
            ("fatal: detected dubious ownership in repository at '/c'", "safe.directory /c`"),
            ("git-lfs filter-process: 1: git-lfs: not found", "need git-lfs;"),
            ("sh: line 1: crypt: command not found\nfatal: smudge filter x failed", "need crypt;"),
        ] {
            let advice = on(stderr).unwrap_or_default();
            assert!(advice.contains(remedy), "{stderr}: {advice}");
        }
        assert_eq!(on("sh: 1: git-upload-pack: not found"), None);
    }
}
