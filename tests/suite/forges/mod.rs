//! What must work on every forge, tried on the fake GitHub and on a real Gitea.
//!
//! Here both are sections of `[forges]`, since the rest of the suite uses `[github]`.

/// Makes a test for each forge out of each of these functions.
macro_rules! on_each_forge {
    ($($test:ident),+ $(,)?) => {
        mod github {
            $(#[test]
            fn $test() {
                super::$test(&super::Forge::named_github());
            })+
        }
        mod gitea {
            $(#[test]
            #[ignore = "needs Gitea: make test-gitea"]
            fn $test() {
                super::$test(&super::Forge::gitea());
            })+
        }
    };
}

mod checks;
mod claims;
mod comments;
mod conflicts;
mod issues;
mod merging;
mod onboarding;
mod polling;
mod publishing;
mod reviews;
mod side_by_side;
mod tokens;

use crate::support::forge::*;
use crate::support::*;
use crate::unattended::{BUILD, leave};

/// The most that one page of a list holds there. On GitHub it is twice that.
const GITEA_PAGE: usize = 50;
const DEAD_TOKEN: &str = "dead7c01d2b34f685c1e7a90d2b34f685c1e7a90";

/// A machine that builds unattended. A fix commits a change.
fn unattended(forge: &Forge) -> Machine {
    let m = forge.machine();
    leave(&m);
    m.script_for(Cue::Role("fix"), "save fix.txt $$");
    m
}

/// The first issue of a repository, built and awaiting review. Its change is the file `1.txt`.
struct Opened {
    m: Machine,
    shop: Hosted,
}

impl Opened {
    fn on(forge: &Forge) -> Opened {
        Opened::of(forge, forge.host("shop"))
    }

    fn of(forge: &Forge, shop: Hosted) -> Opened {
        let m = unattended(forge);
        shop.onboard(&m);
        m.reach(shop.item(shop.issue("Fix it")), "awaiting_review");
        m.tick_until("the pull request is tracked", || m.item(1)["pull_requests"] != json!([]));
        let opened = Opened { m, shop };
        // Until then nothing is merged, and a test of what stops a merge would prove nothing.
        opened.shop.await_mergeable(opened.pull().number);
        opened
    }

    /// The one pull request, as it is now.
    #[track_caller]
    fn pull(&self) -> Pull {
        let mut pulls = self.shop.pulls();
        assert_eq!(pulls.len(), 1, "{pulls:#?}");
        pulls.remove(0)
    }

    fn check(&self, name: &str, outcome: Outcome, words: &str) {
        self.shop.report(&self.pull().head, name, outcome, words);
    }

    fn review(&self, by: &str, verdict: Verdict, says: &str, lines: &[(&str, &str)]) {
        self.shop.review(self.pull().number, by, verdict, says, lines);
    }

    /// Ticks until a fix is pushed, shows that it is the only one, and gives its prompt.
    #[track_caller]
    fn await_fix(&self) -> String {
        let head = self.pull().head;
        self.m.tick_until("a push", || self.pull().head != head);
        self.m.reach(1, "awaiting_review");
        self.assert_at_rest();
        let mut fixes = self.m.launches_as("fix");
        assert_eq!(fixes.len(), 1);
        fixes.remove(0).prompt
    }

    /// Shows that the passes start no session, and merge nothing.
    #[track_caller]
    fn assert_at_rest(&self) {
        let sessions = self.m.session_count();
        self.m.settle();
        assert_eq!(self.m.standing(1), "awaiting_review");
        assert_eq!(self.m.session_count(), sessions);
        assert!(!self.pull().is_merged);
    }
}

/// Onboards a clone without saying which forge it is from.
#[track_caller]
fn onboard_inside(m: &Machine, clone: &std::path::Path) {
    m.cli("onboard --yes").inside(clone).exits(0);
}
