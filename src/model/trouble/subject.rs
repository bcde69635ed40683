//! What can be in trouble, which work that holds, and who finds out that it is over.

use std::fmt;

use serde::{Deserialize, Serialize};

use crate::model::build::Mode;
use crate::model::item::{Item, Source};
use crate::model::repo::ForgeName;

names! { Scope { Machine = "machine", Forge = "forge", Repo = "repo", Agent = "agent" } }

names! {
    /// One thing that work depends on. Each can work while the others fail, so each has a trouble
    /// of its own, which only its own success lifts.
    Part {
        Disk = "disk",
        /// An agent or a host, as the dispatcher's PATH has it.
        Program = "program",
        /// A channel for notifications.
        Channel = "channel",
        Trello = "trello",
        /// The token, and the listing of issues.
        Forge = "forge",
        /// Questions about single issues, pull requests and checks.
        Queries = "queries",
        /// The one list of issues across all repositories.
        Overview = "overview",
        /// A repository's list of issues.
        Issues = "issues",
        /// Questions about one repository, where the forge answers those about others.
        Access = "access",
        Board = "board",
        Backlog = "backlog",
        Clone = "clone",
        /// Fetching the base.
        Remote = "remote",
        Claims = "claims",
        Settings = "settings",
        /// Making a worktree, running its steps and starting its session.
        Preparation = "preparation",
        Gates = "gates",
        /// Our own share of unattended work.
        Pipeline = "pipeline",
        /// Pushing, or moving the base.
        Delivery = "delivery",
        /// An agent's calls without a terminal.
        Agent = "agent",
        InteractiveAgent = "interactive_agent",
    }
}

impl Part {
    pub fn of(self, name: impl ToString) -> Subject {
        Subject { part: self, name: name.to_string() }
    }

    pub fn scope(self) -> Scope {
        use Part::*;
        match self {
            Disk | Program | Channel => Scope::Machine,
            Trello | Forge | Queries | Overview => Scope::Forge,
            Issues | Access | Board | Backlog | Clone | Remote | Claims | Settings
            | Preparation | Gates | Pipeline | Delivery => Scope::Repo,
            Agent | InteractiveAgent => Scope::Agent,
        }
    }

    /// The part whose trouble explains this one's too, so that one outage is one trouble.
    pub fn wider(self) -> Option<Part> {
        match self {
            Part::Queries | Part::Overview => Some(Part::Forge),
            Part::Access => Some(Part::Issues),
            Part::Claims | Part::Delivery => Some(Part::Remote),
            _ => None,
        }
    }

    /// Whether it is a forge, a remote or a tracker that an item has to reach.
    pub(super) fn must_be_reached(self) -> bool {
        use Part::*;
        matches!(self, Forge | Queries | Issues | Access | Backlog | Remote | Claims | Delivery)
    }

    /// Whether new work may go unseen while it is in trouble.
    pub fn finds_work(self) -> bool {
        use Part::*;
        matches!(self, Trello | Forge | Issues | Backlog | Clone | Remote)
    }

    /// Whether an item's start tells that it works. A pass may tell of some of these too.
    pub fn is_probed_by_items(self) -> bool {
        use Part::*;
        !matches!(self, Program | Channel | Trello | Forge | Overview | Issues | Board)
    }

    /// Whether the item that meets its failure may itself be the cause.
    pub fn is_probed_in_turn(self) -> bool {
        matches!(self, Part::Preparation | Part::Pipeline | Part::Agent | Part::InteractiveAgent)
    }
}

/// A part, and whose it is: a repository's key, or the name of a forge, a program or a channel.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Subject {
    pub part: Part,
    pub name: String,
}

impl Subject {
    pub fn disk() -> Subject {
        Part::Disk.of("disk")
    }

    pub fn agent(name: &str, mode: Mode) -> Subject {
        match mode {
            Mode::Unattended => Part::Agent.of(name),
            Mode::Interactive => Part::InteractiveAgent.of(name),
        }
    }

    pub fn wider(&self) -> Option<Subject> {
        Some(self.part.wider()?.of(&self.name))
    }

    /// Whether it is this repository's own, or its forge's.
    pub fn concerns(&self, repo_key: &str) -> bool {
        match self.part.scope() {
            Scope::Repo => self.name == repo_key,
            Scope::Forge => {
                ForgeName::of(repo_key).is_some_and(|forge| forge.to_string() == self.name)
            }
            Scope::Machine | Scope::Agent => false,
        }
    }

    /// Whether the item's next session depends on it. `agents` are those that it waits for.
    pub fn is_needed_by(&self, item: &Item, mode: Mode, agents: &[String]) -> bool {
        use Part::*;
        let is_its = self.concerns(&item.repo_key);
        let is_unattended = mode == Mode::Unattended;
        match self.part {
            Disk => true,
            // The dispatcher notes this on each item that lacks it.
            Program => false,
            Channel | Trello | Overview | Board => false,
            // Unattended work asks whether the base has passed its checks.
            Forge | Queries | Access => is_its && (item.source.is_issue() || is_unattended),
            Issues => is_its && item.source.is_issue(),
            Backlog => is_its && item.source == Source::Backlog,
            Clone | Remote | Claims | Settings | Preparation => is_its,
            Gates | Pipeline | Delivery => is_its && is_unattended,
            Agent | InteractiveAgent => {
                agents.iter().any(|name| *self == Subject::agent(name, mode))
            }
        }
    }
}

/// As in `remote/acme/shop`.
impl fmt::Display for Subject {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{}/{}", self.part, self.name)
    }
}
