//! Flattens CommonMark events into the few blocks that matter, each with its line.

use std::ops::Range;

use pulldown_cmark::{CodeBlockKind, Event, Parser, Tag, TagEnd};

use crate::Located;

#[derive(Debug)]
pub(super) enum Block {
    Heading {
        level: usize,
        quoted: bool,
        text: Text,
    },
    /// `list` tells one list from the next; `depth` is 1 at the outermost.
    Item {
        list: usize,
        depth: usize,
        text: Text,
    },
    Paragraph(Text),
    Fence(Fence),
    Indented(String),
    Html(String),
}

/// Inline content as it renders, with code spans still in backticks.
#[derive(Debug, Default)]
pub(super) struct Text {
    rendered: String,
    bold_until: Option<usize>,
    /// The line of each code span.
    pub(super) code_lines: Vec<usize>,
}

#[derive(Debug)]
pub(super) struct Fence {
    /// The backticks or tildes that open it.
    pub(super) opener: String,
    pub(super) language: String,
    pub(super) content: String,
    pub(super) closed: bool,
}

impl Text {
    pub(super) fn all(&self) -> &str {
        self.rendered.trim()
    }

    /// The bold text that it starts with, and the rest.
    pub(super) fn split_bold(&self) -> Option<(&str, &str)> {
        self.bold_until.map(|end| self.rendered.split_at(end))
    }
}

pub(super) fn split(source: &str) -> Vec<Located<Block>> {
    let source = source.trim_start_matches('\u{feff}').replace("\r\n", "\n").replace('\r', "\n");
    let body = &source[front_matter_len(&source)..];
    let newlines: Vec<_> = body.match_indices('\n').map(|(offset, _)| offset).collect();
    let first_line = source[..source.len() - body.len()].matches('\n').count() + 1;
    let mut splitter = Splitter::default();
    for (event, range) in Parser::new(body).into_offset_iter() {
        let line = first_line + newlines.partition_point(|&newline| newline < range.start);
        splitter.take(event, body, range, line);
    }
    splitter.blocks
}

/// pulldown-cmark's own option finds front matter anywhere, and would swallow an obligation
/// that stands between two rules.
fn front_matter_len(source: &str) -> usize {
    let mut lines = source.split_inclusive('\n');
    let Some(first) = lines.next().filter(|line| matches!(line.trim_end(), "---" | "+++")) else {
        return 0;
    };
    let mut len = first.len();
    for line in lines.take_while(|line| !line.starts_with("##")) {
        len += line.len();
        if line.trim_end() == first.trim_end() || line.trim_end() == "..." {
            return len;
        }
    }
    0
}

#[derive(Default)]
struct Splitter {
    blocks: Vec<Located<Block>>,
    /// Indices of the blocks that are still taking text, innermost last.
    open: Vec<usize>,
    lists: Vec<usize>,
    quotes: usize,
    in_leading_bold: bool,
}

impl Splitter {
    fn take(&mut self, event: Event<'_>, source: &str, range: Range<usize>, line: usize) {
        match event {
            Event::Start(Tag::BlockQuote(_)) => self.quotes += 1,
            Event::End(TagEnd::BlockQuote(_)) => self.quotes -= 1,
            Event::Start(Tag::List(_)) => self.lists.push(range.start),
            Event::End(TagEnd::List(_)) => _ = self.lists.pop(),
            Event::Start(Tag::Strong) => {
                self.in_leading_bold |= self.text().is_some_and(|text| text.all().is_empty());
            }
            Event::End(TagEnd::Strong) => {
                if let (true, Some(text)) = (std::mem::take(&mut self.in_leading_bold), self.text())
                {
                    text.bold_until = Some(text.rendered.len());
                }
            }
            // The paragraphs of a loose list's item are that item's text.
            Event::Start(Tag::Paragraph) | Event::End(TagEnd::Paragraph)
                if !self.lists.is_empty() =>
            {
                self.append(" ");
            }
            Event::Start(tag) => {
                if let Some(value) = self.block_for(tag, &source[range]) {
                    self.open.push(self.blocks.len());
                    self.blocks.push(Located { line, value });
                }
            }
            Event::End(
                TagEnd::Heading(_)
                | TagEnd::Item
                | TagEnd::Paragraph
                | TagEnd::CodeBlock
                | TagEnd::HtmlBlock,
            ) => self.close(&source[range]),
            Event::InlineHtml(html) if html.starts_with("<!--") => {}
            // An anchor beside a heading's text renders as nothing.
            Event::InlineHtml(html) if html.starts_with("<a ") || &*html == "</a>" => {}
            Event::Text(text) | Event::Html(text) | Event::InlineHtml(text) => self.append(&text),
            Event::Code(code) => {
                self.append(&format!("`{code}`"));
                self.text().into_iter().for_each(|text| text.code_lines.push(line));
            }
            Event::SoftBreak | Event::HardBreak => self.append("\n"),
            _ => {}
        }
    }

    fn block_for(&self, tag: Tag<'_>, source: &str) -> Option<Block> {
        let text = Text::default();
        Some(match tag {
            Tag::Heading { level, .. } => {
                Block::Heading { level: level as usize, quoted: self.quotes > 0, text }
            }
            Tag::Item => Block::Item { list: *self.lists.last()?, depth: self.lists.len(), text },
            Tag::Paragraph => Block::Paragraph(text),
            Tag::HtmlBlock => Block::Html(String::new()),
            Tag::CodeBlock(CodeBlockKind::Indented) => Block::Indented(String::new()),
            Tag::CodeBlock(CodeBlockKind::Fenced(info)) => {
                let source = source.trim_start();
                let mark = source.chars().next()?;
                Block::Fence(Fence {
                    opener: source.chars().take_while(|&c| c == mark).collect(),
                    language: info.split([' ', '\t', ',']).next()?.to_lowercase(),
                    content: String::new(),
                    closed: false,
                })
            }
            _ => return None,
        })
    }

    fn close(&mut self, source: &str) {
        if let Some(Block::Fence(fence)) = self.current() {
            // Only a closing fence adds a line that is neither the opener nor content.
            fence.closed = source.lines().count() > fence.content.lines().count() + 1
                && source.trim_end().ends_with(&fence.opener);
        }
        self.open.pop();
    }

    fn append(&mut self, more: &str) {
        match self.current() {
            Some(
                Block::Fence(Fence { content, .. })
                | Block::Indented(content)
                | Block::Html(content),
            ) => {
                *content += more;
            }
            Some(
                Block::Heading { text, .. } | Block::Item { text, .. } | Block::Paragraph(text),
            ) => {
                text.rendered += more;
            }
            None => {}
        }
    }

    fn text(&mut self) -> Option<&mut Text> {
        match self.current()? {
            Block::Item { text, .. } | Block::Paragraph(text) => Some(text),
            _ => None,
        }
    }

    fn current(&mut self) -> Option<&mut Block> {
        Some(&mut self.blocks[*self.open.last()?].value)
    }
}
