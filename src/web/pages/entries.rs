//! An item as an entry of a list, and the parts of that which its own page shows too. The buttons
//! are those that `ItemView::verbs` allows; no page decides that for itself.

use super::forms::ButtonStyle;
use super::parts::{Tone, ago, chip, prose};
use super::{PageContext, question};
use crate::model::item::State;
use crate::schedule::verbs::Verb;
use crate::view::item::ItemView;
use crate::web::html::{Html, each};

/// What its button says.
pub fn label(verb: Verb) -> &'static str {
    match verb {
        Verb::Approve => "Approve",
        Verb::Deny => "Deny",
        Verb::Say => "Reply",
        Verb::Land => "Read the change",
        Verb::Retry => "Try again",
        Verb::Resume => "Resume the agent",
        Verb::Restart => "Restart the conversation",
        Verb::Hold => "Hold it back",
        Verb::Unhold => "Lift the hold",
        Verb::Keep => "Keep the session open",
        Verb::Unkeep => "Let the session end",
        Verb::Cancel => "Stop the agent",
        Verb::Reset => "Discard and start afresh",
        Verb::Abandon => "Give it up",
    }
}

/// What would be lost or ended, for a verb that must be confirmed first.
pub fn warning(verb: Verb, item: &ItemView) -> Option<&'static str> {
    if verb == Verb::Retry && item.retry_discards {
        return Some(
            "This discards the failed attempt's work, and builds afresh. That work is saved to a \
             rescue ref. To go on with it instead, resume the agent.",
        );
    }
    verb.warning()
}

/// The verbs that get a button, the likeliest first. `Land` leads to the change.
pub fn next_steps(item: &ItemView) -> Vec<Verb> {
    let mut verbs = item.verbs.clone();
    // Their buttons come with the question.
    verbs.retain(|verb| !matches!(verb, Verb::Approve | Verb::Deny));
    if item.has_work() {
        let is_ready = item.state == State::AwaitingReview && item.question.is_none();
        let before =
            |verb: &Verb| !is_ready && matches!(verb, Verb::Say | Verb::Retry | Verb::Resume);
        verbs.insert(verbs.iter().take_while(|verb| before(verb)).count(), Verb::Land);
    }
    verbs
}

/// In a list, an item shows only its likeliest actions; its own page has them all.
fn is_likely(verb: Verb, item: &ItemView) -> bool {
    let asks = item.question.is_some();
    match verb {
        Verb::Say => asks && !item.asks_permission(),
        Verb::Land => item.state == State::AwaitingReview && !asks,
        Verb::Resume => item.state == State::Interrupted,
        Verb::Retry | Verb::Hold | Verb::Unhold | Verb::Unkeep => !asks,
        Verb::Approve | Verb::Deny => false,
        Verb::Restart | Verb::Keep | Verb::Cancel | Verb::Reset | Verb::Abandon => false,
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
    pub(super) fn action_buttons(&self, item: &ItemView, verbs: Vec<Verb>) -> Html {
        each(verbs.into_iter().enumerate(), |(place, verb)| {
            let goes_on = matches!(verb, Verb::Say | Verb::Resume | Verb::Retry | Verb::Land);
            let is_next = place == 0 && goes_on && !item.verbs.contains(&Verb::Approve);
            let style = if is_next { ButtonStyle::Primary } else { ButtonStyle::Plain };
            let path = format!("/item/{}", item.id);
            match verb {
                Verb::Say => style.link(&path, label(verb)),
                Verb::Land => style.link(&format!("{path}/diff"), label(verb)),
                _ if warning(verb, item).is_some() => {
                    style.link(&format!("{path}/{verb}"), &format!("{}…", label(verb)))
                }
                _ => self.button(&format!("{path}/{verb}"), label(verb), style),
            }
        })
    }

    pub(super) fn pulls(&self, item: &ItemView) -> Html {
        each(&item.pull_requests, |pull| {
            let state = format!(" {}", item.pull_state(pull));
            html!(
                "<span>{}{}</span>",
                self.link(Some(&pull.url), &format!("PR #{}", pull.number)),
                state
            )
        })
    }

    /// One line with the item's state, name, pull requests and age.
    pub(super) fn summary(&self, item: &ItemView) -> Html {
        let place = item.place_in_merge_queue();
        let marks = [
            item.simulated.then_some("simulated"),
            item.kept.then_some("kept"),
            (item.deferred_messages > 0).then_some("message deferred"),
            item.speckit_phase,
            place.as_deref(),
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
        let mut verbs = next_steps(item);
        verbs.retain(|verb| is_likely(*verb, item));
        html!(
            r#"<li class="card {}">
                <div><a class="title" href="/item/{}">{}</a>{}{}{}</div><div class="actions">{}{}</div></li>"#,
            tone(item),
            item.id,
            item.title,
            self.summary(item),
            reason,
            question::listed(item),
            question::buttons(self, item),
            self.action_buttons(item, verbs)
        )
    }
}
