//! One invocation: its verb, options and operands, and the things that they name.

use std::ffi::OsString;
use std::io::{self, Write};
use std::str::FromStr;
use std::time::Duration;

use anyhow::Result;
use lexopt::{Arg, ValueExt};

use super::output;
use super::verb::{Binary, COMMON, CONFIG, HELP, INCLUDE_SIMULATED, Opt, VERSION, Verb, YES};
use super::verbs::{BINARIES, DRY_RUN, EFFECT_LEVEL};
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
    options: Vec<(&'static str, String)>,
    pub operands: Vec<String>,
}

/// The binary and the place in it of the verb that these arguments ask for, and the arguments
/// without it. `None` when `robot-army` is given nothing to do.
pub fn find_verb(
    own: &'static Binary,
    arguments: &[OsString],
) -> Result<Option<(&'static Binary, usize, Vec<OsString>)>> {
    let is_front = own.name == BINARIES[0].name;
    let word = |at: usize| arguments.get(at).and_then(|word| word.to_str()).unwrap_or_default();
    let takes_value = |word: &str| {
        let mut options = COMMON.iter().chain(own.verbs[0].options);
        options
            .any(|option| !option.value.is_empty() && word.strip_prefix("--") == Some(option.name))
    };
    let mut at = 0;
    while word(at).starts_with('-') && word(at) != "--" {
        at += if takes_value(word(at)) { 2 } else { 1 };
    }
    for binary in if is_front { BINARIES } else { std::slice::from_ref(own) } {
        for (index, verb) in binary.verbs.iter().enumerate() {
            let name: Vec<&str> = verb.name.split(' ').collect();
            // `ra-report runs` needs no `report`.
            let short = &name[usize::from(
                binary.name.strip_prefix("ra-") == Some(name[0]) && name.len() > 1 && !is_front,
            )..];
            if let Some(name) = [&name[..], short]
                .into_iter()
                .find(|name| name.iter().zip(at..).all(|(part, at)| *part == word(at)))
            {
                return Ok(Some((
                    binary,
                    index,
                    [&arguments[..at], &arguments[at + name.len()..]].concat(),
                )));
            }
        }
    }
    let asks_for_help = arguments.iter().any(|word| word == "--help" || word == "-h");
    match word(at) {
        "" if is_front
            && (asks_for_help
                || !arguments.iter().any(|word| word == "--once" || word == "--dry-run")) =>
        {
            Ok(None)
        }
        unknown if is_front && !unknown.is_empty() => {
            let group: Vec<&str> = Verb::offered()
                .filter_map(|verb| verb.name.strip_prefix(unknown)?.strip_prefix(' '))
                .collect();
            match (&group[..], nearest(unknown, Verb::offered().map(|verb| verb.name))) {
                ([], nearest) => Err(misuse!(
                    "there is no verb \"{unknown}\"; the nearest is {}, and `robot-army help` \
                     lists them",
                    nearest.unwrap_or_default()
                )),
                _ if asks_for_help => Ok(None),
                _ => Err(misuse!("{unknown} needs one of: {}", group.join(", "))),
            }
        }
        _ => Ok(Some((own, 0, arguments.to_vec()))),
    }
}

impl Call {
    pub fn parse(verb: &'static Verb, arguments: Vec<OsString>) -> Result<Call> {
        let mut call = Call { verb, options: Vec::new(), operands: Vec::new() };
        let wrong = |what: String| misuse!("{what}; see `robot-army {} --help`", verb.name);
        let hint = if verb.operands.contains("TEXT") {
            " (put -- before text that begins with a dash)"
        } else {
            ""
        };
        call.read(lexopt::Parser::from_args(arguments))
            .map_err(|error| wrong(format!("{error}{hint}")))?;
        let names: Vec<&str> = verb.operands.split_whitespace().collect();
        let most = if verb.operands.contains("...") { usize::MAX } else { names.len() };
        match (
            names.get(call.operands.len()).filter(|name| !name.starts_with('[')),
            call.operands.get(most),
        ) {
            _ if call.has(HELP) || call.has(VERSION) => Ok(call),
            (Some(missing), _) => Err(wrong(format!("{} needs {missing}", verb.name))),
            (_, Some(extra)) => Err(wrong(format!("{} does not take \"{extra}\"", verb.name))),
            (None, None) => Ok(call),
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
                Arg::Short(_) => "",
            };
            let option = COMMON
                .iter()
                .chain(self.verb.options)
                .find(|option| option.name == name)
                .ok_or_else(|| argument.unexpected())?;
            let value =
                if option.value.is_empty() { String::new() } else { parser.value()?.string()? };
            self.options.push((option.name, value));
        }
        Ok(())
    }

    pub fn value(&self, option: Opt) -> Option<&str> {
        self.options.iter().rfind(|(name, _)| *name == option.name).map(|(_, value)| value.as_str())
    }

    pub fn has(&self, option: Opt) -> bool {
        self.value(option).is_some()
    }

    fn read_value<T>(
        &self,
        option: Opt,
        expected: &str,
        read: impl Fn(&str) -> Option<T>,
    ) -> Result<Option<T>> {
        let read = |value| {
            read(value)
                .ok_or_else(|| misuse!("--{} takes {expected}, not \"{value}\"", option.name))
        };
        self.value(option).map(read).transpose()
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
        match (
            self.has(DRY_RUN) && self.verb.options.contains(&DRY_RUN),
            self.choice(EFFECT_LEVEL)?,
        ) {
            (true, None | Some(Level::Plan)) => Ok(Some(Level::Plan)),
            (true, Some(level)) => {
                Err(misuse!("--dry-run means --effect-level plan, so it cannot go with {level}"))
            }
            (false, level) => Ok(level),
        }
    }

    pub fn config_file(&self) -> Result<std::path::PathBuf> {
        Ok(Config::locate(self.value(CONFIG).map(Into::into))?)
    }

    pub fn config(&self) -> Result<Config> {
        Config::load(self.config_file()?, &ports::choices())
    }

    /// For an operator's verb.
    pub fn open(&self) -> Result<Ctx> {
        self.open_as(
            env::var(Component::VARIABLE)
                .and_then(|name| Component::named(&name))
                .unwrap_or(Component::Cli),
        )
    }

    pub fn open_as(&self, component: Component) -> Result<Ctx> {
        let level = self.level()?;
        Ctx::open(self.config()?, component, level)
    }

    pub fn view<'a>(&self, ctx: &'a Ctx) -> View<'a> {
        View { include_simulated: self.has(INCLUDE_SIMULATED), ..ctx.view() }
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
        let hint = question
            .must_type
            .as_ref()
            .map_or("[y/N]".into(), |word| format!("Type {word} to go on:"));
        let is_yes = |line: &str| {
            question
                .must_type
                .as_ref()
                .map_or(matches!(line.to_lowercase().as_str(), "y" | "yes"), |word| line == word)
        };
        let answer = terminal::read_answer(|| write!(io::stderr(), "{text} {hint} "))?;
        if !matches!(answer, Answer::Line(_)) {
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
