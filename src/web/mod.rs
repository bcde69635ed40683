//! The web page: routes, pages and one stylesheet. It shows what `view` gives, and acts through
//! `ops`.

#[macro_use]
mod html;

mod access;
mod actions;
mod pages;
mod routes;
mod server;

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
    unreadable: Option<(u16, &'static str)>,
}

impl Request {
    fn header(&self, name: &str) -> Option<&str> {
        self.headers
            .iter()
            .find(|(known, _)| known.eq_ignore_ascii_case(name))
            .map(|(_, value)| value.as_str())
    }

    /// A field that is left empty says nothing.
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

    fn see_other(place: String) -> Response {
        Response { status: 303, headers: vec![("Location", place)], body: String::new() }
    }
}
