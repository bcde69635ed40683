//! Stands for one program in the strict sandbox: it makes the sandbox, serves its network, brings
//! its commits back, and ends as the program did.
//!
//! It holds the tenant's lock throughout, and all that is inside dies with it.

use std::ffi::OsString;
use std::io::{self, Read};
use std::net::{Ipv4Addr, SocketAddr, TcpListener, TcpStream};
use std::os::fd::AsFd;
use std::os::unix::net::UnixStream;
use std::process::{Child, Command};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, anyhow};
use nix::poll::PollFlags;

use super::init::{MEANT_FOR_PROGRAM, News, Order};
use super::mounts::Content;
use super::proxy::{self, Proxy};
use super::{BWRAP, ISOLATION, Plan, home, variables};
use crate::audit::{Component, Log, Record};
use crate::model::hosts::{HostRule, Target};
use crate::model::repo::Repo;
use crate::model::text;
use crate::ports::agent;
use crate::ports::git::Git;
use crate::ports::git::sandbox::SandboxDir;
use crate::ports::spawn::environment::SANDBOX_PLAN;
use crate::sys::channel::Channel;
use crate::sys::lock::Lock;
use crate::sys::signals::{Signal, Signals};
use crate::sys::workers::Workers;
use crate::sys::{env, files, process, tunnel};

/// Where our own binary is, inside.
const INIT: &str = "/run/robot-army/ra-build";
const EXCHANGE_EVERY: Duration = Duration::from_secs(2);
/// Whoever stops us has most often told the program too, and some take a second TERM for a KILL.
const PASS_STOP_ON_AFTER: Duration = Duration::from_secs(1);
const KILL_AFTER: Duration = Duration::from_secs(5);
/// Further ones wait until one of these has ended.
const MOST_CONNECTIONS: usize = 256;

/// What a connection to a listener is for.
enum Service {
    Proxy,
    /// From inside, to this port of the machine.
    Forward(Target),
    /// From outside, to this port of the item's.
    Visit(u16),
}

struct Supervisor<'a> {
    plan: &'a Plan,
    git: &'a Git,
    folder: &'a SandboxDir,
    log: &'a Log,
    bwrap: Child,
    channel: Channel,
    listeners: Vec<(TcpListener, Service)>,
    workers: Workers,
    /// What has been run inside to bring the base up to date.
    base_offered: Option<Vec<String>>,
    /// The last failure to exchange commits that was logged.
    complaint: Option<String>,
}

/// Gives the program's exit code, or dies of the signal that killed it.
pub fn supervise(command: &[OsString]) -> Result<u8> {
    let plan = env::var(SANDBOX_PLAN).context("robot-army starts sandboxes, not people")?;
    let mut plan: Plan = serde_json::from_str(&plan)?;
    let ending = add_models_hosts(&mut plan).and_then(|()| run(&plan, command));
    if let (Err(error), Some(file)) = (&ending, &plan.failure_file) {
        files::replace(file, format!("{error:#}"))?;
    }
    match ending? {
        News::Exited(code) => Ok(code as u8),
        News::Killed(signal) => process::die_of(signal).map(|()| 1).map_err(Into::into),
        News::Listening | News::Started => Ok(1),
    }
}

/// Our variables are those that the agent would have outside, so they lead to its settings.
fn add_models_hosts(plan: &mut Plan) -> Result<()> {
    let Some(kind) = &plan.agent else { return Ok(()) };
    let kind = agent::named(kind)?;
    let mut urls = kind.endpoints_in_settings()?;
    urls.extend(kind.needs().endpoints.iter().filter_map(|name| env::var(name)));
    plan.hosts.extend(urls.iter().filter_map(|url| Target::of_url(url)).map(|it| it.rule()));
    plan.hosts.extend(HostRule::all_of(kind.needs().hosts));
    Ok(())
}

fn run(plan: &Plan, command: &[OsString]) -> Result<News> {
    let mut log = Log::new(plan.state.logs(), Component::Daemon);
    log.simulated = plan.is_simulated;
    log.item = plan.item;
    let repo = Repo { key: plan.repo_key.clone(), path: plan.clone.clone(), ..Repo::default() };
    let git = Git::without_config(&repo, &plan.state, log.clone()).within(&plan.worktree);
    let folder = SandboxDir::of(&plan.worktree)?;
    let _lock = Lock::take(&folder.tenancy(&plan.tenant).lock())?;
    let signals = Signals::catch(MEANT_FOR_PROGRAM)?;

    let mut supervisor = Supervisor::start(plan, &git, &folder, &log, command)
        .context("the strict sandbox cannot be made")?;
    let ending = supervisor.attend(&signals)?;
    drop(supervisor);
    // Whoever has started us takes them again, and meets the failure if it lasts.
    if plan.branch.is_some()
        && let Err(error) = git.take_last_from_sandbox()
    {
        log.error(Record::new("sandbox.import"), &error)?;
    }
    Ok(ending)
}

