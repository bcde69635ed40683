//! Approving a repository: where its clone is, where that leads, and which agent settings it
//! carries.

use std::path::{Path, PathBuf};

use anyhow::Result;
use serde_json::{Value, json};

use super::doctor;
use crate::audit::Record;
use crate::model::fault::Fault;
use crate::model::item::State;
use crate::model::names::Named;
use crate::model::repo::{self, LOCAL, Origin, Repo};
use crate::model::text;
use crate::model::time::Time;
use crate::ops::{Confirm, Ctx, Question};
use crate::ports::github::repos::Repository;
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
            refuse!("malformed_key", "\"{target}\" is neither owner/name nor the path of a clone");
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
                "unapproved_committed_settings",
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

fn inspect(
    ctx: &Ctx,
    key: &str,
    named: Option<PathBuf>,
    known: Option<&Repo>,
    detail: &mut Value,
) -> Result<Repo> {
    let on_github = if key.starts_with(LOCAL) { None } else { Some(look_up(ctx, key, detail)?) };
    let configured = ctx.config.of(key).repo.path.as_ref().map(|path| path.0.clone());
    detail["path_source"] =
        json!(if named.is_some() || configured.is_some() { "configured" } else { "derived" });
    let remembered = known.map(|known| known.path.clone()).filter(|path| path.exists());
    let derived = ctx.config.paths.repo_root.join(repo::owner_and_name(key).1);
    let here = std::env::current_dir()
        .ok()
        .filter(|here| !derived.exists() && here.join(".git").is_dir() && on_github.is_some());
    let path = primary_clone(
        ctx,
        key,
        &named.or(configured).or(remembered.clone()).or(here).unwrap_or(derived),
    )?;
    if let Some(other) = remembered.filter(|other| *other != path && on_github.is_none()) {
        refuse!(
            "wrong_repository",
            "{key} is already the clone at {}; offboard it, or rename one of the folders",
            other.display()
        );
    }
    let mut repo = match known {
        Some(known) => Repo { path, ..known.clone() },
        None => {
            let spelt = on_github
                .as_ref()
                .map(|found| &found.full_name)
                .filter(|name| name.eq_ignore_ascii_case(key));
            Repo {
                key: spelt.map_or(key, String::as_str).into(),
                path,
                onboarded_at: Time::now(),
                ..Repo::default()
            }
        }
    };
    let remote = choose_remote(ctx, &repo)?;
    if let Some((found, (name, url))) = on_github.as_ref().zip(remote.as_ref()) {
        check_origin(&repo, found, name, url)?;
    }
    (repo.remote, repo.origin) = remote.map(|(name, url)| (name, Origin::normalised(&url))).unzip();
    let git = ctx.ports.git(&repo);
    repo.remote_head = on_github
        .and_then(|found| found.default_branch)
        .map_or_else(|| git.remote_head(), |head| Ok(Some(head)))?;
    // Onboarding again from a topic branch must not move the base.
    if repo.own_branch.as_ref().map(|branch| git.tip(branch)).transpose()?.flatten().is_none() {
        repo.own_branch = git.current_branch()?;
    }
    let (base, base_source) = ctx.config.base(&repo);
    if repo.is_on_github() {
        git.fetch(base).map_err(unreachable)?;
    }
    let Some(commit) = git.commit_of(&git.upstream(base))?.or(git.tip(base)?) else {
        refuse!("no_base", "{}", git.no_base(base))
    };
    let found = json!({"clone_path": repo.path, "remote": repo.remote, "verified_origin": repo.origin, "base_ref": base, "base_ref_source": base_source});
    detail
        .as_object_mut()
        .into_iter()
        .for_each(|detail| detail.extend(found.as_object().cloned().unwrap_or_default()));
    repo.fingerprint = git.fingerprint(&commit)?;
    detail["settings"] = json!(repo.fingerprint.iter().collect::<Vec<_>>());
    Ok(repo)
}

fn unreachable(error: anyhow::Error) -> anyhow::Error {
    if Fault::of(&error).is_some() {
        error
    } else {
        fault!(Failed, "source_unreachable", "{error:#}")
    }
}

fn look_up(ctx: &Ctx, key: &str, detail: &mut Value) -> Result<Repository> {
    let github = ctx.ports.github()?;
    let Some(found) = github.repository(key).map_err(unreachable)? else {
        refuse!(
            "no_such_repository",
            "GitHub shows this token no {key}; check the name, and that the token covers it"
        );
    };
    let owner = repo::owner_and_name(&found.full_name).0;
    let is_owned =
        github.settings.include_owned && owner.eq_ignore_ascii_case(&github.settings.author);
    let is_listed =
        github.settings.extra_repos.iter().any(|listed| listed.eq_ignore_ascii_case(key));
    detail["owner_verdict"] = json!(if is_owned {
        "owned"
    } else if is_listed {
        "listed"
    } else {
        owner
    });
    if !is_owned && !is_listed {
        refuse!(
            "not_permitted",
            "{key} belongs to {owner}, and is not among those that the config allows; add it to \
             [github] extra_repos"
        );
    }
    Ok(found)
}

