//! The committed text that a row links to: its story, and any other Markdown file. A link with an
//! anchor brings that section alone.

use anyhow::Result;
use percent_encoding::percent_decode_str;

use crate::model::backlog::{self, LARGEST_FILE, Row};
use crate::model::naming;
use crate::model::repo::Repo;
use crate::ports::Ports;

const MOST_LINKS_READ: usize = 10;

#[derive(Default)]
pub struct Linked {
    pub texts: Vec<String>,
    /// What is wrong with the link of the row's id.
    pub warning: Option<String>,
}

#[derive(PartialEq)]
struct Link {
    /// Empty for the backlog itself.
    file: String,
    anchor: Option<String>,
}

impl Link {
    /// `None` for a URL.
    fn to(target: &str) -> Option<Link> {
        let decoded = |text: &str| percent_decode_str(text).decode_utf8_lossy().into_owned();
        let (file, anchor) = target.split_once('#').unwrap_or((target, ""));
        let anchor = (!anchor.is_empty()).then(|| decoded(anchor));
        let leads_somewhere = !file.is_empty() || anchor.is_some();
        (leads_somewhere && !target.contains("://")).then(|| Link { file: decoded(file), anchor })
    }

    fn is_to_markdown(&self) -> bool {
        self.file.is_empty() || self.file.to_lowercase().ends_with(".md")
    }

    /// `None` if the file lacks the anchor.
    fn part_of<'a>(&self, file: &'a str) -> Option<&'a str> {
        self.anchor.as_ref().map_or(Some(file), |anchor| backlog::section(file, anchor))
    }
}

pub fn read(ports: &Ports, repo: &Repo, row: &Row, commit: &str) -> Result<Linked> {
    let mut linked = Linked::default();
    let mut seen = Vec::new();
    if let Some(story) = row.story.as_deref().and_then(Link::to) {
        linked = of_story(row, &story, committed(ports, repo, &story, commit)?);
        seen.push(story);
    }
    for link in row.links.iter().filter_map(|target| Link::to(target)) {
        if seen.len() == MOST_LINKS_READ || seen.contains(&link) || !link.is_to_markdown() {
            continue;
        }
        // The agent is told the link in any case, and can look for itself.
        if let Some(file) = committed(ports, repo, &link, commit)?
            && let Some(part) = link.part_of(&file)
        {
            linked.texts.push(part.into());
        }
        seen.push(link);
    }
    Ok(linked)
}

fn of_story(row: &Row, link: &Link, file: Option<String>) -> Linked {
    let (id, name) = (&row.id, &link.file);
    let Some(file) = file else {
        return Linked {
            texts: vec![format!("(The story file {name} is not committed in this repository.)")],
            warning: Some(format!("{id}: its story file, {name}, is not committed")),
        };
    };
    if let Some(part) = link.part_of(&file) {
        return Linked { texts: vec![part.into()], warning: None };
    }
    let anchor = link.anchor.as_deref().unwrap_or_default();
    let warning = format!("{id}: no heading has the anchor {name}#{anchor}; mend that link");
    // The whole of the backlog would be every other row's work too.
    let texts = if name.is_empty() { Vec::new() } else { vec![file] };
    Linked { texts, warning: Some(warning) }
}

/// The linked file, from the backlog's folder or else from the root.
fn committed(ports: &Ports, repo: &Repo, link: &Link, commit: &str) -> Result<Option<String>> {
    let backlog = ports.config.backlog(repo).unwrap_or_default();
    let (folder, _) = backlog.rsplit_once('/').unwrap_or_default();
    let file = if link.file.is_empty() { &backlog[folder.len()..] } else { &link.file };
    for path in [&format!("{folder}/{file}"), file].into_iter().filter_map(naming::inside) {
        if let Some(bytes) = ports.git(repo).committed(commit, &path, LARGEST_FILE)? {
            return Ok(Some(String::from_utf8_lossy(&bytes).into()));
        }
    }
    Ok(None)
}
