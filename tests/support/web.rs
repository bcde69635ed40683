//! The toolkit's web page, and a client that follows no redirect and keeps no cookie.

use std::io::{Read, Write};
use std::net::TcpStream;
use std::time::Duration;

use super::cli::{Cli, Job};
use super::{Machine, Value, wait_for};

const PATIENCE: Duration = Duration::from_secs(45);

/// A running `robot-army serve`. It ends with its machine.
pub struct Web {
    pub job: Job,
    /// `127.0.0.1:PORT`, whatever address it is bound to.
    pub host: String,
    /// The path and query of the link that it printed.
    pub entrance: String,
}

impl Machine {
    pub fn serve(&self) -> Web {
        self.serve_with("")
    }

    pub fn serve_with(&self, options: &str) -> Web {
        Web::start(self.cli(format!("serve --port 0 {options}")))
    }
}

impl Web {
    pub fn start(serve: Cli) -> Web {
        let job = serve.spawn();
        let link = wait_for("serve prints its link", || {
            let said = job.said_so_far();
            Some(said.split_once("http://")?.1.split_once(char::is_whitespace)?.0.to_owned())
        });
        let (address, entrance) = link.split_once('/').unwrap_or((&link, ""));
        let port = address.rsplit_once(':').unwrap().1;
        Web { job, host: format!("127.0.0.1:{port}"), entrance: format!("/{entrance}") }
    }

    pub fn url(&self, path: &str) -> String {
        format!("http://{}{path}", self.host)
    }

    #[track_caller]
    pub fn ask(&self, method: &str, path: &str, headers: &[(&str, &str)], body: &str) -> Answer {
        ask(method, &self.url(path), headers, body)
    }

    #[track_caller]
    pub fn get(&self, path: &str) -> Answer {
        self.ask("GET", path, &[], "")
    }

    /// A page that must be there.
    #[track_caller]
    pub fn page(&self, path: &str) -> String {
        self.get(path).is(200).body
    }

    #[track_caller]
    pub fn json(&self, path: &str) -> Value {
        serde_json::from_str(&self.page(path)).unwrap()
    }

    /// Submits a form, as one of its own pages would.
    #[track_caller]
    pub fn post(&self, path: &str, fields: &[(&str, &str)]) -> Answer {
        let body = form_urlencoded::Serializer::new(String::new()).extend_pairs(fields).finish();
        let form = "application/x-www-form-urlencoded";
        self.ask("POST", path, &[("Origin", &self.url("")), ("Content-Type", form)], &body)
    }

    /// Connects, sends these bytes and no more, and stays connected.
    pub fn begin(&self, bytes: &str) -> TcpStream {
        let mut stream = TcpStream::connect(&self.host).unwrap();
        stream.set_read_timeout(Some(PATIENCE)).unwrap();
        stream.write_all(bytes.as_bytes()).unwrap();
        stream
    }
}

/// The status with which the answer on a connection begins.
#[track_caller]
pub fn status_on(mut stream: &TcpStream) -> u16 {
    let mut start = *b"HTTP/1.1 000";
    stream.read_exact(&mut start).expect("there is no answer");
    str::from_utf8(&start[9..]).unwrap().parse().unwrap()
}

#[derive(Debug)]
pub struct Answer {
    pub status: u16,
    pub body: String,
    headers: ureq::http::HeaderMap,
}

impl Answer {
    #[track_caller]
    pub fn is(self, status: u16) -> Answer {
        assert_eq!(self.status, status, "{:.2000}", self.body);
        self
    }

    /// Empty if there is none.
    pub fn header(&self, name: &str) -> &str {
        self.headers.get(name).map_or("", |value| value.to_str().unwrap())
    }
}

#[track_caller]
pub fn ask(method: &str, url: &str, headers: &[(&str, &str)], body: &str) -> Answer {
    let config = ureq::config::Config::builder().proxy(None).max_redirects(0);
    let config = config.http_status_as_error(false).timeout_global(Some(PATIENCE));
    let request = ureq::http::Request::builder().method(method).uri(url);
    let request =
        headers.iter().fold(request, |request, &(name, value)| request.header(name, value));
    let client = config.build().new_agent();
    let response = match method {
        "POST" => client.run(request.body(body).unwrap()),
        _ => client.run(request.body(()).unwrap()),
    };
    let (head, mut body) = response.unwrap().into_parts();
    Answer {
        status: head.status.as_u16(),
        body: body.read_to_string().unwrap(),
        headers: head.headers,
    }
}

/// The values of one attribute throughout a page.
pub fn attributes(page: &str, name: &str) -> Vec<String> {
    let opening = format!(" {name}=\"");
    let values = page.split(&opening).skip(1).map(|rest| rest.split('"').next().unwrap());
    values.map(|value| value.replace("&amp;", "&")).collect()
}
