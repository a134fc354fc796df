import json
import math
from dataclasses import replace
from pathlib import Path

import numpy as np
import polars as pl
import pytest

from kmeld.analysis.dataset import load_dataset
from kmeld.analysis.model import Model
from kmeld.analysis.pipeline import fit
from kmeld.errors import InputError
from kmeld.options import Options

# Files of a released format never change: a later kmeld must read them as this one does.
FORMAT_1 = Path(__file__).parent / "format-1"
TWICE = 3 * (1 + math.log(2))


@pytest.mark.parametrize(
    ("kind", "rows", "labels", "distances"),
    [
        (
            "table",
            {
                "plan": ["free", "paid", "paid", None],
                "spend": [25, 400, None, None],
                "age": [30, 80, 60, None],
            },
            [0, 1, 1, -1],
            [0, 3, math.sqrt(5), math.nan],
        ),
        ("baskets", [["jam"], ["milk", "tea", "tea"], ["ink"]], [0, 1, -1], [0, 0.5, math.nan]),
        (
            "text",
            ["The <b>Bank</b>", "goal, GOAL, team", "zebra"],
            [0, 1, -1],
            [0, 1 - (0.6 * TWICE + 0.8 * 4) / math.hypot(TWICE, 4), math.nan],
        ),
        ("embeddings", {"vector": [[1.0, 1.0], [4.0, 8.0], None]}, [0, 1, -1], [2, 4, math.nan]),
    ],
)
def test_format_1(kind, rows, labels, distances):
    model = Model.load(FORMAT_1 / f"{kind}.json")
    labelled = model.label(rows, Options())
    assert labelled.labels.tolist() == labels
    np.testing.assert_allclose(labelled.distances, distances, atol=1e-6)
    pinned, again = json.loads((FORMAT_1 / f"{kind}.json").read_text()), json.loads(model.to_json())
    assert again | {"written_by": "0.1.0"} == pinned


def test_assign_names_clusters_and_counts_what_it_has_not_seen():
    model = Model.load(FORMAT_1 / "table.json")
    with pytest.warns(UserWarning, match=r"2 values that the model has not seen \(trial\)"):
        rows = model.assign({"AGE": [20, 70], "Spend": [1, 900], "plan": ["trial"] * 2})
    assert rows.columns == ["AGE", "Spend", "plan", "cluster", "distance", "cluster_name"]
    assert rows["cluster_name"].to_list() == ["small", "large"]


def test_the_training_files_decimal_mark_settles_a_short_file(tmp_path):
    (tmp_path / "new.csv").write_text("age;spend;plan\n50;1.600;paid\n")
    assert Model.load(FORMAT_1 / "table.json").assign(tmp_path / "new.csv")["spend"][0] == 1600


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        ({"age": [1], "plan": ["free"]}, "lacks 1 column that the model needs: spend"),
        ({"age": ["old"], "spend": [1], "plan": ["free"]}, 'row 1: "old" in column "age"'),
    ],
)
def test_rows_that_do_not_fit_the_model(rows, message):
    with pytest.raises(InputError, match=message):
        Model.load(FORMAT_1 / "table.json").assign(rows)


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ('"kmeld_model": 1', '"kmeld_model": 2', "format 2.*Upgrade"),
        ('"kmeld_model": 1,', "", "not a kmeld model"),
        ("]]\n}", "", "damaged"),
        ("[false, true]", "[false]", "damaged"),
        ("[10.0, 5.0]", '[10.0, "5"]', "damaged"),
        (', {"type": "category"', '], "other": [{"type": "category"', "damaged"),
    ],
)
def test_damaged_models(tmp_path, old, new, message):
    (tmp_path / "model.json").write_text((FORMAT_1 / "table.json").read_text().replace(old, new))
    with pytest.raises(InputError, match=message):
        Model.load(tmp_path / "model.json")


def test_a_saved_model_labels_its_own_rows_as_the_fit_did(tmp_path):
    rng = np.random.default_rng(0)
    frame = pl.DataFrame(
        {"x": rng.lognormal(0, 2, 300), "y": rng.normal(size=300), "c": rng.choice(list("pq"), 300)}
    ).with_columns(pl.when(pl.col("y") < 1).then("y"))
    clustering = fit(load_dataset(frame, Options.of(columns="x,y,c")), 5)
    replace(clustering, names=tuple("abcde")).model.save(tmp_path / "model.json")
    labelled = Model.load(tmp_path / "model.json").label(frame["c", "y", "x"], Options())
    np.testing.assert_array_equal(labelled.labels, clustering.labels)
    np.testing.assert_array_equal(labelled.distances, clustering.distances)
    assert labelled.names == tuple("abcde")


def test_one_new_basket_is_read_as_the_training_file_was(tmp_path):
    (tmp_path / "old.txt").write_text("a,x,y\nb,y\nc,z\nd,x,y\ne,z,w\nf,w\n")
    model = fit(load_dataset(tmp_path / "old.txt", Options()), 2).model
    for line, items in (("g,x,y", "x,y"), ("x,y", "x,y")):
        (tmp_path / "new.txt").write_text(line)
        assert model.label(tmp_path / "new.txt", Options()).rows["items"].to_list() == [items]
