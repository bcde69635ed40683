//! Keeps the generated parts of `man/` in step with the verb table and the config's schema.
//! `make man` rewrites them.

use std::fs;
use std::path::Path;

use super::verb::{Binary, COMMON, Opt};
use super::verbs::BINARIES;
use crate::config::example::{Entry, SECTIONS};
use crate::config::section::Key;
use crate::model::text;

const BEGIN: &str = ".\\\" BEGIN GENERATED\n";
const END: &str = ".\\\" END GENERATED\n";

fn escaped(text: &str) -> String {
    text.replace('\\', "\\e").replace('-', "\\-")
}

fn paragraph(text: &str) -> String {
    let guard = |line: &str| if line.starts_with(['.', '\'']) { "\\&" } else { "" };
    text::wrap(&escaped(text), 76).iter().map(|line| format!("{}{line}\n", guard(line))).collect()
}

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

fn verbs(binary: &Binary) -> String {
    let nested = |list: &[Opt]| {
        if list.is_empty() { String::new() } else { format!(".RS\n{}.RE\n", options(list)) }
    };
    let own: String = binary
        .offered()
        .map(|verb| {
            entry(verb.name, verb.operands, &format!("{}.", verb.summary)) + &nested(verb.options)
        })
        .collect();
    match binary.name {
        "robot-army" => {
            let names = |other: &Binary| {
                other.offered().map(|verb| verb.name).collect::<Vec<_>>().join(", ")
            };
            let others = BINARIES[1..].iter().filter(|other| other.offered().next().is_some());
            let others: String = others
                .map(|other| {
                    entry(
                        &format!("{}(1)", other.name),
                        "",
                        &format!("{}: {}.", other.about, names(other)),
                    )
                })
                .collect();
            format!(
                ".SH VERBS\n{own}.SH OTHER VERBS\n{others}.SH OPTIONS OF EVERY VERB\n{}",
                options(&COMMON)
            )
        }
        _ if own.is_empty() => own,
        _ => format!(".SH VERBS\n{own}"),
    }
}

fn keys() -> String {
    let section = |section: &Entry| {
        let key = |key: &Key| {
            entry(
                key.name,
                &key.written_default().map_or(String::new(), |value| format!("= {value}")),
                key.doc,
            )
        };
        format!(
            ".SS [{}]\n{}{}",
            section.header.replace('"', "\\(dq"),
            paragraph(section.doc),
            section.keys.iter().map(key).collect::<String>()
        )
    };
    SECTIONS.iter().map(section).collect()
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
        let (before, after) = page
            .split_once(BEGIN)
            .and_then(|(before, rest)| Some((before, rest.split_once(END)?.1)))
            .expect("the markers");
        let fresh = format!("{before}{BEGIN}{generated}{END}{after}");
        if std::env::var_os("UPDATE_MAN").is_some() {
            fs::write(path, fresh).unwrap();
        } else {
            assert!(page == fresh, "man/{name} is stale; run `make man`");
        }
    }
}
