//! What a row says of itself among its words: its `name:a,b` tags.

use super::{dependencies, id};
use crate::model::task::{Tags, asks_for_manual_merge};

const LINE_BREAKS: [&str; 6] = ["<br>", "<br/>", "<br />", "<BR>", "<BR/>", "<BR />"];
const CLOSERS: [char; 3] = ['`', ')', '.'];

/// A text, parted into its tags and its other words.
#[derive(Debug, Default, PartialEq)]
pub struct Tagged {
    pub words: String,
    pub depends_on: Vec<String>,
    pub tags: Tags,
}

/// The tags on those lines of an issue's body that open with one.
pub fn tags_in(body: &str) -> Tags {
    let is_tagged = |line: &&str| {
        ["scope:", "est_min:", "approve:plan"]
            .iter()
            .any(|tag| line.trim_start_matches([' ', '`']).starts_with(tag))
    };
    let mut tags = Tags::default();
    for line in body.lines().filter(is_tagged) {
        add_tags(&mut tags, read(line).tags);
    }
    tags
}

pub fn add_tags(tags: &mut Tags, more: Tags) {
    tags.scope.extend(more.scope);
    tags.estimate_minutes = more.estimate_minutes.or(tags.estimate_minutes);
    tags.approve_plan |= more.approve_plan;
    tags.manual_merge |= more.manual_merge;
}

/// A `<br>` stays among the words unless it touches a tag.
pub fn read(text: &str) -> Tagged {
    let as_written = read_words(text);
    if !text.contains('<') {
        return as_written;
    }
    let broken = read_words(&replace_breaks(text, " "));
    let is_same = broken.tags == as_written.tags && broken.depends_on == as_written.depends_on;
    if is_same { as_written } else { broken }
}

pub fn replace_breaks(text: &str, with: &str) -> String {
    LINE_BREAKS.iter().fold(text.to_owned(), |text, tag| text.replace(tag, with))
}

fn read_words(text: &str) -> Tagged {
    let mut tagged = Tagged::default();
    // It stays among the words, where release 0.1.0 left it.
    tagged.tags.manual_merge = asks_for_manual_merge(text);
    let mut kept = Vec::new();
    let mut words = text.split_whitespace();
    while let Some(word) = words.next() {
        let Some(tag) = Tag::opening(word) else {
            kept.push(word);
            continue;
        };
        match tag.name {
            Name::Approve => tagged.tags.approve_plan = true,
            Name::Scope => tagged.tags.scope.extend(tag.values(&mut words)),
            Name::Estimate => {
                let values = tag.values(&mut words);
                let mut numbers = values.iter().filter_map(|value| id::plain(value).parse().ok());
                tagged.tags.estimate_minutes = numbers.next();
            }
            Name::DependsOn => {
                let values = tag.values(&mut words);
                tagged.depends_on.extend(values.iter().map(|value| dependencies::id_in(value)));
            }
        }
    }
    tagged.words = kept.join(" ");
    tagged
}

#[derive(Clone, Copy)]
enum Name {
    DependsOn,
    Scope,
    Estimate,
    Approve,
}

/// The word that opens a tag.
struct Tag<'a> {
    name: Name,
    /// What follows the colon.
    first: &'a str,
    /// The emphasis that is open at the colon, as it will be closed.
    closer: String,
}

impl<'a> Tag<'a> {
    fn opening(word: &'a str) -> Option<Tag<'a>> {
        let (before, mut first) = word.split_once(':')?;
        let unopened = before.trim_start_matches(['`', '(', '*', '_']);
        let name = unopened.trim_end_matches(['*', '_']);
        let opener = &before[..before.len() - unopened.len()];
        let mut closer: String = opener.chars().rev().filter(|c| matches!(c, '*' | '_')).collect();
        if name != unopened {
            closer.clear();
        } else if first == closer {
            first = "";
            closer.clear();
        }
        let is_plan =
            id::plain(first.trim_end_matches([')', '.', ','])).eq_ignore_ascii_case("plan");
        // "Scope: a small change" is a sentence.
        let name = match name.to_ascii_lowercase().as_str() {
            "depends-on" => Name::DependsOn,
            "scope" if !first.is_empty() => Name::Scope,
            "est_min" if !first.is_empty() => Name::Estimate,
            "approve" if is_plan => Name::Approve,
            _ => return None,
        };
        Some(Tag { name, first, closer })
    }

    /// Its list, which goes on into the next words for as long as it ends with a comma.
    fn values<'b>(&self, words: &mut impl Iterator<Item = &'b str>) -> Vec<String> {
        let mut list = self.first.to_owned();
        while (list.is_empty() || list.ends_with(','))
            && let Some(next) = words.next()
        {
            list += next;
        }
        let mut list = list.trim_end_matches(CLOSERS);
        if let Some(unclosed) = list.strip_suffix(&self.closer) {
            list = unclosed.trim_end_matches(CLOSERS);
        }
        list.split(',').filter(|value| !value.is_empty()).map(String::from).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_tag_is_read_through_emphasis_and_line_breaks() {
        for text in [
            "Pay depends-on:A-1,B-2",
            "Pay (depends-on: A-1, B-2).",
            "Pay **depends-on:A-1,B-2**",
            "Pay **depends-on:** A-1, B-2",
            "Pay _depends-on_: **A-1**, `B-2`",
            "Pay<br />depends-on:#A-1,[B-2](b.md)<BR>",
        ] {
            let tagged = read(text);
            assert_eq!(tagged.words, "Pay", "{text}");
            assert_eq!(tagged.depends_on, ["A-1", "B-2"], "{text}");
        }
    }

    #[test]
    fn stars_and_underscores_in_globs_and_names_are_no_emphasis() {
        let tagged = read("Mend __init__.py<br>soon scope:src/*.rs,tests/*.rs **scope:a/****");
        assert_eq!(tagged.words, "Mend __init__.py<br>soon");
        assert_eq!(tagged.tags.scope, ["src/*.rs", "tests/*.rs", "a/**"]);
        assert_eq!(read("**Scope:** small").tags, Tags::default());
    }
}
