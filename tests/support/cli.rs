//! Running the toolkit's binaries on a machine.

use std::ffi::OsStr;
use std::fmt::Display;
use std::io::Write;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};

use serde_json::Value;
use tempfile::NamedTempFile;

use super::{Machine, Process, read, wait_for};

/// One of the binaries under test.
pub fn binary(name: &str) -> PathBuf {
    Path::new(env!("CARGO_BIN_EXE_robot-army")).with_file_name(name)
}

impl Machine {
    /// `robot-army` with these words. An argument that holds a space is added with [`Cli::arg`].
    pub fn cli(&self, words: impl Display) -> Cli {
        self.cli_of("robot-army", words)
    }

    pub fn cli_of(&self, program: &str, words: impl Display) -> Cli {
        let mut command = self.command(binary(program));
        command.args(words.to_string().split_whitespace());
        Cli::from(command)
    }

    /// Runs a command that must succeed, and returns what it printed.
    #[track_caller]
    pub fn ok(&self, words: impl Display) -> String {
        self.cli(words).exits(0).stdout
    }

    /// Runs a command that a guard must refuse, and returns the reason.
    #[track_caller]
    pub fn refused(&self, words: impl Display) -> String {
        self.cli(words).exits(3).said()
    }

    #[track_caller]
    pub fn json(&self, words: impl Display) -> Value {
        self.cli(words).arg("--json").exits(0).json()
    }

    /// Every pass, once. All must succeed.
    #[track_caller]
    pub fn tick(&self) {
        self.ok("run --once");
    }

    /// Every pass, once, while something is broken.
    pub fn try_tick(&self) {
        self.cli("run --once").output();
    }

    /// Ticks until the condition holds.
    #[track_caller]
    pub fn tick_until(&self, what: &str, mut holds: impl FnMut() -> bool) {
        super::eventually(what, || {
            holds() || {
                self.try_tick();
                holds()
            }
        });
    }

    /// Enough ticks for one pass to act on what another found, to show that nothing more happens.
    #[track_caller]
    pub fn settle(&self) {
        (0..3).for_each(|_| self.tick());
    }
}

pub struct Cli {
    pub command: Command,
    input: String,
}

impl From<Command> for Cli {
    fn from(command: Command) -> Cli {
        Cli { command, input: String::new() }
    }
}

impl Cli {
    pub fn arg(mut self, arg: impl AsRef<OsStr>) -> Cli {
        self.command.arg(arg);
        self
    }

    pub fn env(mut self, name: &str, value: impl AsRef<OsStr>) -> Cli {
        self.command.env(name, value);
        self
    }

    pub fn inside(mut self, folder: &std::path::Path) -> Cli {
        self.command.current_dir(folder);
        self
    }

    pub fn input(self, text: &str) -> Cli {
        Cli { input: text.to_owned(), ..self }
    }

    /// Starts the command as a shell starts a job: in a process group of its own.
    pub fn spawn(mut self) -> Job {
        let [stdout, stderr] = [(); 2].map(|()| NamedTempFile::new().unwrap());
        self.command.stdout(stdout.reopen().unwrap()).stderr(stderr.reopen().unwrap());
        let stdin = if self.input.is_empty() { Stdio::null() } else { Stdio::piped() };
        let mut child = self.command.stdin(stdin).process_group(0).spawn().unwrap();
        if let Some(mut stdin) = child.stdin.take() {
            // A command may refuse, and exit, before it asks its question.
            stdin.write_all(self.input.as_bytes()).ok();
        }
        let line = format!("{:.200}", format!("{:?}", self.command.get_args().collect::<Vec<_>>()));
        Job { child, line, stdout, stderr }
    }

    #[track_caller]
    pub fn output(self) -> Output {
        self.spawn().finish()
    }

    #[track_caller]
    pub fn exits(self, code: i32) -> Output {
        self.spawn().exits(code)
    }
}

pub struct Job {
    child: Child,
    line: String,
    stdout: NamedTempFile,
    stderr: NamedTempFile,
}

impl Job {
    pub fn process(&self) -> Process {
        Process(self.child.id().try_into().unwrap())
    }

    /// What Ctrl-C does: SIGINT to the whole job.
    pub fn interrupt(&self) {
        let group = nix::unistd::Pid::from_raw(self.process().0);
        nix::sys::signal::killpg(group, super::Signal::SIGINT).unwrap();
    }

    pub fn said_so_far(&self) -> String {
        read(&self.stdout) + &read(&self.stderr)
    }

    #[track_caller]
    pub fn finish(mut self) -> Output {
        let status = wait_for(&format!("{} ends", self.line), || self.child.try_wait().unwrap());
        let (stdout, stderr) = (read(&self.stdout), read(&self.stderr));
        assert!(!stderr.contains("panicked at"), "{} panicked: {stderr}", self.line);
        Output { code: status.code(), stdout, stderr }
    }

    #[track_caller]
    pub fn exits(self, code: i32) -> Output {
        let line = self.line.clone();
        let output = self.finish();
        assert_eq!(output.code, Some(code), "the exit code of {line}:\n{}", output.said());
        output
    }
}

#[derive(Debug)]
pub struct Output {
    /// None after a signal.
    pub code: Option<i32>,
    pub stdout: String,
    pub stderr: String,
}

impl Output {
    pub fn said(&self) -> String {
        format!("{}{}", self.stdout, self.stderr)
    }

    #[track_caller]
    pub fn json(&self) -> Value {
        match serde_json::from_str(&self.stdout) {
            Ok(document) => document,
            Err(error) => panic!("not one JSON document ({error}):\n{}", self.stdout),
        }
    }
}
