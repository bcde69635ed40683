//! systemd user units: a service and a timer for each pass, or one service that runs them all.

use std::path::{Path, PathBuf};

use anyhow::Result;
use serde::Serialize;

use crate::config::Config;
use crate::model::health::Pass;
use crate::model::names::Named;
use crate::sys::{env, files};

#[derive(Serialize)]
pub struct Unit {
    pub name: String,
    pub text: String,
}

/// A value as one word of a unit file.
fn quoted(value: &str) -> String {
    format!(
        "\"{}\"",
        value.replace('\\', r"\\").replace('"', "\\\"").replace('%', "%%").replace('\n', r"\n")
    )
}

/// systemd's own PATH would miss most agents, so the units get the one that finds them now.
fn search_path(config: &Config) -> Result<String> {
    let agents = config
        .all_agents()
        .into_iter()
        .filter_map(|spec| Some(env::which(&spec.program)?.parent()?.to_owned()));
    let current = env::var("PATH").unwrap_or_default();
    let mut folders: Vec<PathBuf> = Vec::new();
    for folder in
        std::env::split_paths(&current).chain(agents).chain(["/usr/bin".into(), "/bin".into()])
    {
        if folder.is_absolute() && !folders.contains(&folder) {
            folders.push(folder);
        }
    }
    Ok(std::env::join_paths(folders)?.to_string_lossy().into())
}

pub fn units(config: &Config) -> Result<Vec<Unit>> {
    let word = |path: &Path| quoted(&path.to_string_lossy());
    let command = format!(
        "{} --config {}",
        word(&env::sibling("robot-army")?),
        word(&config.file).replace('$', "$$")
    );
    let mut shared = format!("Environment={}\n", quoted(&format!("PATH={}", search_path(config)?)));
    if let Some(home) = env::var("XDG_STATE_HOME") {
        shared += &format!("Environment={}\n", quoted(&format!("XDG_STATE_HOME={home}")));
    }
    // Or one child that runs out of memory would stop the unit.
    shared += "OOMPolicy=continue\n";
    // A token that lives in a variable goes in this file, since a unit inherits nothing from a
    // shell.
    shared += &format!(
        "EnvironmentFile=-{}\n",
        environment_file(config).to_string_lossy().replace('%', "%%")
    );
    let head = |about: &str| format!("[Unit]\nDescription=robot-army: {about}\n");
    let mut units = Vec::new();
    for &pass in Pass::ALL {
        // A timer skips a unit that still runs, so one slow step must not keep the dispatch
        // waiting.
        let flags = if pass == Pass::Dispatch { " --no-wait" } else { "" };
        let name = format!("robot-army-{pass}");
        let period = config.period_of(pass).as_secs();
        let service = format!(
            "{}\n[Service]\nType=oneshot\nExecStart={command} \
             {pass}{flags}\nTimeoutStartSec=15min\n{shared}",
            head(pass.name()) + "StartLimitIntervalSec=0\n"
        );
        let timer = format!(
            "{}\n[Timer]\nOnActiveSec=1s\nOnUnitInactiveSec={period}s\nAccuracySec=1s\n\n\
             [Install]\nWantedBy=timers.target\n",
            head(&format!("{pass} every {period} s"))
        );
        units.extend([
            Unit { name: format!("{name}.service"), text: service },
            Unit { name: format!("{name}.timer"), text: timer },
        ]);
    }
    let text = format!(
        "{}\n[Service]\nExecStart={command} \
         run\nRestart=on-failure\nRestartSec=5s\n{shared}\n[Install]\nWantedBy=default.target\n",
        head("every pass, in place of the timers")
    );
    units.push(Unit { name: "robot-army.service".into(), text });
    Ok(units)
}

pub(super) fn environment_file(config: &Config) -> PathBuf {
    config.file.with_file_name("env")
}

fn folder() -> PathBuf {
    env::folder("XDG_CONFIG_HOME", ".config").join("systemd/user")
}

/// Gives the folder that they are written to.
pub fn install(units: &[Unit]) -> Result<PathBuf> {
    let folder = folder();
    for unit in units {
        files::replace(&folder.join(&unit.name), &unit.text)?;
    }
    Ok(folder)
}

/// Whether the user has installed our units, or has enabled those of a package.
pub(super) fn are_in_use() -> Result<bool> {
    for place in ["", "default.target.wants", "timers.target.wants"] {
        let units = files::list(&folder().join(place))?;
        if units.iter().any(|unit| files::name(unit).starts_with("robot-army")) {
            return Ok(true);
        }
    }
    Ok(false)
}
