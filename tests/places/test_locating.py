import numpy as np
import pandas as pd
import polars as pl
import pytest

import kmeld
from kmeld.errors import InputError

STATES = ["AL", "AK", "AZ", "CA", "CO", "ID", "IN", "ME", "NY", "OR", "TX", "WA"]


@pytest.mark.parametrize(
    ("file", "atlas", "matched", "unmatched"),
    [
        ("USArrests.csv", "us-states", 50, []),
        ("gapminder.csv", "world", 142, []),
        ("world-happiness-report-2021.csv", "world", 149, []),
        ("election-context-2018.csv", "us-counties", 3111, ["36000", "46113", "51515"]),
    ],
)
def test_real_tables_need_no_option(data, located, file, atlas, matched, unmatched):
    summary = located(data / "tables" / file).summary()
    assert (summary["map"], summary["matched"]) == (atlas, matched)
    assert sorted(summary["unmatched"]) == unmatched


@pytest.mark.parametrize(
    "file",
    ["Mall_Customers.csv", "penguins-raw.csv", "groceries.csv", "EastWestAirlines.xlsx"],
)
def test_real_tables_without_places(data, located, file):
    assert located(data / "tables" / file) is None


def test_plants_and_its_code_list(plants):
    summary = plants.summary()["places"]
    assert (summary["map"], summary["matched"], summary["unmatched"]) == (
        "north-america",
        69,
        ["gl"],
    )
    names = plants.places.column_names
    assert [names[key] for key in ("ab", "al", "pe", "dengl")] == [
        *("Alabama", "Alberta", "Prince Edward Island", "Greenland")
    ]
    assert "gl" in plants.summary()["features"]
    lacking = [note for note in plants.places.notes() if "has no code" in note]
    assert len(lacking) == 1
    assert '"Prince Edward Island" has no code. Matched pe' in lacking[0]


@pytest.mark.parametrize(
    "names",
    [
        "RI Na Mg Al Si K Ca Ba Fe",
        "Al Ca Co Ga In La Mn Mo Ne Pa Pr Sc",
        "al as ba ca cd co cr cu mg mn mo na ni pb sr zn",
        "AB BA BB CS GP HR PA SB SH SO",
        "de en es fr it ja nl pl pt ru zh",
        "id ca pa",
        "1 2 4 5 6 8 9 10 11 12 13",
    ],
)
def test_columns_that_only_look_like_codes(located, headed, names):
    assert located(headed(names.split())) is None


@pytest.mark.parametrize(
    ("heading", "keys"),
    [
        ("name", ["Georgia", "Chad", "Jordan", "India", "Anna", "Omar", "Li", "Ravi", "Eve", "Bo"]),
        ("id", list(range(1001, 1200))),
        ("state", [1, 2, 4, 5, 6] * 8),
        ("state", ["AC", "AL", "AM", "BA", "CE", "ES", "GO", "MA", "MG", "PA", "PR", "RJ", "SP"]),
    ],
)
def test_rows_that_only_look_like_places(located, keyed, heading, keys):
    assert located(keyed(keys, heading)) is None


def test_columns_of_states_keep_idaho(located, headed):
    location = located(headed(STATES))
    assert location.row_keys is None
    assert (location.matching.atlas.name, location.matching.name("ID")) == ("us-states", "Idaho")


def test_na_is_namibia_among_codes_and_missing_among_names(located, keyed, tmp_path):
    keyed(["NA", "FR", "DE", "ZA", "BW"], "country").write_csv(tmp_path / "codes.csv")
    assert located(tmp_path / "codes.csv").matching.name("NA") == "Namibia"
    keyed(["NA", "France", "Peru", "Chad", "Mali"], "country").write_csv(tmp_path / "names.csv")
    assert set(located(tmp_path / "names.csv").names) == {"France", "Peru", "Chad", "Mali"}


def test_spellings_of_a_county_are_one_place(keyed, tmp_path):
    keyed(["1001", "01001", "1001.0", "1003", "6037"], "fips").write_csv(tmp_path / "c.csv")
    places = kmeld.cluster(tmp_path / "c.csv", k=2).places
    rows = dict(zip(places.location.names, places.counts.sum(axis=1), strict=True))
    assert rows == {"Autauga, AL": 3, "Baldwin, AL": 1, "Los Angeles, CA": 1}
    assert any("Several rows share a place (up to 3)" in note for note in places.notes())


