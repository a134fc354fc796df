import numpy as np
import pytest
from sklearn.metrics import calinski_harabasz_score, silhouette_score

import kmeld
from benchmarks.choosing_k import NOISE, noise
from kmeld.analysis import verdict
from kmeld.analysis.choosing import sweep
from kmeld.analysis.dataset import load_dataset
from kmeld.analysis.elbow import sharpness
from kmeld.options import Options


def groups(centers, size=30, seed=0):
    rows = np.repeat(np.asarray(centers, float), size, axis=0)
    return rows + np.random.default_rng(seed).normal(size=rows.shape)


def grid(side):
    return 10 * np.indices((side, side)).reshape(2, -1).T


def pick(rows, **options):
    dataset = load_dataset(rows, Options.of(scale="none", **options))
    return sweep(dataset, dataset.settings).pick


@pytest.mark.parametrize("path", ["wine/wine.csv", "tables/seeds_dataset.txt"])
def test_three_separate_groups_in_wine_and_seeds(data, path):
    result = kmeld.cluster(data / path)
    assert result.k == 3
    assert result.summary()["choice"] == {"runner_up": 2, "structure": "separate"}


@pytest.mark.parametrize(
    ("name", "k"),
    [
        *((f"shapes/s{n}.data.gz", 15) for n in (1, 2, 3, 4)),
        ("shapes/a1.data.gz", 20),
        ("shapes/a2.data.gz", 35),
        ("shapes/unbalance.data.gz", 8),
        ("optima/ruspini.txt", 4),
    ],
)
def test_known_shapes(data, name, k):
    result = kmeld.cluster(np.loadtxt(data / name, skiprows=int("optima" in name)), scale="none")
    assert (result.k, result.structure) == (k, "separate")


@pytest.mark.parametrize("k_max", [9, 12, 20, 30])
def test_the_pick_does_not_move_with_k_max(k_max):
    assert pick(groups(grid(3)), k_max=k_max) == 9


def test_k_max_is_a_limit():
    assert pick(groups(grid(3)), k_max=6) <= 6


def test_the_sweep_extends_to_more_groups_than_usual():
    result = kmeld.cluster(groups(grid(6), size=15))
    assert (result.k, result.structure) == (36, "separate")


def test_groups_are_preferred_to_their_families():
    rows = groups([[0, 0], [6, 0], [3000, 0], [3000, 6]], size=60)
    tried = kmeld.cluster(rows, scale="none").sweep
    assert sharpness(tried.costs, 2) > sharpness(tried.costs, 4)
    assert (tried.pick, tried.runner_up) == (4, 2)


@pytest.mark.parametrize("count", [2, 3, 7])
def test_a_few_repeated_points_are_the_clusters(count):
    rows = np.repeat(np.random.default_rng(0).normal(size=(count, 3)), 20, axis=0)
    result = kmeld.cluster(rows)
    assert (result.k, result.structure) == (count, "separate")


@pytest.mark.parametrize("kind", NOISE)
def test_noise_is_a_continuum(kind):
    rng = np.random.default_rng(7)
    captions = [kmeld.cluster(noise(rng, kind), k_max=6).structure for _ in range(10)]
    assert captions.count("continuum") >= 9


@pytest.mark.parametrize("k", [40, 400])
def test_many_small_slices_of_noise_are_a_continuum(k):
    rows = np.random.default_rng(0).normal(size=(6 * k, 2))
    assert kmeld.cluster(rows, k=k, n_init=1).structure == "continuum"


def test_classes_in_ratings_and_flags_are_separate():
    rng = np.random.default_rng(0)
    classes = rng.integers(3, size=400)
    ratings = (rng.uniform(1, 5, (3, 12))[classes] + rng.normal(0, 0.7, (400, 12))).round()
    flags = rng.random((400, 30)) < rng.choice([0.1, 0.8], (3, 30))[classes]
    for rows in (ratings.clip(1, 5), flags.astype(int)):
        result = kmeld.cluster(rows)
        assert (result.k, result.structure) == (3, "separate")


def test_scores_equal_scikit_learns():
    rows = groups(grid(2) / 3)
    result = kmeld.cluster(rows, k=4, scale="none")
    for scores in result.k_scores.slice(1).iter_rows(named=True):
        labels = result.labels if scores["k"] == 4 else result.sweep.labels[scores["k"]]
        assert scores["silhouette"] == pytest.approx(silhouette_score(rows, labels), abs=1e-5)
        assert scores["calinski_harabasz"] == pytest.approx(calinski_harabasz_score(rows, labels))


