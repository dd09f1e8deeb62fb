"""The patched pgbench logs histograms, and they give what its lines would."""

from collections import Counter

from hypothesis import given
from hypothesis import strategies as st

from pgdyno.store.store import Store
from pgdyno_agent.formats.pgbench_log import TransactionLog

TRANSACTIONS = st.lists(st.tuples(st.integers(0, 29), st.integers(0, 1), st.integers(0, 10**7)), max_size=200)


@given(TRANSACTIONS)
def test_histograms_and_lines_agree(transactions):
    lines, counted = [], {}
    for tenth, script, latency in sorted(transactions):
        moment = f"{1_750_000_000 + tenth // 10} {tenth % 10 * 100_000}"
        lines.append(f"0 1 {latency} {script} {moment}\n")
        counted.setdefault(f"histogram {script} {moment}", Counter())[latency] += 1
    histograms = [f"{head} {' '.join(f'{each}:{n}' for each, n in own.items())}\n" for head, own in counted.items()]
    found = []
    for form in (lines, histograms):
        log = TransactionLog(1_750_000_001_000_000, scripts={0: TransactionLog(0), 1: TransactionLog(0)})
        log.read(log.without_histograms(line.encode() for line in [*form, "0 2 failed 1 1750000002 999999\n"]))
        found.append((log.to_json(), log.by_script("ab")))
    assert found[0] == found[1]


def test_they_are_used_only_if_every_engine_has_them_and_the_series_has_the_worst(lab, system_engine):
    script = [{"name": "quick", "sql": "SELECT 1", "weight": 50}, {"name": "slow", "sql": "SELECT pg_sleep(0.03)"}]
    loads = {"timed": {"warmup": "1s", "duration": "2s"}, "counted": {"transactions": 500}}
    for (name, load), engines in zip(loads.items(), (["patched"], ["patched", "system"]), strict=True):
        workload = {"script": script, "scale": 1, "clients": 2, **load}
        lab.run("run", lab.matrix(name=name, workload=workload, vary={"engine": engines}))
    with Store(lab.home) as store:
        trials = [*store.trials.of(1), *store.trials.of(2)]
        assert [trial.setup.get("logged_as") for trial in trials] == ["histograms", None, None]
        for trial in trials:
            series = store.trials.details(trial.id)["series"]
            worst = max(ms or 0 for second, ms in zip(series["second"], series["max_ms"], strict=True) if second >= 0)
            assert worst == trial.metrics["max_ms"] >= trial.metrics["slow.p50_ms"] >= 30
