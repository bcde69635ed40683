//! A Trello card on its way to being an issue, and which repository it names.

use super::backoff::Backoff;
use super::level::Level;
use super::repo::{ForgeName, Repo, Sites, full_name, owner_and_name};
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
pub fn read_link_comment(comment: &str, sites: &Sites) -> Option<(String, u32, String)> {
    let url = comment.strip_prefix(LINK_COMMENT)?.trim();
    let [number, "issues", name, owner] = url.rsplit('/').take(4).collect::<Vec<_>>()[..] else {
        return None;
    };
    let forge = sites.locate(url).map_or(ForgeName::usual(), |(forge, _)| forge.clone());
    Some((forge.key(&format!("{owner}/{name}")), number.parse().ok()?, url.into()))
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
    pub fn of(text: &str, repos: &[&Repo], home: &str, sites: &Sites) -> Resolution {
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
        let text = with_urls_as_keys(text, sites);
        let named_by = |names: &dyn Fn(&Repo) -> Vec<String>| -> Vec<String> {
            let is_named = |name: &String| mentions(&text, &name.to_lowercase(), sites);
            let named = repos.iter().filter(|repo| names(repo).iter().any(is_named));
            named.map(|repo| repo.key.clone()).collect()
        };
        let mut candidates = named_by(&|repo| {
            let path = repo.path.display().to_string();
            let in_home = path.strip_prefix(home).map(|rest| format!("~{rest}"));
            [repo.key.clone(), path].into_iter().chain(in_home).collect()
        });
        if candidates.is_empty() {
            candidates = named_by(&|repo| vec![full_name(&repo.key).into()]);
        }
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
            (_, Basis::Onboarding) => "no repository on a forge is onboarded yet".into(),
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

/// `https://git.example.org/acme/shop` becomes `home:acme/shop`.
fn with_urls_as_keys(mut text: String, sites: &Sites) -> String {
    for (forge, site) in sites.0.iter().filter(|(forge, _)| !forge.is_usual()) {
        text = text.replace(&format!("{}/", site.to_lowercase()), &forge.key(""));
    }
    text
}

/// Whether the text holds this name whole, and not as part of a longer name or key.
fn mentions(text: &str, name: &str, sites: &Sites) -> bool {
    let ends_with_forge = |before: &str| {
        let word =
            before.strip_suffix(':').and_then(|it| it.rsplit(|c| !is_name_character(c)).next());
        word.and_then(|word| sites.forge_called(word)).is_some_and(|forge| !forge.is_usual())
    };
    text.match_indices(name).any(|(at, _)| {
        let after = &text[at + name.len()..];
        let after = after.strip_prefix(".git").unwrap_or(after);
        !text[..at].ends_with(is_name_character)
            && !ends_with_forge(&text[..at])
            && !after.strip_prefix('.').unwrap_or(after).starts_with(is_name_character)
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_card_tells_repositories_of_one_name_apart_by_their_forge() {
        let sites = Sites(vec![(ForgeName::new("home").unwrap(), "https://h.org".into())]);
        let repos = ["acme/shop", "home:acme/shop", "home:acme/blog"].map(|key| Repo {
            key: key.into(),
            path: "/clone".into(),
            ..Repo::default()
        });
        for (text, expected) in [
            ("acme/shop", "acme/shop"),
            ("robot-army: home:acme/shop", "home:acme/shop"),
            ("See https://h.org/acme/shop/issues/2", "home:acme/shop"),
            ("acme/blog", "home:acme/blog"),
        ] {
            let resolution = Resolution::of(text, &repos.each_ref(), "/home/me", &sites);
            assert_eq!(resolution.candidates, [expected], "{text}");
        }
        let link = read_link_comment(&link_comment("https://h.org/acme/shop/issues/2"), &sites);
        assert_eq!(link.unwrap().0, "home:acme/shop");
    }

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
                Resolution::of(text, &[&shop, &two], "/home/me", &Sites::default()).repo_key().ok(),
                expected,
                "{text}"
            );
        }
    }
}
