import numpy as np
import pytest
import shapely

from kmeld.geo import projections
from kmeld.geo.atlas import SHIPPED, WIDTH, shipped
from kmeld.geo.keys import fold


def neighbours(atlas, key):
    shape = atlas.draw(()).shapes[atlas.find(key)]
    return {atlas.regions[other] for other in shape.neighbours}


@pytest.mark.parametrize("name", SHIPPED)
def test_every_region_has_its_name_as_a_key_and_a_shape_on_the_page(name):
    atlas = shipped(name)
    drawing = atlas.draw(())
    for region, (title, shape) in enumerate(zip(atlas.regions, drawing.shapes, strict=True)):
        assert atlas.find(title) == region
        assert shape.marker or shape.outline, title
        assert 0 < shape.anchor[0] < WIDTH
        assert 0 < shape.anchor[1] < drawing.height
        assert all(region in drawing.shapes[other].neighbours for other in shape.neighbours)


@pytest.mark.parametrize(
    ("atlas", "name", "keys"),
    [
        ("us-counties", "Autauga, AL", ["1001", "01001", "1001.0", "Autauga County, Alabama"]),
        ("us-counties", "Baltimore, MD", ["24005", "Baltimore County, MD"]),
        ("us-counties", "Baltimore city, MD", ["24510", "Baltimore city, Maryland"]),
        ("us-states", "District of Columbia", ["dc", "D.C.", "Washington, D.C.", "US-DC", "11"]),
        ("north-america", "Québec", ["QUEBEC", "qc", "CA-QC"]),
        ("world", "Namibia", ["NA", "NAM", "516"]),
        ("world", "Côte d'Ivoire", ["Cote d\u2019Ivoire", "Ivory Coast", "CIV"]),
        ("world", "DR Congo", ["Congo, Dem. Rep.", "Congo (Kinshasa)", "COD"]),
        ("world", "Republic of the Congo", ["Congo, Rep.", "Congo", "Congo (Brazzaville)"]),
        ("world", "North Korea", ["Korea, Dem. Rep.", "Democratic People's Republic of Korea"]),
        ("world", "South Korea", ["Korea, Rep.", "Korea (Republic of)"]),
        ("world", "Germany", ["Deutschland", "Allemagne", " germany "]),
        ("world", "Iceland", ["IS"]),
        ("world", "Andorra", ["AND"]),
    ],
)
def test_spellings(atlas, name, keys):
    atlas = shipped(atlas)
    assert [atlas.regions[atlas.find(key)] for key in keys] == [name] * len(keys)


def test_folding_keeps_different_places_apart():
    names = ["Niger", "Nigeria", "Guinea", "Guinea-Bissau", "100", "10", "0", "東京", "京都"]
    assert len({fold(name) for name in names}) == len(names)


@pytest.mark.parametrize(
    "name", ["France", "Norway", "Kosovo", "Czechia", "Singapore", "United States", "Côte d'Ivoire"]
)
def test_awkward_countries_are_visible(name):
    world = shipped("world")
    shape = world.draw(()).shapes[world.find(name)]
    assert shape.marker or shape.area >= 50


def test_the_province_covers_newfoundland_and_labrador():
    atlas = shipped("north-america")
    island, mainland, both = (atlas.draw(()).shapes[atlas.find(k)] for k in ("nf", "lb", "NL"))
    assert both.area == pytest.approx(island.area + mainland.area, abs=2)
    assert mainland.area / island.area == pytest.approx(294 / 109, rel=0.1)  # thousands of km²


def test_neighbours_share_a_land_border():
    america = shipped("north-america")
    assert neighbours(america, "Alabama") == {"Florida", "Georgia", "Mississippi", "Tennessee"}
    assert neighbours(america, "Alaska") == {"Yukon", "British Columbia"}
    assert neighbours(america, "Hawaii") == neighbours(america, "Greenland") == set()
    assert neighbours(shipped("world"), "Portugal") == {"Spain"}


@pytest.mark.parametrize("project", [projections.azimuthal(-94, 52), projections.equal_earth(11)])
@pytest.mark.parametrize(("lon", "lat"), [(-150, 60), (-80, 10), (0, 75), (-60, -20)])
def test_projections_keep_areas(project, lon, lat):
    cell = shapely.box(lon, lat, lon + 5, lat + 5).segmentize(0.05)
    on_sphere = np.radians(5) * (np.sin(np.radians(lat + 5)) - np.sin(np.radians(lat)))
    assert shapely.transform(cell, project).area == pytest.approx(on_sphere, rel=1e-4)
