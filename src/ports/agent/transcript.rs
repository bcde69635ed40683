//! Reads the JSON that agents write. None of it is trusted to be whole or sensible.

use std::io::{BufRead, BufReader, Seek, SeekFrom};
use std::path::Path;

use anyhow::Result;
use memchr::memmem;
use serde_json::Value;

use crate::model::time::Time;
use crate::sys::untrusted;

/// Enough for the longest message or tool call that a model writes.
const RECENT_BYTES: u64 = 1 << 20;

/// A count of tokens, if it is one that could be true.
pub fn token_count(count: &Value) -> Option<i64> {
    count.as_i64().filter(|count| (0..1 << 40).contains(count))
}

/// A string, or an empty one for any other value.
pub fn text_of(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}

/// The elements of an array, or none for any other value.
pub fn elements_of(value: &Value) -> &[Value] {
    value.as_array().map(Vec::as_slice).unwrap_or_default()
}

/// Visits each entry of a transcript whose line holds one of these words. A line that is not JSON
/// is skipped, since the agent may still be writing it.
pub fn each_entry(transcript: &Path, words: &[&str], visit: impl FnMut(&Value)) -> Result<()> {
    each_entry_in_last(u64::MAX, transcript, words, visit)
}

/// As `each_entry`, for the entries near the end that are no older than `since`, each with its time.
pub fn each_recent_entry(
    transcript: &Path,
    words: &[&str],
    since: Time,
    mut visit: impl FnMut(&Value, Time),
) -> Result<()> {
    each_entry_in_last(RECENT_BYTES, transcript, words, |entry| {
        if let Some(at) = Time::parse(text_of(&entry["timestamp"]))
            && at >= since
        {
            visit(entry, at);
        }
    })
}

fn each_entry_in_last(
    bytes: u64,
    transcript: &Path,
    words: &[&str],
    mut visit: impl FnMut(&Value),
) -> Result<()> {
    let Some(mut file) = untrusted::open_if_file(transcript)? else {
        return Ok(());
    };
    file.seek(SeekFrom::Start(file.metadata()?.len().saturating_sub(bytes)))?;
    for line in BufReader::new(file).split(b'\n') {
        let line = line?;
        let is_wanted = words.iter().any(|word| memmem::find(&line, word.as_bytes()).is_some());
        if is_wanted && let Ok(entry) = serde_json::from_slice(&line) {
            visit(&entry);
        }
    }
    Ok(())
}
