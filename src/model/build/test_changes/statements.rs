//! Cutting source code into statements, so that neither its layout nor its comments count.
//!
//! It knows each language only well enough to tell code from strings and comments.

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Language {
    Rust,
    Python,
    JavaScript,
    Go,
    Ruby,
    Shell,
    /// And the others that are written with braces and annotations.
    Java,
}

impl Language {
    /// `None` for data, and for what we cannot read.
    pub fn of(path: &str, content: &str) -> Option<Language> {
        let name = path.rsplit('/').next().unwrap_or(path);
        let Some((_, extension)) = name.rsplit_once('.') else {
            let first_line = content.lines().next()?;
            let is_script = first_line.starts_with("#!") && first_line.contains("sh");
            return is_script.then_some(Language::Shell);
        };
        Some(match extension {
            "rs" => Language::Rust,
            "py" => Language::Python,
            "js" | "jsx" | "mjs" | "cjs" | "ts" | "tsx" | "mts" | "cts" => Language::JavaScript,
            "go" => Language::Go,
            "rb" | "exs" => Language::Ruby,
            "sh" | "bash" | "bats" | "zsh" => Language::Shell,
            "java" | "kt" | "scala" | "groovy" | "cs" | "php" | "swift" | "c" | "cc" | "cpp" => {
                Language::Java
            }
            _ => return None,
        })
    }

    fn has_hash_comments(self) -> bool {
        matches!(self, Language::Python | Language::Ruby | Language::Shell)
    }

    fn has_braced_blocks(self) -> bool {
        !matches!(self, Language::Python | Language::Shell)
    }
}

#[derive(Debug, Default)]
pub struct Statement {
    /// On one line, with the `;` or the brace that ends it.
    pub text: String,
    /// The same, with nothing between its quotes.
    pub code: String,
    /// Where it ends in the source, in bytes.
    pub end: usize,
}

pub fn read(source: &str, language: Language) -> Vec<Statement> {
    let mut statements = Vec::new();
    let mut current = Statement::default();
    let mut depth = 0_usize;
    let mut rest = source;
    let mut previous = '\n';
    while let Some(letter) = rest.chars().next() {
        if let Some(length) = comment_length(rest, previous, language) {
            rest = &rest[length..];
            continue;
        }
        if let Some(length) = string_length(rest, previous, language) {
            current.text += &rest[..length];
            current.code += "\"\"";
            rest = &rest[length..];
            previous = '"';
            continue;
        }
        rest = &rest[letter.len_utf8()..];
        let is_last = match letter {
            '{' | '}' if language.has_braced_blocks() => true,
            '(' | '[' | '{' if language != Language::Shell => {
                depth += 1;
                false
            }
            ')' | ']' | '}' => {
                depth = depth.saturating_sub(1);
                // An attribute is a statement, wherever its line ends.
                letter == ']' && depth == 0 && current.code.trim_start().starts_with('#')
            }
            '&' => language == Language::Shell && previous == '&',
            '\n' => depth == 0 && previous != '\\',
            ';' => depth == 0,
            _ => false,
        };
        if letter != '\\' {
            current.text.push(letter);
            current.code.push(letter);
        }
        previous = letter;
        if is_last {
            current.end = source.len() - rest.len();
            statements.extend(std::mem::take(&mut current).tidied());
            depth = 0;
        }
    }
    current.end = source.len();
    statements.extend(current.tidied());
    statements
}

/// The source with blanks for its comments, and the same with its strings filled with quotes.
/// Every other byte keeps its place.
pub fn without_comments(source: &str, language: Language) -> (String, String) {
    let (mut text, mut code) = (String::new(), String::new());
    let mut previous = '\n';
    while let Some(letter) = source[text.len()..].chars().next() {
        let rest = &source[text.len()..];
        if let Some(length) = comment_length(rest, previous, language) {
            text += &" ".repeat(length);
            code += &" ".repeat(length);
        } else if let Some(length) = string_length(rest, previous, language) {
            text += &rest[..length];
            code += &"\"".repeat(length);
            previous = '"';
        } else {
            text.push(letter);
            code.push(letter);
            previous = letter;
        }
    }
    (text, code)
}

impl Statement {
    /// `None` if it is blank.
    fn tidied(self) -> Option<Statement> {
        let tidy = |text: &str| text.split_whitespace().collect::<Vec<_>>().join(" ");
        let statement = Statement { text: tidy(&self.text), code: tidy(&self.code), ..self };
        (!statement.text.is_empty()).then_some(statement)
    }
}

/// In bytes, if `rest` opens with a comment.
fn comment_length(rest: &str, previous: char, language: Language) -> Option<usize> {
    let through = |end: &str| rest.find(end).map_or(rest.len(), |at| at + end.len());
    let line = || rest.find('\n').unwrap_or(rest.len());
    if language.has_hash_comments() {
        if language == Language::Ruby && previous == '\n' && rest.starts_with("=begin") {
            return Some(through("\n=end"));
        }
        let may_open = language != Language::Shell || previous.is_whitespace();
        return (may_open && rest.starts_with('#')).then(line);
    }
    // Go reads this one.
    if rest.starts_with("//") && !rest.starts_with("//go:build") && previous != '\\' {
        return Some(line());
    }
    rest.starts_with("/*").then(|| through("*/"))
}

/// In bytes and with its quotes, if `rest` opens with a string.
fn string_length(rest: &str, previous: char, language: Language) -> Option<usize> {
    if previous == '\\' {
        return None;
    }
    if language == Language::Rust {
        return rust_string_length(rest, previous);
    }
    let quote = ["\"\"\"", "'''", "\"", "'", "`"].into_iter().find(|it| rest.starts_with(it))?;
    // A lone quote, as in a regular expression, must not hide the rest of the file.
    let may_span_lines = !matches!(quote, "\"" | "'");
    quoted_length(rest, quote, may_span_lines)
}

fn rust_string_length(rest: &str, previous: char) -> Option<usize> {
    if let Some(raw) = rest.strip_prefix('r').filter(|_| !previous.is_alphanumeric()) {
        let content = raw.trim_start_matches('#');
        let closer = format!("\"{}", &raw[..raw.len() - content.len()]);
        let content = content.strip_prefix('"')?;
        return Some(rest.len() - content.len() + content.find(&closer)? + closer.len());
    }
    if rest.starts_with('\'') {
        let is_character = rest.starts_with("'\\") || rest.chars().nth(2) == Some('\'');
        return quoted_length(rest, "'", false).filter(|_| is_character);
    }
    rest.starts_with('"').then(|| quoted_length(rest, "\"", true))?
}

fn quoted_length(rest: &str, quote: &str, may_span_lines: bool) -> Option<usize> {
    let mut letters = rest.char_indices().skip(quote.len());
    while let Some((at, letter)) = letters.next() {
        match letter {
            '\\' => _ = letters.next(),
            '\n' if !may_span_lines => return None,
            _ if rest[at..].starts_with(quote) => return Some(at + quote.len()),
            _ => {}
        }
    }
    None
}
