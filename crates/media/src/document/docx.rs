//! The text of a Word document: body, then notes, headers, footers and comments.

use std::io::{BufRead, BufReader};

use quick_xml::events::{BytesStart, Event};

use super::{Excerpt, archive};
use crate::error::Result;
use crate::{Format, MediaError};

const PARTS: [&str; 6] = [
    "word/document",
    "word/footnotes",
    "word/endnotes",
    "word/header",
    "word/footer",
    "word/comments",
];

pub(super) fn read(bytes: &[u8], excerpt: &mut Excerpt) -> Result<()> {
    let damaged = |error: &dyn std::fmt::Display| MediaError::damaged(Format::Docx, error);
    let mut archive = archive::open(Format::Docx, bytes)?;
    for prefix in PARTS {
        for index in 0..archive.len() {
            let entry = archive.by_index(index).map_err(|error| damaged(&error))?;
            let number = entry
                .name_raw()
                .strip_prefix(prefix.as_bytes())
                .and_then(|rest| rest.strip_suffix(b".xml"));
            if number.is_some_and(|number| number.iter().all(u8::is_ascii_digit)) {
                read_part(BufReader::new(entry), excerpt).map_err(|error| damaged(&error))?;
            }
        }
    }
    Ok(())
}

/// Writes a paragraph or a table row as one line. Entities are never expanded from a DTD.
fn read_part(xml: impl BufRead, excerpt: &mut Excerpt) -> quick_xml::Result<()> {
    let mut reader = quick_xml::Reader::from_reader(xml);
    let mut buffer = Vec::new();
    let mut line = String::new();
    let mut in_text = false;
    let mut cells_deep = 0u32;
    while !excerpt.cut {
        buffer.clear();
        match reader.read_event_into(&mut buffer)? {
            // Skip tab stops, the second copy of each text box, and text that was moved elsewhere.
            Event::Start(tag)
                if matches!(tag.local_name().as_ref(), "tabs" | "Fallback" | "moveFrom") =>
            {
                reader.read_to_end_into(tag.name(), &mut Vec::new())?;
            }
            Event::Start(tag) | Event::Empty(tag)
                if !matches!(tag.local_name().as_ref(), "t" | "tc") =>
            {
                line.push_str(&marker(&tag))
            }
            Event::Start(tag) if tag.local_name().as_ref() == "t" => in_text = true,
            Event::Start(_) => cells_deep += 1,
            Event::Text(text) if in_text => line.push_str(&text),
            Event::GeneralRef(entity) if in_text => line.push_str(
                &quick_xml::escape::unescape(&format!("&{};", &*entity)).unwrap_or_default(),
            ),
            Event::End(tag) => match tag.local_name().as_ref() {
                "t" => in_text = false,
                "tc" => {
                    cells_deep = cells_deep.saturating_sub(1);
                    line.push_str("| ");
                }
                "p" | "tr" if cells_deep > 0 => line.push(' '),
                "p" | "tr" => {
                    let text = line.strip_suffix("| ").unwrap_or(&line).trim_end();
                    if !text.is_empty() {
                        excerpt.push(&format!("{text}\n"));
                    }
                    line.clear();
                }
                _ => {}
            },
            Event::Eof => break,
            _ => {}
        }
    }
    Ok(())
}

/// What an element without text of its own stands for, in Markdown.
fn marker(tag: &BytesStart<'_>) -> String {
    match tag.local_name().as_ref() {
        "tab" => "\t".into(),
        "br" | "cr" => "\n".into(),
        "noBreakHyphen" => "-".into(),
        "numPr" => "- ".into(),
        "pStyle" => {
            let style = tag.try_get_attribute("w:val").ok().flatten();
            let level =
                style.and_then(|style| style.value.strip_prefix("Heading")?.parse::<usize>().ok());
            level.map_or_else(String::new, |level| format!("{} ", "#".repeat(level.min(6))))
        }
        _ => String::new(),
    }
}
