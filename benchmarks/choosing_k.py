"""How often kmeld finds the true k and the right caption: `python -m benchmarks.choosing_k`.

The rules were tuned on other generators. Change the seed to judge a new rule afresh.
"""

import sys
from collections import Counter

import numpy as np

import kmeld

NOISE = {
    "uniform": lambda rng, shape: rng.random(shape),
    "Gaussian": lambda rng, shape: rng.normal(size=shape),
    "log-normal": lambda rng, shape: rng.lognormal(size=shape),
    "ratings": lambda rng, shape: rng.integers(1, 6, shape),
    "uneven ratings": lambda rng, shape: rng.choice(5, shape, p=rng.dirichlet(np.ones(5))) + 1,
    "0/1": lambda rng, shape: (rng.random(shape) < rng.uniform(0.1, 0.5, shape[1])).astype(int),
}


def noise(rng, kind):
    return NOISE[kind](rng, (rng.choice([100, 300, 1000]), rng.choice([2, 4, 8, 16])))


def mixture(rng):
    """Groups of uneven size and shape. Centres fall at random, at least 4 deviations apart."""
    k, d = rng.integers(2, 13), rng.choice([2, 4, 8, 16])
    centers, box = [], rng.uniform(6, 14) * k ** (1 / d) * np.sqrt(2 / d)
    while len(centers) < k:
        center, box = rng.uniform(0, box, d), box * 1.01
        if all(np.linalg.norm(center - other) > 4 for other in centers):
            centers.append(center)
    return [
        center + rng.normal(size=(rng.integers(25, 120), d)) * rng.uniform(0.6, 1.2, d)
        for center in centers
    ]


def families(rng):
    """A mixture whose groups are moved, a few at a time, far from the others."""
    groups = mixture(rng)
    homes = rng.normal(size=(rng.integers(2, 5), groups[0].shape[1])) * rng.uniform(10, 100)
    return [group + rng.choice(homes) for group in groups]


def other_rules(scores, most):
    scores = scores.head(most + 4)
    falls = -np.diff(np.log(scores["within_ss"].to_numpy()))
    ratios = [falls[at] / falls[at + 1 :].max() for at in range(most - 1)]
    return {
        "sharpest elbow alone": 2 + int(np.argmax(ratios)),
        "silhouette": 1 + scores["silhouette"].head(most).arg_max(),
        "Calinski-Harabasz": 1 + scores["calinski_harabasz"].head(most).arg_max(),
    }


def judge(rng, make, trials):
    right = Counter()
    for _ in range(trials):
        groups = make(rng)
        result, k = kmeld.cluster(np.vstack(groups), scale="none"), len(groups)
        picks = other_rules(result.k_scores, max(result.sweep.ranking.merits))
        for rule, pick in {"kmeld": result.k, **picks}.items():
            right[f"true k: {rule}"] += int(pick == k)
        right["captioned separate"] += result.structure == "separate"
        right["called clear"] += result.sweep.ranking.is_clear
        right["called clear, and right"] += int(result.sweep.ranking.is_clear and result.k == k)
    for name, count in right.items():
        print(f"{make.__name__}, {name}: {count} of {trials}")


def main(seed=2025, trials=100):
    rng = np.random.default_rng(seed)
    judge(rng, mixture, trials)
    judge(rng, families, trials)
    for kind in NOISE:
        captions = [kmeld.cluster(noise(rng, kind)).structure for _ in range(trials)]
        print(f"{kind} noise captioned continuum: {captions.count('continuum')} of {trials}")


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
