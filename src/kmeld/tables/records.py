"""JSON: a list of records, a record on each line, or an object of columns."""

import io
import json
from pathlib import Path
from typing import Any

from kmeld.errors import InputError
from kmeld.options import Options
from kmeld.tables.files import damage_named
from kmeld.tables.frames import from_object
from kmeld.tables.table import Expected, Table


def is_json(text: bytes, name: str) -> bool:
    suffix = Path(name.lower().removesuffix(".gz")).suffix
    starts = (b'{"', b"[{", b"[\n")
    return suffix in (".json", ".jsonl", ".ndjson") or text[:200].lstrip().startswith(starts)


def read_json(text: bytes, name: str, options: Options, expected: Expected) -> Table:
    with damage_named(name, RecursionError):
        content = _parsed(text.decode(), name)
        if isinstance(content, dict):
            lists = [value for value in content.values() if isinstance(value, list)]
            if len(lists) == 1 and all(isinstance(row, dict) for row in lists[0]):
                content = lists[0]  # {"data": [records]}
            elif len(lists) < len(content) and {*map(type, content.values())} != {dict}:
                content = [content]  # one record
        return from_object(content, name, options, expected)


def _parsed(text: str, name: str) -> Any:
    try:
        try:
            return json.loads(text)
        except json.JSONDecodeError as error:
            if error.msg != "Extra data":
                raise
        # As one list, which is quicker than a line at a time, with the lines where they were.
        lines = io.StringIO(text.rstrip() + "\n", newline=None)
        listed = "".join(line if line.isspace() else f"{line[:-1]},\n" for line in lines)
        return json.loads(f"[{listed[:-2]}]")
    except json.JSONDecodeError as error:
        raise InputError(
            f"{name}, line {error.lineno}: the JSON is cut short or wrong ({error.msg}). "
            "Correct it."
        ) from None
