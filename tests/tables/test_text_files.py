import csv
import gzip
import io

import pytest
from hypothesis import given
from hypothesis import strategies as st

from kmeld.analysis.dataset import load_dataset
from kmeld.errors import InputError
from kmeld.options import Options
from kmeld.tables import delimited
from kmeld.tables.reading import read as read_object
from kmeld.tables.reading import read_bytes

CLEAN = "city,size,rain\nMünchen,1500.5,-3\nKöln,1080.25,7\nGießen,90,12\nBonn,330.75,0\n"
ROWS = [("München", 1500.5, -3), ("Köln", 1080.25, 7), ("Gießen", 90, 12), ("Bonn", 330.75, 0)]
HEADER, BODY = CLEAN.split("\n", 1)
GERMAN = CLEAN.replace(",", ";").replace(".", ",")


def read(content, **options):
    data = content.encode() if isinstance(content, str) else content
    return read_bytes(data, "in.csv", Options.of(**options))


def prepare(content, **options):
    return load_dataset(read(content, **options), Options.of(**options))


SPELLINGS = {
    "clean": CLEAN,
    "tabs": CLEAN.replace(",", "\t"),
    "pipes": CLEAN.replace(",", "|"),
    "aligned": CLEAN.replace(",", "   ").replace("\nBonn", "\n  Bonn"),
    "decimal commas": GERMAN,
    "thousands points": GERMAN.replace("1500", "1.500").replace("1080", "1.080"),
    "thousands commas": CLEAN.replace("1500.5", '"1,500.5"').replace("1080.25", '"1,080.25"'),
    "declared separator": "sep=;\n" + GERMAN,
    "space after separator": CLEAN.replace(",", ", "),
    "trailing separator": CLEAN.replace("\n", ",\n"),
    "trailing separator in rows": HEADER + "\n" + BODY.replace("\n", ",\n"),
    "trailing separator in header": HEADER + ",\n" + BODY,
    "crlf": CLEAN.replace("\n", "\r\n"),
    "cr": CLEAN.replace("\n", "\r"),
    "mixed line ends": CLEAN.replace("7\n", "7\r"),
    "no last line end": CLEAN.rstrip(),
    "empty rows": "\n\n" + CLEAN.replace("7\n", "7\n\n,,\n  \n") + ",,\n\n",
    "title": "Rain in cities\n\n" + CLEAN,
    "padded title": "Rain in cities,,\n,,\n" + CLEAN,
    "export details": "Exported,2024-01-31\nRows,4\n\n" + CLEAN,
    "comments": "# made by hand\n" + CLEAN.replace("7\n", "7\n# small ones\n"),
    "units": f"{HEADER}\n,(km2),(mm)\n{BODY}",
    "total": CLEAN + "Total,3001.5,16\n",
    "source": CLEAN + "\nSource: the weather office\n",
    "cp1252": CLEAN.encode("cp1252"),
    "utf-16": CLEAN.encode("utf-16"),
    "utf-8 with a mark": CLEAN.encode("utf-8-sig"),
    "gzip": gzip.compress(CLEAN.encode()),
}


@pytest.mark.parametrize("spelling", SPELLINGS)
def test_every_spelling_gives_the_clean_table(spelling):
    values = read(SPELLINGS[spelling]).values
    assert values.columns == ["city", "size", "rain"]
    assert values.rows() == ROWS


