import datetime as dt
import json
import tarfile

import numpy as np
import openpyxl
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

from kmeld.analysis.dataset import load_dataset
from kmeld.errors import InputError
from kmeld.options import Options
from kmeld.tables import limits
from kmeld.tables.reading import read, read_bytes

COLUMNS = {"name": ["a", "b", "c"], "x": [1 / 3, None, 2.5e-12], "n": [4, 9, 2]}
FRAME = pl.DataFrame(COLUMNS)
RECORDS = FRAME.to_dicts()


@pytest.mark.parametrize(
    "source", [FRAME, FRAME.lazy(), pd.DataFrame(COLUMNS), pa.table(COLUMNS), COLUMNS, RECORDS]
)
def test_objects(source):
    assert read(source, Options()).values.equals(FRAME)


@pytest.mark.parametrize(
    ("name", "write"),
    [
        ("t.parquet", FRAME.write_parquet),
        ("t.xlsx", FRAME.write_excel),
        ("t.json", FRAME.write_json),
        ("t.jsonl", FRAME.write_ndjson),
        ("no-extension", FRAME.write_ndjson),
        ("t.json", lambda path: path.write_text(json.dumps({"count": 3, "data": RECORDS}))),
        ("t.json", lambda path: pd.DataFrame(COLUMNS).to_json(path, double_precision=15)),
    ],
)
def test_files_and_their_halves(tmp_path, name, write):
    path = tmp_path / name
    write(path)
    values = read(path, Options()).values
    assert values.drop("x").equals(FRAME.drop("x"))
    assert values["x"].fill_null(0).to_list() == pytest.approx([1 / 3, 0, 2.5e-12], rel=1e-9, abs=0)
    path.write_bytes(path.read_bytes()[: path.stat().st_size // 2])
    with pytest.raises(InputError, match="cut short"):
        read(path, Options())


@pytest.mark.parametrize("end", ["\n", "\r\n", "\r", "\n \n"])
def test_a_record_on_each_line(end):
    text = FRAME.write_ndjson().replace("\n", end)
    assert read_bytes(text.encode(), "t.jsonl", Options()).values.equals(FRAME)
    with pytest.raises(InputError, match=f"line {1 + 2 * len(end.splitlines())}: "):
        read_bytes(text.replace('"c"', "c").encode(), "t.jsonl", Options())


def test_an_array_its_file_and_its_frame_give_one_matrix(tmp_path):
    array = np.random.default_rng(0).gamma(0.3, size=(50, 3))
    array[3, 1] = np.nan
    np.save(tmp_path / "a.npy", array)
    sources = [array, tmp_path / "a.npy", pd.DataFrame(array), array.tolist(), array.astype(">f8")]
    first, *others = (load_dataset(source, Options()) for source in sources)
    assert first.features == ("column_1", "column_2", "column_3")
    for other in others:
        assert other.features == first.features
        np.testing.assert_array_equal(other.matrix, first.matrix)


def test_a_pickled_array_is_never_unpickled(tmp_path):
    np.save(tmp_path / "a.npy", np.array([{}], dtype=object))
    with pytest.raises(InputError, match="Object arrays"):
        read(tmp_path / "a.npy", Options())


def test_awkward_pandas_columns():
    frame = pd.DataFrame(
        {
            "mixed": [1, "2.5", None],
            "nullable": pd.array([1, None, 3], dtype="Int64"),
            "kind": pd.Categorical(["a", None, "b"]),
            "when": pd.to_datetime(["2024-01-01", None, "2024-01-03"], utc=True),
            "thing": [object(), None, object()],
        }
    )
    frame.insert(0, "mixed", [7, 8, 9], allow_duplicates=True)
    values = read(frame, Options()).values
    assert values[:, :4].rows() == [(7, 1, 1, "a"), (8, 2.5, None, None), (9, None, 3, "b")]
    assert values["when"].dtype.is_temporal()


def test_workbook_with_a_cover_a_title_and_mixed_cells(tmp_path):
    book = openpyxl.Workbook()
    book.active.append(["About this file"])
    sheet = book.create_sheet("Sales")
    rows = [[], [None, "Sales by shop"], [], [None, "shop", "day", "sum"]]
    rows += [[None, f"00{i}", dt.date(2024, 1, i), v] for i, v in enumerate([1 / 3, "n/a", 5], 1)]
    for row in [*rows, [None, "004", dt.date(2024, 1, 4), "lots"]]:
        sheet.append(row)
    book.save(path := tmp_path / "t.xlsx")
    table = read(path, Options())
    assert table.cells.row(0)[:2] == ("001", dt.date(2024, 1, 1))
    assert table.values["sum"].to_list() == [pytest.approx(1 / 3, rel=1e-15), None, 5, None]
    assert 'row 8: "lots"' in table.faults["sum"]
    assert read(path, Options(sheet="sales")).cells.equals(table.cells)
    with pytest.raises(InputError, match="Its sheets are Sheet, Sales"):
        read(path, Options(sheet="Costs"))


@pytest.mark.parametrize(
    ("source", "message"),
    [
        ([], "no rows"),
        (np.zeros((0, 3)), "no rows"),
        (np.zeros((2, 2, 2)), "shape"),
        (np.zeros(3, complex), "real numbers"),
        ([[1, 2], [3]], "row 2: 1 values"),
        (3, "of type int"),
        ("s3://bucket/a.csv", "Download the file"),
        ("no/such/file.csv", "No such file"),
        (np.zeros((1, limits.MOST_COLUMNS + 1)), "the limit is 100,000"),
    ],
)
def test_bad_sources(source, message):
    with pytest.raises(InputError, match=message):
        read(source, Options())


def test_an_archive_and_a_folder_of_tables_are_named_as_such(tmp_path):
    (tmp_path / "README.md").write_text("Sales by month")
    for name in ("a.csv", "b.csv"):
        FRAME.write_csv(tmp_path / name)
    with pytest.raises(InputError, match=r"holds tables, such as a\.csv"):
        read(tmp_path, Options())
    with tarfile.open(tmp_path / "all.tgz", "w:gz") as archive:
        archive.add(tmp_path / "a.csv")
    with pytest.raises(InputError, match="Unpack it"):
        read(tmp_path / "all.tgz", Options())


def test_a_file_too_large_for_memory_is_refused_unread(tmp_path):
    with (tmp_path / "huge.csv").open("wb") as file:
        file.truncate(2**41)  # a hole, which takes no space
    with pytest.raises(InputError, match="GB of memory"):
        read(tmp_path / "huge.csv", Options())
