//! A disk that can really be filled, and a boot id that changes at each reboot. Both are mounts, so
//! a soak runs in a user and mount namespace of its own.

use std::env;
use std::fs::File;
use std::io::{self, BufRead, BufReader, ErrorKind};
use std::path::{Path, PathBuf};
use std::process::Command;

use tempfile::NamedTempFile;

use crate::support::*;

/// Set for the copy of a test that runs in the namespace.
const INSIDE: &str = "SOAK_IS_IN_ITS_NAMESPACE";

/// Runs the test of this name again in a namespace, where this calls `body`.
pub fn in_a_namespace(test: &str, body: impl FnOnce()) {
    if env::var_os(INSIDE).is_some() {
        return body();
    }
    let trial = unshare().args(["mount", "-t", "tmpfs", "trial", "/tmp"]).output().unwrap();
    assert!(
        trial.status.success(),
        "{test} needs a user namespace in which it may mount; allow those, or pass `--skip \
         {test}`: {}",
        String::from_utf8_lossy(&trial.stderr)
    );
    let (output, writer) = io::pipe().unwrap();
    let mut copy = unshare()
        .arg(env::current_exe().unwrap())
        .args(["--exact", test, "--include-ignored", "--nocapture"])
        .env(INSIDE, "1")
        .stdout(writer.try_clone().unwrap())
        .stderr(writer)
        .spawn()
        .unwrap();
    let mut has_run = false;
    for line in BufReader::new(output).lines().map(Result::unwrap) {
        has_run |= line.contains(" 1 passed");
        println!("{line}");
    }
    assert!(copy.wait().unwrap().success() && has_run, "{test} failed in its namespace");
}

fn unshare() -> Command {
    let mut command = Command::new("unshare");
    command.args(["--map-root-user", "--mount"]);
    command
}

pub struct Hardware {
    disk: PathBuf,
    size: u64,
    boot_id: PathBuf,
}

impl Hardware {
    /// Moves the state and the worktrees of a new machine to a tmpfs of this many bytes.
    pub fn fit(m: &mut Machine, size: u64) -> Hardware {
        let hardware = Hardware { disk: m.path("disk"), size, boot_id: m.path("boot_id") };
        std::fs::create_dir(&hardware.disk).unwrap();
        run(Command::new("mount")
            .args(["-t", "tmpfs", "-o", &format!("size={size},mode=700"), "disk"])
            .arg(&hardware.disk));
        m.state = hardware.disk.join("state");
        m.set(&format!(
            "paths = {{ state_dir = {:?}, worktree_root = {:?} }}",
            m.state,
            hardware.worktrees()
        ));

        hardware.boot();
        let of_kernel = Path::new("/proc/sys/kernel/random/boot_id");
        run(Command::new("mount").arg("--bind").arg(&hardware.boot_id).arg(of_kernel));
        hardware
    }

    pub fn worktrees(&self) -> PathBuf {
        self.disk.join("worktrees")
    }

    pub fn boot(&self) {
        write(&self.boot_id, read("/proc/sys/kernel/random/uuid"));
    }

    /// There is room again once the file is dropped.
    pub fn fill_disk_leaving(&self, bytes: u64) -> NamedTempFile {
        let mut filler = NamedTempFile::new_in(&self.disk).unwrap();
        let mut zeros = io::Read::take(File::open("/dev/zero").unwrap(), self.size);
        assert_eq!(io::copy(&mut zeros, &mut filler).unwrap_err().kind(), ErrorKind::StorageFull);
        let length = filler.as_file().metadata().unwrap().len();
        filler.as_file().set_len(length - bytes).unwrap();
        filler
    }
}

/// A mount point cannot be removed with the rest of its machine.
impl Drop for Hardware {
    fn drop(&mut self) {
        run(Command::new("umount").arg("--lazy").arg(&self.disk));
    }
}

fn run(command: &mut Command) {
    assert!(command.status().unwrap().success(), "{command:?}");
}
