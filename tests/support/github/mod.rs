//! A fake GitHub, laid out as Enterprise Server is: `/api/v3`, `/api/graphql`, `/OWNER/NAME.git`.
//!
//! `site` is what it knows, `people` is how a test changes that, and the rest serve it.

mod as_forge;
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

use serde_json::json;
use tempfile::TempDir;

use super::http::{Request, Response, Server};
pub use people::{Issue, Repo};
use site::Site;
pub use site::{Token, timestamp};

/// Whose token it is, and who owns the repositories and writes the issues unless a test says not.
pub const USER: &str = "acme";
pub const TOKEN: &str = "fake-5c1e7a90d2b34f68";
pub const LABEL: &str = "robot-army";
/// Who reviews as Copilot. Its comments on lines bear another name.
pub const COPILOT: &str = "copilot-pull-request-reviewer[bot]";
const SSO: &str = "Resource protected by organization SAML enforcement. You must grant your OAuth \
                   token access to this organization.";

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
    let budget = if request.path() == "/api/graphql" { "graphql" } else { "core" };
    let is_spent = site.spent.contains(&budget);
    let response = match (budget, is_spent) {
        ("graphql", true) => graphql_error("RATE_LIMITED", "API rate limit exceeded"),
        ("graphql", false) => serve_graphql(site, request)?,
        (_, true) => Response::error(403, "API rate limit exceeded"),
        (_, false) => rest::serve(site, request)?,
    };
    let scopes = match site.token {
        Token::Classic => "repo, read:project",
        Token::FromGh => "gist, read:org, repo",
        Token::FineGrained => "",
    };
    Some(
        response
            .with("X-OAuth-Scopes", scopes)
            .with("X-RateLimit-Resource", budget)
            .with("X-RateLimit-Limit", 5000)
            .with("X-RateLimit-Remaining", if is_spent { 0 } else { 4321 })
            .with("X-RateLimit-Reset", time::OffsetDateTime::now_utc().unix_timestamp() + 3600),
    )
}

fn serve_graphql(site: &mut Site, request: &Request) -> Option<Response> {
    let query = request.param("query")?;
    let is_about_boards = query.contains("projectV2") || query.contains("projectsV2");
    if is_about_boards && site.token == Token::FromGh {
        let message = "Your token has not been granted the required scopes: ['read:project']";
        return Some(graphql_error("INSUFFICIENT_SCOPES", message));
    }
    let is_mutation = query.starts_with("mutation");
    let root = if is_mutation { schema::mutations(site) } else { schema::root(site) };
    Some(Response::json(200, &graphql::execute(&request.json(), root)?))
}

fn graphql_error(kind: &str, message: &str) -> Response {
    Response::json(200, &json!({ "errors": [{ "type": kind, "message": message }] }))
}
