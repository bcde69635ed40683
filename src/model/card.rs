//! A Trello card on its way to being an issue, and which repository it names.

use super::backoff::Backoff;
use super::level::Level;
use super::repo::{Repo, owner_and_name};
use super::time::Time;

names! {
    CardState {
        NeedsInfo = "needs_info",
        Creating = "creating",
        Linked = "linked",
        Dropped = "dropped",
    }
}

#[derive(Clone, Debug, Default, PartialEq, serde::Serialize)]
pub struct Card {
    #[serde(skip)]
    pub id: Option<i64>,
    #[serde(skip)]
    pub level: Level,
    pub card_id: String,
    pub title: String,
    pub url: String,
    pub state: CardState,
    pub reason: Option<String>,
    /// A digest of its text when that was last judged.
    #[serde(skip)]
    pub wording: String,
    pub repo_key: Option<String>,
    pub issue_number: Option<u32>,
    pub issue_url: Option<String>,
    pub issue_closed: bool,
    /// The list that we last moved it to.
    #[serde(skip)]
    pub placed_in: Option<String>,
    #[serde(skip)]
    pub backoff: Backoff,
    pub seen_at: Time,
}

const DECLARATION: &str = "robot-army:";
const LINK_COMMENT: &str = "robot-army filed this card as ";

pub fn link_comment(issue_url: &str) -> String {
    format!("{LINK_COMMENT}{issue_url}")
}

/// The repository, number and URL in a comment that `link_comment` wrote.
pub fn read_link_comment(comment: &str) -> Option<(String, u32, String)> {
    let url = comment.strip_prefix(LINK_COMMENT)?.trim();
    let [number, "issues", name, owner] = url.rsplit('/').take(4).collect::<Vec<_>>()[..] else {
        return None;
    };
    Some((format!("{owner}/{name}"), number.parse().ok()?, url.into()))
}

names! {
    /// What the repositories that a card names were taken from.
    Basis {
        /// Its `robot-army:` lines.
        Declaration = "declaration",
        /// All of its text.
        Scan = "scan",
        /// Nothing, since no repository is onboarded.
        Onboarding = "onboarding",
    }
}

/// The repositories that a card names.
pub struct Resolution {
    pub candidates: Vec<String>,
    pub source: Basis,
}

impl Resolution {
    /// `home` is what `~` stands for in a path.
    pub fn of(text: &str, repos: &[&Repo], home: &str) -> Resolution {
        let text = text.to_lowercase().replace("\\_", "_").replace("\\-", "-");
        let declared: Vec<&str> = text
            .lines()
            .filter_map(|line| {
                line.trim_start_matches([' ', '-', '*', '`', '>']).strip_prefix(DECLARATION)
            })
            .collect();
        let source = if repos.is_empty() {
            Basis::Onboarding
        } else if declared.is_empty() {
            Basis::Scan
        } else {
            Basis::Declaration
        };
        let text = if declared.is_empty() { text.clone() } else { declared.join(" ") };
        let named_by = |names: &dyn Fn(&Repo) -> Vec<String>| -> Vec<String> {
            repos
                .iter()
                .filter(|repo| names(repo).iter().any(|name| mentions(&text, &name.to_lowercase())))
                .map(|repo| repo.key.clone())
                .collect()
        };
        let mut candidates = named_by(&|repo| {
            let path = repo.path.display().to_string();
            let in_home = path.strip_prefix(home).map(|rest| format!("~{rest}"));
            [repo.key.clone(), path].into_iter().chain(in_home).collect()
        });
        if candidates.is_empty() {
            // A name without its owner counts only as a word of its own.
            let words: Vec<&str> = text
                .split(|c: char| !is_name_character(c) && !"/.".contains(c))
                .map(|word| word.trim_end_matches('.'))
                .collect();
            candidates = repos
                .iter()
                .filter(|repo| words.contains(&owner_and_name(&repo.key).1.to_lowercase().as_str()))
                .map(|repo| repo.key.clone())
                .collect();
        }
        Resolution { candidates, source }
    }

    /// The one repository, or what the card's author should add.
    pub fn repo_key(&self) -> Result<&str, String> {
        let problem = match (&self.candidates[..], self.source) {
            ([only], _) => return Ok(only),
            (_, Basis::Onboarding) => "no GitHub repository is onboarded yet".into(),
            ([], Basis::Declaration) => "the repository that it declares is not onboarded".into(),
            ([], _) => "it names no onboarded repository".into(),
            (several, _) => format!("it names several repositories ({})", several.join(", ")),
        };
        Err(format!(
            "{problem}. Add one line to its description that reads `{DECLARATION} owner/name`"
        ))
    }
}

fn is_name_character(c: char) -> bool {
    c.is_alphanumeric() || "-_".contains(c)
}

/// Whether the text holds this name whole, and not as part of a longer one.
fn mentions(text: &str, name: &str) -> bool {
    text.match_indices(name).any(|(at, _)| {
        let after = &text[at + name.len()..];
        let after = after.strip_prefix(".git").unwrap_or(after);
        !text[..at].ends_with(is_name_character)
            && !after.strip_prefix('.').unwrap_or(after).starts_with(is_name_character)
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_card_names_exactly_one_repository() {
        let repo = |name: &str| Repo {
            key: format!("acme/{name}"),
            path: format!("/home/me/src/{name}-clone").into(),
            ..Repo::default()
        };
        let (shop, two) = (repo("shop"), repo("shop.js"));
        for (text, expected) in [
            ("See Acme/Shop.", Some("acme/shop")),
            ("[x](https://github.com/acme/shop.js/issues/3)", Some("acme/shop.js")),
            ("git@github.com:acme/shop.git", Some("acme/shop")),
            ("in ~/src/shop-clone/README", Some("acme/shop")),
            ("shop: add a cart", Some("acme/shop")),
            ("like acme/shop\nRobot-Army: acme/shop.js", Some("acme/shop.js")),
            ("like acme/shop\nrobot-army: acme/gone", None),
            ("acme/shop and acme/shop.js", None),
            ("acme/shopping, notacme/shop, workshop", None),
        ] {
            assert_eq!(
                Resolution::of(text, &[&shop, &two], "/home/me").repo_key().ok(),
                expected,
                "{text}"
            );
        }
    }
}
