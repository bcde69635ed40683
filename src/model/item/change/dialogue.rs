//! What passes between an unattended item's agents and their user.

use super::ItemChange;
use crate::model::build::words::UserMessage;
use crate::model::build::{Attempt, Complaint, Phase};
use crate::model::follow::Feedback;
use crate::model::item::{Item, PullState, StartDelay};
use crate::model::question::{Question, QuestionKind};
use crate::model::time::Time;

pub enum DialogueChange {
    /// It waits until this is answered.
    Asked(Question),
    Reported,
    /// The user has said this. It answers the question, if there is one.
    Told(String),
    PlanApproved,
    /// It had stopped, and goes on with the work that it has, to act on a message.
    Woken,
    /// A builder has had this many of the messages.
    Read(usize),
}

impl ItemChange for DialogueChange {
    fn apply(self, item: &mut Item, _: Time) {
        let dialogue = &mut item.build.dialogue;
        match self {
            DialogueChange::Asked(question) => {
                if question.kind != QuestionKind::Plan {
                    dialogue.questions_asked += 1;
                }
                dialogue.question = Some(question);
            }
            DialogueChange::Reported => dialogue.has_reported = true,
            DialogueChange::Told(text) => {
                // A prompt holds the plan already.
                let asked = dialogue.question.take().filter(|it| it.kind != QuestionKind::Plan);
                dialogue.messages.push(UserMessage { asked: asked.map(|it| it.text), text });
            }
            DialogueChange::PlanApproved => {
                dialogue.question = None;
                if let Some(attempt) = &mut item.build.attempt {
                    dialogue.approved_plan = attempt.plan.clone();
                    attempt.phase = Phase::Building;
                }
            }
            DialogueChange::Woken => wake(item),
            DialogueChange::Read(count) => dialogue.messages_read = count,
        }
    }
}

fn wake(item: &mut Item) {
    item.is_requested = true;
    item.start_delay = StartDelay::None;
    item.build.is_unattended = true;
    item.build.failed_tip = None;
    item.build.strikes = 0;
    item.follow_up.stuck = None;
    // If the conflict remains, the head that is pushed next shows it again.
    if item.follow_up.pending.take_if(|feedback| feedback.is_rebase).is_some() {
        item.build.attempt = None;
    }
    if let Some(feedback) = &mut item.follow_up.pending {
        // No newer head outdates a message.
        feedback.head = None;
    } else if item.build.attempt.is_none() && is_under_review(item) {
        let complaint = Complaint::unread_message();
        item.follow_up.pending = Some(Feedback { complaint, ..Feedback::default() });
    } else {
        item.build.attempt.get_or_insert_with(Attempt::default);
    }
}

/// Its pull request is open, or its work is pushed and the outbox has yet to open one.
fn is_under_review(item: &Item) -> bool {
    let delivered = item.build.delivered.as_ref().map(|range| &range.to);
    let is_pushed = delivered.is_some() && delivered == item.build.pushed.as_ref();
    let has_had_pull = item.pull_requests.iter().any(|pull| pull.ours);
    item.own_pull(PullState::Open).is_some() || (is_pushed && !has_had_pull)
}
