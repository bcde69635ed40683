//! What it costs to look for issues, and that all are found.

use super::*;

on_each_forge!(
    an_idle_poll_is_at_most_three_requests_among_many_repositories,
    issues_past_the_first_page_are_found_and_none_is_taken_for_gone,
);

fn an_idle_poll_is_at_most_three_requests_among_many_repositories(forge: &Forge) {
    let m = forge.machine();
    let projects: Vec<Hosted> = (0..8).map(|n| forge.project(&m, &format!("shop{n}"))).collect();
    for project in &projects[..4] {
        project.issue("Known already");
    }
    m.ok("poll --all");
    m.ok("poll");
    assert_eq!(m.items().len(), 4);

    // Enough for any sweep through the repositories to come round.
    for _ in 0..=projects.len() {
        let requests = forge.asked_during(|| drop(m.ok("poll")));
        assert!(matches!(requests.len(), 1..=3), "{requests:#?}");
    }

    // Two at once, so that it is not a sweep that happens on them.
    let fresh = [&projects[2], &projects[6]].map(|project| project.item(project.issue("New")));
    m.ok("poll");
    for item in fresh {
        assert_eq!(m.item(item)["state"], "ready");
    }
}

fn issues_past_the_first_page_are_found_and_none_is_taken_for_gone(forge: &Forge) {
    const ISSUES: usize = 2 * GITEA_PAGE + 5;
    let m = forge.machine();
    let shop = forge.project(&m, "shop");
    m.ok("poll");
    for _ in 0..ISSUES {
        shop.issue("Fix it");
    }
    let is_queued = |item: &&Item| item["state"] == "ready" && item["hold"] != "not_labelled";
    let queued = || m.items().iter().filter(is_queued).count();
    m.ok("poll");
    assert_eq!(queued(), ISSUES);

    m.ok("poll");
    let idle = forge.asked_during(|| drop(m.ok("poll")));
    assert!(idle.len() <= 3, "{idle:#?}");

    shop.comment(1, forge.user(), "This moves it to another page.");
    forge.server().fail("GET *[?&]page=2*", Fault::status(502));
    m.cli("poll --all").exits(1);
    assert_eq!(queued(), ISSUES);
}
