"""Writes TypeScript types for the schemas of an OpenAPI description, from standard input to standard output."""

import json
import sys
from typing import Any

Schema = dict[str, Any]

PLAIN = {
    "string": "string",
    "integer": "number",
    "number": "number",
    "boolean": "boolean",
    "null": "null",
}
TIMES = {
    "created_at",
    "updated_at",
    "expires_at",
    "confirmed_at",
    "erase_at",
    "since",
    "until",
    "now",
    "at",
}
# The package turns the times of these into dates; elsewhere it takes a date or a string.
DATED = {"Record", "Hit", "Written"}


def field(owner: str, name: str, schema: Schema, required: bool) -> str:
    kind = expression(owner, schema)
    if name in TIMES and owner != "Revision":
        kind = kind.replace("string", "Date" if owner in DATED else "Date | string")
    if name == "vector":
        kind = "ArrayLike<number> | null"
    about = (
        f"  /** {' '.join(schema['description'].split())} */\n" if "description" in schema else ""
    )
    return f"{about}  {name}{'' if required else '?'}: {kind};\n"


def expression(owner: str, schema: Schema | bool) -> str:
    if not isinstance(schema, dict):
        return "unknown"
    if "$ref" in schema:
        return str(schema["$ref"].rsplit("/", 1)[1])
    if "const" in schema or "enum" in schema:
        return " | ".join(map(json.dumps, schema.get("enum") or [schema["const"]]))
    parts = []
    if "properties" in schema:
        fields = (
            field(owner, name, inner, name in schema.get("required", []))
            for name, inner in schema["properties"].items()
        )
        parts.append("{\n" + "".join(fields) + "}")
    if choices := schema.get("oneOf") or schema.get("anyOf"):
        parts.append("(" + " | ".join(expression(owner, choice) for choice in choices) + ")")
    if parts:
        return " & ".join(parts)
    kinds = schema.get("type", "")
    if isinstance(kinds, list):
        return " | ".join(expression(owner, {**schema, "type": kind}) for kind in kinds)
    if kinds == "array":
        return f"Array<{expression(owner, schema['items'])}>"
    if kinds == "object":
        values = next(
            iter(schema.get("patternProperties", {}).values()),
            schema.get("additionalProperties", True),
        )
        return f"{{ [name: string]: {expression(owner, values)} }}"
    return PLAIN.get(kinds, "unknown")


if __name__ == "__main__":
    print("// Generated from the core's types by `make types`.")
    for title, definition in sorted(json.load(sys.stdin)["components"]["schemas"].items()):
        print(f"\nexport type {title} = {expression(title, definition)};")