def test_names_of_counties_take_their_states(data, located):
    table = pl.read_csv(data / "tables/election-context-2018.csv", null_values="NA").drop("fips")
    summary = located(table).summary()
    assert summary["map"] == "us-counties"
    assert summary["matched"] > 3050


def test_a_pandas_index_of_places(data, located):
    frame = pd.read_csv(data / "tables/USArrests.csv", index_col=0)
    assert located(frame).summary()["matched"] == 50


def test_shared_places_show_the_most_common_cluster_and_the_mean():
    table = pl.DataFrame(
        {
            "country": ["Peru", "Peru", "Peru", "Chad", "Mali", "Atlantis", None],
            "x": [0.1, 0.2, 9.0, 9.5, 0.3, 0.4, 0.5],
        }
    )
    places = kmeld.cluster(table, k=2).places
    names = places.location.names
    assert dict(zip(names, places.clusters, strict=True)) == {"Peru": 0, "Chad": 1, "Mali": 0}
    np.testing.assert_allclose(places.column("x")[names.index("Peru")], 3.1)
    assert places.summary()["unmatched"] == ["Atlantis"]


@pytest.mark.parametrize(
    "line",
    ["{} {}", "{},{}", "{}\t{}", '"{}";"{}"', "{} = {}", "  {}:  {}", "{1},{0}", "7,{},{},x"],
)
@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "cp1252", "utf-16"])
def test_code_lists_as_people_save_them(located, headed, tmp_path, line, encoding):
    names = {"r1": "Québec", "r2": "New York", "ID": "Washington DC"}
    lines = ["Regions:", "", line.format("id", "name"), *(line.format(*n) for n in names.items())]
    (tmp_path / "names.txt").write_bytes("\r\n".join(lines).encode(encoding))
    location = located(headed([*names, "OH"]), names=tmp_path / "names.txt")
    found = [location.matching.name(key) for key in [*names, "OH"]]
    assert found == ["Québec", "New York", "District of Columbia", "Ohio"]


def test_a_listed_name_off_the_map_does_not_fall_back_on_its_code(located, headed, tmp_path):
    (tmp_path / "names.txt").write_text("CA Catalonia\n")
    unmatched = located(headed(STATES), names=tmp_path / "names.txt").matching.unmatched
    assert unmatched == {"CA": "the map has no Catalonia"}


@pytest.mark.parametrize(
    "line", ["r1 Korea, Dem. Rep.", "r1,Korea, Dem. Rep.", 'r1,"Korea, Dem. Rep."']
)
def test_listed_names_may_hold_commas(located, headed, tmp_path, line):
    (tmp_path / "names.txt").write_text(line)
    location = located(headed(["r1", "Peru"]), names=tmp_path / "names.txt")
    assert location.matching.name("r1") == "North Korea"


@pytest.mark.parametrize("text", ["", "code,name", "AL\nAK", "xx Ohio"])
def test_a_list_that_names_nothing_is_refused(located, headed, tmp_path, text):
    (tmp_path / "names.txt").write_text(text)
    with pytest.raises(InputError, match=r"names\.txt"):
        located(headed(STATES), names=tmp_path / "names.txt")


def test_a_code_listed_twice(located, headed, tmp_path):
    (tmp_path / "names.txt").write_text("AL Alabama\nAL Alberta\n")
    with pytest.raises(InputError, match=r"names\.txt, line 2.*Alberta.*Alabama"):
        located(headed(STATES), names=tmp_path / "names.txt")


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"map": "mars"}, 'no map "mars".*us-states'),
        ({"map": "us-counties"}, "--place"),
        ({"names": "absent.txt"}, "absent.txt"),
        ({"swap": "AL,zz"}, '"zz", which is not a place'),
        ({"swap": "AL,Alabama"}, "twice"),
        ({"place": "AL"}, 'nothing in column "AL"'),
    ],
)
def test_bad_options(located, headed, options, message):
    with pytest.raises(InputError, match=message):
        located(headed(STATES), **options)
