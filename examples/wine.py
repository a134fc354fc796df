"""The wine study: python examples/wine.py [OUT]

178 Italian wines of three grapes, with 13 chemical measures (UCI Wine; Forina et al.).
"""

import sys
from importlib.resources import files
from pathlib import Path

import kmeld

out = Path(sys.argv[1] if len(sys.argv) > 1 else "wine-study")
wines = files("kmeld.demos") / "data" / "wine.csv"

result = kmeld.cluster(wines, truth="Type")
print(result)
print(result.k_scores.head(5))
print(*result.descriptions, sep="\n")
print(result.crosstab())

unscaled = kmeld.cluster(wines, k=3, truth="Type", scale="none")
for name, each in (("Standardised", result), ("Unscaled", unscaled)):
    truth = each.summary()["truth"]
    print(f"{name}: {truth['matched']} of 178 match their grape, ARI {truth['ari']:.2f}")

result.report(out / "report.html")
result.save(out / "model.json")
result.charts.elbow().save(out / "wine-elbow.png")
result.charts.projection().save(out / "wine-projection.png")
result.charts.profile().save(out / "wine-profile.png")
