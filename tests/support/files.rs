//! Files and git, as the people in a test use them.

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

#[track_caller]
pub fn read(file: impl AsRef<Path>) -> String {
    let file = file.as_ref();
    let bytes = fs::read(file).unwrap_or_else(|error| panic!("{}: {error}", file.display()));
    String::from_utf8_lossy(&bytes).into_owned()
}

/// Writes a file, making the folders above it.
pub fn write(file: impl AsRef<Path>, contents: impl AsRef<[u8]>) {
    fs::create_dir_all(file.as_ref().parent().unwrap()).unwrap();
    fs::write(file, contents).unwrap();
}

/// Writes a shell script that can be run, replacing any link of that name.
pub fn write_program(file: &Path, script: &str) {
    fs::create_dir_all(file.parent().unwrap()).unwrap();
    // Were this process to open the file, another test's fork could keep it "busy" past its exec.
    let writer = r#"rm -f "$1" && printf '#!/bin/sh\n%s\n' "$2" >"$1" && chmod +x "$1""#;
    let status = Command::new("sh").args(["-c", writer, "sh"]).arg(file).arg(script).status();
    assert!(status.unwrap().success());
}

/// Writes a file that only its owner can read.
pub fn write_secret(file: &Path, secret: &str) {
    write(file, secret);
    set_mode(file, 0o600);
}

pub fn mode(path: &Path) -> u32 {
    fs::metadata(path).unwrap().permissions().mode() & 0o777
}

pub fn set_mode(path: &Path, mode: u32) {
    fs::set_permissions(path, fs::Permissions::from_mode(mode)).unwrap();
}

/// Every file and folder below `folder`, in order. One that does not exist has none.
pub fn tree(folder: &Path) -> Vec<PathBuf> {
    let mut found = Vec::new();
    for entry in fs::read_dir(folder).into_iter().flatten().flatten() {
        if entry.file_type().is_ok_and(|kind| kind.is_dir()) {
            found.extend(tree(&entry.path()));
        }
        found.push(entry.path());
    }
    found.sort();
    found
}

/// Asserts that no file below `folder` holds `secret`.
#[track_caller]
pub fn assert_not_stored(folder: &Path, secret: &str) {
    for file in tree(folder).iter().filter(|file| file.is_file()) {
        let found = memchr::memmem::find(&fs::read(file).unwrap_or_default(), secret.as_bytes());
        assert!(found.is_none(), "{} holds {secret}", file.display());
    }
}

/// Git, deaf to the configuration of whoever runs the tests.
pub fn git_command(folder: &Path) -> Command {
    let mut command = Command::new("git");
    command.current_dir(folder).stdin(Stdio::null()).env_clear();
    command.env("PATH", std::env::var_os("PATH").unwrap());
    command.env("GIT_CONFIG_GLOBAL", "/dev/null").env("GIT_CONFIG_NOSYSTEM", "1");
    for role in ["AUTHOR", "COMMITTER"] {
        command.env(format!("GIT_{role}_NAME"), "Test");
        command.env(format!("GIT_{role}_EMAIL"), "test@example.invalid");
    }
    command
}

/// Git's output without its last newline, or its complaint.
pub fn try_git(folder: &Path, args: &[&str]) -> Result<String, String> {
    let output = git_command(folder).args(args).output().map_err(|error| error.to_string())?;
    let text = |bytes: &[u8]| String::from_utf8_lossy(bytes).trim_end().to_owned();
    if output.status.success() { Ok(text(&output.stdout)) } else { Err(text(&output.stderr)) }
}

#[track_caller]
pub fn git(folder: &Path, args: &[&str]) -> String {
    match try_git(folder, args) {
        Ok(output) => output,
        Err(error) => panic!("git {args:?} in {}: {error}", folder.display()),
    }
}

/// Commits `(path, contents)` pairs and nothing else. Returns the commit.
pub fn commit(checkout: &Path, files: &[(&str, &str)]) -> String {
    for (path, contents) in files {
        write(checkout.join(path), contents);
    }
    let paths = files.iter().map(|(path, _)| *path);
    git(checkout, &["add", "--force", "--"].into_iter().chain(paths).collect::<Vec<_>>());
    git(checkout, &["commit", "--quiet", "--allow-empty", "--message", "Change some files"]);
    git(checkout, &["rev-parse", "HEAD"])
}
