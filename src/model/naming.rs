//! The names of an item's worktree and branch. No character of outside text survives but a-z and
//! 0-9.

use std::path::{Path, PathBuf};

use super::item::{Item, Source};
use super::level::Level;
use super::repo::{ForgeName, owner_and_name};

const LONGEST_SLUG: usize = 40;

/// The first words of a title that fit, in ASCII.
pub fn slug(title: &str) -> String {
    let mut slug = String::new();
    for word in title.split(|c: char| !c.is_ascii_alphanumeric()).filter(|word| !word.is_empty()) {
        if !slug.is_empty() && slug.len() + 1 + word.len() > LONGEST_SLUG {
            break;
        }
        if !slug.is_empty() {
            slug.push('-');
        }
        slug += &word[..word.len().min(LONGEST_SLUG)].to_ascii_lowercase();
    }
    slug
}

/// What an item's worktree and branch are named after.
#[derive(Clone, Copy)]
pub struct Stem<'a> {
    pub level: Level,
    pub source: Source,
    pub reference: &'a str,
}

impl Stem<'_> {
    pub fn of(item: &Item) -> Stem<'_> {
        Stem { level: item.level, source: item.source, reference: &item.reference }
    }
}

impl std::fmt::Display for Stem<'_> {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        if self.level.is_simulated() {
            write!(f, "rehearsal-{}-", self.level)?;
        }
        if self.source.is_issue() {
            f.write_str("issue-")?;
        }
        f.write_str(self.reference)
    }
}

/// The folder that holds a repository's worktrees.
pub fn worktrees_of(root: &Path, repo_key: &str) -> PathBuf {
    let (owner, name) = owner_and_name(repo_key);
    match ForgeName::of(repo_key).filter(|forge| !forge.is_usual()) {
        // No owner has an `@`, so no two repositories share a folder. A colon would break PATH.
        Some(forge) => root.join(format!("{owner}@{forge}")).join(name),
        None => root.join(owner).join(name),
    }
}

pub fn worktree(root: &Path, item: &Item) -> PathBuf {
    worktrees_of(root, &item.repo_key).join(Stem::of(item).to_string())
}

/// The branch without its slug: what stays the same when the title changes.
pub fn branch_stem(prefix: &str, stem: Stem) -> String {
    format!("{prefix}/{stem}")
}

pub fn branch(prefix: &str, stem: Stem, title: &str) -> String {
    let stem = branch_stem(prefix, stem);
    let slug = slug(title);
    if slug.is_empty() { stem } else { format!("{stem}-{slug}") }
}

/// A path from a repository's root without its `.` and `..`, unless it leads out.
pub fn inside(path: &str) -> Option<String> {
    let mut parts = Vec::new();
    for part in path.split('/').filter(|part| !matches!(*part, "" | ".")) {
        if part == ".." {
            parts.pop()?;
        } else {
            parts.push(part);
        }
    }
    Some(parts.join("/")).filter(|path| !path.is_empty() && !path.contains(char::is_control))
}

/// Whether git accepts this as a branch, and would not read it as an option.
pub fn is_branch_name(name: &str) -> bool {
    let is_part =
        |part: &str| !part.is_empty() && !part.starts_with('.') && !part.ends_with(".lock");
    let is_banned = |c: char| c.is_control() || " ~^:?*[\\".contains(c);
    let is_odd =
        name.contains("..") || name.contains("@{") || name.ends_with('.') || name.starts_with('-');
    name.split('/').all(is_part) && !name.contains(is_banned) && !is_odd
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn slugs_are_short_ascii_or_empty() {
        let cases = [
            ("Add a cart!", "add-a-cart"),
            ("ab修修修", "ab"),
            ("🔥🔥", ""),
            ("a..b", "a-b"),
            ("x.lock", "x-lock"),
        ];
        for (title, expected) in cases {
            assert_eq!(slug(title), expected);
        }
    }

    #[test]
    fn repositories_of_one_name_have_folders_of_their_own() {
        let folder = |key| worktrees_of(Path::new("/w"), key);
        assert_eq!(folder("acme/shop"), Path::new("/w/acme/shop"));
        assert_eq!(folder("home:acme/shop"), Path::new("/w/acme@home/shop"));
        assert_eq!(folder("local:shop"), Path::new("/w/local/shop"));
    }

    #[test]
    fn any_title_gives_a_legal_branch() {
        let mut random = fastrand::Rng::with_seed(3);
        let alphabet: Vec<char> = "aZ09 .-/@{~修🔥\n\0".chars().collect();
        for _ in 0..2000 {
            let title: String = (0..random.usize(..200))
                .map(|_| alphabet[random.usize(..alphabet.len())])
                .collect();
            let name = branch(
                "army",
                Stem { level: Level::Live, source: Source::Issue, reference: "7" },
                &title,
            );
            assert!(
                is_branch_name(&name) && name.len() <= "army/issue-7-".len() + LONGEST_SLUG,
                "{name}"
            );
        }
    }
}
