//! The types of the verb table, and the macro that declares it.
//!
//! The table is the one source for the parser, the help, the manual and the completions.

use anyhow::{Context, Result};

use super::call::Call;
use super::output::Reply;
use super::verbs::BINARIES;

pub type Handler = fn(&Call) -> Result<Reply>;

#[derive(Clone, Copy, PartialEq)]
pub struct Opt {
    pub name: &'static str,
    /// What its value is called, if it takes one.
    pub value: &'static str,
    pub help: &'static str,
}

/// An option that takes no value.
pub const fn flag(name: &'static str, help: &'static str) -> Opt {
    Opt { name, value: "", help }
}

pub const fn option(name: &'static str, value: &'static str, help: &'static str) -> Opt {
    Opt { name, value, help }
}

pub const CONFIG: Opt = option("config", "FILE", "Use this config file");
pub const JSON: Opt = flag("json", "Print JSON");
pub const INCLUDE_SIMULATED: Opt = flag("include-simulated", "Include what rehearsals made");
pub const HELP: Opt = flag("help", "Show how to use the verb");
pub const VERSION: Opt = flag("version", "Show the version");
pub const YES: Opt = flag("yes", "Answer yes, if the verb asks a question");

/// What every verb takes.
pub const COMMON: [Opt; 6] = [CONFIG, JSON, INCLUDE_SIMULATED, YES, HELP, VERSION];

pub struct Verb {
    /// One word, or two.
    pub name: &'static str,
    /// As in `ID [TEXT]`; the last may end in `...`. What follows ` -- ` is another program's.
    pub operands: &'static str,
    pub options: &'static [Opt],
    /// Empty for a verb that only our own binaries use.
    pub summary: &'static str,
}

pub struct Binary {
    pub name: &'static str,
    pub about: &'static str,
    pub verbs: &'static [Verb],
}

impl Opt {
    pub fn takes_value(&self) -> bool {
        !self.value.is_empty()
    }

    pub fn usage(&self) -> String {
        format!("--{} {}", self.name, self.value).trim_end().into()
    }
}

impl Verb {
    pub fn usage(&self) -> String {
        format!("{} {}", self.name, self.operands).trim_end().into()
    }

    /// Its operands without the command that it runs, if it runs one.
    pub fn operands_before_command(&self) -> Option<&'static str> {
        self.operands.split_once(" -- ").map(|(own, _)| own)
    }

    pub fn named(name: &str) -> Option<&'static Verb> {
        Verb::offered().find(|verb| verb.name == name)
    }

    /// Every verb that is meant for people.
    pub fn offered() -> impl Iterator<Item = &'static Verb> {
        BINARIES.iter().flat_map(Binary::offered)
    }
}

impl Binary {
    pub fn named(name: &str) -> Result<&'static Binary> {
        BINARIES
            .iter()
            .find(|binary| binary.name == name)
            .with_context(|| format!("{name} is not in the verb table"))
    }

    /// Those of its verbs that are meant for people.
    pub fn offered(&self) -> impl Iterator<Item = &'static Verb> + use<> {
        self.verbs.iter().filter(|verb| !verb.summary.is_empty())
    }
}

/// Declares the table as data, and a `main` for each binary that links only that binary's verbs.
macro_rules! verbs {
    ($($main:ident $binary:literal $about:literal {
        $($name:literal $operands:literal [$($option:expr),*] $summary:literal => $handler:path;)+
    })+) => {
        pub const BINARIES: &[Binary] = &[$(Binary {
            name: $binary,
            about: $about,
            verbs: &[$(Verb { name: $name, operands: $operands, options: &[$($option),*], summary: $summary }),+],
        }),+];

        pub mod mains {
            use super::*;
            $(
                #[doc = concat!("The `main` of `", $binary, "`.")]
                pub fn $main() -> std::process::ExitCode {
                    crate::cli::main($binary, &[$($handler),+])
                }
            )+
        }
    };
}

pub(super) use verbs;
