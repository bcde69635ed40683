//! The agents: `agent.sh` under various names, doing what the test has scripted.
//!
//! A script is shell. It can call `save FILE [TEXT]`, `publish` and `work`, and read `$agent`.
//! With no script for its cue, an agent works until [`Launch::finish`].

use std::collections::BTreeMap;
use std::fmt::Display;
use std::fs;
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};

use super::{Machine, Process, json, read, write};

const SCRIPT: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/support/agent.sh");

/// Which launches a script is for.
#[derive(Clone, Copy)]
pub enum Cue<'a> {
    Role(&'a str),
    /// Building the item with this ref.
    Ref(&'a str),
    /// Any launch of the agent with this name.
    Agent(&'a str),
}

impl Machine {
    /// Configures a `command` agent that is a family of its own.
    pub fn add_agent(&self, name: &str) {
        self.install_agent(name);
        self.set(&format!(
            "agents.{name} = {{ kind = 'command', command = ['{name}'], family = '{name}' }}"
        ));
    }

    pub fn install_agent(&self, name: &str) {
        symlink(SCRIPT, self.bin.join(name)).unwrap();
    }

    /// Makes a fake `claude`, `codex` or `gemini` the worker.
    pub fn use_agent(&self, kind: &str) {
        self.install_agent(kind);
        self.set(&format!("worker.agent = '{kind}'"));
    }

    /// Records, as Claude Code and Codex do, that the user trusts a clone.
    pub fn trust(&self, clone: &Path) {
        let clone = clone.to_str().unwrap();
        let claude = json!({ "projects": { clone: { "hasTrustDialogAccepted": true } } });
        write(self.home.join(".claude.json"), claude.to_string());
        let codex = format!("[projects.\"{clone}\"]\ntrust_level = \"trusted\"\n");
        write(self.home.join(".codex/config.toml"), codex);
    }

    /// What the agent does when asked to build.
    pub fn script(&self, script: &str) {
        self.script_for(Cue::Role("build"), script);
    }

    /// The newest script whose cue fits is the one that is played.
    pub fn script_for(&self, cue: Cue, script: &str) {
        let (variable, value) = match cue {
            Cue::Role(role) => ("${RA_ROLE:-build}", role.to_owned()),
            Cue::Ref(reference) => ("$RA_ROLE $RA_REF", format!("build {reference}")),
            Cue::Agent(name) => ("$agent", name.to_owned()),
        };
        let (file, draft) = (self.path("stage/script"), self.path("stage/draft"));
        let older = fs::read_to_string(&file).unwrap_or_default();
        write(
            &draft,
            format!("if [ \"{variable}\" = '{value}' ]; then\n{script}\nexit\nfi\n{older}"),
        );
        fs::rename(draft, file).unwrap();
    }

    /// Every start of an agent so far, oldest first.
    pub fn launches(&self) -> Vec<Launch> {
        let accounts = fs::read_dir(self.path("stage/launches")).into_iter().flatten();
        let mut accounts: Vec<PathBuf> = accounts.map(|entry| entry.unwrap().path()).collect();
        accounts.sort();
        accounts.into_iter().filter_map(Launch::read).collect()
    }

    /// The launches for `REPO#REF`.
    pub fn launches_of(&self, item: impl Display) -> Vec<Launch> {
        self.launches().into_iter().filter(|launch| launch.item() == item.to_string()).collect()
    }

    pub fn launches_as(&self, role: &str) -> Vec<Launch> {
        self.launches().into_iter().filter(|launch| launch.env("RA_ROLE") == Some(role)).collect()
    }

    /// Ticks until an agent has started on `REPO#REF`, and returns its newest launch.
    #[track_caller]
    pub fn started(&self, item: impl Display) -> Launch {
        self.tick_until(&format!("an agent starts on {item}"), || {
            !self.launches_of(&item).is_empty()
        });
        self.launches_of(item).pop().unwrap()
    }

    /// Waits, without ticking, for the launch that brings the total to `count`.
    #[track_caller]
    pub fn nth_launch(&self, count: usize) -> Launch {
        super::wait_for(&format!("launch {count}"), || self.launches().into_iter().nth(count - 1))
    }

    /// How many sessions have been opened, whether or not their agents have yet been heard from.
    pub fn session_count(&self) -> usize {
        self.items().iter().map(|item| self.item(&item["id"]).sessions().len()).sum()
    }
}

/// One start of an agent, in its own account.
#[derive(Debug)]
pub struct Launch {
    pub agent: String,
    pub arguments: Vec<String>,
    pub environment: BTreeMap<String, String>,
    /// `RA_PROMPT_FILE` for a `command` agent, standard input for the others.
    pub prompt: String,
    pub folder: PathBuf,
    pub process: Process,
    account: PathBuf,
}

impl Launch {
    /// None until the account is complete: the folder is the last thing in it.
    fn read(account: PathBuf) -> Option<Launch> {
        let folder = fs::read_link(account.join("folder")).ok()?;
        let strings = |name: &str| -> Vec<String> {
            read(account.join(name)).split_terminator('\0').map(str::to_owned).collect()
        };
        let mut arguments = strings("arguments");
        let pair = |entry: &String| entry.split_once('=').map(|(k, v)| (k.into(), v.into()));
        Some(Launch {
            agent: arguments.remove(0),
            arguments,
            environment: strings("environment").iter().filter_map(pair).collect(),
            prompt: read(account.join("prompt")),
            folder,
            process: Process(account.to_str()?.rsplit_once('-')?.1.parse().ok()?),
            account,
        })
    }

    pub fn env(&self, name: &str) -> Option<&str> {
        self.environment.get(name).map(String::as_str)
    }

    /// `REPO#REF`.
    pub fn item(&self) -> String {
        ["RA_REPO", "RA_REF"].map(|name| self.env(name).unwrap_or_default()).join("#")
    }

    pub fn has_flag(&self, flag: &str) -> bool {
        self.arguments.iter().any(|argument| argument == flag)
    }

    /// The value of an option, given as one word or as two.
    pub fn option(&self, name: &str) -> Option<&str> {
        self.arguments.iter().enumerate().find_map(|(place, argument)| {
            match argument.strip_prefix(name)? {
                "" => self.arguments.get(place + 1).map(String::as_str),
                rest => rest.strip_prefix('='),
            }
        })
    }

    /// Where the real agent of its name would keep the conversation that this launch began.
    pub fn transcript(&self, m: &Machine) -> PathBuf {
        let id = self.option("--session-id").unwrap_or("0198c0de");
        m.home.join(match self.agent.as_str() {
            "claude" => format!(".claude/projects/shop/{id}.jsonl"),
            "codex" => format!(".codex/sessions/2026/12/26/rollout-{id}.jsonl"),
            _ => format!(".gemini/tmp/shop/chats/session-2026-12-26T21-20-{}.jsonl", &id[..8]),
        })
    }

    /// The `ra-session` above this agent.
    pub fn wrapper(&self) -> Process {
        let mut ancestors = std::iter::successors(Some(self.process), |process| process.parent());
        ancestors.find(|process| process.runs("ra-session")).expect("the agent has no wrapper")
    }

    /// Ends this launch's `work`.
    pub fn finish(&self) {
        write(self.account.join("finish"), "");
    }

    /// Waits until the agent has made a file in its worktree, and returns the file.
    #[track_caller]
    pub fn wrote(&self, name: &str) -> PathBuf {
        let file = self.folder.join(name);
        super::eventually(&format!("the agent writes {name}"), || file.exists());
        file
    }
}
