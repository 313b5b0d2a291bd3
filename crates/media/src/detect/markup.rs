//! The formats that are text with a structure: SVG, HTML and mail.

use quick_xml::events::Event;

/// Whether the text's root element is `svg`, with nothing but prologue before it.
pub(super) fn is_svg(text: &str) -> bool {
    // Prose may open with a bare tag; a drawing has a namespace or a size.
    root_element(text).is_some_and(|(name, has_attributes)| name == "svg" && has_attributes)
}

pub(super) fn is_html(text: &str) -> bool {
    let start = text.trim_start();
    start.get(..14).is_some_and(|start| start.eq_ignore_ascii_case("<!doctype html"))
        || root_element(start).is_some_and(|(name, _)| name.eq_ignore_ascii_case("html"))
}

/// Whether it opens with headers that only a mail program writes. A pasted mail is text.
pub(super) fn is_mail(text: &str) -> bool {
    let lines = text.lines().take_while(|line| !line.is_empty());
    let names: Option<Vec<String>> = lines
        .filter(|line| !line.starts_with([' ', '\t']) && !line.starts_with("From "))
        .map(|line| Some(line.split_once(':')?.0.to_ascii_lowercase()))
        .collect();
    let has = |name: &str| names.iter().flatten().any(|found| found == name);
    has("from") && (has("mime-version") || has("message-id") || has("received"))
}

/// Its name, and whether it has attributes.
fn root_element(text: &str) -> Option<(String, bool)> {
    let mut reader = quick_xml::Reader::from_str(text);
    loop {
        match reader.read_event().ok()? {
            Event::Start(root) | Event::Empty(root) => {
                let has_attributes = !root.attributes_raw().trim().is_empty();
                return Some((root.local_name().as_ref().to_owned(), has_attributes));
            }
            Event::Decl(_) | Event::Comment(_) | Event::DocType(_) | Event::PI(_) => {}
            Event::Text(text) if text.trim().is_empty() => {}
            _ => return None,
        }
    }
}
