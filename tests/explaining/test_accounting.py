"""What is named, and what is not, in results with a known truth."""

import random

import pytest

from pgdyno.explaining import stalls
from pgdyno.explaining.amounts import Move, Side
from pgdyno.explaining.findings import Accounting
from pgdyno.explaining.stalls import doing
from pgdyno.explaining.vocabulary import figure
from pgdyno.model.records import Trial
from pgdyno.model.setups import WAIT
from pgdyno_agent.collecting.profile import fold


def side(generator, waits_ms, **counters):
    """At 1,000 transactions a second, a millisecond of each is one second of each second."""

    def noisy(amounts):
        return {name: amount * generator.lognormvariate(0, 0.03) for name, amount in amounts.items()}

    trials = [Trial(number, number, 0, {}, "done", metrics={"tps": 1000}) for number in range(5)]
    return Side([(trial, {"waits": noisy(waits_ms), "counters": noisy(counters)}) for trial in trials])


def test_a_wait_is_named_with_its_share_and_one_that_stayed_is_not():
    generator = random.Random(1)
    old, new = (side(generator, {"CPU": 0.5, "IO: WalWrite": ms}, wal_bytes=9000) for ms in (0.51, 0.1))
    (found,) = Accounting(old, new, Move("", 1.1, 0.575, 0.01, 4)).findings()
    assert found["summary"].startswith("Each transaction waits 0.42 ms less for WAL writes (IO: WalWrite), which is 7")


def test_time_on_the_cpu_gives_way_to_a_counter_that_appeared():
    generator = random.Random(1)
    old, new = side(generator, {"CPU": 1}, temp_bytes=0), side(generator, {"CPU": 2}, temp_bytes=2**30)
    assert [each["name"] for each in Accounting(old, new, Move("", 1, 2, 0.02, 4)).findings()] == ["temp_bytes", "CPU"]


def named_first(wait, more_ms):
    """A transaction takes 1 ms longer, and autovacuum has woken."""
    generator = random.Random(1)
    old = side(generator, {wait: more_ms}, wal_flushes=0, autovacuum_pages=20)
    new = side(generator, {wait: 2 * more_ms}, wal_flushes=1, autovacuum_pages=3000)
    findings = Accounting(old, new, Move("", 1, 2, 0.02, 4)).findings()
    assert wait in [each["name"] for each in findings]
    return findings[0]["name"]


def test_a_slow_client_gives_way_to_autovacuum_and_a_wait_for_the_disk_does_not():
    assert (named_first("Client: ClientRead", 1), named_first("IO: WalSync", 1)) == ("autovacuum_pages", "IO: WalSync")


def test_a_wait_for_parallel_workers_gives_way_to_a_counter_that_appeared():
    assert named_first("IPC: MessageQueueReceive", 1) == "autovacuum_pages"


@pytest.mark.parametrize(
    ("wait", "new_plan", "first"),
    [
        ("IPC: MessageQueueReceive", "Gather Merge", "statement"),
        ("IO: DataFileRead", "Seq Scan", "statement"),
        ("IO: DataFileRead", "Index Scan", "wait"),
    ],
)
def test_a_statement_goes_before_the_wait_within_it_only_if_its_plan_changed(wait, new_plan, first):
    generator = random.Random(1)
    old, new = side(generator, {wait: 0.1}), side(generator, {wait: 0.9})
    for own, ms, plan in ((old, 1, "Index Scan"), (new, 2, new_plan)):
        for _, work in own.trials:
            totals = {"calls": 1000, "total_ms": 1000 * ms * generator.lognormvariate(0, 0.03), "temp_bytes": 0}
            work["statements"] = [{"name": "1", "text": "SELECT ?", "plan": [plan], "generic": False, **totals}]
    kinds = [each["kind"] for each in Accounting(old, new, Move("", 1, 2, 0.02, 4)).findings()]
    assert (kinds[0], sorted(kinds)) == (first, ["statement", "wait"])


def test_a_wait_that_is_a_small_part_of_the_loss_gives_way_to_autovacuum():
    assert named_first("LWLock: WALWrite", 0.15) == "autovacuum_pages"


def stalled_for_two_seconds(flushing_otherwise):
    """Four clients. The response that ends in second 5 began in second 3."""
    flushing = [4 if 3 <= second <= 5 else flushing_otherwise for second in range(-1, 10)]
    return {
        "second": list(range(-1, 10)),
        "max_ms": [9000, 5, 5, 5, 5, None, 2400, 5, 5, 5, 5],
        "wait:IO: WalSync": flushing,
        "wait:CPU": [4 - count for count in flushing],
        "background:checkpointer in IO: DataFileSync": [0, 0, 0, 1, 1, 1, 1, 0, 0, 0, 0],
        "background:walwriter in LWLock: WALWrite": [1] * 11,
    }


def test_the_worst_response_is_put_down_to_the_wait_that_stood_out_while_it_lasted():
    assert stalls.at_the_worst(stalled_for_two_seconds(1)) == (
        "the worst response took 2,400 ms. 100% of the clients' time went on WAL flushes (IO: WalSync), against 25% "
        "in the other seconds. Meanwhile: checkpointer in IO: DataFileSync for 100% of the time, against 14%."
    )


def test_where_the_clients_always_wait_alike_the_background_is_still_told():
    said = stalls.at_the_worst(stalled_for_two_seconds(4))
    assert "No wait stood out: 100% of the clients' time went on WAL flushes" in said
    assert "Meanwhile: checkpointer in IO: DataFileSync" in said


def test_a_worst_response_in_a_second_without_samples_is_still_told():
    said = stalls.at_the_worst({"second": [0, 1, 2], "max_ms": [1, 1, 9], "wait:CPU": [2, 2, None]})
    assert said == "the worst response took 9 ms. No waits were sampled while it lasted."


def test_without_waits_nothing_is_said_of_the_worst_response():
    assert stalls.at_the_worst({"second": [0, 1], "max_ms": [1, 900]}) is None
    assert stalls.at_the_worst({}) is None


def test_only_the_servers_own_samples_of_the_window_are_folded():
    def sample(pid, time, *frames):
        return [f"  {pid}  {time:.6f}: cpu-clock:pppH: ", *(f"\t    55d0c0 {frame}" for frame in frames), ""]

    lines = [
        "   10   1.000000: PERF_RECORD_FORK(11:11):(10:10)",
        *sample(11, 1.5, "too_early"),
        *sample(11, 2.5, "heap_getnext.isra.0", "main"),
        *sample(99, 2.6, "somebody_else"),
        *sample(11, 2.7, "heap_getnext", "main"),
    ]
    assert fold(lines, {10}, (2, 3)) == ({"main;heap_getnext": 2}, "cpu-clock")


def test_a_figure_has_no_exponent():
    assert [figure(each) for each in (0.000063, 0.41, 1.875, 99.96, 45954.2)] == [
        "0.000063",
        "0.41",
        "1.88",
        "100",
        "45,954",
    ]


def test_of_two_equal_waits_both_are_named():
    said = {
        doing({f"{WAIT}IO: WalSync": one, f"{WAIT}LWLock: WALWrite": other}, {})
        for one, other in ((2.1, 1.9), (1.9, 2.1))
    }
    assert (len(said), "about equally" in min(said)) == (1, True)
