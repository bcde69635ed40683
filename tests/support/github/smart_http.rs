//! Fetch and push, served by git's own CGI program.

use std::io::{Seek, Write};
use std::path::Path;

use super::super::files::git_command;
use super::super::http::{Request, Response};

pub fn serve(root: &Path, request: &Request) -> Response {
    let mut body = tempfile::tempfile().unwrap();
    body.write_all(&request.body).and_then(|()| body.rewind()).unwrap();
    let header = |name| request.header(name).unwrap_or_default();
    let mut backend = git_command(root);
    backend.arg("http-backend").stdin(body).env("GIT_PROJECT_ROOT", root).envs([
        ("GIT_HTTP_EXPORT_ALL", "1"),
        ("REMOTE_USER", super::USER),
        ("REQUEST_METHOD", &request.method),
        ("PATH_INFO", request.path()),
        ("QUERY_STRING", request.query()),
        ("CONTENT_TYPE", header("content-type")),
        ("HTTP_CONTENT_ENCODING", header("content-encoding")),
        ("HTTP_GIT_PROTOCOL", header("git-protocol")),
    ]);
    let output = backend.output().map(|output| output.stdout).unwrap_or_default();
    let Some(end_of_head) = memchr::memmem::find(&output, b"\r\n\r\n") else {
        return Response::new(500, "git gave no answer");
    };
    let mut response = Response::new(200, &output[end_of_head + 4..]);
    for line in String::from_utf8_lossy(&output[..end_of_head]).lines() {
        match line.split_once(": ").unwrap() {
            ("Status", status) => response.status = status[..3].parse().unwrap(),
            (name, value) => response = response.with(name, value),
        }
    }
    response
}
