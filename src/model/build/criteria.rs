//! A task's acceptance criteria: a section or a column of that name, or else its check boxes.

use crate::model::text;

const NAMES: [&str; 3] = ["acceptance criteria", "acceptance criterion", "acceptance"];

/// Each on one line, in the order of the text.
pub fn in_task(body: &str) -> Vec<String> {
    let lines = outside_code(body);
    let mut criteria = Vec::new();
    for (at, line) in lines.iter().enumerate() {
        if let Some(first) = after_name(line) {
            criteria.extend(entries(first, &section(line, first, &lines[at + 1..])));
        }
    }
    if criteria.is_empty() {
        let boxes = lines.iter().filter_map(|line| after_box(after_bullet(line)?));
        criteria.extend(boxes.map(text::one_line));
    }
    criteria.retain(|criterion| criterion.contains(char::is_alphanumeric));
    criteria
}

/// The lines that are in neither a block of code nor a comment, such as a template leaves.
fn outside_code(body: &str) -> Vec<&str> {
    let mut lines = Vec::new();
    let mut closer = None;
    for line in body.lines() {
        let start = line.trim_start();
        match closer {
            Some(end) => closer = closer.filter(|_| !line.contains(end)),
            None if start.starts_with("```") => closer = Some("```"),
            None if start.starts_with("~~~") => closer = Some("~~~"),
            None if start.starts_with("<!--") => {
                closer = Some("-->").filter(|it| !line.contains(it))
            }
            None => lines.push(line),
        }
    }
    lines
}

/// What follows the name, if the line is a heading or a label that has it.
fn after_name(line: &str) -> Option<&str> {
    let line = after_bullet(line).unwrap_or(line);
    let (label, rest) = line.split_once(':').unwrap_or((line, ""));
    let name = label.split('(').next()?.trim_matches(|c: char| !c.is_alphabetic());
    let is_named = NAMES.iter().any(|known| name.eq_ignore_ascii_case(known));
    is_named.then(|| rest.trim_start_matches(['*', '_']).trim())
}

fn heading_level(line: &str) -> Option<usize> {
    let level = line.len() - line.trim_start_matches('#').len();
    (level > 0 && line[level..].starts_with(' ')).then_some(level)
}

fn is_labelled(line: &str) -> bool {
    let label = line.split_once(": ").filter(|_| after_bullet(line).is_none());
    label.is_some_and(|(label, _)| label.split(' ').count() <= 3)
}

fn indent(line: &str) -> usize {
    line.len() - line.trim_start().len()
}

/// Those of the lines after `opening` that belong to it. `first` is what it holds itself.
fn section<'a>(opening: &str, first: &str, later: &[&'a str]) -> Vec<&'a str> {
    let mut lines: Vec<&str> = Vec::new();
    for &line in later {
        let is_deeper = indent(line) > indent(opening);
        let has_begun = lines.iter().any(|line| !line.trim().is_empty());
        let belongs = match (heading_level(opening), heading_level(line)) {
            (Some(own), Some(other)) => other > own,
            (Some(_), None) => true,
            (None, Some(_)) => false,
            // A cell of several lines ends at the next column, or at what is nested under its row.
            _ if !first.is_empty() => !is_deeper && !line.is_empty() && !is_labelled(line),
            _ if line.trim().is_empty() => true,
            _ if after_bullet(opening).is_some() => is_deeper,
            _ => is_deeper || after_bullet(line).is_some() || !has_begun,
        };
        if !belongs || after_name(line).is_some() {
            break;
        }
        lines.push(line);
    }
    lines
}

/// Its list's entries or, if it has no list, its lines.
fn entries(first: &str, lines: &[&str]) -> Vec<String> {
    let mut entries: Vec<String> = first.lines().map(without_marks).collect();
    let has_list = lines.iter().any(|line| after_bullet(line).is_some());
    let mut is_in_entry = false;
    for line in lines {
        if line.trim().is_empty() || heading_level(line).is_some() {
            is_in_entry = false;
        } else if after_bullet(line).is_some() || !has_list {
            entries.push(without_marks(line));
            is_in_entry = true;
        } else if let Some(entry) = entries.last_mut().filter(|_| is_in_entry) {
            *entry = text::one_line(&format!("{entry} {line}"));
        }
    }
    entries
}

fn without_marks(line: &str) -> String {
    let entry = after_bullet(line).unwrap_or(line);
    text::one_line(after_box(entry).unwrap_or(entry))
}

fn after_bullet(line: &str) -> Option<&str> {
    let line = line.trim_start();
    let after_number = line.trim_start_matches(|c: char| c.is_ascii_digit());
    let marks: &[char] = if after_number == line { &['-', '*', '+'] } else { &['.', ')'] };
    after_number.strip_prefix(marks)?.strip_prefix([' ', '\t'])
}

fn after_box(entry: &str) -> Option<&str> {
    ["[ ]", "[x]", "[X]"].iter().find_map(|checkbox| entry.trim_start().strip_prefix(checkbox))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_section_a_label_or_a_column_comes_before_check_boxes() {
        for body in [
            "- [ ] no\n## Acceptance Criteria\nAll of:\n\n1. One\n2. Two\n   more\n## Notes\n- no",
            "**Acceptance criteria:**\n\n- [ ] One\n- [x] Two more\n\nNotes:\n- no",
            "Owner: me\nAcceptance criteria: One\nTwo more\nNotes: no\n  - no",
            "  - Acceptance criteria\n    - One\n    - Two more\n  - no",
            "### Acceptance criteria\n<!--\n- no\n-->\nOne\nTwo more",
            "Do it.\n- no\n- [ ] One\n```\n- [ ] no\n```\n  * [X] Two more",
        ] {
            assert_eq!(in_task(body), ["One", "Two more"], "{body}");
        }
        assert!(in_task("The acceptance criteria are unknown:\n- no").is_empty());
    }
}
