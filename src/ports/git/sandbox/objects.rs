//! Brings commits from a private repository into the clone.
//!
//! Its object files are copied to a folder of ours, so that no alternate or link of its making is
//! followed. Only what the commits need is then packed, and git hashes and checks each object of
//! that anew as it unpacks it.

use std::io::{self, Read};
use std::path::{Path, PathBuf};

use anyhow::Result;

use super::Tenancy;
use crate::model::text;
use crate::ports::git::Git;
use crate::sys::job::{End, Output};
use crate::sys::{files, untrusted};

impl Tenancy {
    /// Whether the commit was made there, as far as its files tell. It must have been imported.
    pub(in crate::ports::git) fn has_made(&self, commit: &str) -> bool {
        let (start, rest) = commit.split_at(2);
        self.quarantine().join(start).join(rest).exists() || self.quarantine().join("pack").exists()
    }

    /// The names of what lies `depth` levels below a folder of the private repository.
    fn names_below(&self, folder: &str, depth: usize) -> Result<Vec<PathBuf>> {
        let root = self.repository();
        let mut names = vec![PathBuf::from(folder)];
        for _ in 0..depth {
            let mut deeper = Vec::new();
            for name in names.iter().filter(|name| files::is_real_folder(&root.join(name))) {
                let entries = files::list(&root.join(name))?;
                deeper.extend(entries.iter().filter_map(|it| Some(name.join(it.file_name()?))));
            }
            names = deeper;
        }
        Ok(names)
    }

    fn fill_quarantine(&self) -> Result<()> {
        for name in self.names_below("objects", 2)? {
            let place = self.quarantine().join(name.strip_prefix("objects")?);
            if !is_object_file(&name) || place.exists() {
                continue;
            }
            let Some(mut file) = untrusted::open(&self.repository(), &name)? else { continue };
            let draft = place.with_file_name(".copy.tmp");
            files::remove(&draft)?;
            io::copy(&mut file, &mut files::open_appending(&draft)?)?;
            std::fs::rename(draft, place)?;
        }
        Ok(())
    }
}

fn is_hex(name: &str) -> bool {
    !name.is_empty() && name.bytes().all(|byte| byte.is_ascii_hexdigit())
}

fn is_object_file(path: &Path) -> bool {
    let name = files::name(path);
    match files::name(path.parent().unwrap_or(path)) {
        "pack" => !name.starts_with('.') && (name.ends_with(".pack") || name.ends_with(".idx")),
        start => start.len() == 2 && is_hex(start) && is_hex(name),
    }
}

impl Git {
    /// Gives git's objection if they are not whole and sound. `known` is a commit of the clone.
    pub(in crate::ports::git) fn import(
        &self,
        tenancy: &Tenancy,
        commits: &[&str],
        known: Option<&str>,
    ) -> Result<Option<String>> {
        tenancy.fill_quarantine()?;
        let alternates = format!("{}\n", self.common_folder()?.join("objects").display());
        files::replace(&tenancy.quarantine().join("info/alternates"), alternates)?;

        let mut wanted: String = commits.iter().map(|commit| format!("{commit}\n")).collect();
        wanted.extend(known.map(|commit| format!("^{commit}\n")));
        let pack = ["pack-objects", "--revs", "--local", "--stdout", "--quiet", "--window=0"];
        let quarantined = self.with_variable("GIT_OBJECT_DIRECTORY", tenancy.quarantine());
        let packed = quarantined.attempt(&pack, wanted.as_bytes())?;
        if !packed.end.is_success() {
            return self.objection(&pack, packed);
        }
        let unpack = ["unpack-objects", "--strict", "-q"];
        let unpacked = self.attempt(&unpack, &packed.stdout)?;
        if !unpacked.end.is_success() {
            return self.objection(&unpack, unpacked);
        }
        for commit in commits {
            if self.commit_of(commit)?.as_deref() != Some(commit) {
                return Ok(Some(format!("{commit} is no commit")));
            }
        }
        self.import_large_files(tenancy)?;
        Ok(None)
    }

    /// A full disk or a kill says nothing about the commits, so that is an error.
    fn objection(&self, arguments: &[&str], output: Output) -> Result<Option<String>> {
        let is_about_disk =
            ["No space left", "quota exceeded", "unable to write", "Read-only file"]
                .iter()
                .any(|words| output.stderr.contains(words));
        let objection = text::one_line(text::tail(output.stderr.trim(), 500));
        if is_about_disk || !matches!(output.end, End::Exited(_)) {
            self.checked(arguments, output)?;
        }
        Ok(Some(objection))
    }

    /// Git LFS stores each under the hash that it finds, whatever the file was called.
    fn import_large_files(&self, tenancy: &Tenancy) -> Result<()> {
        let names = tenancy.names_below("lfs/objects", 3)?;
        // Without Git LFS here, nothing would ever ask for them.
        if names.is_empty() || self.settings(r"^filter\.lfs\.clean$")?.is_empty() {
            return Ok(());
        }
        for name in names {
            if !self.common_folder()?.join(&name).exists()
                && let Some(mut file) = untrusted::open(&tenancy.repository(), &name)?
            {
                let mut content = Vec::new();
                file.read_to_end(&mut content)?;
                self.within(&self.clone).feed(&["lfs", "clean"], &content)?;
            }
        }
        Ok(())
    }
}
