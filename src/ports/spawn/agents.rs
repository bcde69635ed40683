//! Finds an agent's program and starts it, in a terminal or headless. The agent's adapter gives the
//! arguments; the environment and the confinement are the same for every kind.

use std::io;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Duration;

use anyhow::{Context, Result, anyhow};

use super::environment::Environment;
use super::strict::Tenant;
use super::{Finished, Launch, Output, Spawner, Workplace};
use crate::config::AgentSpec;
use crate::model::build::Role;
use crate::model::names::Named;
use crate::model::secrets::Secrets;
use crate::model::text;
use crate::model::trouble::Cause;
use crate::ports::agent::headless::{CallResult, Failure, Reader};
use crate::ports::agent::{self, Access, Agent, Request};
use crate::ports::git::sandbox::SandboxDir;
use crate::store::sessions::Session;
use crate::sys::files;
use crate::sys::job::Job;

const VERSION_TIMEOUT: Duration = Duration::from_secs(20);

/// How a call with nobody there begins.
#[derive(Clone, Copy)]
pub struct Opening<'a> {
    /// A new UUID.
    pub conversation: &'a str,
    pub prompt: &'a str,
}

impl Spawner<'_> {
    /// The agent's program, as the environment that it would run in finds it, or else advice for
    /// the user. Without a repository, the general settings count.
    pub fn locate_agent(
        &self,
        repo_key: Option<&str>,
        spec: &AgentSpec,
    ) -> Result<PathBuf, String> {
        let settings = repo_key.map_or(&self.config.usual, |key| self.config.of(key));
        let mut environment = Environment::for_repo(self.config, settings);
        environment.add(&spec.section.env);
        locate(spec, &environment)
    }

    /// What must be kept out of anything that this agent says.
    pub fn secrets_of(&self, repo_key: &str, spec: &AgentSpec) -> Secrets {
        let mut environment = Environment::for_repo(self.config, self.config.of(repo_key));
        environment.add(&spec.section.env);
        let mut secrets = self.ports.log.secrets.borrow().clone();
        environment.add_secrets_to(&mut secrets);
        secrets
    }

    /// The first line of its `--version`. A command of the user's own could start its work if it
    /// were run, so for that this gives its path.
    pub fn agent_version(&self, spec: &AgentSpec) -> Result<String> {
        let program = self.locate_agent(None, spec).map_err(|advice| anyhow!(advice))?;
        let path = program.display().to_string();
        if agent::kind_of(spec).program().is_none() {
            return Ok(path);
        }
        let mut command = Command::new(program);
        command.arg("--version");
        let output = Job::new(command, VERSION_TIMEOUT).output()?.checked(&path)?;
        Ok(text::one_line(output.text().lines().next().unwrap_or_default()))
    }

    /// Asks for its version where it would work. `None` if it is a command of the user's own, or is
    /// missing.
    pub fn run_version(&self, place: Workplace, spec: &AgentSpec) -> Result<Option<Finished>> {
        let mut environment = self.environment_at(place)?;
        environment.add(&spec.section.env);
        let (Some(_), Ok(program)) = (agent::kind_of(spec).program(), locate(spec, &environment))
        else {
            return Ok(None);
        };
        let tenant = Tenant::Agent { spec, access: Access::ReadOnly, files: &[] };
        self.run_confined(place, None, tenant, environment, &program, |mut command| {
            command.arg("--version");
            let (end, output) = Job::new(command, VERSION_TIMEOUT).tail()?;
            Ok(Some(Finished { end, output }))
        })
    }

    /// Writes the session's prompt file, and gives the launch of its agent in a terminal.
    pub fn interactive_launch(
        &self,
        place: Workplace,
        session: &Session,
        role: Role,
        prompt: &str,
    ) -> Result<Launch> {
        let settings = self.config.of(&place.repo.key);
        let spec = self.config.agent(&session.agent, settings);
        let kind = agent::named(&spec.kind)?;
        let prompt_file = self.config.state.session(&session.id).prompt();
        files::replace(&prompt_file, prompt)?;
        let mut environment = self.agent_environment(place, &spec, role, &prompt_file)?;
        let invocation = kind.interactive(&Request {
            spec: &spec,
            conversation: &session.conversation,
            is_resumed: session.conversation != session.id,
            name: &conversation_name(place),
            permission_mode: settings.worker.permission_mode,
            prompt,
            prompt_file: &prompt_file,
            worktree: &place.checkout.path,
            is_confined: self.is_strict(&place.repo.key),
        })?;
        let program = locate(&spec, &environment).map_err(|advice| anyhow!(advice))?;

        let mut argv = vec![program.display().to_string()];
        if self.is_strict(&place.repo.key) {
            let files = &[&invocation.files[..], std::slice::from_ref(&prompt_file)].concat();
            let tenant = Tenant::Agent { spec: &spec, access: Access::Write, files };
            argv = self.supervised(place, tenant, &mut environment, &program, None)?;
        } else {
            forget_private_home(place, &spec)?;
        }
        argv.splice(..0, invocation.client);
        argv.extend(spec.arguments);
        argv.extend(invocation.arguments);
        let mut launch = self.new_launch(session, argv, environment);
        launch.input = invocation.reads_prompt.then_some(prompt_file);
        launch.is_full_screen = kind.has_signals();
        launch.folder = place.checkout.path.clone();
        self.limit_to_level(launch, place.repo)
    }

    /// Runs an agent to its end, confined and with nobody there, in a new conversation. A failure
    /// of the agent, even a missing program, is in the result; an error is a failure of ours.
    pub fn call_agent(
        &self,
        place: Workplace,
        session_id: &str,
        role: Role,
        spec: &AgentSpec,
        Opening { conversation, prompt }: Opening,
        show: &mut dyn FnMut(Output) -> io::Result<()>,
    ) -> Result<CallResult> {
        let kind = agent::named(&spec.kind)?;
        let settings = self.config.of(&place.repo.key);
        let folder = self.config.state.session(session_id);
        let prompt_file = folder.0.join(format!("{role}-{}.md", &conversation[..8]));
        files::replace(&prompt_file, prompt)?;
        let environment = self.agent_environment(place, spec, role, &prompt_file)?;
        let program = match locate(spec, &environment) {
            Ok(program) => program,
            Err(advice) => return Ok(missing_program(advice)),
        };
        let request = Request {
            spec,
            conversation,
            is_resumed: false,
            name: &conversation_name(place),
            permission_mode: settings.worker.permission_mode,
            prompt,
            prompt_file: &prompt_file,
            worktree: &place.checkout.path,
            is_confined: self.is_strict(&place.repo.key),
        };
        if !request.is_confined {
            forget_private_home(place, spec)?;
        }
        let invocation = kind.headless(&request, access_of(role))?;
        let input = if invocation.reads_prompt { kind.escaped(prompt) } else { String::new() };

        let files = &[&invocation.files[..], std::slice::from_ref(&prompt_file)].concat();
        let tenant = Tenant::Agent { spec, access: access_of(role), files };
        self.run_confined(place, Some(session_id), tenant, environment, &program, |mut command| {
            command.args(&spec.arguments).args(&invocation.arguments);
            let command = behind(&invocation.client, command);
            let job = Job {
                input: input.as_bytes(),
                idle_timeout: *settings.build.idle_timeout_seconds,
                ..Job::new(command, *settings.build.timeout_seconds)
            };
            run_headless(kind, job, show).with_context(|| format!("cannot run {}", spec.name))
        })
    }

    fn agent_environment(
        &self,
        place: Workplace,
        spec: &AgentSpec,
        role: Role,
        prompt_file: &Path,
    ) -> Result<Environment> {
        let mut environment = self.environment_at(place)?;
        environment.add(&spec.section.env);
        environment.set("RA_PROMPT_FILE", prompt_file);
        environment.set("RA_ROLE", role.name());
        Ok(environment)
    }
}

