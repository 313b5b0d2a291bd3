//! Finds a LaTeX formula's end, and writes it as MathML.

use math_core::{LatexToMathML, MathCoreConfig, MathDisplay};

#[rustfmt::skip]
pub(super) const TAGS: &[&str] = &[
    "math", "menclose", "merror", "mfrac", "mi", "mmultiscripts", "mn", "mo", "mover", "mpadded",
    "mphantom", "mprescripts", "mroot", "mrow", "mspace", "msqrt", "msub", "msubsup", "msup",
    "mtable", "mtd", "mtext", "mtr", "munder", "munderover",
];
#[rustfmt::skip]
pub(super) const ATTRIBUTES: &[&str] = &[
    "accent", "accentunder", "data-style", "depth", "display", "displaystyle", "form", "height",
    "largeop", "linethickness", "lspace", "mathvariant", "maxsize", "minsize", "movablelimits",
    "notation", "rspace", "scriptlevel", "stretchy", "symmetric", "width",
];

const MAX_BYTES: usize = 2000;
/// The converter recurses for each group and each command.
const MAX_GROUPS_AND_COMMANDS: usize = 250;

pub(super) struct Formula<'a> {
    /// With its delimiters.
    pub(super) written: &'a str,
    latex: &'a str,
    display: MathDisplay,
}

impl<'a> Formula<'a> {
    /// The one that `text` begins with. `begins_line` is whether nothing is before it on its line.
    pub(super) fn at_start_of(text: &'a str, begins_line: bool) -> Option<Self> {
        let delimiters = [
            ("$$", "$$", MathDisplay::Block),
            ("$", "$", MathDisplay::Inline),
            (r"\[", r"\]", MathDisplay::Block),
            (r"\(", r"\)", MathDisplay::Inline),
        ];
        let (open, close, display) = delimiters.into_iter().find(|it| text.starts_with(it.0))?;
        let inside = &text[open.len()..text.floor_char_boundary(MAX_BYTES)];
        let latex = &inside[..inside.find(close)?];
        let (written, after) = text.split_at(open.len() + latex.len() + close.len());
        let ends_line = after.is_empty() || after.trim_start_matches(' ').starts_with(['\r', '\n']);
        let is_formula = match open {
            // Pandoc's rule, which leaves prices alone, and no shell variable's name after it.
            "$" => {
                latex == latex.trim()
                    && !latex.contains('\n')
                    && !is_between_prices(latex)
                    && !after.starts_with(|next: char| next.is_ascii_alphanumeric())
            }
            // Markdown writes a plain bracket in the same way.
            r"\[" => (begins_line && ends_line) || latex.contains(['\\', '=', '^', '_']),
            _ => true,
        };
        let is_sound = !latex.trim().is_empty() && !latex.contains("\n\n");
        (is_formula && is_sound).then_some(Self { written, latex, display })
    }

    /// There is none for a formula that is wrong, too large, or uses what the converter lacks.
    pub(super) fn mathml(&self) -> Option<String> {
        if self.latex.matches(['{', '\\']).count() > MAX_GROUPS_AND_COMMANDS {
            return None;
        }
        let convert = || {
            let converted = converter()?.convert_with_local_state(self.latex, self.display);
            converted.ok().map(|converted| converted.mathml)
        };
        // The page's policy allows no style attribute, so its script applies these.
        Some(std::panic::catch_unwind(convert).ok()??.replace(" style=\"", " data-style=\""))
    }
}

/// As in `$10 or 5$`, and `**$10**, **5$**`.
fn is_between_prices(latex: &str) -> bool {
    let has_word = latex
        .split(' ')
        .skip(1)
        .any(|word| word.len() > 1 && word.chars().all(char::is_alphabetic));
    latex.contains("**")
        || (latex.starts_with(|first: char| first.is_ascii_digit())
            && has_word
            && !latex.contains('\\'))
}

/// Models box their results, and MathML Core has no boxes.
fn converter() -> Option<LatexToMathML> {
    let macros = vec![("boxed".into(), r"\underline{#1}".into())];
    LatexToMathML::new(MathCoreConfig { macros, ..MathCoreConfig::default() }).ok()
}