def test_size_limits_narrow_the_choice():
    rows = groups(grid(2))
    assert pick(rows, size_min=50) == 2
    assert pick(rows, size_max=22) == 6
    with pytest.raises(kmeld.InputError, match="at least 6 clusters of at most 20"):
        pick(rows, size_max=20, k_max=3)
    with pytest.raises(kmeld.InputError, match="of 45 to 50 rows adds up to 120"):
        pick(rows, size_min=45, size_max=50)


def test_rows_of_no_weight_count_towards_the_limits():
    rows = np.column_stack([groups(grid(2)), np.arange(120) % 2])
    result = kmeld.cluster(rows, weight="column_3", size_max=22)
    assert result.k >= 6
    assert np.bincount(result.labels).max() <= 22


def test_the_manhattan_cost_never_rises_with_k():
    rows = np.random.default_rng(0).lognormal(0, 2, (300, 12))
    costs = kmeld.cluster(rows, metric="manhattan", scale="none", k_max=8).sweep.costs
    assert (np.diff([costs[k] for k in sorted(costs)]) <= 0).all()


@pytest.mark.parametrize("seed", range(3))
def test_groups_of_baskets_are_counted_under_manhattan_distance(seed):
    rng = np.random.default_rng(seed)
    chances = np.tile(0.3 / np.arange(3, 93), (6, 1))
    chances[np.arange(48) // 8, rng.permutation(90)[:48]] = 0.55
    flags = rng.random((900, 90)) < np.repeat(chances, 150, axis=0)
    assert pick(flags.astype(int), metric="manhattan", k_max=12) == 6


@pytest.mark.parametrize("metric", ["euclidean", "manhattan"])
def test_where_no_k_stands_out_a_small_one_is_taken_and_that_is_said(metric):
    flags = np.random.default_rng(0).random((900, 60)) < 0.9 / np.arange(3, 63)
    for seed in range(2):
        result = kmeld.cluster(flags.astype(int), metric=metric, scale="none", seed=seed)
        assert result.k <= 3
        assert verdict.choice(result).startswith("No k stands out:")


def test_a_chance_elbow_far_along_the_manhattan_curve_is_not_picked(data):
    counties = load_dataset(data / "tables/election-context-2018.csv", Options(metric="manhattan"))
    assert sweep(counties, counties.settings).pick == 2


@pytest.mark.parametrize("metric", ["euclidean", "cosine", "pearson"])
def test_groups_are_counted_in_wide_rows_by_the_costs_of_whole_rows(metric):
    rows = groups(np.random.default_rng(1).normal(size=(7, 200)))
    result = kmeld.cluster(rows, metric=metric, scale="none", k_max=10)
    assert result.k == 7
    assert result.sweep.costs[1] == pytest.approx(result.clustering.total_ss)
    assert result.sweep.costs[7] == pytest.approx(result.clustering.within_ss)
    assert result.sweep.scores["silhouette"][6] == pytest.approx(result.silhouette, abs=1e-5)


def test_silhouettes_from_samples_are_not_inflated(monkeypatch):
    monkeypatch.setattr("kmeld.analysis.silhouettes.EXACT_WORK", 1)
    # Pairs of groups, far from other pairs, so that every row's next cluster is beyond doubt.
    centers = np.column_stack(
        [np.arange(20) // 2 * 100 + np.arange(20) % 2 * 9, np.zeros((20, 59))]
    )
    result = kmeld.cluster(groups(centers, size=400), k=20, k_max=20, scale="none")
    exact = result.silhouettes().mean()
    assert len(result.silhouette_sample[1]) < 2000
    assert result.silhouette == pytest.approx(exact, abs=0.005)
    assert result.sweep.scores["silhouette"][19] == pytest.approx(exact, abs=0.005)


def test_topics_are_counted_by_stability_and_described_by_their_terms():
    rng = np.random.default_rng(0)
    topics = [[f"{stem}{a}{b}" for a in "abcde" for b in "fghij"] for stem in ("ox", "yak", "emu")]
    common = [f"any{a}{b}" for a in "abcdefgh" for b in "ijklmnop"]
    texts = [" ".join([*rng.choice(t, 8), *rng.choice(common, 8)]) for t in topics * 50]
    result = kmeld.cluster(texts, k_max=6)
    assert result.k == 3
    assert result.sweep.ranking.merits[3] > 0.9
    assert verdict.choice(result).startswith("No k stands out in texts this short:")
    assert "stability" in result.k_scores.columns
    for cluster, line in enumerate(result.descriptions):
        topic = topics[result.labels.tolist().index(cluster)]
        assert set(line.split(", ")) <= set(topic)
        assert result.members[cluster].typical[0].split()[0] in topic
