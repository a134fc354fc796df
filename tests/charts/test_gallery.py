import numpy as np
import polars as pl
import pytest

import kmeld
from kmeld.charts.gallery import Specs

CHARTS = ["elbow", "projection", "scatter", "profile", "silhouette", "crosstab"]


@pytest.fixture(scope="module")
def wine(data):
    return kmeld.cluster(data / "wine/wine.csv", truth="Type")


@pytest.mark.parametrize("name", CHARTS)
def test_charts_are_valid_and_the_same_as_the_reports(wine, name):
    through_altair = getattr(wine.charts, name)().to_dict(validate=True)
    plain = getattr(Specs(wine), name)()
    assert through_altair == plain | {key: through_altair[key] for key in ("$schema", "config")}


@pytest.mark.parametrize(
    ("kind", "start"), [("png", b"\x89PNG"), ("svg", b"<svg"), ("pdf", b"%PDF")]
)
def test_charts_save_without_a_browser(wine, tmp_path, kind, start):
    path = tmp_path / f"chart.{kind}"
    wine.charts.scatter("Alcohol", "Proline").save(path)
    assert path.read_bytes().startswith(start)


def test_a_scatter_has_the_inputs_values_and_true_distances(wine):
    tables = wine.charts.scatter("Alcohol", "Proline").datasets
    for name, frame in (("points", wine.rows), ("centers", wine.centers)):
        drawn = [row["values"] for row in tables[name]]
        np.testing.assert_allclose(drawn, frame.select("Alcohol", "Proline"), rtol=1e-4)
    own, following = np.array([(p["distance"], p["next_distance"]) for p in tables["points"]]).T
    np.testing.assert_allclose(own, wine.rows["distance"], rtol=1e-5)
    assert (following > own).all()


def test_a_projection_says_what_it_keeps_and_when_it_samples(wine):
    assert Specs(wine).projection()["title"]["text"] == ["Keeps 55% of the variation."]
    large = kmeld.cluster(np.random.default_rng(0).normal(size=(5000, 3)), k=2)
    assert "of 5,000 rows" in Specs(large).projection()["title"]["text"][0]


def test_unknown_names_are_refused(wine):
    with pytest.raises(kmeld.InputError, match='Did you mean "Proline"'):
        wine.charts.scatter("Alcohol", "Prolin")
    with pytest.raises(kmeld.InputError, match="silhouette"):
        wine.charts.k_curve("gap")


def test_a_scatter_opens_on_columns_that_spread_the_points_out():
    rng = np.random.default_rng(0)
    side = np.arange(300) % 2
    size = 9 * side + rng.normal(size=300)
    columns = {"grade": 1 + 2 * side + (rng.random(300) < 0.05), "size": size}
    columns |= {"twin": size + rng.normal(0, 0.3, 300), "age": 2 * side + rng.normal(size=300)}
    result = kmeld.cluster(pl.DataFrame(columns), k=2, columns=list(columns))
    shown = [column["name"] for column in Specs(result).scatter()["datasets"]["columns"]]
    assert shown[:2] == ["size", "age"]
