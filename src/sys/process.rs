//! Finds, signals and reaps processes.
//!
//! A process is known by its pid and its start time, so that a reused pid is never taken for ours.
//! No signal goes to init or to our own process group.

use std::collections::HashSet;
use std::convert::Infallible;
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::{Child, Command};
use std::sync::LazyLock;
use std::time::{Duration, SystemTime};
use std::{fs, io, iter};

use nix::errno::Errno;
use nix::sys::signal::{SigHandler, Signal, kill};
use nix::sys::wait::{WaitPidFlag, WaitStatus, waitpid};
use nix::unistd::{self, Pid};
use serde::{Deserialize, Serialize};

use super::wait;

/// How long a process has to obey TERM, and then KILL.
const GRACE: Duration = Duration::from_secs(5);

/// How often KILL is sent. Each round catches what was started during the one before.
const KILL_ROUNDS: usize = 8;

/// The unit of start times in `/proc`.
const TICKS_PER_SECOND: f64 = 100.0;

/// Start times count from boot, so they mean nothing after another.
static BOOT: LazyLock<u32> = LazyLock::new(|| {
    let id = fs::read_to_string("/proc/sys/kernel/random/boot_id").unwrap_or_default();
    id.get(..8).and_then(|hex| u32::from_str_radix(hex, 16).ok()).unwrap_or(0)
});

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Process {
    pub pid: i32,
    pub start: u64,
    boot: u32,
}

/// What `/proc/PID/stat` says of a process.
struct Stat {
    process: Process,
    ended: bool,
    parent: i32,
    group: i32,
    session: i32,
}

fn stat(pid: i32) -> Option<Stat> {
    let bytes = fs::read(format!("/proc/{pid}/stat")).ok()?;
    let text = String::from_utf8_lossy(&bytes);
    // The fields follow the program's name, which is in brackets and may hold anything.
    let fields: Vec<&str> = text.rsplit_once(") ")?.1.split(' ').collect();
    let number = |index: usize| fields.get(index)?.parse().ok();
    Some(Stat {
        process: Process { pid, start: fields.get(19)?.parse().ok()?, boot: *BOOT },
        ended: matches!(fields[0], "Z" | "X"),
        parent: number(1)?,
        group: number(2)?,
        session: number(3)?,
    })
}

impl Stat {
    fn is_in_our_group(&self) -> bool {
        self.group == unistd::getpgrp().as_raw()
    }
}

fn living() -> io::Result<Vec<Stat>> {
    let pids =
        fs::read_dir("/proc")?.filter_map(|entry| entry.ok()?.file_name().to_str()?.parse().ok());
    Ok(pids.filter_map(stat).filter(|stat| !stat.ended).collect())
}

impl Process {
    /// Whatever has this pid now, even if it has ended and waits to be reaped.
    pub fn of(pid: u32) -> io::Result<Process> {
        let found = stat(pid as i32).map(|stat| stat.process);
        found.ok_or_else(|| io::Error::other(format!("process {pid} is not in /proc")))
    }

    pub fn is_from_earlier_boot(self) -> bool {
        self.boot != *BOOT
    }

    pub fn is_alive(self) -> bool {
        stat(self.pid).is_some_and(|now| now.process == self && !now.ended)
    }

    /// Signals the process if it is still the one we knew, and is not init or in our own group.
    pub fn signal(self, signal: Signal) -> io::Result<()> {
        let may_signal = |now: Stat| now.process == self && !now.is_in_our_group();
        if self.pid <= 1 || !stat(self.pid).is_some_and(may_signal) {
            return Ok(());
        }
        match kill(Pid::from_raw(self.pid), signal) {
            // One that we may not signal shows as a survivor.
            Ok(()) | Err(Errno::ESRCH | Errno::EPERM) => Ok(()),
            Err(error) => Err(error.into()),
        }
    }

    pub fn name(self) -> String {
        fs::read_to_string(format!("/proc/{}/comm", self.pid)).unwrap_or_default().trim().into()
    }

    /// Whether it was started with this `NAME=value`.
    pub fn carries(self, mark: &str) -> bool {
        self.environment().split(|&byte| byte == 0).any(|entry| entry == mark.as_bytes())
    }

