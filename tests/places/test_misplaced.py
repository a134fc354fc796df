from itertools import combinations

import numpy as np
import pytest
from scipy import sparse
from scipy.stats import spearmanr
from threadpoolctl import threadpool_limits

import kmeld
from kmeld.analysis.places.likeness import correlation_distances, unit_columns
from kmeld.analysis.places.location import Location
from kmeld.analysis.places.misplaced import find_misplaced, swap_scores
from kmeld.demos import DEMOS
from kmeld.geo.atlas import shipped
from kmeld.geo.matching import match


def exchanged(size, one, other):
    order = np.arange(size)
    order[[one, other]] = other, one
    return order


def pairs_found(findings):
    return [{swap.one, swap.other} for swap in findings.swaps]


@pytest.fixture(scope="module")
def corrected(plants):
    """The unit columns of Plants, with the real mistake mended, and the borders."""
    columns = plants.places.columns
    order = exchanged(69, columns.keys.index("ab"), columns.keys.index("al"))
    return unit_columns(columns.values)[order], columns.location.borders


def test_plants_has_one_swap(plants):
    assert plants.summary()["places"]["suspected_swaps"] == [["ab", "al"]]
    assert plants.places.columns.misplaced.swaps[0].score == pytest.approx(0.60, abs=0.02)
    (warning,) = plants.places.warnings()
    assert all(part in warning for part in ("Alabama (ab)", "Alberta (al)", "--swap ab,al"))


def test_the_swap_option_mends_the_map_and_keeps_the_fit(plants, data):
    folder = data / "plants"
    mended = kmeld.cluster(
        folder / "plants.data", k=6, names=folder / "stateabbr.txt", swap="ab,al"
    )
    assert mended.places.columns.misplaced == ([], [])
    assert mended.places.column_names["al"] == "Alabama"
    np.testing.assert_array_equal(mended.labels, plants.labels)


@threadpool_limits.wrap(1)  # BLAS threads make small products crawl on a busy machine.
def test_planted_swaps_are_found(corrected):
    columns, borders = corrected
    mainland = np.flatnonzero(borders.sum(axis=1))
    touching = borders.toarray()
    apart = [pair for pair in combinations(mainland, 2) if not touching[pair]]
    found = 0
    for pair in np.random.default_rng(6).choice(apart, 200, replace=False):
        swaps = pairs_found(find_misplaced(columns[exchanged(69, *pair)], borders))
        assert swaps in ([], [set(pair)])
        found += bool(swaps)
    assert found >= 170


def test_two_swaps_at_once(plants):
    columns = plants.places.columns
    ab, al, me, az = map(columns.keys.index, ("ab", "al", "me", "az"))
    findings = find_misplaced(
        unit_columns(columns.values)[exchanged(69, me, az)], columns.location.borders
    )
    assert sorted(pairs_found(findings), key=min) == sorted([{ab, al}, {me, az}], key=min)


def test_a_wrong_column_with_no_partner_is_flagged(plants, corrected):
    columns, borders = corrected
    ohio, arizona = map(plants.places.columns.keys.index, ("oh", "az"))
    columns = columns.copy()
    columns[ohio] = columns[arizona]
    assert find_misplaced(columns, borders) == ([], [ohio])


def test_shuffled_columns_raise_nothing(corrected):
    columns, borders = corrected
    random = np.random.default_rng(0)
    for _ in range(30):
        assert find_misplaced(random.permutation(columns), borders) == ([], [])


def test_the_airports_raise_nothing():
    file, _ = DEMOS["airports"].open()
    assert kmeld.cluster(file, k=3).places.columns.misplaced == ([], [])


def test_a_swap_among_all_counties():
    atlas = shipped("us-counties")
    location = Location(match(atlas.regions, atlas), None)
    positions = np.array([shape.position for shape in location.shapes])
    random = np.random.default_rng(0)
    waves = np.sin(random.normal(0, 12, (300, 3)) @ positions.T + random.uniform(0, 7, (300, 1)))
    values = waves + random.normal(0, 0.5, waves.shape)
    pair = [location.names.index(name) for name in ("Cook, IL", "Travis, TX")]
    columns = unit_columns(values[:, exchanged(len(positions), *pair)])
    assert pairs_found(find_misplaced(columns, location.borders)) == [set(pair)]


def test_scores_equal_trying_each_swap():
    random = np.random.default_rng(0)
    values = random.normal(size=(50, 9))
    touching = np.triu(random.uniform(size=(9, 9)) < 0.3, 1) | np.eye(9, k=1, dtype=bool)
    touching |= touching.T

    def misfits(columns):
        distances = 1 - np.corrcoef(columns.T)
        return np.array([row[near].mean() for row, near in zip(distances, touching, strict=True)])

    scores = swap_scores(
        correlation_distances(unit_columns(values)), sparse.csr_array(touching * 1.0)
    )
    for pair in combinations(range(9), 2):
        order = exchanged(9, *pair)
        gains = misfits(values) - misfits(values[:, order])[order]
        assert scores[pair] == pytest.approx(gains[list(pair)].min(), abs=1e-5)


def test_weights_count_as_repeats():
    random = np.random.default_rng(0)
    values, weights = random.normal(size=(30, 4)), random.integers(1, 5, 30)
    columns = unit_columns(values, weights.astype(float))
    repeated = np.corrcoef(values.repeat(weights, axis=0).T)
    np.testing.assert_allclose(columns @ columns.T, repeated, atol=1e-5)


def test_plants_knows_its_geography(plants):
    scores = plants.summary()["places"]["geography"]
    assert scores["from_data"] >= 0.80
    assert scores["from_centers"] >= 0.70

    columns = plants.places.columns
    trusted = [place for place, key in enumerate(columns.keys) if key not in ("ab", "al")]
    points, shapes = columns.geography.from_data.points, columns.location.shapes
    drawn, arcs = [], []
    for one, other in combinations(trusted, 2):
        drawn.append(np.linalg.norm(points[one] - points[other]))
        arcs.append(np.arccos(np.dot(shapes[one].position, shapes[other].position)))
    assert scores["from_data"] == pytest.approx(spearmanr(drawn, arcs)[0], abs=0.002)
    california, maine, florida = (points[columns.keys.index(key)] for key in ("ca", "me", "fl"))
    assert california[0] < maine[0]
    assert maine[1] < florida[1]
