"""A value that satisfies a JSON Schema, as constrained decoding would give."""

import math
from typing import Any

DEEPEST = 12  # where a recursive schema is cut off


def instance_of(schema: Any, root: Any = None, depth: int = 0) -> Any:
    if not isinstance(schema, dict) or depth > DEEPEST:
        return None
    root = root or schema

    def inner(part: Any) -> Any:
        return instance_of(part, root, depth + 1)

    if "$ref" in schema:
        target = root
        for name in schema["$ref"].split("/")[1:]:
            target = target[int(name)] if isinstance(target, list) else target.get(name, {})
        return inner(target)
    if "const" in schema:
        return schema["const"]
    if schema.get("enum"):
        return schema["enum"][0]
    deep = depth > DEEPEST // 2
    if options := schema.get("anyOf") or schema.get("oneOf") or schema.get("allOf"):
        return None if deep and {"type": "null"} in options else inner(options[0])
    kind = schema.get("type", "object" if "properties" in schema else "string")
    match kind[0] if isinstance(kind, list) else kind:
        case "object":
            properties = schema.get("properties", {})
            names = [*([] if deep else properties), *schema.get("required", [])]
            return {name: inner(properties.get(name, {})) for name in dict.fromkeys(names)}
        case "array":
            count = min(max(schema.get("minItems", 0), int(not deep)), schema.get("maxItems", 999))
            first = [inner(part) for part in schema.get("prefixItems", [])]
            return first + [inner(schema.get("items", {})) for _ in range(count - len(first))]
        case "integer" | "number":
            above = math.floor(schema.get("exclusiveMinimum", 0)) + 1
            below = math.ceil(schema.get("exclusiveMaximum", 1e18)) - 1
            return min(max(above, schema.get("minimum", 1)), below, schema.get("maximum", below))
        case "boolean":
            return True
        case "null":
            return None
    return "text".ljust(schema.get("minLength", 0), "t")[: schema.get("maxLength")]