@pytest.mark.parametrize(
    ("text", "names", "height"),
    [
        (BODY, ["column_1", "column_2", "column_3"], 4),
        ("1,2,3\n4,5,6\n7,8,9\n", ["column_1", "column_2", "column_3"], 3),
        ("1,5;2,5\n3,5;4,5\n", ["column_1", "column_2"], 2),
        ("a,a,,a_2\n1,2,3,4\n", ["a", "a_3", "column_3", "a_2"], 1),
        ('"x" "y"\n"p" 1.5 2\n"q" 3 4\n', ["column_1", "x", "y"], 2),
        ("land,2019,2020\nChad,1.5,2\nMali,3,2.5\n", ["land", "2019", "2020"], 2),
        ("0,1,2\n0.5,0.1,0.7\n0.2,0.9,0.3\n", ["0", "1", "2"], 2),
        ("colour,size\nred,big\nblue,big\n", ["colour", "size"], 2),
        ("red,big\nblue,big\nred,small\n", ["column_1", "column_2"], 3),
        ("x\n1\n2.5\n", ["x"], 2),
        ('"a\nb",c\n1,2.5\n3,4\n', ["a b", "c"], 2),
        (",a\n0,2.5\n1,4\n", ["column_1", "a"], 2),
        ("a,b\n\n" + "NA,NA\n" * 4 + "1,2\n" * 6, ["a", "b"], 10),
        ("name kind x\nfoo a 2\nbar c 5\n", ["name", "kind", "x"], 2),
        ("note\nthe cat sat on a mat\nthe dog, he ate cat food\nmy dog sat up\n", ["note"], 3),
        ("1\n2.5\n", ["column_1"], 2),
        ("a,A,a,a\n1,2,3,4\n", ["a", "A", "a_2", "a_3"], 1),
        ("*,^a$\n1,2\n", ["* ", "^a$ "], 1),
        ("11 2\n" + "4 53\n5 63\n" * 5 + "1 1\n", ["column_1", "column_2"], 11),
    ],
)
def test_header(text, names, height):
    table = read(text)
    assert (table.cells.columns, len(table)) == (names, height)


def test_options_override_what_was_detected():
    assert read("1,2\n3,4\n", header="yes").cells.columns == ["1", "2"]
    assert len(read("a,b\nc,d\n", header="no")) == 2
    assert read("x,y\na,b\n1,2\n", header="2").cells.columns == ["a", "b"]
    assert read("a:b\n1:2\n", separator=":").values.rows() == [(1, 2)]
    assert read("a;b\n1.234;5\n", decimal=",").values.rows() == [(1234, 5)]
    assert read("a,b\nЮля,1\n".encode("cp1251"), encoding="cp1251").values["a"][0] == "Юля"


@pytest.mark.parametrize(
    ("cells", "numbers"),
    [
        (["1,5", "2,5"], [1.5, 2.5]),
        (["1.234,5", "7"], [1234.5, 7]),
        (["1,234.5", "1,234"], [1234.5, 1234]),
        (["1.234.567", "1.234"], [1234567, 1234]),
        (["1 234,5", "1\u202f000"], [1234.5, 1000]),
        (["1'234.5", "12,34,567.5"], [1234.5, 1234567.5]),
        (["12%", "7.5 %", "0"], [12, 7.5, 0]),
        (["05%", "NA", "-12%"], [5, None, -12]),
        (["0,5%", "1,234%"], [0.5, 1.234]),
        (["$40", "-$1,200", "($5)", "3"], [40, -1200, -5, 3]),
        (["40,5 €", "3 €"], [40.5, 3]),
        (["\u22123", "4-", "+5", "1e3", ".5"], [-3, -4, 5, 1000, 0.5]),
        (["\uff11\uff12\uff05", "1\u00a0200,5\u00a0%"], [12, 1200.5]),
        (["3 kg", "4.5 kg"], [3, 4.5]),
        (["1", "NA", "n/a", "?", "-", "NaN", "#N/A", "None", " 2 "], [1, *[None] * 7, 2]),
    ],
)
def test_numbers(cells, numbers):
    table = read("name;x\n" + "".join(f"r;{cell}\n" for cell in cells), header="yes")
    assert not table.faults
    assert not table.codes
    assert table.values["x"].to_list() == numbers


@given(
    st.lists(st.integers(-(10**9), 10**9), min_size=1, max_size=8),
    st.sampled_from(["{}%", "{} %", "${}", "{}\u00a0€", "EUR {}", "{} kg"]),
    st.sampled_from(["-{}", "\u2212{}", "({})", "{}-"]),
    st.sampled_from([",.", ".,", " ,", "'."]),
)
def test_numbers_come_back_from_any_spelling(cents, unit, negative, marks):
    sizes = [f"{abs(n) / 100:,.2f}".translate(str.maketrans(",.", marks)) for n in cents]
    cells = [
        (negative if n < 0 else "{}").format(unit.format(s))
        for n, s in zip(cents, sizes, strict=True)
    ]
    assert read_object({"x": cells}, Options()).values["x"].to_list() == [n / 100 for n in cents]


