//! Reads and prepares folders that a confined program may write. Such a program can put a link or a
//! pipe at any name, so nothing here follows the one or waits for the other.

use std::fs::{self, File, OpenOptions};
use std::io::{self, Read};
use std::os::fd::AsRawFd;
use std::os::unix::fs::{MetadataExt, OpenOptionsExt, PermissionsExt};
use std::path::{Component, Path};

use nix::libc;

use super::files::{self, At};

/// No file of git's that names commits is near this.
const LARGEST_TEXT: u64 = 256 << 20;

/// `None` unless the path leads to a plain file.
pub fn open_if_file(path: &Path) -> io::Result<Option<File>> {
    let opened = OpenOptions::new().read(true).custom_flags(libc::O_NONBLOCK).open(path);
    let file = match opened {
        // A loop of links, or a socket.
        Err(error) if matches!(error.raw_os_error(), Some(libc::ELOOP | libc::ENXIO)) => None,
        other => files::optional(other).at(path)?,
    };
    Ok(file.filter(|file| file.metadata().is_ok_and(|meta| meta.is_file())))
}

/// `None` unless `name` is a plain file, with no link on the way to it from `root`.
pub fn open(root: &Path, name: impl AsRef<Path>) -> io::Result<Option<File>> {
    if !name.as_ref().components().all(|part| matches!(part, Component::Normal(_))) {
        return Ok(None);
    }
    let Some(root) = files::optional(root.canonicalize()).at(root)? else { return Ok(None) };
    let path = root.join(name);
    let Some(file) = open_if_file(&path)? else { return Ok(None) };
    // Asking the open file where it is leaves no moment in which to swap a folder for a link.
    let place = fs::read_link(path_of(&file))?;
    Ok((place == path).then_some(file))
}

/// The content of such a file.
pub fn read(root: &Path, name: impl AsRef<Path>) -> io::Result<Option<Vec<u8>>> {
    let Some(file) = open(root, name)? else { return Ok(None) };
    let mut bytes = Vec::new();
    file.take(LARGEST_TEXT).read_to_end(&mut bytes)?;
    Ok(Some(bytes))
}

/// Its text, which is empty if there is no such file.
pub fn read_text(root: &Path, name: impl AsRef<Path>) -> io::Result<String> {
    Ok(String::from_utf8_lossy(&read(root, name)?.unwrap_or_default()).into())
}

/// Gives such a file new content, if it is there.
pub fn overwrite(root: &Path, name: impl AsRef<Path>, content: &[u8]) -> io::Result<()> {
    open(root, name)?.map_or(Ok(()), |file| fs::write(path_of(&file), content))
}

/// It leads to that very file, whatever its name has come to mean.
fn path_of(file: &File) -> String {
    format!("/proc/self/fd/{}", file.as_raw_fd())
}

/// Makes `folder` and each on the way to it from `root` a real folder, in place of whatever else is
/// there. The program must not be running.
pub fn make_folder(root: &Path, folder: &Path) -> io::Result<()> {
    let mut path = root.to_owned();
    for part in folder {
        path.push(part);
        if !files::is_real_folder(&path) {
            files::remove(&path)?;
            files::make_folder(&path)?;
        }
    }
    Ok(())
}

/// Gives the owner back the right to read all that is under a path. The program must not be running.
pub fn make_readable(path: &Path) -> io::Result<()> {
    let Some(meta) = files::optional(fs::symlink_metadata(path)).at(path)? else { return Ok(()) };
    let needed = if meta.is_dir() { 0o500 } else { 0o400 };
    if !meta.is_symlink() && meta.mode() & needed != needed {
        fs::set_permissions(path, fs::Permissions::from_mode(meta.mode() | needed)).at(path)?;
    }
    if meta.is_dir() {
        for inner in files::list(path)? {
            make_readable(&inner)?;
        }
    }
    Ok(())
}

/// Removes whatever is at `name`, and leaves real folders on the way there.
pub fn clear(root: &Path, name: &Path) -> io::Result<()> {
    make_folder(root, name.parent().unwrap_or(Path::new("")))?;
    files::remove_stubborn(&root.join(name))
}

#[cfg(test)]
mod tests {
    use std::os::unix::fs::symlink;

    use nix::sys::stat::Mode;

    use super::*;

    #[test]
    fn only_a_plain_file_that_is_really_inside_is_read() {
        let top = tempfile::tempdir().unwrap();
        let root = top.path().join("root");
        files::replace(&top.path().join("outside/secret"), "secret").unwrap();
        files::replace(&root.join("plain"), "plain").unwrap();
        symlink("../outside", root.join("folder")).unwrap();
        symlink("../outside/secret", root.join("link")).unwrap();
        symlink("loop", root.join("loop")).unwrap();
        nix::unistd::mkfifo(&root.join("pipe"), Mode::S_IRWXU).unwrap();

        assert_eq!(read_text(&root, "plain").unwrap(), "plain");
        for name in ["folder/secret", "link", "loop", "pipe", "absent", "../outside/secret"] {
            assert_eq!(read_text(&root, name).unwrap(), "", "{name}");
        }
        assert_eq!(read_text(&root, root.join("plain")).unwrap(), "");
        fs::set_permissions(root.join("plain"), fs::Permissions::from_mode(0o0)).unwrap();
        make_readable(&root).unwrap();
        assert_eq!(fs::metadata(root.join("plain")).unwrap().mode() & 0o777, 0o400);
        clear(&root, Path::new("folder/secret")).unwrap();
        assert!(top.path().join("outside/secret").exists());
        assert!(files::is_real_folder(&root.join("folder")));
    }
}
