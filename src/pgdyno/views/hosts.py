"""What is known of each host: its facts, its probes and its crash tests."""

from typing import TypedDict

from pgdyno.model.factors import Factors
from pgdyno.model.records import Trial
from pgdyno.model.volumes import Probe
from pgdyno.results import durability
from pgdyno.results.probes import stored_probes
from pgdyno.store.catalogue import SeenHost
from pgdyno.store.store import Store
from pgdyno_agent.formats.bundle import CrashKind

MOST_CRASH_TESTS = 20


class CrashTest(TypedDict):
    trial: int
    factors: Factors
    stand_in: str | None
    survived: bool
    kind: CrashKind
    lost_commits: int
    recovery_s: float | None
    proves: str


class KnownHost(SeenHost):
    """Probes and crash tests come newest first."""

    probes: list[Probe]
    crash_tests: list[CrashTest]


class Hosts(TypedDict):
    hosts: list[KnownHost]


def known_hosts(store: Store) -> list[KnownHost]:
    seen, probes = {host["name"]: host for host in store.catalogue.hosts()}, stored_probes(store)[::-1]
    return [
        {
            **seen.get(name, SeenHost(name=name, kind=None, facts={}, experiments=0, last_experiment=None)),
            "probes": [probe for probe in probes if probe["host"] == name],
            "crash_tests": [
                _crash_test(store.trials.get(n)) for n in store.catalogue.newest_crash_tests(name, MOST_CRASH_TESTS)
            ],
        }
        for name in sorted({*seen, *(probe["host"] for probe in probes)})
    ]


def _crash_test(trial: Trial) -> CrashTest:
    crash = trial.setup["crash"]
    assert crash
    return {
        "trial": trial.id,
        "factors": trial.factors,
        "stand_in": trial.stand_in,
        "survived": durability.survived(crash),
        "kind": crash["kind"],
        "lost_commits": crash["lost_commits"],
        "recovery_s": crash.get("recovery_s"),
        "proves": crash["proves"],
    }
