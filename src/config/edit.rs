//! Adds keys to a repository's section of the config file.
//!
//! The file is the user's: every value, comment and line end in it stays, as do its mode and any
//! link that leads to it. It is replaced at once, and only by a text that loads.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use toml_edit::{Array, DocumentMut, InlineTable, Item, Table, TableLike, Value};

use super::{Choices, Config};
use crate::model::proposal::{Proposal, Step};
use crate::sys::files::{self, At};

const BOM: &str = "\u{feff}";

/// The config file as it was when it was read.
pub struct ConfigFile {
    /// Where any links lead.
    path: PathBuf,
    text: String,
    document: DocumentMut,
}

impl ConfigFile {
    pub fn read(file: &Path) -> Result<ConfigFile> {
        let path = file.canonicalize().at(file)?;
        let text = fs::read_to_string(&path).at(&path)?;
        // The parser's own message would quote the line, and the line may hold a token.
        let Ok(document) = text.trim_start_matches(BOM).replace("\r\n", "\n").parse() else {
            refuse!(BadConfig, "{} is not TOML; `robot-army doctor` says where", path.display());
        };
        Ok(ConfigFile { path, text, document })
    }

    /// Whether the repository's own section has this key, even with nothing in it.
    pub fn sets(&self, repo_key: &str, key: &str) -> bool {
        let name = self.section_name(repo_key);
        let section = self.document.get("repos").and_then(|repos| repos.get(&name));
        section.is_some_and(|section| section.get(key).is_some())
    }

    /// The key as the file spells it, since letter case does not tell repositories apart.
    fn section_name(&self, repo_key: &str) -> String {
        let repos = self.document.get("repos").and_then(Item::as_table_like);
        let mut names = repos.into_iter().flat_map(TableLike::iter).map(|(name, _)| name);
        let wanted = repo_key.to_lowercase();
        names.find(|name| name.to_lowercase() == wanted).unwrap_or(repo_key).into()
    }

    /// Writes the proposal's steps and gates, where the section has no such key.
    pub fn adopt(self, repo_key: &str, proposal: &Proposal, choices: &Choices) -> Result<()> {
        let text = self.with(repo_key, proposal)?;
        Config::parse(&text, self.path.clone(), choices).context("the result would not load")?;
        Ok(files::replace_keeping_mode(&self.path, text)?)
    }

    fn with(&self, repo_key: &str, proposal: &Proposal) -> Result<String> {
        let mut document = self.document.clone();
        let section = section_in(&mut document, &self.section_name(repo_key))
            .context("[repos] is not a table of sections")?;
        for (key, list) in entries(proposal) {
            section.entry(key).or_insert(Item::Value(list.into()));
        }
        Ok(laid_out_like(&self.text, &document.to_string()))
    }
}

/// The proposal as a section of its own, to be read or pasted.
pub fn as_section(repo_key: &str, proposal: &Proposal) -> String {
    let mut text = format!("[repos.{}]\n", toml_edit::Key::new(repo_key));
    for (key, list) in entries(proposal) {
        text += &format!("{key} = {list}\n");
    }
    text
}

fn entries(proposal: &Proposal) -> Vec<(&'static str, Array)> {
    let steps = one_to_a_line(proposal.post_create.iter().map(step_value).collect());
    let gates = one_to_a_line(proposal.gates.iter().collect());
    let mut entries = vec![("post_create", steps), ("gates", gates)];
    entries.retain(|(_, list)| !list.is_empty());
    entries
}

fn step_value(step: &Step) -> Value {
    let entry = match step {
        Step::Run(line) => ("run", line),
        Step::Copy(path) => ("copy", path),
    };
    InlineTable::from_iter([entry]).into()
}

fn one_to_a_line(mut list: Array) -> Array {
    if list.len() > 1 {
        for value in list.iter_mut() {
            value.decor_mut().set_prefix("\n    ");
        }
        list.set_trailing_comma(true);
        list.set_trailing("\n");
    }
    list
}

