//! Constrained decoding: at each step, only tokens that keep the text within a JSON Schema.

use std::collections::HashMap;
use std::sync::Arc;

use llguidance::api::TopLevelGrammar;
use llguidance::toktrie::{ApproximateTokEnv, TokEnv, TokRxInfo, TokTrie};
use llguidance::{Matcher, ParserFactory};
use serde_json::{Value, json};
use tokenizers::Tokenizer;

use crate::error::{Result, rejected};

pub(super) struct Constraint(Matcher);

impl Constraint {
    pub(super) fn new(schema: &Value, tokenizer: &Tokenizer, end_of_turn: u32) -> Result<Self> {
        let words = token_bytes(tokenizer);
        let trie = TokTrie::from(&TokRxInfo::new(words.len() as u32, end_of_turn), &words);
        let vocabulary: TokEnv = Arc::new(ApproximateTokEnv::new(trie));
        let mut factory =
            ParserFactory::new(&vocabulary, Default::default(), &[]).map_err(rejected)?;
        let mut schema = if schema.is_object() { schema.clone() } else { json!({}) };
        if let Some(Value::Object(fields)) = schema.get_mut("properties") {
            // Fields with a format or pattern go last. Forcing text into a form that the model did
            // not intend spoils the fields after it.
            let mut ordered: Vec<_> = std::mem::take(fields).into_iter().collect();
            ordered
                .sort_by_key(|(_, field)| field.get("format").or(field.get("pattern")).is_some());
            fields.extend(ordered);
        }
        // Whitespace is fixed, because a small model that may write any whitespace writes nothing
        // else. Keywords that cannot be enforced here are left to the caller's check.
        schema["x-guidance"] = json!({
            "whitespace_flexible": false,
            "item_separator": ", ",
            "key_separator": ": ",
            "lenient": true,
            "coerce_one_of": true,
        });
        let matcher =
            Matcher::new(factory.quiet().create_parser(TopLevelGrammar::from_json_schema(schema)));
        match matcher.get_error() {
            Some(error) => {
                let cause = error.lines().next().unwrap_or_default();
                Err(rejected(format!(
                    "the embedded model cannot follow this schema ({cause}); simplify it, or \
                         name another model"
                )))
            }
            None => Ok(Self(matcher)),
        }
    }

    /// The likeliest token that is allowed, which is the end of the turn once the value is whole.
    pub(super) fn choose(&mut self, logits: &[f32]) -> Result<u32> {
        let allowed = self.0.compute_mask_or_eos().map_err(rejected)?;
        let candidates =
            (0..).zip(logits).take(allowed.len()).filter(|(token, _)| allowed.is_allowed(*token));
        let (token, _) = candidates
            .max_by(|a, b| a.1.total_cmp(b.1))
            .ok_or_else(|| rejected("no text satisfies the schema"))?;
        if !self.0.is_stopped() {
            self.0.consume_token(token).map_err(rejected)?;
        }
        Ok(token)
    }
}

/// The vocabulary writes a printable byte as itself, and the others as characters from U+0100 on.
fn token_bytes(tokenizer: &Tokenizer) -> Vec<Vec<u8>> {
    let is_printable = |byte: &u8| matches!(byte, b'!'..=b'~' | 0xa1..=0xac | 0xae..=0xff);
    let others = ('\u{100}'..).zip((0..=255).filter(|byte| !is_printable(byte)));
    let bytes: HashMap<char, u8> =
        (0..=255).filter(is_printable).map(|byte| (char::from(byte), byte)).chain(others).collect();
    let markers = tokenizer.get_added_tokens_decoder();
    let word = |id: u32| match (
        markers.contains_key(&id),
        tokenizer.id_to_token(id).unwrap_or_default(),
    ) {
        (true, name) => [&[TokTrie::SPECIAL_TOKEN_MARKER], name.as_bytes()].concat(),
        (false, word) => {
            word.chars().filter_map(|character| bytes.get(&character).copied()).collect()
        }
    };
    (0..tokenizer.get_vocab_size(true) as u32).map(word).collect()
}
