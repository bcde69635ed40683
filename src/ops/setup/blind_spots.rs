//! Settings that work, but guard less than they seem to. Each function gives `doctor`'s advice.

use std::collections::BTreeMap;

use anyhow::Result;

use crate::config::{AgentSpec, Config, Settings};
use crate::model::build::Mode;
use crate::model::item::{Item, State};
use crate::model::repo::Repo;
use crate::model::text;
use crate::ops::Ctx;
use crate::ports::agent::{self, Metering};
use crate::schedule::mode_of;

/// Those that are unattended by their settings, or have an open item that is.
pub fn unattended<'a>(ctx: &Ctx, repos: &'a [Repo]) -> Result<Vec<&'a Repo>> {
    let mut items: Vec<Item> = ctx.store.items(&State::unfinished())?;
    items.retain(|item| {
        mode_of(item, item.build.run.is_some(), Mode::Interactive) == Mode::Unattended
    });
    let is_unattended = |repo: &&Repo| {
        ctx.config.of(&repo.key).worker.mode == Mode::Unattended
            || items.iter().any(|item| item.repo_key == repo.key)
    };
    Ok(repos.iter().filter(is_unattended).collect())
}

pub fn no_gate(config: &Config, repo: &Repo) -> Option<String> {
    config.of(&repo.key).build.gates.is_empty().then(|| {
        format!(
            "it has unattended work, and nothing tests that; set gates under [build], or let \
             `robot-army onboard {} --adopt` look for some",
            text::command_line(&[&repo.key])
        )
    })
}

/// A copy is no better than a link: its scripts and its editable install name the clone's paths.
pub fn shared_virtualenvs(config: &Config, repo: &Repo) -> Vec<String> {
    let brought = config.post_create(&repo.key).iter().filter_map(|step| step.action.brings());
    let virtualenvs = brought.filter(|path| repo.path.join(path).join("pyvenv.cfg").exists());
    let advice = |path| {
        format!(
            "post_create brings the virtualenv {path} from your clone. An editable install there \
             imports your checkout, so gates can pass on broken work; make one in each worktree \
             with a run step, such as `uv sync`"
        )
    };
    virtualenvs.map(advice).collect()
}

/// One for each agent that works under a budget, and whose cost that cannot count.
pub fn uncounted_agents(config: &Config) -> Vec<String> {
    let mut advice = BTreeMap::new();
    for settings in config.all_settings().filter(|settings| has_budget(settings)) {
        for name in unattended_agents(config, settings) {
            advice.insert(name, why_uncounted(&config.agent(name, settings)));
        }
    }
    advice.into_values().flatten().collect()
}

fn has_budget(settings: &Settings) -> bool {
    settings.build.daily_budget_usd.is_some() || settings.build.item_budget_usd.is_some()
}

/// A role that lists nobody falls to the worker's agent.
fn unattended_agents<'a>(config: &'a Config, settings: &'a Settings) -> Vec<&'a String> {
    let roles = [&config.roles.build, &config.roles.review, &config.roles.design];
    let mut names: Vec<&String> = roles.into_iter().flatten().collect();
    if roles.iter().any(|listed| listed.is_empty()) {
        names.push(&settings.worker.agent);
    }
    names
}

fn why_uncounted(spec: &AgentSpec) -> Option<String> {
    let name = &spec.name;
    match agent::kind_of(spec).metering() {
        Metering::Dollars => None,
        Metering::Tokens if spec.section.prices.is_some() => None,
        Metering::Tokens => Some(format!(
            "{name} reports tokens but no cost, so no budget counts its work; set prices under \
             [agents.{name}]"
        )),
        Metering::Nothing => Some(format!(
            "{name} reports neither cost nor tokens, so no budget counts its work; limit it with \
             `robot-army go --max-cycles N` or `--for D`"
        )),
    }
}
