"""Write the server's records as TypeScript types, which the workbench's scripts name as `Api.Case`.

`npm run check` runs this before `tsc`, so the types are never stale and are not committed.
"""

import json
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from treadbase import Library
from treadbase.web.server import workbench

TYPES = Path(__file__).parent.parent / "build/api.d.ts"
PLAIN = {"integer": "number"} | {name: name for name in ("number", "string", "boolean", "null")}

Json = dict[str, Any]


def openapi() -> Json:
    """What a running server gives at /api/openapi.json."""
    with tempfile.TemporaryDirectory() as folder:
        return workbench(Library(folder)).openapi()


def name_of(reference: str) -> str:
    """Where a record differs between requests and answers, the answer's has the plain name."""
    return reference.rpartition("/")[2].removesuffix("-Output").replace("-", "")


def type_of(schema: Json) -> str:
    """The TypeScript for a JSON Schema, of the kinds that pydantic writes."""
    match schema:
        case {"$ref": reference}:
            return name_of(reference)
        case {"const": value}:
            return json.dumps(value)
        case {"enum": values}:
            return " | ".join(map(json.dumps, values))
        case {"anyOf": choices} | {"oneOf": choices}:
            return " | ".join(map(type_of, choices))
        case {"prefixItems": items}:
            return f"[{', '.join(map(type_of, items))}]"
        case {"items": item}:
            return f"Array<{type_of(item)}>"
        case {"properties": fields}:  # None is optional, since an answer has even its defaults.
            lines = (f"    {name}: {type_of(field)};\n" for name, field in fields.items())
            return "{\n" + "".join(lines) + "  }"
        case {"additionalProperties": dict(value)}:
            return f"Record<string, {type_of(value)}>"
    return PLAIN.get(schema.get("type"), "any")


def declarations(api: Json) -> Iterator[str]:
    yield "declare namespace Api {"
    for name, schema in api["components"]["schemas"].items():
        if description := schema.get("description"):
            yield f"  /** {' '.join(description.split())} */"
        yield f"  type {name_of(name)} = {type_of(schema)};"
    yield "}\n"


if __name__ == "__main__":
    TYPES.parent.mkdir(exist_ok=True)
    TYPES.write_text("\n".join(declarations(openapi())), "utf-8")
