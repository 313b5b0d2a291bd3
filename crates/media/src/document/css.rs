//! The styles that change what a web page's words mean. Word processors export them as classes.

use std::collections::HashMap;

use scraper::ElementRef;

use super::model::{Revision, Script, Style};

/// What each class does to the position of text, and whether it strikes text out.
#[derive(Default)]
pub(super) struct Classes(HashMap<String, (Option<Script>, bool)>);

impl Classes {
    /// Only a rule for a bare class counts. Whether others apply depends on the screen or the page.
    pub(super) fn add_sheet(&mut self, sheet: &str) {
        let mut depth = 0_usize;
        for rule in sheet.split_inclusive('}') {
            let opened = rule.matches('{').count();
            if let (0, 1, Some((selectors, declarations))) = (depth, opened, rule.split_once('{')) {
                let selectors = selectors.rsplit(['/', ';']).next().unwrap_or_default();
                let effect = effect(&compact(declarations));
                let classes = selectors.split(',').filter_map(|it| {
                    it.trim().trim_start_matches(char::is_alphanumeric).strip_prefix('.')
                });
                self.0.extend(
                    classes
                        .filter(|_| effect != (None, false))
                        .map(|class| (class.to_owned(), effect)),
                );
            }
            depth = (depth + opened).saturating_sub(1);
        }
    }

    pub(super) fn style_of(&self, element: ElementRef<'_>, around: Style) -> Style {
        let css = compact(element.attr("style").unwrap_or_default());
        let name = element.value().name();
        let (by_name, revision) = match name {
            "sup" => ((Some(Script::Raised), false), None),
            "sub" => ((Some(Script::Lowered), false), None),
            "s" | "strike" => ((None, true), None),
            "del" => ((None, false), Some(Revision::Deleted)),
            "ins" => ((None, false), Some(Revision::Inserted)),
            _ => ((None, false), None),
        };
        let by_class = element.value().classes().filter_map(|class| self.0.get(class).copied());
        let effects: Vec<_> = [effect(&css), by_name].into_iter().chain(by_class).collect();
        let is_hidden = element.attr("hidden").is_some()
            || css.contains("display:none")
            || css.contains("visibility:hidden");
        Style {
            script: effects.iter().find_map(|(script, _)| *script).unwrap_or(around.script),
            is_struck: around.is_struck || effects.iter().any(|(_, is_struck)| *is_struck),
            is_hidden: around.is_hidden || is_hidden,
            revision: revision.or(around.revision),
        }
    }
}

fn compact(declarations: &str) -> String {
    format!(";{}", declarations.split_whitespace().collect::<String>().to_lowercase())
}

fn effect(css: &str) -> (Option<Script>, bool) {
    // Small print that is shifted by a part of a line is how some programs write an exponent.
    let is_shifted = css.contains("position:relative") && css.contains("font-size:0.");
    let script = if css.contains("vertical-align:super") || (is_shifted && css.contains(";top:-0."))
    {
        Some(Script::Raised)
    } else {
        (css.contains("vertical-align:sub") || (is_shifted && css.contains(";top:0.")))
            .then_some(Script::Lowered)
    };
    (script, css.contains("line-through"))
}
