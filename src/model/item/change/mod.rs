//! Every way in which an item can change, other than by moving to another state.
//!
//! Each variant names something that has happened, and `apply` is the whole of what that does to
//! the item. `Store::change_item` takes nothing else, so these enums and `State::may_become` are
//! together the complete state machine. None of them touches `Item::state`.

mod build;
mod checkout;
mod dialogue;
mod operator;
mod pull;
mod start;
mod tracker;

pub use self::build::BuildChange;
pub use self::checkout::CheckoutChange;
pub use self::dialogue::DialogueChange;
pub use self::operator::OperatorChange;
pub use self::pull::PullChange;
pub use self::start::StartChange;
pub use self::tracker::TrackerChange;
use super::Item;
use crate::model::time::Time;

pub trait ItemChange {
    fn apply(self, item: &mut Item, now: Time);
}

#[cfg(test)]
impl Item {
    fn after(mut self, change: impl ItemChange) -> Item {
        change.apply(&mut self, Time(1000));
        self
    }
}
