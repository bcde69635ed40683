//! Reading Spec Kit's files in a checkout. Nothing is ever written there.

use std::path::Path;

use anyhow::Result;
use serde_json::Value;

use crate::model::names::Named;
use crate::model::speckit::Step;
use crate::sys::files;

/// Each step's command, if the checkout has the template and all four.
pub fn commands(folder: &Path) -> Option<Vec<String>> {
    let command = |step: &Step| {
        let forms = [
            (format!(".claude/skills/speckit-{step}/SKILL.md"), '-'),
            (format!(".claude/commands/speckit.{step}.md"), '.'),
        ];
        forms
            .into_iter()
            .find(|(path, _)| folder.join(path).is_file())
            .map(|(_, joint)| format!("/speckit{joint}{step}"))
    };
    folder
        .join(".specify/templates/spec-template.md")
        .is_file()
        .then(|| Step::ALL.iter().map(command).collect())?
}

/// `timestamp`, `scanned`, or `unknown` where the file cannot be understood.
pub fn numbering(folder: &Path) -> Result<&'static str> {
    let options = files::read_inside(folder, ".specify/init-options.json")?.unwrap_or("{}".into());
    Ok(match serde_json::from_str::<Value>(options.trim_start_matches('\u{feff}')) {
        Ok(options) if options["feature_numbering"] == "timestamp" => "timestamp",
        Ok(_) => "scanned",
        Err(_) => "unknown",
    })
}

pub fn features(folder: &Path) -> Result<Vec<String>> {
    Ok(files::list(&folder.join("specs"))?
        .iter()
        .filter(|path| path.is_dir())
        .map(|path| files::name(path).into())
        .collect())
}

/// The furthest step that any feature outside `baseline` has reached, and that feature.
pub fn reached(folder: &Path, baseline: &[String]) -> Result<Option<(Step, String)>> {
    let mut furthest = None;
    for feature in features(folder)?.into_iter().filter(|feature| !baseline.contains(feature)) {
        let tasks = files::read_inside(folder, &format!("specs/{feature}/tasks.md"))?
            .unwrap_or_default()
            .to_lowercase();
        let is_begun = tasks.lines().any(|line| {
            line.trim_start()
                .strip_prefix(['-', '*', '+'])
                .is_some_and(|rest| rest.trim_start().starts_with("[x]"))
        });
        let written =
            [("tasks.md", Step::Tasks), ("plan.md", Step::Plan), ("spec.md", Step::Specify)];
        let step = written
            .into_iter()
            .find(|(file, _)| folder.join("specs").join(&feature).join(file).is_file())
            .map(|(_, step)| step);
        furthest =
            furthest.max(is_begun.then_some(Step::Implement).or(step).map(|step| (step, feature)));
    }
    Ok(furthest)
}
