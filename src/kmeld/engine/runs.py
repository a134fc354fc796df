"""The kind of run that the settings call for."""

from kmeld.arrays import Float64Array
from kmeld.engine.limits import LimitedRun, allowed_sizes
from kmeld.engine.market import Sizes
from kmeld.engine.medians import MedianRun
from kmeld.engine.rowset import RowSet
from kmeld.engine.run import Run
from kmeld.engine.settings import Settings
from kmeld.errors import InputError


class LimitedMedianRun(LimitedRun, MedianRun):
    """Assigns within the limits, and takes medians."""


def new_run(rows: RowSet, start: Float64Array, settings: Settings) -> Run:
    """With size limits, `rows` must be all the rows of the fit, with their repeats."""
    takes_medians, n_rows, k = rows.metric == "manhattan", len(rows), len(start)
    if not settings.limits_sizes:
        return (MedianRun if takes_medians else Run)(rows, start)
    check_limits(n_rows, k, settings)
    least, most = allowed_sizes(settings, n_rows)
    sizes = Sizes(least or int(n_rows >= k), most)
    return (LimitedMedianRun if takes_medians else LimitedRun)(rows, start, sizes)


def check_limits(n_rows: int, k: int, settings: Settings) -> None:
    """Refuse size limits that no k clusters of these rows can meet."""
    least, most, k = int(settings.size_min or 0), int(settings.size_max or 0), int(k)
    if most and least > most:
        raise InputError(f"size_min, {least:,}, is above size_max, {most:,}. Swap or change them.")
    if k * least > n_rows:
        fewer = f", or ask for k of at most {n_rows // least:,}" if least <= n_rows else ""
        raise InputError(
            f"Clusters of at least {least:,} rows need {k:,} x {least:,} = {k * least:,} rows, "
            f"but there are {n_rows:,}. Lower size_min to {n_rows // k:,}{fewer}."
        )
    if most and k * most < n_rows:
        raise InputError(
            f"Clusters of at most {most:,} rows hold {k:,} x {most:,} = {k * most:,} rows, "
            f"but there are {n_rows:,}. Raise size_max to {-(-n_rows // k):,}, "
            f"or ask for k of at least {-(-n_rows // most):,}."
        )
