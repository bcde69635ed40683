//! Which variables pass into the strict sandbox. Each is named, or matched by `PREFIX*`.

use std::ffi::OsString;

use super::Tenant;
use crate::config::Config;
use crate::ports::agent;
use crate::ports::spawn::environment::SANDBOX_PLAN;

const USUAL: &[&str] = &[
    "RA_ITEM",
    "RA_REPO",
    "RA_REF",
    "RA_BRANCH",
    "RA_PORT",
    "RA_ROLE",
    "RA_PROMPT_FILE",
    "RA_SESSION_ID",
    "RA_CALL",
    "RA_GATING",
    "PATH",
    "HOME",
    "PWD",
    "USER",
    "LOGNAME",
    "SHELL",
    "TERM",
    "COLORTERM",
    "NO_COLOR",
    "LANG",
    "LANGUAGE",
    "LC_*",
    "TZ",
    "EMAIL",
    "GIT_AUTHOR_*",
    "GIT_COMMITTER_*",
    "RUSTUP_TOOLCHAIN",
];

/// Each names something that programs need in order to run, which is therefore mounted too.
pub const LOCATING: &[&str] = &[
    "RUSTUP_HOME",
    "NVM_DIR",
    "VOLTA_HOME",
    "PYENV_ROOT",
    "RBENV_ROOT",
    "JAVA_HOME",
    "GOROOT",
    "SSL_CERT_FILE",
    "SSL_CERT_DIR",
    "NODE_EXTRA_CA_CERTS",
    "REQUESTS_CA_BUNDLE",
    "CURL_CA_BUNDLE",
    "PIP_CERT",
];

pub fn passed(config: &Config, repo_key: &str, tenant: Tenant) -> Vec<String> {
    let mut patterns: Vec<String> = USUAL.iter().chain(LOCATING).map(|it| (*it).into()).collect();
    patterns.extend(config.sandbox.pass_env.iter().map(|pattern| pattern.0.clone()));
    patterns.extend(config.of(repo_key).repo.env.keys().cloned());
    if let Tenant::Agent { spec, .. } = tenant {
        patterns.extend(agent::needs_of(spec).variables.iter().map(|it| (*it).into()));
        patterns.extend(spec.section.env.keys().cloned());
    }
    patterns
}

/// Those of our own variables that the patterns let through.
pub fn matching(patterns: &[String]) -> impl Iterator<Item = (OsString, OsString)> {
    let passes = |name: &str| {
        let is_match = |pattern: &String| match pattern.strip_suffix('*') {
            Some(start) => name.starts_with(start),
            None => name == pattern,
        };
        // The variable that moves an agent's folder would lead it out of its private home.
        patterns.iter().any(is_match) && name != SANDBOX_PLAN && !agent::moves_a_folder(name)
    };
    std::env::vars_os().filter(move |(name, _)| name.to_str().is_some_and(passes))
}
