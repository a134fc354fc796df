"""Draw the picture that the README opens with: python -m tools.draw_plants DIR"""

import sys
from pathlib import Path

import kmeld

if __name__ == "__main__":
    folder = Path(sys.argv[1])
    result = kmeld.cluster(
        folder / "plants.data", k=6, names=folder / "stateabbr.txt", swap="ab,al"
    )
    result.charts.maps().save("docs/images/plants-maps.png", scale_factor=1.6)
