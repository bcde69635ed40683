//! The REST API, with its paging and its ETags.

use std::hash::{DefaultHasher, Hash, Hasher};

use serde_json::{Value, json};

use super::super::http::{Request, Response};
use super::site::{Comment, Repository, Review, Site, Thread};
use super::{COPILOT, LABEL, SSO, USER};

pub fn serve(site: &mut Site, request: &Request) -> Option<Response> {
    let path: Vec<&str> = request.path().strip_prefix("/api/v3/")?.split('/').collect();
    let (repo, rest) = match (request.method.as_str(), &path[..]) {
        ("GET", ["user"]) => return Some(document(request, user(USER))),
        ("GET", ["issues"]) => {
            let everything = request.param("filter").is_some_and(|filter| filter == "all");
            let repos = site
                .repos
                .iter()
                .filter(|repo| everything && !repo.unlisted && !repo.rules.needs_sso);
            return Some(listing(repos, request, &format!("{}/api/v3/issues", site.url)));
        }
        (_, ["repos", owner, name, rest @ ..]) => (site.repo_mut(&format!("{owner}/{name}")), rest),
        (_, ["repositories", id, rest @ ..]) => {
            (site.repos.iter_mut().find(|repo| repo.id.to_string() == *id), rest)
        }
        _ => return None,
    };
    match (repo, rest) {
        (None, _) => Some(not_found()),
        (Some(repo), _) if repo.rules.needs_sso => Some(Response::error(403, SSO)),
        (Some(repo), [kind @ ("issues" | "pulls"), number, below @ ..]) => {
            let address = address(repo, rest);
            match repo.thread(number.parse().ok()?).map(|thread| thread.number) {
                Some(number) => serve_thread(repo, number, request, (kind, below), &address),
                None => Some(not_found()),
            }
        }
        (Some(repo), _) => serve_repository(repo, request, rest),
    }
}

fn serve_repository(repo: &mut Repository, request: &Request, path: &[&str]) -> Option<Response> {
    let list = |entries| page(request, &address(repo, path), entries);
    Some(match (request.method.as_str(), path) {
        ("GET", []) => document(request, repository(repo)),
        ("GET", ["labels"]) => list(vec![json!({ "name": LABEL })]),
        ("GET", ["labels", LABEL]) => document(request, json!({ "name": LABEL })),
        ("GET", ["labels", _]) => not_found(),
        ("GET", ["issues"]) => listing([&*repo].into_iter(), request, &address(repo, path)),
        ("POST", ["issues"]) => {
            let thread =
                repo.open(USER, &request.param("title")?, request.param("body").as_deref());
            thread.labels =
                serde_json::from_value(request.json()["labels"].take()).unwrap_or_default();
            Response::json(201, &issue(repo, repo.threads.last()?))
        }
        ("GET", ["pulls"]) => {
            let head = request.param("head");
            let head =
                head.as_ref().filter(|head| head.contains(':')).map(|head| repo.split_head(head));
            let pulls = repo.pulls().rev().filter(|(thread, pull)| {
                in_state(thread, request)
                    && head.is_none_or(|(owner, branch)| pull.comes_from(owner, branch))
            });
            list(pulls.map(|(thread, _)| pull_request(repo, thread)).collect())
        }
        ("POST", ["pulls"]) => create_pull(repo, request)?,
        ("GET", ["actions", "jobs", id, "logs"]) => {
            let check = repo.checks.iter().find(|check| check.id.to_string() == *id);
            check.map_or_else(not_found, |check| Response::new(200, check.log.clone()))
        }
        _ => return None,
    })
}

fn serve_thread(
    repo: &mut Repository,
    number: u64,
    request: &Request,
    (kind, path): (&str, &[&str]),
    address: &str,
) -> Option<Response> {
    let thread = repo.thread(number)?;
    let list = |entries| page(request, address, entries);
    let url = repo.url_of(thread);
    Some(match (request.method.as_str(), kind, path) {
        ("GET", "issues", []) => document(request, issue(repo, thread)),
        ("PATCH", "issues", []) if request.param("state")? == "closed" => {
            repo.close(number);
            Response::json(200, &issue(repo, repo.thread(number)?))
        }
        ("GET", "issues", ["comments"]) => {
            list(thread.comments.iter().map(|one| comment(&url, one)).collect())
        }
        ("POST", "issues", ["comments"]) => {
            let posted = Comment::new(USER, &request.param("body")?);
            if posted.body.chars().count() > 65_536 {
                return Some(invalid("Body is too long"));
            }
            let reply = comment(&url, &posted);
            repo.thread_mut(number).comments.push(posted);
            repo.thread_mut(number).touch();
            Response::json(201, &reply)
        }
        ("GET", "issues", ["dependencies", "blocked_by"]) => {
            list(thread.blocked_by.iter().map(|&n| issue(repo, repo.thread(n).unwrap())).collect())
        }
        (_, "pulls", _) if thread.pull.is_none() => not_found(),
        ("GET", "pulls", []) => document(request, pull_request(repo, thread)),
        ("PATCH", "pulls", []) => {
            repo.thread_mut(number).body = Some(request.param("body")?);
            Response::json(200, &pull_request(repo, repo.thread(number)?))
        }
        ("PUT", "pulls", ["merge"]) => merge(repo, number, request)?,
        ("GET", "pulls", ["reviews"]) => {
            list(thread.pull.as_ref()?.reviews.iter().map(|one| review(&url, one)).collect())
        }
        ("GET", "pulls", ["reviews", id, "comments"]) => {
            let review = thread
                .pull
                .as_ref()?
                .reviews
                .iter()
                .find(|one| one.summary.id.to_string() == *id)?;
            let line = |(path, remark): &(String, Comment)| {
                let mut more = json!({ "path": path, "line": 1 });
                if remark.author == COPILOT {
                    more["user"] = json!({ "login": "Copilot", "type": "Bot" });
                }
                joined(comment(&url, remark), more)
            };
            list(review.lines.iter().map(line).collect())
        }
        ("POST", "pulls", ["reviews"]) => create_review(repo, number, request)?,
        _ => return None,
    })
}

