//! One user's computer, sealed off from the one that runs the tests.
//!
//! Its commands start from an empty environment. Its `PATH` holds only the programs listed here,
//! so no real agent can start, and its proxy is the fake GitHub, which fails the test on any
//! request for another host. Its `HOME` is unique, and marks the processes that end with it.

use std::collections::BTreeMap;
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::Mutex;
use std::{env, fs, thread};

use tempfile::TempDir;
use toml::Table;

use super::files::{read, set_mode, tree, write, write_program};
use super::github::{GitHub, TOKEN, USER};
use super::{Process, Signal, eventually};

const PROGRAMS: &str = "awk basename bash bwrap cat chmod cp cut date dirname dtach env expr false \
    find git grep head ln ls mkdir mktemp mv od printf readlink rm sed seq setsid sh sleep sort \
    stty tail tee test timeout tmux touch tr true uname wc yes";

pub struct Machine {
    pub github: GitHub,
    pub home: PathBuf,
    /// The only folder on `PATH`.
    pub bin: PathBuf,
    pub state: PathBuf,
    pub config_file: PathBuf,
    pub runtime: PathBuf,
    environment: Mutex<BTreeMap<String, String>>,
    root: TempDir,
}

impl Machine {
    /// A machine with a GitHub of its own, that runs the scripted agent in the background.
    pub fn new() -> Machine {
        Machine::using(&GitHub::start())
    }

    pub fn using(github: &GitHub) -> Machine {
        // Not under $TMPDIR, which can be too long for the path of a socket.
        let root = tempfile::Builder::new().prefix("ra-").tempdir_in("/tmp").unwrap();
        let home = root.path().join("home");
        let machine = Machine {
            github: github.clone(),
            bin: root.path().join("bin"),
            runtime: root.path().join("run"),
            state: home.join(".local/state/robot-army"),
            config_file: home.join(".config/robot-army/config.toml"),
            environment: Mutex::default(),
            home,
            root,
        };
        machine.furnish();
        machine
    }

    /// A machine with no `[github]` section and no token.
    pub fn offline() -> Machine {
        let machine = Machine::new();
        machine.unset("github");
        machine.remove_env("GITHUB_TOKEN");
        machine
    }

    fn furnish(&self) {
        for folder in [&self.bin, &self.runtime, &self.home.join("GIT")] {
            fs::create_dir_all(folder).unwrap();
        }
        set_mode(&self.runtime, 0o700);
        for name in PROGRAMS.split(' ') {
            if let Some(program) = system_program(name) {
                symlink(program, self.bin.join(name)).unwrap();
            }
        }
        for (name, value) in [
            ("HOME", self.home.to_str().unwrap()),
            ("PATH", self.bin.to_str().unwrap()),
            ("XDG_RUNTIME_DIR", self.runtime.to_str().unwrap()),
            ("TMUX_TMPDIR", self.runtime.to_str().unwrap()),
            ("GIT_CONFIG_NOSYSTEM", "1"),
            ("GITHUB_TOKEN", TOKEN),
            ("ALL_PROXY", self.github.url()),
            ("NO_PROXY", "127.0.0.1"),
            ("LANG", "C.UTF-8"),
            ("TERM", "xterm"),
            ("TZ", "UTC"),
        ] {
            self.set_env(name, value);
        }
        write(self.home.join(".gitconfig"), "[user]\nname = Test\nemail = test@example.invalid\n");
        write(&self.config_file, "");
        let api = self.github.url();
        self.set(&format!(
            "github = {{ author = '{USER}', api_base = '{api}/api/v3', max_retries = 0 }}
             worker = {{ agent = 'scripted', host = 'background' }}"
        ));
        self.add_agent("scripted");
    }

    /// A path on this machine, outside its home.
    pub fn path(&self, name: &str) -> PathBuf {
        self.root.path().join(name)
    }

    /// Merges some TOML into the config file.
    pub fn set(&self, toml: &str) {
        self.edit_config(|config| merge(config, toml.parse().unwrap()));
    }

    /// Removes a dotted key, or a whole section, from the config file.
    pub fn unset(&self, key: &str) {
        self.edit_config(|mut table| {
            let mut names: Vec<&str> = key.split('.').collect();
            let last = names.pop().unwrap();
            for name in names {
                table = table[name].as_table_mut().unwrap();
            }
            table.remove(last).unwrap();
        });
    }

