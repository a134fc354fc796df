"""The k that kmeld picks for each mix of known topics: `python -m benchmarks.counting_topics`."""

import os
import tarfile
from itertools import combinations
from pathlib import Path

import polars as pl

from kmeld.analysis.choosing import sweep
from kmeld.analysis.dataset import load_dataset
from kmeld.options import Options


def collections(folder):
    """Each collection's name, and its (topic, text) pairs."""
    with tarfile.open(folder / "bbc.tar.gz") as archive:
        files = [m for m in archive if m.name.endswith(".txt") and "README" not in m.name]
        texts = [archive.extractfile(file).read().decode("latin-1") for file in files]
    yield "BBC", list(zip((file.name.split("/")[-2] for file in files), texts, strict=True))
    items = pl.read_csv(folder / "ag-news.csv", has_header=False).rows()
    yield "AG News", [(str(topic), f"{title} {text}") for topic, title, text in items]


def main():
    for name, documents in collections(Path(os.environ["KMELD_DATA"]) / "text"):
        topics = sorted({topic for topic, _ in documents})
        for k in range(len(topics), 1, -1):
            for number, mix in enumerate(combinations(topics, k)):
                texts = [text for topic, text in documents if topic in mix]
                dataset = load_dataset(texts, Options(k_max=10))
                tuned = " (tuned on)" * (name == "BBC" and number % 3 == 0)
                pick = sweep(dataset, dataset.settings).pick
                print(f"{name} {'+'.join(mix)}{tuned}: {k} topics, picked {pick}")


if __name__ == "__main__":
    main()
