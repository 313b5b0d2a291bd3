//! SentencePiece's unigram segmentation, as a model for the `tokenizers` library.
//!
//! The library's own builds a trie with a hash map at every node. For the multilingual vocabulary
//! of 250,000 pieces, that takes a second and 300 MB. This one gives the same tokens from one map.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use serde::Deserialize;
use tokenizers::models::unigram::UnigramTrainer;
use tokenizers::{Model, Token};

/// SentencePiece scores an unknown character this much below its rarest piece.
const UNKNOWN_PENALTY: f64 = 10.0;

#[derive(Deserialize)]
struct Listed {
    vocab: Vec<(Box<str>, f64)>,
    unk_id: u32,
    #[serde(default)]
    byte_fallback: bool,
}

#[derive(Clone, Copy)]
struct Piece {
    id: u32,
    log_probability: f64,
}

#[derive(Deserialize)]
#[serde(try_from = "Listed")]
pub(crate) struct Unigram {
    pieces: HashMap<Box<str>, Piece>,
    unknown: Piece,
    count: usize,
    /// In characters.
    longest: usize,
}

impl TryFrom<Listed> for Unigram {
    type Error = &'static str;

    fn try_from(Listed { vocab, unk_id, byte_fallback }: Listed) -> Result<Self, Self::Error> {
        if byte_fallback {
            return Err("its unknown characters become bytes");
        }
        let rarest = vocab.iter().map(|(_, score)| *score).fold(f64::INFINITY, f64::min);
        let piece = |((text, log_probability), id)| (text, Piece { id, log_probability });
        Ok(Self {
            unknown: Piece { id: unk_id, log_probability: rarest - UNKNOWN_PENALTY },
            count: vocab.len(),
            longest: vocab.iter().map(|(text, _)| text.chars().count()).max().unwrap_or(0).max(1),
            pieces: vocab.into_iter().zip(0..).map(piece).collect(),
        })
    }
}

/// The likeliest way to reach a character.
#[derive(Clone, Copy)]
struct Route {
    log_probability: f64,
    last_start: usize,
    last_id: u32,
}

impl Model for Unigram {
    type Trainer = UnigramTrainer;

    /// Viterbi's algorithm.
    fn tokenize(&self, word: &str) -> tokenizers::Result<Vec<Token>> {
        let edges: Vec<usize> = word.char_indices().map(|(at, _)| at).chain([word.len()]).collect();
        let unreached = Route { log_probability: f64::NEG_INFINITY, last_start: 0, last_id: 0 };
        let mut routes = vec![unreached; edges.len()];
        routes[0].log_probability = 0.0;
        for start in 0..edges.len() {
            for end in (start + 1..edges.len()).take(self.longest) {
                let known = self.pieces.get(&word[edges[start]..edges[end]]);
                let Some(piece) = known.or((end == start + 1).then_some(&self.unknown)) else {
                    continue;
                };
                let log_probability = routes[start].log_probability + piece.log_probability;
                if log_probability > routes[end].log_probability {
                    routes[end] = Route { log_probability, last_start: start, last_id: piece.id };
                }
            }
        }
        let mut tokens = Vec::new();
        let mut end = edges.len() - 1;
        while end > 0 {
            let Route { last_start: mut start, last_id: id, .. } = routes[end];
            // Unknown characters in a row are one token.
            while id == self.unknown.id && start > 0 && routes[start].last_id == id {
                start = routes[start].last_start;
            }
            let (from, to) = (edges[start], edges[end]);
            tokens.push(Token::new(id, word[from..to].into(), (from, to)));
            end = start;
        }
        tokens.reverse();
        Ok(tokens)
    }

    fn token_to_id(&self, token: &str) -> Option<u32> {
        self.pieces.get(token).map(|piece| piece.id)
    }

    fn id_to_token(&self, id: u32) -> Option<String> {
        self.pieces.iter().find(|(_, piece)| piece.id == id).map(|(text, _)| text.to_string())
    }

    fn get_vocab(&self) -> HashMap<String, u32> {
        self.pieces.iter().map(|(text, piece)| (text.to_string(), piece.id)).collect()
    }

    fn get_vocab_size(&self) -> usize {
        self.count
    }

    fn save(&self, _: &Path, _: Option<&str>) -> tokenizers::Result<Vec<PathBuf>> {
        Err("this vocabulary is only read".into())
    }

    fn get_trainer(&self) -> UnigramTrainer {
        UnigramTrainer::default()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn it_gives_the_librarys_tokens() {
        let mut chance = fastrand::Rng::with_seed(1);
        let word = |chance: &mut fastrand::Rng, letters: &[char], most| -> String {
            (0..chance.usize(1..=most)).map(|_| *chance.choice(letters).unwrap()).collect()
        };
        let mut vocab = vec![("<unk>".to_owned(), 0.0)];
        for _ in 0..60 {
            // Whole scores make ties, which must be broken alike.
            vocab.push((word(&mut chance, &['a', 'b', '한', '▁'], 4), -f64::from(chance.u8(1..6))));
        }
        let ours: Unigram =
            serde_json::from_value(serde_json::json!({"vocab": vocab, "unk_id": 0})).unwrap();
        let theirs = tokenizers::models::unigram::Unigram::from(vocab, Some(0), false).unwrap();
        for _ in 0..2000 {
            let text = word(&mut chance, &['a', 'b', '한', '▁', 'a', 'b', '🙂', 'z'], 12);
            assert_eq!(ours.tokenize(&text).unwrap(), theirs.tokenize(&text).unwrap());
        }
    }
}