    fn edit_config(&self, edit: impl FnOnce(&mut Table)) {
        let mut config: Table = read(&self.config_file).parse().unwrap();
        edit(&mut config);
        let draft = self.config_file.with_extension("new");
        write(&draft, config.to_string());
        fs::rename(draft, &self.config_file).unwrap();
    }

    pub fn set_env(&self, name: &str, value: &str) {
        self.environment.lock().unwrap().insert(name.to_owned(), value.to_owned());
    }

    pub fn remove_env(&self, name: &str) {
        self.environment.lock().unwrap().remove(name);
    }

    /// Puts a shell script on `PATH`, in place of any program of that name.
    pub fn install(&self, name: &str, script: &str) {
        write_program(&self.bin.join(name), script);
    }

    /// Has `script` run before each use of a system program, with the same arguments.
    pub fn intercept(&self, name: &str, script: &str) {
        let real = system_program(name).unwrap();
        self.install(name, &format!("{script}\nexec '{}' \"$@\"", real.display()));
    }

    /// Puts one more of the system's programs on `PATH`.
    pub fn provide(&self, name: &str) {
        let program = system_program(name).unwrap_or_else(|| panic!("{name} is not installed"));
        symlink(program, self.bin.join(name)).unwrap();
    }

    /// Runs a script as the user, and gives what it printed. Every command in it must succeed.
    #[track_caller]
    pub fn run_in(&self, folder: &Path, script: &str) -> String {
        let output = self.command("sh").args(["-ec", script]).current_dir(folder).output().unwrap();
        assert!(output.status.success(), "{script}: {}", String::from_utf8_lossy(&output.stderr));
        String::from_utf8_lossy(&output.stdout).trim_end().into()
    }

    pub fn uninstall(&self, name: &str) {
        fs::remove_file(self.bin.join(name)).unwrap();
    }

    /// Any program, to be run on this machine.
    pub fn command(&self, program: impl AsRef<Path>) -> Command {
        let mut command = Command::new(program.as_ref());
        command.current_dir(&self.home).env_clear().envs(&*self.environment.lock().unwrap());
        command
    }

    pub fn processes(&self) -> Vec<Process> {
        Process::with_home(&self.home)
    }

    /// The live processes of one program.
    pub fn running(&self, program: &str) -> Vec<Process> {
        self.processes().into_iter().filter(|process| process.runs(program)).collect()
    }

    /// Every process stops at once, with no time for last words, and the sockets go.
    pub fn lose_power(&self) {
        eventually("the machine's processes end", || {
            let left = self.processes();
            for signal in [Signal::SIGSTOP, Signal::SIGKILL] {
                left.iter().for_each(|process| process.signal(signal));
            }
            left.iter().for_each(|process| process.wait_until_gone());
            left.is_empty()
        });
        for file in tree(&self.runtime).iter().filter(|path| !path.is_dir()) {
            fs::remove_file(file).unwrap();
        }
    }

    /// The audit log's files, oldest first.
    pub fn log_files(&self) -> Vec<PathBuf> {
        let is_log = |file: &PathBuf| file.extension().is_some_and(|ending| ending == "jsonl");
        let logs = self.state.join("logs");
        tree(&logs)
            .into_iter()
            .filter(|file| file.parent() == Some(&logs) && is_log(file))
            .collect()
    }
}

impl Drop for Machine {
    fn drop(&mut self) {
        self.lose_power();
        let complaints = self.github.complaints();
        if !thread::panicking() {
            return assert!(complaints.is_empty(), "the fake GitHub complains: {complaints:#?}");
        }
        let log: String = self.log_files().iter().map(read).collect();
        let lines: Vec<&str> = log.lines().collect();
        eprintln!("The end of the audit log:");
        for line in &lines[lines.len().saturating_sub(25)..] {
            eprintln!("{line:.400}");
        }
        complaints.iter().for_each(|complaint| eprintln!("The fake GitHub complains: {complaint}"));
    }
}

/// Where the machine that runs the tests keeps a program.
pub fn system_program(name: &str) -> Option<PathBuf> {
    let path = env::var_os("PATH")?;
    env::split_paths(&path).map(|folder| folder.join(name)).find(|program| program.is_file())
}

fn merge(table: &mut Table, additions: Table) {
    for (key, addition) in additions {
        match (table.get_mut(&key), addition) {
            (Some(toml::Value::Table(old)), toml::Value::Table(new)) => merge(old, new),
            (_, value) => drop(table.insert(key, value)),
        }
    }
}
