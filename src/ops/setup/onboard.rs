//! Approving a repository: where its clone is, where that leads, and which agent settings it
//! carries.

use std::path::Path;

use anyhow::Result;
use serde_json::json;

use super::doctor;
use super::inspect::inspect;
use crate::audit::Record;
use crate::model::repo::{self, LOCAL, Repo};
use crate::model::text;
use crate::ops::{Confirm, Ctx, Question};
use crate::ports::speckit;
use crate::store::anomalies::AnomalyKind;
use crate::sys::files;

const LARGEST_SETTING_SHOWN: usize = 1 << 20;

const NUMBERING_WARNING: &str = "\nWarning: agents that work at once would give their Spec Kit \
                                 features the same number. Set \"feature_numbering\": \
                                 \"timestamp\" in .specify/init-options.json.\n";

pub struct Approval<'a> {
    /// The user means to approve settings that have changed.
    pub reapprove: bool,
    /// Nobody will read the question.
    pub unattended: bool,
    pub confirm: Confirm<'a>,
}

/// `target` is `owner/name`, or a clone's path.
pub fn onboard(ctx: &Ctx, target: &str, approval: &Approval) -> Result<Repo> {
    let is_path = !repo::is_key(target)
        && (target.starts_with(['/', '.', '~']) || Path::new(target).is_dir());
    let is_path =
        is_path || (ctx.config.github.is_none() && Path::new(target).join(".git").exists());
    let path = is_path.then(|| Path::new(target).canonicalize().unwrap_or(target.into()));
    let key = path.as_ref().map_or(target.into(), |path| format!("{LOCAL}{}", files::name(path)));
    ctx.log.act(Record::new("repo.onboard").repo(&key), |detail| {
        if !repo::is_key(&key) {
            refuse!(MalformedKey, "\"{target}\" is neither owner/name nor the path of a clone");
        }
        let known = ctx.store.find_repo(&key)?;
        let is_compromised = ctx.store.anomaly(AnomalyKind::Compromised, &key)?.is_some();
        if let Some(known) = known.as_ref().filter(|_| is_compromised && approval.reapprove) {
            // Git is not run there until this has been answered.
            (approval.confirm)(&Question {
                text: format!(
                    "Have you checked the hooks and the git config of {}, and are they yours?",
                    known.path.display()
                ),
                must_type: None,
            })?;
            ctx.ports.git(known).unseal()?;
            ctx.store.set_anomaly(AnomalyKind::Compromised, &known.key, None)?;
        }
        let repo = inspect(ctx, &key, path, known.as_ref(), detail)?;
        let changed = known
            .as_ref()
            .map(|known| known.changed_settings(&repo.fingerprint))
            .unwrap_or_default();
        if approval.unattended && !approval.reapprove && !changed.is_empty() {
            refuse!(
                UnapprovedCommittedSettings,
                "the agent settings have changed ({}); read them, then add --reapprove",
                text::some_of(&changed)
            );
        }
        let numbering =
            speckit::commands(&repo.path).map(|_| speckit::numbering(&repo.path)).transpose()?;
        (detail["speckit"], detail["speckit_numbering"]) =
            (json!(numbering.is_some()), json!(numbering));
        let warning = if numbering.is_some_and(|numbering| numbering != "timestamp") {
            NUMBERING_WARNING
        } else {
            ""
        };
        (approval.confirm)(&Question {
            text: format!("{}{warning}\nTrust {}?", describe(ctx, &repo, &changed)?, repo.key),
            must_type: None,
        })?;
        ctx.store.write(|| {
            ctx.store.forget(&repo.key)?;
            ctx.store.save_repo(&repo)
        })?;
        let next = match ctx.config.github.as_ref().filter(|_| repo.is_on_github()) {
            Some(github) => format!("give one of your issues the label {}", github.label),
            None => {
                format!(
                    "have a Todo row committed in {}",
                    ctx.config.backlog(&repo).unwrap_or_default()
                )
            }
        };
        ctx.tell(format!("{} is onboarded. Next: {next}, and run `robot-army run`.", repo.key));
        doctor::missing_trust(ctx, &repo)?.into_iter().for_each(|advice| ctx.warn(advice));
        Ok(repo)
    })
}

fn describe(ctx: &Ctx, repo: &Repo, changed: &[String]) -> Result<String> {
    let (git, (base, _), worker) =
        (ctx.ports.git(repo), ctx.config.base(repo), &ctx.config.of(&repo.key).worker);
    let issues = ctx
        .config
        .github
        .iter()
        .filter(|_| repo.is_on_github())
        .map(|github| format!("issues by {} labelled {}", github.author, github.label));
    let sources: Vec<String> =
        issues.chain(ctx.config.backlog(repo).map(|file| format!("Todo rows of {file}"))).collect();
    let mut text = format!(
        "{}\n  clone   {}\n  remote  {}\n  base    {base}\n  work    {}\n  agent   {} ({}), \
         running as you\n",
        repo.key,
        repo.path.display(),
        repo.remote.as_deref().unwrap_or("none"),
        sources.join(", and "),
        worker.agent,
        worker.mode
    );
    if let Some(origin) =
        repo.origin.as_ref().filter(|origin| !repo.is_on_github() && origin.contains('/'))
    {
        text += &format!(
            "The issues of {origin} will NOT be read; for those, onboard it as owner/name.\n"
        );
    }
    if repo.fingerprint.is_empty() {
        text += "It has no committed agent settings.\n";
    }
    let commit = git.commit_of(&git.upstream(base))?.unwrap_or(base.into());
    for path in repo.fingerprint.keys() {
        let content = git.committed(&commit, path, LARGEST_SETTING_SHOWN)?.unwrap_or_default();
        let mark = if changed.contains(path) { ", CHANGED since you approved it" } else { "" };
        text += &format!(
            "\nAgents will run what {path} says{mark}:\n{}\n",
            String::from_utf8_lossy(&content).trim_end()
        );
    }
    Ok(text)
}
