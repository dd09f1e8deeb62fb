"""What is known of each host: its facts, its probes and its crash tests."""

from pgdyno.model.records import Json, Trial
from pgdyno.results import durability, probes
from pgdyno.store.store import Store

MOST_CRASH_TESTS = 20


def known_hosts(store: Store) -> list[Json]:
    """A host that was only probed has no facts. Probes and crash tests come newest first."""
    hosts: dict[str, Json] = {host["name"]: host | {"probes": []} for host in store.catalogue.hosts()}
    for probe in reversed(probes.stored_probes(store)):
        unseen: Json = {"name": probe["host"], "kind": None, "facts": {}, "experiments": 0, "last_experiment": None}
        hosts.setdefault(probe["host"], unseen | {"probes": []})["probes"].append(probe)
    for name, host in hosts.items():
        tests = store.catalogue.newest_crash_tests(name, MOST_CRASH_TESTS)
        host["crash_tests"] = [_crash_test(store.trials.get(number)) for number in tests]
    return [hosts[name] for name in sorted(hosts)]


def _crash_test(trial: Trial) -> Json:
    crash = trial.setup["crash"]
    return {
        "trial": trial.id,
        "factors": trial.factors,
        "stand_in": trial.stand_in,
        "survived": durability.survived(crash),
        **{key: crash.get(key) for key in ("kind", "lost_commits", "recovery_s", "proves")},
    }
