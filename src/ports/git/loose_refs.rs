//! Reads HEAD and branches straight from their files, as gitrepository-layout(5) describes them,
//! because a delivery asks for them dozens of times. A ref that has no such file is left to git.

use std::fs;

use anyhow::Result;

use super::Git;

/// Whether it is a whole SHA-1 or SHA-256.
pub(super) fn is_object_id(text: &str) -> bool {
    [40, 64].contains(&text.len()) && text.bytes().all(|byte| byte.is_ascii_hexdigit())
}

impl Git {
    /// The commit of HEAD, or of a branch given by its full name. `None` means only "ask git".
    pub(super) fn loose_ref(&self, name: &str) -> Result<Option<String>> {
        let Some(content) = self.ref_file(name)? else { return Ok(None) };
        let content = match content.strip_prefix("ref: ") {
            Some(target) => self.ref_file(target)?.unwrap_or_default(),
            None => content,
        };
        Ok(is_object_id(&content).then_some(content))
    }

    /// The branch that HEAD names. `None` means only "ask git".
    pub(super) fn loose_branch(&self) -> Result<Option<String>> {
        let head = self.ref_file("HEAD")?.unwrap_or_default();
        let Some(name) = head.strip_prefix("ref: ") else { return Ok(None) };
        // With a reftable, the file names a branch that does not exist.
        let exists = self.ref_file(name)?.is_some();
        Ok(name.strip_prefix("refs/heads/").filter(|_| exists).map(String::from))
    }

    fn ref_file(&self, name: &str) -> Result<Option<String>> {
        let is_branch = name.starts_with("refs/heads/") || name.starts_with("refs/remotes/");
        if name != "HEAD" && (!is_branch || name.contains("..")) {
            return Ok(None);
        }
        let mut folder = self.own_folder()?;
        if is_branch && let Ok(common) = fs::read_to_string(folder.join("commondir")) {
            folder.push(common.trim_end());
        }
        // Git will say what is wrong with a file that cannot be read.
        Ok(fs::read_to_string(folder.join(name)).ok().map(|content| content.trim_end().into()))
    }
}
