"""What the readers of other tools' results give back."""

from dataclasses import dataclass, field

from pgdyno.inputs.source import Source
from pgdyno.model.factors import Factors
from pgdyno.model.records import COMPARE, Caveat, Json, TrialState
from pgdyno.model.setups import Details, Setup

UNKNOWN_RATE = "limited"


@dataclass
class Run:
    """One measurement, which becomes a trial. What its file does not state is absent.

    `key` is the same wherever the run is found. `workload` has the matrix's key names, and `stated` is the run as
    `import --dry-run` lists it. `captions` has what followed each of the user's markers above the run.
    """

    key: str
    source: Source
    metrics: dict[str, float]
    workload: Factors = field(default_factory=dict)
    warnings: list[Caveat] = field(default_factory=list)
    stated: Json = field(default_factory=dict)
    details: Details = field(default_factory=lambda: Details())
    setup: Setup = field(default_factory=lambda: Setup())
    factors: Factors = field(default_factory=dict)
    captions: dict[str, str] = field(default_factory=dict)
    repeat: int | None = None
    host: str | None = None
    host_kind: str | None = None
    stand_in: str | None = None
    stage: str = COMPARE
    state: TrialState = "done"
    error: str | None = None
    started: float | None = None
    finished: float | None = None

    @property
    def aborted(self) -> bool:
        return any(warning.code == "aborted" for warning in self.warnings)


@dataclass
class Findings:
    """What a file or a set of files held. `facts` go into `import --dry-run`'s document."""

    runs: list[Run] = field(default_factory=list)
    facts: Json = field(default_factory=dict)
    warnings: list[str] = field(default_factory=list)
    unreadable: int = 0


def known(values: Json) -> Json:
    return {key: value for key, value in values.items() if value is not None}


def losses(metrics: dict[str, float]) -> list[Caveat]:
    """Warnings for the transactions that did not finish."""
    failed, skipped = metrics.get("failed"), metrics.get("skipped")
    caveats = []
    if failed:
        share = f" ({failed / (failed + metrics['transactions']):.1%})" if "transactions" in metrics else ""
        caveats.append(Caveat("failed", f"{failed:,.0f} transactions{share} failed"))
    if skipped:
        caveats.append(Caveat("rate_not_kept", f"the rate was not kept: {skipped:,.0f} late transactions were skipped"))
    return caveats
