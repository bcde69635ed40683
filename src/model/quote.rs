//! An agent's words as they may stand on a forge: they mention nobody, and close nothing.

use super::text;

/// A line of code is not folded by a forge, and a phone shows about this much without scrolling far.
const WIDTH: usize = 80;
const CLOSING_WORDS: [&str; 9] =
    ["close", "closes", "closed", "fix", "fixes", "fixed", "resolve", "resolves", "resolved"];

/// The words as a Markdown code block, in which nothing is a mention, a link or an image.
pub fn quoted(words: &str) -> String {
    let words = without_closing(&text::clean(words));
    let mut block = String::new();
    for line in words.trim_end().lines() {
        block += &folded(line);
    }
    let longest_run = words.split(|letter| letter != '`').map(str::len).max().unwrap_or(0);
    let fence = "`".repeat(3.max(longest_run + 1));
    format!("{fence}text\n{block}{fence}\n")
}

/// Parts each closing word from the issue that it names, as in `Fixes issue #8`. A code block would
/// not be enough, since a description can become the message of a commit.
pub fn without_closing(words: &str) -> String {
    let mut safe = String::new();
    let mut follows_closing_word = false;
    for piece in words.split_inclusive(|letter: char| letter.is_whitespace() || letter == ':') {
        let word = piece.trim().trim_end_matches(':').to_lowercase();
        // Such as the marks of bold type.
        if !word.contains(char::is_alphanumeric) {
            safe += piece;
            continue;
        }
        if follows_closing_word && may_name_an_issue(&word) {
            safe += "issue ";
        }
        safe += piece;
        let last_word =
            word.rsplit(|letter: char| !letter.is_alphabetic()).find(|it| !it.is_empty());
        follows_closing_word = last_word.is_some_and(|last| CLOSING_WORDS.contains(&last));
    }
    safe
}

/// As `#8`, `!8`, `acme/shop#8`, `GH-8` and a URL do.
fn may_name_an_issue(word: &str) -> bool {
    let is_number = |text: &str| text.starts_with(|letter: char| letter.is_ascii_digit());
    if word.split('!').skip(1).any(is_number) {
        return true;
    }
    word.contains('#') || word.contains("gh-") || word.ends_with("http") || word.ends_with("https")
}

/// A long line as several, each with its indent.
fn folded(line: &str) -> String {
    if line.chars().count() <= WIDTH {
        return format!("{line}\n");
    }
    let indent = &line[..line.len() - line.trim_start().len()];
    let indent = text::head(indent, WIDTH / 2);
    let parts = text::wrap(line, WIDTH - indent.chars().count());
    parts.iter().map(|part| format!("{indent}{part}\n")).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn no_closing_word_keeps_its_issue() {
        for (words, expected) in [
            ("Closes #8", "Closes issue #8"),
            ("(FIXED:#8)", "(FIXED:issue #8)"),
            ("**Fixes:**\n acme/blog#8", "**Fixes:**\n issue acme/blog#8"),
            ("closes !8, fixed it!", "closes issue !8, fixed it!"),
            ("resolve GH-8", "resolve issue GH-8"),
            ("fix https://github.com/a/b/issues/8", "fix issue https://github.com/a/b/issues/8"),
            ("Fix the cart, see #8; prefix #9", "Fix the cart, see #8; prefix #9"),
        ] {
            assert_eq!(without_closing(words), expected);
        }
    }

    #[test]
    fn words_cannot_end_their_block() {
        assert_eq!(quoted("a\n```\n@octocat\n"), "````text\na\n```\n@octocat\n````\n");
    }

    #[test]
    fn a_long_line_is_folded_under_its_indent() {
        let block = quoted(&format!("  - {}", "word ".repeat(40)));
        let lines: Vec<&str> = block.lines().filter(|line| line.contains("word")).collect();
        assert_eq!(block.matches("word").count(), 40);
        assert!(
            lines.len() > 2
                && lines.iter().all(|line| line.starts_with("  ") && line.len() <= WIDTH)
        );
    }
}
