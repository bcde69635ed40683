//! A window of a running kitty, attached to a session. Closing it only detaches.

use std::path::Path;
use std::process::Command;

use anyhow::{Context, Result, anyhow};

use crate::config::schema::Terminal;
use crate::model::session::Window;
use crate::sys::job::Job;

fn control(settings: &Terminal, socket: &Path, arguments: &[&str]) -> Result<String> {
    let mut command = Command::new(&*settings.binary);
    command.args(["@", "--to", &format!("unix:{}", socket.display())]).args(arguments);
    Ok(Job::new(command, *settings.probe_timeout_seconds).output()?.checked("kitty")?.text())
}

/// Opens it in the first kitty that answers: a socket may be left from one that has gone.
pub fn open(settings: &Terminal, title: &str, command: &[String]) -> Result<Window> {
    let arguments: Vec<&str> = ["launch", "--type=tab", "--keep-focus", "--tab-title", title]
        .into_iter()
        .chain(command.iter().map(String::as_str))
        .collect();
    let mut result = Err(anyhow!(
        "no socket matches {}; kitty needs allow_remote_control and listen_on",
        settings.socket_glob.display()
    ));
    for socket in glob::glob(&settings.socket_glob.to_string_lossy())? {
        let socket = socket?;
        let id = control(settings, &socket, &arguments)
            .and_then(|id| id.parse().ok().filter(|id| *id > 0).context("kitty opened no window"));
        result = id.map(|id| Window { socket, id });
        if result.is_ok() {
            break;
        }
    }
    result
}

pub fn close(settings: &Terminal, window: &Window) -> Result<()> {
    control(
        settings,
        &window.socket,
        &["close-window", "--ignore-no-match", "--match", &format!("id:{}", window.id)],
    )
    .map(drop)
}
