//! The config files that we write: a short one that works, and one that explains every key.

use super::schema::*;
use super::section::{Key, Section};
use crate::model::text;

pub struct Entry {
    pub header: &'static str,
    pub doc: &'static str,
    pub keys: &'static [Key],
    /// Writing its header alone changes nothing.
    always_there: bool,
}

const fn entry<S: Section>(header: &'static str, always_there: bool) -> Entry {
    Entry { header, doc: S::DOC, keys: S::KEYS, always_there }
}

pub const SECTIONS: &[Entry] = &[
    entry::<Paths>("paths", true),
    entry::<GitHub>("github", false),
    entry::<Daemon>("daemon", true),
    entry::<Dispatch>("dispatch", true),
    entry::<Worker>("worker", true),
    entry::<Agent>("agents.NAME", false),
    entry::<Roles>("roles", true),
    entry::<Build>("build", true),
    entry::<FollowUp>("follow_up", true),
    entry::<Cleanup>("cleanup", true),
    entry::<Hooks>("hooks", true),
    entry::<Notifications>("notifications", true),
    entry::<Health>("health", true),
    entry::<Web>("web", true),
    entry::<SpecKit>("speckit", true),
    entry::<Fleet>("fleet", true),
    entry::<Trello>("trello", false),
    entry::<Pushover>("pushover", false),
    entry::<Terminal>("terminal", false),
    entry::<Repo>("repos.\"OWNER/NAME\"", false),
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
            file += &format!(
                "{}# {} = {}\n",
                comment(key.doc),
                key.name,
                key.written_default().unwrap_or("...".into())
            );
        }
    }
    file
}

/// What `init` writes.
pub fn short(author: Option<&str>, agent: &str, host: &str) -> String {
    let github = match author {
        Some(author) => format!("[github]\nauthor = {}", toml::Value::from(author)),
        None => "# To take work from GitHub, name the one login whose issues may start it:\n# \
                 [github]\n# author = \"your-login\""
            .into(),
    };
    format!(
        "# `robot-army example-config` explains every key.\n\n{github}\n\n[worker]\nagent = \
         \"{agent}\"\nhost = \"{host}\"\n\n[build]\n# What unattended work must pass, as in \
         [\"make test\"].\ngates = []\n\n[cleanup]\non_issue_close = true\n"
    )
}
