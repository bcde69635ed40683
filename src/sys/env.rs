//! What this process knows of its surroundings: its variables, its user and where programs are.
//!
//! A variable that is set to nothing counts as unset.

use std::ffi::{OsStr, OsString};
use std::path::{Path, PathBuf};
use std::{env, io};

use nix::unistd::{self, AccessFlags};

/// A variable that is set to something.
pub fn var(name: &str) -> Option<String> {
    env::var(name).ok().filter(|value| !value.is_empty())
}

pub fn home() -> PathBuf {
    env::home_dir().unwrap_or_default()
}

/// The folder that `variable` names, else `usual` under the home folder.
pub fn folder(variable: &str, usual: &str) -> PathBuf {
    var(variable).map_or_else(|| home().join(usual), PathBuf::from)
}

pub fn host_name() -> String {
    unistd::gethostname().map_or_else(|_| "localhost".into(), |name| name.to_string_lossy().into())
}

pub fn user_id() -> u32 {
    unistd::getuid().as_raw()
}

/// Another of our binaries, beside this one.
pub fn sibling(name: &str) -> io::Result<PathBuf> {
    Ok(env::current_exe()?.with_file_name(name))
}

/// Where `PATH` finds a program that we may run.
pub fn which(program: &str) -> Option<PathBuf> {
    which_in(program, &env::var_os("PATH")?)
}

/// `PATH` without its relative folders.
pub fn absolute_path() -> OsString {
    let all = env::var_os("PATH").unwrap_or_default();
    // What was split at each colon holds none, so it can be joined again.
    env::join_paths(env::split_paths(&all).filter(|it| it.is_absolute())).unwrap_or_default()
}

/// As `which`, in another search path. Relative folders in it are skipped.
pub fn which_in(program: &str, search_path: &OsStr) -> Option<PathBuf> {
    let runs = |path: &Path| path.is_file() && unistd::access(path, AccessFlags::X_OK).is_ok();
    if program.contains('/') {
        return std::path::absolute(program).ok().filter(|path| runs(path));
    }
    env::split_paths(search_path)
        .map(|folder| folder.join(program))
        .find(|path| path.is_absolute() && runs(path))
}
