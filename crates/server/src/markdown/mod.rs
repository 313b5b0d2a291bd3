//! A model's Markdown as HTML that runs nothing and fetches nothing.

mod code;
mod formula;
mod source;

use std::sync::LazyLock;

use ammonia::{Builder, UrlRelative};
use pulldown_cmark::{CodeBlockKind, Event, Parser, Tag, TagEnd, TextMergeStream, html};

use source::Source;

/// A longer text is shown as it is written.
const MAX_BYTES: usize = 200_000;
/// Deeper structure is flattened, since a sanitizer's time grows with depth.
const MAX_DEPTH: usize = 32;

/// Later code stays plain. Starting a highlighter costs as much as a short block does.
const MAX_HIGHLIGHTED_BYTES: usize = 30_000;
const LEAST_BLOCK_BYTES: usize = 200;

static SANITIZER: LazyLock<Builder<'static>> = LazyLock::new(|| {
    let mut builder = Builder::default();
    builder
        .rm_tags(["img"])
        .url_schemes(["http", "https", "mailto"].into())
        .url_relative(UrlRelative::Deny)
        .link_rel(Some("noopener noreferrer nofollow"))
        .set_tag_attribute_value("a", "target", "_blank")
        .add_tag_attributes("code", ["class"])
        .add_tag_attributes("span", ["class"])
        .add_tags(formula::TAGS);
    for tag in formula::TAGS {
        builder.add_tag_attributes(tag, formula::ATTRIBUTES);
    }
    builder
});

/// HTML in the text stays text, and a picture becomes a link to it.
pub(crate) fn to_html(text: &str) -> String {
    if text.len() > MAX_BYTES {
        return format!("<pre>{}</pre>", ammonia::clean_text(text));
    }
    let source = Source::of(text);
    let mut events = Vec::new();
    let mut language = None;
    let mut highlighted_bytes = 0;
    let mut depth = 0;
    for event in TextMergeStream::new(Parser::new_ext(&source.text, source::OPTIONS)) {
        depth += usize::from(matches!(event, Event::Start(_)));
        let is_too_deep = depth > MAX_DEPTH && matches!(event, Event::Start(_) | Event::End(_));
        depth -= usize::from(matches!(event, Event::End(_)));
        let is_code_in = language.take();
        if let Event::Start(Tag::CodeBlock(CodeBlockKind::Fenced(info))) = &event {
            language = Some(info.clone());
        }
        match event {
            _ if is_too_deep => {}
            Event::Text(text) => match is_code_in {
                Some(_) if highlighted_bytes > MAX_HIGHLIGHTED_BYTES => {
                    events.push(Event::Text(text))
                }
                Some(language) => {
                    highlighted_bytes += text.len().max(LEAST_BLOCK_BYTES);
                    code::highlight(&language, text, &mut events);
                }
                None => source.restore(&text, &mut events),
            },
            Event::Html(text) | Event::InlineHtml(text) => source.restore(&text, &mut events),
            Event::Start(Tag::HtmlBlock) => {
                events.push(Event::Start(Tag::CodeBlock(CodeBlockKind::Indented)));
            }
            Event::End(TagEnd::HtmlBlock) => events.push(Event::End(TagEnd::CodeBlock)),
            Event::Start(Tag::Image { link_type, dest_url, title, id }) => events.extend([
                Event::Start(Tag::Link { link_type, dest_url, title, id }),
                Event::Text("🖼 ".into()),
            ]),
            Event::End(TagEnd::Image) => events.push(Event::End(TagEnd::Link)),
            // In a chat, a new line is meant as one.
            Event::SoftBreak => events.push(Event::HardBreak),
            other => events.push(other),
        }
    }
    let mut written = String::new();
    html::push_html(&mut written, events.into_iter());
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
            ("```text\na < b\n```", "<code class=\"language-text\">a &lt; b\n</code>"),
            ("```rust\n\tlet a\n```", "\t<span class=\"keyword\">let</span> a\n</code>"),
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
    fn emphasis_may_have_punctuation_inside_and_a_particle_outside() {
        for (markdown, expected) in [
            ("**합계(부가세 포함)**는", "<strong>합계(부가세 포함)</strong>는"),
            ("값은**“10%”**이고 *(약)*이", "값은<strong>“10%”</strong>이고 <em>(약)</em>이"),
            ("(**합계**)와 ~~a!~~を", "(<strong>합계</strong>)와 <del>a!</del>を"),
            (
                "**`a`**를 `)**는` 2)*셋",
                "<strong><code>a</code></strong>를 <code>)**는</code> 2)*셋",
            ),
            ("3~5일, 7~9일", "3~5일, 7~9일"),
            (r"\*\*별\*\*은", "**별**은"),
        ] {
            assert_eq!(to_html(markdown), format!("<p>{expected}</p>\n"));
        }
    }

    #[test]
    fn formulas_are_found_and_prices_are_not() {
        for formula in ["$x^2$", r"\(x^2\)", "$$\nx^2\n$$", r"\[x^2\]", r"$\boxed{x^2}$"] {
            let written = to_html(formula);
            assert!(written.contains("<msup><mi>x</mi><mn>2</mn></msup>"), "{written}");
        }
        for text in ["$5 and $10", "$5-$10", "US$5/US$7", "$HOME/$USER", "a $ b $ c", "$10 or 5$"] {
            assert_eq!(to_html(text), format!("<p>{text}</p>\n"));
        }
        assert!(
            to_html(r"\[1\] `$x$` $\nosuch{a}$").contains(r"[1] <code>$x$</code> $\nosuch{a}$")
        );
    }

    #[test]
    fn deep_or_long_text_is_still_shown() {
        let deep = to_html(&format!("{}end", "> ".repeat(50_000)));
        assert!(deep.contains("end") && deep.matches("<blockquote>").count() == MAX_DEPTH);
        assert!(to_html(&"<b>".repeat(MAX_BYTES)).starts_with("<pre>&lt;b&gt;"));
    }
}
