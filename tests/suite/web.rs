//! The web page: what it shows, what it does, and whom it refuses.

use crate::support::web::{Web, attributes, status_on};
use crate::support::*;

const PAGES: [&str; 7] = ["/", "/active", "/queue", "/interrupted", "/anomalies", "/repos", "/log"];
const MARKUP: &str = r#"<script>alert(1)</script> "><img src=x> 'a'"#;

/// Item 1 has failed, 2 is running, and 3 and 4 are queued behind it.
fn at_work() -> (Machine, Project, Web) {
    let m = Machine::new();
    m.script("echo Reading the basket; work");
    m.script_for(Cue::Ref("1"), "exit 9");
    let shop = m.project("shop");
    m.reach(shop.issue("Broken"), "failed");
    m.started(shop.issue("Running"));
    shop.issue("Next");
    m.reach(shop.issue("Last"), "repo_cap");
    let web = m.serve();
    (m, shop, web)
}

fn with_a_queued_item() -> (Machine, Web) {
    let m = Machine::new();
    m.project("shop").issue("Fix it");
    m.ok("poll");
    let web = m.serve();
    (m, web)
}

/// The verbs that an item's page offers, as buttons or as links to a confirmation.
fn offered(web: &Web, id: u32) -> Vec<String> {
    let (page, prefix) = (web.page(&format!("/item/{id}")), format!("/item/{id}/"));
    let targets = [attributes(&page, "action"), attributes(&page, "href")].concat();
    let verbs = targets.iter().filter_map(|target| target.strip_prefix(&prefix)?.split('?').next());
    verbs.map(str::to_owned).collect()
}

#[test]
fn each_page_shows_its_items_and_the_front_leads_with_what_needs_the_user() {
    let (m, _shop, web) = at_work();
    assert_in_order(&web.page("/"), &[">Broken<", ">Running<"]);
    assert_mentions(&web.page("/interrupted"), &[">Broken<", m.item(1).failure()]);
    assert_omits(&web.page("/active"), &[">Broken<", ">Next<"]);
    assert_in_order(&web.page("/queue"), &[">Next<", ">Last<"]);
    assert_mentions(&web.page("/queue.json"), &["repo_cap"]);
    assert_mentions(&web.page("/repos"), &["acme/shop"]);
    eventually("the output is shown", || web.page("/item/2").contains("Reading the basket"));
    assert_mentions(&web.page("/item/2"), &[m.item(2).branch()]);
}

#[test]
fn each_page_has_a_json_twin_that_agrees_with_the_terminal() {
    let (m, _shop, web) = at_work();
    for page in &PAGES[1..] {
        let twin = web.get(&format!("{page}.json")).is(200);
        assert_mentions(twin.header("content-type"), &["application/json"]);
        assert!(serde_json::from_str::<Value>(&twin.body).unwrap().is_object());
    }
    let (twin, shown) = (web.json("/item/1.json"), m.item(1));
    for field in ["id", "title", "state", "failure_reason", "branch", "sessions", "pull_requests"] {
        assert_eq!(twin[field], shown[field], "{field}");
    }
    assert_eq!(web.json("/repos.json")["repos"], m.json("repos")["repos"]);
}

#[test]
fn every_page_works_on_an_empty_machine_and_shows_the_pause_and_the_effect_level() {
    let m = Machine::new();
    m.set("daemon.effect_level = 'no-remote'");
    let web = m.serve();
    let says_paused = |page: &str| web.page(page).to_lowercase().contains("paused");
    assert!(!says_paused("/"));
    m.ok("pause");
    for page in PAGES {
        assert!(says_paused(page), "{page}");
        assert_mentions(&web.page(page), &["no-remote"]);
    }
}

#[test]
fn what_is_not_there_is_a_404() {
    let (_m, web) = with_a_queued_item();
    for path in ["/item/99", "/item/99.json", "/item/x", "/item/1/explode", "/nothing"] {
        web.get(path).is(404);
    }
    web.post("/item/1/explode", &[]).is(404);
}

#[test]
fn only_what_an_items_state_allows_is_offered() {
    let (_m, _shop, web) = at_work();
    for (id, wanted, unwanted) in [
        (1, "say retry restart reset abandon", "cancel approve deny unhold"),
        (2, "cancel say", "approve deny retry resume restart"),
        (3, "hold abandon", "cancel say retry resume restart reset unhold"),
    ] {
        let verbs = offered(&web, id);
        let is_offered = |verb: &str| verbs.iter().any(|offer| offer == verb);
        assert!(wanted.split(' ').all(is_offered), "item {id} offers {verbs:?}");
        assert!(!unwanted.split(' ').any(is_offered), "item {id} offers {verbs:?}");
    }
}

