//! The environment variables that a config file relies on.

use std::collections::BTreeSet;
use std::path::Path;

use anyhow::Result;
use toml::{Table, Value};

use crate::sys::files;

/// The value of each key such as `token_env`, and each `$NAME` in a path or a command.
pub fn named_in(file: &Path) -> Result<BTreeSet<String>> {
    // `Config::load` is what tells of a file that does not parse.
    let table: Table = files::read_text(file)?.unwrap_or_default().parse().unwrap_or_default();
    Ok(names_in("", &Value::Table(table)).into_iter().map(String::from).collect())
}

fn names_in<'a>(key: &str, value: &'a Value) -> Vec<&'a str> {
    match value {
        Value::String(name) if key.ends_with("_env") => vec![name],
        Value::String(text) => text.split('$').skip(1).filter_map(leading_name).collect(),
        Value::Array(values) => values.iter().flat_map(|value| names_in(key, value)).collect(),
        Value::Table(table) => table.iter().flat_map(|(key, value)| names_in(key, value)).collect(),
        _ => Vec::new(),
    }
}

fn leading_name(text: &str) -> Option<&str> {
    text.trim_start_matches('{').split(|c: char| !c.is_ascii_alphanumeric() && c != '_').next()
}
