//! Checking everything that a dispatch depends on, and saying how to mend what fails. One check
//! that fails hides no other that can still be made.

use std::collections::BTreeSet;
use std::process::Command;
use std::time::Duration;

use anyhow::{Result, anyhow, bail};
use serde::Serialize;

use super::{backlog, blind_spots, inspect, sandbox, unit_needs, units};
use crate::audit::Component;
use crate::config::Config;
use crate::model::follow::Comments;
use crate::model::repo::Repo;
use crate::model::text;
use crate::model::time::Time;
use crate::model::trouble::Trouble;
use crate::ops::Ctx;
use crate::ops::integrity::clones;
use crate::ops::lifecycle::comments;
use crate::ops::trouble;
use crate::ports::forge::{self, Account};
use crate::ports::{agent, host};
use crate::store;
use crate::sys::env;
use crate::sys::job::Job;

const OLDEST_GIT: [u32; 2] = [2, 31];

names! { Verdict { Ok = "ok", Warning = "warning", Failed = "failed" } }

#[derive(Serialize)]
pub struct Check {
    pub name: String,
    pub verdict: Verdict,
    pub detail: String,
    /// How long a step or a gate took.
    pub seconds: Option<f64>,
}

impl Check {
    fn new(name: impl Into<String>, verdict: Verdict, detail: String) -> Check {
        Check { name: name.into(), verdict, detail, seconds: None }
    }

    pub(super) fn of(name: impl Into<String>, result: Result<String>) -> Check {
        match result {
            Ok(detail) => Check::new(name, Verdict::Ok, detail),
            Err(error) => Check::new(name, Verdict::Failed, format!("{error:#}")),
        }
    }

    pub(super) fn warning(name: &str, detail: impl Into<String>) -> Check {
        Check::new(name, Verdict::Warning, detail.into())
    }
}

pub fn doctor(config: Result<Config>) -> Vec<Check> {
    let [major, minor] = OLDEST_GIT;
    let git =
        git_version().map_err(|error| anyhow!("{error:#}; install git {major}.{minor} or later"));
    let mut checks = vec![Check::of("git", git)];
    let config = match config {
        Ok(config) => config,
        Err(error) => {
            checks.push(Check::of("config", Err(error)));
            return checks;
        }
    };
    checks.push(Check::of("config", Ok(config.file.display().to_string())));
    let (ctx, repos) = match open_state(config) {
        Ok(opened) => opened,
        Err(error) => {
            checks.push(Check::of("state", Err(store::with_advice(error))));
            return checks;
        }
    };
    checks.push(Check::of("state", Ok(ctx.config.state.0.display().to_string())));
    match check_troubles(&ctx) {
        Ok(found) => checks.extend(found),
        Err(error) => checks.push(Check::of("troubles", Err(error))),
    }
    checks.extend(check_services(&ctx));
    checks.extend(check_channels(&ctx));
    checks.extend(check_programs(&ctx));
    match check_units(&ctx.config) {
        Ok(found) => checks.extend(found),
        Err(error) => checks.push(Check::of("systemd", Err(error))),
    }
    checks.extend(check_repos(&ctx, &repos));
    match check_blind_spots(&ctx, &repos) {
        Ok(found) => checks.extend(found),
        Err(error) => checks.push(Check::of("items", Err(error))),
    }
    match check_comments(&ctx, &repos) {
        Ok(found) => checks.extend(found),
        Err(error) => checks.push(Check::of("comments", Err(error))),
    }
    for check in &mut checks {
        check.detail = ctx.log.scrub(&check.detail);
    }
    checks
}

fn open_state(config: Config) -> Result<(Ctx, Vec<Repo>)> {
    let ctx = Ctx::open(config, Component::Cli, None)?;
    ctx.store.check_integrity()?;
    let repos = ctx.store.repos()?;
    Ok((ctx, repos))
}

fn git_version() -> Result<String> {
    let mut command = Command::new("git");
    command.arg("--version");
    let output = Job::new(command, Duration::from_secs(20)).output()?.checked("git")?;
    let line = text::one_line(output.text().lines().next().unwrap_or_default());
    let number: Vec<u32> =
        line.split([' ', '.']).filter_map(|part| part.parse().ok()).take(2).collect();
    if number[..] < OLDEST_GIT[..] {
        bail!("{line} is too old");
    }
    Ok(line)
}

