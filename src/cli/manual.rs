//! Keeps the generated parts of `man/` in step with the verb table and the config's schema.
//! `make man` rewrites them.

use std::fs;
use std::path::Path;

use super::verb::{Binary, COMMON, Opt};
use super::verbs::BINARIES;
use crate::config::example::SECTIONS;
use crate::model::text;

const BEGIN: &str = ".\\\" BEGIN GENERATED\n";
const END: &str = ".\\\" END GENERATED\n";

fn escaped(text: &str) -> String {
    text.replace('\\', "\\e").replace('-', "\\-")
}

/// Wrapped roff text. A line that would open like a request is guarded.
fn paragraph(text: &str) -> String {
    let guard = |line: &str| if line.starts_with(['.', '\'']) { "\\&" } else { "" };
    text::wrap(&escaped(text), 76).iter().map(|line| format!("{}{line}\n", guard(line))).collect()
}

/// A roff list entry: `name` in bold, `rest` in italics, and `text` below.
fn entry(name: &str, rest: &str, text: &str) -> String {
    let rest = if rest.is_empty() { String::new() } else { format!(" \\fI{}\\fR", escaped(rest)) };
    format!(".TP\n\\fB{}\\fR{rest}\n{}", escaped(name), paragraph(text))
}

fn options(options: &[Opt]) -> String {
    options
        .iter()
        .map(|option| {
            entry(&format!("--{}", option.name), option.value, &format!("{}.", option.help))
        })
        .collect()
}

fn own_verbs(binary: &Binary) -> String {
    let mut text = String::new();
    for verb in binary.offered() {
        text += &entry(verb.name, verb.operands, &format!("{}.", verb.summary));
        if !verb.options.is_empty() {
            text += &format!(".RS\n{}.RE\n", options(verb.options));
        }
    }
    text
}

/// An entry for each binary but `robot-army`, with the names of its verbs.
fn other_binaries() -> String {
    let mut text = String::new();
    for binary in &BINARIES[1..] {
        let names: Vec<&str> = binary.offered().map(|verb| verb.name).collect();
        if !names.is_empty() {
            let about = format!("{}: {}.", binary.about, names.join(", "));
            text += &entry(&format!("{}(1)", binary.name), "", &about);
        }
    }
    text
}

/// The generated part of a binary's page.
fn verbs(binary: &Binary) -> String {
    let own = own_verbs(binary);
    if binary.name == "robot-army" {
        let others = other_binaries();
        let common = options(&COMMON);
        format!(".SH VERBS\n{own}.SH OTHER VERBS\n{others}.SH OPTIONS OF EVERY VERB\n{common}")
    } else if own.is_empty() {
        String::new()
    } else {
        format!(".SH VERBS\n{own}")
    }
}

/// The generated part of the config's page.
fn keys() -> String {
    let mut text = String::new();
    for section in SECTIONS {
        text += &format!(".SS [{}]\n", section.header.replace('"', "\\(dq"));
        text += &paragraph(section.doc);
        for key in section.keys {
            let default = key.written_default().map(|value| format!("= {value}"));
            text += &entry(key.name, &default.unwrap_or_default(), key.doc);
        }
    }
    text
}

#[test]
fn no_page_is_stale() {
    let pages = BINARIES
        .iter()
        .map(|binary| (format!("{}.1", binary.name), verbs(binary)))
        .chain([("robot-army.toml.5".into(), keys())]);
    for (name, generated) in pages {
        let path = Path::new(env!("CARGO_MANIFEST_DIR")).join("man").join(&name);
        let page = fs::read_to_string(&path).unwrap_or_else(|error| panic!("man/{name}: {error}"));
        let (before, rest) = page.split_once(BEGIN).expect("the opening marker");
        let (_, after) = rest.split_once(END).expect("the closing marker");
        let fresh = format!("{before}{BEGIN}{generated}{END}{after}");
        if std::env::var_os("UPDATE_MAN").is_some() {
            fs::write(path, fresh).unwrap();
        } else {
            assert!(page == fresh, "man/{name} is stale; run `make man`");
        }
    }
}
