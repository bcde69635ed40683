//! The fake, in the words that fit any forge.

use super::super::forge::{JOBS, Outcome, Pull, Repository, Site, Verdict};
use super::super::http::Server;
use super::{GitHub, Issue, Repo, TOKEN, USER};

impl Site for GitHub {
    fn kind(&self) -> &'static str {
        "github"
    }

    fn server(&self) -> &Server {
        self
    }

    fn user(&self) -> &str {
        USER
    }

    fn token(&self) -> &str {
        TOKEN
    }

    fn git_password(&self) -> Option<&str> {
        None
    }

    fn create(&self, name: &str) -> Box<dyn Repository> {
        Box::new(GitHub::create(self, &format!("{USER}/{name}"), "main", &[]))
    }
}

impl Repository for Repo {
    fn remote(&self) -> String {
        self.folder.to_str().unwrap().into()
    }

    fn open_issue(&self, author: &str, title: &str, body: &str) -> u64 {
        self.issue_by(author, title, Some(body)).number
    }

    fn label(&self, number: u64, name: &str) {
        self.numbered(number).label(name);
    }

    fn unlabel(&self, number: u64) {
        self.numbered(number).unlabel();
    }

    fn retitle(&self, number: u64, editor: &str, title: &str) {
        self.numbered(number).rename(editor, title);
    }

    fn rewrite(&self, number: u64, editor: &str, body: &str) {
        self.numbered(number).edit(editor, body);
    }

    fn block(&self, number: u64, blocker: u64) {
        self.numbered(number).change(|issue| issue.blocked_by.push(blocker));
    }

    fn close(&self, number: u64) {
        self.numbered(number).close();
    }

    fn is_closed(&self, number: u64) -> bool {
        self.numbered(number).read(|thread| thread.closed)
    }

    fn comment(&self, number: u64, author: &str, body: &str) {
        self.numbered(number).comment(author, body);
    }

    fn edit_comment(&self, number: u64, editor: &str, body: &str) {
        self.numbered(number).change(|thread| {
            let comment = thread.comments.last_mut().unwrap();
            comment.editor = Some(editor.into());
            comment.body = body.into();
        });
    }

    fn comments(&self, number: u64) -> Vec<String> {
        self.numbered(number).comments()
    }

    fn require_approval(&self) {
        self.rule(|rules| rules.needs_approval = true);
    }

    fn open_pull(&self, author: &str, branch: &str, body: &str) -> u64 {
        self.pull_request_by(author, branch, body).number
    }

    /// The fake works it out whenever it is asked.
    fn await_mergeable(&self, _number: u64) {}

    fn merge(&self, number: u64) {
        self.numbered(number).merge();
    }

    fn pulls(&self) -> Vec<Pull> {
        let describe = |pull: &Issue| Pull {
            number: pull.number,
            branch: pull.branch(),
            head: pull.head(),
            body: pull.body(),
            is_merged: pull.is_merged(),
        };
        self.pull_requests().iter().map(describe).collect()
    }

    fn review(&self, number: u64, by: &str, verdict: Verdict, says: &str, lines: &[(&str, &str)]) {
        let state = match verdict {
            Verdict::Approve => "APPROVED",
            Verdict::Comment => "COMMENTED",
            Verdict::RequestChanges => "CHANGES_REQUESTED",
        };
        self.numbered(number).review(by, state, says, lines);
    }

    fn report(&self, commit: &str, check: &str, outcome: Outcome, words: &str) {
        let conclusion = match outcome {
            Outcome::Running => None,
            Outcome::Passed => Some("success"),
            Outcome::Failed => Some("failure"),
        };
        Repo::report(self, commit, check, conclusion, words);
    }

    /// The fake takes the report of any job, with no file that declares it.
    fn add_workflow(&self) {}

    fn run_workflow(&self, commit: &str, run: &dyn Fn(&str) -> (Outcome, String)) {
        for job in JOBS {
            let (outcome, log) = run(job);
            Repository::report(self, commit, job, outcome, &log);
        }
    }
}
