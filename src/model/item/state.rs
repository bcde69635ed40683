//! An item's nine states, and the one table of the legal moves between them.

use crate::model::names::Named;

names! {
    State {
        Discovered = "discovered",
        Ready = "ready",
        Dispatching = "dispatching",
        Active = "active",
        AwaitingReview = "awaiting_review",
        Interrupted = "interrupted",
        Failed = "failed",
        Done = "done",
        Abandoned = "abandoned",
    }
}

impl State {
    /// An item in one of these has been started, and is neither being prepared nor finished.
    pub const IN_FLIGHT: [State; 4] =
        [State::Active, State::AwaitingReview, State::Interrupted, State::Failed];

    pub fn may_become(self, next: State) -> bool {
        use State::*;
        let legal: &[State] = match self {
            Discovered => &[Ready, Done, Abandoned],
            Ready => &[Dispatching, Discovered, Done, Abandoned],
            // A start that comes to nothing goes back to where it came from.
            Dispatching => &[Active, Failed, Ready, Discovered, Interrupted, AwaitingReview, Done],
            Active => &[AwaitingReview, Interrupted, Failed, Ready, Done],
            AwaitingReview => &[Dispatching, Ready, Done, Abandoned],
            // A person may open its pull request.
            Interrupted | Failed => &[Dispatching, Ready, AwaitingReview, Done, Abandoned],
            Done | Abandoned => &[Ready],
        };
        legal.contains(&next)
    }

    pub fn is_finished(self) -> bool {
        matches!(self, State::Done | State::Abandoned)
    }

    pub fn unfinished() -> Vec<State> {
        State::ALL.iter().copied().filter(|state| !state.is_finished()).collect()
    }

    /// Not yet started: its tracker still decides whether it will be.
    pub fn is_unstarted(self) -> bool {
        matches!(self, State::Discovered | State::Ready)
    }

    /// Its last session has ended, and nothing more happens without a person.
    pub fn is_stopped(self) -> bool {
        matches!(self, State::AwaitingReview | State::Interrupted | State::Failed)
    }
}

#[cfg(test)]
mod tests {
    use super::State::{self, *};
    use crate::model::names::Named;

    #[test]
    fn only_a_claim_leads_to_a_running_agent() {
        for &state in State::ALL {
            assert_eq!(state.may_become(Active), state == Dispatching);
            assert!(!state.may_become(state));
            assert!(!(state.is_finished() && state.may_become(Dispatching)));
            assert!(state.is_finished() || state.may_become(Done));
        }
    }
}
