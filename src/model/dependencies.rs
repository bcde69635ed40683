//! Reading the issues that an issue's text says it depends on. Only a line that opens with "Depends
//! on" counts, so a mere mention holds nothing up.

use super::repo::{ForgeName, Sites, is_full_name};
use super::task::Dependency;

impl Dependency {
    /// One that is named, and of which nothing is known yet.
    pub fn on(repo_key: &str, reference: &str) -> Dependency {
        Dependency {
            repo_key: repo_key.into(),
            reference: reference.into(),
            ..Dependency::default()
        }
    }

    /// The same for every spelling of it.
    pub fn key(&self) -> String {
        format!("{}#{}", self.repo_key, self.reference).to_lowercase()
    }
}

/// The issues that `Depends on #12, other/repo#3` lines name, outside code fences.
pub fn named_in(body: &str, repo_key: &str, sites: &Sites) -> Vec<Dependency> {
    let lowered = body.to_lowercase();
    let prose = lowered.split("```").step_by(2).flat_map(str::lines);
    let lists = prose.filter_map(|line| {
        let line = line.trim_start_matches([' ', '\t', '-', '*', '_']);
        line.strip_prefix("depends on").or(line.strip_prefix("depends-on"))
    });
    let words = lists.flat_map(|list| list.split([' ', ',', ';', '\t']));
    words.filter_map(|word| issue_named(word, repo_key, sites)).collect()
}

/// Reads `#12`, `other/repo#3`, `forge:other/repo#3` or an issue's URL.
fn issue_named(word: &str, own_key: &str, sites: &Sites) -> Option<Dependency> {
    let word = word.trim_matches(['.', '(', ')', '*', '_', ':', '<', '>']);
    let (place, number) = word.rsplit_once("/issues/").or(word.split_once('#'))?;
    let number = number.parse::<i32>().ok().filter(|number| *number > 0)?.to_string();
    let key = if place.is_empty() { own_key.into() } else { key_of(place, own_key, sites)? };
    Some(Dependency::on(if key.eq_ignore_ascii_case(own_key) { own_key } else { &key }, &number))
}

/// A repository is on the issue's own forge, unless its URL or its prefix is another's.
fn key_of(place: &str, own_key: &str, sites: &Sites) -> Option<String> {
    let own_forge = ForgeName::of(own_key)?;
    let (forge, full_name) = match (sites.locate(place), place.split_once(':')) {
        (Some(located), _) => located,
        (None, Some((_, url))) if url.starts_with("//") => (&own_forge, url.splitn(4, '/').nth(3)?),
        (None, Some((forge, full_name))) => (sites.forge_called(forge)?, full_name),
        (None, None) => (&own_forge, place),
    };
    is_full_name(full_name).then(|| forge.key(full_name))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_line_that_says_so_is_a_dependency() {
        let body = "See #1.\r\n**Depends on:** #2, #3 and Other/Repo#4.\n```\nDepends on #5\n```\n- depends on https://h/a/b/issues/6\nIt depends on #7";
        let found: Vec<String> =
            named_in(body, "a/b", &Sites::default()).iter().map(Dependency::key).collect();
        assert_eq!(found, ["a/b#2", "a/b#3", "other/repo#4", "a/b#6"]);
    }

    #[test]
    fn a_dependency_is_on_the_same_forge_unless_it_names_another() {
        let sites = Sites(vec![
            (ForgeName::usual(), "https://hub.org".into()),
            (ForgeName::new("home").unwrap(), "https://h.org/git".into()),
        ]);
        let found = |list: &str, key| -> Vec<String> {
            let body = format!("Depends on {list}");
            named_in(&body, key, &sites).iter().map(Dependency::key).collect()
        };
        assert_eq!(
            found("#1 c/d#2 github:c/d#3 https://hub.org/a/b/issues/4 typo:c/d#5", "home:a/b"),
            ["home:a/b#1", "home:c/d#2", "c/d#3", "a/b#4"]
        );
        assert_eq!(
            found("home:a/b#1 https://h.org/git/c/d/issues/2", "a/b"),
            ["home:a/b#1", "home:c/d#2"]
        );
    }
}
