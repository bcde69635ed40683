//! `new`: a task that the user gives in words, and that no tracker knows of.

use anyhow::Result;

use crate::audit::Record;
use crate::model::build::{Build, Choices};
use crate::model::item::{Item, NewItem, State};
use crate::model::repo::Repo;
use crate::model::task::Dependency;
use crate::model::time::Time;
use crate::model::{prompt, text};
use crate::ops::Ctx;
use crate::ops::intake::made;
use crate::ports;
use crate::sys::random;

/// A longer key stands in a ref as its digest.
const LONGEST_PLAIN_KEY: usize = 24;

#[derive(Default)]
pub struct NewTask<'a> {
    /// Its first line is the title.
    pub text: &'a str,
    pub choices: Choices,
    /// It waits until these are done.
    pub after: &'a [Item],
    /// Where it is written down.
    pub url: Option<&'a str>,
    /// A repository gets only one item for each key.
    pub key: Option<&'a str>,
}

pub struct Added {
    pub item: Item,
    /// False if its key had made it before. It is then left as it was.
    pub is_new: bool,
}

pub fn add(ctx: &Ctx, repo: &Repo, task: &NewTask) -> Result<Added> {
    let wanted = text::clean(task.text);
    let wanted = wanted.trim();
    check(ctx, task, wanted)?;
    ctx.store.write(|| {
        let reference = match task.key {
            Some(key) => ref_of_key(key),
            None => free_ref(ctx, repo)?,
        };
        if let Some(item) = ctx.store.find_item(&repo.key, &reference)? {
            return Ok(Added { item, is_new: false });
        }
        let new = NewItem {
            repo_key: repo.key.clone(),
            reference,
            title: wanted.lines().next().unwrap_or_default().into(),
            url: task.url.map(|url| ctx.log.scrub(url)),
            text: Some(wanted.into()),
            opened_at: Time::now(),
            dependencies: task.after.iter().map(dependency_on).collect::<Result<_>>()?,
            build: Build {
                is_added_by_user: true,
                choices: task.choices.clone(),
                ..Build::default()
            },
            ..NewItem::default()
        };
        let record = Record::new("item.new").repo(&repo.key);
        let item = ctx.log.act(record, |_| made::make(ctx, new, "you added it"))?;
        Ok(Added { item, is_new: true })
    })
}

/// Every agent that a task may be given to.
pub fn agent_names(ctx: &Ctx) -> Vec<&str> {
    ctx.config.agent_names(&ports::choices())
}

fn check(ctx: &Ctx, task: &NewTask, wanted: &str) -> Result<()> {
    if wanted.is_empty() {
        return Err(misuse!("the task is empty; say what is to be done"));
    }
    if wanted.chars().count() > prompt::LONGEST_TEXT {
        return Err(misuse!(
            "the task is longer than the {} characters that an agent is told; commit the rest as \
             a file, and name that",
            prompt::LONGEST_TEXT
        ));
    }
    if task.key.is_some_and(|key| key.trim().is_empty()) {
        return Err(misuse!("the key is empty; give one that tells this task from every other"));
    }
    if task.url.is_some_and(|url| !is_web_address(url)) {
        return Err(misuse!("the URL must begin with https:// or http://, and hold no space"));
    }
    let names = agent_names(ctx);
    match &task.choices.agent {
        Some(agent) if !names.contains(&agent.as_str()) => {
            Err(misuse!("there is no agent \"{agent}\"; choose one of {}", names.join(", ")))
        }
        _ => Ok(()),
    }
}

fn is_web_address(url: &str) -> bool {
    let has_scheme = url.starts_with("https://") || url.starts_with("http://");
    has_scheme && !url.contains(char::is_whitespace) && text::clean(url) == url
}

fn dependency_on(other: &Item) -> Result<Dependency> {
    if other.state == State::Abandoned {
        refuse!(WrongState, "{other} was abandoned, so a task that waits for it would never start");
    }
    Ok(Dependency::on(&other.repo_key, &other.reference))
}

/// The same on every machine, so that their claims let only one of them build it. Refs are compared
/// without regard to case, and so are keys.
fn ref_of_key(key: &str) -> String {
    let is_plain = key.len() <= LONGEST_PLAIN_KEY
        && key.chars().all(|c| c.is_ascii_alphanumeric() || c == '-' || c == '_');
    if is_plain {
        format!("KEY-{key}")
    } else {
        format!("KEY-{}", text::digest(key.to_lowercase()))
    }
}

/// It is random, since its branch and its claim must not be another machine's.
fn free_ref(ctx: &Ctx, repo: &Repo) -> Result<String> {
    loop {
        let reference = format!("NEW-{}", &random::hex()?[..6]);
        if ctx.store.find_item(&repo.key, &reference)?.is_none() {
            return Ok(reference);
        }
    }
}