    /// The value that it was started with, if that can be read and is not empty.
    pub fn variable(self, name: &str) -> Option<String> {
        let environment = self.environment();
        let prefix = format!("{name}=");
        let mut entries = environment.split(|&byte| byte == 0);
        let value = entries.find_map(|entry| entry.strip_prefix(prefix.as_bytes()))?;
        (!value.is_empty()).then(|| String::from_utf8_lossy(value).into())
    }

    fn environment(self) -> Vec<u8> {
        fs::read(format!("/proc/{}/environ", self.pid)).unwrap_or_default()
    }
}

/// Processes whose working folder, or one of whose open files, is under `folder`.
pub fn working_in(folder: &Path) -> io::Result<Vec<Process>> {
    let folder = folder.canonicalize()?;
    let inside = |link: &Path| fs::read_link(link).is_ok_and(|path| path.starts_with(&folder));
    let works_there = |process: &Process| {
        let own = Path::new("/proc").join(process.pid.to_string());
        let mut open = fs::read_dir(own.join("fd")).into_iter().flatten().flatten();
        inside(&own.join("cwd")) || open.any(|file| inside(&file.path()))
    };
    Ok(living()?.into_iter().map(|stat| stat.process).filter(works_there).collect())
}

/// The living processes that had started by then, or within a second of it.
pub fn started_by(then: SystemTime) -> io::Result<Vec<Process>> {
    let uptime = fs::read_to_string("/proc/uptime")?;
    let uptime = uptime.split(' ').next().unwrap_or_default();
    let uptime: f64 = uptime.parse().map_err(io::Error::other)?;
    let ago = then.elapsed().unwrap_or_default().as_secs_f64();
    let latest = (uptime - ago + 1.0) * TICKS_PER_SECOND;
    let processes = living()?.into_iter().map(|stat| stat.process);
    Ok(processes.filter(|process| process.start as f64 <= latest).collect())
}

/// Some processes and all that they started.
#[derive(Default)]
pub struct ProcessSet {
    pub roots: Vec<Process>,
    /// A `NAME=value` that every member inherited, which finds those whose parents have gone.
    pub mark: Option<String>,
    /// A root whose descendants are members, while it is not.
    pub spared: Option<Process>,
}

pub struct Ending {
    /// TERM was not enough, so KILL was sent.
    pub escalated: bool,
    pub survivors: Vec<Process>,
}

impl ProcessSet {
    fn is_root(&self, process: Process) -> bool {
        self.roots.contains(&process)
            || self.spared == Some(process)
            || self.mark.as_ref().is_some_and(|mark| process.carries(mark))
    }

    /// The living roots, their descendants, and all in the sessions that any of these lead.
    pub fn members(&self) -> io::Result<Vec<Process>> {
        let (mut found, mut rest): (Vec<_>, Vec<_>) =
            living()?.into_iter().partition(|stat| self.is_root(stat.process));
        loop {
            let pids: HashSet<i32> = found.iter().map(|stat| stat.process.pid).collect();
            let belongs =
                |stat: &mut Stat| pids.contains(&stat.parent) || pids.contains(&stat.session);
            let next: Vec<Stat> = rest.extract_if(.., belongs).collect();
            if next.is_empty() {
                break;
            }
            found.extend(next);
        }
        found.retain(|stat| Some(stat.process) != self.spared && !stat.is_in_our_group());
        Ok(found.into_iter().map(|stat| stat.process).collect())
    }

    /// Sends TERM, then KILL to whatever is left, and looks whether all are gone.
    pub fn end(mut self) -> io::Result<Ending> {
        let mut escalated = false;
        let signals = iter::once(Signal::SIGTERM).chain([Signal::SIGKILL; KILL_ROUNDS]);
        for signal in signals {
            // Every member becomes a root, so that it is still found once its parent has gone.
            self.roots = self.members()?;
            if self.roots.is_empty() {
                return Ok(Ending { escalated, survivors: Vec::new() });
            }
            escalated = signal == Signal::SIGKILL;
            for member in &self.roots {
                member.signal(signal)?;
            }
            let have_ended = wait_for_all(&self.roots);
            if escalated && !have_ended {
                break;
            }
        }
        Ok(Ending { escalated, survivors: self.members()? })
    }
}

