"""The plants study: python examples/plants.py DATA [OUT]

DATA is a folder with plants.data and stateabbr.txt (UCI Plants; USDA PLANTS Database).
"""

import sys
from pathlib import Path

import kmeld

if len(sys.argv) < 2:
    sys.exit(__doc__)
plants, names = Path(sys.argv[1], "plants.data"), Path(sys.argv[1], "stateabbr.txt")
out = Path(sys.argv[2] if len(sys.argv) > 2 else "plants-study")
out.mkdir(parents=True, exist_ok=True)

as_published = kmeld.cluster(plants, k=6, names=names)
swaps = as_published.summary()["places"]["suspected_swaps"]
print("Suspected swaps:", swaps)
as_published.charts.swap_maps().save(out / "plants-swap.png")

result = kmeld.cluster(plants, k=6, names=names, swap=swaps)
print(result)
print(*result.descriptions, sep="\n")
print(result.summary()["places"])

result.report(out / "report.html")
result.charts.maps().save(out / "plants-maps.png", scale_factor=1.6)
result.charts.geography().save(out / "plants-geography.png")
