import pickle

import numpy as np
import pytest

from kmeld import KMeans

RANDOM = np.random.default_rng(0)
GROUPS = RANDOM.normal(scale=8, size=(6, 4))
SORTED = GROUPS.repeat(15_000, axis=0) + RANDOM.normal(size=(90_000, 4))


def test_finds_groups_that_arrive_late_in_bounded_memory():
    model, sizes = KMeans(6, random_state=0), []
    for batch in np.split(SORTED, 18):
        sizes.append(len(pickle.dumps(model.partial_fit(batch))))
        np.testing.assert_array_equal(model.labels_, model.predict(batch))
        assert model.inertia_ == pytest.approx(-model.score(batch))
    assert -model.score(SORTED) < 1.005 * KMeans(6, random_state=0).fit(SORTED).inertia_
    assert max(sizes) < SORTED.nbytes / 2


def test_clusters_keep_their_numbers_after_a_fit():
    model = KMeans(6, random_state=0).fit(SORTED[::100])
    numbers = model.predict(GROUPS)
    for batch in np.split(SORTED[::-10], 6):
        np.testing.assert_array_equal(model.partial_fit(batch).predict(GROUPS), numbers)


def test_a_fit_counts_for_its_weight():
    model = KMeans(1).fit([[0.0], [2.0]], sample_weight=[4, 4]).partial_fit([[10.0]])
    assert model.cluster_centers_[0, 0] == pytest.approx(2)


def test_a_bad_batch_is_refused_and_leaves_no_trace():
    model = KMeans(2, random_state=0).partial_fit(SORTED[::1000])
    with pytest.raises(ValueError, match="Row 1, column 0"):
        model.partial_fit([[0, 0, 0, 0], [np.nan, 0, 0, 0]])
    assert np.isfinite(model.partial_fit(SORTED[:1]).cluster_centers_).all()
