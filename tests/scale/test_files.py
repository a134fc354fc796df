"""Files that are streamed, or read by workers, against the same files read whole."""

import gzip
import json
import sys
from dataclasses import asdict

import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal

import kmeld
from kmeld.cli.main import main
from kmeld.errors import InputError
from kmeld.options import Options
from kmeld.scale.sources import source_to_stream

N = 3000
RANDOM = np.random.default_rng(0)
GROUP = RANDOM.choice(3, N, p=[0.5, 0.3, 0.2])
ROW = np.arange(N)
FRAME = pl.DataFrame(
    {
        "serial": RANDOM.permutation(N) + 1,
        "x": np.where(ROW % 97 == 0, np.nan, RANDOM.normal(9 * GROUP) + 1e6),
        # Whole at first, and absent from a whole block.
        "y": np.where(ROW // 400 == 3, np.nan, RANDOM.normal(7 * GROUP).round() + (ROW > 2000) / 2),
        "spend": RANDOM.lognormal(GROUP, 0.1) * np.where(ROW > 2980, 12, 1),
        "kind": np.array(["a", "b", "c"])[GROUP],
        "zip": [f"{10_000 + row % 500 if row < 2500 else row:05}" for row in ROW],
        "remark": ['two\nlines, "quoted"' if row % 3 else "=1+1 é" for row in ROW],
        "w": RANDOM.integers(4, size=N) * (ROW >= 300),
    }
).fill_nan(None)
ASKED = {"k": 3, "truth": "kind", "weight": "w"}


def saved(kind, folder):
    path, text = folder / f"data.{kind}", FRAME.write_csv()
    if kind == "parquet":
        FRAME.write_parquet(path, row_group_size=700)
    elif kind in ("folder", "glob"):
        for number, (first, length) in enumerate([(0, 1), (1, 0), (1, 1799), (1800, 1200)]):
            (folder / f"batch={8 + number}x").mkdir()
            FRAME.slice(first, length).write_parquet(
                folder / f"batch={8 + number}x/0.parquet", row_group_size=500
            )
        return folder if kind == "folder" else folder / "*" / "*.parquet"
    elif kind == "csv.gz":
        path.write_bytes(gzip.compress(text.encode()))
    elif kind == "european":
        text = FRAME.write_csv(separator=";", decimal_comma=True, line_terminator=";\r\n")
        path.write_bytes(f"sep=;\r\nSales\r\n\r\n{text}Total;1;2;3;;;;;\r\n".encode("cp1252"))
    else:
        path.write_bytes(text.encode("utf-16" if kind == "wide" else "utf-8"))
    return path


def assert_same_result(path, how, **asked):
    whole, parted = kmeld.cluster(path, **asked), kmeld.cluster(path, **asked, **how)
    assert not whole.clustering.dataset.is_streamed
    assert len(parted.clustering.stream.sizes) > 2
    assert_frame_equal(parted.rows, whole.rows)
    assert_frame_equal(parted.centers, whole.centers, rel_tol=1e-9)
    np.testing.assert_array_equal(parted.labels, whole.labels)
    np.testing.assert_allclose(parted.spreads, whole.spreads, rtol=1e-6, atol=1e-9)
    assert parted.summary() == {
        key: pytest.approx(value) if key.endswith("ss") else value
        for key, value in whole.summary().items()
    }
    assert {note for note in whole.notes if "far from" not in note} <= set(parted.notes)
    return whole, parted


@pytest.mark.parametrize("kind", ["parquet", "folder", "glob", "csv", "csv.gz", "wide", "european"])
def test_streaming_gives_the_result_in_memory(kind, tmp_path, monkeypatch):
    if kind not in ("parquet", "csv"):  # These two try the seams; the rest, only their readers.
        monkeypatch.setattr("kmeld.scale.budget._SMALLEST_BLOCK", 150_000)
    monkeypatch.setattr("kmeld.scale.samples._JOINED_AT_ONCE", 4)
    assert_same_result(saved(kind, tmp_path), {"memory": "1MB"}, **ASKED)


@pytest.mark.parametrize("kind", ["folder", "csv"])
def test_workers_give_the_result_in_memory(kind, tmp_path, cluster):
    how = {"memory": "20MB", "scheduler": cluster.scheduler_address}
    assert_same_result(saved(kind, tmp_path), how, **ASKED)


def figures(column):
    moments = {"moments": column.moments, "roots": column.roots}
    return asdict(column) | {key: (m.mean, m.deviation, m.skew) for key, m in moments.items()}


@pytest.mark.parametrize("weight", [None, "w"])
def test_statistics_merge_to_those_of_the_whole(weight, tmp_path):
    path = saved("csv", tmp_path)
    whole, parted = (
        kmeld.cluster(path, 1, weight=weight, memory=memory).clustering.dataset.statistics
        for memory in (None, "1MB")
    )
    assert whole[3].is_skewed
    for one, other in zip(map(figures, whole), map(figures, parted), strict=True):
        unasked = {} if any(one["roots"]) else {"roots": one["roots"]}
        assert other | unasked == {
            key: pytest.approx(v, 1e-6, 1e-9) if isinstance(v, float | tuple) else v
            for key, v in one.items()
        }


def test_arrays_with_empty_rows_and_a_rare_far_group(tmp_path):
    rows = RANDOM.normal(size=(20_000, 3)) + 12 * RANDOM.choice(2, (20_000, 1), p=[0.6, 0.4])
    rows[[3, 9000, 19_999]], rows[5000:6000] = rows[:3] / 10 - 300, np.nan
    np.save(tmp_path / "rows.npy", np.asfortranarray(rows))
    _, parted = assert_same_result(tmp_path / "rows.npy", {"memory": "1MB"}, k=3)
    assert parted.clustering.sizes[2] == 3
    assert len(parted.clustering.dataset.table) < 2500


def test_categories_baskets_and_documents(tmp_path, monkeypatch):
    monkeypatch.setattr("kmeld.scale.budget._SMALLEST_BLOCK", 150_000)
    words = np.array([["ant", "bee", "wasp"], ["oak", "elm", "ash"], ["red", "blue", "pink"]])
    baskets = [
        [*words[g, RANDOM.permutation(3)[:2]], *["rare"] * (i == 7)] for i, g in enumerate(GROUP)
    ]
    frame = FRAME.with_columns(items=pl.Series([list(map(str, each)) for each in baskets]))
    frame.with_columns(text=pl.col("items").list.join(" ")).write_parquet(path := tmp_path / "p")
    assert_same_result(path, {"memory": "1MB"}, k=3, columns="kind")
    assert_same_result(path, {"memory": "1MB"}, k=3, columns="items")
    documents = kmeld.cluster(path, 3, text="text", memory="1MB")
    np.testing.assert_array_equal(documents.labels, GROUP)
    assert len(documents.clustering.stream.survey.drawn) > 1800
    assert documents.crosstab("kind")["b"].to_list() == [0, (GROUP == 1).sum(), 0]
    with pytest.raises(InputError, match="was streamed"):
        documents.residuals()


def test_short_cells_are_streamed_sooner(tmp_path):
    """A digit takes as much memory as a long number does."""
    np.savetxt(tmp_path / "short.csv", RANDOM.integers(10, size=(8000, 10)), "%d", ",")
    np.savetxt(tmp_path / "long.csv", RANDOM.random((1000, 10)), "%.13f", ",")
    short, long = (
        source_to_stream(tmp_path / f"{name}.csv", Options.of(memory="20MB"))
        for name in ("short", "long")
    )
    assert (short is not None, long) == (True, None)


def test_two_decimal_marks_far_apart_are_refused(tmp_path):
    (tmp_path / "t.csv").write_text("a;b\n" + "1.5;2\n" * 2000 + "1;2\n" * 2000 + "1,5;2\n" * 2000)
    with pytest.raises(InputError, match=r"point around line 2, and a comma around line [34]\d{3}"):
        kmeld.cluster(tmp_path / "t.csv", 2, memory="1MB")


def command(*words):
    with pytest.raises(SystemExit) as stop:
        main(list(map(str, words)))
    return stop.value.code


def test_the_commands_write_what_they_would_in_memory(tmp_path, capfd, monkeypatch):
    path = saved("csv", tmp_path)
    monkeypatch.setattr("kmeld.scale.budget._SMALLEST_BLOCK", 150_000)
    with monkeypatch.context() as scarce:
        scarce.setattr("kmeld.tables.limits.psutil.virtual_memory", lambda: Memory)
        assert not command(
            "cluster", path, "--ignore", "w,spend", "--out", tmp_path / "a", "--json"
        )
    said = capfd.readouterr()
    assert json.loads(said.out)["k"] == kmeld.cluster(path, ignore="w,spend").k
    assert "Streamed 3,000 rows" in said.err
    assert "weighted sample of" in (tmp_path / "a/report.html").read_text()
    model = tmp_path / "a/model.json"
    for memory in ("1MB", "9GB"):
        assert command("assign", model, path, "--memory", memory) == 0
        assert capfd.readouterr().out == (tmp_path / "a/clustered.csv").read_text()
        assert not command(
            "assign", model, path, "--memory", memory, "--out", tmp_path / f"{memory}.parquet"
        )
    assert_frame_equal(*(pl.read_parquet(tmp_path / f"{m}.parquet") for m in ("1MB", "9GB")))


class Memory:
    available = 8_000_000


@pytest.mark.parametrize("name", ["rows.csv", "rows.parquet"])
def test_an_interrupted_write_leaves_nothing(name, tmp_path):
    result = kmeld.cluster(saved("parquet", tmp_path), 3, memory="1MB")

    def interrupt(stage, done, total):
        if done == 4:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        result.clustering.output.write(tmp_path / name, interrupt)
    assert [path.name for path in tmp_path.iterdir()] == ["data.parquet"]


@pytest.mark.parametrize(
    ("late", "message"),
    [
        ("1.5,oops\n", 'line 5002: "oops" in column "b" is not a number'),
        ("1.5,oops\n" * 900, r'line 5\d+: "oops" in column "b" is not a number'),
        ("1.5,2,3\n", "line 5002: 3 cells"),
    ],
)
def test_a_fault_far_down_is_named_by_its_line(late, message, tmp_path):
    rows = "".join(f"{a:.4f},{b:.4f}\n" for a, b in RANDOM.normal(size=(5000, 2)))
    (tmp_path / "t.csv").write_text("a,b\n" + rows + late + rows)
    with pytest.raises(InputError, match=message):
        kmeld.cluster(tmp_path / "t.csv", 2, memory="1MB")


@pytest.mark.parametrize(
    ("asked", "message"),
    [
        ({"metric": "manhattan", "memory": "1MB"}, "need all rows at hand"),
        ({"size_min": 5, "memory": "1MB"}, "needs all rows at hand"),
        ({"format": "baskets", "memory": "1MB"}, "only Parquet, .npy and tables"),
        ({"memory": "plenty"}, "such as 500MB"),
        ({"scheduler": "unused"}, r"extra kmeld\[dask\].*pip install"),
    ],
)
def test_refusals(asked, message, tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "distributed", None)
    with pytest.raises(InputError, match=message):
        kmeld.cluster(saved("csv", tmp_path), 3, **asked)
