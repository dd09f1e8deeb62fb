import dataclasses

import pytest

from made_up import advice, made_up
from pgdyno.advice.advising import is_meant, the_only
from pgdyno.advice.safety import suspect_probe
from pgdyno.advice.verdicts import advise
from pgdyno.errors import BadInput
from pgdyno.model.conditions import conditions_of
from pgdyno.model.records import SEARCH, Caveat, Goal


def between(key, *values):
    return [{key: value} for value in values]


def risks(row):
    return [reason.rpartition("risk: ")[2][:-1] for reason in row.excluded]


def test_verdicts():
    assert advice(made_up([100, 110])).verdict == "change"
    assert advice(made_up([100, 101, 60])).verdict == "keep"
    assert advice(made_up([100])).verdict == "inconclusive"
    for unsure in (advice(made_up([100, 150], repeats=1)), advice(made_up([100, 108], noise=0.1, repeats=3))):
        assert (unsure.verdict, unsure.chosen.choices) == ("inconclusive", {"settings.x": 0})
        assert f"About {unsure.more_repeats} more repeats" in unsure.summary


def test_a_lower_latency_is_a_gain():
    lower = advice(made_up([100, 50, 200], metric="p99_ms"), objective="p99_ms")
    assert (lower.chosen.choices, lower.chosen.rank) == ({"settings.x": 1}, pytest.approx(50, abs=1))


@pytest.mark.parametrize(("both", "noise", "b"), [(121, 0.002, 0), (126, 0.05, 0), (140, 0.01, 1)])
def test_among_equals_the_fewest_changes_win(both, noise, b):
    grid = [{"settings.a": a, "settings.b": b} for a in (0, 1) for b in (0, 1)]
    chosen = advice(made_up([100, 100, 120, both], noise, factors=grid)).chosen
    assert chosen.choices == {"settings.a": 1, "settings.b": b}


def test_a_variant_counts_the_changes_behind_its_name():
    setups = [{"settings": {name: {"asked": "1"} for name in names}} for names in ("", "abc", "a")]
    chosen = advice(made_up([100, 121, 120], factors=between("variant", "base", "many", "few"), setups=setups)).chosen
    assert (chosen.choices, chosen.changes) == ({"variant": "few"}, {"settings.a": "1"})


def test_the_cost_of_a_gain_is_said():
    found = advice(made_up([100, 120], also=[{"p99_ms": 10, "mean_ms": 2}, {"p99_ms": 15, "mean_ms": 1}]))
    assert {each.metric.name: each.verdict == "regression" for each in found.costs} == {
        "p99_ms": True,
        "mean_ms": False,
    }
    assert "99th percentile latency is 50.0% higher (15 ms against 10 ms)" in found.summary


def test_a_searchs_trials_are_no_evidence():
    lucky = [dataclasses.replace(trial, stage=SEARCH) for trial in made_up([100, 500])]
    assert advice(lucky + made_up([100, 100])).verdict == "keep"


def volume(**facts):
    disk = {"kind": "scratch", "name": "disk", "filesystem": "ext4", "serial": "1", "mount_options": []}
    return {"storage": {"data": disk | {"write_cache": {"device": "off"}} | facts}}


def crash(kind, lost):
    return {"crash": {"kind": kind, "lost_commits": lost, "consistent": True, "proves": ""}}


CACHE_ON = {"write_cache": {"device": "on"}}
JIT = {"asked": "off", "setting": "off", "default": "on", "category": "Developer Options"}


@pytest.mark.parametrize(
    ("setup", "expected"),
    [
        ({"settings": {"fsync": {"asked": "of"}}}, ["fsync"]),
        ({"settings": {"jit_expressions": JIT}}, ["developer_options"]),
        (volume(mount_options=["nobarrier"]), []),
        (volume(mount_options=["nobarrier"], **CACHE_ON), ["barriers", "write_cache"]),
        (volume(mount_options=["nobarrier"], battery=True, **CACHE_ON), []),
        (volume(**CACHE_ON) | crash("filesystem_shutdown", 0), ["write_cache"]),
        (volume(**CACHE_ON) | crash("power_cut", 0), []),
        (crash("power_cut", 1), ["lost_commits"]),
        ({"risks": ["suspect_probe"]}, ["suspect_probe"]),
    ],
)
def test_a_risk_wins_only_when_accepted_by_name(setup, expected):
    trials = made_up([100, 200], setups=[volume(), setup])
    assert risks(advice(trials).rows[1]) == expected
    assert advice(trials, accept_risks=expected).verdict == "change"


@pytest.mark.parametrize(
    ("key", "safe", "risky", "risk"),
    [
        *(
            ("settings.fsync", "on", word, "fsync")
            for word in ("off", "OFF", "of", "FALSE", "f", "No", "n", 0, "'off'")
        ),
        ("settings.synchronous_commit", "local", "false", "synchronous_commit"),
        ("settings.full_page_writes", 1, 0.0, "full_page_writes"),
        ("settings.wal_level", "replica", "Minimal", "wal_level"),
        ("settings.track_counts", "on", "off", "autovacuum"),
        ("settings.debug_io_direct", "", "wal", "developer_options"),
        ("storage.mount_options", "noatime", "noatime, barrier=0", "barriers"),
        ("storage.write_cache", "off", "on", "write_cache"),
        ("storage.wal_write_cache", "FALSE", "TRUE", "write_cache"),
    ],
)
def test_an_import_is_judged_by_its_labels_in_any_spelling(key, safe, risky, risk):
    found = advice(made_up([100, 200], factors=between(key, safe, risky)))
    assert (found.verdict, found.alarms, risks(found.rows[1])[0]) == ("keep", [], risk)


