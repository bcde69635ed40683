//! robot-army. `src/README.md` maps the modules; only the binaries' entry points are public.

#[macro_use]
mod model;

mod audit;
pub mod cli;
mod config;
#[cfg(test)]
mod fuzz;
mod ops;
mod ports;
mod schedule;
mod store;
#[allow(unsafe_code)]
mod sys;
mod view;
mod web;
