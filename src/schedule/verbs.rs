//! The one table of which verbs an item allows. The verbs ask it before they act, and the page asks
//! it which buttons to show, so the page never offers what a verb would refuse for the item's state.

use anyhow::Result;

use crate::model::build::Mode;
use crate::model::item::{Item, Source, State};
use crate::model::names::Named;
use crate::model::question::QuestionKind;

names! {
    /// In the order of the page's buttons.
    Verb {
        Approve = "approve",
        Deny = "deny",
        Say = "say",
        Land = "land",
        Retry = "retry",
        Resume = "resume",
        Restart = "restart",
        Hold = "hold",
        Unhold = "unhold",
        Keep = "keep",
        Unkeep = "unkeep",
        Cancel = "cancel",
        Reset = "reset",
        Abandon = "abandon",
    }
}

#[derive(Clone, Copy, Debug, PartialEq)]
enum Ruling {
    /// It is worth a button.
    Offered,
    /// It is done if asked for, though it may change nothing.
    Accepted,
    Refused(Refusal),
}

#[derive(Clone, Copy, Debug, PartialEq)]
enum Refusal {
    NothingToTalkTo,
    ReadsNoKeyboard,
    WaitsForWords,
    NothingToLand,
    StillBuilding,
    NotFailed,
    CannotStartAgain,
    NothingToHold,
    NothingToKeep,
    NothingToCancel,
    CannotBeReset,
    StillRunning,
    AlreadyFinished,
}

impl Verb {
    /// `session` is the mode of the item's open session, if it has one.
    fn ruling(self, item: &Item, session: Option<Mode>) -> Ruling {
        use Refusal::*;
        use Ruling::{Offered, Refused};
        let offered_if = |is_useful| if is_useful { Offered } else { Ruling::Accepted };
        let state = item.state;
        // A session that has not confirmed yet belongs to whoever is preparing the item.
        let is_live = session.is_some() && state != State::Dispatching;
        let listens = is_live && session == Some(Mode::Interactive);
        let asked = item.question().map(|question| question.kind);
        // One that was split has no agent of its own.
        let has_had_agent = item.attempts > 0 && item.build.children.is_empty();
        match self {
            Verb::Approve | Verb::Deny if asked == Some(QuestionKind::Plan) => Offered,
            Verb::Approve | Verb::Deny if asked.is_some() => Refused(WaitsForWords),
            Verb::Say if asked.is_some() => Offered,
            // It adds to an answer, or to what the next attempt is told.
            Verb::Say if state == State::Ready && item.build.is_unattended && has_had_agent => {
                Ruling::Accepted
            }
            // Only its agent knows whether there is a request.
            Verb::Approve | Verb::Deny => match session {
                None => Refused(NothingToTalkTo),
                Some(Mode::Unattended) => Refused(ReadsNoKeyboard),
                Some(Mode::Interactive) => Ruling::Accepted,
            },
            Verb::Say => match session {
                None if state.is_stopped() => offered_if(has_had_agent),
                None => Refused(NothingToTalkTo),
                Some(Mode::Unattended) => Refused(ReadsNoKeyboard),
                Some(Mode::Interactive) => offered_if(is_live),
            },
            // It has a page of its own, which shows what would land. Only an agent knows whether it
            // has finished its turn.
            Verb::Land if session == Some(Mode::Unattended) => Refused(StillBuilding),
            Verb::Land if State::IN_FLIGHT.contains(&state) => Ruling::Accepted,
            Verb::Land => Refused(NothingToLand),
            Verb::Retry if state == State::Failed => Offered,
            // Its tracker decides. An item that we made has none that could open it again.
            Verb::Retry if state == State::Done && item.source != Source::Made => Ruling::Accepted,
            Verb::Retry => Refused(NotFailed),
            Verb::Resume | Verb::Restart if state.is_stopped() => offered_if(item.attempts > 0),
            Verb::Resume | Verb::Restart => Refused(CannotStartAgain),
            Verb::Hold if state.is_finished() => Refused(NothingToHold),
            Verb::Hold => offered_if(state == State::Ready && !item.held),
            Verb::Unhold => offered_if(item.held),
            Verb::Keep if state.is_finished() && session.is_none() => Refused(NothingToKeep),
            Verb::Keep => offered_if(listens && !item.kept),
            Verb::Unkeep => offered_if(is_live && item.kept),
            Verb::Cancel if is_live => Offered,
            Verb::Cancel => Refused(NothingToCancel),
            Verb::Reset if state.is_stopped() || state == State::Abandoned => Offered,
            Verb::Reset => Refused(CannotBeReset),
            Verb::Abandon if state.is_stopped() || state.is_unstarted() => Offered,
            Verb::Abandon if state.is_finished() => Refused(AlreadyFinished),
            Verb::Abandon => Refused(StillRunning),
        }
    }

    /// The verbs that are worth a button. `session` is the mode of the item's open session.
    pub fn offered(item: &Item, session: Option<Mode>) -> Vec<Verb> {
        let is_offered = |verb: &Verb| verb.ruling(item, session) == Ruling::Offered;
        Verb::ALL.iter().copied().filter(is_offered).collect()
    }

