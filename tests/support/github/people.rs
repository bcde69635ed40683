//! What people do on the site, and what they see there.

use std::fmt;
use std::path::PathBuf;

use time::OffsetDateTime;

use super::super::files::{commit, git};
use super::site::{Check, Comment, Repository, Review, Rules, Thread, Token, next_id, timestamp};
use super::{GitHub, LABEL, USER};

#[derive(Clone)]
pub struct Repo {
    pub key: String,
    /// The bare repository.
    pub folder: PathBuf,
    github: GitHub,
}

/// An issue or a pull request. It prints as `REPO#REF`, which names its item.
#[derive(Clone)]
pub struct Issue {
    pub number: u64,
    repo: Repo,
}

impl GitHub {
    /// A repository with one commit: a README and these files.
    pub fn create(&self, key: &str, default_branch: &str, files: &[(&str, &str)]) -> Repo {
        let folder = self.disk.path().join(format!("{key}.git"));
        let path = folder.to_str().unwrap();
        git(self.disk.path(), &["init", "--bare", "--template=", "-b", default_branch, path]);
        let token = self.site().token;
        self.site().repos.push(Repository {
            id: next_id(),
            key: key.to_owned(),
            url: format!("{}/{key}", self.url()),
            folder: folder.clone(),
            default_branch: default_branch.to_owned(),
            threads: Vec::new(),
            unlisted: false,
            checks: Vec::new(),
            boards: Vec::new(),
            rules: Rules::default(),
            token,
        });
        let repo = Repo { key: key.to_owned(), folder, github: self.clone() };
        repo.push(&[&[("README", "Read me.\n")], files].concat());
        repo
    }

    pub fn issue_token(&self, token: Token) {
        let mut site = self.site();
        site.token = token;
        for repo in &mut site.repos {
            repo.token = token;
        }
    }

    /// Nothing is left, for an hour, of the budget `core` or `graphql`.
    pub fn spend(&self, budget: &'static str) {
        self.site().spent.push(budget);
    }
}

impl Repo {
    pub(super) fn with<T>(&self, action: impl FnOnce(&mut Repository) -> T) -> T {
        action(self.github.site().repo_mut(&self.key).unwrap())
    }

    /// A copy under another owner, with the same branches.
    pub fn fork(&self, owner: &str) -> Repo {
        let name = self.key.split_once('/').unwrap().1;
        let fork = self.github.create(&format!("{owner}/{name}"), "main", &[]);
        git(&fork.folder, &["fetch", self.folder.to_str().unwrap(), "+refs/heads/*:refs/heads/*"]);
        fork
    }

    pub fn clone_url(&self) -> String {
        format!("{}/{}.git", self.github.url(), self.key)
    }

    pub fn tip(&self, revision: &str) -> Option<String> {
        self.with(|repo| repo.resolve(revision))
    }

    /// Someone else commits to the default branch. Returns the commit.
    pub fn push(&self, files: &[(&str, &str)]) -> String {
        self.push_to(&self.with(|repo| repo.default_branch.clone()), files)
    }

    /// A branch that is new starts from the default one.
    pub fn push_to(&self, branch: &str, files: &[(&str, &str)]) -> String {
        let scratch = tempfile::tempdir().unwrap();
        let (checkout, origin) = (scratch.path(), self.folder.to_str().unwrap());
        git(checkout, &["clone", "--shared", "--template=", origin, "."]);
        if let Some(tip) = self.tip(branch) {
            git(checkout, &["checkout", "--detach", &tip]);
        }
        let commit = commit(checkout, files);
        git(checkout, &["push", "origin", &format!("HEAD:refs/heads/{branch}")]);
        commit
    }

    pub fn delete_branch(&self, branch: &str) {
        git(&self.folder, &["update-ref", "-d", &format!("refs/heads/{branch}")]);
    }

    /// The user opens an issue, and labels it.
    pub fn issue(&self, title: &str) -> Issue {
        self.issue_saying(title, "Please do it.")
    }

    pub fn issue_saying(&self, title: &str, body: &str) -> Issue {
        self.issue_by(USER, title, Some(body)).label(LABEL)
    }

    /// An issue with no label.
    pub fn issue_by(&self, author: &str, title: &str, body: Option<&str>) -> Issue {
        self.numbered(self.with(|repo| repo.open(author, title, body).number))
    }

    pub fn pull_request(&self, branch: &str, body: &str) -> Issue {
        self.pull_request_by(USER, branch, body)
    }

    pub fn pull_request_by(&self, author: &str, branch: &str, body: &str) -> Issue {
        self.numbered(self.with(|repo| repo.open_pull(author, branch, "A change", body).number))
    }

    pub fn issues(&self) -> Vec<Issue> {
        self.threads(|thread| thread.pull.is_none())
    }

    pub fn pull_requests(&self) -> Vec<Issue> {
        self.threads(|thread| thread.pull.is_some())
    }

    /// Keeps this repository's issues out of the listing across repositories.
    pub fn unlist(&self) {
        self.with(|repo| repo.unlisted = true);
    }

    /// The repository is deleted, or the token can no longer see it.
    pub fn vanish(&self) {
        self.github.site().repos.retain(|repo| repo.key != self.key);
    }

    pub fn rule(&self, change: impl FnOnce(&mut Rules)) {
        self.with(|repo| change(&mut repo.rules));
    }

