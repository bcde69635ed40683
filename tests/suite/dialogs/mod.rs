//! What an agent in a terminal asks, and `say`, `approve` and `deny`, which answer it.

mod actor;
mod answering;
mod guessing;
mod hearing;
mod page;
