"""What was linked for macOS, read beside real binaries of the engines. Nothing here runs on macOS."""

import functools
import re
import struct
from pathlib import Path

import lief
import pytest

from devkit import engines, macos
from devkit.llama_source import SYMBOLIC
from support.command import run

PROBES = ("ggml", "mlx", "metal-calls")
FLAT_LOOKUP = -2
EVALS = [f"_ZN3mlx4core{name}ENSt3__16vectorINS0_5arrayENS1_9allocatorIS3_EEEE" for name in ("4eval", "10async_eval")]
WAITS = ["_ZN3mlx4core5array4evalEv", "_ZN3mlx4core11synchronizeEv", "_ZN3mlx4core11synchronizeENS0_6StreamE"]
DEVICES = ["MTLCreateSystemDefaultDevice", "MTLCopyAllDevices"]
GRAPHS = [
    *("ggml_backend_sched_graph_compute", "ggml_backend_sched_alloc_graph", "ggml_backend_reg_get_proc_address"),
    *("ggml_backend_tensor_get", "ggml_backend_tensor_set"),
]
LLAMA_API = ["llama_process", "llama_batch_ext_add_token", "llama_sampler_apply", "llama_sampler_accept", "llama_free"]
LLAMA_GRAPHS = ["ggml_backend_sched_graph_compute_async", "ggml_backend_sched_synchronize", "gguf_init_from_file"]


@functools.cache
def read(path: Path):
    """What LIEF gives out of a binary does not keep that alive, so the cache does."""
    return lief.parse(path)


def bound(binary) -> dict[int, str]:
    """What dyld binds, by the address of its pointer."""
    return {each.address: each.symbol.name[1:] for each in binary.bindings if each.has_symbol}


def hooks(linked: Path, probe: str) -> set[str]:
    binary = read(linked / f"lib/pertoken/libpertoken-{probe}.dylib")
    entries, pointers = binary.get_section("__interpose"), bound(binary)
    assert binary.get_section("__ptk_hooks").size // 24 == entries.size // 16
    return {pointers[entries.virtual_address + offset + 8] for offset in range(0, entries.size, 16)}


def test_every_undefined_symbol_is_a_librarys_or_a_hooks_or_pythons(linked):
    files = [linked / "bin/pertoken", *(path for path in linked.glob("lib/**/*") if path.suffix in {".dylib", ".so"})]
    assert {"libpertoken.dylib", "libpertoken-metal.dylib", "network.so", "_native.abi3.so"} < {
        each.name for each in files
    }
    for path in files:
        binary = read(path)
        assert binary.header.cpu_type == lief.MachO.Header.CPU_TYPE.ARM64
        assert binary.has_code_signature, "an arm64 Mac runs nothing unsigned"
        unowned = {each.symbol.name[1:]: each for each in binary.bindings if each.library_ordinal == FLAT_LOOKUP}
        if (probe := path.stem.removeprefix("libpertoken-")) in PROBES:
            assert unowned.keys() == hooks(linked, probe)
            assert all(each.weak_import for each in unowned.values()), "or programs without the engine would not start"
        else:
            assert [name for name in unowned if not (path.name.startswith("_native") and re.match("_?Py", name))] == []


def test_what_enters_an_engine_needs_only_the_systems_libraries(linked):
    for path in (linked / "lib/libpertoken.dylib", *linked.glob("lib/pertoken/*.dylib")):
        needed = {Path(each.name).name for each in read(path).libraries} - {path.name}
        assert needed <= {"libpertoken.1.dylib", "libSystem.B.dylib", "libc++.1.dylib", "libobjc.A.dylib"}, path


def test_the_objective_c_calls_are_apples():
    headers = "".join(path.read_text() for path in (macos.system_root() / "usr/include/objc").glob("*.h"))
    assert [name for name in macos.OBJC_CALLS if not re.search(rf"\b{name}\(", headers)] == []


@pytest.mark.parametrize(
    ("probe", "caller", "symbols"),
    [
        ("mlx", "mlx/core.*.so", EVALS + WAITS),
        ("metal-calls", "mlx/lib/libmlx.dylib", DEVICES),
        ("metal-calls", "libggml-metal.dylib", DEVICES),
        ("ggml", "libwhisper.dylib", GRAPHS),
    ],
)
def test_each_hook_crosses_a_boundary_in_the_real_binaries(linked, real, build_dir, probe, caller, symbols):
    [path] = real.glob(caller)
    assert set(symbols) <= hooks(linked, probe)
    theirs = {address: name for address, name in bound(read(path)).items() if name in symbols}
    assert set(theirs.values()) == set(symbols)
    # For an engine that is opened late, the probe must find the same pointers by itself.
    lines = (
        line.split() for line in run([build_dir / "tests/read_macho", "imports", path], check=True).stdout.splitlines()
    )
    assert {int(address): name for address, name in lines if name in symbols} == theirs


def test_the_real_ggml_exports_what_llama_cpp_calls(real):
    exported = {each.name[1:] for each in read(real / "libggml-base.dylib").exported_symbols}
    assert set(LLAMA_GRAPHS) <= exported


def test_llama_cpps_hooks_cross_a_boundary_when_inner_calls_go_direct(linked):
    """No llama.cpp for macOS can be had here. Which library calls which does not depend on the system."""
    folder = engines.llama_variant(SYMBOLIC).bin_dir
    imported = {each.name for path in folder.glob("*.so") for each in read(path).imported_symbols}
    assert {*LLAMA_API, *LLAMA_GRAPHS} <= imported & hooks(linked, "ggml")


def test_a_hardened_program_or_a_system_shell_is_named(linked, build_dir, tmp_path):
    def refusal(content: bytes) -> str:
        (tmp_path / "engine").write_bytes(content)
        return run([build_dir / "tests/read_macho", "refusal", tmp_path / "engine"], check=True).stdout

    plain = (linked / "lib/libpertoken.dylib").read_bytes()
    signature = read(linked / "lib/libpertoken.dylib").code_signature.data_offset
    directory = plain.index(bytes.fromhex("fade0c02"), signature)
    hardened = bytearray(plain)
    hardened[directory + 13] |= 1
    universal = struct.pack(">7I", 0xCAFEBABE, 1, 0x0100000C, 0, 4096, len(plain), 12).ljust(4096, b"\0") + hardened
    assert [refusal(each) for each in (plain, plain[:100], b"", b"#!/opt/homebrew/bin/bash\n")] == [""] * 4
    assert all("engine is signed with the hardened runtime" in refusal(each) for each in (hardened, universal))
    assert refusal(b"#!/usr/bin/env python3\n").startswith("env is a program of macOS itself")
