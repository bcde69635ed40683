//! `backlog number`: writing ids into the user's own copy of a backlog. The user commits it.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use serde::Serialize;
use serde_json::json;

use crate::audit::Record;
use crate::model::backlog::{self, Backlog, LARGEST_FILE, problem};
use crate::model::repo::Repo;
use crate::ops::{Confirm, Ctx, Question};
use crate::ports::git::folders;
use crate::sys::files;

const DEFAULT_FILE: &str = "BACKLOG.md";

pub struct Numbering<'a> {
    /// The folder that the user is in.
    pub folder: &'a Path,
    /// The onboarded repository that this folder belongs to.
    pub repo: Option<&'a Repo>,
    pub file: Option<&'a str>,
    pub with_bullets: bool,
    pub confirm: Confirm<'a>,
}

#[derive(Serialize)]
pub struct Numbered {
    pub file: PathBuf,
    pub lines: Vec<ChangedLine>,
}

#[derive(Serialize)]
pub struct ChangedLine {
    pub line: usize,
    pub text: String,
}

pub fn number(ctx: &Ctx, numbering: &Numbering) -> Result<Numbered> {
    let (path, name) = locate(ctx, numbering)?;
    let before = read(&path)?;
    let used = match numbering.repo {
        Some(repo) => ctx.store.references_in(&repo.key)?,
        None => Vec::new(),
    };
    let after = backlog::number(&before, numbering.with_bullets, &used);
    let texts: Vec<&str> = after.file.lines().collect();
    let changed = |&line: &usize| ChangedLine { line, text: texts[line - 1].trim().into() };
    let lines: Vec<ChangedLine> = after.lines.iter().map(changed).collect();

    if lines.is_empty() {
        ctx.tell(format!("{name} has nothing to number."));
    } else {
        let shown: String =
            lines.iter().map(|it| format!("{:5}  {}\n", it.line, it.text)).collect();
        let question = format!("These lines of {name} would read:\n{shown}Write them?");
        (numbering.confirm)(&Question::yes_or_no(question))?;
        let record =
            Record::new("backlog.number").with(json!({"file": path, "lines": after.lines}));
        ctx.log.act(record, |_| {
            ensure!(read(&path)? == before, "{name} has changed meanwhile; run this again");
            Ok(files::replace_keeping_mode(&path, &after.file)?)
        })?;
        ctx.tell(format!("Wrote {name}. {}", next_step(ctx, numbering, &path)));
    }
    for sentence in problem::describe(&Backlog::parse(&after.file).problems, &name) {
        ctx.warn(sentence);
    }
    Ok(Numbered { file: path, lines })
}

fn next_step(ctx: &Ctx, numbering: &Numbering, path: &Path) -> String {
    let Some(repo) = numbering.repo else {
        return "Commit it, and run `robot-army onboard`.".into();
    };
    if ctx.config.backlog(repo).is_some_and(|backlog| path.ends_with(backlog)) {
        return "Its open rows are queued once it is committed on the base.".into();
    }
    format!(
        "To take work from it, commit it, and name it as backlog under [repos.\"{}\"].",
        repo.key
    )
}

/// The file that is meant, with no link in its path, and what the user calls it.
fn locate(ctx: &Ctx, numbering: &Numbering) -> Result<(PathBuf, String)> {
    let Some(top) = folders::checkout_around(numbering.folder) else {
        return Err(misuse!(
            "this folder is in no clone; run this where the backlog is checked out"
        ));
    };
    let configured = numbering.repo.and_then(|repo| ctx.config.backlog(repo));
    let name = numbering.file.or(configured).unwrap_or(DEFAULT_FILE);
    // Messages name a backlog from the top of its clone, and people name it from where they are.
    let from_here = numbering.file.map(|file| numbering.folder.join(file));
    let path = from_here.filter(|path| path.exists()).unwrap_or(top.join(name));
    if !path.is_file() {
        return Err(misuse!("there is no file {}; name the backlog's file", path.display()));
    }
    let path = path.canonicalize()?;
    if !path.starts_with(top) {
        return Err(misuse!("{name} lies outside this clone; run this in its own"));
    }
    Ok((path, name.into()))
}

fn read(path: &Path) -> Result<String> {
    let name = path.display();
    ensure!(
        files::size(path)?.unwrap_or_default() <= LARGEST_FILE as u64,
        "{name} is over the limit of {} MiB; move finished work out of it",
        LARGEST_FILE >> 20
    );
    let bytes = files::read(path)?.unwrap_or_default();
    String::from_utf8(bytes).with_context(|| format!("{name} is not UTF-8; save it as UTF-8"))
}