def test_other_columns_settle_an_ambiguous_one():
    assert read("a;b\n1.234;0,5\n2.345;1,5\n").values["a"].to_list() == [1234, 2345]
    assert read("a;b\n1.234;0.5\n2.345;1.5\n").values["a"].to_list() == [1.234, 2.345]
    table = read('a,b\n"1,234",1\n"2,345",2\n')
    assert table.values["a"].to_list() == [1234, 2345]
    assert "--decimal" in table.notes[0]


def test_na_is_namibia_only_among_codes():
    table = read("code,sex,x\nNA,male,1\nFR,NA,NA\nDE,female,3\n")
    assert table.values.rows() == [("NA", "male", 1), ("FR", None, None), ("DE", "female", 3)]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "is empty"),
        (" \n\n", "is empty"),
        (",,\n,,\n", "is empty"),
        (HEADER, "header but no rows"),
        (bytes(range(256)) * 4, "binary"),
        (gzip.compress(CLEAN.encode())[:-9], "cut short"),
        (CLEAN[:-8], "line 5: 2 cells, where the table has 3 columns.*cut short"),
        (CLEAN + '"Trier,1', "line 6: a quotation mark is never closed"),
        (CLEAN.replace("90,", "90,5,"), "line 4: 4 cells"),
        (CLEAN.replace("90,", ""), "line 4: 2 cells"),
        (CLEAN.replace("90", "12..5"), 'line 4: "12..5" in column "size".*--ignore size'),
        (CLEAN.replace("90", "many").replace("Köln", '"Kö\n\nln"'), 'line 6: "many"'),
        ("Title\n\n" + CLEAN.replace("90", "many").replace("7\n", "7\n\n"), 'line 7: "many"'),
        (CLEAN.replace("90", "inf"), "line 4.*infinite"),
        ("a,b\n12%,1\n15%,2\n0.3,4\n", 'line 4: "0.3"'),
        ("a;b\n1.234;1\n2.345;2\n", "ambiguous.*--decimal"),
        ("a;b\n1,234;1\n2,345;2\n", "ambiguous.*--decimal"),
        ("x\n1,5\n2,25\n3,5\n", "decimal commas.*--separator"),
        ("1.5,oops,3\n2,5,1\n4,6,2\n3,3,3\n", "line 1: this could be a header"),
    ],
)
def test_bad_files_name_their_cause(content, message):
    with pytest.raises(InputError, match=message):
        prepare(content)


def test_a_fault_matters_only_in_a_column_that_is_used():
    text = CLEAN.replace("90", "many")
    assert prepare(text, ignore="size").features == ("rain",)
    assert prepare(text, columns="rain").table.typed["size"][2] == "many"


def test_doubled_tabs_are_mended_but_empty_cells_are_kept():
    table = read("1.5\t2\t3\n4\t\t5\t6\n7\t\t9\n1\t1\t2\n")
    assert table.values.rows() == [(1.5, 2, 3), (4, 5, 6), (7, None, 9), (1, 1, 2)]


def test_quotation_marks_in_unquoted_tab_separated_text_stay():
    table = read('review\tstars\n"Great" film\t5\na 5" screen\t2\nfine\t3\n')
    assert table.cells["review"].to_list() == ['"Great" film', 'a 5" screen', "fine"]


@given(
    st.lists(st.lists(st.text('ab1 ,;"\né', max_size=5), min_size=2, max_size=2), min_size=1),
    st.sampled_from(",;\t"),
    st.sampled_from(["\n", "\r\n"]),
)
def test_both_readers_return_the_cells_that_were_written(rows, separator, end):
    rows = [["1", f"x{a}", b] for a, b in rows]
    text = io.StringIO()
    csv.writer(text, delimiter=separator, lineterminator=end).writerows([["n", "a", "b"], *rows])
    options = {"separator": separator, "header": 1, "format": "table"}
    fast = read(text.getvalue(), **options)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(delimited, "regular_rows", lambda *_: None)
        careful = read(text.getvalue(), **options)
    for table in (fast, careful):
        assert table.cells.fill_null("").rows() == list(map(tuple, rows))
    assert fast.lines.to_list() == careful.lines.to_list()


