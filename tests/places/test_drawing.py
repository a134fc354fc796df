import re
from itertools import pairwise
from xml.etree import ElementTree

import numpy as np
import polars as pl
import pytest
import vl_convert

import kmeld
from kmeld.analysis.places.replay import replay
from kmeld.demos import DEMOS
from kmeld.errors import InputError
from kmeld.geo.atlas import shipped
from kmeld.palette import cluster_colors

HOSTILE = "</script><b id=injected>"


@pytest.fixture(scope="module")
def arrests(data):
    return kmeld.cluster(data / "tables/USArrests.csv", k=4)


@pytest.fixture(scope="module")
def sales():
    """Columns of amounts by state: 20 rows sell in the west, and 40 in the east."""
    atlas = shipped("us-states")
    west = np.array([shape.anchor[0] < 700 for shape in atlas.draw(()).shapes])
    values = np.random.default_rng(0).normal(100, 5, (60, len(west)))
    values += 50 * np.where(np.arange(60)[:, None] < 20, west, ~west)
    table = pl.DataFrame(values, schema=list(atlas.regions), orient="row")
    names = [HOSTILE, *(f"product {number}" for number in range(1, 60))]
    return kmeld.cluster(table.insert_column(0, pl.Series("product", names)), k=2)


@pytest.fixture
def opened(browser, tmp_path):
    page = browser.new_page()
    faults = []
    page.on("pageerror", lambda error: faults.append(error))
    page.on("console", lambda message: message.type == "error" and faults.append(message.text))
    page.on("request", lambda request: request.url.startswith("http") and faults.append(request))

    def open_report(result):
        result.report(tmp_path / "report.html")
        assert (tmp_path / "report.html").stat().st_size < 5_000_000
        page.goto((tmp_path / "report.html").as_uri())
        page.wait_for_selector("#maps[drawn]")
        return page

    yield open_report
    page.close()
    assert faults == []


def drawn_fills(chart):
    """The colours of an exported chart's places, panel after panel."""
    svg = ElementTree.fromstring(vl_convert.vegalite_to_svg(chart.to_dict(validate=False)))
    marks = [g for g in svg.iter() if re.search(r"role-mark .*layer_1_marks", g.get("class", ""))]
    return [path.get("fill") for group in marks for path in group]


def page_fills(page, selector):
    paths = page.locator(f"{selector} [data-place]")
    return paths.evaluate_all("paths => paths.map(path => path.getAttribute('fill'))")


def test_the_scale_is_white_at_the_overall_mean(plants):
    spec = plants.charts.maps().to_dict()
    scale = spec["spec"]["layer"][1]["encoding"]["fill"]["scale"]
    centers = plants.places.centers
    assert scale["domain"] == pytest.approx([centers.min(), 0.126, centers.max()], abs=0.001)
    assert scale["range"][1] == "white"


def test_a_row_by_name(plants, data):
    line = re.search(
        r"^abies balsamea,(.*)", (data / "plants/plants.data").read_text("latin-1"), re.M
    )
    fills = drawn_fills(plants.charts.row_map("Abies Balsamea"))
    keys = plants.places.columns.keys
    present = {key for key, fill in zip(keys, fills, strict=True) if fill != "rgb(255, 255, 255)"}
    assert present == set(line[1].split(","))
    with pytest.raises(InputError, match='Try "abies balsamea"'):
        plants.charts.row_map("abies balsamia")


def test_descriptions_name_places(plants, sales):
    lines = [plants.places.describe(cluster) for cluster in range(6)]
    assert lines[0].startswith("Found in few places")
    assert any(line.startswith("Widespread") for line in lines)
    assert any(line.startswith("Mostly in Idaho") for line in lines)
    high, low = sales.places.describe(1).split("; ")
    shapes = dict(zip(sales.places.location.names, sales.places.location.shapes, strict=True))
    assert shapes[re.match(r"High in (.*?),", high)[1]].anchor[0] < 700
    assert shapes[re.match(r"low in (.*?),", low)[1]].anchor[0] >= 700


def test_maps_of_presence_show_shares_under_manhattan_distance():
    file, _ = DEMOS["airports"].open()
    result = kmeld.cluster(file, k=3, metric="manhattan")
    flags, places = result.places.columns.values, result.places
    for cluster in range(3):
        members = flags[result.clustering.solution.labels == cluster]
        np.testing.assert_allclose(places.centers[cluster], members.mean(axis=0), atol=1e-6)


