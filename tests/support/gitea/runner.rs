//! An Actions runner that runs nothing: it takes jobs from Gitea, and says how they went.

use serde_json::{Value, json};
use time::OffsetDateTime;

use super::super::github::timestamp;
use super::super::{text, wait_for};
use super::server::SERVER;

const SERVICE: &str = "/api/actions/runner.v1.RunnerService";
/// The `runs-on` that it serves.
pub const PLATFORM: &str = "scripted";

pub struct Runner {
    uuid: String,
    token: String,
}

pub struct Job {
    pub name: String,
    id: Value,
}

impl Runner {
    /// It is given only the jobs of the repository that `registration` came from.
    pub fn register(registration: &str) -> Runner {
        let about = json!({ "name": "runner", "token": registration, "labels": [PLATFORM] });
        let answer = SERVER.json("POST", &format!("{SERVICE}/Register"), &[], about);
        let runner = &answer["runner"];
        Runner { uuid: text(&runner["uuid"]).into(), token: text(&runner["token"]).into() }
    }

    pub fn take_job(&self) -> Job {
        let task =
            wait_for("Gitea has a job", || self.call("FetchTask", json!({})).get("task").cloned());
        Job { name: text(&task["context"]["job"]).into(), id: task["id"].clone() }
    }

    pub fn finish(&self, job: &Job, passed: bool, log: &str) {
        let time = timestamp(OffsetDateTime::now_utc());
        let rows: Value =
            log.lines().map(|line| json!({ "time": time, "content": line })).collect();
        self.call("UpdateLog", json!({ "taskId": job.id, "rows": rows, "noMore": true }));
        let result = if passed { "RESULT_SUCCESS" } else { "RESULT_FAILURE" };
        let state = json!({ "id": job.id, "result": result, "stoppedAt": time });
        self.call("UpdateTask", json!({ "state": state }));
    }

    fn call(&self, procedure: &str, message: Value) -> Value {
        let headers = [("x-runner-uuid", &*self.uuid), ("x-runner-token", &*self.token)];
        SERVER.json("POST", &format!("{SERVICE}/{procedure}"), &headers, message)
    }
}
