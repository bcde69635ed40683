//! A pull request after it is opened.

mod base;
mod checks;
mod conflicts;
mod merging;
mod others;
mod renamed;
mod reviews;
mod rules;

use crate::support::*;
use crate::unattended::leave;

/// An item that is awaiting review, and its open pull request.
struct Opened {
    m: Machine,
    shop: Project,
    pull: Issue,
}

/// Built and published unattended. A fix commits a change.
fn opened() -> Opened {
    let m = Machine::new();
    leave(&m);
    m.script_for(Cue::Role("fix"), "save fix.txt $$");
    let shop = m.project("shop");
    m.reach(shop.issue("Fix it"), "awaiting_review");
    m.tick_until("the pull request is tracked", || m.item(1)["pull_requests"] != json!([]));
    Opened { pull: shop.pull_requests().remove(0), m, shop }
}

impl Opened {
    fn check(&self, conclusion: Option<&str>, log: &str) {
        self.shop.report(&self.pull.head(), "unit tests", conclusion, log);
    }

    /// Ticks until something has been pushed over the present head, and the item is at rest again.
    #[track_caller]
    fn await_push(&self) {
        let head = self.pull.head();
        self.m.tick_until("a push", || self.pull.head() != head);
        self.m.reach(1, "awaiting_review");
    }

    /// Shows that the passes start no further session.
    #[track_caller]
    fn assert_at_rest(&self) {
        let sessions = self.m.session_count();
        self.m.settle();
        assert_eq!(
            (self.m.standing(1).as_str(), self.m.session_count()),
            ("awaiting_review", sessions)
        );
    }
}
