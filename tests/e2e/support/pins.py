"""What is promised to keep working, in tests/compatibility, and the C ABI as lines to hold against it."""

import json
import re
from collections.abc import Iterable, Iterator
from pathlib import Path

from devkit.paths import ROOT
from support.command import run

PINS = ROOT / "tests/compatibility"
RELEASES = sorted(path.name for path in PINS.iterdir() if path.is_dir())


def pinned(name: str) -> set[str]:
    return {line for line in (PINS / name).read_text().splitlines() if line and not line.startswith("#")}


def check_pinned(name: str, lines: Iterable[str]) -> None:
    promised, present = pinned(name), set(lines)
    gone, new = ("\n".join(sorted(each)) for each in (promised - present, present - promised))
    assert not gone, f"These were released, and must not go or change:\n{gone}\nThere is now:\n{new}"
    assert not new, f"If these are to work for ever, add them to tests/compatibility/{name}:\n{new}"


def symbols(path: Path, *flags: str) -> dict[str, str]:
    """The dynamic ones, with nm's letter for each."""
    rows = (line.split() for line in run(["nm", "-D", "--format=posix", *flags, path], check=True).stdout.splitlines())
    return {name: letter for name, letter, *_ in rows}


def layouts(include: Path, folder: Path, structs: dict[str, list[str]]) -> dict[str, list[int]]:
    """The offset and size of each "struct.field", and the size of each struct, as a compiled program sees them."""
    shown = {name: f"(size_t)0, sizeof({name})" for name in structs}
    for name, fields in structs.items():
        shown |= {f"{name}.{field}": f"offsetof({name}, {field}), sizeof((({name}*)0)->{field})" for field in fields}
    calls = "".join(f'printf("%zu %zu\\n", {values});' for values in shown.values())
    source = f"#include <pertoken/pertoken.h>\n#include <stdio.h>\nint main(void) {{ {calls} }}"
    run(["gcc", f"-I{include}", "-xc", "-", "-o", folder / "layouts"], input=source, check=True)
    lines = run([folder / "layouts"], check=True).stdout.splitlines()
    return {name: [*map(int, line.split())] for name, line in zip(shown, lines, strict=True)}


def constant_value(node: dict) -> str:
    return node["value"] if node["kind"] == "ConstantExpr" else constant_value(node["inner"][0])


def type_of(node: dict) -> str:
    """Without what differs between releases of clang."""
    return re.sub(r" __attribute__.*", "", node["type"]["qualType"]).replace("_Bool", "bool")


def abi_lines(include: Path, folder: Path) -> Iterator[str]:
    """Each call, variable, type, constant and field of the C headers, for a 64-bit system."""
    command = ["clang", f"-I{include}", "-fsyntax-only", "-Xclang", "-ast-dump=json", include / "pertoken/metal.h"]
    structs: dict[str, dict[str, str]] = {}
    for node in json.loads(run(command, check=True).stdout)["inner"]:
        name, kind, inner = node.get("name", ""), node["kind"], node.get("inner", [])
        if kind == "EnumDecl":
            constants = (each for each in inner if each["kind"] == "EnumConstantDecl")
            yield from (f"constant {each['name']} {constant_value(each)}" for each in constants)
        elif name.startswith("pertoken_") and kind == "RecordDecl":
            structs[name] = {each["name"]: type_of(each) for each in inner if each["kind"] == "FieldDecl"}
        elif name.startswith("pertoken_"):
            word = {"FunctionDecl": "call", "VarDecl": "variable", "TypedefDecl": "type"}[kind]
            yield f"{word} {name} {type_of(node)}"

    structs = {name: fields for name, fields in structs.items() if fields}
    layout = layouts(include, folder, structs)
    for name, fields in structs.items():
        yield from (
            f"field {name}.{field} at {layout[f'{name}.{field}'][0]} {type_}" for field, type_ in fields.items()
        )
        # Only the library makes a profile. A field in the padding at a struct's end would not change its size.
        if "size" in fields or name == "pertoken_profile":
            assert sum(layout[f"{name}.{[*fields][-1]}"]) == layout[name][1], f"{name} ends in padding"
        else:
            yield f"size {name} {layout[name][1]}"


def binding_lines() -> Iterator[str]:
    """What the Rust crate exports and its types' public members, and the Elixir functions that have a spec."""
    sources = ROOT / "bindings/rust/src"
    exports = " ".join(re.findall(r"^pub use \w+::(.*?);", (sources / "lib.rs").read_text(), re.M | re.S))
    exported = set(re.findall(r"\w+", exports))
    yield from (f"rust {name}" for name in exported)
    for path in sources.glob("*.rs"):
        blocks = re.findall(
            r"^(?:impl(?:<.*?>)?|pub struct) (\w+)(?:<.*?>)? \{\n((?:.*\n)*?)\}", path.read_text(), re.M
        )
        for owner, body in blocks:
            members = re.findall(r"^    pub (?:const |unsafe )?(?:fn )?(\w+)", body, re.M)
            yield from (f"rust {owner}::{member}" for member in members if owner in exported)
    for path in (ROOT / "bindings/elixir/lib").rglob("*.ex"):
        text = path.read_text()
        if "@moduledoc false" not in text:
            module = re.match(r"defmodule (\S+)", text)[1]
            yield from (f"elixir {module}.{name}" for name in re.findall(r"^  @spec ([\w?!]+)", text, re.M))
