"""Finding and keeping the spikes of a trial's series."""

from pgdyno.views import timelines


def test_a_spike_is_laid_to_the_phase_in_which_its_response_waited():
    worst = {-2: 9000, 20: 300, 21: 200, 33: 3500, 50: 100}
    seconds = list(range(-5, 60))
    series = {"second": seconds, "max_ms": [worst.get(second) for second in seconds]}
    found = timelines.Timeline.of(series).spikes([{"start": 10, "write_s": 20, "sync_s": 2}])
    assert [(spike["second"], spike["checkpoint_phase"]) for spike in found] == [
        (33, "sync"),
        (20, "write"),
        (50, None),
    ]


def test_a_thinned_series_keeps_every_spike_and_stall_at_its_second():
    odd = {7: 900, 20_001: 0, 43_199: 500, 30_000: None}
    timeline = timelines.Timeline.of(
        {"second": range(43_200), "tps": [odd.get(second, 100) for second in range(43_200)]}
    )
    line = timeline.outline(0, 43_200, 500)["lines"]["tps"]
    points = dict(zip(line["seconds"], line["values"], strict=True))
    assert ({at: value for at, value in points.items() if value != 100}, len(points) < 1100) == (
        {7: 900, 20_001: 0, 43_199: 500},
        True,
    )
    assert timeline.outline(5, 9, 500)["lines"]["tps"] == {
        "seconds": [4, 5, 6, 7, 8, 9],
        "values": [100, 100, 100, 900, 100, 100],
    }
