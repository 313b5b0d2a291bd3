//! A message's search entry: its pieces, each with keywords and a vector for each sentence.

use std::ops::Range;

use damda_core::{ConversationId, Message, Part, Role, tokens};
use damda_store::Searchable;
use jiff::tz::TimeZone;
use serde::{Deserialize, Serialize};

use super::meaning::Meaning;
use super::terms::{self, Term};

/// A piece is short enough for a sentence model to read whole, and for several to fit a prompt.
const PIECE_TOKENS: u32 = 110;
/// Anything shorter, such as a greeting or an abbreviation, is read with its neighbour.
const MIN_SENTENCE_TOKENS: u32 = 6;
/// A shorter line is a heading or an item, and ends where its writer ended it.
const WRAPPED_LINE_BYTES: usize = 40;
const SENTENCE_ENDS: [&str; 7] = [". ", "? ", "! ", "\n", "。", "？", "！"];

#[derive(Serialize, Deserialize)]
pub(crate) struct Entry {
    pub(crate) conversation: ConversationId,
    pub(crate) seq: u64,
    /// The writer's name, and the month and year of writing: a question may mention either.
    pub(crate) speaker: Vec<Term>,
    pub(crate) date: [Term; 2],
    /// Whether it ends with a question, and whether that is all that it holds.
    pub(crate) asks: bool,
    pub(crate) only_asks: bool,
    pub(crate) pieces: Vec<Piece>,
    /// Its time in microseconds, and whether a person wrote it. They are stored with the message.
    #[serde(skip)]
    pub(crate) at: i64,
    #[serde(skip)]
    pub(crate) is_persons: bool,
}

#[derive(Serialize, Deserialize)]
pub(crate) struct Piece {
    pub(crate) place: Place,
    pub(crate) terms: Vec<Term>,
    /// One vector for a whole piece would blur a fact that is mentioned in passing.
    pub(crate) meaning: Meaning,
}

/// Where a piece's text is. The index holds no text of its own.
#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Place {
    pub(crate) part: usize,
    pub(crate) bytes: Range<usize>,
}

/// A part's searchable text; `attachment` is the text of its attachment, if it has one.
pub(crate) fn text_of(part: &Part, attachment: &str) -> String {
    match part {
        Part::Text { text } | Part::ToolResult { text, .. } => text.clone(),
        Part::ToolCall { name, arguments, .. } => format!("{name} {arguments}"),
        Part::Media(media) => format!(
            "{}: {}",
            if media.is_image() { format!("photo {}", media.name) } else { media.name.clone() },
            unwrapped(attachment),
        ),
        _ => String::new(),
    }
}

/// Joins the lines that a page's width has broken, so that sentences are whole. No byte moves.
pub(crate) fn unwrapped(text: &str) -> String {
    let lines = text.split_inclusive('\n').flat_map(|line| {
        let is_wrapped = |words: &&str| words.len() >= WRAPPED_LINE_BYTES && !words.ends_with('|');
        line.strip_suffix('\n').filter(is_wrapped).map_or([line, ""], |words| [words, " "])
    });
    lines.collect()
}

impl Entry {
    /// The entry without vectors, and the sentences of each piece. `texts` has one for each part.
    pub(crate) fn new(
        Searchable { conversation, message, .. }: &Searchable,
        texts: &[String],
        timezone: &TimeZone,
    ) -> (Self, Vec<Vec<String>>) {
        let mut pieces = Vec::new();
        let mut to_embed = Vec::new();
        for (part, text) in texts.iter().enumerate() {
            for bytes in split(text) {
                let words = &text[bytes.clone()];
                to_embed.push(sentences(words));
                pieces.push(Piece {
                    place: Place { part, bytes },
                    terms: terms::of_text(words),
                    meaning: Meaning::default(),
                });
            }
        }
        let asks = message.text().trim_end().ends_with(['?', '？']);
        let entry = Self {
            conversation: conversation.id.clone(),
            seq: message.seq,
            speaker: terms::of_text(message.name.as_deref().unwrap_or_default()),
            date: date_terms(message, timezone),
            asks,
            only_asks: asks && to_embed.iter().map(Vec::len).sum::<usize>() == 1,
            pieces,
            at: message.created_at.as_microsecond(),
            is_persons: message.role == Role::User,
        };
        (entry, to_embed)
    }
}

fn date_terms(message: &Message, timezone: &TimeZone) -> [Term; 2] {
    ["%B", "%Y"].map(|field| {
        terms::of_text(&timezone.to_datetime(message.created_at).strftime(field).to_string())
            .first()
            .copied()
            .unwrap_or_default()
    })
}

fn sentences(piece: &str) -> Vec<String> {
    let mut sentences = Vec::new();
    let mut start = 0;
    let is_long = |text: &str| tokens::estimate(text.trim()) >= MIN_SENTENCE_TOKENS;
    for (at, _) in piece.char_indices() {
        let sentence = &piece[start..at];
        let rest = &piece[at..];
        if SENTENCE_ENDS.iter().any(|end| sentence.ends_with(end))
            && is_long(sentence)
            && is_long(rest)
        {
            sentences.push(sentence.trim().to_owned());
            start = at;
        }
    }
    sentences.push(piece[start..].trim().to_owned());
    sentences
}

/// Cuts after a sentence where it can, and else after a word.
fn split(text: &str) -> Vec<Range<usize>> {
    let mut pieces = Vec::new();
    let mut start = 0;
    loop {
        start = text.len() - text[start..].trim_start().len();
        let rest = &text[start..];
        let most = tokens::prefix(&text[start..], PIECE_TOKENS);
        if rest.is_empty() {
            return pieces;
        }
        let after = |marks: &[&str]| {
            let ends = marks.iter().filter_map(|mark| most.rfind(mark).map(|at| at + mark.len()));
            ends.max().filter(|&end| end > most.len() / 3)
        };
        let cut = after(&SENTENCE_ENDS).or_else(|| after(&[" ", "，", "、"]));
        let length = cut.filter(|_| most.len() < rest.len()).unwrap_or(most.len());
        pieces.push(start..start + length);
        start += length;
    }
}