def test_every_chart_is_valid_and_draws(plants, arrests):
    assert len(drawn_fills(plants.charts.maps("place"))) == 6 * 69
    assert len(drawn_fills(plants.charts.swap_maps())) == 4 * 69
    assert len(set(drawn_fills(arrests.charts.column_map("Murder")))) > 30
    assert set(drawn_fills(arrests.charts.maps())) == set(cluster_colors(4))
    for chart in (plants.charts.geography(), plants.charts.swap_maps(), arrests.charts.maps()):
        chart.to_dict(validate=True)


def test_charts_that_do_not_apply_say_why(sales, arrests):
    for call, message in [
        (arrests.charts.geography, "needs columns that are places"),
        (lambda: sales.charts.column_map("Ohio"), "needs rows that are places"),
        (sales.charts.swap_maps, "0 swaps suspected"),
        (kmeld.cluster(np.eye(4), k=2).charts.maps, "No places"),
    ]:
        with pytest.raises(InputError, match=message):
            call()


def test_the_replay_is_lloyds_iteration_in_the_inputs_units(sales):
    columns = sales.places.columns
    frames = replay(columns, 5, most_frames=100)
    values = columns.values
    for before, after in pairwise(frames[1:]):
        gaps = (values[:, None] - before.centers) / values.std(axis=0)
        labels = (gaps**2).sum(axis=2).argmin(axis=1)
        for cluster in set(labels):
            np.testing.assert_allclose(
                after.centers[cluster], values[labels == cluster].mean(axis=0)
            )
    assert frames[-1].converged
    assert (frames[0].centers >= values.min(axis=0)).all()
    assert (frames[0].centers <= values.max(axis=0)).all()


def test_a_long_replay_keeps_its_ends(plants):
    first, *_, last = frames = replay(plants.places.columns, 6, most_frames=5)
    assert (len(frames), first.iteration, last.converged) == (5, 0, True)


def test_the_plants_page(opened, plants):
    page = opened(plants)
    assert page_fills(page, "#center-maps") == drawn_fills(plants.charts.maps())
    page.get_by_text("Against each place's mean").click()
    assert page_fills(page, "#center-maps") == drawn_fills(plants.charts.maps("place"))
    assert page_fills(page, "#swap-0") == drawn_fills(plants.charts.swap_maps())
    assert "--swap ab,al" in page.inner_text("#swap-0")

    page.get_by_text("Against the overall mean").click()
    colorado = plants.places.location.names.index("Colorado")
    page.locator(f"#center-maps [data-place='{colorado}']").nth(2).hover()
    assert page.inner_text(".map-tooltip") == f"Colorado {plants.places.centers[2, colorado]:.0%}"

    page.fill("#row-name", "abies balsamea")
    assert page_fills(page, "#row-lookup") == drawn_fills(plants.charts.row_map("abies balsamea"))
    page.wait_for_selector("#geography kmeld-chart[drawn]")

    start = page_fills(page, "#replay")
    assert (len(start), page.inner_text("#replay output")) == (6 * 69, "Random start")
    page.click("#replay [name=step]")
    assert page.inner_text("#replay output").startswith("Iteration 1:")
    assert page_fills(page, "#replay") != start
    page.click("#replay [name=back]")
    assert page_fills(page, "#replay") == start
    slider = page.locator("#replay input")
    slider.fill(str(int(slider.get_attribute("max")) - 3))
    page.click("#replay [name=play]")
    page.wait_for_selector("#replay output:has-text('converged')")
    assert page.inner_text("#replay [name=play]") == "Play"


def test_a_page_of_amounts_keeps_names_as_text(opened, sales):
    page = opened(sales)
    page.fill("#row-name", "script")
    assert HOSTILE in page.inner_text("#row-lookup figcaption")
    assert page.locator("#injected").count() == 0
    assert page_fills(page, "#row-lookup") == drawn_fills(sales.charts.row_map(HOSTILE))


def test_a_page_where_rows_are_places(opened, arrests):
    page = opened(arrests)
    assert page_fills(page, "#cluster-map") == drawn_fills(arrests.charts.maps())
    page.select_option("#map-column", "UrbanPop")
    assert page_fills(page, "#column-map") == drawn_fills(arrests.charts.column_map("UrbanPop"))
    page.set_viewport_size({"width": 360, "height": 700})
    assert page.locator("#cluster-map svg").bounding_box()["width"] <= 360
