//! Finding the token. One that `gh` gives is kept for a while in the runtime folder, which only its
//! user can read and which no reboot leaves, so that a poll starts no `gh` and wakes no keyring.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::{Duration, SystemTime};

use anyhow::Result;

use super::site_host;
use crate::audit::Log;
use crate::config::schema;
use crate::model::text;
use crate::ports::forge::Account;
use crate::ports::{credential, forge};
use crate::sys::job::Job;
use crate::sys::{env, files};

const KEPT_FOR: Duration = Duration::from_secs(15 * 60);
/// The variables whose token `gh` gives in place of its own.
const OVERRIDES: [&str; 4] =
    ["GH_TOKEN", "GITHUB_TOKEN", "GH_ENTERPRISE_TOKEN", "GITHUB_ENTERPRISE_TOKEN"];

/// Only the usual forge borrows from `gh`. Another may be a second login on the same host.
pub(super) fn find(account: Account, log: &Log) -> Result<String> {
    if !account.name.is_usual() {
        return account.token(log);
    }
    match account.own_token(log)? {
        Some(token) => Ok(token),
        None => Ok(credential::known(&borrow_from_gh(account.settings)?, log)),
    }
}

/// GitHub has refused the token, so `gh` is asked again the next time.
pub(super) fn forget(account: Account) -> Result<()> {
    if account.name.is_usual() { remove_kept(account.settings) } else { Ok(()) }
}

fn remove_kept(settings: &schema::Forge) -> Result<()> {
    if let Some(file) = kept_file(settings) {
        files::remove(&file)?;
    }
    Ok(())
}

pub fn login_known_to_gh() -> Result<Option<String>> {
    login_at("github.com")
}

fn borrow_from_gh(settings: &schema::Forge) -> Result<String> {
    let file = kept_file(settings);
    // A copy that cannot be read or written costs only another run of `gh`.
    let kept = file.as_ref().and_then(|file| files::read_text(file).ok().flatten());
    if let (Some(file), Some(token)) = (&file, &kept)
        && is_fresh(file)
    {
        return Ok(token.clone());
    }
    let token = match ask_gh(&["auth", "token", "--hostname", site_host(settings)])? {
        Some(token) => token,
        None => despite_keyring(settings, kept)?,
    };
    if let Some(file) = &file {
        keep(file, &token).ok();
    }
    Ok(token)
}

/// `gh` gives a locked keyring three seconds, and then says that there is no token. Its own config
/// still tells whether the user is logged in.
fn despite_keyring(settings: &schema::Forge, kept: Option<String>) -> Result<String> {
    let variable = settings.token_variable();
    match (login_at(site_host(settings))?, kept) {
        (Some(_), Some(token)) => Ok(token),
        (Some(login), None) => refuse!(
            SourceUnreachable,
            "gh is logged in as {login} but gave no GitHub token, as when its keyring is locked \
             after a boot: unlock that, or set ${variable} or [github] token_file"
        ),
        (None, _) => {
            remove_kept(settings)?;
            refuse!(
                SourceUnreachable,
                "there is no GitHub token: set ${variable}, or [github] token_file, or run `gh \
                 auth login`"
            )
        }
    }
}

fn gh_folder() -> PathBuf {
    let usual = || env::folder("XDG_CONFIG_HOME", ".config").join("gh");
    env::var("GH_CONFIG_DIR").map_or_else(usual, PathBuf::from)
}

/// One for each host and each login of `gh`. `None` where nothing is kept.
fn kept_file(settings: &schema::Forge) -> Option<PathBuf> {
    if OVERRIDES.iter().any(|name| env::var(name).is_some()) {
        return None;
    }
    let name = text::digest(format!("{} {}", site_host(settings), gh_folder().display()));
    Some(forge::borrowed_tokens_folder()?.join(name))
}

/// Logging in or out, or adding a scope, rewrites `hosts.yml`.
fn is_fresh(file: &Path) -> bool {
    let changed_at = |file: &Path| file.metadata().and_then(|meta| meta.modified()).ok();
    let Some(kept_at) = changed_at(file) else { return false };
    let is_recent = SystemTime::now().duration_since(kept_at).is_ok_and(|age| age < KEPT_FOR);
    is_recent && changed_at(&gh_folder().join("hosts.yml")).is_none_or(|at| at < kept_at)
}

fn keep(file: &Path, token: &str) -> std::io::Result<()> {
    files::make_own_folder(file.parent().unwrap_or(file))?;
    files::replace(file, token)
}

fn login_at(host: &str) -> Result<Option<String>> {
    ask_gh(&["config", "get", "user", "--host", host])
}

/// What `gh` prints for these arguments, if it is installed and logged in.
fn ask_gh(arguments: &[&str]) -> Result<Option<String>> {
    let Some(gh) = env::which("gh") else { return Ok(None) };
    let mut command = Command::new(gh);
    command.args(arguments);
    let output = Job::new(command, Duration::from_secs(10)).output()?;
    let text = output.text();
    Ok((output.end.is_success() && !text.is_empty()).then_some(text))
}
