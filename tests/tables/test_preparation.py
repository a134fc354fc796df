import numpy as np
import polars as pl
import pytest

from kmeld.analysis.dataset import load_dataset
from kmeld.errors import InputError
from kmeld.options import Options

N = 120
RNG = np.random.default_rng(0)
MEASURES = {name: RNG.normal(10, 2, N) for name in "abc"}


def prepare(columns, /, **options):
    return load_dataset(pl.DataFrame(columns, strict=False), Options.of(**options))


def z_scores(values):
    return (values - values.mean()) / values.std(ddof=1)


@pytest.mark.parametrize(
    ("name", "values", "reason"),
    [
        ("CustomerID", RNG.integers(0, 10**6, N), "an identifier"),
        ("county_fips", RNG.integers(1000, 56000, N), "an identifier"),
        ("Zip Code", RNG.integers(10**4, 10**5, N), "an identifier"),
        ("n", RNG.permutation(N) + 5, "an identifier"),
        ("agent", [f"{n:03}" for n in RNG.integers(0, 500, N)], "an identifier"),
        ("who", [f"p{n}" for n in range(N)], "an identifier"),
        ("same", [3] * N, "constant"),
        ("rare", [1.5, None, None, None] * (N // 4), "mostly empty"),
        ("when", [f"{1 + n % 28}/01/2024" for n in range(N)], "a date"),
        ("year", RNG.integers(1990, 2020, N), "a date"),
        ("remark", [f"this is the text of row {n}" for n in range(N)], "free text"),
        ("colour", ["red", "blue"] * (N // 2), "a category"),
        ("kind", RNG.integers(1, 5, N), "class codes"),
        ("batch", np.repeat(np.arange(8), N // 8), "class codes"),
        ("acidity", RNG.integers(0, 10**6, N), None),
        ("width", RNG.permutation(N) * 3, None),
        ("lines of code", RNG.integers(0, 10**4, N), None),
        ("quality", RNG.integers(3, 9, N), None),
    ],
)
def test_what_is_left_out(name, values, reason):
    data = prepare(MEASURES | {name: values})
    assert data.preparation.left_out == ({name: reason} if reason else {})


def test_id_among_states_is_idaho():
    states = ["AL", "AK", "AZ", "CA", "CO", "FL", "GA", "HI", "ID", "IL"]
    assert "ID" in prepare({state: RNG.integers(0, 50, N) for state in states}).features


def test_numbers_are_standardised_after_a_root_if_skewed():
    plain, skewed = MEASURES["a"], RNG.lognormal(0, 1.5, N)
    columns = {"plain": plain, "skewed": skewed, "negative": skewed - 1}
    expected = {
        "auto": [z_scores(plain), z_scores(np.sqrt(skewed)), z_scores(skewed)],
        "standard": [z_scores(plain), z_scores(skewed), z_scores(skewed)],
        "none": list(columns.values()),
    }
    for scale, features in expected.items():
        data = prepare(columns, scale=scale)
        np.testing.assert_allclose(data.matrix.T, features, atol=1e-12)
        np.testing.assert_array_equal(data.originals.T, list(columns.values()))


def test_flags_and_ratings_are_clustered_when_they_are_the_table():
    flags = RNG.integers(0, 2, (N, 4))
    np.testing.assert_array_equal(load_dataset(flags, Options()).matrix, flags)
    ratings = {
        "q1": RNG.integers(1, 6, N),
        "q2": RNG.integers(1, 6, N),
        "q3": RNG.integers(2, 6, N),
    }
    assert prepare(ratings).features == ("q1", "q2", "q3")


def test_categories_are_indicators_when_named_or_alone():
    colour = ["red", "blue", None, "red"] * (N // 4)
    data = prepare(MEASURES | {"colour": colour}, columns="colour,a")
    assert data.features == ("a", "colour=blue", "colour=red")
    np.testing.assert_allclose(data.matrix[:3, 1:] / 0.707, [[0, 1], [1, 0], [1 / 3, 2 / 3]])
    assert prepare({"colour": colour}).features == ("colour=blue", "colour=red")


def test_missing_cells_take_the_mean_and_empty_rows_stay_unassigned():
    data = prepare(
        {"x": [1.0, None, None, 4.0, 7.0], "y": [2.0, 3.5, None, 1.0, 0.0]}, scale="none"
    )
    assert data.positions.tolist() == [0, 1, 3, 4]
    assert data.matrix[1].tolist() == [4.0, 3.5]
    assert "Filled 1 missing cell " in data.notes[0]
    assert "Left 1 row unassigned" in data.notes[1]


def test_whole_weights_prepare_like_repeated_rows():
    columns = {"x": RNG.lognormal(0, 1.5, N), "y": MEASURES["a"]}
    counts = RNG.integers(1, 9, N)
    weighted = prepare(columns | {"w": counts}, weight="w")
    repeated = prepare({name: np.repeat(values, counts) for name, values in columns.items()})
    np.testing.assert_allclose(np.repeat(weighted.matrix, counts, axis=0), repeated.matrix)


@pytest.mark.parametrize(("shape", "order"), [((N, 1), "C"), ((1, 3), "C"), ((N, 3), "F")])
def test_the_callers_array_is_left_alone(shape, order):
    array = np.array(RNG.normal(5, size=shape), order=order)
    before = array.copy()
    data = load_dataset(array, Options())
    assert abs(data.matrix.mean()) < 1e-9
    np.testing.assert_array_equal(array, before)
    np.testing.assert_array_equal(data.originals, before)


def test_blocks_are_prepared_as_the_whole_is():
    data = prepare(MEASURES | {"kind": ["p", "q", None] * (N // 3)}, columns="a,b,kind")
    blocks = [
        data.preparation.apply(data.table.take(slice(start, start + 50))).matrix
        for start in (0, 50, 100)
    ]
    np.testing.assert_array_equal(np.vstack(blocks), data.matrix)


def test_near_duplicates_and_far_rows_are_pointed_out():
    assert prepare(MEASURES).notes == ()
    assert '"twice" of "a"' in prepare(MEASURES | {"twice": MEASURES["a"] * 2}).notes[0]
    for values in (MEASURES["a"].copy(), RNG.uniform(0, 2000, N)):
        values[17] = -999
        (note,) = prepare(MEASURES | {"a": values}).notes
        assert 'row 18 has "-999.0" in column "a"' in note


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"truth": "colur"}, 'no column "colur".*Did you mean "colour"'),
        ({"ignore": "a,zzz"}, 'no column "zzz".*Its columns are a, b, c'),
        ({"ignore": ["a", "b", "c", "w", "colour"]}, "no column to cluster on"),
        ({"weight": "w"}, 'row 2: the weight "-1.0"'),
        ({"weight": "colour"}, "must hold numbers"),
        ({"scale": "minmax"}, "scale must be"),
        ({"k": 0}, "k must be"),
        ({"clusters": 3}, "no option 'clusters'"),
    ],
)
def test_bad_options(options, message):
    with pytest.raises(InputError, match=message):
        prepare(MEASURES | {"colour": ["r", "b"] * 60, "w": [1.0, -1.0] * 60}, **options)


def test_column_names_may_hold_commas_or_differ_in_case():
    data = prepare(MEASURES | {"size, m": MEASURES["a"] ** 2}, columns=["size, m", "B"])
    assert data.features == ("b", "size, m")


def test_embeddings_are_taken_as_they_are():
    vectors = RNG.normal(size=(N, 64)).astype(np.float32)
    texts = [f"a short note about {'cats' if n % 2 else 'dogs'} number {n}" for n in range(N)]
    listed = prepare({"vector": [*vectors[:-1].tolist(), None], "note": texts, "n": MEASURES["a"]})
    assert (listed.kind, listed.words.terms) == ("embeddings", ("cats", "dogs"))
    np.testing.assert_array_equal(listed.matrix, vectors[:-1])
    spread = load_dataset(vectors, Options())
    assert spread.kind == "embeddings"
    np.testing.assert_array_equal(spread.matrix, vectors)
    with pytest.raises(InputError, match=r"row 3.*holds 1 number, not 2"):
        prepare({"vector": [[1.0, 2.0], [3.0, 4.0], [5.0]]})
