"""Trials that could not have seen the effect get no verdict."""

import pytest

from made_up import advice, made_up
from pgdyno.model.records import Caveat

BOUND = [Caveat("client_bound", "client-bound: the load generator's threads had no idle time")]


@pytest.mark.parametrize(
    ("checkpoints", "settings", "verdict"),
    [(0, {}, "inconclusive"), (1, {}, "inconclusive"), (2, {}, "change"), (0, {"full_page_writes": "off"}, "change")],
)
def test_wal_is_judged_over_whole_cycles(checkpoints, settings, verdict):
    also, setups = [{"checkpoints": checkpoints}] * 2, [{"lab_settings": settings}] * 2
    trials = made_up([13000, 4000], metric="wal_bytes_per_txn", also=also, setups=setups)
    found = advice(trials, objective="wal_bytes_per_txn")
    assert (found.verdict, "checkpoint cycle" in found.summary) == (verdict, verdict != "change")


def test_page_images_are_judged_over_whole_cycles_whatever_the_objective():
    factors = [{"settings.wal_compression": value} for value in ("off", "lz4")]
    assert advice(made_up([100, 150], factors=factors, also=[{"checkpoints": 0}] * 2)).verdict == "inconclusive"


@pytest.mark.parametrize(
    ("levels", "verdict"), [([100, 100], "inconclusive"), ([100, 120], "change"), ([100, 80], "keep")]
)
def test_a_tie_at_the_generators_limit_is_no_reason_to_keep(levels, verdict):
    found = advice(made_up(levels, warnings=BOUND))
    assert (found.verdict, "no idle time" in found.finding) == (verdict, verdict == "inconclusive")


def test_a_fixed_rate_cannot_show_throughput():
    assert "own pace set tps" in advice(made_up([500, 500], setups=[{"workload": {"rate": 300.0}}] * 2)).finding


@pytest.mark.parametrize(("drawn", "verdict"), [(0, "inconclusive"), (1, "inconclusive"), (3, "change")])
def test_totals_of_another_mix_are_not_compared(drawn, verdict):
    def scripts(heavy):
        report = {"report.transactions": heavy} | ({"report.mean_ms": 2000} if heavy else {})
        return {"lookup.transactions": 100, "lookup.mean_ms": 10} | report

    found = advice(made_up([10, 30], also=[scripts(3), scripts(drawn)]))
    assert (found.verdict, "it drew report" in found.finding) == (verdict, drawn < 3)


def test_a_replay_far_from_its_log_gives_no_verdict():
    far = [Caveat("far_from_the_log", "30% of the log was not played as it had run")]
    assert {advice(made_up(levels, warnings=far)).verdict for levels in ([100, 150], [100, 100])} == {"inconclusive"}


def test_a_setting_does_not_get_a_versions_gain():
    setups = [{"engine": {"version": version}} for version in ("16.4", "17.2")]
    found = advice(made_up([100, 150], factors=[{"settings.max_wal_size": v} for v in ("1GB", "8GB")], setups=setups))
    assert (found.verdict, "17.2, and the baseline on 16.4" in found.finding) == ("inconclusive", True)
    upgrade = advice(made_up([100, 150], factors=[{"variant": name} for name in "ab"], setups=setups))
    assert (upgrade.verdict, upgrade.notes) == ("change", ["These trials ran on PostgreSQL 16.4 and 17.2."])


@pytest.mark.parametrize(("name", "values"), [("wal_compression", ("off", "lz5")), ("work_mme", ("4MB", "8MB"))])
def test_a_label_that_no_server_can_have_had_is_not_advised(name, values):
    found = advice(made_up([100, 150], factors=[{f"settings.{name}": value} for value in values]))
    assert (found.verdict, "correct its label" in found.finding) == ("inconclusive", True)


def test_part_of_a_load_gives_no_throughput():
    assert advice(made_up([100, 200], warnings=[Caveat("partial", "files are missing")])).verdict == "inconclusive"
