//! Opens and closes a window of a running kitty that is attached to a session. The session does not
//! depend on the window: closing it only detaches.

use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Result, anyhow, bail};

use crate::config::schema::Terminal;
use crate::model::session::Window;
use crate::sys::job::Job;

fn control(settings: &Terminal, socket: &Path, arguments: &[&str]) -> Result<String> {
    let mut command = Command::new(&*settings.binary);
    command.args(["@", "--to", &format!("unix:{}", socket.display())]).args(arguments);
    Ok(Job::new(command, *settings.probe_timeout_seconds).output()?.checked("kitty")?.text())
}

/// Opens a window in the first kitty that answers: a socket may be left from one that has gone.
pub fn open(settings: &Terminal, title: &str, command: &[String]) -> Result<Window> {
    let mut arguments = vec!["launch", "--type=tab", "--keep-focus", "--tab-title", title];
    arguments.extend(command.iter().map(String::as_str));
    let mut last_error = anyhow!(
        "no socket matches {}; kitty needs allow_remote_control and listen_on",
        settings.socket_glob.display()
    );
    for socket in glob::glob(&settings.socket_glob.to_string_lossy())? {
        match launch(settings, socket?, &arguments) {
            Ok(window) => return Ok(window),
            Err(error) => last_error = error,
        }
    }
    Err(last_error)
}

fn launch(settings: &Terminal, socket: PathBuf, arguments: &[&str]) -> Result<Window> {
    match control(settings, &socket, arguments)?.parse() {
        Ok(id) if id > 0 => Ok(Window { socket, id }),
        _ => bail!("kitty opened no window"),
    }
}

pub fn close(settings: &Terminal, window: &Window) -> Result<()> {
    let id = format!("id:{}", window.id);
    control(settings, &window.socket, &["close-window", "--ignore-no-match", "--match", &id])?;
    Ok(())
}
