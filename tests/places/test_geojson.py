import json

import pytest

from kmeld.errors import InputError
from kmeld.geo.geojson import geojson_atlases


def box(west, south, east, north):
    return [[west, south], [east, south], [east, north], [west, north], [west, south]]


def collection(**areas):
    features = [
        {
            "type": "Feature",
            "properties": {"name": name},
            "geometry": {"type": "Polygon", "coordinates": rings},
        }
        for name, rings in areas.items()
    ]
    return json.dumps({"type": "FeatureCollection", "features": features})


def shapes(**areas):
    (atlas,) = geojson_atlases(collection(**areas), "map.json")
    return atlas.draw(range(len(areas))).shapes


def test_rings_may_run_either_way():
    shell, hole, beside = box(0, 0, 4, 4), box(1, 1, 3, 3), box(4, 0, 8, 4)
    drawn = [
        shapes(a=[shell[::one], hole[::other]], b=[beside[::one]])
        for one in (1, -1)
        for other in (1, -1)
    ]
    for a, b in drawn:
        assert a.area / b.area == pytest.approx(0.75, abs=0.01)
        assert a.outline.count("M") == 2


def test_bands_round_the_world():
    south, north = shapes(south=[box(-180, -30, 180, 0)], north=[box(-180, 0, 180, 30)])
    assert south.area == pytest.approx(north.area, rel=0.01)
    assert south.area > 100_000
    assert list(north.neighbours) == [0]


def test_a_shape_across_the_date_line():
    west, across, east = shapes(
        west=[box(166, 0, 176, 8)], across=[box(176, 0, -174, 8)], east=[box(-174, 0, -164, 8)]
    )
    assert west.anchor[0] < across.anchor[0] < east.anchor[0]
    assert across.area == pytest.approx(west.area, rel=0.01)
    assert across.outline.count("M") == 1
    assert list(across.neighbours) == [0, 2]


def test_a_world_map_cuts_a_shape_at_its_edge():
    belt = {f"r{lon}": [box(lon, 0, lon + 20, 10)] for lon in range(-170, 170, 20)}
    *others, across = shapes(**belt, across=[box(170, 0, -170, 10)])
    assert across.outline.count("M") == 2
    assert across.area == pytest.approx(others[0].area, rel=0.02)


def test_a_file_in_metres_is_drawn_flat():
    south, north = shapes(a=[box(5e5, 4e6, 6e5, 4.1e6)], b=[box(5e5, 4.1e6, 6e5, 4.3e6)])
    assert north.area == pytest.approx(2 * south.area, rel=0.01)
    assert north.anchor[1] < south.anchor[1]


def test_the_key_property_is_found_and_the_map_framed(data, located, keyed):
    file = data / "maps/ne_50m_admin_1_states_provinces_lakes.json"
    location = located(keyed(["AU-WA", "AU-VIC", "AU-NT", "AU-TAS", "AU-XX"]), map=file)
    assert set(location.names) == {
        "Western Australia",
        "Victoria",
        "Northern Territory",
        "Tasmania",
    }
    assert list(location.matching.unmatched) == ["AU-XX"]
    assert location.shapes[0].area > 500_000

    postal = located(keyed(["WA", "TX", "OH", "NY", "FL"]), map=file)
    assert postal.matching.unmatched == {"WA": "several areas have that key"}


def test_too_many_areas_are_refused(monkeypatch):
    monkeypatch.setattr("kmeld.geo.geojson.MAX_FEATURES", 1)
    with pytest.raises(InputError, match="2 areas, and the limit is 1"):
        shapes(a=[box(0, 0, 1, 1)], b=[box(1, 0, 2, 1)])


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "not a GeoJSON"),
        ("[1]", "not a GeoJSON"),
        ('{"type": "Topology"}', "not a GeoJSON"),
        (collection(a=[box(0, 0, 1, 1)])[:-9], "line 1"),
        (collection(a=[box(0, 0, None, 1)]), "not a number"),
        (collection(a=[box(0, 0, 0, 1)]), "no named polygons"),
        (collection(), "no named polygons"),
    ],
)
def test_bad_files(text, message):
    with pytest.raises(InputError, match=rf"map\.json.*{message}"):
        geojson_atlases(text, "map.json")
