//! A fake GitHub, laid out as Enterprise Server is: `/api/v3`, `/api/graphql`, `/OWNER/NAME.git`.
//!
//! `site` is what it knows, `people` is how a test changes that, and the rest serve it.

mod boards;
mod feedback;
mod graphql;
mod people;
mod rest;
mod schema;
mod site;
mod smart_http;

use std::ops::Deref;
use std::sync::{Arc, Mutex, MutexGuard};

use tempfile::TempDir;

use super::http::{Request, Response, Server};
pub use people::{Issue, Repo};
use site::Site;

/// Whose token it is, and who owns the repositories and writes the issues unless a test says not.
pub const USER: &str = "acme";
pub const TOKEN: &str = "fake-5c1e7a90d2b34f68";
pub const LABEL: &str = "robot-army";

/// Patterns for faults and requests.
pub const API: &str = "* /api/*";
pub const GRAPHQL: &str = "POST /api/graphql";
pub const GIT: &str = "* *.git/*";

#[derive(Clone)]
pub struct GitHub {
    server: Arc<Server>,
    site: Arc<Mutex<Site>>,
    disk: Arc<TempDir>,
}

impl GitHub {
    pub fn start() -> GitHub {
        let disk = Arc::new(TempDir::new().unwrap());
        let site = Arc::new(Mutex::new(Site::default()));
        let (served, root) = (site.clone(), disk.path().to_owned());
        let server = Arc::new(Server::start(move |request| match request.path() {
            path if path.starts_with("/api/") => api(&mut served.lock().unwrap(), request),
            path if path.contains(".git/") => Some(smart_http::serve(&root, request)),
            _ => None,
        }));
        site.lock().unwrap().url = server.url().to_owned();
        GitHub { server, site, disk }
    }

    fn site(&self) -> MutexGuard<'_, Site> {
        self.site.lock().unwrap()
    }
}

impl Deref for GitHub {
    type Target = Server;

    fn deref(&self) -> &Server {
        &self.server
    }
}

fn api(site: &mut Site, request: &Request) -> Option<Response> {
    request.header("user-agent")?;
    if request.header("authorization") != Some(&format!("Bearer {TOKEN}")) {
        return Some(Response::error(401, "Bad credentials"));
    }
    let response = match request.path() {
        "/api/graphql" => {
            Response::json(200, &graphql::execute(&request.json(), schema::root(site))?)
        }
        _ => rest::serve(site, request)?,
    };
    Some(
        response
            .with("X-OAuth-Scopes", "repo, read:project")
            .with("X-RateLimit-Limit", 5000)
            .with("X-RateLimit-Remaining", 4321)
            .with("X-RateLimit-Reset", time::OffsetDateTime::now_utc().unix_timestamp() + 3600),
    )
}
