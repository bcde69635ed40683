//! The real binaries, used as a person would use them. One module for each topic.

#[path = "../support/mod.rs"]
mod support;

mod agents;
mod anomalies;
mod audit_log;
mod backlog;
mod backlog_format;
mod boards;
mod cleanup;
mod command_line;
mod config;
mod dependencies;
mod dispatch;
mod doctor;
mod environment;
mod faults;
mod health;
mod holds;
mod hosts;
mod journey;
mod log_reading;
mod notifications;
mod onboarding;
mod outages;
mod poll;
mod post_create;
mod prompt;
mod reconcile;
mod redoing;
mod rehearsal;
mod releases;
mod reports;
mod rescue;
mod retirement;
mod scheduler;
mod speckit;
mod status;
mod stopping;
mod talking;
mod trello;
mod unattended;
mod units;
mod watching;
mod web;
mod worktrees;
