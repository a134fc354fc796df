import datetime as dt
import io
from pathlib import Path

import openpyxl
import polars as pl
import pytest

from kmeld.errors import InputError
from kmeld.options import Options
from kmeld.tables.reading import read
from kmeld.tables.saving import whole_file, whole_set
from kmeld.tables.writing import write_csv, write_table

TEXT = """id;code;land;price;=note
9007199254740993;007;NA;1.234,50;=1+1
;010;FR;-3,0;@home
12;123;DE;n/a;"a;b"
13;124;BE;-7;{=1}
"""
ADDED = pl.DataFrame({"cluster": [0, 1, -1, 0], "distance": [0.5, 1.25, None, 2.0]})
WRITTEN = """id;code;land;price;'=note;cluster;distance
9007199254740993;007;NA;1.234,50;'=1+1;0;0,5
;010;FR;-3,0;'@home;1;1,25
12;123;DE;n/a;"a;b";-1;
13;124;BE;-7;{=1};0;2,0
"""


@pytest.fixture
def table(tmp_path):
    (tmp_path / "in.csv").write_text(TEXT)
    return read(tmp_path / "in.csv", Options())


def test_csv_keeps_cells_and_style_and_escapes_only_formulas(table, tmp_path):
    (note,) = write_table([(table, ADDED)], tmp_path / "out.csv")
    assert (tmp_path / "out.csv").read_text() == WRITTEN
    assert "3 cells" in note


def test_blocks_make_the_same_file(table):
    blocks, file = [(table.take(slice(i, i + 2)), ADDED.slice(i, 2)) for i in (0, 2)], io.BytesIO()
    assert write_csv(blocks, file, table.style) == 3
    assert file.getvalue().decode() == WRITTEN


def test_parquet_and_excel_have_numbers_and_unchanged_text(table, tmp_path):
    first = ("9007199254740993", "007", "NA", 1234.5, "=1+1", 0, 0.5)
    write_table([(table, ADDED)], tmp_path / "out.parquet")
    assert pl.read_parquet(tmp_path / "out.parquet").row(0) == first
    write_table([(table, ADDED)], tmp_path / "out.xlsx")
    sheet = openpyxl.load_workbook(tmp_path / "out.xlsx").active
    assert tuple(cell.value for cell in sheet[2]) == first
    assert {cell.data_type for cell in sheet["E"]} == {"s"}


def test_lists_are_written_as_json(tmp_path):
    table = read({"v": [[1.5, 2.0], None]}, Options())
    write_table([(table, ADDED.head(2))], tmp_path / "out.csv")
    assert pl.read_csv(tmp_path / "out.csv")["v"].to_list() == ["[1.5,2.0]", None]


def test_the_input_is_never_overwritten(table, tmp_path):
    (tmp_path / "link.csv").symlink_to(tmp_path / "in.csv")
    for name in ("in.csv", "link.csv"):
        with pytest.raises(InputError, match="is the input"):
            write_table([(table, ADDED)], tmp_path / name)
    assert (tmp_path / "in.csv").read_text() == TEXT


@pytest.mark.parametrize("source", ["", "*.parquet"])
def test_nor_is_a_file_of_an_input_folder(tmp_path, source):
    for name in ("a.parquet", "b.parquet"):
        ADDED.head(2).write_parquet(tmp_path / name)
    with pytest.raises(InputError, match="is the input"):
        write_table([(read(tmp_path / source, Options()), pl.DataFrame())], tmp_path / "b.parquet")


def test_a_private_file_stays_private(table, tmp_path):
    (path := tmp_path / "out.csv").touch(0o600)
    write_table([(table, ADDED)], path)
    assert path.stat().st_mode & 0o777 == 0o600
    with whole_set(tmp_path) as folder:
        (folder / "out.csv").write_text("new")
    assert (path.stat().st_mode & 0o777, path.read_text()) == (0o600, "new")


def test_a_tilde_is_the_home_folder(table, tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    write_table([(table, ADDED)], Path("~/out.csv"))
    assert (tmp_path / "out.csv").read_text() == WRITTEN
    with pytest.raises(InputError, match="is the input"):
        write_table([(table, ADDED)], Path("~/in.csv"))


def test_excel_shows_dates_and_keeps_those_that_it_cannot_hold(tmp_path):
    columns = {"day": [dt.date(2024, 1, 31)], "born": [dt.date(1850, 2, 1)], "is": [True]}
    write_table([(read(columns, Options()), ADDED.head(1))], tmp_path / "out.xlsx")
    sheet = openpyxl.load_workbook(tmp_path / "out.xlsx").active
    assert [cell.value for cell in sheet[2]][:3] == [dt.datetime(2024, 1, 31), "1850-02-01", True]
    assert (sheet["A2"].number_format, sheet.auto_filter.ref) == ("yyyy-mm-dd", "A1:E2")
    assert sheet.column_dimensions["A"].width > 10


def test_an_interrupted_write_leaves_the_old_file_and_nothing_else(tmp_path):
    path = tmp_path / "out.csv"
    path.write_text("old")

    def write():
        with whole_file(path) as partial:
            partial.write_text("half")
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        write()
    assert [(each.name, each.read_text()) for each in tmp_path.iterdir()] == [("out.csv", "old")]
