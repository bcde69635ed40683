//! The web page: routes, pages and one stylesheet. It shows what `view` gives, and acts through
//! `ops`.
//!
//! A GET changes nothing, every POST is logged, and outside text reaches a page only through
//! `html!`, which escapes it. The pages need no script.

#[macro_use]
mod html;

mod access;
mod actions;
mod child;
mod pages;
mod restart;
mod routes;
mod server;
mod submissions;

use std::borrow::Cow;

pub use server::serve;

/// A request, as far as we read it.
struct Request {
    method: String,
    path: String,
    /// Its query or, for a POST, its form.
    fields: Vec<(String, String)>,
    headers: Vec<(String, String)>,
    peer: Option<std::net::SocketAddr>,
    /// Why its body was not read.
    unreadable: Option<HttpError>,
}

impl Request {
    /// A GET of one of our own addresses, which may have a query.
    fn get(address: &str) -> Request {
        let address = address.split('#').next().unwrap_or_default();
        let (path, query) = address.split_once('?').unwrap_or((address, ""));
        Request {
            method: "GET".into(),
            path: path.into(),
            fields: form_urlencoded::parse(query.as_bytes()).into_owned().collect(),
            headers: Vec::new(),
            peer: None,
            unreadable: None,
        }
    }

    /// Its own address, without the fields called `dropped` and with those `added`. It is safe in a
    /// `Location`.
    fn address(&self, dropped: &[&str], added: &[(&str, &str)]) -> String {
        let kept = self
            .fields
            .iter()
            .filter(|(name, value)| !value.is_empty() && !dropped.contains(&name.as_str()));
        let mut query = form_urlencoded::Serializer::new(String::new());
        let query = query.extend_pairs(kept).extend_pairs(added).finish();
        let is_plain = |letter: char| letter.is_ascii_alphanumeric() || "/._-".contains(letter);
        let is_ours = self.path.starts_with('/')
            && !self.path.starts_with("//")
            && self.path.chars().all(is_plain);
        let path = if is_ours { &self.path } else { "/" };
        if query.is_empty() { path.into() } else { format!("{path}?{query}") }
    }

    fn is_post(&self) -> bool {
        self.method == "POST"
    }

    /// Whether it asks for a page's data rather than the page.
    fn wants_json(&self) -> bool {
        self.path.ends_with(".json")
    }

    fn header(&self, name: &str) -> Option<&str> {
        self.headers
            .iter()
            .find(|(known, _)| known.eq_ignore_ascii_case(name))
            .map(|(_, value)| value.as_str())
    }

    /// A field that is left empty counts as absent.
    fn field(&self, name: &str) -> Option<&str> {
        self.fields
            .iter()
            .find(|(known, value)| known == name && !value.is_empty())
            .map(|(_, value)| value.as_str())
    }
}

/// No outside text ever goes into `headers`: tiny_http would pass on its line breaks.
struct Response {
    status: u16,
    headers: Vec<(&'static str, String)>,
    body: String,
}

impl Response {
    fn new(status: u16, content_type: &str, body: String) -> Response {
        Response {
            status,
            headers: vec![("Content-Type", format!("{content_type}; charset=utf-8"))],
            body,
        }
    }

    fn plain(status: u16, text: &str) -> Response {
        Response::new(status, "text/plain", format!("{text}\n"))
    }

    fn json(status: u16, document: &serde_json::Value) -> Response {
        Response::new(status, "application/json", document.to_string())
    }

    fn see_other(place: String) -> Response {
        Response { status: 303, headers: vec![("Location", place)], body: String::new() }
    }
}

/// A response, and what is left to do once it has been sent.
struct Answer {
    response: Response,
    afterwards: Option<Box<dyn FnOnce()>>,
}

impl From<Response> for Answer {
    fn from(response: Response) -> Answer {
        Answer { response, afterwards: None }
    }
}

/// A request that is refused for what it is, whatever the state of the items.
#[derive(Clone, Debug)]
struct HttpError {
    status: u16,
    reason: Cow<'static, str>,
}

const NOT_FOUND: HttpError = HttpError::new(404, "There is no such page.");

impl HttpError {
    const fn new(status: u16, reason: &'static str) -> HttpError {
        HttpError { status, reason: Cow::Borrowed(reason) }
    }

    fn response(&self) -> Response {
        Response::plain(self.status, &self.reason)
    }
}

impl std::fmt::Display for HttpError {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        f.write_str(&self.reason)
    }
}

impl std::error::Error for HttpError {}
