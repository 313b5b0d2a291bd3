//! Bounds the memory and time that a schema's regular expressions take. One as short as
//! `\p{L}{1,100}` compiles to megabytes.

use std::collections::BTreeSet;

use jsonschema::{PatternOptions, ValidationOptions};
use serde_json::{Value, json};

use crate::value::pattern;

const MAX_AUTOMATA: usize = 1000;
/// Most patterns compile to less than this.
const SMALL_BYTES: usize = 16 << 10;
/// The larger patterns share this many bytes equally.
const LARGE_BYTES: usize = 24 << 20;
const MAX_BACKTRACKS: usize = 100_000;

pattern!(BACKTRACKS = r"\(\?[^:]|\\[bBkKG1-9]|[*+?}]\+");

/// Options under which each automaton takes at most `bytes`.
fn options(bytes: usize) -> ValidationOptions<'static> {
    let patterns = PatternOptions::fancy_regex()
        .size_limit(bytes)
        .dfa_size_limit(bytes.min(256 << 10))
        .backtrack_limit(MAX_BACKTRACKS);
    jsonschema::options().should_validate_formats(true).with_pattern_options(patterns)
}

/// Options for a schema whose large patterns may simply be refused.
pub(crate) fn small_options() -> ValidationOptions<'static> {
    options(4 * SMALL_BYTES)
}

/// Options that keep all of this schema's patterns within the limits.
pub(super) fn options_for(schema: &Value) -> Result<ValidationOptions<'static>, String> {
    let mut patterns = BTreeSet::new();
    gather(schema, &mut patterns);
    if patterns.iter().map(|pattern| automata(pattern)).sum::<usize>() > MAX_AUTOMATA {
        return Err("it has too many patterns; use fewer, or simpler ones".into());
    }
    let is_large =
        |pattern: &&&str| options(SMALL_BYTES).build(&json!({"pattern": pattern})).is_err();
    let large: usize = patterns.iter().filter(is_large).map(|pattern| automata(pattern)).sum();
    Ok(options((LARGE_BYTES / large.max(1)).max(SMALL_BYTES)))
}

/// A pattern that needs backtracking may become an automaton for each of its pieces.
fn automata(pattern: &str) -> usize {
    let pieces = || pattern.matches(['\\', '[', '(', '.', '|']).count();
    1 + if BACKTRACKS.is_match(pattern) { pieces() } else { 0 }
}

/// Searches the whole schema, since a reference may point to any part of it.
fn gather<'a>(schema: &'a Value, patterns: &mut BTreeSet<&'a str>) {
    patterns.extend(schema["pattern"].as_str());
    let named = schema["patternProperties"].as_object().into_iter().flatten();
    patterns.extend(named.map(|(pattern, _)| pattern.as_str()));
    let fields = schema.as_object().into_iter().flat_map(|fields| fields.values());
    fields.chain(schema.as_array().into_iter().flatten()).for_each(|inner| gather(inner, patterns));
}
