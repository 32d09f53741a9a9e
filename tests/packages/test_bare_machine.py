"""The packages that carry their libraries, on a machine that has only those of C and C++."""

import contextlib
import csv
import re
import sys
from pathlib import Path

import pytest
from installing import C_AND_CPP, Installed, on_bare_machine, resolved

from support.command import Program, run
from support.production import Machine, build_scripted_engine
from support.profiling import profile
from test_otlp import ONLY_AT_THE_END, Receiver


@pytest.fixture(params=["tarball", "wheel"])
def package(request) -> Installed:
    return request.getfixturevalue(request.param)


@pytest.fixture
def pertoken(package, tmp_path) -> Program:
    is_script = package.command.read_bytes().startswith(b"#!")
    return Program(
        on_bare_machine(package.command, tmp_path, resolved(Path(sys.executable)) if is_script else {}), tmp_path
    )


def test_the_plain_build_cannot_start_there(build_dir, tmp_path):
    result = run([on_bare_machine(build_dir / "bin/pertoken", tmp_path), "--version"])
    assert result.returncode == 127
    assert "cannot open shared object file" in result.stderr


def test_it_profiles_llama_cpp(pertoken, four_tokens):
    _, report = profile(pertoken, *four_tokens)
    assert report["phases"]["decode"]["timed_steps"] == 3


def test_it_serves_metrics_and_pushes_them(pertoken, build_dir, tmp_path):
    engine = build_scripted_engine(build_dir, tmp_path)
    with contextlib.closing(Machine(pertoken.path, engine, tmp_path)) as machine, Receiver() as receiver:
        machine.engine(PERTOKEN_SERVICE="chat").do("steps", 5)
        sidecar = receiver.start(machine, ONLY_AT_THE_END)
        sidecar.wait_for("pertoken_analysed_steps_total", 5)
        assert sidecar.stop() == 0
        assert "chat" in receiver.next().resources()
        receiver.shutdown()


def test_the_loader_takes_every_other_library_from_the_package(package, tmp_path):
    # An address that cannot be bound ends `serve`, after it has loaded its module.
    with Receiver() as taken:
        serve = [package.prefix / "bin/pertoken", "serve", "--listen", f"127.0.0.1:{taken.server_port}"]
        log = run(serve, env={"LD_DEBUG": "libs", "PERTOKEN_DIR": tmp_path}).stderr
    loaded = [Path(path).resolve() for path in re.findall(r"calling init: (.*)", log)]
    assert {"libcurl.so.4", "libzstd.so.1", "network.so"} <= {path.name for path in loaded}
    assert [path for path in loaded if not path.is_relative_to(package.prefix) and not C_AND_CPP.match(path.name)] == []


def test_the_profiled_program_sees_none_of_the_carried_libraries(package, tmp_path):
    seen = run(
        [package.command, "run", "--no-record", "--", "cat", "/proc/self/environ", "/proc/self/maps"], check=True
    )
    assert "libpertoken-ggml.so" in seen.stdout
    assert "pertoken/carried" not in seen.stdout


def test_every_library_comes_with_its_licence(package):
    folder = package.prefix / "share/doc/pertoken/third-party"
    with (folder / "index.tsv").open() as index:
        licences = {row["File"]: folder / row["Licence"] / "copyright" for row in csv.DictReader(index, delimiter="\t")}
    carried = {path.name for path in (package.prefix / "lib/pertoken/carried").iterdir()}
    assert carried | {"CLI/App.hpp", "nlohmann/json.hpp", "protozero/pbf_writer.hpp"} <= set(licences)
    assert [name for name, text in licences.items() if not text.is_file()] == []
    assert "Daniel Stenberg" in licences["libcurl.so.4"].read_text()
    assert "GNU LESSER GENERAL PUBLIC LICENSE" in (folder / "common-licenses/LGPL-3").read_text()
