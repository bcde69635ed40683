//! Process 1 of the strict sandbox. It starts the program, and does for the supervisor what can only
//! be done from inside.
//!
//! It is as confined as the program, and is trusted no more. So it is never given a socket of the
//! outside network: it listens inside, and hands those sockets out before the program starts.

use std::ffi::OsString;
use std::net::{Ipv4Addr, SocketAddr, TcpListener, TcpStream};
use std::os::fd::{AsFd, OwnedFd};
use std::process::{Child, Command, Stdio};

use anyhow::{Context, Result, bail};
use nix::poll::PollFlags;
use serde::{Deserialize, Serialize};

use crate::sys::channel::Channel;
use crate::sys::process::{self, Process};
use crate::sys::signals::{Signal, Signals};
use crate::sys::tunnel;
use crate::sys::workers::Workers;

/// These would make bwrap kill all that is inside without warning, so only the program heeds them.
pub(super) const MEANT_FOR_PROGRAM: &[Signal] =
    &[Signal::SIGINT, Signal::SIGTERM, Signal::SIGHUP, Signal::SIGQUIT];

const PROXY_VARIABLES: [&str; 4] = ["HTTPS_PROXY", "https_proxy", "HTTP_PROXY", "http_proxy"];
const NO_PROXY: &str = "localhost,127.0.0.1,::1";

#[derive(Serialize, Deserialize)]
pub(super) enum Order {
    /// It comes first, with the program's stderr.
    Start {
        forwarded: Vec<SocketAddr>,
    },
    /// It comes with one end of a connection from outside to this port.
    Visit(u16),
    /// Programs with their arguments, to be run until one fails.
    Run(Vec<Vec<String>>),
    Stop,
}

#[derive(Serialize, Deserialize)]
pub(super) enum News {
    /// It comes with a listener: one for each forwarded address, and then the proxy's.
    Listening,
    Started,
    Exited(i32),
    Killed(i32),
}

/// `descriptor` is its end of the channel to the supervisor.
pub fn init(descriptor: i32, command: &[OsString]) -> Result<()> {
    process::forbid_tracing()?;
    let channel = Channel::inherited(descriptor)?;
    let signals = Signals::catch(&[Signal::SIGCHLD])?;
    let child = start(&channel, command)?;
    channel.send(&News::Started, None)?;
    let ending = attend(&channel, &signals, &child)?;
    channel.send(&ending, None)?;
    Ok(process::end_namespace()?)
}

fn start(channel: &Channel, command: &[OsString]) -> Result<Child> {
    let Some((Order::Start { forwarded }, Some(stderr))) = channel.receive()? else {
        bail!("only a supervisor runs this");
    };
    let listen = |address: SocketAddr| {
        let listener = TcpListener::bind(address)
            .with_context(|| format!("{address} of allow_hosts cannot be forwarded"))?;
        channel.send(&News::Listening, Some(listener.as_fd()))?;
        anyhow::Ok(listener.local_addr()?)
    };
    for address in forwarded {
        listen(address)?;
    }
    let proxy = format!("http://{}", listen((Ipv4Addr::LOCALHOST, 0).into())?);

    let (program, arguments) = command.split_first().context("there is no program to run")?;
    let mut command = Command::new(program);
    command.args(arguments).stderr(stderr);
    command.envs(PROXY_VARIABLES.map(|name| (name, &proxy)));
    command.envs([("NO_PROXY", NO_PROXY), ("no_proxy", NO_PROXY), ("NODE_USE_ENV_PROXY", "1")]);
    process::ignoring(&mut command, MEANT_FOR_PROGRAM, false);
    command.spawn().with_context(|| {
        format!(
            "{} cannot be started inside; add what it needs to read under [sandbox]",
            program.display()
        )
    })
}

fn attend(channel: &Channel, signals: &Signals, child: &Child) -> Result<News> {
    let program = Process::of(child.id())?;
    let mut workers = Workers::default();
    loop {
        workers.count();
        match process::reap(program) {
            Some(Ok(code)) => return Ok(News::Exited(code)),
            Some(Err(signal)) => return Ok(News::Killed(signal)),
            None => {}
        }
        if !signals.sleep(&[(channel.as_fd(), PollFlags::POLLIN)], None)?[0] {
            continue;
        }
        match channel.receive()?.context("the supervisor has gone")? {
            (Order::Visit(port), Some(visitor)) => workers.start(|| admit(port, visitor))?,
            (Order::Run(commands), _) => workers.start(|| run_in_turn(&commands))?,
            (Order::Stop, _) => process::ask_to_end(child)?,
            (Order::Start { .. } | Order::Visit(_), _) => {}
        }
    }
}

/// If nothing listens there, the visitor finds its connection closed.
fn admit(port: u16, visitor: OwnedFd) {
    let addresses =
        [SocketAddr::from(([127, 0, 0, 1], port)), ([0, 0, 0, 0, 0, 0, 0, 1], port).into()];
    let _ = TcpStream::connect(&addresses[..]).and_then(|server| tunnel::join(visitor, server));
}

/// If one fails, what is inside only stays as old as it was.
fn run_in_turn(commands: &[Vec<String>]) {
    for (program, arguments) in commands.iter().filter_map(|words| words.split_first()) {
        let mut command = Command::new(program);
        command.args(arguments).stdin(Stdio::null()).stdout(Stdio::null()).stderr(Stdio::null());
        if !command.status().is_ok_and(|status| status.success()) {
            return;
        }
    }
}
