//! File locks: a held lock is proof that its owner lives.
//!
//! Owners lock exclusively and onlookers shared, so a look is never mistaken for an owner. A lock's
//! file goes with it, and a taker checks that the file it locked is still the one at the path.
//! Descriptors close on exec, so children inherit no lock.

use std::fs::{self, File};
use std::io::{self, ErrorKind};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use fs2::FileExt;

use super::files::{self, At};

pub struct Lock {
    file: File,
    path: PathBuf,
}

impl Lock {
    /// Takes the lock, or gives `None` if it has an owner.
    pub fn try_take(path: &Path) -> io::Result<Option<Lock>> {
        loop {
            let file = files::open_appending(path)?;
            if was_granted(file.try_lock_exclusive()).at(path)? {
                if let Some(lock) = Lock::if_current(file, path)? {
                    return Ok(Some(lock));
                }
            } else if has_owner(&file).at(path)? {
                return Ok(None);
            }
            // The file was replaced, or only an onlooker was in the way.
        }
    }

    /// Takes the lock, waiting for its owner to finish.
    pub fn take(path: &Path) -> io::Result<Lock> {
        loop {
            let file = files::open_appending(path)?;
            file.lock_exclusive().at(path)?;
            if let Some(lock) = Lock::if_current(file, path)? {
                return Ok(lock);
            }
        }
    }

    pub fn is_held(path: &Path) -> io::Result<bool> {
        match files::optional(File::open(path)).at(path)? {
            Some(file) => has_owner(&file).at(path),
            None => Ok(false),
        }
    }

    /// When its owner took it, if it has one.
    pub fn held_since(path: &Path) -> io::Result<Option<SystemTime>> {
        let taken =
            files::optional(fs::metadata(path).and_then(|meta| meta.modified())).at(path)?;
        Ok(if Lock::is_held(path)? { taken } else { None })
    }

    /// Stamps a file that we have locked, and makes it a `Lock` if it is still the one at the path.
    fn if_current(file: File, path: &Path) -> io::Result<Option<Lock>> {
        file.set_modified(SystemTime::now()).at(path)?;
        Ok(is_at(&file, path)?.then(|| Lock { file, path: path.into() }))
    }
}

impl Drop for Lock {
    fn drop(&mut self) {
        // Closing the file frees the lock whatever happens here, and a file left behind is
        // harmless.
        if is_at(&self.file, &self.path).unwrap_or(false) {
            let _ = fs::remove_file(&self.path);
        }
        let _ = FileExt::unlock(&self.file);
    }
}

fn is_at(file: &File, path: &Path) -> io::Result<bool> {
    let named = files::optional(fs::metadata(path)).at(path)?;
    Ok(named.map(|meta| meta.ino()) == Some(file.metadata()?.ino()))
}

/// Looks as an onlooker, with a shared lock that lasts until the file is closed.
fn has_owner(file: &File) -> io::Result<bool> {
    Ok(!was_granted(FileExt::try_lock_shared(file))?)
}

fn was_granted(attempt: io::Result<()>) -> io::Result<bool> {
    match attempt {
        Ok(()) => Ok(true),
        Err(error) if error.kind() == ErrorKind::WouldBlock => Ok(false),
        Err(error) => Err(error),
    }
}
