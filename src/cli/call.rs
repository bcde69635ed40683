//! One invocation: finding its verb, parsing its options and operands, and opening what they name.
//!
//! All that can be typed comes from the verb table. A mistake is a usage error that says where help
//! is.

use std::ffi::OsString;
use std::io::{self, Write};
use std::str::FromStr;
use std::time::Duration;

use anyhow::Result;
use lexopt::{Arg, ValueExt};

use super::output;
use super::verb::{Binary, COMMON, CONFIG, HELP, INCLUDE_SIMULATED, Opt, VERSION, Verb, YES};
use super::verbs::{BINARIES, DRY_RUN, EFFECT_LEVEL, SYNONYMS};
use crate::audit::Component;
use crate::config::Config;
use crate::model::item::Item;
use crate::model::level::Level;
use crate::model::names::{Named, nearest};
use crate::model::{text, time};
use crate::ops::{Ctx, Question};
use crate::ports;
use crate::sys::env;
use crate::sys::terminal::{self, Answer};
use crate::view::View;

pub struct Call {
    pub verb: &'static Verb,
    /// Each option's name and value, in the order given. A flag's value is empty.
    options: Vec<(&'static str, String)>,
    pub operands: Vec<String>,
    /// All that follows `--`, untouched, for a verb that runs a command.
    pub command: Vec<OsString>,
}

/// The verb that a command line asks for.
pub struct Found {
    pub binary: &'static Binary,
    /// The verb's place among the binary's verbs.
    pub index: usize,
    /// The arguments without the verb's name.
    pub rest: Vec<OsString>,
}

/// Finds the verb that these arguments ask of the binary `own`. `robot-army` knows every verb, and
/// another binary only its own, of which the first is its default. `None` means that `robot-army`
/// should show its overview.
pub fn find_verb(own: &'static Binary, arguments: &[OsString]) -> Result<Option<Found>> {
    let is_front = own.name == BINARIES[0].name;
    let at = verb_position(own, arguments);
    let binaries = if is_front { BINARIES } else { std::slice::from_ref(own) };
    for binary in binaries {
        for (index, verb) in binary.verbs.iter().enumerate() {
            let mut length = words_of_name(verb.name, arguments, at);
            if length.is_none()
                && !is_front
                && let Some(short) = short_name(binary, verb)
            {
                length = words_of_name(short, arguments, at);
            }
            if let Some(length) = length {
                let rest = [&arguments[..at], &arguments[at + length..]].concat();
                return Ok(Some(Found { binary, index, rest }));
            }
        }
    }
    let default = Found { binary: own, index: 0, rest: arguments.to_vec() };
    if !is_front {
        return Ok(Some(default));
    }
    let has = |option: &str| arguments.iter().any(|word| word == option);
    let asks_for_help = has("--help") || has("-h");
    let unknown = word(arguments, at);
    if unknown.is_empty() {
        let implies_default = has("--once") || has("--dry-run");
        return Ok(if implies_default && !asks_for_help { Some(default) } else { None });
    }
    let second_words: Vec<&str> = Verb::offered()
        .filter_map(|verb| verb.name.strip_prefix(unknown)?.strip_prefix(' '))
        .collect();
    if second_words.is_empty() {
        return Err(no_such_verb(unknown));
    }
    if asks_for_help {
        return Ok(None);
    }
    Err(misuse!("{unknown} needs one of: {}", second_words.join(", ")))
}

pub fn no_such_verb(word: &str) -> anyhow::Error {
    let meant = SYNONYMS.iter().find(|(synonym, _)| *synonym == word);
    if let Some(verb) = meant.and_then(|(_, name)| Verb::named(name)) {
        return misuse!("there is no verb \"{word}\"; you may mean `robot-army {}`", verb.usage());
    }
    let nearest = nearest(word, Verb::offered().map(|verb| verb.name)).unwrap_or_default();
    misuse!(
        "there is no verb \"{word}\"; the nearest is {nearest}, and `robot-army help --all` lists them"
    )
}

/// One argument. It is empty past the end, and where it is not UTF-8.
fn word(arguments: &[OsString], at: usize) -> &str {
    arguments.get(at).and_then(|word| word.to_str()).unwrap_or_default()
}

/// Where the verb would stand: after any options, and their values, that come first.
fn verb_position(own: &Binary, arguments: &[OsString]) -> usize {
    let takes_value = |word: &str| {
        let mut options = COMMON.iter().chain(own.verbs[0].options);
        options.any(|option| option.takes_value() && word.strip_prefix("--") == Some(option.name))
    };
    let mut at = 0;
    loop {
        let word = word(arguments, at);
        if !word.starts_with('-') || word == "--" {
            return at;
        }
        at += if takes_value(word) { 2 } else { 1 };
    }
}

/// How many words the name has, if the arguments spell it from `at` on.
fn words_of_name(name: &str, arguments: &[OsString], at: usize) -> Option<usize> {
    let parts: Vec<&str> = name.split(' ').collect();
    let is_spelt = parts.iter().zip(at..).all(|(part, at)| *part == word(arguments, at));
    is_spelt.then_some(parts.len())
}

/// A verb's name without a first word that the binary's name says: `ra-report runs` needs no
/// `report`.
fn short_name(binary: &Binary, verb: &Verb) -> Option<&'static str> {
    let (first, rest) = verb.name.split_once(' ')?;
    (binary.name.strip_prefix("ra-") == Some(first)).then_some(rest)
}

