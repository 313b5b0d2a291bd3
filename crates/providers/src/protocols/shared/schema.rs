//! Lowers a JSON Schema to the subset that a provider's structured output accepts.
//!
//! Keywords that are left out, such as bounds and formats, still reach the model in the prompt,
//! and the caller checks the reply against the whole schema.

use serde_json::{Map, Value, json};

// These are the tightest limits among the providers.
const MAX_DEPTH: u32 = 10;
const MAX_NODES: u32 = 1000;
const MAX_OPTIONAL: u32 = 24;
const MAX_UNIONS: u32 = 16;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum SchemaSubset {
    /// Fields may be optional, up to `MAX_OPTIONAL` of them.
    SomeOptional,
    /// Every field must be required, so an optional field becomes a nullable one.
    AllRequired,
}

/// Returns `None` if the subset cannot express the schema, as with recursion or a free-form map.
pub(crate) fn lower(schema: &Value, subset: SchemaSubset) -> Option<Value> {
    let mut lowering = Lowering { root: schema, subset, nodes: 0, optional: 0, unions: 0 };
    let lowered = lowering.node(schema, 0).filter(|root| root["type"] == "object")?;
    (subset == SchemaSubset::AllRequired
        || (lowering.optional <= MAX_OPTIONAL && lowering.unions <= MAX_UNIONS))
        .then_some(lowered)
}

fn items(list: &Value) -> impl Iterator<Item = &Value> {
    list.as_array().into_iter().flatten()
}

struct Lowering<'a> {
    root: &'a Value,
    subset: SchemaSubset,
    nodes: u32,
    optional: u32,
    unions: u32,
}

impl Lowering<'_> {
    fn node(&mut self, node: &Value, depth: u32) -> Option<Value> {
        self.nodes += 1;
        if depth >= MAX_DEPTH || self.nodes > MAX_NODES {
            return None;
        }
        let has = |keyword: &str| node.get(keyword).is_some();
        let one_of = node.get("anyOf").or(node.get("oneOf"));
        // Each of these keywords can add fields, which `additionalProperties: false` would forbid.
        let composes = [
            "$ref",
            "allOf",
            "anyOf",
            "oneOf",
            "if",
            "patternProperties",
            "dependentSchemas",
            "prefixItems",
        ]
        .into_iter()
        .filter(|keyword| has(keyword))
        .count();
        if composes > usize::from(!has("properties") && !has("items")) {
            return None;
        }
        if let Some(reference) = node["$ref"].as_str() {
            return self.node(self.root.pointer(reference.strip_prefix('#')?)?, depth + 1);
        }
        if let Some([only]) = node["allOf"].as_array().map(Vec::as_slice) {
            return self.node(only, depth + 1);
        }
        let choices: Vec<Value> =
            node.get("const").into_iter().chain(items(&node["enum"])).cloned().collect();
        let options = match (one_of, &node["type"]) {
            (Some(options), _) => {
                items(options).map(|option| self.node(option, depth + 1)).collect()
            }
            _ if composes > 0 => None,
            _ if !choices.is_empty() && choices.iter().all(Value::is_string) => {
                self.nodes += choices.len() as u32;
                (self.nodes <= MAX_NODES).then(|| vec![json!({"type": "string", "enum": choices})])
            }
            (_, Value::Array(kinds)) => {
                kinds.iter().map(|kind| self.typed(node, kind.as_str()?, depth)).collect()
            }
            (_, Value::Null) if has("properties") => {
                self.typed(node, "object", depth).map(|only| vec![only])
            }
            (_, kind) => self.typed(node, kind.as_str()?, depth).map(|only| vec![only]),
        };
        let mut lowered = self.union(options?)?;
        if let Some(description) =
            node["description"].as_str().filter(|_| lowered.get("anyOf").is_none())
        {
            lowered["description"] = description.into();
        }
        Some(lowered)
    }

    fn union(&mut self, options: Vec<Value>) -> Option<Value> {
        let mut flat = Vec::new();
        for option in options {
            for option in
                option["anyOf"].as_array().cloned().unwrap_or_else(|| vec![option.clone()])
            {
                flat.extend(Some(option).filter(|option| !flat.contains(option)));
            }
        }
        if flat.len() < 2 {
            return flat.pop();
        }
        self.unions += 1;
        Some(json!({"anyOf": flat}))
    }

    fn typed(&mut self, node: &Value, kind: &str, depth: u32) -> Option<Value> {
        match kind {
            "object" => self.object(node, depth),
            "array" => {
                Some(json!({"type": "array", "items": self.node(node.get("items")?, depth + 1)?}))
            }
            _ => Some(json!({"type": kind})),
        }
    }

    fn object(&mut self, node: &Value, depth: u32) -> Option<Value> {
        let fields = node["properties"].as_object().filter(|fields| !fields.is_empty())?;
        if node["additionalProperties"].is_object()
            || items(&node["required"])
                .any(|name| name.as_str().is_none_or(|name| !fields.contains_key(name)))
        {
            return None;
        }
        let mut properties = Map::new();
        let mut required = Vec::new();
        for (name, field) in fields {
            let mut field = self.node(field, depth + 1)?;
            let is_required = items(&node["required"]).any(|listed| listed == name);
            match (is_required, self.subset) {
                (true, _) => required.push(name),
                (false, SchemaSubset::SomeOptional) => self.optional += 1,
                (false, SchemaSubset::AllRequired) => {
                    field = self.union(vec![field, json!({"type": "null"})])?;
                    required.push(name);
                }
            }
            properties.insert(name.clone(), field);
        }
        Some(json!({
            "type": "object",
            "properties": properties,
            "required": required,
            "additionalProperties": false,
        }))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn references_are_inlined_and_other_keywords_dropped() {
        let schema = json!({
            "$defs": {"day": {"type": "string", "format": "date"}},
            "properties": {
                "format": {"$ref": "#/$defs/day"},
                "tip": {"type": ["number", "null"], "minimum": 0},
                "unit": {"const": "won"},
            },
            "required": ["format", "unit"],
        });
        let properties = json!({
            "format": {"type": "string"},
            "tip": {"anyOf": [{"type": "number"}, {"type": "null"}]},
            "unit": {"type": "string", "enum": ["won"]},
        });
        for (subset, required) in [
            (SchemaSubset::SomeOptional, json!(["format", "unit"])),
            (SchemaSubset::AllRequired, json!(["format", "tip", "unit"])),
        ] {
            let expected = json!({
                "type": "object",
                "properties": properties,
                "required": required,
                "additionalProperties": false,
            });
            assert_eq!(lower(&schema, subset), Some(expected));
        }
    }

    #[test]
    fn a_shape_that_the_subset_would_narrow_has_no_native_form() {
        let fields = [
            json!({"$ref": "#"}),
            json!({"type": "object"}),
            json!({}),
            json!(true),
            json!({"type": "array"}),
            json!({"properties": {"a": {"type": "string"}}, "allOf": [{"required": ["b"]}]}),
            json!({"properties": {"a": {"type": "string"}}, "required": ["b"]}),
        ];
        for field in fields {
            assert_eq!(
                lower(&json!({"properties": {"field": field}}), SchemaSubset::AllRequired),
                None,
                "{field}"
            );
        }
        assert_eq!(
            lower(
                &json!({"type": "array", "items": {"type": "string"}}),
                SchemaSubset::SomeOptional
            ),
            None
        );
    }
}
