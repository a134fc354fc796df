"""A file's bytes: what format they are in, and how they become text."""

from __future__ import annotations

import gzip
import io
import zlib
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from os import PathLike
from pathlib import Path
from tokenize import TokenError

import polars as pl

from kmeld.errors import InputError
from kmeld.tables.limits import MEMORY_PER_BYTE, check_memory
from kmeld.tables.wording import quoted

GZIP, NPY, PARQUET = b"\x1f\x8b", b"\x93NUMPY", b"PAR1\x15"
WORKBOOK = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")

_ENCODINGS = ["utf_8", "utf_16", "utf_32", "cp1252", "latin_1"]
_CONTROL_BYTES = bytes([*range(9), *range(14, 26)])
_GZIP_BLOCK = 1 << 26
_DAMAGE: tuple[type[BaseException], ...] = (
    *(ValueError, EOFError, OSError, zlib.error),
    *(SyntaxError, TokenError),  # NumPy parses its header as Python
    *(pl.exceptions.PolarsError, pl.exceptions.PanicException),
)


@contextmanager
def damage_named(name: str, *others: type[Exception]) -> Iterator[None]:
    """Turn what libraries raise on a bad file into an error that names it."""
    damage = _DAMAGE + others
    try:
        yield
    except InputError:
        raise
    except (FileNotFoundError, PermissionError):
        raise InputError(
            f"Cannot read {name}. Check the path; on a cluster, every worker must see it too."
        ) from None
    except damage as error:
        cause = str(error).partition("\n")[0][:200]
        raise InputError(
            f"{name} is cut short or damaged ({cause}). Copy or export it again."
        ) from None


def first_bytes(path: Path) -> bytes:
    """Enough to tell a file's format. Nothing for a pipe, which would lose them."""
    with suppress(OSError):
        if path.is_file():
            with path.open("rb") as file:
                return file.read(8)
    return b""


def contents(path: Path) -> bytes:
    path = path.expanduser()
    try:
        check_memory(path.name, 2 * path.stat().st_size)
        return path.read_bytes()
    except OSError as error:
        raise InputError(
            f"Cannot read {quoted(path, 200)}: {error.strerror}. Check the path."
        ) from None


def read_text(path: str | PathLike[str], encoding: str | None = None) -> str:
    return as_utf8(contents(Path(path)), str(path), encoding)[0].decode()


def gunzip(data: bytes, name: str) -> bytes:
    blocks: list[bytes] = []
    with damage_named(name), gzip.open(io.BytesIO(data)) as file:
        while block := file.read(_GZIP_BLOCK):
            check_memory(name, len(blocks) * _GZIP_BLOCK * MEMORY_PER_BYTE)
            blocks.append(block)
    return b"".join(blocks)


def as_utf8(data: bytes, name: str, encoding: str | None) -> tuple[bytes, str]:
    """The text as UTF-8, and the encoding that it came in."""
    if encoding in (None, "utf_8") and data.isascii() and b"\0" not in data[:4096]:
        text, encoding = data, "utf_8"
    else:
        encoding = encoding or _encoding_of(data)
        try:
            text = data.decode(encoding).removeprefix("\ufeff").encode()
        except (UnicodeError, LookupError):
            raise InputError(f"{name} is not {encoding} text. Pass another --encoding.") from None
    head = text[:4096]
    if len(head) - len(head.translate(None, _CONTROL_BYTES)) > max(1, 0.02 * len(head)):
        raise InputError(
            f"{name} is binary, not text. kmeld reads CSV and other text, Excel, Parquet, JSON "
            "and .npy. If it is text, pass --encoding."
        )
    return text, encoding


def _encoding_of(data: bytes) -> str:
    from charset_normalizer import from_bytes

    match = from_bytes(data, cp_isolation=_ENCODINGS, threshold=100, preemptive_behaviour=False)
    return min((each.encoding for each in match), key=_ENCODINGS.index, default="utf_8")
