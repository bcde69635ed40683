//! Which verbs an item's state allows. Their guards in `ops` still have the last word.

use super::item::ItemView;
use crate::model::item::State;
use crate::model::names::Named;

names! {
    Action {
        Say = "say",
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

impl Action {
    /// What would be lost or ended, for one that must be confirmed first.
    pub fn warning(self) -> Option<&'static str> {
        match self {
            Action::Cancel => {
                Some("This stops the agent and all that it started. Its worktree is kept.")
            }
            Action::Reset => Some(
                "This discards the worktree and the branch, and queues the item afresh. The work \
                 is saved to a rescue ref first.",
            ),
            Action::Abandon => Some("This gives the item up. Its worktree and branch are kept."),
            _ => None,
        }
    }
}

impl ItemView {
    pub fn actions(&self) -> Vec<Action> {
        let state = self.state;
        let is_live = self.live && self.state != State::Dispatching;
        let is_allowed = |action: &Action| match action {
            Action::Say => is_live && self.listens,
            Action::Resume | Action::Restart => state.is_stopped() && self.attempts > 0,
            Action::Retry => state == State::Failed,
            Action::Hold => state == State::Ready && !self.held,
            Action::Unhold => self.held,
            Action::Keep => is_live && self.listens && !self.kept,
            Action::Unkeep => is_live && self.kept,
            Action::Cancel => is_live,
            Action::Reset => state.is_stopped() || state == State::Abandoned,
            Action::Abandon => state.is_stopped() || state.is_unstarted(),
        };
        Action::ALL.iter().copied().filter(is_allowed).collect()
    }
}
