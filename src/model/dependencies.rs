//! Reading the issues that an issue's text says it depends on. Only a line that opens with "Depends
//! on" counts, so a mere mention holds nothing up.

use super::repo::is_key;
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
pub fn named_in(body: &str, repo_key: &str) -> Vec<Dependency> {
    let lowered = body.to_lowercase();
    let prose = lowered.split("```").step_by(2).flat_map(str::lines);
    let lists = prose.filter_map(|line| {
        let line = line.trim_start_matches([' ', '\t', '-', '*', '_']);
        line.strip_prefix("depends on").or(line.strip_prefix("depends-on"))
    });
    let words = lists.flat_map(|list| list.split([' ', ',', ';', '\t']));
    words.filter_map(|word| issue_named(word, repo_key)).collect()
}

/// Reads `#12`, `other/repo#3` or an issue's URL.
fn issue_named(word: &str, own_key: &str) -> Option<Dependency> {
    let word = word.trim_matches(['.', '(', ')', '*', '_', ':', '<', '>']);
    let (key, number) = key_and_number_in_url(word).or(word.split_once('#'))?;
    let number = number.parse::<i32>().ok().filter(|number| *number > 0)?.to_string();
    if key.is_empty() || key.eq_ignore_ascii_case(own_key) {
        return Some(Dependency::on(own_key, &number));
    }
    is_key(key).then(|| Dependency::on(key, &number))
}

fn key_and_number_in_url(url: &str) -> Option<(&str, &str)> {
    let (repository, number) = url.rsplit_once("/issues/")?;
    Some((repository.splitn(4, '/').nth(3)?, number))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_line_that_says_so_is_a_dependency() {
        let body = "See #1.\r\n**Depends on:** #2, #3 and Other/Repo#4.\n```\nDepends on #5\n```\n- depends on https://h/a/b/issues/6\nIt depends on #7";
        let found: Vec<String> = named_in(body, "a/b").iter().map(Dependency::key).collect();
        assert_eq!(found, ["a/b#2", "a/b#3", "other/repo#4", "a/b#6"]);
    }
}
