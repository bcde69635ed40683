//! What people do in a repository on Gitea, through its API.

use serde_json::{Value, json};

use super::super::forge::{COLLEAGUE, JOBS, Outcome, Pull, Repository, STRANGER, Verdict};
use super::super::{eventually, list, text};
use super::runner::{PLATFORM, Runner};
use super::server::{PASSWORD, SERVER};

pub struct Repo {
    owner: String,
    name: String,
}

impl Repo {
    pub fn create(owner: &str, name: &str) -> Repo {
        let wanted =
            json!({ "name": name, "private": true, "auto_init": true, "default_branch": "main" });
        SERVER.api(owner, "POST", "/user/repos", wanted);
        let repo = Repo { owner: owner.into(), name: name.into() };
        // Reading is what anyone may do in a public repository.
        for (person, permission) in [(COLLEAGUE, "write"), (STRANGER, "read")] {
            let path = format!("/collaborators/{person}");
            repo.api(owner, "PUT", &path, json!({ "permission": permission }));
        }
        repo
    }

    #[track_caller]
    fn api(&self, person: &str, method: &str, path: &str, body: Value) -> Value {
        SERVER.api(person, method, &format!("/repos/{}/{}{path}", self.owner, self.name), body)
    }

    #[track_caller]
    fn get(&self, path: &str) -> Value {
        self.api(&self.owner, "GET", path, Value::Null)
    }

    #[track_caller]
    fn post(&self, path: &str, body: Value) -> Value {
        self.api(&self.owner, "POST", path, body)
    }

    #[track_caller]
    fn amend(&self, person: &str, number: u64, changes: Value) {
        self.api(person, "PATCH", &format!("/issues/{number}"), changes);
    }
}

impl Repository for Repo {
    fn remote(&self) -> String {
        let signed_in = SERVER.url.replace("//", &format!("//{}:{PASSWORD}@", self.owner));
        format!("{signed_in}/{}/{}.git", self.owner, self.name)
    }

    fn open_issue(&self, author: &str, title: &str, body: &str) -> u64 {
        let issue = self.api(author, "POST", "/issues", json!({ "title": title, "body": body }));
        issue["number"].as_u64().unwrap()
    }

    fn label(&self, number: u64, name: &str) {
        if !list(&self.get("/labels")).iter().any(|label| label["name"] == name) {
            self.post("/labels", json!({ "name": name, "color": "#4263eb" }));
        }
        self.post(&format!("/issues/{number}/labels"), json!({ "labels": [name] }));
    }

    fn unlabel(&self, number: u64) {
        self.api(&self.owner, "DELETE", &format!("/issues/{number}/labels"), Value::Null);
    }

    fn retitle(&self, number: u64, editor: &str, title: &str) {
        self.amend(editor, number, json!({ "title": title }));
    }

    fn rewrite(&self, number: u64, editor: &str, body: &str) {
        self.amend(editor, number, json!({ "body": body }));
    }

    fn block(&self, number: u64, blocker: u64) {
        let blocker = json!({ "owner": self.owner, "repo": self.name, "index": blocker });
        self.post(&format!("/issues/{number}/dependencies"), blocker);
    }

    fn close(&self, number: u64) {
        self.amend(&self.owner, number, json!({ "state": "closed" }));
    }

    fn is_closed(&self, number: u64) -> bool {
        self.get(&format!("/issues/{number}"))["state"] == "closed"
    }

    fn comment(&self, number: u64, author: &str, body: &str) {
        self.api(author, "POST", &format!("/issues/{number}/comments"), json!({ "body": body }));
    }

    fn edit_comment(&self, number: u64, editor: &str, body: &str) {
        let comments = self.get(&format!("/issues/{number}/comments"));
        let path = format!("/issues/comments/{}", list(&comments).last().unwrap()["id"]);
        // Gitea keeps times in seconds, so an edit within the first one would leave no sign.
        eventually("the edit shows", || {
            let edited = self.api(editor, "PATCH", &path, json!({ "body": body }));
            if edited["updated_at"] != edited["created_at"] {
                return true;
            }
            self.api(editor, "PATCH", &path, json!({ "body": "A draft." }));
            false
        });
    }

    fn comments(&self, number: u64) -> Vec<String> {
        let comments = self.get(&format!("/issues/{number}/comments"));
        list(&comments).iter().map(|comment| text(&comment["body"]).into()).collect()
    }

    fn require_approval(&self) {
        self.post("/branch_protections", json!({ "rule_name": "main", "required_approvals": 1 }));
    }

    fn open_pull(&self, author: &str, branch: &str, body: &str) -> u64 {
        let wanted = json!({ "title": "A change", "head": branch, "base": "main", "body": body });
        self.api(author, "POST", "/pulls", wanted)["number"].as_u64().unwrap()
    }

    fn await_mergeable(&self, number: u64) {
        let pull = format!("/pulls/{number}");
        eventually("Gitea finds that it merges", || self.get(&pull)["mergeable"] == true);
    }

    fn merge(&self, number: u64) {
        self.await_mergeable(number);
        let how = json!({ "Do": "squash", "delete_branch_after_merge": true });
        self.post(&format!("/pulls/{number}/merge"), how);
    }

    fn pulls(&self) -> Vec<Pull> {
        let describe = |pull: &Value| Pull {
            number: pull["number"].as_u64().unwrap(),
            // `ref` no longer names the branch once that is deleted.
            branch: text(&pull["head"]["label"]).into(),
            head: text(&pull["head"]["sha"]).into(),
            body: text(&pull["body"]).into(),
            is_merged: pull["merged"] == true,
        };
        list(&self.get("/pulls?state=all&sort=oldest")).iter().map(describe).collect()
    }

    fn review(&self, number: u64, by: &str, verdict: Verdict, says: &str, lines: &[(&str, &str)]) {
        let event = match verdict {
            Verdict::Approve => "APPROVED",
            Verdict::Comment => "COMMENT",
            Verdict::RequestChanges => "REQUEST_CHANGES",
        };
        let remark = |&(path, body)| json!({ "path": path, "new_position": 1, "body": body });
        let comments: Value = lines.iter().map(remark).collect();
        let review = json!({ "event": event, "body": says, "comments": comments });
        self.api(by, "POST", &format!("/pulls/{number}/reviews"), review);
    }

    fn report(&self, commit: &str, check: &str, outcome: Outcome, words: &str) {
        let state = match outcome {
            Outcome::Running => "pending",
            Outcome::Passed => "success",
            Outcome::Failed => "failure",
        };
        let status = json!({ "state": state, "context": check, "description": words });
        self.post(&format!("/statuses/{commit}"), status);
    }

    fn add_workflow(&self) {
        let mut workflow = String::from("name: CI\non: pull_request\njobs:\n");
        for job in JOBS {
            workflow += &format!("  {job}: {{ runs-on: {PLATFORM}, steps: [run: make {job}] }}\n");
        }
        self.push("main", &[(".gitea/workflows/ci.yml", &workflow)]);
    }

    fn run_workflow(&self, _commit: &str, run: &dyn Fn(&str) -> (Outcome, String)) {
        let registration = self.post("/actions/runners/registration-token", json!({}));
        let runner = Runner::register(text(&registration["token"]));
        for _ in JOBS {
            let job = runner.take_job();
            let (outcome, log) = run(&job.name);
            runner.finish(&job, outcome == Outcome::Passed, &log);
        }
    }
}