/// The command for bwrap, but for what it is to run.
fn sandbox_command(plan: &Plan, git: &Git, folder: &SandboxDir) -> Result<Command> {
    let tenancy = folder.tenancy(&plan.tenant);
    let private = git.make_private(&plan.tenant, plan.branch.as_deref())?;
    let mut mounts = plan.mounts.clone();
    mounts.add(private.place, Content::Write(tenancy.repository()));
    for (from, place) in private.borrowed {
        mounts.add(place, Content::Read(from));
    }
    // Git outside goes by this file.
    let link = plan.worktree.canonicalize()?.join(".git");
    mounts.add(link.clone(), Content::Read(link));
    mounts.add(INIT, Content::Read(env::sibling("ra-build")?));
    home::prepare(plan, &mounts, &tenancy.home())?;

    let mut bwrap = Command::new(&plan.bwrap);
    bwrap.args(ISOLATION);
    mounts.add_to(&mut bwrap, &tenancy.home());
    bwrap.arg("--chdir").arg(&plan.worktree);
    // Its own environment can be read from inside.
    bwrap.env_clear().envs(variables::matching(&plan.variables));
    bwrap.envs(plan.needs()?.marks.iter().copied());
    process::ignoring(&mut bwrap, MEANT_FOR_PROGRAM, true);
    Ok(bwrap)
}

/// Each port of this machine that is allowed, under its address inside.
fn forwarded(hosts: &[HostRule]) -> Vec<(SocketAddr, Target)> {
    let mut all: Vec<(SocketAddr, Target)> = Vec::new();
    for target in hosts.iter().filter_map(HostRule::forwarded) {
        let host = target.host.parse().unwrap_or(Ipv4Addr::LOCALHOST.into());
        let address = SocketAddr::new(host, target.port);
        if !all.iter().any(|(known, _)| *known == address) {
            all.push((address, target));
        }
    }
    all
}

impl<'a> Supervisor<'a> {
    /// Returns once the program runs.
    fn start(
        plan: &'a Plan,
        git: &'a Git,
        folder: &'a SandboxDir,
        log: &'a Log,
        command: &[OsString],
    ) -> Result<Supervisor<'a>> {
        let base_offered = git.offer_ref(&plan.base)?;
        let (channel, inner_end) = Channel::pair()?;
        let (mut complaints, stderr) = io::pipe()?;
        let mut bwrap = sandbox_command(plan, git, folder)?;
        let descriptor = inner_end.pass_on_alone()?.to_string();
        bwrap.args(["--", INIT, "init-sandbox", &descriptor, "--"]).args(command).stderr(stderr);
        let child = bwrap.spawn().with_context(|| format!("cannot start {BWRAP}"))?;
        drop((bwrap, inner_end));

