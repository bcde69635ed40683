//! The verbs that set the toolkit up, check it and explain it. Onboarding, offboarding and a trial
//! are never rehearsed: they act at the live level, whatever the config says.

use std::path::Path;

use anyhow::Result;
use serde_json::json;

use crate::cli::call::{Call, no_such_verb};
use crate::cli::completions::{self, Shell};
use crate::cli::help;
use crate::cli::output::{self, Reply};
use crate::cli::table::{Style, paint};
use crate::cli::verb::{Opt, Verb, YES, flag, option};
use crate::config::example;
use crate::model::level::Level;
use crate::model::names::Named;
use crate::model::{text, time};
use crate::ops::setup::doctor::{self, Verdict};
use crate::ops::setup::onboard::{self, Approval};
use crate::ops::setup::{init, offboard, trial, unit_needs, units};
use crate::sys::env;

pub const EVERY_VERB: Opt = flag("all", "List every verb");
pub const AUTHOR: Opt = option("author", "LOGIN", "Your GitHub login; else gh is asked for it");
pub const REAPPROVE: Opt = flag("reapprove", "Approve agent settings that have changed");
pub const ADOPT: Opt = flag("adopt", "Write the proposed steps and gates into the config");
pub const TRY: Opt = option("try", "REPO", "Also run its steps and gates in a scratch worktree");
pub const OUTPUT: Opt = option("output", "FILE", "Write it to this file");
pub const OVERWRITE: Opt = flag("force", "Replace the file if it exists");
pub const INSTALL: Opt = flag("install", "Write them where systemd looks for your units");

pub fn help(call: &Call) -> Result<Reply> {
    let name = call.operands.join(" ");
    // Such as `report`, which is only the first word of several verbs.
    let is_group = Verb::offered().any(|verb| verb.name.starts_with(&format!("{name} ")));
    if is_group || call.has(EVERY_VERB) {
        return Ok(help::every_verb());
    }
    if name.is_empty() {
        return Ok(help::overview());
    }
    match Verb::named(&name) {
        Some(verb) => Ok(help::of_verb(verb)),
        None => Err(no_such_verb(&name)),
    }
}

pub fn init(call: &Call) -> Result<Reply> {
    let file = call.config_file()?;
    let author = init::init(&file, call.value(AUTHOR).map(String::from))?;
    let next = match &author {
        Some(author) => format!("robot-army onboard {author}/REPOSITORY"),
        None => "robot-army onboard PATH, for any clone. For GitHub, first set author in that file"
            .into(),
    };
    let adopt = "Add --adopt to have the steps and gates that it proposes written into the config.";
    Reply::new(
        json!({"config": file, "author": author}),
        format!("Wrote {}.\nNext: {next}\n{adopt}\n", file.display()),
    )
}

pub fn onboard(call: &Call) -> Result<Reply> {
    let ctx = call.open()?.at(Level::Live);
    let approval = Approval {
        reapprove: call.has(REAPPROVE),
        adopt: call.has(ADOPT),
        unattended: call.has(YES),
        confirm: &|question| call.confirm(question),
    };
    let (repo, offer) = onboard::onboard(&ctx, call.operand(0), &approval)?;
    let mut document = json!(call.view(&ctx).repo(repo)?);
    document["proposal"] = json!(offer);
    Reply::new(document, Reply::of(&ctx)?.text)
}

pub fn offboard(call: &Call) -> Result<Reply> {
    let ctx = call.open()?.at(Level::Live);
    offboard::offboard(&ctx, &call.operands[0], &|question| call.confirm(question))?;
    Reply::of(&ctx)
}

pub fn doctor(call: &Call) -> Result<Reply> {
    let mut checks = doctor::doctor(call.config());
    // A config or a state that cannot be opened is among those checks.
    if let Some(target) = call.value(TRY)
        && let Ok(ctx) = call.open()
    {
        let show = |name: &str| output::note(&format!("Running {name}"));
        checks.extend(trial::try_repo(&ctx.at(Level::Live), target, &show)?);
    }
    let has_failed = checks.iter().any(|check| check.verdict == Verdict::Failed);
    let text = checks.iter().map(check_line).collect();
    let reply = Reply::new(json!({"ok": !has_failed, "checks": checks}), text)?;
    Ok(reply.failing_check(has_failed))
}

fn check_line(check: &doctor::Check) -> String {
    let style = match check.verdict {
        Verdict::Ok => Style::Green,
        Verdict::Warning => Style::Yellow,
        Verdict::Failed => Style::Red,
    };
    let verdict = paint(&format!("{:8}", check.verdict), style);
    let took = check.seconds.map(|seconds| format!(", {}", time::span(Some(seconds))));
    let finding = format!("{}{}: {}", check.name, took.unwrap_or_default(), check.detail);
    let finding = text::clean(&finding).replace('\n', "\n         ");
    format!("{verdict} {finding}\n")
}

pub fn example_config(call: &Call) -> Result<Reply> {
    let Some(file) = call.value(OUTPUT) else {
        return Reply::new(json!({"config": example::full()}), example::full());
    };
    if let Some(unlogged) = init::write_example(Path::new(file), call.has(OVERWRITE))? {
        output::complain(&unlogged);
    }
    Reply::new(json!({"written": file}), format!("Wrote {file}.\n"))
}

pub fn units(call: &Call) -> Result<Reply> {
    let config = call.config()?;
    let units = units::units(&config)?;
    if !call.has(INSTALL) {
        return Reply::new(
            json!({"units": units}),
            units.iter().map(|unit| format!("# {}\n{}\n", unit.name, unit.text)).collect(),
        );
    }
    let folder = units::install(&units)?;
    let mut text = format!(
        "Wrote {} units to {}. Start either the single service or the timers:\n  systemctl --user \
         daemon-reload\n  systemctl --user enable --now robot-army.service\n  systemctl --user \
         enable --now robot-army-{{poll,dispatch,reconcile,cleanup}}.timer\n",
        units.len(),
        folder.display()
    );
    let warnings = unit_needs::unmet(&config)?;
    for warning in &warnings {
        text += &format!("{} {}\n", paint("warning", Style::Yellow), text::one_line(warning));
    }
    Reply::new(json!({"units": units, "folder": folder, "warnings": warnings}), text)
}

pub fn completions(call: &Call) -> Result<Reply> {
    let shell = match call.operand(0) {
        Some(name) => Shell::named(name)
            .ok_or_else(|| misuse!("\"{name}\" is not one of {}", Shell::choices()))?,
        None => login_shell().unwrap_or_default(),
    };
    let script = completions::script(shell);
    Reply::new(json!({"shell": shell, "script": script}), script.clone())
}

/// `None` unless `$SHELL` is one that we have completions for.
fn login_shell() -> Option<Shell> {
    let path = env::var("SHELL")?;
    Shell::named(path.rsplit('/').next()?)
}
