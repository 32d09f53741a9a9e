"""Traces and recordings that come compressed, in an archive, or as UTF-16."""

import bz2
import gzip
import io
import json
import lzma
import tarfile
import zipfile

import pytest

from support.command import run
from support.pins import PINS

EVENTS = [{"ph": "X", "cat": "kernel", "name": f"k{i} é😀", "pid": 0, "tid": 7, "ts": i, "dur": 1} for i in range(9000)]
TRACE = json.dumps(EVENTS, ensure_ascii=False)


def zipped(files: dict[str, bytes]) -> bytes:
    out = io.BytesIO()
    with zipfile.ZipFile(out, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    return out.getvalue()


def tarred(content: bytes, compression: str) -> bytes:
    out = io.BytesIO()
    with tarfile.open(fileobj=out, mode=f"w:{compression}") as archive:
        entry = tarfile.TarInfo("run/träce")
        entry.size = len(content)
        archive.addfile(entry, io.BytesIO(content))
    return out.getvalue()


PACKERS = {
    "gzip": gzip.compress,
    "bzip2": bz2.compress,
    "xz": lzma.compress,
    "zstd": lambda content: run(["zstd"], input=content, text=False, check=True).stdout,
    "zip": lambda content: zipped({"träce": content}),
    "zip from a Mac": lambda content: zipped({"run/": b"", "run/trace": content, "__MACOSX/run/._trace": b"\0\5"}),
    "tar": lambda content: tarred(content, ""),
    "tar.gz": lambda content: tarred(content, "gz"),
    "tar.xz": lambda content: tarred(content, "xz"),
}


@pytest.fixture
def report(pertoken, tmp_path):
    def of(content: bytes):
        (tmp_path / "input").write_bytes(content)
        return pertoken("report", "input", "--json")

    return of


@pytest.mark.parametrize("packer", PACKERS)
@pytest.mark.parametrize("content", [TRACE.encode(), (PINS / "0.1/run.ptk").read_bytes()], ids=["trace", "recording"])
def test_a_packed_file_gives_the_same_report(report, packer, content):
    plain = report(content)
    assert plain.returncode == 0
    assert report(PACKERS[packer](content)).stdout == plain.stdout


@pytest.mark.parametrize("encoding", ["utf-16-le", "utf-16-be"])
def test_utf16_gives_the_same_report(report, encoding):
    assert report(("\ufeff" + TRACE).encode(encoding)).stdout == report(TRACE.encode()).stdout != ""


@pytest.mark.parametrize("packer", ["bzip2", "xz", "zstd", "zip", "tar"])
def test_a_packed_file_that_is_cut_off_is_refused(report, packer):
    packed = PACKERS[packer](TRACE.encode())
    result = report(packed[: len(packed) // 2])
    assert (result.returncode, result.stdout) == (2, "")
    assert "damaged, cut off" in result.stderr


@pytest.mark.parametrize("other", [TRACE.encode(), (PINS / "0.1/run.ptk").read_bytes()], ids=["trace", "recording"])
def test_a_recording_is_read_with_no_other_file(report, other):
    result = report(zipped({"a": other, "b": (PINS / "0.1/run.ptk").read_bytes()}))
    assert (result.returncode, result.stdout) == (2, "")
    assert "cannot be read with other files" in result.stderr


@pytest.mark.parametrize("content", [TRACE.encode(), (PINS / "0.1/run.ptk").read_bytes()], ids=["trace", "recording"])
def test_a_dash_reads_standard_input(pertoken, report, content):
    assert pertoken("report", "-", "--json", input=content, text=False).stdout.decode() == report(content).stdout != ""


@pytest.mark.parametrize("pack", [bytes, gzip.compress, PACKERS["zip"]])
@pytest.mark.parametrize(
    ("content", "words"),
    [
        (b"NVIDIA Tegra Profiler Report 2@2025@1\n\0\1", "nsys export --type sqlite"),
        (b'{\n "rocprofiler-sdk-tool": [{"metadata": {}}]}', "rocprofv3's JSON"),
        (b"\n\xa0\x12\x08\xbd\x05\x12\t/host:CPU\x1a", "XPlane"),
        (b"\n\x0c\x50\x01\x68\x01\x32\x06\n\x04\x08\x06\x10\0", "traceconv json"),
    ],
)
def test_a_format_that_is_not_read_is_refused_by_name(report, content, words, pack):
    result = report(pack(content))
    assert (result.returncode, result.stdout) == (2, "")
    assert words in result.stderr
