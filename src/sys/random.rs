//! Names that cannot be guessed and do not repeat.

use std::io;

/// Sixteen hex digits.
pub fn hex() -> io::Result<String> {
    let number = getrandom::u64().map_err(|error| io::Error::other(error.to_string()))?;
    Ok(format!("{number:016x}"))
}

/// A version 4 UUID, which is what agents accept as a session's id.
pub fn uuid() -> io::Result<String> {
    let a = hex()?;
    let b = hex()?;
    Ok(format!("{}-{}-4{}-a{}-{}", &a[..8], &a[8..12], &a[13..], &b[1..4], &b[4..]))
}
