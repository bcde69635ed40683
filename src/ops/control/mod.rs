//! The operator's verbs. Each logs its intent and its outcome, and asks `schedule::verbs` whether the
//! item allows it.

pub mod add;
pub mod again;
pub mod backlog;
pub mod exec;
pub mod health;
pub mod land;
pub mod line_comments;
pub mod number;
pub mod pardon;
pub mod resume_all;
pub mod steer;
pub mod stop;
pub mod talk;
