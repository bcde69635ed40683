//! The pages that list items, anomalies and repositories.

use anyhow::Result;
use serde_json::json;

use super::parts::{ago, button, chip, empty, facts, prose};
use super::{Page, Scene};
use crate::model::card::CardState;
use crate::model::item::State;
use crate::view::item::ItemView;
use crate::view::status::{Finished, Group, Selection, Status};
use crate::web::html::{Html, each};

/// How much of each kind the front page shows.
const GLANCE: usize = 20;
const NEXT_UP: usize = 3;

fn open_items(scene: &Scene) -> Result<Vec<ItemView>> {
    Ok(scene.view.status(&Selection { finished: Finished::None, ..Selection::default() })?.items)
}

fn heading(title: &str, count: usize) -> Html {
    html!(r#"<h2>{} <span class="count">{}</span></h2>"#, title, count)
}

fn section(scene: &Scene, title: &str, items: &[&ItemView], otherwise: &str) -> Html {
    html!(
        "{}{}",
        heading(title, items.len()),
        if items.is_empty() { empty(otherwise) } else { scene.cards(items.iter().copied()) }
    )
}

fn those(items: &[ItemView], is_wanted: impl Fn(&ItemView) -> bool) -> Vec<&ItemView> {
    items.iter().filter(|item| is_wanted(item)).collect()
}

pub fn home(scene: &Scene) -> Result<Page> {
    let items = open_items(scene)?;
    let anomalies = scene.view.anomalies(false)?;
    let part = |group: Group, most: usize, page: &str, otherwise: &str| {
        let all = those(&items, |item| item.group() == group);
        let more = (all.len() > most).then(|| {
            html!(r#"<p class="more"><a href="/{}">{} more</a></p>"#, page, all.len() - most)
        });
        let body = if all.is_empty() {
            empty(otherwise)
        } else {
            scene.cards(all.iter().copied().take(most))
        };
        html!("{}{}{}", heading(&group.to_string(), all.len()), body, more)
    };
    let trouble = (!anomalies.is_empty()).then(|| {
        html!(
            r#"<p class="notice warn"><a href="/anomalies">Anomalies to look at: {}</a></p>"#,
            anomalies.len()
        )
    });
    let body = html!(
        r#"<h1 class="unseen">Now</h1>{}{}{}{}"#,
        trouble,
        part(Group::NeedsYou, GLANCE, "interrupted", "Nothing needs you."),
        part(Group::Running, GLANCE, "active", "No agent is at work."),
        part(
            Group::Queued,
            NEXT_UP,
            "queue",
            "Nothing is queued. Label an issue, or commit a Todo row."
        )
    );
    let needing = those(&items, |item| item.group() == Group::NeedsYou).len();
    Page::new(
        if needing > 0 { format!("({needing}) Now") } else { "Now".into() },
        body,
        json!({"items": items, "anomalies": anomalies}),
    )
}

pub fn active(scene: &Scene) -> Result<Page> {
    let mut items = open_items(scene)?;
    items.retain(|item| matches!(item.state, State::Active | State::Dispatching));
    items.extend(scene.view.lingering()?);
    let capacity = scene.view.capacity()?;
    let slots =
        html!(r#"<p class="meta">{} of {} slots are free</p>"#, capacity.free, capacity.cap);
    let body = html!(
        r#"<h1 class="unseen">Active</h1>{}{}"#,
        section(scene, "Sessions", &those(&items, |_| true), "No agent is at work."),
        slots
    );
    Page::new("Active", body, json!({"items": items, "capacity": capacity}))
}

pub fn queue(scene: &Scene) -> Result<Page> {
    let Status { items, notices, .. } =
        scene.view.status(&Selection { finished: Finished::None, ..Selection::default() })?;
    let ready = those(&items, |item| item.state == State::Ready);
    let refused = those(&items, |item| item.state == State::Discovered);
    let body = html!(
        r#"<h1 class="unseen">Queue</h1>{}{}<div class="actions">{}</div>{}"#,
        each(&notices, |notice| html!(r#"<p class="notice warn">{}</p>"#, notice)),
        section(
            scene,
            "Queued, in order",
            &ready,
            "Nothing is queued. Label an issue, or commit a Todo row."
        ),
        button("/poll", "Look for work now", ""),
        (!refused.is_empty()).then(|| section(scene, "Not eligible", &refused, ""))
    );
    Page::new("Queue", body, json!({"items": ready, "not_eligible": refused}))
}

pub fn stopped(scene: &Scene) -> Result<Page> {
    let items = open_items(scene)?;
    let parts = [
        (State::Interrupted, "Interrupted"),
        (State::Failed, "Failed"),
        (State::AwaitingReview, "Awaiting review"),
    ];
    let body = each(parts, |(state, title)| {
        section(scene, title, &those(&items, |item| item.state == state), "None.")
    });
    Page::new(
        "Stopped",
        html!(r#"<h1 class="unseen">Stopped</h1>{}"#, body),
        json!({"items": those(&items, |item| item.state.is_stopped())}),
    )
}

/// A page of cards that are not items.
pub(super) fn listing(title: &str, cards: Vec<Html>, otherwise: &str) -> Html {
    let count = cards.len();
    let body = if cards.is_empty() {
        empty(otherwise)
    } else {
        html!(r#"<ol class="cards">{}</ol>"#, cards.into_iter().collect::<Html>())
    };
    html!(r#"<h1 class="unseen">{}</h1>{}{}"#, title, heading(title, count), body)
}

pub fn anomalies(scene: &Scene) -> Result<Page> {
    let anomalies = scene.view.anomalies(false)?;
    let cards = anomalies.iter().map(|anomaly| {
        html!(
            r#"<li class="card warn"><div><span class="title">{}</span>
            <p class="meta">{}<span>#{}</span>{}</p><p class="detail">{}</p></div></li>"#,
            anomaly.entity_id,
            chip("warn", &anomaly.kind.to_string()),
            anomaly.id,
            ago(anomaly.raised_at),
            prose(&anomaly.detail)
        )
    });
    Page::new(
        "Anomalies",
        listing("Anomalies", cards.collect(), "Nothing is amiss."),
        json!({"anomalies": anomalies}),
    )
}

pub fn repos(scene: &Scene) -> Result<Page> {
    let repos = scene.view.repos()?;
    let cards = repos.iter().map(|repo| {
        let code = |text: &str| html!("<code>{}</code>", text);
        let facts = facts([
            ("Clone", Some(code(&repo.path.display().to_string()))),
            ("Base", Some(code(&repo.base_ref))),
            ("Agent", Some(html!("{}, {}", repo.agent, repo.mode.to_string()))),
            ("Backlog", repo.backlog.as_deref().map(code)),
            ("Spec Kit", repo.speckit.detected.then(|| html!("{}", repo.speckit.word()))),
        ]);
        html!(
            r#"<li class="card plain"><div><span class="title">{} {}</span>{}</div></li>"#,
            repo.repo_key,
            repo.held.then(|| chip("warn", "held")),
            facts
        )
    });
    Page::new(
        "Repositories",
        listing("Repositories", cards.collect(), "None yet. `robot-army onboard` adds one."),
        json!({"repos": repos}),
    )
}

pub fn cards(scene: &Scene) -> Result<Page> {
    let cards = scene.view.cards()?;
    let shown = cards.iter().rev().map(|card| {
        let tone = if matches!(card.state, CardState::NeedsInfo | CardState::Creating) {
            "warn"
        } else {
            "plain"
        };
        let issue =
            card.repo_key.as_ref().zip(card.issue_number).map(|(key, number)| {
                scene.link(card.issue_url.as_deref(), &format!("{key}#{number}"))
            });
        html!(
            r#"<li class="card {}"><div><span class="title">{}</span><p class="meta">{}{}{}</p>
            <p class="reason">{}</p></div></li>"#,
            tone,
            scene.link(Some(&card.url), &card.title),
            chip(tone, &card.state.to_string()),
            issue,
            ago(card.seen_at),
            card.reason.as_deref().map(prose)
        )
    });
    Page::new(
        "Cards",
        listing("Cards", shown.collect(), "No Trello card has the label."),
        json!({"cards": cards}),
    )
}
