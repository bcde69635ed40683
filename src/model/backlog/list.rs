//! The opening of a list entry: its bullet or number, and its box if it has one.

pub struct Entry<'a> {
    /// `[ ]`, `[x]` or the like.
    pub checkbox: Option<&'a str>,
    /// All that follows, with the space before it.
    pub text: &'a str,
    pub is_quoted: bool,
}

impl<'a> Entry<'a> {
    /// It is more lenient than Markdown, since `-[ ]` and `- []` are meant as boxes too.
    pub fn of(line: &'a str) -> Option<Entry<'a>> {
        let content = line.trim_start_matches([' ', '\t', '>']);
        let is_quoted = line.trim_start().starts_with('>');
        let unnumbered = content.trim_start_matches(|c: char| c.is_ascii_digit());
        let after_marker = if unnumbered.len() < content.len() {
            unnumbered.strip_prefix(['.', ')'])
        } else {
            content.strip_prefix(['-', '*', '+', '•'])
        };
        let text = after_marker.unwrap_or(content);
        if let Some((checkbox, text)) = split_box(text.trim_start()) {
            return Some(Entry { checkbox: Some(checkbox), text, is_quoted });
        }
        let is_bullet = after_marker.is_some() && text.starts_with([' ', '\t']);
        is_bullet.then_some(Entry { checkbox: None, text, is_quoted })
    }
}

fn split_box(text: &str) -> Option<(&str, &str)> {
    let (inside, after) = text.strip_prefix('[')?.split_once(']')?;
    let mut mark = inside.trim().chars();
    let is_mark = mark.next().is_none_or(|c| matches!(c, 'x' | 'X') || !c.is_alphanumeric());
    let is_box = is_mark && mark.next().is_none() && !after.starts_with(['(', ':']);
    is_box.then(|| text.split_at(text.len() - after.len()))
}
