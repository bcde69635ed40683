//! Makes the private repository that a confined program has in the clone's place.
//!
//! It is laid out as gitrepository-layout(5) describes, with the worktree's record under its usual
//! name, so the worktree's `.git` file is right both inside and outside.

use std::fs::File;
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, Result};

use super::distrust::PROGRAMS;
use super::{Agreement, Position, Tenancy, stash_entries};
use crate::ports::git::{Git, exclude, folders};
use crate::sys::files;

/// Where the clone's objects are, inside. Git LFS looks for its own beside them.
const BORROWED: &str = "/run/robot-army/git";

/// The user's settings that count inside too. No login, remote or signing key goes there.
const CARRIED: &str = "(user|author|committer)\\.(name|email)\
    |core\\.(autocrlf|eol|safecrlf|filemode|symlinks|ignorecase|sparsecheckout|sparsecheckoutcone\
    |excludesfile)|index\\.sparse|extensions\\.objectformat|filter\\..*\\.required\
    |submodule\\..*\\.url";

const OWN_SETTINGS: &str = "[core]\nrepositoryformatversion = 1\nbare = false\n\
                            logAllRefUpdates = true\n[gc]\nauto = 0\n[maintenance]\nauto = false\n";

/// Git compares times in whole seconds.
const INDEX_PRECISION: Duration = Duration::from_secs(1);

const COPIED_FROM_CLONE: [&str; 2] = ["shallow", "info/attributes"];
const COPIED_FROM_RECORD: [&str; 10] = [
    "index",
    "info/sparse-checkout",
    "MERGE_HEAD",
    "MERGE_MODE",
    "MERGE_MSG",
    "CHERRY_PICK_HEAD",
    "REVERT_HEAD",
    "rebase-merge",
    "rebase-apply",
    "sequencer",
];

/// A private repository, and what must be mounted for it.
pub struct Private {
    /// Where it is to be, which is where the clone's git folder is outside.
    pub place: PathBuf,
    /// What it reads of the clone: each folder, and where that is to be.
    pub borrowed: Vec<(PathBuf, PathBuf)>,
}

impl Git {
    /// Makes the tenant's repository anew. The caller holds the tenant's lock. With a `branch`, what
    /// is committed there is to come back.
    pub fn make_private(&self, tenant: &str, branch: Option<&str>) -> Result<Private> {
        let settings = self.settings(&format!("^({CARRIED}|{PROGRAMS})$"))?;
        self.distrust_with(&settings)?;
        match branch {
            Some(_) => self.take_last_from_sandbox()?,
            None => self.take_from_sandbox()?,
        }

        let folder = self.sandbox_dir()?;
        let tenancy = folder.tenancy(tenant);
        let root = tenancy.repository();
        files::remove_stubborn(&root)?;
        files::remove(&tenancy.quarantine())?;
        let common = folders::common_folder_of_linked(&self.folder)?
            .with_context(|| format!("{} is no worktree", self.folder.display()))?;
        let own = self.own_folder()?.canonicalize()?;
        let record = root.join(self.record_name()?);
        self.write_common(&tenancy, &common, &settings)?;
        self.write_record(&own, &record)?;

        if let Some(branch) = branch {
            self.restore_stash(&root)?;
            let position = Position::read(&root, &self.record_name()?, branch)?
                .with_context(|| format!("{} has no commit checked out", self.folder.display()))?;
            Agreement::new(tenant, branch, position).save(&folder)?;
        }
        let mut borrowed = borrowed_stores(&common)?;
        for shared in [own.join("modules"), own.join("git-crypt")] {
            borrowed.push((shared.clone(), shared));
        }
        borrowed.retain(|(folder, _)| folder.is_dir());
        Ok(Private { place: common, borrowed })
    }

    /// `git add` stores anew each file that is as young as the index, and in the sandbox it cannot use
    /// the clone's copy for that. Making those of a new worktree a little older spares it the work.
    pub(in crate::ports::git) fn backdate_new_files(&self) -> Result<()> {
        let Some(written_at) = files::modified_at(&self.own_folder()?.join("index"))? else {
            return Ok(());
        };
        let earlier = written_at - INDEX_PRECISION;
        for path in self.paths(&["ls-files", "-z"])? {
            let file = self.folder.join(path);
            let Some(meta) = files::optional(file.symlink_metadata())? else { continue };
            if meta.is_file() && meta.modified()? > earlier {
                File::open(&file)?.set_modified(earlier)?;
            }
        }
        self.attempt(&["update-index", "-q", "--ignore-submodules", "--refresh"], b"")?;
        Ok(())
    }

    /// The path of this worktree's record in a git folder.
    pub(in crate::ports::git) fn record_name(&self) -> Result<PathBuf> {
        Ok(Path::new("worktrees").join(self.own_folder()?.file_name().unwrap_or_default()))
    }

