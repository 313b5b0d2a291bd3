//! Takes a JSON value out of a reply, and checks it against the whole of a schema.

pub(crate) mod patterns;
mod work;

use jsonschema::error::ValidationErrorKind;
use jsonschema::{ValidationError, Validator};
use serde_json::{Deserializer, Value};

const MAX_ERRORS: usize = 8;
const MAX_ERROR_CHARS: usize = 200;
const MAX_STEPS: u32 = 1_000_000;
/// Finding out why a value fails keeps an error for every step.
const MAX_STEPS_TO_EXPLAIN: u32 = 50_000;
const MAX_CANDIDATES: usize = 16;

/// A JSON Schema that an answer must satisfy.
pub struct Schema {
    source: Value,
    validator: Validator,
}

impl Schema {
    /// The largest schema taken, as JSON text; all of it goes in the prompt.
    pub const MAX_BYTES: u64 = 256_000;

    /// Formats are checked too. A `$ref` to anything outside the schema is an error.
    pub fn new(source: Value) -> Result<Self, String> {
        if !source.is_object() {
            return Err("a schema must be a JSON object".into());
        }
        // The validator is built without its features for reading files and URLs.
        let validator =
            patterns::options_for(&source)?.build(&source).map_err(|error| match error.kind() {
                ValidationErrorKind::Referencing(cause) => format!(
                    "a reference cannot be followed, and only those inside the schema are \
                     ({cause})"
                ),
                ValidationErrorKind::Format { format } if format == "regex" => format!(
                    "{}, or the schema's patterns together are too large to compile",
                    describe(&error)
                ),
                _ => describe(&error),
            })?;
        Ok(Self { source, validator })
    }

    /// The schema as it was given.
    pub fn source(&self) -> &Value {
        &self.source
    }

    /// The value in a whole reply, or what is wrong with it.
    pub fn value_in(&self, reply: &str) -> Result<Value, String> {
        let mut problem = None;
        // A model that corrects itself, or quotes an example first, ends with its answer.
        for candidate in candidates(reply).into_iter().rev().take(MAX_CANDIDATES) {
            match candidate.and_then(|value| self.check(value)) {
                Ok(value) => return Ok(value),
                Err(error) => problem = problem.or(Some(error)),
            }
        }
        Err(problem.unwrap_or_else(|| "it holds no JSON value".into()))
    }

    pub(crate) fn check(&self, mut value: Value) -> Result<Value, String> {
        match work::steps(&self.source, &value, MAX_STEPS) {
            None => return Err("the schema branches or nests too much for it to be checked".into()),
            Some(_) if self.validator.is_valid(&value) => return Ok(value),
            Some(steps) if steps > MAX_STEPS_TO_EXPLAIN => {
                return Err("it does not satisfy the schema".into());
            }
            Some(_) => {}
        }
        let problems: Vec<String> = self
            .validator
            .iter_errors(&value)
            .take(MAX_ERRORS)
            .map(|error| describe(&error))
            .collect();
        // A provider's structured output may require every field, and the model then writes null
        // for one that it would leave out. Such nulls are removed.
        let mut places = Vec::new();
        self.validator.iter_errors(&value).for_each(|error| null_places(&error, &mut places));
        for place in places {
            if let Some((parent, name)) = place.rsplit_once('/')
                && let Some(Value::Object(fields)) = value.pointer_mut(parent)
            {
                fields.shift_remove(&name.replace("~1", "/").replace("~0", "~"));
            }
        }
        if self.validator.is_valid(&value) { Ok(value) } else { Err(problems.join("; ")) }
    }
}

fn null_places(error: &ValidationError<'_>, places: &mut Vec<String>) {
    match error.kind() {
        _ if error.instance().is_null() => places.push(error.instance_path().to_string()),
        ValidationErrorKind::AnyOf { context } | ValidationErrorKind::OneOfNotValid { context } => {
            context.iter().flatten().for_each(|inner| null_places(inner, places));
        }
        _ => {}
    }
}

fn describe(error: &ValidationError<'_>) -> String {
    let place = error.instance_path().to_string();
    let mut problem = error.to_string();
    if problem.chars().count() > MAX_ERROR_CHARS {
        problem = error.masked().to_string().chars().take(MAX_ERROR_CHARS).collect();
    }
    if place.is_empty() { problem } else { format!("at {place}: {problem}") }
}

/// Finds the outermost JSON values in a text. A value nested in a broken one is skipped, since it
/// would be only part of the answer.
fn candidates(reply: &str) -> Vec<Result<Value, String>> {
    let fenced = reply
        .split_once("```")
        .and_then(|(_, rest)| rest.trim_start_matches(char::is_alphabetic).strip_suffix("```"));
    if let Some(whole) =
        [Some(reply), fenced].into_iter().flatten().find_map(|text| serde_json::from_str(text).ok())
    {
        return vec![Ok(whole)];
    }
    let mut found = Vec::new();
    let mut rest = reply;
    while let Some(start) = rest.find(['{', '[']) {
        let (group, after) = rest[start..].split_at(bracketed_length(&rest[start..]));
        let value = Deserializer::from_str(group).into_iter().next();
        found.extend(
            value.map(|value| value.map_err(|error| format!("it is not valid JSON: {error}"))),
        );
        rest = after;
    }
    found
}

