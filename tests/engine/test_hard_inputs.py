"""Arrays that break other k-means tools."""

import multiprocessing
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from scipy import sparse
from sklearn.exceptions import ConvergenceWarning

from kmeld import KMeans

pytestmark = pytest.mark.usefixtures("each_screen")


def fit(rows, k, weights=None, **options):
    return KMeans(k, random_state=0, **options).fit(rows, sample_weight=weights)


def groups(centers, spread, each=200, dtype=np.float64):
    centers = np.asarray(centers, dtype=float)
    truth = np.repeat(np.arange(len(centers)), each)
    noise = np.random.default_rng(0).normal(size=centers[truth].shape)
    return (centers[truth] + spread * noise).astype(dtype), truth


def assert_same_partition(labels, truth):
    assert len(set(zip(labels, truth, strict=True))) == len(set(labels)) == len(set(truth))


def noise(n=600, width=5):
    return np.random.default_rng(1).normal(size=(n, width))


@pytest.mark.parametrize("options", [{}, {"n_init": 3}, {"effort": "fast"}])
@pytest.mark.parametrize(
    ("centers", "spread", "dtype"),
    [
        ([[48.85, 122.35], [48.86, 122.35], [48.85, 122.36]], 1e-3, np.float32),
        ([[1.7e12], [1.7e12 + 5e3], [1.7e12 + 1e4]], 200, np.float64),
        ([[1.7e12, 0], [1.7e12 + 5e3, 0], [1.7e12 + 1e4, 0]], 200, np.float64),
        ([[-1e4, 0], [-1e4 + 1, 0], [1e4, 0], [1e4 + 1, 0]], 0.02, np.float32),
    ],
)
def test_fine_groups_far_from_zero_are_found(centers, spread, dtype, options):
    rows, truth = groups(centers, spread, dtype=dtype)
    model = fit(rows, len(centers), **options)
    assert_same_partition(model.labels_, truth)
    np.testing.assert_array_equal(model.predict(rows), model.labels_)
    np.testing.assert_array_equal(model.transform(rows).argmin(axis=1), model.labels_)


@pytest.mark.parametrize("layout", [np.asarray, sparse.csr_array])
def test_transform_is_right_under_a_large_offset(layout):
    rows = noise() + 1e8
    model = fit(layout(rows), 4)
    expected = np.linalg.norm(rows[:, None] - model.cluster_centers_, axis=2)
    np.testing.assert_allclose(model.transform(layout(rows)), expected, atol=1e-6)


@pytest.mark.parametrize("options", [{}, {"init": [[0], [100]]}])
def test_long_float32_sums_do_not_drift(options):
    rows = np.tile(np.float32([0.1, 0.3, 100.8, 101.0]), 100_000)[:, None]
    np.testing.assert_allclose(fit(rows, 2, **options).cluster_centers_, [[0.2], [100.9]], 1e-6)


@pytest.mark.parametrize("scale", [1e21, 1e-25])
def test_extreme_float32_gives_the_labels_of_the_rescaled(scale):
    rows, _ = groups(noise(5, 3) * 9, 1, dtype=np.float32)
    np.testing.assert_array_equal(fit(rows * np.float32(scale), 5).labels_, fit(rows, 5).labels_)


@pytest.mark.parametrize("options", [{}, {"n_init": 2}, {"init": noise(5, 2)}])
def test_fewer_distinct_rows_than_clusters(options):
    rows = np.repeat([[0.1, 0.7], [3.3, 1.0], [9.0, 0.2]], [30, 20, 10], axis=0)
    with pytest.warns(ConvergenceWarning, match="only 3 distinct rows"):
        model = fit(rows, 5, **options)
    assert model.inertia_ < 1e-25
    assert model.n_iter_ < 9
    np.testing.assert_array_equal(model.predict(rows), model.labels_)


@pytest.mark.parametrize("init", ["k-means++", "random", "uniform", np.zeros((5, 2))])
def test_no_cluster_is_left_empty(init):
    rows = np.repeat(noise(5, 2), [600, 20, 5, 2, 1], axis=0)
    assert sorted(np.bincount(fit(rows, 5, init=init).labels_)) == [1, 2, 5, 20, 600]


@pytest.mark.parametrize("layout", [np.asarray, np.float32, sparse.csr_array])
@pytest.mark.parametrize("options", [{}, {"init": noise(3)}, {"metric": "cosine"}])
@pytest.mark.parametrize("bad", [np.nan, np.inf, -np.inf])
def test_a_value_that_is_not_finite_is_named(layout, options, bad):
    rows = noise()
    model = fit(layout(rows), 3, **options)
    rows[417, 2] = bad
    for call in (model.predict, model.transform, model.score, model.fit):
        with pytest.raises(ValueError, match="Row 417, column 2"):
            call(layout(rows))


