"""The disk profiles on a clock of the test's own. tests/bench_disks.py holds the real thing against fio."""

import itertools

import pytest
from hypothesis import given
from hypothesis import strategies as st

from pgdyno_agent.storage.disk_models import FLUSH, PROFILES, READ, TRANSPORT_S, WRITE, HardDisk, Platter, Request

GB, MB, PAGE = 1 << 30, 1 << 20, 8192
TURN_S = 1 / 120
OFFSETS = st.integers(0, 8 * GB // 512).map(lambda sector: 512 * sector)


def accepted(disk, kind, offset, length, now):
    request = Request(kind, offset, length, now)
    disk.accept(request)
    return request


def answered(disk, request, now):
    while (later := disk.busy_until(request, now)) > now:
        now = later
    return now


def one_by_one(disk, requests, now=0):
    """Each request comes as long after the last answer as the transport takes."""
    for request in requests:
        now = answered(disk, accepted(disk, *request, now), now) + TRANSPORT_S
    return now


def all_at_once(disk, requests):
    now = 0
    for request in [accepted(disk, *request, 0) for request in requests]:
        now = answered(disk, request, now)
    return now


@given(OFFSETS, st.sampled_from([512, PAGE, 8 * PAGE]))
def test_each_flushed_rewrite_takes_a_turn(offset, length):
    disk, rewrite = HardDisk(), [(WRITE, offset, length), (FLUSH, 0, 0)]
    began = one_by_one(disk, rewrite * 2)
    assert one_by_one(disk, rewrite * 12, began) - began == pytest.approx(12 * TURN_S)


@given(OFFSETS, OFFSETS)
def test_a_seek_grows_with_the_distance_from_1_to_16_ms(one, other):
    near, far = (Platter().seek_s(Platter.TRACK_BYTES + offset) for offset in sorted([one, other]))
    assert 0.001 <= near <= far <= 0.016
    assert Platter().seek_s(8 * GB) == 0.016


@pytest.mark.parametrize("kind", [READ, WRITE])
def test_a_hard_disk_streams_at_150_mb_a_second(kind):
    seconds = one_by_one(HardDisk(), [*((kind, n * MB, MB) for n in range(300)), (FLUSH, 0, 0)])
    assert 300 * MB / seconds == pytest.approx(150e6, rel=0.01)


@given(st.lists(OFFSETS, min_size=3, max_size=40, unique=True))
def test_a_deep_queue_is_served_in_order_of_position(offsets):
    disk = HardDisk()
    accepted(disk, WRITE, 0, 0, 0)
    accepted(disk, WRITE, 9 * GB, PAGE, 0)
    accepted(disk, WRITE, 10 * GB, PAGE, 0)
    queued = [accepted(disk, WRITE, offset, PAGE, 0.001) for offset in offsets]
    answered(disk, accepted(disk, FLUSH, 0, 0, 0.001), 0.001)
    assert [request.offset for request in sorted(queued, key=lambda request: request.done)] == sorted(offsets)


def test_the_cache_answers_at_once_until_it_is_full():
    writes = [(WRITE, (n + 1) * 50 * MB, PAGE) for n in range(HardDisk.CACHE_WRITES + 1)]
    assert all_at_once(HardDisk(), writes[:-1]) == 0
    assert all_at_once(HardDisk(), writes) > 0


@given(st.lists(st.tuples(st.sampled_from([READ, WRITE, FLUSH]), OFFSETS, st.floats(0, 0.01)), max_size=150))
def test_a_flush_is_answered_only_after_every_earlier_write_is_on_the_platter(requests):
    disk, now, writes = HardDisk(), 0, []
    for kind, offset, gap in requests:
        now += gap
        request = accepted(disk, kind, offset, PAGE, now)
        if kind == WRITE:
            writes.append(request)
        if kind == FLUSH:
            now = answered(disk, request, now)
            assert all(write.arrived < write.done <= now for write in writes)


@pytest.mark.parametrize(
    ("profile", "requests", "seconds"),
    [
        ("cloud", [(WRITE, 0, PAGE)] * 3000, 1),
        ("cloud", [(READ, 0, MB)] * 125, 1),
        ("ssd", [(WRITE, 0, 10**6)] * 500, 1),
    ],
)
def test_many_requests_at_once_meet_the_caps(profile, requests, seconds):
    assert all_at_once(PROFILES[profile](), requests) == pytest.approx(seconds, rel=0.01)


@pytest.mark.parametrize(("profile", "kind", "seconds"), [("cloud", WRITE, 0.001), ("ssd", FLUSH, 0.0015)])
def test_one_request_at_a_time_takes_the_latency(profile, kind, seconds):
    requests = itertools.repeat((kind, 0, PAGE), 100)
    assert one_by_one(PROFILES[profile](), requests) == pytest.approx(100 * seconds)
