//! What the fake GitHub knows. Commits and branches live in real bare repositories.

use std::path::PathBuf;
use std::sync::atomic::{AtomicU64, Ordering};

use time::{Duration, OffsetDateTime};

use super::super::files::{git, try_git};
use super::boards::Board;

#[derive(Default)]
pub struct Site {
    pub url: String,
    pub repos: Vec<Repository>,
    pub token: Token,
    /// The budgets, `core` or `graphql`, of which nothing is left.
    pub spent: Vec<&'static str>,
}

#[derive(Clone, Copy, Default, PartialEq)]
pub enum Token {
    /// With the scopes `repo` and `read:project`.
    #[default]
    Classic,
    /// As `gh auth login` grants it, without `read:project`.
    FromGh,
    /// It reads a rollup's state, but not its checks.
    FineGrained,
}

/// What a repository's owner has set.
#[derive(Default)]
pub struct Rules {
    /// Of `squash`, `merge` and `rebase`.
    pub forbidden_methods: Vec<&'static str>,
    /// Forbidden by a ruleset, which the repository's own fields do not show.
    pub forbidden_on_base: Vec<&'static str>,
    /// Like every protection of a branch, this does not bind the owner's token.
    pub needs_approval: bool,
    pub needs_up_to_date: bool,
    pub has_merge_queue: bool,
    /// The token has not been authorised for its organisation.
    pub needs_sso: bool,
}

pub struct Repository {
    pub id: u64,
    pub key: String,
    pub url: String,
    pub folder: PathBuf,
    pub default_branch: String,
    /// Issues and pull requests share one series of numbers.
    pub threads: Vec<Thread>,
    /// Left out of the listing across repositories, as when the user is only a collaborator.
    pub unlisted: bool,
    pub checks: Vec<Check>,
    pub boards: Vec<Board>,
    pub rules: Rules,
    /// The site's.
    pub token: Token,
}

/// An issue or a pull request.
#[derive(Default)]
pub struct Thread {
    pub id: u64,
    pub number: u64,
    pub title: String,
    pub body: Option<String>,
    /// None once the account is deleted.
    pub author: Option<String>,
    pub editor: Option<String>,
    pub renamed_by: Vec<String>,
    pub labels: Vec<String>,
    /// Each label that was ever added, and when.
    pub labellings: Vec<(String, String)>,
    pub closed: bool,
    pub deleted: bool,
    pub comments: Vec<Comment>,
    pub blocked_by: Vec<u64>,
    pub created_at: String,
    pub updated_at: String,
    /// Orders changes more finely than `updated_at` does.
    pub revision: u64,
    pub pull: Option<Pull>,
}

#[derive(Default)]
pub struct Pull {
    pub branch: String,
    /// Who owns the fork that holds the branch, if it is in one.
    pub fork_owner: Option<String>,
    pub base: String,
    pub draft: bool,
    /// The head when it was last looked at. It stops following the branch once closed.
    pub last_head: String,
    pub merge_commit: Option<String>,
    pub reviews: Vec<Review>,
    pub is_queued: bool,
    /// Why it was taken out of the merge queue, each time.
    pub removals: Vec<String>,
}

impl Pull {
    pub fn comes_from(&self, fork_owner: Option<&str>, branch: &str) -> bool {
        self.fork_owner.as_deref() == fork_owner && self.branch == branch
    }
}

pub struct Comment {
    pub id: u64,
    pub author: String,
    pub body: String,
    pub at: String,
    pub editor: Option<String>,
}

pub struct Review {
    pub summary: Comment,
    pub state: String,
    pub commit: String,
    /// A path and what was said about its first line.
    pub lines: Vec<(String, Comment)>,
}

/// One run of a check. Earlier ones stay on the commit.
pub struct Check {
    pub id: u64,
    pub commit: String,
    pub name: String,
    pub workflow: String,
    /// None while it runs.
    pub conclusion: Option<String>,
    pub log: String,
}

/// Rises with each call, from past what 32 bits hold.
pub fn next_id() -> u64 {
    static NEXT: AtomicU64 = AtomicU64::new(5_000_000_000);
    NEXT.fetch_add(1, Ordering::Relaxed)
}

pub fn timestamp(at: OffsetDateTime) -> String {
    format!("{}T{:02}:{:02}:{:02}Z", at.date(), at.hour(), at.minute(), at.second())
}

