//! The pieces that pages share.

use super::Scene;
use crate::model::item::{ItemId, PullState, State};
use crate::model::names::Named;
use crate::model::time::{Time, brief};
use crate::ports::github;
use crate::view::actions::Action;
use crate::view::item::ItemView;
use crate::web::html::{Html, each};

pub fn chip(tone: &str, text: &str) -> Html {
    html!(r#"<span class="chip {}">{}</span>"#, tone, text.replace('_', " "))
}

pub fn button(action: &str, label: &str, class: &str) -> Html {
    html!(
        r#"<form method="post" action="{}"><button class="{}">{}</button></form>"#,
        action,
        class,
        label
    )
}

pub fn empty(text: &str) -> Html {
    html!(r#"<p class="empty">{}</p>"#, prose(text))
}

/// One of our messages, with its `commands` set as code.
pub fn prose(text: &str) -> Html {
    each(text.split('`').enumerate(), |(index, part)| {
        if index % 2 == 1 { html!("<code>{}</code>", part) } else { html!("{}", part) }
    })
}

pub fn ago(time: Time) -> Html {
    html!(
        r#"<time datetime="{}" title="{}">{} ago</time>"#,
        time.to_string(),
        time.local(),
        brief(Time::now().since(time))
    )
}

pub fn facts<'a>(pairs: impl IntoIterator<Item = (&'a str, Option<Html>)>) -> Html {
    html!(
        "<dl>{}</dl>",
        each(pairs, |(name, value)| value
            .map(|value| html!("<dt>{}</dt><dd>{}</dd>", name, value))
            .unwrap_or_default())
    )
}

pub fn label(action: Action) -> String {
    action.name()[..1].to_uppercase() + &action.name()[1..]
}

/// A destructive action is a link to the page that confirms it.
pub fn actions(id: ItemId, actions: impl IntoIterator<Item = Action>) -> Html {
    let control =
        |(index, action): (usize, Action)| match (format!("/item/{id}/{action}"), action.warning())
        {
            (path, Some(_)) => {
                html!(r#"<a class="button danger" href="{}">{}…</a>"#, path, label(action))
            }
            (_, None) if action == Action::Say => {
                html!(r#"<a class="button primary" href="/item/{}#say">Reply</a>"#, id)
            }
            (path, None) => button(
                &path,
                &label(action),
                if index == 0 && matches!(action, Action::Resume | Action::Retry) {
                    "primary"
                } else {
                    ""
                },
            ),
        };
    html!(r#"<div class="actions">{}</div>"#, each(actions.into_iter().enumerate(), control))
}

pub fn tone(item: &ItemView) -> &'static str {
    match item.state {
        State::Failed => "bad",
        State::Interrupted => "warn",
        State::Active if item.is_waiting() => "warn",
        State::AwaitingReview => "info",
        State::Active | State::Dispatching | State::Done => "good",
        State::Discovered | State::Ready | State::Abandoned => "plain",
    }
}

pub fn screen(lines: &[String]) -> Option<Html> {
    (!lines.is_empty()).then(|| html!(r#"<pre class="screen">{}</pre>"#, lines.join("\n")))
}

impl Scene<'_> {
    /// A link if the URL is on the configured GitHub or on Trello, else only the text.
    pub(super) fn link(&self, url: Option<&str>, text: &str) -> Html {
        let github = self.view.config.github.iter().map(github::site);
        let mut sites =
            github.chain(self.view.config.trello.iter().map(|_| "https://trello.com".into()));
        match url.filter(|url| sites.any(|site| url.starts_with(&format!("{site}/")))) {
            Some(url) => html!(r#"<a href="{}" rel="noreferrer">{}</a>"#, url, text),
            None => html!("{}", text),
        }
    }

    pub(super) fn pulls(&self, item: &ItemView) -> Html {
        each(&item.pull_requests, |pull| {
            let state = (pull.state != PullState::Open).then(|| format!(" {}", pull.state));
            html!(
                "<span>{}{}</span>",
                self.link(Some(&pull.url), &format!("PR #{}", pull.number)),
                state
            )
        })
    }

    pub(super) fn summary(&self, item: &ItemView) -> Html {
        let marks = [
            item.simulated.then_some("simulated"),
            item.kept.then_some("kept"),
            item.speckit_phase,
        ];
        html!(
            r#"<p class="meta">{}{}<span>{}</span>{}{}</p>"#,
            chip(tone(item), &item.state_label()),
            each(marks.into_iter().flatten(), |mark| chip("plain", mark)),
            self.link(item.url.as_deref(), &item.name()),
            self.pulls(item),
            ago(item.changed_at)
        )
    }

    /// In a list, an item offers only its likeliest actions; its own page has them all.
    pub(super) fn cards<'a>(&self, items: impl IntoIterator<Item = &'a ItemView>) -> Html {
        let card = |item: &ItemView| {
            let is_telling = item.has_news
                || item.hold.is_some()
                || matches!(item.state, State::Failed | State::Interrupted | State::Discovered);
            let reason = item
                .reason
                .as_ref()
                .filter(|_| is_telling)
                .map(|reason| html!(r#"<p class="reason">{}</p>"#, prose(reason)));
            let is_likely = |action: &Action| match action {
                Action::Say => item.is_waiting(),
                Action::Resume => item.state != State::Failed,
                action => {
                    matches!(action, Action::Retry | Action::Hold | Action::Unhold | Action::Unkeep)
                }
            };
            html!(
                r#"<li class="card {}">
                <div><a class="title" href="/item/{}">{}</a>{}{}{}</div>{}</li>"#,
                tone(item),
                item.id,
                item.title,
                self.summary(item),
                reason,
                screen(&item.screen),
                actions(item.id, item.actions().into_iter().filter(is_likely))
            )
        };
        html!(r#"<ol class="cards">{}</ol>"#, each(items, card))
    }
}
