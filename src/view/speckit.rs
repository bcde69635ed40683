//! Whether a checkout's prompts get Spec Kit's guidance, and with which instructions.

use std::collections::BTreeMap;
use std::path::Path;

use serde::Serialize;

use super::View;
use crate::model::names::Named;
use crate::model::speckit::{self, Step};
use crate::ports;

#[derive(Serialize)]
pub struct SpecKitView {
    pub detected: bool,
    pub enabled: bool,
    /// The setting that turns the guidance off.
    pub suppressed_by: Option<String>,
    /// The setting that supplies each command's instruction. The text itself is never logged.
    pub instructions: BTreeMap<Step, String>,
    #[serde(skip)]
    pub guidance: Option<String>,
}

impl SpecKitView {
    pub fn word(&self) -> &'static str {
        match (self.detected, self.enabled) {
            (false, _) => "no",
            (true, false) => "off",
            (true, true) => "yes",
        }
    }
}

impl View<'_> {
    pub fn speckit(&self, repo_key: &str, folder: &Path) -> SpecKitView {
        let own = &self.config.of(repo_key).repo;
        let general = &self.config.speckit;
        let setting = |key: &str| format!("[repos.\"{repo_key}\"] {key}");
        let instruction = |step: Step| {
            let own = own.speckit_commands.of(step).map(|text| (text, setting("speckit_commands")));
            own.or(general.commands.of(step).map(|text| (text, "[speckit.commands]".into())))
                .filter(|(text, _)| !text.trim().is_empty())
        };
        let commands = ports::speckit::commands(folder);
        let enabled = own.speckit.unwrap_or(general.enabled);
        let with_instructions = |commands: Vec<String>| {
            speckit::guidance(
                &commands
                    .into_iter()
                    .zip(Step::ALL)
                    .map(|(command, &step)| (command, instruction(step).map(|(text, _)| text)))
                    .collect::<Vec<_>>(),
            )
        };
        SpecKitView {
            detected: commands.is_some(),
            enabled,
            suppressed_by: (!enabled)
                .then(|| own.speckit.map_or("[speckit] enabled".into(), |_| setting("speckit"))),
            instructions: Step::ALL
                .iter()
                .filter_map(|&step| Some((step, instruction(step)?.1)))
                .collect(),
            guidance: commands.filter(|_| enabled).map(with_instructions),
        }
    }
}
