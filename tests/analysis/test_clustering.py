import numpy as np
import pandas as pd
import pytest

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
