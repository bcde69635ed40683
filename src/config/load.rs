//! Reads the config file, and finds every problem in it at once.
//!
//! A bad value is noted and reading goes on, so that one run lists all that needs mending. No
//! message may quote a token.

use std::collections::BTreeMap;
use std::path::PathBuf;

use anyhow::Result;
use toml::{Table, Value};

use super::schema::{Agent, Build, FollowUp, Forge, GitHub, Repo, Worker};
use super::section::{Key, Section};
use super::state_dir::StateDir;
use super::{COMMAND_KIND, Config, Settings, example, salvage, values};
use crate::model::names::{Named, nearest};
use crate::model::repo::{ForgeName, RESERVED_FORGE_NAMES};
use crate::model::speckit::Step;
use crate::model::{repo, secrets};
use crate::sys::files;

const TOKEN_IN_FILE: &str = "a token must not be written in this file: name a variable or a file \
    that holds it, as token_env and token_file do, and revoke this one if the file was ever shared";

/// The kinds of agent and of forge, and the hosts, that this build has.
pub struct Choices {
    pub agents: Vec<&'static str>,
    pub forges: Vec<&'static str>,
    pub hosts: Vec<&'static str>,
}

impl Config {
    pub fn load(file: PathBuf, choices: &Choices) -> Result<Config> {
        let Some(text) = files::read_text(&file)? else {
            refuse!(
                NoConfig,
                "there is no config at {}; `robot-army init` writes one",
                file.display()
            );
        };
        Config::parse(&text, file, choices)
    }

    pub fn parse(text: &str, file: PathBuf, choices: &Choices) -> Result<Config> {
        let mut reader = Reader { rest: Table::new(), problems: Vec::new(), choices };
        match text.parse() {
            Ok(table) => reader.rest = table,
            // The parser's own message would quote the line, and the line may hold a token.
            Err(error) => {
                let line = line_of(&error, text);
                reader.problem(&format!("line {line}"), error.message());
            }
        }
        let config = reader.config(file);
        if !reader.problems.is_empty() {
            let list = secrets::Secrets::default().scrub(&reader.problems.join("\n  "));
            refuse!(
                BadConfig,
                "{} needs mending:\n  {list}\n`robot-army example-config` explains every key",
                config.file.display()
            );
        }
        Ok(config)
    }

    /// What can be read of a config that has errors, with defaults for the rest. It is fit only
    /// for telling the user of those errors.
    pub fn salvage(file: PathBuf, choices: &Choices) -> Result<Config> {
        let text = files::read_text(&file)?.unwrap_or_default();
        let rest = text.parse().unwrap_or_else(|_| salvage::sound_lines(&text));
        let mut config = Reader { rest, problems: Vec::new(), choices }.config(file);
        config.ntfy.take_if(|ntfy| ntfy.url.is_empty());
        Ok(config)
    }
}

struct Reader<'a> {
    /// The sections that have not been read yet.
    rest: Table,
    problems: Vec<String>,
    choices: &'a Choices,
}

/// What `Section::set` gives: `None` for a key that the section lacks.
type SetResult = Option<Result<(), toml::de::Error>>;

