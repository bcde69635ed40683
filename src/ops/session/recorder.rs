//! Keeping the newest 50 MB of a session's output, without its secrets.

use std::fs::{self, File};
use std::io::{self, Write};
use std::path::PathBuf;

use crate::model::secrets::Secrets;
use crate::sys::files;

const HALF: usize = 25_000_000;

pub struct Recorder {
    /// The older half, then the newer.
    paths: [PathBuf; 2],
    file: File,
    written: usize,
    secrets: Secrets,
    /// An end of the output that may turn out to begin a secret.
    held: Vec<u8>,
    /// Why output has been lost, until that can be written down.
    gap: Option<io::Error>,
}

impl Recorder {
    pub fn open(paths: [PathBuf; 2], secrets: Secrets) -> io::Result<Recorder> {
        Ok(Recorder {
            file: files::open_appending(&paths[1])?,
            paths,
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

    pub fn finish(mut self) {
        let rest = std::mem::take(&mut self.held);
        self.keep(&rest);
    }

    /// A full disk must not end the agent, so it only leaves a marked gap.
    fn keep(&mut self, bytes: &[u8]) {
        let note = self
            .gap
            .as_ref()
            .map_or(String::new(), |error| format!("\r\n[output was lost here: {error}]\r\n"));
        self.gap = self.append(note.as_bytes()).and_then(|()| self.append(bytes)).err();
    }

    fn append(&mut self, bytes: &[u8]) -> io::Result<()> {
        if self.written + bytes.len() > HALF {
            fs::rename(&self.paths[1], &self.paths[0])?;
            (self.file, self.written) = (files::open_appending(&self.paths[1])?, 0);
        }
        self.written += bytes.len();
        self.file.write_all(bytes)
    }
}
