//! What an agent needs in the strict sandbox, and where its files are once it has run there.

use std::path::{Path, PathBuf};

use anyhow::Result;
use serde_json::Value;

use super::{Access, all_kinds, named, program_kind};
use crate::config::AgentSpec;
use crate::ports::git::sandbox::SandboxDir;
use crate::sys::{env, files};

#[derive(Clone, Copy)]
pub struct Needs {
    /// Those of its model.
    pub hosts: &'static [&'static str],
    /// Those that it asks for by itself, and works without.
    pub idle_hosts: &'static [&'static str],
    /// Variables whose URL names another host of its model.
    pub endpoints: &'static [&'static str],
    /// Its login and settings, each as `NAME` or `PREFIX*`.
    pub variables: &'static [&'static str],
    /// Set for it inside.
    pub marks: &'static [(&'static str, &'static str)],
    /// The variable that moves its folder.
    pub folder_variable: Option<&'static str>,
}

impl Needs {
    pub const NONE: Needs = Needs {
        hosts: &[],
        idle_hosts: &[],
        endpoints: &[],
        variables: &[],
        marks: &[],
        folder_variable: None,
    };
}

/// What a path in its private home is to hold when it starts.
pub enum Seed {
    /// A file or folder of the user's, if they have it.
    Copy(PathBuf),
    Text(String),
    Nothing,
}

/// Each is under its path in the private home.
pub type Seeds = Vec<(PathBuf, Seed)>;

/// Copies of these files in the user's `folder`, which is `name` in the private home.
pub(super) fn copies(folder: &Path, name: &str, files: &[&str]) -> Seeds {
    files.iter().map(|file| (Path::new(name).join(file), Seed::Copy(folder.join(file)))).collect()
}

/// `None` if it is missing, or is no object.
pub(super) fn json_in(file: &Path) -> Result<Option<Value>> {
    let content = files::read(file)?.unwrap_or_default();
    Ok(serde_json::from_slice(&content).ok().filter(Value::is_object))
}

/// A refresh token works once, so a copy that used it would log the user out. This is the login with
/// every value of the key `token` emptied.
pub(super) fn unspendable(file: &Path, token: &str) -> Result<Option<Value>> {
    let mut login = json_in(file)?;
    let mut objects = Vec::from_iter(login.as_mut());
    while let Some(object) = objects.pop() {
        for (key, value) in object.as_object_mut().into_iter().flatten() {
            if key == token { *value = "".into() } else { objects.push(value) }
        }
    }
    Ok(login)
}

/// The whole of such a login, if the user has one.
pub(super) fn login_seed(file: &Path, token: &str) -> Result<Seed> {
    Ok(unspendable(file, token)?.map_or(Seed::Nothing, |login| Seed::Text(login.to_string())))
}

pub fn needs_of(spec: &AgentSpec) -> Needs {
    named(program_kind(spec)).map_or(Needs::NONE, |kind| kind.needs())
}

/// Whether this variable moves the folder of any kind.
pub fn moves_a_folder(variable: &str) -> bool {
    all_kinds().any(|kind| kind.needs().folder_variable == Some(variable))
}

/// A reviewer has a home of its own, which the builder cannot have written to.
pub fn tenant_name(kind: &str, access: Access) -> String {
    match access {
        Access::Write => kind.into(),
        Access::ReadOnly => format!("{kind}-reader"),
    }
}

/// The private home of this kind's builder, if one has run in the sandbox there.
pub(super) fn private_home(kind: &str, worktree: &Path) -> Option<PathBuf> {
    let home = SandboxDir::of(worktree).ok()?.tenancy(&tenant_name(kind, Access::Write)).home();
    home.is_dir().then_some(home)
}

/// The folder in which this kind keeps the conversations of a worktree. `variable` and `usual` are as
/// for `env::folder`.
pub(super) fn folder_for(kind: &str, worktree: &Path, variable: &str, usual: &str) -> PathBuf {
    private_home(kind, worktree)
        .map_or_else(|| env::folder(variable, usual), |home| home.join(usual))
}
