//! An item as an entry of a list, and the parts of that which its own page shows too. The buttons
//! are those that `ItemView::actions` allows; no page decides that for itself.

use super::parts::{ButtonStyle, Tone, ago, button, chip, prose};
use super::{PageContext, question};
use crate::model::id::ItemId;
use crate::model::item::{PullState, State};
use crate::model::names::Named;
use crate::schedule::verbs::Verb;
use crate::view::item::ItemView;
use crate::web::html::{Html, each};

/// The action's verb, with a capital.
pub fn label(action: Verb) -> String {
    let (first, rest) = action.name().split_at(1);
    first.to_uppercase() + rest
}

/// `first` goes before the buttons of the actions.
pub fn action_buttons(id: ItemId, first: Html, actions: impl IntoIterator<Item = Verb>) -> Html {
    let buttons = each(actions.into_iter().enumerate(), |(index, action)| {
        let is_primary = index == 0 && matches!(action, Verb::Resume | Verb::Retry);
        let style = if is_primary { ButtonStyle::Primary } else { ButtonStyle::Plain };
        action_button(id, action, style)
    });
    html!(r#"<div class="actions">{}{}</div>"#, first, buttons)
}

/// A destructive action is a link to the page that confirms it, and `say` one to its form.
fn action_button(id: ItemId, action: Verb, style: ButtonStyle) -> Html {
    let path = format!("/item/{id}/{action}");
    if action.warning().is_some() {
        html!(r#"<a class="button danger" href="{}">{}…</a>"#, path, label(action))
    } else if action == Verb::Say {
        html!(r#"<a class="button primary" href="/item/{}#say">Reply</a>"#, id)
    } else {
        button(&path, &label(action), style)
    }
}

/// In a list, an item shows only its likeliest actions; its own page has them all.
fn is_likely(action: Verb, item: &ItemView) -> bool {
    match action {
        Verb::Say => item.question.is_some() && !item.asks_permission(),
        // Their buttons come with the question.
        Verb::Approve | Verb::Deny => false,
        Verb::Resume => item.state != State::Failed && item.question.is_none() && !item.has_report,
        Verb::Retry | Verb::Hold | Verb::Unhold | Verb::Unkeep => true,
        Verb::Land | Verb::Restart | Verb::Keep | Verb::Cancel | Verb::Reset | Verb::Abandon => {
            false
        }
    }
}

fn tone(item: &ItemView) -> Tone {
    match item.state {
        State::Failed => Tone::Bad,
        State::Interrupted => Tone::Warn,
        _ if item.question.is_some() => Tone::Warn,
        State::AwaitingReview => Tone::Info,
        State::Active | State::Dispatching | State::Done => Tone::Good,
        State::Discovered | State::Ready | State::Abandoned => Tone::Plain,
    }
}

impl PageContext<'_> {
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

    /// One line with the item's state, name, pull requests and age.
    pub(super) fn summary(&self, item: &ItemView) -> Html {
        let marks = [
            item.simulated.then_some("simulated"),
            item.kept.then_some("kept"),
            (item.deferred_messages > 0).then_some("message deferred"),
            item.speckit_phase,
        ];
        html!(
            r#"<p class="meta">{}{}<span>{}</span>{}{}</p>"#,
            chip(tone(item), &item.state_label()),
            each(marks.into_iter().flatten(), |mark| chip(Tone::Plain, mark)),
            self.link(item.url.as_deref(), &item.name()),
            self.pulls(item),
            ago(item.changed_at)
        )
    }

    pub(super) fn item_entry(&self, item: &ItemView) -> Html {
        let needs_reason = item.has_news
            || item.has_report
            || item.hold.is_some()
            || matches!(item.state, State::Failed | State::Interrupted | State::Discovered);
        let reason = match &item.reason {
            Some(reason) if needs_reason && !item.reason_is_question() => {
                Some(html!(r#"<p class="reason">{}</p>"#, prose(reason)))
            }
            _ => None,
        };
        let actions = item.verbs.iter().copied().filter(|action| is_likely(*action, item));
        html!(
            r#"<li class="card {}">
                <div><a class="title" href="/item/{}">{}</a>{}{}{}</div>{}</li>"#,
            tone(item),
            item.id,
            item.title,
            self.summary(item),
            reason,
            question::listed(item),
            action_buttons(item.id, question::buttons(item), actions)
        )
    }
}
