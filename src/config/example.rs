//! The config files that we write: a short one that works, and one that explains every key.

use super::schema::*;
use super::section::{Key, Section};
use crate::model::text;

/// One section, as the example and the manual describe it.
pub struct Entry {
    pub header: &'static str,
    pub doc: &'static str,
    pub keys: &'static [Key],
    /// Writing its header alone changes nothing.
    always_there: bool,
}

const fn standard<S: Section>(header: &'static str) -> Entry {
    Entry { header, doc: S::DOC, keys: S::KEYS, always_there: true }
}

/// A section whose header alone changes something, so the example comments that out too.
const fn optional<S: Section>(header: &'static str) -> Entry {
    Entry { always_there: false, ..standard::<S>(header) }
}

pub const SECTIONS: &[Entry] = &[
    standard::<Paths>("paths"),
    optional::<GitHub>("github"),
    optional::<Forge>("forges.NAME"),
    standard::<Daemon>("daemon"),
    standard::<Dispatch>("dispatch"),
    standard::<Worker>("worker"),
    standard::<Sandbox>("sandbox"),
    optional::<Agent>("agents.NAME"),
    standard::<Roles>("roles"),
    standard::<Build>("build"),
    standard::<FollowUp>("follow_up"),
    standard::<Cleanup>("cleanup"),
    standard::<Hooks>("hooks"),
    standard::<Notifications>("notifications"),
    standard::<Health>("health"),
    standard::<Web>("web"),
    standard::<SpecKit>("speckit"),
    standard::<Fleet>("fleet"),
    optional::<Trello>("trello"),
    optional::<Ntfy>("ntfy"),
    optional::<Pushover>("pushover"),
    optional::<Terminal>("terminal"),
    optional::<Repo>("repos.\"OWNER/NAME\""),
];

impl Key {
    /// The default as it would be written in the file.
    pub fn written_default(&self) -> Option<String> {
        (self.default)().map(|value| value.to_string())
    }
}

/// Every key, commented out, with its default. It loads as it is.
pub fn full() -> String {
    let comment = |doc: &str| {
        text::wrap(doc, 88).iter().map(|line| format!("## {line}\n")).collect::<String>()
    };
    let mut file =
        comment("robot-army's config. Values shown are the defaults; see robot-army.toml(5).");
    for section in SECTIONS {
        let mark = if section.always_there { "" } else { "# " };
        file += &format!("\n{}{mark}[{}]\n", comment(section.doc), section.header);
        for key in section.keys {
            let value = key.written_default().unwrap_or("...".into());
            file += &comment(key.doc);
            file += &format!("# {} = {value}\n", key.name);
        }
    }
    file
}

/// What `init` writes.
pub fn short(author: Option<&str>, agent: &str, host: &str) -> String {
    let github = match author {
        Some(author) => format!("[github]\nauthor = {}", toml::Value::from(author)),
        None => GITHUB_COMMENTED_OUT.into(),
    };
    format!(
        r#"# `robot-army example-config` explains every key.

{github}

[worker]
agent = "{agent}"
host = "{host}"

[build]
# What unattended work must pass, as in ["make test"].
gates = []

[cleanup]
on_issue_close = true
"#
    )
}

const GITHUB_COMMENTED_OUT: &str = "\
# To take work from GitHub, name the one login whose issues may start it:
# [github]
# author = \"your-login\"";
