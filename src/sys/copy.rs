//! Copies files so that a build tool takes them for the ones that it made.

use std::io;
use std::path::Path;
use std::process::Command;
use std::time::Duration;

use super::job::Job;
use super::{files, interrupt};

/// Copies a file, or a folder's content into a folder, with times, modes and links. The copy shares
/// its blocks with the original where the disk can do that.
pub fn faithfully(from: &Path, to: &Path, timeout: Duration) -> io::Result<()> {
    if files::is_real_folder(to) {
        // An earlier copy may have brought read-only folders.
        files::make_folders_writable(to)?;
    }
    let mut cp = Command::new("cp");
    // Writing through a link that is already there would change some other file.
    cp.args(["-a", "--reflink=auto", "--remove-destination", "-T", "--"]).args([from, to]);
    let output = interrupt::deferred("copy", |signals| {
        Job { stopped_by: Some(signals), ..Job::new(cp, timeout) }.output()
    })?;
    output?.checked("cp")?;
    Ok(())
}
