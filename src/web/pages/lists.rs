//! The pages that list items, anomalies, repositories and Trello cards. Items keep the order that
//! `view` gives them.

use anyhow::Result;
use serde_json::json;

use super::forms::ButtonStyle;
use super::parts::{Tone, ago, boxes, chip, code, facts, prose};
use super::{Page, PageContext};
use crate::model::card::{Card, CardState};
use crate::model::item::State;
use crate::model::trouble::Part;
use crate::store::anomalies::Anomaly;
use crate::store::unless_unreadable;
use crate::view::item::ItemView;
use crate::view::repos::RepoView;
use crate::view::status::{Finished, Group, Selection, Status};
use crate::view::troubles::TroubleView;
use crate::web::html::{Html, each};

const NOTHING_RUNS: &str = "No agent is at work.";
const NOTHING_QUEUED: &str = "Nothing is queued. Add a task, label an issue, or commit a Todo row.";
/// In place of those while a trouble stands, which may hide work or need the user.
const NONE_KNOWN: &str = "No item that is known. See the trouble above.";

const FINISHED_LISTED: usize = 200;

/// A group of items on the front page.
struct Preview {
    group: Group,
    most_shown: usize,
    /// The tab that has the rest.
    tab: &'static str,
    if_empty: &'static str,
}

const PREVIEWS: [Preview; 3] = [
    Preview {
        group: Group::NeedsYou,
        most_shown: 20,
        tab: "interrupted",
        if_empty: "Nothing needs you.",
    },
    Preview { group: Group::Running, most_shown: 20, tab: "active", if_empty: NOTHING_RUNS },
    Preview { group: Group::Queued, most_shown: 3, tab: "queue", if_empty: NOTHING_QUEUED },
];

fn unfinished(context: &PageContext) -> Result<Status> {
    context.view.status(&Selection { finished: Finished::None, ..Selection::default() })
}

fn matching(items: &[ItemView], is_wanted: impl Fn(&ItemView) -> bool) -> Vec<&ItemView> {
    items.iter().filter(|item| is_wanted(item)).collect()
}

