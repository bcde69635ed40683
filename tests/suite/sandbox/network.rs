//! The proxy, and the ports that are forwarded.

use super::*;
use crate::support::cli::binary;
use crate::support::http::{Response, Server};

fn online() -> Workshop {
    let w = strict();
    w.provide("curl");
    w.remove_env("ALL_PROXY");
    w
}

fn server(body: &'static str) -> (Server, String) {
    let server = Server::start(move |_| Some(Response::new(200, body)));
    let address = server.url().trim_start_matches("http://").to_owned();
    (server, address)
}

#[test]
fn an_allowed_port_is_reached_every_way_and_another_in_none() {
    let w = online();
    let (allowed, near) = server("allowed");
    let (other, far) = server("other");
    w.set(&format!("sandbox.allow_hosts = ['{near}']"));
    let fetch = format!(
        r#"for way in "" "--noproxy none" "--noproxy none --proxytunnel"; do
            note $(curl -sf $way {near}) $(curl -sf $way {far})
        done"#
    );
    script(&w, &format!("{BUILD}; {fetch}"));
    gate(&w, &fetch);
    assert_eq!(w.merges(""), ["US-1"]);
    let count = 3 * (1 + GATE_RUNS);
    assert_eq!(notes(&w), "allowed\n".repeat(count));
    assert_eq!((allowed.requests("GET /").len(), other.requests("GET /").len()), (count, 0));
}

#[test]
fn an_agent_reaches_the_model_that_its_settings_name_and_a_gate_does_not() {
    let (model, address) = server("model");
    let claude = json!({"env": {"ANTHROPIC_BASE_URL": model.url()}}).to_string();
    let codex = format!("model_provider = 'p'\nmodel_providers.p.base_url = '{}/v1'", model.url());
    for (kind, file, settings) in
        [("claude", ".claude/settings.json", claude), ("codex", ".codex/config.toml", codex)]
    {
        let w = online();
        w.use_agent(kind);
        write(w.home.join(file), settings);
        w.set("worker.mode = 'interactive'");
        script(&w, &format!("{BUILD}; note $(curl -s {address})"));
        gate(&w, &format!("note gate $(curl -s {address})"));
        w.reach("local:notes#US-1", "awaiting_review");
        w.ok("land 1 --yes");
        assert_eq!(notes(&w), format!("model\n{}", "gate\n".repeat(GATE_RUNS)));
    }
}

#[test]
fn a_large_body_passes_whole() {
    let w = online();
    let echo = Server::start(|request| Some(Response::new(200, request.body.clone())));
    w.set(&format!("sandbox.allow_hosts = ['{}']", echo.url().trim_start_matches("http://")));
    let send =
        format!("curl -sf -H Expect: --noproxy none --data-binary @/tmp/sent {}", echo.url());
    script(
        &w,
        &format!(
            "{BUILD}; seq 1000000 >/tmp/sent; note $({send} | git hash-object --stdin /tmp/sent | sort -u | wc -l)"
        ),
    );
    assert_eq!(w.merges(""), ["US-1"]);
    assert_eq!(notes(&w), "1\n");
}

#[test]
fn a_refused_host_is_logged_once_and_shown_with_the_line_that_allows_it() {
    let w = online();
    let fetch = "for url in https://a.invalid https://a.invalid http://b.invalid:81; do curl -s $url; done; true";
    script(&w, &format!("{BUILD}; {fetch}"));
    gate(&w, fetch);
    assert_eq!(w.merges(""), ["US-1"]);
    let logged: Vec<Value> =
        w.records("sandbox.refused").iter().map(|it| it["detail"]["host"].clone()).collect();
    assert_eq!(logged, ["a.invalid:443", "b.invalid:81"]);
    assert_mentions(
        &w.ok("show 1"),
        &[r#"allow_hosts = ["a.invalid"]"#, r#"allow_hosts = ["b.invalid:81"]"#],
    );
    assert_eq!(list(&w.story("US-1")["refused_hosts"]).len(), 2);
}

#[test]
fn a_name_that_leads_to_this_machine_is_refused() {
    let w = online();
    let (local, address) = server("local");
    // The resolver reads this as 127.0.0.1, though it is no address as we read them.
    let name = address.replace("127.0.0.1", "127.1");
    w.set(&format!("sandbox.allow_hosts = ['{name}']"));
    script(
        &w,
        &format!(
            "{BUILD}; note $(curl -s --noproxy none --request-target http://{name}/ a.invalid)"
        ),
    );
    assert_eq!(w.merges(""), ["US-1"]);
    assert_mentions(&notes(&w), &["private address", &format!("[\"{address}\"]")]);
    assert!(local.requests("GET /").is_empty());
}

#[test]
fn what_a_wildcard_allows_goes_through_the_users_own_proxy() {
    let w = online();
    let asked = std::sync::Arc::new(std::sync::Mutex::new(Vec::new()));
    let seen = asked.clone();
    let outer = Server::start(move |request| {
        let login = request.header("proxy-authorization").unwrap_or_default();
        seen.lock().unwrap().push(format!("{} {login}", request.path()));
        Some(Response::new(403, ""))
    });
    w.set_env("HTTPS_PROXY", &outer.url().replace("//", "//me:secret@"));
    w.set("sandbox.allow_hosts = ['*.shop.invalid']");
    script(
        &w,
        &format!(
            "{BUILD}; for host in a.shop.invalid shop.invalid; do curl -s https://$host; done; note $HTTPS_PROXY"
        ),
    );
    assert_eq!(w.merges(""), ["US-1"]);
    assert_eq!(*asked.lock().unwrap(), ["a.shop.invalid:443 Basic bWU6c2VjcmV0"]);
    assert_omits(&notes(&w), &["secret"]);
}

/// In a network of its own, since other tests' machines give out the same ports.
#[test]
fn the_items_own_ports_are_reached_from_outside_and_no_other() {
    let w = interactive();
    script(
        &w,
        "git init -q /tmp/served; git -C /tmp/served -c user.name=A -c user.email=a@a.invalid commit -qm A --allow-empty
        for port in $((RA_PORT + 10)) $((RA_PORT + 9)); do
            git daemon --detach --export-all --listen=127.0.0.1 --port=$port
            until git ls-remote git://127.0.0.1:$port/tmp/served; do sleep 0.05; done
        done
        note listening; work",
    );
    let visit = format!(
        "{} run --once >/dev/null; until grep -qs listening ../stage/notes; do sleep 0.05; done
        for port in 20009 20010; do git ls-remote git://127.0.0.1:$port/tmp/served HEAD | wc -l; done",
        binary("robot-army").display()
    );
    write(w.home.join("visit"), visit);
    assert_eq!(w.run_in(&w.home, "timeout 60 bwrap --dev-bind / / --unshare-net sh visit"), "1\n0");
}