/// Whatever the method, the fake squashes.
fn merge(repo: &mut Repository, number: u64, request: &Request) -> Option<Response> {
    let thread = repo.thread(number)?;
    let method = request.param("merge_method").unwrap_or("merge".into());
    let mut forbidden = repo.rules.forbidden_methods.iter().chain(&repo.rules.forbidden_on_base);
    Some(if thread.closed || thread.pull.as_ref()?.draft || repo.merged_tree(thread).is_none() {
        Response::error(405, "Pull Request is not mergeable")
    } else if repo.rules.has_merge_queue {
        Response::error(405, "Changes must be made through the merge queue")
    } else if forbidden.any(|forbidden| *forbidden == method) {
        Response::error(405, &format!("{method} merges are not allowed on this repository."))
    } else if request.param("sha").is_some_and(|sha| sha != repo.head(thread)) {
        Response::error(409, "Head branch was modified")
    } else {
        Response::json(200, &json!({ "merged": true, "sha": repo.squash(number) }))
    })
}

fn create_pull(repo: &mut Repository, request: &Request) -> Option<Response> {
    let (head, base) = (request.param("head")?, request.param("base")?);
    let (fork_owner, branch) = repo.split_head(&head);
    if repo.pulls().any(|(thread, pull)| !thread.closed && pull.comes_from(fork_owner, branch)) {
        return Some(invalid(&format!("A pull request already exists for {USER}:{branch}.")));
    }
    if repo.resolve_in(fork_owner, branch).is_none_or(|tip| Some(tip) == repo.resolve(&base)) {
        return Some(invalid(&format!("No commits between {base} and {branch}")));
    }
    let body = request.param("body").unwrap_or_default();
    repo.open_pull(USER, &head, &request.param("title")?, &body).pull.as_mut()?.base = base;
    Some(Response::json(201, &pull_request(repo, repo.threads.last()?)))
}

fn create_review(repo: &mut Repository, number: u64, request: &Request) -> Option<Response> {
    let thread = repo.thread(number)?;
    let state = match request.param("event")?.as_str() {
        "COMMENT" => "COMMENTED",
        _ if thread.author.as_deref() == Some(USER) => {
            return Some(invalid("You cannot judge your own pull request"));
        }
        "APPROVE" => "APPROVED",
        "REQUEST_CHANGES" => "CHANGES_REQUESTED",
        _ => return None,
    };
    let posted = Review {
        summary: Comment::new(USER, &request.param("body").unwrap_or_default()),
        state: state.to_owned(),
        commit: request.param("commit_id").unwrap_or_else(|| repo.head(thread)),
        lines: Vec::new(),
    };
    let reply = review(&repo.url_of(thread), &posted);
    repo.thread_mut(number).pull.as_mut()?.reviews.push(posted);
    Some(Response::json(200, &reply))
}

fn listing<'a>(
    repos: impl Iterator<Item = &'a Repository>,
    request: &Request,
    address: &str,
) -> Response {
    let labels = request.param("labels").unwrap_or_default();
    let (since, creator) = (request.param("since").unwrap_or_default(), request.param("creator"));
    let wanted = |thread: &Thread| {
        let has = |label: &str| thread.labels.iter().any(|own| own.eq_ignore_ascii_case(label));
        !thread.deleted
            && in_state(thread, request)
            && labels.split_terminator(',').all(has)
            && thread.updated_at >= since
            && (creator.is_none() || creator == thread.author)
    };
    let threads = repos.flat_map(|repo| repo.threads.iter().map(move |thread| (repo, thread)));
    let mut found: Vec<_> = threads.filter(|(_, thread)| wanted(thread)).collect();
    let by_update = request.param("sort").is_some_and(|sort| sort == "updated");
    found.sort_by_key(|(_, thread)| if by_update { thread.revision } else { thread.id });
    if request.param("direction").is_none_or(|direction| direction == "desc") {
        found.reverse();
    }
    let across = request.path() == "/api/v3/issues";
    let entry = |(repo, thread)| match across {
        true => joined(issue(repo, thread), json!({ "repository": repository(repo) })),
        false => issue(repo, thread),
    };
    page_of(request, address, found, entry)
}

