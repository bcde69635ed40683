//! Reads and writes files and folders. What is made here is for its owner only, and every error
//! names its path.
//!
//! A name like `.NAME.tmp` marks a draft, which `list` leaves out.

use std::fs::{self, DirBuilder, File, OpenOptions};
use std::io::{self, ErrorKind, Write};
use std::os::unix::fs::{DirBuilderExt, MetadataExt, OpenOptionsExt, PermissionsExt, symlink};
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use super::{env, random};

pub trait At<T> {
    /// Puts the path into the error, keeping its kind.
    fn at(self, path: &Path) -> io::Result<T>;
}

impl<T> At<T> for io::Result<T> {
    fn at(self, path: &Path) -> io::Result<T> {
        self.map_err(|error| io::Error::new(error.kind(), format!("{}: {error}", path.display())))
    }
}

/// Turns "not there" into `None`.
pub fn optional<T>(result: io::Result<T>) -> io::Result<Option<T>> {
    match result {
        Err(e) if matches!(e.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory) => Ok(None),
        other => other.map(Some),
    }
}

pub fn make_folder(path: &Path) -> io::Result<()> {
    DirBuilder::new().recursive(true).mode(0o700).create(path).at(path)
}

/// Makes a folder that may stand in a shared place, where someone else could have made it first.
pub fn make_own_folder(path: &Path) -> io::Result<()> {
    make_folder(path)?;
    if fs::symlink_metadata(path).at(path)?.uid() == env::user_id() {
        return Ok(());
    }
    Err(io::Error::other("belongs to another user; choose a folder of your own")).at(path)
}

/// Opens a file for reading and appending, making it and its folder if need be.
pub fn open_appending(path: &Path) -> io::Result<File> {
    let open = || OpenOptions::new().read(true).append(true).create(true).mode(0o600).open(path);
    match optional(open()).at(path)? {
        Some(file) => Ok(file),
        None => {
            make_folder(path.parent().unwrap_or(path))?;
            open().at(path)
        }
    }
}

/// Replaces a file so that a reader sees the old content or the new, never a part.
pub fn replace(path: &Path, content: impl AsRef<[u8]>) -> io::Result<()> {
    replace_then(path, content.as_ref(), |_| Ok(()))
}

/// As `replace`, for what must also outlast a power cut.
pub fn replace_durably(path: &Path, content: impl AsRef<[u8]>) -> io::Result<()> {
    replace_then(path, content.as_ref(), File::sync_data)
}

/// As `replace_durably`, for a file of the user's, which must be there.
pub fn replace_keeping_mode(path: &Path, content: impl AsRef<[u8]>) -> io::Result<()> {
    let mode = fs::metadata(path).at(path)?.permissions();
    replace_then(path, content.as_ref(), |draft| {
        draft.set_permissions(mode.clone())?;
        draft.sync_all()
    })
}

/// Writes a draft, calls `sync` on it, and renames it into place. A failure leaves no draft.
fn replace_then(
    path: &Path,
    content: &[u8],
    sync: impl Fn(&File) -> io::Result<()>,
) -> io::Result<()> {
    let draft = path.with_file_name(format!(".{}.tmp", random::hex()?));
    let mut file = open_appending(&draft)?;
    let mut write = || {
        file.write_all(content)?;
        sync(&file)?;
        fs::rename(&draft, path)
    };
    let result = write().at(path);
    if result.is_err() {
        remove(&draft)?;
    }
    result
}

/// A file's bytes, or `None` if it is not there.
pub fn read(path: &Path) -> io::Result<Option<Vec<u8>>> {
    optional(fs::read(path)).at(path)
}

/// As `read`, with bytes that are not UTF-8 replaced.
pub fn read_text(path: &Path) -> io::Result<Option<String>> {
    Ok(read(path)?.map(|bytes| String::from_utf8_lossy(&bytes).into_owned()))
}

/// Reads a file of a checkout. A link that leads out of the checkout counts as no file.
pub fn read_inside(root: &Path, name: &str) -> io::Result<Option<String>> {
    match optional(root.join(name).canonicalize()).at(root)? {
        Some(path) if path.starts_with(root.canonicalize()?) && path.is_file() => read_text(&path),
        _ => Ok(None),
    }
}

/// A folder's entries in name order, drafts left out. A missing folder has none.
pub fn list(folder: &Path) -> io::Result<Vec<PathBuf>> {
    let Some(entries) = optional(fs::read_dir(folder)).at(folder)? else { return Ok(Vec::new()) };
    let mut paths = Vec::new();
    for entry in entries {
        let path = entry?.path();
        if !is_draft(&path) {
            paths.push(path);
        }
    }
    paths.sort();
    Ok(paths)
}

