//! The command line. Each binary's `main` is one of the functions that the verb table declares.
//!
//! A binary links only its own verbs, and hands any other to the sibling that has it. Every verb
//! ends in one `Reply`, and `exit_code` is the only place where an error becomes an exit code.

mod call;
mod commands;
mod completions;
mod help;
mod live;
#[cfg(test)]
mod manual;
mod output;
mod pager;
mod table;
mod verb;
mod verbs;

use std::ffi::OsString;
use std::os::unix::process::CommandExt;
use std::process::{Command, ExitCode};

use anyhow::{Context, Result};
use serde_json::json;
pub use verbs::mains::*;

use self::call::Call;
use self::output::Reply;
use self::verb::{Binary, Handler};
use crate::model::fault::{Fault, Kind};
use crate::sys::env;

const FAILED: u8 = 1;
const USAGE: u8 = 2;
const REFUSED: u8 = 3;
const CHECK_FAILED: u8 = 4;

fn exit_code(error: &anyhow::Error) -> u8 {
    match Fault::of(error).map(|fault| fault.kind) {
        None | Some(Kind::Interrupted | Kind::Failed) => FAILED,
        Some(Kind::Usage) => USAGE,
        Some(Kind::Refused) => REFUSED,
        Some(Kind::CheckFailed | Kind::Unanswered) => CHECK_FAILED,
    }
}

/// Runs the binary called `name`. `handlers` are in the order of its verbs.
fn main(name: &str, handlers: &[Handler]) -> ExitCode {
    let arguments: Vec<OsString> = std::env::args_os().skip(1).collect();
    let as_json = arguments.iter().take_while(|word| *word != "--").any(|word| word == "--json");
    let reply = run(name, handlers, arguments).unwrap_or_else(|error| report_error(name, error));
    match reply.print(as_json) {
        Ok(()) => ExitCode::from(reply.code),
        Err(error) => {
            output::complain(&error);
            ExitCode::from(FAILED)
        }
    }
}

/// Prints an error on stderr, and gives the reply that goes with it.
fn report_error(name: &str, error: anyhow::Error) -> Reply {
    let code = exit_code(&error);
    let cause = Fault::of(&error).map(|fault| fault.cause);
    let message = output::complain(&crate::store::with_advice(error));
    // Where the answer is a stream of records, a document among them would be taken for one.
    let prints_records = name == "ra-log";
    let document = (!prints_records).then(|| json!({"error": message, "cause": cause}));
    Reply { code, document, text: String::new() }
}

fn run(name: &str, handlers: &[Handler], arguments: Vec<OsString>) -> Result<Reply> {
    let own = Binary::named(name)?;
    let Some(call::Found { binary, index, rest }) = call::find_verb(own, &arguments)? else {
        return Ok(answer_without_verb(&arguments));
    };
    if binary.name != own.name {
        let error = Command::new(env::sibling(binary.name)?).args(arguments).exec();
        return Err(error).with_context(|| {
            format!("cannot start {}, which belongs beside {name}; install again", binary.name)
        });
    }
    let call = Call::parse(&binary.verbs[index], rest)?;
    if call.has(verb::HELP) {
        Ok(help::of_verb(call.verb))
    } else if call.has(verb::VERSION) {
        Ok(help::version())
    } else {
        handlers[index](&call)
    }
}

fn answer_without_verb(arguments: &[OsString]) -> Reply {
    // As in `report --help`.
    let begins_some_verbs =
        |word: &str| verb::Verb::offered().any(|verb| verb.name.starts_with(&format!("{word} ")));
    let words: Vec<&str> = arguments.iter().filter_map(|word| word.to_str()).collect();
    if words.contains(&"--version") {
        help::version()
    } else if words.contains(&"--all") || words.iter().any(|word| begins_some_verbs(word)) {
        help::every_verb()
    } else {
        help::overview()
    }
}
