//! A test's own door to the shared Gitea, where its requests can be counted and made to fail.

use super::super::http::{Request, Response, Server};
use super::server::SERVER;

/// Headers that describe one connection, and not the message.
const OF_THE_CONNECTION: [&str; 5] =
    ["accept-encoding", "connection", "content-length", "host", "transfer-encoding"];

pub fn start() -> Server {
    Server::start(forward)
}

fn forward(request: &Request) -> Option<Response> {
    let headers: Vec<_> =
        request.headers().filter(|(name, _)| !OF_THE_CONNECTION.contains(name)).collect();
    let mut response =
        SERVER.send(&request.method, &request.target, &headers, &request.body).ok()?;
    response.headers.retain(|(name, _)| !OF_THE_CONNECTION.contains(&name.as_str()));

    // Behind a proxy, Gitea is set up to give the proxy's address in its links.
    let door = format!("http://{}", request.header("host")?);
    for (_, value) in &mut response.headers {
        *value = value.replace(&SERVER.url, &door);
    }
    if request.path().starts_with("/api/") {
        response.body = String::from_utf8_lossy(&response.body).replace(&SERVER.url, &door).into();
    }
    Some(response)
}
