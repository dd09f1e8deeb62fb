import json

import pytest

from lab import CHECKOUT
from pgdyno.errors import BadInput
from pgdyno.importing.pipeline import import_paths, inspect
from pgdyno.store.store import Store
from pgdyno.views.history import history_of

SAMPLES = CHECKOUT.parent / "shared" / "samples"
EXPECTED = json.loads((SAMPLES / "expected.json").read_text()) if SAMPLES.exists() else {}
# These hold no result, and the message must say why.
REFUSED = {
    "pgbench-summary/v95-progress-only.txt": "only progress",
    "test-fsync/two-writes-table-only.txt": "two writes",
}


def part_of(found, expected):
    if isinstance(expected, dict):
        return {key: part_of(found[key], value) for key, value in expected.items()}
    if isinstance(expected, list) and len(found) == len(expected):
        return list(map(part_of, found, expected))
    return found


@pytest.mark.parametrize("name", [name for name in EXPECTED if not name.startswith("hdparm/")])
def test_a_real_file_gives_its_values_and_is_stored_once(name, tmp_path):
    if name in REFUSED:
        with pytest.raises(BadInput, match=REFUSED[name]):
            inspect([SAMPLES / name])
        return
    found, expected = inspect([SAMPLES / name]), EXPECTED[name]["expect"]
    assert (found["kind"], part_of(found, expected), found["unreadable_lines"]) == (name.split("/")[0], expected, 0)
    with Store(tmp_path) as store:
        first, second = (import_paths(store, [SAMPLES / name]) for _ in range(2))
        assert (second["imported"], second["already_stored"]) == (0, first["imported"])
        histories = [history_of(store, each) for each in store.experiments.newest_first()]
        assert any(histories) == (found["kind"] in ("conf", "checkpoint-log"))
