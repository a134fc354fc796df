"""The answer in plain words, the same in the terminal, a notebook and the report."""

from kmeld.analysis.descriptions import percent
from kmeld.analysis.result import Analysis
from kmeld.analysis.samples import row_width
from kmeld.analysis.structure import each_is_apart
from kmeld.analysis.sweeps import Sweep
from kmeld.tables.wording import counted

STABLE = 0.9
SHORT_TEXT = 40  # distinct terms in a document
_FEATURE_NOUNS = {"table": "column", "baskets": "item", "text": "term", "embeddings": "dimension"}


def headline(result: Analysis) -> str:
    return f"{counted(result.k, 'cluster')} in {result.clustering.dataset.name}"


def row_noun(result: Analysis) -> str:
    return "document" if result.clustering.dataset.kind == "text" else "row"


def extent(result: Analysis) -> str:
    clustering, data = result.clustering, result.clustering.dataset
    width = len(data.used if data.kind == "table" else data.features)
    text = (
        f"{counted(data.n_used, row_noun(result))} compared on "
        f"{counted(width, _FEATURE_NOUNS[data.kind])}"
    )
    if clustering.unassigned:
        text += f" ({clustering.unassigned:,} more had nothing to cluster on)"
    # Documents differ in most of their words, so the share would be tiny for the best of topics.
    if clustering.total_ss > 0 and result.k > 1 and data.kind != "text":
        explained = percent(clustering.between_ss / clustering.total_ss)
        return f"{text}. The clusters account for {explained} of the variation."
    return f"{text}."


def structure(result: Analysis) -> str:
    if result.k == 1:
        return ""
    if result.structure == "separate":
        if result.clustering.within_ss > 0 and not each_is_apart(result.dips):
            return "They are separate groups on the whole, though some neighbours touch."
        return "They are separate groups: the data thins out between them."
    return "They shade into one another: useful slices of a continuum, not separate groups."


def choice(result: Analysis) -> str:
    """Which k the data suggests, and how surely."""
    sweep = result.sweep
    if not result.k_was_chosen and sweep.pick != result.k:
        return f"k = {result.k} was given; left to choose, kmeld takes {sweep.pick}."
    if sweep.runner_up is None:
        return _no_choice(result)
    return ("" if result.k_was_chosen else f"k = {result.k} was given, and kmeld agrees. ") + (
        _by_stability(sweep) if sweep.by_stability else _by_elbow(sweep, result.structure)
    )


def _by_elbow(sweep: Sweep, structure: str) -> str:
    pick, other = sweep.pick, sweep.runner_up
    if structure == "continuum" and sweep.ranking.is_clear:
        return f"k = {pick} is the most natural cut, but others serve too, such as {other}."
    if structure == "continuum":
        return f"No k stands out: {pick} is a fair cut, and so are others, such as {other}."
    if sweep.ranking.is_clear:
        return f"k = {pick} is clearly the best choice; the runner-up is {other}."
    return f"k = {pick} is the best choice, but not by much; {other} is also worth a look."


def _by_stability(sweep: Sweep) -> str:
    stability, other = sweep.ranking.merits[sweep.pick], sweep.runner_up
    found = f"{sweep.pick} topics recur in resamples (stability {stability:.2f} of 1)"
    if row_width(sweep.matrix) < SHORT_TEXT:
        return f"No k stands out in texts this short: {found}, but try one more and one fewer."
    if stability < STABLE:
        return f"No k stands out: {found}, and {other} may serve as well."
    return f"{found}, and more do not. That is a guide; {other} is also worth a look."


def _no_choice(result: Analysis) -> str:
    settings, data = result.clustering.settings, result.clustering.dataset
    if settings.size_max and (result.k - 1) * settings.size_max < data.n_used and result.k > 1:
        return f"k = {result.k} is the fewest clusters that the limit on size allows."
    if settings.size_min and (result.k + 1) * settings.size_min > data.n_used:
        return f"k = {result.k} is the most clusters that the limit on size allows."
    return f"The data leaves no choice but k = {result.k}."


def truth(result: Analysis) -> str:
    if result.truth is None:
        return ""
    column, counts = result.truth.column, result.truth.counts
    if not result.truth.classes:
        return f"No clustered row has a value in {column}."
    scores = result.truth.summary()
    return (
        f"The clusters agree with {column} for {scores['matched']:,} of {counts.sum():,.0f} "
        f"{row_noun(result)}s (ARI {scores['ari']:z.2f}, NMI {scores['nmi']:.2f})."
    )