impl Comment {
    pub fn new(author: &str, body: &str) -> Comment {
        let at = timestamp(OffsetDateTime::now_utc());
        Comment {
            id: next_id(),
            author: author.to_owned(),
            body: body.to_owned(),
            at,
            editor: None,
        }
    }
}

impl Site {
    pub fn repo(&self, key: &str) -> Option<&Repository> {
        self.repos.iter().find(|repo| repo.key.eq_ignore_ascii_case(key))
    }

    pub fn repo_mut(&mut self, key: &str) -> Option<&mut Repository> {
        self.repos.iter_mut().find(|repo| repo.key.eq_ignore_ascii_case(key))
    }
}

impl Thread {
    pub fn touch(&mut self) {
        self.updated_at = timestamp(OffsetDateTime::now_utc());
        self.revision = next_id();
    }

    pub fn is_merged(&self) -> bool {
        self.pull.as_ref().is_some_and(|pull| pull.merge_commit.is_some())
    }

    /// Whether this is a pull request whose body promises to close that issue.
    pub fn closes(&self, issue: u64) -> bool {
        let body = self.body.as_deref().unwrap_or_default().to_lowercase();
        let words: Vec<&str> = body.split_whitespace().map(|w| w.trim_end_matches('.')).collect();
        let promise = |pair: &[&str]| {
            ["closes", "fixes", "resolves"].contains(&pair[0]) && pair[1] == format!("#{issue}")
        };
        self.pull.is_some() && words.windows(2).any(promise)
    }
}

impl Repository {
    pub fn owner(&self) -> &str {
        self.key.split_once('/').unwrap().0
    }

    pub fn name(&self) -> &str {
        self.key.split_once('/').unwrap().1
    }

    pub fn thread(&self, number: u64) -> Option<&Thread> {
        self.threads.iter().find(|thread| thread.number == number && !thread.deleted)
    }

    pub fn thread_mut(&mut self, number: u64) -> &mut Thread {
        &mut self.threads[number as usize - 1]
    }

    pub fn pulls(&self) -> impl DoubleEndedIterator<Item = (&Thread, &Pull)> {
        self.threads.iter().filter_map(|thread| Some((thread, thread.pull.as_ref()?)))
    }

    pub fn url_of(&self, thread: &Thread) -> String {
        let kind = if thread.pull.is_some() { "pull" } else { "issues" };
        format!("{}/{kind}/{}", self.url, thread.number)
    }

    pub fn resolve(&self, revision: &str) -> Option<String> {
        try_git(&self.folder, &["rev-parse", "--verify", &format!("{revision}^{{commit}}")]).ok()
    }

    /// No two threads are created in the same second, so that "oldest" has one meaning.
    pub fn open(&mut self, author: &str, title: &str, body: Option<&str>) -> &mut Thread {
        let id = next_id();
        let created = OffsetDateTime::UNIX_EPOCH + Duration::seconds(id as i64 - 3_300_000_000);
        let mut thread = Thread {
            id,
            number: self.threads.len() as u64 + 1,
            title: title.to_owned(),
            body: body.map(str::to_owned),
            author: Some(author.to_owned()),
            created_at: timestamp(created),
            ..Thread::default()
        };
        thread.touch();
        self.threads.push(thread);
        self.threads.last_mut().unwrap()
    }