fn locate(spec: &AgentSpec, environment: &Environment) -> Result<PathBuf, String> {
    environment.which(&spec.program).ok_or_else(|| {
        format!(
            "the agent's program, {}, is not on the dispatcher's PATH; install it, or give its \
             whole path in the config",
            spec.program
        )
    })
}

/// Its signals and its usage are looked for there for as long as that exists.
fn forget_private_home(place: Workplace, spec: &AgentSpec) -> Result<()> {
    let tenant = agent::tenant_name(agent::program_kind(spec), Access::Write);
    Ok(files::remove_stubborn(&SandboxDir::of(&place.checkout.path)?.tenancy(&tenant).home())?)
}

/// The command as the last arguments of `client`, if there is one, which gets its surroundings.
fn behind(client: &[String], command: Command) -> Command {
    let Some((program, arguments)) = client.split_first() else { return command };
    let mut outer = Command::new(program);
    outer.args(arguments).arg(command.get_program()).args(command.get_args());
    outer.env_clear().envs(command.get_envs().filter_map(|(name, value)| Some((name, value?))));
    if let Some(folder) = command.get_current_dir() {
        outer.current_dir(folder);
    }
    outer
}

fn conversation_name(place: Workplace) -> String {
    format!("ra-{}#{}", place.repo.key, place.reference)
}

fn access_of(role: Role) -> Access {
    if matches!(role, Role::Review | Role::Design) { Access::ReadOnly } else { Access::Write }
}

fn missing_program(advice: String) -> CallResult {
    let failure = Failure { cause: Cause::MissingBinary, message: advice, resets_at: None };
    CallResult { failure: Some(failure), ..CallResult::default() }
}

fn run_headless(
    kind: &dyn Agent,
    job: Job,
    show: &mut dyn FnMut(Output) -> io::Result<()>,
) -> io::Result<CallResult> {
    let mut reader = Reader::new(kind, show);
    let end = job.stream(&mut |stream, bytes| reader.read(stream, bytes))?;
    reader.finish(end)
}
