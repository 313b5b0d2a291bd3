//! A message's search entry: its pieces, each with keywords and a vector for each sentence.

use std::ops::Range;

use bytes::Bytes;
use damda_core::{ConversationId, Message, Part, tokens};
use damda_store::Searchable;
use serde::{Deserialize, Serialize};

use super::terms::{self, Term};

/// A piece is short enough for a sentence model to read whole, and for several to fit a prompt.
const PIECE_TOKENS: u32 = 110;
/// Anything shorter, such as a greeting or an abbreviation, is read with its neighbour.
const MIN_SENTENCE_TOKENS: u32 = 6;
const SENTENCE_ENDS: [&str; 7] = [". ", "? ", "! ", "\n", "。", "？", "！"];

#[derive(Serialize, Deserialize)]
pub(super) struct Entry {
    pub(super) conversation: ConversationId,
    pub(super) seq: u64,
    /// The writer's name, and the month and year of writing: a question may mention either.
    pub(super) speaker: Vec<Term>,
    pub(super) date: [Term; 2],
    /// Whether it ends with a question, and whether that is all that it holds.
    pub(super) asks: bool,
    pub(super) only_asks: bool,
    pub(super) pieces: Vec<Piece>,
}

#[derive(Serialize, Deserialize)]
pub(super) struct Piece {
    pub(super) place: Place,
    pub(super) terms: Vec<Term>,
    /// One vector for a whole piece would blur a fact that is mentioned in passing.
    pub(super) meaning: Meaning,
}

/// The vectors of a text's sentences; empty without an embedding model.
#[derive(Default, Serialize, Deserialize)]
pub(super) struct Meaning {
    /// End to end, a byte for each number: a quarter of the memory, and as good for ranking.
    vectors: Bytes,
    /// For each vector, the factor that gives it unit length, and its weight in the whole text's.
    factors: Box<[(f32, f32)]>,
}

impl Meaning {
    /// Takes each sentence with its vector.
    pub(super) fn new(sentences: &[(&str, &[f32])]) -> Self {
        let length = |vector: &[f32]| vector.iter().map(|value| value * value).sum::<f32>().sqrt();
        let finite = |value: f32| if value.is_finite() { value } else { 0.0 };
        let mut whole = vec![0.0; sentences.first().map_or(0, |(_, vector)| vector.len())];
        let (mut vectors, mut factors) = (Vec::new(), Vec::new());
        for (text, vector) in sentences {
            let (norm, weight) = (length(vector), tokens::estimate(text) as f32);
            let step = vector.iter().fold(0.0_f32, |most, value| most.max(value.abs())) / 127.0;
            vectors
                .extend(vector.iter().map(|value| ((value / step).round() as i8).cast_unsigned()));
            factors.push((finite(step / norm), weight));
            whole
                .iter_mut()
                .zip(*vector)
                .for_each(|(sum, value)| *sum += finite(weight * value / norm));
        }
        let norm = length(&whole);
        factors.iter_mut().for_each(|(_, weight)| *weight = finite(*weight / norm));
        Self { vectors: vectors.into(), factors: factors.into() }
    }

    /// The cosines between a query, which has one vector, and the closest sentence and the whole
    /// text.
    pub(super) fn closeness(&self, query: &Self) -> (f32, f32) {
        let (Some((query_scale, _)), 1..) = (query.factors.first(), query.vectors.len()) else {
            return (0.0, 0.0);
        };
        let (mut closest, mut whole) = (f32::MIN, 0.0);
        for (vector, (scale, weight)) in self.vectors.chunks(query.vectors.len()).zip(&self.factors)
        {
            let cosine = dot(vector, &query.vectors) * scale * query_scale;
            (closest, whole) = (closest.max(cosine), whole + weight * cosine);
        }
        (closest, whole)
    }

    /// Each sentence's vector, at unit length.
    fn units(&self) -> impl Iterator<Item = impl ExactSizeIterator<Item = f32>> {
        let width = (self.vectors.len() / self.factors.len().max(1)).max(1);
        self.vectors.chunks(width).zip(&self.factors).map(|(vector, (scale, _))| {
            vector.iter().map(move |value| f32::from(value.cast_signed()) * scale)
        })
    }

    pub(super) fn is_empty(&self) -> bool {
        self.vectors.is_empty()
    }

    /// The one sentence that is closest to a query.
    pub(super) fn closest(&self, query: &Self) -> Self {
        let width = query.vectors.len().max(1);
        let sentences = self.vectors.chunks(width).zip(&self.factors).map(|(vector, factors)| {
            Self { vectors: self.vectors.slice_ref(vector), factors: [*factors].into() }
        });
        let closeness = |sentence: &Self| sentence.closeness(query).0;
        sentences.max_by(|a, b| closeness(a).total_cmp(&closeness(b))).unwrap_or_default()
    }
}

/// The average of an owner's sentences. One that lies near it resembles every query a little, as a
/// common word does.
#[derive(Default)]
pub(super) struct Centre {
    sum: Vec<f32>,
    count: f32,
}

impl Centre {
    pub(super) fn add(&mut self, meaning: &Meaning) {
        for vector in meaning.units() {
            self.sum.resize(vector.len(), 0.0);
            self.sum.iter_mut().zip(vector).for_each(|(sum, value)| *sum += value);
            self.count += 1.0;
        }
    }

    /// Moves a query away from the centre. The number gives back what an average sentence loses.
    pub(super) fn away(&self, query: &Meaning) -> (Meaning, f32) {
        let Some(unit) = query.units().next() else { return Default::default() };
        // A few sentences say little about what is usual.
        let share = 1.0 / (self.count + 200.0);
        let moved: Vec<f32> = unit.zip(&self.sum).map(|(value, sum)| value - share * sum).collect();
        let square = |vector: &[f32]| vector.iter().map(|value| value * value).sum::<f32>();
        let mut meaning = Meaning::new(&[("", &moved)]);
        meaning.factors[0].0 *= square(&moved).sqrt();
        (meaning, share * square(&self.sum) / self.count.max(1.0))
    }
}

fn dot(left: &[u8], right: &[u8]) -> f32 {
    let products = left.iter().zip(right).map(|(left, right)| {
        i32::from(i16::from(left.cast_signed()).wrapping_mul(right.cast_signed().into()))
    });
    products.fold(0, i32::wrapping_add) as f32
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
    /// The entry without vectors, and the sentences of each piece. `texts` has one for each part.
    pub(super) fn new(
        Searchable { conversation, message, .. }: &Searchable,
        texts: &[String],
    ) -> (Self, Vec<Vec<String>>) {
        let (mut pieces, mut to_embed) = (Vec::new(), Vec::new());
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
            date: date_terms(message),
            asks,
            only_asks: asks && to_embed.iter().map(Vec::len).sum::<usize>() == 1,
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

fn sentences(piece: &str) -> Vec<String> {
    let (mut sentences, mut start) = (Vec::new(), 0);
    let is_long = |text: &str| tokens::estimate(text.trim()) >= MIN_SENTENCE_TOKENS;
    for (at, _) in piece.char_indices() {
        let (sentence, rest) = (&piece[start..at], &piece[at..]);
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
        let cut = after(&SENTENCE_ENDS).or_else(|| after(&[" ", "，", "、"]));
        let length = cut.filter(|_| most.len() < rest.len()).unwrap_or(most.len());
        pieces.push(start..start + length);
        start += length;
    }
}
