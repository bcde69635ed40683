//! The one Gitea of this process, started when it is first wanted.
//!
//! It has a namespace of its own, with its files in memory, and lasts while a pipe from this
//! process is open. So nothing of it is left, however this process ends.

use std::net::TcpListener;
use std::os::fd::OwnedFd;
use std::process::{Child, Command, Stdio};
use std::sync::LazyLock;
use std::time::Duration;
use std::{env, io};

use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::{Value, json};

use super::super::forge::{COLLEAGUE, STRANGER};
use super::super::http::Response;
use super::super::machine::system_program;

const START: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/support/gitea/start.sh");
/// As `start.sh` names it.
const ADMINISTRATOR: &str = "keeper";
/// Everyone's.
pub const PASSWORD: &str = "scratch-password-1";
/// The first request waits for the whole start.
const PATIENCE: Duration = Duration::from_secs(120);

pub static SERVER: LazyLock<Server> = LazyLock::new(Server::start);

pub struct Server {
    pub url: String,
    client: ureq::Agent,
    /// It holds the pipe.
    _process: Child,
}

impl Server {
    fn start() -> Server {
        let program = system_program("gitea").expect("gitea is missing: see `make test-gitea`");
        // Gitea is given the socket itself, since another test could take a port that was let go.
        let socket = TcpListener::bind("127.0.0.1:0").unwrap();
        let address = socket.local_addr().unwrap();
        let mut log = tempfile::tempfile().unwrap();
        let process = Command::new("bwrap")
            .args("--ro-bind / / --dev /dev --tmpfs /dev/shm --unshare-pid --as-pid-1".split(' '))
            .args(["sh", START, program.to_str().unwrap(), &address.port().to_string(), PASSWORD])
            .env_clear()
            .env("PATH", env::var_os("PATH").unwrap())
            .envs([("HOME", "/dev/shm"), ("TMPDIR", "/dev/shm"), ("USER", "git")])
            .stdin(Stdio::piped())
            .stdout(OwnedFd::from(socket))
            .stderr(log.try_clone().unwrap())
            .spawn()
            .expect("bwrap is missing");

        let config = ureq::config::Config::builder().proxy(None).max_redirects(0);
        let config = config.http_status_as_error(false).timeout_global(Some(PATIENCE));
        let url = format!("http://{address}");
        let server = Server { url, client: config.build().new_agent(), _process: process };
        if let Err(error) = server.send("GET", "/api/v1/version", &[], &[]) {
            io::Seek::rewind(&mut log).unwrap();
            panic!("Gitea did not start ({error}):\n{}", io::read_to_string(log).unwrap());
        }
        for name in [COLLEAGUE, STRANGER] {
            server.add_user(name);
        }
        server
    }

    pub fn add_user(&self, name: &str) {
        let account = json!({
            "username": name,
            "email": format!("{name}@example.invalid"),
            "password": PASSWORD,
            "must_change_password": false,
        });
        self.api(ADMINISTRATOR, "POST", "/admin/users", account);
    }

    /// What a person asks of the API. It must succeed.
    #[track_caller]
    pub fn api(&self, person: &str, method: &str, path: &str, body: Value) -> Value {
        let login = format!("Basic {}", BASE64_STANDARD.encode(format!("{person}:{PASSWORD}")));
        self.json(method, &format!("/api/v1{path}"), &[("Authorization", &login)], body)
    }

    /// An empty answer is null.
    #[track_caller]
    pub fn json(&self, method: &str, target: &str, headers: &[(&str, &str)], body: Value) -> Value {
        let headers = [headers, &[("Content-Type", "application/json")]].concat();
        let body = if body.is_null() { String::new() } else { body.to_string() };
        let answer = self.send(method, target, &headers, body.as_bytes()).unwrap();
        let said = String::from_utf8_lossy(&answer.body);
        assert!(answer.status < 300, "{method} {target}: {} {said}", answer.status);
        serde_json::from_str(&said).unwrap_or_default()
    }

    pub fn send(
        &self,
        method: &str,
        target: &str,
        headers: &[(&str, &str)],
        body: &[u8],
    ) -> Result<Response, ureq::Error> {
        let url = format!("{}{target}", self.url);
        let mut request = ureq::http::Request::builder().method(method).uri(url);
        for &(name, value) in headers {
            request = request.header(name, value);
        }
        let answer = match body {
            [] => self.client.run(request.body(())?)?,
            _ => self.client.run(request.body(body)?)?,
        };
        let (head, mut body) = answer.into_parts();
        let mut response = Response::new(head.status.as_u16(), body.read_to_vec()?);
        for (name, value) in &head.headers {
            response = response.with(name.as_str(), String::from_utf8_lossy(value.as_bytes()));
        }
        Ok(response)
    }
}
