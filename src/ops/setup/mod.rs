//! Setting up: the config, repositories and units, and checking them.

pub mod doctor;
pub mod init;
pub mod onboard;
pub mod units;
