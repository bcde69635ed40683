//! Processes, as `/proc` shows them.

use std::fs;
use std::path::Path;

use nix::errno::Errno;
use nix::sys::signal::{Signal, kill};
use nix::unistd::Pid;

use super::wait::eventually;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Process(pub i32);

impl Process {
    /// Every live process that was started with this `HOME`.
    pub fn with_home(home: &Path) -> Vec<Process> {
        let wanted = format!("HOME={}", home.display());
        let names = fs::read_dir("/proc").unwrap().flatten().map(|entry| entry.file_name());
        let all = names.filter_map(|name| name.to_str()?.parse().ok()).map(Process);
        all.filter(|process| process.strings("environ").contains(&wanted)).collect()
    }

    /// The process whose id a script writes to `file`, once it has.
    pub fn named_in(file: &Path) -> Process {
        let pid = || fs::read_to_string(file).ok()?.trim().parse().ok();
        Process(super::wait_for("a process id in a file", pid))
    }

    pub fn is_alive(self) -> bool {
        self.stat(0).is_some_and(|state| state != "Z")
    }

    pub fn parent(self) -> Option<Process> {
        self.stat(1)?.parse().ok().map(Process)
    }

    /// It changes whenever a child of its has ended.
    pub fn work_of_children(self) -> Option<String> {
        self.stat(8)
    }

    pub fn start_time(self) -> String {
        self.stat(19).expect("the process is gone")
    }

    pub fn arguments(self) -> Vec<String> {
        self.strings("cmdline")
    }

    pub fn runs(self, program: &str) -> bool {
        fs::read_link(format!("/proc/{}/exe", self.0)).is_ok_and(|exe| exe.ends_with(program))
    }

    /// Whether it has a handler for the signal.
    pub fn catches(self, signal: Signal) -> bool {
        let caught: u64 = self.stat(31).expect("the process is gone").parse().unwrap();
        caught & (1 << (signal as i32 - 1)) != 0
    }

    pub fn signal(self, signal: Signal) {
        assert!(self.0 > 1);
        assert!(matches!(kill(Pid::from_raw(self.0), signal), Ok(()) | Err(Errno::ESRCH)));
    }

    pub fn kill(self) {
        self.signal(Signal::SIGKILL);
        self.wait_until_gone();
    }

    #[track_caller]
    pub fn wait_until_gone(self) {
        eventually("a process ends", || !self.is_alive());
    }

    /// A field of `stat`, counting from the one after the program's name.
    fn stat(self, field: usize) -> Option<String> {
        let stat = fs::read_to_string(format!("/proc/{}/stat", self.0)).ok()?;
        stat.rsplit_once(") ")?.1.split(' ').nth(field).map(str::to_owned)
    }

    fn strings(self, file: &str) -> Vec<String> {
        let bytes = fs::read(format!("/proc/{}/{file}", self.0)).unwrap_or_default();
        String::from_utf8_lossy(&bytes).split_terminator('\0').map(str::to_owned).collect()
    }
}
