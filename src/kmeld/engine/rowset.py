"""Rows as a metric sees them, and their float32 image on the screen."""

from __future__ import annotations

import math
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any, NoReturn, TypeVar

import numpy as np

from kmeld.arrays import LARGEST_VALUE, BoolArray, Float32Array, Float64Array, Int64Array, Matrix
from kmeld.engine.intake import (
    NO_SINGLES,
    dense_rows,
    frozen,
    plain_frame,
    refuse_values,
    sparse_rows,
    wrap_sparse,
)
from kmeld.engine.settings import MetricName
from kmeld.engine.threads import STREAMING, over_spans
from kmeld.kernels.prepare import draw_rows
from kmeld.kernels.rows import COARSE, FINE, DenseRows, Frame, Rows, SparseRows, words_in
from kmeld.kernels.sketches import NOTES, sketch_rows
from kmeld.kernels.vectors import DOUBLE_LANES

Cost = TypeVar("Cost", float, Float64Array)
_FRAME_SAMPLE = 63
_FEW_VALUES = 2**15
"""An image of fewer takes less time to make than to find needless."""


@dataclass(frozen=True)
class RowSet:
    matrix: Matrix  # what `rows` reads, which for dense rows may hold others too
    rows: Rows
    metric: MetricName
    n_threads: int | None

    @staticmethod
    def of(matrix: Matrix, metric: MetricName, n_threads: int | None = None) -> RowSet:
        """Rows that can be measured exactly. `drawn` puts them on the screen."""
        if hasattr(matrix, "tocsr"):
            return RowSet(*sparse_rows(matrix, metric), metric, n_threads)
        return RowSet(*dense_rows(np.asarray(matrix), metric, n_threads), metric, n_threads)

    def __len__(self) -> int:
        return self.rows.n_rows

    @property
    def width(self) -> int:
        return self.rows.frame.origin.size

    @property
    def is_sparse(self) -> bool:
        return isinstance(self.rows, SparseRows)

    @property
    def is_spherical(self) -> bool:
        return self.metric in ("cosine", "pearson")

    @property
    def depth(self) -> float:
        """The work of comparing a row with a centre, counted in dense columns."""
        if isinstance(self.rows, SparseRows):
            return 6 * self.rows.values.size / max(1, len(self))
        return words_in(self.rows.frame)

    @property
    def pass_work(self) -> float:
        return len(self) * (self.depth + 8) * STREAMING

    @cached_property
    def weights(self) -> Float64Array:
        return self.rows.weights if self.rows.weights.size else np.ones(len(self))

    @cached_property
    def sketches(self) -> Float32Array:
        """Of drawn dense rows, for the 8-bit screen."""
        out = np.zeros((len(self), -(-self.width // 4) + NOTES), np.float32)

        def sketch_span(first: int, last: int) -> None:
            sketch_rows(self.rows, out, np.zeros(self.width + DOUBLE_LANES), first, last)

        over_spans(sketch_span, len(self), 2 * self.pass_work, self.n_threads)
        return out

    def blank(self) -> BoolArray | None:
        """The rows that have no direction, where the metric needs one and there are any."""
        if not self.is_spherical:
            return None
        if isinstance(self.rows, SparseRows):
            blank = np.diff(self.rows.starts) == 0
        else:
            blank = self.rows.affine[self._sources(slice(None)), 1] == 0
        return blank if blank.any() else None

    def points(self, which: Any) -> Float64Array:
        """Some rows as dense float64 points, fit to be centres."""
        if isinstance(self.rows, SparseRows):
            return self.as_centers(self.matrix[which].toarray())
        sources = self._sources(which)
        points: Float64Array = self.matrix[sources].astype(np.float64)
        if self.is_spherical:
            points = (points - self.rows.affine[sources, :1]) * self.rows.affine[sources, 1:]
        return points

    def as_centers(self, points: Any) -> Float64Array:
        """A float64 copy of any points, brought to the metric's sphere if it has one."""
        centers: Float64Array = np.array(points, dtype=np.float64, order="C")
        if self.is_spherical:
            return RowSet.of(centers, self.metric, 1).points(slice(None))
        return centers

    def take(self, which: Int64Array, weights: Float64Array) -> RowSet:
        """Some of the rows, with new weights, not yet drawn."""
        if isinstance(self.rows, SparseRows):
            matrix = self.matrix[which]
            rows = wrap_sparse(matrix, self.rows.excess[which], self.metric)
            return RowSet(matrix, rows, self.metric, self.n_threads).weighted(weights)
        dense = self.rows._replace(source=self._sources(which), weights=weights, n_rows=len(which))
        return self.with_rows(dense)

    def with_rows(self, rows: Rows) -> RowSet:
        return RowSet(self.matrix, rows, self.metric, self.n_threads)

    def weighted(self, weights: Float64Array) -> RowSet:
        return self.with_rows(self.rows._replace(weights=weights))

    def drawn(self, kind: int | None = None) -> RowSet:
        """The rows with their image. This is where values that are not finite are found.

        The kind of screen is by default that of the rows that these were taken from.
        """
        kind = self.rows.frame.kind if kind is None else kind
        rows, step = self.rows, max(1, len(self) // min(max(7, len(self) // 128), _FRAME_SAMPLE))
        if isinstance(rows, SparseRows):
            sample = rows.values[:: max(1, rows.values.size // 255), None]
        else:
            sample = self.points(slice(step // 2, None, step))
        frame = self.frame_for(sample, kind)
        if self._is_own_screen(frame, sample):
            frame = frame._replace(origin=rows.frame.origin, scale=1.0)
            lengths, target = np.empty(len(self), np.float32), NO_SINGLES
            rows = rows._replace(screen=frozen(self.matrix), lengths=lengths, frame=frame)
        else:
            rows, target = self.blank_screen(frame, len(self))
        work = self.pass_work
        if not all(over_spans(partial(draw_rows, rows, target), len(self), work, self.n_threads)):
            self.refuse_values()
        return self.with_rows(rows)

    def blank_screen(self, frame: Frame, n_rows: int) -> tuple[Rows, Float32Array]:
        """The rows with room for the image of so many, and that room, flat, to be drawn on."""
        lengths = np.empty(n_rows, np.float32)
        if isinstance(self.rows, SparseRows):
            flat = np.empty(self.rows.values.size, np.float32)
            return self.rows._replace(screen=flat, lengths=lengths, frame=frame), flat
        image = np.empty((n_rows, words_in(frame)), np.float32)
        rows = self.rows._replace(screen=frozen(image), lengths=lengths, frame=frame)
        return rows, image.reshape(-1)

    def frame_for(self, sample: Float64Array, kind: int = FINE) -> Frame:
        """A frame in which rows like these are near zero and of size 1, whatever their outliers."""
        frame, middle = self.rows.frame, len(sample) // 2
        if not self.is_sparse:
            frame = plain_frame(self.width, self.metric, kind, self.width)
        if not sample.size:
            return frame
        if not np.abs(sample).max() < LARGEST_VALUE:
            self.refuse_values()
        origin = frame.origin if self.is_sparse else np.sort(sample, axis=0)[middle]
        sizes = np.abs(sample if self.is_sparse else sample - origin).max(axis=1)
        sizes.sort()
        exponent = math.frexp(sizes[middle] or sizes[-1] or 1.0)[1]
        return frame._replace(origin=origin, scale=2.0 ** -max(exponent, -400))

    def metric_cost(self, cost: Cost) -> Cost:
        """A kernel's cost as the metric counts it: between unit rows it is 2 - 2 cos."""
        return cost / 2 if self.is_spherical else cost

    def refuse_values(self) -> NoReturn:
        refuse_values(self.matrix)

    def _sources(self, which: Any) -> Any:
        assert isinstance(self.rows, DenseRows)
        return self.rows.source[which] if self.rows.source.size else which

    def _is_own_screen(self, frame: Frame, sample: Float64Array) -> bool:
        """Whether float32 input is near enough to its image to save making one."""
        rows = self.rows
        if not isinstance(rows, DenseRows) or rows.double.size or rows.source.size:
            return False
        if rows.single.size < _FEW_VALUES:
            return False
        if self.is_spherical or frame.kind == COARSE or not 2.0**-20 < frame.scale < 2.0**20:
            return False
        spread = np.sort(np.square(sample - frame.origin).sum(axis=1))[len(sample) // 2]
        return bool(np.square(frame.origin).sum() < (1000 if frame.kind == FINE else 2) * spread)