BASKETS = [["milk", "tea"], ["tea"], ["jam", "milk", "tea"], ["milk"], ["tea", "jam"]]
MATRIX = [[0, 1, 1], [0, 0, 1], [1, 1, 1], [0, 1, 0], [1, 0, 1]]


@pytest.mark.parametrize("named", [False, True])
@pytest.mark.parametrize("padded", [False, True])
def test_baskets(named, padded):
    rows = [[f"b{i}"] * named + b + [""] * (3 - len(b)) * padded for i, b in enumerate(BASKETS)]
    data = prepare("".join(" ,".join(row) + "\n" for row in rows))
    assert (data.kind, data.features) == ("baskets", ("jam", "milk", "tea"))
    assert data.matrix.tolist() == MATRIX
    assert data.row_names[1] == ("b1" if named else "row 2")


SHOPPING = "tea,jam\nmilk\njam,milk,tea\ntea\nmilk,tea\nbun,jam,id\nid,bun\n" * 6


@pytest.mark.parametrize(
    "top",
    [
        "Items\n",
        "id,Product 1,Product 2\n",
        "Exported on 2024-01-02\n",
        "Report: sales\nStore:,12\n\nTransaction ID,Items\n",
        "Values,,,\n",
        "Customer,Purchases\nTransaction ID,Item 1,Item 2\n",
        "Sales\n\nBy,Ann\nRows,42\n\n",
    ],
)
def test_headings_and_export_details_are_not_baskets(top):
    data = prepare(top + SHOPPING)
    assert (data.n_rows, data.features) == (42, ("bun", "id", "jam", "milk", "tea"))


@pytest.mark.parametrize("ending", ["\n", "\n\n"])
def test_an_unusual_first_basket_is_kept_and_pointed_out(ending):
    data = prepare(("caviar,figs\n" + SHOPPING).replace("\n", ending))
    assert data.n_rows == 43
    assert "pass --header 1." in data.notes[0]


def test_spellings_of_one_item_count_as_one():
    sloppy = SHOPPING.replace("milk\n", "MILK\n", 1).replace("tea,jam", "Tea,jam.", 2)
    data = prepare(sloppy)
    assert data.features == ("bun", "id", "jam", "milk", "tea")
    assert data.matrix.tolist() == prepare(SHOPPING).matrix.tolist()
    assert 'counted 5 items under the usual spelling ("Tea" as "tea", "jam."' in data.notes[-1]
    assert data.table.cells["items"][0] == "Tea,jam."


@pytest.mark.parametrize(
    ("source", "features"),
    [
        ([["Co", "CO"], ["CO", "tin"], ["Tin"], ["tin"]], ("CO", "Co", "tin")),
        ([["xQb", "a7"], ["xqb"], ["A7"]], ("A7", "a7", "xQb", "xqb")),
        ({"g": ["AA", "Aa", "aa"] * 4}, ("g=AA", "g=Aa", "g=aa")),
        ({"g": ["Yes", "yes", "Yes.", "Yes", "No", "no", "No"] * 4}, ("g=No", "g=Yes")),
    ],
)
def test_spellings_stay_apart_where_they_differ_on_purpose(source, features):
    data = load_dataset(source, Options())
    assert (data.features, data.n_used) == (features, data.n_rows)


def test_numbered_items_and_baskets_of_one_length():
    assert prepare("1 2 5\n2\n1 3 4 5\n3 5\n2 3 4\n").features == ("1", "2", "3", "4", "5")
    assert prepare("a,x,y\nb,y,z\n", format="baskets").features == ("x", "y", "z")
    assert prepare("a,x\nb,y\n", format="unnamed-baskets").features == ("a", "b", "x", "y")


def test_a_sparse_table_of_categories_is_not_baskets():
    text = "a,b,c\n" + "yes,no,\nno,yes,yes\nyes,yes,\nno,no,no\n" * 5
    assert prepare(text).kind == "table"
