//! The config's forges. `[github]` is read into the same shape as those under `[forges]`, so that
//! no other code has two kinds of section to handle.

use super::Config;
use super::schema::{Forge, GitHub};
use super::values::SiteUrl;
use crate::model::repo::{ForgeName, Sites};

impl Config {
    pub fn sites(&self) -> Sites {
        Sites(self.forges.iter().map(|(name, forge)| (name.clone(), forge.url.0.clone())).collect())
    }

    /// The variables that hold the forges' tokens.
    pub fn forge_token_variables(&self) -> impl Iterator<Item = &str> {
        self.forges.values().filter_map(|forge| Some(forge.token_env.as_ref()?.as_str()))
    }

    /// The header of a forge's section, without its brackets.
    pub fn section_of(forge: &ForgeName) -> String {
        if forge.is_usual() { forge.to_string() } else { format!("forges.{forge}") }
    }
}

impl From<GitHub> for Forge {
    fn from(section: GitHub) -> Forge {
        let (scheme, rest) = section.api_base.split_once("//").unwrap_or_default();
        let host = rest.split('/').next().unwrap_or_default().trim_start_matches("api.");
        Forge {
            kind: "github".into(),
            url: SiteUrl(format!("{scheme}//{host}")),
            author: section.author,
            label: section.label,
            token_env: Some(section.token_env),
            token_file: section.token_file,
            api_base: Some(section.api_base),
            include_owned: section.include_owned,
            extra_repos: section.extra_repos,
            timeout_seconds: section.timeout_seconds,
            max_retries: section.max_retries,
        }
    }
}
