"""Whatever a file holds, kmeld gives a result or an InputError."""

import gzip
import io
import json
from contextlib import suppress
from functools import cache
from pathlib import Path

import numpy as np
import polars as pl
import pyarrow.parquet as pq
import pytest
from hypothesis import given
from hypothesis import strategies as st

import kmeld
from kmeld.analysis.dataset import load_dataset
from kmeld.options import Options
from kmeld.tables.reading import read_bytes

FRAME = pl.DataFrame(
    {"id": list("abcdef"), "x": [1.5, 2, 3, 40, 50, None], "y": [7, 1, 4, 9, 2, 2]}
)
PIECES = [
    *",;\t| \"'\n\r\0.-%$#=[]{}:é東\ufeff\x1e\x1f",
    *("NA", "1", "007", "1,234", "1e999", "nan", "null", "a", "sep=", "\n\n", "items", "^x.*$"),
]
MODELS = Path(__file__).parent / "analysis" / "format-1"
NEW_ROWS = {
    "table": {"plan": ["free", None], "spend": [25, None], "age": [30, 80]},
    "baskets": [["jam"], ["milk", "tea"]],
    "text": ["the bank", "goal team"],
    "embeddings": {"vector": [[1.0, 1.0], None]},
}
STATES = ["ohio", "texas", "utah", "iowa", "maine", "idaho"]

scalars = st.sampled_from([None, True, 0, -1, 2, 0.5, 1e-320, 1e308, 10**400, "", "age", "text"])
values = st.recursive(
    scalars,
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.just("a"), inner),
    max_leaves=6,
)


@cache
def sample(name):
    file = io.BytesIO()
    match name:
        case "a.csv" | "a.json" | "a.ndjson" | "a.parquet":
            getattr(FRAME, f"write_{name[2:]}")(file)
        case "a.xlsx":
            FRAME.write_excel(file)
        case "a.npy":
            np.save(file, np.arange(12.0).reshape(6, 2) ** 2)
        case "a.csv.gz":
            return gzip.compress(sample("a.csv"), mtime=0)
        case "baskets.txt":
            return b"a,tea,jam\nb,jam\nc,bun,tea,jam\nd,tea\ne,jam,bun\n"
        case "lines.txt":
            return b"the cat sat, and ate\na cat ate the fish\nthe fish swam, or sat, here\n"
    return file.getvalue()


@st.composite
def damaged(draw, content):
    """The bytes with a few stretches cut out, or replaced by something that readers look for."""
    for _ in range(draw(st.integers(1, 3))):
        start = draw(st.integers(0, len(content)))
        end = start + draw(st.sampled_from([0, 0, 1, 1, 2, 8, len(content)]))
        piece = draw(st.sampled_from(PIECES).map(str.encode) | st.binary(max_size=2))
        content = content[:start] + piece + content[end:]
    return content


def check_reading(content, name):
    with suppress(kmeld.InputError):
        data = load_dataset(read_bytes(content, name, Options()), Options())
        assert data.matrix.shape == (data.n_used, len(data.features))
        assert np.isfinite(data.matrix.sum())


@pytest.mark.filterwarnings("ignore:Reading `.npy`")
@pytest.mark.parametrize(
    "name",
    [
        *("a.csv", "a.csv.gz", "a.json", "a.ndjson", "a.xlsx", "a.npy", "a.parquet"),
        *("baskets.txt", "lines.txt"),
    ],
)
@given(data=st.data())
def test_damaged_files(name, data):
    check_reading(data.draw(damaged(sample(name))), name)


def test_parquet_with_a_byte_changed():
    file = io.BytesIO()
    FRAME.with_columns(items=pl.concat_list("id", "id")).write_parquet(
        file, compression="uncompressed"
    )
    content = file.getvalue()
    pages_end = len(content) - 8 - int.from_bytes(content[-8:-4], "little")
    for position in range(4, pages_end):
        with suppress(kmeld.InputError):
            changed = content[:position] + b"\xff" + content[position + 1 :]
            assert len(read_bytes(changed, "a.parquet", Options())) == len(FRAME)


def test_parquet_checksums_are_checked():
    file, value = io.BytesIO(), np.float64(40).tobytes()
    pq.write_table(FRAME.to_arrow(), file, compression="none", write_page_checksum=True)
    with pytest.raises(kmeld.InputError, match=r"damaged.*checksum"):
        read_bytes(file.getvalue().replace(value, bytes(8)), "a.parquet", Options())


@pytest.mark.parametrize("text", ["[" * 100_000, f"[{'1' * 5000}]"], ids=["deep", "long"])
def test_json_beyond_the_parser(text):
    with pytest.raises(kmeld.InputError, match="damaged"):
        read_bytes(text.encode(), "a.json", Options())


@given(st.lists(st.sampled_from(PIECES), max_size=30).map("".join))
def test_any_text(text):
    check_reading(text.encode(), "a.csv")


@given(st.lists(st.dictionaries(st.sampled_from(["a", "b", ""]), values), max_size=4) | values)
def test_any_json(content):
    check_reading(json.dumps(content).encode(), "a.json")


@given(damaged("".join(f"c{n} {name}\n" for n, name in enumerate(STATES)).encode()))
def test_any_names_file_leaves_the_clusters_alone(tmp_path, content):
    (tmp_path / "names.txt").write_bytes(content)
    baskets = [["c0", "c1", "c2"]] * 3 + [["c3", "c4", "c5"]] * 2
    with suppress(kmeld.InputError):
        result = kmeld.cluster(baskets, k=2, names=tmp_path / "names.txt")
        assert result.labels.tolist() == [0, 0, 0, 1, 1]
        assert result.summary()["places"]["matched"] <= 6


def parts_of(content):
    """Every place in some JSON, as a container and a key."""
    if isinstance(content, dict | list):
        for key in content if isinstance(content, dict) else range(len(content)):
            yield content, key
            yield from parts_of(content[key])


@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize("kind", NEW_ROWS)
@given(data=st.data())
def test_a_model_that_loads_can_assign(tmp_path, kind, data):
    content = json.loads((MODELS / f"{kind}.json").read_text())
    parts = list(parts_of(content))
    container, key = parts[data.draw(st.integers(0, len(parts) - 1))]
    container[key] = data.draw(values)
    if data.draw(st.integers(0, 3)) == 3:
        del container[key]
    (tmp_path / "model.json").write_text(json.dumps(content))
    with suppress(kmeld.InputError):
        rows = kmeld.load(tmp_path / "model.json").assign(NEW_ROWS[kind])
        assert rows["cluster"].is_between(-1, 1).all()
        assert rows["distance"].is_finite().all()
