//! Setting up: the config, repositories and units, and checking them.

pub mod doctor;
pub mod init;
mod inspect;
pub mod offboard;
pub mod onboard;
mod remotes;
pub mod unit_needs;
pub mod units;