fn check_troubles(ctx: &Ctx) -> Result<Vec<Check>> {
    let check = |trouble: &Trouble| {
        let verdict = if trouble.cause.needs_person() { Verdict::Failed } else { Verdict::Warning };
        let name = format!("trouble {}", trouble.subject.name);
        Check::new(name, verdict, trouble.described(Time::now()))
    };
    let mut checks: Vec<Check> = trouble::known(ctx)?.iter().map(check).collect();
    if let Some(pause) = ctx.store.pause()? {
        let detail = format!("it is paused: {}. `robot-army unpause` lifts that", pause.reason);
        checks.push(Check::warning("dispatch", detail));
    }
    Ok(checks)
}

fn check_services(ctx: &Ctx) -> Vec<Check> {
    let mut checks = Vec::new();
    for account in forge::accounts(&ctx.config) {
        let name = if account.name.is_usual() {
            "token".into()
        } else {
            format!("token {}", account.name)
        };
        checks.push(Check::of(name, check_token(ctx, &account)));
    }
    if ctx.config.trello.is_some() {
        checks.push(Check::of("trello", check_trello(ctx)));
    }
    checks
}

fn check_token(ctx: &Ctx, account: &Account) -> Result<String> {
    Ok(format!("accepted by {} for {}", account.title(), ctx.ports.forge(account.name)?.viewer()?))
}

fn check_trello(ctx: &Ctx) -> Result<String> {
    let trello = ctx.ports.trello()?;
    let failed = trello.board()?.failed_checks(trello.settings);
    if !failed.is_empty() {
        bail!(failed.join("; "));
    }
    Ok("the board is private, and has the label and the lists".into())
}

fn check_channels(ctx: &Ctx) -> Vec<Check> {
    let channels = ctx.ports.channels();
    let has_events = !ctx.config.notifications.events.is_empty();
    if channels.is_empty() && has_events {
        let advice = "the events go nowhere; set [health] webhook_url, [ntfy] or [pushover]";
        return vec![Check::warning("notifications", advice)];
    }
    let mut checks = Vec::new();
    for channel in channels {
        if let Err(error) = ctx.ports.check_secrets(channel) {
            checks.push(Check::of(channel.to_string(), Err(error)));
        } else if !has_events {
            let advice = "it gets no events, so only `health --notify` sends there; set events \
                          under [notifications], as in [\"failure\", \"needs_input\"]";
            checks.push(Check::warning(&channel.to_string(), advice));
        }
    }
    checks
}

fn check_comments(ctx: &Ctx, repos: &[Repo]) -> Result<Option<Check>> {
    let mut quiet = Vec::new();
    for repo in repos.iter().filter(|repo| repo.has_forge()) {
        let is_unset = ctx.config.of(&repo.key).follow_up.comments.is_none();
        if is_unset && comments::policy(ctx, &repo.key)? == Comments::Start {
            quiet.push(repo.key.clone());
        }
    }
    let advice = format!(
        "agents' questions, plans and reports are not posted on the issues of {}, which 0.1.0 \
         onboarded; set comments = \"all\" under [follow_up], or \"start\" to keep it so",
        text::some_of(&quiet)
    );
    Ok((!quiet.is_empty()).then(|| Check::warning("comments", advice)))
}

fn check_programs(ctx: &Ctx) -> Vec<Check> {
    let mut checks = Vec::new();
    let hosts: BTreeSet<&String> =
        ctx.config.all_settings().map(|settings| &settings.worker.host).collect();
    for name in hosts {
        checks.push(Check::of(format!("host {name}"), check_host(name)));
    }
    for spec in ctx.config.all_agents() {
        checks.push(Check::of(
            format!("agent {}", spec.name),
            ctx.ports.spawner().agent_version(&spec),
        ));
    }
    checks
}

fn check_units(config: &Config) -> Result<Vec<Check>> {
    if !units::are_in_use()? {
        return Ok(Vec::new());
    }
    let unmet = unit_needs::unmet(config)?;
    if unmet.is_empty() {
        let detail = "lingering is on, and the units have this shell's keys and settings";
        return Ok(vec![Check::of("systemd", Ok(detail.into()))]);
    }
    Ok(unmet.into_iter().map(|advice| Check::warning("systemd", advice)).collect())
}

