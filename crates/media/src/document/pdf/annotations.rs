//! What lies over a page: form fields, links, notes and strokes through words.

use hayro::hayro_syntax::object::{self, Array, Dict, Name, Object};
use hayro::hayro_syntax::page::Page;
use hayro::kurbo::{Affine, Point, Rect};

use super::strings;
use crate::document::model::{Block, Style, Text};

/// The flags `Hidden` and `NoView` of an annotation, and `Pushbutton` and `Password` of a field.
const UNSEEN: u32 = 2 | 32;
const SHOWS_NO_VALUE: u32 = 1 << 16 | 1 << 13;
const MAX_FIELD_DEPTH: usize = 32;

/// All positions are on the page as it is shown.
#[derive(Default)]
pub(super) struct Annotations {
    pub(super) fields: Vec<(Rect, Text)>,
    pub(super) links: Vec<(Rect, String)>,
    pub(super) struck: Vec<Rect>,
    /// Each note's label, its words, and the areas of the words that it is about.
    pub(super) notes: Vec<(String, String, Vec<Rect>)>,
    /// Whether there is a stamp, a signature or ink, which only a picture shows.
    pub(super) has_drawing: bool,
}

pub(super) fn all<'a>(page: &Page<'a>) -> impl Iterator<Item = Dict<'a>> + use<'a> {
    let listed = page
        .raw()
        .get::<Array<'a>>("Annots")
        .map(|list| list.iter::<Object<'a>>().collect::<Vec<_>>());
    let all = listed.into_iter().flatten().filter_map(Object::into_dict);
    all.filter(|annotation| annotation.get::<u32>("F").unwrap_or(0) & UNSEEN == 0)
}

/// Whether a picture of the page would lack the words of a note or the value of a field.
pub(super) fn has_hidden_content(page: &Page<'_>) -> bool {
    all(page).any(|annotation| match kind(&annotation).as_str() {
        "Link" | "Popup" => false,
        "Widget" => inherited(&annotation, "V").is_some() && !annotation.contains_key("AP"),
        _ => strings::entry(&annotation, "Contents").is_some(),
    })
}

pub(super) fn read(page: &Page<'_>, to_page: Affine) -> Annotations {
    let mut found = Annotations::default();
    for annotation in all(page) {
        let area =
            annotation.get::<object::Rect>("Rect").map(|it| Rect::new(it.x0, it.y0, it.x1, it.y1));
        let area = to_page.transform_rect_bbox(area.unwrap_or_default());
        let kind = kind(&annotation);
        let words = strings::entry(&annotation, "Contents");
        let label = match kind.as_str() {
            "Widget" => {
                found.has_drawing |=
                    inherited(&annotation, "V").is_some_and(|it| matches!(it, Object::Dict(_)));
                found.fields.extend(field_value(&annotation).map(|value| (area, value)));
                continue;
            }
            "Link" => {
                let target =
                    annotation.get::<Dict<'_>>("A").and_then(|it| strings::entry(&it, "URI"));
                found.links.extend(target.map(|target| (area, target)));
                continue;
            }
            // Typed onto the page, often to fill in a form that has no fields.
            "FreeText" if let Some(words) = &words => {
                found.fields.push((area, Text::plain(words)));
                continue;
            }
            "Popup" => continue,
            "Highlight" | "Underline" | "Squiggly" => "highlight",
            "Text" | "StrikeOut" | "Caret" | "FileAttachment" => "comment",
            _ => {
                found.has_drawing = true;
                "comment"
            }
        };
        let mut marked = quadrilaterals(&annotation, to_page);
        if kind == "StrikeOut" {
            found.struck.extend(if marked.is_empty() {
                vec![area]
            } else {
                std::mem::take(&mut marked)
            });
        }
        let author = strings::entry(&annotation, "T").map(|author| format!(" by {author}"));
        if words.is_some() || !marked.is_empty() {
            found.notes.push((
                format!("{label}{}", author.unwrap_or_default()),
                words.unwrap_or_default(),
                marked,
            ));
        }
    }
    found
}

/// A note, after the words that it is about.
pub(super) fn note(label: &str, words: &str, marked: &str) -> Block {
    let quoted = if marked.is_empty() { String::new() } else { format!("“{marked}” ") };
    Block::note(label, vec![Block::paragraph(&(quoted + words))])
}

fn kind(annotation: &Dict<'_>) -> String {
    strings::entry(annotation, "Subtype").unwrap_or_default()
}

fn quadrilaterals(annotation: &Dict<'_>, to_page: Affine) -> Vec<Rect> {
    let numbers: Vec<f64> =
        annotation.get::<Array<'_>>("QuadPoints").map(|it| it.iter().collect()).unwrap_or_default();
    let areas = numbers.as_chunks::<8>().0.iter().map(|corners| {
        let corner = |at: usize| to_page * Point::new(corners[at], corners[at + 1]);
        Rect::from_points(corner(0), corner(2)).union_pt(corner(4)).union_pt(corner(6))
    });
    areas.collect()
}

fn inherited<'a>(widget: &Dict<'a>, key: &str) -> Option<Object<'a>> {
    let chain = std::iter::successors(Some(widget.clone()), |field| field.get("Parent"));
    chain.take(MAX_FIELD_DEPTH).find_map(|field| field.get(key))
}

fn field_value(widget: &Dict<'_>) -> Option<Text> {
    let words =
        |key: &str| strings::of(&inherited(widget, key)?).filter(|it| !it.trim().is_empty());
    let flags = inherited(widget, "Ff").and_then(Object::into_i32).unwrap_or(0).cast_unsigned();
    if flags & SHOWS_NO_VALUE != 0 {
        return None;
    }
    let mut text = Text::default();
    if words("FT").as_deref() == Some("Btn") {
        let state = widget.get::<Name<'_>>("AS").map(|state| state.as_str().to_owned());
        text.check_box(state.or_else(|| words("V")).is_some_and(|state| state != "Off"));
    } else {
        let chosen: Vec<String> = match inherited(widget, "V")? {
            Object::Array(several) => several.iter().filter_map(|it| strings::of(&it)).collect(),
            one => vec![strings::of(&one)?],
        };
        let shown: Vec<String> =
            chosen.into_iter().map(|value| option_label(widget, value)).collect();
        text.push(
            Some(shown.join(", ")).as_deref().filter(|it| !it.trim().is_empty())?,
            Style::default(),
        );
    }
    // The tooltip is the form's own name for the field, unless it only repeats the field's id.
    if let Some(name) = words("TU").filter(|name| Some(name) != words("T").as_ref()) {
        text.push(" ", Style::default());
        text.remark(format!("field: {name}"));
    }
    Some(text)
}

/// A list's option may be stored as a code, and shown as other words.
fn option_label(widget: &Dict<'_>, value: String) -> String {
    let options = inherited(widget, "Opt").and_then(Object::into_array);
    let pairs = options
        .iter()
        .flat_map(|options| options.iter::<Object<'_>>())
        .filter_map(Object::into_array);
    let mut pairs =
        pairs.map(|pair| pair.iter().filter_map(|it| strings::of(&it)).collect::<Vec<_>>());
    pairs.find(|pair| pair.first() == Some(&value)).and_then(|mut pair| pair.pop()).unwrap_or(value)
}
