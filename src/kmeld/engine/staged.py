"""A run whose two half-steps can each be replaced."""

import numpy as np

from kmeld.engine.lloyd import Advance, Stop
from kmeld.engine.run import Run
from kmeld.kernels import steps


class StagedRun(Run):
    """Takes one step at a time from Python. Hartigan's moves and `try_starts` do not apply."""

    def advance(self, stop: Stop) -> Advance:
        watches_gain = stop.min_gain >= 0 and self.labels[0] >= 0
        cost, before = self.cost() if watches_gain else np.inf, self.centers.copy()
        moved = self._relabel()
        self._recenter()
        moves = np.subtract(self.centers, before, out=before)
        shift = np.einsum("ij,ij->", moves, moves)
        stalled = shift <= stop.min_shift or (
            watches_gain and cost - self.cost() <= self.rows.metric_cost(stop.min_gain)
        )
        return Advance(1, moved, bool(shift == 0 and not moves.any()), bool(stalled))

    def _relabel(self) -> int:
        """Assign the rows and leave no cluster empty. Returns how many moved."""
        return int(self.perform(steps.SPACE, until=steps.REFILL + 1)["moved"])

    def _recenter(self) -> None:
        """Recompute the centres whose rows have changed."""
        self.perform(steps.RECENTER)