/// Up to the bracket that closes the first one, or else all of the text.
fn bracketed_length(text: &str) -> usize {
    let mut depth = 0usize;
    let mut in_string = false;
    let mut escaped = false;
    for (at, byte) in text.bytes().enumerate() {
        match byte {
            _ if escaped => escaped = false,
            b'\\' => escaped = in_string,
            b'"' => in_string = !in_string,
            b'{' | b'[' if !in_string => depth += 1,
            b'}' | b']' if !in_string && depth == 1 => return at + 1,
            b'}' | b']' if !in_string => depth -= 1,
            _ => {}
        }
    }
    text.len()
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn receipt() -> Schema {
        let properties = json!({
            "total": {"type": "number"},
            "day": {"type": "string", "format": "date"},
            "tip": {"type": ["number", "null"]},
        });
        Schema::new(json!({"type": "object", "properties": properties, "required": ["total"]}))
            .unwrap()
    }

    #[test]
    fn the_value_is_found_among_other_text() {
        let replies = [
            r#"{"total": 2}"#,
            "```JSON\r\n{\"total\": 2}\r\n```",
            r#"It is {like this}, see [1]: {"total": 2} Anything else?"#,
            r#"First {"total": 1}. No, {"total": 2}"#,
            r#"{"total": 2, "day": null}"#,
        ];
        for reply in replies {
            assert_eq!(receipt().value_in(reply), Ok(json!({"total": 2})), "{reply}");
        }
        let kept =
            receipt().value_in(r#"So: {"total": 2, "day": null, "tip": null, "note": "}\"```"}"#);
        assert_eq!(kept, Ok(json!({"total": 2, "tip": null, "note": "}\"```"})));
    }

    #[test]
    fn references_of_every_kind_are_followed_but_not_without_end() {
        let tree = |root: Value, reference: Value| {
            let mut schema =
                json!({"properties": {"kids": {"items": reference}}, "required": ["kids"]});
            schema.as_object_mut().unwrap().extend(root.as_object().unwrap().clone());
            Schema::new(schema).unwrap()
        };
        let id = "https://example.org/tree";
        let schemas = [
            tree(json!({}), json!({"$ref": "#"})),
            tree(json!({"$anchor": "top"}), json!({"$ref": "#top"})),
            tree(json!({"$dynamicAnchor": "top"}), json!({"$dynamicRef": "#top"})),
            tree(json!({"$id": id}), json!({"$id": "kid", "$ref": "tree"})),
            tree(
                json!({"$schema": "http://json-schema.org/draft-07/schema#", "$id": id}),
                json!({"$ref": id}),
            ),
        ];
        for schema in schemas {
            assert!(schema.value_in(r#"{"kids": [{"kids": []}]}"#).is_ok(), "{}", schema.source);
            assert!(schema.value_in(r#"{"kids": [{}]}"#).unwrap_err().contains("at /kids/0"));
        }

        let mut levels = json!({"40": {"type": "array"}});
        for level in 0..40 {
            let next = json!({"$ref": format!("#/$defs/{}", level + 1)});
            levels[level.to_string()] = json!({"anyOf": [next, next]});
        }
        let doubling = Schema::new(json!({"$ref": "#/$defs/0", "$defs": levels})).unwrap();
        assert!(doubling.value_in("{}").unwrap_err().contains("branches"));
    }

    #[test]
    fn a_few_large_patterns_are_taken_and_many_are_refused() {
        let with = |large: usize, small: usize| {
            let large = (0..large).map(|n| format!(r"^\p{{L}}{{1,100}}{n}$"));
            let patterns = large.chain((0..small).map(|n| format!(r"^[A-Z]{{2}}-\d+{n}$")));
            let all: Vec<_> = patterns.map(|pattern| json!({"pattern": pattern})).collect();
            Schema::new(json!({"anyOf": all}))
        };
        assert_eq!(with(3, 200).unwrap().value_in(r#""한빛2""#), Ok(json!("한빛2")));
        assert!(with(200, 0).err().unwrap().contains("too large"));
        assert!(with(0, 2000).err().unwrap().contains("too many"));
        let lookaheads = r"(?=\p{L}{1,100})".repeat(600);
        assert!(Schema::new(json!({"pattern": lookaheads})).err().unwrap().contains("too many"));
    }

    #[test]
    fn half_a_value_is_never_given() {
        let cases = [
            (r#"{"items": [{"total": 2}, {"tot"#, "not valid JSON"),
            (r#"{"items": oops, "last": {"total": 2}}"#, "not valid JSON"),
            (r#"{"receipt": {"total": 2}}"#, "\"total\" is a required property"),
            (r#"{"total": null}"#, "at /total"),
            (r#"{"total": 2, "day": "2026-02-30"}"#, "at /day"),
            ("I cannot read it.", "no JSON value"),
            (&"[".repeat(100_000), "not valid JSON"),
        ];
        for (reply, problem) in cases {
            let error = receipt().value_in(reply).unwrap_err();
            assert!(error.contains(problem), "{error}");
        }
    }
}