@pytest.mark.parametrize("bad", [-1, np.nan, np.inf])
def test_a_bad_weight_is_named(bad):
    with pytest.raises(ValueError, match="Row 17 "):
        fit(noise(), 3, np.where(np.arange(600) == 17, bad, 1))


@pytest.mark.parametrize("options", [{}, {"n_init": 1}, {"init": "random", "n_init": 1}])
@pytest.mark.parametrize("n", [300, 34_000])
def test_weights_equal_repeats_and_order_does_not_matter(options, n):
    random = np.random.default_rng(2)
    rows, weights = noise(n, 3), random.integers(0, 4, n)
    copies = random.permutation(np.repeat(np.arange(n), weights))
    weighted, repeated = fit(rows, 7, weights, **options), fit(rows[copies], 7, **options)
    np.testing.assert_array_equal(repeated.labels_, weighted.labels_[copies])
    np.testing.assert_array_equal(repeated.cluster_centers_, weighted.cluster_centers_)


def test_order_does_not_matter_where_one_column_drowns_the_others():
    rows = np.column_stack([np.full(300, 1e18), noise(300, 2)])
    order = np.random.default_rng(3).permutation(300)
    first, second = fit(rows, 6, n_init=1), fit(rows[order], 6, n_init=1)
    np.testing.assert_array_equal(second.labels_, first.labels_[order])


@pytest.mark.usefixtures("eager_threads")
@pytest.mark.parametrize("options", [{}, {"n_init": 2}, {"init": noise(20, 40)}])
def test_threads_do_not_change_a_bit(options):
    one, *others = (fit(noise(3000, 40), 20, n_threads=count, **options) for count in (1, 2, 7))
    for other in others:
        assert other.cluster_centers_.tobytes() == one.cluster_centers_.tobytes()
        assert (other.inertia_, other.n_iter_) == (one.inertia_, one.n_iter_)


def memory_map(rows, folder):
    np.save(folder / "rows.npy", rows)
    return np.load(folder / "rows.npy", mmap_mode="r")


def with_repeated_entries(rows, _):
    half = sparse.csr_array(rows / 2)
    indices, starts = np.repeat(half.indices, 2).astype(np.int64), 2 * half.indptr.astype(np.int64)
    return sparse.csr_array((np.repeat(half.data, 2), indices, starts), shape=rows.shape)


@pytest.mark.parametrize(
    "stored",
    [
        lambda rows, _: rows.astype(np.uint8),
        lambda rows, _: rows.astype(np.int64),
        lambda rows, _: rows.astype(np.float16),
        lambda rows, _: rows.astype(np.float32),
        lambda rows, _: rows.astype(">f8"),
        lambda rows, _: np.asfortranarray(rows),
        lambda rows, _: np.repeat(rows, 2, axis=1)[:, ::2],
        lambda rows, _: sparse.csc_matrix(rows),
        memory_map,
        with_repeated_entries,
    ],
)
def test_storage_does_not_matter_and_is_not_changed(stored, tmp_path):
    rows = np.random.default_rng(4).integers(0, 256, (400, 6)).astype(float)
    given = stored(rows, tmp_path)
    values = given.data if sparse.issparse(given) else given
    before = values.copy()
    model = fit(given, 4, init=rows[:4])
    np.testing.assert_array_equal(model.labels_, fit(rows, 4, init=rows[:4]).labels_)
    np.testing.assert_array_equal(model.predict(rows), model.labels_)
    assert fit(given, 4).inertia_ <= model.inertia_ * 1.01
    np.testing.assert_array_equal(values, before)


def threaded_cost(_=None):
    return fit(noise(6000, 20), 12, n_init=1, n_threads=2).inertia_


@pytest.mark.filterwarnings("ignore:.*fork")
@pytest.mark.skipif("fork" not in multiprocessing.get_all_start_methods(), reason="no fork here")
def test_a_forked_child_can_fit():
    expected, context = threaded_cost(), multiprocessing.get_context("fork")
    found = context.Value("d")
    child = context.Process(target=lambda: setattr(found, "value", threaded_cost()), daemon=True)
    child.start()
    child.join(60)
    assert found.value == expected


def test_several_threads_can_fit_at_once():
    with ThreadPoolExecutor(4) as pool:
        assert set(pool.map(threaded_cost, range(8))) == {threaded_cost()}
