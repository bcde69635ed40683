//! Following work on the forge: issues that close, pull requests through to their merge, bases that
//! fail their checks, and other people's pull requests.
//!
//! All of it is asked in one batch. A read that fails changes nothing.

mod batch;
mod comments;
mod feedback;
mod heal;
mod holdup;
mod merge;
mod news;
pub mod others;
mod pulls;
mod renamed;
mod weakened;

pub use self::batch::follow_all;
pub use self::news::has_news;
