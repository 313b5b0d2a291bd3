//! A message's search entry: its pieces, each with keywords and a vector.

use std::ops::Range;

use bytes::Bytes;
use damda_core::{ConversationId, Message, Part, tokens};
use damda_store::Searchable;
use serde::{Deserialize, Serialize};

use super::terms::{self, Term};

/// A piece is short enough for a sentence model to read whole, and for several to fit a prompt.
const PIECE_TOKENS: u32 = 110;

#[derive(Serialize, Deserialize)]
pub(super) struct Entry {
    pub(super) conversation: ConversationId,
    pub(super) seq: u64,
    /// The writer's name, and the month and year of writing: a question may mention either.
    pub(super) speaker: Vec<Term>,
    pub(super) date: [Term; 2],
    pub(super) asks: bool,
    pub(super) pieces: Vec<Piece>,
}

#[derive(Serialize, Deserialize)]
pub(super) struct Piece {
    pub(super) place: Place,
    pub(super) terms: Vec<Term>,
    /// Of unit length, in 127ths of `scale`; empty without an embedding model.
    pub(super) vector: Bytes,
    pub(super) scale: f32,
}

/// Where a piece's text is. The index holds no text of its own.
#[derive(Clone, Serialize, Deserialize)]
pub(super) struct Place {
    pub(super) part: usize,
    pub(super) bytes: Range<usize>,
}

/// A part's searchable text; `attachment` is the text of its attachment, if it has one.
pub(super) fn text_of(part: &Part, attachment: &str) -> String {
    match part {
        Part::Text { text } | Part::ToolResult { text, .. } => text.clone(),
        Part::ToolCall { name, arguments, .. } => format!("{name} {arguments}"),
        Part::Media(media) => format!(
            "{}: {attachment}",
            if media.is_image() { format!("photo {}", media.name) } else { media.name.clone() }
        ),
        _ => String::new(),
    }
}

impl Entry {
    /// The entry without vectors, and the text to embed for each piece. `texts` has one for each part.
    pub(super) fn new(
        Searchable { conversation, message, .. }: &Searchable,
        texts: &[String],
    ) -> (Self, Vec<String>) {
        let (mut pieces, mut to_embed) = (Vec::new(), Vec::new());
        for (part, text) in texts.iter().enumerate() {
            for bytes in split(text) {
                let words = &text[bytes.clone()];
                to_embed.push(words.to_owned());
                pieces.push(Piece {
                    place: Place { part, bytes },
                    terms: terms::of_text(words),
                    vector: Bytes::new(),
                    scale: 0.0,
                });
            }
        }
        let entry = Self {
            conversation: conversation.id.clone(),
            seq: message.seq,
            speaker: terms::of_text(message.name.as_deref().unwrap_or_default()),
            date: date_terms(message),
            asks: message.text().trim_end().ends_with(['?', '？']),
            pieces,
        };
        (entry, to_embed)
    }
}

fn date_terms(message: &Message) -> [Term; 2] {
    ["%B", "%Y"].map(|field| {
        terms::of_text(&message.created_at.strftime(field).to_string())
            .first()
            .copied()
            .unwrap_or_default()
    })
}

/// A byte for each number, which is a quarter of the memory and as good for ranking.
pub(super) fn quantize(vector: &[f32]) -> (Bytes, f32) {
    let length = vector.iter().map(|value| value * value).sum::<f32>().sqrt();
    let largest = vector.iter().fold(0.0_f32, |largest, value| largest.max(value.abs()));
    let bytes = vector
        .iter()
        .map(|value| ((value / largest * 127.0).round() as i8).cast_unsigned())
        .collect();
    (bytes, Some(largest / length / 127.0).filter(|scale| scale.is_finite()).unwrap_or(0.0))
}

/// Cuts after a sentence where it can, and else after a word.
fn split(text: &str) -> Vec<Range<usize>> {
    let (mut pieces, mut start) = (Vec::new(), 0);
    loop {
        start = text.len() - text[start..].trim_start().len();
        let (rest, most) = (&text[start..], tokens::prefix(&text[start..], PIECE_TOKENS));
        if rest.is_empty() {
            return pieces;
        }
        let after = |marks: &[&str]| {
            let ends = marks.iter().filter_map(|mark| most.rfind(mark).map(|at| at + mark.len()));
            ends.max().filter(|&end| end > most.len() / 3)
        };
        let cut = after(&[". ", "? ", "! ", "\n", "。", "？", "！"])
            .or_else(|| after(&[" ", "，", "、"]));
        let length = cut.filter(|_| most.len() < rest.len()).unwrap_or(most.len());
        pieces.push(start..start + length);
        start += length;
    }
}
