//! Writes the help, from the verb table.

use serde_json::json;

use super::output::Reply;
use super::table::{self, Style, paint};
use super::verb::{COMMON, Opt, Verb};
use super::verbs::{BINARIES, EVERYDAY};

fn reply(text: String) -> Reply {
    Reply { document: Some(json!({"help": text})), text, code: 0 }
}

fn indented(lines: Vec<String>) -> String {
    lines.iter().map(|line| format!("  {line}\n")).collect()
}

fn options(options: &[Opt]) -> String {
    indented(table::align(options.iter().map(|option| vec![option.usage(), option.help.into()])))
}

pub fn version() -> Reply {
    let version = env!("CARGO_PKG_VERSION");
    Reply {
        document: Some(json!({"version": version})),
        text: format!("robot-army {version}\n"),
        code: 0,
    }
}

/// The verbs of an ordinary day, on one screen.
pub fn overview() -> Reply {
    let mut text =
        format!("{}.\n\nUsage: robot-army VERB [OPTION...]\n", env!("CARGO_PKG_DESCRIPTION"));
    let names = EVERYDAY.iter().flat_map(|(_, names)| names.iter());
    let verbs = names.filter_map(|name| Verb::named(name));
    let mut lines = table::align(verbs.map(|verb| vec![verb.usage(), verb.summary.into()]));
    for (heading, names) in EVERYDAY {
        let own = lines.drain(..names.len()).collect();
        text += &format!("\n{}\n{}", paint(heading, Style::Bold), indented(own));
    }
    reply(format!(
        "{text}\nID is an item's number, or REPO#REF. Every verb takes --json.\n`robot-army help \
         VERB` explains one, and `robot-army help --all` lists the rest.\nNew here? See `man \
         robot-army-tutorial`.\n"
    ))
}

pub fn every_verb() -> Reply {
    let mut text =
        format!("{}.\n\nUsage: robot-army VERB [OPTION...]\n", env!("CARGO_PKG_DESCRIPTION"));
    // The verbs are aligned together, and then shared out under their binaries.
    let mut lines =
        table::align(Verb::offered().map(|verb| vec![verb.usage(), verb.summary.into()]))
            .into_iter();
    for binary in BINARIES.iter().filter(|binary| binary.offered().next().is_some()) {
        let own = lines.by_ref().take(binary.offered().count()).collect();
        let heading = paint(&format!("{} ({})", binary.about, binary.name), Style::Bold);
        text += &format!("\n{heading}\n{}", indented(own));
    }
    reply(format!(
        "{text}\nEvery verb takes:\n{}\nID is an item's number or REPO#REF. New here? Run \
         `robot-army init`, and see `man 7 robot-army`.\n",
        options(&COMMON)
    ))
}

pub fn of_verb(verb: &Verb) -> Reply {
    let summary = if verb.summary.is_empty() {
        "Started by our other binaries, not by people"
    } else {
        verb.summary
    };
    reply(format!(
        "{summary}.\n\nUsage: robot-army {} [OPTION...]\n\n{}",
        verb.usage(),
        options(&[verb.options, &COMMON].concat())
    ))
}