    fn write_common(
        &self,
        tenancy: &Tenancy,
        common: &Path,
        settings: &[(String, String)],
    ) -> Result<()> {
        let root = tenancy.repository();
        let list = ["for-each-ref", "--format=%(objectname) %(refname)"];
        let refs = self.run(&[&list[..], &["refs/heads", "refs/remotes", "refs/tags"]].concat())?;
        let refs: String = refs.lines().map(|line| format!("{line}\n")).collect();
        files::replace(&root.join("packed-refs"), &refs)?;
        files::replace(&tenancy.first_refs(), &refs)?;
        files::make_folder(&root.join("refs/heads"))?;
        files::replace(&root.join("HEAD"), "ref: refs/heads/not-checked-out\n")?;
        files::replace(&root.join("objects/info/alternates"), format!("{BORROWED}/objects\n"))?;
        files::replace(&root.join("config"), config_of(settings))?;

        let named = settings.iter().rfind(|(key, _)| key == "core.excludesfile");
        let mut rules =
            if named.is_some() { self.global_rules()? } else { exclude::usual_rules()? };
        rules.extend(files::read(&common.join("info/exclude"))?.unwrap_or_default());
        files::replace(&root.join("info/exclude"), rules)?;
        for name in COPIED_FROM_CLONE {
            copy_if_there(&common.join(name), &root.join(name))?;
        }
        Ok(())
    }

    fn write_record(&self, own: &Path, record: &Path) -> Result<()> {
        let head = match self.current_branch()? {
            Some(branch) => format!("ref: refs/heads/{branch}\n"),
            None => format!("{}\n", self.head()?),
        };
        files::replace(&record.join("HEAD"), head)?;
        files::replace(&record.join("commondir"), "../..\n")?;
        let mut names: Vec<String> = COPIED_FROM_RECORD.map(String::from).into();
        names.push("gitdir".into());
        for file in files::list(own)? {
            if files::name(&file).starts_with("sharedindex.") {
                names.push(files::name(&file).into());
            }
        }
        for name in names {
            copy_if_there(&own.join(&name), &record.join(&name))?;
        }
        // Git compares a file by content if it is no older than the index, so the copy needs its time.
        if let Some(written_at) = files::modified_at(&own.join("index"))? {
            File::open(record.join("index"))?.set_modified(written_at)?;
        }
        Ok(())
    }

    fn restore_stash(&self, root: &Path) -> Result<()> {
        let saved = files::read_text(&self.sandbox_dir()?.stash())?.unwrap_or_default();
        let mut reflog = String::new();
        let mut newest = None;
        for (commit, line) in stash_entries(&saved) {
            if self.commit_of(commit)?.is_some() {
                reflog += &format!("{line}\n");
                newest = Some(commit);
            }
        }
        if let Some(commit) = newest {
            files::replace(&root.join("refs/stash"), format!("{commit}\n"))?;
            files::replace(&root.join("logs/refs/stash"), reflog)?;
        }
        Ok(())
    }
}

/// A clone that was made with `--reference` borrows from others in its turn.
fn borrowed_stores(common: &Path) -> Result<Vec<(PathBuf, PathBuf)>> {
    let mut stores = Vec::new();
    for name in ["objects", "lfs/objects"] {
        stores.push((common.join(name), Path::new(BORROWED).join(name)));
    }
    let others = files::read_text(&common.join("objects/info/alternates"))?.unwrap_or_default();
    for other in others.lines().map(PathBuf::from).filter(|other| other.is_absolute()) {
        stores.push((other.clone(), other));
    }
    Ok(stores)
}

fn copy_if_there(from: &Path, to: &Path) -> Result<()> {
    if from.exists() {
        files::copy(from, to)?;
    }
    Ok(())
}

fn config_of(settings: &[(String, String)]) -> String {
    let quoted = |text: &str| {
        format!("\"{}\"", text.replace('\\', "\\\\").replace('"', "\\\"").replace('\n', "\\n"))
    };
    let mut config = String::from(OWN_SETTINGS);
    for (key, value) in settings.iter().filter(|(key, _)| key != "core.excludesfile") {
        let Some((section, name)) = key.rsplit_once('.') else { continue };
        // A submodule's URL may hold a login, and git needs to know only that it has one.
        let (name, value) = if name == "url" { ("active", "true") } else { (name, value.as_str()) };
        let header = match section.split_once('.') {
            Some((section, subsection)) => format!("{section} {}", quoted(subsection)),
            None => section.into(),
        };
        config += &format!("[{header}]\n{name} = {}\n", quoted(value));
    }
    config
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_setting_stays_one_value_whatever_it_holds() {
        let settings = [("filter.a.b.clean".into(), "x \"y\" \\\n[core]".into())];
        let config = config_of(&settings);
        assert!(config.ends_with("[filter \"a.b\"]\nclean = \"x \\\"y\\\" \\\\\\n[core]\"\n"));
    }
}
