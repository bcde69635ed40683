//! What stops work from outside it: the pause, failures that repeat, an agent that is of no use,
//! and a base that fails its checks. None of these costs an item a strike.

pub mod breaker;
pub mod pause;
pub mod red_base;
