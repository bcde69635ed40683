//! Writing config files. One that is there already is never replaced unasked.

use std::path::Path;

use anyhow::Result;
use serde_json::json;

use crate::audit::{Component, Log, Record};
use crate::config::example;
use crate::config::state_dir::StateDir;
use crate::ports::{agent, forge};
use crate::sys::{env, files};

/// What this machine has.
pub struct Found {
    /// The user's login on the forge.
    pub author: Option<String>,
    pub agents: Vec<&'static str>,
}

/// Writes a config that suits this machine.
pub fn init(file: &Path, author: Option<String>) -> Result<Found> {
    refuse_to_overwrite(file)?;
    let author = match author {
        Some(author) => Some(author),
        None => forge::usual_login()?,
    };
    let installed = agent::installed();
    let agents = if installed.is_empty() { &agent::NAMES[..1] } else { &installed };
    let host = if env::which("tmux").is_some() { "tmux" } else { "background" };
    files::replace(file, example::short(author.as_deref(), agents, host))?;
    Ok(Found { author, agents: installed })
}

fn refuse_to_overwrite(file: &Path) -> Result<()> {
    if file.symlink_metadata().is_ok() {
        refuse!(
            FileExists,
            "{} already exists, and is left as it is; edit it, then run `robot-army doctor`",
            file.display()
        );
    }
    Ok(())
}

/// There may be no config yet, so this logs in the usual place. Gives a failure to log, which must
/// not cost the user the file.
pub fn write_example(file: &Path, force: bool) -> Result<Option<anyhow::Error>> {
    let file = std::path::absolute(file)?;
    let text = example::full();
    let written = write_config(&file, &text, force);
    let log = Log::new(StateDir::usual().logs(), Component::Cli);
    let record =
        Record::new("example_config.write").target(file.display()).with(json!({"force": force}));
    let logged = match &written {
        Ok(()) => log.event(record.with(json!({"bytes": text.len()}))),
        Err(error) => log.error(record, error),
    };
    written?;
    Ok(logged.err())
}

fn write_config(file: &Path, text: &str, may_replace: bool) -> Result<()> {
    if !may_replace {
        refuse_to_overwrite(file)?;
    }
    Ok(files::replace(file, text)?)
}