#[test]
fn holds_and_the_pause_are_set_and_lifted_and_a_poll_finds_work() {
    let m = Machine::new();
    let (issue, web) = (m.project("shop").issue("Fix it"), m.serve());
    web.post("/poll", &[]).is(303);
    eventually("the issue is found", || m.standing(&issue) == "ready");
    for (action, standing) in [
        ("/item/1/hold", "held"),
        ("/item/1/unhold", "ready"),
        ("/dispatch/pause", "paused"),
        ("/dispatch/unpause", "ready"),
        ("/item/1/abandon", "abandoned"),
    ] {
        let answer = web.post(action, &[]).is(303);
        web.page(answer.header("location"));
        assert_eq!(m.standing(&issue), standing);
    }
}

#[test]
fn an_agent_is_spoken_to_kept_cancelled_and_started_again() {
    let m = Machine::new();
    m.script(r#"read -r line; printf %s "$line" >said; mv said heard; work"#);
    let (first, web) = (m.started(m.project("shop").issue("Fix it")), m.serve());
    let message = "--force 3 apples & $(pears) + café";
    web.post("/item/1/say", &[("text", message)]).is(303);
    assert_eq!(read(first.wrote("heard")), message);
    web.post("/item/1/keep", &[]).is(303);
    assert_mentions(&m.ok("holds"), &["acme/shop#1"]);
    web.post("/item/1/unkeep", &[]).is(303);
    assert_omits(&m.ok("holds"), &["acme/shop#1"]);

    for (verb, launch) in [("resume", 2), ("restart", 3)] {
        web.post("/item/1/cancel", &[]).is(303);
        eventually("the item is interrupted", || m.standing(1) == "interrupted");
        eventually("it can be started", || web.post(&format!("/item/1/{verb}"), &[]).status == 303);
        assert_eq!(m.nth_launch(launch).folder, first.folder);
        eventually("the item is active", || m.standing(1) == "active");
    }
    assert!(!first.process.is_alive());
}

#[test]
fn a_failed_item_is_retried_or_reset() {
    for (verb, keeps_its_worktree) in [("retry", true), ("reset", false)] {
        let m = Machine::new();
        m.script("exit 9");
        let worktree = m.reach(m.project("shop").issue("Fix it"), "failed").worktree();
        m.serve().post(&format!("/item/1/{verb}"), &[]).is(303);
        eventually("the item is queued", || m.standing(1) == "ready");
        assert_eq!(worktree.exists(), keeps_its_worktree);
    }
}

#[test]
fn a_refusal_is_a_409_with_its_reason_and_every_post_leaves_an_intent_and_an_outcome() {
    let (m, web) = with_a_queued_item();
    let refused = ["cancel", "resume", "restart", "retry", "reset", "say"];
    for verb in refused {
        let answer = web.post(&format!("/item/1/{verb}"), &[("text", "Hello")]).is(409);
        let words = format!("{verb} 1 --json{}", if verb == "say" { " Hello" } else { "" });
        let at_terminal = m.cli(words).exits(3).json();
        assert_mentions(&answer.body, &[text(&at_terminal["error"]).split(';').next().unwrap()]);
    }
    web.post("/item/1/hold", &[]).is(303);
    for verb in refused.into_iter().chain(["hold"]) {
        let records = m.log(format!("--component web --item 1 --action web.{verb}"));
        let kinds: Vec<&str> = records.iter().map(|record| text(&record["kind"])).collect();
        assert_eq!(kinds, ["intent", "outcome"], "{verb}");
    }
    assert_eq!(m.item(1)["state"], "ready");
}

#[test]
fn a_slow_action_holds_up_no_page() {
    let (m, web) = with_a_queued_item();
    let earlier = m.github.requests(github::API).len();
    m.github.fail(github::API, Fault::Stall);
    std::thread::scope(|scope| {
        scope.spawn(|| web.post("/poll", &[]).is(303));
        eventually("the poll is stuck", || m.github.requests(github::API).len() > earlier);
        web.page("/queue");
        web.post("/item/1/hold", &[]).is(303);
        assert_eq!(m.running("ra-poll").len(), 1);
        m.github.heal();
    });
}

#[test]
fn a_get_changes_nothing_and_a_destructive_action_is_confirmed_first() {
    let (m, _shop, web) = at_work();
    let before = m.log("");
    for (id, verb) in [(2, "cancel"), (1, "reset"), (3, "abandon")] {
        let path = format!("/item/{id}/{verb}");
        assert!(!attributes(&web.page(&format!("/item/{id}")), "action").contains(&path));
        assert!(attributes(&web.page(&path), "action").contains(&path));
    }
    for path in
        PAGES.into_iter().chain(["/item/3/hold", "/item/1/retry", "/dispatch/pause", "/poll"])
    {
        web.get(path);
    }
    assert_eq!(m.log(""), before);
    assert_eq!([1, 2, 3].map(|id| m.standing(id)), ["failed", "active", "repo_cap"]);
}

#[test]
fn a_foreign_host_or_origin_gets_403() {
    let (m, web) = with_a_queued_item();
    let port = web.host.split_once(':').unwrap().1;
    for name in ["other.invalid", "localhost.other.invalid", "127.0.0.1.other.invalid"] {
        let answer = web.ask("GET", "/queue.json", &[("Host", &format!("{name}:{port}"))], "");
        assert_omits(&answer.is(403).body, &["Fix it"]);
    }
    web.ask("GET", "/queue", &[("Host", &format!("localhost:{port}"))], "").is(200);
    for origin in ["http://other.invalid", "null", "http://127.0.0.1:1", &web.url(".other.invalid")]
    {
        web.ask("POST", "/dispatch/pause", &[("Origin", origin)], "").is(403);
    }
    web.ask("POST", "/dispatch/pause", &[("Sec-Fetch-Site", "cross-site")], "").is(403);
    assert_eq!(m.json("status")["paused"], false);
}

#[test]
fn outside_text_is_escaped_under_a_strict_policy_and_only_the_configured_site_is_linked() {
    let m = Machine::new();
    m.script("cat \"$RA_PROMPT_FILE\"; exit 9");
    let shop = m.project("shop");
    let issue = shop.issue_saying(MARKUP, &format!("{MARKUP} https://other.invalid/"));
    m.reach(&issue, "failed");
    let web = m.serve();
    let query: String = form_urlencoded::byte_serialize(MARKUP.as_bytes()).collect();
    let echoes =
        ["/log?action=", "/log?since=", "/item/", "/"].map(|path| format!("{path}{query}"));
    let paths = PAGES.into_iter().chain(["/item/1", "/item/1/reset"]);
    for path in paths.chain(echoes.iter().map(String::as_str)) {
        let answer = web.get(path);
        assert_omits(&answer.body, &["<script>alert", "<img src=x"]);
        let policy = answer.header("content-security-policy");
        assert_mentions(
            policy,
            &["default-src 'none'", "frame-ancestors 'self'", "form-action 'self'"],
        );
        assert_omits(policy, &["unsafe-", "http", "*"]);
        for link in [attributes(&answer.body, "href"), attributes(&answer.body, "src")].concat() {
            let is_ours = link.starts_with(['/', '#']) || link.starts_with("data:");
            assert!(is_ours || link.starts_with(m.github.url()), "{path} links to {link}");
        }
    }
    assert!(attributes(&web.page("/item/1"), "href").contains(&issue.url()));

    m.set("github.api_base = 'https://github.invalid/api/v3'");
    assert!(!attributes(&m.serve().page("/item/1"), "href").contains(&issue.url()));
}

#[test]
fn a_public_address_is_refused() {
    // Reserved for documentation: no machine has it.
    assert_mentions(&Machine::new().refused("serve --port 0 --bind 203.0.113.7"), &["203.0.113.7"]);
}

#[test]
fn beyond_loopback_the_printed_link_gives_the_cookie_that_everything_needs() {
    let (m, _) = with_a_queued_item();
    let web = m.serve_with("--bind 0.0.0.0");
    let secret = web.entrance.rsplit_once('=').unwrap().1;
    let wrong = |text: &str| text.replace(secret, &"0".repeat(secret.len()));
    let welcome = web.get(&web.entrance).is(303);
    assert_omits(welcome.header("location"), &[secret]);
    assert_mentions(welcome.header("set-cookie"), &["HttpOnly", "SameSite="]);
    let cookie = welcome.header("set-cookie").split(';').next().unwrap();

    web.ask("GET", "/queue", &[("Cookie", &format!("other=1; {cookie}"))], "").is(200);
    for answer in [
        web.get("/queue.json"),
        web.get(&wrong(&web.entrance)),
        web.ask("GET", "/queue", &[("Cookie", &wrong(cookie))], ""),
        web.ask("GET", "/queue", &[("Cookie", &cookie.replace(secret, ""))], ""),
        web.post("/dispatch/pause", &[]),
    ] {
        assert!(matches!(answer.status, 401 | 403), "{answer:?}");
        assert_omits(&answer.body, &["Fix it", secret]);
    }
    assert_eq!(m.json("status")["paused"], false);

    let mut holders = files::tree(&m.state);
    holders.retain(|file| file.is_file() && read(file).contains(secret));
    assert_eq!(holders.iter().map(|file| files::mode(file)).collect::<Vec<_>>(), [0o600]);
    assert_eq!(m.serve_with("--bind 0.0.0.0").entrance, web.entrance);
}

/// The head of a POST that promises a body of this length.
fn promising(web: &Web, length: u64) -> String {
    let (host, origin) = (&web.host, web.url(""));
    format!(
        "POST /dispatch/pause HTTP/1.1\r\nHost: {host}\r\nOrigin: {origin}\r\nContent-Length: {length}\r\n\r\n"
    )
}

#[test]
fn a_body_over_64_kib_is_refused_before_it_is_sent() {
    let (m, web) = with_a_queued_item();
    for length in [(64 << 10) + 1, 1 << 30, 1 << 60] {
        assert_eq!(status_on(&web.begin(&promising(&web, length))), 413);
        web.page("/queue");
    }
    assert_eq!(m.json("status")["paused"], false);
    assert_eq!(status_on(&web.begin(&(promising(&web, 64 << 10) + &"x".repeat(64 << 10)))), 303);
}

#[test]
fn idle_and_stalled_connections_hold_up_no_one_else() {
    let (m, web) = with_a_queued_item();
    let beginnings =
        ["", "GET /queue HTTP/1.1\r\nHo", &promising(&web, 10), &promising(&web, 5000)];
    let stalled: Vec<_> = beginnings.repeat(6).into_iter().map(|bytes| web.begin(bytes)).collect();
    // tiny_http can strand a connection that comes in the same burst, so each try is a new one.
    eventually("a page is served", || {
        let visitor = web.begin(&format!("GET /queue HTTP/1.1\r\nHost: {}\r\n\r\n", web.host));
        visitor.set_read_timeout(Some(std::time::Duration::from_millis(500))).unwrap();
        visitor.peek(&mut [0]).is_ok() && status_on(&visitor) == 200
    });
    drop(stalled);
    web.page("/queue");
    assert_eq!(m.json("status")["paused"], false, "a request that was cut short was acted on");
}

#[test]
fn the_page_comes_back_on_its_port_after_it_runs_out_of_descriptors() {
    // A connection takes two, and tiny_http fails in another way for each.
    for limit in [40, 41] {
        let m = Machine::new();
        let mut serve = m.command("sh");
        serve.args(["-c", &format!(r#"ulimit -n {limit}; exec "$0" serve --port 0"#)]);
        serve.arg(cli::binary("robot-army"));
        let web = Web::start(serve.into());
        let connect = || std::net::TcpStream::connect(&web.host).ok();
        let idle: Vec<_> = (0..limit).filter_map(|_| connect()).collect();
        eventually("it has restarted", || !m.records("web.restart").is_empty());
        drop(idle);

        eventually("it listens again", || connect().is_some());
        web.page("/queue");
        assert!(web.job.process().is_alive());
        assert_eq!(web.job.said_so_far(), web.url("/\n"));
    }
}

#[test]
fn a_phone_clicks_through_the_page_and_a_refresh_keeps_what_is_being_typed() {
    let m = Machine::new();
    m.set("web.refresh_seconds = 1");
    m.script(r#"read -r line; echo "Heard: $line"; work"#);
    let shop = m.project("shop");
    let launch = m.started(shop.issue(&format!("{MARKUP} {}", "Unbroken".repeat(20))));
    let (web, browser) = (m.serve(), m.browser(360));
    for page in PAGES.into_iter().rev() {
        browser.open(&web.url(page));
        assert_eq!(browser.evaluate("document.documentElement.scrollWidth"), 360, "{page}");
    }
    browser.shows(MARKUP);
    shop.issue("A latecomer");
    m.ok("poll");
    browser.click("a[href='/queue']");
    browser.shows("A latecomer");
    browser.click("form[action^='/item/2/hold'] button");
    eventually("the item is held", || m.standing(2) == "held");

    browser.click("a[href='/active']");
    browser.click("a[href='/item/1']");
    browser.type_in("[name=text]", "Use three");
    let opened = browser.evaluate("Date.now()");
    eventually("two refreshes are due", || {
        browser.evaluate(&format!("Date.now() > {opened} + 2500")) == true
    });
    browser.type_in("[name=text]", " apples");
    browser.click("form[action^='/item/1/say'] button");
    eventually("the agent has heard", || m.ok("output 1").contains("Heard: Use three apples"));
    assert_eq!(browser.evaluate("document.documentElement.scrollWidth"), 360);

    browser.click("a[href^='/item/1/cancel']");
    assert!(launch.process.is_alive());
    browser.click("form[action^='/item/1/cancel'] button");
    eventually("the item is interrupted", || m.standing(1) == "interrupted");
    assert_eq!(browser.errors(), json!([]));
}
