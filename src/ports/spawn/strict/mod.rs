//! The strict sandbox: a program gets its worktree, its branch and the hosts that it needs.
//!
//! Whoever starts the program writes a `Plan`, and starts a supervisor in its place:
//!
//! ```text
//! ra-build confine ── bwrap ── ra-build init ── the program
//!   the proxy, git              process 1 inside
//! ```
//!
//! Nothing here ever runs the program without the sandbox.

mod home;
mod init;
mod mounts;
mod proxy;
mod supervisor;
mod variables;

use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::OnceLock;
use std::time::Duration;

use anyhow::Result;
use serde::{Deserialize, Serialize};

pub use self::init::init;
use self::mounts::Mounts;
pub use self::supervisor::supervise;
use super::environment::{Environment, SANDBOX_PLAN};
use super::{Spawner, Workplace};
use crate::config::AgentSpec;
use crate::config::state_dir::StateDir;
use crate::config::values::SandboxLevel;
use crate::model::hosts::HostRule;
use crate::model::id::ItemId;
use crate::model::port_block::PortBlock;
use crate::model::text;
use crate::model::trouble::{Cause, Part, Problem};
use crate::ports::agent::{self, Access, Needs};
use crate::sys::env;
use crate::sys::job::Job;

const BWRAP: &str = "bwrap";
const PROBE_TIMEOUT: Duration = Duration::from_secs(10);

/// No namespace is shared, and the program is process 1, so all that it starts ends with it.
const ISOLATION: [&str; 9] = [
    "--unshare-all",
    "--as-pid-1",
    "--die-with-parent",
    "--cap-drop",
    "ALL",
    "--proc",
    "/proc",
    "--dev",
    "/dev",
];

/// Who is to run in a sandbox.
#[derive(Clone, Copy)]
pub enum Tenant<'a> {
    /// A gate or a step. Nothing that it does to git comes back.
    Command,
    Agent {
        spec: &'a AgentSpec,
        access: Access,
        /// Those of ours that it must read, such as its prompt.
        files: &'a [PathBuf],
    },
}

/// What a supervisor needs to know. It may be of a later release, so the JSON keeps its keys.
#[derive(Serialize, Deserialize)]
struct Plan {
    bwrap: PathBuf,
    state: StateDir,
    is_simulated: bool,
    item: Option<ItemId>,
    repo_key: String,
    clone: PathBuf,
    worktree: PathBuf,
    /// The ref of the base, which is kept up to date inside.
    base: String,
    /// `None` if nothing is to come back.
    branch: Option<String>,
    tenant: String,
    /// The kind of agent whose settings go into the private home.
    agent: Option<String>,
    mounts: Mounts,
    /// Patterns for those of the supervisor's variables that pass.
    variables: Vec<String>,
    hosts: Vec<HostRule>,
    first_port: u16,
    /// Where to say why, if the sandbox cannot be made.
    failure_file: Option<PathBuf>,
}

impl Plan {
    fn needs(&self) -> Result<Needs> {
        self.agent.as_ref().map_or(Ok(Needs::default()), |kind| Ok(agent::named(kind)?.needs()))
    }

    fn ports(&self) -> PortBlock {
        PortBlock { first: self.first_port }
    }
}

/// That bubblewrap is missing or may not work here. A process tries it once.
pub fn lack() -> Option<Problem> {
    static PROBED: OnceLock<Result<(), String>> = OnceLock::new();
    PROBED.get_or_init(probe).clone().err().map(|why| problem(&why))
}

fn problem(why: &str) -> Problem {
    let message = format!("the strict sandbox cannot be made: {why}");
    Problem::new(Part::Program.of(BWRAP), Cause::NoSandbox, message)
}

fn find_bwrap() -> Result<PathBuf, String> {
    env::which(BWRAP).ok_or(format!("{BWRAP} is not on the dispatcher's PATH"))
}

fn probe() -> Result<(), String> {
    let mut command = Command::new(find_bwrap()?);
    command.args(["--ro-bind", "/", "/"]).args(ISOLATION).args(["/bin/sh", "-c", ""]);
    let (end, output) =
        Job::new(command, PROBE_TIMEOUT).tail().map_err(|error| error.to_string())?;
    if end.is_success() {
        return Ok(());
    }
    Err(format!("{BWRAP} {end}: {}", text::one_line(output.trim())))
}

impl Spawner<'_> {
    pub fn is_strict(&self, repo_key: &str) -> bool {
        self.config.of(repo_key).worker.sandbox == SandboxLevel::Strict
    }

    /// Why the repository's agents cannot have the sandbox that they must have, if they cannot.
    pub fn lack_of_sandbox(&self, repo_key: &str) -> Option<Problem> {
        self.is_strict(repo_key).then(lack).flatten()
    }

    /// The words that start `program` under a supervisor, whose plan this adds to the environment.
    pub(super) fn supervised(
        &self,
        place: Workplace,
        tenant: Tenant,
        environment: &mut Environment,
        program: &Path,
        failure_file: Option<&Path>,
    ) -> Result<Vec<String>> {
        let Workplace { repo, checkout, .. } = place;
        environment.withhold_forge_tokens(self.config);
        // The supervisor runs the user's git, and the private home is where theirs is.
        environment.set("HOME", env::home());
        let mut plan = Plan {
            bwrap: find_bwrap().map_err(|why| problem(&why))?,
            state: self.config.state.clone(),
            is_simulated: self.ports.log.simulated,
            item: place.item_id,
            repo_key: repo.key.clone(),
            clone: repo.path.clone(),
            worktree: checkout.path.clone(),
            base: self.ports.git(repo).upstream(self.config.base(repo).0),
            branch: None,
            tenant: "commands".into(),
            agent: None,
            mounts: self.mounts(place, tenant, environment, program),
            variables: variables::passed(self.config, &repo.key, tenant),
            hosts: [HostRule::registries(), self.config.sandbox.allow_hosts.clone()].concat(),
            first_port: self.port_block(&checkout.path)?.first,
            failure_file: failure_file.map(PathBuf::from),
        };
        if let Tenant::Agent { spec, access, .. } = tenant {
            plan.tenant = agent::tenant_name(&spec.kind, access);
            plan.agent = Some(spec.kind.clone());
            plan.branch = (access == Access::Write).then(|| checkout.branch.clone());
        }
        environment.set(SANDBOX_PLAN, serde_json::to_string(&plan)?);
        let supervisor = env::sibling("ra-build")?.display().to_string();
        Ok(vec![
            supervisor,
            "confine".into(),
            plan.tenant,
            "--".into(),
            program.display().to_string(),
        ])
    }
}