def test_a_lost_commit_in_a_table_is_a_risk():
    assert risks(advice(made_up([100, 200], also=[{"lost_commits": 0}, {"lost_commits": 1}])).rows[1]) == [
        "lost_commits"
    ]


def test_only_the_newest_probe_of_the_same_stack_on_the_same_host_counts():
    (trial,) = made_up([100], repeats=1, setups=[volume()], host="db1")

    def probe(verdict, host="db1", **facts):
        return {"host": host, "verdict": verdict, "storage": volume(**facts)["storage"]["data"]}

    assert suspect_probe(trial, [probe("honoured"), probe("suspect")])
    assert not suspect_probe(trial, [probe("suspect"), probe("honoured")])
    assert not suspect_probe(
        trial, [probe("suspect", "db2"), probe("suspect", serial="2"), probe("suspect", **CACHE_ON)]
    )


def test_an_unsafe_baseline_is_said_first_and_gives_way_to_a_slower_safe_choice():
    found = advice(made_up([200, 100], factors=between("settings.fsync", "off", "on")))
    assert found.summary.startswith("The baseline itself is unsafe: fsync is off")
    assert (found.verdict, found.chosen.choices) == ("change", {"settings.fsync": "on"})
    assert found.chosen.rank == pytest.approx(-50, abs=1)


def test_on_stock_the_best_that_needs_no_patch_wins():
    grid = [{"settings.wal_write_chunk_size": size, "settings.x": x} for size in (8192, 4096) for x in (0, 1)]
    trials = made_up([100, 110, 150, 160], factors=grid)
    assert advice(trials, stock_only=True).chosen.choices == {"settings.x": 1}


@pytest.mark.parametrize(
    "spoil",
    [
        {"state": "failed", "error": "the server did not start"},
        {"warnings": [Caveat("aborted", "clients aborted")]},
        {"metrics": {"tps": 200, "transactions": 1000, "failed": 100}},
        {"metrics": {"tps": 200, "skipped": 100}},
    ],
)
def test_failures_count_against_a_configuration(spoil):
    *trials, last = made_up([100, 200], also=[{"transactions": 1000}] * 2)
    found = advice([*trials, dataclasses.replace(last, **spoil)])
    assert (found.verdict, len(found.rows[1].excluded)) == ("keep", 1)


@pytest.mark.parametrize(("seen", "verdict"), [((3, 2), "change"), ((3, 1), "inconclusive"), ((0, 3), "inconclusive")])
def test_a_checkpoint_setting_takes_two_checkpoints_a_trial(seen, verdict):
    counts = between("checkpoints", *seen)
    assert (
        advice(made_up([100, 150], factors=between("settings.max_wal_size", "1GB", "8GB"), also=counts)).verdict
        == verdict
    )
    assert advice(made_up([100, 150], also=counts)).verdict == "change"


@pytest.mark.parametrize(
    ("rates", "verdict"), [((250, 250), "change"), ((250, 200), "keep"), ((200, 200), "inconclusive")]
)
def test_no_latency_is_advised_from_a_rate_that_was_not_kept(rates, verdict):
    factors = [{"workload.rate": 250, "settings.x": x} for x in (0, 1)]
    trials = made_up([100, 50], metric="p99_ms", factors=factors, also=between("tps", *rates))
    assert advice(trials, objective="p99_ms").verdict == verdict


def test_a_limit_must_be_measured_and_kept_by_the_next_trial():
    trials = made_up([100, 200])
    mean = advice(trials).chosen.mean
    unmeasured = advice(trials, limits={"p99_ms": {"max": 50}})
    assert (unmeasured.verdict, "cannot be checked" in unmeasured.rows[1].excluded[0]) == ("inconclusive", True)
    assert "under the limit" in advice(trials, limits={"tps": {"min": 0.97 * mean}}).rows[1].excluded[0]
    kept = advice(trials, limits={"tps": {"min": 0.5 * mean}})
    assert (kept.verdict, "write rate that were measured" in kept.notes[0]) == ("change", True)


def test_a_baseline_that_breaks_a_limit_is_not_kept():
    trials = made_up([100, 80, 90], also=between("recovery_s", 100, 20, 30))
    assert advice(trials, limits={"recovery_s": {"max": 60}}).chosen.choices == {"settings.x": 2}
    assert advice(trials, limits={"recovery_s": {"max": 10}}).verdict == "inconclusive"


def test_conditions_are_never_compared_with_each_other():
    def under(clients, device):
        factors = [{"workload.clients": clients, "storage.device": device, "settings.x": x} for x in (0, 1)]
        return made_up([100 * clients, 100 * clients], factors=factors, stand_in=device)

    each = [advise(one, Goal()) for one in conditions_of(under(1, "loop") + under(8, "loop") + under(8, "emulated"))]
    assert [one.verdict for one in each] == ["keep"] * 3
    picked = the_only([one for one in each if is_meant(one.condition.given, ["workload.clients=8", "device=Loop"])])
    assert picked.condition.given == {"workload.clients": 8, "storage.device": "loop"}
    with pytest.raises(BadInput, match="pick one"):
        the_only([one for one in each if is_meant(one.condition.given, ["clients=8"])])