        let mut supervisor = Supervisor {
            plan,
            git,
            folder,
            log,
            bwrap: child,
            channel,
            listeners: Vec::new(),
            workers: Workers::default(),
            base_offered,
            complaint: None,
        };
        if supervisor.listen()? {
            return Ok(supervisor);
        }
        let mut words = String::new();
        complaints.read_to_string(&mut words)?;
        Err(anyhow!(
            "{BWRAP} ended with {}: {}",
            supervisor.bwrap.wait()?,
            text::one_line(words.trim())
        ))
    }

    /// Says whether the program has started.
    fn listen(&mut self) -> Result<bool> {
        for port in self.plan.ports().ports() {
            // One that is taken already, as by a step's server, stays that server's.
            if let Ok(listener) = TcpListener::bind((Ipv4Addr::LOCALHOST, port)) {
                self.listeners.push((listener, Service::Visit(port)));
            }
        }
        let (addresses, targets): (_, Vec<_>) = forwarded(&self.plan.hosts).into_iter().unzip();
        self.channel.send(&Order::Start { forwarded: addresses }, Some(io::stderr().as_fd()))?;
        for service in targets.into_iter().map(Service::Forward).chain([Service::Proxy]) {
            let Some((News::Listening, Some(listener))) = self.channel.receive()? else {
                return Ok(false);
            };
            self.listeners.push((listener.into(), service));
        }
        for (listener, _) in &self.listeners {
            listener.set_nonblocking(true)?;
        }
        Ok(matches!(self.channel.receive()?, Some((News::Started, _))))
    }

    /// Serves until all that is inside has gone, and gives how the program ended.
    fn attend(&mut self, signals: &Signals) -> Result<News> {
        let mut ending = News::Killed(Signal::SIGKILL as i32);
        let mut exchanged_at = Instant::now();
        let mut stopped_at: Option<Instant> = None;
        let mut has_passed_stop_on = false;
        loop {
            // INT and QUIT come from its terminal, and so have reached the program too.
            if signals.take(Signal::SIGTERM) | signals.take(Signal::SIGHUP) {
                stopped_at.get_or_insert_with(Instant::now);
            }
            match stopped_at.map(|at| at.elapsed()) {
                Some(time) if time >= PASS_STOP_ON_AFTER + KILL_AFTER => self.bwrap.kill()?,
                Some(time) if time >= PASS_STOP_ON_AFTER && !has_passed_stop_on => {
                    has_passed_stop_on = true;
                    self.channel.send(&Order::Stop, None)?;
                }
                _ => {}
            }
            if exchanged_at.elapsed() >= EXCHANGE_EVERY {
                exchanged_at = Instant::now();
                self.exchange_or_log()?;
            }
            let limit = if stopped_at.is_some() { PASS_STOP_ON_AFTER } else { EXCHANGE_EVERY };
            if !self.serve(signals, limit)? {
                continue;
            }
            match self.channel.receive() {
                Ok(Some((news, _))) => ending = news,
                Ok(None) => break,
                // Our own init sends nothing that cannot be read.
                Err(_) => self.bwrap.kill()?,
            }
        }
        self.bwrap.wait()?;
        Ok(ending)
    }

    /// Sleeps until there is something to do, and takes new connections. Says whether there is news.
    fn serve(&mut self, signals: &Signals, limit: Duration) -> Result<bool> {
        let has_room = self.workers.count() < MOST_CONNECTIONS;
        let listeners = if has_room { &self.listeners[..] } else { &[] };
        let mut watched = vec![(self.channel.as_fd(), PollFlags::POLLIN)];
        watched.extend(listeners.iter().map(|(listener, _)| (listener.as_fd(), PollFlags::POLLIN)));
        let ready = signals.sleep(&watched, Some(limit))?;

        let idle_hosts = self.plan.needs()?.idle_hosts;
        let proxy =
            Proxy { hosts: &self.plan.hosts, idle_hosts, folder: self.folder, log: self.log };
        for ((listener, service), _) in listeners.iter().zip(&ready[1..]).filter(|(_, it)| **it) {
            let Ok((client, _)) = listener.accept() else { continue };
            self.workers.start(|| {
                // The client sees its connection end, and nobody else is concerned.
                let _ = match service {
                    Service::Proxy => proxy.serve(client),
                    Service::Forward(target) => proxy::forward(client, target),
                    Service::Visit(port) => visit(&self.channel, client, *port),
                };
            })?;
        }
        Ok(ready[0])
    }

    /// A failure, such as a lock of the user's git, is tried again at the next turn.
    fn exchange_or_log(&mut self) -> Result<()> {
        let Err(error) = self.exchange() else { return Ok(()) };
        if self.complaint.replace(error.to_string()) != self.complaint {
            self.log.error(Record::new("sandbox.import"), &error)?;
        }
        Ok(())
    }

    fn exchange(&mut self) -> Result<()> {
        if self.plan.branch.is_none() {
            return Ok(());
        }
        self.git.take_from_sandbox()?;
        let mut commands = Vec::new();
        let base = self.git.offer_ref(&self.plan.base)?;
        if base != self.base_offered {
            commands.extend(base.clone());
            self.base_offered = base;
        }
        commands.extend(self.git.offer_branch()?);
        if !commands.is_empty() {
            self.channel.send(&Order::Run(commands), None)?;
        }
        Ok(())
    }
}

/// The inside gets one end of a pair, which can be connected to nothing else.
fn visit(channel: &Channel, client: TcpStream, port: u16) -> Result<()> {
    let (ours, theirs) = UnixStream::pair()?;
    channel.send(&Order::Visit(port), Some(theirs.as_fd()))?;
    drop(theirs);
    Ok(tunnel::join(client, ours)?)
}
