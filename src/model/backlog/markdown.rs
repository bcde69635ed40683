//! What the Markdown parser says of a file: what is code, a comment or struck out, and where its
//! headings, list items and links are.
//!
//! Every offset is one of the file itself. Text is always taken from there and never from the
//! parser, so `src/*.rs` and `__init__.py` keep their marks.

use std::collections::HashMap;
use std::ops::Range;

use pulldown_cmark::{CodeBlockKind, Event, Options, Parser, Tag, TagEnd};

const BOM: char = '\u{feff}';

pub struct Document<'a> {
    source: &'a str,
    /// The source, byte for byte, with spaces for its odd spaces and for what is struck out.
    visible: String,
    /// In the file's order, as are the rest.
    blocks: Vec<Block>,
    links: Vec<(Range<usize>, String)>,
}

struct Block {
    span: Range<usize>,
    kind: Kind,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Kind {
    /// In a code fence or a comment.
    Hidden,
    /// Opens a code fence or a comment that hides the rest of the file.
    Unclosed,
    Heading {
        depth: usize,
    },
    /// Opens a list item, which ends at this offset.
    Item {
        end: usize,
    },
    Other,
}

#[derive(Clone, Copy)]
pub struct Line<'a> {
    pub number: usize,
    pub start: usize,
    /// What a reader sees of it, without its line end.
    pub text: &'a str,
    /// The same bytes as the file has them.
    pub source: &'a str,
    pub kind: Kind,
}

impl Line<'_> {
    /// Where a slice of `text` lies in the file.
    pub fn span_of(&self, part: &str) -> Range<usize> {
        let start = self.start + (part.as_ptr() as usize - self.text.as_ptr() as usize);
        start..start + part.len()
    }

    /// A slice of `text`, as the file has it.
    pub fn source_of(&self, part: &str) -> &str {
        let span = self.span_of(part);
        self.source.get(span.start - self.start..span.end - self.start).unwrap_or_default()
    }

    pub fn is_blank(&self) -> bool {
        self.source.trim().is_empty()
    }

    /// In columns.
    pub fn indent(&self) -> usize {
        let spaces = self.source.chars().take_while(|c| c.is_whitespace());
        spaces.map(|c| if c == '\t' { 4 } else { 1 }).sum()
    }
}

impl<'a> Document<'a> {
    pub fn parse(source: &'a str) -> Document<'a> {
        let mut visible = with_plain_spaces(source);
        let skipped = bom_length(source);
        let text = visible[..skipped].to_owned() + &as_meant(&visible[skipped..]);
        let (mut blocks, mut links) = (Vec::new(), Vec::new());
        for (event, span) in parser(&text[skipped..]).into_offset_iter() {
            let span = span.start + skipped..span.end + skipped;
            match event {
                Event::Start(Tag::Strikethrough) if text[span.clone()].starts_with("~~") => {
                    blank_out(&mut visible, span);
                }
                Event::Start(Tag::Link { dest_url, .. }) => links.push((span, dest_url.into())),
                Event::Start(tag) => blocks.extend(block(&tag, span, &text)),
                _ => {}
            }
        }
        Document { source, visible, blocks, links }
    }

    pub fn lines(&self) -> Vec<Line<'_>> {
        let mut lines = Vec::new();
        let mut blocks = self.blocks.iter().peekable();
        let mut hidden_until = 0;
        let mut start = bom_length(self.source);
        for (number, whole) in (1..).zip(self.source[start..].split_inclusive('\n')) {
            let source = whole.trim_end_matches(['\r', '\n']);
            let next_start = start + whole.len();
            let content_start = next_start - whole.trim_start().len();
            let mut kind = (content_start < hidden_until).then_some(Kind::Hidden);
            while let Some(block) = blocks.next_if(|block| block.span.start < next_start) {
                if matches!(block.kind, Kind::Hidden | Kind::Unclosed) {
                    hidden_until = block.span.end;
                }
                kind = kind.or(Some(block.kind));
            }
            let text = &self.visible[start..start + source.len()];
            lines.push(Line { number, start, text, source, kind: kind.unwrap_or(Kind::Other) });
            start = next_start;
        }
        lines
    }

    /// The links that begin on this line and are not struck out, each with its span.
    pub fn links_on(&self, line: &Line) -> impl Iterator<Item = &(Range<usize>, String)> {
        let first = self.links.partition_point(|(span, _)| span.start < line.start);
        let end = line.start + line.text.len();
        let on_line = self.links[first..].iter().take_while(move |(span, _)| span.start < end);
        on_line.filter(|(span, _)| !self.visible[span.clone()].trim().is_empty())
    }
}

fn parser(text: &str) -> Parser<'_> {
    Parser::new_ext(text, Options::ENABLE_TABLES | Options::ENABLE_STRIKETHROUGH)
}

fn bom_length(source: &str) -> usize {
    source.len() - source.trim_start_matches(BOM).len()
}

fn with_plain_spaces(source: &str) -> String {
    let mut text = String::with_capacity(source.len());
    for c in source.chars() {
        if c.is_whitespace() && !c.is_ascii() {
            text.extend(std::iter::repeat_n(' ', c.len_utf8()));
        } else {
            text.push(c);
        }
    }
    text
}