    /// The owner of the fork, if it is one, and the branch that `[OWNER:]BRANCH` names.
    pub fn split_head<'a>(&self, head: &'a str) -> (Option<&'a str>, &'a str) {
        match head.split_once(':') {
            Some((owner, branch)) if owner.eq_ignore_ascii_case(self.owner()) => (None, branch),
            Some((owner, branch)) => (Some(owner), branch),
            None => (None, head),
        }
    }

    /// The commit of a branch of this repository or of a fork, whose objects it then has too.
    pub fn resolve_in(&self, fork_owner: Option<&str>, branch: &str) -> Option<String> {
        let Some(owner) = fork_owner else { return self.resolve(branch) };
        let fork = self.folder.join("../..").join(owner).join(self.folder.file_name()?);
        let tip = try_git(&fork, &["rev-parse", "--verify", branch]).ok()?;
        git(&self.folder, &["fetch", "--quiet", fork.to_str()?, &tip]);
        Some(tip)
    }

    pub fn open_pull(&mut self, author: &str, head: &str, title: &str, body: &str) -> &mut Thread {
        let (fork_owner, branch) = self.split_head(head);
        let last_head =
            self.resolve_in(fork_owner, branch).expect("the branch has not been pushed");
        let (branch, base) = (branch.to_owned(), self.default_branch.clone());
        let pull_ref = format!("refs/pull/{}/head", self.threads.len() + 1);
        git(&self.folder, &["update-ref", &pull_ref, &last_head]);
        let thread = self.open(author, title, Some(body));
        let fork_owner = fork_owner.map(String::from);
        thread.pull = Some(Pull { branch, fork_owner, base, last_head, ..Pull::default() });
        thread
    }

    pub fn head(&self, thread: &Thread) -> String {
        let pull = thread.pull.as_ref().unwrap();
        let followed = if thread.closed {
            None
        } else {
            self.resolve_in(pull.fork_owner.as_deref(), &pull.branch)
        };
        let head = followed.unwrap_or_else(|| pull.last_head.clone());
        if head != pull.last_head {
            git(&self.folder, &["update-ref", &format!("refs/pull/{}/head", thread.number), &head]);
        }
        head
    }

    /// The tree that merging a pull request would give, unless it conflicts.
    pub fn merged_tree(&self, thread: &Thread) -> Option<String> {
        let base = &thread.pull.as_ref()?.base;
        try_git(&self.folder, &["merge-tree", "--write-tree", base, &self.head(thread)]).ok()
    }

    pub fn is_approved(&self, thread: &Thread) -> bool {
        thread.pull.as_ref().unwrap().reviews.iter().any(|review| review.state == "APPROVED")
    }

    pub fn merge_state(&self, thread: &Thread) -> &'static str {
        let (base, head) = (&thread.pull.as_ref().unwrap().base, self.head(thread));
        let is_behind =
            || try_git(&self.folder, &["merge-base", "--is-ancestor", base, &head]).is_err();
        if self.merged_tree(thread).is_none() {
            "DIRTY"
        } else if self.rules.needs_up_to_date && is_behind() {
            "BEHIND"
        } else if self.rules.needs_approval && !self.is_approved(thread) {
            "BLOCKED"
        } else if self.rollup_state(&head).is_some_and(|state| state != "SUCCESS") {
            "UNSTABLE"
        } else {
            "CLEAN"
        }
    }

    /// None for a commit with no checks at all. Runs that were repeated since count too.
    pub fn rollup_state(&self, commit: &str) -> Option<&'static str> {
        let checks = self.checks_of(commit);
        let conclusions = || checks.iter().map(|check| check.conclusion.as_deref());
        let is_fine = |end| ["success", "neutral", "skipped"].contains(&end);
        match conclusions().flatten().all(is_fine) {
            _ if checks.is_empty() => None,
            false => Some("FAILURE"),
            true if conclusions().any(|end| end.is_none()) => Some("PENDING"),
            true => Some("SUCCESS"),
        }
    }

    pub fn close(&mut self, number: u64) {
        let thread = self.thread(number).unwrap();
        let head = thread.pull.is_some().then(|| self.head(thread));
        let thread = self.thread_mut(number);
        if let Some((pull, head)) = thread.pull.as_mut().zip(head) {
            pull.last_head = head;
        }
        thread.closed = true;
        thread.touch();
    }

    /// Squashes a pull request onto its base, and closes it and the issues that it names.
    pub fn squash(&mut self, number: u64) -> String {
        let thread = self.thread(number).unwrap();
        let (tree, base) = (self.merged_tree(thread).unwrap(), &thread.pull.as_ref().unwrap().base);
        let commit = git(&self.folder, &["commit-tree", &tree, "-p", base, "-m", &thread.title]);
        git(&self.folder, &["update-ref", &format!("refs/heads/{base}"), &commit]);
        let closed: Vec<u64> =
            (1..=self.threads.len() as u64).filter(|&n| thread.closes(n)).collect();
        closed.into_iter().chain([number]).for_each(|number| self.close(number));
        self.thread_mut(number).pull.as_mut().unwrap().merge_commit = Some(commit.clone());
        commit
    }

    pub fn checks_of(&self, commit: &str) -> Vec<&Check> {
        self.checks.iter().filter(|check| check.commit == commit).collect()
    }
}