/// Says whether they all ended within `GRACE`.
fn wait_for_all(processes: &[Process]) -> bool {
    let Ok(ended) = wait::until(GRACE, || {
        let any_alive = processes.iter().any(|process| process.is_alive());
        Ok::<_, Infallible>(if any_alive { None } else { Some(()) })
    });
    ended.is_some()
}

/// Makes orphans among our descendants our children, so that none escapes a `ProcessSet`.
pub fn adopt_orphans() -> io::Result<()> {
    Ok(nix::sys::prctl::set_child_subreaper(true)?)
}

/// Reaps every child that has ended. If `wanted` is among them, gives its exit code as `Ok`, or the
/// signal that killed it as `Err`.
pub fn reap(wanted: Process) -> Option<Result<i32, i32>> {
    let mut ending = None;
    loop {
        let (pid, how) = match waitpid(None, Some(WaitPidFlag::WNOHANG)) {
            Ok(WaitStatus::Exited(pid, code)) => (pid, Ok(code)),
            Ok(WaitStatus::Signaled(pid, signal, _)) => (pid, Err(signal as i32)),
            _ => return ending,
        };
        if pid.as_raw() == wanted.pid {
            ending = Some(how);
        }
    }
}

/// Gives the program a session of its own: no terminal to ask on, and no share in our Ctrl-C.
pub fn detach(command: &mut Command) -> &mut Command {
    let start_session = || {
        unistd::setsid()?;
        Ok(())
    };
    // SAFETY: between fork and exec this makes one system call.
    unsafe { command.pre_exec(start_session) }
}

/// Has the kernel send the program TERM if we die first.
pub fn tether(command: &mut Command) -> &mut Command {
    // SAFETY: between fork and exec this makes one system call.
    unsafe { command.pre_exec(|| Ok(nix::sys::prctl::set_pdeathsig(Signal::SIGTERM)?)) }
}

/// Has the program begin with these signals ignored, or else with their default actions.
pub fn ignoring(command: &mut Command, signals: &'static [Signal], is_ignored: bool) {
    let action = if is_ignored { SigHandler::SigIgn } else { SigHandler::SigDfl };
    let set_actions = move || {
        for &signal in signals {
            // SAFETY: no handler is installed.
            unsafe { nix::sys::signal::signal(signal, action) }?;
        }
        Ok(())
    };
    // SAFETY: between fork and exec this makes only those system calls.
    unsafe { command.pre_exec(set_actions) };
}

/// Asks a child of ours that has not been reaped to end. It may be in our own group.
pub fn ask_to_end(child: &Child) -> io::Result<()> {
    Ok(kill(Pid::from_raw(child.id() as i32), Signal::SIGTERM)?)
}

/// Dies of this signal, so that our parent learns what killed the program that we stood for.
pub fn die_of(number: i32) -> io::Result<()> {
    nix::sys::prctl::set_dumpable(false)?;
    // SAFETY: no handler is installed, and raising a signal touches no memory.
    unsafe {
        nix::libc::signal(number, nix::libc::SIG_DFL);
        nix::libc::raise(number);
    }
    Ok(())
}

/// Keeps the user's other processes from taking this one over. A program that it starts is as usual.
pub fn forbid_tracing() -> io::Result<()> {
    Ok(nix::sys::prctl::set_dumpable(false)?)
}

/// As process 1 of a namespace of our own, asks all others there to end, and waits for that. The
/// kernel kills those that are left when we exit.
pub fn end_namespace() -> io::Result<()> {
    if std::process::id() != 1 {
        return Err(io::Error::other("this is not process 1 of a sandbox"));
    }
    match kill(Pid::from_raw(-1), Signal::SIGTERM) {
        Ok(()) | Err(Errno::ESRCH) => {}
        Err(error) => return Err(error.into()),
    }
    wait::until(GRACE / 2, || {
        loop {
            match waitpid(None, Some(WaitPidFlag::WNOHANG)) {
                Ok(WaitStatus::StillAlive) => return Ok(None),
                Ok(_) => {}
                Err(Errno::ECHILD) => return Ok(Some(())),
                Err(error) => return Err(error),
            }
        }
    })?;
    Ok(())
}