/// What is wrong with the number of operands, if anything is.
fn operand_problem(verb: &Verb, given: &[String]) -> Option<String> {
    if let ("review", [id]) = (verb.name, given) {
        return Some(format!(
            "to read an item's work, use `robot-army diff {id}`. review has an agent judge a pull \
             request, and needs REPO and PR"
        ));
    }
    let operands = verb.operands_before_command().unwrap_or(verb.operands);
    let names: Vec<&str> = operands.split_whitespace().collect();
    if let Some(next) = names.get(given.len()) {
        let is_required = !next.starts_with('[');
        return is_required.then(|| format!("{} needs {next}", verb.name));
    }
    if operands.contains("...") {
        return None;
    }
    let extra = given.get(names.len())?;
    Some(format!("{} does not take \"{extra}\"", verb.name))
}

impl Call {
    pub fn parse(verb: &'static Verb, mut arguments: Vec<OsString>) -> Result<Call> {
        let runs_a_command = verb.operands_before_command().is_some();
        let wrong = |what: String| {
            let hint = if runs_a_command { " (put -- before the command)" } else { "" };
            misuse!("{what}{hint}; see `robot-army {} --help`", verb.name)
        };
        let mut call =
            Call { verb, options: Vec::new(), operands: Vec::new(), command: Vec::new() };
        if runs_a_command && let Some(dashes) = arguments.iter().position(|word| word == "--") {
            call.command = arguments.split_off(dashes + 1);
        }
        if let Err(error) = call.read(lexopt::Parser::from_args(arguments)) {
            let hint = if verb.operands.contains("TEXT") {
                " (put -- before text that begins with a dash)"
            } else {
                ""
            };
            return Err(wrong(format!("{error}{hint}")));
        }
        if call.has(HELP) || call.has(VERSION) {
            return Ok(call);
        }
        match operand_problem(verb, &call.operands) {
            Some(problem) => Err(wrong(problem)),
            None => Ok(call),
        }
    }

    fn read(&mut self, mut parser: lexopt::Parser) -> Result<(), lexopt::Error> {
        while let Some(argument) = parser.next()? {
            let name = match argument {
                Arg::Value(operand) => {
                    self.operands.push(operand.string()?);
                    continue;
                }
                Arg::Long(name) => name,
                Arg::Short('h') => HELP.name,
                Arg::Short('y') => YES.name,
                Arg::Short(_) => return Err(argument.unexpected()),
            };
            let option = COMMON
                .iter()
                .chain(self.verb.options)
                .find(|option| option.name == name)
                .ok_or_else(|| argument.unexpected())?;
            let value =
                if option.takes_value() { parser.value()?.string()? } else { String::new() };
            self.options.push((option.name, value));
        }
        Ok(())
    }

    /// An option's value. Where it is given twice, the last counts.
    pub fn value(&self, option: Opt) -> Option<&str> {
        self.options.iter().rfind(|(name, _)| *name == option.name).map(|(_, value)| value.as_str())
    }

    /// Every value of an option that may be repeated.
    pub fn values(&self, option: Opt) -> impl Iterator<Item = &str> {
        let given = self.options.iter().filter(move |(name, _)| *name == option.name);
        given.map(|(_, value)| value.as_str())
    }

    pub fn has(&self, option: Opt) -> bool {
        self.value(option).is_some()
    }

    /// An option's value through `read`. `expected` tells the user what it should have been.
    fn read_value<T>(
        &self,
        option: Opt,
        expected: &str,
        read: impl Fn(&str) -> Option<T>,
    ) -> Result<Option<T>> {
        let Some(text) = self.value(option) else { return Ok(None) };
        match read(text) {
            Some(value) => Ok(Some(value)),
            None => Err(misuse!("--{} takes {expected}, not \"{text}\"", option.name)),
        }
    }

    pub fn number<T: FromStr>(&self, option: Opt) -> Result<Option<T>> {
        self.read_value(option, "a whole number", |value| value.parse().ok())
    }

    pub fn duration(&self, option: Opt) -> Result<Option<Duration>> {
        self.read_value(option, "a duration such as 30s, 10m, 2h or 1d", time::parse_duration)
    }

    pub fn choice<T: Named>(&self, option: Opt) -> Result<Option<T>> {
        self.read_value(option, &format!("one of {}", T::choices()), T::named)
    }

