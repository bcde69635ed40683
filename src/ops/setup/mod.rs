//! Setting up: the config, repositories and units, and checking them.

mod backlog;
mod blind_spots;
pub mod doctor;
pub mod init;
mod inspect;
pub mod offboard;
pub mod onboard;
pub mod propose;
mod remotes;
mod sandbox;
mod target;
pub mod trial;
pub mod unit_needs;
pub mod units;
