"""Textbook k-means in float64, slow and obvious. Every fast path must equal it."""

import numpy as np


def prepared(rows, metric):
    rows = np.asarray(rows.toarray() if hasattr(rows, "toarray") else rows, dtype=np.float64)
    if metric == "pearson":
        rows = rows - rows.mean(axis=1, keepdims=True)
    if metric in ("cosine", "pearson"):
        rows = rows / np.linalg.norm(rows, axis=1, keepdims=True)
    return rows


def costs(rows, centers, metric="euclidean"):
    gaps = prepared(rows, metric)[:, None] - prepared(centers, metric)[None]
    if metric == "manhattan":
        return np.abs(gaps).sum(axis=2)
    return (gaps**2).sum(axis=2) / (1 if metric == "euclidean" else 2)


def center(rows, weights, metric):
    mean = (rows * weights[:, None]).sum(axis=0) / weights.sum()
    return prepared([mean], metric)[0]


def refill(rows, labels, own_costs, k):
    """An empty cluster takes the farthest row, with its copies, from a cluster that has others."""
    for empty in range(k):
        while not (labels == empty).any() and own_costs.max() > 0:
            farthest = own_costs.argmax()
            copies = (rows == rows[farthest]).all(axis=1)
            own_costs[copies] = 0
            if copies.sum() < (labels == labels[farthest]).sum():
                labels[copies] = empty


def lloyd(rows, start, weights=None, metric="euclidean", max_iter=1000):
    """Labels, centres, cost and steps."""
    rows, centers = prepared(rows, metric), prepared(start, metric).copy()
    weights = np.ones(len(rows)) if weights is None else np.asarray(weights, dtype=np.float64)
    counted, counted_weights, steps = rows[weights > 0], weights[weights > 0], 0
    while steps < max_iter:
        steps += 1
        table = costs(counted, centers, metric)
        labels, before = table.argmin(axis=1), centers.copy()
        refill(counted, labels, table.min(axis=1), len(centers))
        for cluster in np.unique(labels):
            members = labels == cluster
            centers[cluster] = center(counted[members], counted_weights[members], metric)
        if (centers == before).all():
            break
    table = costs(rows, centers, metric)
    return table.argmin(axis=1), centers, (table.min(axis=1) * weights).sum(), steps
