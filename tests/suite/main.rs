//! The real binaries, used as a person would use them. One module for each topic.

#[path = "../support/mod.rs"]
mod support;

mod agents;
mod audit_log;
mod backlog;
mod cleanup;
mod command_line;
mod config;
mod dispatch;
mod doctor;
mod environment;
mod journey;
mod onboarding;
mod outages;
mod poll;
mod post_create;
mod prompt;
mod reconcile;
mod scheduler;
mod status;
mod units;
mod worktrees;