fn in_state(thread: &Thread, request: &Request) -> bool {
    let wanted = request.param("state").unwrap_or("open".into());
    wanted == "all" || wanted == state(thread)
}

/// Later pages are addressed by the repository's id, as on the real site.
fn address(repo: &Repository, path: &[&str]) -> String {
    let site = repo.url.strip_suffix(&repo.key).unwrap();
    format!("{site}api/v3/repositories/{}/{}", repo.id, path.join("/"))
}

fn page(request: &Request, address: &str, entries: Vec<Value>) -> Response {
    page_of(request, address, entries, |entry| entry)
}

/// Only the entries on that page are put into words, so a long list is no slower.
fn page_of<T>(
    request: &Request,
    address: &str,
    entries: Vec<T>,
    show: impl Fn(T) -> Value,
) -> Response {
    let number = |name, default| request.param(name).map_or(default, |n| n.parse().unwrap());
    let (size, page): (usize, usize) = (number("per_page", 30).min(100), number("page", 1));
    let is_last = entries.len() <= page * size;
    let shown = entries.into_iter().skip((page - 1) * size).take(size);
    let response = document(request, shown.map(show).collect());
    if is_last {
        return response;
    }
    let kept = request.query().split_terminator('&').filter(|pair| !pair.starts_with("page="));
    let query: String = kept.map(|pair| format!("{pair}&")).collect();
    response.with("Link", format!("<{address}?{query}page={}>; rel=\"next\"", page + 1))
}

fn document(request: &Request, document: Value) -> Response {
    let mut hasher = DefaultHasher::new();
    document.to_string().hash(&mut hasher);
    let etag = format!("W/\"{:x}\"", hasher.finish());
    let is_fresh = request.header("if-none-match") == Some(&etag);
    if is_fresh { Response::new(304, "") } else { Response::json(200, &document) }
        .with("ETag", etag)
}

fn not_found() -> Response {
    Response::error(404, "Not Found")
}

fn invalid(message: &str) -> Response {
    Response::json(
        422,
        &json!({ "message": "Validation Failed", "errors": [{ "message": message }] }),
    )
}

fn joined(mut object: Value, mut more: Value) -> Value {
    object.as_object_mut().unwrap().append(more.as_object_mut().unwrap());
    object
}

fn state(thread: &Thread) -> &'static str {
    if thread.closed { "closed" } else { "open" }
}

fn user(login: &str) -> Value {
    json!({ "login": login, "type": if login.ends_with("[bot]") { "Bot" } else { "User" } })
}

fn repository(repo: &Repository) -> Value {
    json!({
        "id": repo.id,
        "name": repo.name(),
        "full_name": repo.key,
        "owner": user(repo.owner()),
        "html_url": repo.url,
        "clone_url": format!("{}.git", repo.url),
        "default_branch": repo.default_branch,
        "archived": false,
        "has_issues": true,
    })
}

fn issue(repo: &Repository, thread: &Thread) -> Value {
    let is_open = |number: &&u64| repo.thread(**number).is_some_and(|blocker| !blocker.closed);
    let mut issue = json!({
        "id": thread.id,
        "node_id": format!("I_{}", thread.id),
        "number": thread.number,
        "title": thread.title,
        "body": thread.body,
        "user": thread.author.as_deref().map(user),
        "labels": thread.labels.iter().map(|name| json!({ "name": name })).collect::<Value>(),
        "state": state(thread),
        "comments": thread.comments.len(),
        "created_at": thread.created_at,
        "updated_at": thread.updated_at,
        "html_url": repo.url_of(thread),
        "repository_url": repo.url.replace(&repo.key, &format!("api/v3/repos/{}", repo.key)),
        "issue_dependencies_summary": {
            "blocked_by": thread.blocked_by.iter().filter(is_open).count(),
            "total_blocked_by": thread.blocked_by.len(),
        },
    });
    if thread.pull.is_some() {
        issue["pull_request"] = json!({ "html_url": repo.url_of(thread) });
    }
    issue
}

fn pull_request(repo: &Repository, thread: &Thread) -> Value {
    let pull = thread.pull.as_ref().unwrap();
    let more = json!({
        "draft": pull.draft,
        "head": { "ref": pull.branch, "sha": repo.head(thread), "repo": repository(repo) },
        "base": { "ref": pull.base, "sha": repo.resolve(&pull.base), "repo": repository(repo) },
        "merged_at": thread.is_merged().then_some(&thread.updated_at),
    });
    joined(issue(repo, thread), more)
}

fn comment(thread_url: &str, comment: &Comment) -> Value {
    let Comment { id, author, body, at, .. } = comment;
    let url = format!("{thread_url}#comment-{id}");
    json!({ "id": id, "user": user(author), "body": body, "created_at": at, "html_url": url })
}

fn review(pull_url: &str, review: &Review) -> Value {
    joined(
        comment(pull_url, &review.summary),
        json!({ "state": review.state, "commit_id": review.commit }),
    )
}
