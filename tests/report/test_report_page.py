import numpy as np
import polars as pl
import pytest

import kmeld

HOSTILE = "</script><b id=x>\\\"'{{7*7}}<img src=//example.invalid/a>"


def hostile_frame():
    rng = np.random.default_rng(0)
    side = np.arange(60) % 2
    numbers = {name: 6 * side + rng.normal(size=60) for name in (HOSTILE, "a.b[0]", "image")}
    names = [f"</script><b id=x>{row}" for row in range(60)]
    classes = [[HOSTILE, "=1+1"][each] for each in side]
    return pl.DataFrame({**numbers, "name": names, f"{HOSTILE}!": classes})


def million_rows():
    rng = np.random.default_rng(0)
    return rng.normal(size=(1_000_000, 4)) + 8 * np.eye(4)[rng.integers(4, size=1_000_000)]


RESULTS = {
    "wine": lambda data: kmeld.cluster(data / "wine/wine.csv", truth="Type"),
    "penguins": lambda data: kmeld.cluster(data / "tables/penguins.csv", k=3, truth="species"),
    "groceries": lambda data: kmeld.cluster(data / "tables/groceries.csv", k_max=6),
    "million": lambda data: kmeld.cluster(million_rows(), k_max=6, effort="fast"),
}


@pytest.fixture
def visit(browser, tmp_path):
    """Opens a result's report, and afterwards checks that it asked for nothing and said nothing."""
    page = browser.new_page(viewport={"width": 390, "height": 800})
    path, faults = tmp_path / "report.html", []
    page.on("request", lambda r: r.url.startswith(("data:", path.as_uri())) or faults.append(r.url))
    page.on("console", lambda message: faults.append(message.text))
    page.on("pageerror", lambda error: faults.append(str(error)))
    page.route("http*://**", lambda route: route.abort())

    def open_report(result):
        assert result.report(path).stat().st_size < 5_000_000
        page.goto(path.as_uri())
        page.wait_for_function("!document.querySelector('kmeld-chart:not([drawn])')")
        return page

    yield open_report
    page.close()
    assert faults == []


@pytest.mark.parametrize("name", RESULTS)
def test_every_chart_is_drawn_offline_and_fits_a_phone(visit, data, name):
    result = RESULTS[name](data)
    page = visit(result)
    assert page.inner_text("h1").startswith(f"{result.k} clusters in ")
    assert page.locator(".card").count() == result.k
    marks = page.locator("kmeld-chart").evaluate_all(
        "charts => charts.map(chart => chart.querySelectorAll('.role-mark path').length)"
    )
    assert len(marks) >= 7
    assert min(marks) >= result.k
    assert page.evaluate("document.documentElement.scrollWidth") == 390


def test_hostile_text_is_shown_as_text(visit):
    page = visit(kmeld.cluster(hostile_frame(), k=2, truth=f"{HOSTILE}!"))
    assert HOSTILE in page.inner_text("#columns")
    page.locator("#rows .mark-symbol path").first.hover(force=True)
    assert "</script><b id=x>" in page.inner_text("#vg-tooltip-element")
    assert page.locator("#x, img").count() == 0


def test_menus_choose_columns_and_data_can_be_replaced(visit, data):
    page = visit(RESULTS["wine"](data))
    chart = page.locator("kmeld-chart:has(select)")
    chart.locator("select").first.select_option(label="Magnesium")
    chart.locator("svg text", has_text="Magnesium").wait_for()
    chart.evaluate("c => c.update({points: [{values: Array(13).fill(1), color: '#123456'}]})")
    assert chart.locator("path[fill='#123456']").count() == 1
