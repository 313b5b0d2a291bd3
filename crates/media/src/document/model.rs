//! What a document shows, whatever its format. Each reader makes this, and `markdown` writes it.

/// A page, a slide, a sheet, or all of a document that has no fixed pages.
#[derive(Default)]
pub(super) struct Section {
    /// The name of the file that it belongs to, if that file is inside another.
    pub(super) file: Option<String>,
    pub(super) place: Place,
    pub(super) is_hidden: bool,
    pub(super) blocks: Vec<Block>,
}

#[derive(Default, Clone, PartialEq)]
pub(super) enum Place {
    #[default]
    Body,
    Page(u32),
    Slide(u32),
    Sheet(String),
}

#[derive(Clone, PartialEq)]
pub(super) enum Block {
    Heading(u8, Text),
    Paragraph(Text),
    /// `marker` is the number or bullet as it is printed.
    ListItem {
        depth: u8,
        marker: String,
        text: Text,
    },
    Table(Vec<Vec<Cell>>),
    /// Text whose spacing matters.
    Verbatim(String),
    /// What stands apart from the running text, such as a footnote, a comment or a text box.
    Note {
        label: String,
        blocks: Vec<Block>,
    },
}

#[derive(Clone, PartialEq)]
pub(super) enum Cell {
    Content(Vec<Block>),
    MergedLeft,
    MergedUp,
}

/// A paragraph's content.
#[derive(Default, Clone, PartialEq)]
pub(super) struct Text(pub(super) Vec<Inline>);

#[derive(Clone, PartialEq)]
pub(super) enum Inline {
    Words(String, Style),
    /// The target of the link whose words come just before.
    LinkTarget(String),
    /// Damda's own words about the place, such as a footnote's mark or a field's name.
    Remark(String),
    /// An index into the document's figures, and the picture's alternative text.
    Figure(usize, String),
}

/// The formatting that changes what words mean.
#[derive(Default, Clone, Copy, PartialEq)]
pub(super) struct Style {
    pub(super) script: Script,
    pub(super) is_struck: bool,
    pub(super) is_hidden: bool,
    pub(super) revision: Option<Revision>,
}

#[derive(Default, Clone, Copy, PartialEq)]
pub(super) enum Script {
    #[default]
    Normal,
    Raised,
    Lowered,
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Revision {
    Inserted,
    Deleted,
}

impl Section {
    pub(super) fn new(place: Place, blocks: Vec<Block>) -> Self {
        Self { place, blocks, ..Self::default() }
    }

    /// The sections of a document that has no pages.
    pub(super) fn body(blocks: Vec<Block>) -> Vec<Self> {
        vec![Self::new(Place::Body, blocks)]
    }
}

impl Block {
    pub(super) fn paragraph(words: &str) -> Self {
        Self::Paragraph(Text::plain(words))
    }

    pub(super) fn note(label: impl Into<String>, blocks: Vec<Block>) -> Self {
        Self::Note { label: label.into(), blocks }
    }

    pub(super) fn comment(author: Option<&str>, blocks: Vec<Block>) -> Self {
        match author.map(str::trim).filter(|author| !author.is_empty()) {
            Some(author) => Self::note(format!("comment by {author}"), blocks),
            None => Self::note("comment", blocks),
        }
    }
}

impl Cell {
    pub(super) const EMPTY: Self = Self::Content(Vec::new());

    pub(super) fn of(text: Text) -> Self {
        if text.is_blank() { Self::EMPTY } else { Self::Content(vec![Block::Paragraph(text)]) }
    }

    pub(super) fn plain(words: &str) -> Self {
        Self::of(Text::plain(words))
    }
}

impl Text {
    pub(super) fn plain(words: &str) -> Self {
        Self::styled(words, Style::default())
    }

    pub(super) fn styled(words: &str, style: Style) -> Self {
        let mut text = Self::default();
        text.push(words, style);
        text
    }

    pub(super) fn push(&mut self, words: &str, style: Style) {
        match self.0.last_mut() {
            Some(Inline::Words(last, last_style)) if *last_style == style => last.push_str(words),
            _ if words.is_empty() => {}
            _ => self.0.push(Inline::Words(words.to_owned(), style)),
        }
    }

    pub(super) fn remark(&mut self, remark: impl Into<String>) {
        self.0.push(Inline::Remark(remark.into()));
    }

    pub(super) fn check_box(&mut self, is_ticked: bool) {
        self.push(if is_ticked { "☑" } else { "☐" }, Style::default());
    }

    /// Ends a link. One within the document has no use outside it, and is left as its words.
    pub(super) fn link_to(&mut self, target: &str) {
        let target = target.trim();
        let shown = target.strip_prefix("mailto:").unwrap_or(target).trim_end_matches('/');
        let is_shown = matches!(
            self.0.last(),
            Some(Inline::Words(words, _)) if words.trim_end().trim_end_matches('/').ends_with(shown)
        );
        let is_useless =
            ["#", "javascript:", "data:"].iter().any(|start| target.starts_with(start));
        if !target.is_empty() && !is_shown && !is_useless && !self.is_blank() {
            self.0.push(Inline::LinkTarget(target.to_owned()));
        }
    }

    pub(super) fn append(&mut self, more: Self) {
        for inline in more.0 {
            match inline {
                Inline::Words(words, style) => self.push(&words, style),
                other => self.0.push(other),
            }
        }
    }

    pub(super) fn is_blank(&self) -> bool {
        self.0.iter().all(|it| matches!(it, Inline::Words(words, _) if words.trim().is_empty()))
    }
}

impl Style {
    /// Whether the words are part of what the document says now.
    pub(super) fn is_current(self) -> bool {
        !self.is_struck && !self.is_hidden && self.revision != Some(Revision::Deleted)
    }
}

/// A paragraph that is being read, with the notes that will follow it.
#[derive(Default)]
pub(super) struct Paragraph {
    pub(super) text: Text,
    pub(super) notes: Vec<Block>,
}
