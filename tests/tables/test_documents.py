import numpy as np
import polars as pl
import pytest
from sklearn.feature_extraction.text import ENGLISH_STOP_WORDS, TfidfVectorizer

from kmeld.analysis.dataset import load_dataset
from kmeld.options import Options
from kmeld.tables.documents import stop_words, tokens
from kmeld.tables.series import normalized

WORDS = [
    "the",
    "and",
    "goal",
    "team",
    "match",
    "bank",
    "rates",
    "shares",
    "film",
    "actor",
    "award",
    "vote",
    "party",
    "law",
]
RNG = np.random.default_rng(0)
TEXTS = [" ".join(RNG.choice(WORDS, 6)) + f" everywhere once{n}" for n in range(60)]


@pytest.mark.parametrize(
    ("weighting", "recipe"),
    [
        ("tfidf", {"sublinear_tf": True}),
        ("tf", {"use_idf": False}),
        ("binary", {"use_idf": False, "binary": True}),
    ],
)
def test_weights_equal_scikit_learns(weighting, recipe):
    reference = TfidfVectorizer(stop_words="english", min_df=2, max_df=0.5, **recipe)
    uses = (reference.fit_transform(TEXTS) > 0).sum(axis=0).A1
    if weighting == "tfidf":
        reference.idf_ = np.log((1 + len(TEXTS)) / uses)
    expected = reference.transform(TEXTS).toarray()
    data = load_dataset(TEXTS, Options(weighting=weighting))
    assert (data.kind, data.settings.metric) == ("text", "cosine")
    assert data.features == tuple(reference.get_feature_names_out())
    np.testing.assert_allclose(data.matrix.toarray(), expected[data.positions])


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("<p class='x'>Fish &amp; chips</p><script>var no</script>", ["fish", "chips"]),
        ("&lt;b&gt;Caf&eacute;&lt;/b&gt; it #39;s quot;ok", ["café", "it", "ok"]),
        ("Cafe\u0301 GRÖSSE", ["café", "grösse"]),
        ("Привет, мир", ["привет", "мир"]),
        ("हिन्दी भाषा", ["हिन्दी", "भाषा"]),
        ("GDP经济增长。", ["gdp", "经济", "增长", "济增"]),
    ],
)
def test_tokens(text, expected):
    assert tokens(pl.Series([text]))[0].to_list() == expected


def test_the_stop_words_are_scikit_learns():
    assert set(stop_words()) == ENGLISH_STOP_WORDS


def test_tokens_in_pieces(monkeypatch):
    texts = pl.Series([*TEXTS, None, "经济增长"])
    whole = tokens(texts)
    monkeypatch.setattr("kmeld.tables.documents._PIECE_BYTES", 300)
    assert tokens(texts).equals(whole)


@pytest.mark.parametrize("form", ["NFC", "NFKC"])
def test_skipping_plain_cells_does_not_change_the_normal_form(form):
    text = pl.Series([f"e{chr(code)}" for code in range(1, 0x2200)] + [None])
    assert normalized(text, form).equals(text.str.normalize(form))


def test_a_title_and_a_body_are_one_document():
    columns = {
        "title": ["red 2004", None, "hen 2004", None],
        "body": ["fox", "red hen", "fox", None],
    }
    data = load_dataset(columns, Options.of(text="title,body"))
    assert data.features == ("fox", "hen", "red")
    assert (data.matrix.toarray() > 0).tolist() == [[1, 0, 1], [0, 1, 1], [1, 1, 0]]


def test_a_topic_in_most_documents_keeps_its_terms():
    data = load_dataset(["stocks bonds news"] * 30 + ["cats dogs news"] * 10, Options())
    assert (data.features, len(data.positions)) == (("bonds", "cats", "dogs", "stocks"), 40)


def test_empty_documents_stay_unassigned():
    data = load_dataset(["red fox", None, "red hen", "", "the of", "fox hen"], Options())
    assert data.positions.tolist() == [0, 2, 5]


def test_folder(tmp_path):
    for n, text in enumerate(TEXTS):
        (tmp_path / f"topic{n % 2}").mkdir(exist_ok=True)
        (tmp_path / f"topic{n % 2}" / f"{n:02}.txt").write_bytes(f"£ {text}".encode("cp1252"))
    (tmp_path / "photo.jpg").write_bytes(b"\0\1")
    (tmp_path / ".DS_Store").write_bytes(b"\0\1")
    data = load_dataset(tmp_path, Options(truth="folder"))
    assert data.table.cells.row(0) == ("topic0/00.txt", "topic0", f"£ {TEXTS[0]}")
    assert data.features == load_dataset(TEXTS, Options()).features
    assert data.row_names[0] == "topic0/00.txt"
    assert "Passed over 1 file" in data.notes[0]


def test_a_text_file_holds_a_document_on_each_line(tmp_path):
    texts = [text.replace(" team", ", team") for text in TEXTS]
    (tmp_path / "notes.txt").write_text("\n".join(texts))
    assert load_dataset(tmp_path / "notes.txt", Options()).documents.to_list() == texts


def test_documents_outrank_a_lone_rating_but_not_measures():
    columns = {"review": TEXTS, "stars": RNG.integers(1, 6, 60)}
    assert load_dataset(columns, Options()).kind == "text"
    columns["price"] = RNG.uniform(size=60)
    assert load_dataset(columns, Options()).kind == "table"
    assert load_dataset(columns, Options.of(text="review")).kind == "text"
