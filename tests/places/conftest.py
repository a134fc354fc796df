import numpy as np
import polars as pl
import pytest

import kmeld
from kmeld.analysis.dataset import load_dataset
from kmeld.analysis.places.locating import locate
from kmeld.options import Options


@pytest.fixture(scope="session")
def plants(data):
    folder = data / "plants"
    return kmeld.cluster(folder / "plants.data", k=6, k_max=7, names=folder / "stateabbr.txt")


@pytest.fixture(scope="session")
def located():
    """Find the places in a source, without clustering it."""
    return lambda source, **options: locate(load_dataset(source, Options.of(**options)))


@pytest.fixture(scope="session")
def keyed():
    """A table with these keys in its first column, and two measures."""

    def table(keys, heading="key"):
        x, y = np.random.default_rng(0).normal(size=(2, len(keys)))
        return pl.DataFrame({heading: keys, "x": x, "y": y})

    return table


@pytest.fixture(scope="session")
def headed():
    """A table of noise with these column names."""
    return lambda names: pl.DataFrame(
        np.random.default_rng(0).uniform(size=(40, len(names))), schema=list(names), orient="row"
    )
