"""Each part's latest figures and verdicts, kept as JSON in the cache."""

import json
from collections.abc import Sequence
from dataclasses import asdict, dataclass, field

from benchmarks import cache, machine
from benchmarks.jobs import Figure, Verdict


@dataclass
class Results:
    name: str  # the part's, with "-avx2" where contenders were held to AVX2
    figures: dict[str, dict[str, Figure]] = field(default_factory=dict)  # by job, then contender
    verdicts: dict[str, list[Verdict]] = field(default_factory=dict)  # by job
    overall: list[Verdict] = field(default_factory=list)
    host: str = field(default_factory=machine.describe)

    @property
    def table(self) -> list[Verdict]:
        return [verdict for job in self.verdicts.values() for verdict in job] + self.overall

    def keep_only(self, jobs: Sequence[str]) -> None:
        """Follow the part's present list of jobs, and its order."""
        self.figures = {job: self.figures.get(job, {}) for job in jobs}
        self.verdicts = {job: self.verdicts.get(job, []) for job in jobs}

    def save(self) -> None:
        text = json.dumps(asdict(self), indent=1)
        cache.store(f"results/{self.name}.json", lambda path: path.write_text(text))


def load(name: str) -> Results:
    """The saved results, unless another machine made them."""
    path = cache.FOLDER / "results" / f"{name}.json"
    saved = json.loads(path.read_text()) if path.exists() else {}
    if saved.get("host") != machine.describe():
        return Results(name)
    return Results(
        name,
        {
            job: {contender: Figure(**figure) for contender, figure in figures.items()}
            for job, figures in saved["figures"].items()
        },
        {job: [Verdict(**row) for row in rows] for job, rows in saved["verdicts"].items()},
        [Verdict(**row) for row in saved["overall"]],
    )
