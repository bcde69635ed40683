//! Keeps the newest 50 MB of a session's output, without its secrets. A full disk must not end the
//! agent, so a failure to write only leaves a marked gap.

use std::fs::{self, File};
use std::io::{self, Write};
use std::path::PathBuf;

use crate::model::secrets::Secrets;
use crate::sys::files;

const LARGEST_FILE: usize = 25_000_000;

pub struct Recorder {
    older_path: PathBuf,
    newer_path: PathBuf,
    /// The newer file.
    file: File,
    written: usize,
    secrets: Secrets,
    /// An end of the output that may turn out to begin a secret.
    held: Vec<u8>,
    /// Why output has been lost, until that can be written down.
    gap: Option<io::Error>,
}

impl Recorder {
    pub fn open([older_path, newer_path]: [PathBuf; 2], secrets: Secrets) -> io::Result<Recorder> {
        Ok(Recorder {
            file: files::open_appending(&newer_path)?,
            older_path,
            newer_path,
            written: 0,
            secrets,
            held: Vec::new(),
            gap: None,
        })
    }

    pub fn record(&mut self, output: &[u8]) {
        self.held.extend(output);
        let safe = self.secrets.scrub_stream(&mut self.held);
        self.keep(&safe);
    }

    /// Writes what was held back, which can no longer become a secret.
    pub fn finish(mut self) {
        let rest = std::mem::take(&mut self.held);
        self.keep(&rest);
    }

    fn keep(&mut self, bytes: &[u8]) {
        if let Err(error) = self.append_after_gap(bytes) {
            self.gap = Some(error);
        }
    }

    fn append_after_gap(&mut self, bytes: &[u8]) -> io::Result<()> {
        if let Some(error) = self.gap.take() {
            self.append(format!("\r\n[output was lost here: {error}]\r\n").as_bytes())?;
        }
        self.append(bytes)
    }

    fn append(&mut self, bytes: &[u8]) -> io::Result<()> {
        if self.written + bytes.len() > LARGEST_FILE {
            // It has been moved already if the last try got no further.
            files::optional(fs::rename(&self.newer_path, &self.older_path))?;
            self.file = files::open_appending(&self.newer_path)?;
            self.written = 0;
        }
        self.written += bytes.len();
        self.file.write_all(bytes)
    }
}