impl Reader<'_> {
    fn config(&mut self, file: PathBuf) -> Config {
        let paths: super::Paths = self.section("paths");
        let usual = Settings {
            repo: self.filled("repos", Table::new()),
            worker: self.section("worker"),
            build: self.section("build"),
            follow_up: self.section("follow_up"),
        };
        let mut config = Config {
            file,
            state: paths.state_dir.clone().map_or_else(StateDir::usual, |place| StateDir(place.0)),
            paths,
            forges: self.forges(),
            daemon: self.section("daemon"),
            dispatch: self.section("dispatch"),
            sandbox: self.section("sandbox"),
            roles: self.section("roles"),
            cleanup: self.section("cleanup"),
            hooks: self.section("hooks"),
            notifications: self.section("notifications"),
            health: self.section("health"),
            web: self.section("web"),
            speckit: self.section("speckit"),
            fleet: self.section("fleet"),
            trello: self.optional("trello", &["board_id"]),
            ntfy: self.optional("ntfy", &["url"]),
            pushover: self.optional("pushover", &["token_file", "user_key_file"]),
            terminal: self.optional("terminal", &[]),
            agents: self.agents(),
            repos: BTreeMap::new(),
            usual,
        };
        self.check_worker("worker", &config.usual.worker, &config);
        self.repos(&mut config);
        self.check_across_sections(&config);
        self.check_nothing_is_left();
        config
    }

    fn check_nothing_is_left(&mut self) {
        for name in std::mem::take(&mut self.rest).keys() {
            let sections =
                example::SECTIONS.iter().filter_map(|section| section.header.split('.').next());
            let nearest = nearest(name, sections).unwrap_or_default();
            self.problem(name, format!("no such section; the nearest is [{nearest}]"));
        }
    }

    fn problem(&mut self, key: &str, what: impl AsRef<str>) {
        self.problems.push(format!("{key}: {}", what.as_ref().trim()));
    }

    /// The value as a table. One that is absent, or is something else, gives an empty table.
    fn table(&mut self, name: &str, value: Option<Value>) -> Table {
        match value {
            Some(Value::Table(table)) => return table,
            Some(_) => self.problem(name, format!("must be a section, headed [{name}]")),
            None => {}
        }
        Table::new()
    }

    fn take(&mut self, name: &str) -> Table {
        let value = self.rest.remove(name);
        self.table(name, value)
    }

    fn section<S: Section>(&mut self, name: &str) -> S {
        let table = self.take(name);
        self.filled(name, table)
    }

    /// A section that may be left out, and that needs the `required` keys if it is there.
    fn optional<S: Section>(&mut self, name: &str, required: &[&str]) -> Option<S> {
        if !self.rest.contains_key(name) {
            return None;
        }
        let table = self.take(name);
        self.require(name, &table, required);
        Some(self.filled(name, table))
    }

    fn require(&mut self, name: &str, table: &Table, keys: &[&str]) {
        for key in keys {
            if is_unset(table, key) {
                self.problem(&format!("{name}.{key}"), "is required in this section");
            }
        }
    }

    /// A section from its table, with a default for each key that is unset.
    fn filled<S: Section>(&mut self, name: &str, mut table: Table) -> S {
        for key in S::KEYS {
            if is_unset(&table, key.name)
                && let Some(default) = (key.default)()
            {
                table.insert(key.name.into(), default);
            }
        }
        let mut section = S::default();
        self.apply(name, &table, &[S::KEYS], &mut |key, value| section.set(key, value));
        section
    }

    /// Calls `set` for each `known` key of the table, and notes a problem for each that is wrong.
    fn apply(
        &mut self,
        name: &str,
        table: &Table,
        known: &[&[Key]],
        set: &mut dyn FnMut(&str, &Value) -> SetResult,
    ) {
        let names = || known.iter().flat_map(|keys| keys.iter().map(|key| key.name));
        for (key, value) in table {
            let place = format!("{name}.{key}");
            let is_known = names().any(|name| name == key);
            let is_named_like_a_token = !is_known && (key == "key" || key.ends_with("token"));
            if holds_token(value) || is_named_like_a_token {
                self.problem(&place, TOKEN_IN_FILE);
            } else if !is_known {
                let nearest = nearest(key, names()).unwrap_or_default();
                self.problem(&place, format!("no such key; the nearest is {nearest}"));
            } else if !is_blank(value)
                && let Some(Err(error)) = set(key, value)
            {
                self.problem(&place, error.message());
            }
        }
    }

    fn forges(&mut self) -> BTreeMap<ForgeName, Forge> {
        let mut forges = BTreeMap::new();
        if let Some(usual) = self.optional::<GitHub>("github", &["author"]) {
            forges.insert(ForgeName::usual(), usual.into());
        }
        for (name, value) in self.take("forges") {
            let place = format!("forges.{name}");
            let table = self.table(&place, Some(value));
            let forge = self.forge(&place, table);
            let Some(name) = ForgeName::new(&name) else {
                let rule = "must be named with a-z, 0-9, - and _, a letter first, and not one of";
                self.problem(&place, format!("{rule} {}", RESERVED_FORGE_NAMES.join(", ")));
                continue;
            };
            forges.insert(name, forge);
        }
        forges
    }

    fn forge(&mut self, place: &str, table: Table) -> Forge {
        self.require(place, &table, &["kind", "url", "author"]);
        if is_unset(&table, "token_env") && is_unset(&table, "token_file") {
            self.problem(place, "needs token_env or token_file");
        }
        let forge: Forge = self.filled(place, table);
        if !forge.kind.is_empty() {
            self.check_choice(&format!("{place}.kind"), &forge.kind, self.choices.forges.clone());
        }
        if forge.token_env.as_ref().is_some_and(|name| is_hex_token(name)) {
            self.problem(&format!("{place}.token_env"), TOKEN_IN_FILE);
        }
        forge
    }

    fn agents(&mut self) -> BTreeMap<String, Agent> {
        let mut agents = BTreeMap::new();
        for (name, value) in self.take("agents") {
            let place = format!("agents.{name}");
            let table = self.table(&place, Some(value));
            let mut agent: Agent = self.filled(&place, table);
            let usual_kind =
                if self.choices.agents.contains(&name.as_str()) { &name } else { COMMAND_KIND };
            let kind = agent.kind.get_or_insert_with(|| usual_kind.into());
            self.check_choice(&format!("{place}.kind"), kind, self.choices.agents.clone());
            let command_key = format!("{place}.command");
            if let Some(program) = agent.command.first_mut() {
                match values::expand(program) {
                    Ok(path) => *program = path.display().to_string(),
                    Err(why) => self.problem(&command_key, why),
                }
            } else if kind == COMMAND_KIND {
                self.problem(&command_key, "is required, as in [\"my-agent\", \"--flag\"]");
            }
            agents.insert(name, agent);
        }
        agents
    }

    fn repos(&mut self, config: &mut Config) {
        for (key, value) in self.take("repos") {
            let place = format!("repos.\"{key}\"");
            let table = self.table(&place, Some(value));
            let settings = self.repo_settings(&place, &table, &config.usual);
            if table.contains_key("agent") || table.contains_key("host") {
                self.check_worker(&place, &settings.worker, config);
            }
            if !repo::is_key(&key) {
                self.problem(&place, "must be named owner/name, FORGE:owner/name or local:name");
                continue;
            }
            let earlier = config.repos.insert(key.to_lowercase(), settings);
            if earlier.is_some() {
                self.problem(&place, "is there twice, in different letter case");
            }
        }
    }

    /// The general settings, with a repository's own table laid over them.
    fn repo_settings(&mut self, place: &str, table: &Table, usual: &Settings) -> Settings {
        let mut settings = usual.clone();
        let Settings { repo, worker, build, follow_up } = &mut settings;
        // The general base is only a fallback, for a clone whose remote names no HEAD.
        worker.base_branch = None;
        // The general program and model are those of the general agent.
        let has_another_agent =
            table.get("agent").is_some_and(|agent| agent.as_str() != Some(&worker.agent));
        if has_another_agent {
            worker.binary = None;
            worker.model = None;
        }
        let known = [Repo::KEYS, Worker::KEYS, Build::KEYS, FollowUp::KEYS];
        self.apply(place, table, &known, &mut |key, value| {
            repo.set(key, value)
                .or_else(|| worker.set(key, value))
                .or_else(|| build.set(key, value))
                .or_else(|| follow_up.set(key, value))
        });
        settings
    }

    fn check_worker(&mut self, place: &str, worker: &Worker, config: &Config) {
        self.check_agent(&format!("{place}.agent"), &worker.agent, config);
        self.check_choice(&format!("{place}.host"), &worker.host, self.choices.hosts.clone());
    }

    fn check_agent(&mut self, place: &str, name: &str, config: &Config) {
        self.check_choice(place, name, config.agent_names(self.choices));
    }

    fn check_choice(&mut self, place: &str, value: &str, choices: Vec<&str>) {
        if !choices.contains(&value) {
            self.problem(place, format!("\"{value}\" is not one of {}", choices.join(", ")));
        }
    }

    fn check_across_sections(&mut self, config: &Config) {
        let roles = &config.roles;
        for (role, names) in
            [("build", &roles.build), ("review", &roles.review), ("design", &roles.design)]
        {
            for name in names {
                self.check_agent(&format!("roles.{role}"), name, config);
            }
        }
        for &command in Step::ALL {
            if config.speckit.commands.of(command).is_some_and(|text| text.trim().is_empty()) {
                self.problem(
                    &format!("speckit.commands.{command}"),
                    "is empty; write an instruction, or leave the key out",
                );
            }
        }
        if config.trello.is_some() && config.forges.is_empty() {
            self.problem(
                "trello",
                "cards become issues, so this needs a [github] section or one under [forges]",
            );
        }
    }
}

/// The number of the line on which the parser stopped.
fn line_of(error: &toml::de::Error, text: &str) -> usize {
    let offset = error.span().map_or(0, |span| span.start.min(text.len()));
    memchr::memchr_iter(b'\n', &text.as_bytes()[..offset]).count() + 1
}

fn is_unset(table: &Table, key: &str) -> bool {
    table.get(key).is_none_or(is_blank)
}

/// An empty string says the same as leaving the key out.
fn is_blank(value: &Value) -> bool {
    value.as_str() == Some("")
}

/// Some forges' tokens have the shape of a commit id, so they are known only where none belongs.
fn is_hex_token(text: &str) -> bool {
    text.len() == 40 && text.chars().all(|c| c.is_ascii_hexdigit())
}

fn holds_token(value: &Value) -> bool {
    match value {
        Value::String(text) => secrets::tokens_in(text).next().is_some(),
        Value::Array(values) => values.iter().any(holds_token),
        Value::Table(table) => table.values().any(holds_token),
        _ => false,
    }
}
