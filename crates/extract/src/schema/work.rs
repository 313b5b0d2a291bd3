//! Bounds the work of checking a value. A few references that each branch can make it astronomical,
//! and the validator has no limit of its own.

use referencing::{Draft, Registry, Resolver};
use serde_json::Value;

const BASE: &str = "json-schema:///";
const MAX_DEPTH: u32 = 400;

/// How often some part of `schema` may be applied to some part of `value`; `None` if it is more than
/// `most` times, or cannot be told.
pub(super) fn steps(schema: &Value, value: &Value, most: u32) -> Option<u32> {
    let draft = Draft::default().detect(schema);
    let registry =
        Registry::new().add(BASE, draft.create_resource_ref(schema)).ok()?.prepare().ok()?;
    let mut walk = Walk { draft, left: most };
    walk.apply(schema, &registry.resolver(referencing::uri::from_str(BASE).ok()?), value, 0)?;
    Some(most - walk.left)
}

struct Walk {
    draft: Draft,
    left: u32,
}

/// One schema, or each of a list.
fn listed(schemas: &Value) -> &[Value] {
    schemas.as_array().map_or(std::slice::from_ref(schemas), Vec::as_slice)
}

impl Walk {
    fn apply(
        &mut self,
        schema: &Value,
        outer: &Resolver<'_>,
        value: &Value,
        depth: u32,
    ) -> Option<()> {
        let resolver = outer.in_subresource(self.draft.create_resource_ref(schema)).ok()?;
        self.apply_within(schema, &resolver, value, depth)
    }

    /// Every branch is taken, whether or not the validator would stop early.
    fn apply_within(
        &mut self,
        schema: &Value,
        resolver: &Resolver<'_>,
        value: &Value,
        depth: u32,
    ) -> Option<()> {
        self.left = self.left.checked_sub(1).filter(|_| depth < MAX_DEPTH)?;
        let fields = || value.as_object().into_iter().flatten();
        let items = || value.as_array().into_iter().flatten();
        let key = Value::from("");
        for (keyword, inner) in schema.as_object().into_iter().flatten() {
            let named = || inner.as_object().into_iter().flat_map(|named| named.values());
            let mut apply = |schema, value| self.apply(schema, resolver, value, depth + 1);
            match keyword.as_str() {
                "$ref" | "$dynamicRef" | "$recursiveRef" => {
                    let found = match keyword.as_str() {
                        "$ref" => resolver.lookup(inner.as_str()?),
                        "$dynamicRef" => resolver.lookup_dynamic_ref(inner.as_str()?),
                        _ => resolver.lookup_recursive_ref(),
                    };
                    let (target, resolver, _) = found.ok()?.into_inner();
                    self.apply_within(target, &resolver, value, depth + 1)
                }
                "allOf" | "anyOf" | "oneOf" | "not" | "if" | "then" | "else" => {
                    listed(inner).iter().try_for_each(|schema| apply(schema, value))
                }
                "dependentSchemas" | "dependencies" => {
                    named().try_for_each(|schema| apply(schema, value))
                }
                "properties" => fields().try_for_each(|(name, field)| apply(&inner[name], field)),
                "patternProperties" => named().try_for_each(|schema| {
                    fields().try_for_each(|(_, field)| apply(schema, field))
                }),
                "additionalProperties" | "unevaluatedProperties" => {
                    let mut others =
                        fields().filter(|(name, _)| schema["properties"].get(name).is_none());
                    others.try_for_each(|(_, field)| apply(inner, field))
                }
                "propertyNames" => fields().try_for_each(|_| apply(inner, &key)),
                "prefixItems" | "items" if inner.is_array() => listed(inner)
                    .iter()
                    .zip(items())
                    .try_for_each(|(schema, item)| apply(schema, item)),
                "items" | "additionalItems" | "unevaluatedItems" | "contains" => {
                    items().try_for_each(|item| apply(inner, item))
                }
                _ => Some(()),
            }?;
        }
        Some(())
    }
}
