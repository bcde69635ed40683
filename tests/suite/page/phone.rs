//! The page's flows in Chromium, at the width of a phone. `SCREENSHOTS=FOLDER` keeps a picture of
//! each step.

use super::*;
use crate::support::browser::Browser;

const WIDTH: u32 = 390;
const CHANGE: &str = r#"cat >cart.js <<'END'
const DAYS = 7;
export function hasExpired(cart, now) { return now - cart.touchedAt > DAYS * 24 * 60 * 60 * 1000; }
END
seq 1000 >generated.txt; printf '\0' >logo.bin; echo '<b>bold</b>' >'<i>.txt'"#;

/// Nothing is wider than the screen, and every button and tab is big enough for a finger.
#[track_caller]
fn assert_fits(browser: &Browser, name: &str) {
    browser.screenshot(name);
    assert_eq!(browser.evaluate("document.documentElement.scrollWidth"), WIDTH, "{name}");
    let too_small =
        "[...document.querySelectorAll('button, .button, nav a, summary, a.title, select')]
        .filter(it => it.checkVisibility() && it.getBoundingClientRect().height < 44)
        .map(it => it.outerHTML)";
    assert_eq!(browser.evaluate(too_small), json!([]), "{name}");
}

#[test]
fn a_change_is_read_commented_on_sent_back_and_landed() {
    let (m, web) = awaiting_review(CHANGE);
    let browser = m.browser(WIDTH);
    browser.open(&web.url("/"));
    assert_fits(&browser, "front");
    browser.click(".card .primary[href='/item/1/diff']");
    browser.shows("const DAYS = 7;");
    browser.shows("<b>bold</b>");
    assert_eq!(browser.evaluate("document.querySelectorAll('.file:not([open])').length"), 2);
    assert_fits(&browser, "diff");

    for (line, words) in [(1, "Make it 30"), (2, "Name this number")] {
        browser.click(&format!("a[href*='file=cart.js&line={line}']"));
        browser.type_in(".comment textarea", words);
        assert_fits(&browser, "commenting");
        browser.click(".comment button");
        browser.shows("Your comments");
    }
    browser.shows("Send 2 comments to the agent");
    assert_fits(&browser, "comments");
    m.script("sed -i s/7/30/ cart.js; exit 0");
    browser.click("form[action='/item/1/send'] button");
    let told = ["cart.js, line 1", "const DAYS = 7;", "Make it 30", "line 2", "Name this number"];
    assert_in_order(&m.nth_launch(2).prompt, &told);
    browser.shows("Done.");
    m.reach(1, "awaiting_review");

    browser.open(&web.url("/item/1"));
    assert_fits(&browser, "item");
    browser.click(".primary[href='/item/1/diff']");
    browser.shows("const DAYS = 30;");
    assert_omits(text(&browser.evaluate("document.body.innerText")), &["Make it 30"]);
    browser.shows("Merge it into main");
    browser.click("form[action='/item/1/land'] button");
    eventually("it is done", || m.standing(1) == "done");
    browser.shows("Done.");
    browser.click("nav a[href='/digest']");
    browser.shows("Merged");
    assert_fits(&browser, "digest");
    browser.click("nav a[href='/report']");
    browser.click(".chart summary");
    browser.shows("not known");
    assert_fits(&browser, "report");
    assert_eq!(browser.errors(), json!([]));
}

#[test]
fn a_task_is_added_and_a_double_tap_on_hold_is_not_undone() {
    let m = Machine::offline();
    m.notes(&todo(&[]));
    let (web, browser) = (m.serve(), m.browser(WIDTH));
    browser.open(&web.url("/new"));
    browser.type_in("[name=text]", "Bump the parser\nTo version 2.");
    assert_fits(&browser, "new");
    browser.click("form[action='/new'] button");
    browser.shows("Hold it back");
    assert_eq!(m.item(1)["title"], "Bump the parser");

    browser.click("form[action='/item/1/hold'] button");
    browser.shows("Lift the hold");
    // What a tap would meet at the moment at which that page appears.
    let tapped = "(() => { document.getAnimations().forEach(it => { it.currentTime = 0 });
        const box = document.querySelector('[action$=unhold] button').getBoundingClientRect();
        return document.elementFromPoint(box.x + 5, box.y + 5).tagName })()";
    assert_eq!(browser.evaluate(tapped), "BODY");
    browser.click("form[action='/item/1/unhold'] button");
    eventually("the hold is lifted", || m.standing(1) == "ready");
}

#[test]
fn large_text_fits_and_breaks_no_word() {
    let (m, web) = awaiting_review(CHANGE);
    let browser = m.browser(WIDTH);
    let broken_words =
        "[...document.querySelectorAll('nav a, button, .button, .chip, .title, h1, h2, dt')]
        .filter(it => it.checkVisibility() && !it.matches('.unseen'))
        .flatMap(it => [...it.childNodes].filter(node => node.nodeType == 3))
        .flatMap(node => [...node.data.matchAll(/\\w+/g)].filter(word => {
            const range = new Range();
            range.setStart(node, word.index);
            range.setEnd(node, word.index + word[0].length);
            return range.getClientRects().length > 1;
        }).map(word => word[0]))";
    for page in ["/", "/item/1", "/item/1/diff", "/report", "/repos", "/new", "/digest", "/log"] {
        browser.open(&web.url(&format!("{page}?still=1")));
        browser.evaluate("document.documentElement.style.fontSize = '200%'");
        assert_fits(&browser, &format!("large{}", page.replace('/', "-")));
        assert_eq!(browser.evaluate(broken_words), json!([]), "{page}");
    }
}

#[test]
fn a_refresh_keeps_the_place_and_the_first_tab_stop_ends_refreshing() {
    let m = Machine::offline();
    let rows: Vec<String> = (1..=30).map(|n| format!("US-{n} Stock shelf {n}")).collect();
    m.notes(&todo(&rows.iter().map(String::as_str).collect::<Vec<_>>()));
    m.ok("poll");
    m.set("web.refresh_seconds = 1");
    let (web, browser) = (m.serve(), m.browser(WIDTH));
    browser.open(&web.url("/queue"));
    let loaded = browser.evaluate("(scrollTo(0, 900), performance.timeOrigin)");
    eventually("it has reloaded at that place", || {
        browser.evaluate(&format!("performance.timeOrigin > {loaded} && scrollY == 900")) == true
    });

    browser.type_in(".skip", "\n");
    browser.shows("Refresh by itself again");
    assert_eq!(browser.evaluate("document.querySelector('[http-equiv]')"), Value::Null);
}

#[test]
fn the_page_and_the_agents_screen_come_back_after_the_server_was_down() {
    let m = Machine::new();
    m.set("web.refresh_seconds = 1");
    m.script("echo Reading the basket; work");
    m.started(m.project("shop").issue("Fix it"));
    let mut web = m.serve();
    let browser = m.browser(WIDTH);
    let port = web.host.rsplit_once(':').unwrap().1.to_owned();
    let screen =
        "(() => { try { return frames[0][0].document.body.innerText } catch { return '' } })()";
    for (page, shown, words) in
        [("/item/1", screen, "Reading the basket"), ("/", "document.body.innerText", "Fix it")]
    {
        let is_shown = || text(&browser.evaluate(shown)).contains(words);
        browser.open(&web.url(page));
        eventually("it is shown", is_shown);
        browser.screenshot("talking");
        web.job.interrupt();
        web.job.finish();
        eventually("it is gone", || !is_shown());
        web = Web::start(m.cli(format!("serve --port {port}")));
        eventually("it is back", is_shown);
    }
}
