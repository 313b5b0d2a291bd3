"""Shorthand for the JSON Schemas of the sets that bring their own."""

from .sample import Json


def field(kind: str, description: str, *, nullable: bool = False, **keywords: object) -> Json:
    return {"type": [kind, "null"] if nullable else kind, **keywords, "description": description}


def record(properties: Json) -> Json:
    return {
        "type": "object",
        "properties": properties,
        "required": list(properties),
        "additionalProperties": False,
    }


def document(title: str, properties: Json) -> Json:
    dialect = "https://json-schema.org/draft/2020-12/schema"
    return {"$schema": dialect, "title": title, **record(properties)}
