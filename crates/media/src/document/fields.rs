//! Word's fields. Most show a stored result, but a form field's state and a link's target are not
//! part of it.

use super::model::{Style, Text};
use super::xml::{Element, Node, is_on};

/// The fields that have begun and not ended, each with its instruction.
#[derive(Default)]
pub(super) struct Fields(Vec<Field>);

#[derive(Default)]
struct Field {
    instruction: String,
    has_result: bool,
}

impl Fields {
    /// Whether text now belongs to an instruction, which is not shown.
    pub(super) fn in_instruction(&self) -> bool {
        self.0.last().is_some_and(|field| !field.has_result)
    }

    pub(super) fn add_instruction(&mut self, words: &str) {
        self.0.last_mut().into_iter().for_each(|field| field.instruction.push_str(words));
    }

    pub(super) fn mark(&mut self, mark: Node<'_, '_>, text: &mut Text) {
        match mark.get("fldCharType") {
            Some("begin") => {
                form_value(mark, text);
                self.0.push(Field::default());
            }
            Some("separate") => self.0.last_mut().into_iter().for_each(|it| it.has_result = true),
            _ => self.0.pop().into_iter().for_each(|field| end(&field.instruction, text)),
        }
    }
}

/// Adds what follows a field's result.
pub(super) fn end(instruction: &str, text: &mut Text) {
    let Some(arguments) = instruction.trim_start().strip_prefix("HYPERLINK") else { return };
    let target = match arguments.trim_start().strip_prefix('"') {
        Some(quoted) => quoted.split('"').next(),
        None => arguments.split_whitespace().next().filter(|word| !word.starts_with('\\')),
    };
    text.link_to(target.unwrap_or_default());
}

fn form_value(mark: Node<'_, '_>, text: &mut Text) {
    if let Some(check_box) = mark.below("checkBox") {
        text.check_box(
            check_box.child("checked").or(check_box.child("default")).is_some_and(is_on),
        );
    }
    if let Some(list) = mark.below("ddList") {
        let chosen = list.value("result").or(list.value("default")).and_then(|it| it.parse().ok());
        let entry = list.all("listEntry").nth(chosen.unwrap_or(0));
        text.push(entry.and_then(|it| it.get("val")).unwrap_or_default(), Style::default());
    }
}
