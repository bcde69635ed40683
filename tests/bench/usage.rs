//! Processor time and bytes written, which other work on the machine hardly changes.

use nix::sys::prctl::set_child_subreaper;
use nix::sys::wait::{WaitPidFlag, WaitStatus, waitpid};

use crate::support::*;

/// Linux counts a hundred clock ticks to a second in `/proc`.
const MILLIS_PER_TICK: f64 = 10.0;

#[derive(Clone, Copy)]
pub struct Usage {
    pub millis: f64,
    pub mebibytes: f64,
}

impl Usage {
    /// What the processes use that `work` waits for, and those that they wait for.
    pub fn of(work: impl FnOnce()) -> Usage {
        let before = Usage::so_far();
        work();
        let after = Usage::so_far();
        Usage {
            millis: after.millis - before.millis,
            mebibytes: after.mebibytes - before.mebibytes,
        }
    }

    /// The same with the machine's sessions, which outlive their parents and must end by themselves.
    pub fn with_sessions(m: &Machine, work: impl FnOnce()) -> Usage {
        reap();
        set_child_subreaper(true).unwrap();
        let usage = Usage::of(|| {
            work();
            eventually("the sessions end", || m.processes().is_empty());
            reap();
        });
        set_child_subreaper(false).unwrap();
        usage
    }

    fn so_far() -> Usage {
        let stat = read("/proc/self/stat");
        let (_, after_name) = stat.rsplit_once(") ").unwrap();
        // cutime and cstime, in proc_pid_stat(5).
        let ticks = after_name.split(' ').skip(13).take(2).map(|n| n.parse::<f64>().unwrap());
        let io = read("/proc/self/io");
        let written = io.lines().find_map(|line| line.strip_prefix("wchar: ")).unwrap();
        Usage {
            millis: ticks.sum::<f64>() * MILLIS_PER_TICK,
            mebibytes: written.parse::<f64>().unwrap() / f64::from(1 << 20),
        }
    }
}

/// What a process used is added to its parent's account only when that has waited for it.
fn reap() {
    let wait = || waitpid(None, Some(WaitPidFlag::WNOHANG));
    while wait().is_ok_and(|status| status != WaitStatus::StillAlive) {}
}
