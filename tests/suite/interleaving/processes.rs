//! Letting the machine's processes run until they rest, and stopping them at chosen moments.
//!
//! The programs of `stand-in.sh` wait for the test in a `sleep`. The machine is at rest when each
//! of its processes is such a `sleep`, waits in the merge queue behind a gate that is one, or is
//! blocked above either.

use std::fs;
use std::iter::successors;
use std::os::unix::fs::symlink;
use std::path::PathBuf;

use crate::support::*;

const TRAPS: [&str; 3] = ["stage/trap-gate", "stage/trap-git", "stage/trap-checkout"];
const GLOBAL_ATTRIBUTES: &str = ".config/git/attributes";

/// A moment at which our processes are stopped, once they have passed `skip` like it.
#[derive(Clone, Copy, Debug)]
pub enum Trap {
    /// A gate that is going to pass waits for a later step.
    Gate { skip: usize },
    /// Whoever runs a git command that writes is killed, just before it or just after it.
    KillAtGit { skip: usize },
    /// The power fails at such a moment.
    PowerAtGit { skip: usize },
    /// The power fails while git writes a file of some checkout, with its index locked.
    PowerInCheckout { skip: usize },
}

impl Trap {
    pub fn set(self, m: &Machine) {
        let [gate, git, checkout] = TRAPS;
        match self {
            Trap::Gate { skip } => write(m.path(gate), format!("{skip}\n")),
            Trap::KillAtGit { skip } | Trap::PowerAtGit { skip } => {
                write(m.path(git), format!("{skip}\n"));
                use_as_git(m, "wrapped-git");
            }
            Trap::PowerInCheckout { skip } => {
                write(m.path(checkout), format!("{skip}\n"));
                write(m.home.join(GLOBAL_ATTRIBUTES), "* filter=trap\n");
            }
        }
    }

    fn remove_all(m: &Machine) {
        for trap in TRAPS {
            fs::remove_file(m.path(trap)).ok();
        }
        fs::remove_file(m.home.join(GLOBAL_ATTRIBUTES)).ok();
        use_as_git(m, "real-git");
    }
}

/// The wrapper costs as much as git itself, so it is on `PATH` only while a trap needs it.
fn use_as_git(m: &Machine, program: &str) {
    let draft = m.bin.join("git.new");
    symlink(program, &draft).unwrap();
    fs::rename(draft, m.bin.join("git")).unwrap();
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Role {
    Agent,
    Gate,
    /// Caught in a trap that kills.
    Caught,
}

/// A stand-in that waits for the test.
#[derive(Clone, Debug, PartialEq)]
pub struct Waiter {
    pub role: Role,
    pub sleep: Process,
    pub folder: PathBuf,
    /// The name of its folder, which in a worktree is the item's ref.
    pub item: String,
}

impl Waiter {
    fn of(sleep: Process) -> Option<Waiter> {
        let role = match sleep.arguments().join(" ").as_str() {
            "sleep 9001" => Role::Agent,
            "sleep 9002" => Role::Gate,
            "sleep 9003" => Role::Caught,
            _ => return None,
        };
        let folder = fs::read_link(format!("/proc/{}/cwd", sleep.0)).ok()?;
        let item = folder.file_name().unwrap_or_default().to_string_lossy().into_owned();
        Some(Waiter { role, sleep, folder, item })
    }

    pub fn release(&self) {
        self.sleep.kill();
    }

    /// Its `sleep`, then each process above that.
    pub fn lineage(&self) -> Vec<Process> {
        successors(Some(self.sleep), |process| process.parent()).collect()
    }
}

pub fn waiters(processes: &[Process]) -> Vec<Waiter> {
    let mut waiters: Vec<Waiter> = processes.iter().copied().filter_map(Waiter::of).collect();
    waiters.sort_by(|a, b| a.item.cmp(&b.item));
    waiters
}

/// The machine, once nothing more happens on it.
pub struct Rest {
    pub waiters: Vec<Waiter>,
    /// Whether a trap killed something on the way there.
    pub saw_kill: bool,
}

/// Waits until the machine is at rest, makes the kill that `trap` is for, and removes the trap.
pub fn come_to_rest(m: &Machine, trap: Option<Trap>) -> Rest {
    let mut saw_kill = false;
    let waiters = wait_for("the machine comes to rest", || {
        let processes = m.processes();
        let waiters = waiters(&processes);
        if let Some(caught) = waiters.iter().find(|waiter| waiter.role == Role::Caught) {
            kill_in_trap(m, caught, trap);
            saw_kill = true;
            return None;
        }
        // One look can miss a process, while it execs or when it forks and exits.
        let queued = queued(&processes, &waiters);
        let is_at_rest = are_all_blocked(&processes, &waiters, &queued)
            && queued.iter().all(|process| only_looks_and_sleeps(*process))
            && m.processes() == processes
            && are_all_blocked(&processes, &waiters, &queued);
        is_at_rest.then_some(waiters)
    });
    Trap::remove_all(m);
    Rest { waiters, saw_kill }
}

fn kill_in_trap(m: &Machine, caught: &Waiter, trap: Option<Trap>) {
    if let Some(Trap::KillAtGit { .. }) = trap {
        let [sleep, wrapper, caller, ..] = caught.lineage()[..] else {
            panic!("nobody ran the git that was caught");
        };
        for process in [caller, wrapper, sleep] {
            process.kill();
        }
    } else {
        m.lose_power();
    }
}

/// The pipelines that have a place in the merge queue and no gate, while a gate there stands.
fn queued(processes: &[Process], waiters: &[Waiter]) -> Vec<Process> {
    let has_place = |process: &Process| {
        let files = fs::read_dir(format!("/proc/{}/fd", process.0)).into_iter().flatten().flatten();
        let mut paths = files.filter_map(|file| fs::read_link(file.path()).ok());
        paths.any(|path| path.iter().any(|part| part == "merge-queues"))
    };
    let at_gates: Vec<Process> = waiters.iter().flat_map(Waiter::lineage).collect();
    let (gating, queued): (Vec<Process>, Vec<Process>) =
        processes.iter().copied().filter(has_place).partition(|it| at_gates.contains(it));
    if gating.is_empty() { Vec::new() } else { queued }
}

/// Whether it wakes a few times, and goes back to sleep each time without having run anything.
fn only_looks_and_sleeps(process: Process) -> bool {
    let status = |file: &str| fs::read_to_string(format!("/proc/{}/{file}", process.0)).ok();
    let sleeps = || -> Option<u64> {
        let status = status("status")?;
        let line = status.lines().find_map(|line| line.strip_prefix("voluntary_ctxt_switches:"));
        line?.trim().parse().ok()
    };
    let children = || (status(&format!("task/{}/children", process.0)), process.work_of_children());
    let (before, first) = (children(), sleeps());
    if before.0.as_deref() != Some("") {
        return false;
    }
    wait_for("a queued pipeline looks again", || match (first, sleeps()) {
        (Some(first), Some(now)) if children() == before => (now > first + 3).then_some(true),
        _ => Some(false),
    })
}

fn are_all_blocked(processes: &[Process], waiters: &[Waiter], queued: &[Process]) -> bool {
    let mut waiting: Vec<Process> = waiters.iter().flat_map(Waiter::lineage).collect();
    waiting.extend(queued.iter().flat_map(|it| successors(Some(*it), |it| it.parent())));
    processes.iter().all(|process| waiting.contains(process) && is_asleep(*process))
}

fn is_asleep(process: Process) -> bool {
    let stat = fs::read_to_string(format!("/proc/{}/stat", process.0));
    stat.is_ok_and(|stat| stat.contains(") S "))
}
