//! What works from this shell and will not from a systemd unit. Variables are named, and their
//! values never shown.

use std::collections::BTreeSet;

use anyhow::Result;

use super::units;
use crate::config::{Config, variables};
use crate::model::secrets;
use crate::ports::{agent, systemd};
use crate::sys::{env, files};

/// What systemd, or our units, set.
const PROVIDED: [&str; 9] = [
    "HOME",
    "LANG",
    "LOGNAME",
    "PATH",
    "PWD",
    "SHELL",
    "USER",
    "XDG_RUNTIME_DIR",
    "XDG_STATE_HOME",
];

/// What git, ssh, gh and our own requests go by, in either letter case.
const USED_BY_TOOLS: [&str; 13] = [
    "ALL_PROXY",
    "GH_CONFIG_DIR",
    "GIT_ASKPASS",
    "GIT_CONFIG_GLOBAL",
    "GIT_SSH",
    "GIT_SSH_COMMAND",
    "GNUPGHOME",
    "HTTPS_PROXY",
    "HTTP_PROXY",
    "NO_PROXY",
    "SSH_AUTH_SOCK",
    "SSL_CERT_DIR",
    "SSL_CERT_FILE",
];

/// A sentence for each thing to mend, with its remedy.
pub fn unmet(config: &Config) -> Result<Vec<String>> {
    let path = units::environment_file(config);
    let file = EnvironmentFile::parse(&files::read_text(&path)?.unwrap_or_default());
    let path = path.display();
    let mut unmet = Vec::from_iter(lingering());
    if !file.exported.is_empty() {
        unmet.push(format!(
            "systemd drops a line that begins with `export`; take that word from before {} in {path}",
            file.exported.join(", ")
        ));
    }
    let mut lacking = used_from_shell(config)?;
    lacking.retain(|name| !file.set.contains(name) && !file.exported.contains(name));
    if !lacking.is_empty() {
        unmet.push(format!(
            "this shell has {}, which a unit will lack; write NAME=value for each in {path}, of \
             mode 0600, or NAME= for one that is not needed",
            lacking.join(", ")
        ));
    }
    Ok(unmet)
}

fn lingering() -> Option<String> {
    let finding = match systemd::lingers() {
        Ok(true) => return None,
        Ok(false) => "lingering is off".into(),
        Err(error) => format!("lingering may be off ({error})"),
    };
    Some(format!(
        "{finding}; without it your last logout ends every session, and nothing runs after a \
         boot: run `loginctl enable-linger`"
    ))
}

/// The names of this shell's variables that we, an agent or a tool would use, in order.
fn used_from_shell(config: &Config) -> Result<Vec<String>> {
    let in_config = variables::named_in(&config.file)?;
    let agents = config.all_agents();
    let prefixes: Vec<&str> =
        agents.iter().flat_map(|spec| agent::kind_of(spec).variable_prefixes()).copied().collect();
    let is_used = |name: &str| {
        in_config.contains(name)
            || secrets::is_secret_name(name)
            || USED_BY_TOOLS.contains(&name.to_uppercase().as_str())
            || prefixes.iter().any(|prefix| name.starts_with(prefix))
    };
    let mut names = BTreeSet::new();
    for (name, _) in std::env::vars_os() {
        let Ok(name) = name.into_string() else { continue };
        let is_left_out = PROVIDED.contains(&name.as_str()) || agent::marks_a_parent(&name);
        if is_used(&name) && !is_left_out && env::var(&name).is_some() {
            names.insert(name);
        }
    }
    Ok(Vec::from_iter(names))
}

/// The names in a unit's `EnvironmentFile`.
#[derive(Default)]
struct EnvironmentFile {
    set: Vec<String>,
    /// Those on lines that systemd drops.
    exported: Vec<String>,
}

impl EnvironmentFile {
    fn parse(text: &str) -> EnvironmentFile {
        let mut file = EnvironmentFile::default();
        for line in text.lines() {
            let Some((left, _)) = line.split_once('=') else { continue };
            match left.split_whitespace().collect::<Vec<_>>()[..] {
                [name] => file.set.push(name.into()),
                ["export", name] => file.exported.push(name.into()),
                _ => {}
            }
        }
        file
    }
}
