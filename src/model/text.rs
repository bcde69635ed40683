//! Small rules about text: making outside text safe to show, cutting it, and quoting it.
//!
//! Limits count characters and not bytes, so no cut falls inside a character.

/// Control characters, and those that reorder or hide text.
fn is_unsafe(c: char) -> bool {
    c.is_control()
        || matches!(c, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
        || matches!(c, '\u{feff}' | '\u{e0000}'..='\u{e007f}')
}

/// Most text is, and need not be taken apart.
fn is_plain(text: &str) -> bool {
    text.bytes().all(|byte| matches!(byte, b' '..=b'~' | b'\n' | b'\t'))
}

/// The text without control characters, but for line ends and tabs.
pub fn clean(text: &str) -> String {
    if is_plain(text) {
        return text.into();
    }
    text.chars().filter(|&c| matches!(c, '\n' | '\t') || !is_unsafe(c)).collect()
}

/// As `clean`, but what that would drop is spelt out, for a reader who must see all that is there.
/// A line may still end with CR LF.
pub fn escaped(text: &str) -> String {
    if is_plain(text) {
        return text.into();
    }
    let mut shown = String::new();
    for (at, c) in text.char_indices() {
        if is_unsafe(c) && !matches!(c, '\n' | '\t') && !text[at..].starts_with("\r\n") {
            shown += &format!("<U+{:04X}>", u32::from(c));
        } else {
            shown.push(c);
        }
    }
    shown
}

/// As `clean`, with each run of white space made one space.
pub fn one_line(text: &str) -> String {
    clean(text).split_whitespace().collect::<Vec<_>>().join(" ")
}

/// At most `limit` characters from the start.
pub fn head(text: &str, limit: usize) -> &str {
    text.char_indices().nth(limit).map_or(text, |(end, _)| &text[..end])
}

/// At most `limit` characters from the end.
pub fn tail(text: &str, limit: usize) -> &str {
    text.char_indices().rev().take(limit).last().map_or("", |(start, _)| &text[start..])
}

/// The start of a text on one line, with a mark if there is more.
pub fn gist(text: &str) -> String {
    const LONGEST: usize = 400;
    let line = one_line(text);
    match head(&line, LONGEST) {
        head if head.len() == line.len() => line,
        head => format!("{head}…"),
    }
}

/// A few names, and how many more there are.
pub fn some_of(names: &[String]) -> String {
    const SHOWN: usize = 5;
    if names.len() <= SHOWN {
        return names.join(", ");
    }
    format!("{} and {} more", names[..SHOWN].join(", "), names.len() - SHOWN)
}

pub fn some_paths(paths: &[std::path::PathBuf]) -> String {
    some_of(&paths.iter().map(|path| path.display().to_string()).collect::<Vec<_>>())
}

/// Words as a shell would need them typed.
pub fn command_line<S: AsRef<str>>(words: &[S]) -> String {
    words.iter().map(|word| shell_word(word.as_ref())).collect::<Vec<_>>().join(" ")
}

fn shell_word(word: &str) -> String {
    let is_plain = |c: char| c.is_ascii_alphanumeric() || "/_-.:,+".contains(c);
    if !word.is_empty() && word.chars().all(is_plain) {
        return word.into();
    }
    format!("'{}'", word.replace('\'', r"'\''"))
}

/// A short name for some bytes that is the same in every release (FNV-1a). It notices change, and
/// is no defence against someone who wants a collision.
pub fn digest(bytes: impl AsRef<[u8]>) -> String {
    format!("{:016x}", hash(bytes))
}

/// The number that `digest` spells.
pub fn hash(bytes: impl AsRef<[u8]>) -> u64 {
    const OFFSET_BASIS: u64 = 0xcbf2_9ce4_8422_2325;
    const PRIME: u64 = 0x100_0000_01b3;
    let mut hash = OFFSET_BASIS;
    for &byte in bytes.as_ref() {
        hash = (hash ^ u64::from(byte)).wrapping_mul(PRIME);
    }
    hash
}

/// Breaks a paragraph into lines of about `width` characters.
pub fn wrap(paragraph: &str, width: usize) -> Vec<String> {
    let mut lines: Vec<String> = Vec::new();
    for word in paragraph.split_whitespace() {
        match lines.last_mut() {
            Some(line) if line.len() + word.len() < width => *line += &format!(" {word}"),
            _ => lines.push(word.into()),
        }
    }
    lines
}

/// As in `1 item` or `3 items`.
pub fn counted(count: usize, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}

/// A share as a percentage, or a dash.
pub fn percent(share: Option<f64>) -> String {
    share.map_or("-".into(), |share| format!("{:.0}%", share * 100.0))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn nothing_that_moves_the_cursor_or_hides_text_is_kept() {
        let text = "a\x1b[2J\r\u{202e}b\u{e0041}\t修\n c\0";
        assert_eq!(clean(text), "a[2Jb\t修\n c");
        assert_eq!(one_line(text), "a[2Jb 修 c");
    }

    #[test]
    fn a_head_and_a_tail_make_the_whole() {
        let text = "a修é🙂z";
        for count in 0..=5 {
            assert_eq!(head(text, count).chars().count(), count);
            assert_eq!(format!("{}{}", head(text, count), tail(text, 5 - count)), text);
        }
        assert_eq!(head(text, 9), text);
        assert_eq!(tail(text, 9), text);
    }

    #[test]
    fn five_names_are_shown_and_the_rest_counted() {
        let names = ["a", "b", "c", "d", "e", "f"].map(String::from);
        assert_eq!(some_of(&names[..5]), "a, b, c, d, e");
        assert_eq!(some_of(&names), "a, b, c, d, e and 1 more");
    }

    #[test]
    fn only_words_that_need_it_are_quoted() {
        assert_eq!(command_line(&["ls", "-l", "", "$a b", "it's"]), r"ls -l '' '$a b' 'it'\''s'");
    }

    #[test]
    fn digests_are_those_of_fnv_1a() {
        assert_eq!(digest(""), "cbf29ce484222325");
        assert_eq!(digest("foobar"), "85944171f73967e8");
    }

    #[test]
    fn wrapping_fills_lines_and_breaks_no_word() {
        assert_eq!(wrap("one two\nsix unbreakable a", 7), ["one two", "six", "unbreakable", "a"]);
    }
}
