"""The part of JSON Schema that each vendor's structured output takes."""

from .script import require

BASIC = {"type", "properties", "required", "additionalProperties", "items", "enum", "anyOf"}
BASIC |= {"title", "description", "format", "$ref", "$defs"}
BOUNDS = {"minimum", "maximum", "minItems", "maxItems"}
FORMATS = {"date-time", "time", "date", "duration", "email", "hostname", "ipv4", "ipv6", "uuid"}


def nodes(schema):
    require(isinstance(schema, dict), "Invalid schema: a schema must be an object")
    yield schema
    inner = [schema["items"]] if "items" in schema else []
    for keyword in ("properties", "$defs", "definitions"):
        inner += schema.get(keyword, {}).values()
    for keyword in ("anyOf", "oneOf", "allOf", "prefixItems"):
        inner += schema.get(keyword, [])
    for each in inner:
        yield from nodes(each)


def check(condition, problem):
    require(condition, f"Invalid schema: {problem}")


def check_keywords(schema, allowed):
    for node in nodes(schema):
        check(set(node) <= allowed, f"{sorted(set(node) - allowed)} is not supported")
        check(node.get("$ref", "#").startswith("#"), "a reference must be local")


def is_object(node):
    return "object" in node.get("type", "")


def check_closed(node, formats):
    check({"type", "anyOf", "allOf", "$ref", "enum", "const"} & set(node), "'type' is missing")
    check(node.get("format", "date") in formats, f"format {node.get('format')} is not supported")
    is_closed = not is_object(node) or node.get("additionalProperties") is False
    check(is_closed, "'additionalProperties' must be false")


def check_claude(schema):
    check_keywords(schema, BASIC | {"const", "allOf", "pattern", "minItems", "default"})
    optional = unions = 0
    for node in nodes(schema):
        check_closed(node, FORMATS | {"uri"})
        check(node.get("minItems", 0) <= 1, "'minItems' must be 0 or 1")
        siblings = set(node) - {"anyOf", "title", "description", "$defs", "default"}
        check("anyOf" not in node or not siblings, "'anyOf' takes no sibling keywords")
        optional += len(set(node.get("properties", {})) - set(node.get("required", [])))
        unions += "anyOf" in node or isinstance(node.get("type"), list)
    check(optional <= 24 and unions <= 16, "too many optional or union-typed fields")
    check_not_recursive(schema, schema, ["#"])


def check_not_recursive(root, schema, followed):
    for node in nodes({key: value for key, value in schema.items() if key != "$defs"}):
        if reference := node.get("$ref"):
            check(reference not in followed, "recursive schemas are not supported")
            target = root.get("$defs", {}).get(reference.removeprefix("#/$defs/"))
            check(target is not None, f"{reference} is not defined")
            check_not_recursive(root, target, [*followed, reference])


def check_openai_strict(schema):
    extra = {"const", "pattern", "multipleOf", "exclusiveMinimum", "exclusiveMaximum"}
    check_keywords(schema, BASIC | BOUNDS | extra)
    check(schema.get("type") == "object" and "anyOf" not in schema, "the root must be an object")
    for node in nodes(schema):
        check_closed(node, FORMATS)
        check("array" not in node.get("type", "") or "items" in node, "an array needs 'items'")
        is_all_required = set(node.get("required", [])) == set(node.get("properties", {}))
        check(is_all_required, "'required' must list every property")


def check_gemini(schema):
    extra = {"$id", "$anchor", "prefixItems", "oneOf", "propertyOrdering"}
    check_keywords(schema, BASIC | BOUNDS | extra)
    for node in nodes(schema):
        is_alone = "$ref" not in node or all(key.startswith("$") for key in node)
        check(is_alone, "'$ref' takes no sibling keywords")


def check_grammar(schema):
    """llama.cpp, which Ollama also uses, skips the keywords that it does not know."""
    for node in nodes(schema):
        pattern = node.get("pattern", "^$")
        check(pattern[0] + pattern[-1] == "^$", "Pattern must start with '^' and end with '$'")
        check(node.get("$ref", "#").startswith("#"), "a reference must be local")
