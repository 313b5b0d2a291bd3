// Reads a JSON Schema that a person has typed. A validator passes over a misspelt keyword, and the
// rule that was meant is then silently not there.

import { explain } from "./api.js";
import { isObject } from "./cells.js";
import { t } from "./words.js";

/** Keywords that hold schemas by name, those that hold one or a list, and the rest. */
const NAMING = "$defs definitions dependencies dependentSchemas patternProperties properties".split(
  " ",
);
const NESTING =
  `additionalItems additionalProperties allOf anyOf contains contentSchema else if items
  not oneOf prefixItems propertyNames then unevaluatedItems unevaluatedProperties`.split(/\s+/);
const PLAIN = `$anchor $comment $dynamicAnchor $dynamicRef $id $recursiveAnchor $recursiveRef $ref
  $schema $vocabulary const contentEncoding contentMediaType default dependentRequired deprecated
  description enum examples exclusiveMaximum exclusiveMinimum format id maxContains maxItems maxLength
  maxProperties maximum minContains minItems minLength minProperties minimum multipleOf pattern
  readOnly required title type uniqueItems writeOnly`.split(/\s+/);

/** @param {unknown} schema @param {string} place @returns {string[]} */
function unknownKeywords(schema, place) {
  if (Array.isArray(schema))
    return schema.flatMap((inner, at) => unknownKeywords(inner, `${place}/${at}`));
  if (!isObject(schema)) return [];
  return Object.entries(schema).flatMap(([keyword, inner]) => {
    const here = `${place}/${keyword}`;
    if (NESTING.includes(keyword)) return unknownKeywords(inner, here);
    if (NAMING.includes(keyword))
      return Object.entries(isObject(inner) ? inner : {}).flatMap(([name, named]) =>
        unknownKeywords(named, `${here}/${name}`),
      );
    return PLAIN.includes(keyword) || keyword.startsWith("x-")
      ? []
      : [t("unknownKeyword", keyword, here)];
  });
}

/** What is wrong with it, or nothing. @param {string} text */
export function schemaProblem(text) {
  try {
    const schema = JSON.parse(text.trim());
    return isObject(schema)
      ? unknownKeywords(schema, "").join("\n")
      : t("badSchema", text.slice(0, 40));
  } catch (error) {
    return t("badSchema", explain(error));
  }
}
