//! A model's Markdown as HTML that runs nothing and fetches nothing.

use std::sync::LazyLock;

use ammonia::{Builder, UrlRelative};
use pulldown_cmark::{CodeBlockKind, Event, Options, Parser, Tag, TagEnd, html};

/// A longer text is shown as it is written.
const MAX_BYTES: usize = 200_000;
/// Deeper structure is flattened, since a sanitizer's time grows with depth.
const MAX_DEPTH: usize = 32;

static SANITIZER: LazyLock<Builder<'static>> = LazyLock::new(|| {
    let mut builder = Builder::default();
    builder
        .rm_tags(["img"])
        .url_schemes(["http", "https", "mailto"].into())
        .url_relative(UrlRelative::Deny)
        .link_rel(Some("noopener noreferrer nofollow"))
        .set_tag_attribute_value("a", "target", "_blank")
        .add_tag_attributes("code", ["class"]);
    builder
});

/// HTML in the text stays text, and a picture becomes a link to it.
pub(crate) fn to_html(text: &str) -> String {
    if text.len() > MAX_BYTES {
        return format!("<pre>{}</pre>", ammonia::clean_text(text));
    }
    let mut depth = 0;
    let events = Parser::new_ext(text, Options::ENABLE_TABLES | Options::ENABLE_STRIKETHROUGH)
        .flat_map(|event| {
            depth += usize::from(matches!(event, Event::Start(_)));
            let is_too_deep = depth > MAX_DEPTH && matches!(event, Event::Start(_) | Event::End(_));
            depth -= usize::from(matches!(event, Event::End(_)));
            let (first, second) = match event {
                _ if is_too_deep => return [None, None],
                Event::Html(text) | Event::InlineHtml(text) => (Event::Text(text), None),
                Event::Start(Tag::HtmlBlock) => {
                    (Event::Start(Tag::CodeBlock(CodeBlockKind::Indented)), None)
                }
                Event::End(TagEnd::HtmlBlock) => (Event::End(TagEnd::CodeBlock), None),
                Event::Start(Tag::Image { link_type, dest_url, title, id }) => (
                    Event::Start(Tag::Link { link_type, dest_url, title, id }),
                    Some(Event::Text("🖼 ".into())),
                ),
                Event::End(TagEnd::Image) => (Event::End(TagEnd::Link), None),
                // In a chat, a new line is meant as one.
                Event::SoftBreak => (Event::HardBreak, None),
                other => (other, None),
            };
            [Some(first), second]
        });
    let mut written = String::new();
    html::push_html(&mut written, events.flatten());
    // The page's policy allows no style attribute.
    for cell in ["<th", "<td"] {
        written =
            written.replace(&format!("{cell} style=\"text-align: "), &format!("{cell} align=\""));
    }
    SANITIZER.clean(&written).to_string()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn structure_is_kept_and_nothing_can_run_or_load() {
        for (markdown, expected) in [
            ("a\nb **c**", "a<br>\nb <strong>c</strong>"),
            ("|a|\n|-:|\n|1|", r#"<td align="right">1</td>"#),
            ("```rust\na < b\n```", "<code class=\"language-rust\">a &lt; b\n</code>"),
            ("x <b onclick=f()>y</b>", "x &lt;b onclick=f()&gt;y&lt;/b&gt;"),
            ("<script>f()</script>", "<pre><code>&lt;script&gt;f()&lt;/script&gt;</code></pre>"),
            ("![cat](https://a.org/c.png)", r#"<a href="https://a.org/c.png""#),
        ] {
            assert!(to_html(markdown).contains(expected), "{}", to_html(markdown));
        }
        for address in
            ["javascript:f()", "JaVa&#x09;script:f()", "data:text/html,x", "/api/keys", "#/admin"]
        {
            assert!(
                !to_html(&format!("[a]({address}) ![b]({address})")).contains("href"),
                "{address}"
            );
        }
    }

    #[test]
    fn deep_or_long_text_is_still_shown() {
        let deep = to_html(&format!("{}end", "> ".repeat(50_000)));
        assert!(deep.contains("end") && deep.matches("<blockquote>").count() == MAX_DEPTH);
        assert!(to_html(&"<b>".repeat(MAX_BYTES)).starts_with("<pre>&lt;b&gt;"));
    }
}