    /// CI reports on a commit. No conclusion means that it is still running.
    pub fn report(&self, revision: &str, name: &str, conclusion: Option<&str>, log: &str) {
        self.report_in("CI", revision, name, conclusion, log);
    }

    /// A run that was still running ends so. Otherwise this is one more run of the check.
    pub fn report_in(
        &self,
        workflow: &str,
        revision: &str,
        name: &str,
        conclusion: Option<&str>,
        log: &str,
    ) {
        self.with(|repo| {
            let commit = repo.resolve(revision).unwrap();
            repo.checks
                .retain(|run| run.commit != commit || run.name != name || run.conclusion.is_some());
            repo.checks.push(Check {
                id: next_id(),
                commit,
                name: name.into(),
                workflow: workflow.into(),
                conclusion: conclusion.map(Into::into),
                log: log.into(),
            });
        });
    }

    pub(super) fn numbered(&self, number: u64) -> Issue {
        Issue { number, repo: self.clone() }
    }

    fn threads(&self, wanted: impl Fn(&Thread) -> bool) -> Vec<Issue> {
        self.with(|repo| {
            let threads = repo.threads.iter().filter(|thread| wanted(thread));
            threads.map(|thread| self.numbered(thread.number)).collect()
        })
    }
}

impl Issue {
    pub fn read<T>(&self, look: impl FnOnce(&Thread) -> T) -> T {
        self.repo.with(|repo| look(repo.thread_mut(self.number)))
    }

    pub fn change(&self, edit: impl FnOnce(&mut Thread)) -> Issue {
        self.repo.with(|repo| {
            let thread = repo.thread_mut(self.number);
            edit(thread);
            thread.touch();
        });
        self.clone()
    }

    pub fn url(&self) -> String {
        self.repo.with(|repo| repo.url_of(repo.thread(self.number).unwrap()))
    }

    pub fn label(&self, name: &str) -> Issue {
        self.change(|thread| {
            thread.labels.push(name.to_owned());
            thread.labellings.push((name.to_owned(), timestamp(OffsetDateTime::now_utc())));
        })
    }

    pub fn unlabel(&self) {
        self.change(|thread| thread.labels.clear());
    }

    pub fn edit(&self, editor: &str, body: &str) {
        self.change(|thread| {
            (thread.editor, thread.body) = (Some(editor.into()), Some(body.into()))
        });
    }

    pub fn rename(&self, editor: &str, title: &str) {
        self.change(|thread| {
            thread.title = title.to_owned();
            thread.renamed_by.push(editor.to_owned());
        });
    }

    pub fn comment(&self, author: &str, body: &str) {
        self.change(|thread| thread.comments.push(Comment::new(author, body)));
    }

    /// A comment that has been edited already when it is first seen.
    pub fn edited_comment(&self, author: &str, editor: &str, body: &str) {
        let comment = Comment { editor: Some(editor.into()), ..Comment::new(author, body) };
        self.change(|thread| thread.comments.push(comment));
    }

    pub fn close(&self) {
        self.repo.with(|repo| repo.close(self.number));
    }

    pub fn reopen(&self) {
        self.change(|thread| thread.closed = false);
    }

    pub fn is_queued(&self) -> bool {
        self.read(|thread| thread.pull.as_ref().unwrap().is_queued)
    }

    /// The merge queue gives this pull request up.
    pub fn dequeue(&self, reason: &str) {
        self.change(|thread| {
            let pull = thread.pull.as_mut().unwrap();
            pull.is_queued = false;
            pull.removals.push(reason.to_owned());
        });
    }

    pub fn comments(&self) -> Vec<String> {
        self.read(|thread| thread.comments.iter().map(|comment| comment.body.clone()).collect())
    }

    pub fn body(&self) -> String {
        self.read(|thread| thread.body.clone().unwrap_or_default())
    }

    pub fn branch(&self) -> String {
        self.read(|thread| thread.pull.as_ref().unwrap().branch.clone())
    }

    pub fn head(&self) -> String {
        self.repo.with(|repo| repo.head(repo.thread(self.number).unwrap()))
    }

    /// Squashes this pull request, and deletes its branch.
    pub fn merge(&self) {
        self.repo.with(|repo| repo.squash(self.number));
        self.repo.delete_branch(&self.branch());
    }

    pub fn is_merged(&self) -> bool {
        self.read(Thread::is_merged)
    }

    /// Reviews the current head, with remarks on `(path, text)`.
    pub fn review(&self, author: &str, state: &str, summary: &str, lines: &[(&str, &str)]) {
        let lines = lines.iter().map(|(path, text)| (path.to_string(), Comment::new(author, text)));
        let review = Review {
            summary: Comment::new(author, summary),
            state: state.to_owned(),
            commit: self.head(),
            lines: lines.collect(),
        };
        self.change(|thread| thread.pull.as_mut().unwrap().reviews.push(review));
    }

    /// The state and the summary of each review.
    pub fn reviews(&self) -> Vec<(String, String)> {
        self.read(|thread| {
            let reviews = thread.pull.as_ref().unwrap().reviews.iter();
            reviews.map(|review| (review.state.clone(), review.summary.body.clone())).collect()
        })
    }
}

impl fmt::Display for Issue {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        write!(out, "{}#{}", self.repo.key, self.number)
    }
}
