"""Build the data of the offline demos: python -m tools.build_demos"""

from pathlib import Path

import polars as pl
from sklearn.datasets import load_wine

from tools.sources import read

FOLDER = Path(__file__).parent.parent / "src/kmeld/demos/data"
# The names that R users know from the rattle package.
WINE_COLUMNS = [
    *("Alcohol", "Malic", "Ash", "Alcalinity", "Magnesium", "Phenols", "Flavanoids"),
    *("Nonflavanoids", "Proanthocyanins", "Color", "Hue", "Dilution", "Proline"),
]


def vega_table(file: str) -> pl.DataFrame:
    return pl.read_csv(read("vega-datasets", f"data/{file}"), null_values="NA")


def build_airports() -> None:
    """A line for each airport: its name, then the states that it has flights to."""
    airports = vega_table("airports.csv")
    # The source gives no city or state for these.
    places = {
        "CLD": ("Carlsbad", "CA"),
        "HHH": ("Hilton Head", "SC"),
        "MQT": ("Marquette", "MI"),
        "SCE": ("State College", "PA"),
    }
    places |= {
        code: (city, state)
        for code, city, state in airports.select("iata", "city", "state").drop_nulls().rows()
    }
    routes = vega_table("flights-airport.csv").group_by("origin").agg("destination")
    lines = []
    for origin, destinations in routes.rows():
        states = sorted({places[destination][1] for destination in destinations})
        lines.append(",".join([f"{places[origin][0].replace(',', '')} ({origin})", *states]))
    (FOLDER / "airports.txt").write_text("\n".join(sorted(lines)) + "\n", "utf-8")


def build_countries() -> None:
    table = vega_table("gapminder-health-income.csv").rename({"health": "life_expectancy"})
    table.with_columns(pl.col("region").str.replace_all("_", " ").str.to_titlecase()).write_csv(
        FOLDER / "countries.csv"
    )


def build_wine() -> None:
    wine = load_wine()
    rows = [["Type", *WINE_COLUMNS]]
    for kind, measures in zip(wine.target, wine.data, strict=True):
        rows.append([str(kind + 1), *(f"{value:.7g}" for value in measures)])
    (FOLDER / "wine.csv").write_text("".join(",".join(row) + "\n" for row in rows), "utf-8")


if __name__ == "__main__":
    build_airports()
    build_countries()
    build_wine()
