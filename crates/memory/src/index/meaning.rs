//! Sentences' vectors, and their likeness to a query.

use bytes::Bytes;
use damda_core::tokens;
use rten_simd::{Isa, SimdOp};
use serde::{Deserialize, Serialize};

/// The vectors of a text's sentences; empty without an embedding model.
#[derive(Default, Serialize, Deserialize)]
pub(crate) struct Meaning {
    /// End to end, a byte for each number: a quarter of the memory, and as good for ranking.
    vectors: Bytes,
    /// For each vector, the factor that gives it unit length, and its weight in the whole text's.
    factors: Box<[(f32, f32)]>,
}

fn length(vector: &[f32]) -> f32 {
    dot(vector, vector).sqrt()
}

fn finite(value: f32) -> f32 {
    if value.is_finite() { value } else { 0.0 }
}

/// The step that makes the largest number 127, and the numbers in such steps.
fn quantize(vector: &[f32]) -> (f32, impl Iterator<Item = i8>) {
    let step = vector.iter().fold(0.0_f32, |most, value| most.max(value.abs())) / 127.0;
    (step, vector.iter().map(move |value| (value / step).round() as i8))
}

impl Meaning {
    /// Takes each sentence with its vector.
    pub(crate) fn new(sentences: &[(&str, &[f32])]) -> Self {
        let mut whole = vec![0.0; sentences.first().map_or(0, |(_, vector)| vector.len())];
        let mut vectors = Vec::new();
        let mut factors = Vec::new();
        for (text, vector) in sentences {
            let norm = length(vector);
            let weight = tokens::estimate(text) as f32;
            let (step, numbers) = quantize(vector);
            vectors.extend(numbers.map(i8::cast_unsigned));
            factors.push((finite(step / norm), weight));
            for (sum, value) in whole.iter_mut().zip(*vector) {
                *sum += finite(weight * value / norm);
            }
        }
        let norm = length(&whole);
        factors.iter_mut().for_each(|(_, weight)| *weight = finite(*weight / norm));
        Self { vectors: vectors.into(), factors: factors.into() }
    }

    /// Each sentence's vector, at any length.
    pub(crate) fn directions(&self) -> impl Iterator<Item = Vec<i8>> {
        let width = (self.vectors.len() / self.factors.len().max(1)).max(1);
        self.vectors
            .chunks(width)
            .map(|vector| vector.iter().map(|value| value.cast_signed()).collect())
    }

    /// Each sentence's vector, at unit length.
    fn units(&self) -> impl Iterator<Item = Vec<f32>> {
        let width = (self.vectors.len() / self.factors.len().max(1)).max(1);
        self.vectors.chunks(width).zip(&self.factors).map(|(vector, (scale, _))| {
            vector.iter().map(|value| f32::from(value.cast_signed()) * scale).collect()
        })
    }

    /// The unit vector of the sentence that is closest to a query.
    pub(crate) fn closest(&self, query: &Self) -> Vec<f32> {
        let query = query.units().next().unwrap_or_default();
        let closest = self.units().max_by(|a, b| dot(a, &query).total_cmp(&dot(b, &query)));
        closest.unwrap_or_default()
    }
}

pub(crate) fn dot(left: &[f32], right: &[f32]) -> f32 {
    left.iter().zip(right).map(|(left, right)| left * right).sum()
}

/// The average of an owner's sentences. One that lies near it resembles every query a little, as a
/// common word does.
#[derive(Default)]
pub(crate) struct Centre {
    sum: Vec<f32>,
    count: f32,
}

/// A query's vector, moved away from the centre.
#[derive(Default)]
pub(crate) struct Probe {
    numbers: Vec<i16>,
    step: f32,
    /// Gives back what an average sentence loses by the move.
    lift: f32,
}

impl Centre {
    /// A few sentences say little about what is usual, so this many are assumed at the origin.
    const UNSEEN: f32 = 200.0;

    pub(crate) fn add(&mut self, meaning: &Meaning) {
        for vector in meaning.units() {
            self.sum.resize(vector.len(), 0.0);
            self.sum.iter_mut().zip(vector).for_each(|(sum, value)| *sum += value);
            self.count += 1.0;
        }
    }

    pub(crate) fn probe(&self, query: &Meaning) -> Probe {
        query.units().next().map_or_else(Probe::default, |vector| self.probe_at(vector))
    }

    pub(crate) fn probe_at(&self, mut moved: Vec<f32>) -> Probe {
        let share = 1.0 / (self.count + Self::UNSEEN);
        moved.iter_mut().zip(&self.sum).for_each(|(value, sum)| *value -= share * sum);
        let (step, numbers) = quantize(&moved);
        let lift = share * dot(&self.sum, &self.sum) / self.count.max(1.0);
        Probe { numbers: numbers.map(i16::from).collect(), step, lift }
    }
}

impl Probe {
    /// Empty for a query that has no vector.
    pub(crate) fn direction(&self) -> Vec<i8> {
        self.numbers.iter().map(|&number| number as i8).collect()
    }

    /// That of a text's closest sentence, or of the whole text if that is closer.
    pub(crate) fn similarity(&self, text: &Meaning) -> f32 {
        if text.vectors.is_empty() || self.numbers.is_empty() {
            return 0.0;
        }
        Comparison(self, text).dispatch() * self.step + self.lift
    }
}

/// Most of a search's time, so it is compiled for each set of vector instructions.
struct Comparison<'a>(&'a Probe, &'a Meaning);

impl SimdOp for Comparison<'_> {
    type Output = f32;

    #[inline(always)]
    fn eval<I: Isa>(self, _: I) -> f32 {
        let query = &self.0.numbers;
        let text = self.1;
        let mut closest = f32::MIN;
        let mut whole = 0.0;
        for (vector, (scale, weight)) in text.vectors.chunks(query.len()).zip(&text.factors) {
            let mut sum = 0_i32;
            for (stored, asked) in vector.iter().zip(query) {
                sum = sum.wrapping_add(i32::from(stored.cast_signed()) * i32::from(*asked));
            }
            let likeness = sum as f32 * scale;
            closest = closest.max(likeness);
            whole += weight * likeness;
        }
        closest.max(whole)
    }
}
