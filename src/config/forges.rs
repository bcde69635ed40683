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

impl Forge {
    /// Empty if only a file holds its token.
    pub fn token_variable(&self) -> &str {
        self.token_env.as_ref().map_or("", |name| name.as_str())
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

#[cfg(test)]
mod tests {
    use super::*;
    use crate::config::Choices;

    fn parse(text: &str) -> anyhow::Result<Config> {
        let choices = Choices {
            agents: vec!["claude"],
            commands: Vec::new(),
            forges: vec!["gitea"],
            hosts: vec!["tmux"],
        };
        Config::parse(text, "/config.toml".into(), &choices)
    }

    #[test]
    fn every_forge_has_a_site_and_a_token_to_protect() {
        let config = parse(
            "github.author = 'me'
             [forges.home]
             kind = 'gitea'
             url = 'https://h.org/git/'
             author = 'me'
             token_env = 'PAT'
             token_file = '/pat'",
        )
        .unwrap();
        let sites: Vec<String> = config.sites().0.into_iter().map(|(_, url)| url).collect();
        assert_eq!(sites, ["https://github.com", "https://h.org/git"]);
        assert_eq!(Vec::from_iter(config.forge_token_variables()), ["GITHUB_TOKEN", "PAT"]);
        assert_eq!(config.secret_files(), [std::path::Path::new("/pat")]);
    }

    #[test]
    fn all_that_is_wrong_with_a_forge_is_told_and_no_secret_is_quoted() {
        let token = "a1".repeat(20);
        let text = format!(
            "[forges.local]
             kind = 'other'
             url = 'https://me:password@h.org'
             [forges.home]
             token_env = '{token}'"
        );
        let problems = parse(&text).err().unwrap().to_string();
        for expected in [
            "forges.local: must be named",
            "forges.local: needs token_env or token_file",
            "forges.local.kind: \"other\" is not one of gitea",
            "forges.local.url: must have no login",
            "forges.home.author: is required",
            "forges.home.token_env: a token must not",
        ] {
            assert!(problems.contains(expected), "{expected} in {problems}");
        }
        assert!(!problems.contains(&token) && !problems.contains("password"));
    }
}
