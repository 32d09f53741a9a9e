"""The JSON Schemas in docs/schema. They allow new keys, as consumers must; tests hold outputs to what they list."""

import functools
import json
from collections.abc import Iterator

import jsonschema_rs

from devkit.paths import ROOT


def load(name: str) -> dict:
    return json.loads((ROOT / f"docs/schema/{name}.schema.json").read_text())


def parts(schema: dict, path: str = "") -> Iterator[tuple[str, dict]]:
    """The schema and each one inside it, with a path such as "$phase.verdict.findings[]"."""
    yield path, schema
    inner = {f"${name}": each for name, each in schema.get("$defs", {}).items()}
    inner |= {f"{path}.{key}": each for key, each in schema.get("properties", {}).items()}
    for keyword, suffix in (("items", "[]"), ("additionalProperties", ".*"), ("propertyNames", ".(key)")):
        if isinstance(schema.get(keyword), dict):
            inner[path + suffix] = schema[keyword]
    for inner_path, each in inner.items():
        yield from parts(each, inner_path)


@functools.cache
def strict_validator(name: str):
    schema = load("report" if name == "snapshot" else name)
    for _, each in parts(schema):
        if "properties" in each:
            each["additionalProperties"] = False
        if "examples" in each:
            each["enum"] = each["examples"]
    if name == "snapshot":
        schema = {"$defs": schema["$defs"], "$ref": "#/$defs/snapshot"}
    return jsonschema_rs.Draft202012Validator(schema)


def faults(name: str, document: dict) -> list[str]:
    return [f"{error.instance_path}: {error.message[:200]}" for error in strict_validator(name).iter_errors(document)]


def parsed(name: str, text: str) -> dict:
    """A "report", "diff", "tune" or a "snapshot", after checking it."""
    document = json.loads(text)
    found = faults(name, document)
    assert not found, f"docs/schema does not describe this {name}: {found[:5]}"
    return document
