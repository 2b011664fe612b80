"""Tool arguments: their schemas as models are shown them, and repairs of what models send."""

import json
from contextlib import suppress
from typing import Any

from agents.runtime.agent_state import ToolError

Schema = dict[str, Any]
_KEPT = ("type", "enum", "required", "description")


def compact(schema: Schema, definitions: Schema | None = None) -> Schema:
    """Pydantic's schema without references, titles and defaults, which cost tokens or trouble providers."""
    definitions = schema.get("$defs", definitions or {})
    if "$ref" in schema:
        return compact(definitions[schema["$ref"].rpartition("/")[2]], definitions)
    choices = schema.get("anyOf", schema.get("oneOf"))
    if choices:
        kept = [compact(choice, definitions) for choice in choices if choice.get("type") != "null"]
        return kept[0] if len(kept) == 1 else {"anyOf": kept}
    result = {key: schema[key] for key in _KEPT if key in schema}
    if "items" in schema:
        result["items"] = compact(schema["items"], definitions)
    if "properties" in schema:
        result["properties"] = {
            name: compact(part, definitions) for name, part in schema["properties"].items()
        }
    return result


def parse(text: str, schema: Schema) -> dict[str, Any]:
    try:
        value = _repair(json.loads(text or "{}", strict=False), schema)
        json.dumps(value, ensure_ascii=False).encode()
    except (ValueError, RecursionError) as error:
        raise ToolError(f"The arguments are not valid JSON ({error}). Send the call again.") from None
    if not isinstance(value, dict):
        raise ToolError("The arguments must be one JSON object.")
    return value


def _repair(value: Any, schema: Schema) -> Any:
    """Some models send a list or an object as a string of JSON, and null for what they leave out."""
    # An MCP server's schema may be `true`, or hold a list where one schema is usual.
    choices = schema.get("anyOf", [schema]) if isinstance(schema, dict) else []
    choices = [choice for choice in choices if isinstance(choice, dict)]
    nested = next((choice for choice in choices if choice.get("type") in ("array", "object")), None)
    if nested is None:
        return value
    if isinstance(value, str) and value.lstrip().startswith(("[", "{")):
        with suppress(ValueError):
            value = json.loads(value, strict=False)
    if isinstance(value, list):
        return [_repair(item, nested.get("items", {})) for item in value]
    if isinstance(value, dict):
        known = nested.get("properties", {})
        return {name: _repair(part, known.get(name, {})) for name, part in value.items() if part is not None}
    return value
