//! XML by local names. Office formats have several namespaces for each element, by their version.

pub(super) use roxmltree::{Document, Node};

use crate::error::Result;
use crate::nesting::check_depth;
use crate::{Format, MediaError};

/// About a gigabyte of tree. A document of 5,000 pages has a third as many.
const MAX_NODES: u32 = 12_000_000;

pub(super) fn parse(format: Format, text: &str) -> Result<Document<'_>> {
    check_depth(format, text)?;
    let options = roxmltree::ParsingOptions {
        allow_dtd: !text.contains("<!ENTITY"),
        nodes_limit: MAX_NODES,
        ..Default::default()
    };
    Document::parse_with_options(text.trim_start(), options).map_err(|error| match error {
        roxmltree::Error::NodesLimitReached => {
            MediaError::over("the size of its XML", format!("{MAX_NODES} nodes"))
        }
        other => MediaError::damaged(format, other),
    })
}

pub(super) trait Element<'a>: Sized {
    fn name(self) -> &'a str;

    fn elements(self) -> impl Iterator<Item = Self>;

    fn all(self, name: &'static str) -> impl Iterator<Item = Self>;

    fn child(self, name: &str) -> Option<Self>;

    fn all_below(self, name: &'static str) -> impl Iterator<Item = Self>;

    fn below(self, name: &'static str) -> Option<Self> {
        self.all_below(name).next()
    }

    fn get(self, attribute: &str) -> Option<&'a str>;

    /// An attribute that names a relationship, beside which a plain `id` may stand.
    fn reference(self, attribute: &str) -> Option<&'a str>;

    fn number(self, attribute: &str) -> Option<u32> {
        self.get(attribute)?.trim().parse().ok()
    }

    fn flag(self, attribute: &str) -> bool {
        matches!(self.get(attribute), Some("1" | "true"))
    }

    /// The `val` attribute of a child, which is how Office writes most properties.
    fn value(self, child: &str) -> Option<&'a str> {
        self.child(child)?.get("val")
    }

    fn all_text(self) -> String;
}

impl<'a> Element<'a> for Node<'a, 'a> {
    fn name(self) -> &'a str {
        self.tag_name().name()
    }

    fn elements(self) -> impl Iterator<Item = Self> {
        self.children().filter(Node::is_element)
    }

    fn all(self, name: &'static str) -> impl Iterator<Item = Self> {
        self.children().filter(move |node| node.name() == name)
    }

    fn child(self, name: &str) -> Option<Self> {
        self.children().find(|node| node.name() == name)
    }

    fn all_below(self, name: &'static str) -> impl Iterator<Item = Self> {
        self.descendants().filter(move |node| node.name() == name)
    }

    fn get(self, attribute: &str) -> Option<&'a str> {
        self.attributes().find(|it| it.name() == attribute).map(|it| it.value())
    }

    fn reference(self, attribute: &str) -> Option<&'a str> {
        let mut qualified = self.attributes().filter(|it| it.namespace().is_some());
        qualified.find(|it| it.name() == attribute).map(|it| it.value())
    }

    fn all_text(self) -> String {
        self.descendants().filter(Node::is_text).filter_map(|node| node.text()).collect()
    }
}

/// Word's switches are on unless their value says otherwise.
pub(super) fn is_on(switch: Node<'_, '_>) -> bool {
    !matches!(switch.get("val"), Some("0" | "false" | "off"))
}
