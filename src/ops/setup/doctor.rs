//! Checking everything that a dispatch depends on, and saying how to mend what fails.

use std::process::Command;
use std::time::Duration;

use anyhow::{Result, anyhow, bail};
use serde::Serialize;

use crate::audit::Component;
use crate::config::Config;
use crate::model::build::Mode;
use crate::model::repo::Repo;
use crate::model::text;
use crate::ops::Ctx;
use crate::ops::reconcile::clones;
use crate::ports::{agent, host};
use crate::sys::env;
use crate::sys::job::Job;

const OLDEST_GIT: [u32; 2] = [2, 31];

names! { Verdict { Ok = "ok", Warning = "warning", Failed = "failed" } }

#[derive(Serialize)]
pub struct Check {
    pub name: String,
    pub verdict: Verdict,
    pub detail: String,
}

fn check(name: impl Into<String>, result: Result<String>) -> Check {
    let (verdict, detail) = result.map_or_else(
        |error| (Verdict::Failed, format!("{error:#}")),
        |detail| (Verdict::Ok, detail),
    );
    Check { name: name.into(), verdict, detail }
}

pub fn doctor(config: Result<Config>) -> Vec<Check> {
    let git = version("git", "--version").and_then(|text| {
        let number: Vec<u32> =
            text.split([' ', '.']).filter_map(|part| part.parse().ok()).take(2).collect();
        if number[..] < OLDEST_GIT[..] { bail!("{text} is too old") } else { Ok(text) }
    });
    let git = git.map_err(|error| {
        anyhow!("{error:#}; install git {}.{} or later", OLDEST_GIT[0], OLDEST_GIT[1])
    });
    let mut checks = vec![check("git", git)];
    let config = match config {
        Ok(config) => config,
        Err(error) => return checks.into_iter().chain([check("config", Err(error))]).collect(),
    };
    checks.push(check("config", Ok(config.file.display().to_string())));
    match Ctx::open(config, Component::Cli, None)
        .and_then(|ctx| Ok((ctx.store.check_integrity()?, ctx.store.repos()?, ctx)))
    {
        Ok(((), repos, ctx)) => {
            checks.push(check("state", Ok(ctx.config.state.0.display().to_string())));
            checks.extend(
                check_services(&ctx)
                    .into_iter()
                    .chain(check_programs(&ctx))
                    .chain(check_repos(&ctx, &repos)),
            );
            checks.iter_mut().for_each(|check| check.detail = ctx.log.scrub(&check.detail));
        }
        Err(error) => checks.push(check("state", Err(crate::store::with_advice(error)))),
    }
    checks
}

fn version(program: &str, flag: &str) -> Result<String> {
    let mut command = Command::new(program);
    command.arg(flag);
    let output = Job::new(command, Duration::from_secs(20)).output()?.checked(program)?;
    Ok(text::one_line(output.text().lines().next().unwrap_or_default()))
}

fn check_services(ctx: &Ctx) -> Vec<Check> {
    let token = || Ok(format!("accepted by GitHub for {}", ctx.ports.github()?.viewer()?));
    let board = || {
        let trello = ctx.ports.trello()?;
        match trello.board()?.failed_checks(trello.settings) {
            failed if failed.is_empty() => {
                Ok("the board is private, and has the label and the lists".into())
            }
            failed => bail!(failed.join("; ")),
        }
    };
    let github = ctx.config.github.iter().map(|_| check("token", token()));
    github.chain(ctx.config.trello.iter().map(|_| check("trello", board()))).collect()
}

fn check_programs(ctx: &Ctx) -> Vec<Check> {
    let hosts: std::collections::BTreeSet<&String> =
        ctx.config.all_settings().map(|settings| &settings.worker.host).collect();
    let host = |name: &str| match host::lack(name)? {
        Some(lack) => bail!(lack),
        None => Ok(host::named(name)?
            .program()
            .and_then(env::which)
            .map_or("needs no program".into(), |path| path.display().to_string())),
    };
    let hosts = hosts.into_iter().map(|name| check(format!("host {name}"), host(name)));
    hosts
        .chain(ctx.config.all_agents().iter().map(|spec| {
            check(format!("agent {}", spec.name), ctx.ports.spawner().agent_version(spec))
        }))
        .collect()
}

fn check_repos(ctx: &Ctx, repos: &[Repo]) -> Vec<Check> {
    let warning =
        |name: &str, detail: String| Check { name: name.into(), verdict: Verdict::Warning, detail };
    let mut checks = Vec::new();
    for repo in repos {
        let trust = missing_trust(ctx, repo);
        checks.push(check(&repo.key, check_clone(ctx, repo)));
        checks.extend(
            trust
                .unwrap_or_else(|error| Some(format!("{error:#}")))
                .map(|advice| warning(&repo.key, advice)),
        );
    }
    let is_unattended = |repo: &&Repo| ctx.config.of(&repo.key).worker.mode == Mode::Unattended;
    for repo in repos
        .iter()
        .filter(is_unattended)
        .filter(|repo| ctx.config.of(&repo.key).build.gates.is_empty())
    {
        checks.push(warning(
            &repo.key,
            "it is unattended, and nothing tests the work; set gates under [build]".into(),
        ));
    }
    if repos.iter().any(|repo| is_unattended(&repo)) && !ctx.ports.spawner().is_sandboxed() {
        checks.push(warning(
            "bubblewrap",
            "it is missing or may not run, so agents can write to your checkouts; install \
             bubblewrap"
                .into(),
        ));
    }
    if repos.is_empty() {
        checks.push(warning(
            "repositories",
            "none is onboarded; run `robot-army onboard owner/name`, or give it a clone's path"
                .into(),
        ));
    }
    checks
}

fn check_clone(ctx: &Ctx, repo: &Repo) -> Result<String> {
    if let Some((_, trouble)) = clones::trouble(ctx, repo)? {
        bail!(trouble);
    }
    let git = ctx.ports.git(repo);
    let base = ctx.config.base(repo).0;
    git.fetch_quietly(base).map_err(|error| {
        anyhow!("{error:#}; `git fetch` must work there without asking for anything")
    })?;
    match repo.changed_settings(&git.fingerprint(&git.base_commit(base)?)?) {
        changed if changed.is_empty() => Ok(format!("{}, from {base}", repo.path.display())),
        changed => bail!(
            "its agent settings have changed ({}); read them, then run `robot-army onboard \
             --reapprove {}`",
            text::some_of(&changed),
            repo.key
        ),
    }
}

/// Advice, if the repository's agent would stop to ask whether to trust it. We never answer for the
/// user.
pub fn missing_trust(ctx: &Ctx, repo: &Repo) -> Result<Option<String>> {
    let settings = ctx.config.of(&repo.key);
    let spec = ctx.config.agent(&settings.worker.agent, settings);
    let is_missing = agent::named(&spec.kind)?.trusts(&repo.path)? == Some(false);
    Ok(is_missing.then(|| {
        format!(
            "{0} does not trust {1} yet, and would wait at that question; run `{0}` there once, \
             and answer it",
            spec.program,
            repo.path.display()
        )
    }))
}
