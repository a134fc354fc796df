"""The benchmark's data, built once and then read from the cache."""

import gzip
import os
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any, Literal

import numpy as np

from benchmarks.cache import cached

Matrix = Any  # a NumPy array or a SciPy CSR matrix
Structure = Literal["clustered", "overlapping", "heavy-tailed", "structureless"]

FASHION_IMAGES = Path("/usr/share/datasets/fashion-mnist/train-images-idx3-ubyte.gz")


@dataclass(frozen=True)
class Dataset:
    name: str
    build: Callable[[], Matrix]
    sparse: bool = False

    def open(self) -> Matrix:
        """The rows in the type that they were built in; memory-mapped if dense."""
        if self.sparse:
            from scipy.sparse import load_npz, save_npz

            return load_npz(cached(f"data/{self.name}.npz", lambda to: save_npz(to, self.build())))
        path = cached(f"data/{self.name}.npy", lambda to: np.save(to, self.build()))
        return np.load(path, mmap_mode="r")


def public(name: str) -> Path:
    """A file in the folder of public test data."""
    if "KMELD_DATA" not in os.environ:
        raise FileNotFoundError(f"set KMELD_DATA to the folder that holds {name}")
    return Path(os.environ["KMELD_DATA"], name).resolve(strict=True)


def _text(name: str, **options: Any) -> Matrix:
    return np.loadtxt(public(name), **options)


def _plants() -> Matrix:
    lines = public("plants/plants.data").read_text("latin-1").splitlines()
    baskets = [set(line.split(",")[1:]) for line in lines]
    regions = sorted(set().union(*baskets))
    return np.array([[region in basket for region in regions] for basket in baskets], np.float32)


def _wine() -> Matrix:
    measures = _text("wine/wine.data", delimiter=",")[:, 1:]
    return (measures - measures.mean(axis=0)) / measures.std(axis=0, ddof=1)


def _photo() -> Matrix:
    from sklearn.datasets import load_sample_image

    return load_sample_image("china.jpg").reshape(-1, 3).astype(np.float32) / 255


def _fashion() -> Matrix:
    pixels = np.frombuffer(gzip.decompress(FASHION_IMAGES.read_bytes()), np.uint8, offset=16)
    return pixels.reshape(-1, 784).astype(np.float32) / 255


def _intrusion() -> Matrix:
    import pandas as pd

    table = pd.read_csv(public("speed/Intrusion.zip"), header=None)
    return np.ascontiguousarray(table, np.float32)


def _ag_news() -> Matrix:
    import pandas as pd
    from sklearn.feature_extraction.text import TfidfVectorizer

    news = pd.read_csv(public("text/ag-news.csv"), header=None)
    weigh = TfidfVectorizer(stop_words="english", min_df=2, sublinear_tf=True, dtype=np.float32)
    return weigh.fit_transform(news[1] + " " + news[2])


def dense_rows(structure: Structure, n: int, d: int, groups: int, seed: int = 0) -> Matrix:
    random = np.random.default_rng(seed)
    if structure == "structureless":
        return random.random((n, d), np.float32)
    # Overlapping means lie about four noise deviations apart in any dimension.
    spread = np.sqrt(8 / d) if structure == "overlapping" else 4.0
    rows = random.standard_normal((n, d), np.float32)
    if structure == "heavy-tailed":
        rows /= np.sqrt(random.chisquare(2, (n, 1)) / 2)
    means = random.normal(0, spread, (groups, d)).astype(np.float32)
    rows += means[random.integers(groups, size=n)]
    return rows


def sparse_rows(structure: Structure, n: int, d: int, groups: int, seed: int = 0) -> Matrix:
    """About 2% of the cells are filled. Each group favours its own stretch of columns."""
    from scipy.sparse import csr_matrix

    random = np.random.default_rng(seed)
    shape = (n, max(2, d // 50))
    if structure == "structureless":
        columns = random.integers(d, size=shape)
    else:
        first = random.integers(d, size=groups)[random.integers(groups, size=(n, 1))]
        columns = (first + random.geometric(min(0.5, 20 / d), shape)) % d
    values = random.lognormal(0, 2 if structure == "heavy-tailed" else 0.3, shape)
    cells = (np.repeat(np.arange(n), shape[1]), columns.ravel())
    return csr_matrix((values.ravel(), cells), (n, d), np.float32)


def gaussians(n: int, d: int, groups: int) -> Dataset:
    return Dataset(f"gaussians-{n}x{d}-{groups}", partial(dense_rows, "overlapping", n, d, groups))


def shape_set(name: str) -> Dataset:
    return Dataset(name, partial(_text, f"shapes/{name}.data.gz"))


def optimum_instance(file: str) -> Dataset:
    return Dataset(f"optima/{Path(file).stem}", partial(_text, f"optima/{file}", skiprows=1))


PLANTS = Dataset("plants", _plants)
WINE = Dataset("wine", _wine)
LETTER = Dataset(
    "letter",
    partial(_text, "tables/letterdata.csv", delimiter=",", skiprows=1, usecols=range(1, 17)),
)
BIRCH1 = shape_set("birch1")
PHOTO = Dataset("photo", _photo)
FASHION = Dataset("fashion", _fashion)
INTRUSION = Dataset("intrusion", _intrusion)
AG_NEWS = Dataset("ag-news", _ag_news, sparse=True)
