//! Highlights a block of code.

use pulldown_cmark::{CowStr, Event};
use synoptic::TokOpt;

/// A highlighter's time grows faster than a line does.
const MAX_LINE_BYTES: usize = 500;
const MAX_BYTES: usize = 20_000;

/// Adds the code, with each token in a span whose class is its kind. `info` follows the fence.
pub(super) fn highlight<'a>(info: &str, code: CowStr<'a>, events: &mut Vec<Event<'a>>) {
    let lines: Vec<String> = code.split('\n').map(str::to_owned).collect();
    let is_short = code.len() <= MAX_BYTES && lines.iter().all(|line| line.len() <= MAX_LINE_BYTES);
    // A fault in the highlighter costs only the colours.
    let tokens = is_short.then(|| std::panic::catch_unwind(|| tokens(info, &lines)).ok().flatten());
    let Some(tokens) = tokens.flatten() else { return events.push(Event::Text(code)) };
    // The highlighter writes a tab as a space, so the characters come from the code itself.
    let mut characters = code.chars();
    for (kind, length) in tokens {
        let text = Event::Text(characters.by_ref().take(length).collect::<String>().into());
        match kind {
            Some(kind) => events.extend([
                Event::InlineHtml(format!("<span class=\"{kind}\">").into()),
                text,
                Event::InlineHtml("</span>".into()),
            ]),
            None => events.push(text),
        }
    }
}

/// Each token's kind, and its length in characters.
fn tokens(info: &str, lines: &[String]) -> Option<Vec<(Option<String>, usize)>> {
    let language = info.split([' ', ',']).next()?.to_lowercase();
    let mut highlighter = synoptic::from_extension(extension(&language), 1)?;
    highlighter.run(lines);
    let mut tokens = Vec::new();
    for (number, line) in lines.iter().enumerate() {
        tokens.extend(highlighter.line(number, line).into_iter().map(|token| match token {
            TokOpt::Some(text, kind) => (Some(kind), text.chars().count()),
            TokOpt::None(text) => (None, text.chars().count()),
        }));
        tokens.push((None, 1));
    }
    Some(tokens)
}

fn extension(language: &str) -> &str {
    match language {
        "csharp" | "c#" => "cs",
        "golang" => "go",
        "haskell" => "hs",
        "javascript" | "jsx" => "js",
        "kotlin" => "kt",
        "latex" => "tex",
        "python" => "py",
        "rust" => "rs",
        "shell" | "zsh" | "console" => "sh",
        "typescript" => "ts",
        other => other,
    }
}
