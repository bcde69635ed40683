//! What the strict sandbox takes from the user's own settings for such an agent.

use std::path::Path;

use anyhow::Result;
use serde_json::Value;

use super::table::OwnFolder;
use crate::ports::agent::Seeds;
use crate::ports::agent::sandboxed::{copies, json_in, login_seed};
use crate::sys::env;

pub fn seeds(folders: &[OwnFolder]) -> Result<Seeds> {
    let mut seeds = Seeds::new();
    for OwnFolder { variable, usual, settings, login } in folders {
        let folder = env::folder(variable, usual);
        seeds.extend(copies(&folder, usual, settings));
        if let Some((file, token)) = login {
            let seed = login_seed(&folder.join(file), token)?;
            seeds.push((Path::new(usual).join(file), seed));
        }
    }
    Ok(seeds)
}

/// The URLs of the providers that the user has set up.
pub fn endpoints(folders: &[OwnFolder]) -> Result<Vec<String>> {
    let mut urls = Vec::new();
    for OwnFolder { variable, usual, settings, .. } in folders {
        for name in settings.iter().filter(|name| name.contains(".json")) {
            let content = json_in(&env::folder(variable, usual).join(name))?;
            add_base_urls(&content.unwrap_or_default(), &mut urls);
        }
    }
    Ok(urls)
}

fn add_base_urls(value: &Value, urls: &mut Vec<String>) {
    for inner in value.as_array().into_iter().flatten() {
        add_base_urls(inner, urls);
    }
    for (key, inner) in value.as_object().into_iter().flatten() {
        match inner.as_str() {
            Some(url) if key.eq_ignore_ascii_case("baseurl") => urls.push(url.into()),
            _ => add_base_urls(inner, urls),
        }
    }
}