fn heading(title: &str, count: usize) -> Html {
    html!(r#"<h2>{} <span class="count">{}</span></h2>"#, title, count)
}

pub(super) fn section(
    context: &PageContext,
    title: &str,
    items: &[&ItemView],
    otherwise: &str,
) -> Html {
    let entries = items.iter().map(|item| context.item_entry(item));
    html!("{}{}", heading(title, items.len()), boxes(entries, otherwise))
}

pub fn home(context: &PageContext) -> Result<Page> {
    let Status { items, troubles, first_step, .. } = unfinished(context)?;
    let first_step = first_step.map(|step| html!(r#"<p class="notice">{}</p>"#, prose(step)));
    let anomalies = context.view.anomalies(false)?;
    let notice = (!anomalies.is_empty()).then(|| {
        html!(
            r#"<p class="notice warn"><a href="/anomalies">Anomalies to look at: {}</a></p>"#,
            anomalies.len()
        )
    });
    let previews = each(&PREVIEWS, |preview| preview.of(context, &items, &troubles));
    let body = html!(
        r#"<h1 class="unseen">Now</h1>{}{}{}<div class="actions">{}{}</div>"#,
        first_step,
        notice,
        previews,
        ButtonStyle::Plain.link("/new", "Add a task"),
        context.button("/poll", "Look for work now", ButtonStyle::Plain)
    );
    let needing = matching(&items, |item| item.group() == Group::NeedsYou).len();
    let title = if needing > 0 { format!("({needing}) Now") } else { "Now".into() };
    Page::new(title, body, json!({"items": items, "anomalies": anomalies}))
}

impl Preview {
    fn of(&self, context: &PageContext, items: &[ItemView], troubles: &[TroubleView]) -> Html {
        let members = matching(items, |item| item.group() == self.group);
        // Those that ask come first, and are never left out.
        let asking = members.iter().filter(|item| item.question.is_some()).count();
        let shown = self.most_shown.max(asking);
        let entries = members.iter().take(shown).map(|item| context.item_entry(item));
        let left_out = members.len().saturating_sub(shown);
        let more = (left_out > 0)
            .then(|| html!(r#"<p class="more"><a href="/{}">{} more</a></p>"#, self.tab, left_out));
        let heading = heading(&self.group.to_string(), members.len());
        let is_certain = troubles.is_empty() || self.group == Group::Running;
        let if_empty = if is_certain { self.if_empty } else { NONE_KNOWN };
        html!("{}{}{}", heading, boxes(entries, if_empty), more)
    }
}

pub fn active(context: &PageContext) -> Result<Page> {
    let mut items = unfinished(context)?.items;
    items.retain(|item| matches!(item.state, State::Active | State::Dispatching));
    items.extend(context.view.lingering()?);
    let capacity = context.view.capacity()?;
    let slots =
        html!(r#"<p class="meta">{} of {} slots are free</p>"#, capacity.free, capacity.cap);
    let body = html!(
        r#"<h1 class="unseen">Active</h1>{}{}"#,
        section(context, "Sessions", &Vec::from_iter(&items), NOTHING_RUNS),
        slots
    );
    Page::new("Active", body, json!({"items": items, "capacity": capacity}))
}

pub fn queue(context: &PageContext) -> Result<Page> {
    let Status { items, troubles, .. } = unfinished(context)?;
    let if_empty = if troubles.is_empty() { NOTHING_QUEUED } else { NONE_KNOWN };
    let ready = matching(&items, |item| item.state == State::Ready);
    let not_eligible = matching(&items, |item| item.state == State::Discovered);
    let body = html!(
        r#"<h1 class="unseen">Queue</h1>{}<div class="actions">{}</div>{}"#,
        section(context, "Queued, in order", &ready, if_empty),
        context.button("/poll", "Look for work now", ButtonStyle::Plain),
        (!not_eligible.is_empty()).then(|| section(context, "Not eligible", &not_eligible, ""))
    );
    Page::new("Queue", body, json!({"items": ready, "not_eligible": not_eligible}))
}

pub fn stopped(context: &PageContext) -> Result<Page> {
    let items = unfinished(context)?.items;
    let sections = [
        (State::Interrupted, "Interrupted"),
        (State::Failed, "Failed"),
        (State::AwaitingReview, "Awaiting review"),
    ];
    let body = each(sections, |(state, title)| {
        section(context, title, &matching(&items, |item| item.state == state), "None.")
    });
    Page::new(
        "Stopped",
        html!(r#"<h1 class="unseen">Stopped</h1>{}"#, body),
        json!({"items": matching(&items, |item| item.state.is_stopped())}),
    )
}

pub fn finished(context: &PageContext) -> Result<Page> {
    let items = context.view.finished(FINISHED_LISTED)?;
    let more = (items.len() == FINISHED_LISTED).then(|| {
        html!(r#"<p class="more">{}</p>"#, prose("`robot-army status --all` lists the older ones."))
    });
    let list = section(context, "Done or given up", &Vec::from_iter(&items), "None.");
    let body = html!(r#"<h1 class="unseen">Finished</h1>{}{}"#, list, more);
    Page::new("Finished", body, json!({"items": items}))
}

/// The body of a page that is one list of things other than items.
fn listing(title: &str, entries: Vec<Html>, otherwise: &str) -> Html {
    let heading = heading(title, entries.len());
    html!(r#"<h1 class="unseen">{}</h1>{}{}"#, title, heading, boxes(entries, otherwise))
}

pub fn anomalies(context: &PageContext) -> Result<Page> {
    let anomalies = context.view.anomalies(false)?;
    let entries = anomalies.iter().map(|it| anomaly_entry(context, it)).collect::<Result<_>>()?;
    let body = listing("Anomalies", entries, "There are no anomalies.");
    Page::new("Anomalies", body, json!({"anomalies": anomalies}))
}

fn anomaly_entry(context: &PageContext, anomaly: &Anomaly) -> Result<Html> {
    let store = context.view.store;
    let item = match store.item_of_anomaly(anomaly.kind, &anomaly.entity_id)? {
        Some(id) => unless_unreadable(store.item(id))?,
        None => None,
    };
    let subject = match item {
        Some(item) => {
            html!(r#"<a href="/item/{}">{}</a> {}"#, item.id, item.to_string(), item.title)
        }
        None => code(&anomaly.entity_id),
    };
    let path = format!("/anomalies/{}/acknowledge", anomaly.id);
    Ok(html!(
        r#"<li class="card warn"><div><b>{}</b><p class="meta">{}<span>#{}</span>{}</p>
            <p class="detail">{}</p></div><div class="actions">{}</div></li>"#,
        subject,
        chip(Tone::Warn, &anomaly.kind.to_string()),
        anomaly.id,
        ago(anomaly.raised_at),
        prose(&anomaly.detail),
        context.button(&path, "Acknowledge", ButtonStyle::Plain)
    ))
}

pub fn repos(context: &PageContext) -> Result<Page> {
    let repos = context.view.repos()?;
    let entries = repos.iter().map(repo_entry).collect();
    let body = listing("Repositories", entries, "None yet. `robot-army onboard` adds one.");
    Page::new("Repositories", body, json!({"repos": repos}))
}

fn repo_entry(repo: &RepoView) -> Html {
    let facts = facts([
        ("Clone", Some(code(&repo.path.display().to_string()))),
        ("Base", Some(code(&repo.base_ref))),
        ("Agent", Some(html!("{}, {}", repo.agent, repo.mode.to_string()))),
        ("Backlog", repo.backlog.as_deref().map(code)),
        ("Spec Kit", repo.speckit.detected.then(|| html!("{}", repo.speckit.word()))),
    ]);
    html!(
        r#"<li class="card plain"><div><span class="title">{} {}{}</span>{}</div></li>"#,
        repo.repo_key,
        repo.held.then(|| chip(Tone::Warn, "held")),
        each(&repo.troubles, |trouble| chip(Tone::Bad, &trouble.cause.to_string())),
        facts
    )
}

/// The Trello cards, newest first.
pub fn cards(context: &PageContext) -> Result<Page> {
    let cards = context.view.cards()?;
    let entries = cards.iter().rev().map(|card| card_entry(context, card)).collect();
    let is_unread = context.view.troubles()?.iter().any(|it| it.subject.part == Part::Trello);
    let otherwise =
        if is_unread { "The board cannot be read." } else { "No Trello card has the label." };
    let body = listing("Cards", entries, otherwise);
    Page::new("Cards", body, json!({"cards": cards}))
}

fn card_entry(context: &PageContext, card: &Card) -> Html {
    let is_unsettled = matches!(card.state, CardState::NeedsInfo | CardState::Creating);
    let tone = if is_unsettled { Tone::Warn } else { Tone::Plain };
    let issue = match (&card.repo_key, card.issue_number) {
        (Some(key), Some(number)) => {
            Some(context.link(card.issue_url.as_deref(), &format!("{key}#{number}")))
        }
        _ => None,
    };
    html!(
        r#"<li class="card {}"><div><span class="title">{}</span><p class="meta">{}{}{}</p>
            <p class="reason">{}</p></div></li>"#,
        tone,
        context.link(Some(&card.url), &card.title),
        chip(tone, &card.state.to_string()),
        issue,
        ago(card.seen_at),
        card.reason.as_deref().map(prose)
    )
}
