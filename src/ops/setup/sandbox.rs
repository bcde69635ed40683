//! What `doctor` says of the sandbox. The strict one is tried as an item would use it.

use std::collections::BTreeSet;

use super::doctor::Check;
use crate::config::values::SandboxLevel;
use crate::model::repo::Repo;
use crate::model::text;
use crate::ops::Ctx;
use crate::ops::workspace::trial;
use crate::ports::agent;
use crate::ports::spawn::strict;

const NAME: &str = "sandbox";

/// `unattended` are those of `repos` in which agents work with nobody there.
pub fn checks(ctx: &Ctx, repos: &[Repo], unattended: &[&Repo]) -> Vec<Check> {
    let spawner = ctx.ports.spawner();
    let mut checks = Vec::new();
    if ctx.config.all_settings().any(|settings| settings.worker.sandbox == SandboxLevel::Strict) {
        checks.extend(try_strict(ctx, repos));
    }
    let mut others = unattended.to_vec();
    others.retain(|repo| !spawner.is_strict(&repo.key));
    let lacks_bubblewrap = |repo: &&Repo| {
        ctx.config.of(&repo.key).worker.sandbox == SandboxLevel::Checkout
            && !spawner.is_sandboxed(&repo.key)
    };
    if others.iter().any(lacks_bubblewrap) {
        let advice = "it is missing or may not run, so agents can write to your checkouts; \
                      install bubblewrap";
        checks.push(Check::warning("bubblewrap", advice));
    } else if !others.is_empty() {
        checks.push(recommend_strict(&others));
    }
    checks
}

fn recommend_strict(repos: &[&Repo]) -> Check {
    let keys: Vec<String> = repos.iter().map(|repo| repo.key.clone()).collect();
    let advice = format!(
        "unattended agents in {} can read your files and reach any host; we recommend sandbox = \
         \"strict\" under [worker]",
        text::some_of(&keys)
    );
    match strict::lack() {
        None => Check::warning(NAME, advice),
        Some(problem) => Check::warning(NAME, format!("{advice}, but {problem}")),
    }
}

fn try_strict(ctx: &Ctx, repos: &[Repo]) -> Vec<Check> {
    if let Some(problem) = strict::lack() {
        let remedy = problem.cause.remedy();
        return vec![Check::of(NAME, Err(anyhow::anyhow!("{problem}. {remedy}")))];
    }
    let mut checks = Vec::new();
    let shared = ctx.config.sandbox.read.iter().chain(&ctx.config.sandbox.write);
    for path in shared {
        let doubt = match path.canonicalize() {
            Err(_) => "cannot be found, so it is left out",
            Ok(real) if repos.iter().any(|repo| repo.path == real) => {
                "is your clone, so agents have your checkout, with its uncommitted files"
            }
            Ok(_) => continue,
        };
        checks.push(Check::warning(NAME, format!("{} of [sandbox] {doubt}", path.display())));
    }
    let specs = ctx.config.all_agents();
    let advice: BTreeSet<_> =
        specs.iter().filter_map(|it| agent::kind_of(it).expiring_login()).collect();
    checks.extend(advice.into_iter().map(|advice| Check::warning(NAME, advice)));

    let is_fit = |repo: &&Repo| ctx.ports.spawner().is_strict(&repo.key) && repo.path.exists();
    checks.push(match repos.iter().find(is_fit) {
        Some(repo) => {
            let detail = format!("strict works in {}: git and the agents run inside", repo.key);
            Check::of(NAME, trial::try_sandbox(ctx, repo, &specs).map(|()| detail))
        }
        None => Check::warning(NAME, "bubblewrap works; onboard a repository to have strict tried"),
    });
    checks
}
