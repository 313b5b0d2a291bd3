//! Styled text as the little HTML that Telegram, Matrix and mail readers all take.

use damda_core::channel::{Span, Style};

fn escaped(text: &str) -> String {
    text.replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;").replace('"', "&quot;")
}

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

/// `line_break` stands for a new line outside a block of code.
pub(crate) fn write(spans: &[Span], line_break: &str) -> String {
    let (mut html, mut open): (String, &[Style]) = Default::default();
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
