//! Reading secrets. Each is handed to the log, so that it is redacted wherever it turns up.

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::Path;

use anyhow::Result;

use crate::audit::Log;
use crate::config::values::Place;
use crate::sys::{env, files};

/// Refuses a file that is missing or empty, or that others can read.
pub fn from_file(path: &Path, log: &Log) -> Result<String> {
    let text = files::read_text(path)?.unwrap_or_default();
    if text.trim().is_empty() {
        refuse!(NoCredential, "{} is missing or empty; write the secret there", path.display());
    }
    if fs::metadata(path)?.permissions().mode() & 0o077 != 0 {
        refuse!(NoCredential, "others can read {0}; run `chmod 600 {0}`", path.display());
    }
    Ok(known(&text, log))
}

/// From the file if one is named, else from the variable.
pub fn from_either(file: &Option<Place>, variable: &str, log: &Log) -> Result<Option<String>> {
    match file {
        Some(path) => from_file(path, log).map(Some),
        None => Ok(env::var(variable).map(|text| known(&text, log))),
    }
}

/// Trims a secret and hands it to the log.
pub fn known(text: &str, log: &Log) -> String {
    let secret = text.trim_start_matches('\u{feff}').trim();
    log.secrets.borrow_mut().add(secret);
    secret.into()
}
