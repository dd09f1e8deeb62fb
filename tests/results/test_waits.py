"""The waits on a trial's time axis, from looks whose moments are known."""

import pytest

from pgdyno.model.records import Bundle
from pgdyno.results.figures import Measurement
from pgdyno.results.work import wait_columns


@pytest.mark.parametrize(
    ("ends", "length", "expected"),
    [
        pytest.param([0, 1.01, 2.01, 3.01], 3, [1, 2, 3], id="on time"),
        pytest.param([0, 1.01, 2.6, 3.01], 3, [1, 2, 2.5], id="a late sample"),
        pytest.param([0, 1.01, 4.1, 5.01], 5, [1, 2, 2, 2, 3], id="a long stall"),
        pytest.param([0, 1.01, 2.01, 2.2], 2.2, [1, 2.5, 3], id="a short last second"),
        pytest.param([0, 1.01], 3, [1, None, None], id="a collector that stopped"),
    ],
)
def test_each_second_has_the_looks_that_span_it(ends, length, expected):
    batches = [
        {"time": 100 + end, "looks": 10, "counts": {"client backend": {"CPU": 10 * number}}}
        for number, end in enumerate(ends)
    ]
    parts = {"window": {"count_from": 100, "end": 100 + length}, "collected": {"waits": batches}}
    columns = wait_columns(Measurement(Bundle({}, {}, parts, [])), list(range(len(expected))))
    assert columns == {"wait:CPU": expected}