fn check_host(name: &str) -> Result<String> {
    if let Some(lack) = host::lack(name)? {
        bail!(lack);
    }
    let program = host::named(name)?.program().and_then(env::which);
    Ok(program.map_or("needs no program".into(), |path| path.display().to_string()))
}

fn check_backlog(ctx: &Ctx, repo: &Repo) -> Vec<Check> {
    let name = format!("backlog {}", repo.key);
    let commit = inspect::base_revision(ctx, repo);
    match commit.and_then(|commit| backlog::as_it_stands(ctx, repo, &commit)) {
        Err(error) => vec![Check::of(name, Err(error))],
        Ok(survey) if survey.problems.is_empty() => {
            Vec::from_iter(survey.summary.map(|summary| Check::of(name, Ok(summary))))
        }
        Ok(survey) => survey.problems.iter().map(|it| Check::warning(&name, it)).collect(),
    }
}

fn check_repos(ctx: &Ctx, repos: &[Repo]) -> Vec<Check> {
    if repos.is_empty() {
        let advice =
            "none is onboarded; run `robot-army onboard owner/name`, or give it a clone's path";
        return vec![Check::warning("repositories", advice)];
    }
    let mut checks = Vec::new();
    for repo in repos {
        let clone = Check::of(&repo.key, check_clone(ctx, repo));
        // Git is not run in a clone that is in doubt.
        let is_usable = clone.verdict == Verdict::Ok;
        checks.push(clone);
        if is_usable {
            checks.extend(check_backlog(ctx, repo));
        }
        match missing_trust(ctx, repo) {
            Ok(None) => {}
            Ok(Some(advice)) => checks.push(Check::warning(&repo.key, advice)),
            Err(error) => checks.push(Check::warning(&repo.key, format!("{error:#}"))),
        }
    }
    checks
}

fn check_blind_spots(ctx: &Ctx, repos: &[Repo]) -> Result<Vec<Check>> {
    let mut checks = Vec::new();
    for repo in repos {
        for advice in blind_spots::shared_virtualenvs(&ctx.config, repo) {
            checks.push(Check::warning(&repo.key, advice));
        }
    }
    for advice in blind_spots::uncounted_agents(&ctx.config) {
        checks.push(Check::warning("budget", advice));
    }
    let unattended = blind_spots::unattended(ctx, repos)?;
    for repo in &unattended {
        if let Some(advice) = blind_spots::no_gate(&ctx.config, repo) {
            checks.push(Check::warning(&repo.key, advice));
        }
    }
    checks.extend(sandbox::checks(ctx, repos, &unattended));
    Ok(checks)
}

fn check_clone(ctx: &Ctx, repo: &Repo) -> Result<String> {
    if let Some(problem) = clones::problem(ctx, repo)? {
        bail!(problem.message);
    }
    let git = ctx.ports.git(repo);
    let base = ctx.config.base(repo).0;
    git.fetch_quietly(base).map_err(|error| {
        anyhow!("{error:#}; `git fetch` must work there without asking for anything")
    })?;
    let changed = repo.changed_settings(&git.fingerprint(&git.base_commit(base)?)?);
    if !changed.is_empty() {
        bail!(
            "its agent settings have changed ({}); read them, then run `robot-army onboard \
             --reapprove {}`",
            text::some_of(&changed),
            repo.key
        );
    }
    Ok(format!("{}, from {base}", repo.path.display()))
}

/// Advice, if the repository's agent would stop to ask whether to trust it. We never answer for the
/// user.
pub fn missing_trust(ctx: &Ctx, repo: &Repo) -> Result<Option<String>> {
    let settings = ctx.config.of(&repo.key);
    let spec = ctx.config.agent(&settings.worker.agent, settings);
    // In the strict sandbox, its private settings trust the clone.
    if ctx.ports.spawner().is_strict(&repo.key)
        || agent::named(&spec.kind)?.trusts(&repo.path)? != Some(false)
    {
        return Ok(None);
    }
    Ok(Some(format!(
        "{0} does not trust {1} yet, and would wait at that question; run `{0}` there once, and \
         answer it",
        spec.program,
        repo.path.display()
    )))
}
