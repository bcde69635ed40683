//! Whether two items' scopes could hold the same path.
//!
//! Two globs that cover one path always overlap. Two that do not may be said to, if both have
//! wildcards in the same name. A glob covers all that is under what it matches, so one that
//! matches at any depth overlaps every other.

use glob::Pattern;

/// A glob of each scope, such that both could cover the same path. An empty scope overlaps nothing.
pub fn overlap<'a>(own: &'a [String], other: &'a [String]) -> Option<(&'a str, &'a str)> {
    own.iter().find_map(|own| {
        let theirs = other.iter().find(|theirs| globs_overlap(own, theirs))?;
        Some((own.as_str(), theirs.as_str()))
    })
}

/// The glob without the `./` or `/` with which it may name the root.
pub fn from_root(glob: &str) -> &str {
    match glob.trim_start_matches("./").trim_start_matches('/') {
        "" | "." if !glob.is_empty() => "**",
        rest => rest,
    }
}

/// Where the shorter ends, it covers whatever the longer goes on to ask.
fn globs_overlap(a: &str, b: &str) -> bool {
    names(a).zip(names(b)).all(|(a, b)| a.may_equal(&b))
}

/// What a glob asks of a path's names, from the root, as far as their depth is fixed. A pass may
/// ask this of every queued item, so it does no more than is needed.
fn names(glob: &str) -> impl Iterator<Item = Name<'_>> {
    let is_at_any_depth = glob.starts_with('*') && !glob.contains('/');
    // What is no glob is taken as a plain path. Of the wildcards, only `[…]` fails to match itself.
    let is_plain = glob.contains('[') && Pattern::new(glob).is_err();
    from_root(glob).split_terminator('/').map_while(move |part| match part {
        _ if is_plain => Some(Name::Plain(part)),
        _ if is_at_any_depth => None,
        _ => Name::new(part),
    })
}

/// What a glob asks of the name of one folder or file.
enum Name<'a> {
    Plain(&'a str),
    Wild(Pattern),
}

impl Name<'_> {
    /// `None` if the part is not one name: `**`, or half of a `[…]` that holds a slash.
    fn new(part: &str) -> Option<Name<'_>> {
        match part {
            "**" => None,
            _ if part.contains(['*', '?', '[']) => Pattern::new(part).ok().map(Name::Wild),
            _ => Some(Name::Plain(part)),
        }
    }

    fn may_equal(&self, other: &Name) -> bool {
        match (self, other) {
            (Name::Plain(a), Name::Plain(b)) => a == b,
            (Name::Plain(name), Name::Wild(pattern)) | (Name::Wild(pattern), Name::Plain(name)) => {
                pattern.matches(name)
            }
            (Name::Wild(a), Name::Wild(b)) => {
                let (a_start, a_end) = plain_ends(a);
                let (b_start, b_end) = plain_ends(b);
                let starts_agree = a_start.starts_with(b_start) || b_start.starts_with(a_start);
                let ends_agree = a_end.ends_with(b_end) || b_end.ends_with(a_end);
                starts_agree && ends_agree
            }
        }
    }
}

/// What comes before its first wildcard, and after its last.
fn plain_ends(pattern: &Pattern) -> (&str, &str) {
    let mut pieces = pattern.as_str().split(['*', '?', '[', ']']);
    (pieces.next().unwrap_or_default(), pieces.next_back().unwrap_or_default())
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::build::change::Change;

    /// As the gate judges it.
    fn covers(glob: &str, path: &str) -> bool {
        let change = Change { paths: vec![path.into()], lines: 1 };
        change.forbidden_paths(&[], &[glob.into()]).is_none()
    }

    #[test]
    fn a_glob_may_name_the_root() {
        for glob in ["./docs/a.md", "/docs/a.md", "./"] {
            assert!(covers(glob, "docs/a.md") && globs_overlap(glob, "docs"), "{glob}");
        }
        assert!(!covers("/*.md", "docs/a.md") && !globs_overlap("/*.md", "docs/a.md"));
    }

    #[test]
    fn globs_overlap_unless_a_name_tells_them_apart() {
        for (a, b, is_expected) in [
            ("src/**", "src/cart.rs", true),
            ("src", "src/deep/*.rs", true),
            ("src/", "src/cart.rs", true),
            ("src/*.rs", "src/cart*", true),
            ("*.rs", "man", true),
            ("src/**", "man", false),
            ("src", "src2", false),
            ("cart.rs", "src/cart.rs", false),
            ("src/*.rs", "src/*.md", false),
            ("src/*.rs", "src/web/**", false),
            ("src/[ab].rs", "src/c.rs", false),
            ("*/cart.rs", "src/till.rs", false),
        ] {
            assert_eq!(globs_overlap(a, b), is_expected, "{a} and {b}");
            assert_eq!(globs_overlap(b, a), is_expected, "{b} and {a}");
        }
        assert_eq!(overlap(&[], &["**".into()]), None);
    }

    #[test]
    fn two_globs_that_cover_one_path_always_overlap() {
        const IN_GLOBS: [&str; 14] =
            ["a", "b", "é", "/", "/", "*", "*", "**", "**/", "?", "[ab]", "[!a]", "[a/]", "["];
        const IN_NAMES: [&str; 7] = ["a", "a", "b", "b", "é", "[", "*"];
        let mut random = fastrand::Rng::with_seed(18);
        let mut word = |pieces: &[&str], most: usize| -> String {
            (0..random.usize(1..=most)).map(|_| pieces[random.usize(..pieces.len())]).collect()
        };
        let mut pairs = 0;
        for depth in (1..=4).cycle().take(200) {
            let path = (0..depth).map(|_| word(&IN_NAMES, 2)).collect::<Vec<_>>().join("/");
            let mut globs: Vec<String> = (0..200).map(|_| word(&IN_GLOBS, 5)).collect();
            globs.push(path.clone());
            globs.retain(|glob| covers(glob, &path));
            for a in &globs {
                for b in &globs {
                    assert!(globs_overlap(a, b), "{a} and {b} both cover {path}");
                    pairs += 1;
                }
            }
        }
        assert!(pairs > 10_000, "only {pairs} pairs were tried");
    }
}
