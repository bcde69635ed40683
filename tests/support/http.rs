//! A loopback HTTP server that remembers what it was asked and misbehaves on request.

use std::collections::BTreeMap;
use std::io::{self, BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::sync::{Arc, Condvar, Mutex, MutexGuard};
use std::thread;

use serde_json::{Value, json};

#[derive(Clone, Debug)]
pub struct Request {
    pub method: String,
    /// The path and the query, as sent.
    pub target: String,
    pub body: Vec<u8>,
    /// What it was answered with: 0 when there was no answer, or none yet.
    pub status: u16,
    headers: BTreeMap<String, String>,
}

impl Request {
    fn read(stream: &mut impl BufRead) -> io::Result<Request> {
        let first = read_line(stream)?;
        let mut words = first.split(' ').map(str::to_owned);
        let (method, target) = words.next().zip(words.next()).ok_or(io::ErrorKind::InvalidData)?;
        let mut headers = BTreeMap::new();
        while let Some((name, value)) = read_line(stream)?.split_once(':') {
            headers.insert(name.to_lowercase(), value.trim().to_owned());
        }
        let mut body = vec![0; headers.get("content-length").map_or(0, |n| n.parse().unwrap())];
        stream.read_exact(&mut body)?;
        Ok(Request { method, target, body, status: 0, headers })
    }

    /// `name` is in lower case.
    pub fn header(&self, name: &str) -> Option<&str> {
        self.headers.get(name).map(String::as_str)
    }

    pub fn headers(&self) -> impl Iterator<Item = (&str, &str)> {
        self.headers.iter().map(|(name, value)| (name.as_str(), value.as_str()))
    }

    pub fn path(&self) -> &str {
        self.target.split('?').next().unwrap()
    }

    pub fn query(&self) -> &str {
        self.target.split_once('?').map_or("", |(_, query)| query)
    }

    /// A value from the query, or from a body that is a form or a JSON object.
    pub fn param(&self, name: &str) -> Option<String> {
        let mut pairs = form_urlencoded::parse(self.query().as_bytes())
            .chain(form_urlencoded::parse(&self.body));
        let from_json = self.json()[name].as_str().map(str::to_owned);
        from_json.or_else(|| pairs.find(|(key, _)| key == name).map(|(_, value)| value.into()))
    }

    pub fn json(&self) -> Value {
        serde_json::from_slice(&self.body).unwrap_or_default()
    }

    /// Whether a glob matches `METHOD /path?query`.
    pub fn matches(&self, pattern: &str) -> bool {
        glob::Pattern::new(pattern).unwrap().matches(&format!("{} {}", self.method, self.target))
    }
}

fn read_line(stream: &mut impl BufRead) -> io::Result<String> {
    stream.lines().next().unwrap_or(Err(io::ErrorKind::UnexpectedEof.into()))
}

#[derive(Clone)]
pub struct Response {
    pub status: u16,
    pub headers: Vec<(String, String)>,
    pub body: Vec<u8>,
}

impl Response {
    pub fn new(status: u16, body: impl Into<Vec<u8>>) -> Response {
        Response { status, headers: Vec::new(), body: body.into() }
    }

    pub fn json(status: u16, document: &Value) -> Response {
        Response::new(status, document.to_string()).with("Content-Type", "application/json")
    }

    pub fn error(status: u16, message: &str) -> Response {
        Response::json(status, &json!({ "message": message }))
    }

    pub fn with(mut self, name: &str, value: impl ToString) -> Response {
        self.headers.push((name.to_owned(), value.to_string()));
        self
    }

    fn to_bytes(&self) -> Vec<u8> {
        let mut head =
            format!("HTTP/1.1 {} \r\nContent-Length: {}\r\n", self.status, self.body.len());
        head.extend(self.headers.iter().map(|(name, value)| format!("{name}: {value}\r\n")));
        [head.as_bytes(), b"\r\n", &self.body].concat()
    }
}

#[derive(Clone)]
pub enum Fault {
    /// This is the answer, and the request has no effect.
    Answer(Response),
    /// The connection closes, and the request has no effect.
    HangUp,
    /// The request takes effect, then the connection closes.
    LoseReply,
    /// Nothing happens until [`Server::heal`], and then the request goes ahead.
    Stall,
    /// The request takes effect, and its answer waits for [`Server::heal`].
    StallReply,
}

impl Fault {
    pub fn status(status: u16) -> Fault {
        Fault::Answer(Response::error(status, "Something went wrong"))
    }
}

/// Answers a request, or gives None for one that it has no model of.
type Handler = dyn Fn(&Request) -> Option<Response> + Send + Sync;

#[derive(Default)]
struct State {
    requests: Vec<Request>,
    /// A pattern, its fault, and how many more times it applies.
    faults: Vec<(String, Fault, usize)>,
    complaints: Vec<String>,
    healings: u64,
    closed: bool,
}

struct Shared {
    state: Mutex<State>,
    healed: Condvar,
    handler: Box<Handler>,
}

pub struct Server {
    url: String,
    shared: Arc<Shared>,
}

impl Server {
    pub fn start(handler: impl Fn(&Request) -> Option<Response> + Send + Sync + 'static) -> Server {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let url = format!("http://{}", listener.local_addr().unwrap());
        let handler = Box::new(handler);
        let shared = Arc::new(Shared { state: Mutex::default(), healed: Condvar::new(), handler });
        let server = Server { url, shared: shared.clone() };
        thread::spawn(move || {
            for stream in listener.incoming().flatten().take_while(|_| !shared.state().closed) {
                let shared = shared.clone();
                thread::spawn(move || shared.converse(&stream));
            }
        });
        server
    }

    pub fn url(&self) -> &str {
        &self.url
    }

    /// Applies a fault to requests that [match](Request::matches), until [`Server::heal`].
    pub fn fail(&self, pattern: &str, fault: Fault) {
        self.fail_times(usize::MAX, pattern, fault);
    }

    pub fn fail_times(&self, times: usize, pattern: &str, fault: Fault) {
        self.shared.state().faults.push((pattern.to_owned(), fault, times));
    }

    pub fn heal(&self) {
        let mut state = self.shared.state();
        state.faults.clear();
        state.healings += 1;
        self.shared.healed.notify_all();
    }

    /// The requests so far that [match](Request::matches).
    pub fn requests(&self, pattern: &str) -> Vec<Request> {
        let state = self.shared.state();
        state.requests.iter().filter(|request| request.matches(pattern)).cloned().collect()
    }

    /// The requests that match and arrive while `action` runs.
    pub fn requests_during(&self, pattern: &str, action: impl FnOnce()) -> Vec<Request> {
        let earlier = self.requests(pattern).len();
        action();
        self.requests(pattern).split_off(earlier)
    }

    /// Waits for a request that matches.
    #[track_caller]
    pub fn await_request(&self, pattern: &str) {
        super::eventually(&format!("a request {pattern}"), || !self.requests(pattern).is_empty());
    }

    /// The requests that the handler had no model of.
    pub fn complaints(&self) -> Vec<String> {
        self.shared.state().complaints.clone()
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        self.shared.state().closed = true;
        self.heal();
        // Wakes the listener, so that it sees that it is closed.
        TcpStream::connect(self.url.trim_start_matches("http://")).ok();
    }
}

impl Shared {
    fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap()
    }

    /// Ends, usually with an error, when either side hangs up.
    fn converse(&self, mut stream: &TcpStream) -> io::Result<()> {
        stream.set_nodelay(true)?;
        let mut reader = BufReader::new(stream);
        while let Some(response) = self.answer(&Request::read(&mut reader)?) {
            stream.write_all(&response.to_bytes())?;
        }
        Ok(())
    }

    fn answer(&self, request: &Request) -> Option<Response> {
        let mut state = self.state();
        let (place, healings) = (state.requests.len(), state.healings);
        state.requests.push(request.clone());
        let mut faults = state.faults.iter_mut();
        let due = faults.find(|(pattern, _, times)| *times > 0 && request.matches(pattern));
        let fault = due.map(|(_, fault, times)| {
            *times -= 1;
            fault.clone()
        });
        drop(state);

        let stall = || drop(self.healed.wait_while(self.state(), |now| now.healings == healings));
        let response = match fault {
            None => self.act(request),
            Some(Fault::Answer(response)) => response,
            Some(Fault::HangUp) => return None,
            Some(Fault::LoseReply) => {
                self.act(request);
                return None;
            }
            Some(Fault::Stall) => {
                stall();
                self.act(request)
            }
            Some(Fault::StallReply) => {
                let response = self.act(request);
                stall();
                response
            }
        };
        self.state().requests[place].status = response.status;
        Some(response)
    }

    fn act(&self, request: &Request) -> Response {
        (self.handler)(request).unwrap_or_else(|| {
            let Request { method, target, body, .. } = request;
            let body = String::from_utf8_lossy(body);
            self.state().complaints.push(format!("cannot answer {method} {target} {body:.1500}"));
            Response::error(501, "The fake has no model of this request")
        })
    }
}