fn primary_clone(ctx: &Ctx, key: &str, path: &Path) -> Result<PathBuf> {
    let shown = path.display();
    if !path.join(".git").exists() {
        refuse!(
            "no_clone",
            "there is no git clone at {shown}; clone it there, or run this inside the clone, or \
             set path under [repos.\"{key}\"]"
        );
    }
    if !path.join(".git").is_dir() {
        refuse!(
            "linked_worktree",
            "{shown} is a linked worktree; onboard the clone that it belongs to"
        );
    }
    let path = path.canonicalize()?;
    if ctx.config.paths.worktree_root.canonicalize().is_ok_and(|root| path.starts_with(root)) {
        refuse!(
            "inside_worktree_root",
            "{shown} is inside [paths] worktree_root, where things get removed; move it out"
        );
    }
    Ok(path)
}

fn choose_remote(ctx: &Ctx, repo: &Repo) -> Result<Option<(String, String)>> {
    let (mut remotes, path) = (ctx.ports.git(repo).remotes()?, repo.path.display());
    match remotes.iter().position(|(name, _)| name == "origin") {
        Some(origin) => Ok(Some(remotes.swap_remove(origin))),
        None if remotes.len() > 1 => refuse!(
            "ambiguous_remote",
            "{path} has several remotes and none is origin; rename one with `git remote rename`"
        ),
        None if remotes.is_empty() && repo.is_on_github() => {
            refuse!("no_remote", "{path} has no remote; add one with `git remote add origin`")
        }
        None => Ok(remotes.pop()),
    }
}

/// The URL is never shown, since it may hold a credential.
fn check_origin(repo: &Repo, found: &Repository, remote: &str, url: &str) -> Result<()> {
    let (key, path) = (&repo.key, repo.path.display());
    let Some(origin) = Origin::parse(url) else {
        refuse!(
            "unparseable_url",
            "the remote {remote} of {path} is no repository URL; mend it with `git remote set-url`"
        );
    };
    let site = Origin::parse(&found.html_url).map(|site| site.host).unwrap_or_default();
    // Names such as ssh.github.com, and ssh aliases such as github-work or github.com-work, lead
    // there too.
    let host = origin.host.to_lowercase();
    let is_there = host == site
        || host == format!("ssh.{site}")
        || (!url.starts_with("http") && !host.trim_start_matches(&site).contains('.'));
    if !is_there
        || ![key, &found.full_name].iter().any(|name| name.eq_ignore_ascii_case(&origin.key()))
    {
        refuse!(
            "wrong_repository",
            "{path} is a clone of {origin}, not of {key}; set path under [repos.\"{key}\"]"
        );
    }
    Ok(())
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

/// Stops taking work from a repository. Its clone, worktrees and history are left as they are.
pub fn offboard(ctx: &Ctx, key: &str, confirm: Confirm) -> Result<()> {
    ctx.log.act(Record::new("repo.offboard").repo(key), |_| {
        let repo = ctx.store.repo(key)?;
        let unfinished = || {
            let states: Vec<State> =
                State::ALL.iter().copied().filter(|state| !state.is_finished()).collect();
            let mut items = ctx.store.items_since(&states, Time(0))?;
            items.retain(|item| item.repo_key == repo.key);
            match items.iter().find(|item| matches!(item.state, State::Dispatching | State::Active))
            {
                Some(item) => refuse!(
                    "live_session",
                    "{item} is running; wait for it, or run `robot-army cancel {}`",
                    item.id
                ),
                None => Ok(items),
            }
        };
        let text = format!(
            "Stop taking work from {}? Its clone and worktrees stay, and are no longer cleaned \
             up. Unfinished items: {}.",
            repo.key,
            unfinished()?.len()
        );
        confirm(&Question { text, must_type: None })?;
        ctx.store.write(|| {
            for item in unfinished()?.iter().filter(|item| item.state == State::Ready) {
                ctx.advance(item, State::Discovered, "its repository was offboarded")?;
            }
            for anomaly in
                ctx.store.anomalies()?.iter().filter(|anomaly| anomaly.entity_id == repo.key)
            {
                ctx.store.at(anomaly.level).set_anomaly(anomaly.kind, &repo.key, None)?;
            }
            ctx.store.forget(&repo.key)?;
            ctx.store.delete_repo(&repo)
        })?;
        ctx.tell(format!("{} is offboarded", repo.key));
        Ok(())
    })
}
