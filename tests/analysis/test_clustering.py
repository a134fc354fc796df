import numpy as np
import pandas as pd
import polars as pl
import pytest
from scipy import sparse

import kmeld
from kmeld.analysis.dataset import load_dataset
from kmeld.analysis.pipeline import fit
from kmeld.errors import InputError
from kmeld.options import Options

FRAME = pd.DataFrame(
    {
        "x": [1.0, 2.0, 6.0, None, 100.0, 104.0],
        "y": [10.0, None, 14.0, None, 50.0, 51.0],
        "w": [1, 1, 2, 1, 1, 1],
        "cluster": list("aaabbb"),
    },
    index=list("pqrstu"),
)


def clustering(source, k, **options):
    return fit(load_dataset(source, Options.of(**options)), k)


def test_centres_fitted_values_and_residuals_are_in_the_inputs_units():
    found = clustering(FRAME, 2, columns="x,y")
    assert found.labels.tolist() == [0, 0, 0, -1, 1, 1]
    assert (found.sizes.tolist(), found.unassigned) == ([3, 2], 1)
    assert found.centers.rows() == [(0, 3, 12), (1, 102, 50.5)]
    assert found.fitted()["y"].to_list() == [12, 12, 12, None, 50.5, 50.5]
    assert found.residuals()["y"].to_list() == [-2, None, 2, None, -0.5, 0.5]


def test_weights_count_in_centres_and_sums_of_squares():
    found = clustering(FRAME, 2, columns="x", weight="w", scale="none")
    assert found.center_values.ravel().tolist() == [3.75, 102]
    assert found.cluster_ss.tolist() == pytest.approx([20.75, 8])
    assert found.within_ss == pytest.approx(28.75)
    assert found.total_ss == pytest.approx(np.var([1, 2, 6, 6, 100, 104]) * 6)


def test_manhattan_centres_are_medians():
    found = clustering(FRAME, 2, columns="x,y", metric="manhattan")
    assert found.center_values.tolist() == [[2, 12], [102, 50.5]]


def test_pandas_rows_keep_their_index_and_their_own_cluster_column():
    rows = clustering(FRAME, 2, columns="x,y").labelled.rows
    pd.testing.assert_frame_equal(rows[FRAME.columns], FRAME)
    assert rows.columns[-2:].tolist() == ["cluster_2", "distance"]


@pytest.mark.parametrize(("k", "message"), [(7, "6 rows.*-k 6"), (4, "3 distinct rows.*-k 3")])
def test_more_clusters_than_rows(k, message):
    with pytest.raises(InputError, match=message):
        clustering([1.5, 1.5, 2.5, 2.5, 9.0, 9.0], k)


@pytest.mark.parametrize("metric", ["euclidean", "manhattan"])
def test_numbers_beside_text_keep_their_units_and_their_gaps(metric):
    words = [f"{a}{b}{c}x" for a in "bcdfghjklm" for b in "aeiou" for c in "nprstvwz"]
    rng = np.random.default_rng(0)
    price = np.where(np.arange(200) < 120, 500.0, 9000.0) + rng.normal(size=200)
    price[::7] = np.nan
    notes = [" ".join(rng.choice(words, 12)) for _ in price]
    table = pl.DataFrame({"price": price, "note": notes}, nan_to_null=True)
    result = kmeld.cluster(table, k=2, columns=["price", "note"], metric=metric)
    assert sparse.issparse(result.clustering.dataset.matrix)
    prices = result.rows.select("cluster", "price").group_by("cluster")
    expected = (prices.median() if metric == "manhattan" else prices.mean()).sort("cluster")
    np.testing.assert_allclose(result.centers["price"], expected["price"])
    assert result.residuals()["price"].null_count() == table["price"].null_count()


def test_nothing_is_written_over_what_was_read(tmp_path):
    path, codes = tmp_path / "sales.csv", tmp_path / "codes.csv"
    path.write_text("state,sales\nx1,1.5\nx2,2.5\nx3,9.5\n")
    codes.write_text("x1 Texas\nx2 Ohio\nx3 Utah\n")
    result = kmeld.cluster(path, k=2, place="state", names=codes)
    for write in (result.save, result.write):
        for target in (path, codes):
            with pytest.raises(kmeld.InputError, match="is the input"):
                write(target)
