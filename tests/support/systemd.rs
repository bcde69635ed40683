//! A systemd user manager, as far as a pass can tell.

use super::{Machine, Process, Signal, eventually, read};

/// Like the real one, it is still in its caller's unit for a while. A limit passes to every
/// descendant as a scope does, so one stands for the scope.
const SYSTEMD_RUN: &str = r#"
case "$*" in *--user*--scope*) ;; *) exit 1 ;; esac
policy=stop
while [ "$1" != -- ]; do
    case $1 in *OOMPolicy=*)
        [ "$version" -ge 252 ] || { echo "Unknown assignment: $1" >&2; exit 1; }
        policy=${1##*=}
    esac
    shift
done
shift
[ "$1" = true ] || { sleep 0.3; echo "$policy" >>~/oom-policies; }
ulimit -n 777
exec "$@"
"#;

impl Machine {
    /// From now on, each command runs as a unit of this version of systemd.
    pub fn use_systemd(&self, version: u32) {
        self.set_env("INVOCATION_ID", "5f0c7e1b9a2d4c38b6e4a1d07c93f852");
        self.install("systemd-run", &format!("version={version}{SYSTEMD_RUN}"));
    }

    /// Runs a pass, and then kills whatever it leaves in its unit.
    pub fn oneshot(&self, pass: &str) {
        self.ok(pass);
        eventually("the unit is empty", || {
            let mut left = self.processes();
            left.retain(|process| !is_in_a_scope(*process));
            for process in &left {
                process.signal(Signal::SIGKILL);
            }
            left.is_empty()
        });
    }

    /// The `OOMPolicy` of each scope so far.
    pub fn oom_policies(&self) -> Vec<String> {
        read(self.home.join("oom-policies")).lines().map(String::from).collect()
    }

    pub fn set_lingering(&self, answer: &str) {
        let script = format!(r#"case "$*" in show-user*Linger*--value) echo {answer} ;; esac"#);
        self.install("loginctl", &script);
    }
}

fn is_in_a_scope(process: Process) -> bool {
    let limits = std::fs::read_to_string(format!("/proc/{}/limits", process.0)).unwrap_or_default();
    limits.lines().any(|line| line.starts_with("Max open files") && line.contains(" 777 "))
}