    /// Refuses unless the item allows it. `session` is the mode of the item's open session.
    pub fn check(self, item: &Item, session: Option<Mode>) -> Result<()> {
        match self.ruling(item, session) {
            Ruling::Offered | Ruling::Accepted => Ok(()),
            Ruling::Refused(refusal) => Err(refusal.error(item)),
        }
    }

    /// What would be lost or ended, for one that must be confirmed first.
    pub fn warning(self) -> Option<&'static str> {
        match self {
            Verb::Cancel => {
                Some("This stops the agent and all that it started. Its worktree is kept.")
            }
            Verb::Reset => Some(
                "This discards the worktree and the branch, and queues the item afresh. The work \
                 is saved to a rescue ref first.",
            ),
            Verb::Abandon => Some("This gives the item up. Its worktree and branch are kept."),
            _ => None,
        }
    }
}

/// The error of a verb that needs a live session, for an item that has none.
pub fn no_live_session(item: &Item) -> anyhow::Error {
    Refusal::NothingToTalkTo.error(item)
}

/// The error of a start that the item's state does not allow.
pub fn cannot_start(item: &Item) -> anyhow::Error {
    Refusal::CannotStartAgain.error(item)
}

impl Refusal {
    fn error(self, item: &Item) -> anyhow::Error {
        let Item { id, state, .. } = item;
        let why = format!("see `robot-army why {id}`");
        match self {
            Refusal::NothingToTalkTo => fault!(
                Refused,
                NoLiveSession,
                "{item} has no live session; `robot-army show {id}` says what became of it"
            ),
            Refusal::ReadsNoKeyboard => fault!(
                Refused,
                Unattended,
                "{item} runs unattended, and its agent reads no keyboard; `robot-army cancel \
                 {id}` stops it"
            ),
            Refusal::WaitsForWords => fault!(
                Refused,
                NoRequest,
                "{item} asks for no approval, and waits for words; use `robot-army say {id} TEXT`"
            ),
            Refusal::NothingToLand => fault!(
                Refused,
                WrongState,
                "{item} is {state}, and only work that an agent has left is landed; {why}"
            ),
            Refusal::StillBuilding => fault!(
                Refused,
                LiveSession,
                "{item} is being built unattended, and lands by itself; `robot-army cancel {id}` \
                 stops that"
            ),
            Refusal::NotFailed => fault!(
                Refused,
                WrongState,
                "{item} is {state}, and only a failed or reopened item is retried; {why}"
            ),
            Refusal::CannotStartAgain => fault!(
                Refused,
                WrongState,
                "{item} is {state}, and only an item that has stopped can start again; {why}"
            ),
            Refusal::NothingToHold => fault!(
                Refused,
                WrongState,
                "{item} is {state}, so there is nothing to hold; `robot-army keep` keeps a \
                 session open"
            ),
            Refusal::NothingToKeep => fault!(
                Refused,
                NoLiveSession,
                "{item} is {state} and its session has ended, so there is nothing to keep"
            ),
            Refusal::NothingToCancel => fault!(
                Refused,
                NoLiveSession,
                "{item} is {state}, and has no session to cancel; {why}"
            ),
            Refusal::CannotBeReset => fault!(
                Refused,
                WrongState,
                "{item} is {state}, and only an item that has stopped is reset; {why}"
            ),
            Refusal::StillRunning => fault!(
                Refused,
                LiveSession,
                "{item} is {state}; run `robot-army cancel {id}` first"
            ),
            Refusal::AlreadyFinished => {
                fault!(Refused, WrongState, "{item} is {state}, so it cannot be abandoned")
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn item(state: State) -> Item {
        Item { state, attempts: 1, ..Item::default() }
    }

    #[test]
    fn each_state_offers_its_own_verbs() {
        use Verb::*;
        let offered = |state, session| Verb::offered(&item(state), session);
        assert_eq!(offered(State::Ready, None), [Hold, Abandon]);
        assert_eq!(offered(State::Dispatching, Some(Mode::Interactive)), []);
        assert_eq!(offered(State::Active, Some(Mode::Interactive)), [Say, Keep, Cancel]);
        assert_eq!(offered(State::Active, Some(Mode::Unattended)), [Cancel]);
        assert_eq!(offered(State::Failed, None), [Say, Retry, Resume, Restart, Reset, Abandon]);
        assert_eq!(offered(State::Done, None), []);
        assert_eq!(offered(State::Abandoned, None), [Reset]);
    }

    #[test]
    fn a_verb_that_moves_an_item_is_allowed_only_where_the_move_is_legal() {
        for (verb, to) in [
            (Verb::Retry, State::Ready),
            (Verb::Reset, State::Ready),
            (Verb::Say, State::Dispatching),
            (Verb::Resume, State::Dispatching),
            (Verb::Restart, State::Dispatching),
            (Verb::Abandon, State::Abandoned),
        ] {
            for &state in State::ALL {
                let is_allowed = verb.check(&item(state), None).is_ok();
                assert!(!is_allowed || state.may_become(to), "{verb} on {state}");
            }
        }
    }
}