fn is_draft(path: &Path) -> bool {
    name(path).starts_with('.') && name(path).ends_with(".tmp")
}

/// The last part of a path. It is empty if there is none, or if that is not UTF-8.
pub fn name(path: &Path) -> &str {
    path.file_name().and_then(|name| name.to_str()).unwrap_or_default()
}

/// Whether it was written less than `age` ago. One from the future was not.
pub fn is_younger(path: &Path, age: std::time::Duration) -> bool {
    let written = path.metadata().and_then(|meta| meta.modified());
    written.is_ok_and(|at| at.elapsed().is_ok_and(|elapsed| elapsed < age))
}

/// Whether this is a folder, and not a link to one.
pub fn is_real_folder(path: &Path) -> bool {
    fs::symlink_metadata(path).is_ok_and(|meta| meta.is_dir())
}

/// `None` if it does not exist.
pub fn modified_at(path: &Path) -> io::Result<Option<SystemTime>> {
    optional(path.metadata().and_then(|meta| meta.modified())).at(path)
}

/// When a file last changed, in seconds and nanoseconds. No program can set it back.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct ChangeTime(i64, i64);

/// The last change to a file, or to anything in a folder. `None` if it does not exist.
pub fn last_change(path: &Path) -> io::Result<Option<ChangeTime>> {
    let Some(meta) = optional(fs::symlink_metadata(path)).at(path)? else { return Ok(None) };
    let mut last = Some(ChangeTime(meta.ctime(), meta.ctime_nsec()));
    if meta.is_dir() {
        for entry in fs::read_dir(path).at(path)? {
            last = last.max(last_change(&entry?.path())?);
        }
    }
    Ok(last)
}

/// Removes a file, a link or a whole folder. What is already gone is no error.
pub fn remove(path: &Path) -> io::Result<()> {
    let result =
        if is_real_folder(path) { fs::remove_dir_all(path) } else { fs::remove_file(path) };
    optional(result).at(path)?;
    Ok(())
}

/// Copies a file, a link as a link, or a whole folder. Sockets and pipes hold nothing to copy.
pub fn copy(from: &Path, to: &Path) -> io::Result<()> {
    let kind = fs::symlink_metadata(from).at(from)?.file_type();
    make_folder(to.parent().unwrap_or(to))?;
    if kind.is_dir() {
        make_folder(to)?;
        for entry in fs::read_dir(from).at(from)? {
            let name = entry?.file_name();
            copy(&from.join(&name), &to.join(&name))?;
        }
        return Ok(());
    }
    // Writing through a link that is already there would change some other file.
    optional(fs::remove_file(to)).at(to)?;
    if kind.is_symlink() {
        symlink(fs::read_link(from)?, to).at(to)?;
    } else if kind.is_file() {
        fs::copy(from, to).at(to)?;
    }
    Ok(())
}

/// As `remove`, for a tree in which a build tool may have left read-only folders.
pub fn remove_stubborn(path: &Path) -> io::Result<()> {
    match remove(path) {
        Err(error) if error.kind() == ErrorKind::PermissionDenied => {
            make_folders_writable(path)?;
            remove(path)
        }
        other => other,
    }
}

pub(super) fn make_folders_writable(folder: &Path) -> io::Result<()> {
    fs::set_permissions(folder, fs::Permissions::from_mode(0o700)).at(folder)?;
    for inner in list(folder)? {
        if is_real_folder(&inner) {
            make_folders_writable(&inner)?;
        }
    }
    Ok(())
}

/// Takes away everyone else's access to all that is under a path. Links are not followed.
pub fn keep_private(path: &Path) -> io::Result<()> {
    let Some(meta) = optional(fs::symlink_metadata(path))? else { return Ok(()) };
    if meta.is_symlink() {
        return Ok(());
    }
    fs::set_permissions(path, fs::Permissions::from_mode(meta.mode() & 0o700)).at(path)?;
    for inner in list(path)? {
        keep_private(&inner)?;
    }
    Ok(())
}

/// The bytes of disk that a file or a whole folder takes up, or `None` if it is not there.
pub fn size(path: &Path) -> io::Result<Option<u64>> {
    let Some(meta) = optional(fs::symlink_metadata(path)).at(path)? else { return Ok(None) };
    let mut total = meta.blocks() * 512;
    if meta.is_dir() {
        for inner in list(path)? {
            total += size(&inner)?.unwrap_or(0);
        }
    }
    Ok(Some(total))
}

/// The bytes that we may still write to the disk of a path, which need not exist yet. `None` if the
/// file system does not say.
pub fn free_space(path: &Path) -> Option<u64> {
    let space = path.ancestors().find_map(|folder| fs2::statvfs(folder).ok())?;
    (space.total_space() > 0).then(|| space.available_space())
}
