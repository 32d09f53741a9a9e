"""Recordings that pertoken would not write, put together as src/trace/recording/format.hpp specifies."""

import struct
from collections.abc import Sequence
from enum import IntEnum

HEADER = b"\x89PTK\r\n\x1a\n" + struct.pack("<I", 1)
COLUMNS = 8
ZSTD_BLOCK = 1 << 17


class Message(IntEnum):
    LINE = 1
    COUNT = 2
    PROCESS = 3
    LANE = 4
    TRACK = 5
    SITE = 6
    STEP = 8
    SUMMARY = 10
    END = 11


def fields(*values: int | bytes) -> bytes:
    """Unsigned numbers and texts."""
    out = bytearray()
    for value in values:
        number = value if isinstance(value, int) else len(value)
        while number >= 0x80:
            out.append(number & 0x7F | 0x80)
            number >>= 7
        out.append(number)
        if isinstance(value, bytes):
            out += value
    return bytes(out)


def message(kind: Message, *values: int | bytes, rest: bytes = b"") -> bytes:
    return fields(kind, fields(*values) + rest)


def step(length_ns: int, lane: int = 0, events: int = 0) -> bytes:
    """A decode step of one token, which begins where the last one ended."""
    return message(Message.STEP, 1, lane, 0, 0, 1, 1, 0, 0, 2 * length_ns, 0, 0, 0, events)


def framed(content: bytes, pad_to: int = 0) -> bytes:
    """A chunk whose zstd frame stores each block as it is, or as a run where it is one."""
    parts = [b"\x28\xb5\x2f\xfd\xe0" + struct.pack("<Q", len(content))]
    for at in range(0, len(content), ZSTD_BLOCK):
        block = content[at : at + ZSTD_BLOCK]
        is_run = block.count(block[0]) == len(block)
        header = len(block) << 3 | is_run << 1 | (at + ZSTD_BLOCK >= len(content))
        parts.append(header.to_bytes(3, "little") + (block[:1] if is_run else block))
    if pad_to:
        parts.append(struct.pack("<II", 0x184D2A50, pad_to) + bytes(pad_to))
    frame = b"".join(parts)
    return struct.pack("<I", len(frame)) + frame


def chunk(catalog: bytes = b"", main: bytes = b"", events: Sequence[bytes] = (), padded: bool = True) -> bytes:
    columns = [catalog, main, *events, *[b""] * (COLUMNS - 2 - len(events))]
    content = fields(COLUMNS, *map(len, columns)) + b"".join(columns)
    return framed(content, len(content) // 32 if padded else 0)


# The least that a step with events needs: one each of line, process, lane, thread and site.
CATALOG = b"".join(
    [
        message(Message.LINE, 0, b"op"),
        message(Message.PROCESS, 0, 7, b"engine", 0, 0),
        message(Message.LANE, 0, 0, 0, b"model", b"", 0, 0),
        message(Message.TRACK, 0, 0, b"", b"main", 7),
        message(Message.SITE, 0, 0, b"work", b"", b"", b"", 1),
    ]
)
