//! A real ntfy server, whose one topic needs a token. It ends with its machine.

use std::net::{TcpListener, TcpStream};

use super::cli::{Cli, Job};
use super::files::write_secret;
use super::inbox::NTFY_TOPIC;
use super::machine::system_program;
use super::{Machine, Value, eventually, web, write};

pub struct Ntfy {
    _server: Job,
    url: String,
    pub token: String,
}

impl Machine {
    /// Its token is in `~/ntfy-token`.
    pub fn real_ntfy(&self) -> Ntfy {
        let program = system_program("ntfy").expect("ntfy is missing: see `make test-servers`");
        let address = TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap();
        let config = self.path("ntfy.yml");
        let users = self.path("ntfy-users.db").display().to_string();
        write(
            &config,
            format!("listen-http: {address}\nauth-file: {users}\nauth-default-access: deny-all\n"),
        );
        let ntfy = |words: &str| {
            let mut command = self.command(&program);
            command.args(words.split(' '));
            Cli::from(command).env("NTFY_CONFIG_FILE", &config).env("NTFY_PASSWORD", "unused")
        };
        let server = ntfy("serve").spawn();
        eventually("ntfy listens", || TcpStream::connect(address).is_ok());
        ntfy("user add --role=admin me").exits(0);
        let said = ntfy("token add me").exits(0).said();
        let token = said.split_whitespace().find(|word| word.starts_with("tk_")).unwrap();

        write_secret(&self.home.join("ntfy-token"), token);
        let url = format!("http://{address}/{NTFY_TOPIC}");
        self.set(&format!("ntfy = {{ url = '{url}', token_file = '~/ntfy-token' }}"));
        Ntfy { _server: server, url, token: token.into() }
    }
}

impl Ntfy {
    /// What a subscriber is given.
    pub fn messages(&self) -> Vec<Value> {
        let headers = [("Authorization", &*format!("Bearer {}", self.token))];
        let answer = web::ask("GET", &format!("{}/json?poll=1", self.url), &headers, "").is(200);
        answer.body.lines().map(|line| serde_json::from_str(line).unwrap()).collect()
    }
}
