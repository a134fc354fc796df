"""The page in Chromium, driven as a user would."""

import base64
import io
import json
import threading

import numpy as np
import polars as pl
import pytest
from playwright.sync_api import expect

import kmeld
from kmeld.analysis.dataset import load_dataset
from kmeld.analysis.places.columns import PlaceColumns
from kmeld.analysis.places.locating import locate
from kmeld.demos import DEMOS
from kmeld.explore.server import Server
from kmeld.explore.sources import Sources
from kmeld.options import Options

expect.set_options(timeout=90_000)  # the first test may wait for the compiler
RECORD = "window.drawn = []; addEventListener('drawn', (event) => drawn.push(event.detail))"


@pytest.fixture
def visit(browser, address):
    context = browser.new_context(permissions=["clipboard-read", "clipboard-write"])
    context.add_init_script(RECORD)
    errors = []
    context.on("weberror", lambda error: errors.append(error.error))

    def visit(url=address):
        page = context.new_page()
        page.goto(url)
        return page

    yield visit
    context.close()
    assert not errors


def press(page, name):
    page.get_by_role("button", name=name, exact=True).click()


def says(page, text):
    expect(page.locator("#status")).to_contain_text(text)


def upload(page, name, content):
    expect(page.get_by_text("Italian wines")).to_be_attached()
    page.set_input_files("#file", {"name": name, "mimeType": "text/plain", "buffer": content})


def download(page, name):
    with page.expect_download() as started:
        press(page, name)
    return started.value.path()


def fills(page, place):
    shapes = page.locator(f'.cluster [data-place="{place}"]')
    return shapes.evaluate_all("(all) => all.map((shape) => shape.getAttribute('fill'))")


def test_plants_step_by_step_equals_the_library(visit, data):
    dataset = load_dataset(*DEMOS["plants"].open(data / "plants"))
    location = locate(dataset)
    page = visit()
    page.get_by_text("Plants of North America").click()
    says(page, "6 clusters")
    press(page, "Reset")
    says(page, "Iteration 0")
    press(page, "Step")
    says(page, "Iteration 1 · 34,781 rows moved")
    page.get_by_label("Speed").select_option(label="Fastest")
    press(page, "Run")
    says(page, "converged")

    start = dataset.problem.start(6, "uniform", 0)
    expected = [start, *(step.centers for step in dataset.problem.steps(start))]
    page.wait_for_function("() => drawn.at(-1).status.converged")
    drawn = page.evaluate("() => drawn.slice(1).map(({maps}) => maps.centers)")
    assert len(drawn) == len(expected) > 10
    last = kmeld.KMeans(6, init=start).fit(dataset.matrix)
    order = np.argsort(-np.bincount(last.labels_))
    np.testing.assert_allclose(expected[-1], last.cluster_centers_, atol=1e-6)
    features = PlaceColumns(dataset, location).features
    for packed, centers in zip(drawn, expected, strict=True):
        values = np.frombuffer(base64.b64decode(packed), "<f4").reshape(6, -1)
        np.testing.assert_allclose(values, centers[order][:, features], atol=1e-6)

    alabama, alberta = map(location.names.index, ("Alabama", "Alberta"))
    given = fills(page, alabama), fills(page, alberta)
    assert given[0] != given[1]
    page.get_by_text("Corrected").click()
    expect(page.locator("#command")).to_contain_text("--swap ab,al")
    assert (fills(page, alberta), fills(page, alabama)) == given

    page.get_by_label("Number of clusters").first.fill("4")
    says(page, "4 clusters")
    expect(page.locator(".cluster svg")).to_have_count(4)
    page.get_by_label("Find a row").fill("Abies balsamea")
    page.keyboard.press("Enter")
    plant = dataset.matrix[dataset.row_names.index_of("abies balsamea")]
    expect(page.locator("#inspector")).to_contain_text(f"Present in {plant.sum():.0f} places")


def test_upload_rename_and_download(visit, data):
    page, wine = visit(), data / "wine/wine.csv"
    upload(page, "bad.csv", b"a,b\n" + b"1.5,2\n2.5,4\n" * 30 + b"12..5,3\n")
    expect(page.locator("#error")).to_contain_text('bad.csv, line 62: "12..5" in column "a"')
    upload(page, "wine.csv", wine.read_bytes())
    says(page, "3 clusters · cost 1,270.749")

    name = "</script><b>Bold"
    page.locator(".cluster").nth(1).click()
    expect(page.locator("#inspector")).to_contain_text("62 rows")
    page.get_by_label("type to rename").fill(name)
    page.keyboard.press("Enter")
    expect(page.locator(".cluster").nth(1)).to_contain_text(name)

    labels = kmeld.cluster(wine, 3).labels.tolist()
    rows = pl.read_csv(download(page, "Rows as CSV"))
    assert rows["cluster"].to_list() == labels
    assert rows.filter(cluster_name=name).height == 62
    assert pl.read_excel(download(page, "Excel").read_bytes())["cluster"].to_list() == labels
    assert kmeld.load(download(page, "Model")).assign(wine)["cluster"].to_list() == labels
    assert "&lt;/script&gt;&lt;b&gt;Bold" in download(page, "Report").read_text()
    press(page, "Copy command")
    assert page.evaluate("navigator.clipboard.readText()") == "kmeld cluster wine.csv -k 3"

    page.locator("#curve .mark-symbol").first.locator("path").nth(4).click(force=True)
    says(page, "5 clusters")
    page.get_by_role("checkbox", name="Hue").uncheck()
    expect(page.locator("#summary")).to_contain_text("12 columns")
    assert "Hue" not in json.loads(download(page, "Model").read_text())["encoders"][0]["columns"]

    page.get_by_text("Open other data").click()
    workbook = io.BytesIO()
    pl.read_csv(data / "tables/Mall_Customers.csv").write_excel(workbook)
    upload(page, "mall.xlsx", workbook.getvalue())
    expect(page.locator("#summary")).to_contain_text("200 rows")


def test_tabs_are_apart_and_a_late_reply_is_never_shown(visit):
    one = visit()
    one.get_by_text("Italian wines").click()
    says(one, "3 clusters")
    two = visit(one.url)
    two.get_by_label("Number of clusters").first.fill("7")
    says(two, "7 clusters")

    held = []
    one.route("**/show", lambda route: held.append((route, route.fetch())), times=1)
    one.keyboard.press("r")
    while not held:
        one.wait_for_timeout(10)
    for _ in range(3):
        one.keyboard.press("ArrowRight")
    one.keyboard.press("ArrowLeft")
    says(one, "Iteration 2")
    held[0][0].fulfill(response=held[0][1])
    expect(one.locator("#summary")).to_contain_text("178 rows")
    says(one, "Iteration 2")
    expect(one.locator(".cluster")).to_have_count(3)
    assert pl.read_csv(download(two, "Rows as CSV"))["cluster"].n_unique() == 7

    two.close()
    one.bring_to_front()  # A tab behind another paints once a second, and clicks wait for that.

    # Stop does not wait for the step that is being worked out.
    one.route("**/show", lambda route: None, times=1)
    press(one, "Run")
    press(one, "Stop")
    press(one, "Step")
    says(one, "Iteration 3")


def test_a_lost_server_is_said_so(visit):
    server = Server(Sources(None, Options(), None))
    thread = threading.Thread(target=server.run, daemon=True)
    thread.start()
    page = visit(server.address)
    expect(page.get_by_text("Italian wines")).to_be_visible()
    expect(page.locator("#lost")).to_be_hidden()
    server.stop()
    thread.join()
    expect(page.locator("#lost")).to_be_visible()
