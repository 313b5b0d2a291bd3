//! Writes styled text in the subset of HTML that Telegram, Matrix and mail readers all accept.

use damda_core::channel::{Span, Style};

fn escaped(text: &str) -> String {
    text.replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;").replace('"', "&quot;")
}

/// Gives a style's opening and closing tags.
fn tags(style: &Style) -> (String, &'static str) {
    match style {
        Style::Bold => ("<b>".into(), "</b>"),
        Style::Italic => ("<i>".into(), "</i>"),
        Style::Struck => ("<s>".into(), "</s>"),
        Style::Code => ("<code>".into(), "</code>"),
        Style::Quote => ("<blockquote>".into(), "</blockquote>"),
        Style::Link(url) => (format!("<a href=\"{}\">", escaped(url)), "</a>"),
        Style::Block(language) if language.is_empty() => ("<pre>".into(), "</pre>"),
        Style::Block(language) => {
            (format!("<pre><code class=\"language-{}\">", escaped(language)), "</code></pre>")
        }
    }
}

/// `line_break` is written for each new line outside a code block.
pub(crate) fn write(spans: &[Span], line_break: &str) -> String {
    let mut html = String::new();
    let mut open: &[Style] = &[];
    // A last span without styles closes every tag that is still open.
    let end = Span { text: String::new(), styles: Vec::new() };
    for span in spans.iter().chain([&end]) {
        let shared = open.iter().zip(&span.styles).take_while(|(a, b)| a == b).count();
        html.extend(open[shared..].iter().rev().map(|style| tags(style).1));
        html.extend(span.styles[shared..].iter().map(|style| tags(style).0));
        let is_block = span.styles.iter().any(|style| matches!(style, Style::Block(_)));
        html += &escaped(&span.text).replace('\n', if is_block { "\n" } else { line_break });
        open = &span.styles;
    }
    html
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::{span, styled_text};

    #[test]
    fn every_style_is_written_and_text_is_escaped() {
        insta::assert_snapshot!("styles", write(&styled_text(), "<br>"));
    }

    #[test]
    fn a_link_cannot_leave_its_attribute() {
        let link = span("x", &[Style::Link("https://example.org/\"><img>".into())]);
        let html = r#"<a href="https://example.org/&quot;&gt;&lt;img&gt;">x</a>"#;
        assert_eq!(write(&[link], "\n"), html);
    }
}