/// The repository's section, which is made if there is none.
fn section_in<'a>(document: &'a mut DocumentMut, name: &str) -> Option<&'a mut dyn TableLike> {
    let repos = document.entry("repos").or_insert_with(|| {
        let mut repos = Table::new();
        repos.set_implicit(true);
        Item::Table(repos)
    });
    if repos.get(name).is_none() {
        let section = if repos.is_table() {
            last_section(document).into()
        } else {
            InlineTable::new().into()
        };
        document.get_mut("repos")?.as_table_like_mut()?.insert(name, section);
    }
    document.get_mut("repos")?.get_mut(name)?.as_table_like_mut()
}

/// An empty section for the very end. The comments that were there belong to the section before,
/// so they go above its header.
fn last_section(document: &mut DocumentMut) -> Table {
    let mut comments = document.trailing().as_str().unwrap_or_default().to_owned();
    document.set_trailing("");
    if !comments.is_empty() && !comments.ends_with('\n') {
        comments.push('\n');
    }
    let mut section = Table::new();
    section.decor_mut().set_prefix(comments + "\n");
    section.set_position(Some(isize::MAX));
    section
}

/// `edited`, with the byte order mark and the line ends of `original`. A new line ends as the first
/// one does.
fn laid_out_like(original: &str, edited: &str) -> String {
    let mut text = String::from(if original.starts_with(BOM) { BOM } else { "" });
    let mut old_lines = original.trim_start_matches(BOM).split_inclusive('\n').peekable();
    let has_returns = old_lines.peek().is_some_and(|line| line.ends_with("\r\n"));
    let usual_end = if has_returns { "\r\n" } else { "\n" };
    for line in edited.lines() {
        match old_lines.next_if(|old| old.ends_with('\n') && old.lines().next() == Some(line)) {
            Some(old) => text += old,
            None => text += &format!("{line}{usual_end}"),
        }
    }
    text
}

#[cfg(test)]
mod tests {
    use super::*;

    const SECTION: &str = "\n[repos.\"a/b\"]\ngates = [\"make\"]\n";

    fn adopted(text: &str) -> String {
        let file = tempfile::NamedTempFile::new().unwrap();
        fs::write(&file, text).unwrap();
        let proposal = Proposal { gates: vec!["make".into()], ..Proposal::default() };
        ConfigFile::read(file.path()).unwrap().with("a/b", &proposal).unwrap()
    }

    #[test]
    fn a_new_section_follows_all_that_was_there() {
        for text in [
            "",
            "# mine\n[web]\nport  =  1 # odd\n# bind = 'x'\n",
            "[repos.'c/d']\npriority = 1\n\n[web]\n",
            "[web]\n[paths]\r\n# mixed\n",
            &super::super::example::full(),
        ] {
            assert_eq!(adopted(text), format!("{text}{SECTION}"));
        }
        assert_eq!(adopted("[web]\n# no end"), format!("[web]\n# no end\n{SECTION}"));
    }

    #[test]
    fn the_byte_order_mark_and_the_line_ends_stay() {
        let text = "\u{feff}# mine\r\n[web]\r\n";
        assert_eq!(adopted(text), text.to_owned() + &SECTION.replace('\n', "\r\n"));
    }

    #[test]
    fn a_section_is_found_however_it_is_written() {
        for text in [
            "[repos.'A/B']\npriority = 1\n[web]\n",
            "[repos.'A/B'.env]\nX = '1'\n",
            "[repos]\n'A/B' = { priority = 1 }\n",
            "repos.'A/B'.priority = 1\n[web]\n",
            "repos = { 'A/B' = {} }\n",
        ] {
            let config: toml::Table = adopted(text).parse().unwrap();
            assert_eq!(config["repos"]["A/B"]["gates"][0].as_str(), Some("make"), "{text}");
        }
        for text in ["repos = { 'c/d' = {} }\n", "repos.'c/d'.priority = 1\n"] {
            let config: toml::Table = adopted(text).parse().unwrap();
            assert_eq!(config["repos"]["a/b"]["gates"][0].as_str(), Some("make"), "{text}");
        }
    }

    #[test]
    fn a_key_that_is_set_is_left_alone() {
        let text = "[repos.'a/b']\ngates = []\n";
        assert_eq!(adopted(text), text);
    }
}