/// The text as its writer meant it to be parsed, with every line where it was. People write lists
/// straight under `<details>`, where Markdown sees only HTML, and indent fences and comments as they
/// please.
fn as_meant(text: &str) -> String {
    let mut meant = String::with_capacity(text.len());
    for line in text.split_inclusive('\n') {
        let content = line.trim_start_matches([' ', '\t']);
        if is_fence(content) || content.starts_with("<!--") {
            let words = content.trim_end_matches(['\r', '\n']);
            meant += words;
            meant += &" ".repeat(line.len() - content.len());
            meant += &content[words.len()..];
        } else if content.starts_with('<') {
            meant += &line.replacen('<', "(", 1);
        } else {
            meant += line;
        }
    }
    meant
}

fn is_fence(line: &str) -> bool {
    let is_of_backticks = line.starts_with("```") && !line.trim_start_matches('`').contains('`');
    is_of_backticks || line.starts_with("~~~")
}

/// Line ends and the borders of cells stay.
fn blank_out(text: &mut String, span: Range<usize>) {
    let mut previous = b' ';
    let mut blank = String::new();
    for byte in text[span.clone()].bytes() {
        let stays = matches!(byte, b'\r' | b'\n') || (byte == b'|' && previous != b'\\');
        blank.push(if stays { byte.into() } else { ' ' });
        previous = byte;
    }
    text.replace_range(span, &blank);
}

fn block(tag: &Tag, span: Range<usize>, text: &str) -> Option<Block> {
    let content = text[span.clone()].trim();
    let hidden = |is_closed: bool| {
        let reaches_the_end = text[span.end..].trim_start().is_empty();
        if !is_closed && reaches_the_end { Kind::Unclosed } else { Kind::Hidden }
    };
    let kind = match tag {
        Tag::CodeBlock(CodeBlockKind::Fenced(_)) => hidden(
            content
                .rsplit_once('\n')
                .is_none_or(|(_, last)| is_fence(last.trim_start_matches(['>', ' ']))),
        ),
        Tag::HtmlBlock if content.starts_with("<!--") => hidden(content.contains("-->")),
        Tag::Heading { level, .. } if content.starts_with('#') && !content.contains('\n') => {
            Kind::Heading { depth: *level as usize }
        }
        Tag::Item => Kind::Item { end: span.end },
        _ => return None,
    };
    // The parser may count the line end before a block as part of it.
    let start = span.end - text[span.clone()].trim_start().len();
    Some(Block { span: start..span.end, kind })
}

/// The section that `file.md#anchor` leads to: its heading, and all until the next one as high.
pub fn section<'a>(file: &'a str, anchor: &str) -> Option<&'a str> {
    let file = file.trim_start_matches(BOM);
    let headings = headings(file);
    let by_name = headings.iter().position(|heading| heading.anchor == anchor.to_lowercase());
    let place = by_name.or_else(|| {
        let marks =
            [format!("id=\"{anchor}\""), format!("name=\"{anchor}\""), format!("{{#{anchor}}}")];
        let marked_at = marks.iter().find_map(|mark| file.find(mark))?;
        headings.iter().position(|heading| heading.span.end > marked_at)
    })?;
    let heading = &headings[place];
    let next = headings[place + 1..].iter().find(|next| next.depth <= heading.depth);
    Some(file[heading.span.start..next.map_or(file.len(), |next| next.span.start)].trim_end())
}

struct Heading {
    span: Range<usize>,
    depth: usize,
    /// As GitHub makes it.
    anchor: String,
}

fn headings(file: &str) -> Vec<Heading> {
    let mut headings = Vec::new();
    let mut uses = HashMap::<String, usize>::new();
    let mut words = String::new();
    for (event, span) in parser(file).into_offset_iter() {
        match event {
            Event::Start(Tag::Heading { .. }) => words.clear(),
            Event::Text(text) | Event::Code(text) => words += &text,
            Event::End(TagEnd::Heading(level)) => {
                let mut anchor = words.trim().to_lowercase().replace(' ', "-");
                anchor.retain(|c| c.is_alphanumeric() || matches!(c, '-' | '_'));
                let earlier_uses = uses.entry(anchor.clone()).or_default();
                if *earlier_uses > 0 {
                    anchor += &format!("-{earlier_uses}");
                }
                *earlier_uses += 1;
                headings.push(Heading { span, depth: level as usize, anchor });
            }
            _ => {}
        }
    }
    headings
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_anchor_leads_to_one_section_with_its_subsections() {
        let file = "# All\n## US-1: `Pay` now!\na\n### Notes\nb\n```\n# c\n```\n## Notes\nd\n\n\
                    <a id=\"Last\"></a>\n\nThe end\n-------\ne\n";
        let first = "## US-1: `Pay` now!\na\n### Notes\nb\n```\n# c\n```";
        assert_eq!(section(file, "US-1-pay-now"), Some(first));
        assert!(section(file, "notes-1").unwrap().starts_with("## Notes\nd"));
        assert_eq!(section(file, "Last"), Some("The end\n-------\ne"));
        assert_eq!(section(file, "c"), None);
    }

    #[test]
    fn only_two_tildes_strike_out_and_no_offset_moves() {
        let file = "a ~~é\nb~~ ~c~ `~~d~~`\u{a0}e";
        let document = Document::parse(file);
        let lines: Vec<&str> = document.lines().iter().map(|line| line.text).collect();
        assert_eq!(lines, ["a     ", "    ~c~ `~~d~~`  e"]);
    }
}
