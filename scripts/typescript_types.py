"""Reads an OpenAPI description on standard input, and prints TypeScript types for its schemas."""

import json
import sys
from typing import Any

Schema = dict[str, Any]

PRIMITIVES = {
    "string": "string",
    "integer": "number",
    "number": "number",
    "boolean": "boolean",
    "null": "null",
}
TIME_FIELDS = {
    "created_at",
    "updated_at",
    "expires_at",
    "confirmed_at",
    "erase_at",
    "started_at",
    "ended_at",
    "since",
    "until",
    "now",
    "at",
}
# The package turns the times of these types into dates.
TYPES_WITH_DATES = {"Record", "Hit", "Written"}


def time_type(owner: str) -> str:
    """The type of a time in a field of the type called `owner`."""
    if owner in TYPES_WITH_DATES:
        return "Date"
    if owner == "Revision":
        return "string"
    return "Date | string"


def field_type(owner: str, name: str, schema: Schema) -> str:
    if name == "vector":
        return "ArrayLike<number> | null"
    declared = type_of(owner, schema)
    if name in TIME_FIELDS:
        return declared.replace("string", time_type(owner))
    return declared


def object_type(owner: str, schema: Schema) -> str:
    lines = ["{"]
    for name, field in schema["properties"].items():
        if "description" in field:
            description = " ".join(field["description"].split())
            lines.append(f"  /** {description} */")
        optional = "" if name in schema.get("required", []) else "?"
        lines.append(f"  {name}{optional}: {field_type(owner, name, field)};")
    lines.append("}")
    return "\n".join(lines)


def map_type(owner: str, schema: Schema) -> str:
    if patterns := schema.get("patternProperties"):
        values = next(iter(patterns.values()))
    else:
        values = schema.get("additionalProperties", True)
    return f"{{ [name: string]: {type_of(owner, values)} }}"


def type_of(owner: str, schema: Schema | bool) -> str:
    """The TypeScript for a schema, which is the type called `owner` or a part of it."""
    if not isinstance(schema, dict):
        return "unknown"
    if "$ref" in schema:
        return str(schema["$ref"].rsplit("/", 1)[1])
    if "const" in schema or "enum" in schema:
        literals = schema.get("enum") or [schema["const"]]
        return " | ".join(map(json.dumps, literals))

    intersection = []
    if "properties" in schema:
        intersection.append(object_type(owner, schema))
    if choices := schema.get("oneOf") or schema.get("anyOf"):
        union = " | ".join(type_of(owner, choice) for choice in choices)
        intersection.append(f"({union})")
    if intersection:
        return " & ".join(intersection)

    json_type = schema.get("type", "")
    if isinstance(json_type, list):
        return " | ".join(type_of(owner, {**schema, "type": choice}) for choice in json_type)
    if json_type == "array":
        return f"Array<{type_of(owner, schema['items'])}>"
    if json_type == "object":
        return map_type(owner, schema)
    return PRIMITIVES.get(json_type, "unknown")


def main() -> None:
    print("// Generated from the core's types by `make types`.")
    schemas = json.load(sys.stdin)["components"]["schemas"]
    for name, schema in sorted(schemas.items()):
        print(f"\nexport type {name} = {type_of(name, schema)};")


if __name__ == "__main__":
    main()
