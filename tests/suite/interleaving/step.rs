//! What can happen in one step.

use std::fmt;

use super::checkout::Act;
use super::processes::{Trap, Waiter};
use super::verb::Verb;
use crate::support::Process;

pub enum Step {
    /// The user acts in the clone.
    User(Act),
    /// The user acts in the worktree of the item with this ref.
    Visit(String, Act),
    Agent(Waiter, Act),
    /// An agent exits with this code, and its pipeline goes on.
    AgentEnds(Waiter, u8, Option<Trap>),
    /// A gate that a trap had stopped passes.
    GateEnds(Waiter, Option<Trap>),
    /// A verb is run, on the item with this name if it takes one.
    Verb(Verb, Option<String>, Option<Trap>),
    /// `go` takes the item with this ref through one attempt, in which the agents work properly.
    Go(String),
    /// One process of the program with this name is killed.
    Kill(String, Process),
    PowerLoss,
}

impl fmt::Display for Step {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let with = |trap: &Option<Trap>| match trap {
            Some(trap) => format!(", with the trap {trap:?}"),
            None => String::new(),
        };
        match self {
            Step::User(act) => write!(f, "user in the clone: {act:?}"),
            Step::Visit(item, act) => write!(f, "user in {item}: {act:?}"),
            Step::Agent(agent, act) => write!(f, "agent of {}: {act:?}", agent.item),
            Step::AgentEnds(agent, code, trap) => {
                write!(f, "agent of {} exits {code}{}", agent.item, with(trap))
            }
            Step::GateEnds(gate, trap) => write!(f, "gate of {} passes{}", gate.item, with(trap)),
            Step::Verb(verb, None, trap) => write!(f, "robot-army {}{}", verb.words(), with(trap)),
            Step::Verb(verb, Some(item), trap) => {
                write!(f, "robot-army {} {item}{}", verb.words(), with(trap))
            }
            Step::Go(item) => write!(f, "robot-army go, for {item}"),
            Step::Kill(program, _) => write!(f, "{program} is killed"),
            Step::PowerLoss => write!(f, "the power fails"),
        }
    }
}