    pub fn operand(&self, index: usize) -> Option<&str> {
        self.operands.get(index).map(String::as_str)
    }

    /// The level that the command line asks for, if it asks for one.
    pub fn level(&self) -> Result<Option<Level>> {
        let named = self.choice(EFFECT_LEVEL)?;
        // A verb may have a `--dry-run` of its own, which says nothing of the level.
        let is_dry_run = self.has(DRY_RUN) && self.verb.options.contains(&DRY_RUN);
        if !is_dry_run {
            return Ok(named);
        }
        match named {
            None | Some(Level::Plan) => Ok(Some(Level::Plan)),
            Some(level) => {
                Err(misuse!("--dry-run means --effect-level plan, so it cannot go with {level}"))
            }
        }
    }

    pub fn config_file(&self) -> Result<std::path::PathBuf> {
        Ok(Config::locate(self.value(CONFIG).map(Into::into))?)
    }

    pub fn config(&self) -> Result<Config> {
        Config::load(self.config_file()?, &ports::choices())
    }

    /// Opens the state for an operator's verb, on behalf of whichever component started us.
    pub fn open(&self) -> Result<Ctx> {
        let parent = env::var(Component::VARIABLE).and_then(|name| Component::named(&name));
        self.open_as(parent.unwrap_or(Component::Cli))
    }

    pub fn open_as(&self, component: Component) -> Result<Ctx> {
        let level = self.level()?;
        Ctx::open(self.config()?, component, level)
    }

    /// Opens the state with what can be read of a config that has errors.
    pub fn open_salvaged(&self) -> Result<Ctx> {
        let config = Config::salvage(self.config_file()?, &ports::choices())?;
        Ctx::open(config, Component::Cli, None)
    }

    pub fn view<'a>(&self, ctx: &'a Ctx) -> View<'a> {
        View::of(ctx).including_simulated(self.has(INCLUDE_SIMULATED))
    }

    /// The item that the first operand names.
    pub fn item(&self, ctx: &Ctx) -> Result<Item> {
        self.view(ctx).find(self.operand(0).unwrap_or_default())
    }

    /// Only a yes is consent: never Ctrl-C, and never the end of input.
    pub fn confirm(&self, question: &Question) -> Result<()> {
        let text = text::clean(&question.text);
        if self.has(YES) {
            output::note(&format!("{text} yes"));
            return Ok(());
        }
        let hint = match &question.must_type {
            Some(word) => format!("Type {word} to go on:"),
            None => "[y/N]".into(),
        };
        let is_yes = |line: &str| match &question.must_type {
            Some(word) => line == word,
            None => matches!(line.to_lowercase().as_str(), "y" | "yes"),
        };
        let answer = terminal::read_answer(|| write!(io::stderr(), "{text} {hint} "))?;
        if !matches!(answer, Answer::Line(_)) {
            // No Enter has ended the question's line.
            output::note("");
        }
        match answer {
            Answer::Line(line) if is_yes(&line) => Ok(()),
            Answer::Line(_) => refuse!(AbortedAtPrompt, "you declined, so nothing was done"),
            Answer::Interrupted => {
                Err(fault!(Interrupted, InterruptedAtPrompt, "interrupted, so nothing was done"))
            }
            Answer::NoInput => Err(fault!(
                Unanswered,
                NoAnswerAvailable,
                "there was no answer, so nothing was done; --yes gives one"
            )),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The verb that a command line finds, and what is left of its arguments.
    fn find(line: &str) -> Option<String> {
        let mut words = line.split(' ');
        let binary = Binary::named(words.next().unwrap()).unwrap();
        let arguments: Vec<OsString> = words.map(OsString::from).collect();
        let found = find_verb(binary, &arguments).unwrap()?;
        Some(format!("{} {:?}", found.binary.verbs[found.index].name, found.rest))
    }

    #[test]
    fn a_verb_is_found_after_options_and_by_its_short_name() {
        assert_eq!(
            find("robot-army --config log status").unwrap(),
            r#"status ["--config", "log"]"#
        );
        assert_eq!(find("ra-report runs").unwrap(), "report runs []");
        assert_eq!(find("robot-army --once").unwrap(), r#"run ["--once"]"#);
        assert_eq!(find("robot-army"), None);
        assert_eq!(find("robot-army --once --help"), None);
    }

    #[test]
    fn operands_are_counted_against_the_usage() {
        let problem = |operands, count| {
            let verb = Verb { name: "say", operands, options: &[], summary: "" };
            operand_problem(&verb, &vec!["x".to_owned(); count])
        };
        assert_eq!(problem("ID [TEXT]", 0).unwrap(), "say needs ID");
        assert_eq!(problem("ID [TEXT]", 1), None);
        assert_eq!(problem("ID [TEXT]", 3).unwrap(), "say does not take \"x\"");
        assert_eq!(problem("ID TEXT...", 9), None);
    }
}
