//! Spec Kit: whether a checkout uses it, what its prompts are told of it, and how far its work has
//! come. Nothing is ever written there.

use std::collections::BTreeMap;
use std::path::Path;

use anyhow::Result;
use serde::Serialize;
use serde_json::Value;

use crate::config::Config;
use crate::model::names::Named;
use crate::model::speckit::{self, Step};
use crate::sys::files;

/// Whether a checkout's prompts get Spec Kit's guidance, and with which instructions.
#[derive(Serialize)]
pub struct Setup {
    pub detected: bool,
    pub enabled: bool,
    /// The setting that turns the guidance off.
    pub suppressed_by: Option<String>,
    /// The setting that supplies each command's instruction. The text itself is never logged.
    pub instructions: BTreeMap<Step, String>,
    #[serde(skip)]
    pub guidance: Option<String>,
}

impl Setup {
    pub fn of(config: &Config, repo_key: &str, folder: &Path) -> Setup {
        let own = &config.of(repo_key).repo;
        let own_setting = |key: &str| format!("[repos.\"{repo_key}\"] {key}");
        let mut texts = BTreeMap::new();
        let mut instructions = BTreeMap::new();
        for &step in Step::ALL {
            let (text, setting) = match own.speckit_commands.of(step) {
                Some(text) => (Some(text), own_setting("speckit_commands")),
                None => (config.speckit.commands.of(step), "[speckit.commands]".into()),
            };
            if let Some(text) = text.filter(|text| !text.trim().is_empty()) {
                texts.insert(step, text);
                instructions.insert(step, setting);
            }
        }

        let (enabled, setting) = match own.speckit {
            Some(enabled) => (enabled, own_setting("speckit")),
            None => (config.speckit.enabled, "[speckit] enabled".into()),
        };
        let commands = commands(folder);
        let detected = commands.is_some();
        let guidance = commands.filter(|_| enabled).map(|commands| {
            let texts = Step::ALL.iter().map(|step| texts.get(step).copied());
            speckit::guidance(&commands.into_iter().zip(texts).collect::<Vec<_>>())
        });
        Setup {
            detected,
            enabled,
            suppressed_by: (!enabled).then_some(setting),
            instructions,
            guidance,
        }
    }

    pub fn word(&self) -> &'static str {
        match (self.detected, self.enabled) {
            (false, _) => "no",
            (true, false) => "off",
            (true, true) => "yes",
        }
    }
}

/// Each step's command, if the checkout has the template and all four.
fn commands(folder: &Path) -> Option<Vec<String>> {
    if !folder.join(".specify/templates/spec-template.md").is_file() {
        return None;
    }
    let command = |step: &Step| {
        if folder.join(format!(".claude/skills/speckit-{step}/SKILL.md")).is_file() {
            Some(format!("/speckit-{step}"))
        } else if folder.join(format!(".claude/commands/speckit.{step}.md")).is_file() {
            Some(format!("/speckit.{step}"))
        } else {
            None
        }
    };
    Step::ALL.iter().map(command).collect()
}

pub fn is_used_in(folder: &Path) -> bool {
    commands(folder).is_some()
}

names! {
    /// How new features are numbered.
    Numbering {
        /// The next free number, which agents that work at once would all pick.
        Scanned = "scanned",
        Timestamp = "timestamp",
        /// The file that says cannot be understood.
        Unknown = "unknown",
    }
}

/// `None` if the checkout does not use Spec Kit.
pub fn numbering(folder: &Path) -> Result<Option<Numbering>> {
    if !is_used_in(folder) {
        return Ok(None);
    }
    let options = files::read_inside(folder, ".specify/init-options.json")?.unwrap_or("{}".into());
    Ok(Some(match serde_json::from_str::<Value>(options.trim_start_matches('\u{feff}')) {
        Ok(options) if options["feature_numbering"] == "timestamp" => Numbering::Timestamp,
        Ok(_) => Numbering::Scanned,
        Err(_) => Numbering::Unknown,
    }))
}

/// The names of the folders under `specs`.
pub fn features(folder: &Path) -> Result<Vec<String>> {
    let paths = files::list(&folder.join("specs"))?;
    Ok(paths.iter().filter(|path| path.is_dir()).map(|path| files::name(path).into()).collect())
}

/// The furthest step that any feature outside `baseline` has reached, and that feature.
pub fn reached(folder: &Path, baseline: &[String]) -> Result<Option<(Step, String)>> {
    let mut furthest = None;
    for feature in features(folder)?.into_iter().filter(|feature| !baseline.contains(feature)) {
        if let Some(step) = step_of(folder, &feature)? {
            furthest = furthest.max(Some((step, feature)));
        }
    }
    Ok(furthest)
}

fn step_of(folder: &Path, feature: &str) -> Result<Option<Step>> {
    let tasks = files::read_inside(folder, &format!("specs/{feature}/tasks.md"))?;
    if tasks.is_some_and(|tasks| tasks.to_lowercase().lines().any(is_ticked)) {
        return Ok(Some(Step::Implement));
    }
    let written = [("tasks.md", Step::Tasks), ("plan.md", Step::Plan), ("spec.md", Step::Specify)];
    let is_there = |file: &str| folder.join("specs").join(feature).join(file).is_file();
    Ok(written.into_iter().find(|(file, _)| is_there(file)).map(|(_, step)| step))
}

fn is_ticked(line: &str) -> bool {
    let after_bullet = line.trim_start().strip_prefix(['-', '*', '+']);
    after_bullet.is_some_and(|rest| rest.trim_start().starts_with("[x]"))
}
